// The sortable table of calls, as a tree or flat.

const PAGE_ROWS = 100;
const calls = { flat: false, sort: null, descending: true, limit: PAGE_ROWS, lines: new Map() };

function shareCell(row) {
  const part = share(row);
  if (part === null) return "–";
  const meter = el("span", { className: "meter" });
  meter.style.setProperty("--part", `${Math.min(100, part * 100)}%`);
  return el("span", {}, percent(part), meter);
}

// A title, the key to sort by, and the cell.
const COLUMNS = [
  ["name", "name", nameCell],
  ["calls", "calls", row => (row.calls ? count(row.calls) : "–")],
  ["total", "total", totalText],
  ["self", "self", row => time(row.self || null)],
  ["mean", "mean", row => time(row.mean)],
  ["median", "median", row => time(row.median)],
  ["p99", "p99", row => time(row.p99)],
  ["share", "total", shareCell],
  ["distribution", null, row => (row.bins ? binsChart(row) : "")],
  ...RATES.filter(([, key]) => rows.some(row => known(row[key])))
    .map(([title, key, show]) => [title, key, row => (known(row[key]) ? show(row[key]) : "–")]),
];

function nameCell(row) {
  const folds = !calls.flat && row.children.length > 0;
  const fold = el(folds ? "button" : "span", { className: "fold" });
  if (folds) {
    Object.assign(fold, { textContent: row.folded ? "▸" : "▾", ariaExpanded: String(!row.folded), ariaLabel: "Callees" });
    fold.onclick = event => {
      event.stopPropagation();
      row.folded = !row.folded;
      showCalls();
      calls.lines.get(row)?.querySelector("button").focus();
    };
  }
  fold.style.marginLeft = `${calls.flat ? 0 : Math.min(row.depth, 14) * 16}px`;
  const swatch = el("span", { className: row.pass ? "swatch pass" : "swatch", title: row.pass ? "pass" : "function" });
  swatch.style.background = `hsl(${HUES[row.tint >> 1]} 62% 58%)`;
  const owner = calls.flat && row.pass && row.site ? muted(` in ${row.site.name}`) : null;
  const title = lossFacts(row).map(fact => fact.join(": ")).join("\n");
  const tag = row.lost && known(row.total) ? el("span", { className: "tag", title }, "partial") : null;
  return el("span", { title: title || row.name }, fold, swatch, row.name, owner, tag);
}

// Rows without the figure come last in either direction.
function sorted(list) {
  if (!calls.sort) return list;
  const key = calls.sort[1];
  const sign = calls.descending ? -1 : 1;
  return [...list].sort((a, b) => known(b[key]) - known(a[key]) || sign * ((a[key] > b[key]) - (a[key] < b[key])));
}

// While searching, the matches with their callers.
function shownRows(device) {
  if (calls.flat) return sorted(device.flat.filter(row => !state.query || matches(row.name)));
  const wanted = new Set();
  for (let row of state.query ? device.tree.filter(row => row.hit) : []) {
    for (; row && !wanted.has(row); row = row.parent) wanted.add(row);
  }
  const shown = [];
  for (const stack = [...sorted(device.roots)].reverse(); stack.length; ) {
    const row = stack.pop();
    if (state.query && !wanted.has(row)) continue;
    shown.push(row);
    if (!row.folded) for (const child of [...sorted(row.children)].reverse()) stack.push(child);
  }
  return shown;
}

function headCell(column, index) {
  if (!column[1]) return el("th", {}, column[0]);
  // A third click goes back to the first order.
  const onclick = () => {
    const first = column[1] !== "name";
    if (calls.sort !== column) Object.assign(calls, { sort: column, descending: first });
    else if (calls.descending === first) calls.descending = !first;
    else calls.sort = null;
    showCalls();
    byId("calls").querySelectorAll("th")[index].firstChild.focus({ preventScroll: true });
  };
  const ariaSort = calls.sort !== column ? null : calls.descending ? "descending" : "ascending";
  return el("th", { ariaSort }, el("button", { onclick }, column[0]));
}

// A table row that a click or Enter acts on.
function activeRow(action, cells) {
  const onkeydown = event => {
    if (event.key === "Enter" && event.target === event.currentTarget) action();
  };
  return el("tr", action ? { tabIndex: 0, onclick: action, onkeydown } : {}, ...cells);
}

function markRow() {
  for (const [row, line] of calls.lines) line.classList.toggle("selected", row === state.row || row === state.row?.whole);
}

function showCalls() {
  calls.lines.clear();
  const parts = data.devices.flatMap(device => {
    const shown = shownRows(device);
    const body = shown.slice(0, calls.limit).map(row => {
      const choose = () => {
        select(null, state.row === row && !state.selected ? null : row);
        highlight();
        byId("details").scrollIntoView({ block: "nearest" });
      };
      calls.lines.set(row, activeRow(choose, COLUMNS.map(column => el("td", {}, column[2](row)))));
      return calls.lines.get(row);
    });
    const caption = data.devices.length > 1 ? el("caption", {}, device.name) : null;
    const table = el("table", {}, caption, el("thead", {}, el("tr", {}, ...COLUMNS.map(headCell))), el("tbody", {}, ...body));
    const onclick = () => {
      calls.limit += PAGE_ROWS;
      showCalls();
    };
    const rest = shown.length - calls.limit;
    return rest > 0 ? [table, el("button", { className: "more", onclick }, `Show more of the other ${count(rest)}`)] : [table];
  });
  byId("calls").replaceChildren(...parts);
  byId("show-tree").ariaPressed = String(!calls.flat);
  byId("show-flat").ariaPressed = String(calls.flat);
  markRow();
}

for (const [id, flat] of [["show-tree", false], ["show-flat", true]]) {
  byId(id).onclick = () => {
    calls.flat = flat;
    showCalls();
  };
}

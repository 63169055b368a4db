// Tables whose rows can be chosen, sorted and searched.

const PAGE_ROWS = 100;
const tables = [];

// For each thing that a table shows, the lines that show it.
let tableLines = new Map();

// A line that a click or Enter chooses. `choice` makes the choice.
function choosableLine(item, choice, cells) {
  const onclick = () => jumpTo(choice());
  const onkeydown = event => event.key === "Enter" && event.target === event.currentTarget && onclick();
  const line = el("tr", { tabIndex: 0, onclick, onkeydown }, ...cells);
  tableLines.set(item, [...(tableLines.get(item) ?? []), line]);
  return line;
}

function markRows() {
  const { row } = state.selected ?? {};
  for (const line of document.querySelectorAll("tr.selected")) line.classList.remove("selected");
  for (const item of [row, row?.whole, row?.kernel]) for (const line of tableLines.get(item) ?? []) line.classList.add("selected");
}

// `key` gives what to sort by. Text stands left, and wraps.
const column = (title, key, cell, text = false) => ({ title, key, cell, text });
const figureColumn = (title, field, show) => column(title, row => row[field], row => shown(row[field], show) ?? "–");
const cellsOf = (tag, columns, content) => columns.map(each => el(tag, { className: each.text ? "left" : "" }, content(each)));

// Rows without the figure come last in either direction.
function sorted({ sort, descending }, list) {
  if (!sort) return list;
  const keyed = list.map(row => [sort.key(row), row]);
  const sign = descending ? -1 : 1;
  return keyed.sort(([a], [b]) => known(b) - known(a) || sign * ((a > b) - (a < b))).map(([, row]) => row);
}

function headButton(table, column) {
  // A third click goes back to the first order.
  const onclick = ({ target }) => {
    const place = [...table.element.querySelectorAll("th button")].indexOf(target);
    if (table.sort !== column) Object.assign(table, { sort: column, descending: !column.text });
    else if (table.descending !== column.text) table.descending = column.text;
    else table.sort = null;
    showTables();
    remember();
    table.element.querySelectorAll("th button")[place].focus({ preventScroll: true });
  };
  return column.key ? el("button", { onclick }, column.title) : column.title;
}

// `parts` gives a caption and the rows for each table of the section, and `choice` a row's choice.
function sortableTable(id, columns, parts, choice) {
  const table = { id, columns, parts, choice, limit: PAGE_ROWS, element: el("div", { id, className: "wide" }) };
  tables.push(table);
  return table.element;
}

function showTable(table) {
  const { columns, limit } = table;
  const parts = table.parts(list => sorted(table, list)).filter(([, list]) => list.length).flatMap(([caption, list]) => {
    const heads = cellsOf("th", columns, each => headButton(table, each));
    if (table.sort) heads[columns.indexOf(table.sort)].ariaSort = table.descending ? "descending" : "ascending";
    const body = list.slice(0, limit).map(row => choosableLine(row, () => table.choice(row), cellsOf("td", columns, each => each.cell(row))));
    const onclick = ({ target }) => {
      const place = [...table.element.querySelectorAll("table")].indexOf(target.previousElementSibling);
      table.limit += PAGE_ROWS;
      showTables();
      remember();
      // The button is gone, so the focus moves on to the first of the new rows.
      table.element.querySelectorAll("tbody")[place].rows[limit].focus({ preventScroll: true });
    };
    return [
      el("table", {}, shown(caption, text => el("caption", {}, text)), el("thead", {}, el("tr", {}, ...heads)), el("tbody", {}, ...body)),
      list.length > limit ? el("button", { className: "more", onclick }, `Show more of the other ${count(list.length - limit)}`) : null,
    ].filter(known);
  });
  table.element.replaceChildren(...(parts.length ? parts : [el("p", { className: "more muted" }, `Nothing here matches “${state.query}”.`)]));
}

function showTables() {
  tables.forEach(showTable);
  tableLines = new Map([...tableLines].map(([item, lines]) => [item, lines.filter(line => line.isConnected)]).filter(([, lines]) => lines.length));
  for (const button of document.querySelectorAll("[data-flat]")) button.ariaPressed = String(button.dataset.flat === String(state.flat));
  markRows();
}

// A small table in a fixed order. A line is its cells and, if it can be chosen, its list and its item.
function plainTable(heads, left, lines) {
  const cells = (tag, texts) => texts.map((text, at) => el(tag, { className: at === 0 || left.includes(at) ? "left" : "" }, text));
  const body = lines.map(([texts, items, item]) =>
    (items ? choosableLine(item, () => itemChoice(items, items.indexOf(item)), cells("td", texts)) : el("tr", {}, ...cells("td", texts))));
  return el("table", {}, el("thead", {}, el("tr", {}, ...cells("th", heads))), el("tbody", {}, ...body));
}

function section(title, hint, content, ...buttons) {
  const bar = el("div", { className: "bar" }, el("h2", {}, title), ...buttons, el("span", { className: "hint muted" }, ...prose(hint)));
  return el("section", { ariaLabel: title }, bar, ...[content].flat());
}

// The address holds all that the reader has changed, so that a reload or a colleague sees the same.

let [timer, restoring] = [0, false];

function remember() {
  clearTimeout(timer);
  if (restoring) return;
  const sorts = tables.filter(table => table.sort).map(({ id, sort, descending }) => `${id}:${descending ? "-" : ""}${sort.title}`);
  const parts = {
    view: state.to - state.from < runEnd && `${Math.round(state.from)},${Math.round(state.to)}`,
    scroll: Math.round(scroller.scrollTop),
    height: parseInt(scroller.style.height),
    select: state.selected?.key,
    mark: state.marked?.key,
    search: byId("search").value.trim(),
    sort: sorts.join(),
    calls: state.flat && "flat",
    fold: rows.filter(row => row.folded).map(row => row.id).join(),
    rows: tables.filter(table => table.limit > PAGE_ROWS).map(({ id, limit }) => `${id}:${limit}`).join(),
    theme: state.theme,
  };
  const address = new URL(location.href);
  // Commas and colons are allowed here, and easier to read as they are.
  address.hash = `${new URLSearchParams(Object.entries(parts).filter(([, value]) => value))}`.replace(/%2C|%3A/g, decodeURIComponent);
  if (address.href !== location.href || !history.state) history.replaceState("ours", "", address);
}

// Browsers refuse an address that changes in every frame of a drag.
function rememberSoon() {
  clearTimeout(timer);
  if (!restoring) timer = setTimeout(remember, 150);
}

function beginStep() {
  remember();
  history.pushState("ours", "");
}

// Restores what a jump does not change: the theme, the timeline's height, the search and the tables.
function restoreSettings(parts) {
  const list = name => parts.get(name)?.split(",") ?? [];
  const ofTable = (name, { id }) => list(name).find(part => part.startsWith(`${id}:`))?.slice(id.length + 1) ?? "";
  state.theme = ["light", "dark"].find(name => name === parts.get("theme")) ?? null;
  showTheme();
  scroller.style.height = parts.get("height") > 0 ? `${parts.get("height")}px` : "";
  resize();
  state.flat = parts.get("calls") === "flat";
  for (const table of tables) {
    const sort = ofTable("sort", table);
    table.sort = table.columns.find(column => column.key && column.title === sort.replace(/^-/, ""));
    table.descending = sort.startsWith("-");
    table.limit = Math.max(PAGE_ROWS, Number(ofTable("rows", table)) || 0);
  }
  const folded = new Set(list("fold"));
  for (const row of rows) row.folded = folded.has(`${row.id}`);
  setQuery((byId("search").value = parts.get("search") ?? ""));
}

// Restores what a jump changes: the choice, the marks, and the times and lines in view.
function restorePlace(parts) {
  const selected = choiceOf(parts.get("select"));
  const marked = parts.get("mark") === selected?.key ? selected : choiceOf(parts.get("mark"));
  choose(selected, marked?.marks ? marked : null);
  if (selected) showTimeline();
  scroller.scrollTop = Number(parts.get("scroll"));
  const [from, to] = parts.get("view")?.split(",").map(Number) ?? [];
  if (from < to && Number.isFinite(to - from)) show(from, to - from);
  else showRange(0, runEnd);
}

// Whatever in the address makes no sense for this report is left out.
function restore({ onlyPlace }) {
  const parts = new URLSearchParams(location.hash.slice(1));
  restoring = true;
  if (!onlyPlace) restoreSettings(parts);
  restorePlace(parts);
  restoring = false;
}

// Back undoes a jump, and leaves the search and the tables as they are. A pasted address sets it all.
onpopstate = event => {
  restore({ onlyPlace: event.state === "ours" });
  remember();
};

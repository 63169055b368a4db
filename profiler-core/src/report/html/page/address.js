// The address holds the view, selection, search and sort, so that a reload or a colleague sees the same.

let [timer, restoring] = [0, false];

function remember() {
  clearTimeout(timer);
  if (restoring) return;
  const sorts = tables.filter(table => table.sort).map(({ id, sort, descending }) => `${id}:${descending ? "-" : ""}${sort.title}`);
  const parts = {
    view: state.to - state.from < runEnd && `${Math.round(state.from)},${Math.round(state.to)}`,
    select: state.selected?.key,
    mark: state.marked !== state.selected && state.marked?.key,
    search: byId("search").value.trim(),
    sort: sorts.join(),
    calls: state.flat && "flat",
    fold: rows.filter(row => row.folded).map(row => row.id).join(),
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

// Whatever in the address makes no sense for this report is left out.
function restore({ onlyPlace }) {
  const parts = new URLSearchParams(location.hash.slice(1));
  const list = name => parts.get(name)?.split(",") ?? [];
  restoring = true;
  if (!onlyPlace) {
    state.flat = parts.get("calls") === "flat";
    for (const table of tables) {
      const [, , minus, title] = list("sort").map(part => part.match(/^(\w+):(-?)(.*)$/)).find(part => part?.[1] === table.id) ?? [];
      Object.assign(table, { sort: table.columns.find(column => column.key && column.title === title), descending: Boolean(minus) });
    }
    const folded = new Set(list("fold"));
    for (const row of rows) row.folded = folded.has(`${row.id}`);
    search((byId("search").value = parts.get("search") ?? ""));
  }
  const [selected, marked] = ["select", "mark"].map(name => choiceOf(parts.get(name)));
  if (selected) bringIntoView(selected);
  choose(selected, marked?.marks ? marked : undefined);
  const [from, to] = list("view").map(Number);
  if (from < to && Number.isFinite(to - from)) show(from, to - from);
  else showRange(0, runEnd);
  restoring = false;
}

// Back undoes a jump, and leaves the search and the tables as they are. A pasted address sets it all.
onpopstate = event => {
  restore({ onlyPlace: event.state === "ours" });
  remember();
};

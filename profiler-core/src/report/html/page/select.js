// Choosing, marking and searching.

// The slices that stand out, in order of time, for the buttons that step through them.
let hits = [];

// Notes on each line which of its slices stand out, if not all do.
function highlight() {
  const { marked, query } = state;
  const found = new Set(query ? [...rows, ...data.hostNames].filter(each => matches(each.name)) : []);
  const marks = marked?.marks ?? (id => found.has(id < spanCount ? spanRow(id) : hostCall(id)));
  // Marking a row leaves frames and events as they are, to find one's way by.
  const itemStandsOut = (item, items) => (marked ? items !== frames || !marked.key.startsWith("frame") || item === marked.row : matches(item.name));
  hits = marked || query ? placesOf(marks) : [];
  for (const line of lines.filter(line => line.ids)) {
    line.lit = marked || query ? [] : null;
    for (let at = 0; line.lit && at < line.ids.length; at++) {
      if (!(line.items ? itemStandsOut(line.items[line.ids[at]], line.items) : marks(line.ids[at]))) continue;
      line.lit.push(at);
      if (line.items && !line.onGpu && !marked) hits.push({ line, at });
    }
  }
  hits.sort((a, b) => a.line.starts[a.at] - b.line.starts[b.at]);
  const none = marked || found.size ? "None on the timeline" : "Nothing matches";
  byId("matches").textContent = hits.length ? `${count(hits.length)} ${marked ? "marked" : "found"}` : marked || query ? none : "";
  byId("previous").disabled = byId("next").disabled = hits.length === 0;
  repaint();
}

function choose(choice, marked = choice?.marks ? choice : null) {
  const changed = marked !== state.marked;
  Object.assign(state, { selected: choice, marked });
  if (changed) highlight();
  showDetails();
  markRows();
  repaint();
  remember();
}

function bringIntoView({ range, places }) {
  const [start, end] = range ?? [];
  // An instant has no length to zoom to.
  if (range) start < end ? showRange(start, end) : show(start - (state.to - state.from) / 2, state.to - state.from);
  if (places?.length) showLine(places[0].line);
  else scroller.scrollTop = 0;
}

// Chooses and shows, as a step that Back undoes.
function jumpTo(choice) {
  beginStep();
  bringIntoView(choice);
  choose(choice);
  // From the tables below, the timeline is in view already, so they stay where they are.
  if (byId("timeline").getBoundingClientRect().bottom > innerHeight) byId("timeline").scrollIntoView({ block: "nearest" });
}

function stepThroughHits(step) {
  if (!hits.length) return;
  const chosen = state.selected?.places ?? [];
  const now = hits.findIndex(hit => chosen.some(({ line, at }) => hit.line === line && hit.at === at));
  const index = (Math.max(now, step > 0 ? -1 : 0) + step + hits.length) % hits.length;
  const choice = choiceAt(hits[index]);
  bringIntoView({ ...choice, range: around(choice.range) });
  choose(choice, state.marked);
  byId("matches").textContent = `${count(index + 1)} of ${count(hits.length)}`;
}

function search(text) {
  state.query = text.trim().toLowerCase();
  if (state.query) for (const row of withCallers(rows.filter(row => matches(row.name)).map(row => row.parent))) row.folded = false;
  state.marked = null;
  highlight();
  showTables();
}

byId("next").onclick = () => stepThroughHits(1);
byId("previous").onclick = () => stepThroughHits(-1);
byId("search").oninput = event => {
  search(event.target.value);
  remember();
};
byId("search").onkeydown = event => {
  if (event.key === "Escape") event.target.blur();
  if (event.key !== "Enter") return;
  if (state.marked && state.query) search(event.target.value);
  stepThroughHits(event.shiftKey ? -1 : 1);
};

// Choosing, marking and searching.

// The slices that stand out, in order of time, for the buttons that step through them.
let hits = [];

const namesFound = () => (state.query ? [...rows, ...data.hostNames].filter(each => matches(each.name)) : []);

// Notes on each line which of its slices stand out, if not all do.
function highlight() {
  const { marked, query } = state;
  const found = new Set(namesFound());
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
  repaint();
}

// The index in `hits` of the slice that is outlined, or -1.
function outlinedHit() {
  const outlined = state.selected?.places ?? [];
  return hits.findIndex(hit => outlined.some(({ line, at }) => hit.line === line && hit.at === at));
}

function matchesText() {
  const { selected, marked, query } = state;
  if (!marked && !query) return "";
  if (!hits.length) return marked || namesFound().length ? "None on the timeline" : "Nothing matches";
  const index = selected?.many ? -1 : outlinedHit();
  return index < 0 ? `${count(hits.length)} ${marked ? "marked" : "found"}` : `${count(index + 1)} of ${count(hits.length)}`;
}

function showMatches() {
  byId("matches").textContent = matchesText();
  byId("previous").disabled = byId("next").disabled = hits.length === 0;
}

function choose(choice, marked = choice?.marks ? choice : null) {
  const changed = marked !== state.marked;
  Object.assign(state, { selected: choice, marked });
  if (changed) highlight();
  showMatches();
  showDetails();
  markRows();
  repaint();
  remember();
}

function bringIntoView({ range, places, line = places?.[0].line }) {
  const [start, end] = range ?? [];
  // An instant has no length to zoom to.
  if (range) start < end ? showRange(start, end) : show(start - (state.to - state.from) / 2, state.to - state.from);
  if (line) showLine(line);
  showTimeline();
}

// Chooses and shows, as a step that Back undoes.
function jumpTo(choice) {
  beginStep();
  bringIntoView(choice);
  choose(choice);
}

function stepThroughHits(step) {
  if (!hits.length) return;
  const index = (Math.max(outlinedHit(), step > 0 ? -1 : 0) + step + hits.length) % hits.length;
  const choice = choiceAt(hits[index]);
  bringIntoView({ ...choice, range: around(choice.range) });
  choose(choice, state.marked);
}

const queryOf = text => text.trim().toLowerCase();

function setQuery(text) {
  Object.assign(state, { query: queryOf(text), marked: null });
  highlight();
  showMatches();
  showTables();
}

// A search that the reader types also unfolds the callers of what it finds.
function search(text) {
  const query = queryOf(text);
  const found = query ? rows.filter(row => row.name.toLowerCase().includes(query)) : [];
  for (const row of withCallers(found.map(row => row.parent))) row.folded = false;
  setQuery(text);
}

byId("next").onclick = () => stepThroughHits(1);
byId("previous").onclick = () => stepThroughHits(-1);
byId("search").oninput = event => {
  search(event.target.value);
  remember();
};
byId("search").onkeydown = event => {
  if (event.key === "Escape") {
    search((event.target.value = ""));
    remember();
    event.target.blur();
  }
  if (event.key !== "Enter") return;
  if (state.marked && state.query) search(event.target.value);
  stepThroughHits(event.shiftKey ? -1 : 1);
};

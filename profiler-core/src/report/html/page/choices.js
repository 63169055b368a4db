// The things that can be chosen. A choice has:
//   key      its name in the address
//   panels   makes its details
//   range    the stretch of time that a jump shows, if it has a place
//   places   the slices to outline, or `band`, a stretch to shade
//   line     the line that a jump scrolls to; by default that of the first of `places`
//   many     whether it is a row's calls, of which `places` holds only a typical one
//   marks    for a choice of many slices, whether the id of a span or a host's call is among them
//   row      the row of a table that stands for it

const around = ([start, end]) => [start - (end - start) / 2, end + (end - start) / 2];

function spanChoice(side, id) {
  const place = placeOf(side, id);
  if (!place) return null;
  const places = [place, placeOf(side === "gpu" ? "host" : "gpu", id)].filter(known);
  const [row, panels] = id < spanCount ? [spanRow(id), spanPanels] : [hostCall(id).row, hostCallPanels];
  return { key: `${side}:${id}`, places, range: rangeAt(place), row, panels: () => panels(id) };
}

// Each marked slice once: on the GPU, unless it has none there.
function placesOf(marks) {
  const found = [];
  for (let id = 0; id < sliceCount; id++) if (marks(id)) found.push(placeOf("gpu", id) ?? placeOf("host", id));
  return found.filter(known);
}

// A jump to many slices goes to the one of the median length.
function manyChoice(key, row, marks, panels) {
  const found = placesOf(marks).sort((a, b) => lengthAt(a) - lengthAt(b));
  const [typical, longest] = [found[found.length >> 1], found.at(-1)];
  const links = typical ? [link("a typical one", () => choiceAt(typical)), " · ", link("the longest", () => choiceAt(longest))] : "none on the timeline";
  return { key, row, marks, many: true, places: typical && [typical], range: typical && around(rangeAt(typical)), panels: () => panels([["go to", links]]) };
}

function rowChoice(row) {
  // Work that has no slice of its own is found by what it ran in.
  const sliced = known(row.total) || row.kind === "function";
  const marked = new Set(rows.filter(each => countsIn(each, row)).map(each => (sliced ? each : each.parent)));
  return manyChoice(`row:${row.id}`, row, id => id < spanCount && marked.has(spanRow(id)), more => rowPanels(row, more));
}

function hostRowChoice(row) {
  const [index, wider] = [hostRows.indexOf(row), hostRowsByKey.get(hostKey(row))];
  // A row of what was created also has one label and one size.
  const narrowly = id => row === wider || (hostCall(id).label === row.label && hostBytes(id) === row.size);
  const marks = id => id >= spanCount && hostCall(id).row === wider && narrowly(id);
  return manyChoice(`calls:${index}`, row, marks, more => hostRowPanels(row, more));
}

const banded = (start, end, line) => (known(start) ? { band: [start, end], range: around([start, end]), line } : {});

// A finding is about a stretch of time. Its line is that of the slice which fits the stretch best.
function findingLine({ start, end }) {
  let best = { fit: 0, line: lines[0] };
  for (const line of lines.filter(line => line.track)) {
    const { starts, ends } = line;
    for (let at = lowerBound(ends, start); starts[at] <= end; at++) {
      const shared = Math.min(end, ends[at]) - Math.max(start, starts[at]);
      const fit = (shared + 1) / (Math.max(end, ends[at]) - Math.min(start, starts[at]) + 1);
      if (fit > best.fit) best = { fit, line };
    }
  }
  return best.line;
}
const gapLine = gap => lines.find(line => data.devices[line.track?.device] === gap.device);

// For each list of items: its name in the address, its details, and what else its choices have.
const ITEMS = new Map([
  [frames, ["frame", framePanels, frame => ({ marks: id => id < spanCount && spanFrame(id) === frame })]],
  [gaps, ["gap", gapPanels, gap => banded(gap.start, gap.start + gap.length, gapLine(gap))]],
  [findings, ["finding", findingPanels, finding => banded(finding.start, finding.end, findingLine(finding))]],
  [sessions, ["session", sessionPanels]],
  [pauses, ["pause", pausePanels]],
  [events, ["event", eventPanels]],
  [allocations, ["allocation", allocationPanels]],
]);

function itemChoice(items, index) {
  const [item, [name, panels, more]] = [items[index], ITEMS.get(items)];
  const range = item.places && hull(item.places.map(rangeAt));
  return { key: `${name}:${index}`, row: item, places: item.places, range, panels: () => panels(item), ...more?.(item) };
}

const choiceAt = ({ line, at }) => (line.items ? itemChoice(line.items, line.ids[at]) : spanChoice(line.side, line.ids[at]));

// `null` for a key that names nothing in this report.
function choiceOf(key) {
  const [, name, digits] = key?.match(/^(\w+):(\d+)$/) ?? [];
  const index = Number(digits);
  if (name === "gpu" || name === "host") return index < sliceCount ? spanChoice(name, index) : null;
  if (name === "row") return index < allRows.length ? rowChoice(allRows[index]) : null;
  if (name === "calls") return index < hostRows.length ? hostRowChoice(hostRows[index]) : null;
  const [items] = [...ITEMS].find(([, kind]) => kind[0] === name) ?? [];
  return index < items?.length ? itemChoice(items, index) : null;
}

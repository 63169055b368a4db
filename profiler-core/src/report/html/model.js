// The data, and the small tools that the rest of the page shares. Times are nanoseconds.

const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

// Strings become text nodes, never markup, and cannot reorder the line that they stand in.
const plain = text => text.replace(/[\x00-\x1f\u202a-\u202e\u2066-\u2069]/g, c => `\\u{${c.charCodeAt(0).toString(16)}}`);
function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(known).map(child => (typeof child === "string" ? plain(child) : child)));
  return node;
}
const muted = text => el("span", { className: "muted" }, text);

function figures(value) {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 0.001)) return value.toExponential(2);
  return value.toFixed(size >= 99.95 || size === 0 ? 0 : size >= 9.995 ? 1 : size >= 0.9995 ? 2 : 3);
}
function scaled(value, step, units) {
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit + 1 < units.length; unit++) value /= step;
  return `${unit === 0 && Number.isInteger(value) ? value : figures(value)} ${units[unit]}`;
}
const known = value => value !== null && value !== undefined;
const time = nanos => (known(nanos) ? scaled(nanos, 1000, ["ns", "µs", "ms", "s"]) : "–");
const si = (value, unit) => scaled(value, 1000, ["", "k", "M", "G", "T", "P"]) + unit;
const bytes = value => scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const thousands = new Intl.NumberFormat("en-US");
const count = value => thousands.format(value);
const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
const percent = part => (part > 0 && part < 0.0005 ? "<0.1%" : `${(part * 100).toFixed(1)}%`);
function amount(value, unit) {
  if (unit === "B") return bytes(value);
  const number = Number.isInteger(value) ? count(value) : figures(value);
  return unit ? `${number} ${unit}` : number;
}
// Code spans in our own sentences.
const prose = text => text.split("`").map((part, at) => (at % 2 ? el("code", {}, part) : part));

// The first index in a sorted array whose value is not below `value`.
function lowerBound(array, value, low = 0) {
  for (let high = array.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (array[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

// Every device's call tree, one after another. A function has one colour, whoever calls it.
const HUES = [212, 28, 150, 268, 350, 188, 48, 312, 96, 236];
const NONE = Object.freeze([]);
const rows = data.devices.flatMap(device => {
  const callers = [];
  const hues = new Map();
  const complete = row => {
    row.device = device;
    row.site = device.sites[row.site];
    row.median ??= row.mean;
    row.p99 ??= row.mean;
    if (!hues.has(row.site)) hues.set(row.site, hues.size % HUES.length);
    row.tint = hues.get(row.site) * 2 + (row.pass ? 1 : 0);
    // The flat row that it counts in.
    row.whole = device.flat[row.flat] ?? row;
  };
  device.roots = [];
  for (const row of device.tree) {
    complete(row);
    row.parent = row.depth ? callers[row.depth - 1] : null;
    row.children = NONE;
    if (row.parent?.children === NONE) row.parent.children = [];
    (row.parent ? row.parent.children : device.roots).push(row);
    callers[row.depth] = row;
  }
  device.flat.filter(row => typeof row === "object").forEach(complete);
  device.flat = device.flat.map(row => (typeof row === "object" ? row : device.tree[row]));
  return device.tree;
});
const share = row => (known(row.total) && row.device.busy ? row.total / row.device.busy : null);
const lossOf = key => data.losses.find(loss => loss.key === key);

const spanCount = data.spans.length / 4;
const spanRow = span => rows[data.spans[span * 4]];
function spanTimes(span) {
  const [, busy, self, reason] = data.spans.slice(span * 4, span * 4 + 4);
  return { measured: busy >= 0, busy, self, loss: lossOf(data.reasons[reason - 1]) };
}

// A line is one row of the timeline. Its items are sorted and do not overlap; `ids` holds span
// indices, or indices into `items` for a line of anything else.
const lines = [];
function addLines(title, kind, lists, more) {
  lists.forEach((list, at) => lines.push({ title: at ? null : title, kind, ...list, ...more }));
}
function packed(items) {
  const lanes = [];
  items.sort((a, b) => a.start - b.start).forEach((item, id) => {
    let lane = lanes.find(lane => lane.ends.at(-1) <= item.start);
    if (!lane) lanes.push((lane = { starts: [], ends: [], ids: [], items }));
    lane.starts.push(item.start);
    lane.ends.push(item.end);
    lane.ids.push(id);
  });
  return lanes;
}

// Where each span's slice is on the host and on the GPU: a line's index, and an index into it.
const places = { host: new Int32Array(spanCount * 2).fill(-1), gpu: new Int32Array(spanCount * 2).fill(-1) };
function placeOf(side, span) {
  const line = places[side][span * 2];
  return line < 0 ? null : { line: lines[line], at: places[side][span * 2 + 1] };
}

let runEnd = 1;
const reach = end => (runEnd = Math.max(runEnd, end ?? 0));
const unpacked = data.tracks.map(track => track.lines.map(({ slices }) => {
  const size = slices.length / 3;
  const line = { starts: new Float64Array(size), ends: new Float64Array(size), ids: new Int32Array(size) };
  for (let at = 0, reached = 0; at < size; at++) {
    line.starts[at] = reached + slices[at * 3];
    line.ends[at] = reached = line.starts[at] + slices[at * 3 + 1];
    line.ids[at] = slices[at * 3 + 2];
  }
  reach(line.ends.at(-1));
  return line;
}));
const frames = data.frames.map(([index, start, end, gpu, partial, heaviest]) => {
  const gpuText = known(gpu) ? (partial ? "≥ " : "") + time(gpu) : "not measured";
  const facts = () => [["GPU time", gpuText], ["most self time", heaviest]];
  return { name: `frame ${index}`, brief: `${index}`, start, end, gpu, gpuText, heaviest, facts };
});
const events = data.events.map(([start, name, values, thread, span]) => ({
  name, start, end: start, facts: () => [["thread", thread], ["in", span], ...Object.entries(values)],
}));
const allocations = data.allocations.map(([start, name, size]) => ({
  name, start, end: start, facts: () => [["size", bytes(size)]],
}));
for (const item of [frames, events, allocations, data.sessions].flat()) reach(item.end ?? item.start);
for (const series of data.series) {
  series.times = series.samples.filter((_, at) => at % 2 === 0);
  series.values = series.samples.filter((_, at) => at % 2 === 1);
  series.min = series.values.reduce((a, b) => Math.min(a, b), Infinity);
  series.max = series.values.reduce((a, b) => Math.max(a, b), -Infinity);
  reach(series.times.at(-1));
}
const sessions = data.sessions.map(session => {
  const energy = known(session.energy) ? si(session.energy, "J") : null;
  const facts = () => [["state", known(session.end) ? null : "still open"], ["energy", energy], ...Object.entries(session.data)];
  return { ...session, open: !known(session.end), end: session.end ?? runEnd, energy, facts };
});

addLines("Sessions", "items", packed([...sessions]));
addLines("Frames", "items", packed([...frames]));
addLines("Events", "marks", packed(events));
data.tracks.forEach((track, index) => {
  const side = known(track.device) ? "gpu" : "host";
  unpacked[index].forEach(({ ids }, offset) => ids.forEach((span, at) => {
    places[side][span * 2] = lines.length + offset;
    places[side][span * 2 + 1] = at;
  }));
  addLines(`${side === "gpu" ? "GPU" : "Host"} · ${track.name}`, "spans", unpacked[index], { side, track });
});
addLines("Allocations", "marks", packed(allocations));
for (const series of data.series) addLines(series.name, "series", [{ series }]);

const nameAt = (line, at) => (line.items ? line.items[line.ids[at]] : spanRow(line.ids[at])).name;

// What the reader has chosen.
const state = { from: 0, to: runEnd, query: "", selected: null, row: null, dark: false };
const matches = name => name.toLowerCase().includes(state.query);

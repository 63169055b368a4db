// The run's rows and spans, and what the reader has chosen.

const data = JSON.parse(byId("data").textContent);

// A function has one colour, whoever calls it, and its passes a lighter one. All else goes by name.
const HUES = [255, 60, 155, 305, 15, 205, 100, 340, 130, 280];
const NONE = Object.freeze([]);
const hues = new Map();
function completeRow(row, device) {
  row.device = device;
  row.kind ??= "function";
  row.site = device.sites[row.site];
  // Left out where they equal the mean, and null where they are unknown.
  for (const field of ["median", "p99"]) if (!(field in row)) row[field] = row.mean;
  const owner = (["function", "pass"].includes(row.kind) && row.site) || row.name;
  if (!hues.has(owner)) hues.set(owner, hues.size % HUES.length);
  row.tint = hues.get(owner) * 2 + (["pass", "group"].includes(row.kind) ? 1 : 0);
}

// Every device's call tree, one after another. The other tables' rows follow in `allRows`.
const rows = data.devices.flatMap(device => {
  const callers = [];
  device.roots = [];
  for (const row of device.tree) {
    completeRow(row, device);
    row.parent = row.depth ? callers[row.depth - 1] : null;
    // The rows of the flat table and of the kernels' that it counts in.
    row.whole = device.flat[row.flat] ?? row;
    row.kernel = device.kernels[row.kernel];
    row.children = NONE;
    if (row.parent?.children === NONE) row.parent.children = [];
    (row.parent ? row.parent.children : device.roots).push(row);
    callers[row.depth] = row;
  }
  return device.tree;
});
const allRows = rows.concat(data.devices.flatMap(device => {
  const others = [...device.flat.filter(row => typeof row === "object"), ...device.kernels];
  for (const row of others) completeRow(row, device);
  device.flat = device.flat.map(row => (typeof row === "object" ? row : device.tree[row]));
  return others;
}));
allRows.forEach((row, id) => (row.id = id));

function withCallers(list) {
  const all = new Set();
  for (let row of list) for (; row && !all.has(row); row = row.parent) all.add(row);
  return all;
}
const countsIn = (row, table) => row === table || row.whole === table || row.kernel === table;
const shareOf = (nanos, device) => (known(nanos) && device.busy ? nanos / device.busy : null);
const lossOf = key => data.losses.find(loss => loss.key === key);
const gapWord = device => (device.watched ? "idle" : "unmeasured");

const SPAN_FIELDS = 7;
const spanCount = data.spans.length / SPAN_FIELDS;
const spanField = (span, field) => data.spans[span * SPAN_FIELDS + field];
const spanRow = span => rows[spanField(span, 0)];
const spanBusy = span => (spanField(span, 1) < 0 ? null : spanField(span, 1));
const spanSelf = span => spanField(span, 2);
const spanLoss = span => data.reasons[spanField(span, 3) - 1];
const spanFrame = span => data.frames[spanField(span, 4) - 1];
const spanWork = span => data.works[spanField(span, 5) - 1] ?? {};
const spanCaller = span => (spanField(span, 6) ? span + spanField(span, 6) : null);

// The host's calls to wgpu are numbered on from the spans.
const sliceCount = spanCount + data.hostCalls.length / 3;
const hostField = (id, field) => data.hostCalls[(id - spanCount) * 3 + field];
const hostCall = id => data.hostNames[hostField(id, 0)];
const hostBytes = id => hostField(id, 1) || null;
const hostCaller = id => (hostField(id, 2) ? hostField(id, 2) - 1 : null);
const hostRows = [...data.hostByFunction, ...data.created];
for (const call of [...data.hostNames, ...hostRows]) call.name = [call.kind, call.label].filter(known).join(": ");
const hostKey = call => `${call.kind} ${call.function ?? ""}`;
const hostRowsByKey = new Map(data.hostByFunction.map(row => [hostKey(row), row]));
for (const call of data.hostNames) call.row = hostRowsByKey.get(hostKey(call));

// `selected` has its details shown. `marked` is a choice whose slices stand out from the rest.
// `theme` is "light" or "dark" once the reader has chosen one.
const state = { from: 0, to: 1, query: "", selected: null, marked: null, flat: false, theme: null };
const matches = name => name.toLowerCase().includes(state.query);

// The timeline's lines. The slices of one are sorted and do not overlap. Its `ids` are those of spans
// and of the host's calls, or else indices into its `items`.

const lines = [];
function addLines(title, kind, lists, more) {
  lists.forEach((list, at) => lines.push({ title: at ? null : title, kind, ...list, ...more }));
}

// Packs items into as few lines as hold them, each where `rangeOf` puts it.
function addItems(title, kind, items, rangeOf = item => [item.start, item.end]) {
  const first = lines.length;
  const placed = items.map((item, id) => [rangeOf(item), id]).filter(([range]) => range);
  for (const [[start, end], id] of placed.sort((a, b) => a[0][0] - b[0][0])) {
    let index = first;
    while (lines[index]?.ends.at(-1) > start) index++;
    lines[index] ??= { title: index === first ? title : null, kind, items, starts: [], ends: [], ids: [] };
    const line = lines[index];
    (items[id].places ??= []).push({ line, at: line.ids.length });
    line.starts.push(start);
    line.ends.push(end);
    line.ids.push(id);
  }
}

// Where each id's slice is on the host and on the GPU: a line's index, and an index into it.
const places = { host: new Int32Array(sliceCount * 2).fill(-1), gpu: new Int32Array(sliceCount * 2).fill(-1) };
function placeOf(side, id) {
  const line = places[side][id * 2];
  return line < 0 ? null : { line: lines[line], at: places[side][id * 2 + 1] };
}
const rangeAt = ({ line, at }) => [line.starts[at], line.ends[at]];
const lengthAt = ({ line, at }) => line.ends[at] - line.starts[at];
const hull = ranges => [Math.min(...ranges.map(range => range[0])), Math.max(...ranges.map(range => range[1]))];
function nameAt(line, at) {
  const id = line.ids[at];
  return (line.items ? line.items[id] : id < spanCount ? spanRow(id) : hostCall(id)).name;
}

let runEnd = 1;
const reach = end => (runEnd = Math.max(runEnd, end ?? 0));

function unpack({ slices }) {
  const size = slices.length / 3;
  const line = { starts: new Float64Array(size), ends: new Float64Array(size), ids: new Int32Array(size) };
  for (let at = 0, reached = 0; at < size; at++) {
    line.starts[at] = reached + slices[at * 3];
    line.ends[at] = reached = line.starts[at] + slices[at * 3 + 1];
    line.ids[at] = slices[at * 3 + 2];
  }
  reach(line.ends.at(-1));
  return line;
}

const hostTracks = data.tracks.filter(track => !known(track.device));
const hostEnds = new Float64Array(sliceCount);
for (const track of data.tracks) track.lines = track.lines.map(unpack);
for (const { ids, ends } of hostTracks.flatMap(track => track.lines)) ids.forEach((id, at) => (hostEnds[id] = ends[at]));

// From the first to the last of each frame's work on a device. A group, or a call that outlasts the
// frame in which it began, may hold the work of later frames.
function frameRanges(lists) {
  const ranges = new Map();
  for (const { starts, ends, ids } of lists) {
    ids.forEach((span, at) => {
      const [frame, row] = [spanFrame(span), spanRow(span)];
      if (!frame || row.kind === "group" || (row.children.length && hostEnds[span] > frame.end)) return;
      const [start, end] = ranges.get(frame) ?? [Infinity, 0];
      ranges.set(frame, [Math.min(start, starts[at]), Math.max(end, ends[at])]);
    });
  }
  return ranges;
}

const frames = (data.frames = data.frames.map(([index, start, end, gpu, partial, heaviest, duration]) => {
  const gpuText = known(gpu) ? (partial ? "≥ " : "") + time(gpu) : "not measured";
  return { name: `frame ${index}`, brief: `${index}`, start, end, gpu, gpuText, heaviest, duration };
}));
const events = data.events.map(([start, name, values, thread, span]) => ({ name, start, end: start, values, thread, span }));
const pauses = data.pauses.map(([start, end]) => ({ name: "paused", start, end }));
const allocations = data.allocations.map(([start, name, size]) => ({ name, start, end: start, size }));
const gaps = data.devices.flatMap(device => device.gaps.map(gap => Object.assign(gap, { device })));
const { sessions, findings } = data;
for (const item of [frames, events, allocations, sessions, pauses].flat()) reach(item.end ?? item.start);
for (const series of data.series) {
  series.times = series.samples.filter((_, at) => at % 2 === 0);
  series.values = series.samples.filter((_, at) => at % 2 === 1);
  series.min = series.values.reduce((a, b) => Math.min(a, b), Infinity);
  series.max = series.values.reduce((a, b) => Math.max(a, b), -Infinity);
  reach(series.times.at(-1));
}
const sampled = data.series.filter(series => series.times.length);
const unavailable = data.series.filter(series => !series.times.length);

function addTrack(side, track) {
  const lists = track.lines;
  if (side === "gpu") {
    const ranges = frameRanges(lists);
    const first = lines.length;
    addItems("Frames on the GPU", "items", frames, frame => ranges.get(frame));
    for (const line of lines.slice(first)) line.onGpu = true;
  }
  lists.forEach(({ ids }, offset) => ids.forEach((id, at) => {
    places[side][id * 2] = lines.length + offset;
    places[side][id * 2 + 1] = at;
  }));
  // A device's number comes first, since a long name is cut short.
  const [, name, number = ""] = side === "gpu" && data.devices.length > 1 ? track.name.match(/^([^]*?)( #\d+)?$/) : [, track.name];
  addLines(`${side === "gpu" ? "GPU" + number : track.maps ? "Maps" : "Host"} · ${name}`, "spans", lists, { side, track });
}

// The GPU's work comes first, since only the first lines show without scrolling.
for (const track of data.tracks) if (known(track.device)) addTrack("gpu", track);
addItems("Paused", "items", pauses);
addItems("Frames on the host", "items", frames);
for (const track of hostTracks) addTrack("host", track);
for (const session of sessions) Object.assign(session, { open: !known(session.end), end: session.end ?? runEnd });
addItems("Sessions", "items", sessions);
addItems("Events", "marks", events);
addItems("Allocations", "marks", allocations);
for (const series of sampled) addLines(series.name, "series", [{ series }]);
if (unavailable.length) addLines("Unavailable", "note", [{ note: unavailable.map(series => series.name).join(", ") }]);

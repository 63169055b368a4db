// The small tables: frames, gaps, sessions, counters and memory.

const wallTime = nanos => new Date(data.wall + nanos / 1e6).toISOString().replace("T", " ").replace("Z", " UTC");
const outOf = (most, all, which) => (all > most ? `the ${most} ${which} of ${count(all)}` : "");

function framesPanel() {
  const spread = (name, times) => [[name, ...(times ? times.map(time) : ["not measured", "", "", "", ""])]];
  const worst = (title, list, key) => plainTable([title, "most self time", "duration", "GPU time"], [1], largest(list, 5, key).map(frame =>
    [[frame.name, frame.heaviest ?? "–", time(frame.duration), frame.gpuText], frames, frame]));
  return ["Frames", "with the work encoded in each, whenever it ran",
    plainTable([counted(frames.length, "frame"), "min", "mean", "median", "p99", "max"], [],
      [spread("duration", data.frameDurations), spread("GPU time", data.frameGpuTimes)]),
    worst("slowest", frames, frame => frame.duration),
    data.frameGpuTimes && worst("most GPU", frames.filter(frame => known(frame.gpu)), frame => frame.gpu)];
}

function gapsPanel(device) {
  const lines = device.gaps.map(gap => [[gap.before, gap.after, time(gap.start), time(gap.length)], gaps, gap]);
  const word = gapWord(device);
  return [`Longest ${word} gaps`, `on ${device.name}`, plainTable(["last to run", "next to run", "at", `${word} for`], [1], lines)];
}

function sessionsPanel() {
  const lines = sessions.slice(-100).map(session => {
    const { name, start, end, open, energy } = session;
    const metadata = Object.entries(session.data).map(pair => pair.join(" = ")).join(", ");
    const began = known(data.wall) ? wallTime(start).slice(11) : time(start);
    return [[name, metadata, began, open ? "still open" : time(end - start), known(energy) ? si(energy, "J") : "not measured"], sessions, session];
  });
  return ["Sessions", outOf(100, sessions.length, "latest"), plainTable(["name", "metadata", "began", "duration", "energy"], [1], lines)];
}

function seriesPanel() {
  const lines = sampled.slice(0, 100).map(({ name, unit, values, min, max }) =>
    [[name, count(values.length), ...[min, max, values.at(-1)].map(value => amount(value, unit))]]);
  const causes = new Map();
  for (const { name, unavailable: cause } of unavailable) causes.set(cause, [...(causes.get(cause) ?? []), name]);
  const missing = [...causes].map(([cause, names]) => `${names.join(", ")} (${cause ?? "no samples"})`).join("; ");
  return ["Counters and resources", outOf(100, sampled.length, "first"),
    lines.length ? plainTable(["name", "samples", "min", "max", "last"], [], lines) : null,
    missing ? el("p", { className: "more muted" }, ...prose(`Unavailable: ${missing}`)) : null];
}

function memoryPanel() {
  const lines = data.memory.slice(0, 20).map(row =>
    [[row.label || "(no label)", row.function ?? "–", count(row.allocations), count(row.frees),
      ...[row.live_bytes, row.peak_bytes].map(size => (row.is_whole ? "" : "≥ ") + bytes(size))]]);
  return ["GPU memory by label", outOf(20, data.memory.length, "largest"), plainTable(["label", "made in", "made", "freed", "live", "peak"], [1], lines)];
}

function addPanels() {
  const panels = [
    frames.length && framesPanel(),
    ...data.devices.map(device => device.gaps.length && gapsPanel(device)),
    sessions.length && sessionsPanel(),
    data.series.length && seriesPanel(),
    data.memory.length && memoryPanel(),
  ];
  for (const [title, hint, ...content] of panels.filter(Boolean)) {
    byId("panels").append(section(title, hint, el("div", { className: "wide" }, ...content)));
  }
}

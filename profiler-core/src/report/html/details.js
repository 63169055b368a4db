// The panel beneath the timeline: the chosen span, and the distribution of its function.

function factList(title, facts) {
  const pairs = facts.filter(([, value]) => known(value));
  const items = pairs.flatMap(([key, value]) => [el("dt", {}, key), el("dd", {}, String(value))]);
  return el("div", {}, el("h3", {}, title), el("dl", {}, ...items));
}

function binsChart(row) {
  const space = "http://www.w3.org/2000/svg";
  const [svg, path] = ["svg", "path"].map(tag => document.createElementNS(space, tag));
  const most = Math.max(...row.bins);
  // A single slow call must still show.
  const bars = row.bins.map((calls, at) => (calls ? `M${at} 100h.85v-${Math.max(6, (100 * calls) / most)}h-.85z` : ""));
  path.setAttribute("d", bars.join(""));
  svg.setAttribute("viewBox", `0 0 ${row.bins.length} 100`);
  svg.setAttribute("preserveAspectRatio", "none");
  svg.setAttribute("class", "bins");
  svg.setAttribute("role", "img");
  svg.setAttribute("aria-label", `Times from ${time(row.min)} to ${time(row.max)}`);
  svg.append(path);
  return svg;
}

const RATES = [
  ["bandwidth", "bytes", rate => si(rate, "B/s")],
  ["compute", "flops", rate => si(rate, "FLOP/s")],
  ["elements", "elements", rate => si(rate, "elem/s")],
  ["FLOP/B", "intensity", figures],
  ["invocations", "invocations", count],
];

function totalText(row) {
  if (!row.calls) return "not completed";
  return known(row.total) ? (row.lost ? "≥ " : "") + time(row.total) : "not measured";
}
const lossFacts = row => (row.lost ?? []).map(([key, calls, how]) => [`${count(calls)} ${how}`, lossOf(key).cause]);

function pathOf(row) {
  const names = [];
  for (; row && names.length < 12; row = row.parent) names.unshift(row.name);
  return (row ? "… › " : "") + names.join(" › ");
}

function rowPanels(row) {
  const facts = factList(`All calls of ${pathOf(row)}`, [
    ["calls", count(row.calls)],
    ["total", totalText(row)],
    ["median, p99", known(row.median) ? `${time(row.median)}, ${time(row.p99)}` : null],
    ...RATES.map(([title, key, show]) => [title, known(row[key]) ? show(row[key]) : null]),
    ...lossFacts(row),
    ["category", row.site?.category],
    ["source", row.site?.source],
  ]);
  if (!row.bins) return [facts];
  const ends = el("div", { className: "ends muted" }, muted(time(row.min)), muted("log scale"), muted(time(row.max)));
  return [facts, el("div", {}, el("h3", {}, "Time of a call"), binsChart(row), ends)];
}

function spanPanel(span) {
  const [row, times] = [spanRow(span), spanTimes(span)];
  const [host, gpu] = ["host", "gpu"].map(side => {
    const place = placeOf(side, span);
    if (!place) return null;
    const start = place.line.starts[place.at];
    return { start, length: place.line.ends[place.at] - start, track: place.line.track };
  });
  const error = row.device.error;
  const delay = known(error) && host && gpu ? `${time(gpu.start - host.start)} ± ${time(error)}` : null;
  return factList(`${row.pass ? "Pass" : "Call of"} ${row.name}`, [
    ["GPU time", times.measured ? (times.loss ? "≥ " : "") + time(times.busy) : "not measured"],
    ["self", times.measured && !row.pass ? time(times.self) : null],
    ["first to last stamp", gpu && !row.pass ? time(gpu.length) : null],
    ["encoding", host && `${time(host.length)} on ${host.track.name}`],
    ["encoding to execution", delay],
    ["cause", times.loss?.cause],
    ["remedy", times.loss?.remedy],
  ]);
}

function showDetails() {
  const panels = [];
  if (state.selected) {
    const { line, at } = state.selected;
    const item = line.items?.[line.ids[at]];
    const length = line.kind === "items" ? time(item.end - item.start) : null;
    panels.push(item ? factList(item.name, [["at", time(item.start)], ["duration", length], ...item.facts()]) : spanPanel(line.ids[at]));
  }
  if (state.row) panels.push(...rowPanels(state.row));
  byId("details").replaceChildren(...panels);
  byId("details").hidden = panels.length === 0;
}

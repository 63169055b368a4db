// What the strip beneath the timeline says of each thing that can be chosen.

function factList(title, facts, className = "") {
  const pairs = facts.filter(([, value]) => known(value));
  const items = pairs.flatMap(([key, value]) => [el("dt", {}, key), el("dd", {}, ...[value].flat().map(part => (part instanceof Node ? part : String(part))))]);
  return el("div", { className }, el("h3", {}, title), el("dl", {}, ...items));
}
// The choice is made only on a click, since making it may search the whole timeline.
const link = (text, choice) => el("button", { className: "link", onclick: () => jumpTo(choice()) }, text);
const frameLink = frame => frame && link(frame.name, () => itemChoice(frames, frames.indexOf(frame)));
const joined = (...parts) => parts.filter(known).join(" · ") || null;
const shown = (value, show) => (known(value) ? show(value) : null);

const RATES = [
  ["bandwidth", "bytes", rate => si(rate, "B/s")],
  ["compute", "flops", rate => si(rate, "FLOP/s")],
  ["elements", "elements", rate => si(rate, "elem/s")],
];

function totalText(row) {
  if (!row.calls) return "not completed";
  return known(row.total) ? (row.partial ? "≥ " : "") + time(row.total) : "not measured";
}
const lossFacts = row => (row.lost ?? []).map(([key, calls, how]) => [`${count(calls)} ${how}`, lossOf(key)?.cause ?? key]);
const roofText = ({ share, bound }) => joined(`${percent(share)} of the roof`, bound);

function pathOf(row) {
  const names = [];
  for (; row && names.length < 12; row = row.parent) names.unshift(row.name);
  return (row ? "… › " : "") + names.join(" › ");
}

function rowPanels(row, more = []) {
  const facts = factList(`All of ${pathOf(row)}`, [
    ["total", joined(totalText(row), shown(shareOf(row.total, row.device), percent), counted(row.calls, "call"))],
    ["rate", joined(...RATES.map(([, key, show]) => shown(row[key], show)))],
    ["roofline", shown(row.roof, roofText)],
    ["on the host", row.host ? time(row.host) : null],
    [row.kind === "pass" ? "target" : "workgroup size", row.shape],
    ["commands", row.commands],
    ["overdraw", shown(row.overdraw, overdraw => `${figures(overdraw)}, from ${counted(row.fragments, "fragment")}`)],
    ["invocations", shown(row.invocations, count)],
    ...lossFacts(row),
    ["category", row.site?.category],
    ["source", row.site?.source],
    ...more,
  ]);
  return [facts, row.bins && distribution(row)];
}

const TITLES = { function: "Call of", pass: "Pass", kernel: "Kernel", draw: "Draws of", copy: "Copy", group: "Group" };

function spanPanels(span) {
  const [row, busy, loss, work] = [spanRow(span), spanBusy(span), lossOf(spanLoss(span)), spanWork(span)];
  const [host, gpu] = ["host", "gpu"].map(side => placeOf(side, span));
  const { error } = row.device;
  const delay = known(error) && host && gpu ? `${time(rangeAt(gpu)[0] - rangeAt(host)[0])} ± ${time(error)} after encoding` : null;
  const self = known(busy) && row.kind === "function" ? `${time(spanSelf(span))} self` : null;
  // Work that is no call was encoded by the nearest call above it.
  const caller = host ? span : spanCaller(span);
  const encoding = known(caller) ? placeOf("host", caller) : null;
  const encoded = encoding && `${host ? time(lengthAt(host)) : `in ${spanRow(caller).name}`} on ${encoding.line.track.name}`;
  const grid = work.size ? `${work.size.join(" × ")} workgroups` : shown(work.workgroups, total => counted(total, "workgroup"));
  const facts = factList(`${TITLES[row.kind]} ${row.name}`, [
    ["GPU time", joined(known(busy) ? (loss ? "≥ " : "") + time(busy) : "not measured", self)],
    ["with gaps", gpu && lengthAt(gpu) !== busy ? time(lengthAt(gpu)) : null],
    ["dispatches", shown(work.dispatches, total => joined(count(total), work.indirect ? `${count(work.indirect)} indirect` : grid))],
    ["bytes", shown(work.bytes, bytes)],
    ["frame", frameLink(spanFrame(span))],
    ["encoded", encoding && link(encoded, () => spanChoice("host", caller))],
    ["ran", gpu && host ? link(delay ?? "on the GPU", () => spanChoice("gpu", span)) : null],
    ["cause", loss?.cause],
  ]);
  return [facts, ...rowPanels(row)];
}

function hostCallPanels(id) {
  const [call, place, caller] = [hostCall(id), placeOf("host", id), hostCaller(id)];
  const [start] = rangeAt(place);
  return [factList(`Host: ${call.name}`, [
    ["duration", `${time(lengthAt(place))} on ${place.line.track.name}`],
    ["at", time(start)],
    ["bytes", shown(hostBytes(id), bytes)],
    ["frame", frameLink(frames.find(frame => frame.start <= start && start < frame.end))],
    ["called in", known(caller) ? link(call.path, () => spanChoice("host", caller)) : call.path],
  ])];
}

const hostBytesText = row => (known(row.bytes) ? (row.sizeless ? "≥ " : "") + bytes(row.bytes) : row.sizeless ? "unknown" : null);
const hostRowPanels = (row, more) => [factList(`Host: ${row.name}`, [
  ["calls", count(row.calls)],
  ["total", time(row.total)],
  ["bytes", hostBytesText(row)],
  ["called in", joined(row.function, row.source)],
  ...more,
])];

function framePanels(frame) {
  const [start, end] = hull(frame.places.filter(({ line }) => line.onGpu).map(rangeAt));
  return [factList(frame.name, [
    ["GPU time", frame.gpuText],
    ["on the host", `${time(frame.duration)}, from ${time(frame.start)}`],
    ["on the GPU", start <= end ? `${time(end - start)}, from ${time(start)}` : null],
    ["most self time", frame.heaviest],
  ])];
}

const pausePanels = pause => [factList("Paused or unprofiled", [["at", time(pause.start)], ["duration", time(pause.end - pause.start)]])];

const gapPanels = gap => [factList(`Gap on ${gap.device.name}`, [
  [`${gapWord(gap.device)} for`, time(gap.length)],
  ["at", time(gap.start)],
  ["last to run", gap.before],
  ["next to run", gap.after],
], "broad")];

const findingPanels = finding => [
  factList(finding.title, [
    ["at stake", `${time(finding.stake)}, ${percent(finding.share)} of ${finding.scope}, ${finding.culprit}`],
    ["evidence", prose(finding.evidence)],
  ], "broad"),
  el("div", { className: "broad" }, el("h3", {}, "Remedy"), el("p", {}, ...prose(finding.remedy))),
];

const sessionPanels = session => [factList(session.name, [
  ["at", time(session.start)],
  ["duration", session.open ? "still open" : time(session.end - session.start)],
  ["energy", shown(session.energy, joules => si(joules, "J"))],
  ...Object.entries(session.data),
])];
const eventPanels = event =>
  [factList(event.name, [["at", time(event.start)], ["thread", event.thread], ["in", event.span], ...Object.entries(event.values)])];
const allocationPanels = ({ name, start, size }) => [factList(name, [["at", time(start)], ["size", bytes(size)]])];

// While nothing is chosen.
const runPanels = () => [
  ...data.devices.map(device => factList(device.name, [
    ["GPU time", known(device.busy) ? `${time(device.busy)}, overlap counted once` : "not measured"],
    [device.watched ? "busy" : "measured work", shown(device.share, share => `${percent(share)} of ${time(device.window)}`)],
    ["longest gap", device.gaps.length ? link(`${time(device.gaps[0].length)} ${gapWord(device)}`, () => itemChoice(gaps, gaps.indexOf(device.gaps[0]))) : null],
    ["encoding to execution", device.delay && `${time(device.delay[2])}, p99 ${time(device.delay[3])}`],
    ["commands", device.commands],
    ["clock alignment", known(device.error) ? `±${time(device.error)}` : "not aligned"],
  ])),
  factList("Keys", [
    ["choose", "click; Esc clears"],
    ["pan", "drag, or A and D"],
    ["zoom", "Ctrl+wheel, or W and S"],
    ["fit a span", "double click"],
    ["search", "/, then Enter"],
  ], "muted"),
];

function showDetails() {
  const strip = byId("details");
  // The link that has the focus is about to be removed.
  if (strip.contains(document.activeElement)) strip.focus({ preventScroll: true });
  strip.replaceChildren(...(state.selected?.panels ?? runPanels)().filter(known));
  strip.classList.toggle("chosen", state.selected !== null);
  strip.scrollTo(0, 0);
}

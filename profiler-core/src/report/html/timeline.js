// Moving about the timeline, choosing in it, and searching it.

let paintAsked = false;
function repaint() {
  if (paintAsked) return;
  paintAsked = true;
  requestAnimationFrame(() => {
    paintAsked = false;
    paint();
  });
}

function resize() {
  const height = Math.min(linesHeight, Math.max(320, Math.round(innerHeight * 0.66)));
  scroller.style.height = canvas.style.height = `${height}px`;
  byId("spacer").style.height = `${linesHeight - height}px`;
  Object.assign(size, { width: scroller.clientWidth, height, gutter: Math.min(190, Math.floor(scroller.clientWidth / 4)) });
  canvas.width = Math.round(size.width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  paint();
}

const clampLength = length => Math.max(20, Math.min(length, runEnd * 1.02));
function show(from, length) {
  length = clampLength(length);
  state.from = Math.max(-length / 100, Math.min(from, runEnd - length * 0.99));
  state.to = state.from + length;
  repaint();
}
function showRange(start, end) {
  const length = clampLength((end - start) * 1.25);
  show((start + end - length) / 2, length);
}
function zoom(factor, x = (size.width + size.gutter) / 2) {
  const [anchor, old] = [timeOf(x), state.to - state.from];
  const length = clampLength(old * factor);
  show(anchor - ((anchor - state.from) * length) / old, length);
}
const pan = pixels => show(state.from + pixels * perPixel(), state.to - state.from);

// For a click in a table.
function goTo(start, end) {
  showRange(start, end);
  byId("timeline").scrollIntoView({ block: "nearest" });
}

// Notes on each line which of its slices stand out, if not all do.
let hits = [];
function highlight() {
  const all = !state.query && (!state.row || state.selected);
  if (state.query) for (const row of rows) row.hit = matches(row.name);
  hits = [];
  for (const line of lines.filter(line => line.ids)) {
    line.lit = all || (line.items && !state.query) ? null : [];
    for (let at = 0; line.lit && at < line.ids.length; at++) {
      if (!(line.items ? matches(nameAt(line, at)) : highlighted(spanRow(line.ids[at])))) continue;
      line.lit.push(at);
      // A call counts once: on the GPU, unless it has no slice there.
      if (line.side !== "host" || !placeOf("gpu", line.ids[at])) hits.push({ line, at });
    }
  }
  hits.sort((a, b) => a.line.starts[a.at] - b.line.starts[b.at]);
  byId("matches").textContent = all ? "" : `${count(hits.length)} found`;
  byId("previous").disabled = byId("next").disabled = hits.length === 0;
  repaint();
}

function select(place, row = place && !place.line.items ? spanRow(place.line.ids[place.at]) : null) {
  Object.assign(state, { selected: place, row });
  showDetails();
  markRow();
  repaint();
}

function stepThroughHits(step) {
  if (!hits.length) return;
  const now = hits.findIndex(hit => hit.line === state.selected?.line && hit.at === state.selected.at);
  const index = (Math.max(now, step > 0 ? -1 : 0) + step + hits.length) % hits.length;
  const { line, at } = hits[index];
  select(hits[index]);
  const length = line.ends[at] - line.starts[at] || (state.to - state.from) / 3.75;
  showRange(line.starts[at] - length, line.ends[at] + length);
  if (line.top < scroller.scrollTop + AXIS || line.top + LINE > scroller.scrollTop + size.height) {
    scroller.scrollTop = line.top - size.height / 2;
  }
  byId("matches").textContent = `${count(index + 1)} of ${count(hits.length)}`;
}

function lineAt({ offsetX, offsetY }) {
  const y = offsetY + scroller.scrollTop;
  const line = lines[lowerBound(lineTops, y) - 1];
  return offsetX >= size.gutter && offsetY > AXIS && line && y < line.top + line.height ? line : null;
}

// The slice under the pointer, or failing that one within three pixels.
function placeAt(event) {
  const line = lineAt(event);
  if (!line?.ids) return null;
  const nanos = timeOf(event.offsetX);
  const after = lowerBound(line.ends, nanos);
  const [ahead, behind] = [(line.starts[after] ?? Infinity) - nanos, nanos - (line.ends[after - 1] ?? -Infinity)];
  return Math.min(ahead, behind) > 3 * perPixel() ? null : { line, at: ahead <= behind ? after : after - 1 };
}

function tooltipAt(event) {
  const series = lineAt(event)?.series;
  if (series) {
    const at = lowerBound(series.times, timeOf(event.offsetX)) - 1;
    return at < 0 ? null : `${series.name}: ${amount(series.values[at], series.unit)} at ${time(series.times[at])}`;
  }
  const place = placeAt(event);
  if (!place) return null;
  const { line, at } = place;
  const length = line.kind === "marks" ? "" : ` · ${time(line.ends[at] - line.starts[at])}`;
  return nameAt(line, at) + length + (line.side === "host" ? " on the host" : "");
}

let drag = null;
canvas.onpointerdown = event => {
  if (event.button !== 0) return;
  drag = { x: event.clientX, moved: false };
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = event => {
  if (drag && (drag.moved || Math.abs(event.clientX - drag.x) > 3)) {
    pan(drag.x - event.clientX);
    drag = { x: event.clientX, moved: true };
  }
  const [tooltip, text] = [byId("tooltip"), drag ? null : tooltipAt(event)];
  tooltip.hidden = text === null;
  if (text === null) return;
  tooltip.textContent = text;
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - 380))}px`;
  tooltip.style.top = `${event.clientY + 16}px`;
};
canvas.onpointerup = event => {
  if (drag && !drag.moved) {
    select(placeAt(event));
    highlight();
  }
  drag = null;
};
canvas.onpointercancel = canvas.onpointerleave = () => {
  drag = null;
  byId("tooltip").hidden = true;
};
canvas.ondblclick = event => {
  const place = placeAt(event);
  if (place && place.line.kind !== "marks") showRange(place.line.starts[place.at], place.line.ends[place.at]);
};
// A plain wheel is left to scroll the page. A pinch on a touchpad arrives with `ctrlKey` set.
canvas.addEventListener("wheel", event => {
  const unit = event.deltaMode ? 30 : 1;
  if (event.ctrlKey || event.metaKey) zoom(Math.exp(Math.max(-60, Math.min(60, event.deltaY * unit)) / 120), event.offsetX);
  else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan((event.deltaX || event.deltaY) * unit);
  else return;
  event.preventDefault();
}, { passive: false });
canvas.onkeydown = event => {
  const [closer, further, left, right] = [() => zoom(1 / 1.5), () => zoom(1.5), () => pan(-90), () => pan(90)];
  const actions = { w: closer, "+": closer, s: further, "-": further, a: left, arrowleft: left, d: right, arrowright: right };
  const action = event.ctrlKey || event.metaKey || event.altKey ? null : actions[event.key.toLowerCase()];
  if (!action) return;
  action();
  event.preventDefault();
};
scroller.onscroll = repaint;
byId("zoom-in").onclick = () => zoom(1 / 2);
byId("zoom-out").onclick = () => zoom(2);
byId("fit").onclick = () => showRange(0, runEnd);
byId("next").onclick = () => stepThroughHits(1);
byId("previous").onclick = () => stepThroughHits(-1);
byId("search").onkeydown = event => {
  if (event.key === "Enter") stepThroughHits(event.shiftKey ? -1 : 1);
};
byId("search").oninput = event => {
  state.query = event.target.value.toLowerCase();
  highlight();
  showCalls();
};

// The pointer on the timeline, and the keys anywhere on the page.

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

let [drag, dragged] = [null, false];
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
canvas.onpointerup = () => {
  dragged = drag?.moved;
  drag = null;
};
canvas.onpointercancel = canvas.onpointerleave = () => {
  drag = null;
  byId("tooltip").hidden = true;
};
canvas.onclick = event => {
  if (dragged) return;
  const place = placeAt(event);
  const choice = place && choiceAt(place);
  // What a frame marks may lie beyond the view.
  if (choice?.marks && (choice.range[0] < state.from || choice.range[1] > state.to)) jumpTo(choice);
  else choose(choice);
  // At the foot of the window, the details rise over the canvas.
  if (choice && byId("details").getBoundingClientRect().top < event.clientY + LINE / 2) showTimeline();
};
// The first click of a double click may have moved the view or the page. So the second click fits
// what the first one chose, wherever in the timeline it lands.
let beganOnCanvas = false;
byId("timeline").addEventListener("click", event => {
  if (event.detail < 2) beganOnCanvas = event.target === canvas;
  if (event.detail !== 2 || !beganOnCanvas || dragged || !state.selected?.range) return;
  event.stopPropagation();
  showRange(...state.selected.range);
}, { capture: true });
// A plain wheel is left to scroll the page. A pinch on a touchpad arrives with `ctrlKey` set.
canvas.addEventListener("wheel", event => {
  const unit = event.deltaMode ? 30 : 1;
  if (event.ctrlKey || event.metaKey) zoom(Math.exp(Math.max(-60, Math.min(60, event.deltaY * unit)) / 120), event.offsetX);
  else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan((event.deltaX || event.deltaY) * unit);
  else return;
  event.preventDefault();
}, { passive: false });

const KEYS = [
  [["w", "+"], () => zoom(1 / 1.5)],
  [["s", "-"], () => zoom(1.5)],
  [["a", "arrowleft"], () => pan(-90)],
  [["d", "arrowright"], () => pan(90)],
  [["/"], () => byId("search").select()],
  [["escape"], () => choose(null)],
];
// The browser shortens a step of one page by the root's scroll padding. The padding is set only while
// such a key is down, because it would also scroll the page when a control in the timeline takes the focus.
const setPaging = paging => document.documentElement.classList.toggle("paging", paging);
document.addEventListener("keyup", () => setPaging(false));
document.onkeydown = event => {
  setPaging(["PageDown", "PageUp"].includes(event.key) || (event.key === " " && !event.target.matches("button, input")));
  if (event.ctrlKey || event.metaKey || event.altKey || event.target === byId("search")) return;
  // In a table that is wider than the window, the arrows scroll the table.
  const table = event.target.closest(".wide");
  if (event.key.startsWith("Arrow") && table?.scrollWidth > table?.clientWidth) return;
  const action = KEYS.find(([keys]) => keys.includes(event.key.toLowerCase()))?.[1];
  if (!action) return;
  action();
  event.preventDefault();
};

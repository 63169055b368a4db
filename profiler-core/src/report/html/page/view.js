// The stretch of time that the timeline shows.

const clampLength = length => Math.max(20, Math.min(length, runEnd * 1.02));
function show(from, length) {
  length = clampLength(length);
  state.from = Math.max(-length / 100, Math.min(from, runEnd - length * 0.99));
  state.to = state.from + length;
  repaint();
  rememberSoon();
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

// Scrolls the timeline's lines, as little as will bring this one into view.
function showLine(line) {
  const [least, most] = [line.top + LINE * 2 - size.height, line.top - AXIS - GAP];
  scroller.scrollTop = Math.min(most, Math.max(least, scroller.scrollTop));
}

// Scrolls the page until the whole timeline shows. Where it sticks above the tables, nothing moves.
function showTimeline() {
  const { top, bottom } = byId("timeline").getBoundingClientRect();
  scrollBy(0, Math.min(top, Math.max(0, Math.ceil(bottom - innerHeight))));
}

scroller.onscroll = () => {
  repaint();
  rememberSoon();
};
byId("zoom-in").onclick = () => zoom(1 / 2);
byId("zoom-out").onclick = () => zoom(2);
byId("fit").onclick = () => showRange(0, runEnd);

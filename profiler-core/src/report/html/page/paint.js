// Drawing the timeline. The work of a frame grows with the pixels, not with the spans.

const canvas = byId("canvas");
const scroller = byId("scroller");
const pen = canvas.getContext("2d", { alpha: false });
const [AXIS, LINE, PLOT, GAP, FONT] = [22, 18, 36, 7, "12px system-ui, sans-serif"];
const size = { width: 0, height: 0, gutter: 0 };
let theme = {};

let linesHeight = AXIS;
for (const line of lines) {
  line.top = linesHeight + (line.title === null ? 0 : GAP);
  line.height = line.kind === "series" ? PLOT : LINE;
  linesHeight = line.top + line.height;
}
linesHeight = Math.max(linesHeight + 4, 64);
const lineTops = lines.map(line => line.top);

const perPixel = () => (state.to - state.from) / (size.width - size.gutter);
const xOf = nanos => size.gutter + (nanos - state.from) / perPixel();
const timeOf = x => state.from + (x - size.gutter) * perPixel();

// Measuring text is the slowest part of a frame, so what fits is remembered by steps of width.
const fitted = new Map();
function fit(text, room) {
  room = Math.min(room - (room % 8), 640);
  const key = `${room} ${text}`;
  if (!fitted.has(key)) {
    if (fitted.size > 20000) fitted.clear();
    const part = text.slice(0, 160);
    const width = pen.measureText(part).width;
    const keep = Math.max(0, Math.floor((part.length * room) / width) - 2);
    fitted.set(key, width <= room ? part : keep ? `${part.slice(0, keep)}…` : "");
  }
  return fitted.get(key);
}
function label(text, x, y, room, fill) {
  pen.fillStyle = fill;
  pen.fillText(fit(text, room), x, y);
}

function colourOf(line, id) {
  if (line.items) return line.kind === "marks" ? theme.accent : theme.neutral;
  if (id < spanCount) return theme.tints[spanRow(id).tint];
  return hostCall(id).blocks ? theme.stall : theme.neutral;
}

function paintSlices(line, y) {
  const { starts, ends, ids } = line;
  const labels = [];
  let fill = null;
  for (let at = lowerBound(ends, state.from); at < starts.length && starts[at] <= state.to; ) {
    // Whole pixels, since many blurred edges side by side show as stripes.
    const left = Math.floor(Math.max(size.gutter, xOf(starts[at])));
    const width = Math.floor(Math.min(size.width, xOf(ends[at]))) - left;
    // Of the slices that end in one pixel a single one is drawn: a highlighted one if there is one.
    const next = width >= 1 ? at + 1 : lowerBound(ends, timeOf(left + 1), at + 1);
    const lit = line.lit ? line.lit[lowerBound(line.lit, at)] : at;
    const bright = lit < next;
    const wanted = bright ? colourOf(line, ids[lit]) : theme.faint;
    if (wanted !== fill) pen.fillStyle = fill = wanted;
    if (line.kind === "marks") pen.fillRect(left - 1, y + 3, 3, LINE - 7);
    else pen.fillRect(left, y, width > 3 ? width - 1 : Math.max(width, 1), LINE - 1);
    if (width > 3 && !line.items && ids[at] < spanCount && spanLoss(ids[at])) {
      pen.fillStyle = fill = theme.warn;
      pen.fillRect(left, y + LINE - 3, width - 1, 2);
    }
    const room = line.kind === "marks" ? Math.min(size.width, xOf(starts[next] ?? Infinity)) - left : width;
    const brief = room < 90 && line.items?.[ids[at]].brief;
    if (room > 32) labels.push([brief || nameAt(line, at), left + 5, y + LINE / 2, room - 8, bright ? theme.text : theme.muted]);
    at = next;
  }
  for (const text of labels) label(...text);
}

function paintSeries({ series }, y) {
  const { times, values, unit, holds } = series;
  const [low, high] = [Math.min(0, series.min), Math.max(0, series.max)];
  const yOf = value => y + PLOT - 2 - ((value - low) / (high - low || 1)) * (PLOT - 4);
  const xAt = at => Math.max(-1e6, Math.min(1e6, xOf(times[at] ?? runEnd)));
  const first = Math.max(0, lowerBound(times, state.from) - 1);
  const last = Math.min(times.length - 1, lowerBound(times, state.to));
  const outline = new Path2D();
  // Where samples crowd, each pixel gets one upright stroke, which is far cheaper than a zigzag.
  const crowded = last - first > (size.width - size.gutter) / 2;
  pen.save();
  pen.beginPath();
  pen.rect(size.gutter, y, size.width, PLOT);
  pen.clip();
  pen.fillStyle = pen.strokeStyle = theme.accent;
  for (let at = first; at <= last; ) {
    const x = xAt(at);
    if (!crowded) {
      outline.lineTo(x, yOf(values[at]));
      // Counters and live memory keep their value until the next. A resource was only seen at its samples.
      if (holds) outline.lineTo(xAt(at + 1), yOf(values[at]));
      at++;
      continue;
    }
    const next = lowerBound(times, timeOf(Math.floor(x) + 1), at + 1);
    let [least, most] = [values[at], values[at]];
    for (at = Math.max(first, at - 1); at < next; at++) {
      least = Math.min(least, values[at]);
      most = Math.max(most, values[at]);
    }
    const width = at <= last ? Math.floor(xAt(at)) - Math.floor(x) : 1;
    pen.fillRect(Math.floor(x), yOf(most), 1, Math.max(1, yOf(least) - yOf(most)));
    if (width > 1) pen.fillRect(Math.floor(x), yOf(values[at - 1]), width, 1);
  }
  if (!crowded) {
    pen.stroke(outline);
    pen.fillRect(xAt(last) - 1, yOf(values[last]) - 1, 3, 3);
    outline.lineTo(xAt(holds ? last + 1 : last), yOf(0));
    outline.lineTo(xAt(first), yOf(0));
    pen.globalAlpha = 0.14;
    pen.fill(outline);
  }
  pen.restore();
  label(`max ${amount(series.max, unit)}`, 12, y + LINE * 1.35, size.gutter - 16, theme.muted);
}

// The times of the axis's ticks, with their labels.
function ticks() {
  const rough = perPixel() * 120;
  const power = 10 ** Math.max(0, Math.floor(Math.log10(rough)));
  const step = [1, 2, 5, 10].map(factor => factor * power).find(step => step >= rough);
  const scale = Math.min(3, Math.floor(Math.log10(Math.max(1, state.to)) / 3));
  const digits = Math.max(0, scale * 3 - Math.floor(Math.log10(step)));
  const first = Math.ceil(Math.max(0, state.from) / step);
  const length = Math.max(0, Math.min(64, Math.floor(state.to / step) - first + 1));
  return Array.from({ length }, (_, at) => {
    const nanos = (first + at) * step;
    return [Math.round(xOf(nanos)), `${(nanos / 1000 ** scale).toFixed(digits)} ${["ns", "µs", "ms", "s"][scale]}`];
  });
}

const clampX = nanos => Math.max(-1e4, Math.min(1e4, xOf(nanos)));

// Shades a stretch of time, behind the slices.
function paintBand([start, end]) {
  const left = Math.max(size.gutter, clampX(start));
  const right = Math.max(clampX(start) + 2, clampX(end));
  if (right <= left) return;
  pen.fillStyle = theme.wash;
  pen.fillRect(left, 0, right - left, size.height);
  pen.fillStyle = theme.accent;
  for (const x of [clampX(start), right - 1]) if (x >= size.gutter) pen.fillRect(x, 0, 1, size.height);
}

// Outlines the chosen slices, and joins the first to the others: a call's encoding to its execution.
function paintOutlines(places, top) {
  const boxes = places.map(({ line, at }) => {
    const left = clampX(line.starts[at]);
    return [left, line.top - top, Math.max(2, clampX(line.ends[at]) - left), LINE - 1];
  });
  pen.save();
  pen.beginPath();
  pen.rect(size.gutter, 0, size.width, size.height);
  pen.clip();
  pen.strokeStyle = theme.text;
  pen.lineWidth = 1.5;
  pen.beginPath();
  for (const box of boxes) pen.rect(...box);
  for (const box of boxes.slice(1)) {
    const [[x0, y0], [x1, y1]] = [boxes[0], box].sort((a, b) => a[1] - b[1]);
    pen.moveTo(x0, y0 + LINE - 1);
    pen.bezierCurveTo(x0, (y0 + LINE + y1) / 2, x1, (y0 + LINE + y1) / 2, x1, y1);
  }
  pen.stroke();
  pen.restore();
}

function paint() {
  const top = scroller.scrollTop;
  const marks = lines.length ? ticks() : [];
  pen.font = FONT;
  pen.textBaseline = "middle";
  pen.fillStyle = theme.card;
  pen.fillRect(0, 0, size.width, size.height);
  pen.fillStyle = theme.page;
  for (const [x] of marks) pen.fillRect(x, 0, 1, size.height);
  if (state.selected?.band) paintBand(state.selected.band);
  for (let at = Math.max(0, lowerBound(lineTops, top) - 1); lines[at]?.top < top + size.height; at++) {
    const line = lines[at];
    const y = line.top - top;
    if (line.note) label(line.note, size.gutter + 5, y + LINE / 2, size.width - size.gutter, theme.muted);
    else (line.series ? paintSeries : paintSlices)(line, y);
    // A track whose first line has scrolled away keeps its title on the first line in view.
    const isFirstInView = y >= AXIS - 3 && !(lines[at - 1]?.top - top >= AXIS - 3);
    const title = isFirstInView ? lines.findLast((each, index) => index <= at && each.title !== null).title : line.title;
    if (title !== null) label(title, 12, y + LINE / 2, size.gutter - 16, theme.text);
    if (line.title === null) continue;
    pen.fillStyle = theme.line;
    if (at) pen.fillRect(0, y - 4, size.width, 1);
  }
  paintOutlines(state.selected?.places ?? [], top);
  pen.fillStyle = theme.card;
  pen.fillRect(0, 0, size.width, AXIS);
  pen.fillStyle = theme.line;
  pen.fillRect(0, AXIS, size.width, 1);
  for (const [x] of marks) pen.fillRect(x, 6, 1, AXIS - 6);
  for (const [x, text] of marks) label(text, x + 5, AXIS / 2 + 1, 120, theme.muted);
  const caption = lines.length ? `showing ${time(Math.round(state.to - state.from))}` : "no spans";
  label(caption, 12, AXIS / 2 + 1, size.gutter - 16, theme.muted);
}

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
  const [width, height] = [scroller.clientWidth, scroller.clientHeight];
  Object.assign(size, { width, height, gutter: Math.min(190, Math.floor(width / 5)) });
  canvas.style.height = `${height}px`;
  byId("spacer").style.height = `${Math.max(0, linesHeight - height)}px`;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  document.documentElement.style.setProperty("--covered", `${byId("timeline").offsetHeight}px`);
  paint();
}

// Distributions and the roofline. Both have logarithmic axes.

// At most `most` round values from `low` to `high`.
function roundValues(low, high, most) {
  if (high < low * 10) {
    const rough = Math.max(1, (high - low) / most);
    const step = [1, 2, 5, 10].map(factor => factor * 10 ** Math.floor(Math.log10(rough))).find(step => step >= rough);
    const first = Math.ceil(low / step);
    return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, at) => (first + at) * step);
  }
  const first = Math.floor(Math.log10(low));
  const powers = Array.from({ length: Math.ceil(Math.log10(high)) - first + 1 }, (_, at) => 10 ** (first + at));
  const within = factors => powers.flatMap(power => factors.map(factor => factor * power)).filter(value => value >= low && value <= high);
  const values = [[1, 2, 5], [1, 3]].map(within).find(values => values.length <= most) ?? within([1]);
  return values.filter((_, at) => at % Math.ceil(values.length / most) === 0);
}
const logPlace = (low, high) => value => (high > low ? Math.log(value / low) / Math.log(high / low) : 0.5);

// The bars, with a line at the median and a dashed one at p99.
function binsChart(row) {
  const most = Math.max(...row.bins);
  // A single slow call must still show.
  const bars = row.bins.map((calls, at) => (calls ? `M${at} 100h.85v-${Math.max(6, (100 * calls) / most)}h-.85z` : ""));
  const place = logPlace(Math.max(1, row.min), row.max);
  const marks = ["median", "p99"].map(key => svg("path", { class: key, d: `M${place(Math.max(1, row[key])) * row.bins.length} 0v100` }));
  const label = `Times from ${time(row.min)} to ${time(row.max)}`;
  const attributes = { class: "bins", viewBox: `0 0 ${row.bins.length} 100`, preserveAspectRatio: "none", role: "img", "aria-label": label };
  return svg("svg", attributes, svg("path", { d: bars.join("") }), ...marks);
}

function distribution(row) {
  const low = Math.max(1, row.min);
  const place = logPlace(low, row.max);
  const ticks = [];
  for (const nanos of roundValues(low, Math.max(low, row.max), 5)) {
    // Even steps crowd toward the end of a logarithmic axis.
    if (!ticks.length || place(nanos) - place(ticks.at(-1)) > 0.18) ticks.push(nanos);
  }
  const labels = ticks.map(nanos => {
    // With all its digits, since near ticks may differ only in the fourth.
    const scale = Math.min(3, Math.floor(Math.log10(nanos) / 3));
    return el("span", { style: `left: ${place(nanos) * 100}%` }, `${nanos / 1000 ** scale} ${["ns", "µs", "ms", "s"][scale]}`);
  });
  const legend = ["median", "p99"].map(key => el("span", { className: `key ${key}` }, `${key} ${time(row[key])}`));
  return el("div", { className: "distribution" }, el("h3", {}, ...legend), binsChart(row), el("div", { className: "ticks" }, ...labels));
}

// Each row that declared both bytes and flops is a point beneath the device's roofs.
function roofline({ bandwidth, f32, f16 }, points) {
  const [width, height, left, right, top, bottom] = [560, 280, 92, 548, 14, 240];
  const roofs = [["f32", f32], ["f16", f16]].filter(([, rate]) => rate > 0);
  const extent = (values, below, above) => [Math.min(...values) / below, Math.max(...values) * above];
  const xs = extent([...points.map(row => row.intensity), ...roofs.map(([, rate]) => rate / bandwidth)], 5, 10);
  const ys = extent([...points.map(row => row.flops), ...roofs.map(([, rate]) => rate), xs[0] * bandwidth], 1.5, 3);
  const x = value => left + logPlace(...xs)(value) * (right - left);
  const y = value => bottom - logPlace(...ys)(value) * (bottom - top);
  const text = (x, y, anchor, words, more) => svg("text", { x, y, "text-anchor": anchor, ...more }, words);

  const grid = [
    ...roundValues(...xs, 7).flatMap(value =>
      [svg("path", { class: "grid", d: `M${x(value)} ${top}V${bottom}` }), text(x(value), bottom + 15, "middle", `${+value.toPrecision(1)}`)]),
    ...roundValues(...ys, 6).flatMap(value =>
      [svg("path", { class: "grid", d: `M${left} ${y(value)}H${right}` }), text(left - 6, y(value) + 4, "end", si(value, "FLOP/s"))]),
  ];
  const slope = (Math.atan2(y(bandwidth * 2) - y(bandwidth), x(2) - x(1)) * 180) / Math.PI;
  const lower = Math.min(...roofs.map(([, rate]) => rate));
  const drawn = roofs.flatMap(([name, rate]) => [
    svg("path", { class: `roof ${name}`, d: `M${left} ${y(xs[0] * bandwidth)}L${x(rate / bandwidth)} ${y(rate)}H${right}` }),
    text(right, y(rate) + (roofs.length > 1 && name === (f16 < f32 ? "f16" : "f32") ? 14 : -5), "end", `${name} ${si(rate, "FLOP/s")}`),
  ]);
  const foot = Math.min(xs[0] * 1.3, lower / bandwidth);
  const memory = text(0, -6, "start", `memory ${si(bandwidth, "B/s")}`, { transform: `translate(${x(foot)} ${y(foot * bandwidth)}) rotate(${slope})` });

  // A name that would cover a heavier point's is left to the tooltip.
  const named = [];
  const dots = largest(points, 40, row => row.total).map(row => {
    const [cx, cy] = [x(row.intensity), y(row.flops)];
    const free = named.every(([x, y]) => Math.abs(y - cy) > 13 || Math.abs(x - cx) > 130);
    if (free) named.push([cx, cy]);
    const name = row.name.length > 18 ? `${row.name.slice(0, 17)}…` : row.name;
    const label = cx > right - 130 ? text(cx - 9, cy + 4, "end", name) : text(cx + 9, cy + 4, "start", name);
    const title = svg("title", {}, `${row.name}: ${si(row.flops, "FLOP/s")} at ${figures(row.intensity)} FLOP/B`);
    const dot = svg("g", { class: "point" }, title, svg("circle", { cx, cy, r: 5, fill: swatchColour(row) }), free ? label : null);
    dot.onclick = () => jumpTo(rowChoice(row));
    return dot;
  });
  const caption = text((left + right) / 2, height - 6, "middle", "FLOP for each byte");
  return svg("svg", { class: "roofline", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Roofline" }, ...grid, ...drawn, memory, ...dots, caption);
}
const swatchColour = row => `oklch(0.66 0.14 ${HUES[row.tint >> 1]})`;

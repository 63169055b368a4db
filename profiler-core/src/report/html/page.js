// The heading, the notices and the smaller tables; then the page starts.

const wallTime = nanos => new Date(data.wall + nanos / 1e6).toISOString().replace("T", " ").replace("Z", " UTC");

function showHeading() {
  const names = data.devices.map(device => `${device.name} (${device.details})`);
  const parts = [...names, counted(spanCount, "span"), known(data.wall) ? wallTime(0) : null];
  byId("subtitle").textContent = parts.filter(known).join(" · ");
  document.title = ["GPU profile", ...data.devices.map(device => device.name)].join(" · ");

  const losses = data.losses.map(({ counts, cause, remedy, fault }) =>
    el("li", { className: fault ? "fault" : "" }, el("b", {}, counts), ...prose(`: ${cause}. Remedy: ${remedy}.`)));
  const unaligned = data.devices.filter(device => device.busy && !known(device.error));
  const warnings = [...data.warnings, ...unaligned.map(device => `${device.name}: ${device.alignment}`)];
  if (!rows.length) warnings.push("No GPU work was recorded.");
  byId("notices").append(...losses, ...warnings.map(text => el("li", {}, text)));

  const card = (title, value, note) => el("div", {}, muted(title), el("b", {}, value ?? "not measured"), muted(note));
  for (const { name, busy, share, window, delay, error, gaps } of data.devices) {
    if (data.devices.length > 1) byId("figures").append(el("h3", {}, name));
    byId("figures").append(
      card("GPU time", known(busy) ? time(busy) : null, "overlap counted once"),
      card("Busy share", known(share) ? percent(share) : null, known(window) ? `of ${time(window)}` : ""),
      card("Longest idle gap", gaps.length ? time(gaps[0].length) : known(window) ? "none" : null, "between measured work"),
      card("Encoding to execution", delay && time(delay[2]), delay ? `median; p99 ${time(delay[3])}` : ""),
      card("Clock alignment", known(error) ? `±${time(error)}` : "not aligned", "GPU against host"),
    );
  }
}

// `left` holds the indices of the columns of text. A line is its cells and what a click does.
function table(heads, left, lines) {
  const cells = (tag, texts) => texts.map((text, at) => el(tag, { className: left.includes(at) ? "left" : "", title: text }, text));
  const body = lines.map(([texts, action]) => activeRow(action, cells("td", texts)));
  return el("table", {}, el("thead", {}, el("tr", {}, ...cells("th", heads))), el("tbody", {}, ...body));
}
function panel(title, hint, ...tables) {
  const bar = el("div", { className: "bar" }, el("h2", {}, title), el("span", { className: "hint muted" }, hint));
  byId("panels").append(el("section", {}, bar, el("div", { className: "wide" }, ...tables)));
}
const largest = (items, most, key) => [...items].sort((a, b) => key(b) - key(a)).slice(0, most);
const outOf = (most, all, which) => (all > most ? `the ${most} ${which} of ${count(all)}` : "");

function showPanels() {
  for (const { name, gaps } of data.devices.filter(device => device.gaps.length)) {
    const lines = gaps.map(({ start, length, before, after }) =>
      [[before, after, time(length)], () => goTo(start - length / 2, start + length * 1.5)]);
    panel("Longest idle gaps", `between measured work on ${name}`, table(["last to run", "next to run", "idle for"], [1], lines));
  }
  if (frames.length) {
    const spread = (name, times) => [[name, ...(times ? times.map(time) : ["not measured", "", "", "", ""])]];
    const worst = (title, list, key) => table([title, "most self time", "duration", "GPU time"], [1], largest(list, 5, key).map(frame =>
      [[frame.name, frame.heaviest ?? "–", time(frame.end - frame.start), frame.gpuText], () => goTo(frame.start, frame.end)]));
    panel("Frames", "with the work encoded in each",
      table([counted(frames.length, "frame"), "min", "mean", "median", "p99", "max"], [],
        [spread("duration", data.frameDurations), spread("GPU time", data.frameGpuTimes)]),
      worst("slowest", frames, frame => frame.end - frame.start),
      data.frameGpuTimes && worst("most GPU", frames.filter(frame => known(frame.gpu)), frame => frame.gpu));
  }
  if (sessions.length) {
    const lines = sessions.slice(-100).map(({ name, start, end, open, energy, data: values }) => {
      const metadata = Object.entries(values).map(pair => pair.join(" = ")).join(", ");
      const began = known(data.wall) ? wallTime(start).slice(11) : time(start);
      return [[name, metadata, began, open ? "still open" : time(end - start), energy ?? "not measured"], () => goTo(start, end)];
    });
    panel("Sessions", outOf(100, sessions.length, "latest"), table(["name", "metadata", "began", "duration", "energy"], [1], lines));
  }
  if (data.series.length) {
    const lines = data.series.slice(0, 100).map(({ name, unit, unavailable, values, min, max }) => {
      const figures = [min, max, values.at(-1)].map(value => (values.length ? amount(value, unit) : "–"));
      return [[name, known(unavailable) ? `unavailable: ${unavailable}` : counted(values.length, "sample"), ...figures]];
    });
    panel("Resources and counters", outOf(100, data.series.length, "first"), table(["name", "", "min", "max", "last"], [1], lines));
  }
  if (data.memory.length) {
    const lines = largest(data.memory, 20, line => line[2]).map(([label, allocations, allocated, frees, freed]) =>
      [[label, count(allocations), bytes(allocated), count(frees), bytes(freed)]]);
    panel("GPU memory by label", outOf(20, data.memory.length, "largest"), table(["label", "allocations", "allocated", "frees", "freed"], [], lines));
  }
}

function setTheme(dark) {
  state.dark = dark;
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  byId("theme").textContent = dark ? "Light theme" : "Dark theme";
  const style = getComputedStyle(document.documentElement);
  const names = ["page", "card", "text", "muted", "line", "accent", "neutral", "warn"];
  theme = Object.fromEntries(names.map(name => [name, style.getPropertyValue(`--${name}`)]));
  // For each hue, a function's colour and then that of its passes.
  theme.tints = HUES.flatMap(hue => (dark ? ["45% 32%", "45% 42%"] : ["70% 72%", "70% 82%"]).map(tone => `hsl(${hue} ${tone})`));
  repaint();
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => setTheme(prefersDark.matches);
byId("theme").onclick = () => setTheme(!state.dark);
setTheme(prefersDark.matches);
showHeading();
showPanels();
highlight();
showCalls();
showRange(0, runEnd);
resize();
addEventListener("resize", resize);
document.documentElement.dataset.ready = "true";

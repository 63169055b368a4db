// The theme; then the page starts.

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const isDark = () => (state.theme ? state.theme === "dark" : prefersDark.matches);

function showTheme() {
  const dark = isDark();
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  byId("theme").textContent = dark ? "Light theme" : "Dark theme";
  const style = getComputedStyle(document.documentElement);
  const names = ["page", "card", "text", "muted", "line", "accent", "wash", "neutral", "faint", "stall", "warn"];
  theme = Object.fromEntries(names.map(name => [name, style.getPropertyValue(`--${name}`)]));
  // Two tones of each hue. In OKLCH they are equally light in all hues, and so is a label's contrast.
  theme.tints = HUES.flatMap(hue => (dark ? ["0.47 0.09", "0.39 0.07"] : ["0.8 0.1", "0.88 0.06"]).map(tone => `oklch(${tone} ${hue})`));
  repaint();
}

prefersDark.onchange = showTheme;
byId("theme").onclick = () => {
  state.theme = isDark() ? "light" : "dark";
  showTheme();
  remember();
};
showTheme();
showHeading();
showNotices();
showAnswer();
addLargeTables();
addPanels();
scroller.style.setProperty("--lines", `${linesHeight}px`);
resize();
restore({ onlyPlace: false });
new ResizeObserver(() => {
  resize();
  if (scroller.style.height) rememberSoon();
}).observe(byId("timeline"));
document.documentElement.dataset.ready = "true";

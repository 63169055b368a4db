// What the tests of the HTML report share.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { convert, launch, openReport, output, painted } from "./browser.mjs";
import { capture } from "./capture.mjs";
import { workload } from "./workload.mjs";

export const browser = await launch();
after(() => browser.close());

// A report is made when a test first asks for it.
export function report(name, makeRun) {
  let path;
  return () => (path ??= convert(capture(makeRun()), `${name}.html`));
}
export const plain = report("plain", () => workload(20));
export const watched = report("watched", () => workload(20, { watched: true }));
export const slow = report("slow", () => workload(20, { watched: true, recompiles: true }));

export function onPage(name, file, check, options) {
  test(name, async () => {
    const { page, problems } = await openReport(browser, file(), options);
    page.setDefaultTimeout(60_000);
    await check(page);
    await painted(page);
    assert.deepEqual(problems, []);
    await page.close();
  });
}

export async function picture(page, name, fullPage = false) {
  if (fullPage) await page.evaluate(() => scrollTo(0, 0));
  await page.screenshot({ path: join(output, `${name}.png`), fullPage });
}
export const section = (page, title) => page.locator(`section[aria-label^="${title}"]`);
export const line = (page, title, text) => section(page, title).locator("tbody tr", { hasText: text }).first();
export const column = (page, table, index) => page.locator(`#${table} td:nth-child(${index})`).allInnerTexts();
export const names = async (page, table = "calls") =>
  (await column(page, table, 1)).map(text => text.replace(/[▾▸]|partial| (pass|kernel|copy|group)\b.*/g, "").trim());
export const view = page => page.evaluate(() => ({ from: Math.round(state.from), to: Math.round(state.to) }));
export const details = page => page.innerText("#details");

export async function assertOnScreen(page, locator) {
  const [box, screen] = [await locator.boundingBox(), page.viewportSize()];
  assert.ok(box.y >= -1 && box.y + box.height <= screen.height + 1 && box.x + box.width <= screen.width, `${locator}: ${JSON.stringify(box)}`);
}

// Shows the `nth` slice of this name on one side. Returns its middle in the canvas, and its colour.
export const slice = (page, name, side, nth = 0) => page.evaluate(([name, side, nth]) => {
  const all = lines.filter(line => line.ids && (line.side ?? (line.onGpu ? "gpu" : "host")) === side)
    .flatMap(line => Array.from(line.ids, (_, at) => ({ line, at })));
  const place = all.filter(({ line, at }) => nameAt(line, at) === name).sort((a, b) => rangeAt(a)[0] - rangeAt(b)[0])[nth];
  showLine(place.line);
  paint();
  const [[left, right], y] = [rangeAt(place).map(xOf), place.line.top - scroller.scrollTop + 3];
  const visible = left >= size.gutter && right <= size.width;
  const colour = [...pen.getImageData((left + right) / 2, y - 1, 1, 1).data].join();
  return { position: { x: (left + right) / 2, y: y + 6 }, colour, visible, range: rangeAt(place), top: place.line.top };
}, [name, side, nth]);

// The contrast of each text of the page, and of its canvas if it has one, with what lies behind it, as WCAG defines it.
export const contrasts = page => page.evaluate(() => {
  const probe = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const rgb = colour => {
    // What is transparent shows the browser's own background.
    for (const layer of [matchMedia("(prefers-color-scheme: dark)").matches ? "#121212" : "#fff", colour]) {
      probe.fillStyle = layer;
      probe.fillRect(0, 0, 1, 1);
    }
    return probe.getImageData(0, 0, 1, 1).data;
  };
  const light = colour => [0.2126, 0.7152, 0.0722].reduce((sum, weight, at) => {
    const value = colour[at] / 255;
    return sum + weight * (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
  }, 0.05);
  const found = [];
  const note = (text, ink, ground) => found.push([text, Math.max(light(ink) / light(ground), light(ground) / light(ink))]);

  if (document.querySelector("canvas")) {
    pen.fillText = (text, x, y) => text && y > 0 && y < size.height && note(text, rgb(pen.fillStyle), pen.getImageData(x + 1, y, 1, 1).data);
    paint();
    delete pen.fillText;
    for (const tint of theme.tints) note(tint, rgb(theme.text), rgb(tint));
  }
  for (const node of document.querySelectorAll("body *:not(script, style, noscript, title, :disabled)")) {
    if (![...node.childNodes].some(child => child.nodeType === Node.TEXT_NODE && child.data.trim())) continue;
    let ground = node;
    while (ground.parentElement && getComputedStyle(ground).backgroundColor === "rgba(0, 0, 0, 0)") ground = ground.parentElement;
    for (const style of [getComputedStyle(node), getComputedStyle(node, "::before")]) {
      const behind = rgb(getComputedStyle(ground).backgroundColor);
      const ink = rgb(style[node instanceof SVGElement ? "fill" : "color"]).map((value, at) => value * style.opacity + behind[at] * (1 - style.opacity));
      note(node.textContent, ink, behind);
    }
  }
  return found;
});

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { convert, launch, openReport, output, painted } from "./browser.mjs";
import { capture } from "./capture.mjs";
import { SPANS_PER_FRAME, workload } from "./workload.mjs";

const browser = await launch();
after(() => browser.close());
const small = convert(capture(workload(20)), "small.html");

function onPage(name, file, check, options) {
  test(name, async () => {
    const { page, problems } = await openReport(browser, file(), options);
    await check(page);
    await painted(page);
    assert.deepEqual(problems, []);
    await page.close();
  });
}

const column = (page, index) => page.locator(`#calls td:nth-child(${index})`).allInnerTexts();
const names = async page => (await column(page, 1)).map(text => text.replace(/[▾▸]|partial/g, "").trim());
const view = page => page.evaluate(() => ({ from: state.from, length: state.to - state.from }));

// The middle of the first slice with this name, in the canvas, and the colour near its left edge.
const slice = (page, name, side) => page.evaluate(([name, side]) => {
  const span = Array.from({ length: spanCount }).findIndex((_, span) => spanRow(span).name === name);
  const { line, at } = placeOf(side, span);
  const [left, y] = [xOf(line.starts[at]), line.top + 2];
  const colour = [...pen.getImageData(left + 1, y, 1, 1).data].join();
  return { position: { x: (left + xOf(line.ends[at])) / 2, y: y + 6 }, colour };
}, [name, side]);

onPage("losses come first, and what is missing is never 0", () => small, async page => {
  const notices = await page.innerText("#notices");
  assert.match(notices, /20 not measured: the device lacks .* Remedy: annotate/);
  assert.match(notices, /3 skipped/);
  const top = async selector => (await page.locator(selector).boundingBox()).y;
  assert.ok((await top("#notices")) < (await top("#figures")));
  assert.match(await page.innerText("#figures"), /±42\.0 µs/);
  assert.equal((await column(page, 3))[(await names(page)).indexOf("upload")], "not measured");
  const panels = await page.innerText("#panels");
  assert.match(panels, /GPU temperature\s+unavailable: the driver has no such sensor\s+–/);
  assert.match(panels, /slowest.*\s+frame 7\s+Sorter::sort/);
  assert.match(panels, /measure\s+quality = 2.*\d J/);
});

onPage("the timeline zooms about the pointer and pans", () => small, async page => {
  const whole = await view(page);
  const box = await page.locator("#canvas").boundingBox();
  const under = () => page.evaluate(() => timeOf(700));
  const anchor = await under();
  await page.mouse.move(box.x + 700, box.y + 60);
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -200);
  await page.keyboard.up("Control");
  await page.waitForFunction(length => state.to - state.from < length * 0.7, whole.length);
  const zoomed = await view(page);
  assert.ok(Math.abs((await under()) - anchor) < zoomed.length / 500);

  await page.mouse.down();
  await page.mouse.move(box.x + 600, box.y + 60, { steps: 4 });
  await page.mouse.up();
  assert.ok(Math.abs((await page.evaluate(() => timeOf(600))) - anchor) < zoomed.length / 500);
  await page.keyboard.press("w");
  assert.ok((await view(page)).length < zoomed.length);
  await page.click("#fit");
  assert.deepEqual(await view(page), whole);
});

onPage("a click on a span shows its details and its distribution", () => small, async page => {
  await page.evaluate(() => show(0, 2.5e6));
  const { position } = await slice(page, "blur", "gpu");
  await page.hover("#canvas", { position });
  assert.match(await page.innerText("#tooltip"), /^blur · \d+ µs$/);
  await page.click("#canvas", { position });
  const details = await page.innerText("#details");
  assert.match(details, /Call of blur[^]*encoding\s+32\.0 µs on main[^]*± 42\.0 µs[^]*frame › blur[^]*GB\/s/);
  assert.equal(await page.evaluate(() => state.row.bins.reduce((a, b) => a + b)), 20);
  assert.equal(await page.locator("#details svg path").count(), 1);
  assert.match(await page.innerText("#calls tr.selected"), /blur/);
  await page.screenshot({ path: join(output, "light.png"), fullPage: true });
});

onPage("search dims the rest, steps through matches and filters the table", () => small, async page => {
  await page.evaluate(() => show(0, 2.5e6));
  await painted(page);
  const colours = async () => [(await slice(page, "scatter", "gpu")).colour, (await slice(page, "rows", "gpu")).colour];
  const before = await colours();
  await page.fill("#search", "SCATTER");
  await painted(page);
  const during = await colours();
  assert.equal(during[0], before[0]);
  assert.notEqual(during[1], before[1]);
  assert.equal(await page.innerText("#matches"), "20 found");
  assert.deepEqual(await names(page), ["frame", "Sorter::sort", "scatter"]);
  await page.press("#search", "Shift+Enter");
  assert.equal(await page.innerText("#matches"), "20 of 20");
  assert.match(await page.innerText("#details"), /Pass scatter/);
  assert.ok((await view(page)).from > 30e6);
});

onPage("the call tree sorts, folds and flattens", () => small, async page => {
  assert.deepEqual((await names(page)).slice(0, 3), ["upload", "frame", "simulate"]);
  await page.click("#calls th >> text=total");
  assert.deepEqual((await names(page)).slice(0, 3), ["frame", "blur", "columns"]);
  await page.click("#calls th >> text=total");
  assert.deepEqual([(await names(page))[1], (await names(page)).at(-1)], ["tone_map", "upload"]);
  await page.click("#calls button.fold");
  assert.deepEqual(await names(page), ["frame", "upload"]);
  await page.click("#show-flat");
  assert.equal((await column(page, 2))[(await names(page)).indexOf("scan")], "40");
});

onPage("the theme follows the system and the button", () => small, async page => {
  const brightness = () => page.evaluate(() => pen.getImageData(1, 1, 1, 1).data[0]);
  assert.ok((await brightness()) < 60);
  await page.screenshot({ path: join(output, "dark.png"), fullPage: true });
  await page.click("#theme");
  await painted(page);
  assert.ok((await brightness()) > 200);
}, { colorScheme: "dark" });

onPage("a narrow window does not scroll sideways", () => small, async page => {
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 400);
}, { viewport: { width: 400, height: 800 } });

const MARKUP = '</script><img src=x onerror="alert(1)"><!--`$&';
function hostile() {
  const run = workload(8);
  run.devices[0].adapter = run.threads[0][1] = run.resources[2].unavailable = run.resources[0].unit = MARKUP;
  for (const item of [...run.paths, ...run.events, ...run.counters, ...run.sessions, ...run.resources]) item.name = MARKUP;
  run.events[0].data = run.sessions[0].metadata = { [MARKUP]: MARKUP };
  run.memory[0].label = MARKUP;
  return convert(capture(run), "hostile.html");
}

onPage("labels stay text", hostile, async page => {
  await page.fill("#search", "onerror");
  await page.evaluate(() => hits.forEach(hit => select(hit)));
  for (const selector of ["#subtitle", "#calls", "#details", "#panels"]) {
    assert.ok((await page.textContent(selector)).includes(MARKUP), selector);
  }
  assert.deepEqual([await page.locator("img").count(), await page.locator("script").count()], [0, 2]);
});

const fixture = new URL("../../profiler-core/src/timeline/capture/version-1.gpuprof", import.meta.url);
onPage("several devices, eviction and warnings all show", () => convert(readFileSync(fixture), "fixture.html"), async page => {
  assert.match(await page.innerText("#notices"), /software driver[^]*Evicted[^]*not aligned/);
  assert.deepEqual(await page.locator("#calls caption").allInnerTexts(), ["Test GPU 1 #0", "Test GPU 2 #1"]);
  for (const row of await page.locator("tr[tabindex]").all()) await row.click();
});

onPage("an empty run says so", () => convert(capture({ devices: [], spans: [] }), "empty.html"), async page => {
  assert.match(await page.innerText("#notices"), /No GPU work was recorded/);
});

onPage("100,000 spans are all there", () => convert(capture(workload(100_000 / SPANS_PER_FRAME)), "large.html"), async page => {
  assert.match(await page.innerText("#subtitle"), /100,000 spans/);
  await page.fill("#search", "scan");
  assert.equal(await page.innerText("#matches"), "10,000 found");
});

// Moving about the HTML report, choosing in it, searching it, and its address.

import assert from "node:assert/strict";
import { openReport, painted } from "./browser.mjs";
import { assertOnScreen, browser, details, line, names, onPage, picture, plain, report, slice, view, watched } from "./page.mjs";
import { workload } from "./workload.mjs";

const length = ({ from, to }) => to - from;

onPage("the timeline zooms about the pointer and pans", plain, async page => {
  const whole = await view(page);
  const box = await page.locator("#canvas").boundingBox();
  const under = x => page.evaluate(x => timeOf(x), x);
  const anchor = await under(700);
  await page.mouse.move(box.x + 700, box.y + 60);
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -200);
  await page.keyboard.up("Control");
  await page.waitForFunction(length => state.to - state.from < length * 0.7, length(whole));
  const pixel = length(await view(page)) / 500;
  assert.ok(Math.abs((await under(700)) - anchor) < pixel);

  await page.mouse.down();
  await page.mouse.move(box.x + 600, box.y + 60, { steps: 4 });
  await page.mouse.up();
  assert.ok(Math.abs((await under(600)) - anchor) < pixel);
  assert.equal(await page.evaluate(() => state.selected), null);
  await page.click("#fit");
  assert.deepEqual(await view(page), whole);
});

onPage("keys work without a click first, and are text in the search box", plain, async page => {
  const whole = await view(page);
  await page.keyboard.press("w");
  const closer = await view(page);
  assert.ok(length(closer) < length(whole));
  await page.keyboard.press("d");
  const moved = await view(page);
  assert.ok(moved.from > closer.from);
  await page.keyboard.press("/");
  await page.keyboard.type("down");
  assert.deepEqual([await page.inputValue("#search"), await view(page)], ["down", moved]);
});

onPage("a call has its details, its frame, its host call and a distribution", plain, async page => {
  await page.evaluate(() => show(0, 4e6));
  const { position, range } = await slice(page, "blur", "gpu");
  await page.hover("#canvas", { position });
  assert.match(await page.innerText("#tooltip"), /^blur · \d+ µs$/);
  await page.click("#canvas", { position });
  assert.match(await details(page), /Call of blur[^]*frame\s+frame 0\s+encoded\s+32\.0 µs on main[^]*± 42\.0 µs[^]*frame › blur[^]*GB\/s/);
  assert.match(await page.innerText("#calls tr.selected"), /blur/);

  const chart = page.locator("#details .distribution");
  const { min, max, median, p99, bins } = await page.evaluate(() => (({ min, max, median, p99, bins }) => ({ min, max, median, p99, bins }))(state.selected.row));
  assert.equal(bins.reduce((a, b) => a + b), 20);
  assert.match(await chart.innerText(), new RegExp(`median ${Math.round(median / 1000)} µs\\s*p99 ${Math.round(p99 / 1000)} µs`));
  const axis = await chart.locator("svg").boundingBox();
  const standsAt = async (mark, nanos) => {
    const { x, width } = await mark.boundingBox();
    assert.ok(Math.abs(x + width / 2 - axis.x - (axis.width * Math.log(nanos / min)) / Math.log(max / min)) < 2, `${nanos}`);
  };
  await standsAt(chart.locator("path.median"), median);
  await standsAt(chart.locator("path.p99"), p99);
  const ticks = await chart.locator(".ticks span").all();
  assert.ok(ticks.length >= 2);
  for (const tick of ticks) await standsAt(tick, parseFloat(await tick.innerText()) * 1000);

  await page.dblclick("#canvas", { position });
  assert.ok(Math.abs(length(await view(page)) / (range[1] - range[0]) - 1.25) < 0.01);
  await page.click("#details >> text=on main");
  assert.ok((await slice(page, "blur", "host")).visible);
  assert.ok(length(await view(page)) < 100_000);
  await page.keyboard.press("Escape");
  assert.match(await details(page), /clock alignment\s+±42\.0 µs/);
});

// Each frame's work runs while the host is in the next frame, and frame 7's `scatter` is the slow one.
onPage("choosing a frame shows and marks the work that it encoded, not what ran meanwhile", watched, async page => {
  const check = async () => {
    assert.match(await details(page), /^frame 7/);
    const [own, host] = [await slice(page, "scatter", "gpu", 7), await slice(page, "frame 7", "host")];
    assert.ok(own.visible && host.visible && own.range[0] > host.range[1] && own.range[1] - own.range[0] > 1e6);
    const marked = await page.evaluate(() => hits.map(({ line, at }) => spanFrame(line.ids[at]).name));
    assert.deepEqual([...new Set(marked)], ["frame 7"]);
    const before = await slice(page, "scatter", "gpu", 6);
    assert.ok(before.visible && before.colour !== own.colour);
    return own;
  };
  await line(page, "Frames", /frame 7.*Sorter::sort/).click();
  const own = await check();
  await picture(page, "frame");
  await page.click("#canvas", { position: own.position });
  await page.click("#details >> text=frame 7");
  await check();

  await page.keyboard.press("Escape");
  await page.evaluate(() => showRange(frames[7].start, frames[7].end));
  await page.click("#canvas", { position: (await slice(page, "frame 7", "host")).position });
  await check();
});

onPage("a gap's row has its time, and selects the gap", plain, async page => {
  const { start, length, at } = await page.evaluate(() => ({ start: gaps[1].start, length: gaps[1].length, at: time(gaps[1].start) }));
  await line(page, "Longest unmeasured gaps", at).click();
  assert.match(await details(page), new RegExp(`unmeasured for\\s+\\d+ µs\\s+at\\s+${at}\\s+last to run\\s+frame › tone_map › apply`));
  await painted(page);
  const [inside, outside] = await page.evaluate(times => times.map(nanos => pen.getImageData(xOf(nanos), AXIS + 1, 1, 1).data.join()), [start + length * 0.47, start - length * 0.23]);
  assert.notEqual(inside, outside);
  assert.doesNotMatch(await page.innerText("body"), /idle/i);
});

for (const viewport of [{ width: 1360, height: 900 }, { width: 900, height: 640 }]) {
  onPage(`details follow every jump, stay in view and move no table at ${viewport.width} × ${viewport.height}`, watched, async page => {
    for (const [title, text, expected] of [
      ["Calls", "tone_map", /All of frame › tone_map/],
      ["Kernels", "scatter_keys", /All of scatter_keys/],
      ["Host", "submit", /Host: submit/],
      ["Frames", "frame 7", /^frame 7/],
      ["Longest idle gaps", "", /idle for/],
      ["Sessions", "measure", /^measure[^]*quality\s+2/],
    ]) {
      const row = line(page, title, text);
      await row.evaluate(row => row.scrollIntoView({ block: "end" }));
      const [box, before] = [await row.boundingBox(), await view(page)];
      await page.mouse.click(box.x + 200, box.y + box.height / 2);
      assert.match(await details(page), expected);
      assert.notDeepEqual(await view(page), before);
      assert.deepEqual(await row.boundingBox(), box);
      assert.ok(await row.evaluate((row, { x, y }) => row.contains(document.elementFromPoint(x + 200, y + 8)), box));
      await assertOnScreen(page, page.locator("#timeline"));
    }
    await line(page, "Heaviest functions", "blur").click();
    await assertOnScreen(page, page.locator("#details"));
  }, { viewport });
}

onPage("search dims the rest, steps through matches and filters the tables", plain, async page => {
  await page.evaluate(() => show(0, 4e6));
  const colours = async () => [(await slice(page, "scatter", "gpu")).colour, (await slice(page, "rows", "gpu")).colour];
  const before = await colours();
  await page.click("#calls button.fold");
  await page.fill("#search", "  SCATTER ");
  const during = await colours();
  assert.equal(during[0], before[0]);
  assert.notEqual(during[1], before[1]);
  assert.equal(await page.innerText("#matches"), "20 found");
  assert.deepEqual(await names(page), ["frame", "Sorter::sort", "scatter"]);
  await page.press("#search", "Shift+Enter");
  assert.equal(await page.innerText("#matches"), "20 of 20");
  assert.match(await details(page), /Pass scatter[^]*frame 19/);
  assert.ok((await slice(page, "scatter", "gpu", 19)).visible);

  await page.fill("#search", "no such name");
  assert.equal(await page.innerText("#matches"), "Nothing matches");
  assert.equal(await page.innerText("#calls"), "Nothing here matches “no such name”.");
});

onPage("the call tree sorts, folds and flattens", plain, async page => {
  assert.deepEqual((await names(page)).slice(0, 3), ["upload", "frame", "simulate"]);
  await page.click("#calls th >> text=total");
  assert.deepEqual((await names(page)).slice(0, 3), ["frame", "blur", "columns"]);
  await page.click("#calls th >> text=total");
  assert.deepEqual([(await names(page))[1], (await names(page)).at(-1)], ["tone_map", "upload"]);
  await page.click("#calls button.fold");
  assert.deepEqual(await names(page), ["frame", "upload"]);
  await page.click("button >> text=Flat");
  assert.equal(await line(page, "Calls", /^\s*scan\d/).locator("td").nth(1).innerText(), "40");
});

const seen = async page => ({
  view: await view(page),
  details: await details(page),
  search: await page.inputValue("#search"),
  tables: await page.innerText("#tables"),
  marked: await page.evaluate(() => hits.length),
  lit: await page.evaluate(() => lines.map(line => line.lit)),
  matches: await page.innerText("#matches"),
  linesInView: await page.evaluate(() => [scroller.scrollTop, scroller.clientHeight]),
  background: await page.evaluate(() => getComputedStyle(document.body).backgroundColor),
});

const manyRows = report("many-rows", () => workload(20, { newLabels: true }));
const inTurn = (...steps) => async page => {
  for (const step of steps) await step(page);
};
const clickRow = page => line(page, "Calls", "scatter").click();
const searchScan = page => page.fill("#search", "scan");

for (const [name, act, file = watched] of [
  ["the lines in view", page => page.evaluate(() => (scroller.scrollTop = 90))],
  ["the lines in view when the choice is out of view", inTurn(clickRow, page => page.evaluate(() => (scroller.scrollTop = 150)))],
  ["the timeline's height", page => page.evaluate(() => (scroller.style.height = "222px"))],
  ["the theme", page => page.click("#theme")],
  ["a search that follows a click", inTurn(clickRow, searchScan)],
  ["a click that follows a search", inTurn(page => page.fill("#search", "sc"), clickRow)],
  ["a fold that follows a search", inTurn(searchScan, page => page.click("#calls button.fold"))],
  ["the rows that a table was asked to add", page => page.click("#calls button.more"), manyRows],
]) {
  onPage(`a reload keeps ${name}`, file, async page => {
    const first = await seen(page);
    await act(page);
    await painted(page);
    // The page changes its address after a delay, and timers of one length run in order.
    await page.evaluate(() => new Promise(done => setTimeout(done, 150)));
    const expected = await seen(page);
    assert.notDeepEqual(expected, first);
    await page.reload();
    assert.deepEqual(await seen(page), expected);
  });
}

onPage("the match counter follows the choice", plain, async page => {
  const counter = () => page.innerText("#matches");
  await page.fill("#search", "scatter");
  await page.click("#next");
  await page.click("#next");
  assert.equal(await counter(), "2 of 20");
  await page.click("#details >> text=frame 1");
  assert.match(await counter(), /^\d+ marked$/);
  await page.goBack();
  await page.waitForFunction(() => !state.marked);
  assert.equal(await counter(), "2 of 20");

  await page.click("#fit");
  await page.click("#canvas", { position: (await slice(page, "scatter", "gpu", 7)).position });
  assert.equal(await counter(), "8 of 20");
  await page.click("#canvas", { position: (await slice(page, "columns", "gpu", 7)).position });
  assert.equal(await counter(), "20 found");
  await page.click("#next");
  await page.keyboard.press("Escape");
  assert.equal(await counter(), "20 found");
  await page.press("#search", "Escape");
  assert.deepEqual([await page.inputValue("#search"), await counter(), await page.evaluate(() => hits.length)], ["", "", 0]);
});

onPage("a link in the details leaves the focus there", plain, async page => {
  await clickRow(page);
  await page.press("#details >> text=the longest", "Enter");
  assert.match(await details(page), /^Pass scatter/);
  assert.equal(await page.evaluate(() => document.activeElement.id), "details");
});

onPage("nothing that takes the focus cancels the browser's keys", watched, async page => {
  const cancelled = await page.evaluate(() => [...document.querySelectorAll("[tabindex], button, input")].flatMap(node =>
    [{ key: "Tab" }, { key: "PageDown" }, { key: "c", ctrlKey: true }, { key: "f", metaKey: true }, { key: "F5" }]
      .filter(key => !node.dispatchEvent(new KeyboardEvent("keydown", { ...key, bubbles: true, cancelable: true })))
      .map(({ key }) => `${key} on ${node.tagName}`)));
  assert.deepEqual([...new Set(cancelled)], []);
});

onPage("Tab, Enter and PageDown go through a table, and no row passes unseen", manyRows, async page => {
  const focusedRow = () => page.evaluate(() => document.activeElement.sectionRowIndex);
  const row = index => page.locator("#calls tbody tr").nth(index);
  const isUncovered = index => row(index).evaluate(row => row.getBoundingClientRect().top >= byId("timeline").getBoundingClientRect().bottom - 1);
  await page.press("#calls button.more", "Enter");
  assert.equal(await focusedRow(), 100);
  await page.keyboard.press("Tab");
  assert.equal(await focusedRow(), 101);
  await page.keyboard.press("Enter");
  assert.match(await row(101).getAttribute("class"), /selected/);
  for (let index = 100; index > 70; index--) {
    await page.keyboard.press("Shift+Tab");
    assert.ok(await isUncovered(await page.evaluate(() => document.activeElement.closest("tr").sectionRowIndex)));
  }

  await painted(page);
  const firstUnseen = await page.evaluate(() => {
    window.scrolled = new Promise(done => addEventListener("scrollend", done));
    return [...document.querySelectorAll("#calls tbody tr")].findIndex(row => row.getBoundingClientRect().bottom > innerHeight);
  });
  await page.keyboard.press("PageDown");
  await page.evaluate(() => scrolled.then(() => {}));
  await assertOnScreen(page, row(firstUnseen));
  assert.ok(await isUncovered(firstUnseen));
});

onPage("a reload or a colleague sees the same", watched, async page => {
  await page.fill("#search", "sc");
  await page.click("button >> text=Flat");
  await page.click("#calls th >> text=p99");
  await page.click("#kernels th >> text=name");
  await line(page, "Calls", "scatter").click();
  await page.click("#next");
  await page.keyboard.press("s");
  const expected = await seen(page);
  await page.waitForFunction(({ from, to }) => location.hash.includes(`view=${from},${to}`), expected.view);
  assert.match(expected.details, /^Pass scatter/);
  const { hash } = new URL(page.url());
  await page.reload();
  assert.deepEqual(await seen(page), expected);

  const colleague = await openReport(browser, watched(), { hash });
  assert.deepEqual(await seen(colleague.page), expected);
  await assertOnScreen(colleague.page, colleague.page.locator("#details"));
  await colleague.page.close();

  // Pasted over the address of an open page, it causes no reload.
  const pasted = await openReport(browser, watched());
  await pasted.page.goto(pasted.page.url() + hash);
  await pasted.page.waitForFunction(() => state.selected);
  assert.deepEqual(await seen(pasted.page), expected);
  await pasted.page.close();
});

onPage("Back undoes a jump, and the search survives it and a visit elsewhere", plain, async page => {
  const whole = await view(page);
  await line(page, "Frames", "frame 7").click();
  await page.fill("#search", "scan");
  await page.goBack();
  await page.waitForFunction(() => !state.selected);
  const expected = await seen(page);
  assert.deepEqual([expected.view, expected.search, expected.marked], [whole, "scan", 40]);
  await page.goto("about:blank");
  await page.goBack();
  assert.deepEqual(await seen(page), expected);
});

onPage("an address that fits another report shows the whole run", plain, async page => {
  assert.match(await details(page), /clock alignment/);
  assert.ok(await page.evaluate(() => state.from <= 0 && state.to >= runEnd));
}, { hash: "#view=9,x&select=gpu:99999&mark=constructor:0&sort=calls:-nothing,%&fold=-1&theme=x&scroll=x&height=-4&rows=calls:x" });

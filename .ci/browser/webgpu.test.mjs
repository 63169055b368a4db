// Runs examples/browser on Chromium's software WebGPU, through its page.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { launch, openReport, output, serve } from "./browser.mjs";

const { server, origin } = await serve(process.env.EXAMPLE_PAGE);
const browser = await launch(["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"]);
after(async () => {
  await browser.close();
  server.close();
});

// WebGPU's validation errors and the library's panics both arrive on the console.
function onExample(name, check) {
  test(name, async () => {
    const page = await browser.newPage();
    page.setDefaultTimeout(240_000);
    const problems = [];
    const failed = new Promise((_, reject) => page.on("pageerror", error => reject(new Error([...problems, error.stack].join("\n")))));
    page.on("console", message => ["error", "warning"].includes(message.type()) && problems.push(message.text()));
    await page.goto(origin);
    await Promise.race([check(page), failed]);
    assert.deepEqual(problems, []);
    await page.close();
  });
}

async function press(page, button) {
  await page.click(button);
  await page.waitForSelector("#profile:enabled");
  return page.innerText("#output");
}

// Depth, kind, name and calls. A plain device sees no kernels.
const TREE = [
  [0, "function", "frame", 20],
  [1, "function", "simulate", 20],
  [2, "pass", "steps", 20],
  [3, "kernel", "stir", 40],
  [3, "kernel", "damp", 40],
  [1, "pass", "settle", 20],
  [2, "kernel", "damp", 20],
];

for (const device of ["watched", "plain"]) {
  for (const collect of ["collect_async", "try_collect"]) {
    onExample(`a ${device} device with ${collect} counts and nests every call`, async page => {
      await page.selectOption("#device", device);
      await page.selectOption("#collect", collect);
      const table = await press(page, "#profile");
      assert.match(table, /^frame +20 +\d/m);
      await page.screenshot({ path: join(output, `example-${device}.png`) });

      const [download] = await Promise.all([page.waitForEvent("download"), page.click("#report")]);
      const path = join(output, `${device}-${collect}.html`);
      await download.saveAs(path);
      const report = await openReport(browser, path);
      const seen = await report.page.evaluate(() => ({
        tree: rows.map(row => [row.depth, row.kind, row.name, row.calls]),
        untimed: rows.filter(row => !(row.total > 0)).map(row => row.name),
        // A short dispatch may fit between two steps of the clock.
        losses: data.losses.map(loss => loss.key).filter(key => key !== "below-resolution"),
        frames: frames.filter(frame => frame.gpu > 0).length,
        watched: data.devices.map(device => device.watched),
      }));
      const tree = TREE.filter(([, kind]) => device === "watched" || kind !== "kernel");
      assert.deepEqual(seen, { tree, untimed: [], losses: [], frames: 20, watched: [device === "watched"] });
      assert.deepEqual(report.problems, []);
      await report.page.close();
    });
  }

  onExample(`the tuner on a ${device} device picks a right kernel and rejects the wrong one`, async page => {
    await page.selectOption("#device", device);
    const report = await press(page, "#tune");
    assert.match(report, /^Tuning on \S.*: 3 tried[^]*^1 +squares[^]*^\S+ +squares[^]*`sums` is wrong[^]*^Winner: squares/m);
  });
}

onExample("collect_async gives up on work that never ends", async page => {
  await page.clock.install();
  await page.evaluate(() => {
    GPUQueue.prototype.onSubmittedWorkDone = () => new Promise(() => {});
  });
  await page.click("#profile");
  // The clock jumps again and again, since a jump before the collection begins does not count for it.
  for (let jumps = 0; jumps < 100 && (await page.isDisabled("#profile")); jumps++) {
    await page.clock.fastForward("10:00");
    await new Promise(done => setTimeout(done, 100));
  }
  assert.match(await page.innerText("#output"), /^Error: .*`Settings::timeout`/);
});

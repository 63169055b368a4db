// Runs examples/browser on Chromium's software WebGPU, through its page.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { launch, openReport, output, serve } from "./browser.mjs";

const { server, origin } = await serve(process.env.EXAMPLE_PAGE);
const browser = await launch([
  "--enable-unsafe-webgpu",
  "--use-webgpu-adapter=swiftshader",
  // Without these, the first frame on a canvas loses the device.
  "--use-angle=swiftshader",
  "--use-vulkan=swiftshader",
  "--enable-features=Vulkan",
]);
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

// What the report that the page offers holds.
async function downloaded(page, name) {
  const [download] = await Promise.all([page.waitForEvent("download"), page.click("#report")]);
  const path = join(output, `${name}.html`);
  await download.saveAs(path);
  const report = await openReport(browser, path);
  const seen = await report.page.evaluate(() => ({
    tree: rows.map(row => [row.depth, row.kind, row.name, row.calls]),
    untimed: rows.filter(row => !known(row.total)).map(row => row.name),
    losses: data.losses.map(loss => loss.key),
    frames: frames.filter(frame => frame.gpu > 0).length,
    watched: data.devices.map(device => device.watched),
  }));
  assert.deepEqual(report.problems, []);
  await report.page.close();
  return seen;
}

// Counts the query sets and the passes that run. The sets from `firstBad` on fail.
const spy = (page, firstBad = Infinity) => page.evaluate(firstBad => {
  const counts = (window.counts = { made: 0, used: 0, destroyed: 0, timed: 0, passes: 0 });
  const wrap = ({ prototype }, name, before) => {
    const real = prototype[name];
    prototype[name] = function (argument) {
      return real.call(this, before(argument) ?? argument);
    };
  };
  wrap(GPUDevice, "createQuerySet", descriptor => (counts.made++ < firstBad ? descriptor : { ...descriptor, count: 1e6 }));
  const used = new Set();
  wrap(GPUCommandEncoder, "beginComputePass", ({ timestampWrites }) => {
    if (timestampWrites) counts.used = used.add(timestampWrites.querySet).size;
  });
  wrap(GPUQuerySet, "destroy", () => void counts.destroyed++);
  wrap(GPUCommandEncoder, "beginRenderPass", ({ timestampWrites }) => void (counts.passes++, (counts.timed += !!timestampWrites)));
}, firstBad);
const counts = page => page.evaluate(() => window.counts);

// Depth, kind, name and calls. A plain device sees no pipelines.
const TREE = [
  [0, "function", "frame", 20],
  [1, "function", "simulate", 20],
  [2, "pass", "steps", 20],
  [3, "kernel", "stir", 40],
  [3, "kernel", "damp", 40],
  [1, "pass", "settle", 20],
  [2, "kernel", "damp", 20],
  [1, "pass", "draw", 20],
  [2, "draw", "draw", 20],
];
const whole = device => ({
  tree: TREE.filter(([, kind]) => device === "watched" || !["kernel", "draw"].includes(kind)),
  untimed: [],
  losses: [],
  frames: 20,
  watched: [device === "watched"],
});

for (const device of ["watched", "plain"]) {
  for (const collect of ["collect_async", "try_collect"]) {
    onExample(`a ${device} device with ${collect} counts and nests every call`, async page => {
      await page.selectOption("#device", device);
      await page.selectOption("#collect", collect);
      await spy(page);
      const table = await press(page, "#profile");
      assert.match(table, /^frame +20 +\d/m);
      assert.equal(/^wait for surface /m.test(table), device === "watched", table);
      await page.screenshot({ path: join(output, `example-${device}.png`), fullPage: true });
      assert.deepEqual(await downloaded(page, `${device}-${collect}`), whole(device));
      const { made, destroyed } = await counts(page);
      assert.ok(made > 0 && destroyed === made, `${destroyed} of ${made} query sets were destroyed`);
    });
  }

  onExample(`the tuner on a ${device} device picks a right kernel and rejects the wrong one`, async page => {
    await page.selectOption("#device", device);
    const report = await press(page, "#tune");
    assert.match(report, /^Tuning on \S.*: 3 tried[^]*^=?1 +squares[^]*^\S+ +squares[^]*`sums` is wrong[^]*^Winner: squares/m);
    await page.screenshot({ path: join(output, `example-tuner-${device}.png`) });
  });

  onExample(`a ${device} device that gets no query set runs its work untimed`, async page => {
    await page.selectOption("#device", device);
    await spy(page, 0);
    await press(page, "#profile");
    assert.deepEqual(await counts(page), { ...(await counts(page)), made: 1, used: 0, timed: 0, passes: 20 });
    const { tree, untimed, losses } = await downloaded(page, `${device}-no-set`);
    assert.deepEqual([tree[0], untimed.length, losses], [TREE[0], tree.length, ["out-of-queries"]]);
  });
}

// A pass for each of 1,200 dispatches in a frame. One query set is too small for two such frames.
for (const [name, firstBad] of [["is used once the browser has accepted it", Infinity], ["that fails is never used", 1]]) {
  onExample(`a further query set ${name}`, async page => {
    await page.fill("#steps", "600");
    await page.evaluate(() => void (GPUComputePassEncoder.prototype.dispatchWorkgroups = () => {}));
    await spy(page, firstBad);
    assert.match(await press(page, "#profile"), /• stir.* 12,000 /);
    const { made, used } = await counts(page);
    assert.ok(firstBad === 1 ? made > 1 && used === 1 : used > 1, `${used} of ${made} query sets were used`);
  });
}

onExample("without `kernels` a pass of several kernels stays whole", async page => {
  await page.uncheck("#kernels");
  await press(page, "#profile");
  const { tree, untimed } = await downloaded(page, "whole-passes");
  assert.deepEqual([tree.slice(0, 3), untimed], [TREE.slice(0, 3), ["stir", "damp"]]);
});

// Rounds timestamps as Chrome does for its users. `--enable-unsafe-webgpu` turns that off.
const coarsen = page => page.evaluate(() => {
  const { getMappedRange } = GPUBuffer.prototype;
  GPUBuffer.prototype.getMappedRange = function (...range) {
    const bytes = getMappedRange.apply(this, range);
    if (this.label !== "gpu-profile") return bytes;
    // The profiler's marks in that buffer are outside this range.
    const words = new BigUint64Array(bytes, 0, bytes.byteLength >> 3);
    words.forEach((word, at) => word >= 1n << 32n && word < 1n << 62n && (words[at] &= ~0xffffn));
    return bytes;
  };
});

onExample("on a coarse clock no short pass is lost, and the tuner repeats its kernels", async page => {
  await coarsen(page);
  await page.evaluate(() => {
    const { dispatchWorkgroups } = GPUComputePassEncoder.prototype;
    GPUComputePassEncoder.prototype.dispatchWorkgroups = function (groups) {
      dispatchWorkgroups.call(this, groups === 256 ? 1 : groups);
    };
  });
  assert.match(await press(page, "#profile"), /65\.5 µs/);
  const { tree, untimed, losses } = await downloaded(page, "coarse");
  assert.deepEqual([tree, untimed, losses], [TREE, [], []]);
  assert.match(await press(page, "#tune"), /^=?1 +squares.* \d+ × \d+$[^]*^Winner: squares[^]*steps of 65\.54 µs/m);
});

onExample("an internal error is no panic", async page => {
  await page.evaluate(() => {
    const [filters, { pushErrorScope, popErrorScope }] = [[], GPUDevice.prototype];
    GPUDevice.prototype.pushErrorScope = function (filter) {
      filters.push(filter);
      return pushErrorScope.call(this, filter);
    };
    GPUDevice.prototype.popErrorScope = function () {
      const real = popErrorScope.call(this);
      return filters.pop() === "internal" ? Promise.resolve(new GPUInternalError("out of registers")) : real;
    };
  });
  // wgpu 31 passes the error on. wgpu 30 cannot read it, and here it has spoiled nothing.
  assert.match(await press(page, "#tune"), /^Error: .*out of registers|^Winner: squares/m);
});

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

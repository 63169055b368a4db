// What the HTML report shows, and whether it can be read.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { convert, painted } from "./browser.mjs";
import { assertOnScreen, column, contrasts, details, line, names, onPage, picture, plain, report, section, slice, slow, view, watched } from "./page.mjs";
import { SPANS_PER_FRAME, workload } from "./workload.mjs";

const fixture = () => convert(readFileSync(new URL("../../profiler-core/src/timeline/capture/version-1.gpuprof", import.meta.url)), "fixture.html");
const texts = (page, title) => section(page, title).locator("tbody tr").allInnerTexts();

for (const width of [1360, 900]) {
  onPage(`the first screen names the findings and the heaviest work at ${width} px`, slow, async page => {
    for (const title of ["Findings", "Heaviest functions", "Heaviest kernels"]) await assertOnScreen(page, section(page, title));
    assert.match((await texts(page, "Heaviest functions"))[0], /^blur src\/app\.rs:10\s+10\.\d ms\s+3\d\.\d%/);
    assert.match((await texts(page, "Heaviest kernels"))[0], /^forces_main src\/app\.rs:10\s+6\.\d+ ms\s+\d\d\.\d%/);
    await picture(page, `first-screen-${width}`);

    await line(page, "Heaviest kernels", "forces_main").click();
    const { from, to } = await view(page);
    assert.ok(to - from < 1e6);
    assert.deepEqual(await page.evaluate(() => [hits.length, ...state.selected.places.map(place => nameAt(place.line, place.at))]), [20, "forces_main"]);

    await line(page, "Findings", /compil/).click();
    assert.match(await details(page), /at stake\s+\d[^]*src\/app\.rs:10[^]*evidence\s+\S[^]*Remedy\s+\S/);
    assert.ok(await page.evaluate(() => placesOf(id => id >= spanCount && hostCall(id).label === "tone_curve")
      .map(rangeAt).some(([start, end]) => start >= state.from && end <= state.to)));
    await assertOnScreen(page, page.locator("#details"));
    await picture(page, `finding-${width}`);
  }, { viewport: { width, height: 900 } });
}

// Whether the reader sees the middle of the slice whose place `find` gives.
const inSight = async (page, find = () => state.selected.places[0]) => page.evaluate(({ line, at }) => {
  const [x, y] = [xOf((line.starts[at] + line.ends[at]) / 2), line.top + LINE / 2 - scroller.scrollTop];
  const box = canvas.getBoundingClientRect();
  return x > size.gutter && y > AXIS && document.elementFromPoint(box.x + x, box.y + y) === canvas;
}, await page.evaluateHandle(find));

for (const [width, height] of [[1280, 600], [640, 400], [400, 800]]) {
  onPage(`a jump shows its subject at ${width} × ${height}`, slow, async page => {
    await line(page, "Findings", /compil/).click();
    const compilation = () => placesOf(id => id >= spanCount && hostCall(id).label === "tone_curve")
      .find(place => rangeAt(place)[0] === state.selected.band[0]);
    assert.ok(await inSight(page, compilation));
    await painted(page);
    await picture(page, `finding-${width}x${height}`);

    await page.evaluate(() => scrollTo(0, 0));
    await page.fill("#search", "tone_curve");
    await page.press("#search", "Enter");
    assert.ok(await inSight(page));

    await page.fill("#search", "");
    await line(page, "Kernels", "scatter_keys").locator("td").first().click();
    assert.ok(await inSight(page));
    await assertOnScreen(page, page.locator("#details"));
  }, { viewport: { width, height } });
}

onPage("the details do not cover a span that was clicked at the foot of the window", plain, async page => {
  await page.evaluate(() => show(0, 4e6));
  const { position, range } = await slice(page, "blur", "gpu");
  const box = await page.locator("#canvas").boundingBox();
  assert.ok(box.y + position.y > 600 - 146 && box.y + position.y < 600);
  await page.mouse.dblclick(box.x + position.x, box.y + position.y);
  assert.ok(await inSight(page));
  const { from, to } = await view(page);
  assert.ok(Math.abs((to - from) / (range[1] - range[0]) - 1.25) < 0.01);
}, { viewport: { width: 1280, height: 600 } });

onPage("a run without findings says so", report("smooth", () => workload(1, { watched: true })), async page => {
  assert.match(await section(page, "Findings").innerText(), /There are no findings\. No rule found/);
});

onPage("a plain device says why it has no findings", plain, async page => {
  assert.match(await section(page, "Findings").innerText(), /There are no findings\. Most rules need .* Example GPU\.$/);
});

onPage("a plain device has the heaviest passes, its losses first, and no 0 for what is missing", plain, async page => {
  assert.match((await texts(page, "Heaviest passes"))[0], /^forces/);
  assert.equal(await section(page, "Kernels").count(), 0);
  const notices = await page.textContent("#notices");
  assert.match(notices, /20 not measured: the device lacks .* Remedy: request/);
  assert.match(notices, /3 skipped/);
  assert.match(await page.innerText("#subtitle"), /Only annotated passes/);
  assert.equal((await column(page, "calls", 3))[(await names(page)).indexOf("upload")], "not measured");
  assert.match(await page.innerText("#panels"), /measure\s+quality = 2.*\d J/);
  await picture(page, "plain", true);
});

onPage("counters come first, and what is unavailable takes one line", plain, async page => {
  assert.deepEqual(await page.evaluate(() => lines.slice(-4).map(line => line.note ?? line.title)),
    ["particles", "GPU power", "GPU memory", "GPU temperature, GPU fan"]);
  assert.match(await section(page, "Counters").innerText(),
    /particles.*\nGPU power.*\nGPU memory.*\n+Unavailable: GPU temperature, GPU fan \(the driver has no such sensor\)$/);
});

onPage("kernels, copies and groups are on the timeline and in the tables", watched, async page => {
  await page.evaluate(() => show(0, 5e6));
  for (const [name, expected] of [
    ["forces_main", /^Kernel forces_main[^]*dispatches\s+1 · 64 × 4 × 1 workgroups[^]*in simulate on main/],
    ["copy", /^Copy copy[^]*bytes\s+64\.0 MiB[^]*GB\/s/],
    ["overlay", /^Group overlay/],
  ]) {
    await page.click("#canvas", { position: (await slice(page, name, "gpu")).position });
    assert.match(await details(page), expected);
    assert.match(await page.innerText("#calls tr.selected"), new RegExp(name));
  }
  const kernels = await texts(page, "Kernels");
  assert.match(kernels[0], /^forces_main\s+20\s.*\s64×4\s/s);
  assert.match(kernels.find(text => text.startsWith("up_main")), /^up_main\s+40\s/);
  assert.match(kernels.find(text => text.startsWith("glyphs")), /^glyphs\s+60\s+not measured/);
  // A kernel without a time leads to the pass that it shares.
  await line(page, "Kernels", "glyphs").click();
  assert.match(await details(page), /shares its pass/);
  assert.equal(await page.evaluate(() => nameAt(hits[0].line, hits[0].at)), "text");
  await picture(page, "watched", true);
});

onPage("the host's calls lie under their function, and in their table", slow, async page => {
  await line(page, "Host", /create pipeline.*tone_map/).click();
  assert.match(await details(page), /calls\s+20\s+total\s+18\.0 ms/);
  await page.click("#details >> text=a typical one");
  assert.match(await details(page), /900 µs on main[^]*called in\s+frame › tone_map/);
  const [call, caller] = [await slice(page, "create pipeline: tone_curve", "host"), await slice(page, "tone_map", "host")];
  assert.ok(call.top - caller.top === 18 && caller.range[0] <= call.range[0] && call.range[1] <= caller.range[1]);
  await page.click("#details >> text=frame › tone_map");
  assert.match(await details(page), /^Call of tone_map/);
  await page.fill("#search", "uniforms");
  assert.match((await texts(page, "Host")).join(), /^write buffer\s+simulate src\/app\.rs:10\s+20\s+120 µs\s+6\.00 µs\s+80\.0 KiB$/);

  // A map lasts while its thread goes on, so it must not push the thread's calls aside.
  const [map, frame] = [await slice(page, "map, until ready: results", "host"), await slice(page, "frame", "host", 2)];
  assert.ok(map.range[0] < frame.range[0] && frame.range[0] < map.range[1] && frame.top === caller.top - 18);
  await page.fill("#search", "");
  await line(page, "Buffers and textures", /scratch.*2\.00 KiB/).click();
  assert.equal(await page.innerText("#matches"), "1 marked");
});

onPage("the roofline puts a function where its rate and intensity say", watched, async page => {
  // 2^28 bytes in about 520 µs, under a roof of 1 TB/s.
  assert.match(await line(page, "Rates", "blur").innerText(), /5\d\d GB\/s\s+2\.\d\d TFLOP\/s\s+4\.00\s+5\d\.\d% of the roof · memory-bound/);
  const plot = await page.evaluate(() => {
    const ticks = [...document.querySelectorAll(".roofline text")];
    const [x, y] = ["x", "y"].map(axis => text => Number(ticks.find(tick => tick.textContent === text).getAttribute(axis)));
    const { cx, cy } = document.querySelector(".roofline circle");
    return {
      intensity: 10 ** ((cx.baseVal.value - x("1")) / (x("10") - x("1"))),
      teraflops: 10 ** ((cy.baseVal.value + 4 - y("1.00 TFLOP/s")) / (y("10.0 TFLOP/s") - y("1.00 TFLOP/s"))),
    };
  });
  assert.ok(Math.abs(plot.intensity - 4) < 0.01 && Math.abs(plot.teraflops - 2.06) < 0.06, JSON.stringify(plot));
  await page.locator(".roofline").evaluate(plot => plot.scrollIntoView({ block: "end" }));
  await page.click(".roofline circle");
  assert.match(await details(page), /blur[^]*memory-bound/);
});

// The elements whose content reaches beyond them or beyond the window.
const cutOff = page => page.evaluate(() => [...document.querySelectorAll("html, section, .wide, #details, td, th")]
  .filter(node => node.scrollWidth > node.clientWidth + 1 || (node.id === "details" && node.scrollHeight > node.clientHeight + 1))
  .map(node => `${node.tagName} ${node.id} ${node.innerText.slice(0, 60)}`));

const longNames = report("long-names", () => {
  const run = workload(20, { watched: true, recompiles: true });
  for (const path of run.paths) if (path.name === "blur") path.name = "GaussianPyramid::<Rgba16Float>::record_separable_blur";
  return run;
});
for (const [name, file] of [["a plain device", plain], ["long names", longNames]]) {
  onPage(`nothing is cut off at 900 px with ${name}`, file, async page => {
    assert.deepEqual(await cutOff(page), []);
    for (const row of await page.locator("tr[tabindex]").all()) {
      await row.dispatchEvent("click");
      assert.deepEqual(await cutOff(page), []);
      if (!(await page.isEnabled("#next"))) continue;
      await page.dispatchEvent("#next", "click");
      assert.deepEqual(await cutOff(page), []);
    }
    await picture(page, `narrow-${name.replaceAll(" ", "-")}`, true);
  }, { viewport: { width: 900, height: 900 } });
}

onPage("a phone's window does not scroll sideways", slow, async page => {
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 400);
  assert.ok((await page.locator("#subtitle").boundingBox()).width > 350);
  // The tables do, also by the keyboard.
  await line(page, "Calls", "blur").press("ArrowRight");
  await page.waitForFunction(() => byId("calls").scrollLeft > 0);
}, { viewport: { width: 400, height: 800 } });

for (const colorScheme of ["light", "dark"]) {
  onPage(`labels have a contrast of 4.5 in the ${colorScheme} theme`, slow, async page => {
    for (const [title, text] of [["Findings", ""], ["Longest idle gaps", ""], ["Frames", "frame 7"], ["Calls", "tone_map"]]) {
      await line(page, title, text).dispatchEvent("click");
      await page.evaluate(() => zoom(2));
      const found = await contrasts(page);
      assert.ok(found.length > 300);
      assert.deepEqual(found.filter(([, contrast]) => !(contrast >= 4.5)), []);
    }
    await page.keyboard.press("Escape");
    await painted(page);
    await picture(page, colorScheme);
    const isDark = () => page.evaluate(() => pen.getImageData(1, 1, 1, 1).data[0] < 128);
    assert.equal(await isDark(), colorScheme === "dark");
    await page.click("#theme");
    await painted(page);
    assert.equal(await isDark(), colorScheme !== "dark");
  }, { colorScheme, viewport: { width: 1360, height: 1100 } });
}

const MARKUP = '</script><img src=x onerror="alert(1)"><!--`$&';
const markup = report("markup", () => {
  const run = workload(8, { watched: true, recompiles: true });
  run.devices[0].adapter = run.threads[0][1] = run.resources[2].unavailable = run.resources[0].unit = MARKUP;
  for (const item of [...run.paths, ...run.events, ...run.counters, ...run.sessions, ...run.resources]) item.name = MARKUP;
  for (const item of [...run.memory, ...run.host]) item.label = MARKUP;
  run.events[0].data = run.sessions[0].metadata = { [MARKUP]: MARKUP };
  return run;
});

onPage("labels stay text", markup, async page => {
  await page.fill("#search", MARKUP);
  await page.reload();
  await page.evaluate(() => [...hits].forEach(hit => choose(choiceAt(hit))));
  for (const selector of ["#subtitle", "#answer", "#calls", "#kernels", "#host", "#details", "#panels"]) {
    assert.ok((await page.textContent(selector)).includes(MARKUP), selector);
  }
  assert.deepEqual([await page.locator("img").count(), await page.locator("script").count()], [0, 2]);
});

onPage("a version 1 capture with two devices, losses and eviction shows them all", fixture, async page => {
  assert.match(await page.textContent("#notices"), /software driver[^]*Evicted[^]*not aligned/);
  assert.deepEqual(await page.locator("#calls caption").allInnerTexts(), ["Test GPU 1 #0", "Test GPU 2 #1"]);
  assert.deepEqual(await page.evaluate(() => lines.map(line => line.title).filter(title => /^GPU #/.test(title))), ["GPU #0 · Test GPU 1", "GPU #1 · Test GPU 2"]);
  assert.match(await details(page), /Test GPU 1 #0[^]*Test GPU 2 #1/);
  await assertOnScreen(page, section(page, "Heaviest functions"));
  await picture(page, "two-devices", true);
  for (const row of await page.locator("tr[tabindex]").all()) {
    await row.dispatchEvent("click");
    assert.match(await row.getAttribute("class"), /selected/);
  }
});

onPage("a run without spans says so", report("empty", () => ({ devices: [], spans: [] })), async page => {
  assert.match(await page.innerText("#notices"), /No GPU work was recorded/);
  await page.keyboard.press("w");
  await page.click("#canvas");
  await page.fill("#search", "blur");
  assert.equal(await page.innerText("#matches"), "Nothing matches");
  await picture(page, "empty");
});

onPage("100,000 spans are all there", report("large", () => workload(100_000 / SPANS_PER_FRAME)), async page => {
  assert.match(await page.innerText("#subtitle"), /100,000 spans/);
  await page.fill("#search", "scan");
  assert.equal(await page.innerText("#matches"), "10,000 found");
});

const fixtureOfVersion3 = () => convert(readFileSync(new URL("../../profiler-core/src/timeline/capture/version-3.gpuprof", import.meta.url)), "version-3.html");

onPage("the verdict, render pipelines, commands, counts, memory and pauses are shown", fixtureOfVersion3, async page => {
  assert.match(await page.innerText("#verdict"), /^Verdict for Test GPU 1 #0: /);
  assert.match((await texts(page, "Render pipelines"))[0], /^lit\s+36\s+≥ 108\s+2\.10 µs[^]*12,288\s+2\.00$/);
  assert.match((await texts(page, "Commands")).join("\n"), /draw\s+3 passes, 36 draws/);
  assert.match((await texts(page, "Work by line"))[0], /^stir\.wgsl:2\s+lit/);
  assert.match((await texts(page, "GPU memory by label"))[0], /draw\s+6\s+3\s+12\.0 KiB\s+16\.0 KiB$/);
  assert.equal(await page.evaluate(() => lines.find(line => line.title === "Paused").ids.length), 3);
  await line(page, "Render pipelines", "lit").click();
  assert.match(await details(page), /overdraw\s+2\.00, from 12,288 fragments/);
  await picture(page, "version-3", true);
});

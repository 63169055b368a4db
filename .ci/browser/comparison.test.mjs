// Whether the page that compares two runs can be read, in any window and in both themes.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { output } from "./browser.mjs";
import { browser, contrasts, picture } from "./page.mjs";

// Saves the stored baseline with a long name and a roof, after `change` has altered its rows.
function baseline(name, change) {
  const run = JSON.parse(readFileSync(new URL("../../profiler-core/tests/regression/fixtures/baseline-v1.json", import.meta.url)));
  const { series, conditions } = run.benchmarks[0];
  conditions.peaks = { bandwidth: 1e12, f32_flops: 2e13, f16_flops: null };
  Object.assign(series[2], { bytes: 2 ** 20, flops: 2 ** 29 });
  series[1].name = "GaussianPyramid::<Rgba16Float>::record_separable_blur";
  change(series);
  const path = join(output, `${name}.json`);
  writeFileSync(path, JSON.stringify(run));
  return path;
}

// One function is slower, one is faster, and one lies on the threshold.
const FACTORS = [1.1, 1.6, 0.7, 1.02];
const runs = [baseline("old", () => {}), baseline("new", series => series.forEach((row, at) => {
  const factor = FACTORS[row.kind === "pass" ? row.parent : at];
  row.samples_ns = row.samples_ns.map((nanos, sample) => nanos * factor * (1 + 0.02 * Math.sin(sample)));
}))];
const path = join(output, "comparison.html");
const { status, stderr } = spawnSync(process.env.COMMAND, ["diff", ...runs, "--gate", "2%", "-o", path]);
assert.equal(status, 1, `${stderr}`);

function onComparison(name, options, check) {
  test(name, async () => {
    const page = await browser.newPage({ offline: true, ...options });
    await page.goto(pathToFileURL(path).href);
    await check(page);
    await page.close();
  });
}

// A scroll bar takes 17 px of a window of 1,024.
for (const width of [1400, 1007, 768, 360]) {
  onComparison(`every figure and plot fits into ${width} px`, { viewport: { width, height: 800 } }, async page => {
    await picture(page, `comparison-${width}`, true);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
    const faults = await page.evaluate(() => [...document.querySelectorAll("td:not(:empty), svg")]
      .filter(node => (node.tagName === "TD" ? !node.clientWidth || node.scrollWidth > node.clientWidth + 1 : node.clientWidth < 70))
      .map(node => node.outerHTML.slice(0, 80)));
    assert.deepEqual(faults, []);

    // A figure stands beneath its heading in the table, or has a heading of its own.
    const headings = await page.locator("tr.regressed").first().evaluate(row => [...row.cells].slice(2, 5).map(cell => {
      const head = document.querySelectorAll("th")[cell.cellIndex];
      return head.clientWidth && head.offsetLeft === cell.offsetLeft ? head.innerText : JSON.parse(getComputedStyle(cell, "::before").content);
    }));
    assert.deepEqual(headings, ["baseline", "now", "change"]);
  });
}

for (const colorScheme of ["light", "dark"]) {
  onComparison(`all text has a contrast of 4.5 in the ${colorScheme} theme`, { colorScheme }, async page => {
    assert.match(await page.innerText("table"), /of the roof[^]*regressed[^]*improved[^]*inconclusive/);
    for (const width of [360, 1280]) {
      await page.setViewportSize({ width, height: 800 });
      const found = await contrasts(page);
      assert.ok(found.length > 50);
      assert.deepEqual(found.filter(([, contrast]) => !(contrast >= 4.5)), []);
    }
    await picture(page, `comparison-${colorScheme}`, true);
  });
}

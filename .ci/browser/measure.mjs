import { spawnSync } from "node:child_process";
import { rmSync, statSync, writeFileSync } from "node:fs";
import { cpus, loadavg } from "node:os";
import { join } from "node:path";
import { convert, launch, openReport, openTrace, output, serve } from "./browser.mjs";
import { capture } from "./capture.mjs";
import { SPANS_PER_FRAME, workload } from "./workload.mjs";

const at = (values, part) => [...values].sort((a, b) => a - b)[Math.floor((values.length - 1) * part)];
console.log(`${cpus().length} × ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}`);

const million = join(output, "million.gpuprof");
writeFileSync(million, capture(workload(1e6 / SPANS_PER_FRAME)));
const exports = {};
for (const kind of ["json", "html", "csv", "folded"]) {
  const path = join(output, `export.${kind}`);
  const { stderr, status } = spawnSync("/usr/bin/time", ["-f", "took %e peak %M", process.env.COMMAND, "report", million, "-o", path], { encoding: "utf8" });
  if (status !== 0) throw new Error(stderr);
  const [, seconds, peak] = stderr.match(/took (\S+) peak (\d+)/);
  exports[kind] = { "load and write, s": Number(seconds), "file MB": Math.round(statSync(path).size / 1e6), "peak MB": Math.round((peak * 1024) / 1e6) };
  rmSync(path);
}
console.log("1,000,000 spans");
console.table(exports);

// Pans by a few pixels in every frame, and returns the milliseconds from frame to frame.
const panFrames = (page, zoom) => page.evaluate(async zoom => {
  show(runEnd / 8, runEnd / zoom);
  const times = [];
  for (let frame = 0; frame <= 120; frame++) {
    times.push(await new Promise(requestAnimationFrame));
    pan(frame % 40 < 20 ? 7 : -7);
  }
  return times.slice(1).map((time, at) => time - times[at]);
}, zoom);

const browser = await launch();
const pages = {};
for (const [name, spans, newLabels] of [["100,000 spans", 1e5, false], ["the same, every label new", 1e5, true], ["1,000,000 spans", 1e6, false]]) {
  const path = convert(capture(workload(spans / SPANS_PER_FRAME, { newLabels })), "measured.html");
  const [opens, frames] = [[], []];
  for (let round = 0; round < 5; round++) {
    const { page, problems } = await openReport(browser, path);
    opens.push(await page.evaluate(() => performance.now()));
    frames.push(...(await panFrames(page, 1.3 * 8 ** round)));
    if (problems.length) throw new Error(problems.join("\n"));
    await page.close();
  }
  const tenths = value => Math.round(value * 10) / 10;
  pages[name] = {
    "file MB": tenths(statSync(path).size / 1e6),
    "open ms, median": Math.round(at(opens, 0.5)),
    "worst": Math.round(at(opens, 1)),
    "pan frame ms, median": tenths(at(frames, 0.5)),
    "p95": tenths(at(frames, 0.95)),
  };
}
console.log(`Reports in Chromium ${browser.version()}, without a GPU`);
console.table(pages);

const { server, origin } = await serve(process.env.PERFETTO_UI);
const traces = {};
for (const spans of [1e3, 3e4, 1e5, 1e6]) {
  const path = convert(capture(workload(spans / SPANS_PER_FRAME)), "measured.json");
  const page = await openTrace(browser, origin, path, 300_000);
  const took = await page.evaluate(() => performance.measure("open", "chosen").duration);
  traces[`${spans.toLocaleString("en")} spans`] = { "file MB": Math.round(statSync(path).size / 1e6), "open ms": Math.round(took) };
  await page.close();
}
console.log("Traces in Perfetto");
console.table(traces);
server.close();
await browser.close();

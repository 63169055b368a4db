import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { convert, launch, openTrace, output, serve } from "./browser.mjs";
import { capture } from "./capture.mjs";
import { workload } from "./workload.mjs";

const { server, origin } = await serve(process.env.PERFETTO_UI);
const browser = await launch();
after(async () => {
  await browser.close();
  server.close();
});

// Opens a trace, and returns a function that runs SQL on it.
async function open(path) {
  const page = await openTrace(browser, origin, path);
  const query = sql => page.evaluate(async sql => {
    const result = await window.app.trace.engine.query(sql);
    const rows = [];
    for (const row = result.iter({}); row.valid(); row.next()) {
      rows.push(result.columns().map(name => row.get(name)).map(value => (typeof value === "bigint" ? Number(value) : value)));
    }
    return rows;
  }, sql);
  return { page, query };
}

const PROBLEMS = "select name, value from stats where severity != 'info' and value > 0";
const ordered = rows => rows.map(row => JSON.stringify(row)).sort();

async function assertNothingLost(path, query) {
  assert.deepEqual(await query(PROBLEMS), []);
  const events = JSON.parse(readFileSync(path, "utf8")).traceEvents;
  const nanos = micros => Math.round((micros ?? 0) * 1000);
  const written = events.filter(event => "Xi".includes(event.ph)).map(event => [event.cat, event.name, nanos(event.ts), nanos(event.dur)]);
  assert.deepEqual(ordered(await query("select category, name, ts, dur from slice")), ordered(written));
  assert.deepEqual(await query("select count(*) as n from counter"), [[events.filter(event => event.ph === "C").length]]);
  const flows = await query(`
    select count(*) as n from flow join slice a on a.id = slice_out join slice b on b.id = slice_in
    where a.category = 'host.function' and b.category = 'gpu.function' and a.ts <= b.ts
      and extract_arg(a.arg_set_id, 'args.id') = extract_arg(b.arg_set_id, 'args.id')`);
  assert.deepEqual(flows, [[events.filter(event => event.cat === "gpu.function").length]]);
}

test("Perfetto shows every span of a frame loop to the nanosecond, nested and linked", async () => {
  // An hour into the run, where a double has few digits to spare.
  const run = workload(200, { start: 3600e9 });
  run.events.push({ time: 0, name: "start" });
  const path = convert(capture(run), "frames.json");
  const { page, query } = await open(path);
  await assertNothingLost(path, query);
  const measured = run.spans.filter(span => !span.lost).map(span => [run.paths[span.path].name, span.end - span.start]);
  assert.deepEqual(ordered(await query("select name, dur from slice where category glob 'gpu.*'")), ordered(measured));
  const parents = await query(`
    select b.name, count(*) as n from slice a join slice b on b.id = a.parent_id
    where a.category = 'gpu.pass' and a.name in ('down', 'forces') group by 1 order by 1`);
  assert.deepEqual(parents, [["scan", 400], ["simulate", 200]]);
  await page.close();
});

test("Perfetto takes hostile names, several devices and far-off clocks", async () => {
  const fixture = new URL("../../profiler-core/src/timeline/capture/version-1.gpuprof", import.meta.url);
  const path = convert(readFileSync(fixture), "fixture.json");
  const { page, query } = await open(path);
  await assertNothingLost(path, query);
  await page.close();
});

test("the check can fail: Perfetto reports slices that partly overlap", async () => {
  const path = join(output, "overlapping.json");
  const slice = ts => ({ ph: "X", name: "bad", pid: 1, tid: 2, ts, dur: 10 });
  writeFileSync(path, JSON.stringify({ traceEvents: [slice(0), slice(5)] }));
  const { page, query } = await open(path);
  assert.notDeepEqual(await query(PROBLEMS), []);
  await page.close();
});

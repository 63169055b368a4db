// A made-up frame loop with the awkward cases: passes that overlap and that touch, two threads, a
// drifting clock, lost timestamps and a slow frame.

export const SPANS_PER_FRAME = 20;

// A number is a pass, with its usual time in microseconds.
const FRAME = ["frame", [
  ["simulate", [["forces", 310], ["integrate", 120]]],
  ["Sorter::sort", [["histogram", 90], ["scan", [["up", 22], ["down", 26]]], ["scatter", 170]]],
  ["blur", [["rows", 240], ["columns", 280]]],
  ["tone_map", [["luminance", 45], ["scan", [["up", 9], ["down", 11]]], ["apply", 130]]],
]];
const WATCHED_FRAME = ["frame", [...FRAME[1], ["copy", 80], ["overlay", [["text", 60]]]]];
const KINDS = { copy: "copy", overlay: "group" };
const UPLOAD = ["upload", []];

// With `newLabels`, no two passes have the same label. `start` delays the frames, in nanoseconds.
// A `watched` device adds kernels, a copy, a group and the host's calls, and its work runs a frame
// late. With `recompiles`, it makes one pipeline anew in every frame.
export function workload(frameCount, { newLabels = false, start = 1e6, watched = false, recompiles = false } = {}) {
  let seed = 1;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const clock = [];
  const run = {
    devices: [{ id: 1, adapter: "Example GPU", clock, watched, peaks: watched ? [1e12, 2e13, 4e13] : undefined }],
    threads: [[1, "main"], [2, "loader"]],
    paths: [], spans: [], frames: [], events: [], counters: [], memory: [], host: [],
    skipped: [["filtered", 3]],
  };
  const numbers = new Map();
  function pathOf(parent, name, kind) {
    const key = `${parent} ${name}`;
    if (!numbers.has(key)) {
      numbers.set(key, run.paths.push({ parent, name, kind, site: kind === "function" ? name : run.paths[parent].site }) - 1);
    }
    return numbers.get(key);
  }

  const AHEAD = 7e14;
  let [id, host, gpu] = [0, start, AHEAD];
  function hostCall(kind, length, caller, more) {
    if (watched) run.host.push({ kind, start: host, end: (host += length), thread: 1, device: 1, span: caller?.id, path: caller?.path, ...more });
  }
  // The pass `text` mixes two kernels, which then have no time.
  function kernels(name, pass) {
    for (const kernel of name === "text" ? ["glyphs", "outlines"] : [name === "scatter" ? "scatter_keys" : `${name}_main`]) {
      const span = { ...pass, id: ++id, parent: pass.id, path: pathOf(pass.path, kernel, "kernel") };
      run.spans.push({ ...span, dispatches: { count: name === "text" ? 3 : 1, size: [64, 4, 1] }, lost: name === "text" ? "mixed-pass" : undefined });
    }
  }
  function call([name, body], caller, slow) {
    const pass = typeof body === "number";
    const kind = KINDS[name] ?? (pass ? "pass" : "function");
    const path = pathOf(caller?.path, pass && newLabels ? `${name} ${id}` : name, kind);
    const span = { id: ++id, parent: caller?.id, path, device: 0, thread: body.length === 0 ? 2 : 1 };
    span.hostStart = span.hostEnd = pass ? caller.hostStart : host;
    if (pass) {
      span.start = gpu + (name === "integrate" ? -3001 : name === "down" ? 0 : 1777);
      span.busy = span.own = Math.round(body * 1000 * (0.9 + 0.1 * (random() + random())) * (slow && name === "scatter" ? 9 : 1));
      gpu = span.end = span.start + span.busy;
      host += 13_000;
      if (kind === "copy") span.bytes = 2 ** 26;
      else if (watched) kernels(name, span);
    } else {
      host += 4001;
      if (name === "simulate") hostCall("write-buffer", 6000, span, { label: "uniforms", bytes: 4096, key: 1 });
      if (name === "tone_map" && recompiles) hostCall("pipeline", 900_000, span, { label: "tone_curve", key: 2 });
      const children = body.map(child => call(child, span, slow));
      const union = spans => spans.reduce((sum, span, at) => sum + span.busy - Math.max(0, (spans[at - 1]?.end ?? 0) - span.start), 0);
      Object.assign(span, { start: children[0]?.start, end: gpu, hostEnd: (host += 2003) });
      span.busy = union(children);
      span.own = union(children.filter(child => run.paths[child.path].kind !== "function"));
      if (!children.length) span.lost = "needs-encoder-timestamps";
      if (name === "blur") Object.assign(span, { bytes: 2 ** 28, flops: 2 ** 30 });
      if (name === "tone_map" && slow) span.partial = "zero-timestamp";
    }
    run.spans.push(span);
    return span;
  }

  const samples = { power: [], memory: [] };
  for (let frame = 0; frame < frameCount; frame++) {
    const began = host;
    const drift = Math.round((host - start) * 2e-5);
    run.frames.push(began);
    samples.power.push([began, 240 + 60 * Math.sin(frame / 5) + 20 * random()]);
    samples.memory.push([began, 2 ** 28 + (frame % 16 >= 6 ? 2 ** 26 : 0)]);
    run.counters.push({ time: began, name: "particles", value: 1000 * (frame + 1), delta: 1000 });
    if (frame % 16 === 6) run.events.push({ time: began + 9000, name: "resize", data: { width: 1920, why: "window" } });
    if ([6, 15].includes(frame % 16)) run.memory.push({ time: began + 20_000, free: frame % 16 === 15, label: "scratch", size: 2 ** 26 });
    if (frame < 2) hostCall("buffer", 9000, undefined, { label: "scratch", bytes: 2048 << frame });
    if (frame === 2 && watched) run.host.push({ kind: "map", label: "results", start: host, end: host + 3e6, thread: 1, device: 1 });
    call(UPLOAD);
    const running = gpu - AHEAD + drift;
    gpu = Math.max(gpu + (watched ? 40_000 : 0), AHEAD + host + (recompiles ? 1_300_000 : 350_000) - drift);
    call(watched ? WATCHED_FRAME : FRAME, undefined, frame % 50 === 7);
    hostCall("surface", Math.max(1000, running - host), undefined);
    hostCall("submit", 25_000, undefined);
    clock.push({ gpu, offset: drift - AHEAD, error: 42_000 });
    if (!watched) host = gpu - AHEAD + drift + Math.round(60_000 + 90_000 * random());
  }
  run.frames.push(host);
  const at = part => Math.round(start + (host - start) * part);
  run.sessions = [
    { id: 1, name: "warm-up", metadata: { scene: "smoke" }, start, end: at(0.3) },
    { id: 2, name: "measure", metadata: { quality: 2 }, start: at(0.25), end: at(0.9) },
    { id: 3, name: "shutdown", start: at(0.95) },
  ];
  run.resources = [
    { name: "GPU power", unit: "W", device: 1, samples: samples.power },
    { name: "GPU memory", unit: "B", device: 1, samples: samples.memory },
    { name: "GPU temperature", unit: "°C", device: 1, unavailable: "the driver has no such sensor" },
    { name: "GPU fan", unit: "%", device: 1, unavailable: "the driver has no such sensor" },
  ];
  return run;
}

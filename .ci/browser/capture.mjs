// Writes a capture as docs/capture-format.md describes it. It shares no code with the library, so
// loading what it writes also tests that page.

const TABLE = Uint32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = (value >>> 1) ^ (value & 1 ? 0xedb88320 : 0);
  return value;
});
const crc32 = bytes => ~bytes.reduce((crc, byte) => (crc >>> 8) ^ TABLE[(crc ^ byte) & 255], ~0) >>> 0;

function words(...values) {
  const bytes = Buffer.alloc(values.length * 4);
  values.forEach((value, at) => bytes.writeUInt32LE(value, at * 4));
  return bytes;
}

function block(payload) {
  const fields = words(payload.length, crc32(payload));
  return Buffer.concat([fields, words(crc32(fields)), payload]);
}

const SPAN_KINDS = ["function", "pass", "kernel", "copy", "group"];
const HOST_KINDS = ["submit", "wait", "map", "surface", "write-buffer", "write-texture", "shader", "pipeline", "buffer", "texture"];

function payload(run) {
  const bytes = [];
  const uint = value => {
    for (value = Number(value); value >= 128; value = Math.floor(value / 128)) bytes.push((value % 128) + 128);
    bytes.push(value);
  };
  const int = value => uint(value < 0 ? -2 * value - 1 : 2 * value);
  const float = value => {
    const buffer = Buffer.alloc(8);
    buffer.writeDoubleLE(value);
    bytes.push(...buffer);
  };
  const list = (items = [], write) => {
    uint(items.length);
    for (const item of items) write(item);
  };
  const text = value => list(Buffer.from(value), byte => bytes.push(byte));
  const option = (value, write) => {
    uint(value !== undefined);
    if (value !== undefined) write(value);
  };
  const reasons = [];
  const reason = key => {
    uint(reasons.includes(key) ? reasons.indexOf(key) : reasons.length);
    if (!reasons.includes(key)) text(reasons[reasons.length] = key);
  };
  const pairs = (object = {}) => list(Object.entries(object), ([key, value]) => {
    text(key);
    uint(typeof value === "string" ? 4 : 3);
    (typeof value === "string" ? text : float)(value);
  });
  const none = () => uint(0);

  uint(1_700_000_000_000_000_000);
  uint(false);
  list(run.devices, device => {
    uint(device.id);
    [device.adapter, "made-up times", "vulkan"].forEach(text);
    [31, false].forEach(uint);
    float(1);
    option(32, uint);
    [true, true, false, 1, device.watched ?? false, false].forEach(uint);
    none(); // the cost of a timestamp
    option(device.peaks, ([bandwidth, f32, f16]) => (float(bandwidth), float(f32), option(f16, float)));
    list(device.clock, sync => (uint(sync.gpu), int(sync.offset), uint(sync.error)));
  });
  list(run.threads, ([key, name]) => (uint(key), text(name)));
  list(run.paths, path => {
    option(path.parent, uint);
    uint(SPAN_KINDS.indexOf(path.kind));
    [path.name, "", path.site, "app", "src/app.rs"].forEach(text);
    uint(10);
    option(undefined);
  });
  let [id, host, gpu] = [0, 0, 0];
  list(run.spans, span => {
    int(span.id - id);
    id = span.id;
    option(span.parent, parent => int(parent - id));
    [span.path, span.device, span.thread].forEach(uint);
    int(span.hostStart - host);
    host = span.hostStart;
    int(span.hostEnd - host);
    uint(!span.lost);
    if (span.lost) {
      reason(span.lost);
    } else {
      int(span.start - gpu);
      gpu = span.start;
      [span.end - span.start, span.busy, span.own].forEach(uint);
    }
    option(span.partial, reason);
    [span.bytes ?? 0, span.flops ?? 0, 0].forEach(uint);
    option(undefined);
    option(span.dispatches, ({ count, size }) => [count, 0, count * size[0] * size[1] * size[2], ...size, false].forEach(uint));
  });
  none(); // brackets
  list(run.skipped, ([key, count]) => (reason(key), uint(count)));
  list(run.events, event => (uint(event.time), text(event.name), pairs(event.data), uint(1), none()));
  list(run.counters, sample => (uint(sample.time), text(sample.name), float(sample.value), float(sample.delta), none()));
  list(run.sessions, session => {
    uint(session.id);
    text(session.name);
    pairs(session.metadata);
    uint(session.start);
    option(session.end, uint);
  });
  list(run.frames, uint);
  list(run.resources, resource => {
    [resource.name, resource.unit].forEach(text);
    option(resource.device, uint);
    list(resource.samples, ([time, value]) => (uint(time), float(value)));
    option(resource.unavailable, text);
  });
  list(run.memory, event => (uint(event.time), uint(event.free), text(event.label), uint(event.size), option(1, uint)));
  none(); // notes
  for (let field = 0; field < 9; field++) none(); // totals: five counts and four lists
  let last = { start: 0, device: 0, span: 0 };
  list(run.host, ({ kind, label, start, end, bytes = 0, key = 0, thread, device, span = 0, path }) => {
    uint(HOST_KINDS.indexOf(kind));
    option(label, text);
    [start - last.start, end - start].forEach(int);
    [bytes, key, thread].forEach(uint);
    [device - last.device, span - last.span].forEach(int);
    option(path, uint);
    last = { start, device, span };
  });
  return Buffer.from(bytes);
}

export function capture(run) {
  const blocks = [payload({ ...run, spans: [] })];
  const devices = run.devices.map(device => ({ ...device, clock: [] }));
  for (let at = 0; at < run.spans.length; at += 50_000) {
    blocks.push(payload({ devices, paths: run.paths, spans: run.spans.slice(at, at + 50_000) }));
  }
  const header = Buffer.concat([Buffer.from("\x89GPUPROF", "latin1"), words(2)]);
  return Buffer.concat([header, ...blocks.map(block), block(Buffer.alloc(0))]);
}

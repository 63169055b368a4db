//! The capture file: a header, then checksummed blocks that each hold a piece of a timeline.
//!
//! `docs/capture-format.md` gives the layout of blocks and sections. These are the sections' fields.
//!
//! | Type | Encoding |
//! |---|---|
//! | uint, the default | Unsigned LEB128 |
//! | int | The uint 2n for n ≥ 0, else −2n − 1 |
//! | step | An int: the difference, modulo 2⁶⁴, from this field's last value in the list, or from 0 |
//! | flag | 0 or 1 |
//! | float | A little-endian `f64` |
//! | text | A length, then UTF-8 |
//! | `x?` | A flag, then `x` if it is 1 |
//! | `[x]` | A count, then the items |
//! | key | An index into the keys that the section has named. A new index is followed by the `key()` of a `Reason`, `Metric` or `HostKind`, as text. |
//! | value | 0 for false, 1 for true, 2 and an int, 3 and a float, or 4 and a text |
//! | size | 0 and x, y, z; 1 for indirect; 2 for various |
//!
//! ```text
//! devices       = [id, adapter: text, driver: text, backend: text, wgpu_version, software: flag,
//!                  timestamp_period: float, resolution?, encoder_timestamps: flag, in_pass_timestamps: flag,
//!                  light_mode: flag, sample_one_in, watched: flag, kernels: flag, stamp_cost?,
//!                  (bandwidth: float, f32: float, f16: float?)?, [gpu_time, host_minus_gpu: int, error]]
//! device facts  = [pairs]
//! threads       = [thread key, name: text]
//! paths         = [parent path?, kind, name: text, generics: text, pipeline key, site]
//! spans         = [id: step, (parent id - id): int?, path, device, thread key, host_start: step, host length: int,
//!                  measured: flag, then either (start: step, length, busy, self) or a reason: key,
//!                  partial: key?, metrics, (count, indirect, workgroups, x, y, z, stamped: flag)?]
//! brackets      = [span id: step, path, device, host time: step, start: step, length]
//! skipped       = reasons
//! host          = [kind: key, label: text?, start: step, length: int, bytes, hash, thread key,
//!                  device id: step, span id: step, path?]
//! events        = [time, name: text, pairs, thread key, owner?]
//! counters      = [time, name: text, value: float, delta: float, owner?]
//! sessions      = [id, name: text, pairs, start, end?]
//! frames        = [time]
//! resources     = [name: text, unit: text, device id?, [time, value: float], unavailable: text?]
//! memory        = [time, is_free: flag, label: text, bytes, device id?, maker: path?]
//! pauses        = [device id, start, length, is_total: flag]
//! notes         = [text]
//! shader counts = [name: text, source: text, is_generated: flag],
//!                 [device id, path, stage, source, runs, metrics, [line, metrics],
//!                  [group, binding, name: text, read, written, bound], doubt?]
//! totals        = spans, other items, frame marks, latest host_start,
//!                 [device, parent row?, pool, path, lowest span id, stats],
//!                 [device, busy time counted twice at most, [start: step, length, busy]], [site with no row],
//!                 [device, pipeline: path, size, stats], host calls, pauses,
//!                 [device, row?, kind: key, label: text?, size, calls, total, max, bytes, unknown sizes],
//!                 [device?, row?, label: text?, allocations, their bytes, frees, their bytes, peak]
//!
//! site    = name: text, module: text, file: text, line, category: text?
//! pairs   = [name: text, value]
//! owner   = device id, span id
//! reasons = [key, count]
//! metrics = [key, twice the amount, plus 1 for a lower bound]
//! doubt   = 0 and the reason: text; 1 for counts that vary; 2 for the cap on loops
//! stats   = calls, timed calls, total, self, samples, sum, min, max, [bucket, count],
//!           not_measured: reasons, partial: reasons,
//!           bytes, their time, flops, their time, elements, their time, flops, their bytes, metrics,
//!           (first start, its time)?, samples timed together, indirect, stamped,
//!           calls with a host time, that time, dispatch: size?, target or workgroup: size?
//! ```
//!
//! - Times are nanoseconds. `epoch` is when the host's clock read 0, counted from 1970, or 0 if unknown.
//! - `path`, `device`, `source` and `row` are indices into the block's lists, where parents come first. Ids hold across blocks.
//! - A path's `kind` and a `stage` count from 0 through the variants of `SpanKind` and `Stage`.
//! - `totals` is what remains of evicted items. `pool` is 1 for `(other names)`, 2 for what lies beneath that, and otherwise 0.
//! - The bucket of a time `t` is `64 × s + (t >> s)`, where `t` has `s` bits beyond seven.

mod counts;
mod decode;
mod encode;
mod error;
mod file;
mod sums;
mod tables;
#[cfg(test)]
mod tests;
pub(crate) mod wire;

pub use error::LoadError;
#[allow(unused_imports, reason = "a build without wgpu streams no capture")]
pub(crate) use file::CaptureWriter;

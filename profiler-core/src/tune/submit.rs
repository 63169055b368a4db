//! Submits candidates' work in pieces that every backend can take.

use std::ops::Range;

use super::panic::contain;
use crate::kernel::device::Checks;
use crate::kernel::dispatch::{bracketed, passes, repeated};
use crate::kernel::job::Job;
use crate::kernel::{Error, ErrorKind};
use crate::measure::encode;
use crate::{Profiler, wgpu};

/// On Metal wgpu takes about two command buffers for a pass, and loses the device once 4,096 of them
/// wait to be submitted.
pub(super) const MAX_PASSES: usize = 256;

/// How the runs of kernels are timed. A closure always has a bracket around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Method {
    Passes,
    /// That adds a few microseconds, which a comparison with a closure has to add to both sides.
    Bracket,
    /// So many runs in one pass.
    Repeated(u32),
}

/// Divides one run into ranges of its dispatches that each fit a submission. A closure is one piece.
pub(super) fn pieces(job: &Job<'_>) -> Vec<Range<usize>> {
    let len = if let Job::Kernels(dispatches) = job { dispatches.len() } else { 0 };
    (0..len.max(1)).step_by(MAX_PASSES).map(|start| start..len.min(start + MAX_PASSES)).collect()
}

/// Encodes one of the [`pieces`] as one span of this name.
pub(super) fn encode_piece(
    job: &mut Job<'_>,
    piece: Range<usize>,
    method: Method,
    name: &str,
    encoder: &mut wgpu::CommandEncoder,
) {
    let Job::Kernels(dispatches) = job else { return job.encode(name, encoder) };
    let dispatches = &dispatches[piece];
    match method {
        Method::Passes => passes(name, encoder, dispatches),
        Method::Repeated(times) => repeated(name, encoder, dispatches, times),
        Method::Bracket => bracketed(name, encoder, &mut |encoder| {
            dispatches.iter().for_each(|dispatch| dispatch.encode(encoder));
        }),
    }
}

/// Encodes and submits `work`. A panic in it is the error, and wgpu's errors go to `checks`.
pub(super) fn submit<R>(
    profiler: &Profiler,
    checks: &mut Checks,
    work: impl FnOnce(&mut wgpu::CommandEncoder) -> R,
) -> Result<R, Error> {
    let device = profiler.device();
    let encoded = || contain(|| encode(device, work));
    let (result, commands) = checks.catch(device, ErrorKind::Validation, encoded)?;
    checks.catch(device, ErrorKind::Validation, || profiler.queue().submit([commands]));
    Ok(result)
}

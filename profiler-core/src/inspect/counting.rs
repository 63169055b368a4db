//! Counts what one run of a kernel does, line by line.

use std::sync::Arc;

use super::inspection::Line;
use crate::kernel::{Array, Error, ErrorKind, Kernel};
use crate::shader::count::{Request, Rewritten, rewrite};
use crate::shader::source::Shader;
use crate::shader::work;
use crate::timeline::Metric;
use crate::timeline::counts::{Doubt, ShaderCounts, Stage};
use crate::tune::track::Track;
use crate::wgpu;

/// No variable of a shader can have this name.
const COUNTERS: &str = "the counters";

/// Runs a rewritten `kernel` on the track. The error's kind is `Device` if the device is gone.
pub(super) fn count(
    track: &Track<'_>,
    kernel: &Kernel,
    software: bool,
) -> Result<ShaderCounts, Error> {
    let refused = |reason: String| Error::new(ErrorKind::Compile, reason);
    let shader = kernel.reflect()?;
    let recorded = kernel.recorded.as_ref().expect("the kernel is from a snapshot");
    let source = wgpu::ShaderSource::Wgsl(shader.source.as_str().into());
    let constants: Vec<_> =
        shader.overrides.iter().map(|(key, value)| (key.as_str(), *value)).collect();
    let request = Request {
        stage: Stage::Compute,
        entry_point: Some(&shader.entry),
        constants: &constants,
        group: 0,
        binding: recorded.free_binding(&shader),
        shards: if software { 8 } else { 256 },
        may_test_depth_early: false,
    };
    let Rewritten { module, decoder, .. } =
        rewrite(&Shader::read(&source, &shader.entry).map_err(refused)?, &request)
            .map_err(refused)?;

    let mut counting = kernel.clone();
    counting.options.module = Some(Arc::new(module));
    counting.recorded =
        Some(Arc::new(recorded.with_buffer(request.binding, COUNTERS, decoder.size())));
    let zeros = Array::zeros::<u32>([(decoder.size() / 4) as u32]);
    let mut contestant = track.enter(&counting, vec![(COUNTERS.to_owned(), zeros)])?;
    let mut run = || {
        let outputs = track.run(&mut contestant, &[COUNTERS.to_owned()])?;
        Ok::<_, Error>(decoder.decode(outputs.0[COUNTERS].as_bytes()))
    };
    let mut counts = run()?;
    // A kernel that waits on an atomic can do another amount of work in each run.
    if counts.totals.get(Metric::StorageAtomics) > Some(0) && run()?.totals != counts.totals {
        counts.doubt.get_or_insert(Doubt::Varies);
    }
    counts.totals.add(Metric::Flops, 0);
    for binding in &mut counts.bindings {
        binding.bound = recorded.bytes_at((binding.group, binding.binding));
    }
    Ok(counts)
}

/// The lines that did any work.
pub(super) fn lines(counts: &ShaderCounts) -> Vec<Line> {
    let all: f64 = counts.lines.iter().map(|(_, counts)| work::of(counts)).sum();
    let lines = counts.lines.iter().filter(|(_, counts)| work::of(counts) > 0.0);
    lines
        .map(|(line, counts)| Line {
            line: *line,
            share: work::of(counts) / all,
            counts: counts.clone(),
        })
        .collect()
}

/// The least that the dispatch can have moved to and from memory, if its caches began empty.
pub(super) fn traffic(counts: &ShaderCounts) -> u64 {
    counts.bindings.iter().map(|it| it.read.min(it.bound) + it.written.min(it.bound)).sum()
}

/// What a reader needs to know of counts that are in doubt.
pub(super) fn notes(counts: &ShaderCounts) -> impl Iterator<Item = String> {
    let doubt = counts.doubt.as_ref().map(|doubt| match doubt {
        Doubt::NotCounted(reason) => format!("the kernel was not counted: {reason}"),
        Doubt::Varies => {
            "the counts vary from run to run, since the order of atomics decides some of the work"
                .to_owned()
        }
        Doubt::LoopCap => {
            "an invocation reached the 65,535 rounds after which llvmpipe ends its loops".to_owned()
        }
    });
    let is_partial = counts.totals.iter().any(|(metric, _)| counts.totals.is_partial(metric));
    let partial = "the sampled workgroups missed code that others ran, so sectors, banks and lanes leave it out";
    doubt.into_iter().chain(is_partial.then(|| partial.to_owned()))
}

//! What a counting run does at each command of a watched pass.

use std::sync::{Arc, Mutex};

use super::super::encoding::Encoding;
use super::super::pass::Pass;
use super::super::replay::Bindable;
use super::super::segments::Segments;
use super::bindings::{Bindings, HasTwin};
use super::regions::{Regions, Runs};
use crate::platform::sync::lock;
use crate::record::counts::{PendingCounts, PendingStage};
use crate::record::pipeline::PipelineId;
use crate::timeline::counts::{SourceText, Stage};
use crate::wgpu::custom::*;

/// A pass on a counting device, borrowed for one command.
pub(crate) struct CountingPass<'a, T> {
    pub bindings: &'a mut Bindings,
    target: &'a mut T,
    encoding: &'a Mutex<Encoding>,
    segments: Option<&'a mut Segments>,
}

impl<'a, T> CountingPass<'a, T> {
    /// `None` unless this is a counting run.
    #[inline]
    pub(in crate::source::device) fn of(
        pass: &'a mut Pass,
        target: Option<&'a mut T>,
    ) -> Option<Self> {
        let bindings = pass.bindings.as_deref_mut()?;
        let (encoding, segments) = (&*pass.encoding, pass.segments.as_mut());
        Some(Self { bindings, target: target?, encoding, segments })
    }
}

impl<T: Bindable<Pipeline: HasTwin>> CountingPass<'_, T> {
    /// Sets the twin of `pipeline`.
    pub fn set_pipeline(self, pipeline: &T::Pipeline) {
        self.bindings.set_pipeline(self.target, pipeline);
    }

    /// Binds the counters for `count` dispatches or draws. Call it after `Segments` has placed that
    /// work.
    #[inline(never)]
    pub fn before_work(self, count: u64, workgroups: Option<[u32; 3]>) {
        let region = region(self.encoding, self.segments, self.bindings, count, workgroups);
        self.bindings.bind_counters(self.target, region.as_ref());
    }
}

impl CountingPass<'_, DispatchRenderPass> {
    /// Executes `bundles`. The draws of a bundle whose encoder could not be watched are reported under
    /// `unseen`.
    pub fn execute_bundles(mut self, bundles: &[&DispatchRenderBundle], unseen: &Arc<PipelineId>) {
        let real = Vec::from_iter(bundles.iter().map(|&bundle| {
            #[cfg(not(any(wgpu_29, target_family = "wasm")))]
            if let Some(script) = bundle.as_custom::<super::bundle::Script>() {
                let is_counted =
                    self.segments.as_ref().and_then(|it| it.counted_parent()).is_some();
                let region = |bindings: &Bindings| {
                    region(self.encoding, self.segments.as_deref_mut(), bindings, 1, None)
                };
                return if is_counted { script.counting(region) } else { script.uncounted.clone() };
            }
            let reason = "wgpu 29 hides the draws of a render bundle; use wgpu 30 or later";
            let stages = [Stage::Vertex, Stage::Fragment];
            report_unseen(self.segments.as_deref_mut(), unseen, &stages, reason);
            bundle.clone()
        }));
        self.target.execute_bundles(&mut real.iter());
        // Executing bundles unsets the pass's pipeline and bind groups.
        *self.bindings = Bindings::new(&self.bindings.counter);
    }
}

/// The bind group of the region for `count` dispatches or draws of the pipeline in `bindings`. `None`
/// if they are not counted.
fn region(
    encoding: &Mutex<Encoding>,
    segments: Option<&mut Segments>,
    bindings: &Bindings,
    count: u64,
    workgroups: Option<[u32; 3]>,
) -> Option<DispatchBindGroup> {
    let segments = segments?;
    let runs = Runs { parent: segments.counted_parent()?, count, workgroups };
    let mut encoding = lock(encoding);
    let regions = encoding.regions.get_or_insert_with(|| Regions::new(&bindings.counter));
    regions.count(bindings, runs, |counts| segments.expect_counts(counts))
}

/// Reports work whose shaders we cannot reach as not counted, for `reason`.
fn report_unseen(
    segments: Option<&mut Segments>,
    id: &Arc<PipelineId>,
    stages: &[Stage],
    reason: &str,
) {
    let Some(segments) = segments.filter(|it| it.counted_parent().is_some()) else { return };
    let source = Arc::new(SourceText { name: id.name.to_string(), ..SourceText::default() });
    let unseen = |&stage| PendingStage::new(stage, source.clone(), Some(reason.into()));
    let pending = PendingCounts::new(id.clone(), stages.iter().map(unseen).collect());
    pending.runs.store(1, std::sync::atomic::Ordering::Relaxed);
    segments.expect_counts(pending);
}

/// Reports a ray tracing pass as not counted, if this is a counting run.
#[cfg(wgpu_31)]
pub(in crate::source::device) fn report_ray_tracing(pass: &mut Pass) {
    if pass.bindings.is_some() {
        let (kind, name, constants) = (crate::SpanKind::Kernel, "ray tracing".into(), "".into());
        let id = Arc::new(PipelineId {
            hash: 1,
            kind,
            name,
            constants,
            key: 0,
            metrics: Default::default(),
        });
        let reason = "ray tracing pipelines cannot be counted";
        report_unseen(pass.segments.as_mut(), &id, &[Stage::Compute], reason);
    }
}

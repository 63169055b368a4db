//! The state of a watched render pass: its runs of draws, their timestamps and their statistics.

use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex};

#[cfg(feature = "counts")]
use super::counting::CountingPass;
use super::encoding::Encoding;
use super::pass::{Description, Pass};
use super::render_parts::{PassPart, RenderParts, targets};
use super::segments::Cut;
use super::watch::Watch;
use crate::SpanKind;
use crate::platform::sync::lock;
use crate::record::batch::{PassStamps, pass_name};
use crate::record::nudge::RENDER_NUDGES;
use crate::record::pipeline::{Draws, PipelineId, Target, Uses};
use crate::record::slots::Stamp;
use crate::wgpu::{self, custom::*};

/// Stands for the pipelines of a render bundle whose encoder could not be watched.
pub(super) static UNSEEN_BUNDLE: LazyLock<Arc<PipelineId>> = LazyLock::new(|| {
    let (name, constants, metrics) = ("render bundle".into(), Box::default(), Default::default());
    Arc::new(PipelineId { hash: 0, kind: SpanKind::Draw, name, constants, key: 0, metrics })
});

/// The state of our query of pipeline statistics, which counts a run's vertices and fragments.
#[derive(Clone, Copy, PartialEq, Eq)]
enum QueryState {
    NotWanted,
    /// The next draw opens a query.
    Due,
    Open,
    /// The current run cannot have a query.
    Unavailable,
}

pub(super) struct Rendering {
    /// The real pass. `None` only before it begins, and between the parts of a split pass.
    inner: Option<DispatchRenderPass>,
    pub pass: Pass,
    /// The device's tables. `None` if nothing in the pass is recorded.
    watch: Option<Arc<Watch>>,
    pipeline: Option<Arc<PipelineId>>,
    /// Whether each run of draws with one pipeline is to be timed.
    times_runs: bool,
    /// `Some` if the pass must be split to time its runs.
    pub parts: Option<Box<RenderParts>>,
    statistics: QueryState,
    /// Whether the program has a query of this kind open. The pass cannot be split while either kind
    /// is.
    pub has_occlusion_query: bool,
    pub has_statistics_query: bool,
    /// The indices of the queries that are still unused for nudges.
    nudges: Range<u32>,
}

/// The size and sample count of the pass's target. A view does not say which mip level it shows, so the
/// size is known only if some attachment's texture has a single level.
fn target(descriptor: &wgpu::RenderPassDescriptor<'_>) -> Target {
    let textures = || targets(descriptor).map(wgpu::TextureView::texture);
    let size = textures().find(|texture| texture.mip_level_count() == 1).map(wgpu::Texture::size);
    Target::new(
        size.map(|size| [size.width, size.height]),
        textures().next().map(wgpu::Texture::sample_count),
    )
}

impl Rendering {
    #[inline(always)]
    pub fn new(encoding: &Arc<Mutex<Encoding>>) -> Self {
        Self {
            inner: None,
            pass: Pass::new(encoding),
            watch: None,
            pipeline: None,
            times_runs: false,
            parts: None,
            statistics: QueryState::NotWanted,
            has_occlusion_query: false,
            has_statistics_query: false,
            nudges: 0..0,
        }
    }

    #[inline]
    pub fn open(&mut self, descriptor: &wgpu::RenderPassDescriptor<'_>) {
        let is_multiview = descriptor.multiview_mask.is_some();
        let description = Description {
            name: pass_name(descriptor.label, "render pass"),
            is_render: true,
            takes_timestamps: descriptor.timestamp_writes.is_none(),
            is_multiview,
            target: &|| target(descriptor),
        };
        self.pass.begin(description, |encoding, stamps, segments| {
            if let Some(segments) = segments {
                let policy = &segments.link.recorder().policy;
                self.watch = Some(encoding.watch.clone());
                self.times_runs = segments.times_kernels() && !policy.counting;
                let may_split = stamps.is_some() && policy.quirks.can_split_render_passes;
                if self.times_runs && may_split && segments.must_split() {
                    self.parts = RenderParts::new(descriptor);
                }
                // In a pass with several views, one query overwrites its neighbours.
                if policy.invocations && !is_multiview {
                    self.statistics = QueryState::Due;
                }
            }
            self.inner.get_or_insert_with(|| match (&self.parts, stamps) {
                (Some(parts), _) => parts.begin(&encoding.inner, PassPart::First, stamps),
                (None, Some(stamps)) => {
                    encoding.inner.begin_render_pass(&wgpu::RenderPassDescriptor {
                        timestamp_writes: Some(stamps.render()),
                        ..descriptor.clone()
                    })
                }
                (None, None) => encoding.inner.begin_render_pass(descriptor),
            });
        });
        if !is_multiview {
            self.nudges = RENDER_NUDGES;
        }
        self.nudge();
    }

    #[inline]
    pub fn real(&mut self) -> &mut dyn RenderPassInterface {
        &mut **self.inner.as_mut().expect("a split pass goes on at once")
    }

    #[cfg(feature = "counts")]
    #[inline]
    pub fn counting_pass(&mut self) -> Option<CountingPass<'_, DispatchRenderPass>> {
        CountingPass::of(&mut self.pass, self.inner.as_mut())
    }

    #[inline]
    pub fn note_pipeline(&mut self, pipeline: &DispatchRenderPipeline) {
        let Some(watch) = &self.watch else { return };
        let known = watch.render_pipelines.get(pipeline);
        let is_lasting = known.as_ref().is_some_and(|known| known.uses_pass_constants);
        self.parts.iter_mut().for_each(|parts| parts.set_pipeline(pipeline, is_lasting));
        self.switch_to(known.map(|known| known.id));
    }

    #[inline]
    fn switch_to(&mut self, next: Option<Arc<PipelineId>>) {
        let hash = |pipeline: &Option<Arc<PipelineId>>| pipeline.as_ref().map(|it| it.hash);
        if hash(&next) != hash(&self.pipeline) {
            self.pipeline = next;
            self.end_run();
        }
    }

    fn end_run(&mut self) {
        self.close_statistics();
        if let Some(segments) = self.pass.segments.as_mut().filter(|_| self.times_runs) {
            segments.regroup();
        }
    }

    /// Call it before the real pass gets these draws.
    #[inline(always)]
    pub fn note_draws(&mut self, draws: Draws) {
        self.note_run(draws, true);
    }

    /// Counts draws of the current pipeline. `is_alone` is false for the draws of a bundle that has
    /// other pipelines too.
    #[inline(always)]
    fn note_run(&mut self, draws: Draws, is_alone: bool) {
        if self.pass.segments.as_ref().is_some_and(|segments| segments.has_moved()) {
            self.find_place();
        }
        if let Some((segments, pipeline)) = self.pass.segments.as_mut().zip(self.pipeline.as_ref())
        {
            segments.count(pipeline, Uses::Draws(draws));
            if self.statistics == QueryState::Due {
                self.open_statistics(is_alone && !self.has_statistics_query);
            }
        }
    }

    /// Call it before the real pass executes this bundle.
    pub fn note_bundle(&mut self, bundle: &DispatchRenderBundle) {
        let Some(watch) = &self.watch else { return };
        let runs = watch.bundles.get(bundle);
        let unseen = [(UNSEEN_BUNDLE.clone(), Draws::UNKNOWN)];
        let runs = runs.as_deref().unwrap_or(&unseen);
        // No timestamp of ours can go inside a bundle, so its pipelines share one segment.
        let is_mixed = runs.iter().any(|(pipeline, _)| pipeline.hash != runs[0].0.hash);
        if is_mixed {
            self.switch_to(None);
        }
        for (pipeline, draws) in runs {
            if is_mixed {
                self.pipeline = Some(pipeline.clone());
                self.close_statistics();
            } else {
                self.switch_to(Some(pipeline.clone()));
            }
            self.note_run(*draws, !is_mixed);
        }
        if is_mixed {
            self.switch_to(None);
        }
    }

    /// Whether each bundle needs its own `execute_bundles`, so that our commands can go between
    /// bundles.
    pub fn divides_bundles(&self) -> bool {
        self.times_runs || self.statistics != QueryState::NotWanted
    }

    #[inline(never)]
    fn find_place(&mut self) {
        self.close_statistics();
        let is_free = !(self.has_occlusion_query || self.has_statistics_query);
        let may_split = self.parts.is_some() && is_free && !lock(&self.pass.encoding).spoiled;
        match self.pass.segments.as_mut().and_then(|segments| segments.find_place(may_split)) {
            Some(Cut::Stamp(stamp)) => self.stamp(&stamp),
            Some(Cut::Split(stamps)) => self.begin_part(PassPart::Middle, Some(&stamps)),
            None => {}
        }
    }

    #[cold]
    fn open_statistics(&mut self, is_possible: bool) -> Option<()> {
        self.statistics = QueryState::Unavailable;
        let (segments, pipeline) = self.pass.segments.as_mut().zip(self.pipeline.as_ref())?;
        let stamp = segments.add_statistics(pipeline, is_possible)?;
        let (set, index) = self.pass.query(&stamp)?;
        self.real().begin_pipeline_statistics_query(&set, index);
        self.statistics = QueryState::Open;
        Some(())
    }

    #[inline]
    pub fn close_statistics(&mut self) {
        if self.statistics == QueryState::Open {
            self.real().end_pipeline_statistics_query();
        }
        if self.statistics != QueryState::NotWanted {
            self.statistics = QueryState::Due;
        }
    }

    /// Ends the real pass, and opens `part` in its place.
    #[cold]
    fn begin_part(&mut self, part: PassPart, stamps: Option<&PassStamps>) {
        let Some(mut parts) = self.parts.take() else { return };
        if part == PassPart::Middle {
            parts.replay.groups.iter().for_each(|_| self.real().pop_debug_group());
        }
        self.inner = None;
        self.inner = Some(parts.begin(&lock(&self.pass.encoding).inner, part, stamps));
        parts.was_split = true;
        self.parts = Some(parts);
        self.nudge();
    }

    #[inline(never)]
    fn stamp(&mut self, stamp: &Stamp) {
        if let Some(((set, index), real)) = self.pass.query(stamp).zip(self.inner.as_mut()) {
            real.write_timestamp(&set, index);
        }
        self.nudge();
    }

    #[inline]
    fn nudge(&mut self) {
        if let Some((set, real)) = self.pass.nudges.as_ref().zip(self.inner.as_mut()) {
            self.nudges.next().into_iter().for_each(|index| real.write_timestamp(set, index));
        }
    }

    /// Call it as the program ends the pass.
    #[inline]
    pub fn close(&mut self) {
        self.close_statistics();
        if let Some(parts) = &self.parts
            && (parts.was_split || parts.needs_last_part())
            && !lock(&self.pass.encoding).spoiled
        {
            let is_bare = !parts.resolves();
            let stamps = self.pass.segments.as_mut().and_then(|it| it.split_off_end(is_bare));
            self.begin_part(PassPart::Last, stamps.as_ref());
        }
        let last = self.pass.segments.as_mut().and_then(|segments| segments.end(None));
        last.iter().for_each(|stamp| self.stamp(stamp));
    }
}

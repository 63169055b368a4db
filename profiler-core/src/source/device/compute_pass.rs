//! The watched compute pass, which counts each dispatch under its kernel's name.

use std::sync::{Arc, Mutex};

use super::buffer::real;
#[cfg(feature = "counts")]
use super::counting::CountingPass;
use super::encoding::Encoding;
use super::forward::{debug_as_name, forward_to};
use super::pass::{Description, Pass};
use super::pipeline::ComputePipeline;
use super::replay::Replay;
use super::reused::{Reused, Spare};
use super::segments::Cut;
use super::snapshot::{SnapshotPass, Workgroups};
use super::watch::SizeProbe;
use crate::Reason;
use crate::platform::sync::lock;
use crate::record::batch::{PassStamps, pass_name};
use crate::record::nudge::NUDGES;
use crate::record::pipeline::{PipelineId, Uses};
use crate::record::slots::{Query, Slot, Stamp};
use crate::wgpu::{self, custom::*};

pub(crate) struct ComputePass(Reused<Computing>);

/// The state of a watched compute pass.
struct Computing {
    /// The real pass. `None` only before it begins, between the parts of a split pass, and at the end.
    inner: Option<DispatchComputePass>,
    pass: Pass,
    /// The current pipeline.
    kernel: Option<Arc<PipelineId>>,
    /// `Some` where the pass may be split, to time its kernels or for a snapshot.
    replay: Option<Box<Replay>>,
    /// Whether each kernel is timed, and the pass may be split to do so.
    splits_kernels: bool,
    /// The buffer and the offset of the latest indirect dispatch whose size is to be learned.
    arguments: Option<(DispatchBuffer, u64)>,
    snapshots: Option<Box<SnapshotPass>>,
    /// The slot of our query of invocations, while that query is open.
    counting: Option<Slot>,
    /// Whether the program has a query of pipeline statistics open. The pass cannot be split then.
    user_counts: bool,
}

debug_as_name!(ComputePass);

impl ComputePass {
    #[inline]
    pub(super) fn begin(
        encoding: &Arc<Mutex<Encoding>>,
        descriptor: &wgpu::ComputePassDescriptor<'_>,
    ) -> DispatchComputePass {
        thread_local!(static SPARE: Spare<Computing> = const { Spare::new(None) });
        let mut this = Self(Reused::new(&SPARE, || Computing {
            inner: None,
            pass: Pass::new(encoding),
            kernel: None,
            replay: None,
            splits_kernels: false,
            arguments: None,
            snapshots: None,
            counting: None,
            user_counts: false,
        }));
        this.0.open(descriptor);
        DispatchComputePass::custom(this)
    }

    #[inline]
    fn real(&mut self) -> &mut dyn ComputePassInterface {
        self.0.real()
    }
}

impl Computing {
    #[inline]
    fn open(&mut self, descriptor: &wgpu::ComputePassDescriptor<'_>) {
        let takes_timestamps = descriptor.timestamp_writes.is_none();
        let name = pass_name(descriptor.label, "compute pass");
        let description = Description {
            name,
            is_render: false,
            takes_timestamps,
            is_multiview: false,
            target: &Default::default,
        };
        self.pass.begin(description, |encoding, stamps, _| {
            self.snapshots = SnapshotPass::begin(&encoding.watch, descriptor);
            self.inner.get_or_insert_with(|| match stamps {
                Some(stamps) => begin_timed(encoding, descriptor.label, stamps),
                None => encoding.inner.begin_compute_pass(descriptor),
            });
        });
        self.nudge();
        if let Some(segments) = &self.pass.segments {
            let policy = &segments.link.recorder().policy;
            let may_split = takes_timestamps && !policy.counting;
            self.splits_kernels = segments.times_kernels() && may_split;
            let will_split = self.splits_kernels && policy.in_passes.is_err();
            if policy.invocations && segments.pass.id != 0 && !will_split {
                self.count_invocations();
            }
        }
        if self.splits_kernels || self.snapshots.is_some() {
            self.replay = Some(Replay::new(descriptor.label));
        }
    }

    #[inline]
    fn real(&mut self) -> &mut dyn ComputePassInterface {
        &mut **self.inner.as_mut().expect("a split pass goes on at once")
    }

    #[cfg(feature = "counts")]
    #[inline]
    fn counting_pass(&mut self) -> Option<CountingPass<'_, DispatchComputePass>> {
        CountingPass::of(&mut self.pass, self.inner.as_mut())
    }

    #[cold]
    fn count_invocations(&mut self) -> Option<()> {
        let segments = self.pass.segments.as_mut()?;
        segments.opened_at = None;
        let mut log = segments.link.recorder().lock();
        let stamp = segments.batch.slots(&mut log, segments.pass, Query::Invocations, 1).ok()?;
        drop(log);
        let (set, index) = self.pass.query(&stamp)?;
        self.real().begin_pipeline_statistics_query(&set, index);
        self.counting = Some(stamp.slot);
        Some(())
    }

    /// Ends our query of invocations if it is open, and returns its slot.
    fn stop_counting(&mut self) -> Option<Slot> {
        let slot = self.counting.take()?;
        self.real().end_pipeline_statistics_query();
        Some(slot)
    }

    #[inline]
    fn before_dispatch(&mut self, size: Option<[u32; 3]>) {
        let Some(segments) = &mut self.pass.segments else { return };
        let may_split =
            || self.splits_kernels && !self.user_counts && !lock(&self.pass.encoding).spoiled;
        let cut = segments.has_moved().then(|| segments.find_place(may_split())).flatten();
        self.kernel.iter().for_each(|kernel| segments.count(kernel, Uses::dispatch(size)));
        cut.into_iter().for_each(|cut| self.cut(cut));
    }

    /// Arranges for `probe_size` to learn the size of the indirect dispatch that was just counted.
    #[cold]
    fn learn_size(&mut self, arguments: &DispatchBuffer, offset: u64) -> Option<()> {
        let segments = self.pass.segments.as_mut()?;
        let recorder = segments.link.recorder();
        let is_possible = recorder.policy.kernels && recorder.may_split();
        let new = || SizeProbe::new(&recorder.gpu()?.device);
        is_possible.then(|| segments.link.size_probe.get_or_init(new).as_ref())??;
        segments.wants_size = true;
        self.arguments = Some((arguments.clone(), offset));
        Some(())
    }

    /// Encodes the size probe, if one is due. Call it after a part of the pass has ended.
    #[cold]
    fn probe_size(&mut self) -> Option<()> {
        let segments = self.pass.segments.as_mut()?;
        let (slot, (arguments, offset)) = segments.size_slot.take().zip(self.arguments.take())?;
        let encoding = Some(lock(&self.pass.encoding)).filter(|encoding| !encoding.spoiled)?;
        encoding.nudge(self.pass.nudges.as_ref());
        segments.link.size_probe.get()?.as_ref()?.encode(&encoding.inner, &arguments, offset, &slot)
    }

    #[inline]
    fn dispatch(&mut self, size: Workgroups<'_>) {
        if self.snapshots.is_none() || self.dispatch_in_snapshot(size).is_none() {
            size.dispatch(self.real());
        }
    }

    /// Encodes the dispatch with a snapshot around it. `None` if no snapshot is taken, in which case
    /// the caller must encode the dispatch.
    #[cold]
    fn dispatch_in_snapshot(&mut self, size: Workgroups<'_>) -> Option<()> {
        let kernel = self.kernel.as_ref().filter(|_| !lock(&self.pass.encoding).spoiled)?;
        let (snapshots, state) = self.snapshots.as_ref().zip(self.replay.as_ref())?;
        let prepared = snapshots.prepare(kernel, state, size, self.user_counts)?;
        self.stop_counting();
        self.pass.segments.iter_mut().for_each(|segments| segments.give_up(Reason::Snapshot));
        let (snapshots, state) = self.snapshots.as_ref().zip(self.replay.as_ref())?;
        let Encoding { inner, snapshots: takes, .. } = &mut *lock(&self.pass.encoding);
        snapshots.interrupt(prepared, &mut self.inner, state, size, (inner, takes));
        Some(())
    }

    #[inline(never)]
    fn cut(&mut self, cut: Cut) {
        match cut {
            Cut::Stamp(stamp) => self.stamp(stamp),
            Cut::Split(stamps) => self.split(&stamps),
        }
    }

    #[inline(never)]
    fn stamp(&mut self, stamp: Stamp) {
        if let Some(((set, index), real)) = self.pass.query(&stamp).zip(self.inner.as_mut()) {
            real.write_timestamp(&set, index);
        }
        self.nudge();
    }

    #[inline]
    fn nudge(&mut self) {
        if let Some((set, real)) = self.pass.nudges.as_ref().zip(self.inner.as_mut()) {
            NUDGES.into_iter().for_each(|index| real.write_timestamp(set, index));
        }
    }

    fn split(&mut self, stamps: &PassStamps) {
        let Some(replay) = self.replay.take() else { return };
        // A query must end in the pass in which it began.
        self.stop_counting();
        replay.groups.iter().for_each(|_| self.real().pop_debug_group());
        self.inner = None;
        self.probe_size();
        let next = begin_timed(&lock(&self.pass.encoding), replay.label.as_deref(), stamps);
        replay.restore(self.inner.insert(next));
        self.replay = Some(replay);
        self.nudge();
    }
}

#[inline]
fn begin_timed(
    encoding: &Encoding,
    label: Option<&str>,
    stamps: &PassStamps,
) -> DispatchComputePass {
    encoding.inner.begin_compute_pass(&wgpu::ComputePassDescriptor {
        label,
        timestamp_writes: Some(stamps.compute()),
    })
}

impl Drop for ComputePass {
    #[inline]
    fn drop(&mut self) {
        let this = &mut *self.0;
        let invocations = this.stop_counting();
        let last = this.pass.segments.as_mut().and_then(|segments| segments.end(invocations));
        last.into_iter().for_each(|stamp| this.stamp(stamp));
        if this.arguments.is_some() {
            this.inner = None;
            this.probe_size();
        }
    }
}

impl ComputePassInterface for ComputePass {
    fn set_pipeline(&mut self, pipeline: &DispatchComputePipeline) {
        let watched = pipeline.as_custom::<ComputePipeline>();
        let pipeline = watched.map_or(pipeline, |watched| &watched.inner);
        if self.0.pass.segments.is_some() || self.0.snapshots.is_some() {
            self.0.kernel = watched.map(|watched| watched.id.clone());
            self.0.replay.iter_mut().for_each(|replay| replay.set_pipeline(pipeline));
        }
        #[cfg(feature = "counts")]
        if let Some(counting) = self.0.counting_pass() {
            return counting.set_pipeline(pipeline);
        }
        self.real().set_pipeline(pipeline);
    }

    fn set_bind_group(&mut self, index: u32, group: Option<&DispatchBindGroup>, offsets: &[u32]) {
        self.0.replay.iter_mut().for_each(|replay| replay.set_bind_group(index, group, offsets));
        #[cfg(feature = "counts")]
        if let Some(counting) = self.0.counting_pass() {
            counting.bindings.note_bind_group(index, group, offsets);
        }
        self.real().set_bind_group(index, group, offsets);
    }

    fn set_immediates(&mut self, offset: u32, data: &[u8]) {
        self.0.replay.iter_mut().for_each(|replay| replay.set_immediates(offset, data));
        #[cfg(feature = "counts")]
        if let Some(counting) = self.0.counting_pass() {
            counting.bindings.note_immediates(offset, data);
        }
        self.real().set_immediates(offset, data);
    }

    fn push_debug_group(&mut self, label: &str) {
        self.0.replay.iter_mut().for_each(|replay| replay.groups.push(label.into()));
        self.0.pass.push_group(label);
        self.real().push_debug_group(label);
    }

    fn pop_debug_group(&mut self) {
        self.0.replay.iter_mut().for_each(|replay| drop(replay.groups.pop()));
        self.0.pass.pop_group();
        self.real().pop_debug_group();
    }

    fn dispatch_workgroups(&mut self, x: u32, y: u32, z: u32) {
        self.0.before_dispatch(Some([x, y, z]));
        #[cfg(feature = "counts")]
        if let Some(counting) = self.0.counting_pass() {
            counting.before_work(1, Some([x, y, z]));
        }
        self.0.dispatch(Workgroups::Direct([x, y, z]));
    }

    fn dispatch_workgroups_indirect(&mut self, buffer: &DispatchBuffer, offset: u64) {
        // wgpu validates an indirect size with a kernel of its own, whose invocations our query would
        // include. So the count is abandoned.
        self.0.stop_counting();
        self.0.before_dispatch(None);
        if self.0.splits_kernels && self.0.snapshots.is_none() {
            self.0.learn_size(real(buffer), offset);
        }
        #[cfg(feature = "counts")]
        if let Some(counting) = self.0.counting_pass() {
            counting.before_work(1, None);
        }
        self.0.dispatch(Workgroups::Indirect(real(buffer), offset));
    }

    fn begin_pipeline_statistics_query(&mut self, set: &DispatchQuerySet, index: u32) {
        self.0.stop_counting();
        self.0.user_counts = true;
        self.real().begin_pipeline_statistics_query(set, index);
    }

    fn end_pipeline_statistics_query(&mut self) {
        self.0.stop_counting();
        self.0.user_counts = false;
        self.real().end_pipeline_statistics_query();
    }

    #[cfg(not(wgpu_29))]
    fn transition_resources<'a>(
        &mut self,
        buffers: &mut dyn Iterator<Item = wgpu::BufferTransition<&'a DispatchBuffer>>,
        textures: &mut dyn Iterator<Item = wgpu::TextureTransition<&'a DispatchTextureView>>,
    ) {
        self.real()
            .transition_resources(&mut buffers.map(super::buffer::real_transition), textures);
    }

    forward_to! { real:
        fn insert_debug_marker(label: &str);
        fn write_timestamp(set: &DispatchQuerySet, index: u32);
    }
}

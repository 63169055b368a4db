//! The state that all wrappers of one device share, and the recording of the host's calls to the
//! device.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::facts::Origin;
use super::shaders::{Shaders, hash};
use super::sizes::texel_bytes;
use super::snapshot::Snapshots;
use super::table::Table;
use crate::Reason;
use crate::platform::callbacks::HeldCallbacks;
use crate::platform::clock;
use crate::platform::sync::{Local, lock};
use crate::platform::versions::identity;
use crate::readback::collector::Collector;
use crate::record::filter::FilterMatch;
use crate::record::ledger::Ledger;
use crate::record::log::{HostCall, Parent, Record};
use crate::record::pipeline::{Draws, PipelineId};
use crate::record::recorder::{Recorder, Status, is_recording};
use crate::record::thread;
use crate::record::writer::Writer;
use crate::timeline::{DeviceInfo, HostKind};
use crate::wgpu::{self, custom::*};

/// The profiler's query sets as `DispatchQuerySet`s, which a real encoder needs. wgpu exposes that form
/// only when a set is created, so it is kept then.
#[derive(Default)]
pub(super) struct OwnSets(pub Mutex<Vec<DispatchQuerySet>>);

/// The real objects of the kernel that learns the size of an indirect dispatch.
pub(super) struct SizeProbe {
    pub pipeline: DispatchComputePipeline,
    pub group: DispatchBindGroup,
    pub size: DispatchBuffer,
}

/// A device's link to its profiler.
#[derive(Clone)]
pub(super) struct Link {
    pub collector: Arc<Collector>,
    sets: Arc<OwnSets>,
    /// The probe is made for the first indirect dispatch that is timed. It holds `None` if that failed.
    pub size_probe: Arc<OnceLock<Option<SizeProbe>>>,
}

impl Link {
    #[inline]
    pub fn recorder(&self) -> &Arc<Recorder> {
        &self.collector.recorder
    }

    /// Records a host call that began at `start` and ends now, under the running function.
    pub fn record_host_call(&self, kind: HostKind, subject: Subject, start: u64) {
        let (Subject { label, bytes, key }, end) = (subject, clock::now());
        let mut log = self.recorder().lock();
        if let Some(parent) = host_parent(self.recorder(), &mut log, kind) {
            log.push_with(|| Record::Host {
                parent,
                call: HostCall { kind, label, start, end, bytes, key },
            });
        }
        log.finish();
    }

    /// The real form of one of the profiler's query sets.
    pub fn real_set(&self, set: &wgpu::QuerySet) -> Option<DispatchQuerySet> {
        let wanted = identity(set);
        lock(&self.sets.0).iter().find(|known| identity(known) == wanted).cloned()
    }
}

type LabelAndSize = (Option<Arc<str>>, u64);

/// The runs of draws in a render bundle, each with its pipeline.
pub(super) type BundledDraws = Arc<[(Arc<PipelineId>, Draws)]>;

/// The table entry of a render pipeline. Render pipelines are not wrapped, so they cannot carry it.
#[derive(Clone)]
pub(super) struct KnownRenderPipeline {
    pub id: Arc<PipelineId>,
    /// Whether the pipeline reads the pass's stencil reference or blend constant.
    pub uses_pass_constants: bool,
}

/// The state that all wrappers of one device share. The profiler's own handles have a separate `Watch`.
#[derive(Default)]
pub(crate) struct Watch {
    /// Whether this is the watch of the profiler's own handles. Their use is not recorded, and does not
    /// affect the running call.
    pub(super) is_own: bool,
    /// `None` while the device has no profiler.
    link: Mutex<Option<Arc<Link>>>,
    /// The program's callbacks that are held back until its next poll or submission. The profiler's own
    /// handles share this list with the program's.
    pub(super) callbacks: Arc<HeldCallbacks>,
    /// Whether the program has made a render target or configured a surface. Until then the device
    /// needs no [nudges](crate::record::nudge).
    pub(super) may_render: AtomicBool,
    /// Whether the program has made a storage buffer that the host can map.
    pub(super) has_mappable_storage: AtomicBool,
    /// `None` for the profiler's own handles.
    origin: Option<Arc<Origin>>,
    pub(super) ledger: Arc<Ledger>,
    /// Whether anything was submitted since the last present.
    pub(super) has_submitted: AtomicBool,
    // These tables are filled even while there is no profiler, since one may be attached later.
    pub(super) buffers: Table<LabelAndSize>,
    pub(super) texture_labels: Table<Option<Arc<str>>>,
    pub(super) shaders: Shaders,
    pub(crate) snapshots: Snapshots,
    pub(super) render_pipelines: Table<KnownRenderPipeline>,
    pub(super) bundles: Table<BundledDraws>,
    /// Set in a counting run.
    #[cfg(feature = "counts")]
    pub(super) counter: std::sync::OnceLock<Arc<super::counting::Counter>>,
    /// A query set that is made with the device, for its first profiler. The inner `None` means that
    /// the browser refused the set.
    #[cfg(target_family = "wasm")]
    pub(super) reserve: Mutex<Option<(Option<crate::record::slots::Set>, Arc<OwnSets>)>>,
}

/// Feeds a device's work to a profiler, from [`start`](Self::start) until it is dropped.
pub(crate) struct Watcher {
    pub(super) watch: Local<Weak<Watch>>,
    pub(super) sets: Local<Arc<OwnSets>>,
    /// The id of the recorder that is fed, or 0 before `start`.
    pub(super) recorder: u64,
}

impl Watcher {
    pub fn is_counting(&self) -> bool {
        self.watch.upgrade().is_some_and(|watch| watch.is_counting())
    }

    /// Adds to `info` the facts that are known only for a watched device.
    pub fn describe(&self, adapter: &wgpu::AdapterInfo, info: &mut DeviceInfo) {
        let Some(watch) = self.watch.upgrade() else { return };
        watch.origin.iter().for_each(|origin| origin.describe(adapter, info));
        info.mappable_storage = watch.has_mappable_storage.load(Relaxed);
        info.exact_memory = cfg!(not(target_family = "wasm"));
    }

    pub fn start(&mut self, collector: &Arc<Collector>) {
        self.recorder = collector.recorder.id;
        if let Some(watch) = self.watch.upgrade() {
            #[cfg(target_family = "wasm")]
            if let Some((set, real)) = lock(&watch.reserve).take() {
                lock(&self.sets.0).append(&mut lock(&real.0));
                let common = &mut *collector.recorder.common();
                common.supply.begin_with(&mut common.pool, set);
            }
            // A profiler starts paused only at the level `off`, which does not track memory.
            if !collector.recorder.is_paused() {
                let _ = collector.ledger.set(watch.ledger.clone());
                collector.sweep(true);
            }
            let link = Link {
                collector: collector.clone(),
                sets: (*self.sets).clone(),
                size_probe: Arc::default(),
            };
            let _old = lock(&watch.link).replace(Arc::new(link));
        }
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        if let Some(watch) = self.watch.upgrade() {
            let _link = lock(&watch.link).take_if(|link| link.recorder().id == self.recorder);
        }
    }
}

/// The description of a host call, without its times.
#[derive(Default)]
pub(super) struct Subject {
    pub label: Option<Arc<str>>,
    pub bytes: u64,
    /// Equal for calls that repeat the same work, such as uploads to one place, or 0. A submission
    /// stores a sample of the thread's CPU time here instead.
    pub key: u64,
}

impl Watch {
    pub(super) fn new(origin: Arc<Origin>) -> Self {
        Self { origin: Some(origin), ..Self::default() }
    }

    /// The watch for the profiler's own handles on the same device.
    pub(super) fn own(&self) -> Self {
        Self { is_own: true, callbacks: self.callbacks.clone(), ..Self::default() }
    }

    /// The collector of the device's profiler, even while the profiler is paused.
    pub(super) fn collector(&self) -> Option<Arc<Collector>> {
        lock(&self.link).as_ref().map(|link| link.collector.clone())
    }

    /// Call it after each poll that the program makes.
    pub(super) fn after_poll(&self, _queue_is_empty: bool) {
        #[cfg(not(target_family = "wasm"))]
        if let Some(collector) = self.collector() {
            crate::readback::collect::after_poll(&collector, _queue_is_empty);
        }
    }

    /// Whether the device runs rewritten shaders.
    pub fn is_counting(&self) -> bool {
        #[cfg(feature = "counts")]
        return self.counter.get().is_some();
        #[cfg(not(feature = "counts"))]
        false
    }

    /// Runs and records a present, which ends a frame. Presents with no submission between them, as of
    /// several windows, end only one frame.
    pub(super) fn present(&self, present: impl FnOnce()) {
        let subject = || Subject { label: Some("present".into()), ..Subject::default() };
        self.host_call(HostKind::Surface, subject, || self.callbacks.around(present));
        if self.has_submitted.swap(false, Relaxed)
            && let Some(link) = self.link().filter(|link| !link.recorder().is_paused())
        {
            link.collector.output.mark_present(|| link.recorder().mark());
        }
    }

    pub fn has_profiler(&self) -> bool {
        lock(&self.link).is_some()
    }

    /// The link to the device's profiler. `None` if nothing is recording, if this is the watch of the
    /// profiler's own handles, or if the device has no profiler. In the last case it also marks the
    /// running calls as quiet, so that they leave no empty span with another device's profiler.
    #[inline(always)]
    pub(super) fn link(&self) -> Option<Arc<Link>> {
        if !is_recording() || self.is_own {
            return None;
        }
        let link = lock(&self.link).clone();
        if link.is_none() {
            thread::with(thread::Thread::work_is_elsewhere);
        }
        link
    }

    /// Describes an upload of `size` texels.
    pub(super) fn texture_upload(
        &self,
        to: &wgpu::TexelCopyTextureInfo<'_>,
        size: wgpu::Extent3d,
    ) -> Subject {
        let texture = super::texture::real_handle(to.texture);
        Subject {
            label: self.texture_labels.get(texture).flatten(),
            bytes: texel_bytes(to.texture.format(), to.aspect, size).unwrap_or(0),
            key: hash((identity(texture), to.mip_level, to.origin)),
        }
    }

    /// Runs one of the program's calls to wgpu, and records it under the running function.
    #[inline(always)]
    pub(super) fn host_call<R>(
        &self,
        kind: HostKind,
        subject: impl FnOnce() -> Subject,
        call: impl FnOnce() -> R,
    ) -> R {
        let Some(link) = self.link() else { return call() };
        let (subject, start) = (subject(), clock::now());
        let result = call();
        link.record_host_call(kind, subject, start);
        result
    }

    /// Begins a host call that ends when the result is dropped, perhaps on another thread.
    pub(super) fn begin_host_call(&self, kind: HostKind, subject: Subject) -> Option<OpenCall> {
        let recorder = self.link()?.recorder().clone();
        let mut log = recorder.lock();
        let parent = host_parent(&recorder, &mut log, kind)?;
        let thread = thread::with(|thread| (thread.key, thread.name.clone()))?;
        log.push(Record::Hold { id: parent.id, pass: 0 });
        drop(log);
        Some(OpenCall { recorder, parent, thread, kind, subject, start: clock::now() })
    }
}

/// The parent span for a host call, or `None` if the call is not recorded.
#[inline(always)]
fn host_parent(recorder: &Arc<Recorder>, log: &mut Writer<'_>, kind: HostKind) -> Option<Parent> {
    let standing = thread::with(|thread| thread.owner(recorder, log))?.standing;
    let recorded = match standing.status {
        Status::Recorded => true,
        Status::Undecided if standing.span.stream != 0 => true,
        Status::Undecided => {
            recorder.policy.filter.judge([], None) == FilterMatch::Wanted && log.samples(kind)
        }
        Status::Skipped(_) => false,
    };
    let is_hidden = standing.status == Status::Skipped(Reason::Paused) || standing.span.stream != 0;
    if is_hidden && kind == HostKind::Submit {
        log.note_unprofiled();
    }
    recorded.then_some(standing.span)
}

/// A host call that is recorded when this is dropped.
pub(super) struct OpenCall {
    recorder: Arc<Recorder>,
    parent: Parent,
    /// The key and the name of the thread that began the call.
    thread: (u32, Arc<str>),
    kind: HostKind,
    subject: Subject,
    start: u64,
}

impl Drop for OpenCall {
    fn drop(&mut self) {
        let (Subject { label, bytes, key }, end) =
            (std::mem::take(&mut self.subject), clock::now());
        let call = HostCall { kind: self.kind, label, start: self.start, end, bytes, key };
        let mut log = self.recorder.lock();
        log.sign(self.thread.0, &self.thread.1);
        log.push(Record::Host { parent: self.parent, call });
        log.push(Record::Release { id: self.parent.id });
        log.finish();
    }
}

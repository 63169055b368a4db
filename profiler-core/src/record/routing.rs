//! Decides which profiler, if any, a piece of work is for.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};

use super::lane::Lane;
use super::thread;
use crate::compat::{DeviceKey, same_device};
use crate::host::lock;
use crate::shared::{Shared, Stream};
use crate::{AttachError, Reason};

static ATTACHED: Mutex<Vec<Arc<Shared>>> = Mutex::new(Vec::new());

/// Changes with [`ATTACHED`], so that threads can keep a copy of it.
static GENERATION: AtomicU64 = AtomicU64::new(1);

/// The profilers that are not paused, plus the isolated recordings in progress.
static RECORDERS: AtomicUsize = AtomicUsize::new(0);

/// Whether any profiler may want to hear of a call. This load is all that a hook costs when not.
#[inline(always)]
pub(crate) fn is_recording() -> bool {
    RECORDERS.load(Relaxed) != 0
}

pub(crate) fn count_recorder(added: bool) {
    if added {
        RECORDERS.fetch_add(1, Relaxed);
    } else {
        RECORDERS.fetch_sub(1, Relaxed);
    }
}

pub(crate) fn attach(shared: &Arc<Shared>) -> Result<(), AttachError> {
    let mut attached = lock(&ATTACHED);
    let here = || attached.iter().filter(|other| other.is_on_this_thread());
    let same = |other: &Arc<Shared>| {
        shared.gpu().zip(other.gpu()).is_some_and(|(a, b)| same_device(&a.device, &b.device))
    };
    if here().any(same) {
        return Err(AttachError::AlreadyAttached);
    }
    // This outlasts the other profiler, since its device may well stay in use without it.
    for other in here() {
        other.has_company.store(true, Relaxed);
        shared.has_company.store(true, Relaxed);
    }
    attached.push(shared.clone());
    GENERATION.fetch_add(1, Release);
    Ok(())
}

pub(crate) fn detach(shared: &Arc<Shared>) {
    lock(&ATTACHED).retain(|other| !Arc::ptr_eq(other, shared));
    GENERATION.fetch_add(1, Release);
}

/// An index into a thread's lanes.
pub(crate) type LaneIx = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    To(LaneIx),
    /// The device has no profiler.
    Elsewhere,
    Ambiguous,
}

/// What a thread has said of the work that it encodes.
#[derive(Clone, Default)]
pub(crate) enum Bound {
    #[default]
    Unsaid,
    To(Arc<Shared>, Arc<Stream>),
    Unprofiled,
}

/// A thread's view of the profilers.
#[derive(Default)]
pub(crate) struct Router {
    /// Indices stay good while a call runs on the thread.
    pub lanes: Vec<LaneRef>,
    profilers: Vec<Arc<Shared>>,
    generation: u64,
    bound: Bound,
    /// The last answer that named a lane.
    last: Option<(Option<DeviceKey>, LaneIx)>,
    /// Some lane may be of no more use to this thread.
    untidy: bool,
}

pub(crate) struct LaneRef {
    pub lane: Arc<Lane>,
    /// It came with a call from another thread, and takes no top-level calls of this one.
    borrowed: bool,
}

impl Router {
    #[inline(always)]
    fn refresh(&mut self) {
        let generation = GENERATION.load(Acquire);
        if generation != self.generation {
            self.copy_profilers(generation);
        }
    }

    #[cold]
    fn copy_profilers(&mut self, generation: u64) {
        self.profilers =
            lock(&ATTACHED).iter().filter(|shared| shared.is_on_this_thread()).cloned().collect();
        (self.generation, self.last, self.untidy) = (generation, None, true);
    }

    pub fn bind(&mut self, mut bound: Bound) -> Bound {
        // A binding of the user's must not take spans out of one of our tools' recordings.
        if let (Bound::To(shared, stream), Bound::To(known, outer)) = (&mut bound, &self.bound)
            && Arc::ptr_eq(shared, known)
            && !stream.isolated
        {
            *stream = outer.clone();
        }
        (self.last, self.untidy) = (None, true);
        std::mem::replace(&mut self.bound, bound)
    }

    /// Puts back what [`bind`](Self::bind) returned.
    pub fn restore(&mut self, bound: Bound) {
        (self.last, self.untidy, self.bound) = (None, true, bound);
    }

    pub fn is_bound_to(&self, shared: &Arc<Shared>) -> bool {
        matches!(&self.bound, Bound::To(bound, _) if Arc::ptr_eq(bound, shared))
    }

    /// This thread's own lane for work on `device`, which is `None` where wgpu does not say.
    #[inline(always)]
    pub fn route(&mut self, device: Option<DeviceKey>) -> Route {
        self.refresh();
        match self.last {
            Some((known, lane))
                if known == device && (device.is_some() || self.may_assume(lane)) =>
            {
                Route::To(lane)
            }
            _ => self.route_anew(device),
        }
    }

    /// Whether work on an unknown device can go to this lane.
    #[inline(always)]
    fn may_assume(&self, lane: LaneIx) -> bool {
        matches!(self.bound, Bound::To(..))
            || !self.lanes[lane].lane.shared.has_company.load(Relaxed)
    }

    #[cold]
    fn route_anew(&mut self, device: Option<DeviceKey>) -> Route {
        let main = |shared: &Arc<Shared>| (shared.clone(), shared.stream.clone());
        let (shared, stream) = match (&self.bound, device, &self.profilers[..]) {
            (Bound::Unprofiled, ..) | (_, _, []) => return Route::Elsewhere,
            (Bound::To(shared, stream), ..) if device.is_none() || device == shared.device_key => {
                (shared.clone(), stream.clone())
            }
            (_, Some(_), profilers) => {
                let Some(shared) = profilers.iter().find(|shared| shared.device_key == device)
                else {
                    for shared in
                        profilers.iter().filter(|shared| !shared.has_company.load(Relaxed))
                    {
                        shared.has_company.store(true, Relaxed);
                    }
                    return Route::Elsewhere;
                };
                main(shared)
            }
            (_, None, [only]) if !only.has_company.load(Relaxed) => main(only),
            _ => return Route::Ambiguous,
        };
        if shared.is_detached() {
            return Route::Elsewhere;
        }
        let lane = self.own_lane(&shared, &stream);
        self.last = Some((device, lane));
        Route::To(lane)
    }

    fn own_lane(&mut self, shared: &Arc<Shared>, stream: &Arc<Stream>) -> LaneIx {
        let own = |known: &LaneRef| !known.borrowed && Arc::ptr_eq(&known.lane.stream, stream);
        self.lanes.iter().position(own).unwrap_or_else(|| {
            self.lanes.push(LaneRef { lane: shared.add_lane(stream), borrowed: false });
            self.lanes.len() - 1
        })
    }

    /// This thread's lanes for all the work that it might encode now.
    pub fn all_lanes(&mut self) -> Vec<LaneIx> {
        self.refresh();
        let stream_of = |shared: &Arc<Shared>| match &self.bound {
            Bound::To(bound, stream) if Arc::ptr_eq(bound, shared) => stream.clone(),
            _ => shared.stream.clone(),
        };
        let streams: Vec<_> =
            self.profilers.iter().map(|shared| (shared.clone(), stream_of(shared))).collect();
        streams.iter().map(|(shared, stream)| self.own_lane(shared, stream)).collect()
    }

    /// The lane for a call or event that touched no device, where one is the natural choice.
    pub fn likely_lane(&mut self) -> Option<LaneIx> {
        self.refresh();
        match (self.last, &self.bound, &self.profilers[..]) {
            (Some((_, lane)), ..) => Some(lane),
            (_, Bound::Unsaid, [only]) => {
                let only = only.clone();
                Some(self.own_lane(&only, &only.stream))
            }
            _ => match self.route(None) {
                Route::To(lane) => Some(lane),
                _ => None,
            },
        }
    }

    /// Tells every profiler of a call or pass that might have been its own.
    #[cold]
    pub fn count_ambiguous(&mut self) {
        for lane in self.all_lanes() {
            let lane = &self.lanes[lane].lane;
            if !lane.is_paused() {
                lane.lock().skip(Reason::AmbiguousDevice);
            }
        }
    }

    /// The index of a lane that came with a call from elsewhere.
    pub fn borrow(&mut self, lane: &Arc<Lane>) -> LaneIx {
        self.lanes.iter().position(|known| Arc::ptr_eq(&known.lane, lane)).unwrap_or_else(|| {
            self.untidy = true;
            self.lanes.push(LaneRef { lane: lane.clone(), borrowed: true });
            self.lanes.len() - 1
        })
    }

    /// Lets go of borrowed and ended lanes, which changes indices: returns whether it did.
    #[inline(always)]
    pub fn tidy(&mut self) -> bool {
        self.untidy && self.drop_spent_lanes()
    }

    #[cold]
    fn drop_spent_lanes(&mut self) -> bool {
        self.untidy = false;
        let before = self.lanes.len();
        self.lanes.retain(|known| !known.borrowed && !known.lane.stream.is_closed());
        let changed = self.lanes.len() != before;
        if changed {
            self.last = None;
        }
        changed
    }
}

/// Says which device this thread's work is for, until it is dropped. From [`Profiler::bind`] and
/// [`unprofiled`].
///
/// It belongs to the thread, so do not hold it across an `await`.
///
/// [`Profiler::bind`]: crate::Profiler::bind
#[must_use = "the binding ends when this is dropped"]
pub struct Binding {
    previous: Bound,
    on_one_thread: PhantomData<*const ()>,
}

impl Binding {
    pub(crate) fn new(bound: Bound) -> Self {
        let previous = thread::with(|thread| thread.router.bind(bound)).unwrap_or_default();
        Self { previous, on_one_thread: PhantomData }
    }
}

impl Drop for Binding {
    fn drop(&mut self) {
        thread::with(|thread| thread.router.restore(std::mem::take(&mut self.previous)));
    }
}

impl std::fmt::Debug for Binding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Binding").finish_non_exhaustive()
    }
}

/// Leaves all work that this thread encodes untouched, until the guard is dropped.
///
/// On wgpu 30, hold it while annotated functions encode for a device that has no profiler.
pub fn unprofiled() -> Binding {
    Binding::new(Bound::Unprofiled)
}

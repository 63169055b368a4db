//! What each thread keeps: its running calls, and the profiler that it is bound to.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::log::StreamId;
use super::recorder::{Recorder, Standing};
use super::site::Callsite;
use super::writer::Writer;
use crate::platform::sync::Apart;
use crate::timeline::Work;

/// A running call.
pub(crate) struct Frame {
    pub site: &'static Callsite,
    /// The type name of a closure inside the function, which shows the function's generic arguments.
    pub generics: &'static str,
    /// Identifies the call among those of all threads. A `late` call's token is unique only on its
    /// thread.
    pub token: u64,
    pub start: u64,
    /// The name that was computed for this call, which replaces the site's.
    pub name: Option<String>,
    pub work: Work,
    /// Whether the call began before recording did.
    pub late: bool,
    /// If set, the call leaves no span unless it has work.
    pub quiet: bool,
    /// Whether this is a run of one of the function's closures. If exactly one call of the function is
    /// published, the closure's work goes to that call's span.
    pub closure: bool,
    /// Whether other threads' work may belong to the call.
    pub published: bool,
    /// The functions that the call has passed its encoder to. A function that is annotated removes its
    /// name when it begins.
    pub handed_to: [Option<&'static str>; 2],
    /// The call's place with its first recorder. A call has no device of its own, so it is placed with
    /// the recorder of each device that it has work for. Further places are in `more_places`.
    pub place: Option<Place>,
    pub more_places: Vec<Place>,
}

/// One thread's own reference to a recorder. If all threads cloned the recorder's `Arc`, they would
/// contend for its reference count.
pub(crate) type Held = Arc<Apart<Arc<Recorder>>>;

/// This thread's `Held` reference to each recorder that it has used.
#[derive(Default)]
pub(crate) struct Recorders(Vec<Held>);

impl Recorders {
    #[inline]
    pub fn hold(&mut self, recorder: &Arc<Recorder>) -> Held {
        let known = self.0.iter().find(|known| Arc::ptr_eq(&known.0, recorder));
        known.cloned().unwrap_or_else(|| self.add(recorder))
    }

    #[cold]
    fn add(&mut self, recorder: &Arc<Recorder>) -> Held {
        let new = Arc::new(Apart(recorder.clone()));
        self.0.retain(|known| !known.is_detached());
        self.0.push(new.clone());
        new
    }
}

/// A call's state in one recorder.
pub(crate) struct Place {
    pub recorder: Held,
    pub standing: Standing,
    /// Whether this call opened `standing.span`, and so must end it.
    pub opened: bool,
}

impl Frame {
    #[inline]
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        self.place.iter().chain(&self.more_places)
    }

    #[inline]
    pub fn standing(&self, recorder: &Recorder) -> Option<Standing> {
        let place = self.places().find(|place| std::ptr::eq(&*place.recorder.0, recorder));
        place.map(|place| place.standing)
    }

    /// Adds a place to a frame that already has one, and drops places whose recorders are detached.
    #[cold]
    pub fn add_place(&mut self, place: Place) {
        self.more_places.retain(|known| !known.recorder.is_detached());
        match self.place.as_mut().filter(|first| first.recorder.is_detached()) {
            Some(first) => *first = place,
            None => self.more_places.push(place),
        }
    }

    /// Whether the call may have work that no hook saw: it passed its encoder to a function without the
    /// attribute, or has no hooks itself.
    pub fn is_unbracketed(&self) -> bool {
        self.handed_to != [None; 2] || self.site.has(Callsite::UNHOOKED)
    }
}

/// Where a thread's work goes.
#[derive(Clone, Default)]
pub(crate) enum Routing {
    /// Work goes to the profiler of its device.
    #[default]
    Free,
    /// Work is not recorded.
    Nowhere,
    /// Work on an unknown device goes to `recorder`. The spans in `recorder` go to `stream`. For a
    /// tool's stream, `kernels` overrides the recorder's setting.
    To { recorder: Arc<Recorder>, stream: StreamId, kernels: bool },
}

pub(crate) struct Thread {
    pub frames: Vec<Frame>,
    /// How many frames were on the stack when the running tool began, or 0 outside a tool. The tool
    /// ignores those frames, so that its own calls are top-level.
    pub floor: usize,
    pub routing: Routing,
    /// Identifies the thread in logs and timelines. It is never 0.
    pub key: u32,
    /// The thread's name, or `thread <key>` if it has none.
    pub name: Arc<str>,
    pub is_named: bool,
    /// Strings to reuse for `Frame::name`.
    pub spare_names: Vec<String>,
    /// Caches the only attached recorder. It is valid while `recorder::changes()` equals the stored
    /// number.
    pub only_recorder: (u32, Option<Arc<Recorder>>),
    pub recorders: Recorders,
    last_token: u64,
}

// The `Rc` lets `with` run its closure outside `try_with`, so that the closure can be inlined.
thread_local!(static THREAD: Rc<RefCell<Thread>> = Rc::new(RefCell::new(Thread::new())));

/// Runs `work` on this thread's state. Returns `None` if the thread is ending, or if the state is
/// already borrowed.
#[inline(always)]
pub(crate) fn with<R>(work: impl FnOnce(&mut Thread) -> R) -> Option<R> {
    let thread = THREAD.try_with(Rc::clone).ok()?;
    Some(work(&mut *thread.try_borrow_mut().ok()?))
}

/// The start of a thread's range of tokens. The top bit stays clear, since it marks a dormant call's
/// token.
fn first_token(thread: u32) -> u64 {
    u64::from(thread % ((1 << 23) - 1) + 1) << 40
}

impl Thread {
    fn new() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        let key = NEXT.fetch_add(1, Relaxed);
        let name = std::thread::current().name().map(Arc::from);
        Self {
            frames: Vec::new(),
            floor: 0,
            routing: Routing::Free,
            key,
            is_named: name.is_some(),
            name: name.unwrap_or_else(|| format!("thread {key}").into()),
            spare_names: Vec::new(),
            only_recorder: (0, None),
            recorders: Recorders::default(),
            last_token: first_token(key),
        }
    }

    #[inline]
    pub fn new_token(&mut self) -> u64 {
        self.last_token += 1;
        self.last_token
    }

    /// The innermost running call, ignoring the frames below `floor`.
    #[inline]
    pub fn top(&mut self) -> Option<&mut Frame> {
        self.frames.get_mut(self.floor..)?.last_mut()
    }

    /// The running call's token, or 0.
    #[inline]
    pub fn token(&mut self) -> u64 {
        self.top().map_or(0, |frame| frame.token)
    }

    /// Logs that the next records come from this thread, unless the log says so already.
    #[inline]
    pub fn sign(&self, log: &mut Writer<'_>) {
        if log.thread != self.key {
            log.sign(self.key, &self.name);
        }
    }
}

/// Holds a thread's [binding](crate::Profiler::bind) until it is dropped.
#[must_use = "the binding ends when this is dropped"]
pub struct Binding {
    previous: Routing,
    /// Makes the guard `!Send`, since it restores the routing of the thread that created it.
    _local: std::marker::PhantomData<*const ()>,
}

impl Binding {
    pub(crate) fn new(routing: Routing) -> Self {
        let previous = with(|thread| std::mem::replace(&mut thread.routing, routing));
        Self { previous: previous.unwrap_or_default(), _local: std::marker::PhantomData }
    }
}

impl Drop for Binding {
    fn drop(&mut self) {
        with(|thread| std::mem::swap(&mut thread.routing, &mut self.previous));
    }
}

impl std::fmt::Debug for Binding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Binding").finish_non_exhaustive()
    }
}

/// Records nothing that this thread encodes, until the guard is dropped.
pub fn unprofiled() -> Binding {
    Binding::new(Routing::Nowhere)
}

#[cfg(test)]
#[test]
fn a_late_threads_tokens_are_neither_dormant_nor_reserved() {
    for thread in [1, (1 << 23) - 2, (1 << 23) - 1, 1 << 23, u32::MAX] {
        assert!((1 << 40..1 << 63).contains(&first_token(thread)));
    }
}

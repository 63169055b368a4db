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
    /// The name of a type inside the function, which shows its generic arguments.
    pub generics: &'static str,
    /// Tells it from every other call, on any thread.
    pub token: u64,
    pub start: u64,
    pub name: Option<String>,
    pub work: Work,
    /// It began before recording did.
    pub late: bool,
    /// It leaves no span unless it has work.
    pub quiet: bool,
    /// It is a closure of the function, which stands for a running call of it if there is just one.
    pub closure: bool,
    /// Other threads' work may belong to it.
    pub published: bool,
    /// The functions that it has handed its encoder to, and that have not turned out to be annotated.
    pub handed_to: [Option<&'static str>; 2],
    /// A call has no device of its own, so it is placed with each whose work it meets.
    pub place: Option<Place>,
    pub more_places: Vec<Place>,
}

/// One thread's reference to a recorder. Threads that cloned the same one would wait for each other.
pub(crate) type Held = Arc<Apart<Arc<Recorder>>>;

/// The recorders that a thread has met.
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

pub(crate) struct Place {
    pub recorder: Held,
    pub standing: Standing,
    /// Whether the span is this call's own.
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

    /// For one that has a place already.
    #[cold]
    pub fn add_place(&mut self, place: Place) {
        self.more_places.retain(|known| !known.recorder.is_detached());
        match self.place.as_mut().filter(|first| first.recorder.is_detached()) {
            Some(first) => *first = place,
            None => self.more_places.push(place),
        }
    }

    /// Whether it handed its encoder to code that the attribute cannot see.
    pub fn is_unbracketed(&self) -> bool {
        self.handed_to != [None; 2] || self.site.has(Callsite::UNHOOKED)
    }
}

/// Where a thread's work goes.
#[derive(Clone, Default)]
pub(crate) enum Routing {
    /// To the profiler of its device.
    #[default]
    Free,
    Nowhere,
    /// To this one where the device is not known, and there to this stream.
    To {
        recorder: Arc<Recorder>,
        stream: StreamId,
        kernels: bool,
    },
}

pub(crate) struct Thread {
    pub frames: Vec<Frame>,
    /// The frames below this are outside one of our own tools, whose calls are top-level ones.
    pub floor: usize,
    pub routing: Routing,
    pub key: u32,
    /// Its own name, or else one that has its key in it.
    pub name: Arc<str>,
    pub is_named: bool,
    /// Buffers for computed names.
    pub spare_names: Vec<String>,
    /// The recorder, if there was just one after so many changes to the list of them.
    pub only_recorder: (u32, Option<Arc<Recorder>>),
    pub recorders: Recorders,
    last_token: u64,
}

// The `Rc` lets the work run outside `try_with`, and so be inlined into its caller.
thread_local!(static THREAD: Rc<RefCell<Thread>> = Rc::new(RefCell::new(Thread::new())));

/// `None` on a thread that is ending.
#[inline(always)]
pub(crate) fn with<R>(work: impl FnOnce(&mut Thread) -> R) -> Option<R> {
    let thread = THREAD.try_with(Rc::clone).ok()?;
    Some(work(&mut *thread.try_borrow_mut().ok()?))
}

/// The top bit stays clear, since it marks a dormant call's token.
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

    /// The running call, unless that is outside the tool that is running.
    #[inline]
    pub fn top(&mut self) -> Option<&mut Frame> {
        self.frames.get_mut(self.floor..)?.last_mut()
    }

    /// The running call's token, or 0.
    #[inline]
    pub fn token(&mut self) -> u64 {
        self.top().map_or(0, |frame| frame.token)
    }

    /// Says that the next records are this thread's.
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
    /// It belongs to its thread.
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

//! A thread's stack of running calls, and how they enter a lane's ledger.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::filter::Verdict;
use super::frame::{Frame, Origin, Place, Standing};
use super::lane::{Lane, LaneState};
use super::leaf::Leaf;
use super::ledger::Opening;
use super::pass::OpenedPass;
use super::paths::Key;
use super::routing::{LaneIx, Route, Router};
use super::{dormant, workers};
use crate::compat::DeviceKey;
use crate::registry::Callsite;
use crate::resolve::Ticket;
use crate::{Reason, SpanKind, host};

thread_local! {
    static THREAD: RefCell<Thread> = RefCell::new(Thread::new());
}

/// Runs `use_it` on this thread's state, unless that is in use or the thread is ending. No code of
/// the user's may run inside. Every call that began while recording has a frame by then.
#[inline(always)]
pub(crate) fn with<R>(use_it: impl FnOnce(&mut Thread) -> R) -> Option<R> {
    with_leaf(|thread| {
        thread.frame_leaf();
        use_it(thread)
    })
}

/// The same, for the few hooks that know that the innermost call may be a leaf.
#[inline(always)]
pub(crate) fn with_leaf<R>(use_it: impl FnOnce(&mut Thread) -> R) -> Option<R> {
    THREAD.try_with(|thread| Some(use_it(&mut *thread.try_borrow_mut().ok()?))).ok().flatten()
}

pub(crate) struct Thread {
    /// The innermost running call, for as long as it needs no frame.
    pub leaf: Option<Leaf>,
    pub stack: Stack,
    pub router: Router,
    /// The pass that an annotated function opened last.
    pub last_pass: Option<OpenedPass>,
    /// The ticket that the pass now being opened is to carry.
    pub ticket: Option<Ticket>,
    /// Encoders on which a pass may still be open, where wgpu cannot be asked.
    pub held_open: Vec<u64>,
    /// A buffer for the next computed name.
    pub spare_name: String,
    /// The lane of the pass now being opened should hand its spans on.
    pub overflowing: bool,
    next_token: u64,
}

pub(crate) struct Stack {
    pub thread: u32,
    /// The running calls are `frames[..depth]`.
    pub frames: Vec<Frame>,
    pub depth: usize,
    /// The calls below this depth are no parents: an isolated recording hides them.
    pub floor: usize,
}

/// The token of a frame that was woken at this depth. Other tokens carry a thread's number.
#[inline(always)]
pub(crate) fn woken_token(depth: usize) -> u64 {
    depth as u64
}

#[inline(always)]
pub(crate) fn woken_depth(token: u64) -> Option<usize> {
    u32::try_from(token).ok().map(|depth| depth as usize)
}

impl Thread {
    fn new() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        let thread = NEXT.fetch_add(1, Relaxed);
        Self {
            leaf: None,
            stack: Stack { thread, frames: Vec::new(), depth: 0, floor: 0 },
            router: Router::default(),
            last_pass: None,
            ticket: None,
            held_open: Vec::new(),
            spare_name: String::new(),
            overflowing: false,
            next_token: u64::from(thread) << 32,
        }
    }

    /// Gives frames to the calls that began before recording did.
    #[inline(always)]
    pub fn wake(&mut self) {
        if dormant::any_unwoken() {
            self.wake_all();
        }
    }

    #[cold]
    fn wake_all(&mut self) {
        dormant::wake(|site, depth| {
            self.stack.push(site, woken_token(depth), Origin::Woken, host::now());
            workers::publish(self);
        });
    }

    #[inline(always)]
    pub fn new_token(&mut self) -> u64 {
        self.next_token += 1;
        self.next_token
    }

    #[inline(always)]
    pub fn enter(&mut self, site: &'static Callsite, origin: Origin) -> &mut Frame {
        let token = self.expect_call(site);
        self.stack.push(site, token, origin, host::now())
    }

    /// Gets ready for a call of `site`, and returns its token.
    #[inline(always)]
    pub fn expect_call(&mut self, site: &'static Callsite) -> u64 {
        self.wake();
        if self.stack.depth == 0 && self.router.tidy() {
            self.last_pass = None;
        }
        if let Some(caller) = self.stack.top() {
            caller.handed_to.take_if(|(callee, _)| *callee == site.source.ident);
        }
        self.new_token()
    }

    /// Ends the call with this token, and any scope that was left open inside it.
    pub fn exit(&mut self, token: u64) {
        if let Some(at) = self.stack.position(token) {
            while self.stack.depth > at {
                self.close_top();
            }
        }
    }

    fn close_top(&mut self) {
        let at = self.stack.depth - 1;
        let frame = &mut self.stack.frames[at];
        frame.settle_hand_off();
        if let Some(key) = frame.published {
            workers::withdraw(key);
        }
        if frame.places.is_empty() {
            self.place_idle_call();
        }
        let (frame, callers) = (&self.stack.frames[at], &self.stack.frames[..at]);
        for &place in &frame.places {
            self.router.lanes[place.lane].lane.end_call(frame, callers, place);
        }
        self.stack.depth = at;
    }

    /// Finds a profiler for a call that is ending without having touched any profiler's device.
    #[cold]
    fn place_idle_call(&mut self) {
        let running = self.stack.running();
        let Some((frame, callers)) = running.split_last_mut() else { return };
        if frame.gap == Some(Reason::AmbiguousDevice) {
            callers
                .last_mut()
                .into_iter()
                .for_each(|caller| caller.add_gap(Reason::AmbiguousDevice));
            self.router.count_ambiguous();
        } else if frame.worked_elsewhere {
            callers.last_mut().into_iter().for_each(|caller| caller.worked_elsewhere = true);
        } else if matches!(frame.origin, Origin::Call | Origin::Woken) {
            let Some(index) = self.stack.callers_lane().or_else(|| self.router.likely_lane())
            else {
                return;
            };
            let lane = &self.router.lanes[index].lane;
            if !lane.is_paused() {
                self.stack.place(index, lane, &mut lane.lock(), false);
            }
        }
    }

    /// Ties a call that is being suspended to its caller, who may be gone when it ends.
    pub fn place_under_caller(&mut self) {
        if let Some(index) = self.stack.callers_lane() {
            let lane = &self.router.lanes[index].lane;
            self.stack.place(index, lane, &mut lane.lock(), false);
        }
    }

    /// Runs `hook` with a frame of `site` on the stack. There is none yet in a closure or async
    /// block that runs away from its function.
    #[inline(always)]
    pub fn in_call<R>(&mut self, site: &'static Callsite, hook: impl FnOnce(&mut Self) -> R) -> R {
        self.wake();
        let joined = workers::join(self, site);
        let result = hook(self);
        if let Some(token) = joined {
            self.exit(token);
        }
        result
    }

    /// The lane in which the running call records work on `device`. Where there is none, the
    /// call's frame notes why.
    #[inline(always)]
    pub fn lane_for(&mut self, device: Option<DeviceKey>) -> Result<LaneIx, Route> {
        let route = self.router.route(device);
        self.lane_on(route)
    }

    #[inline(always)]
    pub fn lane_on(&mut self, route: Route) -> Result<LaneIx, Route> {
        match route {
            Route::To(own) if !self.router.lanes[own].lane.is_paused() => {
                return Ok(self.lane_of_tree(own));
            }
            Route::Ambiguous => self
                .stack
                .top()
                .into_iter()
                .for_each(|frame| frame.add_gap(Reason::AmbiguousDevice)),
            _ => self.stack.top().into_iter().for_each(|frame| frame.worked_elsewhere = true),
        }
        Err(route)
    }

    /// The lane that holds the running call's tree, which differs from the thread's `own` where a
    /// call came from another thread.
    #[inline(always)]
    pub fn lane_of_tree(&mut self, own: LaneIx) -> LaneIx {
        let lanes = &self.router.lanes;
        if lanes.len() == 1 {
            return own;
        }
        let same_profiler = |index: &LaneIx| {
            *index == own || Arc::ptr_eq(&lanes[*index].lane.shared, &lanes[own].lane.shared)
        };
        let places = self.stack.running().iter().rev().flat_map(|frame| &frame.places);
        places.map(|place| place.lane).find(same_profiler).unwrap_or(own)
    }
}

impl Stack {
    #[inline(always)]
    pub fn running(&mut self) -> &mut [Frame] {
        &mut self.frames[self.floor.min(self.depth)..self.depth]
    }

    #[inline(always)]
    pub fn top(&mut self) -> Option<&mut Frame> {
        self.running().last_mut()
    }

    /// The lane of the innermost running call that has one.
    pub fn callers_lane(&mut self) -> Option<LaneIx> {
        self.running().iter().rev().find_map(|frame| Some(frame.places.first()?.lane))
    }

    /// The innermost running call of `site`.
    pub fn call_of(&mut self, site: &'static Callsite) -> Option<&mut Frame> {
        self.running().iter_mut().rev().find(|frame| std::ptr::eq(frame.site, site))
    }

    #[inline(always)]
    pub fn position(&self, token: u64) -> Option<usize> {
        self.frames[..self.depth].iter().rposition(|frame| frame.token == token)
    }

    #[inline(always)]
    pub fn push(
        &mut self,
        site: &'static Callsite,
        token: u64,
        origin: Origin,
        start: u64,
    ) -> &mut Frame {
        if self.depth == self.frames.len() {
            self.frames.push(Frame::new(site));
        }
        self.depth += 1;
        let frame = &mut self.frames[self.depth - 1];
        frame.reset(site, token, origin, start);
        frame
    }

    /// How the running call stands in a lane. It is entered there now if need be, after its callers.
    #[inline(always)]
    pub fn place(
        &mut self,
        index: LaneIx,
        lane: &Lane,
        state: &mut LaneState,
        tentative: bool,
    ) -> Standing {
        let thread = self.thread;
        let running = self.running();
        let (mut from, mut standing) = (running.len(), Standing::Outside);
        while from > 0 {
            if let Some(known) = running[from - 1].standing(index) {
                standing = known;
                break;
            }
            from -= 1;
        }
        for at in from..running.len() {
            standing = enter_lane(&running[..=at], standing, lane, state, thread, tentative);
            running[at].places.push(Place { lane: index, standing });
        }
        standing
    }
}

impl Lane {
    #[inline(always)]
    fn end_call(&self, frame: &Frame, callers: &[Frame], place: Place) {
        // Before the lock, which a readback may hold for long. A call that leaves no span needs no clock.
        let now = if matches!(place.standing, Standing::Recorded(_)) { host::now() } else { 0 };
        let mut state = self.lock();
        match place.standing {
            Standing::Recorded(node) => {
                let since = if frame.origin == Origin::Woken { 0 } else { frame.host_start };
                let paused = self.shared.was_paused_since(since) && !self.stream.isolated;
                if let Some(reason) = frame.gap.or(paused.then_some(Reason::Paused)) {
                    state.ledger.add_gap(node, reason);
                }
                if frame.origin == Origin::Worker {
                    state.ledger.release(node);
                } else {
                    state.ledger.close(node, now, in_bracket(callers));
                }
            }
            _ if frame.origin == Origin::Worker => {}
            Standing::Outside => state.skip(Reason::Filtered),
            Standing::Skipped(reason) => state.skip(reason),
        }
        if state.has_many_spans() {
            drop(state);
            self.shared.hand_on(self);
        }
    }
}

/// Whether one of these calls times all that is encoded now.
#[inline(always)]
pub(crate) fn in_bracket(frames: &[Frame]) -> bool {
    frames.iter().any(|frame| frame.open_brackets > 0)
}

/// Applies the filter and sampling to the last of these calls, and gives it a node if it passes.
#[inline(always)]
fn enter_lane(
    calls: &[Frame],
    caller: Standing,
    lane: &Lane,
    state: &mut LaneState,
    thread: u32,
    tentative: bool,
) -> Standing {
    let frame = &calls[calls.len() - 1];
    let parent = match caller {
        Standing::Recorded(node) => Some(node),
        Standing::Outside => None,
        Standing::Skipped(_) => return caller,
    };
    if state.closed {
        return Standing::Outside;
    }
    let settings = &lane.shared.settings;
    let parent_path = parent.and_then(|node| state.ledger.call(node)).map(|(path, _)| path);
    let known = state.paths.get(
        Key { parent: parent_path, kind: SpanKind::Function, site: frame.site, name: &frame.name },
        &settings.filter,
    );
    if !lane.stream.isolated {
        match (known.verdict, parent) {
            (Verdict::Unwanted, _) => {
                parent
                    .filter(|_| !in_bracket(calls))
                    .into_iter()
                    .for_each(|node| state.ledger.add_gap(node, Reason::Filtered));
                return Standing::Skipped(Reason::Filtered);
            }
            (Verdict::Neutral, None) => return Standing::Outside,
            // Each site counts for itself, or functions that take turns could miss every sample.
            (Verdict::Wanted, None) if lane.sample_one_in > 1 => {
                let left = state
                    .countdowns
                    .entry(std::ptr::from_ref(frame.site).addr() as u64)
                    .or_insert(0);
                let due = *left == 0;
                *left = if due { lane.sample_one_in - 1 } else { *left - 1 };
                if !due {
                    return Standing::Skipped(Reason::NotSampled);
                }
            }
            _ => {}
        }
    }
    let path = known.path.clone();
    if !state.was_last_used_by(thread) {
        note_thread(state, thread);
    }
    let id = state.take_ids(1, &lane.shared);
    let (host_start, work) = (frame.host_start, &frame.work);
    Standing::Recorded(state.ledger.open(Opening {
        id,
        parent,
        path,
        thread,
        host_start,
        work,
        tentative,
    }))
}

/// Puts the thread last in the lane's list, which is where calls look for it.
#[cold]
fn note_thread(state: &mut LaneState, thread: u32) {
    let known = state.threads.extract_if(.., |(known, _)| *known == thread).next();
    state.threads.push(known.unwrap_or_else(|| (thread, name(thread))));
}

/// The name of this thread, whose number is `thread`.
pub(crate) fn name(thread: u32) -> String {
    std::thread::current().name().map_or_else(|| format!("thread {thread}"), Into::into)
}

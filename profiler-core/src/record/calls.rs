//! Begins and ends calls, and finds the call that some work belongs to.
//!
//! A call starts as just a `Frame` on its thread's stack. When it first has work for a device, the call
//! and its callers are *placed* with that device's recorder, which decides whether to record each of
//! them and opens their spans.

use std::sync::Arc;

use super::dormant;
use super::filter::FilterMatch;
use super::log::{Parent, Record};
use super::recorder::{self, Published, Recorder, Standing, Status};
use super::site::Callsite;
use super::thread::{self, Frame, Held, Place, Routing, Thread};
use super::writer::Writer;
use crate::Reason;
use crate::platform::clock;
use crate::platform::collections::push_in_place;
use crate::timeline::Work;

/// The call that work belongs to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Owner {
    pub standing: Standing,
    /// The token of this thread's running call, or 0.
    pub token: u64,
    /// The host time at which the running call began, or 0.
    pub start: u64,
}

/// The token for the dormant call at `depth`. Its frame gets this token if recording begins while the
/// call runs.
pub(crate) fn late_token(depth: usize) -> u64 {
    u64::MAX - depth as u64
}

impl Thread {
    /// Gives frames to the calls that began while nothing was recording.
    #[inline]
    pub fn wake(&mut self) {
        if dormant::any_unwoken() {
            self.push_dormant();
        }
    }

    #[cold]
    fn push_dormant(&mut self) {
        dormant::wake(|site, depth| {
            let frame = self.push(site, "", clock::now());
            (frame.token, frame.late) = (late_token(depth), true);
        });
    }

    #[inline(always)]
    fn push(&mut self, site: &'static Callsite, generics: &'static str, start: u64) -> &mut Frame {
        let (token, index) = (self.new_token(), self.frames.len());
        push_in_place(&mut self.frames, || Frame {
            site,
            generics,
            token,
            start,
            name: None,
            work: Work::default(),
            late: false,
            quiet: site.has(Callsite::QUIET),
            closure: false,
            published: false,
            handed_to: [None; 2],
            place: None,
            more_places: Vec::new(),
        });
        &mut self.frames[index]
    }

    /// Begins a call, and returns its token.
    #[inline(always)]
    pub fn enter(&mut self, site: &'static Callsite, generics: &'static str) -> u64 {
        self.wake();
        // The callee has turned out to be annotated, so remove it from the caller's `handed_to`. A
        // scope's `ident` is empty too, but must not remove an empty entry, which is meant to stay.
        if let Some(caller) = self.top().filter(|_| !site.ident.is_empty())
            && let Some(note) = caller.handed_to.iter_mut().find(|name| **name == Some(site.ident))
        {
            *note = None;
        }
        self.push(site, generics, clock::now()).token
    }

    /// Begins a run of one of a function's closures. Returns `None` if the function itself is running
    /// on this thread.
    pub fn enter_closure(
        &mut self,
        site: &'static Callsite,
        generics: &'static str,
    ) -> Option<u64> {
        self.wake();
        let running =
            self.frames.iter().skip(self.floor).any(|frame| std::ptr::eq(frame.site, site));
        (!running).then(|| {
            let frame = self.push(site, generics, clock::now());
            (frame.closure, frame.quiet) = (true, true);
            frame.token
        })
    }

    /// Publishes the running call, if its site allows other threads' work to belong to it. Set the
    /// frame's `name` first.
    #[inline]
    pub fn share(&mut self) {
        let Some(site) = self.top().map(|frame| frame.site) else { return };
        let all_threads = site.has(Callsite::ALL_THREADS);
        if all_threads || site.has(Callsite::SPAWNS) {
            self.publish(site, all_threads);
        }
    }

    #[cold]
    fn publish(&mut self, site: &'static Callsite, all_threads: bool) {
        let recorders: Vec<_> = match &self.routing {
            Routing::Free => recorder::attached(),
            Routing::Nowhere => return,
            Routing::To { recorder, .. } => vec![recorder.clone()],
        };
        let Some(frame) = self.top() else { return };
        // With several recorders, the call may have no work for some of them. Leave no empty spans in
        // those.
        (frame.published, frame.quiet) = (true, frame.quiet || recorders.len() > 1);
        for recorder in recorders {
            let mut log = recorder.lock();
            let Owner { standing, token, .. } = self.owner(&recorder, &mut log);
            if self.top().is_some_and(|frame| frame.standing(&recorder).is_some()) {
                recorder.change_published(|all| {
                    all.push(Published { token, site, all_threads, standing })
                });
            }
        }
    }

    /// Places this thread's running calls with `recorder`, and returns the innermost. `log` must be
    /// `recorder`'s.
    #[inline(always)]
    pub fn owner(&mut self, recorder: &Arc<Recorder>, log: &mut Writer<'_>) -> Owner {
        self.wake();
        self.sign(log);
        let (token, start) = self.top().map_or((0, 0), |frame| (frame.token, frame.start));
        let placed = (self.floor..self.frames.len())
            .rev()
            .find_map(|index| Some((index + 1, self.frames[index].standing(recorder)?)));
        let (first, mut standing) = placed.unwrap_or_else(|| (self.floor, self.outermost(log)));
        if matches!(self.routing, Routing::Nowhere) {
            (standing.span.id, standing.status) = (0, Status::Skipped(Reason::Paused));
        } else if recorder.is_paused() && (standing.span.stream == 0 || recorder.is_detached()) {
            standing.status = Status::Skipped(Reason::Paused);
        } else {
            for frame in self.frames.iter_mut().skip(first) {
                standing = place(frame, standing, self.recorders.hold(recorder), log);
            }
        }
        Owner { standing, token, start }
    }

    /// The standing that this thread's top-level call inherits: that of another thread's `all_threads`
    /// call, or else that of a root.
    #[inline(always)]
    fn outermost(&self, log: &Writer<'_>) -> Standing {
        let (mut span, mut kernels) = (Parent::default(), log.recorder.policy.kernels);
        if let Routing::To { recorder, stream, kernels: wanted, .. } = &self.routing
            && recorder.id == log.recorder.id
            && *stream != 0
        {
            (span.stream, kernels) = (*stream, *wanted);
        } else if let Some(standing) =
            log.recorder.published(|all| all.iter().rfind(|call| call.all_threads))
            && !self
                .frames
                .iter()
                .any(|frame| frame.published && frame.site.has(Callsite::ALL_THREADS))
        {
            return standing;
        }
        Standing { span, status: Status::Undecided, kernels, passes_only: false }
    }

    /// The recorder to use when the device is unknown: the one that this thread is bound to, else the
    /// one that the nearest running call is placed with, else the only one attached.
    pub fn likely_recorder(&mut self) -> Option<Held> {
        let changes = recorder::changes();
        if self.only_recorder.0 != changes {
            let only = <[_; 1]>::try_from(recorder::attached()).ok();
            self.only_recorder = (changes, only.map(|[only]| only));
        }
        let places = self.frames.iter().skip(self.floor).rev().flat_map(Frame::places);
        let mut of_callers = places.map(|place| &place.recorder.0);
        let recorder = match &self.routing {
            Routing::Nowhere => None,
            Routing::To { recorder, .. } => Some(recorder),
            Routing::Free => {
                of_callers.find(|it| !it.is_detached()).or(self.only_recorder.1.as_ref())
            }
        };
        Some(self.recorders.hold(recorder?))
    }

    /// Notes that the running call's work is for a device without a profiler. The call and its callers
    /// then leave no empty spans.
    pub fn work_is_elsewhere(&mut self) {
        let frames = self.frames.iter_mut().rev();
        frames.take_while(|frame| !frame.quiet).for_each(|frame| frame.quiet = true);
    }

    /// Ends the running call. If a log has grown long, returns its recorder and its number of records.
    #[inline(always)]
    fn leave(&mut self, end: u64) -> Option<(Held, usize)> {
        if self.top().is_some_and(|frame| {
            !frame.quiet && frame.places().all(|place| place.recorder.is_detached())
        }) {
            self.place_without_work(end);
        }
        let (frame, mut long) = (self.frames.last_mut()?, None);
        for place in frame.places().filter(|place| place.opened || frame.published) {
            // Only a published call's return must be ordered after other threads' records.
            let recorder = &place.recorder;
            let mut log = if frame.published { recorder.lock() } else { recorder.lock_to_amend() };
            if frame.published {
                place.recorder.change_published(|all| all.retain(|call| call.token != frame.token));
            }
            if place.opened && !place.recorder.is_detached() {
                log.push_with(|| returned(frame, place, self.key, end));
            }
            if log.is_long() {
                long = Some((place.recorder.clone(), log.records.list.len()));
            }
        }
        frame.name.take().into_iter().for_each(|name| self.spare_names.push(name));
        self.frames.truncate(self.frames.len() - 1);
        long
    }

    /// Places a call that had no GPU work, so that it still gets a span.
    #[inline(never)]
    fn place_without_work(&mut self, now: u64) {
        let Some(recorder) = self.likely_recorder() else { return };
        // If the caller has no span yet, `owner` opens one. The caller may still have work later, so
        // that span needs an ordinary turn.
        let parent = match &self.frames[self.floor..] {
            [.., caller, _] => caller.standing(&recorder).map(|standing| standing.span.id),
            _ => Some(0),
        };
        let mut log = parent.map_or_else(|| recorder.lock(), |id| recorder.lock_in_burst(id, now));
        self.owner(&recorder, &mut log);
    }
}

/// Ends the call with this token, and any scope in it that is still open.
#[inline(always)]
pub(crate) fn exit(token: u64) {
    let end = clock::now();
    let grown = thread::with(|thread| {
        let index = thread.frames.iter().rposition(|frame| frame.token == token)?;
        (index..thread.frames.len()).filter_map(|_| thread.leave(end)).last()
    });
    if let Some((recorder, records)) = grown.flatten() {
        recorder.relieve(records);
    }
}

/// The `Record::Return` that ends `frame`'s span in the recorder of `place`.
#[inline(always)]
fn returned(frame: &Frame, place: &Place, thread: u32, end: u64) -> Record {
    let recorder = &place.recorder;
    let paused = place.standing.span.stream == 0
        && recorder.was_paused_since(if frame.late { 0 } else { frame.start });
    let unseen = frame.is_unbracketed() && !recorder.policy.watched;
    let others = recorder.others_strayed(frame.start, thread);
    Record::Return {
        id: place.standing.span.id,
        end,
        work: frame.work,
        lacks: paused.then_some(Reason::Paused).or(unseen.then_some(Reason::Unbracketed)),
        empty: (!frame.quiet).then_some(if others {
            Reason::OtherThreads
        } else {
            Reason::NoGpuWork
        }),
    }
}

/// Decides from the `caller`'s standing whether a call is recorded, and opens its span if so.
#[inline(always)]
fn place(frame: &mut Frame, caller: Standing, recorder: Held, log: &mut Writer<'_>) -> Standing {
    let running = frame.closure.then(|| only_running_call(&recorder, frame.site));
    let (standing, opened) = match running.flatten() {
        Some(standing) => (standing, false),
        None => {
            let status = judge(frame, caller, log);
            let passes_only = caller.passes_only || frame.site.has(Callsite::PASSES_ONLY);
            let mut standing = Standing { status, passes_only, ..caller };
            match status {
                Status::Recorded => {
                    let (id, parent, site) = (log.new_id(), caller.span, frame.site);
                    let name = frame.name.as_deref().map(|name| log.records.add_text(name));
                    let (start, generics) = (frame.start, frame.generics);
                    log.push_with(|| Record::Call { id, parent, start, site, generics, name });
                    standing.span.id = id;
                }
                Status::Undecided => log.skip(Reason::Filtered),
                Status::Skipped(reason) => log.skip(reason),
            }
            (standing, status == Status::Recorded)
        }
    };
    let place = || Place { recorder, standing, opened };
    if frame.place.is_none() {
        frame.place.get_or_insert_with(place);
    } else {
        frame.add_place(place());
    }
    standing
}

/// The standing of the published call of `site`, if exactly one is running.
#[inline(never)]
fn only_running_call(recorder: &Recorder, site: &Callsite) -> Option<Standing> {
    recorder.published(|all| {
        let mut of_site = all.iter().filter(|call| std::ptr::eq(call.site, site));
        of_site.next().filter(|_| of_site.next().is_none())
    })
}

/// Applies the filter and sampling to a call. Calls in a tool's stream are always recorded.
#[inline(always)]
fn judge(frame: &Frame, caller: Standing, log: &mut Writer<'_>) -> Status {
    let (filter, site) = (&log.recorder.policy.filter, frame.site);
    if caller.span.stream != 0 {
        return Status::Recorded;
    }
    let verdict = if filter.is_empty() { FilterMatch::Wanted } else { filtered(frame, log) };
    match (caller.status, verdict) {
        (Status::Skipped(reason), _) => Status::Skipped(reason),
        (_, FilterMatch::Unwanted) => Status::Skipped(Reason::Filtered),
        (Status::Recorded, _) => Status::Recorded,
        (Status::Undecided, FilterMatch::Neutral) => Status::Undecided,
        _ if log.samples((site.module, site.line, site.ident, site.name)) => Status::Recorded,
        _ => Status::Skipped(Reason::NotSampled),
    }
}

/// The filter's verdict on a call. It is cached by site, unless the call has a computed name.
#[inline(never)]
fn filtered(frame: &Frame, log: &mut Writer<'_>) -> FilterMatch {
    let (filter, site) = (&log.recorder.policy.filter, frame.site);
    let judge = |name: &str| {
        // A pattern can match a method by `name` alone, as well as by `Type::name`.
        let own = name.strip_suffix(site.ident).filter(|ty| ty.ends_with("::")).map(|_| site.ident);
        let category = Some(site.category).filter(|text| !text.is_empty());
        filter.judge([name].into_iter().chain(own), category)
    };
    match &frame.name {
        Some(name) => judge(name),
        None => *log.verdicts.entry(site.address()).or_insert_with(|| judge(site.site().name())),
    }
}

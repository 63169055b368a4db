//! The batches that wait for their times, and how the values of their slots become those times.

use std::ops::Range;

use super::align::Aligner;
use super::audit::Audit;
use super::overlap::RecentEnds;
use super::plan::{Question, ReadbackPlan};
use super::ticks::{Clock, Ticks, Window};
use super::tree::Tree;
use crate::Reason;
use crate::platform::collections::{Map, push_in_place};
use crate::record::log::{HostCall, Id, PendingTime, Record, Timed};
use crate::record::slots::{Query, Slot};
use crate::timeline::HostKind;

/// After this many nanoseconds a batch goes into another readback, in case the encoder that carries the
/// first is never submitted.
const PATIENCE: u64 = 250_000_000;
/// How many of the latest gaps are kept. Their median is the cost of a timestamp.
const GAPS: usize = 64;

/// Whether a batch's slots may be resolved.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Safety {
    #[default]
    Safe,
    /// The slots may be resolved once this slot's witness shows that the batch ran.
    Witness(Slot),
    /// The batch has a slot that was never written, and its encoder does not clear a witness so far.
    Unproven,
}

/// A readback that includes a batch: its `ReadbackPlan::number`, and the host time at which it was planned.
#[derive(Clone, Copy)]
struct Asked {
    number: u64,
    at: u64,
    /// Whether the readback is for a `Claim`. If so, it is submitted at once and does not wait in an
    /// encoder of the user's.
    claimed: bool,
}

/// A batch that waits for its times.
#[derive(Default)]
struct Pending {
    start: u64,
    /// A host time by which the batch was complete, once that is known.
    done: Option<u64>,
    safety: Safety,
    slots: Vec<(Query, Range<Slot>)>,
    /// The end slot of each render pass, on a GPU that begins render passes early.
    render_ends: Vec<Slot>,
    /// Each timing, with the key of the thread that encoded it.
    timings: Vec<(PendingTime, u32)>,
    /// The latest readback that includes the batch, while that readback is under way.
    asked: Option<Asked>,
    /// The number of the latest readback that found that the batch had not run yet, or 0.
    seen_waiting: u64,
    /// Whether the batch was submitted and its shader counts are still being read.
    awaits_counts: bool,
}

impl Pending {
    fn slot_count(&self) -> u32 {
        self.slots.iter().map(|(_, slots)| slots.len() as u32).sum()
    }

    /// What a readback should ask about the batch now, or `None` if nothing can be read yet.
    fn question(&self) -> Option<Question> {
        match (self.safety, self.done) {
            _ if self.slots.is_empty() || self.awaits_counts => None,
            (Safety::Witness(witness), done) => {
                Some(Question::Ran { witness, done: done.is_some() })
            }
            (Safety::Unproven, None) => None,
            // An `Unproven` batch that is done is resolved without proof. That happens only for a
            // bracket inside a plain pass, which has no way to clear a witness.
            (_, done) => Some(Question::Times { slots: self.slot_count(), done: done.is_some() }),
        }
    }
}

/// The batches that a collection waits for: those with ids up to `last`. `readbacks` is the number of
/// the latest readback when the claim was made.
///
/// A claim includes batches that are not known to be done. wgpu may have handed their callbacks to
/// another thread's poll, or to the poll whose callback is running now.
#[derive(Clone, Copy)]
pub(super) struct Claim {
    last: Id,
    readbacks: u64,
}

/// The batches that wait for their times, and the state that turns timestamps into times.
pub(super) struct Batches {
    pending: Map<Id, Box<Pending>>,
    #[expect(clippy::vec_box, reason = "the allocations are what is kept")]
    spare: Vec<Box<Pending>>,
    readbacks: u64,
    /// Each slot's value when it was last read. A slot keeps its value if its write never ran, so only
    /// a changed value is *fresh*.
    held: Vec<u64>,
    /// The new values of the batch that is being decoded, indexed by slot.
    values: Vec<u64>,
    /// Slots to return to the pool, and whether they were written.
    pub freed: Vec<(Range<Slot>, bool)>,
    pub clock: Clock,
    pub aligner: Aligner,
    pub audit: Audit,
    /// `None` on a GPU that runs its passes one after another.
    pub recent_ends: Option<RecentEnds>,
    /// The lengths of the latest `Timed::Gap` timings in nanoseconds, newest first.
    pub gaps: std::collections::VecDeque<u64>,
}

impl Batches {
    pub fn new(period: f64) -> Self {
        Self {
            pending: Map::default(),
            spare: Vec::new(),
            readbacks: 0,
            held: Vec::new(),
            values: Vec::new(),
            freed: Vec::new(),
            clock: Clock::new(period),
            aligner: Aligner::default(),
            audit: Audit::default(),
            recent_ends: None,
            gaps: Default::default(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    /// Applies a record that is about a batch, and passes any other on to `tree`.
    #[inline]
    pub fn apply(&mut self, record: &mut Record, text: &str, tree: &mut Tree) {
        match *record {
            Record::Batch { id, start } => {
                let mut batch = self.spare.pop().unwrap_or_default();
                batch.start = start;
                self.pending.insert(id, batch);
            }
            Record::Slots { batch, query, ref slots } => match self.pending.get_mut(&batch) {
                Some(batch) => batch.slots.push((query, slots.clone())),
                None => self.freed.push((slots.clone(), false)),
            },
            Record::Witness { batch, slot, cleared } => {
                let safety = if cleared { Safety::Witness(slot) } else { Safety::Unproven };
                self.pending.get_mut(&batch).into_iter().for_each(|batch| batch.safety = safety);
            }
            Record::Timing { batch, ref mut timing } => {
                tree.expect(timing);
                let what = std::mem::replace(&mut timing.what, Timed::Span);
                self.add(batch, tree, || PendingTime { what, ..*timing });
            }
            Record::Pass { batch, id, parent, start, ref name, bounds, target, ref kernel } => {
                let name = &text[name.start as usize..name.end as usize];
                let (span, what) = tree.expect_pass(id, parent, name, target, kernel);
                self.add(batch, tree, || PendingTime { span, bounds, start, what });
            }
            Record::AwaitsCounts { batch } => {
                self.pending.get_mut(&batch).into_iter().for_each(|it| it.awaits_counts = true);
            }
            Record::Done { batch: id, at } => {
                let Some(batch) = self.pending.get_mut(&id) else { return };
                batch.awaits_counts = false;
                batch.done.get_or_insert(at);
                if batch.slots.is_empty() {
                    self.end(id, tree, |timing| {
                        timing.bounds.err().unwrap_or(Reason::NeverWritten)
                    });
                }
            }
            Record::Dropped { batch, reason } => self.fail(batch, reason, tree),
            Record::RenderPass { batch, end } => {
                self.pending.get_mut(&batch).into_iter().for_each(|it| it.render_ends.push(end));
            }
            Record::Host { call: HostCall { kind: HostKind::Wait, start, end, .. }, .. } => {
                self.audit.waited(start..end);
                tree.apply(record, text);
            }
            Record::Unprofiled { .. } => {
                self.audit.excuse();
                tree.apply(record, text);
            }
            _ => tree.apply(record, text),
        }
    }

    #[inline(always)]
    fn add(&mut self, batch: Id, tree: &mut Tree, timing: impl FnOnce() -> PendingTime) {
        match self.pending.get_mut(&batch) {
            Some(batch) => push_in_place(&mut batch.timings, || (timing(), tree.thread)),
            // The batch has already ended: the pass outlived its encoder.
            None => settle_untimed(tree, timing(), tree.thread, Reason::NeverWritten),
        }
    }

    #[cold]
    fn fail(&mut self, id: Id, reason: Reason, tree: &mut Tree) {
        // Reuse the slots only if the batch never ran. Otherwise they hold values that were never read,
        // so a later write that never ran would look fresh.
        let never_ran = matches!(reason, Reason::NeverWritten | Reason::Abandoned);
        if let Some(batch) = self.pending.get(&id).filter(|_| never_ran) {
            self.freed.extend(batch.slots.iter().map(|(_, slots)| (slots.clone(), false)));
        }
        self.end(id, tree, |_| reason);
    }

    #[cold]
    pub fn fail_all(&mut self, reason: Reason, tree: &mut Tree) {
        let mut ids: Vec<_> = self.pending.keys().copied().collect();
        ids.sort_unstable();
        for id in ids {
            // A timing that never had slots keeps its own reason.
            self.end(id, tree, |timing| timing.bounds.err().unwrap_or(reason));
        }
    }

    /// Ends a batch without times. `reason` gives the reason for each of its timings.
    #[cold]
    fn end(&mut self, id: Id, tree: &mut Tree, reason: impl Fn(&PendingTime) -> Reason) {
        let Some(mut batch) = self.pending.remove(&id) else { return };
        for (timing, thread) in batch.timings.drain(..) {
            let reason = reason(&timing);
            settle_untimed(tree, timing, thread, reason);
        }
        self.recycle(batch);
    }

    /// Keeps a batch's allocations for reuse. The more are kept, the smaller they must be.
    fn recycle(&mut self, mut batch: Box<Pending>) {
        let most = 16_384 / (self.spare.len() / 16 + 1);
        if self.spare.len() < 1024 && batch.timings.capacity() <= most {
            batch.slots.clear();
            batch.render_ends.clear();
            batch.awaits_counts = false;
            (batch.done, batch.safety, batch.asked, batch.seen_waiting) = Default::default();
            self.spare.push(batch);
        }
    }

    /// Claims all pending batches. Call this once the submitted work is complete.
    pub fn claim(&self) -> Claim {
        Claim { last: self.pending.keys().copied().max().unwrap_or(0), readbacks: self.readbacks }
    }

    fn claimed(&self, claim: Claim) -> impl Iterator<Item = &Pending> {
        self.pending.iter().filter(move |(id, _)| **id <= claim.last).map(|(_, batch)| &**batch)
    }

    /// Whether each claimed batch has been read, or found not to have run.
    pub fn has_met(&self, claim: Claim) -> bool {
        self.claimed(claim).all(|batch| {
            (batch.question().is_none() && !batch.awaits_counts)
                || (batch.done.is_none() && batch.seen_waiting > claim.readbacks)
        })
    }

    /// Whether a claimed batch is still not done, which means that it was not submitted.
    pub fn has_unsubmitted(&self, claim: Claim) -> bool {
        self.claimed(claim).any(|batch| batch.done.is_none())
    }

    /// Whether any batch is done and waits to be read.
    #[cfg(not(target_family = "wasm"))]
    pub fn has_done(&self) -> bool {
        self.pending.values().any(|batch| batch.done.is_some())
    }

    /// The audit's warning, if one has become due.
    pub fn judge_waits(&mut self) -> Option<String> {
        let unread = self.pending.values().filter_map(|batch| batch.done).min();
        self.audit.judge(unread.unwrap_or(u64::MAX))
    }

    /// Plans the next readback: of the batches in `claim`, or without a claim, of those that are done.
    /// Returns `None` if there is nothing to read.
    pub fn plan(&mut self, claim: Option<Claim>, now: u64) -> Option<ReadbackPlan> {
        let mut plan = ReadbackPlan { number: self.readbacks + 1, ..ReadbackPlan::default() };
        for (&id, batch) in &mut self.pending {
            let wanted = match claim {
                Some(claim) => {
                    id <= claim.last
                        && batch
                            .asked
                            .is_none_or(|asked| !asked.claimed || asked.number <= claim.readbacks)
                        && (batch.done.is_some() || batch.seen_waiting <= claim.readbacks)
                }
                None => {
                    batch.done.is_some()
                        && batch.asked.is_none_or(|asked| now > asked.at + PATIENCE)
                }
            };
            let Some(question) = batch.question().filter(|_| wanted) else { continue };
            match question {
                Question::Ran { witness, .. } => plan.ask_witness(witness),
                Question::Times { .. } => {
                    batch.slots.iter().for_each(|(_, slots)| plan.ask_values(slots.clone()))
                }
            }
            batch.asked = Some(Asked { number: plan.number, at: now, claimed: claim.is_some() });
            plan.questions.push((id, question));
        }
        plan.lay_out();
        self.readbacks += 1;
        Some(plan).filter(|plan| !plan.questions.is_empty())
    }

    /// Handles a readback that gave no data. Its batches wait for another readback, unless
    /// `last_resort` is given: then those that are done fail with that reason.
    pub fn abort(&mut self, plan: &ReadbackPlan, last_resort: Option<Reason>, tree: &mut Tree) {
        for &(id, _) in &plan.questions {
            let Some(batch) = self.pending.get_mut(&id) else { continue };
            batch.asked = batch.asked.filter(|asked| asked.number != plan.number);
            if let (Some(reason), Some(_)) = (last_resort, batch.done) {
                self.fail(id, reason, tree);
            } else if last_resort.is_some() {
                batch.seen_waiting = plan.number;
            }
        }
    }

    /// Applies a readback's data. Returns whether a witness has shown that a batch ran, so that the
    /// batch now needs a second readback for its times.
    pub fn land(&mut self, plan: &ReadbackPlan, data: &[u8], now: u64, tree: &mut Tree) -> bool {
        let mut again = false;
        let asked = plan
            .questions
            .iter()
            .filter(|(_, question)| matches!(question, Question::Times { done: true, .. }));
        let mut timings =
            asked.filter_map(|(id, _)| Some(&self.pending.get(id)?.timings)).peekable();
        if let Some((first, _)) = timings.peek().and_then(|timings| timings.first()) {
            tree.reserve(first.span.stream, timings.map(Vec::len).sum());
        }
        for &(id, question) in &plan.questions {
            let Some(batch) = self.pending.get_mut(&id) else { continue };
            batch.asked = None;
            match question {
                Question::Ran { witness, .. } if plan.was_cleared(data, witness) => {
                    (batch.safety, again) = (Safety::Safe, true);
                    batch.done.get_or_insert(now);
                }
                Question::Ran { done: true, .. } => self.fail(id, Reason::NeverWritten, tree),
                Question::Times { slots, done } if slots == batch.slot_count() => {
                    self.decode(id, done, plan, data, now, tree);
                }
                _ => batch.seen_waiting = plan.number,
            }
        }
        again
    }

    /// Turns a batch's values into times, and settles its timings. A batch that was not known to be
    /// `done` stays pending unless all its timestamps are fresh.
    fn decode(
        &mut self,
        id: Id,
        done: bool,
        plan: &ReadbackPlan,
        data: &[u8],
        now: u64,
        tree: &mut Tree,
    ) {
        let Some(mut batch) = self.pending.remove(&id) else { return };
        let (mut any_fresh, mut all_fresh) = (false, true);
        for (query, slots) in &batch.slots {
            if self.held.len() < slots.end as usize {
                self.held.resize(slots.end as usize, 0);
                self.values.resize(slots.end as usize, 0);
            }
            for (slot, value) in slots.clone().zip(plan.values(data, slots)) {
                self.values[slot as usize] = value;
                if *query == Query::Timestamp {
                    let fresh = value != self.held[slot as usize];
                    (any_fresh, all_fresh) = (any_fresh | fresh, all_fresh & fresh);
                }
            }
        }
        if !(done || (all_fresh && any_fresh)) {
            batch.seen_waiting = plan.number;
            self.pending.insert(id, batch);
            return;
        }

        let (values, held) = (&self.values, &self.held);
        // An unchanged value gives no time. If it is 0 while another is fresh, the encoder did run and
        // the zero comes from the driver.
        let stamp = |slot: Slot| match values[slot as usize] {
            value if value != held[slot as usize] => Ok(Ticks(value)),
            0 if any_fresh => Err(Reason::ZeroTimestamp),
            _ => Err(Reason::NeverWritten),
        };
        let window = Window { from: batch.start, to: batch.done.unwrap_or(now) };
        // A tool's stream has timestamps even in a counting run, but rewritten shaders spoil them.
        let is_counts = |(timing, _): &(PendingTime, u32)| matches!(timing.what, Timed::Counts(_));
        let is_rewritten = cfg!(feature = "counts") && batch.timings.iter().any(is_counts);
        // Caches the previous reading, since a pass and its only kernel have the same slots.
        let mut last = None;
        for (mut timing, thread) in batch.timings.drain(..) {
            if let (true, Timed::Pipeline { statistics: Some(it), .. }) =
                (any_fresh, &mut timing.what)
            {
                it.read(values);
            }
            let reading = match (timing.bounds, last) {
                _ if !any_fresh => Err(Reason::NeverWritten),
                _ if is_rewritten => Err(Reason::Counting),
                (Err(reason), _) => Err(reason),
                (Ok((slot, _)), _) if matches!(timing.what, Timed::Invocations) => {
                    tree.count(timing.span.id, Some(values[slot as usize]));
                    continue;
                }
                (Ok(bounds), Some((known, reading))) if bounds == known => reading,
                (Ok(bounds), _) => {
                    let mut reading = stamp(bounds.0)
                        .and_then(|begin| self.clock.interval(begin, stamp(bounds.1)?, window));
                    if let Ok((start, end)) = reading {
                        self.aligner.observe(
                            start,
                            end,
                            Window { from: timing.start.max(window.from), ..window },
                        );
                    }
                    if let Ok(interval) = &mut reading {
                        self.audit.timed(window.to, *interval);
                        if let Some(ends) = &mut self.recent_ends {
                            *interval = ends.trim(*interval, batch.render_ends.contains(&bounds.1));
                        }
                    }
                    last = Some((bounds, reading));
                    reading
                }
            };
            if let (Timed::Gap, Ok((start, end))) = (&timing.what, reading) {
                self.gaps.truncate(GAPS - 1);
                self.gaps.push_front(end - start);
            }
            tree.settle(timing, thread, reading);
        }
        for (_, slots) in &batch.slots {
            let range = slots.start as usize..slots.end as usize;
            self.held[range.clone()].copy_from_slice(&self.values[range]);
            self.freed.push((slots.clone(), any_fresh));
        }
        self.recycle(batch);
    }
}

/// A separate function, so that [`Tree::settle`] is inlined only where times are read.
#[cold]
#[inline(never)]
fn settle_untimed(tree: &mut Tree, timing: PendingTime, thread: u32, reason: Reason) {
    tree.settle(timing, thread, Err(reason));
}

//! The batches that wait for their times, and how the values of their slots become those times.

use std::ops::Range;

use super::align::Aligner;
use super::audit::Audit;
use super::overlap::RecentEnds;
use super::plan::{Plan, Question};
use super::ticks::{Clock, Ticks, Window};
use super::tree::Tree;
use crate::Reason;
use crate::platform::lists::push_in_place;
use crate::platform::sync::Map;
use crate::record::log::{HostCall, Id, PendingTime, Record, Timed};
use crate::record::slots::{Query, Slot};
use crate::timeline::HostKind;

/// A batch is asked for again after this many nanoseconds, in case the encoder that carries its
/// readback is never submitted.
const PATIENCE: u64 = 250_000_000;
/// The cost of a timestamp is the median of the latest so many gaps.
const GAPS: usize = 64;

/// Whether a batch's slots may be resolved.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Safety {
    #[default]
    Safe,
    /// Only once this slot's witness shows that it ran.
    Witness(Slot),
    /// It has a new slot and no witness so far.
    Unproven,
}

#[derive(Clone, Copy)]
struct Asked {
    number: u64,
    at: u64,
    /// It is a collection's, and so does not wait in an encoder of the user's.
    claimed: bool,
}

#[derive(Default)]
struct Pending {
    start: u64,
    /// A host time by which it was complete.
    done: Option<u64>,
    safety: Safety,
    slots: Vec<(Query, Range<Slot>)>,
    /// The last slot of each render pass, on a GPU that begins those early.
    render_ends: Vec<Slot>,
    /// Each with its thread.
    timings: Vec<(PendingTime, u32)>,
    /// The latest readback that asked for it.
    asked: Option<Asked>,
    /// The latest readback that found that it has not run yet.
    seen_waiting: u64,
    /// It was submitted, and its shader counts are being read.
    awaits_counts: bool,
}

impl Pending {
    fn slot_count(&self) -> u32 {
        self.slots.iter().map(|(_, slots)| slots.len() as u32).sum()
    }

    fn question(&self) -> Option<Question> {
        match (self.safety, self.done) {
            _ if self.slots.is_empty() || self.awaits_counts => None,
            (Safety::Witness(witness), done) => {
                Some(Question::Ran { witness, done: done.is_some() })
            }
            (Safety::Unproven, None) => None,
            // Only a bracket inside a plain pass has no way to clear a witness.
            (_, done) => Some(Question::Times { slots: self.slot_count(), done: done.is_some() }),
        }
    }
}

/// A collection's claim on the batches up to `last`, made when `readbacks` had begun.
///
/// They include those not known to be done: wgpu may have handed their callbacks to another
/// thread's poll, or to the poll whose callback we are in.
#[derive(Clone, Copy)]
pub(super) struct Claim {
    last: Id,
    readbacks: u64,
}

pub(super) struct Batches {
    pending: Map<Id, Box<Pending>>,
    #[expect(clippy::vec_box, reason = "the allocations are what is kept")]
    spare: Vec<Box<Pending>>,
    readbacks: u64,
    /// What each slot held when it was last read. One whose write never ran keeps its value.
    held: Vec<u64>,
    /// The values that are being decoded.
    values: Vec<u64>,
    /// Slots to give back, and whether they were written.
    pub freed: Vec<(Range<Slot>, bool)>,
    pub clock: Clock,
    pub aligner: Aligner,
    pub audit: Audit,
    /// `None` on a GPU that runs its passes one after another.
    pub recent_ends: Option<RecentEnds>,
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

    /// Takes in a record, and hands `tree` those that are not about a batch.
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
            // A pass that outlived its encoder.
            None => settle_untimed(tree, timing(), tree.thread, Reason::NeverWritten),
        }
    }

    #[cold]
    fn fail(&mut self, id: Id, reason: Reason, tree: &mut Tree) {
        // Slots whose values went unread are not used again: a later write to one that never ran
        // could not be told from one that did.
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

    /// Ends a batch that has no times.
    #[cold]
    fn end(&mut self, id: Id, tree: &mut Tree, reason: impl Fn(&PendingTime) -> Reason) {
        let Some(mut batch) = self.pending.remove(&id) else { return };
        for (timing, thread) in batch.timings.drain(..) {
            let reason = reason(&timing);
            settle_untimed(tree, timing, thread, reason);
        }
        self.recycle(batch);
    }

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

    /// Call it once the work that was submitted is complete.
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

    /// Whether any claimed work is still waiting, and so was not submitted.
    pub fn has_unsubmitted(&self, claim: Claim) -> bool {
        self.claimed(claim).any(|batch| batch.done.is_none())
    }

    #[cfg(not(target_family = "wasm"))]
    pub fn has_done(&self) -> bool {
        self.pending.values().any(|batch| batch.done.is_some())
    }

    /// The audit's warning, if one has become due.
    pub fn judge_waits(&mut self) -> Option<String> {
        let unread = self.pending.values().filter_map(|batch| batch.done).min();
        self.audit.judge(unread.unwrap_or(u64::MAX))
    }

    /// The next readback: of the claimed batches, or else of those that are done.
    pub fn plan(&mut self, claim: Option<Claim>, now: u64) -> Option<Plan> {
        let mut plan = Plan { number: self.readbacks + 1, ..Plan::default() };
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

    /// A readback gave nothing. If it was the last resort, its batches are lost for that reason.
    pub fn abort(&mut self, plan: &Plan, last_resort: Option<Reason>, tree: &mut Tree) {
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

    /// Takes in a readback's data. Returns whether a batch now waits for another.
    pub fn land(&mut self, plan: &Plan, data: &[u8], now: u64, tree: &mut Tree) -> bool {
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

    fn decode(&mut self, id: Id, done: bool, plan: &Plan, data: &[u8], now: u64, tree: &mut Tree) {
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
        // One fresh value shows that the encoder ran, and that an unchanged one is the driver's doing.
        let stamp = |slot: Slot| match values[slot as usize] {
            value if value != held[slot as usize] => Ok(Ticks(value)),
            0 if any_fresh => Err(Reason::ZeroTimestamp),
            _ => Err(Reason::NeverWritten),
        };
        let window = Window { from: batch.start, to: batch.done.unwrap_or(now) };
        // A tool's stream has timestamps even in a counting run, but rewritten shaders spoil them.
        let is_counts = |(timing, _): &(PendingTime, u32)| matches!(timing.what, Timed::Counts(_));
        let is_rewritten = cfg!(feature = "counts") && batch.timings.iter().any(is_counts);
        // A pass and its only kernel have the same slots.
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

/// A call of its own, so that [`Tree::settle`] is inlined only where times are read.
#[cold]
#[inline(never)]
fn settle_untimed(tree: &mut Tree, timing: PendingTime, thread: u32, reason: Reason) {
    tree.settle(timing, thread, Err(reason));
}

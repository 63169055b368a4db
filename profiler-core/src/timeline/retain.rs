//! Keeping a timeline within a limit, however long the run.

use super::host::HostKind;
use super::order::sort_by_number;
use super::stats::add;
use super::store::Timeline;
use super::totals::Purpose;
use crate::platform::collections::{Map, Set};

/// So many sessions, resources and clock observations stay under any limit: they are few and small,
/// and reports need them.
const FLOOR: usize = 256;

impl Timeline {
    /// Evicts the oldest spans so that at most `limit` remain, and bounds everything else likewise.
    ///
    /// Evicted spans and host calls still count in [`summary`](Self::summary) and [`losses`](Self::losses). Once
    /// over the limit it evicts an eighth more than it must, which keeps the cost of a span constant.
    #[allow(dead_code, reason = "a build without wgpu has no recorder")]
    pub(crate) fn retain_newest(&mut self, limit: usize) {
        self.evict_spans(limit);
        let floor = limit.max(FLOOR);
        self.evict_host_calls(limit);
        let frames = trim(&mut self.frames, limit);
        let mut records = trim(&mut self.events, limit) + trim(&mut self.counters, limit) + frames;
        self.evict_memory(excess(self.memory.len(), limit));
        release(&mut self.memory, limit);
        let pauses = trim(&mut self.pauses, floor);
        let series = excess(self.resources.len(), FLOOR);
        records += self.resources.drain(..series).map(|old| old.samples.len()).sum::<usize>();
        for resource in &mut self.resources {
            records += trim(&mut resource.samples, limit);
        }
        records += self.evict_sessions(floor);
        if records + pauses > 0 {
            add(&mut self.totals.frames, frames as u64);
            add(&mut self.totals.pauses, pauses as u64);
            add(&mut self.totals.records, records as u64);
        }
        for device in &mut self.devices {
            if trim(&mut device.clock, floor) > 0 {
                self.tree.take();
            }
        }
        // Three lists name threads, each at most a limit's worth, so this frees half or more.
        if self.threads.len() > floor.saturating_mul(6) {
            let spans = self.spans.iter().map(|span| span.thread);
            let spans = spans.chain(self.host.iter().map(|span| span.thread));
            let used: Set<_> = spans.chain(self.events.iter().map(|event| event.thread)).collect();
            self.threads.retain(|thread, _| used.contains(thread));
        }
    }

    fn evict_spans(&mut self, limit: usize) {
        let spans = excess(self.spans.len(), limit);
        // One call may leave several brackets.
        let surplus = excess(self.brackets.len(), limit.saturating_mul(4));
        if spans == 0 && surplus == 0 {
            return;
        }
        // A bracket goes with the passes inside it, so that the totals see them overlap.
        let mut reached = Map::<u64, u64>::default();
        for span in &self.spans[..spans] {
            if let Ok(times) = span.gpu {
                let end = reached.entry(span.device.into()).or_insert(0);
                *end = times.end.max(*end);
            }
        }
        let mut brackets: Vec<_> = self.brackets.drain(..surplus).collect();
        brackets.extend(self.brackets.extract_if(.., |bracket| {
            reached.get(&bracket.device.into()).is_some_and(|&end| bracket.start < end)
        }));
        self.totals.add(&self.spans[..spans], &brackets, Purpose::Eviction);
        trim(&mut self.spans, limit);
        release(&mut self.brackets, limit);
        self.tree.take();
    }

    fn evict_host_calls(&mut self, limit: usize) {
        let mut count = excess(self.host.len(), limit);
        if count == 0 {
            return;
        }
        // A callback goes with the call that ran it, whose own time it is no part of.
        while count < self.host.len() && self.host[count - 1].kind == HostKind::Callback {
            count += 1;
        }
        self.totals.add_host(&self.host[..count], &self.devices, Purpose::Eviction);
        self.host.drain(..count);
        release(&mut self.host, limit);
        self.tree.take();
    }

    /// Moves the oldest `count` memory events into the totals.
    pub(super) fn evict_memory(&mut self, count: usize) {
        if count > 0 {
            self.totals.add_memory(&self.memory[..count], &self.devices, Purpose::Eviction);
            self.memory.drain(..count);
            add(&mut self.totals.records, count as u64);
        }
    }

    fn evict_sessions(&mut self, limit: usize) -> usize {
        let count = excess(self.sessions.len(), limit);
        if count > 0 {
            let sessions = self.sessions.iter();
            let mut by_age: Vec<_> =
                sessions.map(|(&id, session)| (session.end.unwrap_or(u64::MAX), id)).collect();
            sort_by_number(&mut by_age, &|&(end, _)| end.into());
            for (_, id) in &by_age[..count] {
                self.sessions.remove(id);
            }
        }
        count
    }
}

/// How many of `len` items to drop.
fn excess(len: usize, limit: usize) -> usize {
    if len > limit { len - (limit - limit / 8) } else { 0 }
}

/// Drops the oldest items, and returns how many.
fn trim<T>(list: &mut Vec<T>, limit: usize) -> usize {
    let count = excess(list.len(), limit);
    if count > 0 {
        list.drain(..count);
        release(list, limit);
    }
    count
}

/// Gives back the room that one large burst took.
fn release<T>(list: &mut Vec<T>, limit: usize) {
    if list.capacity() / 8 > limit.max(FLOOR) {
        list.shrink_to(limit);
    }
}

//! The calls whose times are not all known yet, and the spans that they become. No wgpu here.

use std::sync::Arc;

use crate::timeline::data::{Bracket, GpuTimes, Path, SpanData};
use crate::timeline::{Reason, Work};

/// An index into the ledger, good while the node is held.
pub(crate) type NodeId = u32;

/// A start and an end on the device's clock, or why there are none.
pub(crate) type Reading = Result<(u64, u64), Reason>;

/// The length of a union of intervals that arrive by their starts.
///
/// The intervals of one readback are sorted. Those of another encoder may come late, but the queue
/// ran that encoder wholly before or after.
#[derive(Clone, Copy, Debug, Default)]
struct Union {
    length: u64,
    /// The stretch that the last interval belongs to.
    from: u64,
    to: u64,
}

impl Union {
    #[inline(always)]
    fn add(&mut self, start: u64, end: u64) {
        if start >= self.to || end <= self.from {
            *self = Self { length: self.length + (end - start), from: start, to: end };
        } else {
            self.length += self.from.saturating_sub(start) + end.saturating_sub(self.to);
            (self.from, self.to) = (self.from.min(start), self.to.max(end));
        }
    }
}

/// What is known of a call when it first touches a device.
pub(crate) struct Opening {
    pub id: u64,
    pub parent: Option<NodeId>,
    pub path: Arc<Path>,
    pub thread: u32,
    pub host_start: u64,
    pub work: Work,
    /// It makes no span unless work turns up beneath it.
    pub tentative: bool,
}

struct Node {
    call: Opening,
    /// The running call, its unread timestamps and its unfinished children each hold the node.
    holds: u32,
    host_end: u64,
    /// A caller's bracket was open, and so covers what this call could not time.
    covered: bool,
    first: u64,
    last: u64,
    busy: Union,
    in_callees: Union,
    gap: Option<Reason>,
}

impl Node {
    /// Keeps the first reason, except that a fault outranks what merely could not be seen.
    fn add_gap(&mut self, reason: Reason) {
        self.call.tentative = false;
        if self.gap.is_none_or(|known| reason.is_fault() && !known.is_fault()) {
            self.gap = Some(reason);
        }
    }
}

/// A pass that is waiting for its timestamps.
pub(crate) struct PassRecord {
    pub id: u64,
    pub path: Arc<Path>,
    pub thread: u32,
    pub invocations: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Ledger {
    nodes: Vec<Option<Node>>,
    free: Vec<NodeId>,
    pub spans: Vec<SpanData>,
    pub brackets: Vec<Bracket>,
}

impl Ledger {
    /// Adds a node that is held once, for the running call.
    #[inline(always)]
    pub fn open(&mut self, call: Opening) -> NodeId {
        if let Some(parent) = call.parent {
            self.hold(parent);
        }
        let id = self.free.pop().unwrap_or_else(|| self.grow());
        self.nodes[id as usize] = Some(Node {
            host_end: call.host_start,
            call,
            holds: 1,
            covered: false,
            first: u64::MAX,
            last: 0,
            busy: Union::default(),
            in_callees: Union::default(),
            gap: None,
        });
        id
    }

    #[cold]
    fn grow(&mut self) -> NodeId {
        self.nodes.push(None);
        (self.nodes.len() - 1) as NodeId
    }

    /// `None` once the profiler is detached, when running calls still know their nodes' ids.
    #[inline(always)]
    fn node(&mut self, id: NodeId) -> Option<&mut Node> {
        self.nodes.get_mut(id as usize)?.as_mut()
    }

    #[inline(always)]
    pub fn call(&self, id: NodeId) -> Option<&Opening> {
        Some(&self.nodes.get(id as usize)?.as_ref()?.call)
    }

    #[inline(always)]
    pub fn hold(&mut self, id: NodeId) {
        if let Some(node) = self.node(id) {
            node.holds += 1;
        }
    }

    /// Notes that some of the call's work is not in its time.
    pub fn add_gap(&mut self, id: NodeId, reason: Reason) {
        if let Some(node) = self.node(id) {
            node.add_gap(reason);
        }
    }

    /// The call has returned.
    #[inline(always)]
    pub fn close(&mut self, id: NodeId, host_end: u64, covered: bool) {
        if let Some(node) = self.node(id) {
            (node.host_end, node.covered) = (host_end, covered);
            if node.holds > 1 {
                node.holds -= 1;
            } else {
                self.release(id);
            }
        }
    }

    /// Makes the span of a pass of `id`. What a missing time means for `id` is left to the caller.
    #[inline(always)]
    pub fn add_pass(&mut self, id: NodeId, host: u64, pass: PassRecord, reading: Reading) {
        let Some(node) = self.node(id) else { return };
        node.call.tentative = false;
        let parent = node.call.id;
        self.spans.push(SpanData {
            id: pass.id,
            parent,
            path: pass.path,
            gpu: reading.map(|(start, end)| GpuTimes {
                start,
                end,
                busy: end - start,
                own: end - start,
            }),
            partial: None,
            device: 0,
            thread: pass.thread,
            host_start: host,
            host_end: host,
            work: Work::default(),
            invocations: pass.invocations.filter(|_| reading.is_ok()),
        });
    }

    /// Enters the timestamps of a pass, or with `None` of a bracket, and releases their hold.
    /// `host` is a host time shortly before they were encoded.
    #[inline(always)]
    pub fn settle(&mut self, id: NodeId, host: u64, pass: Option<PassRecord>, reading: Reading) {
        match (pass, reading, self.call(id)) {
            (Some(pass), ..) => self.add_pass(id, host, pass, reading),
            (None, Ok((start, end)), Some(call)) => {
                let bracket =
                    Bracket { span: call.id, path: call.path.clone(), device: 0, host, start, end };
                self.brackets.push(bracket);
            }
            _ => {}
        }
        match reading {
            Ok((start, end)) => self.add_interval(id, start, end),
            Err(reason) => self.add_gap(id, reason),
        }
        self.release(id);
    }

    #[inline(always)]
    fn add_interval(&mut self, id: NodeId, start: u64, end: u64) {
        let mut next = Some(id);
        while let Some(node) = next.and_then(|id| self.node(id)) {
            node.call.tentative = false;
            node.first = node.first.min(start);
            node.last = node.last.max(end);
            node.busy.add(start, end);
            if next != Some(id) {
                node.in_callees.add(start, end);
            }
            next = node.call.parent;
        }
    }

    /// Drops one hold. A node that nothing holds becomes a span, and lets go of its parent.
    pub fn release(&mut self, mut id: NodeId) {
        loop {
            let Some(slot) = self.nodes.get_mut(id as usize) else { return };
            let Some(node) = slot.take_if(|node| {
                node.holds -= 1;
                node.holds == 0
            }) else {
                return;
            };
            self.free.push(id);
            let parent = node.call.parent;
            if !node.call.tentative {
                self.finish(node);
            }
            let Some(parent) = parent else { return };
            id = parent;
        }
    }

    #[inline]
    fn finish(&mut self, node: Node) {
        let Node { call, gap, .. } = node;
        let mut parent_id = 0;
        if let Some(parent) = call.parent.and_then(|parent| self.node(parent)) {
            parent_id = parent.call.id;
            parent.call.tentative = false;
            // Whoever opened the pass times all of it, also the part that a callee could not.
            let inherited = gap.filter(|&reason| {
                reason.is_fault() || !(node.covered || reason == Reason::NeedsInPassTimestamps)
            });
            if let Some(reason) = inherited {
                parent.add_gap(reason);
            }
        }
        let gpu = if node.first <= node.last {
            let busy = node.busy.length.min(node.last - node.first);
            let own = busy.saturating_sub(node.in_callees.length);
            Ok(GpuTimes { start: node.first, end: node.last, busy, own })
        } else {
            Err(gap.unwrap_or(Reason::NoGpuWork))
        };
        self.spans.push(SpanData {
            id: call.id,
            parent: parent_id,
            path: call.path,
            partial: gap.filter(|_| gpu.is_ok()),
            gpu,
            device: 0,
            thread: call.thread,
            host_start: call.host_start,
            host_end: node.host_end,
            work: call.work,
            invocations: None,
        });
    }
}

#[cfg(test)]
mod tests;

//! Builds the tree of spans, from the log's records and the times that were read back.

use std::sync::Arc;

use super::nodes::{Node, Nodes, Spare, Within};
use super::output::USER;
use super::paths::Paths;
use super::results::Results;
use super::ticks::GpuInterval;
use crate::platform::collections::{Map, Set, push_in_place};
use crate::record::log::{HostCall, ID_STEP, Id, Parent, PendingTime, Record, StreamId, Timed};
use crate::record::pipeline::{PipelineId, Target, Uses};
use crate::timeline::data::{Bracket, GpuTimes, PathRef, SpanData};
use crate::timeline::event::{MemoryChange, MemoryEvent, Pause};
use crate::timeline::names::Identity;
use crate::timeline::union::BusyCell;
use crate::timeline::{Dispatches, HostSpan, Metric, Metrics, Work};
use crate::{Reason, SpanKind};

/// Once this many thread names are stored, those of threads without an open span are forgotten.
const MAX_THREADS: usize = 4096;

/// Stores `reason` in `known` if it is more serious. A fault ranks first, then a reason that makes a
/// time partial, then any other.
fn note(known: &mut Option<Reason>, reason: Reason) {
    let gravity = |reason: Reason| (reason.is_fault(), makes_partial(reason));
    if known.is_none_or(|known| gravity(reason) > gravity(known)) {
        *known = Some(reason);
    }
}

/// Whether a span that has no time for this reason also leaves its parent's time incomplete.
fn makes_partial(reason: Reason) -> bool {
    !matches!(reason, Reason::MixedPass | Reason::PassesOnly)
}

/// The open spans. A span moves to `results` once it is complete.
#[derive(Default)]
pub(super) struct Tree {
    /// The id of the device.
    pub device: u64,
    /// The thread whose records are being read.
    pub thread: u32,
    /// The host time of the last reset. Shader counts of the user's work from before it are dropped.
    pub reset_at: u64,
    nodes: Nodes,
    /// The highest id of any node so far.
    last_id: Id,
    paths: Paths,
    spare: Spare,
    /// The allocation event of each live buffer and texture, by its `serial`.
    pub allocations: Map<u64, MemoryEvent>,
    pub results: Results,
}

impl Tree {
    /// Applies a record that is not about a batch.
    #[inline]
    pub fn apply(&mut self, record: &mut Record, text: &str) {
        let text = |range: &std::ops::Range<u32>| &text[range.start as usize..range.end as usize];
        match *record {
            Record::Thread { key, ref name } => self.name_thread(key, name.clone()),
            Record::Call { id, parent, start, site, generics, ref name } => {
                self.open(id, parent, start, |paths, above| {
                    paths.of_call(above, site, generics, name.as_ref().map(text))
                });
            }
            Record::Open { id, parent, start, kind, ref name, target } => {
                self.open(id, parent, start, |paths, above| paths.of_work(above, kind, text(name)));
                if kind == SpanKind::Pass {
                    self.nodes.get(id).into_iter().for_each(|node| node.target = target);
                    self.note_work(parent.id, Within::Several);
                }
            }
            Record::Return { id, end, work, lacks, empty } => {
                let Some(node) = self.nodes.get(id) else { return };
                (node.host.1, node.work, node.empty) = (end, work, empty);
                lacks.into_iter().for_each(|reason| note(&mut node.lacks, reason));
                let (parent, within, settled) = (node.parent.id, node.within, node.sums.is_some());
                match within {
                    Within::Pass(pass) if parent < pass && pass < id && !settled => {
                        self.move_into(id, pass)
                    }
                    _ => self.note_work(parent, within),
                }
                self.release(id);
            }
            Record::Hold { id, pass } => {
                self.nodes.get(id).into_iter().for_each(|node| node.pending += 1);
                self.note_work(id, if pass == 0 { Within::Several } else { Within::Pass(pass) });
            }
            Record::Release { id } => self.release(id),
            Record::Lack { id, reason } => {
                self.nodes
                    .get(id)
                    .into_iter()
                    .for_each(|node| note(&mut node.children_lack, reason));
            }
            Record::Unprofiled { at } => self.add_pause(at..at, false),
            Record::Made { serial, maker, ref allocation, at } => {
                let maker = self.nodes.get(maker).map(|node| Identity(node.path.clone()));
                let event = MemoryEvent {
                    time: at,
                    change: MemoryChange::Allocation,
                    label: allocation.label.as_deref().unwrap_or_default().into(),
                    size: allocation.bytes,
                    device: Some(self.device),
                    maker,
                };
                self.allocations.insert(serial, event.clone());
                self.results.of(USER, 0).memory.push(event);
            }
            Record::Gone { serial, at } => {
                let free = |made| MemoryEvent { time: at, change: MemoryChange::Free, ..made };
                self.results.of(USER, 0).memory.extend(self.allocations.remove(&serial).map(free));
            }
            Record::Host { parent, ref mut call } => self.add_host_call(parent, call),
            _ => {}
        }
    }

    fn name_thread(&mut self, key: u32, name: Arc<str>) {
        if self.results.threads.len() >= MAX_THREADS.max(2 * self.nodes.peak())
            && self.results.is_empty()
        {
            let used: Set<_> = self.nodes.iter().map(|node| node.thread).collect();
            self.results.threads.retain(|key, _| used.contains(key));
        }
        self.results.threads.insert(key, name);
    }

    #[inline]
    fn open(
        &mut self,
        id: Id,
        parent: Parent,
        start: u64,
        path: impl FnOnce(&mut Paths, Option<&PathRef>) -> PathRef,
    ) {
        let above = self.nodes.get(parent.id);
        let parent = if above.is_some() { parent } else { Parent { id: 0, ..parent } };
        let above = above.map(|above| {
            above.pending += 1;
            &above.path
        });
        let path = path(&mut self.paths, above);
        self.nodes.add(id).get_or_insert_with(|| Node {
            parent,
            path,
            thread: self.thread,
            pending: 1,
            host: (start, start),
            work: Work::default(),
            target: Target::default(),
            sums: None,
            lacks: None,
            children_lack: None,
            empty: None,
            within: Within::Nothing,
        });
        self.last_id = self.last_id.max(id);
    }

    /// Notes where some work lies, in the span `id`. If that span is a group, also in its ancestors up
    /// to the first that is not a group.
    #[inline]
    fn note_work(&mut self, mut id: Id, within: Within) {
        while let Some(node) = self.nodes.get(id) {
            node.within.join(within);
            if node.path.kind != SpanKind::Group {
                return;
            }
            id = node.parent.id;
        }
    }

    /// Makes `call`, all of whose work was inside `pass`, a child of that pass.
    #[inline(never)]
    fn move_into(&mut self, call: Id, pass: Id) {
        let Some(new) = self.nodes.get(pass) else { return };
        new.pending += 1;
        let Some(node) = self.nodes.get(call) else { return };
        let old = std::mem::replace(&mut node.parent.id, pass);
        // Update the paths of the call and its descendants, which all have later ids.
        for id in (call..=self.last_id).step_by(ID_STEP as usize) {
            let Some((parent, path)) =
                self.nodes.get(id).map(|node| (node.parent.id, node.path.clone()))
            else {
                continue;
            };
            let above = self.nodes.get(parent).map(|above| above.path.clone());
            if above.as_ref().map(PathRef::address) != path.parent.as_ref().map(PathRef::address) {
                let path = self.paths.moved(above.as_ref(), &path);
                self.nodes.get(id).into_iter().for_each(|node| node.path = path.clone());
            }
        }
        self.release(old);
    }

    /// Keeps a timing's span open until it is [settled](Self::settle).
    #[inline]
    pub fn expect(&mut self, timing: &mut PendingTime) {
        match self.nodes.get(timing.span.id) {
            Some(node) => node.pending += 1,
            None => timing.span.id = 0,
        }
    }

    /// Like `expect`, for a `Record::Pass`, which needs no node. Returns the pass's parent, and the
    /// `Timed` to settle later.
    #[inline]
    pub fn expect_pass(
        &mut self,
        id: Id,
        mut parent: Parent,
        name: &str,
        target: Target,
        kernel: &Option<(Arc<PipelineId>, Uses)>,
    ) -> (Parent, Timed) {
        let above = self.nodes.get(parent.id);
        let above = above.map(|above| {
            (above.pending, above.within) = (above.pending + 1, Within::Several);
            &above.path
        });
        let (path, kernel) = match kernel {
            Some((pipeline, uses)) => {
                let (pass, kernel) = self.paths.of_pass_and_pipeline(above, name, pipeline);
                (pass, Some((kernel, pipeline.clone(), *uses)))
            }
            None => (self.paths.of_work(above, SpanKind::Pass, name), None),
        };
        match above.map(|above| above.kind) {
            Some(SpanKind::Group) => self.note_work(parent.id, Within::Several),
            Some(_) => {}
            None => parent.id = 0,
        }
        (parent, Timed::Pass { id, path, target, kernel })
    }

    /// Stores a pass's count of invocations, and releases that timing's hold on the pass.
    pub fn count(&mut self, pass: Id, invocations: Option<u64>) {
        if let Some(node) = self.nodes.get(pass) {
            node.sums(&mut self.spare).invocations = invocations;
        }
        self.release(pass);
    }

    /// Applies the `reading` of a timing that `thread` encoded, and releases the timing's hold on its
    /// span.
    #[inline(always)]
    pub fn settle(&mut self, timing: PendingTime, thread: u32, reading: GpuInterval) {
        let PendingTime { span, start, what, .. } = timing;
        let mut node = self.nodes.get(span.id);
        let above = node.as_ref().map(|node| &node.path);
        let leaf = |id, parent, path, (dispatches, metrics)| SpanData {
            id,
            parent,
            path,
            gpu: reading.map(|(start, end)| GpuTimes {
                start,
                end,
                busy: end - start,
                own: end - start,
            }),
            partial: None,
            device: 0,
            thread,
            host_start: start,
            host_end: start,
            metrics,
            dispatches,
        };
        let results = self.results.of(span.stream, thread);
        let is_leaf =
            matches!(what, Timed::Pipeline { .. } | Timed::Commands { .. } | Timed::Pass { .. });
        match what {
            Timed::Pass { id, path, target, kernel } => {
                if let Some((path, pipeline, uses)) = kernel {
                    push_in_place(&mut results.spans, || {
                        leaf(id + 1, id, path, uses.into_fields(&pipeline))
                    });
                }
                push_in_place(&mut results.spans, || {
                    leaf(id, span.id, path, (Dispatches::default(), target.metrics()))
                });
            }
            Timed::Pipeline { id, pipeline, uses, statistics } => {
                let path = self.paths.of_pipeline(above, &pipeline);
                let (dispatches, mut metrics) = uses.into_fields(&pipeline);
                statistics.iter().for_each(|statistics| metrics.merge(&statistics.metrics));
                results.spans.push(leaf(id, span.id, path, (dispatches, metrics)));
            }
            Timed::Commands { id, kind, name, copies } => {
                let path = self.paths.of_work(above, kind, name);
                let ran = !matches!(reading, Err(Reason::NeverWritten | Reason::Abandoned));
                let metrics =
                    if kind == SpanKind::Copy { copies.metrics(ran) } else { Metrics::default() };
                results.spans.push(leaf(id, span.id, path, (Dispatches::default(), metrics)));
            }
            Timed::Bracket => {
                if let (Some(node), Ok((from, to))) = (&mut node, reading) {
                    let path = node.path.clone();
                    node.sums(&mut self.spare).bracketed = true;
                    results.brackets.push(Bracket {
                        span: span.id,
                        path,
                        device: 0,
                        host: start,
                        start: from,
                        end: to,
                    });
                }
            }
            Timed::Counts(counts) => {
                let path = self.paths.of_pipeline(above, &counts.pipeline);
                if span.stream != 0 || start >= self.reset_at {
                    results.counted.extend(counts.take(self.device, path, reading.err()));
                }
                node = None;
            }
            Timed::Span => {}
            Timed::Gap | Timed::Invocations => node = None,
        }
        if let Some(node) = node {
            let sums = node.sums(&mut self.spare);
            match reading {
                Ok((start, end)) => {
                    sums.own.add(BusyCell::solid(start, end));
                    sums.own.compact();
                }
                Err(reason) if is_leaf => note(&mut node.children_lack, reason),
                Err(reason) => note(&mut node.lacks, reason),
            }
            if node.pending > 1 {
                node.pending -= 1;
                return;
            }
        }
        self.release(span.id);
    }

    /// Releases one hold on a span. If that was the last, completes the span and releases its parent in
    /// turn.
    #[inline(never)]
    fn release(&mut self, mut id: Id) {
        while let Some(node) = self.nodes.release(id) {
            let parent = node.parent.id;
            self.complete(id, node);
            id = parent;
        }
    }

    /// Moves a finished node to `results` as a span, and adds its intervals to its parent's.
    #[inline(always)]
    fn complete(&mut self, id: Id, node: Node) {
        let Node { parent, path, mut lacks, sums, .. } = node;
        if sums.is_none() && lacks.or(node.children_lack).or(node.empty).is_none() {
            return;
        }
        let mut sums = sums.unwrap_or_else(|| self.spare.take());
        let kind = path.kind;
        // Gather all callees in `nested`. A call with nothing in `nested` skips the copy, which would
        // make deep recursion slow, and has its total in `callees` instead.
        if kind != SpanKind::Function || sums.nested.range().is_some() {
            sums.nested.add_all(&sums.callees);
        }
        let in_callees = sums.nested.total().max(sums.callees.total());
        let mut above = self.nodes.get(parent.id);
        // A pass or a group passes its callees' intervals up, to keep them out of its caller's own
        // time.
        if let Some(above) = above.as_mut().filter(|_| kind != SpanKind::Function) {
            let nested = &mut above.sums(&mut self.spare).nested;
            nested.absorb(&mut sums.nested);
            nested.compact();
        }
        sums.own.absorb(&mut sums.callees);

        // A child without a time may leave nothing out: a pass's own timestamps cover its children, and
        // a bracket covers all work that had no timestamps.
        let children_lack = node.children_lack.filter(|reason| match kind {
            SpanKind::Pass => lacks.is_some() || sums.own.range().is_none(),
            _ => !sums.bracketed || reason.is_fault(),
        });
        children_lack.into_iter().for_each(|reason| note(&mut lacks, reason));
        let (gpu, partial) = match sums.own.range() {
            Some((start, end)) => {
                let busy = sums.own.total();
                let times = GpuTimes { start, end, busy, own: busy.saturating_sub(in_callees) };
                (Ok(times), lacks.filter(|&reason| makes_partial(reason)))
            }
            None => (Err(lacks.or(node.empty).unwrap_or(Reason::NoGpuWork)), None),
        };
        if let Some(above) = above {
            let lacks = lacks.filter(|_| gpu.is_err() || partial.is_some());
            lacks.into_iter().for_each(|reason| note(&mut above.children_lack, reason));
            let above = above.sums(&mut self.spare);
            let union =
                if kind == SpanKind::Function { &mut above.callees } else { &mut above.own };
            union.absorb(&mut sums.own);
            union.compact();
        }
        let mut metrics =
            if kind == SpanKind::Pass { node.target.metrics() } else { node.work.into() };
        sums.invocations.into_iter().for_each(|count| metrics.add(Metric::Invocations, count));
        let span = || SpanData {
            id,
            parent: parent.id,
            path,
            gpu,
            partial,
            device: 0,
            thread: node.thread,
            host_start: node.host.0,
            host_end: node.host.1,
            metrics,
            dispatches: Dispatches::default(),
        };
        push_in_place(&mut self.results.of(parent.stream, node.thread).spans, span);
        self.spare.keep(sums);
    }

    pub fn add_pause(&mut self, time: std::ops::Range<u64>, is_total: bool) {
        let pause = Pause { device: self.device, start: time.start, end: time.end, is_total };
        self.results.of(USER, 0).pauses.push(pause);
    }

    fn add_host_call(&mut self, parent: Parent, call: &mut HostCall) {
        let HostCall { kind, start, end, bytes, key, .. } = *call;
        let label = call.label.take();
        let path = self.nodes.get(parent.id).map(|node| node.path.clone());
        let (span, thread, device) =
            (if path.is_some() { parent.id } else { 0 }, self.thread, self.device);
        let call = HostSpan { kind, label, start, end, bytes, key, thread, device, span, path };
        self.results.of(parent.stream, thread).host.push(call);
    }

    /// Reserves room for the spans of `timings` timings, so that the list is not copied repeatedly as
    /// it grows.
    pub fn reserve(&mut self, stream: StreamId, timings: usize) {
        let open = self.nodes.len();
        self.results.of(stream, 0).spans.reserve(2 * timings + open.min(timings));
    }
}

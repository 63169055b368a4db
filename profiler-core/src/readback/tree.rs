//! Builds the tree of spans, from the log's records and the times that were read back.

use std::sync::Arc;

use super::intervals::{Spare, Union};
use super::nodes::{Node, Nodes, Within};
use super::paths::Paths;
use super::ticks::Reading;
use crate::platform::sync::Map;
use crate::record::log::{HostCall, ID_STEP, Id, Parent, Record, StreamId, Timed, Timing};
use crate::timeline::data::{Bracket, GpuTimes, PathRef, SpanData};
use crate::timeline::{Dispatches, HostSpan, Work};
use crate::{Reason, SpanKind, Timeline};

/// Beyond this many names of threads, those of threads with no open span are forgotten.
const MAX_THREADS: usize = 4096;

/// Keeps the graver reason: a fault, then one that makes a time partial, then any other.
fn note(known: &mut Option<Reason>, reason: Reason) {
    let gravity = |reason: Reason| (reason.is_fault(), makes_partial(reason));
    if known.is_none_or(|known| gravity(reason) > gravity(known)) {
        *known = Some(reason);
    }
}

/// Whether a span without a time for this reason is missing from its parent's.
fn makes_partial(reason: Reason) -> bool {
    !matches!(reason, Reason::MixedPass | Reason::PassesOnly)
}

#[derive(Default)]
pub(super) struct Tree {
    /// The id of the device.
    pub device: u64,
    /// The thread whose records are being read.
    pub thread: u32,
    nodes: Nodes,
    last_id: Id,
    paths: Paths,
    spare: Spare,
    threads: Map<u32, Arc<str>>,
    /// What is complete, by stream.
    results: Vec<(StreamId, Timeline)>,
}

impl Tree {
    /// Takes in a record that is about a span or a thread.
    #[inline]
    pub fn apply(&mut self, record: Record, text: &str) {
        let text = |range: std::ops::Range<u32>| &text[range.start as usize..range.end as usize];
        match record {
            Record::Thread { key, name } => self.name_thread(key, name),
            Record::Call { id, parent, start, site, generics, name } => {
                self.open(id, parent, start, |paths, above| {
                    paths.of_call(above, site, generics, name.map(text))
                });
            }
            Record::Open { id, parent, start, kind, name } => {
                self.open(id, parent, start, |paths, above| paths.of_work(above, kind, text(name)));
                if kind == SpanKind::Pass {
                    self.note_work(parent.id, Within::Several);
                }
            }
            Record::Return { id, end, work, lacks, empty } => {
                let Some(node) = self.nodes.get(id) else { return };
                (node.host.1, node.work, node.empty) = (end, work, empty);
                lacks.into_iter().for_each(|reason| note(&mut node.lacks, reason));
                let (parent, within, settled) = (node.parent.id, node.within, node.has_results);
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
            Record::Host { parent, call } => self.add_host_call(parent, call),
            _ => {}
        }
    }

    fn name_thread(&mut self, key: u32, name: Arc<str>) {
        if self.threads.len() >= MAX_THREADS.max(2 * self.nodes.peak()) && self.results.is_empty() {
            let used: std::collections::HashSet<_> =
                self.nodes.iter().map(|node| node.thread).collect();
            self.threads.retain(|key, _| used.contains(key));
        }
        self.threads.insert(key, name);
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
        let node = Node {
            parent,
            path: path(&mut self.paths, above),
            thread: self.thread,
            pending: 1,
            host: (start, start),
            work: Work::default(),
            own: Union::default(),
            callees: Union::default(),
            lacks: None,
            children_lack: None,
            empty: None,
            bracketed: false,
            has_results: false,
            within: Within::Nothing,
            invocations: None,
        };
        self.nodes.insert(id, node);
        self.last_id = self.last_id.max(id);
    }

    /// Tells the call at or above this span where some of its work lies.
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

    /// Makes a call that ran inside a pass, and did nothing else, that pass's child.
    fn move_into(&mut self, call: Id, pass: Id) {
        let Some(new) = self.nodes.get(pass) else { return };
        new.pending += 1;
        let Some(node) = self.nodes.get(call) else { return };
        let old = std::mem::replace(&mut node.parent.id, pass);
        // Whatever is beneath the call was opened after it.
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
    pub fn expect(&mut self, timing: &mut Timing) {
        if !timing.last {
            match self.nodes.get(timing.span.id) {
                Some(node) => node.pending += 1,
                None => timing.span.id = 0,
            }
        }
    }

    /// The same for a pass that needs no node. Returns its parent, and what to settle.
    #[inline]
    pub fn expect_pass(
        &mut self,
        id: Id,
        mut parent: Parent,
        name: &str,
        kernel: Option<(Arc<str>, Dispatches)>,
    ) -> (Parent, Timed) {
        let above = self.nodes.get(parent.id);
        let above = above.map(|above| {
            (above.pending, above.within) = (above.pending + 1, Within::Several);
            &above.path
        });
        let path = self.paths.of_work(above, SpanKind::Pass, name);
        let kernel = kernel.map(|(name, dispatches)| {
            (self.paths.of_work(Some(&path), SpanKind::Kernel, &name), dispatches)
        });
        match above.map(|above| above.kind) {
            Some(SpanKind::Group) => self.note_work(parent.id, Within::Several),
            Some(_) => {}
            None => parent.id = 0,
        }
        (parent, Timed::Pass { id, path, kernel })
    }

    /// Takes in the count of a pass's invocations.
    pub fn count(&mut self, pass: Id, invocations: Option<u64>) {
        self.nodes.get(pass).into_iter().for_each(|node| node.invocations = invocations);
        self.release(pass);
    }

    /// Takes in the time of a timing that `thread` encoded.
    #[inline]
    pub fn settle(&mut self, timing: Timing, thread: u32, reading: Reading) {
        let Timing { span, start, what, .. } = timing;
        let mut node = self.nodes.get(span.id);
        let above = node.as_ref().map(|node| &node.path);
        let leaf = |id, path, dispatches, bytes| SpanData {
            id,
            parent: span.id,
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
            work: Work { bytes, ..Work::default() },
            invocations: None,
            dispatches,
        };
        let results = results(&mut self.results, span.stream);
        let is_leaf =
            matches!(what, Timed::Kernel { .. } | Timed::Commands { .. } | Timed::Pass { .. });
        match what {
            Timed::Pass { id, path, kernel } => {
                if let Some((path, dispatches)) = kernel {
                    results
                        .spans
                        .push(SpanData { parent: id, ..leaf(id + 1, path, dispatches, 0) });
                }
                results.spans.push(leaf(id, path, Dispatches::default(), 0));
            }
            Timed::Kernel { id, name, dispatches } => {
                let path = self.paths.of_work(above, SpanKind::Kernel, &name);
                results.spans.push(leaf(id, path, dispatches, 0));
            }
            Timed::Commands { id, kind, name, bytes } => {
                let path = self.paths.of_work(above, kind, name);
                results.spans.push(leaf(id, path, Dispatches::default(), bytes));
            }
            Timed::Bracket => {
                if let (Some(node), Ok((from, to))) = (&mut node, reading) {
                    let path = node.path.clone();
                    node.bracketed = true;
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
            Timed::Span => {}
            Timed::Gap | Timed::Invocations => node = None,
        }
        if let Some(node) = node {
            node.has_results = true;
            match reading {
                Ok(interval) => node.own.add(interval, &mut self.spare),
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

    /// Completes a span if nothing else holds it, and then those above it likewise.
    #[inline]
    fn release(&mut self, mut id: Id) {
        while let Some(node) = self.nodes.release(id) {
            let parent = node.parent.id;
            self.complete(id, node);
            id = parent;
        }
    }

    #[inline]
    fn complete(&mut self, id: Id, node: Node) {
        let Node { parent, path, mut own, callees, .. } = node;
        let (kind, spare) = (path.kind, &mut self.spare);
        let in_callees = callees.busy();
        // A pass or a group hands its callees on, so that they are not in its caller's own time.
        let inner_callees =
            (kind != SpanKind::Function && callees.range().is_some()).then(|| callees.clone());
        own.merge(callees, spare);

        // A pass's own time covers its children, and a bracket all that had no timestamps.
        let children_lack = node.children_lack.filter(|reason| match kind {
            SpanKind::Pass => node.lacks.is_some() || own.range().is_none(),
            _ => !node.bracketed || reason.is_fault(),
        });
        let mut lacks = node.lacks;
        children_lack.into_iter().for_each(|reason| note(&mut lacks, reason));
        let (gpu, partial) = match (own.range(), lacks.or(node.empty)) {
            (Some((start, end)), _) => {
                let busy = own.busy().min(end - start);
                let times = GpuTimes { start, end, busy, own: busy.saturating_sub(in_callees) };
                (Ok(times), lacks.filter(|&reason| makes_partial(reason)))
            }
            (None, Some(reason)) => (Err(reason), None),
            (None, None) if node.has_results => (Err(Reason::NoGpuWork), None),
            (None, None) => return,
        };
        results(&mut self.results, parent.stream).spans.push(SpanData {
            id,
            parent: parent.id,
            path,
            gpu,
            partial,
            device: 0,
            thread: node.thread,
            host_start: node.host.0,
            host_end: node.host.1,
            work: node.work,
            invocations: node.invocations,
            dispatches: Dispatches::default(),
        });

        let Some(above) = self.nodes.get(parent.id) else {
            return own.recycle(spare);
        };
        above.has_results = true;
        lacks
            .filter(|_| gpu.is_err() || partial.is_some())
            .into_iter()
            .for_each(|reason| note(&mut above.children_lack, reason));
        if kind == SpanKind::Function {
            above.callees.merge(own, spare);
        } else {
            above.own.merge(own, spare);
            inner_callees.into_iter().for_each(|inner| above.callees.merge(inner, spare));
        }
    }

    fn add_host_call(&mut self, parent: Parent, call: HostCall) {
        let HostCall { kind, label, start, end, bytes, key } = call;
        let path = self.nodes.get(parent.id).map(|node| node.path.clone());
        let (span, thread, device) =
            (if path.is_some() { parent.id } else { 0 }, self.thread, self.device);
        let call = HostSpan { kind, label, start, end, bytes, key, thread, device, span, path };
        results(&mut self.results, parent.stream).host.push(call);
    }

    /// What has become complete, with the names of its threads.
    pub fn take_results(&mut self) -> Vec<(StreamId, Timeline)> {
        let mut all = std::mem::take(&mut self.results);
        for (_, results) in &mut all {
            let mut last = 0;
            let spans = results.spans.iter().map(|span| span.thread);
            for key in spans.chain(results.host.iter().map(|call| call.thread)) {
                if std::mem::replace(&mut last, key) != key
                    && let Some(name) = self.threads.get(&key)
                {
                    results.threads.entry(key).or_insert_with(|| name.to_string());
                }
            }
        }
        all
    }

    /// Makes room for the spans of so many timings, which a growing list would copy again and again.
    pub fn reserve(&mut self, stream: StreamId, timings: usize) {
        let open = self.nodes.len();
        self.results(stream).spans.reserve(2 * timings + open.min(timings));
    }

    pub fn results(&mut self, stream: StreamId) -> &mut Timeline {
        results(&mut self.results, stream)
    }
}

#[inline]
fn results(all: &mut Vec<(StreamId, Timeline)>, stream: StreamId) -> &mut Timeline {
    let index = all.iter().position(|(known, _)| *known == stream).unwrap_or_else(|| {
        all.push((stream, Timeline::default()));
        all.len() - 1
    });
    &mut all[index].1
}

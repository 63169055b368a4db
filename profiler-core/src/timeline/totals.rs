//! The one way to add a run up: running totals by place in the call tree.
//!
//! The totals stand in for evicted spans, host calls and memory events. A summary is made by adding
//! the remaining ones to a copy of the totals.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;

use super::data::{Bracket, PathKey, PathRef, SpanData};
use super::device::Device;
use super::event::MemoryEvent;
use super::host::HostSpan;
use super::host_totals::{HostKey, HostSum, HostTotals, own_times};
use super::kernels::{KernelSum, KernelTotals, overflow};
use super::memory::{MemoryKey, MemoryTotals};
use super::site::Site;
use super::stats::{Stats, add};
use super::union::{BusyCell, Union};
use crate::platform::collections::Map;

/// How many places keep a row of their own once their spans are evicted.
pub(crate) const MAX_ROWS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Pool {
    /// An ordinary row, for one place.
    None,
    /// The places directly beneath the parent that got no row.
    Direct,
    /// Everything beneath those, at any depth.
    Nested,
}

/// What identifies a row. Of `path`, only the last step counts: `parent` stands for the rest.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub device: u16,
    /// An index of the rows, always below the row's own.
    pub parent: Option<u32>,
    pub pool: Pool,
    pub path: PathRef,
}

impl Place {
    fn key(&self) -> (u16, Option<u32>, Pool, PathKey<'_>) {
        (self.device, self.parent, self.pool, self.path.identity())
    }
}

impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Place {}

impl Hash for Place {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Node {
    pub place: Place,
    /// The lowest id of its spans, by which rows sort into the order of encoding. `u64::MAX` if
    /// neither a span nor a host call was added here.
    pub first: u64,
    pub stats: Stats,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Totals {
    pub nodes: Vec<Node>,
    index: Map<Place, u32>,
    pub kernels: KernelTotals,
    pub host: HostTotals,
    pub memory: MemoryTotals,
    /// By the device's index.
    pub busy: BTreeMap<u16, Union>,
    /// The sites of the places that got no row, so that they are known to have run.
    pub pooled_sites: BTreeSet<Site>,
    /// How many spans were added.
    pub spans: u64,
    /// How many events, samples, frame marks and sessions were evicted.
    pub records: u64,
    /// How many of those were frame marks, so that frames keep their numbers.
    pub frames: u64,
    /// How many host spans were added. Captures before version 3 kept nothing else of them.
    pub host_spans: u64,
    /// How many pauses were evicted.
    pub pauses: u64,
    /// The latest host time at which one of the spans began.
    pub host_until: u64,
}

/// A timeline's totals. They take no room until they are first changed, since `try_collect` makes and
/// drops a timeline in every frame.
#[derive(Clone, Debug, Default)]
pub(crate) struct Evicted(pub Option<Box<Totals>>);

impl Deref for Evicted {
    type Target = Totals;

    fn deref(&self) -> &Totals {
        static NONE: LazyLock<Totals> = LazyLock::new(Totals::default);
        self.0.as_deref().unwrap_or_else(|| &NONE)
    }
}

impl DerefMut for Evicted {
    fn deref_mut(&mut self) -> &mut Totals {
        self.0.get_or_insert_default()
    }
}

/// Why spans are added.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// They are about to be dropped, so memory must stay bounded.
    Eviction,
    /// For a summary: every place gets a row, and every sample is kept.
    Summary,
}

impl Purpose {
    fn limit(self) -> usize {
        if self == Self::Summary { usize::MAX } else { MAX_ROWS }
    }
}

/// The rows of the paths that were looked up already, by device and address. An address identifies
/// a path only while it is alive, so this must not outlive the paths.
pub(crate) type KnownRows = Map<(u16, usize), u32>;

/// The index among `devices` of the one with this `id`.
fn index_of(devices: &[Device], id: u64) -> Option<u16> {
    devices.iter().position(|device| device.id == id)?.try_into().ok()
}

impl Totals {
    /// Adds spans and brackets, and returns the row of each span.
    pub fn add(&mut self, spans: &[SpanData], brackets: &[Bracket], purpose: Purpose) -> Vec<u32> {
        let exact = purpose == Purpose::Summary;
        let mut known = KnownRows::default();
        let mut rows = Vec::with_capacity(spans.len());
        for span in spans {
            let row = self.row_of(span.device, &span.path, purpose, &mut known);
            let node = &mut self.nodes[row as usize];
            node.first = node.first.min(span.id).min(u64::MAX - 1);
            node.stats.add(span, exact);
            rows.push(row);
            self.host_until = self.host_until.max(span.host_start);
        }
        self.kernels.add(spans, exact, purpose.limit());
        add(&mut self.spans, spans.len() as u64);
        let mut cells: Vec<Vec<BusyCell>> = Vec::new();
        let of_spans = spans.iter().filter_map(|span| Some((span.device, span.stretch()?)));
        let of_brackets = brackets.iter().map(|it| (it.device, (it.start, it.end)));
        for (device, (start, end)) in of_spans.chain(of_brackets).filter(|(_, it)| it.0 < it.1) {
            cells.resize_with(cells.len().max(usize::from(device) + 1), Vec::new);
            cells[usize::from(device)].push(BusyCell::solid(start, end));
        }
        for (device, cells) in (0..=u16::MAX).zip(cells).filter(|(_, cells)| !cells.is_empty()) {
            let busy = self.busy.entry(device).or_default();
            busy.absorb(&mut Union::of(cells));
            if !exact {
                busy.compact();
            }
        }
        rows
    }

    /// Adds the host's calls to `devices`.
    pub fn add_host(&mut self, calls: &[HostSpan], devices: &[Device], purpose: Purpose) {
        let mut known = KnownRows::default();
        for (call, time) in calls.iter().zip(own_times(calls)) {
            let Some(device) = index_of(devices, call.device) else { continue };
            let row = call.path.as_ref().map(|path| self.row_of(device, path, purpose, &mut known));
            if let Some(node) = row.map(|row| &mut self.nodes[row as usize]) {
                node.first = node.first.min(call.span).min(u64::MAX - 1);
            }
            let is_listed = call.kind.is_allocation();
            let (label, size) =
                if is_listed { (call.label.clone(), call.bytes) } else { (None, 0) };
            let key = HostKey { device, row, kind: call.kind, label, size };
            self.host.add(key, &HostSum::of(call, time), purpose.limit());
        }
        add(&mut self.host_spans, calls.len() as u64);
    }

    /// Adds allocations and frees on `devices`, which came after all that were added before.
    pub fn add_memory(&mut self, events: &[MemoryEvent], devices: &[Device], purpose: Purpose) {
        let mut known = KnownRows::default();
        for event in events {
            let device = event.device.and_then(|id| index_of(devices, id));
            let maker = device.zip(event.maker.as_ref());
            let row =
                maker.map(|(device, maker)| self.row_of(device, &maker.0, purpose, &mut known));
            self.memory.add(device, row, event, purpose.limit());
        }
    }

    /// The row of the place at the end of `path`. It is made if need be, as are those of its callers.
    pub fn row_of(
        &mut self,
        device: u16,
        path: &PathRef,
        purpose: Purpose,
        known: &mut KnownRows,
    ) -> u32 {
        let (mut row, mut missing) = (None, Vec::new());
        for path in path.upwards() {
            row = known.get(&(device, path.address())).copied();
            if row.is_some() {
                break;
            }
            missing.push(path);
        }
        while let Some(path) = missing.pop() {
            let place = Place { device, parent: row, pool: Pool::None, path: path.clone() };
            let found = self.row(place, purpose.limit());
            known.insert((device, path.address()), found);
            row = Some(found);
        }
        row.expect("a path has at least one step")
    }

    /// Adds `other`, whose device `i` is `devices[i]` here.
    pub fn merge(&mut self, other: Self, devices: &[Option<u16>]) {
        let mut rows: Vec<Option<u32>> = Vec::with_capacity(other.nodes.len());
        for Node { place, first, stats } in other.nodes {
            let row = devices[usize::from(place.device)].map(|device| {
                let parent = place.parent.and_then(|parent| rows[parent as usize]);
                self.row(Place { device, parent, ..place }, MAX_ROWS)
            });
            if let Some(row) = row {
                let node = &mut self.nodes[row as usize];
                node.first = node.first.min(first);
                node.stats.merge(&stats);
            }
            rows.push(row);
        }
        for sum in other.kernels.sums {
            if let Some(device) = devices[usize::from(sum.device)] {
                self.kernels.merge(&KernelSum { device, ..sum }, MAX_ROWS);
            }
        }
        for (key, sum) in other.host.sums {
            if let Some(device) = devices[usize::from(key.device)] {
                let row = key.row.and_then(|row| rows[row as usize]);
                self.host.add(HostKey { device, row, ..key }, &sum, MAX_ROWS);
            }
        }
        for (key, sum) in other.memory.sums {
            let device = key.device.and_then(|device| devices[usize::from(device)]);
            let row = key.row.and_then(|row| rows[row as usize]);
            self.memory.merge(MemoryKey { device, row, ..key }, &sum, MAX_ROWS);
        }
        for (device, busy) in &other.busy {
            if let Some(device) = devices[usize::from(*device)] {
                let sum = self.busy.entry(device).or_default();
                // Compact before adding. Spans that are still held lie between `sum` and `busy`, and
                // would count twice if that gap were pooled.
                sum.compact();
                sum.add_all(busy);
            }
        }
        self.pooled_sites.extend(other.pooled_sites);
        add(&mut self.spans, other.spans);
        add(&mut self.records, other.records);
        add(&mut self.frames, other.frames);
        add(&mut self.host_spans, other.host_spans);
        add(&mut self.pauses, other.pauses);
        self.host_until = self.host_until.max(other.host_until);
    }

    /// Whether a span that began at or after this host time may be among those added.
    pub fn reaches(&self, time: u64) -> bool {
        self.spans > 0 && time <= self.host_until
    }

    /// Appends a row as it stands. Its parent must be there already.
    pub fn push(&mut self, node: Node) -> u32 {
        let row = self.nodes.len() as u32;
        self.index.insert(node.place.clone(), row);
        self.nodes.push(node);
        row
    }

    /// The row for a place: its own, or once there are `limit` rows, one that pools it with others.
    fn row(&mut self, mut place: Place, limit: usize) -> u32 {
        if let Some(&row) = self.index.get(&place) {
            return row;
        }
        let above = place.parent.map(|parent| &self.nodes[parent as usize].place);
        let pool = match above.map_or(Pool::None, |above| above.pool) {
            Pool::None if place.pool == Pool::None && self.nodes.len() < limit => Pool::None,
            Pool::None => Pool::Direct,
            Pool::Direct => Pool::Nested,
            Pool::Nested => {
                place.parent = above.and_then(|above| above.parent);
                Pool::Nested
            }
        };
        if pool != Pool::None && place.pool == Pool::None {
            self.pooled_sites.insert(place.path.site.clone());
        }
        // A path of its own, so that the row does not keep the span's whole chain alive.
        let parent = place.parent.map(|parent| self.nodes[parent as usize].place.path.clone());
        let path = match pool {
            Pool::None => PathRef::new(place.path.under(parent)),
            Pool::Direct | Pool::Nested => overflow(parent, place.path.kind),
        };
        let place = Place { pool, path, ..place };
        match self.index.get(&place) {
            Some(&row) => row,
            None => self.push(Node { place, first: u64::MAX, stats: Stats::default() }),
        }
    }
}

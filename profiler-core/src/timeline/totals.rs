//! Running totals by place in the call tree. They stand in for evicted spans, and a summary is made
//! by adding the remaining spans to a copy of them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;

use foldhash::fast::RandomState;

use super::busy::Busy;
use super::data::{Bracket, Path, PathRef, SpanData};
use super::kernels::{KernelSum, KernelTotals, OVERFLOW_NAME};
use super::site::Site;
use super::stats::{Stats, add};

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

impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        let (a, b) = (&*self.path, &*other.path);
        (self.device, self.parent, self.pool) == (other.device, other.parent, other.pool)
            && (a.kind, &a.name, &a.generics, &a.site) == (b.kind, &b.name, &b.generics, &b.site)
    }
}

impl Eq for Place {}

impl Hash for Place {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.device, self.parent, &self.path.name, &self.path.generics, self.path.site.line)
            .hash(state);
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Node {
    pub place: Place,
    /// The lowest id of its spans, by which rows sort into the order of encoding.
    pub first: u64,
    pub stats: Stats,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Totals {
    pub nodes: Vec<Node>,
    index: HashMap<Place, u32, RandomState>,
    pub kernels: KernelTotals,
    /// By the device's index.
    pub busy: BTreeMap<u16, Busy>,
    /// The sites of the places that got no row, so that they are known to have run.
    pub pooled_sites: BTreeSet<Site>,
    /// How many spans were added.
    pub spans: u64,
    /// How many events, samples, frame marks and sessions were evicted. Nothing else remains of them.
    pub records: u64,
    /// How many of those were frame marks, so that frames keep their numbers.
    pub frames: u64,
    /// How many host spans were evicted. Nothing else remains of them.
    pub host_spans: u64,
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

impl Totals {
    /// Adds spans and brackets, and returns the row of each span.
    pub fn add(&mut self, spans: &[SpanData], brackets: &[Bracket], purpose: Purpose) -> Vec<u32> {
        let exact = purpose == Purpose::Summary;
        let limit = if exact { usize::MAX } else { MAX_ROWS };
        // Addresses identify paths only while `spans` keeps them alive.
        let mut known = HashMap::<(u16, usize), u32, RandomState>::default();
        let mut missing = Vec::new();
        let mut rows = Vec::with_capacity(spans.len());
        for span in spans {
            let mut row = None;
            for path in std::iter::successors(Some(&span.path), |path| path.parent.as_ref()) {
                row = known.get(&(span.device, path.address())).copied();
                if row.is_some() {
                    break;
                }
                missing.push(path);
            }
            while let Some(path) = missing.pop() {
                let place = Place {
                    device: span.device,
                    parent: row,
                    pool: Pool::None,
                    path: path.clone(),
                };
                let found = self.row(place, limit);
                known.insert((span.device, path.address()), found);
                row = Some(found);
            }
            let row = row.expect("a path has at least one step");
            let node = &mut self.nodes[row as usize];
            node.first = node.first.min(span.id);
            node.stats.add(span, exact);
            rows.push(row);
            self.host_until = self.host_until.max(span.host_start);
            if let Some((start, end)) = span.stretch() {
                self.busy.entry(span.device).or_default().add(start, end);
            }
        }
        self.kernels.add(spans, exact, limit);
        for bracket in brackets {
            self.busy.entry(bracket.device).or_default().add(bracket.start, bracket.end);
        }
        add(&mut self.spans, spans.len() as u64);
        self.busy.values_mut().for_each(if exact { Busy::normalise } else { Busy::compact });
        rows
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
        for (device, busy) in &other.busy {
            if let Some(device) = devices[usize::from(*device)] {
                let sum = self.busy.entry(device).or_default();
                sum.merge(busy);
                sum.compact();
            }
        }
        self.pooled_sites.extend(other.pooled_sites);
        add(&mut self.spans, other.spans);
        add(&mut self.records, other.records);
        add(&mut self.frames, other.frames);
        add(&mut self.host_spans, other.host_spans);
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
        let (name, generics, site) = if pool == Pool::None {
            (place.path.name.clone(), place.path.generics.clone(), place.path.site.clone())
        } else {
            if place.pool == Pool::None && !self.pooled_sites.contains(&place.path.site) {
                self.pooled_sites.insert(place.path.site.clone());
            }
            (OVERFLOW_NAME.into(), Box::default(), Site::NONE)
        };
        // A path of its own, so that the row does not keep the span's whole chain alive.
        let parent = place.parent.map(|parent| self.nodes[parent as usize].place.path.clone());
        let path =
            PathRef::new(Path { key: 0, parent, kind: place.path.kind, name, generics, site });
        let place = Place { pool, path, ..place };
        match self.index.get(&place) {
            Some(&row) => row,
            None => self.push(Node { place, first: u64::MAX, stats: Stats::default() }),
        }
    }
}

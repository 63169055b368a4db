//! Query sets, and the pool that lends their slots to logs and batches.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::platform::sync::Local;
use crate::wgpu;

/// One query of one set: the set's number times [`SET_SLOTS`], plus the query's index.
pub(crate) type Slot = u32;

/// The most queries that wgpu allows in a set.
pub(crate) const SET_SLOTS: u32 = 4096;
/// A log takes slots a page at a time. A page is lent again once all of its slots have been returned.
pub(crate) const PAGE_SLOTS: u32 = 256;
/// Small sets are limited because each takes as many slot numbers as a full set, and so as much of the
/// readback's memory.
#[cfg(not(target_family = "wasm"))]
const MAX_SMALL_SETS: usize = 32;
/// The size of a slot's cell in [`Set::witnesses`].
pub(crate) const WITNESS_BYTES: u64 = 4;

/// What a query measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Query {
    Timestamp,
    /// The compute shader invocations of a pass.
    Invocations,
    /// The pipeline statistics of a run of draws. Each query takes four slots, one for each count.
    DrawStatistics,
    /// The workgroups of an indirect dispatch. Its slots are in a buffer, not in a query set.
    DispatchSize,
}

impl Query {
    pub const KINDS: usize = 4;

    /// How many slots one query takes.
    pub fn slots(self) -> u32 {
        if self == Self::DrawStatistics { 4 } else { 1 }
    }
}

/// The size of a set, and the kind of its queries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A set with one page of timestamps. Small sets are lent first, since wgpu goes through all of a
    /// set's slots for each render pass, which takes 3 µs for a full set.
    Small,
    Full(Query),
}

impl Kind {
    fn slots(self) -> u32 {
        if self == Self::Small { PAGE_SLOTS } else { SET_SLOTS }
    }

    pub fn query(self) -> Query {
        if let Self::Full(query) = self { query } else { Query::Timestamp }
    }

    /// The index of this kind's list in `Pool::free`.
    fn index(self) -> usize {
        if let Self::Full(query) = self { query as usize } else { Query::KINDS }
    }
}

pub(crate) struct Set {
    kind: Kind,
    pub queries: Local<wgpu::QuerySet>,
    /// A cell for each slot, all ones until an encoder clears it to show that it ran.
    ///
    /// On wgpu 29, resolving a query that was never written can hang the GPU, and wgpu does not say
    /// when it has rejected a submission. So a batch with a new slot clears that slot's cell, and is
    /// resolved only once the cell reads zero.
    pub witnesses: Local<wgpu::Buffer>,
    /// The values of [`Query::DispatchSize`].
    values: Option<Local<wgpu::Buffer>>,
    #[cfg_attr(target_family = "wasm", expect(dead_code))]
    pub ration: Option<Ration>,
}

/// A permit for one query set, on a backend that limits the sets of the whole process. Dropping it
/// returns the permit.
pub(crate) struct Ration(());

static RATIONS: AtomicUsize = AtomicUsize::new(0);

impl Ration {
    /// Takes a permit, or returns `None` if the process already holds `most`.
    #[cfg_attr(target_family = "wasm", expect(dead_code))]
    pub fn take(most: usize) -> Option<Self> {
        let take = |taken| (taken < most).then(|| taken + 1);
        RATIONS.fetch_update(Relaxed, Relaxed, take).ok().map(|_| Self(()))
    }
}

impl Drop for Ration {
    fn drop(&mut self) {
        RATIONS.fetch_sub(1, Relaxed);
    }
}

impl Set {
    #[cfg(not(target_family = "wasm"))]
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue, kind: Kind) -> Option<Self> {
        crate::platform::errors::contained(device, || Self::unchecked(device, queue, kind))
    }

    /// Creates a set without catching wgpu's errors. Call this inside error scopes.
    pub fn unchecked(device: &wgpu::Device, queue: &wgpu::Queue, kind: Kind) -> Self {
        use wgpu::PipelineStatisticsTypes as Counts;
        let ty = match kind.query() {
            Query::Timestamp => wgpu::QueryType::Timestamp,
            // The values go to a buffer, so this query set is never used. No backend limits occlusion
            // sets.
            Query::DispatchSize => wgpu::QueryType::Occlusion,
            Query::Invocations => {
                wgpu::QueryType::PipelineStatistics(Counts::COMPUTE_SHADER_INVOCATIONS)
            }
            Query::DrawStatistics => wgpu::QueryType::PipelineStatistics(
                Counts::VERTEX_SHADER_INVOCATIONS
                    | Counts::CLIPPER_INVOCATIONS
                    | Counts::CLIPPER_PRIMITIVES_OUT
                    | Counts::FRAGMENT_SHADER_INVOCATIONS,
            ),
        };
        let (label, count) = (Some("gpu-profile"), kind.slots() / kind.query().slots());
        let queries = device.create_query_set(&wgpu::QuerySetDescriptor { label, ty, count });
        let size = u64::from(kind.slots()) * WITNESS_BYTES;
        let usage = wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
        let descriptor = wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false };
        let witnesses = device.create_buffer(&descriptor);
        let values = (kind.query() == Query::DispatchSize).then(|| {
            let size = u64::from(kind.slots()) * 8;
            Local::new(device.create_buffer(&wgpu::BufferDescriptor { size, ..descriptor }))
        });
        // A lost device creates invalid objects without an error. This write raises the error.
        queue.write_buffer(&witnesses, 0, &vec![0xFF; size as usize]);
        Self {
            kind,
            queries: Local::new(queries),
            witnesses: Local::new(witnesses),
            values,
            ration: None,
        }
    }
}

/// A slot, with the set that holds it.
#[derive(Clone)]
pub(crate) struct Stamp {
    pub set: Arc<Set>,
    pub slot: Slot,
}

impl Stamp {
    /// The query's index in its set.
    pub fn index(&self) -> u32 {
        self.slot % SET_SLOTS / self.set.kind.query().slots()
    }

    /// The indices of the queries that cover `slots` slots, starting at `self.slot`.
    pub fn queries(&self, slots: u32) -> Range<u32> {
        self.index()..self.index() + slots / self.set.kind.query().slots()
    }

    /// The buffer and the offset of the slot's value, for `Query::DispatchSize`, which needs no
    /// resolving.
    pub fn value_in_buffer(&self) -> Option<(&wgpu::Buffer, u64)> {
        Some((self.set.values.as_ref()?, u64::from(self.index()) * 8))
    }

    /// The byte offset of the slot's cell in [`Set::witnesses`].
    pub fn witness_offset(&self) -> u64 {
        u64::from(self.slot % SET_SLOTS) * WITNESS_BYTES
    }
}

/// A bit for each slot of a page that is known to have been written.
type Written = [u64; PAGE_SLOTS as usize / 64];

#[derive(Default)]
struct Page {
    /// How many of the page's slots have not been returned. The page is free at 0.
    lent: u32,
    written: Written,
}

/// The slots of a log's current page that the log has not lent yet.
pub(crate) struct Stock {
    set: Arc<Set>,
    slots: Range<Slot>,
    written: Written,
}

impl Stock {
    #[inline]
    pub fn len(&self) -> u32 {
        self.slots.end - self.slots.start
    }

    /// Lends `count` adjacent slots. Returns the first slot, and the first that was never written, if
    /// any.
    #[inline]
    pub fn lend(&mut self, count: u32) -> (Stamp, Option<Slot>) {
        let slot = self.slots.start;
        self.slots.start += count;
        let is_new =
            |slot: &Slot| self.written[(slot % PAGE_SLOTS / 64) as usize] >> (slot % 64) & 1 == 0;
        (Stamp { set: self.set.clone(), slot }, (slot..slot + count).find(is_new))
    }
}

/// A recorder's query sets, whose slots it lends a page at a time.
#[derive(Default)]
pub(crate) struct Pool {
    sets: Vec<Arc<Set>>,
    pages: Vec<Page>,
    /// The free pages of each kind of set.
    free: [Vec<u32>; Query::KINDS + 1],
}

impl Pool {
    pub fn sets(&self) -> usize {
        self.sets.len()
    }

    pub fn add(&mut self, set: Set) {
        let first = self.pages.len() as u32;
        self.pages.resize_with((first + SET_SLOTS / PAGE_SLOTS) as usize, Page::default);
        // New pages are lent last, since slots that have been written before need no witness.
        let pages = first..first + set.kind.slots() / PAGE_SLOTS;
        self.free[set.kind.index()].splice(..0, pages.rev());
        self.sets.push(Arc::new(set));
    }

    pub fn free_pages(&self, kind: Kind) -> u32 {
        self.free[kind.index()].len() as u32
    }

    /// The kind of set to add next, or `None` if the pool needs none or already has `most` sets.
    ///
    /// Full sets come first, until each of `queries` has a free page for each of `logs` logs. Then a
    /// small set is added if none is free. At most an eighth of `most` are small.
    #[cfg(not(target_family = "wasm"))]
    pub fn lacks(&self, logs: u32, queries: &[Query], most: usize) -> Option<Kind> {
        let mut full = queries.iter().copied().map(Kind::Full);
        let wants_small =
            self.sets() <= MAX_SMALL_SETS.min(most / 8) && self.free_pages(Kind::Small) == 0;
        let kind = full.find(|&kind| self.free_pages(kind) < logs);
        kind.or(wants_small.then_some(Kind::Small)).filter(|_| self.sets() < most)
    }

    /// Makes sure that the pool never lends a page of its existing sets again.
    #[cfg(target_family = "wasm")]
    pub fn withdraw_all(&mut self) {
        self.pages.iter_mut().for_each(|page| page.lent += 1);
        self.free = Default::default();
    }

    pub fn stamp(&self, slot: Slot) -> Option<Stamp> {
        Some(Stamp { set: self.sets.get((slot / SET_SLOTS) as usize)?.clone(), slot })
    }

    pub fn lend_page(&mut self, query: Query) -> Option<Stock> {
        let small = (query == Query::Timestamp).then(|| self.free[Kind::Small.index()].pop());
        let number = small.flatten().or_else(|| self.free[Kind::Full(query).index()].pop())?;
        let Stamp { set, slot } = self.stamp(number * PAGE_SLOTS)?;
        let page = &mut self.pages[number as usize];
        page.lent += PAGE_SLOTS;
        Some(Stock { set, slots: slot..slot + PAGE_SLOTS, written: page.written })
    }

    /// Takes back an idle log's stock, but only if that frees its page. While other slots of the page
    /// are in use, the page would stay lent and the log would have to take a second one.
    pub fn take_if_unused(&mut self, stock: &mut Option<Stock>) {
        let is_unused = |stock: &mut Stock| {
            let page = self.pages.get(((stock.slots.end - 1) / PAGE_SLOTS) as usize);
            page.is_none_or(|page| page.lent == stock.len())
        };
        stock.take_if(is_unused).into_iter().for_each(|stock| self.take_rest(stock));
    }

    /// Takes back the slots that `stock` has not lent.
    pub fn take_rest(&mut self, stock: Stock) {
        self.take_back(stock.slots, false);
    }

    /// Takes back `slots`, which may span several pages. `written` is whether the GPU wrote them.
    pub fn take_back(&mut self, mut slots: Range<Slot>, written: bool) {
        while !slots.is_empty() {
            let number = slots.start / PAGE_SLOTS;
            let end = slots.end.min((number + 1) * PAGE_SLOTS);
            let Some(page) = self.pages.get_mut(number as usize) else { return };
            for slot in (slots.start..end).take_while(|_| written) {
                page.written[(slot % PAGE_SLOTS / 64) as usize] |= 1 << (slot % 64);
            }
            page.lent -= end - slots.start;
            if page.lent == 0 {
                self.free[self.sets[(slots.start / SET_SLOTS) as usize].kind.index()].push(number);
            }
            slots.start = end;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Lends pages until there are none, and adds each set that is asked for.
    fn exhaust(most: usize) -> (Pool, Vec<Stock>) {
        let (device, queue) = crate::platform::versions::test_device();
        let (mut pool, mut pages) = (Pool::default(), Vec::new());
        loop {
            while let Some(kind) = pool.lacks(1, &[Query::Timestamp], most) {
                pool.add(Set::new(&device, &queue, kind).unwrap());
            }
            let Some(page) = pool.lend_page(Query::Timestamp) else { return (pool, pages) };
            pages.push(page);
        }
    }

    #[test]
    fn the_first_pages_are_sets_of_their_own_within_the_limit() {
        for (most, small) in [(1, 0), (7, 0), (8, 1), (24, 3), (300, 32)] {
            let (pool, pages) = exhaust(most);
            let mut expected = vec![Kind::Small; small];
            expected.resize(small + 16 * (most - small), Kind::Full(Query::Timestamp));
            assert_eq!(Vec::from_iter(pages.iter().map(|page| page.set.kind)), expected);
            assert_eq!(pool.sets(), most);
        }
    }

    #[test]
    fn an_idle_log_keeps_its_page_while_slots_of_it_are_in_use() {
        let (mut pool, mut pages) = exhaust(1);
        let mut stock = pages.pop();
        let first = stock.as_mut().unwrap().lend(2).0.slot;
        pool.take_if_unused(&mut stock);
        assert!(stock.is_some());
        pool.take_back(first..first + 2, true);
        pool.take_if_unused(&mut stock);
        assert_eq!((stock.is_some(), pool.free_pages(Kind::Full(Query::Timestamp))), (false, 1));
    }

    #[test]
    fn after_a_burst_small_sets_are_lent_first_again() {
        let (mut pool, pages) = exhaust(16);
        pages.into_iter().for_each(|page| pool.take_rest(page));
        let kinds = [(); 3].map(|()| pool.lend_page(Query::Timestamp).unwrap().set.kind);
        assert_eq!(kinds, [Kind::Small, Kind::Small, Kind::Full(Query::Timestamp)]);
    }
}

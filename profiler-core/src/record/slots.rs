//! Query sets, and the lending of their slots.

use std::sync::Arc;

use crate::platform::sync::Local;
use crate::wgpu;

/// One query of one set: the set's number times [`SET_SLOTS`], plus the query's index.
pub(crate) type Slot = u32;

/// The most that wgpu allows in a set.
pub(crate) const SET_SLOTS: u32 = 4096;
/// Slots are lent in order from one page, which is used again when all of them are back.
const PAGE_SLOTS: u32 = 256;
/// The size of a slot's cell in [`Set::witnesses`].
pub(crate) const WITNESS_BYTES: u64 = 4;

/// What a query measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Query {
    Timestamp,
    Invocations,
}

pub(crate) struct Set {
    pub queries: Local<wgpu::QuerySet>,
    /// A cell for each slot, all ones until an encoder clears it to show that it ran.
    ///
    /// To resolve a query that was never written can hang the GPU on wgpu 29, and wgpu does not say when it has
    /// rejected a submission. So a slot's first value is read only after such a proof.
    pub witnesses: Local<wgpu::Buffer>,
}

impl Set {
    #[cfg(not(target_family = "wasm"))]
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue, query: Query) -> Option<Self> {
        crate::platform::errors::contained(device, || Self::unchecked(device, queue, query))
    }

    /// Call it inside error scopes.
    pub fn unchecked(device: &wgpu::Device, queue: &wgpu::Queue, query: Query) -> Self {
        let ty = match query {
            Query::Timestamp => wgpu::QueryType::Timestamp,
            Query::Invocations => wgpu::QueryType::PipelineStatistics(
                wgpu::PipelineStatisticsTypes::COMPUTE_SHADER_INVOCATIONS,
            ),
        };
        let (label, size) = (Some("gpu-profile"), u64::from(SET_SLOTS) * WITNESS_BYTES);
        let queries =
            device.create_query_set(&wgpu::QuerySetDescriptor { label, ty, count: SET_SLOTS });
        let usage = wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
        let descriptor = wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false };
        let witnesses = device.create_buffer(&descriptor);
        // A lost device makes invalid objects without an error. This use of one raises it.
        queue.write_buffer(&witnesses, 0, &vec![0xFF; size as usize]);
        Self { queries: Local::new(queries), witnesses: Local::new(witnesses) }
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
        self.slot % SET_SLOTS
    }

    /// Where its cell is in [`Set::witnesses`].
    pub fn witness_offset(&self) -> u64 {
        u64::from(self.index()) * WITNESS_BYTES
    }
}

#[derive(Default)]
struct Page {
    lent: u32,
    /// A bit for each slot that is known to have been written.
    written: [u64; PAGE_SLOTS as usize / 64],
}

/// The pages of one kind of query.
#[derive(Default)]
struct Shelf {
    /// What is left of the page that is being lent from.
    current: std::ops::Range<Slot>,
    free: Vec<u32>,
}

#[derive(Default)]
pub(crate) struct Pool {
    sets: Vec<(Arc<Set>, Query)>,
    pages: Vec<Page>,
    shelves: [Shelf; 2],
}

impl Pool {
    pub fn sets(&self) -> usize {
        self.sets.len()
    }

    pub fn add(&mut self, set: Set, query: Query) {
        let first = self.pages.len() as u32;
        self.pages.resize_with((first + SET_SLOTS / PAGE_SLOTS) as usize, Page::default);
        // Last in line, since slots that have been written before need no witness.
        self.shelves[query as usize].free.splice(..0, (first..self.pages.len() as u32).rev());
        self.sets.push((Arc::new(set), query));
    }

    pub fn is_low(&self, query: Query) -> bool {
        let shelf = &self.shelves[query as usize];
        shelf.free.is_empty() && shelf.current.len() < PAGE_SLOTS as usize / 2
    }

    #[cfg(target_family = "wasm")]
    pub fn spare_timestamps(&self) -> u32 {
        let shelf = &self.shelves[Query::Timestamp as usize];
        shelf.free.len() as u32 * PAGE_SLOTS + shelf.current.len() as u32
    }

    /// No slot of the present sets is lent again.
    #[cfg(target_family = "wasm")]
    pub fn withdraw_all(&mut self) {
        self.pages.iter_mut().for_each(|page| page.lent += 1);
        self.shelves = Default::default();
    }

    pub fn stamp(&self, slot: Slot) -> Option<Stamp> {
        Some(Stamp { set: self.sets.get((slot / SET_SLOTS) as usize)?.0.clone(), slot })
    }

    /// The first of `count` adjacent slots, and the first of them that was never written.
    #[inline]
    pub fn lend(&mut self, query: Query, count: u32) -> Option<(Stamp, Option<Slot>)> {
        let shelf = &mut self.shelves[query as usize];
        if (shelf.current.len() as u32) < count {
            let last = shelf.current.end.checked_sub(1).map(|slot| slot / PAGE_SLOTS);
            let idle = last.filter(|&page| self.pages[page as usize].lent == 0);
            let page = idle.or_else(|| shelf.free.pop())?;
            shelf.current = page * PAGE_SLOTS..(page + 1) * PAGE_SLOTS;
        }
        let first = shelf.current.start;
        shelf.current.start += count;
        let page = &mut self.pages[(first / PAGE_SLOTS) as usize];
        page.lent += count;
        let is_new =
            |slot: &Slot| page.written[(slot % PAGE_SLOTS / 64) as usize] >> (slot % 64) & 1 == 0;
        let new = (first..first + count).find(is_new);
        Some((self.stamp(first)?, new))
    }

    pub fn take_back(&mut self, slots: std::ops::Range<Slot>, written: bool) {
        for slot in slots {
            let number = slot / PAGE_SLOTS;
            let Some(page) = self.pages.get_mut(number as usize) else { return };
            page.written[(slot % PAGE_SLOTS / 64) as usize] |= u64::from(written) << (slot % 64);
            page.lent -= 1;
            if page.lent == 0 {
                let shelf = &mut self.shelves[self.sets[(slot / SET_SLOTS) as usize].1 as usize];
                if shelf.current.end != (number + 1) * PAGE_SLOTS {
                    shelf.free.push(number);
                }
            }
        }
    }
}

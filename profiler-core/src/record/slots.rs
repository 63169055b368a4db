//! Query sets, few and large, lent to threads a page at a time.

use std::sync::{Arc, Mutex};

use crate::compat::{Local, contained};
use crate::host::lock;
use crate::wgpu;

pub(crate) const SET_SLOTS: u32 = wgpu::QUERY_SET_MAX_QUERIES;
const PAGE_SLOTS: u32 = 256;
const SET_PAGES: u32 = SET_SLOTS / PAGE_SLOTS;

/// Up to this many sets, and half the cap, are made just so that threads need not share one. wgpu
/// counts references to a set for each pass, and threads contend for that count.
const MAX_UNSHARED_SETS: usize = 16;

/// One query of one set: the set's number times [`SET_SLOTS`], plus the index in it.
pub(crate) type Slot = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SlotKind {
    Timestamp,
    Invocations,
}

/// Neighbouring slots of one page.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Run {
    pub first: Slot,
    pub count: u32,
}

impl Run {
    /// Whether this slot is the next on the same page.
    #[inline(always)]
    pub fn is_followed_by(self, slot: Slot) -> bool {
        self.first + self.count == slot && !slot.is_multiple_of(PAGE_SLOTS)
    }
}

/// A page's own handle on its set, on a cache line of its own, so that threads can count
/// references to it without contending.
#[repr(align(128))]
pub(crate) struct SetHandle(pub Local<wgpu::QuerySet>);

/// What is left of a page that a lane takes its slots from.
pub(crate) struct Page {
    pub set: Arc<SetHandle>,
    pub rest: Run,
}

struct PageState {
    set: Arc<SetHandle>,
    lent: u32,
}

struct SetState {
    kind: SlotKind,
    /// The numbers of its pages that are wholly back.
    free: Vec<u32>,
    /// How many lanes take their slots from it at present.
    lanes: u32,
}

#[derive(Default)]
struct Pages {
    all: Vec<PageState>,
    sets: Vec<SetState>,
    /// The sets that exist, are being created or failed to be.
    attempts: usize,
    closed: bool,
}

impl Pages {
    /// Of the sets with a free page, the first that the fewest lanes use.
    fn quietest(&mut self, kind: SlotKind) -> Option<&mut SetState> {
        let with_room = self.sets.iter_mut().filter(|set| set.kind == kind && !set.free.is_empty());
        with_room.min_by_key(|set| set.lanes)
    }

    fn add(&mut self, kind: SlotKind, set: &wgpu::QuerySet) {
        let first = self.all.len() as u32;
        let free = (first..first + SET_PAGES).rev().collect();
        self.sets.push(SetState { kind, free, lanes: 0 });
        self.all.resize_with((first + SET_PAGES) as usize, || PageState {
            set: Arc::new(SetHandle(Local::new(set.clone()))),
            lent: 0,
        });
    }

    fn take_back(&mut self, run: Run) {
        let number = run.first / PAGE_SLOTS;
        let Some(page) = self.all.get_mut(number as usize).filter(|_| run.count > 0) else {
            return;
        };
        page.lent -= run.count;
        if page.lent == 0 {
            self.sets[(number / SET_PAGES) as usize].free.push(number);
        }
    }
}

pub(crate) struct Pool {
    pages: Mutex<Pages>,
    max_sets: usize,
    unshared_sets: usize,
}

impl Pool {
    /// Where sets are `scarce`, none is made while another has room.
    pub fn new(max_sets: usize, scarce: bool) -> Self {
        let unshared_sets = if scarce { 0 } else { MAX_UNSHARED_SETS.min(max_sets / 2) };
        Self { pages: Mutex::default(), max_sets, unshared_sets }
    }

    /// How many slots there can be.
    pub fn capacity(&self) -> usize {
        self.max_sets.saturating_mul(SET_SLOTS as usize)
    }

    /// `None` at the cap, and where the driver cannot make another set.
    ///
    /// The caller holds no lock: a failure can lose the device, which runs the user's handler.
    pub fn lend(&self, kind: SlotKind, device: &wgpu::Device) -> Option<Page> {
        let mut pages = lock(&self.pages);
        let all_made = pages.attempts == pages.sets.len();
        let wanted = match pages.quietest(kind) {
            None => self.max_sets,
            Some(set) if set.lanes > 0 && all_made => self.unshared_sets,
            Some(_) => 0,
        };
        if pages.attempts < wanted && !pages.closed {
            pages.attempts += 1;
            drop(pages);
            let set = create_set(kind, device);
            pages = lock(&self.pages);
            if let Some(set) = set.filter(|_| !pages.closed) {
                pages.add(kind, &set);
            }
        }
        let set = pages.quietest(kind)?;
        let number = set.free.pop()?;
        set.lanes += 1;
        let page = &mut pages.all[number as usize];
        page.lent = PAGE_SLOTS;
        Some(Page {
            set: page.set.clone(),
            rest: Run { first: number * PAGE_SLOTS, count: PAGE_SLOTS },
        })
    }

    /// Takes back what is left of a lane's page.
    pub fn end_loan(&self, page: Option<Page>) {
        let Some(Page { rest, .. }) = page else { return };
        let mut pages = lock(&self.pages);
        // The rest of a page that is used up begins on the next, but it ends where the page does.
        let last = rest.first + rest.count - 1;
        if let Some(set) = pages.sets.get_mut((last / SET_SLOTS) as usize) {
            set.lanes -= 1;
        }
        pages.take_back(rest);
    }

    /// Takes back slots that no command will write, or that have been read.
    pub fn take_back(&self, runs: impl IntoIterator<Item = Run>) {
        let mut pages = lock(&self.pages);
        runs.into_iter().for_each(|run| pages.take_back(run));
    }

    pub fn set_of(&self, slot: Slot) -> Option<Arc<SetHandle>> {
        Some(lock(&self.pages).all.get((slot / PAGE_SLOTS) as usize)?.set.clone())
    }

    /// Lets go of the sets. Encoders that still refer to one keep it alive themselves.
    pub fn close(&self) {
        let _sets =
            std::mem::replace(&mut *lock(&self.pages), Pages { closed: true, ..Pages::default() });
    }
}

fn create_set(kind: SlotKind, device: &wgpu::Device) -> Option<wgpu::QuerySet> {
    let ty = match kind {
        SlotKind::Timestamp => wgpu::QueryType::Timestamp,
        SlotKind::Invocations => wgpu::QueryType::PipelineStatistics(
            wgpu::PipelineStatisticsTypes::COMPUTE_SHADER_INVOCATIONS,
        ),
    };
    let descriptor = wgpu::QuerySetDescriptor { label: Some("gpu-profile"), ty, count: SET_SLOTS };
    contained(device, || device.create_query_set(&descriptor))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_get_a_set_each_up_to_half_the_cap_and_then_share_every_page() {
        let ((device, _queue), pool) = (crate::compat::test_device(), Pool::new(6, false));
        let lend = || pool.lend(SlotKind::Timestamp, &device);
        let set = |page: &Page| page.rest.first / SET_SLOTS;

        // A lane by itself stays in one set, also past the end of its last page.
        let used = (0..SET_PAGES).map(|_| {
            let mut page = lend().unwrap();
            let run = page.rest;
            page.rest = Run { first: run.first + run.count, count: 0 };
            pool.end_loan(Some(page));
            run
        });
        let used: Vec<_> = used.collect();
        assert!(used.iter().all(|run| run.first < SET_SLOTS));
        pool.take_back(used);

        let pages: Vec<_> = std::iter::from_fn(lend).collect();
        assert_eq!(pages[..7].iter().map(set).collect::<Vec<_>>(), [0, 1, 2, 0, 1, 2, 0]);
        assert_eq!(pages.len() * PAGE_SLOTS as usize, pool.capacity());
        pages.into_iter().for_each(|page| pool.end_loan(Some(page)));
        assert_eq!([(); 6].map(|()| set(&lend().unwrap())), [0, 1, 2, 3, 4, 5]);

        let scarce = Pool::new(6, true);
        assert_eq!(
            [(); 3].map(|()| set(&scarce.lend(SlotKind::Timestamp, &device).unwrap())),
            [0; 3]
        );
    }
}

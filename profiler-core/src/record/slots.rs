//! Query sets, few and large, lent to threads a page at a time.

use std::sync::{Arc, Mutex};

use crate::compat::{Local, contained};
use crate::host::lock;
use crate::wgpu;

pub(crate) const SET_SLOTS: u32 = wgpu::QUERY_SET_MAX_QUERIES;
const PAGE_SLOTS: u32 = 256;

/// One query of one set: the set's number times [`SET_SLOTS`], plus the index in it.
pub(crate) type Slot = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SlotKind {
    Timestamp,
    Invocations,
}

/// Neighbouring slots of one page.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub first: Slot,
    pub count: u32,
}

impl Run {
    /// Adds `count` slots if they follow on the same page.
    #[inline]
    pub fn extend(&mut self, first: Slot, count: u32) -> bool {
        let follows = self.first + self.count == first && !first.is_multiple_of(PAGE_SLOTS);
        self.count += if follows { count } else { 0 };
        follows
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
    kind: SlotKind,
    lent: u32,
}

#[derive(Default)]
struct Pages {
    all: Vec<PageState>,
    /// For each kind, the numbers of the pages that are wholly back.
    free: [Vec<u32>; 2],
    /// The sets that exist or are being created.
    sets: usize,
    closed: bool,
}

pub(crate) struct Pool {
    pages: Mutex<Pages>,
    max_sets: usize,
}

impl Pool {
    pub fn new(max_sets: usize) -> Self {
        Self { pages: Mutex::default(), max_sets }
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
        if pages.free[kind as usize].is_empty() {
            if pages.closed || pages.sets >= self.max_sets {
                return None;
            }
            pages.sets += 1;
            drop(pages);
            let set = create_set(kind, device)?;
            pages = lock(&self.pages);
            if pages.closed {
                return None;
            }
            let first = pages.all.len() as u32;
            for number in (first..first + SET_SLOTS / PAGE_SLOTS).rev() {
                let set = Arc::new(SetHandle(Local::new(set.clone())));
                pages.all.push(PageState { set, kind, lent: 0 });
                pages.free[kind as usize].push(number);
            }
        }
        let number = pages.free[kind as usize].pop()?;
        let page = &mut pages.all[number as usize];
        page.lent = PAGE_SLOTS;
        Some(Page {
            set: page.set.clone(),
            rest: Run { first: number * PAGE_SLOTS, count: PAGE_SLOTS },
        })
    }

    /// Takes back slots that no command will write, or that have been read.
    pub fn take_back(&self, runs: impl IntoIterator<Item = Run>) {
        let pages = &mut *lock(&self.pages);
        for run in runs.into_iter().filter(|run| run.count > 0) {
            let number = run.first / PAGE_SLOTS;
            let Some(page) = pages.all.get_mut(number as usize) else { continue };
            page.lent -= run.count;
            if page.lent == 0 {
                pages.free[page.kind as usize].push(number);
            }
        }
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

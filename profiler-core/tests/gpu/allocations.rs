//! Counts the heap allocations of the current thread.

// An allocator cannot be written without it. Every call goes on to the system's, unchanged.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

thread_local! {
    /// The allocations made, and the bytes that are allocated and not freed.
    static TALLY: Cell<(u64, i64)> = const { Cell::new((0, 0)) };
}

fn tally(allocations: u64, bytes: i64) {
    let (count, live) = TALLY.get();
    TALLY.set((count + allocations, live + bytes));
}

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        tally(1, layout.size() as i64);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        tally(0, -(layout.size() as i64));
        unsafe { System.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        tally(1, size as i64 - layout.size() as i64);
        unsafe { System.realloc(pointer, layout, size) }
    }
}

/// How many allocations this thread has made.
pub fn count() -> u64 {
    TALLY.get().0
}

/// The bytes that this thread has allocated, less those that it has freed.
pub fn live_bytes() -> i64 {
    TALLY.get().1
}

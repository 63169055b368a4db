//! Counts the heap allocations of the current thread, and the live bytes of the process.

// An allocator cannot be written without it. Every call goes on to the system's, unchanged.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

thread_local!(static COUNT: Cell<u64> = const { Cell::new(0) });
static LIVE_BYTES: AtomicI64 = AtomicI64::new(0);

fn tally(allocations: u64, bytes: i64) {
    COUNT.set(COUNT.get() + allocations);
    LIVE_BYTES.fetch_add(bytes, Relaxed);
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
    COUNT.get()
}

/// The bytes that are allocated and not freed, on all threads.
pub fn live_bytes() -> i64 {
    LIVE_BYTES.load(Relaxed)
}

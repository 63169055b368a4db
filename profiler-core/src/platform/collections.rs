//! The hash tables that the crate uses, and a faster way to add a large item to a list.

use std::collections::{HashMap, HashSet};

use foldhash::fast::RandomState;

/// A map whose hash is faster than the standard one, and compiles to far less code.
pub(crate) type Map<K, V> = HashMap<K, V, RandomState>;
pub(crate) type Set<T> = HashSet<T, RandomState>;

/// Like `push`, but the item is written straight to its place. `push` first builds a large one on the
/// stack, and copying it from there stalls until those stores are done.
#[inline(always)]
pub(crate) fn push_in_place<T>(list: &mut Vec<T>, item: impl FnOnce() -> T) {
    if list.len() == list.capacity() {
        list.reserve(1);
    }
    // This always holds. It shows the compiler that `push` will not grow the list, which may unwind.
    if list.len() != list.capacity() {
        list.push(item());
    }
}

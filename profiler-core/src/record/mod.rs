//! The hot path: which function is running, and which query slots its work writes.
//!
//! A thread keeps a stack of frames for its running annotated calls. A call knows no device until it
//! touches an encoder; it then gets a node in the ledger of the thread's lane for that device's
//! profiler. A call that only opens one pass needs neither frame nor node: see [`leaf`].

pub(crate) mod batch;
pub(crate) mod bracket;
pub(crate) mod call;
pub(crate) mod dormant;
pub(crate) mod filter;
pub(crate) mod frame;
pub(crate) mod future;
pub(crate) mod invocations;
pub(crate) mod lane;
pub(crate) mod leaf;
pub(crate) mod ledger;
pub(crate) mod pass;
mod paths;
pub(crate) mod routing;
mod shortcut;
pub(crate) mod slots;
pub(crate) mod target;
pub(crate) mod thread;
pub(crate) mod workers;

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

/// Builds the item in its place. `push` alone builds it on the stack and copies it, which stalls the processor.
#[inline(always)]
pub(crate) fn push_with<T>(list: &mut Vec<T>, make: impl FnOnce() -> T) {
    if list.len() == list.capacity() {
        make_room(list);
    }
    // Always true. Seeing it, the compiler knows that nothing can happen between `make` and the store.
    if list.len() < list.capacity() {
        list.push(make());
    }
}

#[cold]
fn make_room<T>(list: &mut Vec<T>) {
    list.reserve(1);
}

/// A map whose keys are addresses, ids or hashes that no outsider chooses.
type WordMap<V> = HashMap<u64, V, BuildHasherDefault<WordHasher>>;

#[derive(Default)]
pub(crate) struct WordHasher(u64);

impl Hasher for WordHasher {
    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks::<8>();
        words.iter().for_each(|word| self.write_u64(u64::from_le_bytes(*word)));
        self.write_u64(rest.iter().fold(1, |word, &byte| word << 8 | u64::from(byte)));
    }

    #[inline]
    fn write_u64(&mut self, word: u64) {
        let product = u128::from(self.0 ^ word) * 0x9E37_79B9_7F4A_7C15;
        self.0 = product as u64 ^ (product >> 64) as u64;
    }
}

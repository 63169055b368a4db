//! A box for the wrapper of a pass, whose allocation each thread reuses.
//!
//! The wrapper takes 1 to 2 kB. wgpu would copy it several times on its way to the heap, and allocators
//! are slow at that size.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::thread::LocalKey;

/// Where a thread keeps an empty box.
pub(super) type Spare<T> = Cell<Option<Box<Option<T>>>>;

pub(crate) struct Reused<T: 'static> {
    /// Both the outer and the inner `Option` are `Some` until the `Reused` is dropped.
    room: Option<Box<Option<T>>>,
    spare: &'static LocalKey<Spare<T>>,
}

impl<T> Reused<T> {
    #[inline(always)]
    pub(super) fn new(spare: &'static LocalKey<Spare<T>>, value: impl FnOnce() -> T) -> Self {
        let mut room = spare.try_with(Cell::take).ok().flatten().unwrap_or_default();
        room.get_or_insert_with(value);
        Self { room: Some(room), spare }
    }
}

impl<T> Deref for Reused<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.room.as_deref().and_then(Option::as_ref).expect("it is full")
    }
}

impl<T> DerefMut for Reused<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        self.room.as_deref_mut().and_then(Option::as_mut).expect("it is full")
    }
}

impl<T> Drop for Reused<T> {
    #[inline]
    fn drop(&mut self) {
        self.room.iter_mut().for_each(|room| **room = None);
        let _ = self.spare.try_with(|spare| spare.set(self.room.take()));
    }
}

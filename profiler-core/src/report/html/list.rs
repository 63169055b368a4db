//! Lists in the page's data.

use crate::platform::collections::Map;
use std::hash::Hash;
use std::io::{self, Write};

/// Writes `"key":[...]`, with each item written by `write`.
pub(super) fn list<W: Write, T>(
    out: &mut W,
    key: &str,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut W, T) -> io::Result<()>,
) -> io::Result<()> {
    write!(out, "\"{key}\":[")?;
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.write_all(b",")?;
        }
        write(out, item)?;
    }
    out.write_all(b"]")
}

/// Gives each distinct value a number, so that it is written once.
pub(super) struct Distinct<T> {
    numbers: Map<T, usize>,
    pub values: Vec<T>,
}

impl<T: Copy + Eq + Hash> Distinct<T> {
    pub fn new() -> Self {
        Self { numbers: Map::default(), values: Vec::new() }
    }

    pub fn number(&mut self, value: T) -> usize {
        *self.numbers.entry(value).or_insert_with(|| {
            self.values.push(value);
            self.values.len() - 1
        })
    }
}

//! Numbers, names and tables as text, and the patterns and durations that people type.
#![allow(dead_code, unused_imports, reason = "each feature uses its own part")]

pub(crate) mod glob;
mod name;
mod number;
mod table;
mod terminal;
pub(crate) mod words;

pub(crate) use name::{plain, width};
pub(crate) use number::{
    Count, Nanos, amount, bytes, counted, figures, fine_time, percent, scaled, si,
};
pub(crate) use table::{Cell, Table};
pub(crate) use terminal::{notes, wants_full_summary, wrap};

//! Turns a [`Timeline`](crate::Timeline) into tables and files. Nothing here knows of wgpu.

mod file;
pub(crate) mod json;
mod lanes;
mod row;
mod summary;
mod table;
#[cfg(test)]
mod tests;
pub(crate) mod text;
pub(crate) mod trace;
mod warnings;

pub use row::Row;
pub use summary::{DeviceSummary, Layout, Summary};

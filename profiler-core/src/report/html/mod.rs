//! One self-contained page: a template, a style sheet and scripts, around the data as JSON.
//!
//! A user's text reaches the page only inside that JSON, and the scripts only ever make text nodes
//! of it.

mod findings;
mod host;
mod list;
mod rows;
mod spans;
mod tables;
mod tracks;
mod write;

pub(super) use write::write;

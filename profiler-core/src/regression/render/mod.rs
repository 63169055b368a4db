//! A report as a document.

mod format;
mod html;
mod json;
mod markdown;
mod table;
mod text;

pub use format::Format;

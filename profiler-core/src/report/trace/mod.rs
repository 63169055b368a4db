//! The Chrome trace format, as Perfetto reads it.

mod events;
mod spans;
mod writer;

#[allow(unused_imports, reason = "a build without wgpu streams no trace")]
pub(crate) use writer::TraceWriter;
pub(super) use writer::write;

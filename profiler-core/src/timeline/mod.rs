//! What a run measured, as plain data. Nothing here knows of wgpu.

pub(crate) mod axis;
pub(crate) mod capture;
pub(crate) mod commands;
pub(crate) mod counts;
pub(crate) mod data;
pub(crate) mod device;
mod energy;
pub(crate) mod event;
#[cfg(test)]
pub(crate) mod fixture;
pub(crate) mod framing;
pub(crate) mod histogram;
pub(crate) mod host;
pub(crate) mod host_totals;
pub(crate) mod kernels;
mod links;
mod loss;
pub(crate) mod memory;
mod merge;
mod metric;
pub(crate) mod names;
pub(crate) mod order;
pub(crate) mod part;
pub(crate) mod quantile;
mod reason;
mod retain;
mod session;
mod site;
mod span;
pub(crate) mod stats;
mod store;
#[cfg(test)]
mod tests;
pub(crate) mod totals;
mod tree;
pub(crate) mod union;
mod value;

pub use capture::LoadError;
pub use counts::{BindingBytes, Doubt, Stage};
pub use data::{Dispatches, SpanKind, Work};
pub use device::{DeviceInfo, Peaks};
pub use event::{CounterSample, Event, MemoryChange, MemoryEvent, Resource};
pub use host::{HostKind, HostSpan};
pub use loss::Loss;
pub use metric::{Metric, Metrics};
pub use reason::Reason;
pub use session::Session;
pub use site::Site;
pub use span::Span;
pub use store::Timeline;
pub use value::Value;

//! Turns a [`Timeline`](crate::Timeline) into tables and files. Nothing here knows of wgpu.

mod activity;
mod csv;
mod findings;
mod folded;
mod frames;
mod grouping;
mod host;
mod html;
pub(crate) mod json;
mod kernels;
mod lanes;
mod outline;
mod recent;
mod recent_row;
mod roofline;
mod row;
mod spread;
mod summary;
mod summary_json;
mod table;
#[cfg(test)]
pub(crate) mod tests;
pub(crate) mod trace;
pub(crate) mod warnings;

pub use activity::{Activity, DeviceActivity, Gap};
pub use findings::{Finding, FindingKind};
pub use frames::{Frame, Frames};
pub use grouping::DeviceSummary;
pub use host::{HostRow, HostSummary};
pub use kernels::Kernels;
pub use recent::Recent;
pub use recent_row::RecentRow;
pub use roofline::{Bound, Roof};
pub use row::Row;
pub use spread::Spread;
pub use summary::{Layout, Summary};

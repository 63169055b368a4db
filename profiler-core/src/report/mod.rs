//! Turns a [`Timeline`](crate::Timeline) into tables and files. Nothing here knows of wgpu.

mod activity;
mod csv;
mod folded;
mod frames;
mod grouping;
mod html;
pub(crate) mod json;
mod kernels;
mod lanes;
mod outline;
mod recent;
mod recent_row;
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
pub use frames::{Frame, Frames};
pub use grouping::DeviceSummary;
pub use kernels::Kernels;
pub use recent::Recent;
pub use recent_row::RecentRow;
pub use row::Row;
pub use spread::Spread;
pub use summary::{Layout, Summary};

//! Makes llvmpipe take a timestamp at the point where it was encoded.
//!
//! Once llvmpipe has drawn anything, it adds each timestamp to the scene that it is gathering, and
//! reads the clock only when that scene is rasterised. So the timestamp is taken after the dispatch or
//! the draws that follow it. A second timestamp ends the scene, so that the first has a scene to
//! itself. We call the second timestamp a nudge, and never read it.

use super::slots::SET_SLOTS;
use crate::platform::errors::contained;
use crate::platform::sync::Local;
use crate::wgpu;

/// The queries to write after a timestamp on an encoder or in a compute pass. Writing query 0 again
/// waits for the scene of its first write, so the next dispatch cannot start before the timestamp.
pub(crate) const NUDGES: [u32; 2] = [0, 0];

/// The queries to write in a render pass, one after each timestamp. A render pass may not write a query
/// twice.
pub(crate) const RENDER_NUDGES: std::ops::Range<u32> = 0..SET_SLOTS;

/// Creates the query set that nudges write to.
pub(crate) fn new_set(device: &wgpu::Device) -> Option<Local<wgpu::QuerySet>> {
    let (label, ty) = (Some("gpu-profile"), wgpu::QueryType::Timestamp);
    let descriptor = wgpu::QuerySetDescriptor { label, ty, count: SET_SLOTS };
    contained(device, || Local::new(device.create_query_set(&descriptor)))
}

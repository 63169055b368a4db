//! Makes llvmpipe take a timestamp where it stands.
//!
//! Once it has drawn anything, llvmpipe puts a timestamp into the scene that it is gathering, and
//! takes it when that scene is rasterised. So the timestamp comes after the dispatch or the draws
//! that follow it. A second timestamp ends the scene, which leaves the first one a scene of its own.
//! We call the second one a nudge, and never read it.

use super::slots::SET_SLOTS;
use crate::platform::errors::contained;
use crate::platform::sync::Local;
use crate::wgpu;

/// The queries to write after a timestamp on an encoder or in a compute pass. To write a query again
/// also waits for its first scene, and so keeps the next dispatch from starting before the timestamp.
pub(crate) const NUDGES: [u32; 2] = [0, 0];

/// The queries to write in a render pass, one after each timestamp. None may be written twice there.
pub(crate) const RENDER_NUDGES: std::ops::Range<u32> = 0..SET_SLOTS;

pub(crate) fn new_set(device: &wgpu::Device) -> Option<Local<wgpu::QuerySet>> {
    let (label, ty) = (Some("gpu-profile"), wgpu::QueryType::Timestamp);
    let descriptor = wgpu::QuerySetDescriptor { label, ty, count: SET_SLOTS };
    contained(device, || Local::new(device.create_query_set(&descriptor)))
}

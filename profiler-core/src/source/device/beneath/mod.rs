//! Lets a program use wgpu's `as_hal` and `from_hal` methods, although its objects are watched.
//!
//! `cargo gpu-profile run` builds a patched copy of wgpu, which calls these functions. `in_wgpu.rs` is
//! the code that is added to that copy.
#![cfg_attr(not(beneath), allow(dead_code, reason = "only the changed wgpu calls these"))]

use std::any::Any;

use super::buffer::Buffer;
use super::encoder::Encoder;
use super::instance::{Instance, watched_adapter};
use super::objects::{Adapter, Device, Queue, Surface};
use super::pipeline::ComputePipeline;
use super::texture::real_texture;
use crate::Timeline;
use crate::readback::output::USER;
use crate::wgpu::{self, custom::*};

type Opened = (DispatchDevice, DispatchQueue);

/// Watches an adapter from `create_adapter_from_hal`.
pub(crate) fn adapter(instance: &wgpu::Instance, real: wgpu::Adapter) -> wgpu::Adapter {
    match instance.as_custom::<Instance>() {
        Some(instance) => wgpu::Adapter::from_custom(watched_adapter(&real, &instance.family)),
        None => real,
    }
}

/// Amends the descriptor of `create_device_from_hal`. Returns a function that wraps the new device and
/// queue.
pub(crate) fn device(
    adapter: &DispatchAdapter,
    descriptor: &mut wgpu::DeviceDescriptor<'_>,
) -> Box<dyn FnOnce(Opened) -> Opened> {
    let Some(adapter) = adapter.as_custom::<Adapter>() else { return Box::new(|real| real) };
    // The driver's device is already open, so no feature can be added that the driver must turn on.
    // Timestamps need no such step on any backend.
    let mut opening = adapter.prepare(descriptor, wgpu::Features::empty());
    Box::new(move |(device, queue)| {
        let (device, queue) = opening.wrap(device, queue);
        opening.announce(device, queue)
    })
}

/// The real object inside a wrapper, or `None` if `object` is not a wrapper. The result has the same
/// `Dispatch` type as `object`, except that an instance gives a `wgpu::Instance`.
pub(crate) fn inside(object: &dyn Any) -> Option<&dyn Any> {
    macro_rules! unwrap {
        ($($dispatch:ty => $wrapper:ty),*) => {$(
            if let Some(object) = object.downcast_ref::<$dispatch>() {
                return Some(&object.as_custom::<$wrapper>()?.inner);
            }
        )*};
    }
    unwrap! {
        DispatchInstance => Instance,
        DispatchAdapter => Adapter,
        DispatchSurface => Surface,
        DispatchDevice => Device,
        DispatchQueue => Queue,
        DispatchBuffer => Buffer,
        DispatchComputePipeline => ComputePipeline
    }
    let texture = object.downcast_ref::<DispatchTexture>()?;
    let real = real_texture(texture);
    (!std::ptr::eq(real, texture)).then_some(real)
}

/// Gives `work` the real encoder, for `as_hal_mut`. The wrapper stays locked meanwhile.
pub(crate) fn lend(
    encoder: &mut DispatchCommandEncoder,
    work: &mut dyn FnMut(&mut DispatchCommandEncoder),
) {
    let Some(watched) = encoder.as_custom::<Encoder>() else { return work(encoder) };
    let mut encoding = watched.lock();
    if let Some(link) = encoding.link() {
        let mut results = Timeline::default();
        results
            .notes
            .insert("Commands that were encoded through `as_hal_mut` are not timed.".into());
        link.collector.output.deliver(USER, results);
    }
    // wgpu panics if an encoder gets both raw commands and ordinary ones, so we must add none.
    encoding.spoiled = true;
    work(&mut encoding.inner);
}

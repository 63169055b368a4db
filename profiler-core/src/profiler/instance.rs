//! The watched instance, and the profiler that the environment alone can give its devices.

use super::automatic::Automatic;
use crate::platform::quirks::Quirks;
use crate::platform::versions::{InstanceDescriptor, SameWgpu};
use crate::source::device;
use crate::wgpu;

/// Use it in place of `wgpu::Instance::new`. The devices that come from it are *watched*: a
/// [`Profiler`](crate::Profiler) sees all of their work, whoever encodes it.
///
/// ```no_run
/// # use gpu_profile::wgpu;
/// let instance = gpu_profile::instance(wgpu::InstanceDescriptor::new_without_display_handle());
/// ```
///
/// - Each device gets the timestamp features that its adapter has, whichever of them it asks for.
/// - With `GPU_PROFILE`, `GPU_PROFILE_TRACE` or `GPU_PROFILE_CAPTURE` set, each device is profiled
///   with no further change to the program. A later `Profiler::attach` takes over until it is dropped.
/// - With the cargo feature `off`, this is `wgpu::Instance::new`.
///
/// All that comes from it works as wgpu's own does, except for access to what lies beneath wgpu. On
/// the instance and its adapters, surfaces, devices, queues, encoders, compute pipelines and mappable
/// buffers, `as_hal`, `as_core` and `as_webgpu` give `None`, and `create_*_from_hal` panics. In the browser
/// that also rules out `import_external_texture` and `create_texture_from_webgpu_handle`.
///
/// burn's SPIR-V and MSL compilers need `as_hal`, and so does eframe on macOS. So do libraries that share
/// memory with another API, such as Slint's Skia renderer, dlss_wgpu, OpenXR and video crates.
/// Profile those with `cargo gpu-profile run`, which keeps it. Or keep wgpu's own instance, and attach
/// to that *plain* device.
#[must_use]
pub fn instance(descriptor: impl InstanceDescriptor) -> wgpu::Instance {
    let descriptor = descriptor.get();
    let (flags, real) = (descriptor.flags, wgpu::Instance::new(descriptor));
    if cfg!(feature = "off") {
        real
    } else {
        device::watched_instance(real, flags, Automatic::start_if_asked)
    }
}

/// The timestamp features that `adapter` has. A plain device needs them in `required_features`.
///
/// With none of them the device can still be created, and [`Profiler::attach`](crate::Profiler::attach)
/// says what is missing.
#[must_use]
pub fn features<Way>(adapter: &impl SameWgpu<wgpu::Adapter, Way>) -> wgpu::Features {
    Quirks::of(&adapter.get().get_info(), adapter.get().features()).timestamps
}

// `cargo gpu-profile run` appends this file to `api/instance.rs` in its copy of wgpu. It is no module of
// gpu-profile. The lines that the command changes in that copy call the functions below.

#[doc(hidden)]
pub mod __gpu_profile {
    use alloc::boxed::Box;
    use core::any::Any;

    pub use ::inventory;

    use crate::dispatch::*;
    use crate::{
        Adapter, Device, DeviceDescriptor, Instance, InstanceFlags, Queue, RequestDeviceError,
    };

    type Opened = (DispatchDevice, DispatchQueue);

    /// What one copy of gpu-profile does at each of the changed lines.
    pub struct Hooks {
        /// The program's own copy wins, since only that copy can attach to the devices that it wraps.
        pub is_programs_own: bool,
        pub instance: fn(Instance, InstanceFlags) -> Instance,
        pub adapter: fn(&Instance, Adapter) -> Adapter,
        pub device:
            fn(&DispatchAdapter, &mut DeviceDescriptor<'_>) -> Box<dyn FnOnce(Opened) -> Opened>,
        pub inside: fn(&dyn Any) -> Option<&dyn Any>,
        pub lend: fn(&mut DispatchCommandEncoder, &mut dyn FnMut(&mut DispatchCommandEncoder)),
    }

    inventory::collect!(Hooks);

    fn hooks() -> &'static Hooks {
        let best = inventory::iter::<Hooks>().max_by_key(|hooks| hooks.is_programs_own);
        best.expect("the linker has left gpu-profile out; use `gpu_profile::instance` instead")
    }

    pub(crate) fn instance(flags: InstanceFlags, make: impl FnOnce() -> Instance) -> Instance {
        (hooks().instance)(make(), flags)
    }

    pub(crate) fn adapter(instance: &Instance, make: impl FnOnce() -> Adapter) -> Adapter {
        (hooks().adapter)(instance, make())
    }

    pub(crate) fn device(
        adapter: &Adapter,
        descriptor: &DeviceDescriptor<'_>,
        open: impl FnOnce(&DeviceDescriptor<'_>) -> Result<(Device, Queue), RequestDeviceError>,
    ) -> Result<(Device, Queue), RequestDeviceError> {
        let mut descriptor = descriptor.clone();
        let watch = (hooks().device)(&adapter.inner, &mut descriptor);
        let (mut device, mut queue) = open(&descriptor)?;
        (device.inner, queue.inner) = watch((device.inner, queue.inner));
        Ok((device, queue))
    }

    /// wgpu's own object, if `object` is one of the profiler's wrappers.
    pub(crate) fn inside<T: Any>(object: &T) -> Option<&T> {
        let real = (hooks().inside)(object)?;
        let real = real.downcast_ref::<Instance>().map_or(real, |instance| &instance.inner);
        real.downcast_ref()
    }

    pub(crate) fn lend<R>(
        encoder: &mut DispatchCommandEncoder,
        work: impl FnOnce(&mut DispatchCommandEncoder) -> R,
    ) -> R {
        let (mut work, mut result) = (Some(work), None);
        (hooks().lend)(encoder, &mut |real| result = work.take().map(|work| work(real)));
        result.expect("the hook lends the encoder once")
    }
}

//! The hooks around the creation of shaders and pipelines, and around `submit`, for the live log.

use std::rc::Rc;
use std::sync::Arc;

use super::Probe;
use super::pass::Finish;
use crate::compat::{DeviceKey, device_key, queue_device};
use crate::host;
use crate::live::Topic;
use crate::marks::Destination;
use crate::record::routing::is_recording;
use crate::registry::Callsite;
use crate::wgpu;

/// A device or queue, or a plain pointer to one.
pub trait Handle {
    /// The device, where wgpu says.
    fn device(&self) -> Option<DeviceKey>;
}

impl Handle for wgpu::Device {
    fn device(&self) -> Option<DeviceKey> {
        device_key(self)
    }
}

impl Handle for wgpu::Queue {
    fn device(&self) -> Option<DeviceKey> {
        queue_device(self)
    }
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<T: Handle> Handle for $pointer {
            fn device(&self) -> Option<DeviceKey> {
                T::device(self)
            }
        }
    )*};
}
pointers!(&T, &mut T, Box<T>, Rc<T>, Arc<T>);

/// Chosen for a device or queue.
pub trait WatchHandle<T: Handle> {
    /// Gets ready to time a call on `handle`.
    #[inline]
    fn __gpu_profile_watch(&self, handle: &T, site: &'static Callsite) -> Watch {
        Watch {
            device: (is_recording() && crate::live::has_topics()).then(|| handle.device()),
            site,
            call: None,
        }
    }
}

/// Chosen for anything else.
pub trait WatchOther {
    /// Does nothing.
    #[inline(always)]
    fn __gpu_profile_watch<T: ?Sized>(&self, _: &T, _: &'static Callsite) -> Unwatched {
        Unwatched
    }
}

impl<T: Handle> WatchHandle<T> for &Probe<T> {}
impl<T: ?Sized> WatchOther for Probe<T> {}

/// A call of one of wgpu's methods.
pub struct Watch {
    /// `None` when no log wants to hear of it.
    device: Option<Option<DeviceKey>>,
    site: &'static Callsite,
    call: Option<Started>,
}

struct Started {
    method: &'static str,
    topic: Topic,
    label: Option<String>,
    at: u64,
}

/// A call of a method of the user's.
pub struct Unwatched;

macro_rules! watched {
    ($($method:ident<$($generic:tt),*>($argument:ident: $ty:ty), $topic:ident, $label:expr;)*) => {
        impl Watch {$(
            /// Starts the clock, once the argument has been evaluated.
            #[inline]
            pub fn $method<$($generic),*>(&mut self, $argument: $ty) -> $ty {
                if self.device.is_some() {
                    let label: Option<&str> = $label;
                    self.call = Some(Started { method: stringify!($method), topic: Topic::$topic, label: label.map(Into::into), at: host::now() });
                }
                $argument
            }
        )*}

        impl Unwatched {$(
            /// Passes the argument on.
            #[inline(always)]
            pub fn $method<T>(&mut self, argument: T) -> T {
                argument
            }
        )*}
    };
}

watched! {
    create_shader_module<'a>(descriptor: wgpu::ShaderModuleDescriptor<'a>), Shaders, descriptor.label;
    create_compute_pipeline<'a>(descriptor: &'a wgpu::ComputePipelineDescriptor<'a>), Pipelines, descriptor.label;
    create_render_pipeline<'a>(descriptor: &'a wgpu::RenderPipelineDescriptor<'a>), Pipelines, descriptor.label;
    submit<T>(commands: T), Submissions, None;
}

impl Watch {
    #[cold]
    fn report(self) -> Option<()> {
        let Started { method, topic, label, at } = self.call?;
        let took = host::now() - at;
        let to = Destination::here(self.device?)
            .filter(|to| to.shared.settings.log.topics.contains(&topic))?;
        let mut data = vec![("in".into(), self.site.site().name().into())];
        data.extend(label.map(|label| ("label".into(), label.into())));
        data.push(("host_us".into(), (took as f64 / 1e3).into()));
        to.shared.deliver_activity(to.results_of_event(method, data));
        Some(())
    }
}

impl<R> Finish<R> for Watch {
    #[inline]
    fn finish(self, _: &R) {
        if self.call.is_some() {
            self.report();
        }
    }
}

impl<R> Finish<R> for Unwatched {
    #[inline(always)]
    fn finish(self, _: &R) {}
}

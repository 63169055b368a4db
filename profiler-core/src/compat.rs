//! Every difference between the wgpu versions, and between native and browser builds.

use std::hash::{Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::task::{Context, Poll, Waker};

use crate::{CollectError, wgpu};

pub(crate) use imp::{EncoderPin, EncoderView, device_key, queue_device, same_device};

/// wgpu's major version.
pub(crate) const WGPU_VERSION: u32 = if cfg!(wgpu_31) { 31 } else { 30 };

/// Tells one live device from every other.
pub(crate) type DeviceKey = std::num::NonZeroUsize;

/// The number by which wgpu tells this encoder or pass from others.
///
/// On wgpu 31 an encoder's number is an address, which is reused unless an [`EncoderPin`] is held.
/// On 30 numbers repeat between instances, so they mean something on one device only.
#[inline]
pub(crate) fn identity(handle: &impl Hash) -> u64 {
    struct Fold(u64);

    impl Hasher for Fold {
        fn finish(&self) -> u64 {
            self.0
        }

        fn write(&mut self, bytes: &[u8]) {
            bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
        }

        #[inline]
        fn write_u64(&mut self, word: u64) {
            self.0 = self.0.rotate_left(32) ^ word;
        }

        #[inline]
        fn write_usize(&mut self, word: usize) {
            self.write_u64(word as u64);
        }

        #[inline]
        fn write_u32(&mut self, word: u32) {
            self.write_u64(word.into());
        }
    }

    let mut fold = Fold(0);
    handle.hash(&mut fold);
    fold.0
}

/// wgpu 31 lets us see wgpu-core's objects.
#[cfg(all(wgpu_31, not(target_family = "wasm")))]
mod imp {
    use std::sync::{Arc, Weak};

    use super::{DeviceKey, wgpu};
    use wgpu::wgc::{self, resource::ParentDevice};

    /// Keeps an encoder's address from being given to another encoder.
    #[derive(Default)]
    pub(crate) struct EncoderPin(Weak<wgc::command::CommandEncoder>);

    impl EncoderPin {
        /// Whether the encoder is known not to be finished yet.
        pub fn is_recording(&self) -> bool {
            self.0.strong_count() > 0
        }
    }

    /// What can be learnt of an encoder, without borrowing it. The default knows nothing.
    #[derive(Default)]
    pub(crate) struct EncoderView(Option<Arc<wgc::command::CommandEncoder>>);

    impl EncoderView {
        #[inline]
        pub fn new(encoder: &wgpu::CommandEncoder) -> Self {
            Self(encoder.as_core())
        }

        #[inline]
        pub fn device(&self) -> Option<DeviceKey> {
            DeviceKey::new(Arc::as_ptr(self.0.as_ref()?.device()).addr())
        }

        /// An open pass holds a reference to its encoder, beside wgpu's handle and this view.
        pub fn has_open_pass(&self) -> Option<bool> {
            self.0.as_ref().map(|core| Arc::strong_count(core) > 2)
        }

        pub fn pin(&self) -> EncoderPin {
            EncoderPin(self.0.as_ref().map(Arc::downgrade).unwrap_or_default())
        }
    }

    pub(crate) fn queue_device(queue: &wgpu::Queue) -> Option<DeviceKey> {
        DeviceKey::new(Arc::as_ptr(queue.as_core()?.device()).addr())
    }

    pub(crate) fn device_key(device: &wgpu::Device) -> Option<DeviceKey> {
        DeviceKey::new(Arc::as_ptr(&device.as_core()?).addr())
    }

    pub(crate) fn same_device(a: &wgpu::Device, b: &wgpu::Device) -> bool {
        a == b
    }
}

/// wgpu 30 and the browser say nothing about an encoder.
#[cfg(not(all(wgpu_31, not(target_family = "wasm"))))]
mod imp {
    use super::{DeviceKey, wgpu};

    #[derive(Default)]
    pub(crate) struct EncoderPin {}

    impl EncoderPin {
        pub fn is_recording(&self) -> bool {
            false
        }
    }

    #[derive(Default)]
    pub(crate) struct EncoderView {}

    impl EncoderView {
        #[inline]
        pub fn new(_: &wgpu::CommandEncoder) -> Self {
            Self {}
        }

        #[inline]
        pub fn device(&self) -> Option<DeviceKey> {
            None
        }

        pub fn has_open_pass(&self) -> Option<bool> {
            None
        }

        pub fn pin(&self) -> EncoderPin {
            EncoderPin {}
        }
    }

    pub(crate) fn queue_device(_: &wgpu::Queue) -> Option<DeviceKey> {
        None
    }

    pub(crate) fn device_key(_: &wgpu::Device) -> Option<DeviceKey> {
        None
    }

    /// Devices of different instances can compare equal. An error scope prints its depth, which a
    /// scope on `a` changes for `b` only if they are one device.
    pub(crate) fn same_device(a: &wgpu::Device, b: &wgpu::Device) -> bool {
        let depth_on_b = || format!("{:?}", b.push_error_scope(wgpu::ErrorFilter::Internal));
        a == b && {
            let before = depth_on_b();
            let _scope = a.push_error_scope(wgpu::ErrorFilter::Internal);
            before != depth_on_b()
        }
    }
}

/// A wgpu object that may sit in shared state. In the browser wgpu's types are not `Send`, so there
/// it may be used only on the thread that made it.
#[cfg(target_family = "wasm")]
pub(crate) type Local<T> = send_wrapper::SendWrapper<T>;

#[cfg(not(target_family = "wasm"))]
#[derive(Clone, Debug)]
pub(crate) struct Local<T>(T);

#[cfg(not(target_family = "wasm"))]
impl<T> Local<T> {
    pub fn new(value: T) -> Self {
        Self(value)
    }

    pub fn take(self) -> T {
        self.0
    }

    /// Whether this thread may use it.
    pub fn valid(&self) -> bool {
        true
    }
}

#[cfg(not(target_family = "wasm"))]
impl<T> std::ops::Deref for Local<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// Keeps the errors of this thread's wgpu calls from the user's handlers while it is open.
pub(crate) struct ErrorScopes {
    /// Innermost first, so that a panic closes them in the order that wgpu demands.
    scopes: [wgpu::ErrorScopeGuard; 3],
}

impl ErrorScopes {
    pub fn open(device: &wgpu::Device) -> Self {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let mut scopes =
            [Validation, Internal, OutOfMemory].map(|filter| device.push_error_scope(filter));
        scopes.reverse();
        Self { scopes }
    }

    /// The gravest error: a lack of memory, then an internal one, then one of validation.
    pub fn close(self) -> impl Future<Output = Option<wgpu::Error>> + use<> {
        let errors = self.scopes.map(wgpu::ErrorScopeGuard::pop);
        async {
            for error in errors {
                if let Some(error) = error.await {
                    return Some(error);
                }
            }
            None
        }
    }
}

/// Runs our own wgpu calls inside [`ErrorScopes`]. `None` if one failed; the browser does not say in
/// time, and there the failure shows when results are read.
///
/// `calls` must not submit or poll, since the user's callbacks would run inside the scopes.
pub(crate) fn contained<T>(device: &wgpu::Device, calls: impl FnOnce() -> T) -> Option<T> {
    let scopes = ErrorScopes::open(device);
    let value = calls();
    let error = std::pin::pin!(scopes.close()).poll(&mut Context::from_waker(Waker::noop()));
    (!matches!(error, Poll::Ready(Some(_)))).then_some(value)
}

/// Polls, and returns whether a wait got through in time.
///
/// wgpu panics where it finds the device lost, which must not come out of a call to us.
pub(crate) fn poll(device: &wgpu::Device, how: wgpu::PollType) -> Result<bool, CollectError> {
    catch_unwind(AssertUnwindSafe(|| device.poll(how).is_ok())).map_err(|panic| {
        let lost = panic
            .downcast_ref::<String>()
            .is_some_and(|text| text.starts_with("Error in Device::poll"));
        // Any other panic is that of one of the user's callbacks, and theirs to see.
        if lost { CollectError::DeviceLost } else { resume_unwind(panic) }
    })
}

/// A device with every timestamp feature that the adapter has.
#[cfg(test)]
pub(crate) fn test_device() -> (wgpu::Device, wgpu::Queue) {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let required_features = crate::features(&adapter);
    let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    pollster::block_on(adapter.request_device(&descriptor)).unwrap()
}

//! Keeps the failures of our own wgpu calls away from the user's program.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::task::{Context, Poll, Waker};

use crate::wgpu;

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
        let [memory, internal, validation] = self.scopes.map(wgpu::ErrorScopeGuard::pop);
        // In the browser, wgpu 30 and older panic on reading an internal error. What one left invalid
        // fails validation where it is used.
        let internal = (cfg!(wgpu_31) || cfg!(not(target_family = "wasm"))).then_some(internal);
        async {
            for error in [Some(memory), internal, Some(validation)].into_iter().flatten() {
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
    (!has_error(scopes.close())).then_some(value)
}

/// Whether a scope that was closed is known to have caught an error. Only the browser answers later.
pub(crate) fn has_error(closed: impl Future<Output = Option<wgpu::Error>>) -> bool {
    let error = std::pin::pin!(closed).poll(&mut Context::from_waker(Waker::noop()));
    matches!(error, Poll::Ready(Some(_)))
}

/// A lost device makes invalid objects without an error, but to write to one raises it.
pub(crate) fn is_lost(device: &wgpu::Device, queue: &wgpu::Queue) -> bool {
    let (label, usage) = (Some("gpu-profile"), wgpu::BufferUsages::COPY_DST);
    let descriptor = wgpu::BufferDescriptor { label, size: 4, usage, mapped_at_creation: false };
    contained(device, || queue.write_buffer(&device.create_buffer(&descriptor), 0, &[0; 4]))
        .is_none()
}

/// The driver reported the device as lost.
#[derive(Debug)]
pub(crate) struct DeviceLost;

/// Polls, and returns whether a wait got through in time.
///
/// wgpu panics where it finds the device lost, which must not come out of a call to us.
pub(crate) fn poll(device: &wgpu::Device, how: wgpu::PollType) -> Result<bool, DeviceLost> {
    catch_unwind(AssertUnwindSafe(|| device.poll(how).is_ok())).map_err(|panic| {
        let lost = panic
            .downcast_ref::<String>()
            .is_some_and(|text| text.starts_with("Error in Device::poll"));
        // Any other panic is that of one of the user's callbacks, and theirs to see.
        if lost { DeviceLost } else { resume_unwind(panic) }
    })
}

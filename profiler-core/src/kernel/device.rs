//! Catches wgpu's errors, waits for a device and reads buffers, blocking or not.

use std::borrow::Cow;
use std::future::{Future, poll_fn};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};
use std::time::Duration;

use super::error::{Error, ErrorKind, fail};
use crate::measure::{Refusal, catch};
#[cfg(target_family = "wasm")]
use crate::platform::alarm::Alarm;
use crate::platform::sync::lock;
use crate::platform::versions;
use crate::platform::wait::{Instant, Wait};
use crate::{CollectError, unprofiled, wgpu};

const TIMEOUT: Duration = Duration::from_secs(60);

trait Check: Future<Output = Option<Error>> + wgpu::WasmNotSend {}
impl<F: Future<Output = Option<Error>> + wgpu::WasmNotSend> Check for F {}

/// Error scopes that are closed, and whose results are still to be looked at.
///
/// A scope belongs to a thread, so none is ever open across an `await`.
#[derive(Default)]
pub(crate) struct Checks(Vec<Pin<Box<dyn Check>>>);

impl Checks {
    /// Runs `work` so that its errors come to us and never to the user's handler. Nothing of it
    /// reaches the user's timeline, and what is to be timed needs a `Meter`.
    pub fn catch<R>(
        &mut self,
        device: &wgpu::Device,
        kind: ErrorKind,
        work: impl FnOnce() -> R,
    ) -> R {
        let (result, verdict) = catch(device, work);
        self.0.push(Box::pin(async move {
            Some(match verdict.await? {
                refusal @ Refusal::OutOfMemory => {
                    Error::new(ErrorKind::Limit, format!("{refusal}; use smaller or fewer buffers"))
                }
                Refusal::Invalid(causes) => Error::new(kind, causes),
            })
        }));
        result
    }

    /// Creates a shader module, whose errors wgpu explains apart from the scope.
    pub fn shader(
        &mut self,
        device: &wgpu::Device,
        descriptor: wgpu::ShaderModuleDescriptor<'_>,
        runtime_checks: Option<wgpu::ShaderRuntimeChecks>,
    ) -> wgpu::ShaderModule {
        let mut scope = Self::default();
        let module = scope.catch(device, ErrorKind::Compile, || match runtime_checks {
            // SAFETY: checks come only from `Kernel::runtime_checks`, whose caller vouches for them.
            #[allow(unsafe_code, reason = "wgpu has no safe way to turn a check off")]
            Some(checks) => unsafe { device.create_shader_module_trusted(descriptor, checks) },
            None => device.create_shader_module(descriptor),
        });
        let held = module.clone();
        self.0.push(Box::pin(async move {
            let error = scope.verdict().await.err()?;
            let messages = held.get_compilation_info().await.messages;
            let mut errors = messages.iter();
            let first = errors.find(|m| m.message_type == wgpu::CompilationMessageType::Error);
            Some(first.map_or(error, |first| Error::new(ErrorKind::Compile, first.message.trim())))
        }));
        module
    }

    /// The first error, which the later ones usually follow from.
    pub async fn verdict(&mut self) -> Result<(), Error> {
        for check in std::mem::take(&mut self.0) {
            if let Some(error) = check.await {
                return Err(error);
            }
        }
        Ok(())
    }
}

impl From<CollectError> for Error {
    fn from(error: CollectError) -> Self {
        Self::new(ErrorKind::Device, error.to_string())
    }
}

/// Runs `work` in error scopes, and returns its result only if wgpu accepted all of it.
pub(crate) async fn checked<R>(
    device: &wgpu::Device,
    work: impl FnOnce() -> R,
) -> Result<R, Error> {
    let mut checks = Checks::default();
    let result = checks.catch(device, ErrorKind::Validation, work);
    checks.verdict().await.map(|()| result)
}

/// A buffer that holds `bytes`. It is not mapped at creation, which panics in a browser that is
/// short of memory.
pub(crate) fn buffer_with(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    bytes: &[u8],
    usage: wgpu::BufferUsages,
) -> wgpu::Buffer {
    let mut bytes = Cow::from(bytes);
    let size = bytes.len().next_multiple_of(4).max(4);
    if size > bytes.len() {
        bytes.to_mut().resize(size, 0);
    }
    let buffer = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: size as u64,
        usage: usage | wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    });
    queue.write_buffer(&buffer, 0, &bytes);
    buffer
}

/// A buffer to copy into and then [`read`](Wait::read).
pub(crate) fn readback(device: &wgpu::Device, size: u64) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("readback"),
        size,
        usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    })
}

#[derive(Default)]
struct Mapping {
    mapped: Option<bool>,
    waker: Option<Waker>,
}

fn poll_device(device: &wgpu::Device, how: wgpu::PollType) -> Result<(), Error> {
    let _hidden = unprofiled();
    // What `poll` returns is at worst a timeout, which the caller's own clock reports.
    if crate::platform::errors::poll(device, how).is_err() {
        fail!(Device, "the device was lost; open a new one");
    }
    Ok(())
}

impl Wait {
    /// The contents of a [`readback`] buffer, once the submitted copy into it is done. It destroys the
    /// buffer, whose memory a browser would otherwise keep until it collects garbage.
    pub async fn read(
        self,
        device: &wgpu::Device,
        buffer: &wgpu::Buffer,
    ) -> Result<Vec<u32>, Error> {
        let mapping = Arc::new(Mutex::new(Mapping::default()));
        let shared = Arc::clone(&mapping);
        let done = move |result: Result<(), wgpu::BufferAsyncError>| {
            lock(&shared).mapped = Some(result.is_ok());
            let waker = lock(&shared).waker.take();
            waker.into_iter().for_each(Waker::wake);
        };
        let mapped =
            checked(device, || buffer.map_async(wgpu::MapMode::Read, .., done)).await.is_ok()
                && self.until_mapped(device, &mapping).await?;
        let Some(view) = mapped.then(|| versions::mapped(buffer, buffer.size())).flatten() else {
            fail!(Device, "a buffer could not be read back; check whether the device was lost");
        };
        let mut words = vec![0; view.len() / 4];
        bytemuck::cast_slice_mut(&mut words).copy_from_slice(&view);
        drop(view);
        buffer.destroy();
        Ok(words)
    }

    async fn until_mapped(
        self,
        device: &wgpu::Device,
        mapping: &Arc<Mutex<Mapping>>,
    ) -> Result<bool, Error> {
        let began = Instant::now();
        #[cfg(not(target_family = "wasm"))]
        let mut ticking = false;
        #[cfg(target_family = "wasm")]
        let mut alarm = Alarm::default();
        poll_fn(|context| {
            let poll = match self {
                #[cfg(not(target_family = "wasm"))]
                Self::Blocking => {
                    wgpu::PollType::Wait { submission_index: None, timeout: Some(TIMEOUT) }
                }
                Self::Yielding => wgpu::PollType::Poll,
            };
            poll_device(device, poll)?;
            let mut state = lock(mapping);
            if let Some(mapped) = state.mapped {
                return Poll::Ready(Ok(mapped));
            }
            let left = TIMEOUT.saturating_sub(began.elapsed());
            if left.is_zero() {
                let message =
                    "the device did not finish within a minute; give it less work at a time";
                return Poll::Ready(Err(Error::new(ErrorKind::Device, message)));
            }
            state.waker = Some(context.waker().clone());
            drop(state);
            #[cfg(target_family = "wasm")]
            alarm.set(left, context.waker());
            #[cfg(not(target_family = "wasm"))]
            if !ticking {
                ticking = tick(Arc::downgrade(mapping));
                context.waker().wake_by_ref();
            }
            Poll::Pending
        })
        .await
    }
}

/// Native wgpu makes progress only when it is polled. This thread merely wakes the task to do that,
/// so that the task need not spin and the user's callbacks still run on the user's threads.
#[cfg(not(target_family = "wasm"))]
fn tick(mapping: std::sync::Weak<Mutex<Mapping>>) -> bool {
    let wake = move || {
        loop {
            std::thread::sleep(Duration::from_micros(200));
            let waiting = mapping.upgrade().and_then(|mapping| lock(&mapping).waker.take());
            match waiting {
                Some(waker) => waker.wake(),
                // With one owner left, either the callback has run or the task is gone.
                None if mapping.strong_count() < 2 => break,
                None => {}
            }
        }
    };
    std::thread::Builder::new().name("gpu-profile-wake".to_owned()).spawn(wake).is_ok()
}

//! Keeps the errors of a tool's wgpu calls from the user's handlers, and hands them to the tool.

use crate::platform::errors::ErrorScopes;
use crate::{unprofiled, wgpu};

/// Why wgpu did not accept a call.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("the device is out of memory")]
    OutOfMemory,
    /// wgpu's chain of causes, as one line.
    #[error("{0}")]
    Invalid(String),
}

impl From<wgpu::Error> for Refusal {
    fn from(error: wgpu::Error) -> Self {
        if matches!(error, wgpu::Error::OutOfMemory { .. }) {
            return Self::OutOfMemory;
        }
        let text = error.to_string();
        let is_noise = |line: &&str| matches!(*line, "" | "Validation Error" | "Caused by:");
        let causes: Vec<_> = text.lines().map(str::trim).filter(|line| !is_noise(line)).collect();
        Self::Invalid(causes.join(": "))
    }
}

/// Runs `work` in error scopes, out of the user's timeline. The future gives its first error.
///
/// A scope belongs to a thread, so the scopes are closed before the future is returned.
pub(crate) fn catch<R>(device: &wgpu::Device, work: impl FnOnce() -> R) -> (R, PendingRefusal) {
    let _hidden = unprofiled();
    let scopes = ErrorScopes::open(device);
    let result = work();
    let error = scopes.close();
    (result, Box::pin(async move { error.await.map(Refusal::from) }))
}

pub(crate) trait Pending: Future<Output = Option<Refusal>> + wgpu::WasmNotSend {}
impl<F: Future<Output = Option<Refusal>> + wgpu::WasmNotSend> Pending for F {}

/// What wgpu will say about some calls. A browser answers only after a while.
pub(crate) type PendingRefusal = std::pin::Pin<Box<dyn Pending>>;

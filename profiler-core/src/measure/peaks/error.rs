//! Why a device's peak rates could not be measured.

use crate::{CollectError, Reason};

/// Why [`peaks`](crate::peaks_async) could not measure a device.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PeaksError {
    /// The device could not run the kernels, for the reason given.
    #[error(
        "the device cannot run the kernels that measure its peak rates; they need wgpu's \
         downlevel limits and 512 MiB of free GPU memory: {0}"
    )]
    Refused(String),
    /// The kernels ran, and got no times.
    #[error("the kernels that measure the peak rates got no times: {0}; {remedy}", remedy = .0.remedy())]
    NotMeasured(Reason),
    /// The device was lost, or did not finish in time.
    #[error(transparent)]
    Collect(#[from] CollectError),
}

// `main` prints its error this way, so it must give the remedy.
impl std::fmt::Debug for PeaksError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

//! Why a snapshot was not taken, did not load, or cannot run on a device.

use std::io;

use super::data::MAX_BYTES;
use crate::platform::versions::WGPU_VERSION;
use crate::text::{bytes, plain};
use crate::wgpu;

/// Why a snapshot did not load.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// Reading failed, or there was no memory for the contents.
    #[error("cannot read the snapshot: {0}")]
    Io(#[from] io::Error),
    /// The input does not begin as a snapshot does.
    #[error(
        "this is not a gpu-profile snapshot; run the program with GPU_PROFILE_SNAPSHOT set to a \
         kernel's name to get one"
    )]
    NotASnapshot,
    /// The snapshot is in a version of the format that this release does not know.
    #[error(
        "the snapshot has format version {version}, which this release cannot read; update gpu-profile"
    )]
    #[non_exhaustive]
    UnknownVersion {
        /// The snapshot's version.
        version: u32,
    },
    /// The snapshot uses something that this build's wgpu does not have, such as a texture format.
    #[error(
        "the snapshot uses `{}`, which wgpu {WGPU_VERSION} lacks; build gpu-profile for the wgpu \
         version of the program that it came from",
        plain(.name)
    )]
    #[non_exhaustive]
    NeedsOtherWgpu {
        /// The name under which the file has it.
        name: String,
    },
    /// The snapshot has more than [`MAX_BYTES`] of buffers and textures.
    #[error(
        "the snapshot holds {} of buffers and textures, and the limit is {}",
        bytes(*.size),
        bytes(MAX_BYTES)
    )]
    #[non_exhaustive]
    TooLarge {
        /// What it holds, in bytes.
        size: u64,
    },
    /// The snapshot is damaged or cut short.
    #[error("the snapshot is damaged: {problem}; copy it again, or take a new one")]
    #[non_exhaustive]
    Damaged {
        /// What is wrong.
        problem: &'static str,
    },
}

impl From<&'static str> for Problem {
    fn from(problem: &'static str) -> Self {
        Self(LoadError::Damaged { problem })
    }
}

/// A [`LoadError`] that `?` can make from a reader's text, which is no conversion for users to have.
pub(super) struct Problem(pub LoadError);

/// Why a snapshot was not taken.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TakeError {
    /// The device is not a watched one.
    #[error("snapshots need a watched device; create the instance with `gpu_profile::instance`")]
    PlainDevice,
    /// The program runs in a browser.
    #[error("the browser has no files for snapshots; run the kernel in a native build")]
    Browser,
    /// This is a counting run, whose pipelines are not the program's own.
    #[error("a counting run takes no snapshots; run without GPU_PROFILE_COUNTS")]
    CountingRun,
    /// The text that names the kernels is wrong.
    #[error("the pattern for snapshots is wrong: {remedy}")]
    #[non_exhaustive]
    BadPattern {
        /// How to write it.
        remedy: String,
    },
    /// One dispatch could not be saved.
    #[error("dispatch {dispatch} of `{}` was not saved: {problem}", plain(.kernel))]
    #[non_exhaustive]
    NotSaved {
        /// The kernel's name.
        kernel: String,
        /// Which of its dispatches it was, counted from 1.
        dispatch: u64,
        /// The cause and the remedy.
        problem: String,
    },
}

/// A device lacks something that a snapshot needs.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unsupported {
    /// It lacks features.
    #[error("the snapshot needs {features}, which this device lacks; it was taken on {}", plain(.origin))]
    #[non_exhaustive]
    Features {
        /// Those that it lacks.
        features: wgpu::Features,
        /// The name of the adapter that had them.
        origin: String,
    },
    /// One of its limits is too low, or an alignment too high.
    #[error(
        "the snapshot needs a `{name}` of {needed}, and this device's is {allowed}; it was taken on {}",
        plain(.origin)
    )]
    #[non_exhaustive]
    Limit {
        /// The field of `wgpu::Limits`.
        name: &'static str,
        /// The value that would do.
        needed: u64,
        /// The device's value.
        allowed: u64,
        /// The name of the adapter on which it ran.
        origin: String,
    },
}

// `main` prints its error this way, so it must read as the message does.
macro_rules! debug_as_display {
    ($($ty:ty),*) => {$(
        impl std::fmt::Debug for $ty {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    )*};
}

debug_as_display!(LoadError, TakeError, Unsupported);

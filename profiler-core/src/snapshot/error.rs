//! Why a snapshot did not load.

use std::io;

use super::data::MAX_BYTES;
use crate::platform::versions::WGPU_VERSION;
use crate::text::{bytes, plain};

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

// `main` prints its error this way, so it must read as the message does.
impl std::fmt::Debug for LoadError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

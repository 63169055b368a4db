//! Why a capture did not load.

use std::io;

use super::wire::VERSION;
use crate::text::Count;

/// Why a capture did not load.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// Reading failed.
    #[error("cannot read the capture: {0}")]
    Io(#[from] io::Error),
    /// The input does not begin as a capture does.
    #[error("this is not a gpu-profile capture; `Timeline::save` writes one")]
    NotACapture,
    /// The capture is in a version of the format that this release does not know.
    #[error(
        "the capture has format version {version} and this release reads up to version {VERSION}; \
         update gpu-profile"
    )]
    #[non_exhaustive]
    UnknownVersion {
        /// The capture's version.
        version: u64,
    },
    /// The input is larger than allowed.
    #[error("the capture is larger than {} bytes; give `Timeline::load_from` a higher limit", Count(*.limit))]
    #[non_exhaustive]
    TooLarge {
        /// The limit, in bytes.
        limit: u64,
    },
    /// The capture is damaged.
    #[error("the capture is corrupt: {problem}; its first {offset} bytes load by themselves")]
    #[non_exhaustive]
    Corrupt {
        /// Where the damaged block begins. The bytes before it load as a capture cut short.
        offset: u64,
        /// What is wrong.
        problem: &'static str,
    },
}

// `main` prints its error this way, so it must read as the message does.
impl std::fmt::Debug for LoadError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn main_prints_the_remedy() {
        assert!(format!("{:?}", super::LoadError::NotACapture).contains("`Timeline::save`"));
    }
}

//! Why a capture did not load.

use std::{error, fmt, io};

use crate::text::Count;

/// Why a capture did not load.
#[derive(Debug)]
#[non_exhaustive]
pub enum LoadError {
    /// Reading failed.
    Io(io::Error),
    /// The input does not begin as a capture does.
    NotACapture,
    /// The capture is in a version of the format that this release does not know.
    #[non_exhaustive]
    UnknownVersion {
        /// The capture's version.
        version: u64,
    },
    /// The input is larger than allowed.
    #[non_exhaustive]
    TooLarge {
        /// The limit, in bytes.
        limit: u64,
    },
    /// The capture is damaged.
    #[non_exhaustive]
    Corrupt {
        /// Where the damaged block begins. The bytes before it load as a capture cut short.
        offset: u64,
        /// What is wrong.
        problem: &'static str,
    },
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => write!(f, "cannot read the capture: {error}"),
            Self::NotACapture => {
                f.write_str("this is not a gpu-profile capture; `Timeline::save` writes one")
            }
            Self::UnknownVersion { version } => write!(
                f,
                "the capture has format version {version} and this release reads version {}; \
                 update gpu-profile",
                super::VERSION,
            ),
            Self::TooLarge { limit } => write!(
                f,
                "the capture is larger than {} bytes; give `Timeline::load_from` a higher limit",
                Count(*limit),
            ),
            Self::Corrupt { offset, problem } => write!(
                f,
                "the capture is corrupt: {problem}; its first {offset} bytes load by themselves",
            ),
        }
    }
}

impl error::Error for LoadError {
    fn source(&self) -> Option<&(dyn error::Error + 'static)> {
        match self {
            Self::Io(source) => Some(source),
            _ => None,
        }
    }
}

impl From<io::Error> for LoadError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

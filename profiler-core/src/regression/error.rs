//! What can go wrong with a baseline file or a setting.

use std::path::PathBuf;
use std::{fmt, io};

/// A baseline or a setting that cannot be used. The message names the cause and the remedy.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        source: io::Error,
    },
    /// A file is cut short, damaged, or no baseline at all.
    #[non_exhaustive]
    Corrupt {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A file was written in a format that this release does not know.
    #[non_exhaustive]
    UnknownVersion {
        /// The file.
        path: PathBuf,
        /// Its format version.
        version: u64,
    },
    /// No baseline has been saved under a name.
    #[non_exhaustive]
    NoBaseline {
        /// The name.
        name: String,
        /// Where it would be.
        path: PathBuf,
    },
    /// A setting, such as the gate's, cannot be understood.
    #[non_exhaustive]
    BadSetting {
        /// Which setting.
        name: &'static str,
        /// Its text.
        value: String,
        /// What is wrong with it.
        problem: String,
    },
}

impl Error {
    pub(crate) fn io(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Io { path: path.into(), source }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io { path, source } => write!(f, "{}: {source}", path.display()),
            Self::Corrupt { path, problem } => write!(
                f,
                "{} cannot be read as a baseline: {}. It was left as it is; if it was one, restore \
                 it, or delete it and save the baseline again",
                path.display(),
                crate::report::text::plain(problem),
            ),
            Self::UnknownVersion { path, version } => write!(
                f,
                "{} has baseline format {version}, and this gpu-profile reads up to {}. It was \
                 left as it is; upgrade gpu-profile",
                path.display(),
                super::file::VERSION,
            ),
            Self::NoBaseline { name, path } => write!(
                f,
                "there is no baseline {name:?} (looked for {}); save one with `cargo bench -- \
                 --save-baseline {name}`",
                path.display(),
            ),
            Self::BadSetting { name, value, problem } => {
                write!(f, "{name} is {value:?}: {problem}")
            }
        }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Io { source, .. } => Some(source),
            _ => None,
        }
    }
}

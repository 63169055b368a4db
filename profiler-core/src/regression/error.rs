//! What can go wrong with a baseline file or a setting.

use std::io;
use std::path::{Path, PathBuf};

use super::baseline::VERSION;
use crate::text::{plain, si};

/// A baseline or a setting that cannot be used. The message names the cause and the remedy.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{source}")]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What was being done to which file, and what the operating system said.
        source: io::Error,
    },
    /// A file is cut short, damaged, or no baseline at all.
    #[error(
        "{} cannot be read as a baseline: {}. It was left as it is; if it was one, restore it, or \
         delete it and save the baseline again",
        path.display(), plain(problem)
    )]
    #[non_exhaustive]
    Corrupt {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A file is larger than a baseline may be.
    #[error(
        "{} is larger than {}, the limit for a baseline; the command's `--max-size` raises it",
        path.display(), si(*limit as f64, "B")
    )]
    #[non_exhaustive]
    TooLarge {
        /// The file.
        path: PathBuf,
        /// The limit, in bytes.
        limit: u64,
    },
    /// A file was written in a format that this release does not know.
    #[error(
        "{} has baseline format {version}, and this gpu-profile reads up to {VERSION}. It was left \
         as it is; upgrade gpu-profile",
        path.display()
    )]
    #[non_exhaustive]
    UnknownVersion {
        /// The file.
        path: PathBuf,
        /// Its format version.
        version: u64,
    },
    /// No baseline has been saved under a name.
    #[error(
        "there is no baseline {name:?} (looked for {}); save one with `cargo bench -- \
         --save-baseline {name}`",
        path.display()
    )]
    #[non_exhaustive]
    NoBaseline {
        /// The name.
        name: String,
        /// Where it would be.
        path: PathBuf,
    },
    /// A setting, such as the gate's, cannot be understood.
    #[error("{name} is {value:?}: {problem}")]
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

// `main` prints its error this way, so it must give the remedy.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

impl Error {
    /// For an error of the operating system, which does not name the file.
    pub(crate) fn cannot<'a>(verb: &'a str, path: &'a Path) -> impl Fn(io::Error) -> Self + 'a {
        move |error| {
            let message = format!("cannot {verb} {}: {error}", path.display());
            Self::Io { path: path.to_owned(), source: io::Error::new(error.kind(), message) }
        }
    }
}

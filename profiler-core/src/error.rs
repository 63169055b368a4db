//! What can go wrong in attaching and collecting.

use std::fmt;
use std::time::Duration;

/// Why [`Profiler::attach`](crate::Profiler::attach) failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AttachError {
    /// The device was created without `TIMESTAMP_QUERY`.
    NoTimestamps,
    /// The device has a profiler already.
    AlreadyAttached,
    /// One of the [`Settings`](crate::Settings) has a value that cannot be used.
    #[non_exhaustive]
    BadSetting {
        /// The setting.
        name: &'static str,
        /// What is wrong with it, and what would be right.
        problem: String,
    },
}

impl fmt::Display for AttachError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoTimestamps => f.write_str(
                "the device lacks TIMESTAMP_QUERY; request `gpu_profile::features(&adapter)` in \
                 `required_features`, on an adapter that has timestamps",
            ),
            Self::AlreadyAttached => {
                f.write_str("the device has a profiler already; share that one, or drop it first")
            }
            Self::BadSetting { name, problem } => write!(f, "the setting `{name}`: {problem}"),
        }
    }
}

impl std::error::Error for AttachError {}

/// Why [`Profiler::collect`](crate::Profiler::collect) failed. No span is lost by it: those that are
/// complete come with the next collection, and `try_collect` returns them at once.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CollectError {
    /// The submitted work did not complete in this time.
    Timeout(Duration),
    /// The driver reported the device as lost during the wait.
    DeviceLost,
}

impl fmt::Display for CollectError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Timeout(waited) => write!(
                f,
                "the GPU did not complete the submitted work within {waited:?}; collect again, or \
                 raise `Settings::timeout`"
            ),
            Self::DeviceLost => f.write_str(
                "the device was lost; `try_collect` returns what was measured before that",
            ),
        }
    }
}

impl std::error::Error for CollectError {}

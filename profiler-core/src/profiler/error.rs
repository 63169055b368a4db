//! What can go wrong in attaching.

/// Why [`Profiler::attach`](crate::Profiler::attach) failed.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AttachError {
    /// The device was created without `TIMESTAMP_QUERY`.
    #[error(
        "the device lacks TIMESTAMP_QUERY; on an adapter that has timestamps, create it from \
         `gpu_profile::instance`, or request `gpu_profile::features(&adapter)` in `required_features`"
    )]
    NoTimestamps,
    /// The device has a profiler already.
    #[error("the device has a profiler already; share that one, or drop it first")]
    AlreadyAttached,
    /// One of the [`Settings`](crate::Settings) has a value that cannot be used.
    #[error("the setting `{name}`: {problem}")]
    #[non_exhaustive]
    BadSetting {
        /// The setting.
        name: &'static str,
        /// What is wrong with it, and what would be right.
        problem: String,
    },
}

// `main` prints its error this way, so it must give the remedy.
impl std::fmt::Debug for AttachError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

//! What differs between machines, and the files and settings that they hold.

pub(crate) mod files;
#[cfg(any(gpu, feature = "regression"))]
pub(crate) mod switch;
#[cfg(all(gpu, any(feature = "criterion", feature = "tune", feature = "pipeline")))]
pub(crate) mod warm_up;

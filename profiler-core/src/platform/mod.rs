//! What differs between machines, and the files and settings that they hold.

pub(crate) mod files;
#[cfg(any(gpu, feature = "regression"))]
pub(crate) mod switch;
#[cfg(gpu)]
pub(crate) mod wait;
#[cfg(gpu)]
pub(crate) mod warm_up;

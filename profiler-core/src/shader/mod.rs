//! Reads and rewrites shaders, and turns what they counted into figures. Nothing here uses a device.

#[cfg(gpu)]
#[allow(dead_code, reason = "only some features use all of it")]
pub(crate) mod tokens;

#[cfg(all(gpu, feature = "counts"))]
pub(crate) mod count;
#[cfg(all(gpu, any(feature = "tune", feature = "pipeline")))]
pub(crate) mod reflect;
#[cfg(all(gpu, feature = "counts"))]
pub(crate) mod source;
#[allow(dead_code, reason = "only some features use all of it")]
pub(crate) mod work;

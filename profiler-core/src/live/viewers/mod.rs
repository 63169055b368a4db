//! Feeds GPU spans to other profilers' viewers, nested and on the host's clock.

mod nesting;
#[cfg(feature = "puffin")]
mod puffin;
#[cfg(feature = "tracy")]
mod tracy;

#[cfg(feature = "puffin")]
pub(super) use puffin::Puffin;
#[cfg(feature = "tracy")]
pub(super) use tracy::Tracy;

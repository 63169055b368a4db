//! The user's side: the handle, its settings, sessions and events. It owns the rest.

mod attach;
mod attachment;
mod automatic;
mod ending;
mod environment;
pub(crate) mod error;
pub(crate) mod handle;
pub(crate) mod instance;
pub(crate) mod isolation;
pub(crate) mod marks;
mod resources;
pub(crate) mod settings;
pub(crate) mod shared;
mod snapshots;
#[cfg(test)]
mod tests;
#[cfg(all(any(beneath, feature = "cli"), not(target_family = "wasm")))]
mod unedited;

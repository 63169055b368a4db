//! What differs between machines, and the files and settings that they hold.

#[cfg(all(gpu, target_family = "wasm"))]
pub(crate) mod alarm;
#[cfg(gpu)]
pub(crate) mod callbacks;
#[cfg(gpu)]
pub(crate) mod clock;
pub(crate) mod collections;
#[cfg(all(gpu, windows))]
pub(crate) mod console;
#[cfg(gpu)]
pub(crate) mod errors;
#[cfg(gpu)]
pub(crate) mod exit;
pub(crate) mod files;
#[cfg(all(gpu, unix, not(target_family = "wasm")))]
pub(crate) mod fork;
#[cfg(gpu)]
pub(crate) mod quirks;
#[cfg(all(gpu, unix, not(target_family = "wasm")))]
mod signals;
#[cfg(gpu)]
pub(crate) mod sync;
#[cfg(all(gpu, test))]
mod test_turn;
pub(crate) mod variables;
#[cfg(gpu)]
pub(crate) mod versions;
#[cfg(gpu)]
pub(crate) mod wait;
#[cfg(gpu)]
pub(crate) mod warm_up;

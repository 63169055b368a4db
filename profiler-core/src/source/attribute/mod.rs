//! The functions and guards that the expansions of the attribute and of `scope!` call.
//!
//! The guards record which function is running, on any device. The hooks time passes on a plain device.
//! They do nothing on a watched device, which times its own passes.

pub(crate) mod bracket;
pub(crate) mod call;
pub(crate) mod hooks;
pub(crate) mod plain;
pub(crate) mod scope;
pub(crate) mod task;

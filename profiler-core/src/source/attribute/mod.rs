//! What the attribute's output and `scope!` call.
//!
//! The guards say who is calling, on any device. The hooks time passes on a plain device, and stand
//! down on a watched one.

pub(crate) mod bracket;
pub(crate) mod call;
pub(crate) mod hooks;
pub(crate) mod plain;
pub(crate) mod scope;
pub(crate) mod task;

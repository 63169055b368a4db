//! The API that libraries call, for a build in which no crate names a wgpu version. It does nothing.

use crate::timeline::Value;

/// Opens a span that lasts until the returned [`Scope`] is dropped. This build records nothing.
#[macro_export]
macro_rules! scope {
    ($name:literal $(, $($arguments:tt)*)?) => {{
        if false {
            let _ = ::core::format_args!($name $(, $($arguments)*)?);
        }
        <$crate::Scope as ::core::default::Default>::default()
    }};
}

/// An open [`scope!`](crate::scope).
#[derive(Debug, Default)]
#[must_use = "the scope ends when this is dropped"]
#[non_exhaustive]
pub struct Scope {}

impl Scope {
    /// Returns `target` unchanged.
    pub fn bracket<'a, T>(&'a self, target: &'a mut T) -> &'a mut T {
        target
    }
}

impl Drop for Scope {
    fn drop(&mut self) {}
}

/// Marks this instant, in a build that records.
pub fn event(_name: &str, _data: &[(&str, Value)]) {}

/// Sets a counter, in a build that records.
pub fn set_counter(_name: &str, _value: f64) {}

/// Adds to a counter, in a build that records.
pub fn add_to_counter(_name: &str, _delta: f64) {}

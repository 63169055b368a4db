//! Why a shader could not be read or edited.

use std::fmt::Display;

/// Each variant holds a message that names the cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ShaderError {
    /// The shader, its entry point or its constants are not valid.
    Compile(String),
    /// The shader needs more than any device has.
    Limit(String),
    /// A variable is unknown, or of a kind that cannot be bound.
    Binding(String),
}

/// Returns an error of the named variant with a formatted message.
macro_rules! refuse {
    ($variant:ident, $($message:tt)*) => {
        return Err($crate::shader::reflect::error::ShaderError::$variant(format!($($message)*)))
    };
}
pub(super) use refuse;

/// Names in backticks, with commas between.
pub(crate) fn list(names: impl IntoIterator<Item: Display>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    if names.is_empty() { "none".to_owned() } else { names.join(", ") }
}

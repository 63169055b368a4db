//! The values that users attach to events and sessions.

use std::fmt;

/// The value of one key of an event's data or a session's metadata.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A truth value.
    Bool(bool),
    /// A whole number, wide enough for every `i64` and `u64`.
    Int(i128),
    /// A floating-point number.
    Float(f64),
    /// Text.
    Text(String),
}

macro_rules! value_from {
    ($variant:ident: $($source:ty),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from!(Bool: bool);
value_from!(Int: i8, i16, i32, i64, u8, u16, u32, u64);
value_from!(Float: f32, f64);
value_from!(Text: &str, &String, String);

impl From<usize> for Value {
    fn from(value: usize) -> Self {
        Self::Int(value as i128)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
        }
    }
}

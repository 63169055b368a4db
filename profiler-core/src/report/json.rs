//! The few pieces of JSON that need care.

use std::fmt::{self, Display, Write};

use crate::timeline::{Metrics, Value};

/// A string in quotes. It is also safe inside an HTML `<script>` element.
pub(crate) struct Str<'a>(pub &'a str);

impl Display for Str<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        let mut done = 0;
        for (at, c) in self.0.char_indices() {
            if matches!(c, '"' | '\\' | '<' | '\u{2028}' | '\u{2029}') || c.is_control() {
                f.write_str(&self.0[done..at])?;
                done = at + c.len_utf8();
                match c {
                    '"' | '\\' => write!(f, "\\{c}")?,
                    _ => write!(f, "\\u{:04x}", c as u32)?,
                }
            }
        }
        f.write_str(&self.0[done..])?;
        f.write_char('"')
    }
}

/// A number, or its name in quotes where JSON has no number for it.
pub(crate) struct Float(pub f64);

impl Display for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // `Debug` uses an exponent for very large and very small numbers.
        if self.0.is_finite() { write!(f, "{:?}", self.0) } else { write!(f, "\"{}\"", self.0) }
    }
}

/// An object of keys and values.
pub(crate) struct Object<'a>(pub &'a [(String, Value)]);

impl Display for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('{')?;
        for (index, (key, value)) in self.0.iter().enumerate() {
            write!(f, "{}{}:", if index == 0 { "" } else { "," }, Str(key))?;
            match value {
                Value::Bool(value) => write!(f, "{value}")?,
                // Most readers would round a larger one.
                Value::Int(value) if value.unsigned_abs() < 1 << 53 => write!(f, "{value}")?,
                Value::Int(value) => write!(f, "\"{value}\"")?,
                Value::Float(value) => Float(*value).fmt(f)?,
                Value::Text(value) => Str(value).fmt(f)?,
            }
        }
        f.write_char('}')
    }
}

/// An array of whatever the items display as.
pub(crate) struct Array<I>(pub I);

impl<I: Iterator<Item: Display> + Clone> Display for Array<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('[')?;
        for (index, item) in self.0.clone().enumerate() {
            write!(f, "{}{item}", if index == 0 { "" } else { "," })?;
        }
        f.write_char(']')
    }
}

/// A value, or `null`.
pub(crate) struct Nullable<T>(pub Option<T>);

impl<T: Display> Display for Nullable<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(value) => value.fmt(f),
            None => f.write_str("null"),
        }
    }
}

/// An object with these keys, and values that display as JSON.
pub(crate) fn object(members: &[(&str, &dyn Display)]) -> String {
    let mut text = String::from("{");
    for (index, (key, value)) in members.iter().enumerate() {
        // A `String` takes any text.
        let _ = write!(text, "{}\"{key}\":{value}", if index == 0 { "" } else { "," });
    }
    text + "}"
}

/// An array of what `json` gives for each of `items`, an item to a line.
pub(crate) fn array<T>(items: &[T], json: impl Fn(&T) -> String) -> String {
    format!("[{}]", items.iter().map(json).collect::<Vec<_>>().join(",\n"))
}

/// Metrics as an object by their keys. The member `at_least` lists those that are lower bounds.
pub(crate) struct Amounts<'a>(pub &'a Metrics);

impl Display for Amounts<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('{')?;
        let mut partial = Vec::new();
        for (index, (metric, amount)) in self.0.iter().enumerate() {
            write!(f, "{}\"{}\":{amount}", if index == 0 { "" } else { "," }, metric.key())?;
            partial.extend(self.0.is_partial(metric).then(|| Str(metric.key())));
        }
        if !partial.is_empty() {
            write!(f, ",\"at_least\":{}", Array(partial.iter()))?;
        }
        f.write_char('}')
    }
}

//! How the value of an environment variable is read. The command line shares its words for on and off.
#![cfg_attr(
    not(all(gpu, feature = "cli")),
    allow(dead_code, reason = "each feature reads other variables")
)]

use std::ffi::OsString;
use std::path::PathBuf;

/// What to say of a value that [`switch`] does not know.
pub(crate) const SWITCH_WORDS: &str = "use on or off, yes or no, true or false, 1 or 0";

/// A variable's value, without the spaces around it. It is never empty.
pub(crate) struct Value(OsString);

impl Value {
    pub fn new(raw: OsString) -> Option<Self> {
        let trimmed = raw.to_str().map(|text| OsString::from(text.trim())).unwrap_or(raw);
        (!trimmed.is_empty()).then_some(Self(trimmed))
    }

    pub fn text(&self) -> String {
        self.0.to_string_lossy().into_owned()
    }

    /// The text in lower case and without any spaces.
    pub fn word(&self) -> String {
        self.text().split_whitespace().collect::<String>().to_lowercase()
    }

    /// Whether the value means on or off, if it means either.
    pub fn switch(&self) -> Option<bool> {
        switch(self.0.to_str()?)
    }

    pub fn path(&self) -> PathBuf {
        self.0.clone().into()
    }
}

/// `None` if the variable is unset or blank.
pub(crate) fn read(name: &str) -> Option<Value> {
    Value::new(std::env::var_os(name)?)
}

/// Whether the variable is set to a word for on or for off, and to which.
pub(crate) fn read_switch(name: &str) -> Option<bool> {
    read(name)?.switch()
}

/// Whether `text` means on or off, if it means either.
pub(crate) fn switch(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "on" | "yes" | "true" | "1" => Some(true),
        "off" | "no" | "false" | "0" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_outer_spaces_do_not_matter() {
        assert_eq!(["1", "On", " TRUE ", "yes\r\n"].map(switch), [Some(true); 4]);
        assert_eq!(["0", "OFF", "\tFalse", "no "].map(switch), [Some(false); 4]);
        assert_eq!(["", "2", "o n", "on.json"].map(switch), [None; 4]);
    }

    #[test]
    fn a_path_keeps_its_case_and_inner_spaces_and_a_blank_value_is_none() {
        let value = Value::new(" My Run.json\r\n".into()).unwrap();
        assert_eq!((value.path(), value.word()), ("My Run.json".into(), "myrun.json".into()));
        assert!(Value::new(" \t".into()).is_none());
    }
}

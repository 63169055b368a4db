//! The words for on and off, in variables and on the command line alike.

/// What to say of a value that [`parse`] does not know.
#[allow(dead_code, reason = "a build without wgpu or `regression` reads no setting")]
pub(crate) const WORDS: &str = "use on or off, yes or no, true or false, 1 or 0";

/// Whether `text` means on or off, if it means either.
pub(crate) fn parse(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "on" | "yes" | "true" | "1" => Some(true),
        "off" | "no" | "false" | "0" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn case_and_outer_spaces_do_not_matter() {
        assert_eq!(["1", "On", " TRUE ", "yes\r\n"].map(parse), [Some(true); 4]);
        assert_eq!(["0", "OFF", "\tFalse", "no "].map(parse), [Some(false); 4]);
        assert_eq!(["", "2", "o n", "on.json"].map(parse), [None; 4]);
    }
}

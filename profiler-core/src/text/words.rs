//! Durations as people write them, in variables and on the command line alike.

use std::time::Duration;

/// A positive time in `ms` or `s`.
pub(crate) fn duration(text: &str) -> Option<Duration> {
    let text = text.trim().to_lowercase();
    let (number, scale) = match text.strip_suffix("ms") {
        Some(number) => (number, 1e-3),
        None => (text.strip_suffix('s')?, 1.0),
    };
    let seconds = number.trim().parse::<f64>().ok()? * scale;
    Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_spaces_do_not_matter_but_the_unit_does() {
        assert_eq!(duration(" 2.5 MS"), Some(Duration::from_micros(2500)));
        assert_eq!(["10", "0s", "-1s", "NaNs", "1e30s"].map(duration), [None; 5]);
    }
}

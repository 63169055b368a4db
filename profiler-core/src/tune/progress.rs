//! One line on the terminal that says how far a run has come.

use std::io::Write;

use crate::report::text::{can_redraw, plain, shorten};

/// Short enough never to wrap, which would leave old lines behind.
fn line(phase: &str, done: f64, detail: &str) -> String {
    const WIDTH: usize = 20;
    let bar = "=".repeat((done.clamp(0.0, 1.0) * WIDTH as f64) as usize);
    let detail = plain(detail);
    format!("{phase:>10} [{bar:WIDTH$}] {}", shorten(&detail, 40))
}

/// Draws on standard error where that is a terminal, and erases its line when dropped.
pub(super) struct Progress {
    visible: bool,
}

impl Progress {
    pub fn new(wanted: bool) -> Self {
        Self { visible: wanted && can_redraw() }
    }

    pub fn show(&self, phase: &str, done: f64, detail: &str) {
        if self.visible {
            draw(&line(phase, done, detail));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.visible {
            draw("");
        }
    }
}

fn draw(line: &str) {
    // A terminal that has gone away is no reason to stop tuning.
    let _ = std::io::stderr().write_all(format!("\r{line}\x1b[K").as_bytes());
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_line_is_short_and_holds_no_control_codes() {
        assert_eq!(
            super::line("checking", 0.5, "a\x1b[2J"),
            r"  checking [==========          ] a\u{1b}[2J"
        );
        assert!(super::line("timing", 7.0, &"x".repeat(500)).len() < 80);
    }
}

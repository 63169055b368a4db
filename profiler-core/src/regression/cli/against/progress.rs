//! Progress on standard error: a bar on a terminal, and plain lines in a log.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use crate::report::text::{can_redraw, plain};

const WIDTH: usize = 30;

pub(super) struct Progress {
    quiet: bool,
    terminal: bool,
    /// When the bar that is on the screen was drawn.
    drawn: Option<Instant>,
}

impl Progress {
    pub fn new(quiet: bool) -> Self {
        Self { quiet, terminal: can_redraw(), drawn: None }
    }

    pub fn say(&mut self, message: &str) {
        self.clear();
        if !self.quiet {
            write(&format!("{}\n", plain(message)));
        }
    }

    pub fn advance(&mut self, share: f64) {
        let fresh = self.drawn.is_some_and(|drawn| drawn.elapsed() < Duration::from_millis(100));
        if self.terminal && !self.quiet && !fresh {
            let done = "=".repeat((share.min(1.0) * WIDTH as f64) as usize);
            write(&format!("\r[{done:WIDTH$}]"));
            self.drawn = Some(Instant::now());
        }
    }

    pub fn clear(&mut self) {
        if self.drawn.take().is_some() {
            write(&format!("\r{}\r", " ".repeat(WIDTH + 2)));
        }
    }
}

/// `eprint!` would panic once the terminal has gone, which is when there is cleaning up to do.
fn write(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

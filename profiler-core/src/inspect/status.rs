//! Keeps the inspector informed of what the worker is doing, since it takes silence for a hang.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use super::protocol::{Suspect, announce};
use crate::snapshot::{LoadError, Snapshot};

/// How much of a file is read between two messages.
const STRETCH: usize = 16 << 20;

/// The worker's current step.
#[derive(Default)]
pub(super) struct Status(RefCell<(Suspect, &'static str, f64)>);

impl Status {
    /// Begins a step. `done` is the fraction of the `phase` that lies behind it.
    pub fn set(&self, suspect: Suspect, phase: &'static str, done: f64) {
        *self.0.borrow_mut() = (suspect, phase, done);
        self.pulse();
    }

    /// Says that the step goes on.
    pub fn pulse(&self) {
        let (suspect, phase, done) = &*self.0.borrow();
        announce(suspect, phase, *done, if let Suspect::Part(name) = suspect { name } else { "" });
    }

    /// Loads a snapshot, which can take minutes from a slow disk.
    pub fn load(&self, path: &Path) -> Result<Snapshot, LoadError> {
        self.set(Suspect::Original, "loading", 0.0);
        let file = File::open(path)?;
        let reader = Reporting { size: file.metadata()?.len(), done: 0, file, status: self };
        Snapshot::load_from(BufReader::with_capacity(1 << 20, reader))
    }
}

/// A file that reports how much of it has been read.
struct Reporting<'s> {
    file: File,
    size: u64,
    done: u64,
    status: &'s Status,
}

impl Read for Reporting<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let most = buffer.len().min(STRETCH);
        let (read, before) = (self.file.read(&mut buffer[..most])?, self.done);
        self.done += read as u64;
        if self.done / STRETCH as u64 > before / STRETCH as u64 {
            self.status.set(Suspect::Original, "loading", self.done as f64 / self.size as f64);
        }
        Ok(read)
    }
}

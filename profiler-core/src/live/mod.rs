//! The live log, and traces and captures that are written as the run goes.
//!
//! Results go through a bounded queue to a thread that formats and writes them. Where there can be
//! no thread, whoever delivers the results does that.

mod lines;
mod settings;
mod sinks;
#[cfg(not(target_family = "wasm"))]
mod thread;

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub(crate) use settings::LogSettings;
pub use settings::{Level, LogOutput, Topic};

use crate::host::lock;
use crate::{AttachError, Timeline};
use sinks::Sinks;

/// So many spans and other records may wait in the queue. Beyond that they are dropped and counted.
const CAPACITY: usize = 1 << 18;
/// What a message counts as, beside its records: about its size in spans.
const MESSAGE_WEIGHT: usize = 8;

/// Set for good once a log has a [`Topic`], so that until then their hooks cost one load.
static HAS_TOPICS: AtomicBool = AtomicBool::new(false);

#[inline]
pub(crate) fn has_topics() -> bool {
    HAS_TOPICS.load(Relaxed)
}

enum Message {
    Results(Box<Timeline>),
    /// These results hold one event, of a [`Topic`] that is switched on.
    Activity(Box<Timeline>),
    Summary,
    Reset,
    End,
}

struct Writer {
    sinks: Mutex<Sinks>,
    queued: AtomicUsize,
    dropped: AtomicU64,
}

impl Writer {
    fn write(&self, message: Message, weight: usize) {
        lock(&self.sinks).handle(message, self.dropped.swap(0, Relaxed));
        self.queued.fetch_sub(weight, Relaxed);
    }
}

pub(crate) struct Live {
    writer: Arc<Writer>,
    #[cfg(not(target_family = "wasm"))]
    thread: Option<thread::WriterThread>,
}

impl Live {
    /// `None` if the settings ask for no output.
    pub fn start(settings: &LogSettings) -> Result<Option<Self>, AttachError> {
        let wanted = settings.prints() || settings.trace.is_some() || settings.capture.is_some();
        if !wanted || settings.level == Some(Level::Off) {
            return Ok(None);
        }
        HAS_TOPICS.fetch_or(!settings.topics.is_empty(), Relaxed);
        Ok(Some(Self::with(Sinks::open(settings)?)))
    }

    fn with(sinks: Sinks) -> Self {
        let writer =
            Arc::new(Writer { sinks: Mutex::new(sinks), queued: 0.into(), dropped: 0.into() });
        Self {
            #[cfg(not(target_family = "wasm"))]
            thread: thread::WriterThread::start(writer.clone()),
            writer,
        }
    }

    fn send(&self, message: Message, weight: usize) {
        #[cfg(not(target_family = "wasm"))]
        if let Some(thread) = &self.thread {
            return thread.send(message, weight);
        }
        self.writer.write(message, weight);
    }

    /// Never waits for the writer. `is_activity` says that `results` hold one event of a [`Topic`].
    pub fn offer(&self, results: &Timeline, is_activity: bool) {
        let records = results.spans.len()
            + results.events.len()
            + results.counters.len()
            + results.memory.len()
            + results.frames.len();
        let weight = records + MESSAGE_WEIGHT;
        // An empty queue takes a message of any size.
        let admit =
            |queued: usize| (queued == 0 || queued + weight <= CAPACITY).then_some(queued + weight);
        if self.writer.queued.fetch_update(Relaxed, Relaxed, admit).is_ok() {
            let results = Box::new(results.clone());
            self.send(
                if is_activity { Message::Activity(results) } else { Message::Results(results) },
                weight,
            );
        } else {
            self.writer.dropped.fetch_add(records.max(1) as u64, Relaxed);
        }
    }

    pub fn summarise(&self) {
        self.send(Message::Summary, 0);
    }

    pub fn reset(&self) {
        self.send(Message::Reset, 0);
    }

    /// Writes what is queued and closes the files. It gives up on a writer that is stuck.
    pub fn end(&self, timeout: Duration) {
        self.send(Message::End, 0);
        #[cfg(not(target_family = "wasm"))]
        self.thread.iter().for_each(|thread| thread.wait(timeout));
        #[cfg(target_family = "wasm")]
        let _ = timeout;
    }
}

/// Tells the user of a problem that must not stop their program.
pub(crate) fn complain(message: &str) {
    use std::io::Write;
    // Unlike `eprintln!`, this does not panic where standard error is closed.
    let _ = writeln!(std::io::stderr(), "[gpu-profile] {message}");
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::sync::mpsc;

    use super::*;
    use crate::timeline::fixture;

    /// Takes nothing until its gate is opened.
    struct Slow(mpsc::Receiver<()>, Arc<Mutex<Vec<u8>>>);

    impl Write for Slow {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            let _ = self.0.recv();
            lock(&self.1).write(bytes)
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn a_stuck_writer_holds_nobody_up_and_each_record_is_written_or_counted() {
        let (gate, closed) = mpsc::channel();
        let written = Arc::new(Mutex::new(Vec::new()));
        let live =
            Live::with(Sinks::to_writer(Level::Minimal, Box::new(Slow(closed, written.clone()))));
        let mut results = fixture::timeline(1);
        let path = fixture::path("blur");
        results.spans = (1..=100_000).map(|id| fixture::span(id, 0, &path, id, id + 1)).collect();
        (0..5).for_each(|_| live.offer(&results, false));
        drop(gate);
        live.end(Duration::from_secs(600));

        let log = String::from_utf8(lock(&written).clone()).unwrap();
        assert_eq!(log.lines().filter(|line| line.ends_with("blur")).count(), 200_000);
        let counts = log.lines().filter_map(|line| {
            line.split_once("dropped ")?.1.split_once(' ')?.0.replace(',', "").parse::<u64>().ok()
        });
        assert_eq!(counts.sum::<u64>(), 300_000);
    }
}

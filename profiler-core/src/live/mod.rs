//! The live log, and traces and captures that are written as the run goes.
//!
//! Results go through a bounded queue to a thread that formats and writes them. Where there can be
//! no thread, whoever delivers the results does that.

mod lines;
mod settings;
mod sinks;

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

pub(crate) use settings::LogSettings;
pub use settings::{Level, Output, Topic};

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

#[derive(Default)]
struct Load {
    queued: AtomicUsize,
    dropped: AtomicU64,
}

enum Writer {
    Thread(mpsc::Sender<(Message, usize)>, Mutex<mpsc::Receiver<()>>),
    Inline(Arc<Mutex<Sinks>>),
}

pub(crate) struct Live {
    writer: Writer,
    load: Arc<Load>,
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
        let (sinks, load) = (Arc::new(Mutex::new(sinks)), Arc::<Load>::default());
        let (sender, messages) = mpsc::channel::<(Message, usize)>();
        let (running, ended) = mpsc::channel::<()>();
        let (own_sinks, own_load) = (sinks.clone(), load.clone());
        let work = move || {
            let _running = running;
            for (message, weight) in messages {
                let last = matches!(message, Message::End);
                lock(&own_sinks).handle(message, own_load.dropped.swap(0, Relaxed));
                own_load.queued.fetch_sub(weight, Relaxed);
                if last {
                    break;
                }
            }
        };
        let spawned = cfg!(not(target_family = "wasm"))
            && std::thread::Builder::new().name("gpu-profile log".into()).spawn(work).is_ok();
        let writer =
            if spawned { Writer::Thread(sender, Mutex::new(ended)) } else { Writer::Inline(sinks) };
        Self { writer, load }
    }

    fn send(&self, message: Message, weight: usize) {
        match &self.writer {
            // After the end nobody listens, and nothing more is due.
            Writer::Thread(sender, _) => drop(sender.send((message, weight))),
            Writer::Inline(sinks) => {
                lock(sinks).handle(message, self.load.dropped.swap(0, Relaxed));
                self.load.queued.fetch_sub(weight, Relaxed);
            }
        }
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
        if self.load.queued.fetch_update(Relaxed, Relaxed, admit).is_ok() {
            let results = Box::new(results.clone());
            self.send(
                if is_activity { Message::Activity(results) } else { Message::Results(results) },
                weight,
            );
        } else {
            self.load.dropped.fetch_add(records.max(1) as u64, Relaxed);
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
        if let Writer::Thread(_, ended) = &self.writer {
            let _ = lock(ended).recv_timeout(timeout);
        }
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

//! One live output, and the complaints that the profiler makes.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use super::log::Log;
use super::outputs::{Message, Outputs};
use super::queue::Queue;
use super::settings::{BadOutput, Level, LogSettings};
use crate::platform::sync::lock;
use crate::timeline::Timeline;

/// The latest outputs whose log goes to `tracing`. Their thread passes complaints on, because a
/// subscriber may panic on one whose thread-locals are gone.
static HEARS_COMPLAINTS: Mutex<Weak<Queue>> = Mutex::new(Weak::new());

/// This many spans stay for the summary, which is enough for exact percentiles in a short run.
const KEPT: usize = 1 << 16;

/// The results since the last summary.
#[derive(Default)]
struct Totals {
    results: Timeline,
    has_work: bool,
}

pub(super) struct Live {
    pub settings: LogSettings,
    queue: Arc<Queue>,
    totals: Mutex<Totals>,
}

impl Live {
    /// `None` if the settings ask for no output.
    pub fn start(settings: &LogSettings) -> Result<Option<Self>, BadOutput> {
        if !settings.has_output() {
            return Ok(None);
        }
        let outputs = Outputs::open(settings)?;
        if outputs.is_idle() {
            return Ok(None);
        }
        let queue = Queue::start(outputs);
        #[cfg(feature = "tracing")]
        if settings.output == super::settings::LogOutput::Tracing {
            *lock(&HEARS_COMPLAINTS) = Arc::downgrade(&queue);
        }
        Ok(Some(Self::new(settings, queue)))
    }

    fn new(settings: &LogSettings, queue: Arc<Queue>) -> Self {
        Self { settings: settings.clone(), queue, totals: Mutex::default() }
    }

    fn has_summary(&self) -> bool {
        self.settings.level >= Some(Level::Basic)
    }

    /// Never waits for the writer. `shared` is the copy of `results` for all writers, once one is made.
    pub fn offer(&self, results: &Timeline, shared: &mut Option<Arc<Timeline>>) {
        if self.has_summary() {
            let totals = &mut *lock(&self.totals);
            totals.has_work |= !(results.spans.is_empty() && results.skipped.is_empty());
            totals.results.merge(results.clone());
            totals.results.retain_newest(KEPT);
        }
        if self.settings.level != Some(Level::Basic) || !self.settings.topics.is_empty() {
            self.queue.offer(shared.get_or_insert_with(|| Arc::new(results.clone())));
        }
    }

    pub fn summarise(&self) {
        if self.has_summary() {
            let totals = std::mem::take(&mut *lock(&self.totals));
            self.queue.send(Message::Summary(Box::new(totals.results)));
        }
    }

    pub fn reset(&self) {
        *lock(&self.totals) = Totals::default();
    }

    /// Writes what is queued and closes the files. It gives up on a writer that is stuck.
    ///
    /// It may be called again, and on a thread whose thread-locals are gone.
    pub fn end(&self, timeout: Duration) {
        if lock(&self.totals).has_work {
            self.summarise();
        }
        self.queue.send(Message::End);
        self.queue.wait(timeout);
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.end(Duration::ZERO);
    }
}

static TOLD: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub(crate) fn has_complained() -> bool {
    !lock(&TOLD).is_empty()
}

/// Tells the user of a problem that must not stop their program. Each is told once.
pub(crate) fn complain(message: &str) {
    if !lock(&TOLD).insert(message.into()) {
        return;
    }
    let queue = lock(&HEARS_COMPLAINTS).upgrade();
    if !queue.is_some_and(|queue| queue.send(Message::Complaint(message.into()))) {
        Log::Stderr.complain(message);
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::sync::mpsc;

    use super::*;
    use crate::live::settings::Topic;
    use crate::timeline::{HostKind, HostSpan, fixture};

    const PATIENCE: Duration = Duration::from_secs(600);

    /// Takes nothing until its gate is dropped.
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

    /// The log of `work`, during which the writer is stuck.
    fn log_of(settings: &LogSettings, work: impl FnOnce(&Live)) -> String {
        let (gate, closed) = mpsc::channel();
        let written = Arc::new(Mutex::new(Vec::new()));
        let log = Log::Writer(Box::new(Slow(closed, written.clone())));
        let live = Live::new(settings, Queue::start(Outputs::new(settings, log)));
        work(&live);
        drop(gate);
        live.end(PATIENCE);
        String::from_utf8(lock(&written).clone()).unwrap()
    }

    fn calls(count: u64) -> Timeline {
        let mut results = fixture::timeline(1);
        let path = fixture::path("blur");
        results.spans = (1..=count).map(|id| fixture::span(id, 0, &path, id, id + 1)).collect();
        results
    }

    #[test]
    fn a_stuck_writer_holds_nobody_up_and_each_record_is_written_or_counted() {
        let results = calls(100_000);
        let settings = LogSettings { level: Some(Level::Minimal), ..LogSettings::default() };
        let log = log_of(&settings, |live| (0..5).for_each(|_| live.offer(&results, &mut None)));
        assert_eq!(log.lines().filter(|line| line.ends_with("blur")).count(), 200_000);
        let counts = log.lines().filter_map(|line| {
            line.split_once("dropped ")?.1.split_once(' ')?.0.replace(',', "").parse::<u64>().ok()
        });
        assert_eq!(counts.sum::<u64>(), 300_000);
    }

    #[test]
    fn the_summary_is_whole_even_where_lines_were_dropped() {
        let results = calls(100_000);
        let settings = LogSettings { level: Some(Level::Medium), ..LogSettings::default() };
        let log = log_of(&settings, |live| (0..4).for_each(|_| live.offer(&results, &mut None)));
        let (lines, summary) = log.split_once("] summary").unwrap();
        assert!(lines.contains("dropped") && summary.contains(" 400,000 "), "{summary}");
    }

    #[test]
    fn topics_come_from_the_host_and_a_plain_device_says_once_what_it_needs() {
        let mut results = fixture::timeline(1);
        let call = |kind, label: Option<&str>, path: Option<&str>| HostSpan {
            kind,
            label: label.map(Into::into),
            path: path.map(fixture::path),
            start: 0,
            end: 1500,
            bytes: 0,
            key: 0,
            thread: 1,
            device: 1,
            span: 0,
        };
        let topics = vec![Topic::Shaders, Topic::Submissions];
        let settings = LogSettings { topics, ..LogSettings::default() };
        let plain = log_of(&settings, |live| (0..2).for_each(|_| live.offer(&results, &mut None)));
        assert!(plain.lines().count() == 1 && plain.contains("gpu_profile::instance"), "{plain}");

        results.devices[0].info.watched = true;
        results.host = vec![
            call(HostKind::Shader, Some("a\nb"), Some("load/prepare")),
            call(HostKind::Pipeline, Some("p"), None),
            call(HostKind::Submit, None, None),
        ];
        assert_eq!(
            log_of(&settings, |live| live.offer(&results, &mut None)),
            "[gpu-profile] shader a\\nb in load > prepare: 1.50 µs on the host\n\
             [gpu-profile] submit: 1.50 µs on the host\n"
        );
    }

    #[test]
    fn the_end_may_come_twice_and_while_thread_locals_are_destroyed() {
        struct AtExit(Live);

        impl Drop for AtExit {
            fn drop(&mut self) {
                self.0.offer(&calls(3), &mut None);
                self.0.end(PATIENCE);
                self.0.offer(&calls(1), &mut None);
                self.0.end(PATIENCE);
            }
        }

        thread_local!(static LAST: std::cell::Cell<Option<AtExit>> = const { std::cell::Cell::new(None) });
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.gpuprof");
        let settings = LogSettings { capture: Some(path.clone()), ..LogSettings::default() };
        let live = Live::start(&settings).unwrap().unwrap();
        std::thread::spawn(|| LAST.set(Some(AtExit(live)))).join().unwrap();
        let run = Timeline::load(path).unwrap();
        assert_eq!((run.len(), run.is_cut_short()), (3, false));
    }

    #[cfg(feature = "tracing")]
    #[test]
    fn complaints_are_warnings_where_the_log_goes_to_tracing() {
        use tracing::span::{Attributes, Id, Record};

        struct Warnings(mpsc::Sender<String>);

        impl tracing::Subscriber for Warnings {
            fn enabled(&self, metadata: &tracing::Metadata<'_>) -> bool {
                *metadata.level() == tracing::Level::WARN
            }
            fn event(&self, event: &tracing::Event<'_>) {
                event.record(&mut |_: &_, value: &dyn std::fmt::Debug| {
                    self.0.send(format!("{value:?}")).unwrap();
                });
            }
            fn new_span(&self, _: &Attributes<'_>) -> Id {
                Id::from_u64(1)
            }
            fn record(&self, _: &Id, _: &Record<'_>) {}
            fn record_follows_from(&self, _: &Id, _: &Id) {}
            fn enter(&self, _: &Id) {}
            fn exit(&self, _: &Id) {}
        }

        let settings = LogSettings {
            level: Some(Level::Basic),
            output: crate::LogOutput::Tracing,
            trace: Some("no/such/folder/run.json".into()),
            from_environment: vec!["GPU_PROFILE_TRACE"],
            ..LogSettings::default()
        };
        let (sender, warnings) = mpsc::channel();
        let live = tracing::subscriber::with_default(Warnings(sender), || Live::start(&settings));
        complain("something is amiss");
        live.unwrap().unwrap().end(PATIENCE);
        let warnings: Vec<_> = warnings.try_iter().collect();
        assert!(warnings[0].starts_with("GPU_PROFILE_TRACE is ignored"), "{warnings:?}");
        assert!(warnings.contains(&"something is amiss".into()), "{warnings:?}");
    }
}

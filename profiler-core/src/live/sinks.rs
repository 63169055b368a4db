//! The log, trace and capture that results are written to.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::{Level, LogOutput, LogSettings, Message, Topic, lines};
use crate::host::lock;
use crate::report::trace::TraceWriter;
use crate::text::{counted, plain};
use crate::timeline::capture::CaptureWriter;
use crate::{AttachError, Timeline};

enum Log {
    Stderr,
    Writer(Box<dyn Write + Send>),
    #[cfg(feature = "tracing")]
    Tracing(tracing::Dispatch),
}

struct Trace {
    writer: TraceWriter<File>,
    /// A pipe cannot take an ending back, so there the trace is valid only at the end.
    can_seek: bool,
}

impl Trace {
    fn create(path: &Path) -> io::Result<Self> {
        let mut file = create(path)?;
        let can_seek = file.stream_position().is_ok();
        let mut trace = Self { writer: TraceWriter::new(file)?, can_seek };
        trace.seal().map(|()| trace)
    }

    fn seal(&mut self) -> io::Result<()> {
        if self.can_seek { self.writer.seal() } else { Ok(()) }
    }
}

pub(super) struct Sinks {
    log: Option<Log>,
    level: Option<Level>,
    logs_memory: bool,
    /// The totals since the last summary.
    totals: Timeline,
    has_news: bool,
    trace: Option<Trace>,
    capture: Option<CaptureWriter<BufWriter<File>>>,
    /// All that the queue has dropped.
    dropped: u64,
}

impl Sinks {
    pub fn open(settings: &LogSettings) -> Result<Self, AttachError> {
        let log = match &settings.output {
            _ if !settings.prints() => None,
            LogOutput::Stderr => Some(Log::Stderr),
            LogOutput::File(path) => {
                let append = |path: &Path| File::options().append(true).create(true).open(path);
                let file =
                    open(settings, ["log_output", "GPU_PROFILE_LOG_OUTPUT"], Some(path), append)?;
                Some(file.map_or(Log::Stderr, |file| Log::Writer(Box::new(file))))
            }
            // A subscriber that was set for the attaching thread alone would miss the writer's.
            #[cfg(feature = "tracing")]
            LogOutput::Tracing => {
                Some(Log::Tracing(tracing::dispatcher::get_default(Clone::clone)))
            }
        };
        let trace = open(
            settings,
            ["stream_trace", "GPU_PROFILE_TRACE"],
            settings.trace.as_deref(),
            Trace::create,
        )?;
        let capture = open(
            settings,
            ["stream_capture", "GPU_PROFILE_CAPTURE"],
            settings.capture.as_deref(),
            |path| CaptureWriter::new(BufWriter::new(create(path)?)),
        )?;
        let logs_memory = settings.topics.contains(&Topic::Memory);
        Ok(Self { logs_memory, trace, capture, ..Self::new(settings.level, log) })
    }

    fn new(level: Option<Level>, log: Option<Log>) -> Self {
        Self {
            log,
            level,
            logs_memory: false,
            totals: Timeline::default(),
            has_news: false,
            trace: None,
            capture: None,
            dropped: 0,
        }
    }

    #[cfg(test)]
    pub fn to_writer(level: Level, writer: Box<dyn Write + Send>) -> Self {
        Self::new(Some(level), Some(Log::Writer(writer)))
    }

    /// `dropped` is how many records the queue has turned away since the last message.
    pub fn handle(&mut self, message: Message, dropped: u64) {
        if dropped > 0 {
            self.dropped += dropped;
            self.print([format!(
                "dropped {} that came faster than they could be written",
                counted(dropped, "record")
            )]);
        }
        match message {
            Message::Results(results) => self.take(*results, false),
            Message::Activity(results) => self.take(*results, true),
            Message::Summary => self.summarise(),
            Message::Reset => (self.totals, self.has_news) = (Timeline::default(), false),
            Message::End => self.end(),
        }
    }

    fn take(&mut self, results: Timeline, is_activity: bool) {
        let level = self.level.unwrap_or(Level::Basic);
        let is_detailed = level >= Level::Medium;
        let spans = results.spans.iter().filter_map(|span| lines::span(span, level));
        let events = results.events.iter().filter(|_| is_detailed || is_activity).map(lines::event);
        let counters = results.counters.iter().filter(|_| is_detailed).map(lines::counter);
        let logs_memory = self.logs_memory;
        let memory = results.memory.iter().filter(|_| logs_memory).map(lines::memory);
        let skipped = results
            .skipped
            .iter()
            .filter(|_| is_detailed)
            .filter_map(|(&reason, &count)| lines::skipped(reason, count));
        self.print(spans.chain(events).chain(counters).chain(memory).chain(skipped));
        self.write_files(&results);

        if self.level >= Some(Level::Basic)
            && !(results.spans.is_empty() && results.skipped.is_empty())
        {
            self.has_news = true;
            self.totals.merge(results);
            // Enough for exact percentiles in a short run.
            self.totals.retain_newest(1 << 16);
        }
    }

    fn write_files(&mut self, results: &Timeline) {
        let trace = self
            .trace
            .as_mut()
            .map(|trace| trace.writer.write(results).and_then(|()| trace.seal()));
        if failed("trace", trace) {
            self.trace = None;
        }
        if failed("capture", self.capture.as_mut().map(|capture| capture.write(results))) {
            self.capture = None;
        }
    }

    fn note_of_drops(&self) -> Option<String> {
        let records = counted(self.dropped, "record");
        (self.dropped > 0).then(|| {
            format!("The live output lacks {records} that came faster than it could write them.")
        })
    }

    fn summarise(&mut self) {
        if self.level >= Some(Level::Basic) {
            let mut totals = std::mem::take(&mut self.totals);
            totals.notes.extend(self.note_of_drops());
            self.has_news = false;
            self.print([format!("summary\n{}", totals.summary().to_string().trim_end())]);
        }
    }

    fn end(&mut self) {
        if self.has_news {
            self.summarise();
        }
        if let Some(note) = self.note_of_drops() {
            let mut last = Timeline::default();
            last.notes.insert(note);
            self.write_files(&last);
        }
        failed("trace", self.trace.take().map(|trace| trace.writer.finish()));
        failed("capture", self.capture.take().map(CaptureWriter::finish));
        self.log = None;
    }

    fn print(&mut self, lines: impl IntoIterator<Item = String>) {
        // One write for many whole lines, so that those of two writers do not run into each other.
        let text = |lines: &mut dyn Iterator<Item = String>| {
            lines.map(|line| format!("[gpu-profile] {line}\n")).collect::<String>()
        };
        let lines = &mut lines.into_iter();
        let written = match &mut self.log {
            None => return,
            Some(Log::Stderr) => io::stderr().write_all(text(lines).as_bytes()),
            Some(Log::Writer(writer)) => writer.write_all(text(lines).as_bytes()),
            #[cfg(feature = "tracing")]
            Some(Log::Tracing(dispatch)) => {
                let mut emit =
                    || lines.for_each(|line| tracing::info!(target: "gpu_profile", "{line}"));
                // With none at that time, the global one may have been set since.
                return if dispatch.is::<tracing::subscriber::NoSubscriber>() {
                    emit()
                } else {
                    tracing::dispatcher::with_default(dispatch, emit)
                };
            }
        };
        if failed("log", Some(written)) {
            self.log = None;
        }
    }
}

/// Opens the path of a setting. One from the environment that cannot be written is left out.
fn open<T>(
    settings: &LogSettings,
    [name, variable]: [&'static str; 2],
    path: Option<&Path>,
    open: impl FnOnce(&Path) -> io::Result<T>,
) -> Result<Option<T>, AttachError> {
    let Some(path) = path else { return Ok(None) };
    open(path).map(Some).or_else(|error| {
        let problem = format!("{} cannot be written: {error}", path.display());
        if !settings.from_environment.contains(&variable) {
            return Err(AttachError::BadSetting { name, problem });
        }
        super::complain(&format!("{variable} is ignored: {}", plain(&problem)));
        Ok(None)
    })
}

/// Says once that an output has failed, and returns whether it has.
fn failed(what: &str, result: Option<io::Result<()>>) -> bool {
    let Some(Err(error)) = result else { return false };
    super::complain(&format!("the {what} cannot be written, and ends here: {error}"));
    true
}

/// A later profiler of this process gets `trace-2.json`, and leaves the first one's file alone.
fn create(path: &Path) -> io::Result<File> {
    static USED: Mutex<Vec<(PathBuf, u32)>> = Mutex::new(Vec::new());
    let mut used = lock(&USED);
    let Some((_, uses)) = used.iter_mut().find(|(known, _)| known == path) else {
        return File::create(path).inspect(|_| used.push((path.into(), 1)));
    };
    *uses += 1;
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{uses}"));
    if let Some(extension) = path.extension() {
        name.push(".");
        name.push(extension);
    }
    File::create(path.with_file_name(name))
}

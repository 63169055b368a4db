//! Opens the outputs that the settings name, and hands each message to them.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::claim::{ClaimedFile, announce, claim, claim_new};
use super::lines;
use super::log::Log;
use super::settings::{BadOutput, Level, LogOutput, LogSettings, Topic};
use super::sink::Sink;
use super::trace::Trace;
use crate::text::{counted, plain};
use crate::timeline::Timeline;
use crate::timeline::capture::CaptureWriter;
use crate::timeline::names::Names;

/// This many host calls and samples are kept for a file that waits for the first work.
const KEPT_BEFORE_WORK: usize = 1 << 16;

pub(super) enum Message {
    Results(Arc<Timeline>),
    Complaint(String),
    Summary(Box<Timeline>),
    End,
}

/// A file that is taken only once the device has work. A program may open a device just to look at it.
struct WantedFile {
    what: &'static str,
    path: PathBuf,
    /// Whether the path came from the environment.
    is_inherited: bool,
    /// Whether `cargo gpu-profile run` reads it, and with it all files that are named like it.
    is_for_command: bool,
    start: StartSink,
    /// The results that came before any work.
    earlier: Timeline,
}

type StartSink = fn(ClaimedFile) -> io::Result<Box<dyn Sink>>;

pub(super) struct Outputs {
    log: Log,
    level: Option<Level>,
    topics: Vec<Topic>,
    names: Names,
    /// Each with its name.
    sinks: Vec<(&'static str, Box<dyn Sink>)>,
    wanted: Vec<WantedFile>,
    /// All that the queue has dropped.
    dropped: u64,
}

/// A path's method in `Settings`, and its variable.
type Spellings = [&'static str; 2];

impl Outputs {
    pub fn new(settings: &LogSettings, log: Log) -> Self {
        Self {
            log,
            level: settings.level,
            topics: settings.topics.clone(),
            names: Names::default(),
            sinks: Vec::new(),
            wanted: Vec::new(),
            dropped: 0,
        }
    }

    pub fn open(settings: &LogSettings) -> Result<Self, BadOutput> {
        let mut outputs = Self::new(settings, Log::Stderr);
        match &settings.output {
            LogOutput::File(path) if settings.prints() => {
                let file = File::options().append(true).create(true).open(path);
                let names = ["log_output", "GPU_PROFILE_LOG_OUTPUT"];
                if let Some(file) = outputs.tolerate(settings, names, path, file)? {
                    outputs.log = Log::Writer(Box::new(file));
                }
            }
            #[cfg(feature = "tracing")]
            LogOutput::Tracing => outputs.log = Log::tracing(),
            _ => {}
        }
        if let Some(path) = &settings.trace {
            let names = ["stream_trace", "GPU_PROFILE_TRACE"];
            outputs
                .stream(settings, "trace", names, path, |claim| Ok(Box::new(Trace::new(claim)?)))?;
        }
        let start: StartSink =
            |claim| Ok(Box::new(CaptureWriter::new(BufWriter::new(claim.file))?));
        if let Some(path) = &settings.capture {
            let names = ["stream_capture", "GPU_PROFILE_CAPTURE"];
            outputs.stream(settings, "capture", names, path, start)?;
        }
        outputs.wanted.extend(settings.for_command.clone().map(|path| WantedFile {
            what: "capture",
            path,
            is_inherited: false,
            is_for_command: true,
            start,
            earlier: Timeline::default(),
        }));
        #[cfg(feature = "tracy")]
        if settings.tracy {
            outputs.sinks.push(("feed to Tracy", Box::<super::viewers::Tracy>::default()));
        }
        #[cfg(feature = "puffin")]
        if settings.puffin {
            outputs.sinks.push(("feed to puffin", Box::<super::viewers::Puffin>::default()));
        }
        Ok(outputs)
    }

    fn stream(
        &mut self,
        settings: &LogSettings,
        what: &'static str,
        names: Spellings,
        path: &Path,
        start: StartSink,
    ) -> Result<(), BadOutput> {
        let is_inherited = settings.from_environment.contains(&names[1]);
        if let Some(path) = self.tolerate(settings, names, path, announce(path))? {
            self.wanted.push(WantedFile {
                what,
                path,
                is_inherited,
                is_for_command: false,
                start,
                earlier: Timeline::default(),
            });
        }
        Ok(())
    }

    fn open_file(&self, file: &WantedFile) -> io::Result<Box<dyn Sink>> {
        let claim = if file.is_for_command {
            claim_new(&file.path)?
        } else {
            claim(&file.path, file.is_inherited)?
        };
        if let Some(own) = &claim.instead {
            let (what, path, own) = (file.what, file.path.display(), own.display());
            self.log.complain(&plain(&format!("{path} is taken, so this {what} goes to {own}")));
        }
        if let Some(backup) = &claim.backup {
            let fate = match backup {
                Ok(copy) => format!("kept as {}", copy.display()),
                Err(error) => format!("replaced, since it cannot be copied: {error}"),
            };
            self.log.complain(&plain(&format!("the earlier {} is {fate}", file.path.display())));
        }
        let mut sink = (file.start)(claim)?;
        sink.write(&file.earlier).map(|()| sink)
    }

    /// A path from the environment that cannot be written is left out, and fails nothing.
    fn tolerate<T>(
        &self,
        settings: &LogSettings,
        [name, variable]: Spellings,
        path: &Path,
        opened: io::Result<T>,
    ) -> Result<Option<T>, BadOutput> {
        opened.map(Some).or_else(|error| {
            let problem = format!("{} cannot be written: {error}", path.display());
            if !settings.from_environment.contains(&variable) {
                return Err(BadOutput { name, problem });
            }
            self.log.complain(&format!("{variable} is ignored: {}", plain(&problem)));
            Ok(None)
        })
    }

    pub fn is_idle(&self) -> bool {
        self.level.is_none()
            && self.topics.is_empty()
            && self.sinks.is_empty()
            && self.wanted.is_empty()
    }

    /// `dropped` is how many records the queue has turned away since the last message.
    pub fn handle(&mut self, message: Message, dropped: u64) {
        if dropped > 0 {
            self.dropped += dropped;
            let records = counted(dropped, "record");
            if self.level.is_some() || !self.topics.is_empty() {
                self.print([format!(
                    "dropped {records} that came faster than they could be written"
                )]);
            }
        }
        match message {
            Message::Results(results) => self.take(&results),
            Message::Complaint(message) => self.log.complain(&message),
            Message::Summary(totals) => {
                self.print([format!("summary\n{}", totals.summary().to_string().trim_end())]);
            }
            Message::End => self.end(),
        }
    }

    fn take(&mut self, results: &Timeline) {
        self.check_topics(results);
        let level = self.level.unwrap_or(Level::Basic);
        if level != Level::Basic || !self.topics.is_empty() {
            self.names.learn(results.paths());
        }
        let (topics, names) = (&self.topics, &self.names);
        let mut text: Vec<_> =
            results.host.iter().filter_map(|call| lines::host(call, topics, names)).collect();
        text.extend(results.spans.iter().filter_map(|span| lines::span(span, level, names)));
        if level >= Level::Medium {
            text.extend(results.events.iter().map(lines::event));
            text.extend(results.counters.iter().map(lines::counter));
            text.extend(results.skipped.iter().filter_map(|(&why, &n)| lines::skipped(why, n)));
        }
        if self.topics.contains(&Topic::Memory) {
            text.extend(results.memory.iter().map(lines::memory));
        }
        self.print(text);
        self.feed(results);
    }

    /// Gives up the topics that a plain device cannot serve, and says so.
    fn check_topics(&mut self, results: &Timeline) {
        let needs_watching = self.topics.iter().any(|&topic| topic != Topic::Memory);
        if needs_watching && results.devices().any(|device| !device.watched) {
            self.print(["shaders, pipelines and submissions are not logged: create the device \
                         from `gpu_profile::instance`, which sees them"
                .to_owned()]);
            self.topics.retain(|&topic| topic == Topic::Memory);
        }
    }

    fn feed(&mut self, results: &Timeline) {
        for mut file in std::mem::take(&mut self.wanted) {
            if !has_work(results) {
                file.earlier.merge(results.clone());
                file.earlier.retain_newest(KEPT_BEFORE_WORK);
                self.wanted.push(file);
                continue;
            }
            match self.open_file(&file) {
                Ok(sink) => self.sinks.push((file.what, sink)),
                Err(error) => failed(&self.log, file.what, &error),
            }
        }
        self.sinks.retain_mut(|(what, sink)| {
            sink.write(results).inspect_err(|error| failed(&self.log, what, error)).is_ok()
        });
    }

    fn end(&mut self) {
        if let Some((what, _)) = self.sinks.first().filter(|_| self.dropped > 0) {
            let records = counted(self.dropped, "record");
            let lack =
                format!("{what} lacks {records} that came faster than they could be written");
            self.log.complain(&format!("the {lack}"));
            let mut last = Timeline::default();
            last.notes.insert(format!("The {lack}."));
            self.feed(&last);
        }
        for (what, sink) in self.sinks.drain(..) {
            if let Err(error) = sink.finish() {
                self.log.complain(&format!("the {what} is incomplete: {error}"));
            }
        }
        self.silence();
    }

    fn print(&mut self, lines: impl IntoIterator<Item = String>) {
        if let Err(error) = self.log.print(lines.into_iter()) {
            failed(&self.log, "log", &error);
            self.silence();
        }
    }

    fn silence(&mut self) {
        (self.log, self.level, self.topics) = (Log::Stderr, None, Vec::new());
    }
}

fn failed(log: &Log, what: &str, error: &io::Error) {
    log.complain(&format!("the {what} cannot be written, and ends here: {error}"));
}

/// Whether `results` hold GPU work, or something that the program itself put on the timeline.
fn has_work(results: &Timeline) -> bool {
    let Timeline { spans, skipped, events, counters, frames, sessions, .. } = results;
    spans.len() + skipped.len() + events.len() + counters.len() + frames.len() + sessions.len() > 0
}

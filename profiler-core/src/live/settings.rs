//! What the live log shows, and where.

use std::path::PathBuf;

/// How much is recorded and logged. The variable `GPU_PROFILE` sets it too.
///
/// With no level set, everything is recorded and nothing is printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Level {
    /// Nothing is recorded or logged.
    Off,
    /// The name of each function that runs. No timestamps are written.
    Minimal,
    /// A summary when the profiler is dropped, and at each `Profiler::log_summary`.
    Basic,
    /// Also a line for each function, group, event and counter, as its results come in.
    Medium,
    /// Also a line for each pass, kernel and copy, and the details of each line.
    Full,
}

/// Something beside GPU time that the log can show, whatever its [`Level`]. The variable
/// `GPU_PROFILE_LOG` sets these too.
///
/// All but `Memory` need a device from `gpu_profile::instance`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Topic {
    /// Each shader module that is created, with the time that it took.
    Shaders,
    /// Each pipeline that is created, likewise.
    Pipelines,
    /// The allocations and frees that the sampling of GPU memory finds.
    Memory,
    /// Each `submit`, with the time that it took.
    Submissions,
}

/// Where the log goes. The variable `GPU_PROFILE_LOG_OUTPUT` sets it too.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum LogOutput {
    /// Standard error.
    #[default]
    Stderr,
    /// The end of this file.
    File(PathBuf),
    /// `tracing` events at the level `INFO`, with the target `gpu_profile`. The profiler's
    /// complaints have the level `WARN`.
    #[cfg(feature = "tracing")]
    Tracing,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct LogSettings {
    pub level: Option<Level>,
    pub topics: Vec<Topic>,
    pub output: LogOutput,
    pub trace: Option<PathBuf>,
    pub capture: Option<PathBuf>,
    /// Where `cargo gpu-profile run` reads. Each device streams a capture to a new file of such a name.
    pub for_command: Option<PathBuf>,
    /// These two are set only in a build that has the feature.
    pub tracy: bool,
    pub puffin: bool,
    /// The variables that gave paths, which must not fail the user's program.
    pub from_environment: Vec<&'static str>,
}

impl LogSettings {
    pub fn prints(&self) -> bool {
        self.level.is_some() || !self.topics.is_empty()
    }

    /// The settings of each single output that these ask for.
    pub(super) fn parts(&self) -> Vec<Self> {
        let Self {
            level,
            topics,
            output,
            trace,
            capture,
            for_command,
            tracy,
            puffin,
            from_environment,
        } = self.clone();
        let none = || Self {
            output: output.clone(),
            from_environment: from_environment.clone(),
            ..Self::default()
        };
        let mut parts = vec![
            Self { level, topics, ..none() },
            Self { trace, ..none() },
            Self { capture, ..none() },
            Self { for_command, ..none() },
            Self { tracy, puffin, ..none() },
        ];
        parts.retain(|part| self.has_output() && part.has_output());
        parts
    }

    /// Whether two [`parts`](Self::parts) write the same thing to the same place.
    pub(super) fn is_same_output(&self, other: &Self) -> bool {
        // For all but the log, `output` only says where complaints go.
        let output = if self.prints() { &self.output } else { &other.output }.clone();
        Self { output, from_environment: other.from_environment.clone(), ..self.clone() } == *other
    }

    pub fn has_output(&self) -> bool {
        let files = [&self.trace, &self.capture, &self.for_command];
        let streams = files.iter().any(|path| path.is_some()) || self.tracy || self.puffin;
        (self.prints() || streams) && self.level != Some(Level::Off)
    }
}

/// A setting whose output cannot be opened.
#[derive(Debug)]
pub(crate) struct BadOutput {
    /// The method of `Settings`.
    pub name: &'static str,
    pub problem: String,
}

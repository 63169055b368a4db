//! How a profiler records.

use std::path::PathBuf;
use std::time::Duration;

use crate::live::{Level, LogOutput, LogSettings, Topic};
use crate::record::filter::Filter;

/// The settings of a [`Profiler`](crate::Profiler), for [`attach_with`](crate::Profiler::attach_with).
///
/// Where one of the `GPU_PROFILE` environment variables is set, it overrides its setting.
///
/// ```
/// let settings = gpu_profile::Settings::new().filter("blur*, cat:post").sample_one_in(64);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Settings {
    pub(crate) filter: Filter,
    pub(crate) sample_one_in: u32,
    pub(crate) light_mode: bool,
    pub(crate) require_binding: bool,
    pub(crate) shader_invocations: bool,
    pub(crate) kernels: bool,
    /// Whether the environment asks for a counting run.
    pub(crate) counts: bool,
    pub(crate) peaks: bool,
    pub(crate) portable: bool,
    pub(crate) max_spans: usize,
    pub(crate) max_query_sets: Option<usize>,
    pub(crate) timeout: Duration,
    pub(crate) resources: Option<Duration>,
    pub(crate) log: LogSettings,
    pub(crate) snapshots: SnapshotSettings,
    /// Another backend's rules, which a test applies to the device that it has.
    #[cfg(test)]
    pub(crate) imitated: Option<crate::platform::quirks::Quirks>,
}

/// Where snapshots go unless another folder is named.
pub(super) const SNAPSHOT_FOLDER: &str = "gpu-profile-snapshots";

#[derive(Clone, Debug)]
pub(crate) struct SnapshotSettings {
    pub patterns: Option<String>,
    /// Whether `GPU_PROFILE_SNAPSHOT` gave the patterns.
    pub is_from_environment: bool,
    pub is_allowed: bool,
    pub folder: PathBuf,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            filter: Filter::default(),
            sample_one_in: 1,
            light_mode: false,
            require_binding: false,
            shader_invocations: false,
            kernels: false,
            counts: false,
            peaks: false,
            portable: false,
            max_spans: 1 << 20,
            max_query_sets: None,
            timeout: Duration::from_secs(60),
            resources: None,
            log: LogSettings::default(),
            snapshots: SnapshotSettings {
                patterns: None,
                is_from_environment: false,
                is_allowed: false,
                folder: SNAPSHOT_FOLDER.into(),
            },
            #[cfg(test)]
            imitated: None,
        }
    }
}

impl Settings {
    /// The defaults: every call is recorded, with two timestamps for each pass.
    pub fn new() -> Self {
        Self::default()
    }

    /// Records only the functions that match, with all that they call.
    ///
    /// `patterns` is a list with commas between. A pattern is a function's name, or `cat:` and a
    /// category; `*` stands for any text and `?` for one character. A pattern that begins with `-` leaves its functions out,
    /// with all that they call.
    ///
    /// A method answers to `sort` as well as to `Sorter::sort`. On a watched device, the labels of
    /// passes, debug groups and encoders and the names of threads are matched too.
    pub fn filter(mut self, patterns: &str) -> Self {
        self.filter = Filter::parse(patterns);
        self
    }

    /// Records one in `calls` of each top-level function's calls, with all that it calls.
    /// Work outside any function is sampled by encoder. 0 and 1 record everything.
    pub fn sample_one_in(mut self, calls: u32) -> Self {
        self.sample_one_in = calls.max(1);
        self
    }

    /// Writes one timestamp, not two, where passes follow each other on an encoder.
    ///
    /// That costs the GPU less, but a pass's time then includes whatever was encoded between it and
    /// the timed pass before it.
    pub fn light_mode(mut self, on: bool) -> Self {
        self.light_mode = on;
        self
    }

    /// Counts shader invocations, primitives and fragments, on a watched device that has
    /// `PIPELINE_STATISTICS_QUERY`. A compute pass gets no count if it is split, has an indirect
    /// dispatch or has a query of your own.
    pub fn shader_invocations(mut self, on: bool) -> Self {
        self.shader_invocations = on;
        self
    }

    /// Times each dispatch of a pass that holds several kernels, on a watched device.
    ///
    /// It is off by default because it changes what it times: a timestamp between two dispatches costs
    /// the GPU about 5 µs, and keeps them from overlapping. Where timestamps cannot go inside a
    /// pass, the pass is split into one for each dispatch.
    pub fn kernels(mut self, on: bool) -> Self {
        self.kernels = on;
        self
    }

    /// Uses the timestamps of passes alone, as on an Apple GPU or in a browser, whatever else the
    /// device has.
    pub fn portable(mut self, on: bool) -> Self {
        self.portable = on;
        self
    }

    /// Has `attach` measure the device's peak rates, or take them from the cache, so that reports
    /// can draw a roofline. To measure takes about two seconds. It has no effect in the browser,
    /// which has [`peaks_async`](crate::peaks_async).
    pub fn peaks(mut self, on: bool) -> Self {
        self.peaks = on;
        self
    }

    /// Before wgpu 31, a plain device records only under [`Profiler::bind`](crate::Profiler::bind).
    ///
    /// That spares each pass the check of its encoder's device, which takes about 0.7 µs there.
    pub fn require_binding(mut self, on: bool) -> Self {
        self.require_binding = on;
        self
    }

    /// How many spans are kept until they are collected: 1,048,576 by default. Older ones still
    /// count in the summary.
    pub fn max_spans(mut self, spans: usize) -> Self {
        self.max_spans = spans;
        self
    }

    /// How many query sets may exist, each good for 2,048 passes whose work is not yet complete.
    /// Up to an eighth of them are made for 128, which is faster. Passes beyond all that run untimed
    /// and are counted.
    ///
    /// The default is 256, and 24 in the browser. On Metal it is 3, for all profilers of the process
    /// together. On those two it is never more than 24.
    pub fn max_query_sets(mut self, sets: usize) -> Self {
        self.max_query_sets = Some(sets);
        self
    }

    /// How long a collection waits for the GPU: 60 seconds by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Samples GPU memory, the process's memory and processor use, and with the cargo feature `nvml`
    /// the GPU's sensors, at this interval or every millisecond if it is shorter. Attaching
    /// waits for the first sample.
    pub fn sample_resources(mut self, interval: Duration) -> Self {
        self.resources = Some(interval);
        self
    }

    /// Saves a [`Snapshot`](crate::snapshot::Snapshot) of the first dispatch of each kernel that
    /// matches, on a watched device. The files hold the program's data.
    ///
    /// `patterns` is a list of kernels' names with commas between, in which `*` stands for any text
    /// and `?` for one character. `blur@5` asks for the fifth dispatch, and `-blur` leaves kernels out.
    ///
    /// Attach the profiler before the kernel's shader, pipeline, textures and bind groups are made.
    pub fn snapshot(mut self, patterns: &str) -> Self {
        self.snapshots.patterns = Some(patterns.into());
        self
    }

    /// Notes how the device's objects are made, so that a later
    /// [`Profiler::snapshot`](crate::Profiler::snapshot) can save kernels that exist by then.
    ///
    /// The device keeps the source of each shader, and its textures get `COPY_SRC`.
    pub fn allow_snapshots(mut self, on: bool) -> Self {
        self.snapshots.is_allowed = on;
        self
    }

    /// Where the snapshots that your code asks for go: `gpu-profile-snapshots` by default.
    pub fn snapshot_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.snapshots.folder = folder.into();
        self
    }

    /// Turns the live log on, or with [`Level::Off`] all recording off.
    pub fn level(mut self, level: Level) -> Self {
        self.log.level = Some(level);
        self
    }

    /// Logs one more topic.
    pub fn log(mut self, topic: Topic) -> Self {
        self.log.topics.push(topic);
        self
    }

    /// Where the log goes: standard error by default.
    pub fn log_output(mut self, output: LogOutput) -> Self {
        self.log.output = output;
        self
    }

    /// Writes a Chrome trace of the whole run to this file, as the results come in.
    pub fn stream_trace(mut self, path: impl Into<PathBuf>) -> Self {
        self.log.trace = Some(path.into());
        self
    }

    /// Writes a capture of the whole run to this file, as the results come in.
    /// [`Timeline::load`](crate::Timeline::load) opens it, even after a crash.
    pub fn stream_capture(mut self, path: impl Into<PathBuf>) -> Self {
        self.log.capture = Some(path.into());
        self
    }

    /// Feeds GPU spans to Tracy, as the results come in, while the program's own `tracy-client` runs.
    #[cfg(feature = "tracy")]
    pub fn tracy(mut self, on: bool) -> Self {
        self.log.tracy = on;
        self
    }

    /// Feeds GPU spans to puffin's global profiler, as the results come in, while its scopes are on.
    #[cfg(feature = "puffin")]
    pub fn puffin(mut self, on: bool) -> Self {
        self.log.puffin = on;
        self
    }
}

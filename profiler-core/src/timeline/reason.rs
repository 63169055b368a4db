//! Why a time is missing or incomplete.

use std::fmt;

macro_rules! reasons {
    ($($variant:ident $key:literal loss: $loss:literal, $cause:literal, $remedy:literal;)*) => {
        /// Why a span has no time, or a time that leaves something out.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Reason {
            $(#[doc = concat!("The cause: ", $cause, ".")] $variant,)*
        }

        impl Reason {
            /// Every reason.
            pub(crate) const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// A short name that stays the same across releases, as files store it.
            #[must_use]
            pub fn key(self) -> &'static str {
                match self { $(Self::$variant => $key,)* }
            }

            /// Whether a measurement went wrong, as opposed to one that was never to be had.
            ///
            /// A time that is partial for such a reason is too small by an amount that differs from
            /// call to call, so it makes no benchmark sample.
            #[must_use]
            pub fn is_fault(self) -> bool {
                match self { $(Self::$variant => $loss,)* }
            }

            /// What to do about it.
            #[must_use]
            pub fn remedy(self) -> &'static str {
                match self { $(Self::$variant => $remedy,)* }
            }
        }

        impl fmt::Display for Reason {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$variant => $cause,)* })
            }
        }
    };
}

reasons! {
    NoGpuWork "no-gpu-work" loss: false,
        "no GPU work was seen during the call",
        "check that the call encodes some; only a plain device misses work, which one from `gpu_profile::instance` would show";
    OtherThreads "other-threads" loss: false,
        "the call encoded nothing itself, while other threads did",
        "if they work for it, as burn's does, use `#[gpu_profile(all_threads)]`";
    NeedsEncoderTimestamps "needs-encoder-timestamps" loss: false,
        "the device lacks TIMESTAMP_QUERY_INSIDE_ENCODERS, so nothing but passes can be timed",
        "request `gpu_profile::features(&adapter)`; Apple GPUs and browsers do not have it";
    NeedsInPassTimestamps "needs-in-pass-timestamps" loss: false,
        "the device lacks TIMESTAMP_QUERY_INSIDE_PASSES, so part of a pass cannot be timed",
        "request `gpu_profile::features(&adapter)`, or for a compute pass set GPU_PROFILE_KERNELS=on";
    MixedPass "mixed-pass" loss: false,
        "the pipeline shares its pass with others",
        "set GPU_PROFILE_KERNELS=on or `Settings::kernels(true)` to time each dispatch or run of draws";
    TooManySplits "too-many-splits" loss: false,
        "Metal allows only so many passes before a submission, so the pass was not split",
        "submit more often";
    PassesOnly "passes-only" loss: false,
        "the option `passes_only` allows no timestamps but those of passes",
        "remove the option to time this too";
    Multiview "multiview" loss: false,
        "the render pass may have several views, where one timestamp overwrites its neighbours",
        "time the whole pass; a device from `gpu_profile::instance` knows which passes have one view";
    Unbracketed "unbracketed" loss: false,
        "the call handed its encoder to code without the attribute, or copied with it",
        "create the device from `gpu_profile::instance`, or use `#[gpu_profile(bracket = encoder)]`";
    PassMayBeOpen "pass-may-be-open" loss: false,
        "a pass was open on the encoder, which allowed no timestamp there",
        "bracket the encoder while no pass is open, or create the device from `gpu_profile::instance`";
    OwnTimestamps "own-timestamps" loss: false,
        "the pass sets its own `timestamp_writes`",
        "leave `timestamp_writes` as `None`, or use a device from `gpu_profile::instance` that has TIMESTAMP_QUERY_INSIDE_ENCODERS";
    AmbiguousDevice "ambiguous-device" loss: true,
        "wgpu does not say which device the work is for",
        "create the device from `gpu_profile::instance`, or hold the guard of `Profiler::bind` while encoding";
    Abandoned "abandoned" loss: true,
        "the encoder was dropped without being submitted",
        "submit the encoder, if its work was meant to run";
    NeverWritten "never-written" loss: true,
        "the timestamps were never written, as happens when wgpu rejects a submission",
        "look for a wgpu validation error at `submit`";
    OutOfQueries "out-of-queries" loss: true,
        "too many timestamps were waiting for their work to complete",
        "submit and poll more often, or raise `Settings::max_query_sets`";
    ZeroTimestamp "zero-timestamp" loss: true,
        "the driver returned no valid timestamp, but zero or all ones",
        "on Metal, do not open passes that have no dispatch";
    ReversedTimestamps "reversed-timestamps" loss: true,
        "the end timestamp lay before the start, as happens when the GPU's clock is reset",
        "measure again, with the GPU kept from changing its power state";
    BelowResolution "below-resolution" loss: true,
        "the work took less than one step of the GPU's clock",
        "time more work in one pass; in Chrome, turn on the WebGPU developer features";
    ReadFailed "read-failed" loss: true,
        "the timestamps could not be read back, as happens when the device is lost",
        "check whether the device was lost or destroyed";
    Paused "paused" loss: false,
        "the profiler was paused for part of the call",
        "pause and resume between top-level calls";
    Filtered "filtered" loss: false,
        "the filter left the work out",
        "widen `Settings::filter` or GPU_PROFILE_FILTER";
    NotSampled "not-sampled" loss: false,
        "sampling left the top-level call out",
        "lower `Settings::sample_one_in` or GPU_PROFILE_SAMPLE_ONE_IN";
    TimestampsOff "timestamps-off" loss: false,
        "the level `minimal` records names only",
        "set GPU_PROFILE to `basic` or higher, or unset it";
    Counting "counting" loss: false,
        "a counting run rewrites the shaders, which changes their times",
        "run without GPU_PROFILE_COUNTS for times";
    Snapshot "snapshot" loss: true,
        "the pass was split to take a snapshot, whose copies would be part of its time",
        "take the time from another run of the pass";
    Misplaced "misplaced" loss: true,
        "the driver's timestamps disagree with the host's clock",
        "measure on another driver, or judge by work";
    DeviceLost "device-lost" loss: true,
        "the device was lost or destroyed before the work's times could be read",
        "wait for the work before you destroy the device";
    CutShort "cut-short" loss: true,
        "the run ended before the work's times could be read",
        "wait for the GPU before the program ends";
}

impl Reason {
    /// The [`remedy`](Self::remedy), where it is known whether the device is watched.
    pub(crate) fn remedy_on(self, watched: bool) -> &'static str {
        match self {
            Self::NoGpuWork if watched => {
                "that is no fault, unless the call was meant to encode some"
            }
            _ => self.remedy(),
        }
    }

    /// The reason whose [`key`](Self::key) this is.
    pub(crate) fn from_key(key: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|reason| reason.key() == key)
    }
}

//! One reason why a run was slow.

use std::fmt::{self, Display, Formatter};
use std::ops::Range;
use std::time::Duration;

use crate::report::host::Function;
use crate::report::json::{Float, Nullable, Str};
use crate::text::{Nanos, percent, wrap};
use crate::timeline::Site;

macro_rules! kinds {
    ($($variant:ident $key:literal, $title:literal, $remedy:literal;)*) => {
        /// The fault that a [`Finding`] is about.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum FindingKind {
            $(#[doc = concat!($title, ".")] $variant,)*
        }

        impl FindingKind {
            /// A short name that stays the same across releases, as JSON gives it.
            #[must_use]
            pub fn key(self) -> &'static str {
                match self { $(Self::$variant => $key,)* }
            }

            fn texts(self) -> (&'static str, &'static str) {
                match self { $(Self::$variant => ($title, $remedy),)* }
            }
        }
    };
}

kinds! {
    RoundTrips "round-trips",
        "The GPU idles while the host waits for each step",
        "Submit the next step before you wait for this one, and read results a step late or once \
         at the end.";
    Recompilation "recompilation",
        "The same shader or pipeline is compiled again and again",
        "Create it once and keep it.";
    LateCompilation "late-compilation",
        "Compilation interrupts the run",
        "Create shaders and pipelines before the run, or on another thread.";
    Reallocation "reallocation",
        "Buffers or textures are made anew again and again",
        "Create them once and use them again.";
    RepeatedUpload "repeated-upload",
        "A large upload is repeated",
        "Upload only what has changed, or compute the data on the GPU.";
    SmallPasses "small-passes",
        "Passes are so small and many that launching them dominates",
        "Put many dispatches into one pass, or give each dispatch more to do.";
    SmallSubmissions "small-submissions",
        "Submissions are so small and many that making them dominates",
        "Encode many steps and submit them together.";
    HostBound "host-bound",
        "The host's encoding limits the rate",
        "Do less on the host between submissions: keep bind groups, give each dispatch or draw \
         more to do, or encode on several threads. A debug build is several times slower here.";
    LowClock "low-clock",
        "The GPU's clock was low",
        "Warm the GPU up for half a second before you measure, and keep it busy, or lock its clock.";
    Throttling "throttling",
        "The GPU's clock fell under load",
        "Check its cooling and its power limit. To compare runs, lock the clock at a rate that it \
         can hold.";
}

/// One reason why a run was slow, with the evidence and a remedy. It displays as a paragraph that
/// begins with `finding:`.
#[derive(Clone, Debug)]
pub struct Finding {
    pub(super) kind: FindingKind,
    pub(super) evidence: String,
    pub(super) at_stake: u64,
    /// The length of the run.
    pub(super) run: u64,
    pub(super) device: usize,
    /// The function with the greatest part of the time at stake, and that part.
    pub(super) function: (Option<Function>, u64),
    pub(super) place: Range<u64>,
}

impl Finding {
    /// The fault.
    #[must_use]
    pub fn kind(&self) -> FindingKind {
        self.kind
    }

    /// The fault in a few words.
    #[must_use]
    pub fn title(&self) -> &'static str {
        self.kind.texts().0
    }

    /// What was measured, in a sentence or two.
    #[must_use]
    pub fn evidence(&self) -> &str {
        &self.evidence
    }

    /// What to do about it.
    #[must_use]
    pub fn remedy(&self) -> &'static str {
        self.kind.texts().1
    }

    /// The measured time that the fault took or touched. It is no forecast of the gain, and the
    /// times of two findings may overlap.
    #[must_use]
    pub fn at_stake(&self) -> Duration {
        Duration::from_nanos(self.at_stake)
    }

    /// The time at stake as a fraction of the run. The run lasts from the first encoding to the end
    /// of the last work, without the waits for a surface.
    #[must_use]
    pub fn share(&self) -> f64 {
        self.at_stake as f64 / self.run.max(1) as f64
    }

    /// The annotated function that has the greatest part of the time at stake. `None` if that part
    /// lies outside all of them.
    #[must_use]
    pub fn function(&self) -> Option<&str> {
        Some(&self.function.0.as_ref()?.name)
    }

    /// Where that function stands in the source.
    #[must_use]
    pub fn site(&self) -> Option<&Site> {
        Some(&self.function.0.as_ref()?.site)
    }

    /// The device, as an index of [`Timeline::devices`](crate::Timeline::devices).
    #[must_use]
    pub fn device_index(&self) -> usize {
        self.device
    }

    /// The worst instance in that function, on the host's clock.
    #[must_use]
    pub fn place(&self) -> Range<Duration> {
        Duration::from_nanos(self.place.start)..Duration::from_nanos(self.place.end)
    }

    /// Such as `in step at src/main.rs:7`, with its part if it has not nearly all.
    pub(crate) fn culprit(&self) -> String {
        let (function, part) = &self.function;
        let mut text = function
            .as_ref()
            .map_or("outside any annotated function".into(), |Function { name, site }| {
                format!("in {name} at {}:{}", site.file(), site.line())
            });
        if *part < self.at_stake - self.at_stake / 20 {
            text += &format!(" ({} of it)", Nanos(*part));
        }
        text
    }

    /// An object with all of the above.
    pub(crate) fn json(&self) -> String {
        format!(
            "{{\"kind\":{},\"title\":{},\"at_stake_ns\":{},\"share\":{},\"evidence\":{},\
             \"remedy\":{},\"function\":{},\"file\":{},\"line\":{},\"device\":{},\"start_ns\":{},\
             \"end_ns\":{}}}",
            Str(self.kind.key()),
            Str(self.title()),
            self.at_stake,
            Float(self.share()),
            Str(&self.evidence),
            Str(self.remedy()),
            Nullable(self.function().map(Str)),
            Nullable(self.site().map(|site| Str(site.file()))),
            Nullable(self.site().map(Site::line)),
            self.device,
            self.place.start,
            self.place.end,
        )
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        const INDENT: &str = "         ";
        let (stake, share) = (Nanos(self.at_stake), percent(self.share()));
        wrap(f, "finding: ", &format!("{}.", self.title()))?;
        wrap(f, INDENT, &format!("{stake} at stake, {share} of the run, {}.", self.culprit()))?;
        wrap(f, INDENT, &self.evidence)?;
        wrap(f, INDENT, &format!("Remedy: {}", self.remedy()))
    }
}

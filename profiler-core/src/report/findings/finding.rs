//! One reason why a run was slow.

use std::fmt::{self, Display, Formatter};
use std::ops::Range;
use std::time::Duration;

use super::kinds::FindingKind;
use crate::report::function::Function;
use crate::report::json::{Float, Nullable, Str, object};
use crate::text::{Nanos, percent, wrap};
use crate::timeline::Site;

/// One reason why a run was slow, with the evidence and a remedy. It displays as a paragraph that
/// begins with `finding:`.
#[derive(Clone, Debug)]
pub struct Finding {
    pub(super) kind: FindingKind,
    pub(super) evidence: String,
    pub(super) at_stake: u64,
    /// The length of the run, or of the session that it was found in.
    pub(super) run: u64,
    pub(super) session: Option<String>,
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

    /// The time at stake as a fraction of the run, or of its [session](Self::session). The run lasts
    /// from the first call or encoding to the last, without pauses and waits for a surface.
    #[must_use]
    pub fn share(&self) -> f64 {
        self.at_stake as f64 / self.run.max(self.at_stake).max(1) as f64
    }

    /// The name of the session that it was found in, if it does not show in the run as a whole.
    #[must_use]
    pub fn session(&self) -> Option<&str> {
        self.session.as_deref()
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

    /// Such as `the run` or `the session "load"`: what its share is a share of.
    pub(crate) fn scope(&self) -> String {
        self.session.as_ref().map_or("the run".into(), |name| format!("the session \"{name}\""))
    }

    /// An object with all of the above.
    pub(crate) fn json(&self) -> String {
        object(&[
            ("kind", &Str(self.kind.key())),
            ("title", &Str(self.title())),
            ("at_stake_ns", &self.at_stake),
            ("share", &Float(self.share())),
            ("session", &Nullable(self.session().map(Str))),
            ("evidence", &Str(&self.evidence)),
            ("remedy", &Str(self.remedy())),
            ("function", &Nullable(self.function().map(Str))),
            ("file", &Nullable(self.site().map(|site| Str(site.file())))),
            ("line", &Nullable(self.site().map(Site::line))),
            ("device", &self.device),
            ("start_ns", &self.place.start),
            ("end_ns", &self.place.end),
        ])
    }

    /// Writes the title and the time at stake alone.
    pub(crate) fn write_briefly(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (share, scope) = (percent(self.share()), self.scope());
        wrap(f, "finding: ", &format!("{}: {share} of {scope}.", self.title()))
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        const INDENT: &str = "         ";
        let (stake, share, scope) = (Nanos(self.at_stake), percent(self.share()), self.scope());
        wrap(f, "finding: ", &format!("{}.", self.title()))?;
        wrap(f, INDENT, &format!("{stake} at stake, {share} of {scope}, {}.", self.culprit()))?;
        wrap(f, INDENT, &self.evidence)?;
        wrap(f, INDENT, &format!("Remedy: {}", self.remedy()))
    }
}

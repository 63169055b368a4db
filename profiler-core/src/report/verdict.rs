//! What limits a run: the line with which every report opens.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use super::device_run::{ASLEEP, DeviceRun};
use super::findings::{Finding, FindingKind};
use super::gaps::GapKind;
use super::json::{Float, Nullable, Str, object};
use super::stretches::{Stretches, length};
use crate::text::Nanos;
use crate::timeline::HostKind;
use crate::timeline::quantile::median;

/// A GPU that has work for this share of the time sets the rate.
const FULL: f64 = 0.85;
/// With this share unseen, a GPU that does not look full may have been.
const UNSEEN: f64 = 0.1;
/// A host that has this share of its time to spare for the display is ahead of it.
const PACED: f64 = 0.1;
/// The host and a GPU that is not full take turns if the host waits for this share of the time, or
/// if round trips put the second share at stake.
const WAITING: f64 = 1.0 / 3.0;
const ROUND_TRIPS: f64 = 0.2;

/// What sets the rate of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// The GPU always had work.
    Gpu,
    /// The GPU waited for the host, which was busy or asleep.
    Host,
    /// The host and the GPU took turns, each waiting for the other.
    Waits,
    /// The host waited for the display.
    Display,
}

impl Limit {
    /// Its name in JSON, and in a sentence.
    fn texts(self) -> (&'static str, &'static str) {
        match self {
            Self::Gpu => ("gpu", "the GPU"),
            Self::Host => ("host", "the host"),
            Self::Waits => ("waits", "waits between host and GPU"),
            Self::Display => ("display", "the display"),
        }
    }
}

/// How long a run took on one device, and what limited it. It displays as one line.
///
/// With frames it covers the run from the first frame on. Paused time is left out of the length and
/// of every share.
#[derive(Clone, Debug)]
pub struct Verdict {
    length: u64,
    frame: Option<u64>,
    limit: Result<Limit, &'static str>,
    gpu: f64,
    /// The share in which submitted work waited for launches, uploads or zeroing on the GPU.
    queued: f64,
    /// `None` where no submission was seen, as on a plain device.
    host: Option<HostShares>,
    paused: u64,
    /// Whether the older part of the run was evicted.
    is_tail: bool,
}

#[derive(Clone, Copy, Debug)]
struct HostShares {
    in_wgpu: f64,
    outside: f64,
    is_asleep: bool,
    waiting: f64,
    display: f64,
}

impl Verdict {
    /// `None` if the device ran no measured work.
    pub(super) fn of(run: &DeviceRun<'_>, findings: &[Finding]) -> Option<Self> {
        let start = run.frames.first().map_or(run.whole.start, |&first| first.max(run.whole.start));
        let whole = Stretches::from(start..run.whole.end);
        let gaps = |kind| run.gaps.iter().filter(move |gap| gap.kind == kind);
        let hidden: Stretches = gaps(GapKind::Paused).map(|gap| gap.time.clone()).collect();
        let counted = whole.without(&run.paused).without(&hidden);
        if run.work.is_empty() || counted.total() == 0 {
            return None;
        }
        let share =
            |time: &Stretches| time.within(&counted).total() as f64 / counted.total() as f64;
        let callbacks = run.time_in(|kind| kind == HostKind::Callback);
        let waits =
            run.time_in(|kind| matches!(kind, HostKind::Wait | HostKind::Spin)).with(&run.blocked);
        let in_calls = run.time_in(|kind| kind != HostKind::Map).with(&run.encoding);
        let (waiting, display) = (share(&waits.without(&callbacks)), share(&run.paced));
        let outside = 1.0 - share(&in_calls.without(&callbacks));
        let is_asleep = run.awake_share(&run.outside_wgpu()).is_some_and(|awake| awake < ASLEEP);
        let in_wgpu = (1.0 - outside - waiting - display).max(0.0);
        let host = HostShares { in_wgpu, outside, is_asleep, waiting, display };

        let gpu = share(&run.busy);
        let queued: Stretches = run.gaps.iter().map(|gap| run.queued(gap)).collect();
        let queued = share(&queued.with(&run.blocked.within(&run.idle).without(&callbacks)));
        let unmeasured = share(&gaps(GapKind::Unmeasured).map(|gap| gap.time.clone()).collect());
        // Within a long pause the rest of the run still shows its limit. Many short ones hide it.
        let hidden =
            hidden.without(&run.paused).within(&whole).total() as f64 / whole.total() as f64;
        let takes_turns = |finding: &Finding| {
            let is_ours = finding.device_index() == run.device && finding.session().is_none();
            is_ours && finding.kind() == FindingKind::RoundTrips && finding.share() >= ROUND_TRIPS
        };
        let limit = if !run.info().watched {
            if gpu >= FULL { Ok(Limit::Gpu) } else { Err("a plain device shows too little") }
        } else if hidden >= UNSEEN {
            Err("too much work went unrecorded")
        } else if gpu + queued >= FULL {
            Ok(Limit::Gpu)
        } else if display >= PACED && unmeasured < UNSEEN && run.sees_all {
            Ok(Limit::Display)
        } else if !run.sees_all || unmeasured >= UNSEEN.max(FULL - gpu - queued) {
            Err("too much work was not measured")
        } else if waiting >= WAITING || findings.iter().any(takes_turns) {
            Ok(Limit::Waits)
        } else {
            Ok(if display >= PACED { Limit::Display } else { Limit::Host })
        };
        let frames = run.whole_frames();
        let totals = &run.timeline.totals;
        Some(Self {
            length: counted.total(),
            frame: median(frames.iter().map(|(_, frame)| length(frame))),
            limit,
            gpu,
            queued,
            host: (!run.submits.is_empty() && run.info().watched).then_some(host),
            paused: whole.total() - counted.total(),
            is_tail: totals.spans > 0 || totals.host_spans > 0,
        })
    }

    /// The length of the run, or of its newest part if older spans were evicted.
    #[must_use]
    pub fn length(&self) -> Duration {
        Duration::from_nanos(self.length)
    }

    /// The median time between frame marks, or else between presents. `None` with fewer than eight.
    #[must_use]
    pub fn frame_time(&self) -> Option<Duration> {
        self.frame.map(Duration::from_nanos)
    }

    /// What set the rate. `None` where too much went unseen to tell.
    #[must_use]
    pub fn limit(&self) -> Option<Limit> {
        self.limit.ok()
    }

    /// The share of the length in which the GPU ran measured work.
    #[must_use]
    pub fn gpu_share(&self) -> f64 {
        self.gpu
    }

    /// The share in which the host neither waited for the GPU nor for the display. `None` on a
    /// plain device, like the two shares after it.
    #[must_use]
    pub fn host_share(&self) -> Option<f64> {
        self.host.map(|host| host.in_wgpu + host.outside)
    }

    /// The share in which the host waited for the GPU.
    #[must_use]
    pub fn waiting_share(&self) -> Option<f64> {
        self.host.map(|host| host.waiting)
    }

    /// The share in which the host waited for the display.
    #[must_use]
    pub fn display_share(&self) -> Option<f64> {
        self.host.map(|host| host.display)
    }

    pub(crate) fn json(&self) -> String {
        object(&[
            ("limit", &Nullable(self.limit().map(|limit| Str(limit.texts().0)))),
            ("length_ns", &self.length),
            ("frame_ns", &Nullable(self.frame)),
            ("paused_ns", &self.paused),
            ("gpu_share", &Float(self.gpu)),
            ("queued_share", &Float(self.queued)),
            ("host_share", &Nullable(self.host_share().map(Float))),
            ("waiting_share", &Nullable(self.waiting_share().map(Float))),
            ("display_share", &Nullable(self.display_share().map(Float))),
            ("text", &Str(&self.to_string())),
        ])
    }
}

impl Display for Verdict {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_tail { "the last " } else { "" }, Nanos(self.length))?;
        if self.paused > 0 {
            write!(f, " (and {} paused)", Nanos(self.paused))?;
        }
        if let Some(frame) = self.frame {
            write!(f, ", {} a frame", Nanos(frame))?;
        }
        match self.limit {
            Ok(limit) => write!(f, ", limited by {}.", limit.texts().1)?,
            Err(why) => write!(f, ", limit unknown: {why}.")?,
        }
        let whole = |share: f64| match share * 100.0 {
            tiny @ ..0.5 if tiny > 0.0 => "<1%".into(),
            percent => format!("{percent:.0}%"),
        };
        let Some(host) = self.host else {
            return write!(f, " Measured work {}.", whole(self.gpu));
        };
        write!(f, " GPU busy {}", whole(self.gpu))?;
        if self.queued >= 0.1 {
            write!(f, ", launching {}", whole(self.queued))?;
        }
        let parts = [
            ("in wgpu", host.in_wgpu),
            (if host.is_asleep { "not running" } else { "elsewhere" }, host.outside),
            ("waiting", host.waiting),
            ("on the display", host.display),
        ];
        let parts = parts.iter().filter(|(_, share)| *share >= 0.005);
        let parts: Vec<_> =
            parts.map(|(name, share)| format!("{name} {}", whole(*share))).collect();
        write!(f, "; host {}.", parts.join(", "))
    }
}

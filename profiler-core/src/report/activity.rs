//! How busy each device was, where it stood idle, and how long work waited for it.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use super::gaps::{GapKind, work_and_gaps};
use super::spread::Spread;
use super::stretches::{Stretches, length};
use super::warnings::caveats;
use crate::text::{self, Nanos, Table, percent, wrap};
use crate::timeline::HostKind;
use crate::timeline::data::PathRef;
use crate::timeline::order::largest_first;
use crate::{Site, SpanKind, Timeline};

/// How many of the longest gaps are kept.
const GAPS: usize = 10;

/// How busy each device was, where it stood idle, and how long work waited for it. It displays as
/// text.
///
/// It covers the spans that the timeline still holds. A watched device is idle in a gap, as far as
/// this program goes. On a plain device a gap is only unmeasured: code without the attribute may
/// have run in it.
#[derive(Clone, Debug)]
pub struct Activity {
    pub(crate) devices: Vec<DeviceActivity>,
    caveats: Vec<String>,
}

/// The part of an [`Activity`] that is about one device.
#[derive(Clone, Debug)]
pub struct DeviceActivity {
    name: String,
    pub(crate) watched: bool,
    busy: u64,
    window: u64,
    paused: u64,
    gaps: Vec<Gap>,
    delay: Option<Spread>,
    pub(crate) error: Option<u64>,
}

/// A stretch in which a device ran no measured work.
#[derive(Clone, Debug)]
pub struct Gap {
    pub(crate) start: u64,
    pub(crate) length: u64,
    aligned: bool,
    pub(crate) before: PathRef,
    pub(crate) after: PathRef,
    /// The two paths as reports show them.
    pub(crate) names: [String; 2],
}

impl Activity {
    /// One part for each device, in the order of [`Timeline::devices`].
    #[must_use]
    pub fn devices(&self) -> &[DeviceActivity] {
        &self.devices
    }
}

impl DeviceActivity {
    /// From the first timestamp to the last, without the [paused](Self::paused) time. `None` if nothing was measured.
    #[must_use]
    pub fn window(&self) -> Option<Duration> {
        (self.window > 0).then(|| Duration::from_nanos(self.window))
    }

    /// The part of the [`window`](Self::window) in which measured work ran.
    #[must_use]
    pub fn busy(&self) -> Option<Duration> {
        self.window().and(Some(Duration::from_nanos(self.busy)))
    }

    /// [`busy`](Self::busy) as a fraction of the [`window`](Self::window).
    #[must_use]
    pub fn busy_share(&self) -> Option<f64> {
        self.window().map(|_| self.busy as f64 / self.window as f64)
    }

    /// The time between measured work in which work may have run that was not recorded, because the
    /// profiler was paused or a thread was `unprofiled`. It is in no share and no gap.
    #[must_use]
    pub fn paused(&self) -> Duration {
        Duration::from_nanos(self.paused)
    }

    /// The ten longest gaps, the longest first.
    #[must_use]
    pub fn longest_gaps(&self) -> &[Gap] {
        &self.gaps
    }

    /// The [delays](crate::Span::delay) of all measured calls. `None` if the clocks are not aligned.
    #[must_use]
    pub fn delay(&self) -> Option<Spread> {
        self.delay
    }

    /// How far a GPU time placed on the host's clock may lie from the truth. `None` if the clocks
    /// are not aligned.
    #[must_use]
    pub fn clock_error(&self) -> Option<Duration> {
        self.error.map(Duration::from_nanos)
    }
}

impl Gap {
    /// When it began, on the host's clock. `None` if the clocks are not aligned.
    #[must_use]
    pub fn start(&self) -> Option<Duration> {
        self.aligned.then(|| Duration::from_nanos(self.start))
    }

    /// Its length, on the device's clock.
    #[must_use]
    pub fn duration(&self) -> Duration {
        Duration::from_nanos(self.length)
    }

    /// The [path](crate::Span::path) of what ran before it.
    #[must_use]
    pub fn before(&self) -> Vec<&str> {
        self.before.names()
    }

    /// The [path](crate::Span::path) of what ran after it.
    #[must_use]
    pub fn after(&self) -> Vec<&str> {
        self.after.names()
    }
}

pub(super) fn activity_of(run: &Timeline) -> Activity {
    let mut delays = vec![Vec::new(); run.devices.len()];
    for span in run.spans() {
        let data = span.data();
        // Work that no function encoded stands for itself.
        let unowned = data.stretch().is_some() && data.path.site == Site::NONE;
        if span.kind() == SpanKind::Function || unowned {
            delays[usize::from(data.device)].extend(span.delay());
        }
    }
    let devices = delays.into_iter().enumerate().map(|(device, delays)| DeviceActivity {
        delay: Spread::of(delays.into_iter()),
        ..sweep(run, device)
    });
    let mut caveats = caveats(run);
    let watched = run.devices().any(|device| device.watched);
    if watched && run.losses().iter().any(|loss| loss.reason.leaves_a_gap(true)) {
        caveats.push("Work that was not measured counts as idle time here.".into());
    }
    let uploads = [HostKind::WriteBuffer, HostKind::WriteTexture];
    if run.host.iter().any(|call| uploads.contains(&call.kind)) {
        let sentence = "The GPU's part in `write_buffer` and `write_texture` cannot be timed, \
                        and counts as idle time here.";
        caveats.push(sentence.into());
    }
    Activity { devices: devices.collect(), caveats }
}

fn sweep(run: &Timeline, device: usize) -> DeviceActivity {
    // Among evicted spans, what remains would show gaps that were none.
    let evicted = run.totals.busy.get(&(device as u16));
    let from = evicted.and_then(|busy| busy.range()).map_or(0, |(_, end)| end);
    let (work, mut gaps) = work_and_gaps(run, device, &(0..u64::MAX), from);
    let busy = work.iter().map(|work| work.ticks.clone()).collect::<Stretches>().total();
    let pauses = gaps.extract_if(.., |gap| gap.kind == GapKind::Paused);
    let paused = pauses.map(|gap| length(&gap.time)).fold(0, u64::saturating_add);
    let window = gaps.iter().map(|gap| length(&gap.time)).fold(busy, u64::saturating_add);

    largest_first(&mut gaps, &|gap| length(&gap.time).into());
    let error = run.axes()[device].error;
    let gaps = gaps.iter().take(GAPS).map(|gap| {
        let (before, after) = (work[gap.before].path, work[gap.next].path);
        Gap {
            start: gap.time.start,
            length: length(&gap.time),
            aligned: error.is_some(),
            before: before.clone(),
            after: after.clone(),
            names: [before, after].map(|path| run.names().along(path).join(" › ")),
        }
    });
    let (name, watched) = (run.device_name(device), run.devices[device].info.watched);
    DeviceActivity { name, watched, busy, window, paused, gaps: gaps.collect(), delay: None, error }
}

impl Display for Activity {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.devices.is_empty() {
            writeln!(f, "No GPU work was recorded.")?;
        }
        for (index, device) in self.devices.iter().enumerate() {
            if index > 0 {
                writeln!(f)?;
            }
            device.write(f)?;
        }
        text::notes(f, &self.caveats)
    }
}

impl DeviceActivity {
    fn write(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some(share) = self.busy_share() else {
            return wrap(f, "", &format!("{} ran no measured work.", self.name));
        };
        let (share, busy, window) = (percent(share), Nanos(self.busy), Nanos(self.window));
        let (was, gap) = if self.watched {
            ("was busy", "idle for")
        } else {
            ("ran measured work", "unmeasured")
        };
        wrap(f, "", &format!("{} {was} for {busy} of {window}: {share}.", self.name))?;
        if self.paused > 0 {
            writeln!(f, "Another {} was paused or unprofiled.", Nanos(self.paused))?;
        }
        if let Some(delay) = self.delay {
            let [_, _, median, p99, max] = delay.cells();
            writeln!(f, "From encoding to execution: median {median}, p99 {p99}, max {max}.")?;
        }
        wrap(f, "", &alignment(self.error))?;
        if self.gaps.is_empty() {
            return Ok(());
        }
        let mut table = Table::new(["last to run", "next to run", gap]).names(2);
        for gap in &self.gaps {
            let [before, after] = gap.names.clone();
            table.row([before, after, Nanos(gap.length).to_string()]);
        }
        writeln!(f)?;
        table.fmt(f)
    }
}

/// A sentence on how well a device's times are placed beside the host's.
pub(crate) fn alignment(error: Option<u64>) -> String {
    match error {
        Some(error) => format!("GPU and host clocks are aligned to ±{}.", Nanos(error)),
        None => "GPU and host clocks are not aligned: GPU work is placed as early as its encoding \
                 allows."
            .into(),
    }
}

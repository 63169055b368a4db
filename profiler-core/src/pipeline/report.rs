//! What one run of a pipeline produced, and how long each part took.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use super::stage::DividedStage;
use super::time::Time;
use super::transfer::TRANSFER;
use crate::kernel::{Data, Element};
use crate::{Span, Timeline};

/// What one device did in a stage.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Part {
    /// The device's place in the pipeline's list.
    pub device: usize,
    /// Its invocations in the dimension with the most workgroups, or its items of a closure that is
    /// split. `None` for any other closure.
    pub range: Option<Range<u32>>,
    /// Its GPU time.
    pub time: Time,
}

/// One stage of a run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StageReport {
    /// The stage's name.
    pub name: String,
    /// The GPU time of its slowest device.
    pub time: Time,
    /// One for each device that had work in it.
    pub parts: Vec<Part>,
    /// How much longer the slowest part took than the mean, as a share: 0 is even. `None` for a
    /// stage that was not divided or not measured.
    pub imbalance: Option<f64>,
}

/// One device over a whole run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceReport {
    /// Its adapter's name.
    pub adapter: String,
    /// Whether that is a software driver, whose times say little about a GPU.
    pub software: bool,
    /// The GPU time of its parts of the stages.
    pub kernel_time: Time,
    /// The GPU time of its copies from and to host memory.
    pub transfer_time: Time,
    /// The bytes of those copies.
    pub transfer_bytes: u64,
    /// From its first timestamp to its last, with the waits between.
    pub span: Time,
}

/// The outputs and times of one run. It displays as a table.
#[derive(Clone, Debug)]
pub struct Report {
    stages: Vec<StageReport>,
    devices: Vec<DeviceReport>,
    outputs: BTreeMap<String, Data>,
    timeline: Timeline,
    wall: Duration,
}

/// What a run left of one device.
pub(super) struct Recorded {
    pub adapter: String,
    pub software: bool,
    pub timeline: Option<Timeline>,
    pub bytes: u64,
}

impl Recorded {
    fn roots(&self, transfers: bool) -> impl Iterator<Item = Span<'_>> {
        let roots = self.timeline.iter().flat_map(Timeline::roots);
        roots.filter(move |span| (span.site().category() == Some(TRANSFER)) == transfers)
    }

    fn summary(&self, kernel_time: Time) -> DeviceReport {
        let transfer_time = match Time::sum(self.roots(true).map(Time::of)) {
            Time::NoWork if self.bytes > 0 => Time::ProfilingOff,
            time => time,
        };
        let all = || self.roots(true).chain(self.roots(false));
        let ends = all().filter_map(Span::start).min().zip(all().filter_map(Span::end).max());
        let span =
            match (ends.map(|(start, end)| end - start), Time::sum([kernel_time, transfer_time])) {
                (Some(span), Time::Partial(_, reason) | Time::NotMeasured(reason)) => {
                    Time::Partial(span, reason)
                }
                (Some(span), _) => Time::Measured(span),
                (None, missing) => missing,
            };
        let (adapter, transfer_bytes) = (self.adapter.clone(), self.bytes);
        DeviceReport {
            adapter,
            software: self.software,
            kernel_time,
            transfer_time,
            transfer_bytes,
            span,
        }
    }
}

fn imbalance(times: impl Iterator<Item = Time>) -> Option<f64> {
    let seconds = |time: Time| match time {
        Time::NoWork => Some(0.0),
        time => time.get().map(|time| time.as_secs_f64()),
    };
    let times: Vec<_> = times.map(seconds).collect::<Option<_>>()?;
    let mean = times.iter().sum::<f64>() / times.len() as f64;
    (times.len() > 1 && mean > 0.0).then(|| times.iter().copied().fold(mean, f64::max) / mean - 1.0)
}

impl Report {
    pub(super) fn new(
        steps: &[DividedStage<'_>],
        recorded: Vec<Recorded>,
        outputs: BTreeMap<String, Data>,
        wall: Duration,
    ) -> Self {
        let times: Vec<BTreeMap<_, _>> = (recorded.iter())
            .map(|device| device.roots(false).map(|span| (span.name(), Time::of(span))).collect())
            .collect();
        let stage = |DividedStage { stage, tasks, .. }: &DividedStage<'_>| {
            let time = |device: usize| {
                times[device].get(&*stage.name).copied().unwrap_or(Time::ProfilingOff)
            };
            let parts: Vec<_> = (tasks.iter())
                .map(|task| Part {
                    device: task.device,
                    range: task.range.clone(),
                    time: time(task.device),
                })
                .collect();
            let times = parts.iter().map(|part| part.time);
            let (time, imbalance) = (Time::max(times.clone()), imbalance(times));
            StageReport { name: stage.name.clone(), time, parts, imbalance }
        };
        let stages: Vec<_> = steps.iter().map(stage).collect();
        let device = |(index, device): (usize, &Recorded)| {
            let parts =
                stages.iter().flat_map(|stage| &stage.parts).filter(|part| part.device == index);
            device.summary(Time::sum(parts.map(|part| part.time)))
        };
        let devices = recorded.iter().enumerate().map(device).collect();
        let mut timeline = Timeline::default();
        recorded
            .into_iter()
            .filter_map(|device| device.timeline)
            .for_each(|other| timeline.merge(other));
        Self { stages, devices, outputs, timeline, wall }
    }

    /// A buffer or texture that the pipeline reads. `None` where it reads none of this name and
    /// type. As `u8`, any gives its bytes.
    #[must_use]
    pub fn output<T: Element>(&self, name: &str) -> Option<&[T]> {
        self.outputs.get(name)?.as_slice()
    }

    /// The stages, in order.
    #[must_use]
    pub fn stages(&self) -> &[StageReport] {
        &self.stages
    }

    /// The stage of this name.
    #[must_use]
    pub fn stage(&self, name: &str) -> Option<&StageReport> {
        self.stages.iter().find(|stage| stage.name == name)
    }

    /// The devices, in the pipeline's order.
    #[must_use]
    pub fn devices(&self) -> &[DeviceReport] {
        &self.devices
    }

    /// The sum of the stages' times.
    #[must_use]
    pub fn kernel_time(&self) -> Time {
        Time::sum(self.stages.iter().map(|stage| stage.time))
    }

    /// The GPU time of uploads, exchanges and final reads, on the device that spent most on them.
    #[must_use]
    pub fn transfer_time(&self) -> Time {
        Time::max(self.devices.iter().map(|device| device.transfer_time))
    }

    /// From the first timestamp to the last. Devices share no clock, so of several it is the longest.
    #[must_use]
    pub fn span(&self) -> Time {
        Time::max(self.devices.iter().map(|device| device.span))
    }

    /// How long the run took on the host's clock, with encoding and the merging of exchanged data.
    #[must_use]
    pub fn wall_time(&self) -> Duration {
        self.wall
    }

    /// How much more kernel time the busiest device had than the mean, as a share: 0 is even.
    /// `None` for one device, and where a time is missing.
    #[must_use]
    pub fn imbalance(&self) -> Option<f64> {
        imbalance(self.devices.iter().map(|device| device.kernel_time))
    }

    /// The run's spans on all devices: each stage with its passes, and each transfer. Write it as a
    /// trace, or merge it into the timeline that the profiler collects.
    #[must_use]
    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imbalance_is_the_slowest_over_the_mean() {
        let s = |seconds| Time::Measured(Duration::from_secs(seconds));
        assert_eq!(imbalance([s(3), s(1)].into_iter()), Some(0.5));
        assert_eq!(imbalance([s(2), s(2)].into_iter()), Some(0.0));
        assert_eq!(imbalance([s(2), Time::NoWork].into_iter()), Some(1.0));
        assert_eq!(imbalance([s(2), Time::ProfilingOff].into_iter()), None);
        assert_eq!(imbalance([s(2)].into_iter()), None);
    }
}

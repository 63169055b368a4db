//! Work that ran while the GPU's clock was below what it reached at other times.

use super::finding::Finding;
use super::instances::Instances;
use super::kinds::FindingKind;
use crate::report::device_run::DeviceRun;
use crate::report::stretches::{Stretches, length};
use crate::text::{Nanos, figures};
use crate::timeline::Timeline;

/// A clock is low under this share of its highest sample.
const LOW: f64 = 0.9;
/// Samples that lie further apart, in nanoseconds, say nothing of the time between them.
const LONGEST_INTERVAL: u64 = 1_500_000_000;
/// A busy GPU has raised its clock after so long.
const RAMP: u64 = 500_000_000;

pub(super) fn samples(timeline: &Timeline, device: usize) -> Option<&[(u64, f64)]> {
    series(timeline, device, "GPU core clock")
}

fn series<'a>(timeline: &'a Timeline, device: usize, name: &str) -> Option<&'a [(u64, f64)]> {
    let id = Some(timeline.devices[device].id);
    let found = timeline.resources.iter().find(|series| series.device == id && series.name == name);
    found.map(|series| &series.samples[..]).filter(|samples| !samples.is_empty())
}

pub(super) fn low(run: &DeviceRun<'_>) -> Option<Finding> {
    let samples = samples(run.timeline, run.device)?;
    // A software driver has no clock of its own, whatever sensors the machine has.
    run.error.filter(|_| !run.info().software)?;
    let highest = samples.iter().map(|sample| sample.1).fold(0.0, f64::max);
    let is_low = |clock: f64| clock < highest * LOW;
    let first_high = samples.iter().find(|sample| !is_low(sample.1))?.0;
    let busy = &run.busy;

    // One low sample may have been taken just before the clock rose, so it takes two in a row.
    let intervals = samples.windows(2).map(|pair| (pair[0].0..pair[1].0, pair[0].1.max(pair[1].1)));
    let intervals: Vec<_> = intervals
        .filter(|(time, clock)| {
            is_low(*clock) && length(time) <= LONGEST_INTERVAL && busy.overlap(time) > 0
        })
        .collect();
    let (worst, lowest) = intervals.iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
    let slow: Stretches = intervals.iter().map(|(time, _)| time.clone()).collect();
    let (mut instances, mut under_load, mut reached) = (Instances::default(), 0, 0);
    for work in &run.work {
        let time = slow.overlap(&(work.time.start.max(reached)..work.time.end));
        reached = work.time.end.max(reached);
        if time > 0 {
            instances.add(Some(work.path), time, work.time.clone());
            let before = work.time.start.saturating_sub(RAMP)..work.time.start;
            let was_busy = first_high < work.time.start && busy.overlap(&before) > RAMP / 4 * 3;
            under_load += if was_busy { time } else { 0 };
        }
    }

    let mut evidence = format!(
        "Work ran for {} at a core clock as low as {lowest:.0} MHz. The run's highest was \
         {highest:.0} MHz.",
        Nanos(instances.total),
    );
    if under_load <= instances.total / 2 {
        return instances.finding(run, FindingKind::LowClock, evidence);
    }
    for (name, unit) in [("GPU temperature", "°C"), ("GPU power", "W")] {
        let samples = series(run.timeline, run.device, name).unwrap_or_default();
        if let Some((_, value)) = samples.iter().find(|sample| worst.contains(&sample.0)) {
            evidence += &format!(" At the lowest, {name} was {} {unit}.", figures(*value));
        }
    }
    instances.finding(run, FindingKind::Throttling, evidence)
}

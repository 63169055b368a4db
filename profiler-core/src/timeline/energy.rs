//! The energy that the GPUs used in a stretch of the host's clock, from sampled resources.

use super::event::Resource;
use super::quantile::percentile;

/// The sampling thread may wait so many nanoseconds for a processor. A longer gap is a pause.
const LONGEST_STALL: u64 = 250_000_000;

type Samples = [(u64, f64)];

/// Joules from `start` to `end`. `None` if a series covers only part of that, or none any.
pub(super) fn used(resources: &[Resource], start: u64, end: u64) -> Option<f64> {
    let end = end.max(start);
    let sampled = |unit| {
        resources.iter().filter(move |series| series.unit == unit && series.samples.len() > 1)
    };
    // A GPU reports its power as an average over the last second or so. Its counter has no such lag.
    let uncounted = |power: &&Resource| sampled("J").all(|counter| counter.device != power.device);
    let mut energy = None;
    for Resource { samples, unit, .. } in sampled("J").chain(sampled("W").filter(uncounted)) {
        let gaps = || samples.windows(2).map(|pair| (pair[0].0, pair[1].0));
        let interval = percentile(gaps().map(|(from, to)| to.saturating_sub(from)), 50.0)?;
        // Sampling stops somewhere, so a series reaches up to two intervals beyond its ends.
        let first = samples[0].0.saturating_sub(interval.saturating_mul(2));
        let last = samples[samples.len() - 1].0.saturating_add(interval.saturating_mul(2));
        if end <= first || last <= start {
            continue;
        }
        let longest = interval.saturating_mul(4).max(LONGEST_STALL);
        let mut pauses = gaps().filter(|(from, to)| to.saturating_sub(*from) > longest);
        let joules = if start < first || last < end {
            None
        } else if unit == "J" {
            // A counter runs on through a pause, so only the two ends must be known.
            let unknown =
                pauses.any(|(from, to)| [start, end].iter().any(|&at| from < at && at < to));
            rise(&updates(samples, start, end)?, start, end).filter(|_| !unknown)
        } else {
            (!pauses.any(|(from, to)| from < end && start < to))
                .then(|| integral(samples, start, end))
        };
        *energy.get_or_insert(0.0) += joules?;
    }
    energy.filter(|energy: &f64| energy.is_finite())
}

/// The samples at which a counter was seen to move. NVIDIA's does so about every 100 ms, and reads
/// too low in between. `None` if it is that coarse and moved less than twice from `start` to `end`.
fn updates(samples: &Samples, start: u64, end: u64) -> Option<Vec<(u64, f64)>> {
    let moves = samples.windows(2).filter(|pair| pair[0].1 != pair[1].1);
    let moves: Vec<_> = moves.map(|pair| pair[1]).collect();
    if moves.len() + 1 == samples.len() {
        return Some(samples.into());
    }
    (after(&moves, end) >= after(&moves, start) + 2).then_some(moves)
}

/// How many samples there are up to `time`.
fn after(samples: &Samples, time: u64) -> usize {
    samples.partition_point(|sample| sample.0 <= time)
}

/// The value on the straight line between two samples, or beyond the ends that of the nearest.
fn value_at(samples: &Samples, time: u64) -> f64 {
    let (t0, v0) = samples[after(samples, time).saturating_sub(1)];
    let (t1, v1) = samples[after(samples, time).min(samples.len() - 1)];
    if t0 < t1 { v0 + (v1 - v0) * (time - t0) as f64 / (t1 - t0) as f64 } else { v0 }
}

/// How far a counter rose, at its mean rate where the samples end. `None` if it was reset.
fn rise(samples: &Samples, start: u64, end: u64) -> Option<f64> {
    let (from, to) = (start.max(samples[0].0), end.min(samples[samples.len() - 1].0));
    let read = samples
        .get(after(samples, from).saturating_sub(1)..samples.len().min(after(samples, to) + 1))?;
    let rise = value_at(samples, to) - value_at(samples, from);
    (from < to && rise > 0.0 && read.is_sorted_by(|a, b| a.1 <= b.1))
        .then(|| rise * (end - start) as f64 / (to - from) as f64)
}

/// Value times seconds from `start` to `end`.
fn integral(samples: &Samples, start: u64, end: u64) -> f64 {
    let within = &samples[after(samples, start)..after(samples, end)];
    let mut last = (start, value_at(samples, start));
    let mut sum = 0.0;
    for &next in within.iter().chain(&[(end, value_at(samples, end))]) {
        sum += last.1.midpoint(next.1) * next.0.saturating_sub(last.0) as f64;
        last = next;
    }
    sum / 1e9
}

//! What a reader must know before trusting the times. Every report shows it.

use std::time::Duration;

use super::gaps::paused;
use super::grouping::DeviceSummary;
use super::row::Row;
use crate::platform::collections::Set;
use crate::text::{Count, Nanos, counted, percent};
use crate::timeline::DeviceInfo;
use crate::timeline::kernels::OVERFLOW_NAME;
use crate::timeline::order::{largest_first, pair};
use crate::timeline::stats::{LEAST_STEPS, add};
use crate::timeline::totals::{MAX_ROWS, Pool};
use crate::{SpanKind, Timeline};

/// From this step on, a clock distorts the time of an ordinary small pass.
const COARSE: Duration = Duration::from_micros(1);

/// See [`Timeline::warnings`].
pub(super) fn warnings_of(run: &Timeline) -> Vec<String> {
    let stamped = stamped_work(run);
    warnings_with(run, &|device| (stamped[device], None))
}

/// For each device, how many dispatches and how many runs of draws got timestamps of their own.
pub(super) fn stamped_work(run: &Timeline) -> Vec<[u64; 2]> {
    let mut counts = vec![[0; 2]; run.devices.len()];
    let held = run.spans.iter().map(|span| (span.device, span.path.kind, span.stamped()));
    let evicted =
        run.totals.kernels.sums.iter().map(|sum| (sum.device, sum.path.kind, sum.stats.stamped));
    for (device, kind, count) in held.chain(evicted) {
        add(&mut counts[usize::from(device)][usize::from(kind == SpanKind::Draw)], count);
    }
    counts
}

/// The warnings, given each device's [`stamped_work`] and, if there is one, its summary.
pub(super) fn warnings_with<'a>(
    run: &Timeline,
    sums: &dyn Fn(usize) -> ([u64; 2], Option<&'a DeviceSummary>),
) -> Vec<String> {
    let mut warnings = Vec::new();
    for (index, device) in run.devices().enumerate() {
        let name = || format!("{}: ", run.device_name(index));
        let name = if run.devices.len() > 1 { name() } else { String::new() };
        let ([dispatches, draws], summary) = sums(index);
        let shortest = summary.map_or_else(
            || shortest_stamped_span(run, index),
            |summary| shortest_stamped(&summary.tree),
        );
        let own =
            of_device(device).into_iter().chain(stamps(device, dispatches, shortest, summary));
        let own = own.chain(stamped_draws(device, [dispatches, draws]));
        warnings.extend(own.map(|text| format!("{name}{text}")));
    }
    let pauses = paused(&run.pauses, &|_| true).total();
    if pauses > 0 {
        let least = if run.totals.pauses > 0 { "at least " } else { "" };
        warnings.push(format!(
            "Paused or unprofiled for {least}{}. That time is in no share, frame or finding.",
            Nanos(pauses),
        ));
    }
    if run.evicted() > 0 {
        warnings.push(format!(
            "Evicted to bound memory: {}, which timelines and traces lack. Calls, totals and \
             losses cover the whole run, and medians and percentiles do to within 0.8%.",
            counted(run.evicted(), "span"),
        ));
    }
    if run.totals.records > 0 {
        warnings.push(format!(
            "Evicted to bound memory: {} of the oldest events, samples, frames and sessions.",
            Count(run.totals.records),
        ));
    }
    if run.totals.host_spans > 0 {
        warnings.push(format!(
            "Evicted to bound memory: {} of the oldest submissions, waits, uploads and creations, \
             which timelines, traces and findings lack.",
            Count(run.totals.host_spans),
        ));
    }
    if run.totals.nodes.iter().any(|node| node.place.pool != Pool::None) {
        warnings.push(format!(
            "Evicted spans ran at more than {} places, so the later places share the rows \
             \"{OVERFLOW_NAME}\". Keep counters and ids out of names and labels.",
            Count(MAX_ROWS as u64),
        ));
    }
    warnings.extend(run.notes.iter().cloned());
    if run.cut_short {
        warnings.push("The capture was cut short: the end of the run is missing.".into());
    }
    warnings
}

/// The least time of a dispatch that had timestamps of its own on this device.
fn shortest_stamped_span(run: &Timeline, device: usize) -> Option<u64> {
    let stamped = run.spans.iter().filter(|span| {
        usize::from(span.device) == device
            && span.path.kind == SpanKind::Kernel
            && span.stamped() > 0
    });
    stamped.filter_map(|span| Some(span.gpu.ok()?.busy)).min()
}

/// The losses and the warnings as sentences, for the formats that have no better place for them.
pub(crate) fn caveats(run: &Timeline) -> Vec<String> {
    let losses = run.losses().into_iter().map(|loss| format!("{loss}."));
    losses.chain(warnings_of(run)).chain(run.devices().find_map(coverage).map(Into::into)).collect()
}

pub(crate) const SOFTWARE: &str =
    "This is a software driver. It runs on the CPU, so its times say little about a GPU.";

/// Such as `vulkan, NVIDIA 580.95, wgpu 31`.
pub(crate) fn details(device: &DeviceInfo) -> String {
    let wgpu = format!("wgpu {}", device.wgpu_version);
    let parts = [&*device.backend, &device.driver, &wgpu];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

/// What a report's heading says of a device whose work was not all seen.
pub(crate) fn coverage(device: &DeviceInfo) -> Option<&'static str> {
    let sentence = "Only annotated passes are in this report. A device from `gpu_profile::instance` shows all work.";
    (!device.watched).then_some(sentence)
}

/// The time of passes with stamped kernels that lies before, between and after those kernels.
///
/// More than a launch for each is no cost of stamps, but work that the driver put in the wrong place.
fn around_kernels(device: &DeviceSummary) -> u64 {
    let (tree, launch) = (&device.tree, device.info.launch_bound());
    let passes = tree.iter().enumerate().filter(|(_, row)| row.kind() == SpanKind::Pass);
    let times = passes.map(|(index, pass)| {
        let beneath = tree[index + 1..].iter().take_while(|row| row.depth > pass.depth);
        let mut kernels = beneath.filter(|row| row.kind() == SpanKind::Kernel);
        let stamped =
            kernels.clone().map(|kernel| kernel.stats.stamped).fold(0, u64::saturating_add);
        let rest = kernels.try_fold(pass.total, |rest, kernel| {
            rest.checked_sub(kernel.total).filter(|_| kernel.is_whole())
        });
        rest.filter(|&rest| rest <= stamped.saturating_mul(launch)).unwrap_or(0)
    });
    times.fold(0, u64::saturating_add)
}

fn shortest_stamped(tree: &[Row]) -> Option<u64> {
    let stamped = tree.iter().filter(|row| {
        row.kind() == SpanKind::Kernel && row.stats.stamped >= row.stats.timed.max(1)
    });
    stamped.filter_map(|row| Some(row.stats.range()?.0)).min()
}

/// The device's `stamp_cost` is that of splitting a render pass only if no dispatch was stamped.
fn stamped_draws(device: &DeviceInfo, [dispatches, draws]: [u64; 2]) -> Option<String> {
    let how = if device.in_pass_timestamps && !device.software {
        "Timestamps lie between them".into()
    } else {
        let cost = device.stamp_cost.filter(|cost| dispatches == 0 && !cost.is_zero());
        let cost = cost.map(|cost| format!(": {} in a part with no draws", Nanos::from(cost)));
        format!(
            "Each is a pass of its own, whose time includes loading and storing the target{}",
            cost.unwrap_or_default()
        )
    };
    (draws > 0).then(|| format!("Runs of draws timed one by one: {}. {how}.", Count(draws)))
}

fn stamps(
    device: &DeviceInfo,
    stamped: u64,
    shortest: Option<u64>,
    summary: Option<&DeviceSummary>,
) -> Option<String> {
    // No timestamp takes longer than the shortest dispatch that it timed, or than a whole launch.
    let cost = device.stamp_cost.map(|cost| Nanos::from(cost).0);
    let cost = cost.filter(|&cost| cost > 0 && cost <= device.launch_bound());
    let cost =
        cost.map(|cost| shortest.filter(|&time| time > 0).map_or(cost, |time| time.min(cost)));
    let part = cost.map_or("An unknown part of the time is the timestamps'".into(), |least| {
        let around = summary.map_or(0, around_kernels);
        let all = least.saturating_mul(stamped).saturating_add(around);
        let busy = summary.map(|summary| summary.busy).filter(|&busy| busy >= all && busy > 0);
        let share = |time: u64, busy: u64| percent(time as f64 / busy as f64);
        let most = shortest.map(|most| most.saturating_mul(stamped).saturating_add(around));
        if let Some((most, busy)) = most.zip(busy).filter(|&(most, busy)| all < most && most < busy)
        {
            let (from, to) = (share(all, busy), share(most, busy));
            let (all, most) = (Nanos(all), Nanos(most));
            return format!(
                "Between {all} and {most} of the time is the timestamps' ({from} to {to} in all)"
            );
        }
        let share = busy.map_or(String::new(), |busy| format!(", {} in all", share(all, busy)));
        let (all, each) = (Nanos(all), Nanos(all / stamped.max(1)));
        format!("At least {all} of the time is the timestamps' ({each} each{share})")
    });
    (stamped > 0).then(|| {
        format!(
            "Dispatches timed one by one: {}. {part}, and they keep dispatches from overlapping.",
            Count(stamped)
        )
    })
}

/// One sentence on the rows of a call tree whose first call spoils their mean.
pub(super) fn slow_first_calls(tree: &[Row]) -> Option<String> {
    // A caller is slow because its callee is, so only the deepest is named. Going backwards,
    // `below[d]` says whether one was found at depth d or under it, beneath the same parent.
    let mut below = Vec::new();
    let mut slow = Vec::new();
    for row in tree.iter().rev() {
        below.resize(row.depth + 2, false);
        let explained = below.pop() == Some(true);
        let own = row.stats.slow_first().filter(|_| !explained && !row.redundant && !row.overflow);
        below[row.depth] |= explained || own.is_some();
        slow.extend(own.map(|times| (times, row.display_name(), row.kind())));
    }
    largest_first(&mut slow, &|&((first, later), ..)| pair(first, later));
    let mut named = Set::default();
    slow.retain(|&(_, name, _)| named.insert(name));
    let (&((first, later), name, kind), others) = slow.split_first()?;
    let likewise = match others {
        [] => String::new(),
        [(_, other, _)] => format!(" The same goes for `{other}`."),
        [(_, other, _), more @ ..] => {
            format!(" The same goes for `{other}` and {} more.", Count(more.len() as u64))
        }
    };
    let cause = match kind {
        SpanKind::Copy => "That",
        _ => "That is usually a shader's compilation, and it",
    };
    Some(format!(
        "The first call of `{name}` took {}, and later ones {}. {cause} spoils the mean.{likewise}",
        Nanos(first),
        Nanos(later),
    ))
}

fn of_device(device: &DeviceInfo) -> Vec<String> {
    let mut warnings = Vec::new();
    if device.software && !device.counting {
        warnings.push(SOFTWARE.into());
    }
    if device.light_mode {
        warnings.push(
            "Light mode: a pass is timed from the end of the pass before it on its encoder, so its \
             time includes the barriers, copies and idle time between the two."
                .into(),
        );
    }
    if device.sample_one_in > 1 {
        warnings.push(format!(
            "Sampling: one top-level call in {} was recorded. Calls and totals cover only those.",
            Count(device.sample_one_in.into()),
        ));
    }
    if let Some(step) = device.resolution.filter(|&step| step >= COARSE) {
        warnings.push(format!(
            "The GPU's clock is coarse: it moves in steps of {}, and the time of each pass may be \
             off by that much. That evens out in totals and means, but no median or percentile \
             under {} is given.",
            Nanos::from(step),
            Nanos(Nanos::from(step).0.saturating_mul(LEAST_STEPS)),
        ));
    }
    warnings
}

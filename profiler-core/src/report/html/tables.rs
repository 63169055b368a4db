//! The page's data for its heading and small tables.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::list::list;
use super::rows;
use crate::Timeline;
use crate::report::activity::{DeviceActivity, alignment};
use crate::report::grouping::DeviceSummary;
use crate::report::json::{Array, Float, Nullable, Object, Str};
use crate::report::spread::Spread;
use crate::report::summary::Summary;
use crate::report::warnings::{coverage, details};
use crate::text::{Nanos, plain};
use crate::timeline::MemoryChange;
use crate::timeline::stats::add;

/// Writes members of the data object, each followed by a comma.
pub(super) fn write<W: Write>(
    out: &mut W,
    run: &Timeline,
    summary: &Summary,
    origin: u64,
) -> io::Result<()> {
    let wall = (run.host_epoch > 0).then(|| run.host_epoch.saturating_add(origin) / 1_000_000);
    let warnings = Array(summary.warnings.iter().map(|warning| Str(warning)));
    write!(out, "\"wall\":{},\"warnings\":{warnings},", Nullable(wall))?;
    list(out, "losses", &summary.losses, |out, loss| {
        write!(
            out,
            "{{\"key\":\"{}\",\"counts\":\"{}\",\"cause\":{},\"remedy\":{},\"fault\":{}}}",
            loss.reason.key(),
            loss.counts(),
            Str(&loss.reason.to_string()),
            Str(loss.remedy()),
            loss.reason.is_fault(),
        )
    })?;
    out.write_all(b",\n")?;
    let activity = run.activity();
    list(
        out,
        "devices",
        summary.devices.iter().zip(&activity.devices),
        |out, (times, activity)| device(out, times, activity, origin),
    )?;
    out.write_all(b",\n")?;
    list(out, "sessions", run.sessions(), |out, session| {
        write!(
            out,
            "{{\"name\":{},\"start\":{},\"end\":{},\"energy\":{},\"data\":{}}}",
            Str(&plain(session.name())),
            session.data.start - origin,
            Nullable(session.data.end.map(|end| end - origin)),
            Nullable(session.energy().map(Float)),
            Object(session.metadata()),
        )
    })?;
    out.write_all(b",\n")?;
    frames(out, run, origin)?;
    memory(out, run)
}

fn device<W: Write>(
    out: &mut W,
    times: &DeviceSummary,
    activity: &DeviceActivity,
    origin: u64,
) -> io::Result<()> {
    write!(
        out,
        "{{\"name\":{},\"details\":{},\"busy\":{},\"share\":{},\"window\":{},\"delay\":{},\
         \"error\":{},\"alignment\":{},",
        Str(&times.name),
        Str(&details(&times.info)),
        Nullable(times.busy().map(|busy| busy.as_nanos())),
        Nullable(activity.busy_share().map(Float)),
        Nullable(activity.window().map(|window| window.as_nanos())),
        spread(activity.delay()),
        Nullable(activity.error),
        Str(&alignment(activity.error)),
    )?;
    let (watched, coverage) = (times.info.watched, Nullable(coverage(&times.info).map(Str)));
    write!(out, "\"watched\":{watched},\"coverage\":{coverage},")?;
    if let Some(peaks) = times.info.peaks {
        write!(
            out,
            "\"peaks\":{{\"bandwidth\":{},\"f32\":{},\"f16\":{}}},",
            Float(peaks.bandwidth),
            Float(peaks.f32_flops),
            Nullable(peaks.f16_flops.map(Float)),
        )?;
    }
    list(out, "gaps", activity.longest_gaps(), |out, gap| {
        let (before, after) = (Str(&plain(&gap.names[0])), Str(&plain(&gap.names[1])));
        let (start, length) = (gap.start.saturating_sub(origin), gap.length);
        write!(
            out,
            "{{\"start\":{start},\"length\":{length},\"before\":{before},\"after\":{after}}}"
        )
    })?;
    out.write_all(b",\n")?;
    rows::write(out, times)?;
    out.write_all(b"}")
}

/// In the order of `Spread::HEADS`.
fn spread(spread: Option<Spread>) -> String {
    let times = spread.map(|x| [x.min, x.mean, x.median, x.p99, x.max].map(|x| Nanos::from(x).0));
    Nullable(times.map(|times| Array(times.into_iter()))).to_string()
}

fn frames<W: Write>(out: &mut W, run: &Timeline, origin: u64) -> io::Result<()> {
    let frames = run.frames();
    let (host, gpu) = (spread(frames.durations()), spread(frames.busy_times()));
    write!(out, "\"frameDurations\":{host},\"frameGpuTimes\":{gpu},")?;
    list(out, "frames", frames.all(), |out, frame| {
        let heaviest = frame.heaviest().map(|(name, _)| plain(name));
        write!(
            out,
            "[{},{},{},{},{},{}]",
            frame.index(),
            frame.start - origin,
            frame.end - origin,
            Nullable(frame.busy().map(|time| time.as_nanos())),
            u8::from(frame.is_partial()),
            Nullable(heaviest.as_deref().map(Str)),
        )
    })?;
    out.write_all(b",\n")
}

fn memory<W: Write>(out: &mut W, run: &Timeline) -> io::Result<()> {
    let mut labels = BTreeMap::<&str, [u64; 4]>::new();
    for event in &run.memory {
        let sums = labels.entry(&event.label).or_default();
        let at = if event.change == MemoryChange::Free { 2 } else { 0 };
        add(&mut sums[at], 1);
        add(&mut sums[at + 1], event.size);
    }
    list(out, "memory", labels, |out, (label, [allocations, allocated, frees, freed])| {
        write!(out, "[{},{allocations},{allocated},{frees},{freed}]", Str(&plain(label)))
    })?;
    out.write_all(b",\n")
}

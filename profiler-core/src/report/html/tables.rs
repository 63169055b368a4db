//! The page's data for its heading and small tables.

use std::io::{self, Write};

use super::list::list;
use super::rows;
use crate::Timeline;
use crate::report::activity::{DeviceActivity, activity_of, alignment};
use crate::report::commands::in_words;
use crate::report::counts::Counts;
use crate::report::frames::Frames;
use crate::report::gaps::paused;
use crate::report::grouping::DeviceSummary;
use crate::report::json::{Array, Float, Nullable, Object, Str, array, object};
use crate::report::memory::MemoryRow;
use crate::report::spread::Spread;
use crate::report::summary::Summary;
use crate::report::warnings::{coverage, details};
use crate::text::{Nanos, plain};

/// Writes members of the data object, each followed by a comma.
pub(super) fn write<W: Write>(
    out: &mut W,
    run: &Timeline,
    summary: &Summary,
    all_frames: &Frames,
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
    let activity = activity_of(run);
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
    frames(out, all_frames, origin)?;
    list(out, "pauses", paused(&run.pauses, &|_| true).iter(), |out, time| {
        write!(out, "[{},{}]", time.start - origin, time.end - origin)
    })?;
    let memory = array(&summary.memory, MemoryRow::json);
    writeln!(out, ",\"memory\":{memory},\"counts\":{},", counts(&summary.counts))
}

/// The tables of a counting run as text, or `null`.
fn counts(counts: &Counts) -> String {
    /// A page has no use for more rows of one table.
    const MOST_ROWS: usize = 200;
    let texts = |texts: &[String]| array(texts, |text| Str(text).to_string());
    let tables = array(&counts.tables(), |table| {
        object(&[
            ("heads", &array(table.heads, |head| Str(head).to_string())),
            ("words", &Array(table.words.iter())),
            ("rows", &array(&table.rows[..table.rows.len().min(MOST_ROWS)], |row| texts(row))),
            ("all", &table.rows.len()),
        ])
    });
    let all = object(&[("tables", &tables), ("notes", &texts(&counts.notes()))]);
    if counts.kernels().is_empty() { "null".into() } else { all }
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
    let verdict = times.verdict().map(ToString::to_string);
    let commands = Some(in_words(&times.commands)).filter(|text| watched && !text.is_empty());
    let [verdict, commands] = [&verdict, &commands].map(|text| Nullable(text.as_deref().map(Str)));
    write!(out, "\"verdict\":{verdict},\"commands\":{commands},")?;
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

fn frames<W: Write>(out: &mut W, frames: &Frames, origin: u64) -> io::Result<()> {
    let (host, gpu) = (spread(frames.durations()), spread(frames.busy_times()));
    write!(out, "\"frameDurations\":{host},\"frameGpuTimes\":{gpu},")?;
    list(out, "frames", frames.all(), |out, frame| {
        let heaviest = frame.heaviest().map(|(name, _)| plain(name));
        write!(
            out,
            "[{},{},{},{},{},{},{}]",
            frame.index(),
            frame.start - origin,
            frame.end - origin,
            Nullable(frame.busy().map(|time| time.as_nanos())),
            u8::from(frame.is_partial()),
            Nullable(heaviest.as_deref().map(Str)),
            frame.duration().as_nanos(),
        )
    })?;
    out.write_all(b",\n")
}

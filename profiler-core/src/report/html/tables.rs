//! The page's data for its heading and tables.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use super::list;
use crate::report::activity::alignment;
use crate::report::json::{Array, Float, Nullable, Object, Str};
use crate::report::warnings::details;
use crate::report::{DeviceActivity, DeviceSummary, Row, Spread, Summary};
use crate::text::{Nanos, plain};
use crate::timeline::MemoryChange;
use crate::timeline::histogram::Histogram;
use crate::timeline::stats::{Stats, add};
use crate::{SpanKind, Timeline};

/// The number of bars in a distribution.
const BINS: usize = 40;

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
            Str(loss.reason.remedy()),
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
    list(out, "gaps", activity.longest_gaps(), |out, gap| {
        let [before, after] = [gap.before(), gap.after()].map(|path| path.join(" › "));
        let (before, after) = (Str(&plain(&before)), Str(&plain(&after)));
        let (start, length) = (gap.start.saturating_sub(origin), gap.length);
        write!(
            out,
            "{{\"start\":{start},\"length\":{length},\"before\":{before},\"after\":{after}}}"
        )
    })?;
    out.write_all(b",\n")?;
    rows(out, times)?;
    out.write_all(b"}")
}

/// A run may have as many rows as spans, so nothing here is written twice: sites are listed apart,
/// and a flat row that repeats a row of the tree is just that row's index.
fn rows<'a, W: Write>(out: &mut W, times: &'a DeviceSummary) -> io::Result<()> {
    let key = |row: &'a Row| (row.kind(), row.name(), &row.path.site);
    let flat: HashMap<_, _> = times.flat.iter().map(key).zip(0..).collect();
    let mut only = vec![None; times.flat.len()];
    let mut sites = BTreeMap::new();
    for (index, row) in times.tree.iter().enumerate() {
        if let Some(&at) = flat.get(&key(row)).filter(|&&at| times.flat[at].calls() == row.calls())
        {
            only[at] = Some(index);
        }
        sites.extend(row.site().map(|site| (site, 0)));
    }
    sites.values_mut().zip(0..).for_each(|(number, index)| *number = index);
    list(out, "sites", sites.keys(), |out, site| {
        let (name, category) = (Str(site.name()), Nullable(site.category().map(Str)));
        let source = Str(&format!("{}:{}", site.file(), site.line()));
        write!(out, "{{\"name\":{name},\"source\":{source},\"category\":{category}}}")
    })?;
    let site = |row: &Row| row.site().and_then(|site| sites.get(site).copied());
    out.write_all(b",\n")?;
    list(out, "tree", &times.tree, |out, this| {
        let whole = flat.get(&key(this)).filter(|&&at| only[at].is_none());
        row(out, this, site(this), whole.map(|&at| at as u64))
    })?;
    out.write_all(b",\n")?;
    list(out, "flat", times.flat.iter().zip(&only), |out, (this, only)| match only {
        Some(index) => write!(out, "{index}"),
        None => row(out, this, site(this), None),
    })
}

/// What a row lacks is left out.
fn row(out: &mut impl Write, row: &Row, site: Option<u64>, flat: Option<u64>) -> io::Result<()> {
    let stats = &row.stats;
    write!(out, "{{\"name\":{},\"depth\":{}", Str(&plain(row.name())), row.depth)?;
    let timed = |time| (stats.timed > 0).then_some(time);
    let several = |time| (stats.samples > 1).then_some(time);
    let counts = [
        ("pass", (row.kind() == SpanKind::Pass).then_some(1)),
        ("site", site),
        ("flat", flat),
        ("calls", Some(stats.calls)),
        ("total", timed(row.total)),
        ("self", timed(stats.own)),
        ("mean", stats.mean()),
        ("median", stats.median().and_then(several)),
        ("p99", stats.percentile(99.0).and_then(several)),
        ("min", several(stats.min)),
        ("max", several(stats.max)),
        ("invocations", row.invocations()),
    ];
    for (key, count) in counts {
        count.map_or(Ok(()), |count| write!(out, ",\"{key}\":{count}"))?;
    }
    let rates = [
        ("bytes", row.bytes_per_second()),
        ("flops", row.flops_per_second()),
        ("elements", row.elements_per_second()),
        ("intensity", row.arithmetic_intensity()),
    ];
    for (key, rate) in rates {
        rate.map_or(Ok(()), |rate| write!(out, ",\"{key}\":{}", Float(rate)))?;
    }
    if !stats.not_measured.is_empty() || !stats.partial.is_empty() {
        let lost = row.not_measured().map(|(reason, count)| (reason, count, "not measured"));
        let lost = lost.chain(row.partial().map(|(reason, count)| (reason, count, "partial")));
        out.write_all(b",")?;
        list(out, "lost", lost, |out, (reason, count, how)| {
            write!(out, "[\"{}\",{count},\"{how}\"]", reason.key())
        })?;
    }
    if stats.samples > 1 {
        write!(out, ",\"bins\":{}", Array(bins(stats).iter()))?;
    }
    out.write_all(b"}")
}

/// Counts from the least time to the greatest, on a logarithmic scale.
fn bins(stats: &Stats) -> [u64; BINS] {
    let log = |time: u64| (time.max(1) as f64).ln();
    let (low, range) = (log(stats.min), log(stats.max) - log(stats.min));
    let evicted = stats.histogram.buckets.iter();
    let evicted = evicted.map(|&(bucket, count)| (Histogram::middle(bucket), count));
    let mut bins = [0; BINS];
    for (time, count) in evicted.chain(stats.exact.iter().map(|&time| (time, 1))) {
        let place = if range > 0.0 { (log(time) - low) / range } else { 0.5 };
        add(&mut bins[((place * BINS as f64) as usize).min(BINS - 1)], count);
    }
    bins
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

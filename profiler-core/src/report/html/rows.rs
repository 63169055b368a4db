//! The page's data for a device's call tree, flat table and kernels.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::list::list;
use crate::SpanKind;
use crate::platform::collections::Map;
use crate::report::commands::in_words;
use crate::report::grouping::DeviceSummary;
use crate::report::json::{Amounts, Array, Float, Nullable, Str};
use crate::report::row::Row;
use crate::text::plain;
use crate::timeline::histogram::Histogram;
use crate::timeline::stats::{Stats, add};

/// The number of bars in a distribution.
const BINS: usize = 40;

/// A row's indices into the page's other lists.
#[derive(Default)]
struct Links {
    site: Option<u64>,
    flat: Option<u64>,
    kernel: Option<u64>,
}

/// A run may have as many rows as spans, so nothing here is written twice: sites are listed apart,
/// and a flat row that repeats a row of the tree is just that row's index.
pub(super) fn write<W: Write>(out: &mut W, device: &DeviceSummary) -> io::Result<()> {
    let mut only = vec![None; device.flat.len()];
    for (index, row) in device.tree.iter().enumerate() {
        let flat = row.flat_row.map(|at| at as usize);
        if let Some(at) = flat.filter(|&at| device.flat[at].calls() == row.calls()) {
            only[at] = Some(index);
        }
    }
    let mut sites: BTreeMap<_, _> =
        device.tree.iter().filter_map(Row::site).map(|site| (site, 0)).collect();
    sites.values_mut().zip(0..).for_each(|(number, index)| *number = index);
    list(out, "sites", sites.keys(), |out, site| {
        let (name, category) = (Str(site.name()), Nullable(site.category().map(Str)));
        let source = Str(&format!("{}:{}", site.file(), site.line()));
        write!(out, "{{\"name\":{name},\"source\":{source},\"category\":{category}}}")
    })?;
    let sited = |row: &Row| Links {
        site: row.site().and_then(|site| sites.get(site).copied()),
        ..Links::default()
    };
    // The page keeps kernels and render pipelines in one list.
    let pipelines = || device.kernels.iter().chain(&device.pipelines);
    let kernels: Map<_, _> = pipelines().map(|row| row.path.identity()).zip(0..).collect();

    out.write_all(b",\n")?;
    list(out, "tree", &device.tree, |out, this| {
        let flat = this.flat_row.filter(|&at| only[at as usize].is_none()).map(u64::from);
        let kernel = kernels.get(&this.path.identity()).copied();
        row(out, device, this, Links { flat, kernel, ..sited(this) })
    })?;
    out.write_all(b",\n")?;
    list(out, "flat", device.flat.iter().zip(&only), |out, (this, only)| match only {
        Some(index) => write!(out, "{index}"),
        None => row(out, device, this, sited(this)),
    })?;
    out.write_all(b",\n")?;
    list(out, "kernels", pipelines(), |out, this| row(out, device, this, sited(this)))
}

/// What a row lacks is left out.
fn row(out: &mut impl Write, device: &DeviceSummary, row: &Row, links: Links) -> io::Result<()> {
    let stats = &row.stats;
    write!(out, "{{\"name\":{},\"depth\":{}", Str(&plain(row.display_name())), row.depth)?;
    if row.kind() != SpanKind::Function {
        write!(out, ",\"kind\":\"{}\"", row.kind().key())?;
    }
    let timed = |time| (stats.timed > 0).then_some(time);
    let spread = stats.range().filter(|_| stats.samples > 1 && stats.median().is_some());
    let counts = [
        ("site", links.site),
        ("flat", links.flat),
        ("kernel", links.kernel),
        ("partial", (!row.is_whole()).then_some(1)),
        ("calls", Some(stats.calls)),
        ("total", timed(row.total)),
        ("self", timed(stats.own)),
        ("mean", stats.mean()),
        ("min", spread.map(|(min, _)| min)),
        ("max", spread.map(|(_, max)| max)),
        ("workgroups", row.mean_workgroups()),
        ("host", row.host_time().map(|_| row.host_total)),
        ("fragments", row.fragments),
        ("invocations", row.invocations()),
    ];
    for (key, count) in counts {
        count.map_or(Ok(()), |count| write!(out, ",\"{key}\":{count}"))?;
    }
    for (key, time) in [("median", stats.median()), ("p99", stats.percentile(99.0))] {
        if time != stats.mean() {
            write!(out, ",\"{key}\":{}", Nullable(time))?;
        }
    }
    let rates = [
        ("bytes", row.bytes_per_second()),
        ("flops", row.flops_per_second()),
        ("elements", row.elements_per_second()),
        ("intensity", row.arithmetic_intensity()),
        ("overdraw", row.overdraw()),
    ];
    for (key, rate) in rates {
        rate.map_or(Ok(()), |rate| write!(out, ",\"{key}\":{}", Float(rate)))?;
    }
    let texts = [
        ("grid", if row.kind() == SpanKind::Kernel { row.dispatch_text() } else { String::new() }),
        ("shape", row.shape_text()),
        ("commands", if row.watched { in_words(row.commands()) } else { String::new() }),
    ];
    for (key, text) in texts.iter().filter(|(_, text)| !text.is_empty()) {
        write!(out, ",\"{key}\":{}", Str(text))?;
    }
    if row.kind() == SpanKind::Draw {
        write!(out, ",\"drawn\":{}", Amounts(row.metrics()))?;
    }
    if let Some(roof) = device.roof(row) {
        let (share, bound, note) =
            (Float(roof.share()), roof.bound(), Nullable(roof.note().map(Str)));
        write!(out, ",\"roof\":{{\"share\":{share},\"bound\":\"{bound}\",\"note\":{note}}}")?;
    }
    if !stats.not_measured.is_empty() || !stats.partial.is_empty() {
        let lost = row.not_measured().map(|(reason, count)| (reason, count, "not measured"));
        let lost = lost.chain(row.partial().map(|(reason, count)| (reason, count, "partial")));
        out.write_all(b",")?;
        list(out, "lost", lost, |out, (reason, count, how)| {
            write!(out, "[\"{}\",{count},\"{how}\"]", reason.key())
        })?;
    }
    if let Some(range) = spread {
        write!(out, ",\"bins\":{}", Array(bins(stats, range).iter()))?;
    }
    out.write_all(b"}")
}

/// Counts from the least time to the greatest, on a logarithmic scale.
fn bins(stats: &Stats, (min, max): (u64, u64)) -> [u64; BINS] {
    let log = |time: u64| (time.max(1) as f64).ln();
    let (low, range) = (log(min), log(max) - log(min));
    let evicted = stats.histogram.buckets.iter();
    let evicted = evicted.map(|&(bucket, count)| (Histogram::middle(bucket), count));
    let mut bins = [0; BINS];
    for (time, count) in evicted.chain(stats.exact.iter().map(|&time| (time, 1))) {
        let place = if range > 0.0 { (log(time) - low) / range } else { 0.5 };
        add(&mut bins[((place * BINS as f64) as usize).min(BINS - 1)], count);
    }
    bins
}

//! A summary as JSON, for scripts.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::time::Duration;

use super::findings::Finding;
use super::grouping::DeviceSummary;
use super::json::{Amounts, Float, Nullable, Str, array, object};
use super::memory::MemoryRow;
use super::row::Row;
use super::summary::{Summary, summarise};
use super::verdict::Verdict;
use crate::timeline::Loss;
use crate::{Reason, Site, SpanKind, Timeline};

pub(super) fn write(run: &Timeline, out: impl Write) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    writeln!(out, "{}", summary(&summarise(run).0))?;
    out.flush()
}

fn nanos(time: Option<Duration>) -> Nullable<u128> {
    Nullable(time.map(|time| time.as_nanos()))
}

fn float(value: Option<f64>) -> Nullable<Float> {
    Nullable(value.map(Float))
}

fn sides(size: Option<[u32; 3]>) -> Nullable<String> {
    Nullable(size.map(|[x, y, z]| format!("[{x},{y},{z}]")))
}

fn reasons(counts: &BTreeMap<Reason, u64>) -> String {
    let counts: Vec<_> =
        counts.iter().map(|(reason, count)| (reason.key(), count as &dyn Display)).collect();
    object(&counts)
}

fn summary(summary: &Summary) -> String {
    object(&[
        ("devices", &array(&summary.devices, device)),
        ("findings", &array(&summary.findings, Finding::json)),
        ("host", &summary.host.json()),
        ("memory", &array(&summary.memory, MemoryRow::json)),
        ("counts", &summary.counts.json()),
        ("losses", &array(&summary.losses, loss)),
        ("warnings", &array(&summary.warnings, |warning| Str(warning).to_string())),
    ])
}

fn loss(loss: &Loss) -> String {
    let Loss { reason, not_measured, partial, skipped, .. } = loss;
    object(&[
        ("reason", &Str(reason.key())),
        ("not_measured", not_measured),
        ("partial", partial),
        ("skipped", skipped),
        ("fault", &reason.is_fault()),
        ("cause", &Str(&reason.to_string())),
        ("remedy", &Str(loss.remedy())),
    ])
}

fn device(device: &DeviceSummary) -> String {
    let info = &device.info;
    object(&[
        ("adapter", &Str(&info.adapter)),
        ("driver", &Str(&info.driver)),
        ("backend", &Str(&info.backend)),
        ("wgpu_version", &info.wgpu_version),
        ("watched", &info.watched),
        ("counting", &info.counting),
        ("resolution_ns", &nanos(info.resolution)),
        ("stamp_cost_ns", &nanos(info.stamp_cost)),
        ("busy_ns", &nanos(device.busy())),
        ("verdict", &Nullable(device.verdict().map(Verdict::json))),
        ("commands", &Amounts(&device.commands)),
        ("roofline", &device.roofline_json()),
        ("tree", &array(&device.tree, row)),
        ("flat", &array(&device.flat, row)),
        ("kernels", &array(&device.kernels, row)),
        ("kernels_by_size", &array(&device.kernels_by_size, row)),
        ("pipelines", &array(&device.pipelines, row)),
    ])
}

fn row(row: &Row) -> String {
    let of_kernel: &[(&str, &dyn Display)] = &[
        ("indirect", &row.indirect()),
        ("workgroups", &Nullable(row.workgroups())),
        ("dispatch_size", &sides(row.dispatch_size())),
        ("workgroup_size", &sides(row.workgroup_size())),
    ];
    let of_drawing: &[(&str, &dyn Display)] = &[
        ("target", &sides(row.target())),
        ("metrics", &Amounts(row.metrics())),
        ("overdraw", &float(row.overdraw())),
    ];
    let of_kind = match row.kind() {
        SpanKind::Kernel => of_kernel,
        SpanKind::Pass | SpanKind::Draw => of_drawing,
        _ => &[],
    };
    let of_all: &[(&str, &dyn Display)] = &[
        ("kind", &Str(row.kind().key())),
        ("name", &Str(row.display_name())),
        ("depth", &row.depth()),
        ("module", &Nullable(row.site().map(Site::module).map(Str))),
        ("file", &Nullable(row.site().map(Site::file).map(Str))),
        ("line", &Nullable(row.site().map(Site::line))),
        ("calls", &row.calls()),
        ("total_ns", &nanos(row.total())),
        ("whole", &row.is_whole()),
        ("self_ns", &nanos(row.self_time())),
        ("mean_ns", &nanos(row.mean())),
        ("median_ns", &nanos(row.median())),
        ("p99_ns", &nanos(row.p99())),
        ("host_ns", &nanos(row.host_time())),
        ("share", &float(row.share())),
        ("bytes", &Nullable(row.bytes())),
        ("bytes_per_second", &float(row.bytes_per_second())),
        ("flops_per_second", &float(row.flops_per_second())),
        ("elements_per_second", &float(row.elements_per_second())),
        ("commands", &Amounts(row.commands())),
        ("not_measured", &reasons(&row.stats.not_measured)),
        ("partial", &reasons(&row.stats.partial)),
    ];
    object(&[of_all, of_kind].concat())
}

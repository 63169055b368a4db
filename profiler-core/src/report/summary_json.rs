//! A summary as JSON, for scripts.

use std::fmt::{self, Display, Formatter};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::Duration;

use super::grouping::DeviceSummary;
use super::json::{Array, Float, Nullable, Str};
use super::row::Row;
use super::summary::Summary;
use crate::timeline::Loss;
use crate::{Reason, Site, SpanKind, Timeline};

impl Timeline {
    /// Writes the [summary](Self::summary) as JSON, with every row. Times are nanoseconds, and what
    /// was not measured is `null`.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn write_json(&self, path: impl AsRef<Path>) -> io::Result<()> {
        crate::platform::files::replace(path.as_ref(), |file| self.write_json_to(file))
    }

    /// As [`write_json`](Self::write_json), to any writer. It does its own buffering.
    ///
    /// # Errors
    /// If the writer fails.
    pub fn write_json_to(&self, out: impl Write) -> io::Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        writeln!(out, "{}", Json(&self.summary()))?;
        out.flush()
    }
}

struct Json<'a, T>(&'a T);

/// Writes `"key":value` for each of `members`, with commas between.
fn members(f: &mut Formatter<'_>, members: &[(&str, &dyn Display)]) -> fmt::Result {
    members.iter().enumerate().try_for_each(|(index, (key, value))| {
        write!(f, "{}\"{key}\":{value}", if index == 0 { "" } else { "," })
    })
}

fn object(f: &mut Formatter<'_>, all: &[(&str, &dyn Display)]) -> fmt::Result {
    f.write_str("{")?;
    members(f, all)?;
    f.write_str("}\n")
}

fn nanos(time: Option<Duration>) -> impl Display {
    Nullable(time.map(|time| time.as_nanos()))
}

fn float(value: Option<f64>) -> impl Display {
    Nullable(value.map(Float))
}

fn counts(counts: impl Iterator<Item = (Reason, u64)>) -> String {
    let counts: Vec<_> =
        counts.map(|(reason, count)| format!("\"{}\":{count}", reason.key())).collect();
    format!("{{{}}}", counts.join(","))
}

impl Display for Json<'_, Summary> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let summary = self.0;
        object(
            f,
            &[
                ("devices", &Array(summary.devices.iter().map(Json))),
                ("findings", &Array(summary.findings.iter().map(|finding| finding.json()))),
                ("host", &summary.host.json()),
                ("losses", &Array(summary.losses.iter().map(Json))),
                ("warnings", &Array(summary.warnings.iter().map(|warning| Str(warning)))),
            ],
        )
    }
}

impl Display for Json<'_, Loss> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Loss { reason, not_measured, partial, skipped, .. } = self.0;
        object(
            f,
            &[
                ("reason", &Str(reason.key())),
                ("not_measured", not_measured),
                ("partial", partial),
                ("skipped", skipped),
                ("fault", &reason.is_fault()),
                ("cause", &Str(&reason.to_string())),
                ("remedy", &Str(self.0.remedy())),
            ],
        )
    }
}

impl Display for Json<'_, DeviceSummary> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (device, info) = (self.0, &self.0.info);
        object(
            f,
            &[
                ("adapter", &Str(&info.adapter)),
                ("driver", &Str(&info.driver)),
                ("backend", &Str(&info.backend)),
                ("wgpu_version", &info.wgpu_version),
                ("watched", &info.watched),
                ("resolution_ns", &nanos(info.resolution)),
                ("stamp_cost_ns", &nanos(info.stamp_cost)),
                ("busy_ns", &nanos(device.busy())),
                ("roofline", &device.roofline_json()),
                ("tree", &Array(device.tree.iter().map(Json))),
                ("flat", &Array(device.flat.iter().map(Json))),
                ("kernels", &Array(device.kernels.iter().map(Json))),
                ("kernels_by_size", &Array(device.kernels_by_size.iter().map(Json))),
            ],
        )
    }
}

impl Display for Json<'_, Row> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let row = self.0;
        f.write_str("{")?;
        if row.kind() == SpanKind::Kernel {
            members(
                f,
                &[
                    ("indirect", &row.indirect()),
                    ("workgroups", &Nullable(row.workgroups())),
                    (
                        "dispatch_size",
                        &Nullable(row.dispatch_size().map(|size| Array(size.into_iter()))),
                    ),
                ],
            )?;
            f.write_str(",")?;
        }
        members(
            f,
            &[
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
                ("share", &float(row.share())),
                ("bytes", &Nullable(row.bytes())),
                ("bytes_per_second", &float(row.bytes_per_second())),
                ("flops_per_second", &float(row.flops_per_second())),
                ("elements_per_second", &float(row.elements_per_second())),
                ("not_measured", &counts(row.not_measured())),
                ("partial", &counts(row.partial())),
            ],
        )?;
        f.write_str("}\n")
    }
}

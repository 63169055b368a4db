//! Gives a row its place under the roofline.

use super::baseline::Benchmark;
use super::row::Row;
use super::series::{RowKind, Series};
use crate::timeline::Metric;

/// Sets the row's time now against the bytes and flops that `series` declared or was counted to have.
pub(super) fn place(row: &mut Row, benchmark: &Benchmark, series: Option<&Series>) {
    let (Some(series), Some(conditions), Some(now)) = (series, &benchmark.conditions, &row.now)
    else {
        return;
    };
    let note = if let Some([bytes, flops]) = counted(benchmark, series) {
        row.roof = conditions.roof(Some(bytes), Some(flops), now.nanoseconds * now.presence);
        let note =
            "above the roof: a cache holds the data, or the driver's compiler saves operations";
        row.roof.filter(|roof| roof.share() > 1.0).map(|_| note)
    } else {
        row.roof = conditions.roof(series.bytes, series.flops, now.nanoseconds);
        row.roof.and_then(|roof| roof.note())
    };
    row.notes.extend(note.map(String::from));
}

/// The bytes and flops of a kernel on a real GPU, in the average iteration.
fn counted(benchmark: &Benchmark, series: &Series) -> Option<[f64; 2]> {
    let iterations = benchmark.counted_iterations().filter(|_| !benchmark.is_on_software())?;
    let shader = series.counts.as_ref()?.shaders.first()?;
    let amounts = [shader.memory_bytes, shader.totals.get(Metric::Flops)];
    (series.kind == RowKind::Kernel && shader.doubt.is_none())
        .then(|| amounts.map(|amount| amount as f64 / iterations as f64))
}

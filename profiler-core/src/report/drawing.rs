//! The tables of render passes and render pipelines.

use super::commands::{cell, count};
use super::row::Row;
use crate::text::{self, Cell, Table};
use crate::timeline::Metric;
use crate::timeline::stats::Size;

/// Such as `64`, `8×8` or `4×4×4`.
pub(super) fn sides(size: [u32; 3]) -> String {
    match size {
        [x, 1, 1] => count(x.into()),
        [x, y, 1] => format!("{x}×{y}"),
        [x, y, z] => format!("{x}×{y}×{z}"),
    }
}

impl Row {
    /// A render pass's target, such as `1920×1080, 4 samples`, or a kernel's workgroup size.
    pub(super) fn shape_text(&self) -> String {
        match (self.stats.shape, self.target()) {
            (None, _) => String::new(),
            (_, Some([width, height, 1])) => format!("{width}×{height}"),
            (_, Some([width, height, samples])) => format!("{width}×{height}, {samples} samples"),
            (Some(Size::Direct(size)), None) => sides(size),
            (Some(_), None) => "various".into(),
        }
    }

    /// The workgroups of one of a kernel's dispatches: its size where all have the same, and
    /// otherwise their mean.
    pub(super) fn dispatch_text(&self) -> String {
        match (self.dispatch_size(), self.mean_workgroups()) {
            (Some(size), _) => sides(size),
            (_, None) => "indirect".into(),
            (_, Some(mean)) if self.workgroups().is_none() => {
                format!("mean {} or indirect", count(mean))
            }
            (_, Some(mean)) => format!("mean {}", count(mean)),
        }
    }

    /// Over the dispatches whose size is known.
    pub(super) fn mean_workgroups(&self) -> Option<u64> {
        let unknown = if self.workgroups().is_some() { 0 } else { self.indirect() };
        let known = self.calls().saturating_sub(unknown);
        self.metrics().get(Metric::Workgroups)?.saturating_add(known / 2).checked_div(known)
    }

    fn overdraw_text(&self) -> String {
        self.overdraw().map(text::figures).unwrap_or_default()
    }
}

/// `name_and_times` gives a row's name, total and share.
type NameAndTimes<'a> = &'a dyn Fn(&Row) -> (Cell, String, String);

pub(super) fn pass_table(passes: &[&Row], name_and_times: NameAndTimes<'_>) -> Table {
    let mut table =
        Table::new(["render pass", "target", "draws", "total", "share", "fragments", "overdraw"]);
    for row in passes {
        let (name, total, share) = name_and_times(row);
        let (draws, fragments) =
            (cell(row.commands(), Metric::Draws, count), row.fragments.map(count));
        table.named_row(
            name,
            [
                row.shape_text(),
                draws,
                total,
                share,
                fragments.unwrap_or_default(),
                row.overdraw_text(),
            ],
        );
    }
    table
}

pub(super) fn pipeline_table(pipelines: &[Row], name_and_times: NameAndTimes<'_>) -> Table {
    use Metric::{Draws, Fragments, Instances, Primitives, VertexInvocations, Vertices};
    let heads = [
        "draws",
        "instances",
        "vertices",
        "total",
        "share",
        "shaded",
        "primitives",
        "fragments",
        "overdraw",
    ];
    let mut table = Table::new(["render pipeline"].into_iter().chain(heads));
    for row in pipelines {
        let (name, total, share) = name_and_times(row);
        let [draws, instances, vertices, shaded, primitives, fragments] =
            [Draws, Instances, Vertices, VertexInvocations, Primitives, Fragments]
                .map(|metric| cell(row.metrics(), metric, count));
        table.named_row(
            name,
            [
                draws,
                instances,
                vertices,
                total,
                share,
                shaded,
                primitives,
                fragments,
                row.overdraw_text(),
            ],
        );
    }
    table
}

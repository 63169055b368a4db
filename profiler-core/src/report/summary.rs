//! The statistics of a whole run, and the choice of what to display.

use std::time::Duration;

use super::counts::{Counts, counts_of};
use super::findings::{Finding, device_runs, findings_of};
use super::grouping::{DeviceSummary, Grouped, group};
use super::hints::setup_notes;
use super::host::HostSummary;
use super::memory::{self, MemoryRow};
use super::row::Row;
use super::verdict::Verdict;
use super::warnings::slow_first_calls;
use super::warnings::warnings_with;
use crate::platform::collections::Set;
use crate::timeline::Loss;
use crate::{Site, SpanKind, Timeline};

/// The rows of a table in a full summary.
pub(super) const FULL_ROWS: usize = 200;

/// Which tables a [`Summary`] displays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// The call tree and the kernels, and the flat table where it adds rows of the tree up.
    #[default]
    Auto,
    /// The call tree.
    Tree,
    /// The flat table and the kernels.
    Flat,
    /// The call tree, the flat table and the kernels.
    Both,
    /// The kernels.
    Kernels,
}

/// Statistics for each function, pass and kernel of a [`Timeline`]. It displays as tables.
///
/// A text that would not fit one screen keeps only the heaviest rows: see [`full`](Self::full).
/// Names are whole unless a width is given, as in `{summary:80}` or by a terminal's `COLUMNS`.
#[derive(Clone, Debug)]
pub struct Summary {
    pub(crate) devices: Vec<DeviceSummary>,
    pub(crate) losses: Vec<Loss>,
    pub(crate) warnings: Vec<String>,
    pub(crate) host: HostSummary,
    pub(crate) memory: Vec<MemoryRow>,
    pub(crate) counts: Counts,
    pub(crate) findings: Vec<Finding>,
    pub(crate) pooled_sites: Vec<Site>,
    pub(crate) layout: Layout,
    /// `None` where the text is shortened if it would not fit one screen.
    pub(crate) max_rows: Option<usize>,
    pub(crate) list_never_ran: bool,
    pub(crate) split_by_size: bool,
    /// The command that profiles the program again, if it was `cargo gpu-profile`.
    pub(crate) rerun: Option<String>,
}

impl Summary {
    /// One part for each device, in the order of [`Timeline::devices`].
    #[must_use]
    pub fn devices(&self) -> &[DeviceSummary] {
        &self.devices
    }

    /// The [call tree](DeviceSummary::tree) of each device in turn.
    pub fn tree(&self) -> impl Iterator<Item = &Row> {
        self.devices.iter().flat_map(|device| &device.tree)
    }

    /// The [flat table](DeviceSummary::flat) of each device in turn.
    pub fn flat(&self) -> impl Iterator<Item = &Row> {
        self.devices.iter().flat_map(|device| &device.flat)
    }

    /// The [kernel table](DeviceSummary::kernels) of each device in turn, with a row for each
    /// dispatch size if [`split_by_size`](Self::split_by_size) asked for that.
    pub fn kernels(&self) -> impl Iterator<Item = &Row> {
        self.devices.iter().flat_map(|device| self.kernels_of(device))
    }

    pub(crate) fn kernels_of<'a>(&self, device: &'a DeviceSummary) -> &'a [Row] {
        if self.split_by_size { &device.kernels_by_size } else { &device.kernels }
    }

    /// The first row of the [kernels](Self::kernels) with this name or [display name](Row::display_name).
    #[must_use]
    pub fn kernel(&self, name: &str) -> Option<&Row> {
        self.kernels().find(|row| row.is_named(SpanKind::Kernel, name))
    }

    /// The [render pipelines](DeviceSummary::pipelines) of each device in turn.
    pub fn pipelines(&self) -> impl Iterator<Item = &Row> {
        self.devices.iter().flat_map(|device| &device.pipelines)
    }

    /// The first row of the [render pipelines](Self::pipelines) with this name or display name.
    #[must_use]
    pub fn pipeline(&self, name: &str) -> Option<&Row> {
        self.pipelines().find(|row| row.is_named(SpanKind::Draw, name))
    }

    /// The [verdict](DeviceSummary::verdict) of the first device that has one.
    #[must_use]
    pub fn verdict(&self) -> Option<&Verdict> {
        self.devices.iter().find_map(DeviceSummary::verdict)
    }

    /// Live and peak GPU memory by label and function, the highest peak first. The
    /// [host's notes](HostSummary::notes) say whether it is exact, sampled or unknown.
    #[must_use]
    pub fn memory(&self) -> &[MemoryRow] {
        &self.memory
    }

    /// The timeline's [shader counts](Timeline::counts).
    #[must_use]
    pub fn counts(&self) -> &Counts {
        &self.counts
    }

    /// The first flat row of a function with this name or [display name](Row::display_name).
    #[must_use]
    pub fn function(&self, name: &str) -> Option<&Row> {
        self.flat().find(|row| row.is_named(SpanKind::Function, name))
    }

    /// The first flat row of a pass with this label.
    #[must_use]
    pub fn pass(&self, label: &str) -> Option<&Row> {
        self.flat().find(|row| row.is_named(SpanKind::Pass, label))
    }

    /// The sum of the devices' [busy times](DeviceSummary::busy). `None` if nothing was measured.
    #[must_use]
    pub fn busy(&self) -> Option<Duration> {
        self.devices.iter().filter_map(DeviceSummary::busy).reduce(Duration::saturating_add)
    }

    /// What the host spent on watched devices, and what it created on them.
    #[must_use]
    pub fn host(&self) -> &HostSummary {
        &self.host
    }

    /// The timeline's [findings](Timeline::findings), with which the summary's text ends.
    #[must_use]
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// The [sites](crate::sites) of this program that left no span.
    #[must_use]
    pub fn never_ran(&self) -> Vec<&'static Site> {
        self.without_a_span(crate::sites())
    }

    pub(crate) fn without_a_span<'a>(&self, sites: Vec<&'a Site>) -> Vec<&'a Site> {
        let ran: Set<_> = self.tree().filter_map(Row::site).chain(&self.pooled_sites).collect();
        sites.into_iter().filter(|site| !ran.contains(site)).collect()
    }

    /// Chooses the tables to display.
    #[must_use]
    pub fn layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// Displays at most this many rows of a table, those with the most time.
    #[must_use]
    pub fn max_rows(self, max_rows: usize) -> Self {
        Self { max_rows: Some(max_rows), ..self }
    }

    /// Displays every table with up to 200 rows, even where that takes more than one screen. So do
    /// `{summary:#}` and `GPU_PROFILE_FULL_SUMMARY=on`.
    #[must_use]
    pub fn full(self) -> Self {
        Self { max_rows: self.max_rows.or(Some(FULL_ROWS)), ..self }
    }

    /// Whether a kernel gets a row for each size of dispatch. Indirect dispatches share one.
    #[must_use]
    pub fn split_by_size(self, split_by_size: bool) -> Self {
        Self { split_by_size, ..self }
    }

    /// Whether to display the sites that [never ran](Self::never_ran).
    #[must_use]
    pub fn list_never_ran(self, list_never_ran: bool) -> Self {
        Self { list_never_ran, ..self }
    }
}

/// The summary, and for each span the index of its row in its device's call tree.
pub(super) fn summarise(run: &Timeline) -> (Summary, Vec<u32>) {
    let Grouped { mut devices, rows, totals } = group(run);
    let runs = device_runs(run);
    let findings = findings_of(run, &runs);
    for (device, own) in devices.iter_mut().zip(&runs).filter(|(device, _)| !device.info.counting) {
        device.verdict = Verdict::of(own, &findings);
    }
    let mut warnings = warnings_with(run, &|index| {
        let device = &devices[index];
        let stamped =
            |rows: &[Row]| rows.iter().map(|row| row.stats.stamped).fold(0, u64::saturating_add);
        ([stamped(&device.kernels), stamped(&device.pipelines)], Some(device))
    });
    for device in devices.iter().filter(|device| !device.info.counting) {
        warnings.extend(slow_first_calls(&device.tree));
        for note in setup_notes(device) {
            warnings.extend((!warnings.contains(&note)).then_some(note));
        }
    }
    let [memory_in_all, memory] = memory::rows(run, &totals);
    let summary = Summary {
        devices,
        losses: run.losses(),
        warnings,
        host: HostSummary::of(run, &totals, &memory_in_all),
        memory,
        counts: counts_of(run),
        findings,
        pooled_sites: totals.pooled_sites.into_iter().collect(),
        layout: Layout::Auto,
        max_rows: None,
        list_never_ran: false,
        split_by_size: false,
        rerun: None,
    };
    (summary, rows)
}

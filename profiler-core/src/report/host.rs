//! What the host spent on a watched device: by kind of call, by function, and what it created.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use super::function::Function;
use super::json::{Array, Nullable, Str};
use super::memory::MemoryRow;
use crate::text::{self, Cell, Count, Nanos, Table, bytes, counted};
use crate::timeline::host_totals::HostSum;
use crate::timeline::order::largest_first;
use crate::timeline::totals::Totals;
use crate::timeline::{HostKind, Site, Timeline};

/// So many functions are displayed under a kind of call, and so many buffers and textures.
const FUNCTIONS: usize = 3;
const CREATED: usize = 5;
/// The series in which the sampler has the bytes of wgpu's allocator.
const ALLOCATED: &str = "GPU memory allocated";

/// The host's calls to watched devices, added up. It displays as tables, or as nothing if it is empty.
#[derive(Clone, Debug, Default)]
pub struct HostSummary {
    by_kind: Vec<HostRow>,
    by_function: Vec<HostRow>,
    created: Vec<HostRow>,
    notes: Vec<String>,
}

/// The host's calls of one kind that have in common what their table groups by.
#[derive(Clone, Debug)]
pub struct HostRow {
    kind: HostKind,
    function: Option<Function>,
    label: Option<Box<str>>,
    size: Option<u64>,
    sum: HostSum,
}

impl HostRow {
    /// What the calls were.
    #[must_use]
    pub fn kind(&self) -> HostKind {
        self.kind
    }

    /// The annotated function that made them. `None` outside any, and in the table by kind.
    #[must_use]
    pub fn function(&self) -> Option<&str> {
        Some(&self.function.as_ref()?.name)
    }

    /// Where that function stands in the source.
    #[must_use]
    pub fn site(&self) -> Option<&Site> {
        Some(&self.function.as_ref()?.site)
    }

    /// The label of the buffers or textures, in the table of what was created.
    #[must_use]
    pub fn label(&self) -> Option<&str> {
        self.label.as_deref()
    }

    /// The size of each in bytes, in the table of what was created.
    #[must_use]
    pub fn size(&self) -> Option<u64> {
        self.size
    }

    /// How many calls there were.
    #[must_use]
    pub fn calls(&self) -> u64 {
        self.sum.calls
    }

    /// The sum of their times, without the callbacks that they ran. Mappings overlap each other and other calls.
    #[must_use]
    pub fn total(&self) -> Duration {
        Duration::from_nanos(self.sum.total)
    }

    /// The time of the longest.
    #[must_use]
    pub fn max(&self) -> Duration {
        Duration::from_nanos(self.sum.max)
    }

    /// The bytes that they wrote, mapped or created, for the kinds that have any.
    #[must_use]
    pub fn bytes(&self) -> Option<u64> {
        (self.sum.bytes > 0).then_some(self.sum.bytes)
    }

    /// How many of the calls had a size that is unknown, and so is missing from the bytes.
    #[must_use]
    pub fn unknown_sizes(&self) -> u64 {
        self.sum.sizeless
    }

    fn caller(&self) -> &str {
        self.function().unwrap_or("(no function)")
    }

    fn figures(&self) -> [String; 5] {
        let HostSum { calls, total, max, .. } = self.sum;
        let [total, mean, max] = [total, total / calls, max].map(|time| Nanos(time).to_string());
        [Count(calls).to_string(), total, mean, max, bytes_of(&self.sum)]
    }

    fn json(&self) -> String {
        format!(
            "{{\"kind\":{},\"function\":{},\"file\":{},\"line\":{},\"label\":{},\"size\":{},\
             \"calls\":{},\"total_ns\":{},\"max_ns\":{},\"bytes\":{},\"unknown_sizes\":{}}}",
            Str(self.kind.key()),
            Nullable(self.function().map(Str)),
            Nullable(self.site().map(|site| Str(site.file()))),
            Nullable(self.site().map(Site::line)),
            Nullable(self.label().map(Str)),
            Nullable(self.size),
            self.sum.calls,
            self.sum.total,
            self.sum.max,
            Nullable(self.bytes()),
            self.sum.sizeless,
        )
    }
}

impl HostKind {
    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Submit => "submit",
            Self::Wait => "wait in poll",
            Self::Map => "map, until ready",
            Self::Surface => "wait for surface",
            Self::WriteBuffer => "write buffer",
            Self::WriteTexture => "write texture",
            Self::Shader => "create shader",
            Self::Pipeline => "create pipeline",
            Self::Buffer => "create buffer",
            Self::Texture => "create texture",
            Self::WriteMapped => "write mapped buffer",
            Self::BindGroup => "create bind group",
            Self::Layout => "create layout",
            Self::Sampler => "create sampler",
            Self::View => "create view",
            Self::Finish => "finish encoder",
            Self::Spin => "spin on poll",
            Self::Callback => "run callback",
        }
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Detail {
    Kind,
    Function,
    Label,
}

/// The rows of one table, the most time first.
fn rows(timeline: &Timeline, totals: &Totals, detail: Detail) -> Vec<HostRow> {
    let mut rows = BTreeMap::new();
    for (key, sum) in &totals.host.sums {
        if detail == Detail::Label && !key.kind.is_allocation() {
            continue;
        }
        let path = key.row.filter(|_| detail >= Detail::Function);
        let function = path.and_then(|row| totals.nodes[row as usize].place.path.function());
        let is_labelled = detail == Detail::Label;
        let label = key.label.as_deref().filter(|_| is_labelled);
        let size = Some(key.size).filter(|&size| is_labelled && size > 0);
        let row = rows.entry((key.kind, function.map(|path| path.identity()), label, size));
        let row = row.or_insert_with(|| HostRow {
            kind: key.kind,
            function: function.map(|path| Function::new(timeline, path)),
            label: label.map(Into::into),
            size,
            sum: HostSum::default(),
        });
        row.sum.merge(sum);
    }
    let mut rows: Vec<_> = rows.into_values().collect();
    let weight =
        |row: &HostRow| if detail == Detail::Label { row.sum.bytes } else { row.sum.total };
    largest_first(&mut rows, &|row| weight(row).into());
    rows
}

/// The bytes of `sum`, with `≥` where some sizes are unknown.
fn bytes_of(sum: &HostSum) -> String {
    match (sum.bytes, sum.sizeless) {
        (0, 0) => String::new(),
        (0, _) => "unknown".into(),
        (known, 0) => bytes(known),
        (known, _) => format!("≥ {}", bytes(known)),
    }
}

impl HostSummary {
    pub(super) fn of(timeline: &Timeline, totals: &Totals, memory: &[MemoryRow]) -> Self {
        let [by_kind, by_function, created] = [Detail::Kind, Detail::Function, Detail::Label]
            .map(|detail| rows(timeline, totals, detail));
        let mut notes = Vec::new();
        if !created.is_empty() || !memory.is_empty() {
            notes.push(in_use(timeline, memory));
        }
        if timeline.totals.host_spans > timeline.totals.host.calls() {
            notes.push("The host's tables and the counts cover only the newest calls.".into());
        }
        Self { by_kind, by_function, created, notes }
    }

    /// A row for each kind of call, the most time first.
    #[must_use]
    pub fn by_kind(&self) -> &[HostRow] {
        &self.by_kind
    }

    /// A row for each kind of call and the function that made it, the most time first.
    #[must_use]
    pub fn by_function(&self) -> &[HostRow] {
        &self.by_function
    }

    /// The buffers and textures that were created, by label, size and function; the most bytes
    /// first. These need not have been alive together.
    #[must_use]
    pub fn created(&self) -> &[HostRow] {
        &self.created
    }

    /// Sentences on what the figures cover, with live and peak memory where that was sampled.
    #[must_use]
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// An object with all of the above.
    pub(crate) fn json(&self) -> String {
        let [kinds, functions, created] = [&self.by_kind, &self.by_function, &self.created]
            .map(|rows| Array(rows.iter().map(HostRow::json)));
        let notes = Array(self.notes.iter().map(|note| Str(note)));
        format!(
            "{{\"by_kind\":{kinds},\"by_function\":{functions},\"created\":{created},\"notes\":{notes}}}"
        )
    }

    /// With `most_kinds` it has so many rows, each with the function that has the most of its time.
    fn calls_table(&self, most_kinds: Option<usize>) -> Table {
        let mut table = Table::new(["host", "calls", "total", "mean", "max", "bytes"]);
        for kind in self.by_kind.iter().take(most_kinds.unwrap_or(usize::MAX)) {
            let rows: Vec<_> =
                self.by_function.iter().filter(|row| row.kind == kind.kind).collect();
            let title = kind.kind.title();
            if let [only] = rows[..] {
                let within = only.function().map(|name| format!(" in {name}")).unwrap_or_default();
                table.named_row(Cell { before: title.into(), ..within.into() }, only.figures());
                continue;
            }
            if most_kinds.is_some() {
                let most = rows.first().filter(|row| row.sum.total > kind.sum.total / 2);
                let within =
                    most.and_then(|row| row.function()).map(|name| format!(", mostly in {name}"));
                table.named_row(
                    Cell { before: title.into(), ..within.unwrap_or_default().into() },
                    kind.figures(),
                );
                continue;
            }
            table.named_row(title, kind.figures());
            for (index, row) in rows.iter().enumerate().take(FUNCTIONS) {
                let before = if index + 1 < rows.len() { "├ " } else { "└ " }.into();
                table.named_row(Cell { before, ..row.caller().into() }, row.figures());
            }
            if rows.len() > FUNCTIONS {
                table.row([format!(
                    "└ … and {}",
                    counted((rows.len() - FUNCTIONS) as u64, "more function")
                )]);
            }
        }
        table
    }

    fn created_table(&self) -> Table {
        let mut table = Table::new(["created", "in", "count", "size", "bytes"]).names(2);
        for row in self.created.iter().take(CREATED) {
            let before = if row.kind == HostKind::Buffer { "buffer " } else { "texture " }.into();
            let (size, all) = (row.size.map_or("-".into(), bytes), bytes_of(&row.sum));
            let name = Cell { before, ..row.label().unwrap_or("(no label)").into() };
            table.named_row(name, [row.caller().into(), Count(row.calls()).to_string(), size, all]);
        }
        if let Some(rest @ [_, ..]) = self.created.get(CREATED..) {
            let mut sum = HostSum::default();
            rest.iter().for_each(|row| sum.merge(&row.sum));
            table.named_row("all others", ["", &Count(sum.calls).to_string(), "", &bytes_of(&sum)]);
        }
        table
    }
}

/// What is known of the memory in use. `memory` has a row for each device with memory events.
fn in_use(timeline: &Timeline, memory: &[MemoryRow]) -> String {
    let exact = memory.iter().filter_map(|row| {
        let device = row.device.filter(|&device| timeline.devices[device].info.exact_memory)?;
        let on = if timeline.devices.len() > 1 { format!(" on {}", timeline.device_name(device)) } else { String::new() };
        let [live, peak] = row.sizes();
        Some(format!("Buffers and textures made in this run{on}: {peak} at the peak, and {live} live at the end."))
    });
    let mut sentences: Vec<_> = exact.collect();
    let is_sampled = timeline.resources.iter().any(|series| series.name == ALLOCATED);
    if sentences.is_empty() {
        return format!("These are bytes created, since frees are not seen. {}", sampled(timeline));
    }
    sentences.extend(is_sampled.then(|| sampled(timeline)));
    sentences.join(" ")
}

/// What the sampling of memory knows.
fn sampled(timeline: &Timeline) -> String {
    let series = timeline.resources.iter().filter(|series| series.name == ALLOCATED);
    let sentences = series.map(|series| {
        let device = series.device_index(timeline).filter(|_| timeline.devices.len() > 1);
        let on =
            device.map(|index| format!(" on {}", timeline.device_name(index))).unwrap_or_default();
        let Some(&(_, last)) = series.samples.last() else {
            let why = series.unavailable().unwrap_or("it was not sampled in this time");
            return format!("Memory in use{on} is unknown: {why}.");
        };
        let peak = series.samples.iter().map(|sample| sample.1).fold(0.0, f64::max);
        let (peak, last) = (bytes(peak as u64), bytes(last as u64));
        format!("In use{on}, as sampled: {peak} at the peak and {last} at the end.")
    });
    let otherwise = if timeline.devices.iter().any(|device| device.info.backend == "webgpu") {
        "The browser offers no live or peak bytes."
    } else {
        "For live and peak bytes, set GPU_PROFILE_RESOURCES=10ms."
    };
    sentences.reduce(|all, next| format!("{all} {next}")).unwrap_or_else(|| otherwise.into())
}

impl HostSummary {
    /// With `most_kinds`, writes only so many kinds of call, and not what was created.
    pub(super) fn write(&self, f: &mut Formatter<'_>, most_kinds: Option<usize>) -> fmt::Result {
        self.calls_table(most_kinds).write_after_gap(f, 0)?;
        if most_kinds.is_none() {
            self.created_table().write_after_gap(f, 0)?;
        }
        self.notes.iter().try_for_each(|note| text::wrap(f, "", note))
    }
}

impl Display for HostSummary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write(f, None)
    }
}

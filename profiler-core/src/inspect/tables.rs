//! The cells and sentences that the text and the page share, as plain text that is not yet escaped.

use super::findings::{active, over};
use super::inspection::{
    Agreement, Change, Check, Experiment, Finding, Inspection, Line, Roofline, Time,
};
use crate::shader::work;
use crate::text::{Count, Nanos, bytes, figures, percent, si};
use crate::timeline::{Metric, Metrics};

pub(super) const LINE_HEADINGS: [&str; 8] =
    ["work", "flops", "bytes", "sectors", "banks", "lanes", "barriers", "atomics"];
pub(super) const EXPERIMENT_HEADINGS: [&str; 6] =
    ["experiment", "time", "ratio", "interval", "speed", "output"];
pub(super) const MOVED_HEADINGS: [&str; 4] = ["count", "original", "edit", "change"];
pub(super) const LEGEND: &str = "Work is a model made from the counts, and no time. Sectors and banks are over \
                                 the ideal, and lanes are those active; these three come from sampled workgroups.";

pub(super) const OF_THE_EDIT: &str = " of the edit";

/// A kernel at this share of a peak is taken to be limited by it.
const NEAR_THE_ROOF: f64 = 0.5;

const BYTES: [Metric; 5] = [
    Metric::StorageRead,
    Metric::StorageWritten,
    Metric::UniformRead,
    Metric::WorkgroupRead,
    Metric::WorkgroupWritten,
];

fn time(nanoseconds: f64) -> String {
    Nanos(nanoseconds.round() as u64).to_string()
}

fn sides([x, y, z]: [u32; 3]) -> String {
    format!("{x}×{y}×{z}")
}

fn amount(metric: Metric, amount: u64) -> String {
    match amount {
        _ if BYTES.contains(&metric) => bytes(amount),
        ..10_000 => Count(amount).to_string(),
        _ => si(amount as f64, ""),
    }
}

fn replay(Check { agreement, detail }: &Check) -> String {
    let verdict = match agreement {
        Agreement::Identical => "matches the saved output, bit for bit",
        Agreement::Close => "matches the saved output, with floats within tolerance",
        Agreement::Reordered => "matches the saved output but for its order",
        Agreement::Varies => "cannot match the saved output, since the kernel varies",
        _ => "DIFFERS from the saved output",
    };
    detail.as_ref().map_or(verdict.to_owned(), |detail| format!("{verdict}: {detail}"))
}

fn times(all: &Time) -> String {
    let [low, high] = all.interval_ns.map(time);
    let mut text = format!("{} ({low} to {high})", time(all.median_ns));
    text.extend(all.cold_ns.map(|cold| format!("; {} with empty caches", time(cold))));
    text.extend(all.in_program_ns.map(|once| format!("; {} in the program", time(once))));
    text
}

fn roofline(roof: &Roofline) -> String {
    let [arithmetic, memory] = roof.shares();
    let verdict = match arithmetic.max(memory) {
        ..NEAR_THE_ROOF => "near neither roof",
        _ if memory > 1.0 => "above the memory's roof, so the data stays in a cache",
        _ if memory >= arithmetic => "memory-bound",
        _ => "compute-bound",
    };
    let (flops, bandwidth) =
        (si(roof.flops_per_second, "FLOP/s"), si(roof.bytes_per_second, "B/s"));
    format!(
        "{flops} ({} of the peak), {bandwidth} ({}): {verdict}",
        percent(arithmetic),
        percent(memory)
    )
}

/// The inspection's first lines, each with its label.
pub(super) fn overview(inspection: &Inspection) -> Vec<(&'static str, String)> {
    let Inspection { workgroups, workgroup_size, workgroup_memory, bound_bytes, .. } = *inspection;
    let (groups, size) = (sides(workgroups), sides(workgroup_size));
    let mut rows = vec![
        ("replay", replay(&inspection.replay)),
        ("time", inspection.time.as_ref().map_or("not measured".into(), times)),
        ("dispatch", format!("{groups} workgroups of {size} invocations")),
        (
            "memory",
            format!("{} bound, {} in each workgroup", bytes(bound_bytes), bytes(workgroup_memory)),
        ),
    ];
    rows.extend(inspection.roofline.as_ref().map(|roof| ("roofline", roofline(roof))));
    rows
}

/// What the line table shows of the sampled counts: sectors, banks and lanes.
fn sampled(counts: &Metrics) -> [Option<String>; 3] {
    let times = |spent, needed| over(counts, spent, needed).map(|times| format!("{times:.1}×"));
    [
        times(Metric::Sectors, Metric::IdealSectors),
        times(Metric::BankPasses, Metric::IdealBankPasses),
        active(counts).map(|active| format!("{:.0}%", active * 100.0)),
    ]
}

/// The kernel's counts that are not zero, each with its label.
pub(super) fn totals(counts: &Metrics) -> Vec<(&'static str, String)> {
    use Metric::{ActiveLanes, BankPasses, IdealBankPasses, IdealSectors, Issued, Sectors};
    let is_shown = |&(metric, amount): &(Metric, u64)| {
        amount > 0
            && ![Issued, ActiveLanes, Sectors, IdealSectors, BankPasses, IdealBankPasses]
                .contains(&metric)
    };
    let exact =
        counts.iter().filter(is_shown).map(|(metric, it)| (metric.label(), amount(metric, it)));
    let labels = ["memory sectors over the ideal", "bank passes over the ideal", "active lanes"];
    exact
        .chain(labels.into_iter().zip(sampled(counts)).filter_map(|(label, it)| Some((label, it?))))
        .collect()
}

/// At most `count` lines, the heaviest first.
pub(super) fn heaviest(inspection: &Inspection, count: usize) -> Vec<&Line> {
    let mut lines = Vec::from_iter(&inspection.lines);
    lines.sort_by(|a, b| b.share.total_cmp(&a.share));
    lines.truncate(count);
    lines
}

/// The cells under [`LINE_HEADINGS`].
pub(super) fn line_cells(Line { share, counts, .. }: &Line) -> [String; 8] {
    let shown = |metric, it: u64| if it > 0 { amount(metric, it) } else { String::new() };
    let get = |metric| shown(metric, counts.get(metric).unwrap_or(0));
    let moved =
        shown(Metric::StorageRead, BYTES.iter().filter_map(|&metric| counts.get(metric)).sum());
    let [sectors, banks, lanes] = sampled(counts).map(Option::unwrap_or_default);
    [
        percent(*share),
        get(Metric::Flops),
        moved,
        sectors,
        banks,
        lanes,
        get(Metric::Barriers),
        get(Metric::Atomics),
    ]
}

/// The cells under [`EXPERIMENT_HEADINGS`].
pub(super) fn experiment_cells(experiment: &Experiment, original: Option<Time>) -> [String; 6] {
    let output = match experiment.output.agreement {
        Agreement::Identical => "right",
        Agreement::Close => "right, within tolerance",
        Agreement::Reordered => "right, in another order",
        Agreement::Varies => "not compared: the original varies",
        Agreement::Unproven => "not compared: the dispatch changes nothing",
        Agreement::Differs => "wrong",
        Agreement::Failed => "failed",
    };
    let timing = experiment.ratio.map(|ratio| {
        let [low, high] = ratio.interval;
        let speed = match () {
            () if high < 0.99 => "faster",
            () if low > 1.01 => "slower",
            () => "no clear change",
        };
        let time = original.map(|original| time(original.median_ns * ratio.median));
        [
            time.unwrap_or_default(),
            figures(ratio.median),
            format!("{} to {}", figures(low), figures(high)),
            speed.into(),
        ]
    });
    let [time, ratio, interval, speed] = timing.unwrap_or_default();
    [experiment.name.clone(), time, ratio, interval, speed, output.into()]
}

/// Why experiments are wrong or failed, and which of the user's ran with another size of dispatch.
pub(super) fn remarks(inspection: &Inspection) -> impl Iterator<Item = (&str, String)> {
    inspection.experiments.iter().filter_map(
        |Experiment { name, change, output, workgroups, .. }| {
            let is_bad = matches!(output.agreement, Agreement::Differs | Agreement::Failed);
            let resized = workgroups.filter(|_| *change != Change::WorkgroupSize);
            let resized =
                resized.map(|workgroups| format!("it ran as {} workgroups", sides(workgroups)));
            let parts =
                Vec::from_iter(resized.into_iter().chain(output.detail.clone().filter(|_| is_bad)));
            (!parts.is_empty()).then(|| (name.as_str(), parts.join("; ")))
        },
    )
}

/// The rows under [`MOVED_HEADINGS`]. `None` unless both the original and an edit were counted.
pub(super) fn moved(inspection: &Inspection) -> Option<Vec<[String; 4]>> {
    let old = Some(&inspection.counts).filter(|counts| !counts.is_empty())?;
    let new =
        inspection.experiments.iter().map(|it| &it.counts).find(|counts| !counts.is_empty())?;
    let change = |old: f64, new: f64| {
        if old > 0.0 { format!("{:+.1}%", (new / old - 1.0) * 100.0) } else { "new".into() }
    };
    let row = |&metric: &Metric| {
        let [old, new] = [old, new].map(|counts| counts.get(metric).unwrap_or(0));
        (old != new).then(|| {
            [
                metric.label().into(),
                amount(metric, old),
                amount(metric, new),
                change(old as f64, new as f64),
            ]
        })
    };
    let mut rows: Vec<_> = Metric::ALL.iter().filter_map(row).collect();
    let [old, new] = [old, new].map(work::of);
    rows.extend(
        (!rows.is_empty()).then(|| ["work".into(), si(old, ""), si(new, ""), change(old, new)]),
    );
    Some(rows)
}

/// The original's findings and then an edit's. The words come after "line N" to tell them apart.
pub(super) fn findings(inspection: &Inspection) -> Vec<(&Finding, &'static str)> {
    let has_edit = inspection.experiments.iter().any(|it| it.change == Change::Shader);
    let own =
        inspection.findings.iter().map(|it| (it, if has_edit { " of the original" } else { "" }));
    let of_edit = inspection.experiments.iter().flat_map(|experiment| &experiment.findings);
    own.chain(of_edit.map(|it| (it, OF_THE_EDIT))).collect()
}

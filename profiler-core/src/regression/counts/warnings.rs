//! Finds what a reader has to know about two counting runs, beyond their verdicts.

use super::stored::ShaderTotals;
use super::sums::Tallied;
use crate::regression::baseline::Benchmark;
use crate::regression::lineup::LineupPlace;
use crate::regression::row::Row;
use crate::timeline::Metric;

/// Work that fell below this share of itself is as good as gone.
const NEXT_TO_NOTHING: f64 = 0.02;

/// A message for each topmost row that no longer does its work. That is more often a bug than a gain.
pub(in crate::regression) fn vanished_work(
    rows: &[Row],
    lines: &[LineupPlace<'_>],
    all: &[Tallied<'_>],
) -> Vec<String> {
    let is_new = |at: usize| all[at].stored[0].is_none() && all[at].stored[1].is_some();
    let mut is_told = vec![false; lines.len()];
    let mut messages = Vec::new();
    for (index, (line, tallied)) in lines.iter().zip(all).enumerate() {
        let work = tallied.work();
        let was = work.baseline.unwrap_or(0.0);
        let has_vanished = match work.now {
            Some(is) => !tallied.has_gap && (is < NEXT_TO_NOTHING * was || has_idle_stage(tallied)),
            // A new row beside it may do the same under another name.
            None => {
                was > 0.0
                    && !(0..lines.len()).any(|at| lines[at].parent == line.parent && is_new(at))
            }
        };
        let is_within_told = line.parent.is_some_and(|parent| is_told[parent]);
        is_told[index] = has_vanished || is_within_told;
        if has_vanished && !is_within_told {
            let title = if index == 0 { "the benchmark".into() } else { rows[index].title() };
            messages.push(format!(
                "the work of {title} dropped to nothing, or nearly; check that it still does its job"
            ));
        }
    }
    messages
}

/// Whether one of its shaders no longer runs, or is a kernel that no longer writes anything.
fn has_idle_stage(tallied: &Tallied<'_>) -> bool {
    let [Some(was), Some(is)] = tallied.stored else { return false };
    let is_active = |shader: &ShaderTotals| {
        let results = [Metric::StorageWritten, Metric::Atomics, Metric::Texels];
        let signs = if shader.stage == "compute" { &results[..] } else { &[Metric::Invocations] };
        signs.iter().any(|&metric| shader.totals.get(metric) > 0)
    };
    let is_still_active =
        |old: &ShaderTotals| is.shaders.iter().any(|new| new.stage == old.stage && is_active(new));
    was.shaders.iter().any(|old| is_active(old) && !is_still_active(old))
}

/// A message for each gated pipeline that is new or edited and has no exact counts. Any regression
/// could hide in it.
pub(in crate::regression) fn unseen_changes(
    rows: &[Row],
    lines: &[LineupPlace<'_>],
    all: &[Tallied<'_>],
) -> Vec<String> {
    let message = |index: usize| {
        let (row, line, doubt) = (&rows[index], &lines[index], all[index].doubt(1)?);
        let is_as_it_was = all[index].doubt(0).is_some()
            && line.was.is_some_and(|was| was.shader == line.series.shader);
        (!is_as_it_was && row.threshold_percent.is_some()).then(|| {
            let remedy = format!("to accept it, add `{}=off` to the gate", line.series.name);
            format!(
                "{} is new or changed, and its work is unknown ({doubt}); {remedy}",
                row.title()
            )
        })
    };
    (0..lines.len()).filter_map(message).collect()
}

/// The pipelines of two runs differ, and so do their devices.
pub(in crate::regression) struct OtherKernels {
    pub message: String,
    /// Whether some pipelines took the place of others, as when a program chooses by the device.
    pub are_replaced: bool,
}

pub(in crate::regression) fn other_kernels(
    sides: [&Benchmark; 2],
    lines: &[LineupPlace<'_>],
    all: &[Tallied<'_>],
) -> Option<OtherKernels> {
    let [was, is] = [&sides[0].counting.as_ref()?.features, &sides[1].counting.as_ref()?.features];
    let lost = was.iter().filter(|one| !is.contains(one)).map(|one| format!("lacks {one}"));
    let gained = is.iter().filter(|one| !was.contains(one)).map(|one| format!("has {one}"));
    let features = a_few(lost.chain(gained).collect())?;

    let (mut gone, mut new, mut changed) = (Vec::new(), Vec::new(), Vec::new());
    for (line, tallied) in lines.iter().zip(all).filter(|pair| pair.0.series.kind.is_pipeline()) {
        let name = format!("`{}`", line.series.name);
        match tallied.stored {
            [Some(_), None] => gone.push(name),
            [None, Some(_)] => new.push(name),
            _ if line.was.is_some_and(|was| was.shader != line.series.shader) => changed.push(name),
            _ => {}
        }
    }
    let are_replaced = !gone.is_empty() && !new.is_empty();
    let lists = [("gone", gone), ("new", new), ("changed", changed)];
    let lists =
        lists.into_iter().filter_map(|(what, names)| Some(format!("{what}: {}", a_few(names)?)));
    let kernels = Some(lists.collect::<Vec<_>>().join("; ")).filter(|text| !text.is_empty())?;
    let message = format!(
        "the program may have chosen other kernels ({kernels}), since unlike the baseline's device \
         this one {features}"
    );
    Some(OtherKernels { message, are_replaced })
}

fn a_few(mut items: Vec<String>) -> Option<String> {
    const MOST: usize = 4;
    let more = items.len().saturating_sub(MOST);
    items.truncate(MOST);
    items.extend((more > 0).then(|| format!("and {more} more")));
    (!items.is_empty()).then(|| items.join(", "))
}

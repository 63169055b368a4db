//! Allows for the cost of launching a pass, which differs from one process to the next.

use super::row::{Row, Verdict};
use super::series::RowKind;

/// One binary's short passes were seen to differ by a steady 0.3 µs from one process to the next.
/// No interval from within a run can show that, so a smaller change than this gets no verdict.
const LAUNCH_NANOSECONDS: f64 = 500.0;

/// In a longer pass that is under 1%, which is for the threshold to allow for.
const SHORT_PASS_NANOSECONDS: f64 = 50e3;

/// Takes back the verdicts that the launch of short passes could explain. `rows` is depth first.
pub(super) fn doubt_short_passes(rows: &mut [Row]) {
    for index in 0..rows.len() {
        let row = &rows[index];
        let has_moved =
            matches!(row.verdict, Verdict::Regressed | Verdict::Improved) || row.is_suspect();
        let (true, Some(was), Some(change)) = (has_moved, &row.baseline, row.change) else {
            continue;
        };
        let beneath =
            rows[index + 1..].iter().take_while(|other| other.path.len() > row.path.len());
        let tree = &rows[index..=index + beneath.count()];
        // Where other calls are made, and that is most of the change, the code has changed.
        if row.added_time().is_some_and(|all| change_from_calls(tree) / all > 0.5) {
            continue;
        }
        let passes =
            tree[1..].iter().filter(|other| matches!(other.kind, RowKind::Pass | RowKind::Copy));
        let passes = passes
            .filter_map(|pass| Some(pass.baseline.as_ref()?.calls))
            .sum::<f64>()
            .max(was.calls);
        let each = was.nanoseconds / passes;
        if each < SHORT_PASS_NANOSECONDS && each * change.percent.abs() / 100.0 < LAUNCH_NANOSECONDS
        {
            let note = "under 0.5 µs for each short pass, by which two processes can differ with \
                        no change of code; put more work in one pass";
            rows[index].verdict = Verdict::Inconclusive;
            rows[index].within_launch_noise = true;
            rows[index].notes.push(note.into());
        }
    }
}

/// The nanoseconds that calls which came or went add to the first of these rows. The rest are those
/// beneath it, depth first.
fn change_from_calls(tree: &[Row]) -> f64 {
    let (mut sum, mut counted_at) = (0.0, usize::MAX);
    for row in tree {
        if row.path.len() > counted_at {
            continue;
        }
        let added = match (row.verdict, &row.baseline) {
            (Verdict::New | Verdict::Removed, _) => row.added_time(),
            (_, Some(was)) => {
                row.changed_calls().map(|(old, new)| was.nanoseconds * (new / old - 1.0))
            }
            _ => None,
        };
        sum += added.unwrap_or(0.0);
        counted_at = if added.is_some() { row.path.len() } else { usize::MAX };
    }
    sum
}

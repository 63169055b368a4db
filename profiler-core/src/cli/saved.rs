//! `report` and `diff`, which work on saved runs.

use std::path::Path;

use super::args::{InputLimits, Stretch};
use super::failure::Failure;
use super::input::Input;
use super::output::Output;
use crate::Timeline;
use crate::regression::coverage::{Coverage, Filter};
use crate::regression::{Baseline, Gate, Report};
use crate::text::{Count, Nanos};
use crate::timeline::part::part_of;

/// Perfetto opens a trace of this many spans in a few seconds.
const QUICK_TRACE_SPANS: u64 = 100_000;

pub(super) fn report(
    input: &Path,
    by_size: bool,
    stretch: &Stretch,
    reading: &InputLimits,
    output: &Output,
) -> Result<(), Failure> {
    let is_whole = stretch.from.or(stretch.to).is_none();
    let timeline = match Input::open(input, reading, output)? {
        Input::Capture(timeline) if is_whole => *timeline,
        Input::Capture(timeline) => cut(&timeline, stretch)?,
        Input::Baseline(_) if !is_whole => {
            return Err("--from and --to are for a capture, and this is a baseline".into());
        }
        Input::Baseline(mut baseline) => {
            // Whichever run each benchmark is from, it is shown.
            baseline.coverage = Coverage::default();
            let report = Gate::default().judge(&Baseline::default(), &baseline).without_gate(false);
            return output.write(&output.render(&report, output.report_format()?));
        }
    };
    match output.format().as_str() {
        "text" => output.write(&tables(&timeline, by_size, output)),
        "html" => output.stream(&|out| timeline.write_html_to(out)),
        "json" if output.format.is_some() => output.stream(&|out| timeline.write_json_to(out)),
        // A file name's extension, which a trace has too.
        "trace" | "json" => {
            output.stream(&|out| timeline.write_chrome_trace_to(out))?;
            note_long_trace(&timeline);
            Ok(())
        }
        "csv" => output.stream(&|out| timeline.write_csv_to(out)),
        "folded" => output.stream(&|out| timeline.write_folded_stacks_to(out)),
        other => {
            let known = "text, json, html, trace, csv or folded";
            Err(format!("{other:?} is no format for a capture; use {known}").into())
        }
    }
}

/// The part of `run` that `--from` and `--to` choose.
fn cut(run: &Timeline, stretch: &Stretch) -> Result<Timeline, Failure> {
    let (first, last) = run.host_range().unwrap_or_default();
    let [from, to] = [stretch.from, stretch.to].map(|time| time.map(|time| Nanos::from(time).0));
    let (from, length) = (from.unwrap_or(0), last - first);
    if to.is_some_and(|to| to <= from) {
        return Err("--to must be later than --from".into());
    } else if from > length {
        return Err(
            format!("--from is past the end of the run, which took {}", Nanos(length)).into()
        );
    }
    let end = to.filter(|&to| to <= length).map_or(u64::MAX, |to| first + to);
    let (time, mut sessions) = (first + from..end, run.sessions.clone());
    sessions.retain(|_, it| time.start <= it.start && it.end.unwrap_or(u64::MAX) <= time.end);
    let mut part = Timeline { sessions, ..part_of(run, time, "part") };
    // A call that outlasts the part has GPU time from beyond it, which would inflate its share.
    part.spans.retain(|span| span.host_end <= end);
    let earlier_frames = run.frames.partition_point(|&mark| mark < first + from);
    part.totals.frames = run.totals.frames.saturating_add(earlier_frames as u64);
    let [from, to, length] = [from, end.min(last) - first, length].map(Nanos);
    part.notes.insert(format!("This is the part from {from} to {to} of a run of {length}. Calls that reach beyond it are left out."));
    Ok(part)
}

/// Tells the user how to get a trace that opens quickly, if this one will not.
fn note_long_trace(run: &Timeline) {
    let spans = (run.len() + run.host_spans().len()) as u64;
    if spans > QUICK_TRACE_SPANS {
        let (first, last) = run.host_range().unwrap_or_default();
        let quick = Nanos((last - first) / spans * QUICK_TRACE_SPANS);
        eprintln!(
            "note: Perfetto is slow to open {} spans; choose about {quick} with --from and --to, or write HTML",
            Count(spans),
        );
    }
}

fn tables(timeline: &Timeline, by_size: bool, output: &Output) -> String {
    let mut tables = vec![output.fit(&timeline.summary().full().split_by_size(by_size))];
    tables.extend((!timeline.is_empty()).then(|| output.fit(&timeline.activity())));
    tables.extend(
        (timeline.frame_marks().len() > 1).then(|| output.fit(&timeline.frames().without_notes())),
    );
    tables.join("\n")
}

pub(super) fn diff(
    inputs: [&Path; 2],
    filter: Option<Filter>,
    reading: &InputLimits,
    output: &Output,
    gate: &Gate,
) -> Result<Report, Failure> {
    let open = |input| Input::open(input, reading, output);
    let mut warnings = Vec::new();
    let gate = gate.clone().with_basis_from_env()?;
    let runs = match (open(inputs[0])?, open(inputs[1])?) {
        (Input::Baseline(old), Input::Baseline(new)) => [old, new].map(|mut run| {
            run.benchmarks.retain(|b| filter.as_ref().is_none_or(|filter| filter.matches(&b.name)));
            run
        }),
        (Input::Capture(old), Input::Capture(new)) => {
            for ((side, run), input) in [("old", &old), ("new", &new)].into_iter().zip(inputs) {
                if run.is_empty() {
                    return Err(format!("{} holds no calls to compare", input.display()).into());
                }
                let caveats = crate::report::warnings::caveats(run).into_iter();
                warnings.extend(caveats.map(|caveat| format!("in the {side} capture: {caveat}")));
            }
            let counting = [&old, &new].map(|run| run.devices().any(|device| device.counting));
            let frames = [&old, &new].map(|run| run.frame_marks().len());
            if counting[0] != counting[1] {
                return Err("one capture has counts and the other times; give two of a kind".into());
            } else if counting[0] && frames[0] != frames[1] {
                warnings.push(format!(
                    "the runs have {} and {} frames, so work that is done once weighs differently",
                    frames[0], frames[1]
                ));
            }
            [old, new].map(|run| Baseline::of_capture(&run, filter.as_ref()))
        }
        _ => return Err("one is a capture and the other a baseline; give two of a kind".into()),
    };
    let mut report = gate.judge(&runs[0], &runs[1]);
    warnings.into_iter().for_each(|warning| report.warn(warning));
    Ok(report)
}

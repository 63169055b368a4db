//! Things that are cheap one by one, but come by the hundred in each step.

use super::finding::Finding;
use super::instances::{Instances, bytes_of, placed, steps_with};
use super::kinds::FindingKind;
use crate::report::device_run::{DeviceRun, OFTEN, times_of};
use crate::report::stretches::{Stretches, length};
use crate::text::{Count, Nanos, figures};
use crate::timeline::{HostKind, HostSpan, Metric, Metrics, Span, SpanKind};

/// So many in each step are many.
const CALLS: usize = 100;
const DRAWS: u64 = 500;
const INDIRECT: u64 = 32;
/// An upload of fewer bytes costs more for the call than for the bytes.
const SMALL: u64 = 4096;
/// A draw of fewer vertices costs more for the draw than for the vertices.
const FEW_VERTICES: u64 = 64;

pub(super) fn bind_groups(run: &DeviceRun<'_>) -> Option<Finding> {
    let calls = run.calls_of(&[HostKind::BindGroup]);
    many_calls(run, &calls, FindingKind::ManyBindGroups, "bind groups were made")
}

pub(super) fn small_writes(run: &DeviceRun<'_>) -> Option<Finding> {
    let mut calls = run.calls_of(&[HostKind::WriteBuffer, HostKind::WriteTexture]);
    calls.retain(|call| (1..SMALL).contains(&call.bytes));
    let what = format!("small uploads, with {} in all, were made", bytes_of(&calls));
    many_calls(run, &calls, FindingKind::SmallWrites, &what)
}

fn many_calls(
    run: &DeviceRun<'_>,
    calls: &[&HostSpan],
    kind: FindingKind,
    what: &str,
) -> Option<Finding> {
    let steps = steps_with(run, calls);
    if steps < OFTEN || calls.len() / steps < CALLS {
        return None;
    }
    let evidence = format!(
        "{} {what}, {} a {}. The calls took {}.",
        Count(calls.len() as u64),
        Count((calls.len() / steps) as u64),
        run.steps().1,
        Nanos(times_of(calls).total()),
    );
    let finding = Instances::of_calls(calls, None).finding(run, kind, evidence)?;
    // Beside a GPU that is always busy, the host has the time to spare.
    let has_slack = run.sees_all && run.busy.total() >= run.length() / 10 * 9;
    (finding.at_stake >= run.length() / 10 && !has_slack).then_some(finding)
}

/// A pass with the commands beneath it.
struct CountedPass<'a> {
    span: Span<'a>,
    commands: &'a Metrics,
}

pub(super) fn draws(run: &DeviceRun<'_>) -> Option<Finding> {
    let passes = passes_with(run, |pass| pass.commands.amount(Metric::Draws) >= DRAWS / 8);
    let sum = |metric| total(&passes, &|pass| pass.commands.amount(metric));
    let (draws, (steps, step)) = (sum(Metric::Draws), run.steps());
    // The sizes of indirect draws are unknown, and one call may issue thousands of them.
    if draws / steps < DRAWS || sum(Metric::IndirectDraws) > draws / 2 {
        return None;
    }
    let (instances, vertices) =
        (sum(Metric::Instances) as f64 / draws as f64, sum(Metric::Vertices) / draws);
    let evidence = format!(
        "There were {} draws a {step}, with a mean of {} instances and {} vertices.",
        Count(draws / steps),
        figures(instances),
        Count(vertices),
    );
    issuing(run, &passes, vertices < FEW_VERTICES, FindingKind::ManyDraws, evidence)
}

/// Whether most draws come with a new buffer, texture or bind group. Such draws are slow because wgpu
/// tracks and frees those objects, and not because they are many.
pub(super) fn makes_objects_for_draws(run: &DeviceRun<'_>) -> bool {
    let made = run.calls_of(&[HostKind::BindGroup, HostKind::Buffer, HostKind::Texture]).len();
    let passes = passes_with(run, |_| true);
    made as u64 >= total(&passes, &|pass| pass.commands.amount(Metric::Draws)) / 2
}

pub(super) fn indirect_checks(run: &DeviceRun<'_>) -> Option<Finding> {
    fn indirect(span: Span<'_>) -> u64 {
        let mut all = 0_u64;
        let mut spans = vec![span];
        while let Some(span) = spans.pop() {
            all = all.saturating_add(span.data().dispatches.indirect.into());
            spans.extend(span.children());
        }
        all.saturating_add(span.commands().amount(Metric::IndirectDraws))
    }
    if !run.info().indirect_validation {
        return None;
    }
    let passes = passes_with(run, |pass| indirect(pass.span) > 0);
    let (calls, (steps, step)) = (total(&passes, &|pass| indirect(pass.span)), run.steps());
    if calls / steps < INDIRECT {
        return None;
    }
    let each = total(&passes, &|pass| length(&placed(run, pass.span))) / calls;
    let evidence = format!(
        "There were {} indirect dispatches and draws a {step}. With its check, each took the GPU {}.",
        Count(calls / steps),
        Nanos(each),
    );
    issuing(
        run,
        &passes,
        each < run.info().launch_bound() / 4,
        FindingKind::IndirectChecks,
        evidence,
    )
}

fn passes_with<'a>(
    run: &DeviceRun<'a>,
    wanted: fn(&CountedPass<'a>) -> bool,
) -> Vec<CountedPass<'a>> {
    let passes = run.spans().filter(|span| span.kind() == SpanKind::Pass);
    passes.map(|span| CountedPass { span, commands: span.commands() }).filter(wanted).collect()
}

fn total<'a>(passes: &[CountedPass<'a>], amount: &dyn Fn(&CountedPass<'a>) -> u64) -> u64 {
    passes.iter().map(amount).fold(0, u64::saturating_add)
}

/// At stake is the encoding of `passes` that the GPU waited for, and if their commands `are_tiny`
/// their time on the GPU too.
fn issuing<'a>(
    run: &DeviceRun<'a>,
    passes: &[CountedPass<'a>],
    are_tiny: bool,
    kind: FindingKind,
    evidence: String,
) -> Option<Finding> {
    let starving: Stretches = run.encoding.within(&run.idle);
    let (mut instances, mut reached) = (Instances::default(), 0);
    for CountedPass { span, .. } in passes {
        let encoded = span.data().host_start;
        let submitted =
            run.submits.get(run.submits_before(encoded)).map_or(encoded, |submit| submit.end);
        let on_host = starving.overlap(&(encoded.max(reached)..submitted));
        reached = submitted.max(reached);
        let on_gpu = if are_tiny { length(&placed(run, *span)) } else { 0 };
        instances.add(Some(&span.data().path), on_host.saturating_add(on_gpu), encoded..submitted);
    }
    let matters = run.submits.len() >= OFTEN && instances.total >= run.length() / 4;
    instances.finding(run, kind, evidence).filter(|_| matters)
}

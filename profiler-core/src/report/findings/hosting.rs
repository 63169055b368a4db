//! The host keeps the GPU waiting: in callbacks, outside wgpu, in encoding, or in setting up.

use super::finding::Finding;
use super::instances::{Instances, heaviest};
use super::kinds::FindingKind;
use crate::report::device_run::{ASLEEP, DeviceRun, OFTEN, times_of};
use crate::report::stretches::{Stretches, length};
use crate::text::{Nanos, counted, percent};
use crate::timeline::{HostKind, Span, SpanKind};

pub(super) fn slow_callbacks(run: &DeviceRun<'_>) -> Option<Finding> {
    let mut calls = run.calls_of(&[HostKind::Callback]);
    calls.retain(|call| run.holds_up(call));
    let longest =
        calls.iter().map(|call| call.duration()).max().filter(|_| calls.len() >= OFTEN)?;
    let instances = Instances::of_calls(&calls, Some(&run.idle));
    let label = heaviest(&calls).filter(|(.., call)| call.label.is_some());
    let evidence = format!(
        "{} ran inside polls and submissions for {}, the longest for {}. The GPU stood idle for {} \
         of that.{}",
        counted(calls.len() as u64, "callback"),
        Nanos(times_of(&calls).total()),
        Nanos::from(longest),
        Nanos(instances.total),
        label.map(|(label, ..)| format!(" The costliest belong to {label}.")).unwrap_or_default(),
    );
    let finding = instances.finding(run, FindingKind::SlowCallbacks, evidence)?;
    (finding.at_stake >= run.length() / 10).then_some(finding)
}

/// A program that sleeps keeps its own pace. So the time outside wgpu counts only if the thread was
/// seen to run, or else if annotated functions hold it.
pub(super) fn busy_outside(run: &DeviceRun<'_>) -> Option<Finding> {
    let outside = run.outside_wgpu();
    let starving = outside.within(&run.idle);
    if run.submits.len() < OFTEN
        || starving.total() < length(&run.time).saturating_sub(run.paused.total()) / 2
    {
        return None;
    }
    let functions = Instances::of_functions(run, &starving);
    let awake = run.awake_share(&outside);
    let is_annotated = functions.total >= starving.total() / 2;
    if !awake.map_or(is_annotated, |awake| awake >= if is_annotated { ASLEEP } else { 0.5 }) {
        return None;
    }
    let (steps, step) = run.steps();
    let running =
        awake.map(|awake| format!(" Its thread ran for {} of that time.", percent(awake)));
    let evidence = format!(
        "The host spent {} a {step} outside wgpu, and the GPU was busy for {} a {step}.{}{}",
        Nanos(outside.total() / steps),
        Nanos(run.busy.total() / steps),
        running.unwrap_or_default(),
        named(run, &functions),
    );
    blame(run, &starving, &functions, FindingKind::HostBusy, evidence)
}

/// The last resort, where no rule knows why the encoding is slow.
pub(super) fn slow_encoding(run: &DeviceRun<'_>) -> Option<Finding> {
    // A host that has time to sleep, or to wait for a display, is not what sets the rate.
    let whole = length(&run.time).saturating_sub(run.paused.overlap(&run.time));
    let starves = run.idle.total() >= run.length() / 3;
    if run.submits.len() < OFTEN || !starves || run.encoding.total() < whole / 3 * 2 {
        return None;
    }
    let starving = run.encoding.within(&run.idle);
    let functions = Instances::of_functions(run, &starving);
    let share = |time: u64| percent((time as f64 / whole.max(1) as f64).min(1.0));
    let inside = |kind| times_of(&run.calls_of(&[kind])).within(&run.encoding).total();
    let finish = Some(inside(HostKind::Finish)).filter(|&time| time > 0);
    let evidence = format!(
        "The host was encoding and submitting for {} of the time, and the GPU was busy for {}. \
         `submit` took {}{}.{}",
        share(run.encoding.total()),
        share(run.busy.total()),
        Nanos(inside(HostKind::Submit)),
        finish.map(|time| format!(", and `finish` {}", Nanos(time))).unwrap_or_default(),
        named(run, &functions),
    );
    let kind = if run.info().validation { FindingKind::Validation } else { FindingKind::HostBound };
    blame(run, &starving, &functions, kind, evidence)
}

/// A sentence on the functions that have the most of the time.
fn named(run: &DeviceRun<'_>, functions: &Instances<'_>) -> String {
    let names = functions.heaviest_functions(3).into_iter();
    let names =
        names.map(|(path, time)| format!("`{}` {}", run.timeline.names().of(path), Nanos(time)));
    let names: Vec<_> = names.collect();
    if names.is_empty() { String::new() } else { format!(" By function: {}.", names.join(", ")) }
}

/// A finding with all of `time` at stake, for the heaviest of `functions` if that has a fair part.
fn blame(
    run: &DeviceRun<'_>,
    time: &Stretches,
    functions: &Instances<'_>,
    kind: FindingKind,
    evidence: String,
) -> Option<Finding> {
    let mut all = Instances::default();
    time.iter().for_each(|stretch| all.add(None, length(&stretch), stretch));
    let finding = all.finding(run, kind, evidence)?;
    let blamed = functions.finding(run, kind, String::new());
    Some(match blamed.filter(|blamed| blamed.function.1 >= finding.at_stake / 10) {
        Some(Finding { function, place, .. }) => Finding { function, place, ..finding },
        None => finding,
    })
}

/// A run of a few submissions, whose passes are a small part of what it cost.
pub(super) fn setting_up(run: &DeviceRun<'_>) -> Option<Finding> {
    use HostKind::{Buffer, Pipeline, Shader, Texture, WriteBuffer, WriteMapped, WriteTexture};
    let is_untimed = |span: Span<'_>| span.kind() == SpanKind::Pass && span.busy().is_none();
    let is_one_job = run.submits.len() < OFTEN && run.frames.is_empty();
    if !run.sees_all || !is_one_job || run.paused.total() > 0 || run.spans().any(is_untimed) {
        return None;
    }
    let on_gpu = |kind| -> Stretches {
        run.work
            .iter()
            .filter(|work| work.path.kind == kind)
            .map(|work| work.time.clone())
            .collect()
    };
    let (passes, copies) = (on_gpu(SpanKind::Pass).total(), on_gpu(SpanKind::Copy).total());
    let kinds = [Shader, Pipeline, Buffer, Texture, WriteBuffer, WriteTexture, WriteMapped];
    let instances = Instances::of_calls(&run.calls_of(&kinds), None);
    let time = |kinds: &[HostKind]| Nanos(times_of(&run.calls_of(kinds)).total());
    let evidence = format!(
        "The passes of {} ran for {}. Compiling took {}, creating {}, uploading {} and \
         copying {}.",
        counted(run.submits.len() as u64, "submission"),
        Nanos(passes),
        time(&kinds[..2]),
        time(&kinds[2..4]),
        time(&kinds[4..]),
        Nanos(copies),
    );
    let cost = instances.total.saturating_add(copies);
    let dominates = passes > 0 && cost / 2 > passes && cost >= run.length_of(&run.whole) / 4;
    instances.finding(run, FindingKind::SettingUp, evidence).filter(|_| dominates)
}

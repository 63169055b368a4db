//! Applies the rules, and keeps what matters.

use super::finding::Finding;
use super::kinds::FindingKind;
use super::repeating::Made;
use super::{clock, compiling, crowding, hitches, hosting, launching, repeating, shading, waiting};
use crate::report::device_run::DeviceRun;
use crate::report::stretches::length;
use crate::timeline::Timeline;
use crate::timeline::order::{largest_first, pair};

/// A finding with less at stake, in nanoseconds or as a part of the run, is left out.
const LEAST_TIME: u64 = 1_000_000;
const LEAST_PART: u64 = 20;
/// So many of the longest sessions are examined by themselves.
const SESSIONS: usize = 8;

type Rule = fn(&DeviceRun<'_>) -> Option<Finding>;

/// The rules that name a cause on the host, or in how it hands work to the GPU.
const HOST_RULES: [Rule; 11] = [
    waiting::round_trips,
    compiling::again,
    repeating::uploads,
    launching::small_passes,
    launching::small_submissions,
    crowding::bind_groups,
    crowding::small_writes,
    crowding::draws,
    crowding::indirect_checks,
    hosting::slow_callbacks,
    hosting::setting_up,
];

/// The rules that name a cause in the GPU's work.
const GPU_RULES: [Rule; 5] = [
    shading::overdraw,
    shading::dominant_pipeline,
    shading::few_workgroups,
    shading::small_workgroups,
    clock::low,
];

/// The whole run of each device.
pub(in crate::report) fn device_runs(timeline: &Timeline) -> Vec<DeviceRun<'_>> {
    (0..timeline.devices.len())
        .map(|device| DeviceRun::new(timeline, device, 0..u64::MAX))
        .collect()
}

pub(in crate::report) fn findings_of(timeline: &Timeline, runs: &[DeviceRun<'_>]) -> Vec<Finding> {
    let mut all = Vec::new();
    for run in runs.iter().filter(|run| !run.info().counting) {
        if run.info().watched || clock::samples(timeline, run.device).is_some() {
            let mut own = of_run(run);
            add_those_of_sessions(run, &mut own);
            all.append(&mut own);
        }
    }
    if timeline.devices.len() > 1 {
        for finding in &mut all {
            finding.evidence +=
                &format!(" The device is {}.", timeline.device_name(finding.device));
        }
    }
    largest_first(&mut all, &|finding| {
        let is_leak = finding.kind == FindingKind::GrowingMemory;
        pair(u64::from(finding.session.is_none()) + u64::from(is_leak), finding.at_stake)
    });
    all
}

/// A fault of one phase may be too small a part of a long run to show in it.
fn add_those_of_sessions(run: &DeviceRun<'_>, found: &mut Vec<Finding>) {
    let sessions = run.timeline.sessions.values();
    let mut sessions: Vec<_> =
        sessions.map(|data| (&data.name, data.start..data.end.unwrap_or(u64::MAX))).collect();
    sessions.retain(|(_, time)| (LEAST_TIME..length(&run.whole) / 10 * 9).contains(&length(time)));
    for _ in 0..SESSIONS {
        let Some(longest) = (0..sessions.len()).max_by_key(|&at| length(&sessions[at].1)) else {
            return;
        };
        let (name, time) = sessions.swap_remove(longest);
        for finding in of_run(&DeviceRun::new(run.timeline, run.device, time)) {
            // A phase may well load things, or be one small job.
            let is_natural =
                matches!(finding.kind, FindingKind::GrowingMemory | FindingKind::SettingUp);
            if !is_natural && found.iter().all(|known| known.kind != finding.kind) {
                found.push(Finding { session: Some(name.clone()), ..finding });
            }
        }
    }
}

fn of_run(run: &DeviceRun<'_>) -> Vec<Finding> {
    let matters = |finding: &Finding| finding.at_stake >= LEAST_TIME.max(run.length() / LEAST_PART);
    let made = Made::all(run);
    let mut found: Vec<_> = HOST_RULES.iter().filter_map(|rule| rule(run)).collect();
    let (mut remade, mut busy) = (repeating::creations(run, &made), hosting::busy_outside(run));
    let is_dropping = repeating::explain_by_dropping(run, &mut remade, &mut busy);
    found.retain(matters);
    found.extend(remade.filter(|finding| is_dropping || matters(finding)));
    let has = |kind| found.iter().any(|finding| finding.kind == kind);
    let has_new_objects = has(FindingKind::Reallocation) || has(FindingKind::ManyBindGroups);
    if has(FindingKind::ManyDraws) && has_new_objects && crowding::makes_objects_for_draws(run) {
        found.retain(|finding| finding.kind != FindingKind::ManyDraws);
    }
    // A missed frame shows, however long the run.
    let late = compiling::late(run)
        .filter(|(finding, spoils_a_frame)| *spoils_a_frame || matters(finding));
    found.extend(late.map(|late| late.0).filter(|finding| finding.at_stake >= LEAST_TIME));
    found.extend(hitches::hitches(run));

    // These two only say where the time went, so they give way to causes that explain half of it.
    let explained = found.iter().map(|finding| finding.at_stake).fold(0, u64::saturating_add);
    for symptom in [busy, hosting::slow_encoding(run)].into_iter().flatten() {
        if explained < symptom.at_stake / 2 && matters(&symptom) {
            // Encoding that is slow for another reason leaves gaps around every small piece of work.
            let is_small =
                |kind| matches!(kind, FindingKind::SmallPasses | FindingKind::SmallSubmissions);
            found.retain(|finding| !is_small(finding.kind));
            found.push(symptom);
        }
    }
    let on_host = found.len();
    found.extend(GPU_RULES.iter().filter_map(|rule| rule(run)).filter(matters));
    // Which passes use such a buffer is unknown, so it gives way to any cause that is known.
    if found.len() == on_host {
        found.extend(shading::mappable_storage(run).filter(matters));
    }
    found.extend(repeating::growth(run, &made));
    found
}

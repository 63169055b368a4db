//! Frames that are far slower than the rest, and what they did that the others did not.

use std::ops::Range;

use super::finding::Finding;
use super::instances::{Instances, PlaceKey, grouped, own_parts, place_of};
use super::kinds::FindingKind;
use crate::report::device_run::{DeviceRun, OFTEN};
use crate::report::stretches::{Stretches, length};
use crate::text::{Count, Nanos, bytes};
use crate::timeline::data::PathRef;
use crate::timeline::quantile::median;
use crate::timeline::stats::add;
use crate::timeline::{HostKind, HostSpan, SpanKind};

/// A slow frame takes this many times the median, and so many nanoseconds more.
const FACTOR: u64 = 2;
const NOTICEABLE: u64 = 4_000_000;
/// A program may take so many frames to set itself up.
pub(super) const FIRST_FRAMES: usize = 3;
/// The host feels a slow pass up to so many frames after it encoded it.
const IN_FLIGHT: usize = 3;

struct SlowFrame {
    step: usize,
    time: Range<u64>,
    /// By how much it exceeds the median.
    excess: u64,
}

/// One thing that a frame did: a call to the device, a pass or copy, or a function's own work.
/// With neither a call nor a path, it is the host's time outside wgpu.
#[derive(Clone, Copy)]
struct Deed<'a> {
    call: Option<&'a HostSpan>,
    path: Option<&'a PathRef>,
    step: usize,
    time: u64,
}

impl<'a> Deed<'a> {
    /// Deeds are alike if their place and kind are, and their size to within a factor of 16.
    fn key(&self) -> (Option<PlaceKey<'a>>, Option<(HostKind, u32)>) {
        let size = |call: &HostSpan| (call.kind, call.bytes.max(1).ilog2() / 4);
        (self.path.map(place_of), self.call.map(size))
    }

    fn is_on_gpu(&self) -> bool {
        self.call.is_none() && self.path.is_some_and(|path| path.kind != SpanKind::Function)
    }

    fn text(&self, run: &DeviceRun<'_>) -> String {
        let name = self.path.map_or("", |path| run.timeline.names().of(path));
        let Some(call) = self.call else {
            return if self.path.is_none() {
                "the host, outside wgpu".into()
            } else if self.is_on_gpu() {
                format!("the GPU's work in \"{name}\"")
            } else {
                format!("`{name}`")
            };
        };
        let label = call.label().map(|label| format!(" \"{label}\"")).unwrap_or_default();
        let size = call.bytes().map(|size| format!(" of {}", bytes(size))).unwrap_or_default();
        format!("{}{label}{size}", call.kind.title())
    }
}

/// Deeds that are alike, and how much longer they took in each slow frame than in a usual one.
struct Suspect<'a> {
    deed: Deed<'a>,
    excess: Vec<u64>,
    total: u64,
}

pub(super) fn hitches(run: &DeviceRun<'_>) -> Option<Finding> {
    let frames = run.whole_frames();
    let usual = median(frames.iter().map(|(_, frame)| length(frame)))
        .filter(|_| frames.len() >= 2 * OFTEN)?;
    let least = usual.saturating_mul(FACTOR).max(usual.saturating_add(NOTICEABLE));
    let slow = frames.iter().filter(|(step, frame)| *step > FIRST_FRAMES && length(frame) > least);
    let slow = slow.map(|(step, time)| SlowFrame {
        step: *step,
        time: time.clone(),
        excess: length(time) - usual,
    });
    let slow: Vec<_> = slow.collect();
    if slow.len() < 2 {
        return None;
    }
    let groups = grouped(deeds(run), Deed::key);
    let mut suspects: Vec<_> =
        groups.iter().filter_map(|deeds| suspect(run, deeds, &slow, frames.len())).collect();
    if suspects.is_empty() {
        suspects.extend(periodic_host_work(run, &frames, &slow));
    }
    let heaviest =
        |suspects: &mut Vec<Suspect<'_>>| (0..suspects.len()).max_by_key(|&at| suspects[at].total);
    let at = heaviest(&mut suspects)?;
    let first = suspects.swap_remove(at);

    let (mut instances, mut worst, mut spent) = (Instances::default(), 0, 0);
    for (frame, &part) in
        slow.iter().zip(&first.excess).filter(|(frame, part)| **part >= frame.excess / 3)
    {
        instances.add(first.deed.path, frame.excess, frame.time.clone());
        worst = length(&frame.time).max(worst);
        add(&mut spent, part);
    }
    let count = Some(instances.count as u64).filter(|&count| count >= 2)?;
    let second = heaviest(&mut suspects)
        .map(|at| &suspects[at])
        .filter(|next| next.total >= first.total / 20);
    let evidence = format!(
        "{} of {} frames took up to {}, and the median frame {}. Unlike the others, each spent about \
         {} on {}.{}",
        Count(count),
        Count(frames.len() as u64),
        Nanos(worst),
        Nanos(usual),
        Nanos(spent / count),
        first.deed.text(run),
        second.map(|next| format!(" Next comes {}.", next.deed.text(run))).unwrap_or_default(),
    );
    instances.finding(run, FindingKind::Hitches, evidence)
}

/// The host's time outside wgpu, if the slow frames come at even steps. A busy machine also stalls a
/// program there, but at random.
fn periodic_host_work<'a>(
    run: &DeviceRun<'_>,
    frames: &[(usize, Range<u64>)],
    slow: &[SlowFrame],
) -> Option<Suspect<'a>> {
    let steps = || slow.windows(2).map(|pair| (pair[1].step - pair[0].step) as u64);
    let period = median(steps()).filter(|&period| period >= OFTEN as u64)?;
    let even = steps().filter(|step| step.abs_diff(period) <= 1).count();
    let outside = run.outside_wgpu();
    let usual = median(frames.iter().map(|(_, frame)| outside.overlap(frame)))?;
    let excess: Vec<_> =
        slow.iter().map(|frame| outside.overlap(&frame.time).saturating_sub(usual)).collect();
    let total = excess.iter().copied().fold(0, u64::saturating_add);
    let deed = Deed { call: None, path: None, step: 0, time: total };
    (even >= 3.max(slow.len() * 2 / 3)).then_some(Suspect { deed, excess, total })
}

/// Waits only show that something else was slow, and compilation has a finding of its own.
fn deeds<'a>(run: &DeviceRun<'a>) -> Vec<Deed<'a>> {
    use HostKind::{Map, Pipeline, Shader, Spin, Surface, Wait};
    let mut deeds = Vec::new();
    for &call in run.calls.iter().filter(|call| run.holds_up(call)) {
        if !matches!(call.kind, Wait | Spin | Map | Surface | Shader | Pipeline) {
            let (step, time) = (run.step_at(call.start), call.end.saturating_sub(call.start));
            deeds.push(Deed { call: Some(call), path: call.path.as_ref(), step, time });
        }
    }
    for work in &run.work {
        let (step, time) = (run.step_at(work.encoded), length(&work.time));
        deeds.push(Deed { call: None, path: Some(work.path), step, time });
    }
    let outside_calls =
        Stretches::from(run.whole.clone()).without(&run.time_in(|kind| kind != Map));
    for (call, time) in own_parts(run, &outside_calls) {
        let step = run.step_at(call.data().host_start);
        deeds.push(Deed { call: None, path: Some(&call.data().path), step, time });
    }
    deeds
}

/// `None` where the slow frames did the same as the others, and only a busy machine may be to blame.
fn suspect<'a>(
    run: &DeviceRun<'_>,
    deeds: &[Deed<'a>],
    slow: &[SlowFrame],
    frames: usize,
) -> Option<Suspect<'a>> {
    let (mut times, mut in_slow, mut elsewhere) = (vec![0; slow.len()], 0, 0);
    let mut longest = None::<Deed<'a>>;
    for deed in deeds {
        let at = slow.partition_point(|frame| frame.step < deed.step);
        let reach = deed.step + if deed.is_on_gpu() { IN_FLIGHT } else { 0 };
        if slow.get(at).is_some_and(|frame| frame.step <= reach) {
            add(&mut times[at], deed.time);
            in_slow += 1;
            longest = longest.filter(|longest| longest.time > deed.time).or(Some(*deed));
        } else {
            add(&mut elsewhere, deed.time);
        }
    }
    let deed = longest?;
    let covered = slow.len() * if deed.is_on_gpu() { IN_FLIGHT + 1 } else { 1 };
    let others = frames.saturating_sub(covered).max(1);
    let usual = (elsewhere / others as u64).saturating_mul((covered / slow.len()) as u64);
    let is_new = in_slow * others >= 4 * (deeds.len() - in_slow) * covered;
    let excess: Vec<_> = times.iter().map(|time| time.saturating_sub(usual)).collect();
    // A software driver competes with the program for processors, so any call may stall there.
    let explained =
        slow.iter().zip(&excess).filter(|(frame, part)| **part >= frame.excess / 2).count();
    let stalls_at_random =
        run.info().software || deed.call.is_some_and(|call| call.kind == HostKind::Submit);
    let is_steady = !stalls_at_random && explained >= 3.max(slow.len() / 4 * 3);
    let total = excess.iter().copied().fold(0, u64::saturating_add);
    (is_new || is_steady).then_some(Suspect { deed, excess, total })
}

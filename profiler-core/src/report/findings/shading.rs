//! Work that keeps the GPU busy for a reason that the commands show.

use super::finding::Finding;
use super::instances::{Instances, grouped, place_of};
use super::kinds::FindingKind;
use crate::report::device_run::DeviceRun;
use crate::text::{Count, Nanos, counted, figures, percent};
use crate::timeline::{Metric, Span, SpanKind};

/// A pass that shades each pixel this often has more overdraw than ordinary scenes.
const OVERDRAW: u64 = 20;
/// With so many workgroups or fewer, most of any GPU's cores have none.
const FEW_WORKGROUPS: u64 = 8;
/// Among fewer pipelines, one that takes most of the time is no surprise.
const MANY_PIPELINES: usize = 4;

/// `spans` in groups of one identity and function.
fn by_identity<'a>(spans: Vec<Span<'a>>) -> Vec<Vec<Span<'a>>> {
    grouped(spans, |span| place_of(&span.data().path))
}

fn timed<'a>(run: &DeviceRun<'a>, kind: SpanKind) -> Vec<Span<'a>> {
    run.spans().filter(|span| span.kind() == kind && span.busy().is_some()).collect()
}

fn time(spans: &[Span<'_>]) -> u64 {
    spans
        .iter()
        .map(|span| span.data().gpu.map_or(0, |times| times.busy))
        .fold(0, u64::saturating_add)
}

/// The group with the most time, if that is a fifth of the run.
fn heaviest<'a>(run: &DeviceRun<'a>, spans: Vec<Span<'a>>) -> Option<Vec<Span<'a>>> {
    let group = by_identity(spans).into_iter().max_by_key(|group| time(group))?;
    (time(&group) >= run.length() / 5).then_some(group)
}

/// The render pipelines' spans beneath a pass, at any depth.
fn draws_of(pass: Span<'_>) -> Vec<Span<'_>> {
    let (mut open, mut draws) = (vec![pass], Vec::new());
    while let Some(span) = open.pop() {
        open.extend(span.children());
        draws.extend((span.kind() == SpanKind::Draw).then_some(span));
    }
    draws
}

fn fragments_and_pixels(passes: &[Span<'_>]) -> (u64, u64) {
    let spans = passes.iter().flat_map(|&pass| draws_of(pass).into_iter().chain([pass]));
    let fragments = spans.map(|span| span.data().metrics.amount(Metric::Fragments));
    let pixels = passes.iter().map(|pass| pass.metrics().amount(Metric::Pixels));
    (fragments.fold(0, u64::saturating_add), pixels.fold(0, u64::saturating_add))
}

pub(super) fn overdraw(run: &DeviceRun<'_>) -> Option<Finding> {
    let mut passes = timed(run, SpanKind::Pass);
    passes.retain(|&pass| {
        let (fragments, pixels) =
            if pass.data().shape().is_some() { fragments_and_pixels(&[pass]) } else { (0, 0) };
        pixels > 0 && fragments / pixels >= OVERDRAW
    });
    let passes = heaviest(run, passes)?;
    let (fragments, pixels) = fragments_and_pixels(&passes);
    let evidence = format!(
        "The pass \"{}\" shaded {} fragments for {} pixels: an overdraw of {}.",
        passes[0].name(),
        Count(fragments / passes.len() as u64),
        Count(pixels / passes.len() as u64),
        figures(fragments as f64 / pixels as f64),
    );
    Instances::of_spans(run, &passes).finding(run, FindingKind::Overdraw, evidence)
}

pub(super) fn dominant_pipeline(run: &DeviceRun<'_>) -> Option<Finding> {
    let passes = by_identity(timed(run, SpanKind::Pass));
    let findings = passes.iter().filter(|passes| time(passes) >= run.length() / 5).filter_map(|passes| {
        let draws: Vec<_> = passes.iter().copied().flat_map(draws_of).collect();
        let (all, is_timed) = (time(&draws), draws.iter().all(|span| span.busy().is_some()));
        let count = |spans: &[Span<'_>]| {
            spans.iter().map(|span| span.data().metrics.amount(Metric::Draws)).fold(0, u64::saturating_add)
        };
        let (all_draws, pipelines) = (count(&draws), by_identity(draws));
        let most = pipelines.iter().max_by_key(|group| time(group))?;
        // A pipeline that has most of the draws too is only the scene's main material.
        let dominates = time(most) > all / 2 && count(most) <= all_draws / 4;
        let evidence = format!(
            "The pipeline \"{}\" has {} of the time of the {} in the pass \"{}\", with {} of {} draws.",
            most[0].display_name(),
            percent(time(most) as f64 / all.max(1) as f64),
            counted(pipelines.len() as u64, "pipeline"),
            passes[0].name(),
            Count(count(most)),
            Count(all_draws),
        );
        let finding = Instances::of_spans(run, most).finding(run, FindingKind::DominantPipeline, evidence);
        finding.filter(|_| is_timed && dominates && pipelines.len() >= MANY_PIPELINES)
    });
    findings.max_by_key(|finding| finding.at_stake)
}

/// The workgroups of one of a kernel's dispatches, where they are known.
fn workgroups(kernel: Span<'_>) -> Option<u64> {
    let commands = kernel.commands();
    let all =
        commands.get(Metric::Workgroups).filter(|_| !commands.is_partial(Metric::Workgroups))?;
    Some(all.div_ceil(kernel.data().calls()))
}

fn invocations(kernel: Span<'_>) -> Option<u64> {
    Some(
        kernel.data().shape()?.into_iter().fold(1, |all, side| u64::from(side).saturating_mul(all)),
    )
}

pub(super) fn few_workgroups(run: &DeviceRun<'_>) -> Option<Finding> {
    // A shorter dispatch is mostly its launch, which more workgroups would not shorten.
    let long = if run.info().software { 200_000 } else { 50_000 };
    let mut kernels = timed(run, SpanKind::Kernel);
    kernels.retain(|&kernel| {
        workgroups(kernel).is_some_and(|count| (1..=FEW_WORKGROUPS).contains(&count))
    });
    let kernels = heaviest(run, kernels)?;
    let times: Vec<_> =
        kernels.iter().map(|&kernel| time(&[kernel]) / kernel.data().calls()).collect();
    // The first dispatch may hold the driver's compilation.
    let each = run.typical(&times[1..]).filter(|&each| each >= long)?;
    let evidence = format!(
        "The kernel \"{}\" typically ran for {} in {}.",
        kernels[0].display_name(),
        Nanos(each),
        counted(workgroups(kernels[0])?, "workgroup"),
    );
    Instances::of_spans(run, &kernels).finding(run, FindingKind::FewWorkgroups, evidence)
}

pub(super) fn small_workgroups(run: &DeviceRun<'_>) -> Option<Finding> {
    let lanes = if run.info().software { 8 } else { 32 };
    let mut kernels = timed(run, SpanKind::Kernel);
    kernels.retain(|&kernel| {
        invocations(kernel).is_some_and(|size| size <= lanes / 2)
            && workgroups(kernel).is_none_or(|count| count >= 64)
    });
    let kernels = heaviest(run, kernels)?;
    let evidence = format!(
        "The kernel \"{}\" has workgroups of {}, and such a device runs about {lanes} at once.",
        kernels[0].display_name(),
        counted(invocations(kernels[0])?, "invocation"),
    );
    Instances::of_spans(run, &kernels).finding(run, FindingKind::SmallWorkgroups, evidence)
}

pub(super) fn mappable_storage(run: &DeviceRun<'_>) -> Option<Finding> {
    if !run.info().discrete || !run.info().mappable_storage {
        return None;
    }
    let passes = heaviest(run, timed(run, SpanKind::Pass))?;
    let evidence = format!(
        "The program made a storage buffer that the host can map. The heaviest pass is \"{}\". Which \
         passes use the buffer was not recorded.",
        passes[0].name(),
    );
    Instances::of_spans(run, &passes).finding(run, FindingKind::MappableStorage, evidence)
}

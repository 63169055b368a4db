//! Findings from the counts. They are the same on every device, and quote no gain.

use crate::inspect::inspection::{Finding, FindingKind, Inspection, Line};
use crate::shader::work::{self, LANES};
use crate::text::{counted, figures, percent};
use crate::timeline::{Metric, Metrics};

/// Waste below this share of the kernel's work is not worth a change.
const NOTABLE_SHARE: f64 = 0.1;
/// An access that is merely misaligned, as in a stencil, takes up to twice the ideal.
const NOTABLE_EXCESS: f64 = 2.5;
/// A tree reduction leaves lanes idle too, but keeps more than this fraction active.
const FEW_ACTIVE: f64 = 0.6;
/// The most findings of one kind.
const MOST: usize = 3;

fn finding(kind: FindingKind, line: Option<u32>, evidence: String, remedy: &str) -> Finding {
    Finding {
        kind,
        line: line.filter(|&it| it > 0),
        evidence,
        remedy: remedy.to_owned(),
        code: None,
        gain: None,
    }
}

/// `spent` over `needed`, if both were counted.
pub(in crate::inspect) fn over(counts: &Metrics, spent: Metric, needed: Metric) -> Option<f64> {
    Some(counts.get(spent)? as f64 / counts.get(needed).filter(|&needed| needed > 0)? as f64)
}

/// The fraction of lanes that were active.
pub(in crate::inspect) fn active(counts: &Metrics) -> Option<f64> {
    over(counts, Metric::ActiveLanes, Metric::Issued).map(|lanes| lanes / f64::from(LANES))
}

fn term(counts: &Metrics, metric: Metric) -> f64 {
    work::terms(counts).find(|term| term.0 == metric).map_or(0.0, |term| term.1)
}

/// The invocations in a workgroup, and the fraction of their groups of lanes that they fill.
fn fill(inspection: &Inspection) -> (u32, f64) {
    let size: u32 = inspection.workgroup_size.iter().product();
    (size, f64::from(size) / f64::from(size.next_multiple_of(LANES)))
}

fn workgroups(inspection: &Inspection) -> u64 {
    inspection.workgroups.iter().map(|&side| u64::from(side)).product()
}

/// The worst lines that `is_bad`, each with the share of the kernel's work that it spends on
/// `metrics`. There are none unless those shares are notable together.
fn worst<'i>(
    inspection: &'i Inspection,
    metrics: &[Metric],
    is_bad: impl Fn(&Metrics) -> bool,
) -> Vec<(&'i Line, f64)> {
    let all = work::of(&inspection.counts);
    let share = |line: &Line| metrics.iter().map(|&it| term(&line.counts, it)).sum::<f64>() / all;
    let bad = inspection.lines.iter().filter(|line| is_bad(&line.counts));
    let mut lines: Vec<_> = bad.map(|line| (line, share(line))).collect();
    lines.sort_by(|a, b| b.1.total_cmp(&a.1));
    let is_notable = lines.iter().map(|line| line.1).sum::<f64>() >= NOTABLE_SHARE;
    let lines = lines.into_iter().enumerate().take(MOST).filter(|_| is_notable);
    lines
        .filter(|(rank, line)| *rank == 0 || line.1 >= NOTABLE_SHARE)
        .map(|(_, line)| line)
        .collect()
}

/// Scattered accesses, bank conflicts, contended atomics and divergence.
pub(in crate::inspect) fn waste(inspection: &Inspection) -> Vec<Finding> {
    use Metric::{
        AtomicCollisions, Atomics, BankPasses, IdealBankPasses, IdealSectors, Issued, Sectors,
        StorageAtomics,
    };
    let mut findings = Vec::new();
    let times =
        |line: &Line, spent, needed| figures(over(&line.counts, spent, needed).unwrap_or(1.0));

    for (line, share) in
        worst(inspection, &[Sectors], |it| over(it, Sectors, IdealSectors) >= Some(NOTABLE_EXCESS))
    {
        let (times, share) = (times(line, Sectors, IdealSectors), percent(share));
        let evidence = format!(
            "scattered accesses touch {times} times the memory sectors that adjacent ones would, which is {share} of the work"
        );
        let remedy = "Let neighbouring invocations, by x, reach neighbouring elements: swap the indices, \
                      split an array of structs into arrays, or pass a tile through workgroup memory.";
        findings.push(finding(FindingKind::Uncoalesced, Some(line.line), evidence, remedy));
    }
    for (line, share) in worst(inspection, &[BankPasses], |it| {
        over(it, BankPasses, IdealBankPasses) >= Some(NOTABLE_EXCESS)
    }) {
        let (times, share) = (times(line, BankPasses, IdealBankPasses), percent(share));
        let evidence = format!(
            "bank conflicts make workgroup memory take {times} times the passes that it needs, which is {share} of the work"
        );
        let remedy = "Pad each row of the tile by one element, as in 33 for 32, or let neighbouring invocations reach neighbouring words.";
        findings.push(finding(FindingKind::BankConflicts, Some(line.line), evidence, remedy));
    }
    // The remedy for atomics on storage is atomics on workgroup memory, so those get no finding.
    let is_contended = |it: &Metrics| {
        it.get(StorageAtomics) > Some(0) && over(it, AtomicCollisions, Atomics) >= Some(0.5)
    };
    for (line, share) in worst(inspection, &[StorageAtomics, AtomicCollisions], is_contended) {
        let (waiting, share) =
            (percent(over(&line.counts, AtomicCollisions, Atomics).unwrap_or(0.0)), percent(share));
        let evidence = format!(
            "{waiting} of the atomics wait for a neighbouring lane at the same address, and they are {share} of the work"
        );
        let remedy = "Combine the values in workgroup memory or with a subgroup operation, and let one invocation do the atomic on storage.";
        findings.push(finding(FindingKind::ContendedAtomics, Some(line.line), evidence, remedy));
    }
    // Lanes that a small workgroup never has are not idle through divergence.
    let (size, fill) = fill(inspection);
    let is_divergent = |counts: &Metrics| active(counts).is_some_and(|it| it / fill < FEW_ACTIVE);
    if size > 1 && is_divergent(&inspection.counts) {
        findings.extend(worst(inspection, &[Issued], is_divergent).first().map(|&(line, _)| {
            let [here, overall] = [&line.counts, &inspection.counts].map(|it| percent(active(it).unwrap_or(0.0)));
            let evidence = format!(
                "neighbouring invocations take different paths, so {here} of the lanes are active on this line, and {overall} in the kernel"
            );
            let remedy = "Make each run of 32 invocations take the same branch and as many rounds: sort or \
                          compact the work by its kind, or branch on the workgroup.";
            finding(FindingKind::Divergence, Some(line.line), evidence, remedy)
        }));
    }
    findings
}

pub(super) fn small_workgroups(inspection: &Inspection) -> Option<Finding> {
    let (size, fill) = fill(inspection);
    (fill <= 0.75 && workgroups(inspection) >= 32).then(|| {
        let evidence = format!(
            "a workgroup of {} leaves {} of its lanes empty, in groups of {LANES}",
            counted(size.into(), "invocation"),
            percent(1.0 - fill)
        );
        let remedy = "Give a workgroup a multiple of 32 invocations, such as 64 or 256, and dispatch fewer of them.";
        finding(FindingKind::WorkgroupSize, None, evidence, remedy)
    })
}

/// wgpu does not tell how many cores a GPU has. So the workgroups must be too few for any GPU, or
/// else too few for a large one that is seen to be mostly idle.
pub(super) fn few_workgroups(inspection: &Inspection) -> Option<Finding> {
    let (groups, invocations) =
        (workgroups(inspection), inspection.counts.get(Metric::Invocations)?);
    let is_long = work::of(&inspection.counts) >= 2000.0 * invocations as f64;
    let on_gpu = inspection.time.filter(|_| !inspection.software).map(|time| time.median_ns);
    let is_idle = inspection.roofline.is_some_and(|roof| roof.shares().iter().all(|&it| it < 0.1));
    let for_any = groups < 16 && is_long && on_gpu.is_none_or(|time| time >= 20e3);
    let for_this = groups < 128 && is_idle && on_gpu.is_some_and(|time| time >= 100e3);
    (groups > 0 && (for_any || for_this)).then(|| {
        let evidence = format!(
            "the dispatch has {} with much to do, and each runs on one core of the GPU, of which a large one has over 100",
            counted(groups, "workgroup")
        );
        let remedy = "Split each invocation's loop over more workgroups, and combine their results in a second dispatch.";
        finding(FindingKind::FewWorkgroups, None, evidence, remedy)
    })
}

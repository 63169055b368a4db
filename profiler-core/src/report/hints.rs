//! What the program's setup costs it, and where to look next.

use super::grouping::DeviceSummary;
use super::row::Row;
use super::verdict::{Limit, Verdict};
use crate::text::{counted, percent};
use crate::timeline::{Metric, Reason, SpanKind};

/// A row with this share of the GPU's time is where to look next.
const DOMINANT: f64 = 0.5;

/// Sentences on what in the program's setup slows it down.
pub(super) fn setup_notes(device: &DeviceSummary) -> Vec<String> {
    let info = &device.info;
    let has_indirect = device.kernels.iter().any(|row| row.indirect() > 0)
        || device.commands.amount(Metric::IndirectDraws) > 0;
    let notes = [
        (
            info.validation,
            "The instance asks for validation layers, as debug builds do. Where they are installed, \
             they slow the host's calls several times over.",
        ),
        (
            info.indirect_validation && has_indirect,
            "wgpu checks the arguments of indirect calls on the GPU, and the times include that. The \
             flag is `InstanceFlags::VALIDATION_INDIRECT_CALL`.",
        ),
        (
            info.mappable_storage && info.discrete,
            "The program made a mappable storage buffer. A discrete GPU may reach it only over the bus.",
        ),
    ];
    let passed_over = info.passed_over.iter().map(|other| {
        format!(
            "The program runs on {}, though the machine has a discrete GPU, {other}. Ask for \
             `PowerPreference::HighPerformance`.",
            info.adapter,
        )
    });
    passed_over.chain(notes.iter().filter(|note| note.0).map(|note| note.1.into())).collect()
}

/// A sentence on the row that dominates the GPU's time, and the commands that look inside it.
pub(super) fn next_step(
    device: &DeviceSummary,
    rerun: Option<&str>,
) -> Option<(String, Vec<String>)> {
    let limit = device.verdict.as_ref().and_then(Verdict::limit);
    if matches!(limit, Some(Limit::Host | Limit::Display)) {
        return None;
    }
    let dominates =
        |row: &&Row| row.share().is_some_and(|share| share >= DOMINANT) && !row.overflow;
    let share = |row: &Row| percent(row.share().unwrap_or(0.0).min(1.0));
    if let Some(kernel) = device.kernels.first().filter(dominates) {
        let (name, share) = (kernel.display_name(), share(kernel));
        let sentence =
            format!("The kernel `{name}` has {share} of the GPU's time. To look inside it:");
        return Some((sentence, inspecting(kernel.name(), rerun.unwrap_or("./program"))));
    }
    let (at, pass) = device
        .tree
        .iter()
        .enumerate()
        .find(|(_, row)| row.kind() == SpanKind::Pass && dominates(row))?;
    let beneath = device.tree[at + 1..].iter().take_while(|row| row.depth > pass.depth);
    let is_uncounted_draw =
        |row: &Row| row.kind() == SpanKind::Draw && row.metrics().get(Metric::Fragments).is_none();
    let lacks_fragments = beneath.clone().any(is_uncounted_draw);
    let untimed =
        beneath.filter(|row| row.not_measured().any(|(reason, _)| reason == Reason::MixedPass));
    let (name, share, count) = (pass.name(), share(pass), untimed.count() as u64);
    let (aim, variable) = if count > 1 {
        (format!("time its {}", counted(count, "pipeline")), "KERNELS")
    } else if lacks_fragments {
        ("count its fragments and overdraw".into(), "INVOCATIONS")
    } else {
        return None;
    };
    let sentence = format!("The pass `{name}` has {share} of the GPU's time. To {aim}:");
    let rerun = rerun.unwrap_or("GPU_PROFILE=on ./program");
    Some((sentence, vec![format!("GPU_PROFILE_{variable}=on {rerun}")]))
}

/// A label may hold anything, so the pattern has `?` for whatever a shell or the variable would mind.
fn inspecting(kernel: &str, rerun: &str) -> Vec<String> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-.".contains(letter);
    let pattern: String =
        kernel.chars().map(|letter| if is_plain(letter) { letter } else { '?' }).collect();
    let is_file_name = pattern == kernel && kernel.len() < 200 && !kernel.starts_with(['.', '-']);
    let file = if is_file_name { kernel } else { "KERNEL" };
    vec![
        format!("GPU_PROFILE_SNAPSHOT='{pattern}' {rerun}"),
        format!("cargo gpu-profile inspect gpu-profile-snapshots/{file}.gpusnap"),
    ]
}

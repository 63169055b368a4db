//! Findings from the experiments. Each quotes the gain that was measured, with an output that was right.

use crate::inspect::inspection::{Change, Experiment, Finding, FindingKind, Inspection, Ratio};
use crate::shader::reflect::loops::Loop;
use crate::text::figures;

/// The ratios below which a gain's median and the top of its interval must lie. Small gains on a
/// software driver say nothing about a GPU.
fn limits(software: bool) -> [f64; 2] {
    if software { [0.75, 0.9] } else { [0.9, 0.95] }
}

/// Whether more rounds could decide if this ratio is a gain.
pub(in crate::inspect) fn is_undecided(ratio: Ratio, rounds: usize, software: bool) -> bool {
    let [median, top] = limits(software);
    ratio.median < median && (ratio.interval[1] >= top || rounds < 13)
}

/// How many times as fast the experiment is, if that is a sure gain with the right output.
fn gain(experiment: &Experiment, software: bool) -> Option<f64> {
    let ([median, top], ratio) = (limits(software), experiment.ratio?);
    let is_gain = ratio.median < median && ratio.interval[1] < top;
    (is_gain && experiment.output.agreement.is_right()).then(|| ratio.median.recip())
}

fn evidence(experiment: &Experiment, gain: f64) -> String {
    let with = if experiment.change == Change::WorkgroupSize { "with " } else { "" };
    format!(
        "{with}{}, the kernel runs {} times as fast and gives the same output",
        experiment.name,
        figures(gain)
    )
}

pub(super) fn faster_size(inspection: &Inspection) -> Option<Finding> {
    // A processor has no lanes or cores of a GPU's kind to fill.
    let sizes = inspection
        .experiments
        .iter()
        .filter(|it| it.change == Change::WorkgroupSize && !inspection.software);
    let gains = sizes.filter_map(|experiment| Some((experiment, gain(experiment, false)?)));
    let (experiment, gain) = gains.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let [x, y, z] = experiment.workgroups.unwrap_or(inspection.workgroups);
    Some(Finding {
        kind: FindingKind::WorkgroupSize,
        line: None,
        evidence: evidence(experiment, gain),
        remedy:
            "Use this size, and return early from invocations past the end of the work. The result \
                 cannot depend on the size, since the kernel sees only its global id."
                .into(),
        code: Some(format!("{}\npass.dispatch_workgroups({x}, {y}, {z});", experiment.name)),
        gain: Some(gain),
    })
}

pub(super) fn runtime_checks(
    inspection: &Inspection,
    loops: &[Loop],
    shares_source: bool,
) -> Vec<Finding> {
    let tried = |change| inspection.experiments.iter().find(|it| it.change == change);
    let finding = |change, parts: &[Change]| {
        let experiment = tried(change)?;
        let gain = gain(experiment, inspection.software)?;
        let promises: Vec<_> =
            parts.iter().map(|&part| promise(part, loops, shares_source)).collect();
        Some(Finding {
            kind: FindingKind::RuntimeChecks,
            line: parts
                .contains(&Change::LoopBounding)
                .then(|| hottest_loop(inspection, loops))
                .flatten(),
            evidence: match change {
                Change::AllChecks => {
                    evidence(experiment, gain).replace("any of these", "any of wgpu's checks")
                }
                _ => evidence(experiment, gain),
            },
            remedy: promises.join(" "),
            code: Some(code(parts)),
            gain: Some(gain),
        })
    };
    let mut parts = vec![Change::LoopBounding, Change::BoundsChecks, Change::Zeroing];
    // A software driver zeroes memory in quite another way than a GPU does.
    parts
        .retain(|&part| tried(part).is_some() && !(inspection.software && part == Change::Zeroing));
    let mut findings: Vec<_> = parts.iter().filter_map(|&part| finding(part, &[part])).collect();
    if findings.is_empty() && !inspection.software {
        findings.extend(finding(Change::AllChecks, &parts));
    }
    findings
}

/// The first line of the innermost loop around the heaviest line that is in a loop.
fn hottest_loop(inspection: &Inspection, loops: &[Loop]) -> Option<u32> {
    let innermost = |line: u32| loops.iter().rfind(|it| it.lines.contains(&line));
    let looping = inspection.lines.iter().filter_map(|it| Some((innermost(it.line)?, it.share)));
    let hottest = looping.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(hottest, _)| hottest);
    hottest.or(loops.first()).map(|it| *it.lines.start())
}

/// What the user promises by turning one check off, and whether that is proved.
fn promise(change: Change, loops: &[Loop], shares_source: bool) -> String {
    let mut text = String::from(match change {
        Change::LoopBounding => "Turn loop bounding off. You then promise that every loop ends.",
        Change::BoundsChecks => {
            "Turn bounds checks off. You then promise that every index is in range, with any data; this run shows that only for its own."
        }
        _ => {
            "Turn zeroing off. You then promise that the kernel writes workgroup memory before it reads it."
        }
    });
    if change == Change::LoopBounding {
        let mut open: Vec<_> =
            loops.iter().filter(|it| !it.ends).map(|it| *it.lines.start()).collect();
        open.sort_unstable();
        open.dedup();
        let lines = Vec::from_iter(open.iter().map(u32::to_string)).join(", ");
        text += &match open.len() {
            0 => " That is provably safe here: each loop of the kernel has a counter that must reach its bound.".to_owned(),
            1 => format!(" That is not proved for the loop at line {lines}."),
            _ => format!(" That is not proved for the loops at lines {lines}."),
        };
    }
    if shares_source && change != Change::Zeroing {
        text +=
            " The setting also covers the module's other entry points, which were not examined.";
    }
    text
}

fn code(parts: &[Change]) -> String {
    let fields =
        [(Change::LoopBounding, "force_loop_bounding"), (Change::BoundsChecks, "bounds_checks")];
    let fields = fields.iter().filter(|(change, _)| parts.contains(change));
    let mut lines: Vec<_> = fields.map(|(_, field)| format!("checks.{field} = false;")).collect();
    if !lines.is_empty() {
        lines.insert(0, "let mut checks = wgpu::ShaderRuntimeChecks::checked();".into());
        lines.push(
            "let module = unsafe { device.create_shader_module_trusted(descriptor, checks) };"
                .into(),
        );
    }
    if parts.contains(&Change::Zeroing) {
        lines.push("compilation_options.zero_initialize_workgroup_memory = false;".into());
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inspect::inspection::{Agreement, Check, Line};

    fn tried(software: bool, all: &[(Change, Agreement, f64, f64)]) -> Inspection {
        let experiment =
            |&(change, agreement, median, top): &(Change, Agreement, f64, f64)| Experiment {
                name: format!("{change:?} {median}"),
                change,
                output: Check { agreement, detail: None },
                ratio: Some(Ratio { median, interval: [median, top] }),
                workgroups: Some([7, 1, 1]),
                counts: Default::default(),
                findings: Vec::new(),
            };
        Inspection {
            software,
            experiments: all.iter().map(experiment).collect(),
            ..Default::default()
        }
    }

    #[test]
    fn only_a_sure_gain_with_the_right_output_is_a_finding() {
        for (software, agreement, median, top, gain) in [
            (false, Agreement::Identical, 0.5, 0.51, Some(2.0)),
            (false, Agreement::Close, 0.8, 0.9, Some(1.25)),
            (false, Agreement::Identical, 0.93, 0.94, None),
            (false, Agreement::Identical, 0.5, 1.1, None),
            (false, Agreement::Differs, 0.5, 0.51, None),
            (false, Agreement::Varies, 0.5, 0.51, None),
            (false, Agreement::Unproven, 0.5, 0.51, None),
            (true, Agreement::Identical, 0.8, 0.81, None),
            (true, Agreement::Identical, 0.5, 0.8, Some(2.0)),
        ] {
            let inspection = tried(software, &[(Change::BoundsChecks, agreement, median, top)]);
            let found = runtime_checks(&inspection, &[], false);
            assert_eq!(found.first().and_then(|it| it.gain), gain, "{agreement:?} {median} {top}");
        }
    }

    #[test]
    fn the_remedy_for_loops_names_the_hottest_and_those_that_are_not_proved() {
        let mut inspection =
            tried(false, &[(Change::LoopBounding, Agreement::Identical, 0.5, 0.5)]);
        inspection.lines = [(1, 0.6), (4, 0.1), (6, 0.3)]
            .map(|(line, share)| Line { line, share, ..Line::default() })
            .into();
        let loops = |ends| [Loop { lines: 3..=9, ends }, Loop { lines: 5..=7, ends: true }];
        let [proved, open] =
            [true, false].map(|ends| runtime_checks(&inspection, &loops(ends), false).remove(0));
        assert_eq!(proved.line, Some(5));
        assert!(proved.remedy.contains("provably safe") && !open.remedy.contains("provably safe"));
        assert!(open.remedy.contains("not proved for the loop at line 3"), "{}", open.remedy);
        assert!(proved.code.unwrap().contains("checks.force_loop_bounding = false;"));
    }

    #[test]
    fn small_gains_that_add_up_give_one_finding() {
        let right = |change, ratio| (change, Agreement::Identical, ratio, ratio);
        let all = [
            right(Change::BoundsChecks, 0.93),
            right(Change::Zeroing, 0.92),
            right(Change::AllChecks, 0.85),
        ];
        let found = runtime_checks(&tried(false, &all), &[], false);
        let [Finding { code: Some(code), .. }] = &found[..] else { panic!("{found:?}") };
        assert!(
            code.contains("bounds_checks") && code.contains("zero_init") && !code.contains("loop")
        );
    }

    #[test]
    fn the_fastest_size_is_named_on_a_real_gpu_only() {
        let all = [0.8, 0.5, 0.7]
            .map(|ratio| (Change::WorkgroupSize, Agreement::Identical, ratio, ratio));
        let found = faster_size(&tried(false, &all)).unwrap();
        assert_eq!(found.code.unwrap(), "WorkgroupSize 0.5\npass.dispatch_workgroups(7, 1, 1);");
        assert_eq!(faster_size(&tried(true, &all)), None);
    }
}

//! Each experiment runs only where it applies, is checked, and cannot end the inspection.

use gpu_profile::inspect::Agreement::{Differs, Failed, Identical, Unproven};
use gpu_profile::inspect::FindingKind;
use gpu_profile::timeline::Metric;
use gpu_profile::wgpu;

use super::rig::*;

const TILE: &str = "var<workgroup> tile: array<f32, 64>;";
const THROUGH_A_TILE: &str = "tile[i % 64u] = x[i]; workgroupBarrier();
                              for (var k = 0u; k < 4u; k++) { y[i] += tile[k]; }";

#[test]
fn each_check_that_guards_something_is_tried() {
    let inspection = save(TILE, THROUGH_A_TILE).inspector().run().unwrap();
    let names = [
        "without loop bounding",
        "without bounds checks",
        "without zeroing",
        "without any of these",
    ];
    assert_eq!(outputs(&inspection), names.map(|name| (name, Identical)));
    assert!(inspection.experiments.iter().all(|it| it.ratio.is_some()), "{inspection}");
}

#[test]
fn other_sizes_run_just_the_same_invocations_and_a_sound_kernel_gets_no_finding() {
    // 512 does not divide the 576 invocations, and one more would write to `y`.
    let inspection = save_with(&shader("", DOUBLE), 9).inspector().run().unwrap();
    let names = [
        "without bounds checks",
        "@workgroup_size(128)",
        "@workgroup_size(256)",
        "@workgroup_size(512)",
    ];
    assert_eq!(outputs(&inspection), names.map(|name| (name, Identical)));
    assert_eq!(inspection.experiments[3].workgroups, Some([2, 1, 1]));
    assert_eq!(inspection.findings, [], "{inspection}");
}

#[test]
fn a_check_that_the_program_turned_off_is_not_tried_again() {
    let program = Program::new(wgpu::Features::empty());
    let source = wgpu::ShaderSource::Wgsl(shader(TILE, THROUGH_A_TILE).into());
    let descriptor = wgpu::ShaderModuleDescriptor { label: None, source };
    // SAFETY: the loop ends, and every index is in range.
    #[allow(unsafe_code)]
    let module = unsafe {
        program
            .device
            .create_shader_module_trusted(descriptor, wgpu::ShaderRuntimeChecks::unchecked())
    };
    let saved = program.run(&module, LEN / 64);
    assert_eq!(outputs(&saved.inspector().run().unwrap()), [("without zeroing", Identical)]);
    let checked = saved.inspector().checked(true).run().unwrap();
    assert!(
        checked.experiments.is_empty() && checked.to_string().contains("they are on here"),
        "{checked}"
    );
}

#[test]
fn a_kernel_that_needs_its_bounds_checks_is_not_told_to_drop_them() {
    let memory = "struct Two { a: array<f32, 4>, b: f32 } var<workgroup> two: Two;";
    let body = "two.a[3] = 1.0; two.b = 2.0; workgroupBarrier(); y[i] = x[i] + two.a[3u + i % 2u];";
    let inspection = save(memory, body).inspector().run().unwrap();
    let unchecked = experiment(&inspection, "without bounds checks");
    assert!([Differs, Failed].contains(&unchecked.output.agreement), "{inspection}");
    assert!(unchecked.ratio.is_none() && inspection.time.is_some());
    assert!(inspection.findings.iter().all(|it| it.kind != FindingKind::RuntimeChecks));
}

#[test]
fn an_edit_is_judged_and_timed_and_its_counts_are_compared() {
    let saved = save("", DOUBLE);
    let edit =
        |body: &str| saved.inspector().shader(shader("", body).replace("main", "other")).run();
    let slow = edit(
        "var v = x[i]; for (var k = 0; k < 5000; k++) { v = max(v * 1.0, x[k % 2] - 1.0); } y[i] = 2.0 * v + 1.0;",
    );
    let slow = slow.unwrap();
    assert_eq!(outputs(&slow), [("edited shader", Identical)]);
    assert!(slow.experiments[0].ratio.unwrap().median > 2.0, "{slow}");
    assert_eq!(
        slow.experiments[0].counts.get(Metric::Flops),
        Some(u64::from(LEN) * (2 + 3 * 5000))
    );
    assert!(
        slow.to_string()
            .lines()
            .any(|line| line.starts_with("flops") && line.ends_with("+750000.0%")),
        "{slow}"
    );

    let wrong = edit("y[i] = 2.0 * x[i] + f32(i != 7u);").unwrap();
    assert_eq!(outputs(&wrong), [("edited shader", Differs)]);
    assert!(wrong.to_string().contains("`y[7]` is 14, expected 15"), "{wrong}");
    assert!(
        edit("y[i] = z;").unwrap_err().to_string().contains("the edited shader does not compile")
    );
}

#[test]
fn an_edit_that_does_nothing_is_wrong_even_where_the_output_held_the_result_already() {
    let idle = shader("", "if i > 100000u { y[i] = x[i]; }");
    let rewritten = save("", "y[i] = min(x[i], 0.0);").inspector().shader(&idle).run().unwrap();
    assert_eq!((rewritten.replay.agreement, outputs(&rewritten)[0].1), (Identical, Differs));
    let in_place = save("", "y[i] *= x[i];").inspector().shader(&idle).run().unwrap();
    assert_eq!(outputs(&in_place)[0].1, Unproven);
}

#[test]
fn a_sweep_finds_the_size_of_dispatch_that_suits_each_value() {
    let sweep = |saved: &Saved, name: &str| saved.inspector().sweep(name, [32, 128, 100_000]).run();
    let saved = save("", DOUBLE);
    let by_invocation = sweep(&saved, "WIDTH").unwrap();
    let expected = [
        ("with WIDTH=32", Identical),
        ("with WIDTH=128", Identical),
        ("with WIDTH=100000", Failed),
    ];
    assert_eq!(outputs(&by_invocation), expected);
    assert_eq!(by_invocation.experiments[0].workgroups, Some([128, 1, 1]));
    assert!(sweep(&saved, "WIDHT").unwrap_err().to_string().contains("it overrides `WIDTH`"));

    let body = "let row = i / WIDTH; for (var k = i % WIDTH; k < 128u; k += WIDTH) { y[row * 128u + k] = x[k]; }";
    let by_workgroup = sweep(&save_with(&shader("", body), 8), "WIDTH").unwrap();
    assert_eq!(outputs(&by_workgroup), expected);
    assert_eq!(by_workgroup.experiments[0].workgroups, None);
}

/// A worker that runs `first` in one experiment the first time, and `later` ever after.
#[cfg(unix)]
fn unlucky_worker(saved: &Saved, first: &str, later: &str) -> std::path::PathBuf {
    use std::os::unix::fs::PermissionsExt;
    let step = r#"{"Step":{"suspect":{"Part":"without bounds checks"},"phase":"checking","done":0,"detail":""}}"#;
    let script = format!(
        "#!/bin/sh\nif [ -e \"$0.ran\" ]; then {later}; fi\ntouch \"$0.ran\"\necho 'gpu-profile-worker: {step}'\n{first}\n"
    );
    let path = saved.program.folder.path().join("worker");
    std::fs::write(&path, script).unwrap();
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
    path
}

#[test]
#[cfg(unix)]
fn an_experiment_that_crashes_is_only_a_row() {
    let saved = save("", DOUBLE);
    let worker =
        unlucky_worker(&saved, "echo bad driver >&2; exit 3", &format!("exec '{COMMAND}' \"$@\""));
    let inspection = saved.inspector().worker(worker).run().unwrap();
    let crashed = &experiment(&inspection, "without bounds checks").output;
    assert_eq!(crashed.agreement, Failed);
    assert_eq!(
        crashed.detail.as_deref(),
        Some("while checking, it crashed (exit status: 3)\nbad driver")
    );
    assert!(experiment(&inspection, "@workgroup_size(128)").ratio.is_some(), "{inspection}");
}

#[test]
#[cfg(unix)]
fn an_experiment_that_hangs_is_ended_and_left_out() {
    let saved = save("", DOUBLE);
    // A real second worker might be slower than the timeout, so this one only shows its request.
    let worker = unlucky_worker(&saved, "exec sleep 1000", "exec head -n 1");
    let inspector = saved.inspector().worker(worker).timeout(std::time::Duration::from_secs(3));
    let error = inspector.run().unwrap_err().to_string();
    assert!(
        error.contains(r#""lost":{"without bounds checks":"while checking, it hung"#),
        "{error}"
    );
}

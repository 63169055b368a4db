//! The tuner rejects what is bad, for the right reason, and nothing else.

use gpu_profile::kernel::{Arg, Array, ErrorKind, Kernel, f16};
use gpu_profile::tune::{Candidate, Compare, Rejection};
use gpu_profile::wgpu;

use super::common::*;

#[track_caller]
fn overrun(rejection: &Rejection) -> (&str, u64, u64, u64) {
    let Rejection::Overrun(overrun) = rejection else { panic!("{rejection}") };
    (&overrun.buffer, overrun.index, overrun.offset, overrun.count)
}

#[test]
fn overruns_are_named_and_do_not_taint_the_next_candidate() {
    let profiler = profiler();
    let report = doubling(&profiler)
        .run(&[
            candidate("no check", "y[i] = 2.0 * x[i];"),
            candidate("good", DOUBLE),
            candidate("one far write", &format!("{DOUBLE} if i == 0u {{ y[5000] = 0.0; }}")),
            candidate("into the input", &format!("{DOUBLE} if i == n {{ x[i] = 1.0; }}")),
            // These two write a NaN's bits back unchanged.
            candidate("copies poison", &format!("{DOUBLE} if i == n {{ y[i] = x[i]; }}")),
            candidate("in place", &format!("{DOUBLE} if i == n {{ y[i] += 1.0; }}")),
            candidate("good too", DOUBLE),
        ])
        .unwrap();
    assert_eq!(overrun(rejection(&report, "no check")), ("y", 100, 400, 28));
    assert_eq!(overrun(rejection(&report, "one far write")), ("y", 5000, 20_000, 1));
    assert_eq!(overrun(rejection(&report, "into the input")), ("x", 100, 400, 1));
    assert_eq!(overrun(rejection(&report, "copies poison")), ("y", 100, 400, 1));
    assert_eq!(overrun(rejection(&report, "in place")), ("y", 100, 400, 1));
    assert_eq!(report.outcomes().iter().filter(|outcome| outcome.timing().is_some()).count(), 2);
    assert!(report.winner().unwrap().name().starts_with("good"));
}

#[test]
fn the_red_zone_has_the_size_that_was_set() {
    let profiler = profiler();
    let report =
        doubling(&profiler).red_zone(40).run(&[candidate("a", "y[i] = 2.0 * x[i];")]).unwrap();
    assert_eq!(overrun(rejection(&report, "a")), ("y", 100, 400, 10));

    let report = doubling(&profiler).red_zone(0).run(&[candidate("a", DOUBLE)]).unwrap();
    assert_eq!(report.winner().unwrap().unguarded(), ["x", "y"]);
    assert!(report.to_string().contains("would not be seen"), "{report}");
}

#[test]
fn array_length_is_the_true_length_and_still_guarded() {
    let nested = "
        struct Tail { first: f32, rest: array<f32> }
        @group(0) @binding(0) var<storage, read> x: array<vec4f>;
        @group(0) @binding(1) var<storage, read_write> y: Tail;
        fn count() -> u32 { let p = &y.rest; return 1u + arrayLength /* ) */ (p); }
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
            if id.x >= count() { return; } // arrayLength(
            let value = 2.0 * x[id.x / 4u][id.x % 4u] * f32(arrayLength(&x)) / 25.0;
            if id.x == 0u { y.first = value; } else { y.rest[id.x - 1u] = value; }
        }";
    let profiler = profiler();
    let report = doubling(&profiler)
        .run(&[
            candidate("plain", "if i < arrayLength(&y) { y[i] = 2.0 * x[i]; }"),
            candidate(
                "backwards",
                "if i < n { let j = arrayLength(&x) - 1u - i; y[j] = 2.0 * x[j]; }",
            ),
            Candidate::kernel("nested", Kernel::wgsl(nested).work_size([N])),
            candidate("off by one", "if i <= arrayLength(&y) { y[i] = 2.0 * x[i]; }"),
        ])
        .unwrap();
    for name in ["plain", "backwards", "nested"] {
        let outcome = report.outcome(name).unwrap();
        assert!(outcome.timing().is_some() && outcome.unguarded().is_empty(), "{name}: {report}");
    }
    assert_eq!(overrun(rejection(&report, "off by one")), ("y", 100, 400, 1));
}

#[test]
fn code_without_source_is_guarded_only_on_its_promise() {
    let profiler = profiler();
    let ready_made = |name: &str, body: &str| {
        let pipeline = raw_pipeline(profiler.device(), &source("f32", body));
        Candidate::kernel(
            name,
            Kernel::pipeline(&pipeline, [64]).slot(0, 0, "x").slot(0, 1, "y").work_size([N]),
        )
    };
    let report = doubling(&profiler)
        .run(&[
            ready_made("asks", "if i < arrayLength(&y) { y[i] = 2.0 * x[i]; }"),
            ready_made("good", DOUBLE).ignores_lengths(true),
            ready_made("bad", "y[i] = 2.0 * x[i];").ignores_lengths(true),
        ])
        .unwrap();
    let passed = |name| report.outcome(name).filter(|outcome| outcome.timing().is_some()).unwrap();
    assert_eq!(passed("asks").unguarded(), ["x", "y"]);
    assert!(passed("good").unguarded().is_empty());
    assert_eq!(overrun(rejection(&report, "bad")).0, "y");
}

#[test]
fn a_stray_read_poisons_the_output() {
    let profiler = profiler();
    // Right wherever a read out of bounds gives 0 or a neighbour, as it does under wgpu.
    let stray = candidate("stray", "if i < n { y[i] = 2.0 * x[i] + max(x[i + 1u] - 1.0, 0.0); }");
    let report = doubling(&profiler).run(&[stray]).unwrap();
    let Rejection::StrayRead(mismatch) = rejection(&report, "stray") else { panic!("{report}") };
    assert_eq!((mismatch.count, mismatch.worst.index), (1, 99));
    assert!(report.winner().is_none());
    assert!(report.to_string().contains(" tried, none timed\n"), "{report}");
}

#[test]
fn a_wrong_output_is_described_and_kept() {
    let profiler = profiler();
    let body = "if i < n { y[i] = 2.0 * x[i] + f32(i >= 40u && i < 60u) + 9.0 * f32(i == 55u); }";
    let tuner = doubling(&profiler);
    let report = tuner.run(&[candidate("wrong", body)]).unwrap();
    let mismatch = wrong(&report, "wrong");
    assert_eq!((mismatch.count, mismatch.unwritten, mismatch.worst.index), (20, 0, 55));
    assert_eq!(mismatch.first[0].index, 40);
    let output = report.outcomes()[0].output::<f32>("y").unwrap();
    assert_eq!(Some(f64::from(output[55])), mismatch.worst.found);
    assert_all_pass(&tuner.tolerance(2.0).run(&[candidate("wrong", body)]).unwrap());
}

#[test]
fn an_unwritten_element_is_found_even_where_poison_is_the_right_answer() {
    let profiler = profiler();
    let tuner =
        hasty(&profiler).output("y", Array::unfilled::<u32>([N])).expect("y", &[u32::MAX; 100]);
    let writes = |name, test| {
        Candidate::kernel(name, kernel("u32", &format!("if {test} {{ y[i] = ~0u; }}")))
    };
    let report = tuner.run(&[writes("all", "i < n"), writes("gap", "i < n && i != 7u")]).unwrap();
    assert_eq!(report.winner().unwrap().name(), "all");
    let mismatch = wrong(&report, "gap");
    assert_eq!((mismatch.unwritten, mismatch.worst.index, mismatch.worst.found), (1, 7, None));

    // Nor does a candidate inherit what the one before it wrote.
    let report =
        doubling(&profiler).run(&[candidate("good", DOUBLE), candidate("idle", "")]).unwrap();
    assert!(matches!(rejection(&report, "idle"), Rejection::Wrong(m) if m.unwritten == 100));
}

#[test]
fn every_run_finds_the_same_inputs() {
    let profiler = profiler();
    // A buffer of the test's own counts the runs, timed ones too, and those that saw other inputs.
    let tally = profiler.device().create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 8,
        usage: wgpu::BufferUsages::STORAGE,
        mapped_at_creation: false,
    });
    let body = "if i == 0u { tally[0]++; tally[1] += u32(x[0] != 5 || y[0] != 1); }
                if i < n { y[i] += x[i]; x[i] = -1; }";
    let declaration = "@group(0) @binding(2) var<storage, read_write> tally: array<u32>;";
    let spoiler =
        Kernel::wgsl(source("i32", body) + declaration).arg("tally", &tally).work_size([N]);
    let report = hasty(&profiler)
        .input("x", Array::data([N], &[5; 100]))
        .output("y", Array::data([N], &[1; 100]))
        .expect("y", &[6; 100])
        .run(&[Candidate::kernel("a", spoiler.clone()), Candidate::kernel("b", spoiler)])
        .unwrap();
    assert_all_pass(&report);
    assert_eq!(report.winner().unwrap().unguarded(), ["tally"]);

    let copy = kernel("u32", "y[i] = x[i];").constant("WIDTH", 2).arg("x", &tally).work_size([2]);
    let read = hasty(&profiler).output("y", Array::unfilled::<u32>([2]));
    let read = read.run(&[Candidate::kernel("read", copy)]).unwrap();
    let [runs, spoiled] = *read.outcomes()[0].output::<u32>("y").unwrap() else { unreachable!() };
    assert!(runs >= 20 && spoiled == 0, "{spoiled} of {runs}");
}

#[test]
fn what_cannot_run_is_listed_and_the_others_go_on() {
    let profiler = profiler();
    let good = || kernel("f32", DOUBLE);
    let shared = "override SIZE = 1u; var<workgroup> tile: array<f32, SIZE>;";
    let shared =
        Kernel::wgsl(source("f32", &format!("tile[0] = 1.0; {DOUBLE}")) + shared).work_size([N]);
    let needs_f16 =
        "enable f16;".to_owned() + &source("f32", &format!("let h = f16(x[0]); {DOUBLE}"));
    let invalid = Candidate::closure("invalid copy", |setup| {
        let y = setup.buffer("y")?;
        Ok(move |encoder: &mut wgpu::CommandEncoder| encoder.clear_buffer(&y, 1, None))
    });
    let report = doubling(&profiler)
        .run(&[
            candidate("syntax", "y[i] = ;"),
            candidate("types", "y[i] = i;"),
            Candidate::kernel("feature", Kernel::wgsl(needs_f16).work_size([N])),
            Candidate::kernel("wide", good().constant("WIDTH", 4096)),
            Candidate::kernel("vast", good().constant("WIDTH", 1 << 20)),
            Candidate::kernel("memory", shared.constant("SIZE", 1 << 20)),
            Candidate::kernel("groups", good().workgroups([1 << 20])),
            Candidate::kernel("scratch", good())
                .scratch("s", Array::zeros::<f32>([1 << 30, 1 << 30])),
            Candidate::kernel("unbound", good().arg("x", "z")),
            invalid,
            Candidate::kernel("good", good()),
        ])
        .unwrap();
    use ErrorKind::*;
    for (name, kind, words) in [
        ("syntax", Compile, "y[i] = ;"),
        ("types", Compile, "y[i] = i"),
        ("feature", Compile, "f16"),
        ("wide", Limit, "max_compute_workgroup_size_x"),
        ("vast", Limit, "workgroup"),
        ("memory", Limit, "max_compute_workgroup_storage_size"),
        ("groups", Limit, "max_compute_workgroups_per_dimension"),
        ("scratch", Limit, "max_buffer_size"),
        ("unbound", Binding, "`z`"),
        ("invalid copy", Validation, "offset"),
    ] {
        let Rejection::Failed(error) = rejection(&report, name) else { panic!("{report}") };
        assert!(error.kind() == kind && error.to_string().contains(words), "{name}: {error:?}");
    }
    assert_eq!(report.winner().unwrap().name(), "good");
}

#[test]
fn a_reference_candidate_sets_the_standard_and_is_checked_itself() {
    let profiler = profiler();
    let problem = || {
        hasty(&profiler)
            .input("x", Array::random::<f32>([N]))
            .output("y", Array::unfilled::<f32>([N]))
    };
    let candidates = [
        candidate("sum", "if i < n { y[i] = x[i] + x[i]; }"),
        candidate("copy", "if i < n { y[i] = x[i]; }"),
    ];
    let report =
        problem().tolerance(0.0).reference(candidate("double", DOUBLE)).run(&candidates).unwrap();
    assert_eq!(report.winner().unwrap().name(), "sum");
    assert!(matches!(rejection(&report, "copy"), Rejection::Wrong(_)));

    let error =
        problem().reference(candidate("wild", "y[i] = x[i];")).run(&candidates).unwrap_err();
    assert!(
        error.kind() == ErrorKind::Reference && error.to_string().contains("`wild` overruns"),
        "{error}"
    );

    assert_eq!(problem().run(&candidates).unwrap_err().kind(), ErrorKind::Usage);
    let trusted = problem().trust_outputs(true).run(&candidates).unwrap();
    assert!(trusted.to_string().contains("compared with nothing"), "{trusted}");
}

#[test]
fn a_reference_that_leaves_its_output_as_it_was_gives_no_winner() {
    let profiler = profiler();
    let ones = || Array::data([N], &[1f32; N as usize]);
    let problem = |reference| {
        let tuner = hasty(&profiler).input("x", ones()).output("y", ones());
        tuner.reference(candidate("reference", reference))
    };
    let idle = [candidate("idle", "if i > 1000u { y[0] = x[0]; }")];
    for tuner in [
        problem("if i < n { y[i] *= x[i]; }"),
        problem("if i < n { y[i] += 1e-6 * x[i]; }"),
        problem("if i == 50u { y[i] += x[i]; }").compare("y", Compare::new().part(0..50)),
        problem("if i < n { y[i] *= x[i]; }").compare_with("y", |_, _| Ok(())),
    ] {
        let report = tuner.run(&idle).unwrap();
        assert!(report.winner().is_none(), "{report}");
        assert!(report.to_string().contains("No winner: no output holds a result"), "{report}");
    }
    let changing = problem(DOUBLE).run(&[candidate("double", DOUBLE)]).unwrap();
    assert_eq!(changing.winner().unwrap().name(), "double");
}

#[test]
fn halves_are_made_guarded_and_compared() {
    let profiler = profiler();
    // As pairs in words, which needs no SHADER_F16.
    let pairs = |name, count: u32| {
        let body =
            format!("if i < {count}u {{ y[i] = pack2x16float(2.0 * unpack2x16float(x[i])); }}");
        let kernel =
            kernel("u32", &body).arg("x", Arg::reinterpret("x")).arg("y", Arg::reinterpret("y"));
        Candidate::kernel(name, kernel)
    };
    let tuner = hasty(&profiler)
        .input("x", Array::random::<f16>([N]))
        .output("y", Array::unfilled::<f16>([N]));
    let x = tuner.contents("x").unwrap();
    let doubled: Vec<_> = x.as_slice::<f16>().unwrap().iter().map(|&x| x + x).collect();
    let report = tuner
        .expect("y", &doubled)
        .run(&[pairs("short", 49), pairs("right", 50), pairs("long", 51)])
        .unwrap();
    assert_eq!(report.winner().unwrap().name(), "right");
    assert!(matches!(rejection(&report, "short"), Rejection::Wrong(m) if m.unwritten == 2));
    assert_eq!(overrun(rejection(&report, "long")), ("y", 100, 200, 2));
}

#[test]
fn an_ill_defined_problem_is_an_error() {
    let profiler = profiler();
    let one = [candidate("a", DOUBLE)];
    let problem = || doubling(&profiler);
    for (result, words) in [
        (problem().run(&[]), "no candidates"),
        (problem().run(&[candidate("a", DOUBLE), candidate("a", DOUBLE)]), "named `a`"),
        (problem().input("x", Array::zeros::<f32>([1])).run(&one), "named `x`"),
        (problem().expect("x", &[0f32; 100]).run(&one), "the outputs are `y`"),
        (problem().expect("y", &[0f32; 3]).run(&one), "100 elements"),
        (problem().expect("y", &[0u32; 100]).run(&one), "holds f32"),
        (problem().tolerance(f64::NAN).run(&one), "tolerance"),
    ] {
        let error = result.unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_shader_in_f16_is_guarded_after_an_odd_length() {
    let profiler = profiler_with(gpu_profile::features(adapter()) | wgpu::Features::SHADER_F16);
    let halves = |name, test| {
        let body = format!("if {test} {{ y[i] = f16(i); }}");
        Candidate::kernel(
            name,
            Kernel::wgsl("enable f16;".to_owned() + &source("f16", &body)).work_size([N]),
        )
    };
    let report = hasty(&profiler)
        .output("y", Array::unfilled::<f16>([9]))
        .expect("y", &Vec::from_iter((0..9u8).map(f16::from)))
        .run(&[halves("asks", "i < arrayLength(&y)"), halves("long", "i < 11u")])
        .unwrap();
    assert_eq!(report.winner().unwrap().name(), "asks");
    assert_eq!(overrun(rejection(&report, "long")), ("y", 10, 20, 1));
}

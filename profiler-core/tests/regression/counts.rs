//! Verdicts on work and on command counts, and counts beside times.

use gpu_profile::regression::{Basis, Format, Gate, Outcome, Report, Verdict};
use serde_json::{Value, json};

use crate::{benchmark, document, judge, judge_with, load, named, row};

const STIR: usize = 3;
const BLUR: usize = 4;

/// The counts of ten dispatches, whose shader has these lines: number, text and integer operations.
fn kernel(source: &str, lines: &[(u32, &str, u64)]) -> Value {
    let total: u64 = lines.iter().map(|line| line.2).sum();
    let line = |&(line, text, ops): &(u32, &str, u64)| json!({ "line": line, "text": text, "integer_ops": ops });
    json!({
        "calls": 10, "commands": { "dispatches": 10 },
        "shaders": [{
            "stage": "compute", "source": source, "lines": Vec::from_iter(lines.iter().map(line)),
            "totals": { "integer_ops": total, "storage_written": 40 },
        }],
    })
}

/// A function with one pass of two kernels, on a software driver. `stir` takes `time` µs.
fn frame(time: f64, stir: u64) -> Value {
    let rows = [
        ("step", 100.0 + time),
        ("step > pass compute pass", 100.0 + time),
        ("step > pass compute pass > kernel stir", time),
        ("step > pass compute pass > kernel blur", 100.0),
    ];
    let mut run = benchmark("b", 100.0 + time, &rows);
    (run["conditions"]["timing"], run["conditions"]["software"]) = ("watched".into(), true.into());
    run["counting"] = json!({ "iterations": 10, "features": ["subgroups of 8 lanes"] });
    (0..3).for_each(|series| run["series"][series]["counts"] = json!({ "calls": 10 }));
    run["series"][STIR]["counts"] = kernel("stir.wgsl", &[(9, "a", 5 * G), (14, "b", stir)]);
    run["series"][BLUR]["counts"] = kernel("blur.wgsl", &[(3, "c", 90 * G)]);
    run
}

const G: u64 = 1_000_000_000_000;

fn usual() -> Value {
    frame(100.0, 5 * G)
}

fn one_percent_more() -> Value {
    frame(100.0, 5 * G + G / 10)
}

/// `run` with each value put at its pointer, whose last step need not exist yet.
fn with(mut run: Value, changes: &[(&str, Value)]) -> [Value; 1] {
    for (pointer, value) in changes {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        run.pointer_mut(parent).unwrap()[key] = value.clone();
    }
    [run]
}

fn on_gpu(run: Value) -> Value {
    with(run, &[("/conditions/software", false.into())])[0].take()
}

fn cause(report: &Report) -> String {
    let [cause] = report.causes() else { panic!("{report}") };
    cause.to_string()
}

#[test]
fn on_a_software_driver_work_judges_and_time_is_shown() {
    let expected = "\
Card A (vulkan, wgpu 31), a software driver: its times say little about a GPU

work             calls  baseline     now  change                 time  verdict
b                         10.0 T  10.0 T  +0.10%  200.0 µs → 200.0 µs  unchanged
  step               1    10.0 T  10.0 T  +0.10%  200.0 µs → 200.0 µs  unchanged
    kernel stir      1    1.00 T  1.01 T  +1.00%  100.0 µs → 100.0 µs  regressed
    kernel blur      1    9.00 T  9.00 T  +0.00%  100.0 µs → 100.0 µs  unchanged

regressed in b: kernel stir: work +1.00%; integer operations at stir.wgsl:14; in step (src/job.rs:10); the benchmark's work +0.10%
Gate failed: 1 regression. Other rows: 3 unchanged.
";
    assert_eq!(judge("0.5", &[usual()], &[one_percent_more()]).to_string(), expected);

    let slow = [frame(900.0, 5 * G)];
    let report = judge("0%, strict", &[usual()], &slow);
    assert!(report.outcome() == Outcome::Clean && report.warnings().is_empty(), "{report}");
    let by_time = Gate::default().judge_by(Basis::Time);
    assert_eq!(named(&judge_with(&by_time, &[usual()], &slow)), ["stir"]);
}

#[test]
fn on_a_real_gpu_time_judges_and_work_explains() {
    let was = [on_gpu(usual())];
    assert_eq!(judge("0.5", &was, &[on_gpu(one_percent_more())]).outcome(), Outcome::Clean);
    let slower = cause(&judge("1", &was, &[on_gpu(frame(110.0, 6 * G))]));
    assert!(
        slower.ends_with("+10.00 µs; work +10.00%; integer operations at stir.wgsl:14"),
        "{slower}"
    );
    assert!(
        cause(&judge("1", &was, &[on_gpu(frame(110.0, 5 * G))])).ends_with("its work is the same")
    );

    // Where only the pass has a time, the counts still find the kernel.
    let untimed = |run| {
        let none = json!(vec![Value::Null; 40]);
        with(on_gpu(run), &[("/series/3/samples_ns", none.clone()), ("/series/4/samples_ns", none)])
    };
    let report = judge("1", &untimed(usual()), &untimed(frame(110.0, 6 * G)));
    assert!(cause(&report).ends_with("at stir.wgsl:14 in kernel stir"), "{report}");
    assert_eq!(named(&report), ["stir"]);
}

#[test]
fn slow_iterations_are_no_interruptions_where_the_work_grew() {
    // In two tenths of the run, slow iterations add `added` µs to the mean of `stir`.
    let run = |added: f64, stir: u64| {
        let means = (0..10).map(|tenth| if tenth < 2 { 100e3 + 1e3 * added } else { 100e3 });
        let changes = [
            ("/series/3/medians_ns", json!(vec![100e3; 10])),
            ("/series/3/means_ns", json!(Vec::from_iter(means))),
        ];
        with(on_gpu(frame(100.0, stir)), &changes)
    };
    let verdict = |stir| row(&judge("1", &run(0.0, 5 * G), &run(50.0, stir)), "stir").verdict;
    assert_eq!([verdict(5 * G), verdict(6 * G)], [Verdict::Unchanged, Verdict::Inconclusive]);
}

#[test]
fn a_counted_kernel_on_a_real_gpu_has_a_place_under_the_roof() {
    let changes = [
        ("/conditions/peaks", json!({ "bandwidth": 1e12, "f32_flops": 1e13 })),
        ("/series/3/counts/shaders/0/memory_bytes", 500_000_000.into()),
    ];
    let share =
        |run| row(&judge("1", &[], &with(run, &changes)), "stir").roof.map(|roof| roof.share());
    assert!((share(on_gpu(usual())).unwrap() - 0.5).abs() < 1e-3);
    assert_eq!(share(usual()), None);
}

#[test]
fn a_line_is_found_again_after_an_edit_has_moved_it() {
    let line = |lines: &[_]| {
        let is = with(usual(), &[("/series/3/counts", kernel("stir.wgsl", lines))]);
        judge("0.5", &[usual()], &is).causes()[0].line.as_ref().unwrap().line
    };
    assert_eq!(line(&[(14, "a", 6 * G), (19, "b", 5 * G)]), 14);
    assert_eq!(line(&[(9, "a", 5 * G), (10, "new", G), (15, "b", 5 * G)]), 10);
    assert_eq!(line(&[(9, "edited", 5 * G), (14, "b", 6 * G)]), 14);
}

#[test]
fn command_counts_are_judged_on_every_device() {
    for device in [|run| run, on_gpu] {
        let uploads = |series: usize, bytes: u64| {
            let pointer = format!("/series/{series}/counts/commands");
            with(device(usual()), &[(&pointer, json!({ "uploaded_bytes": 10 * bytes }))])
        };
        let report = judge("1", &[device(usual())], &uploads(1, 16 << 20));
        assert_eq!(
            cause(&report),
            "regressed in b: uploaded bytes went from 0 B to 16.0 MiB for each iteration, in step \
             (src/job.rs:10)"
        );
        assert!(report.outcome() == Outcome::Regressed && report.to_string().contains("from 0"));
        for gate in ["1, uploaded bytes=off", "1, step=off"] {
            let report = judge(gate, &[device(usual())], &uploads(1, 16 << 20));
            assert_eq!(report.outcome(), Outcome::Clean, "{report}");
        }
        let outcome = |now: &[Value]| judge("1", &uploads(1, 1000), now).outcome();
        assert_eq!(outcome(&uploads(0, 1005)), Outcome::Clean, "it moved to another function");
        assert_eq!(outcome(&uploads(1, 1020)), Outcome::Regressed);
    }
}

#[test]
fn unchanged_command_counts_do_not_pass_a_gate_that_cannot_judge_the_times() {
    let run = |sweep: f64| {
        let commands = ("/series/0/counts/commands", json!({ "submissions": 10 }));
        with(on_gpu(usual()), &[commands, ("/memory_reference_ns", sweep.into())])
    };
    assert_eq!(judge("1", &run(100e3), &run(120e3)).outcome(), Outcome::CouldNotJudge);
}

#[test]
fn a_baseline_without_counts_is_judged_by_time_or_not_at_all() {
    let old = with(usual(), &[("/counting", Value::Null)]);
    let report = judge("1", &old, &[frame(200.0, 5 * G)]);
    assert_eq!((report.outcome(), report.rows()[0].judged_by), (Outcome::Regressed, Basis::Time));
    assert!(report.warnings()[0].contains("in the baseline, it has no counts"), "{report}");

    let report = judge_with(&Gate::default().judge_by(Basis::Work), &old, &[usual()]);
    assert_eq!(report.outcome(), Outcome::CouldNotJudge);
    assert!(report.rows().iter().all(|row| row.verdict == Verdict::NotMeasured), "{report}");
}

#[test]
fn a_baseline_without_times_is_judged_by_work_and_says_so() {
    let was = with(on_gpu(usual()), &[("/counting/is_untimed", true.into())]);
    let report = judge("0.5", &was, &[on_gpu(one_percent_more())]);
    assert_eq!(named(&report), ["stir"]);
    assert!(report.warnings()[0].contains("the baseline has no times"), "{report}");
}

#[test]
fn a_failed_counting_run_changes_no_verdict_on_time() {
    let failed = |run| with(run, &[("/counting/failure", "it crashed".into())]);
    assert_eq!(judge("1", &[usual()], &failed(usual())).outcome(), Outcome::CouldNotJudge);
    for (time, outcome) in [(100.0, Outcome::Clean), (110.0, Outcome::Regressed)] {
        let report = judge("1, strict", &[on_gpu(usual())], &failed(on_gpu(frame(time, 5 * G))));
        assert_eq!(report.outcome(), outcome);
        assert_eq!(report.warnings(), ["b: only its time is judged: it crashed"]);
    }
}

#[test]
fn a_shader_without_counts_is_never_unchanged() {
    let uncounted = |run, hash: &str| {
        let shaders = json!([{ "stage": "compute", "doubt": "not counted: it traces rays" }]);
        with(run, &[("/series/4/counts/shaders", shaders), ("/series/4/shader", hash.into())])
    };
    let was = uncounted(usual(), "1");
    let report = judge("0.5", &was, &was);
    let verdicts = ["b", "blur", "stir"].map(|name| row(&report, name).verdict);
    assert_eq!(verdicts, [Verdict::Inconclusive, Verdict::Inconclusive, Verdict::Unchanged]);
    assert_eq!(report.outcome(), Outcome::Clean);
    assert!(report.to_string().contains("it traces rays") && report.to_string().contains('≥'));
    assert_eq!(named(&judge("0.5", &was, &uncounted(one_percent_more(), "1"))), ["stir"]);

    // A regression could hide in a shader that was edited, or that can no longer be counted.
    for was in [was.clone(), [usual()]] {
        let report = judge("0.5", &was, &uncounted(usual(), "2"));
        assert_eq!((report.outcome(), report.causes().len()), (Outcome::CouldNotJudge, 0));
        assert!(report.obstacles()[0].contains("add `blur=off`"), "{report}");
        assert_eq!(
            judge("0.5, blur=off", &was, &uncounted(usual(), "2")).outcome(),
            Outcome::Clean
        );
    }
    assert_eq!(judge("0.5", &was, &[usual()]).causes().len(), 0, "its first counts are no growth");
    let report = judge("0.5", &was, &with(usual(), &[("/series/4/name", "blur_2".into())]));
    assert_eq!(
        report.outcome(),
        Outcome::CouldNotJudge,
        "nor are those of its successor: {report}"
    );
}

#[test]
fn work_that_varies_is_never_unchanged_and_can_still_regress() {
    let varying = |stir: u64, by: u64| {
        let again =
            json!({ "dispatches": 10, "storage_written": 40, "integer_ops": 5 * G + stir + by });
        with(frame(100.0, stir), &[("/series/3/counts/repeat", again)])
    };
    let outcome = |stir, by| {
        let report = judge("1", &varying(5 * G, by), &varying(stir, by));
        (row(&report, "stir").verdict, report.outcome())
    };
    assert_eq!(outcome(5 * G, 1000), (Verdict::Inconclusive, Outcome::Clean));
    assert_eq!(outcome(6 * G, 1000), (Verdict::Regressed, Outcome::Regressed));
    assert_eq!(outcome(6 * G, G / 2), (Verdict::Inconclusive, Outcome::Clean));
    assert_eq!(outcome(6 * G, G / 1000 * 95), (Verdict::Inconclusive, Outcome::CouldNotJudge));
}

#[test]
fn work_that_drops_to_nothing_gets_a_warning() {
    let idle = ("/series/3/counts/shaders/0/totals", json!({ "integer_ops": 9 * G }));
    for change in
        [idle, ("/series/3/counts", kernel("stir.wgsl", &[])), ("/series/3/counts", Value::Null)]
    {
        let report = judge("1", &[usual()], &with(usual(), &[change]));
        let [warning] = report.warnings() else { panic!("{report}") };
        assert!(warning.starts_with("b: the work of kernel stir dropped to nothing"), "{warning}");
    }
    assert!(judge("1", &[usual()], &[frame(100.0, 0)]).warnings().is_empty());
}

#[test]
fn counts_hold_on_another_software_driver_unless_it_runs_other_kernels() {
    let elsewhere = |run, name: &str| {
        let changes = [
            ("/conditions/adapter", "llvmpipe (LLVM 20)".into()),
            ("/conditions/method", "passes only".into()),
            ("/counting/features", json!(["subgroups of 32 lanes"])),
            ("/series/3/name", name.into()),
        ];
        with(run, &changes)
    };
    let report = judge("0%, strict", &[usual()], &elsewhere(usual(), "stir"));
    assert!(report.outcome() == Outcome::Clean && report.warnings().is_empty(), "{report}");
    assert_eq!(named(&judge("0.5", &[usual()], &elsewhere(one_percent_more(), "stir"))), ["stir"]);

    let report = judge("0.5", &[usual()], &elsewhere(frame(100.0, 9 * G), "stir_wide"));
    assert_eq!(report.outcome(), Outcome::CouldNotJudge);
    for words in ["other kernels (gone: `stir`; new: `stir_wide`)", "has subgroups of 32 lanes"] {
        assert!(report.obstacles()[0].contains(words), "{report}");
    }
    let by_work = Gate::default().judge_by(Basis::Work);
    let report = judge_with(&by_work, &[usual()], &elsewhere(on_gpu(usual()), "stir"));
    assert!(report.obstacles()[0].contains("the adapter was"), "{report}");
}

#[test]
fn every_format_has_the_work_and_the_counts() {
    let is = with(one_percent_more(), &[("/series/1/counts/commands", json!({ "waits": 20 }))]);
    let report = judge("0.5", &[usual()], &is);
    for format in [Format::Text, Format::Markdown, Format::Html] {
        let text = report.render(format);
        assert!(text.contains("stir.wgsl:14") && text.contains("1.01 T"), "{text}");
        assert!(text.contains("blocking waits went from 0 to 2"), "{text}");
        assert!(!text.contains("NaN") && !text.contains("inf"), "{text}");
    }
    let parsed = |format| serde_json::from_str::<Value>(&report.render(format)).unwrap();
    let json = parsed(Format::Json);
    assert_eq!(json["rows"][STIR]["counts"]["integer_ops"], json!([1e12, 1.01e12]));
    assert_eq!(json["rows"][5]["count"]["now"], 2.0);
    assert_eq!(json["causes"][1]["line"], json!({ "file": "stir.wgsl", "line": 14 }));

    let work = report.rows()[0].work.unwrap().now.unwrap();
    let bencher = parsed(Format::Bencher);
    assert_eq!(bencher["demo/bench / b"]["work"]["value"], work);
    assert_eq!(bencher["demo/bench / b / blocking waits"]["count"]["value"], 2.0);
    let github = parsed(Format::GithubActionBenchmark);
    assert_eq!(
        (&github[1]["name"], &github[1]["value"]),
        (&"demo/bench / b (work)".into(), &work.into())
    );
}

#[test]
fn counts_are_saved_by_key_and_unknown_keys_are_kept() {
    let run = with(usual(), &[("/series/3/counts/shaders/0/totals/rays", 7.into())]);
    let (baseline, file) = (load(document(&run)).unwrap(), tempfile::NamedTempFile::new().unwrap());
    baseline.save(&file).unwrap();
    let text = std::fs::read_to_string(&file).unwrap();
    assert!(
        text.contains("\"rays\": 7")
            && text.contains("{\"line\": 14,\"text\": \"b\",\"integer_ops\"")
    );
    assert_eq!(load(text).unwrap(), baseline);
    assert_eq!(judge("0", &[usual()], &run).outcome(), Outcome::Clean);
    assert!(load(document(&with(usual(), &[("/counting/iterations", 0.into())]))).is_err());
}

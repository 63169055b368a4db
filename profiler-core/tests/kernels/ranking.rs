//! The tuner times what passed, ranks it, and keeps out of the profiler's way.

use std::time::Duration;

use gpu_profile::kernel::{Array, ErrorKind, Kernel};
use gpu_profile::tune::{Candidate, Rejection, Sweep};
use gpu_profile::{Reason, gpu_profile, wgpu};

use super::common::*;

/// Doubles `x` after so many rounds of work that no compiler can leave out.
fn laborious(rounds: u32) -> Kernel {
    let body = format!(
        "var h = i; for (var r = 0u; r < {rounds}u; r++) {{ h = (h ^ (h >> 7u)) * 747796405u + r; }}
         if h == 1u && i == n + 1u {{ y[0] = 0.0; }} {DOUBLE}"
    );
    kernel("f32", &body).work_size([4096])
}

#[test]
fn the_fast_one_wins_and_the_slow_one_is_dropped() {
    let profiler = profiler();
    let candidates =
        [Candidate::kernel("slow", laborious(20_000)), Candidate::kernel("fast", laborious(1))];
    let tuner = doubling(&profiler).budget(Duration::from_secs(30));
    let report = tuner.run(&candidates).unwrap();
    let [fast, slow] = [0, 1].map(|place| report.outcomes()[place].timing().unwrap());
    assert_eq!(report.winner().unwrap().name(), "fast");
    assert_eq!((fast.rank, fast.ratio, slow.rank), (1, 1.0, 2));
    assert!(slow.ratio > 3.0, "{report}");
    assert!(
        (slow.median.div_duration_f64(fast.median) / slow.ratio - 1.0).abs() < 1e-3,
        "{report}"
    );
    assert!(slow.dropped_early && slow.samples < fast.samples, "{report}");
    assert!(fast.interval.contains(&fast.median) && slow.ratio_interval.contains(&slow.ratio));

    let report = tuner.budget(Duration::ZERO).exhaustive(true).run(&candidates).unwrap();
    let [fast, slow] = [0, 1].map(|place| report.outcomes()[place].timing().unwrap());
    assert!(!slow.dropped_early && slow.samples == fast.samples && slow.samples >= 6, "{report}");
}

#[test]
fn among_ties_the_least_scratch_wins() {
    let profiler = profiler();
    // A margin so wide that they tie whatever the noise.
    let report = doubling(&profiler)
        .tie_percent(1e8)
        .run(&[
            candidate("named", DOUBLE).scratch("s", Array::unfilled::<u32>([10, 10])),
            Candidate::kernel("lean", laborious(500)).own_scratch(8),
            candidate("own", DOUBLE).own_scratch(4096),
        ])
        .unwrap();
    let found: Vec<_> = report
        .outcomes()
        .iter()
        .map(|o| (o.name(), o.scratch_bytes(), o.timing().unwrap().rank))
        .collect();
    assert_eq!(found[0], ("lean", 8, 1));
    assert!(found.contains(&("named", 400, 1)) && found.contains(&("own", 4096, 1)), "{report}");
    assert!(report.to_string().contains("Winner: lean (of 3 tied"), "{report}");
}

#[test]
fn a_sweep_sets_overrides_and_consts() {
    let profiler = profiler();
    let sweep = Sweep::new("double").over("WIDTH", [1, 32]).over("n", [N - 1, N]);
    let report = doubling(&profiler).run(&sweep.candidates(|_| kernel("f32", DOUBLE))).unwrap();
    assert_eq!(report.outcomes().len(), 4);
    for outcome in report.outcomes() {
        assert_eq!(outcome.timing().is_some(), outcome.constant("n") == Some(100.0), "{report}");
    }
    assert_eq!(report.outcome("double WIDTH=32 n=100").unwrap().constant("WIDTH"), Some(32.0));
}

fn two_steps(first: &str) -> [Kernel; 2] {
    [
        kernel("f32", first).arg("y", "half"),
        kernel("f32", "if i < n { y[i] = 4.0 * x[i]; }").arg("x", "half"),
    ]
}

#[test]
fn closures_and_lists_of_kernels_compete_and_their_scratch_is_guarded() {
    let profiler = profiler();
    let closure = |name, first: &'static str| {
        Candidate::closure(name, move |setup| {
            let [first, second] = two_steps(first).map(|kernel| setup.prepare(&kernel));
            let (first, second) = (first?, second?);
            Ok(move |encoder: &mut wgpu::CommandEncoder| {
                first.encode(encoder);
                second.encode(encoder);
            })
        })
    };
    let halve = "if i < arrayLength(&y) { y[i] = 0.5 * x[i]; }";
    let candidates = [
        closure("closure", halve),
        Candidate::kernels("list", two_steps(halve)),
        closure("wild", "y[i] = 0.5 * x[i];"),
    ]
    .map(|candidate| candidate.scratch("half", Array::unfilled::<f32>([N])));
    let report = doubling(&profiler).run(&candidates).unwrap();
    assert!(
        ["closure", "list"].iter().all(|name| report.outcome(name).unwrap().timing().is_some()),
        "{report}"
    );
    assert!(matches!(rejection(&report, "wild"), Rejection::Overrun(o) if o.buffer == "half"));
}

#[test]
fn a_closure_that_panics_or_errs_at_any_time_is_one_rejection() {
    let profiler = profiler();
    // The checks run the closure that will be timed once, so its later calls are in the race.
    let fails_at = |name, call: u32, fail: fn(&mut wgpu::CommandEncoder, &wgpu::Buffer)| {
        Candidate::closure(name, move |setup| {
            assert!(call > 0, "while preparing");
            let (double, y) = (setup.prepare(&kernel("f32", DOUBLE))?, setup.buffer("y")?);
            let mut calls = 0;
            Ok(move |encoder: &mut wgpu::CommandEncoder| {
                double.encode(encoder);
                calls += 1;
                if calls == call {
                    fail(encoder, &y);
                }
            })
        })
    };
    let report = doubling(&profiler)
        .exhaustive(true)
        .run(&[
            fails_at("preparing", 0, |_, _| ()),
            fails_at("checked", 1, |_, _| panic!("while {}", "checked".to_owned())),
            fails_at("timed", 5, |encoder, _| {
                let _open = encoder.begin_compute_pass(&Default::default());
                panic!("while timed")
            }),
            fails_at("invalid", 5, |encoder, y| encoder.clear_buffer(y, 1, None)),
            candidate("good", DOUBLE),
        ])
        .unwrap();
    for name in ["preparing", "checked", "timed"] {
        assert_eq!(rejection(&report, name).to_string(), format!("panicked: while {name}"));
    }
    let invalid = rejection(&report, "invalid");
    assert!(matches!(invalid, Rejection::Failed(error) if error.kind() == ErrorKind::Validation));
    assert_eq!((passed(&report), report.winner().is_some()), (vec!["good"], true));
}

#[test]
fn what_was_not_measured_cannot_win() {
    let profiler = portable_profiler();
    let copy = Candidate::closure("copy", |setup| {
        let (x, y) = (setup.buffer("x")?, setup.buffer("y")?);
        Ok(move |encoder: &mut wgpu::CommandEncoder| {
            encoder.copy_buffer_to_buffer(&x, 0, &y, 0, None)
        })
    });
    let report = hasty(&profiler)
        .input("x", Array::data([N], &[3f32; 100]))
        .output("y", Array::unfilled::<f32>([N]))
        .expect("y", &[3f32; 100])
        .run(&[copy, candidate("kernel", "if i < n { y[i] = x[i]; }")])
        .unwrap();
    assert_eq!(*rejection(&report, "copy"), Rejection::NotMeasured(Reason::NeedsEncoderTimestamps));
    assert_eq!(report.winner().unwrap().name(), "kernel");
    assert_eq!(report.winner().unwrap().timing().unwrap().partial, None);
}

#[gpu_profile]
fn users_own(encoder: &mut wgpu::CommandEncoder) {
    encoder.begin_compute_pass(&Default::default());
}

#[test]
fn the_users_timeline_is_left_alone() {
    let profiler = profiler();
    let _bound = profiler.bind();
    let mut encoder = profiler.device().create_command_encoder(&Default::default());
    users_own(&mut encoder);
    profiler.queue().submit([encoder.finish()]);

    assert_all_pass(&doubling(&profiler).run(&[candidate("a", DOUBLE)]).unwrap());
    profiler.pause();
    assert_all_pass(&doubling(&profiler).run(&[candidate("a", DOUBLE)]).unwrap());
    let timeline = profiler.collect().unwrap();
    assert_eq!(timeline.roots().map(|span| span.name()).collect::<Vec<_>>(), ["users_own"]);

    profiler.resume();
    let closure = Candidate::closure("closure", |setup| {
        let double = setup.prepare(&kernel("f32", DOUBLE))?;
        Ok(move |encoder: &mut wgpu::CommandEncoder| double.encode(encoder))
    });
    assert_all_pass(&doubling(&profiler).run(&[candidate("a", DOUBLE), closure]).unwrap());
    assert_nothing_recorded(&profiler);
}

#[test]
fn it_runs_as_a_future_that_can_change_threads() {
    let profiler = profiler();
    let (tuner, candidates) = (doubling(&profiler), [candidate("a\x1b[2J", DOUBLE)]);
    let future = tuner.run_async(&candidates);
    let report = std::thread::scope(|scope| scope.spawn(|| pollster::block_on(future)).join());
    let report = report.unwrap().unwrap();
    assert_all_pass(&report);
    assert!(!report.to_string().contains('\x1b'));
}

#[test]
fn a_destroyed_device_is_an_error_and_not_the_candidates_fault() {
    let profiler = profiler();
    profiler.device().destroy();
    let error = doubling(&profiler).run(&[candidate("a", DOUBLE)]).unwrap_err();
    // wgpu 30 reports it through the buffers that went with it.
    assert!(matches!(error.kind(), ErrorKind::Device | ErrorKind::Validation), "{error}");
}

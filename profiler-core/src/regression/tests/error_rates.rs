//! How often the verdicts are wrong, on seeded synthetic runs.

use crate::regression::baseline::Benchmark;
use crate::regression::conditions::Conditions;
use crate::regression::estimate::Design;
use crate::regression::series::Series;
use crate::regression::{Baseline, Gate, Outcome, Report, RowKind, Verdict};

const SAMPLES: usize = 100;

struct Simulation {
    random: fastrand::Rng,
    rows: usize,
    /// The standard deviation of a sample, as a share of its time.
    noise: f64,
    /// Between one sample and the next.
    correlation: f64,
    /// The share of samples that read five times too long.
    outliers: f64,
}

impl Simulation {
    fn new(rows: usize, correlation: f64) -> Self {
        Self { random: fastrand::Rng::with_seed(7), rows, noise: 0.005, correlation, outliers: 0.0 }
    }

    fn normal(&mut self) -> f64 {
        let (radius, angle) = (1.0 - self.random.f64(), self.random.f64());
        (-2.0 * radius.ln()).sqrt() * (std::f64::consts::TAU * angle).cos()
    }

    fn samples(&mut self, time: impl Fn(usize) -> f64) -> Vec<Option<f64>> {
        let (mut state, keep) = (self.normal(), self.correlation);
        let sample = |index| {
            state = keep * state + (1.0 - keep * keep).sqrt() * self.normal();
            let outlier = if self.random.f64() < self.outliers { 5.0 } else { 1.0 };
            Some(time(index) * (self.noise * state).exp() * outlier)
        };
        (0..SAMPLES).map(sample).collect()
    }

    /// Row 1 takes `factor` times as long. Odd rows follow `clock` fully, even ones not at all.
    fn run(&mut self, factor: f64, clock: Option<&dyn Fn(usize) -> f64>) -> Baseline {
        let series = (0..self.rows).map(|row| {
            let own = if row == 1 { 70e3 * factor } else { 70e3 };
            let slowness = |index| clock.filter(|_| row % 2 == 1).map_or(1.0, |clock| clock(index));
            let series = Series::new(RowKind::Function, &row.to_string(), (row > 0).then_some(0));
            Series { samples_ns: self.samples(|index| own * slowness(index)), calls: 1.0, ..series }
        });
        let series = series.collect();
        // A tenth of the reference is overhead that does not follow the clock.
        let reference = clock.map(|clock| self.samples(|index| 3e3 + 27e3 * clock(index)));
        let benchmark = Benchmark {
            conditions: Some(Conditions::default()),
            reference_ns: reference.unwrap_or_default(),
            series,
            ..Benchmark::default()
        };
        Baseline::of(vec![benchmark])
    }
}

fn gate(setting: &str) -> Gate {
    setting.parse().unwrap()
}

fn count(trials: usize, mut trial: impl FnMut() -> bool) -> usize {
    (0..trials).filter(|_| trial()).count()
}

fn sees_a_change(report: &Report) -> bool {
    report.rows().iter().any(|row| matches!(row.verdict, Verdict::Regressed | Verdict::Improved))
}

fn finds_only_row_1(report: &Report) -> bool {
    let regressed = report.rows().iter().filter(|row| row.verdict == Verdict::Regressed);
    regressed.map(|row| row.name()).eq(["1"])
}

/// With a threshold of zero, nothing but the intervals stands between noise and a false verdict.
#[test]
fn at_most_one_report_in_twenty_has_a_false_verdict() {
    // At 0.9 a run is worth only about five independent samples, and the rate is a little higher.
    let cases = [(1, 0.0), (1, 0.8), (1, 0.9), (20, 0.0), (20, 0.8)];
    for (rows, correlation) in cases {
        let mut s = Simulation::new(rows, correlation);
        let trials = 1000;
        let wrong =
            count(trials, || sees_a_change(&gate("0").judge(&s.run(1.0, None), &s.run(1.0, None))));
        println!("{rows} rows, correlation {correlation}: {wrong} of {trials}");
        let allowed = if correlation > 0.8 { 60 } else { 50 };
        assert!(wrong <= allowed, "{rows} rows, correlation {correlation}: {wrong} of {trials}");
    }
}

#[test]
fn two_percent_is_found_at_a_gate_of_one_despite_outliers() {
    let mut s = Simulation { noise: 0.003, outliers: 0.03, ..Simulation::new(7, 0.5) };
    let steady = |_| 1.0;
    let found = count(200, || {
        finds_only_row_1(&gate("1").judge(&s.run(1.0, Some(&steady)), &s.run(1.02, Some(&steady))))
    });
    println!("found in {found} of 200");
    assert!(found >= 190, "{found} of 200");
}

#[test]
fn a_clock_that_differs_between_runs_is_never_a_change() {
    let mut s = Simulation::new(5, 0.5);
    for slowness in [1.02, 1.1, 1.85, 5.5] {
        for _ in 0..20 {
            let (fast, slow) = (s.run(1.0, Some(&|_| 1.0)), s.run(1.0, Some(&|_| slowness)));
            for report in [gate("1").judge(&fast, &slow), gate("1").judge(&slow, &fast)] {
                assert!(!sees_a_change(&report), "{report}");
                let said = if slowness < 1.5 { report.warnings() } else { report.obstacles() };
                assert!(said.iter().any(|line| line.contains("clock or load")), "{report}");
            }
        }
    }
}

#[test]
fn a_change_beyond_the_clocks_is_still_found() {
    let mut s = Simulation::new(5, 0.5);
    let report = gate("1").judge(&s.run(1.0, Some(&|_| 1.0)), &s.run(1.1, Some(&|_| 1.1)));
    assert!(finds_only_row_1(&report), "{report}");
}

#[test]
fn samples_from_a_slow_stretch_of_the_run_are_left_out() {
    let mut s = Simulation { noise: 0.001, ..Simulation::new(5, 0.5) };
    let ramp = |index| if index < 35 { 5.5 } else { 1.0 };
    let baseline = s.run(1.0, Some(&|_| 1.0));
    let report = gate("1, strict").judge(&baseline, &s.run(1.0, Some(&ramp)));
    assert_eq!(report.outcome(), Outcome::Clean, "{report}");
    assert!(report.warnings()[0].contains("36 of 100 samples were left out"), "{report}");
    assert!(finds_only_row_1(&gate("1").judge(&baseline, &s.run(1.02, Some(&ramp)))));
}

#[test]
fn pairing_finds_half_a_percent_while_the_clock_drifts_by_85() {
    let mut s = Simulation { noise: 0.001, outliers: 0.01, ..Simulation::new(7, 0.0) };
    let mut judge = |factor| {
        let drift = |at: f64| 1.85_f64.powf(at / SAMPLES as f64);
        let before = s.run(1.0, Some(&|index| drift(index as f64)));
        let after = s.run(factor, Some(&|index| drift(index as f64 + 0.5)));
        gate("0.25").judge_as(&before, &after, Design::Paired)
    };
    let found = count(200, || finds_only_row_1(&judge(1.005)));
    let wrong = count(200, || sees_a_change(&judge(1.0)));
    println!("found in {found} of 200; wrong in {wrong} of 200");
    assert!(found >= 180 && wrong == 0, "found in {found}, wrong in {wrong}");
}

#[test]
fn a_paired_rows_times_agree_with_its_change() {
    let mut s = Simulation { noise: 0.3, ..Simulation::new(7, 0.9) };
    let report = gate("1").judge_as(&s.run(1.0, None), &s.run(1.0, None), Design::Paired);
    assert_eq!(report.rows().len(), 7);
    for row in report.rows() {
        let [was, is] = [&row.baseline, &row.now].map(|side| side.as_ref().unwrap().nanoseconds);
        assert!((100.0 * (is / was - 1.0) - row.change.unwrap().percent).abs() < 1e-6, "{report}");
    }
}

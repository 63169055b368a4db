//! Rare costs and a neighbour's interruptions, on seeded iterations that are sampled as a bench's are.

use crate::regression::baseline::Benchmark;
use crate::regression::estimate::Design;
use crate::regression::rare::Control;
use crate::regression::series::{RowKind, Series};
use crate::regression::tally::{MAX_SAMPLES, Tally};
use crate::regression::{Baseline, Gate, Report, Verdict};

const TRIALS: u64 = 20;

/// Another process takes the GPU after so many microseconds of our work on average, for so many.
type Neighbour = Option<(f64, f64)>;

/// A busy process, a compositor, a job now and then, and a stray delay.
const NEIGHBOURS: [Neighbour; 4] =
    [Some((2e3, 2e3)), Some((16e3, 500.0)), Some((50e3, 5e3)), Some((2e6, 50e3))];

/// The microseconds of the call with this number, given a random number below 1.
type Code = fn(u64, f64) -> f64;

const STEADY: Code = |_, _| 250.0;
const EVERY_TENTH: Code = |call, _| if call % 10 == 9 { 5e3 } else { 250.0 };

/// Two seconds of the benchmark's own work.
fn run(seed: u64, code: Code, neighbour: Neighbour) -> Baseline {
    let (mut random, mut chance) =
        (fastrand::Rng::with_seed(seed), fastrand::Rng::with_seed(!seed));
    let mut on_gpu = |mut time: f64| {
        time *= 1.0 + 0.004 * (random.f64() - 0.5);
        let delay =
            neighbour.map_or(0.0, |(gap, length)| length * (time / gap + random.f64()).floor());
        1e3 * (time + delay)
    };
    let (mut tally, mut control) = (Tally::default(), Control::default());
    let (mut calls, mut work) = (0.., 0.0);
    let size = (4e3 / code(0, 0.5)).max(1.0) as usize;
    while work < 2e6 {
        let batch: Vec<f64> =
            calls.by_ref().take(size).map(|call| code(call, chance.f64())).collect();
        work += batch.iter().sum::<f64>();
        let times: Vec<f64> = batch.into_iter().map(&mut on_gpu).collect();
        times.iter().for_each(|&time| tally.add_time(time));
        tally.close_batch();
        if control.is_due(&times) {
            let passes = (times.iter().sum::<f64>() / 85e3) as usize;
            control.add(&(0..passes).map(|_| on_gpu(85.0)).collect::<Vec<_>>());
        }
    }
    let mut benchmark = Benchmark {
        interruptions: control.finish(),
        series: tally.finish(&[]),
        ..Benchmark::default()
    };
    benchmark.thin(MAX_SAMPLES);
    Baseline::of(vec![benchmark])
}

/// In how many trials the gate at 1% gives a verdict that is `wanted`.
fn count(wanted: &[Verdict], was: (Code, Neighbour), is: (Code, Neighbour)) -> usize {
    let judge =
        |seed| Gate::default().judge(&run(2 * seed, was.0, was.1), &run(2 * seed + 1, is.0, is.1));
    (0..TRIALS).map(judge).filter(|report| wanted.contains(&report.rows()[0].verdict)).count()
}

fn percent(report: &Report) -> f64 {
    report.rows()[0].change.unwrap().percent
}

#[test]
fn a_rare_cost_reads_as_what_it_adds_to_the_mean() {
    let (steady, rare) = (run(1, STEADY, None), run(2, EVERY_TENTH, None));
    for design in [Design::Separate, Design::Paired] {
        let report = Gate::default().judge_as(&steady, &rare, design);
        assert!((percent(&report) - 190.0).abs() < 2.0, "{report}");
        assert!(report.rows()[0].notes[0].contains("means"));
    }
}

#[test]
fn the_codes_own_cost_is_found_however_it_falls() {
    let cases: [(&str, Code, Code); 6] = [
        ("20 times in every 10th", STEADY, EVERY_TENTH),
        ("1.3 times in every 10th", STEADY, |call, _| if call % 10 == 9 { 325.0 } else { 250.0 }),
        ("100 times in every 500th", STEADY, |call, _| if call % 500 == 9 { 25e3 } else { 250.0 }),
        ("10 times in a random 100th", STEADY, |_, dice| if dice < 0.01 { 2500.0 } else { 250.0 }),
        ("long calls", |_, _| 8e3, |call, _| if call % 10 == 9 { 40e3 } else { 8e3 }),
        ("twice as often", EVERY_TENTH, |call, _| if call % 5 == 4 { 5e3 } else { 250.0 }),
    ];
    for (name, was, is) in cases {
        let found = count(&[Verdict::Regressed], (was, None), (is, None));
        println!("{name}: found in {found} of {TRIALS}");
        assert!(found >= 19, "{name}: {found} of {TRIALS}");
    }
}

#[test]
fn a_rare_cost_that_is_spread_over_every_call_is_no_regression() {
    let wrong = count(&[Verdict::Regressed], (EVERY_TENTH, None), (|_, _| 725.0, None));
    assert_eq!(wrong, 0);
}

#[test]
fn a_neighbour_is_no_change_and_hides_none() {
    for neighbour in NEIGHBOURS {
        let quiet = (STEADY, None);
        let unchanged = count(&[Verdict::Unchanged], quiet, (STEADY, neighbour));
        let slower = count(&[Verdict::Regressed], quiet, (|_, _| 255.0, neighbour));
        let rare = count(&[Verdict::Regressed], quiet, (EVERY_TENTH, neighbour));
        let changed = [Verdict::Regressed, Verdict::Improved];
        let codes: [Code; 3] = [STEADY, EVERY_TENTH, |_, _| 8e3];
        let wrong: usize =
            codes.map(|code| count(&changed, (code, None), (code, neighbour))).iter().sum();
        let all = format!(
            "{neighbour:?}: {unchanged} unchanged, {slower} and {rare} found, {wrong} wrong"
        );
        println!("{all}");
        assert!(unchanged.min(slower).min(rare) >= 19 && wrong == 0, "{all}");
    }
}

#[test]
fn a_function_with_the_rare_cost_is_not_unchanged_however_busy_the_neighbour() {
    let in_function = |mut run: Baseline| {
        let series = &mut run.benchmarks[0].series;
        let (kind, name, parent) = (RowKind::Function, "all".into(), Some(0));
        series.push(Series { kind, name, parent, ..series[0].clone() });
        run
    };
    let was = in_function(run(1, STEADY, None));
    let verdicts = |code: Code, length: f64| {
        let report = Gate::default().judge(&was, &in_function(run(2, code, Some((2e3, length)))));
        [0, 1].map(|row| report.rows()[row].verdict)
    };
    for length in [1e3, 3e3, 6e3, 12e3] {
        let [whole, function] =
            verdicts(|call, _| if call % 40 == 9 { 20e3 } else { 250.0 }, length);
        assert_eq!(whole, Verdict::Regressed, "{length}");
        assert!(
            matches!(function, Verdict::Regressed | Verdict::Inconclusive),
            "{length}: {function}"
        );
        assert_eq!(verdicts(STEADY, length), [Verdict::Unchanged; 2], "{length}");
    }
}

#[test]
fn with_no_control_in_the_baseline_a_rare_cost_is_inconclusive() {
    let mut old = run(1, STEADY, None);
    old.benchmarks[0].interruptions = None;
    let report = Gate::default().judge(&old, &run(2, EVERY_TENTH, None));
    assert_eq!(
        (report.rows()[0].verdict, report.outcome().exit_code()),
        (Verdict::Inconclusive, 2)
    );
    assert!(report.rows()[0].notes[0].starts_with("slow iterations"), "{report}");
}

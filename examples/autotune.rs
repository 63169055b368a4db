//! Tunes a matrix product over 31 variants, four of which deserve to be rejected.
//!
//! ```sh
//! cargo run --release --example autotune
//! cargo run --release --example autotune -- --check   # judges the tuner itself, in about 90 s
//! ```

use std::error::Error;
use std::time::Duration;

use gpu_profile::Profiler;
use gpu_profile::kernel::{Array, ErrorKind, Kernel};
use gpu_profile::tune::{Candidate, Rejection, Report, Sweep, Tuner};
use support::Gpu;

const NAIVE: &str = include_str!("shaders/matmul_naive.wgsl");
const TILED: &str = include_str!("shaders/matmul_tiled.wgsl");

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let check = match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => false,
        [flag] if flag == "--check" => true,
        _ => return Err("the only option is --check".into()),
    };
    let gpu = Gpu::open();
    let profiler = Profiler::attach(&gpu.device, &gpu.queue)?;
    // No tile divides either size, so every variant has edges to get right.
    let n = if profiler.device_info().software { 100 } else { 1000 };

    let problem = || {
        Tuner::new(&profiler)
            .input("a", Array::random::<f32>([n, n]))
            .input("b", Array::random::<f32>([n, n]))
            .output("c", Array::unfilled::<f32>([n, n]))
    };
    let (a, b) = (problem().contents("a").unwrap(), problem().contents("b").unwrap());
    let product = multiply(a.as_slice().unwrap(), b.as_slice().unwrap(), n as usize);
    let tuner = problem().expect("c", &product).tolerance(1e-3);

    let mut candidates = candidates(n);
    if check {
        return check_the_tuner(tuner, &candidates);
    }
    let report = tuner.run(&candidates)?;
    println!("{n} × {n} matrix product\n{report}");
    check_rejections(&report)?;

    let winner = report.winner().ok_or("no winner")?.name();
    candidates.retain(|candidate| [winner, "skips terms"].contains(&candidate.name()));
    println!("The same race with nothing to compare the outputs with:");
    print!("{}", problem().trust_outputs(true).run(&candidates)?);
    Ok(())
}

fn candidates(n: u32) -> Vec<Candidate<'static>> {
    let naive = Kernel::wgsl(NAIVE).arg("n", n).work_size([n, n]);
    let tiled = |source: &str, rows, columns| {
        Kernel::wgsl(source).arg("n", n).work_size([n.div_ceil(columns), n.div_ceil(rows)])
    };

    let mut all =
        Sweep::new("naive").over("X", [8, 16, 32]).over("Y", [8]).candidates(|_| naive.clone());
    all.extend(
        Sweep::new("tiled")
            .over("SIDE", [8, 16])
            .over("ROWS", [2, 4, 8])
            .over("COLS", [2, 4])
            .over("DEPTH", [8, 16])
            .candidates(|point| tiled(TILED, point.int("ROWS"), point.int("COLS"))),
    );

    let mistake =
        |name, right, wrong| Candidate::kernel(name, tiled(&TILED.replace(right, wrong), 4, 4));
    all.extend([
        // Where wgpu drops writes out of bounds, this one even gets the right answer.
        mistake("no row check", "if row < n && column < n", "if column < n"),
        mistake("typo", "= sums[i];", "= sum[i];"),
        Candidate::kernel(
            "skips terms",
            Kernel::wgsl(NAIVE.replace("k++", "k += 4u")).arg("n", n).work_size([n, n]),
        ),
        Candidate::kernel("huge workgroup", naive.constant("X", 128).constant("Y", 128)),
    ]);
    all
}

fn multiply(a: &[f32], b: &[f32], n: usize) -> Vec<f32> {
    let mut c = vec![0.0; n * n];
    for (a_row, c_row) in a.chunks(n).zip(c.chunks_mut(n)) {
        for (a, b_row) in a_row.iter().zip(b.chunks(n)) {
            c_row.iter_mut().zip(b_row).for_each(|(c, b)| *c += a * b);
        }
    }
    c
}

/// Each planted mistake must be rejected for its own reason, and nothing else at all.
fn check_rejections(report: &Report) -> Result<()> {
    for outcome in report.outcomes() {
        let as_planned = match (outcome.name(), outcome.rejection()) {
            ("no row check", why) => matches!(why, Some(Rejection::Overrun(o)) if o.buffer == "c"),
            ("skips terms", why) => matches!(why, Some(Rejection::Wrong(_))),
            ("typo", Some(Rejection::Failed(error))) => error.kind() == ErrorKind::Compile,
            ("huge workgroup", Some(Rejection::Failed(error))) => error.kind() == ErrorKind::Limit,
            ("typo" | "huge workgroup", _) => false,
            (_, why) => why.is_none(),
        };
        if !as_planned {
            return Err(
                format!("`{}` was misjudged: {:?}", outcome.name(), outcome.rejection()).into()
            );
        }
    }
    Ok(())
}

/// Holds ten ordinary runs to one long run that drops nobody.
fn check_the_tuner(mut tuner: Tuner<'_>, candidates: &[Candidate<'_>]) -> Result<()> {
    let mut quick = Vec::new();
    for run in 1..=10 {
        eprintln!("run {run} of 10");
        // Long enough for the GPU's clocks to fall, as they have before a real first run.
        std::thread::sleep(Duration::from_secs(4));
        let report = tuner.run(candidates)?;
        check_rejections(&report)?;
        quick.push((report.winner().ok_or("no winner")?.name().to_owned(), report.timed_for()));
    }
    tuner = tuner.exhaustive(true).warm_up(Duration::from_secs(1)).budget(Duration::from_secs(15));
    let long = tuner.run(candidates)?;
    println!("{long}");

    let mut good = 0;
    for (winner, timed_for) in quick {
        let timing =
            long.outcome(&winner).and_then(|outcome| outcome.timing()).ok_or("not timed")?;
        let behind = (timing.ratio - 1.0) * 100.0;
        println!("{winner}: {behind:.2}% behind the best, chosen in {timed_for:.2?}");
        good += u32::from(behind <= 1.0 && timed_for < Duration::from_secs(2));
    }
    println!("{good} of 10 runs chose within 1% of the best, in under 2 s");
    if good < 9 { Err("that is fewer than 9".into()) } else { Ok(()) }
}

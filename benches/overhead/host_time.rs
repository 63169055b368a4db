//! The host's time for bookkeeping, from recording to finished results.

use std::time::{Duration, Instant};

use gpu_profile::Profiler;
use support::Gpu;
use support::measure::{Spin, median};

use crate::allocations;
use crate::methods::{Method, passes};

const PHASES: [&str; 4] = ["record", "finish", "submit", "results"];

/// The counted rounds of one method, before it is the next one's turn.
const IN_A_ROW: usize = 3;

/// One round of one method: nanoseconds in each phase, and allocations in all, for each pass.
struct Round {
    phases: [f64; 4],
    allocations: f64,
}

impl Round {
    fn total(&self) -> f64 {
        self.phases.iter().sum()
    }
}

/// Waits without polling, so that no waiting is timed, and without sleeping, which slows the core.
fn spin_for(duration: Duration) {
    let start = Instant::now();
    while start.elapsed() < duration {
        std::hint::spin_loop();
    }
}

/// A round is a frame: its encoders are submitted together, and its results are fetched once.
fn round(
    gpu: &Gpu,
    spin: &Spin,
    method: &mut Method<'_>,
    per_encoder: u32,
    gpu_time: Duration,
) -> Round {
    let mut phases = [0.0; 4];
    let mut timed = |phase: usize, work: &mut dyn FnMut()| {
        let start = Instant::now();
        work();
        phases[phase] += start.elapsed().as_nanos() as f64 / f64::from(passes());
    };
    let mut encoders: Vec<_> = (0..passes() / per_encoder).map(|_| gpu.encoder()).collect();
    let mut commands = Vec::with_capacity(encoders.len());
    let before = allocations::count();
    timed(0, &mut || {
        for number in 0..passes() {
            method.pass(&mut encoders[(number / per_encoder) as usize], spin, number);
        }
        encoders.last_mut().into_iter().for_each(|last| method.end_encoding(last));
    });
    timed(1, &mut || commands.extend(encoders.drain(..).map(|encoder| encoder.finish())));
    timed(2, &mut || {
        gpu.queue.submit(commands.drain(..));
        method.after_submit();
    });
    let (mut seen, mut pause) = (0, gpu_time);
    while seen < passes() as usize {
        spin_for(std::mem::replace(&mut pause, gpu_time / 8));
        timed(3, &mut || seen += method.results(gpu));
    }
    Round { phases, allocations: (allocations::count() - before) as f64 / f64::from(passes()) }
}

/// How long the GPU may take over a round.
fn gpu_time(gpu: &Gpu, spin: &Spin, method: &mut Method<'_>, per_encoder: u32) -> Duration {
    let commands = (0..passes() / per_encoder).map(|index| {
        let mut encoder = gpu.encoder();
        (0..per_encoder)
            .for_each(|number| method.pass(&mut encoder, spin, index * per_encoder + number));
        encoder.finish()
    });
    gpu.queue.submit(commands.collect::<Vec<_>>());
    let start = Instant::now();
    gpu.wait();
    start.elapsed().mul_f64(1.3) + Duration::from_millis(2)
}

pub fn bookkeeping(gpu: &Gpu, spin: &Spin, rounds: usize) {
    let profiler = Profiler::attach(&gpu.device, &gpu.queue).expect("the device has timestamps");
    let mut methods = Method::all(gpu, &profiler);
    println!(
        "\nHost time above hand-written timestamps, in ns for each pass (up to {rounds} rounds of {})\n",
        passes()
    );
    let [record, finish, submit, results] = PHASES;
    println!(
        "{:<12}{:<15}{record:>8}{finish:>8}{submit:>8}{results:>8}{:>8}{:>8}{:>13}",
        "per encoder", "", "total", "±", "allocations"
    );
    // The rounds of small encoders take longer, and their differences are larger.
    for (per_encoder, rounds) in
        [(passes(), rounds), (20, rounds.div_ceil(2)), (1, rounds.div_ceil(4))]
    {
        let wait = (0..3)
            .map(|_| gpu_time(gpu, spin, &mut methods[1], per_encoder))
            .last()
            .unwrap_or_default();
        let mut samples: Vec<Vec<Round>> = methods.iter().map(|_| Vec::new()).collect();
        // A method's first round pays for what its forerunner left in wgpu's pools, and is not counted.
        for _ in 0..rounds.div_ceil(IN_A_ROW) {
            for (method, samples) in methods.iter_mut().zip(&mut samples) {
                let mut round = || round(gpu, spin, method, per_encoder, wait);
                round();
                samples.extend(std::iter::repeat_with(round).take(IN_A_ROW.min(rounds)));
            }
        }
        let mut totals = Vec::new();
        for (method, own) in
            methods.iter().zip(&samples).filter(|(method, _)| !matches!(method, Method::ByHand(_)))
        {
            let differences = |pick: &dyn Fn(&Round) -> f64| -> Vec<f64> {
                own.iter()
                    .zip(&samples[1])
                    .map(|(own, by_hand)| pick(own) - pick(by_hand))
                    .collect()
            };
            print!("{per_encoder:<12}{:<15}", method.name());
            (0..PHASES.len()).for_each(|phase| {
                print!("{:>8.0}", median(differences(&|round| round.phases[phase])))
            });
            let all = differences(&Round::total);
            let total = median(all.iter().copied());
            // The 95% interval of a median, from the median absolute deviation.
            let error = 3.64 * median(all.iter().map(|value| (value - total).abs()))
                / (rounds as f64).sqrt();
            println!(
                "{total:>8.0}{error:>8.0}{:>13.2}",
                median(differences(&|round| round.allocations))
            );
            totals.push(total);
        }
        if let [_, theirs, ours] = totals[..] {
            println!("{:<12}ours is {:.2} of theirs", "", ours / theirs);
        }
    }
}

//! The host's time for bookkeeping, from recording to finished results.

use std::time::{Duration, Instant};

use gpu_profile::Profiler;
use support::Gpu;
use support::measure::{Spin, median};

use crate::allocations;
use crate::methods::{Method, is_idle, passes};

/// The counted rounds in one turn of a method.
const ROUNDS: usize = 4;

/// For each pass: nanoseconds in each phase, and allocations in all.
#[derive(Default)]
struct Cost {
    record: f64,
    finish: f64,
    submit: f64,
    results: f64,
    allocations: f64,
}

impl Cost {
    /// The phases in which a profiler's code runs. `finish` is ten times their size, and its noise too.
    fn bookkeeping(&self) -> f64 {
        self.record + self.submit + self.results
    }
}

/// Waits without polling, so that no waiting is timed, and without sleeping, which slows the core.
fn spin_for(duration: Duration) {
    let start = Instant::now();
    while start.elapsed() < duration {
        std::hint::spin_loop();
    }
}

/// The shape of a round, which is a frame: its encoders are submitted together.
struct Frame<'a> {
    gpu: &'a Gpu,
    spin: &'a Spin,
    per_encoder: u32,
    gpu_time: Duration,
}

impl Frame<'_> {
    /// Runs a round and adds to `cost`. Like a frame loop, it asks for results at most once.
    /// It returns how many passes the results cover.
    fn round(&self, method: &mut Method<'_>, fetches: bool, cost: &mut Cost) -> usize {
        let Self { gpu, spin, per_encoder, gpu_time } = *self;
        let share = 1.0 / (ROUNDS as f64 * f64::from(passes()));
        let timed = |phase: &mut f64, work: &mut dyn FnMut()| {
            let start = Instant::now();
            work();
            *phase += start.elapsed().as_nanos() as f64 * share;
        };
        let mut encoders: Vec<_> = (0..passes() / per_encoder).map(|_| gpu.encoder()).collect();
        let mut commands = Vec::with_capacity(encoders.len());
        let before = allocations::count();
        timed(&mut cost.record, &mut || {
            for number in 0..passes() {
                method.pass(&mut encoders[(number / per_encoder) as usize], spin, number);
            }
            encoders.last_mut().into_iter().for_each(|last| method.end_encoding(last));
        });
        timed(&mut cost.finish, &mut || {
            commands.extend(encoders.drain(..).map(|encoder| encoder.finish()))
        });
        timed(&mut cost.submit, &mut || {
            gpu.queue.submit(commands.drain(..));
            method.after_submit();
        });
        let (mut idle, mut pause, mut seen) = (false, gpu_time, 0);
        while !idle {
            spin_for(std::mem::replace(&mut pause, gpu_time / 8));
            timed(&mut cost.results, &mut || idle = is_idle(gpu));
        }
        timed(&mut cost.results, &mut || seen = if fetches { method.results(gpu) } else { 0 });
        cost.allocations += (allocations::count() - before) as f64 * share;
        seen
    }

    /// The mean of a few rounds, with results fetched after every so many.
    ///
    /// Results may lag by a fetch, so the counted rounds finish those of the rounds before them and
    /// leave as many for later. Those rounds also pay for what another method left in wgpu's pools.
    fn turn(&self, method: &mut Method<'_>, every: usize) -> Cost {
        let mut run = |rounds: usize, cost: &mut Cost| -> usize {
            (1..=rounds).map(|number| self.round(method, number % every == 0, cost)).sum()
        };
        let mut cost = Cost::default();
        let (before, counted) = (run(every, &mut Cost::default()), run(ROUNDS, &mut cost));
        method.drain(self.gpu, (every + ROUNDS) * passes() as usize - before - counted);
        cost
    }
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

pub fn bookkeeping(gpu: &Gpu, spin: &Spin, turns: usize) {
    let profiler = Profiler::attach(&gpu.device, &gpu.queue).expect("the device has timestamps");
    let mut methods = Method::all(gpu, &profiler);
    // Each row's method, and after how many rounds it fetches results. Only ours has that choice.
    let rows: Vec<_> =
        (0..methods.len()).map(|at| (at, 1)).chain([(methods.len() - 1, ROUNDS)]).collect();
    let (mut order, mut random) = (Vec::from_iter(0..rows.len()), fastrand::Rng::with_seed(1));
    println!(
        "\nHost time above hand-written timestamps, in ns for each pass (up to {} rounds of {})\n",
        turns * ROUNDS,
        passes()
    );
    print!("{:<13}{:<28}{:>7}{:>7}{:>8}", "per encoder", "", "record", "submit", "results");
    println!(
        "{:>7}{:>6}{:>8}{:>6}{:>13}{:>11}",
        "sum", "±", "finish", "±", "allocations", "of theirs"
    );
    // The rounds of small encoders take longer, and their differences are larger.
    for (per_encoder, turns) in [(passes(), turns), (20, turns), (1, turns.div_ceil(3))] {
        let gpu_time = (0..3).map(|_| gpu_time(gpu, spin, &mut methods[1], per_encoder)).last();
        let frame = Frame { gpu, spin, per_encoder, gpu_time: gpu_time.unwrap_or_default() };
        let mut samples: Vec<Vec<Cost>> = rows.iter().map(|_| Vec::new()).collect();
        for _ in 0..turns {
            random.shuffle(&mut order);
            for &row in &order {
                samples[row].push(frame.turn(&mut methods[rows[row].0], rows[row].1));
            }
        }
        let mut theirs = None;
        for (&(method, every), own) in rows.iter().zip(&samples).filter(|(row, _)| row.0 != 1) {
            let name = methods[method].name();
            let label =
                if every == 1 { name.into() } else { format!("{name}, every {every} rounds") };
            print!("{per_encoder:<13}{label:<28}");
            let total = print_differences(own, &samples[1]);
            println!(
                "{}",
                theirs.map_or(String::new(), |theirs| format!("{:>11.2}", total / theirs))
            );
            theirs = theirs.or((name == "wgpu-profiler").then_some(total));
        }
    }
}

/// Prints the medians of the turns' differences, and returns that of their bookkeeping.
fn print_differences(own: &[Cost], by_hand: &[Cost]) -> f64 {
    // With the 95% interval of a median, from the median absolute deviation.
    let above = |pick: fn(&Cost) -> f64| {
        let all = || own.iter().zip(by_hand).map(|(own, by_hand)| pick(own) - pick(by_hand));
        let middle = median(all());
        (
            middle,
            3.64 * median(all().map(|value| (value - middle).abs())) / (own.len() as f64).sqrt(),
        )
    };
    let (record, submit) = (above(|cost| cost.record).0, above(|cost| cost.submit).0);
    let (results, allocations) = (above(|cost| cost.results).0, above(|cost| cost.allocations).0);
    let ((sum, sum_error), (finish, finish_error)) =
        (above(Cost::bookkeeping), above(|cost| cost.finish));
    print!("{record:>7.0}{submit:>7.0}{results:>8.0}{sum:>7.0}{sum_error:>6.0}");
    print!("{finish:>8.0}{finish_error:>6.0}{allocations:>13.2}");
    sum
}

//! Compares work with GPU time, on pairs of kernels and frames before and after a change.
//!
//! ```sh
//! cargo bench --bench work
//! WORK_SAVE=mine.json cargo bench --bench work               # also saves all times and counts
//! WORK_LOAD=benches/work/h100.json cargo bench --bench work  # judges saved ones; needs no GPU
//! ```
//!
//! With `WORK_FIT=on` it fits the weights to the first half of the pairs, and judges by those.

mod fit;
mod pairs;
mod results;
mod scene;

use std::error::Error;
use std::process::{Command, Stdio};

use gpu_profile::timeline::Metrics;
use gpu_profile::{Profiler, gpu_profile, wgpu};
use serde_json::{Value, json};
use support::Gpu;
use support::measure::{Effort, median};

use pairs::Pair;
use results::{Factors, Measured, counts_from_json, counts_to_json};
use scene::{Encode, Scene};

type Outcome<T> = Result<T, Box<dyn Error>>;

/// Is set for the second process, which counts. A process that counts has no true times.
const COUNTING: &str = "WORK_COUNTING";
const SIDES: [&str; 2] = ["before", "after"];

#[gpu_profile(name = name)]
fn encode(encoder: &mut wgpu::CommandEncoder, name: &str, commands: &[Encode<'_>]) {
    commands.iter().for_each(|command| command(encoder));
}

struct Bench<'a> {
    gpu: &'a Gpu,
    profiler: Profiler,
    scene: Scene<'a>,
    /// Each with whether the weights are fitted to it.
    pairs: Vec<(Pair, bool)>,
}

impl<'a> Bench<'a> {
    fn new(gpu: &'a Gpu, effort: Effort) -> Outcome<Self> {
        let n = if effort == Effort::Check || gpu.is_software() { 256 } else { 4096 };
        let halves = [(pairs::to_fit(n), true), (pairs::to_check(n), false)];
        let pairs =
            halves.into_iter().flat_map(|(half, fits)| half.into_iter().map(move |p| (p, fits)));
        let pairs = pairs.step_by(if effort == Effort::Check { 5 } else { 1 }).collect();
        let profiler = Profiler::attach(&gpu.device, &gpu.queue)?;
        Ok(Self { gpu, profiler, scene: Scene::new(gpu, n), pairs })
    }

    fn prepare(&self, pair: &Pair) -> [Vec<Encode<'_>>; 2] {
        pair.sides.each_ref().map(|side| side.iter().map(|&c| self.scene.prepare(c)).collect())
    }

    fn submit(&self, name: &str, commands: &[Encode<'_>]) {
        let mut encoder = self.gpu.encoder();
        encode(&mut encoder, name, commands);
        self.gpu.queue.submit([encoder.finish()]);
    }

    /// The median microseconds of each side. The sides take turns.
    fn time(&self, pair: &Pair, rounds: usize) -> Outcome<[f64; 2]> {
        let sides = self.prepare(pair);
        self.gpu.warm_up(|| sides.iter().for_each(|side| self.submit("warm-up", side)));
        for _ in 0..rounds {
            SIDES.iter().zip(&sides).for_each(|(name, side)| self.submit(name, side));
        }
        let timeline = self.profiler.collect()?;
        let [before, after] = SIDES.map(|name| {
            let times = timeline.functions(name).map(|span| Some(span.busy()?.as_secs_f64() * 1e6));
            times.collect::<Option<Vec<_>>>().map(median).ok_or("a time was not measured")
        });
        Ok([before?, after?])
    }

    /// The counts of every side, in order.
    fn count(&self) -> Outcome<Value> {
        let count = |side: Vec<Encode<'_>>| {
            self.submit("side", &side);
            let counts =
                self.profiler.collect()?.work_counts().ok_or("a shader was not counted")?;
            Ok(counts_to_json(&counts))
        };
        self.pairs.iter().flat_map(|(pair, _)| self.prepare(pair)).map(count).collect()
    }

    fn measure(&self, effort: Effort) -> Outcome<Value> {
        let mut counts = count_in_another_process()?.into_iter();
        let mut measured = Vec::new();
        for (pair, is_for_fit) in &self.pairs {
            let counts = [(); 2].map(|()| counts.next().unwrap_or_default());
            let microseconds = self.time(pair, effort.rounds(self.gpu, 21))?;
            let pair =
                Measured { name: pair.name.into(), is_for_fit: *is_for_fit, microseconds, counts };
            measured.push(pair.to_json());
        }
        Ok(json!({ "device": self.gpu.describe(), "pairs": measured }))
    }
}

fn count_in_another_process() -> Outcome<Vec<Metrics>> {
    let output = Command::new(std::env::current_exe()?)
        .args(std::env::args_os().skip(1))
        .envs([(COUNTING, "on"), ("GPU_PROFILE_COUNTS", "on"), ("GPU_PROFILE_LOG_OUTPUT", "off")])
        .stderr(Stdio::inherit())
        .output()?;
    let sides: Vec<Value> =
        serde_json::from_slice(&output.stdout).map_err(|_| "counting failed")?;
    Ok(sides.iter().map(counts_from_json).collect::<Option<_>>().ok_or("counting failed")?)
}

fn report(saved: &Value) -> Outcome<()> {
    let pairs =
        saved["pairs"].as_array().and_then(|all| all.iter().map(Measured::from_json).collect());
    let pairs: Vec<Measured> = pairs.ok_or("this benchmark did not save that file")?;
    let (to_fit, to_check): (Vec<_>, Vec<_>) = pairs.iter().partition(|pair| pair.is_for_fit);
    println!("\nWork and time on {}", saved["device"].as_str().unwrap_or("an unknown device"));
    let fits = std::env::var("WORK_FIT").is_ok_and(|value| value == "on");
    let factors = if fits { fit::fit(&to_fit) } else { Factors::new() };
    for (metric, factor) in &factors {
        println!("The weight of {} is multiplied by {factor:.2}.", metric.label());
    }
    results::print("Fitted", &to_fit, &factors);
    results::print("Held out", &to_check, &factors);
    Ok(())
}

fn main() -> Outcome<()> {
    let Some(effort) = Effort::from_arguments("work") else { return Ok(()) };
    if let Some(path) = std::env::var_os("WORK_LOAD") {
        return report(&serde_json::from_slice(&std::fs::read(path)?)?);
    }
    let gpu = Gpu::open();
    let bench = Bench::new(&gpu, effort)?;
    if std::env::var_os(COUNTING).is_some() {
        println!("{}", bench.count()?);
        return Ok(());
    }
    let measured = bench.measure(effort)?;
    if let Some(path) = std::env::var_os("WORK_SAVE") {
        std::fs::write(path, format!("{measured}\n"))?;
    }
    report(&measured)
}

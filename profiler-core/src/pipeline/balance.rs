//! Changes how stages are divided between devices, by given weights or by measured speed.

use super::report::{Report, StageReport};
use super::run::Pipeline;
use super::stage::{DividedStage, check_weights};
use super::time::Time;
use crate::kernel::text::list;
use crate::kernel::{Error, fail};
use crate::platform::wait::{Instant, Wait};
use crate::platform::warm_up::{USUAL, WarmUp};
use crate::timeline::quantile::median;

const RUNS: usize = 5;
/// A dispatch has a fixed cost, which makes the device with the smaller part look slower than it is.
/// So one measurement goes only part of the way, and is repeated.
const ROUNDS: usize = 5;
/// The change in a device's share below which a stage is not compiled again.
const SETTLED: f64 = 0.01;

impl Pipeline<'_> {
    /// The weights by which a stage is divided, one for each device.
    #[must_use]
    pub fn weights(&self, stage: &str) -> Option<&[f64]> {
        Some(&self.steps.iter().find(|step| step.stage.name == stage)?.weights)
    }

    /// Divides a stage by other weights, and compiles it again.
    ///
    /// # Errors
    /// When the stage is unknown or cannot be divided in this way. It then stays as it was.
    #[cfg(not(target_family = "wasm"))]
    pub fn set_weights(&mut self, stage: &str, weights: &[f64]) -> Result<(), Error> {
        crate::platform::wait::block_on(self.set_weights_async(stage, weights))
    }

    /// Like [`set_weights`](Self::set_weights), for browsers, which report errors later.
    ///
    /// # Errors
    /// As for [`set_weights`](Self::set_weights).
    pub async fn set_weights_async(&mut self, stage: &str, weights: &[f64]) -> Result<(), Error> {
        let Some(index) = self.steps.iter().position(|step| step.stage.name == stage) else {
            let names = list(self.steps.iter().map(|step| &step.stage.name));
            fail!(Usage, "there is no stage `{stage}`; there are {names}");
        };
        self.divide(index, weights).await.map_err(|error| error.in_stage(stage))
    }

    /// Measures each device's speed in each stage that is divided, and makes that its weight. A
    /// device that has no part in a stage gets none.
    ///
    /// It runs the pipeline for half a second and then 5 to 25 more times, which unfilled buffers that
    /// carry state from run to run will show.
    ///
    /// # Errors
    /// When a run fails, or gives no times, as with profiling off.
    #[cfg(not(target_family = "wasm"))]
    pub fn balance(&mut self) -> Result<(), Error> {
        crate::platform::wait::block_on(self.measure_weights(Wait::Blocking))
    }

    /// Like [`balance`](Self::balance), but yields while it waits for the devices.
    ///
    /// # Errors
    /// As for [`balance`](Self::balance).
    pub async fn balance_async(&mut self) -> Result<(), Error> {
        self.measure_weights(Wait::Yielding).await
    }

    async fn divide(&mut self, index: usize, weights: &[f64]) -> Result<(), Error> {
        let DividedStage { stage, weights: old, tasks } = &mut self.steps[index];
        if !stage.is_divisible() {
            fail!(Weight, "it runs on one device; drop `on_device`, or `split` a closure");
        }
        check_weights(weights, self.devices.len())?;
        *tasks = stage.prepare(weights, &self.devices, &self.buffers).await?;
        *old = weights.to_vec();
        Ok(())
    }

    async fn measure_weights(&mut self, wait: Wait) -> Result<(), Error> {
        let is_divided = |step: &DividedStage<'_>| step.tasks.len() > 1;
        if !self.steps.iter().any(is_divided) {
            return Ok(());
        }
        // A GPU that was idle would look slow. The GPUs idle between runs too, so their times need
        // never settle, and the warm-up goes by its length alone.
        let (began, mut warm_up) = (Instant::now(), WarmUp::new(USUAL, None));
        while self.execute(wait).await?.kernel_time() != Time::ProfilingOff
            && !warm_up.is_over(None, began.elapsed())
        {}

        for _ in 0..ROUNDS {
            let mut runs = Vec::new();
            for _ in 0..RUNS {
                runs.push(speeds(&self.execute(wait).await?));
            }
            let mut moved = false;
            for index in 0..self.steps.len() {
                let samples = runs.iter().filter_map(|run| run[index].as_deref()).collect();
                if is_divided(&self.steps[index]) {
                    let name = self.steps[index].stage.name.clone();
                    moved |=
                        self.follow(index, samples).await.map_err(|error| error.in_stage(&name))?;
                }
            }
            if !moved {
                break;
            }
        }
        Ok(())
    }

    /// Divides a stage by these speeds, and returns whether that differs from how it was divided.
    async fn follow(&mut self, index: usize, samples: Vec<&[f64]>) -> Result<bool, Error> {
        if samples.len() * 2 < RUNS {
            fail!(
                Weight,
                "its parts have no GPU times to balance by; \
                 give each device a profiler that is recording, or call `set_weights`"
            );
        }
        let (new, old) = (shares(&samples), shares(&[&self.steps[index].weights]));
        let moves = new.iter().zip(&old).any(|(new, old)| (new - old).abs() > SETTLED);
        if moves {
            self.divide(index, &new).await?;
        }
        Ok(moves)
    }
}

/// For each stage that was measured, the items a second of each device.
fn speeds(report: &Report) -> Vec<Option<Vec<f64>>> {
    let of_stage = |stage: &StageReport| {
        let mut speeds = vec![0.0; report.devices().len()];
        for part in &stage.parts {
            speeds[part.device] =
                part.range.as_ref()?.len() as f64 / part.time.get()?.as_secs_f64();
        }
        Some(speeds)
    };
    report.stages().iter().map(of_stage).collect()
}

/// Each device's median speed, as a share of their sum.
fn shares(samples: &[&[f64]]) -> Vec<f64> {
    let of_device = |device: usize| median(samples.iter().map(|speeds| speeds[device]));
    let medians: Vec<_> = (0..samples[0].len()).filter_map(of_device).collect();
    medians.iter().map(|speed| speed / medians.iter().sum::<f64>()).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn weights_follow_the_median_speed() {
        let samples: [&[f64]; 3] = [&[30.0, 10.0, 0.0], &[1.0, 10.0, 0.0], &[31.0, 900.0, 0.0]];
        assert_eq!(super::shares(&samples), [0.75, 0.25, 0.0]);
    }
}

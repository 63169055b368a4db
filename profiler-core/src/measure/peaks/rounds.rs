//! Runs the probes in turn, first to warm the GPU up and then for their best rates.

use std::time::Duration;

use super::error::PeaksError;
use super::probe::{Probes, Rate};
use crate::measure::meter::Meter;
use crate::measure::reading::Reading;
use crate::measure::refusal::catch;
use crate::platform::wait::{Instant, Wait};
use crate::platform::warm_up::{USUAL, WarmUp};
use crate::timeline::Peaks;
use crate::{Profiler, Reason};

/// Long against a pass's fixed cost and a browser's clock, and short against a frame.
const PASS: Duration = Duration::from_millis(10);
/// How long the probes run after the warm-up.
const MEASURING: Duration = Duration::from_secs(1);
/// More than any device does in a pass. It ends the growth where a clock reads too little.
const MAX_WORK: f64 = 1e13;
/// A pass gets this many rounds to grow to its length, however slow the device.
const MIN_ROUNDS: u32 = 6;

/// How much one probe does in a pass, and its best rate so far.
#[derive(Debug)]
struct Gauge {
    unit_work: f64,
    units: u32,
    best: Result<f64, Reason>,
}

impl Gauge {
    fn new(unit_work: f64) -> Self {
        Self { unit_work, units: 1, best: Err(Reason::BelowResolution) }
    }

    /// Takes the time of a pass, and sizes the next. Returns the rate if the pass was long enough.
    fn read(&mut self, time: Result<Duration, Reason>) -> Option<f64> {
        let time = match time {
            Ok(time) => time,
            Err(reason) => {
                self.best = self.best.or(Err(reason));
                return None;
            }
        };
        let units = f64::from(self.units);
        let fitting = units * PASS.div_duration_f64(time).min(16.0);
        self.units = fitting.min(MAX_WORK / self.unit_work).ceil() as u32;
        let rate = (time >= PASS / 4).then(|| units * self.unit_work / time.as_secs_f64())?;
        self.best = Ok(self.best.map_or(rate, |best| best.max(rate)));
        Some(rate)
    }
}

/// Runs `work` in the private stream, with wgpu's errors kept from the user's handler.
async fn checked<R>(meter: &Meter<'_>, work: impl FnOnce() -> R) -> Result<R, PeaksError> {
    let (result, verdict) = catch(meter.profiler().device(), || meter.record(work));
    verdict.await.map_or(Ok(result), |refusal| Err(PeaksError::Refused(refusal.to_string())))
}

pub(super) async fn measure(profiler: &Profiler, wait: Wait) -> Result<Peaks, PeaksError> {
    let (device, software) = (profiler.device(), profiler.device_info().software);
    let meter = Meter::new(profiler, wait);
    let probes = checked(&meter, || Probes::new(device, software)).await?;
    let mut gauges: Vec<_> = probes.timed.iter().map(|probe| Gauge::new(probe.unit_work)).collect();

    let (began, mut warm_up, mut warm_at) = (Instant::now(), WarmUp::new(USUAL, None), None);
    for round in 1.. {
        let fill = (round == 1).then_some((&probes.fill, 1));
        let timed = probes.timed.iter().zip(gauges.iter().map(|gauge| gauge.units));
        let passes = Vec::from_iter(fill.into_iter().chain(timed));
        let encode =
            |encoder: &mut _| passes.iter().for_each(|(p, units)| p.encode(encoder, *units));
        checked(&meter, || meter.submit(encode)).await?;
        let timeline = meter.collect().await?;

        // No span at all means that recording is switched off.
        let spans = timeline.roots().skip(fill.iter().len());
        let mut times = spans.map(|span| Reading::of(span).map(|reading| reading.busy));
        let rates =
            gauges.iter_mut().map(|g| g.read(times.next().unwrap_or(Err(Reason::TimestampsOff))));
        // The last is arithmetic, whose time follows the clock and nothing else.
        let pace = Vec::from_iter(rates).pop().flatten().filter(|_| !software).map(f64::recip);
        let now = began.elapsed();
        match warm_at {
            None => warm_at = warm_up.is_over(pace, now).then_some(now),
            Some(warm_at) if now - warm_at >= MEASURING && round >= MIN_ROUNDS => break,
            Some(_) => {}
        }
    }

    let best = |rate| {
        let of_rate = probes.timed.iter().zip(&gauges).filter(|(probe, _)| probe.rate == rate);
        let bests = of_rate.map(|(_, gauge)| gauge.best.map_err(PeaksError::NotMeasured));
        bests.reduce(|a, b| Ok(a?.max(b?))).transpose()
    };
    let needed = |rate| best(rate)?.ok_or(PeaksError::NotMeasured(Reason::NeverWritten));
    Ok(Peaks {
        bandwidth: needed(Rate::Bandwidth)?,
        f32_flops: needed(Rate::F32)?,
        f16_flops: best(Rate::F16)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passes_grow_until_a_coarse_clock_gives_the_rate_of_a_slow_or_fast_device() {
        for rate in [1e9, 1e12, 3e14] {
            let mut gauge = Gauge::new(4e6);
            for _ in 0..MIN_ROUNDS {
                let nanos = 1e9 * f64::from(gauge.units) * gauge.unit_work / rate;
                let time = Duration::from_nanos(nanos as u64 / 65_536 * 65_536);
                assert!(time < 2 * PASS);
                gauge.read(Ok(time));
            }
            assert!((gauge.best.unwrap() / rate - 1.0).abs() < 0.03, "{gauge:?} for {rate}");
        }
    }

    #[test]
    fn passes_with_no_time_give_no_rate() {
        let (mut lost, mut stuck) = (Gauge::new(4e6), Gauge::new(4e6));
        for _ in 0..100 {
            lost.read(Err(Reason::ZeroTimestamp));
            stuck.read(Ok(Duration::ZERO));
        }
        assert_eq!((lost.best, lost.units), (Err(Reason::ZeroTimestamp), 1));
        assert_eq!(stuck.best, Err(Reason::BelowResolution));
    }
}

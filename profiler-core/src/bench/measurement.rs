//! GPU time as one of criterion's measurements, and its units.

use std::time::Duration;

use criterion::Throughput;
use criterion::measurement::{Measurement, ValueFormatter};

use super::session;

/// Time on the GPU's own clock, as [`GpuBencher`](super::GpuBencher) measures it.
///
/// criterion's `iter` and its relatives watch the host, so they panic with this measurement.
/// `iter_custom` works, with a `Duration` that you measured yourself.
#[derive(Clone, Copy, Debug, Default)]
pub struct GpuTime;

// criterion tells a measurement nothing about where it stands. The calls to `zero`, `to_f64` and
// `formatter` give it away, and `session` listens to them.
impl Measurement for GpuTime {
    type Intermediate = ();
    type Value = Duration;

    fn start(&self) {
        panic!(
            "`GpuTime` cannot time code on the host; use `b.iter_gpu(&profiler, |encoder| ..)`, or \
             `b.gpu(&profiler).iter_submitting(|| ..)` for code that submits by itself"
        );
    }

    fn end(&self, (): ()) -> Duration {
        Duration::ZERO
    }

    fn add(&self, a: &Duration, b: &Duration) -> Duration {
        *a + *b
    }

    fn zero(&self) -> Duration {
        session::with(session::Session::phase_begins);
        Duration::ZERO
    }

    fn to_f64(&self, value: &Duration) -> f64 {
        session::with(session::Session::sample_is_kept);
        value.as_nanos() as f64
    }

    fn formatter(&self) -> &dyn ValueFormatter {
        session::with(session::Session::benchmark_ends);
        &Units
    }
}

struct Units;

/// The largest of `units`, each `step` times the one before, that `typical` reaches.
fn fit(typical: f64, step: f64, units: &[&'static str]) -> (f64, &'static str) {
    let scale = |index: usize| step.powi(index as i32);
    let index = (0..units.len()).rfind(|&index| typical >= scale(index)).unwrap_or(0);
    (scale(index), units[index])
}

impl ValueFormatter for Units {
    fn scale_values(&self, typical: f64, values: &mut [f64]) -> &'static str {
        let (scale, unit) = fit(typical, 1e3, &["ns", "µs", "ms", "s"]);
        values.iter_mut().for_each(|value| *value /= scale);
        unit
    }

    fn scale_throughputs(
        &self,
        typical: f64,
        throughput: &Throughput,
        values: &mut [f64],
    ) -> &'static str {
        let (amount, step, units) = match *throughput {
            Throughput::Bits(n) => (n, 1e3, ["b/s", "Kb/s", "Mb/s", "Gb/s", "Tb/s"]),
            Throughput::Bytes(n) => (n, 1024.0, ["B/s", "KiB/s", "MiB/s", "GiB/s", "TiB/s"]),
            Throughput::BytesDecimal(n) => (n, 1e3, ["B/s", "KB/s", "MB/s", "GB/s", "TB/s"]),
            Throughput::Elements(n) | Throughput::ElementsAndBytes { elements: n, .. } => {
                (n, 1e3, ["elem/s", "Kelem/s", "Melem/s", "Gelem/s", "Telem/s"])
            }
        };
        let rate = |nanoseconds: f64| amount as f64 * 1e9 / nanoseconds;
        let (scale, unit) = fit(rate(typical), step, &units);
        values.iter_mut().for_each(|value| *value = rate(*value) / scale);
        unit
    }

    fn scale_for_machines(&self, _: &mut [f64]) -> &'static str {
        "ns"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_and_rates_get_fitting_units() {
        assert_eq!(Units.format_value(30_300.0), "30.300 µs");
        assert_eq!(Units.format_value(2.5e9), "2.5000 s");
        let rate = |throughput| Units.format_throughput(&throughput, 1e6);
        assert_eq!(rate(Throughput::BytesDecimal(3_000_000_000)), "3.0000 TB/s");
        assert_eq!(rate(Throughput::Bytes(2048)), "1.9531 MiB/s");
        assert_eq!(rate(Throughput::Elements(5_000_000)), "5.0000 Gelem/s");
    }
}

//! Samples memory, processor use and the GPU's sensors at a set interval.
//!
//! The thread only reads: it never polls or submits, so none of the user's callbacks runs on it.

#[cfg(not(target_family = "wasm"))]
mod memory;
#[cfg(not(target_family = "wasm"))]
mod process;
#[cfg(not(target_family = "wasm"))]
mod sensors;

use std::sync::Arc;
use std::time::Duration;

use crate::readback::collector::Collector;
use crate::readback::output::USER;
use crate::timeline::Resource;

/// One series: its name and unit, and whether it is the device's or the whole process's.
#[derive(Clone, Copy)]
struct Series(&'static str, &'static str, bool);

const GPU_MEMORY: [Series; 2] =
    [Series("GPU memory allocated", "B", true), Series("GPU memory reserved", "B", true)];
const PROCESS: [Series; 2] =
    [Series("process CPU", "%", false), Series("process memory", "B", false)];
const SENSORS: [Series; 6] = [
    Series("GPU utilisation", "%", true),
    Series("GPU power", "W", true),
    Series("GPU energy", "J", true),
    Series("GPU core clock", "MHz", true),
    Series("GPU memory clock", "MHz", true),
    Series("GPU temperature", "°C", true),
];

/// A value, or why there is none.
type SensorValue = Result<f64, String>;

fn all_series() -> impl Iterator<Item = Series> {
    GPU_MEMORY.into_iter().chain(PROCESS).chain(SENSORS)
}

fn resource(
    collector: &Collector,
    Series(name, unit, of_device): Series,
    time: u64,
    sample: SensorValue,
) -> Resource {
    Resource {
        name: name.into(),
        unit: unit.into(),
        device: of_device.then_some(collector.device),
        samples: sample.iter().map(|&value| (time, value)).collect(),
        unavailable: sample.err(),
    }
}

fn report_all_unavailable(collector: &Collector, why: &str) {
    let mut results = collector.blank_timeline();
    results.resources =
        all_series().map(|series| resource(collector, series, 0, Err(why.into()))).collect();
    collector.output.deliver(USER, results);
}

/// Stops the sampling when dropped.
pub(crate) struct Sampler {
    #[cfg(not(target_family = "wasm"))]
    running: Option<(std::sync::mpsc::Sender<()>, std::thread::JoinHandle<()>)>,
}

#[cfg(target_family = "wasm")]
impl Sampler {
    pub fn start(collector: &Arc<Collector>, _: Duration) -> Self {
        report_all_unavailable(collector, "the browser offers no such figure");
        Self {}
    }
}

#[cfg(not(target_family = "wasm"))]
impl Sampler {
    const SHORTEST_INTERVAL: Duration = Duration::from_millis(1);
    const LONGEST_START: Duration = Duration::from_secs(5);

    /// Waits for the first sample. NVML takes tens of milliseconds to load, and a session that
    /// began meanwhile would have no energy.
    pub fn start(collector: &Arc<Collector>, interval: Duration) -> Self {
        let (stop, stopped) = std::sync::mpsc::channel();
        let (starting, started) = std::sync::mpsc::channel::<()>();
        let owner = collector.clone();
        let sample = move || {
            let Some(gpu) = owner.recorder.gpu() else { return };
            let sensors = sensors::Sensors::open(&gpu.device.adapter_info());
            let (mut memory, mut process) = (memory::Memory::default(), process::Process::new());
            let (mut starting, mut last) = (Some(starting), false);
            loop {
                let (mut results, time) = (owner.blank_timeline(), crate::platform::clock::now());
                let report = gpu.device.generate_allocator_report();
                let sizes = memory.sample(report, owner.device, time, &mut results.memory);
                if crate::platform::sync::lock(&owner.info).exact_memory {
                    results.memory.clear();
                }
                let samples = sizes
                    .into_iter()
                    .map(Some)
                    .chain(process.sample())
                    .chain(sensors.sample().map(Some));
                let taken = all_series()
                    .zip(samples)
                    .filter_map(|(series, sample)| Some(resource(&owner, series, time, sample?)));
                results.resources = taken.collect();
                if !owner.recorder.is_paused() {
                    owner.output.deliver(USER, results);
                }
                drop(starting.take());
                if last {
                    return;
                }
                let waited = stopped.recv_timeout(interval.max(Self::SHORTEST_INTERVAL));
                last = waited != Err(std::sync::mpsc::RecvTimeoutError::Timeout);
            }
        };
        let thread = crate::platform::sync::spawn("resources", Box::new(sample));
        let _ = started.recv_timeout(Self::LONGEST_START);
        let report = |error: &_| {
            report_all_unavailable(collector, &format!("no thread could be started: {error}"))
        };
        Self { running: thread.inspect_err(report).ok().map(|thread| (stop, thread)) }
    }
}

#[cfg(not(target_family = "wasm"))]
impl Drop for Sampler {
    /// Waits for the thread, so that it is never the one to drop the queue, which runs callbacks.
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

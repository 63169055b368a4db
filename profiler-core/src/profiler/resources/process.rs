//! The processor time and memory of this process.

use std::time::{Duration, Instant};

use cpu_time::ProcessTime;

use super::SensorValue;

/// Some systems count processor time in steps of about 16 ms, so a shorter stretch would read as idle.
const SHORTEST_STRETCH: Duration = Duration::from_millis(if cfg!(windows) { 100 } else { 1 });

pub(super) struct Process {
    last: Option<(Instant, ProcessTime)>,
}

impl Process {
    pub fn new() -> Self {
        Self { last: None }
    }

    /// Processor use since the last sample, where 100% is one core, and resident memory.
    pub fn sample(&mut self) -> [Option<SensorValue>; 2] {
        let memory = memory_stats::memory_stats().map(|stats| stats.physical_mem as f64);
        [self.processor(), Some(memory.ok_or_else(|| "this system does not say".into()))]
    }

    fn processor(&mut self) -> Option<SensorValue> {
        let now = match ProcessTime::try_now() {
            Ok(used) => (Instant::now(), used),
            Err(error) => return Some(Err(error.to_string())),
        };
        let (then, used_then) = *self.last.get_or_insert(now);
        let elapsed = Some(now.0 - then).filter(|&elapsed| elapsed >= SHORTEST_STRETCH)?;
        self.last = Some(now);
        let used = now.1.as_duration().saturating_sub(used_then.as_duration());
        Some(Ok(100.0 * used.div_duration_f64(elapsed)))
    }
}

//! The warnings and obstacles of a report, gathered over its benchmarks.

use std::collections::HashMap;

use super::gate::Gate;

/// Messages about benchmarks, each given once however many it concerns.
#[derive(Default)]
pub(super) struct Messages(HashMap<String, (usize, Vec<String>)>);

impl Messages {
    pub fn add(&mut self, benchmark: &str, message: String) {
        let order = self.0.len();
        self.0.entry(message).or_insert((order, Vec::new())).1.push(benchmark.to_owned());
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn into_lines(self) -> Vec<String> {
        let mut messages: Vec<_> = self.0.into_iter().collect();
        messages.sort_by_key(|(_, (order, _))| *order);
        let line = |(message, (_, names)): (String, (usize, Vec<String>))| match names.len() {
            ..=3 => format!("{}: {message}", names.join(", ")),
            count => format!("{} and {} more: {message}", names[0], count - 1),
        };
        messages.into_iter().map(line).collect()
    }
}

#[derive(Default)]
pub(super) struct Notices {
    pub obstacles: Messages,
    pub warnings: Messages,
}

impl Notices {
    /// Adds an obstacle, or only a warning for a benchmark that the gate leaves out.
    pub fn refuse(&mut self, gate: &Gate, name: &str, message: String) {
        let gated = gate.threshold_for(name, &[]).is_some();
        if gated { &mut self.obstacles } else { &mut self.warnings }.add(name, message);
    }

    /// Whether two runs that differ in these ways may be compared. Reports the differences.
    pub fn accept(&mut self, gate: &Gate, name: &str, mismatches: &[String]) -> bool {
        let listed = mismatches.join(", ");
        if mismatches.is_empty() {
            return true;
        } else if gate.allow_mismatch {
            self.warnings.add(name, format!("compared although {listed}"));
        } else {
            let remedy = "save a new baseline, or set GPU_PROFILE_ALLOW_MISMATCH=1";
            self.refuse(gate, name, format!("baseline refused: {listed}; {remedy}"));
        }
        gate.allow_mismatch
    }
}

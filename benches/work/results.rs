//! What was measured, as a table and as JSON.

use std::collections::BTreeMap;

use gpu_profile::timeline::{Metric, Metrics};
use serde_json::{Value, json};

/// Times count as different where one is this many times the other.
const CLEAR_RATIO: f64 = 1.2;

/// What to multiply each metric's weight by. A metric that is absent keeps its weight.
pub type Factors = BTreeMap<Metric, f64>;

/// A pair's figures, before and after its change.
pub struct Measured {
    pub name: String,
    pub is_for_fit: bool,
    pub microseconds: [f64; 2],
    pub counts: [Metrics; 2],
}

impl Measured {
    pub fn time_ratio(&self) -> f64 {
        self.microseconds[1] / self.microseconds[0]
    }

    pub fn work_ratio(&self, factors: &Factors) -> f64 {
        let term = |(metric, work): (Metric, f64)| work * factors.get(&metric).unwrap_or(&1.0);
        let [before, after] = self.counts.each_ref().map(|c| c.work_terms().map(term).sum::<f64>());
        after / before
    }

    /// Whether work moved as time did. `None` where the times are too close to tell.
    fn agrees(&self, factors: &Factors) -> Option<bool> {
        let (time, work) = (self.time_ratio().ln(), self.work_ratio(factors).ln());
        (time.abs() > CLEAR_RATIO.ln()).then_some(time * work > 0.0)
    }

    /// The metric whose work changed most, with its counts.
    fn main_change(&self) -> String {
        let mut changes = BTreeMap::<Metric, f64>::new();
        for (counts, sign) in self.counts.iter().zip([-1.0, 1.0]) {
            counts
                .work_terms()
                .for_each(|(metric, work)| *changes.entry(metric).or_default() += sign * work);
        }
        let most = changes.into_iter().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
        most.map_or_else(String::new, |(metric, _)| {
            let [before, after] =
                self.counts.each_ref().map(|counts| counts.get(metric).unwrap_or(0));
            format!("{} {before} → {after}", metric.label())
        })
    }

    pub fn to_json(&self) -> Value {
        json!({
            "name": self.name,
            "is_for_fit": self.is_for_fit,
            "microseconds": self.microseconds,
            "counts": self.counts.each_ref().map(counts_to_json),
        })
    }

    pub fn from_json(json: &Value) -> Option<Self> {
        Some(Self {
            name: json["name"].as_str()?.to_owned(),
            is_for_fit: json["is_for_fit"].as_bool()?,
            microseconds: [json["microseconds"][0].as_f64()?, json["microseconds"][1].as_f64()?],
            counts: [counts_from_json(&json["counts"][0])?, counts_from_json(&json["counts"][1])?],
        })
    }
}

pub fn counts_to_json(counts: &Metrics) -> Value {
    counts
        .iter()
        .filter(|entry| entry.1 > 0)
        .map(|(metric, amount)| (metric.key(), amount))
        .collect()
}

pub fn counts_from_json(json: &Value) -> Option<Metrics> {
    let entry = |(key, amount): (&String, &Value)| Some((Metric::from_key(key)?, amount.as_u64()?));
    json.as_object()?.iter().map(entry).collect()
}

/// Prints one half of the pairs, and how often work pointed the same way as time.
pub fn print(title: &str, pairs: &[&Measured], factors: &Factors) {
    println!(
        "\n{title:<28}{:>11}{:>11}{:>8}{:>8}        greatest change",
        "before", "after", "time", "work"
    );
    for pair in pairs {
        let verdict =
            pair.agrees(factors).map_or("close", |agrees| if agrees { "" } else { "MISS" });
        let (name, [before, after]) = (&pair.name, pair.microseconds);
        let (time, work) = (pair.time_ratio(), pair.work_ratio(factors));
        println!(
            "{name:<28}{before:>8.1} µs{after:>8.1} µs{time:>7.2}×{work:>7.2}×  {verdict:<6}{}",
            pair.main_change()
        );
    }
    let verdicts: Vec<bool> = pairs.iter().filter_map(|pair| pair.agrees(factors)).collect();
    let agreeing = verdicts.iter().filter(|&&agrees| agrees).count();
    println!(
        "Work points the same way in {agreeing} of the {} whose times differ by over 20%.",
        verdicts.len()
    );
}

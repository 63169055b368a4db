//! Averages and confidence intervals for samples that are correlated in time.

use std::f64::consts::{FRAC_PI_2, PI};

use crate::timeline::quantile::median;

/// Fewer samples than this say nothing about their own spread.
pub(crate) const MIN_SAMPLES: usize = 5;

/// Neighbouring samples are alike, but whole stretches of a run much less so.
const BLOCKS: usize = 10;

/// The mean of the middle half. Sorts `values`.
pub(crate) fn interquartile_mean(values: &mut [f64]) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let cut = (values.len() + 1) / 4;
    mean(&values[cut..values.len() - cut])
}

pub(crate) fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

/// Ten consecutive parts of nearly equal length, or one for each item where there are fewer.
pub(super) fn blocks<T>(items: &[T]) -> impl Iterator<Item = &[T]> {
    let count = BLOCKS.min(items.len());
    let edge = move |block: usize| block * items.len() / count;
    (0..count).map(move |block| &items[edge(block)..edge(block + 1)])
}

/// Where a series lies, and how well that is known.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Centre {
    pub value: f64,
    /// The variance of `value` and its degrees of freedom. `None` for too few samples.
    spread: Option<(f64, f64)>,
}

impl Centre {
    /// The mean of the medians of consecutive blocks. `values` are in the order of time.
    pub fn of(values: &[f64]) -> Option<Self> {
        Self::by(values, |block| median(block.iter().copied()))
    }

    /// The plain mean, in which a rare value counts.
    pub fn of_all(values: &[f64]) -> Option<Self> {
        Self::by(values, mean)
    }

    fn by(values: &[f64], average: fn(&[f64]) -> Option<f64>) -> Option<Self> {
        if values.len() < MIN_SAMPLES {
            return average(values).map(|value| Self { value, spread: None });
        }
        let blocks: Vec<f64> = blocks(values).filter_map(average).collect();
        let n = blocks.len() as f64;
        let value = blocks.iter().sum::<f64>() / n;
        let squares: f64 = blocks.iter().map(|block| (block - value).powi(2)).sum();
        let products: f64 = blocks.windows(2).map(|w| (w[0] - value) * (w[1] - value)).sum();

        // What correlation is left between blocks makes them count as fewer. So short a series
        // shows too little of it, by about (1 + 4r) / n, and often none by chance: hence the floor.
        let seen = if squares > 0.0 { products / squares } else { 0.0 };
        let correlation = (seen + (1.0 + 4.0 * seen) / n).clamp(0.2, 0.8);
        let variance = squares / (n - 1.0) / n * (1.0 + correlation) / (1.0 - correlation);
        Some(Self { value, spread: Some((variance, n - 1.0)) })
    }

    /// The difference of two independent levels, with Welch's degrees of freedom.
    pub fn minus(self, other: Self) -> Self {
        let spread = self.spread.zip(other.spread).map(|((a, a_free), (b, b_free))| {
            let free = (a + b).powi(2) / (a * a / a_free + b * b / b_free);
            (a + b, if free.is_finite() { free } else { a_free + b_free })
        });
        Self { value: self.value - other.value, spread }
    }

    /// Another level that is known as well as this one.
    pub fn moved_to(self, value: f64) -> Self {
        Self { value, ..self }
    }

    /// The interval that misses the true level with probability `risk`.
    pub fn interval(self, risk: f64) -> Option<(f64, f64)> {
        let (variance, free) = self.spread?;
        let half = student_quantile(risk, free as u32) * variance.sqrt();
        Some((self.value - half, self.value + half))
    }
}

/// The `t` that Student's distribution exceeds, on either side, with probability `risk`.
fn student_quantile(risk: f64, free: u32) -> f64 {
    let free = free.max(1);
    // For whole degrees of freedom the distribution is a finite series in atan(t / sqrt(free)).
    let within = |angle: f64| {
        let (sin, cos) = angle.sin_cos();
        let odd = free % 2;
        let (mut term, mut sum) = (if odd == 1 { cos } else { 1.0 }, 0.0);
        for power in (odd..free - 1).step_by(2) {
            sum += term;
            term *= cos * cos * f64::from(power + 1) / f64::from(power + 2);
        }
        if odd == 1 { 2.0 / PI * (angle + sin * sum) } else { sin * sum }
    };
    let (mut low, mut high) = (0.0, FRAC_PI_2);
    for _ in 0..50 {
        let middle = f64::midpoint(low, high);
        if within(middle) < 1.0 - risk { low = middle } else { high = middle }
    }
    high.tan() * f64::from(free).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn student_quantiles_match_the_tables() {
        let table = [
            (0.05, 1, 12.706),
            (0.05, 2, 4.303),
            (0.05, 9, 2.262),
            (0.01, 18, 2.878),
            (0.001, 5, 6.869),
        ];
        for (risk, free, expected) in table {
            assert!((student_quantile(risk, free) - expected).abs() < 1e-3, "{risk}, {free}");
        }
    }

    #[test]
    fn the_interquartile_mean_ignores_outliers() {
        assert_eq!(interquartile_mean(&mut [900.0, 4.0, 0.0, 6.0]), Some(5.0));
        assert_eq!(interquartile_mean(&mut [900.0, 4.0, 6.0]), Some(6.0));
        assert_eq!(interquartile_mean(&mut [7.0]), Some(7.0));
        assert_eq!(interquartile_mean(&mut []), None);
    }
}

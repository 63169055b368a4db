//! How near a function's declared work comes to the most that its device can do.

use std::fmt::{self, Display, Formatter};

use super::grouping::DeviceSummary;
use super::json::{Array, Float, Nullable, Str};
use super::row::Row;
use crate::text::{Cell, Table, percent, si, wrap};
use crate::timeline::{Peaks, SpanKind};

/// A function that reaches less than this share of its nearer roof is bound by neither.
const NEAR: f64 = 0.2;

/// The resource of which a function uses the greater share, if that share is large.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Bound {
    /// The memory's bandwidth.
    Memory,
    /// The rate of arithmetic.
    Compute,
    /// Neither: it reaches less than a fifth of both roofs, so something else holds it back.
    Neither,
}

impl Display for Bound {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Memory => "memory-bound",
            Self::Compute => "compute-bound",
            Self::Neither => "far below the roof",
        })
    }
}

/// Where a function stands under its device's roofline.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Roof {
    share: f64,
    bound: Bound,
    note: Option<&'static str>,
}

impl Roof {
    /// Its rate as a fraction of the device's peak. It is above 1 where the rate is.
    #[must_use]
    pub fn share(&self) -> f64 {
        self.share
    }

    /// The roof that holds it back, if one does.
    #[must_use]
    pub fn bound(&self) -> Bound {
        self.bound
    }

    /// Why the rate is above the roof, or that only one roof could be checked.
    #[must_use]
    pub fn note(&self) -> Option<&'static str> {
        self.note
    }
}

impl Peaks {
    /// Sets rates against these peaks, with arithmetic taken as `f32`. `None` if there is no rate.
    #[must_use]
    pub fn roof(
        &self,
        bytes_per_second: Option<f64>,
        flops_per_second: Option<f64>,
    ) -> Option<Roof> {
        let share =
            |rate: Option<f64>, peak: f64| Some(rate? / peak).filter(|x| x.is_normal() && *x > 0.0);
        let memory = share(bytes_per_second, self.bandwidth);
        let compute = share(flops_per_second, self.f32_flops);
        let (share, bound) = match memory >= compute {
            true => (memory?, Bound::Memory),
            false => (compute?, Bound::Compute),
        };
        let fits_f16 = self.f16_flops >= flops_per_second;
        let note = match (bound, share > 1.0) {
            (Bound::Memory, true) => {
                Some("above the roof: the data fits in a cache, or `bytes` is too high")
            }
            (_, true) if fits_f16 => {
                Some("above the f32 roof: the arithmetic is f16, or `flops` is too high")
            }
            (_, true) => Some("above the roof: matrix units do the work, or `flops` is too high"),
            _ if flops_per_second.is_none() => Some("only `bytes` was declared"),
            _ if bytes_per_second.is_none() => Some("only `flops` was declared"),
            _ => None,
        };
        Some(Roof { share, bound: if share < NEAR { Bound::Neither } else { bound }, note })
    }
}

impl DeviceSummary {
    /// Where the function of one of its rows stands. `None` unless it declared `bytes` or `flops`
    /// and the device's [peaks](crate::timeline::DeviceInfo::peaks) were measured.
    #[must_use]
    pub fn roof(&self, row: &Row) -> Option<Roof> {
        let peaks = self.info.peaks.filter(|_| row.kind() == SpanKind::Function)?;
        peaks.roof(row.bytes_per_second(), row.flops_per_second())
    }

    fn roofs(&self) -> impl Iterator<Item = (&Row, Roof)> + Clone {
        self.flat.iter().filter_map(|row| Some((row, self.roof(row)?)))
    }

    pub(super) fn write_roofline(
        &self,
        f: &mut Formatter<'_>,
        max_rows: usize,
        name: impl Fn(&Row) -> Cell,
    ) -> fmt::Result {
        let mut table = Table::new(["roofline", "of the roof"]).words(2).words(3);
        for (row, Roof { share, bound, note }) in self.roofs().take(max_rows) {
            table.named_row(name(row), [&percent(share), &bound.to_string(), note.unwrap_or("")]);
        }
        let Some(peaks) = self.info.peaks.filter(|_| !table.is_empty()) else { return Ok(()) };
        writeln!(f)?;
        table.fmt(f)?;
        let f16 = peaks.f16_flops.map(|rate| format!(", {} in f16", si(rate, "FLOP/s")));
        let (bandwidth, f32) = (si(peaks.bandwidth, "B/s"), si(peaks.f32_flops, "FLOP/s"));
        wrap(f, "Peaks: ", &format!("{bandwidth}, {f32} in f32{}", f16.unwrap_or_default()))
    }

    /// An object with the peaks and the functions, or `null` without peaks.
    pub(super) fn roofline_json(&self) -> impl Display {
        let functions = Array(self.roofs().map(|(row, roof)| {
            format!(
                "{{\"name\":{},\"share\":{},\"bound\":\"{}\",\"note\":{}}}",
                Str(row.display_name()),
                Float(roof.share),
                roof.bound,
                Nullable(roof.note.map(Str)),
            )
        }));
        Nullable(self.info.peaks.map(|peaks| {
            format!(
                "{{\"bytes_per_second\":{},\"f32_flops_per_second\":{},\
                 \"f16_flops_per_second\":{},\"functions\":{functions}}}",
                Float(peaks.bandwidth),
                Float(peaks.f32_flops),
                Nullable(peaks.f16_flops.map(Float)),
            )
        }))
    }
}

#[cfg(test)]
mod tests {
    use crate::timeline::fixture::{self, path, span};
    use crate::timeline::{Peaks, Work};

    #[test]
    fn declared_work_gets_its_share_of_the_nearer_roof_and_nothing_else_gets_any() {
        let mut run = fixture::timeline(1);
        let calls = [
            ("add", 500, 100),
            ("matmul", 100, 8000),
            ("cached", 2500, 0),
            ("half", 0, 15_000),
            ("fill", 100, 0),
            ("unknown", 0, 0),
        ];
        for (id, (name, bytes, flops)) in (1..).zip(calls) {
            run.spans.push(span(id, 0, &path(name), id * 1000, id * 1000 + 1000));
            run.spans.last_mut().unwrap().metrics = Work { bytes, flops, elements: 1 }.into();
        }
        assert!(!run.summary().to_string().contains("-bound"));

        run.devices[0].info.peaks =
            Some(Peaks { bandwidth: 1e9, f32_flops: 1e10, f16_flops: Some(2e10) });
        let text = run.summary().to_string();
        let table = text.lines().skip_while(|line| !line.starts_with("roofline")).skip(1);
        let lines = table.take_while(|line| !line.is_empty());
        let mut lines: Vec<_> =
            lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
        lines.sort();
        assert_eq!(
            lines,
            [
                "Peaks: 1.00 GB/s, 10.0 GFLOP/s in f32, 20.0 GFLOP/s in f16",
                "add 50.0% memory-bound",
                "cached 250.0% memory-bound above the roof: the data fits in a cache, or `bytes` is too high",
                "fill 10.0% far below the roof only `bytes` was declared",
                "half 150.0% compute-bound above the f32 roof: the arithmetic is f16, or `flops` is too high",
                "matmul 80.0% compute-bound",
            ]
        );
        let json = run.summary().devices[0].roofline_json().to_string();
        let json: serde_json::Value = serde_json::from_str(&json).unwrap();
        assert_eq!(json["functions"].as_array().unwrap().len(), 5);
    }
}

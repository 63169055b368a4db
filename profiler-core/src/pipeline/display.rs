//! A pipeline's report as text.

use std::collections::BTreeSet;
use std::fmt;

use super::report::{DeviceReport, Part, Report};
use super::time::Time;
use crate::kernel::text::{adapter, time};
use crate::report::warnings::SOFTWARE;
use crate::text::{Table, bytes, percent, plain, wrap};

fn cell(part: &Part) -> String {
    match &part.range {
        Some(range) => format!("({range:?})  {}", part.time),
        None => part.time.to_string(),
    }
}

impl Report {
    fn rows(&self) -> Vec<Vec<String>> {
        let devices = self.devices();
        let row = |name: &str, total: String, each: &dyn Fn(usize) -> String, imbalance: String| {
            let mut row = vec![plain(name).into_owned(), total];
            if devices.len() > 1 {
                row.extend((0..devices.len()).map(each).chain([imbalance]));
            }
            row
        };
        let mut rows =
            vec![row("stage", "time".into(), &|i| format!("device {i}"), "imbalance".into())];
        for stage in self.stages() {
            let part =
                |i| stage.parts.iter().find(|part| part.device == i).map_or(String::new(), cell);
            rows.push(row(
                &stage.name,
                stage.time.to_string(),
                &part,
                stage.imbalance.map(percent).unwrap_or_default(),
            ));
        }
        let total = |name, total: Time, of: fn(&DeviceReport) -> Time, imbalance: Option<f64>| {
            row(
                name,
                total.to_string(),
                &|i| of(&devices[i]).to_string(),
                imbalance.map(percent).unwrap_or_default(),
            )
        };
        let moved = devices.iter().map(|device| device.transfer_bytes).sum();
        rows.extend([
            Vec::new(),
            total("kernels", self.kernel_time(), |device| device.kernel_time, self.imbalance()),
            total("transfers", self.transfer_time(), |device| device.transfer_time, None),
            total("span", self.span(), |device| device.span, None),
            vec!["wall".to_owned(), time(self.wall_time())],
            row("moved", bytes(moved), &|i| bytes(devices[i].transfer_bytes), String::new()),
        ]);
        rows
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let adapters: Vec<_> =
            self.devices().iter().map(|device| adapter(&device.adapter)).collect();
        writeln!(f, "Pipeline on {}\n", adapters.join(" and "))?;
        let mut rows = self.rows().into_iter();
        let mut table = Table::new(rows.next().unwrap_or_default());
        rows.for_each(|row| table.row(row));
        fmt::Display::fmt(&table, f)?;

        let parts = self.stages().iter().flat_map(|stage| &stage.parts).map(|part| part.time);
        let times = parts.chain(self.devices().iter().map(|device| device.transfer_time));
        let note = |time| match time {
            Time::Partial(_, reason) | Time::NotMeasured(reason) => {
                Some(format!("{reason}; {}", reason.remedy()))
            }
            Time::ProfilingOff => Some(
                "profiling is off; build the pipeline on a profiler that is recording".to_owned(),
            ),
            _ => None,
        };
        let software = self.devices().iter().any(|device| device.software).then(|| SOFTWARE.into());
        let notes: BTreeSet<_> = times.filter_map(note).chain(software).collect();
        notes.iter().try_for_each(|note| wrap(f, "note: ", note))
    }
}

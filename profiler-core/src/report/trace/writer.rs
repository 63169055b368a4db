//! The state of a trace that is being written, and its beginning and end.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

use crate::platform::collections::Map;
use crate::report::activity::alignment;
use crate::report::json::{Array, Str};
use crate::report::lanes::{Lanes, Track};
use crate::report::warnings::{coverage, details, stamped_work, warnings_with};
use crate::timeline::axis::{Axis, Block};
use crate::timeline::commands::CommandSums;
use crate::timeline::device::Device;
use crate::timeline::names::Names;
use crate::timeline::stats::{add, add_counts};
use crate::timeline::{Loss, Resource};
use crate::{Reason, Timeline};

/// The process that holds the host's tracks. Each device is a process after it.
pub(super) const HOST: usize = 1;

/// How many clock observations a stream remembers, for spans that complete late.
const SYNCS_KEPT: usize = 4096;

pub(in crate::report) fn write(run: &Timeline, out: impl Write) -> io::Result<()> {
    let mut writer = TraceWriter::new(out)?;
    writer.origin = run.host_range().map_or(0, |(start, _)| start);
    writer.write(run)?;
    writer.finish().map(drop)
}

/// Writes one trace from one timeline after another, in memory that does not grow with the spans.
///
/// Times count from the zero of the host's clock. A caller that completes in a later chunk than
/// its callees gets a lane beside theirs.
pub(crate) struct TraceWriter<W: Write> {
    pub(super) out: BufWriter<W>,
    pub(super) origin: u64,
    /// The latest time written, at which open sessions end.
    pub(super) latest: u64,
    pub(super) lanes: Lanes,
    /// For the host spans that do not nest among their thread's calls.
    pub(super) side_lanes: Lanes,
    names: Names,
    /// By the device's id, what [`stamped_work`] gives for all chunks so far.
    stamped: Map<u64, [u64; 2]>,
    /// By the device's id, the bytes that are live.
    pub(super) live: Map<u64, u64>,
    pub(super) commands: CommandSums,
    pub(super) tids: Map<(Track, u32), usize>,
    /// What warnings are made from: the devices, the counts of evictions, and the open sessions.
    pub(super) run: Timeline,
    /// For each device of `run`, its last block and the greatest error of its axis.
    placed: Vec<(Option<Block>, Option<u64>)>,
    not_measured: BTreeMap<Reason, u64>,
    partial: BTreeMap<Reason, u64>,
    pub(super) flows: u64,
    pub(super) frames: u64,
}

impl TraceWriter<Vec<u8>> {
    /// Takes out the text so far. With it comes the ending that would close the JSON there.
    #[allow(dead_code, reason = "a build without wgpu streams no trace")]
    pub fn take(&mut self) -> io::Result<(Vec<u8>, String)> {
        self.out.flush()?;
        Ok((std::mem::take(self.out.get_mut()), self.ending()))
    }
}

impl<W: Write> TraceWriter<W> {
    pub fn new(out: W) -> io::Result<Self> {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        write!(
            out,
            "{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n\
             {{\"ph\":\"M\",\"pid\":{HOST},\"name\":\"process_name\",\"args\":{{\"name\":\"Host\"}}}}"
        )?;
        Ok(Self {
            out,
            origin: 0,
            latest: 0,
            lanes: Lanes::default(),
            side_lanes: Lanes::default(),
            names: Names::default(),
            stamped: Map::default(),
            live: Map::default(),
            commands: CommandSums::default(),
            tids: Map::default(),
            run: Timeline::default(),
            placed: Vec::new(),
            not_measured: BTreeMap::new(),
            partial: BTreeMap::new(),
            flows: 0,
            frames: 0,
        })
    }

    /// Appends what `chunk` holds, and flushes.
    pub fn write(&mut self, chunk: &Timeline) -> io::Result<()> {
        let axes = self.take_in(chunk)?;
        let mut names = std::mem::take(&mut self.names);
        names.learn(chunk.paths());
        self.spans(chunk, &axes, &names)?;
        self.names = names;
        self.instants(chunk)?;
        self.counters(chunk)?;
        self.pauses(chunk)?;
        let mut closed = Vec::new();
        for session in chunk.sessions.values() {
            if session.end.is_some() {
                self.run.sessions.remove(&session.id);
                closed.push(session);
            } else {
                self.run.sessions.insert(session.id, session.clone());
            }
        }
        self.sessions(closed)?;
        self.out.flush()
    }

    /// Writes the open sessions, the losses and the warnings, and closes the JSON.
    pub fn finish(mut self) -> io::Result<W> {
        let open = std::mem::take(&mut self.run.sessions);
        self.sessions(open.values().collect())?;

        self.note_events()?;
        let ending = self.ending();
        self.out.write_all(ending.as_bytes())?;
        self.out.flush()?;
        Ok(self.out.into_inner()?)
    }

    /// The text that closes the JSON.
    fn ending(&self) -> String {
        let notes = self.notes();
        let notes = Array(notes.iter().map(|note| Str(note)));
        let start = self.run.host_epoch.saturating_add(self.origin);
        format!("\n],\"otherData\":{{\"unix_start_ns\":\"{start}\",\"notes\":{notes}}}}}\n")
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let count = |counts: &BTreeMap<_, u64>, reason| counts.get(&reason).copied().unwrap_or(0);
        let losses = Reason::ALL.iter().map(|&reason| Loss {
            reason,
            not_measured: count(&self.not_measured, reason),
            partial: count(&self.partial, reason),
            skipped: count(&self.run.skipped, reason),
            watched: self.run.all_watched(),
        });
        let losses = losses.filter(|loss| loss.not_measured | loss.partial | loss.skipped > 0);
        let mut notes: Vec<_> = losses.map(|loss| format!("{loss}.")).collect();
        let stamped = |index: usize| self.stamped.get(&self.run.devices[index].id).copied();
        notes.extend(warnings_with(&self.run, &|index| (stamped(index).unwrap_or_default(), None)));
        notes.extend(self.run.devices().find_map(coverage).map(Into::into));
        for (index, (_, error)) in self.placed.iter().enumerate() {
            notes.push(format!("{}: {}", self.run.device_name(index), alignment(*error)));
        }
        for resource in &self.run.resources {
            if let Some(why) = &resource.unavailable {
                notes.push(format!("{} is unavailable: {why}", resource.name));
            }
        }
        notes
    }

    /// Notes the chunk's devices and losses, and returns the axis of each of its devices.
    fn take_in(&mut self, chunk: &Timeline) -> io::Result<Vec<Axis>> {
        self.run.merge(Timeline {
            devices: chunk.devices.clone(),
            resources: chunk.resources.iter().map(Resource::without_samples).collect(),
            notes: chunk.notes.clone(),
            cut_short: chunk.cut_short,
            ..Timeline::default()
        });
        self.run.host_epoch = self.run.host_epoch.max(chunk.host_epoch);
        add(&mut self.run.totals.spans, chunk.totals.spans);
        add(&mut self.run.totals.records, chunk.totals.records);
        add(&mut self.run.totals.host_spans, chunk.totals.host_spans);
        for (device, count) in chunk.devices.iter().zip(stamped_work(chunk)) {
            let sums = self.stamped.entry(device.id).or_default();
            sums.iter_mut().zip(count).for_each(|(sum, count)| add(sum, count));
        }
        for loss in chunk.losses() {
            add(self.not_measured.entry(loss.reason).or_default(), loss.not_measured);
            add(self.partial.entry(loss.reason).or_default(), loss.partial);
        }
        add_counts(&mut self.run.skipped, &chunk.skipped);

        for index in self.placed.len()..self.run.devices.len() {
            self.placed.push((None, None));
            let Device { info, .. } = &self.run.devices[index];
            let name = format!("GPU: {} ({})", info.adapter, details(info));
            write!(
                self.out,
                ",\n{{\"ph\":\"M\",\"pid\":{},\"name\":\"process_name\",\"args\":{{\"name\":{}}}}}",
                HOST + 1 + index,
                Str(&name),
            )?;
        }
        let blocks = Axis::blocks(&chunk.spans, &chunk.brackets, chunk.devices.len());
        let axes = blocks.into_iter().zip(&chunk.devices).map(|(blocks, device)| {
            let Some(index) = self.run.device_index(device.id) else {
                return Axis::new(blocks, &device.clock, None);
            };
            let (last, error) = &mut self.placed[index];
            let clock = &mut self.run.devices[index].clock;
            let axis = Axis::new(blocks, clock, *last);
            (*last, *error) = (axis.last().or(*last), axis.error.max(*error));
            if clock.len() > 2 * SYNCS_KEPT {
                clock.drain(..clock.len() - SYNCS_KEPT);
            }
            axis
        });
        Ok(axes.collect())
    }
}

//! The course of an inspection in the worker: replay, count, try the variants, time, conclude.

use std::path::Path;

use super::findings::{self, Facts, is_undecided};
use super::inspection::{Agreement, Change, Check, Experiment, Inspection, Ratio, Roofline, Time};
use super::notes::{explain_gap, first_notes};
use super::protocol::{Request, Suspect, announce};
use super::status::Status;
use super::variants::{self, Variant};
use super::verify::Verifier;
use super::{adapter, counting};
use crate::kernel::replay::{Replay, unbound_kernel};
use crate::kernel::{self, ErrorKind, Kernel};
use crate::shader::reflect::loops::guarded;
use crate::shader::reflect::rewrite::workgroup_size;
use crate::timeline::counts::ShaderCounts;
use crate::timeline::{DeviceInfo, Metric};
use crate::tune::race::Paired;
use crate::tune::track::{Contestant, Track};
use crate::{Profiler, Reason};

type Failure = Box<dyn std::error::Error>;

/// A copy of this many bytes pushes all else out of the largest GPU caches.
const FILLER_BYTES: u32 = 128 << 20;

/// An experiment, and its kernel if that is to be timed.
type PlannedExperiment = (Experiment, Option<Contestant>);

struct Course<'c> {
    request: &'c Request,
    profiler: &'c Profiler,
    device: DeviceInfo,
    track: &'c Track<'c>,
    status: &'c Status,
    verifier: Verifier<'c>,
    inspection: Inspection,
}

pub(super) fn inspect(path: &Path, request: &Request) -> Result<Inspection, Failure> {
    let status = Status::default();
    let pulse = || status.pulse();
    let snapshot = status.load(path).map_err(|error| format!("{}: {error}", path.display()))?;
    let (unbound, workgroups) = (unbound_kernel(&snapshot), snapshot.workgroups);
    let shader = unbound
        .reflect()
        .map_err(|error| format!("the snapshot's shader does not compile: {error}"))?;
    // A mistake in the edit shows before the device is opened.
    variants::requested(&unbound, &shader, workgroups, request)?;

    status.set(Suspect::Original, "opening", 0.0);
    let profiler = adapter::open(&snapshot.origin)?;
    let device = profiler.device_info();
    let cannot = |error| format!("{} cannot replay the snapshot: {error}", device.adapter);
    let Replay { mut kernel, arrays, outputs } =
        Replay::new(profiler.device(), profiler.queue(), &snapshot).map_err(cannot)?;
    if !request.checked {
        kernel = variants::with_checks(&kernel, snapshot.shader.checks());
    }
    let mut inspection = Inspection {
        kernel: snapshot.kernel.clone(),
        device: format!("{} ({}, wgpu {})", device.adapter, device.backend, device.wgpu_version),
        software: device.software,
        workgroup_size: shader.workgroup,
        workgroups,
        workgroup_memory: shader.workgroup_bytes,
        bound_bytes: snapshot.bytes(),
        source: shader.source.clone(),
        is_translated: snapshot.shader.is_translated,
        notes: first_notes(&snapshot, &device, request),
        ..Inspection::default()
    };
    // A software driver compiles a kernel during its first dispatch, which may be the saved one.
    let is_home = snapshot.origin.adapter == device.adapter && !device.software;
    let in_program = snapshot.time.filter(|_| is_home).map(|time| time.as_nanos() as f64);
    drop(snapshot);

    status.set(Suspect::Original, "replaying", 0.0);
    let mut track = Track::new(&profiler, &arrays).map_err(cannot)?;
    status.set(Suspect::Original, "replaying", 0.5);
    let original = track.enter(&kernel, Vec::new()).map_err(cannot)?;
    let mut verifier = Verifier::new(&track, original, &outputs, &pulse).map_err(cannot)?;
    inspection.replay = verifier.against_saved(&outputs, shader.uses_atomic_results)?;
    if outputs.iter().any(|output| output.was_rewritten) {
        let original = verifier.original.clone();
        drop(verifier);
        outputs.iter().filter(|it| it.was_rewritten).try_for_each(|it| track.blank(&it.name))?;
        verifier = Verifier::new(&track, original, &outputs, &pulse)?;
    }
    drop(outputs);

    let guarded = guarded(&shader);
    let mut all = variants::requested(&kernel, &shader, workgroups, request)?;
    if all.is_empty() && request.experiments && !workgroups.contains(&0) {
        all.extend(
            variants::unchecked(&kernel, &shader, &guarded)
                .into_iter()
                .filter(|_| !request.checked),
        );
        all.extend(variants::resized(&kernel, &shader, workgroups, &profiler.device().limits()));
    }
    let (profiler, track, status) = (&profiler, &track, &status);
    let mut course = Course { request, profiler, device, track, status, verifier, inspection };
    let counts = course.count("counting the kernel", &kernel)?;
    let mut entries = Vec::new();
    for (index, variant) in all.iter().enumerate() {
        entries.push(course.try_variant(variant, index as f64 / all.len() as f64)?);
    }
    match workgroups.contains(&0) {
        true => course
            .inspection
            .notes
            .push("the dispatch has no workgroups, so it has no time; save a later one".into()),
        false => course.time(&mut entries, in_program)?,
    }
    if let Some(counts) = counts {
        course.place(&counts);
        course.inspection.notes.extend(counting::notes(&counts));
        course.inspection.lines = counting::lines(&counts);
        course.inspection.counts = counts.totals;
    }
    let mut inspection = course.inspection;
    inspection.experiments = entries.into_iter().map(|(experiment, _)| experiment).collect();
    let facts = Facts {
        loops: guarded.loops,
        size_line: workgroup_size(&shader).map(|range| shader.line(range.start)),
        shares_source: shader.shares_source,
    };
    inspection.findings = findings::find(&inspection, &facts);
    Ok(inspection)
}

/// Gives back an error that is the kernel's own. One of the device ends this worker.
fn survivable<T>(result: Result<T, kernel::Error>) -> Result<Result<T, String>, kernel::Error> {
    match result {
        Err(error) if error.kind() == ErrorKind::Device => Err(error),
        result => Ok(result.map_err(|error| error.to_string())),
    }
}

impl Course<'_> {
    /// Begins a part that the inspection can do without. The error is how it ended an earlier worker.
    fn begin(&self, part: &str, phase: &'static str, done: f64) -> Result<(), String> {
        self.request.lost.get(part).cloned().map_or(Ok(()), Err)?;
        self.status.set(Suspect::Part(part.to_owned()), phase, done);
        Ok(())
    }

    fn count(&mut self, part: &str, kernel: &Kernel) -> Result<Option<ShaderCounts>, Failure> {
        let counts = match self.begin(part, "counting", 0.0) {
            Ok(()) => survivable(counting::count(self.track, kernel, self.device.software))?,
            Err(lost) => Err(lost),
        };
        Ok(counts.map_err(|why| self.inspection.notes.push(format!("{part} failed: {why}"))).ok())
    }

    fn check(&mut self, contestant: &mut Contestant) -> Result<Check, kernel::Error> {
        self.status.pulse();
        let found = self.track.run(contestant, &self.verifier.names)?;
        self.verifier.judge(&found)
    }

    /// Runs a variant's kernels until one is not wrong. If all are, the first stands for it.
    fn try_variant(&mut self, variant: &Variant, done: f64) -> Result<PlannedExperiment, Failure> {
        let Variant { name, change, kernels } = variant;
        let failed = |why| Check { agreement: Agreement::Failed, detail: Some(why) };
        let (output, ratio, workgroups, counts, findings) = Default::default();
        let mut experiment = Experiment {
            name: name.clone(),
            change: *change,
            output,
            ratio,
            workgroups,
            counts,
            findings,
        };
        if let Err(lost) = self.begin(name, "checking", done) {
            return Ok((Experiment { output: failed(lost), ..experiment }, None));
        }
        let mut best = None;
        for kernel in kernels {
            let tried = self.track.enter(kernel, Vec::new());
            let tried = survivable(tried.and_then(|mut it| Ok((self.check(&mut it)?, it))))?;
            let (check, contestant) =
                tried.map_or_else(|why| (failed(why), None), |(check, it)| (check, Some(it)));
            let is_bad = matches!(check.agreement, Agreement::Differs | Agreement::Failed);
            if !is_bad || best.is_none() {
                experiment.output = check;
                best = contestant.map(|contestant| (kernel, contestant));
            }
            if !is_bad {
                break;
            }
        }
        let Some((kernel, contestant)) = best else { return Ok((experiment, None)) };
        experiment.workgroups =
            Some(contestant.workgroups()).filter(|it| *it != self.inspection.workgroups);
        if *change == Change::Shader
            && let Some(counts) = self.count("counting the edit", kernel)?
        {
            let (lines, workgroup_size) = (counting::lines(&counts), kernel.reflect()?.workgroup);
            let edit =
                Inspection { lines, workgroup_size, counts: counts.totals, ..Default::default() };
            (experiment.findings, experiment.counts) = (findings::waste(&edit), edit.counts);
        }
        // The user wants the time of a wrong edit too. A kernel that is wrong without a check may
        // be writing anywhere, and does not run again.
        let is_asked_for = matches!(change, Change::Shader | Change::Constants);
        let is_timed = is_asked_for || experiment.output.agreement != Agreement::Differs;
        Ok((experiment, is_timed.then_some(contestant)))
    }

    /// Each of `others` beside the original, after the original itself.
    fn race(
        &self,
        suspect: Suspect,
        others: &[&Contestant],
    ) -> Result<Vec<Result<Paired, Reason>>, Failure> {
        let all = [&[&self.verifier.original], others].concat();
        self.status.set(suspect.clone(), "timing", 0.0);
        let show = |phase, done, detail: &str| announce(&suspect, phase, done, detail);
        let is_undecided =
            |paired: &Paired| is_undecided(ratio(paired), paired.samples, self.device.software);
        Ok(self.track.race(&all, self.request.budget, is_undecided, show)?)
    }

    fn time(
        &mut self,
        entries: &mut [PlannedExperiment],
        in_program_ns: Option<f64>,
    ) -> Result<(), Failure> {
        self.status.set(Suspect::Original, "timing", 0.0);
        let chill = || self.track.chilled(&self.verifier.original, FILLER_BYTES).ok();
        let chilled = (!self.device.software).then(chill).flatten();
        let mut timed: Vec<_> =
            entries.iter_mut().filter_map(|(it, kernel)| Some((it, kernel.as_mut()?))).collect();
        let together = timed.iter().map(|(_, kernel)| &**kernel).filter(|_| !self.request.apart);
        let suspect =
            if together.clone().next().is_some() { Suspect::Race } else { Suspect::Original };
        let mut results =
            self.race(suspect, &Vec::from_iter(chilled.iter().chain(together)))?.into_iter();
        let original = results.next().unwrap_or(Err(Reason::NeverWritten));
        let cold = chilled.and_then(|_| results.next()?.ok());
        match original {
            Ok(Paired { base: median_ns, base_interval: interval_ns, samples, .. }) => {
                let cold_ns = cold.map(|cold| cold.ratio * median_ns);
                let time = Time { median_ns, interval_ns, samples, cold_ns, in_program_ns };
                self.inspection.notes.extend(explain_gap(&time));
                self.inspection.time = Some(time);
            }
            Err(reason) => self
                .inspection
                .notes
                .push(format!("the kernel was not timed: {reason}; {}", reason.remedy())),
        }
        for (experiment, contestant) in &mut timed {
            let suspect = Suspect::Part(experiment.name.clone());
            let result = match results.next() {
                Some(result) => result,
                None => self.race(suspect.clone(), &[contestant])?[1],
            };
            experiment.ratio = result.as_ref().ok().map(ratio);
            // Workgroup memory that was not zeroed may have held zeros by luck, before other kernels ran.
            let is_unzeroed = matches!(experiment.change, Change::Zeroing | Change::AllChecks);
            if is_unzeroed
                && self.inspection.workgroup_memory > 0
                && experiment.output.agreement.is_right()
            {
                self.status.set(suspect, "checking", 1.0);
                experiment.output = self.check(contestant)?;
            }
        }
        Ok(())
    }

    /// Sets the kernel against the device's peaks.
    fn place(&mut self, counts: &ShaderCounts) {
        let Some(time) = self.inspection.time.filter(|_| self.request.roofline) else { return };
        let peaks = self.begin("the device's peaks", "measuring", 0.0);
        match peaks.and_then(|()| crate::peaks(self.profiler).map_err(|error| error.to_string())) {
            Ok(peaks) => {
                let rate = |amount: u64| amount as f64 * 1e9 / time.median_ns;
                self.inspection.roofline = Some(Roofline {
                    flops_per_second: rate(counts.totals.get(Metric::Flops).unwrap_or(0)),
                    bytes_per_second: rate(counting::traffic(counts)),
                    peak_flops_per_second: peaks.f32_flops,
                    peak_bytes_per_second: peaks.bandwidth,
                });
                let note = "the roofline's bytes are those of buffers, and leave textures out";
                self.inspection
                    .notes
                    .extend((counts.totals.get(Metric::Texels) > Some(0)).then(|| note.into()));
            }
            Err(why) => self.inspection.notes.push(format!("there is no roofline: {why}")),
        }
    }
}

fn ratio(paired: &Paired) -> Ratio {
    Ratio { median: paired.ratio, interval: paired.interval }
}

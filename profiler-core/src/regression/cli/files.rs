//! `report` and `diff`, which work on saved runs.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::Command;

use super::{Failure, Options, emit};
use crate::Timeline;
use crate::regression::store::{Store, Workspace};
use crate::regression::{Baseline, Error, Gate, Report};
use crate::report::text::si;

/// No text file starts so, in any encoding that a baseline may have.
const CAPTURE_START: &[u8] = b"\x89";

const TRACE_START: &[u8] = b"{\"displayTimeUnit\"";

enum Input {
    Capture(Box<Timeline>),
    Baseline(Baseline),
}

impl Input {
    fn open(path: &Path, max_bytes: u64) -> Result<Self, Failure> {
        if !path.is_file() {
            let store = Store::locate(Workspace::ask(cargo()).as_ref());
            let stored = store.baseline_path(&path.to_string_lossy());
            return match Baseline::load_if_present(&stored)? {
                Some(baseline) => Ok(Self::Baseline(baseline)),
                None => Err(format!(
                    "{} is neither a file nor a saved baseline (looked for {})",
                    path.display(),
                    stored.display()
                )
                .into()),
            };
        }
        let mut start = Vec::new();
        File::open(path)
            .and_then(|file| file.take(TRACE_START.len() as u64).read_to_end(&mut start))
            .map_err(Error::io(path))?;
        if start == TRACE_START {
            let remedy = "open it at https://ui.perfetto.dev; `Timeline::save` and GPU_PROFILE_CAPTURE write captures";
            return Err(
                format!("{} is a Chrome trace and no capture: {remedy}", path.display()).into()
            );
        }
        if !start.starts_with(CAPTURE_START) {
            return Ok(Self::Baseline(Baseline::load(path)?));
        }
        let file = File::open(path).map_err(Error::io(path))?;
        let size = file.metadata().map_err(Error::io(path))?.len();
        if size > max_bytes {
            let (path, size) = (path.display(), si(size as f64, "B"));
            return Err(format!("{path} holds {size}; raise `--max-size` to read it").into());
        }
        let timeline = Timeline::load_from(file, max_bytes)
            .map_err(|error| format!("{}: {error}", path.display()))?;
        if timeline.is_cut_short() {
            eprintln!("warning: {} is cut short; what came before the cut is used", path.display());
        }
        Ok(Self::Capture(Box::new(timeline)))
    }
}

pub(super) fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

pub(super) fn report(options: &Options) -> Result<(), Failure> {
    let input = &options.inputs[0];
    let output = options.output.as_deref();
    refuse_to_overwrite(options)?;
    let timeline = match Input::open(input, options.max_bytes)? {
        Input::Capture(timeline) => timeline,
        Input::Baseline(baseline) => {
            let report = Gate::default().judge(&Baseline::default(), &baseline).without_gate(false);
            return emit(&report.render(options.report_format()?), output);
        }
    };
    let mut out = Vec::new();
    match options.format().as_str() {
        "text" | "table" => write_tables(&timeline, &mut out)?,
        "html" | "htm" => timeline.write_html_to(&mut out)?,
        "trace" | "json" => timeline.write_chrome_trace_to(&mut out)?,
        "csv" => timeline.write_csv_to(&mut out)?,
        "folded" => timeline.write_folded_stacks_to(&mut out)?,
        other => {
            let known = "text, html, trace, csv or folded";
            return Err(format!("{other:?} is no format for a capture; use {known}").into());
        }
    }
    emit(&String::from_utf8(out)?, output)
}

fn write_tables(timeline: &Timeline, out: &mut impl Write) -> io::Result<()> {
    write!(out, "{}", timeline.summary())?;
    if !timeline.is_empty() {
        write!(out, "\n{}", timeline.activity())?;
    }
    if timeline.frame_marks().len() > 1 {
        write!(out, "\n{}", timeline.frames())?;
    }
    Ok(())
}

pub(super) fn diff(options: &Options, gate: &Gate) -> Result<Report, Failure> {
    refuse_to_overwrite(options)?;
    let open = |index: usize| Input::open(&options.inputs[index], options.max_bytes);
    match (open(0)?, open(1)?) {
        (Input::Baseline(old), Input::Baseline(new)) => Ok(gate.judge(&old, &new)),
        (Input::Capture(old), Input::Capture(new)) => {
            if let Some(at) = [&old, &new].iter().position(|run| run.is_empty()) {
                return Err(
                    format!("{} holds no calls to compare", options.inputs[at].display()).into()
                );
            }
            let mut report = gate.judge(&(&*old).into(), &(&*new).into());
            for (side, run) in [("old", old), ("new", new)] {
                for caveat in run.caveats() {
                    report.warn(format!("in the {side} capture: {caveat}"));
                }
            }
            Ok(report)
        }
        _ => Err("one is a capture and the other a baseline; give two of a kind".into()),
    }
}

fn refuse_to_overwrite(options: &Options) -> Result<(), Error> {
    let Some(output) = options.output.as_ref().and_then(|path| path.canonicalize().ok()) else {
        return Ok(());
    };
    if options.inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == output)) {
        let problem = "that is an input; name another file".into();
        return Err(Error::BadSetting {
            name: "--output",
            value: output.display().to_string(),
            problem,
        });
    }
    Ok(())
}

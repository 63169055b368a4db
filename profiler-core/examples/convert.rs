//! Writes a capture's reports through the library, each chosen by its file's extension, and says how
//! long each took. The scripts in `.ci/browser` test and measure the reports with it.
//!
//! ```sh
//! cargo run --release --example convert -- run.gpuprof report.html trace.json
//! ```

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use gpu_profile::Timeline;

const USAGE: &str = "usage: convert CAPTURE FILE.html|.json|.csv|.folded|.gpuprof...";

fn main() -> ExitCode {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    match convert(&paths) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn convert(paths: &[PathBuf]) -> Result<(), Box<dyn Error>> {
    let (capture, outputs) =
        paths.split_first().filter(|(_, outputs)| !outputs.is_empty()).ok_or(USAGE)?;
    let start = Instant::now();
    let timeline = Timeline::load(capture)?;
    eprintln!("loaded {} spans in {:.2?}", timeline.len(), start.elapsed());
    for path in outputs {
        let start = Instant::now();
        write(&timeline, path)?;
        eprintln!("wrote {} in {:.2?}", path.display(), start.elapsed());
    }
    Ok(())
}

fn write(timeline: &Timeline, path: &Path) -> Result<(), Box<dyn Error>> {
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("html") => timeline.write_html(path)?,
        Some("json") => timeline.write_chrome_trace(path)?,
        Some("csv") => timeline.write_csv(path)?,
        Some("folded") => timeline.write_folded_stacks(path)?,
        Some("gpuprof") => timeline.save(path)?,
        _ => return Err(format!("cannot tell the format of {}\n{USAGE}", path.display()).into()),
    }
    Ok(())
}

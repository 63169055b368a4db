//! One running bench binary, and what to make of its silence or its death.

use std::collections::VecDeque;
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::binary::Binary;
use super::process::{self, Heard, Lines, Process};
use crate::cli::failure::Interrupted;
use crate::regression::protocol::{MARKER, Order, Reply, VARIABLE};

/// How many of a side's last lines on standard error explain its failure.
const LAST_WORDS: usize = 4;

/// Why a side gives no more replies.
pub(super) enum Stop {
    /// It crashed or hung, as the text says.
    Failed(String),
    Interrupted,
}

impl From<Interrupted> for Stop {
    fn from(_: Interrupted) -> Self {
        Self::Interrupted
    }
}

pub(super) struct Side {
    process: Process,
    replies: Lines,
    errors: Arc<Mutex<VecDeque<String>>>,
    error_reader: JoinHandle<()>,
    timeout: Duration,
}

fn bench(binary: &Binary) -> Command {
    let mut command = binary.command();
    // Nothing is written there. With it criterion does not ask cargo, which may take seconds.
    command.arg("--bench").env("CRITERION_HOME", "target/criterion");
    command
}

impl Side {
    /// `selection` is the criterion arguments that pick its benchmarks.
    pub fn start(binary: &Binary, selection: &[&str], timeout: Duration) -> Result<Self, Stop> {
        let mut command = bench(binary);
        command.args(selection).env(VARIABLE, "1").env("RUST_BACKTRACE", "0");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = Process::spawn(&mut command)
            .map_err(|error| Stop::Failed(format!("could not be started: {error}")))?;

        let errors = Arc::new(Mutex::new(VecDeque::new()));
        let kept = errors.clone();
        let error_reader = process::drain(process.0.stderr.take().expect("piped"), move |line| {
            let routine = ["Benchmarking ", "Gnuplot not found", "note: run with `RUST_BACKTRACE"];
            if !line.is_empty() && !routine.iter().any(|start| line.starts_with(start)) {
                let mut kept = kept.lock().expect("no holder panics");
                kept.push_back(line);
                if kept.len() > LAST_WORDS {
                    kept.pop_front();
                }
            }
        });
        let replies = Lines::new(process.0.stdout.take().expect("piped"));
        Ok(Self { process, replies, errors, error_reader, timeout })
    }

    /// The names of the binary's benchmarks, for which none of them is run.
    pub fn list(
        binary: &Binary,
        selection: &[&str],
        timeout: Duration,
    ) -> Result<Vec<String>, Stop> {
        let mut command = bench(binary);
        command.arg("--list").args(selection);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let failed = || Stop::Failed("could not list its benchmarks".into());
        let mut process = Process::spawn(&mut command).map_err(|_| failed())?;
        let lines = Lines::new(process.0.stdout.take().expect("piped"));
        let mut names = Vec::new();
        loop {
            match lines.next(Some(Instant::now() + timeout))? {
                Heard::Line(line) => {
                    names.extend(line.strip_suffix(": benchmark").map(String::from))
                }
                Heard::Closed => return Ok(names),
                Heard::Silence => return Err(failed()),
            }
        }
    }

    /// The name of the benchmark that it has reached. `None` after the last.
    pub fn next_benchmark(&mut self) -> Result<Option<String>, Stop> {
        match self.hear()? {
            Reply::Ready(name) => Ok(Some(name)),
            Reply::End => Ok(None),
            _ => Err(Stop::Failed("answered out of turn".into())),
        }
    }

    pub fn ask(&mut self, order: Order) -> Result<Reply, Stop> {
        let line = serde_json::to_string(&order).expect("an order is a string") + "\n";
        // If it has died, listening finds that out, and how.
        let _ = self.process.0.stdin.as_mut().expect("piped").write_all(line.as_bytes());
        self.hear()
    }

    fn hear(&mut self) -> Result<Reply, Stop> {
        let deadline = Instant::now() + self.timeout;
        let what = loop {
            match self.replies.next(Some(deadline))? {
                Heard::Line(line) => {
                    match line.split_once(MARKER).map(|parts| serde_json::from_str(parts.1)) {
                        Some(Ok(reply)) => return Ok(reply),
                        Some(Err(error)) => {
                            break format!("gave an answer that cannot be read ({error})");
                        }
                        None => {}
                    }
                }
                Heard::Silence => {
                    break format!("hung: no answer in {:?}, which `--timeout` sets", self.timeout);
                }
                Heard::Closed => break self.await_exit(),
            }
        };
        let errors = Vec::from(self.errors.lock().expect("no holder panics").clone()).join(" ");
        Err(Stop::Failed(if errors.is_empty() { what } else { format!("{what}: {errors}") }))
    }

    /// Gives a side that has closed its output a moment to end, so that its destructors run.
    pub fn await_exit(&mut self) -> String {
        let deadline = Instant::now() + Duration::from_secs(2);
        loop {
            let late = Instant::now() > deadline;
            match self.process.0.try_wait() {
                Ok(Some(status)) if late || self.error_reader.is_finished() => {
                    return format!("crashed ({status})");
                }
                _ if late => return "crashed".into(),
                _ => thread::sleep(Duration::from_millis(5)),
            }
        }
    }
}

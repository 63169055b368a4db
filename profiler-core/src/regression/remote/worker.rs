//! One running bench binary, and what to make of its silence or its death.

use std::collections::VecDeque;
use std::io::Write;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::process::{self, Heard, Interrupted, Lines, Process};
use super::protocol::{MARKER, Order, Reply, VARIABLE};

/// How many of a worker's last lines on standard error explain its failure.
const LAST_WORDS: usize = 4;

/// Why a worker gives no more replies.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Stop {
    /// It crashed or hung, as the text says.
    #[error("it {0}")]
    Failed(String),
    #[error("interrupted")]
    Interrupted,
}

impl From<Interrupted> for Stop {
    fn from(_: Interrupted) -> Self {
        Self::Interrupted
    }
}

pub(crate) struct Worker {
    process: Process,
    replies: Lines,
    errors: Arc<Mutex<VecDeque<String>>>,
    error_reader: JoinHandle<()>,
    timeout: Timeout,
}

/// How long a worker may be silent.
#[derive(Clone, Copy)]
pub(crate) struct Timeout {
    pub limit: Duration,
    /// The option that sets the limit.
    pub option: Option<&'static str>,
}

impl Worker {
    /// `role` is the value of [`VARIABLE`], and `selection` the criterion arguments that pick benchmarks.
    pub fn start(
        mut command: Command,
        role: &str,
        selection: &[&str],
        timeout: Timeout,
    ) -> Result<Self, Stop> {
        command.env(VARIABLE, role);
        Self::spawn(command, selection, timeout)
    }

    fn spawn(mut command: Command, args: &[&str], timeout: Timeout) -> Result<Self, Stop> {
        // Nothing is written there. With it criterion does not ask cargo, which may take seconds.
        command.arg("--bench").args(args).env("CRITERION_HOME", "target/criterion");
        command.env("RUST_BACKTRACE", "0").env_remove("CARGO_CRITERION_PORT");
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
        command: Command,
        selection: &[&str],
        timeout: Timeout,
    ) -> Result<Vec<String>, Stop> {
        let mut worker = Self::spawn(command, &[&["--list"], selection].concat(), timeout)?;
        let mut names = Vec::new();
        let deadline = Instant::now() + timeout.limit;
        while let Heard::Line(line) = worker.replies.next(Some(deadline))? {
            names.extend(line.strip_suffix(": benchmark").map(String::from));
        }
        match worker.await_exit() {
            Some(status) if status.success() => Ok(names),
            _ => Err(worker.failure("could not list its benchmarks".into())),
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

    pub fn hear(&mut self) -> Result<Reply, Stop> {
        let deadline = Instant::now() + self.timeout.limit;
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
                    let Timeout { limit, option } = self.timeout;
                    let hint = option.map(|option| format!(", which `{option}` sets"));
                    break format!("hung: no answer in {limit:?}{}", hint.unwrap_or_default());
                }
                Heard::Closed => match self.await_exit() {
                    Some(status) => break format!("crashed ({status})"),
                    None => break "crashed".into(),
                },
            }
        };
        Err(self.failure(what))
    }

    /// `what` went wrong, followed by the worker's last words.
    fn failure(&self, what: String) -> Stop {
        let errors = Vec::from(self.errors.lock().expect("no holder panics").clone()).join(" ");
        Stop::Failed(if errors.is_empty() { what } else { format!("{what}: {errors}") })
    }

    /// Gives a worker that has said all a moment to end, so that its destructors run.
    pub fn await_exit(&mut self) -> Option<ExitStatus> {
        let deadline = Instant::now() + Duration::from_secs(2);
        loop {
            let late = Instant::now() > deadline;
            match self.process.0.try_wait() {
                Ok(Some(status)) if late || self.error_reader.is_finished() => return Some(status),
                _ if late => return None,
                _ => thread::sleep(Duration::from_millis(5)),
            }
        }
    }
}

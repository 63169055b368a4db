//! Runs a worker, and after a crash or a hang runs another without the part that was to blame.

use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::inspection::Inspection;
use super::protocol::{Error, FLAG, MARK, Message, Request, Suspect};
use crate::text::Nanos;
use crate::tune::progress::Progress;

/// How many of the last lines that a worker printed go into the message about its end.
const LAST_WORDS: usize = 4;

const NO_WORKER: &str = "call `gpu_profile::inspect::serve()` first in `main`, or install the \
                         command `cargo gpu-profile` of the same release";

/// How a worker ended without a result.
#[derive(Debug)]
pub(super) struct Mishap {
    suspect: Suspect,
    what: String,
}

/// Makes attempts until one succeeds. Each leaves out one more part, so there is an end.
pub(super) fn persist(
    mut request: Request,
    mut attempt: impl FnMut(&Request) -> Result<Inspection, Mishap>,
) -> Result<Inspection, Error> {
    loop {
        let Mishap { suspect, what } = match attempt(&request) {
            Ok(inspection) => return Ok(inspection),
            Err(mishap) => mishap,
        };
        match suspect {
            Suspect::Part(name) if !request.lost.contains_key(&name) => {
                request.lost.insert(name, what);
            }
            Suspect::Race if !request.apart => request.apart = true,
            _ => return Err(Error(what)),
        }
    }
}

pub(super) struct Supervisor<'a> {
    pub program: PathBuf,
    pub snapshot: &'a Path,
    pub timeout: Duration,
    pub progress: Progress,
}

/// A worker that ends when this is dropped.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        // Both fail only for a process that is gone already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Supervisor<'_> {
    /// The worker, and the lines that it prints.
    fn start(&self, request: &Request) -> io::Result<(Running, Receiver<String>)> {
        let (reader, writer) = io::pipe()?;
        let mut command = Command::new(&self.program);
        command.arg(FLAG).arg(self.snapshot);
        command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer);
        // The settings that took the snapshot must not pause, count or snapshot its replay.
        for (name, _) in std::env::vars_os() {
            let upper = name.to_string_lossy().to_ascii_uppercase();
            if upper.starts_with("GPU_PROFILE") && upper != "GPU_PROFILE_PORTABLE" {
                command.env_remove(name);
            }
        }
        let mut worker = Running(command.spawn()?);
        let (sender, lines) = mpsc::channel();
        std::thread::Builder::new().name("gpu-profile-inspect".into()).spawn(move || {
            let mut all = BufReader::new(reader).split(b'\n').map_while(Result::ok);
            all.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
        })?;
        // The pipe stays open, since the worker ends when it closes. If the worker is gone already,
        // its last words say more than this write's error.
        if let Some(input) = &mut worker.0.stdin {
            let _ = input.write_all((serde_json::to_string(request)? + "\n").as_bytes());
        }
        Ok((worker, lines))
    }

    pub fn attempt(&self, request: &Request) -> Result<Inspection, Mishap> {
        let program = self.program.display();
        let (mut worker, lines) = self.start(request).map_err(|error| Mishap {
            suspect: Suspect::Original,
            what: format!("the worker {program} did not start: {error}; {NO_WORKER}"),
        })?;
        let (mut last, mut words, mut heard) = (None, Vec::new(), Instant::now());
        let end = loop {
            let line = match lines.recv_timeout(self.timeout.saturating_sub(heard.elapsed())) {
                Ok(line) if heard.elapsed() < self.timeout || line.contains(MARK) => line,
                Err(RecvTimeoutError::Disconnected) => match worker.0.wait() {
                    Ok(status) => break format!("crashed ({status})"),
                    Err(error) => break format!("crashed ({error})"),
                },
                _ => {
                    let timeout = Nanos::from(self.timeout);
                    break format!("hung for {timeout}; if it is only slow, raise the timeout");
                }
            };
            match line.split_once(MARK).and_then(|(_, json)| serde_json::from_str(json).ok()) {
                Some(Message::Step(step)) => {
                    self.progress.show(&step.phase, step.done, &step.detail);
                    (last, heard) = (Some(step), Instant::now());
                    words.clear();
                }
                Some(Message::Done(inspection)) => return Ok(*inspection),
                Some(Message::Failed(what)) => {
                    return Err(Mishap { suspect: last.unwrap_or_default().suspect, what });
                }
                None if line.trim().is_empty() => {}
                None => words.push(line),
            }
        };
        let words = words[words.len().saturating_sub(LAST_WORDS)..].iter();
        let words: String = words.map(|line| format!("\n{}", line.trim())).collect();
        Err(match last {
            Some(step) => {
                let what = format!("while {}, it {end}{words}", step.phase);
                Mishap { suspect: step.suspect, what }
            }
            None => Mishap {
                suspect: Suspect::Original,
                what: format!("{program} did not answer as a worker; {NO_WORKER}{words}"),
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mishap<T>(suspect: Suspect) -> Result<T, Mishap> {
        Err(Mishap { suspect, what: "crashed".into() })
    }

    #[test]
    fn a_crash_in_the_race_is_traced_to_its_experiment() {
        let mut attempts = 0;
        let result = persist(Request::default(), |request| {
            attempts += 1;
            match (request.apart, request.lost.contains_key("bad")) {
                (false, _) => mishap(Suspect::Race),
                (true, false) => mishap(Suspect::Part("bad".into())),
                (true, true) => Ok(Inspection::default()),
            }
        });
        assert!(result.is_ok() && attempts == 3);
    }

    #[test]
    fn a_worker_that_always_ends_gives_an_error() {
        for suspect in [Suspect::Original, Suspect::Race, Suspect::Part("a".into())] {
            let error = persist(Request::default(), |_| mishap(suspect.clone())).unwrap_err();
            assert_eq!(error.to_string(), "crashed");
        }
    }
}

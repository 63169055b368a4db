//! Child processes that cannot outlive their parent, and waits that a signal ends.

use std::io::{self, BufRead, BufReader, Read};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

/// Set by the command's signal handlers. It ends every wait for a child.
pub(crate) static SIGNALLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// A wait was ended by a signal.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub(crate) struct Interrupted;

pub(crate) fn check_signals() -> Result<(), Interrupted> {
    if SIGNALLED.load(Ordering::Relaxed) { Err(Interrupted) } else { Ok(()) }
}

/// A child that is ended when this is dropped. The command on Unix also ends all that it started.
pub(crate) struct Process(pub Child);

impl Process {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        #[cfg(all(unix, feature = "cli"))]
        std::os::unix::process::CommandExt::process_group(command, 0);
        command.spawn().map(Self)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Once the child has been waited for, its id may belong to someone else.
        if matches!(self.0.try_wait(), Ok(None)) {
            #[cfg(all(unix, feature = "cli"))]
            {
                use rustix::process::{Pid, Signal, kill_process_group};
                let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
            }
            let _ = self.0.kill();
            let _ = self.0.wait();
        }
    }
}

/// Calls `each` with every line of a pipe, on a thread of its own.
pub(crate) fn drain(
    pipe: impl Read + Send + 'static,
    mut each: impl FnMut(String) + Send + 'static,
) -> thread::JoinHandle<()> {
    thread::spawn(move || {
        for line in BufReader::new(pipe).split(b'\n').map_while(Result::ok) {
            each(String::from_utf8_lossy(&line).trim_end().to_owned());
        }
    })
}

/// The lines of a pipe, to be waited for with a time limit.
pub(crate) struct Lines(Receiver<String>);

pub(crate) enum Heard {
    Line(String),
    Closed,
    Silence,
}

impl Lines {
    pub fn new(pipe: impl Read + Send + 'static) -> Self {
        let (sender, receiver) = mpsc::channel();
        drain(pipe, move |line| drop(sender.send(line)));
        Self(receiver)
    }

    pub fn next(&self, deadline: Option<Instant>) -> Result<Heard, Interrupted> {
        loop {
            check_signals()?;
            if deadline.is_some_and(|deadline| Instant::now() > deadline) {
                return Ok(Heard::Silence);
            }
            match self.0.recv_timeout(Duration::from_millis(50)) {
                Ok(line) => return Ok(Heard::Line(line)),
                Err(RecvTimeoutError::Disconnected) => return Ok(Heard::Closed),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }
}

//! Runs a process in the user's terminal, and outlives it.

use std::io;
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use signal_hook::consts::signal;

/// A signal to the whole process group reaches the child too, and a second would kill it while it
/// completes its capture. So a signal is passed on only to a child that is still there after this long.
const GRACE: Duration = Duration::from_secs(1);

pub(super) struct Ended {
    pub status: ExitStatus,
    pub was_signalled: bool,
}

/// Runs `command` to its end. Meanwhile Ctrl-C and its kin end the child, and not this process.
pub(super) fn outlive(command: &mut Command) -> io::Result<Ended> {
    // A handler would undo what `nohup` or a shell has set to be ignored, so the child starts first.
    let mut child = command.spawn()?;
    let (received, has_ended) = (Arc::new(AtomicUsize::new(0)), Arc::default());
    #[cfg(unix)]
    let signals = [signal::SIGINT, signal::SIGTERM, signal::SIGHUP];
    #[cfg(not(unix))]
    let signals = [signal::SIGINT];
    for signal in signals {
        signal_hook::flag::register_conditional_default(signal, Arc::clone(&has_ended))?;
        signal_hook::flag::register_usize(signal, received.clone(), signal as usize)?;
    }
    let (mut waiting, mut was_signalled) = (None, false);
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        std::thread::sleep(Duration::from_millis(20));
        if let signal @ 1.. = received.swap(0, Relaxed) {
            (waiting, was_signalled) = (Some((signal as i32, Instant::now())), true);
        }
        if let Some((signal, _)) = waiting.take_if(|(_, since)| since.elapsed() > GRACE) {
            pass_on(signal, &child);
        }
    };
    has_ended.store(true, Relaxed);
    Ok(Ended { status, was_signalled: was_signalled || received.load(Relaxed) != 0 })
}

#[cfg(unix)]
fn pass_on(signal: i32, child: &Child) {
    use rustix::process::{Pid, Signal, kill_process};
    use std::io::IsTerminal;

    // A terminal sends Ctrl-C to the child as well, which may be taking its time to shut down.
    let is_from_terminal = signal == signal::SIGINT && io::stderr().is_terminal();
    if let Some(signal) = Signal::from_named_raw(signal).filter(|_| !is_from_terminal) {
        let _ = kill_process(Pid::from_child(child), signal);
    }
}

/// Windows sends Ctrl-C to every process of a console.
#[cfg(not(unix))]
fn pass_on(_: i32, _: &Child) {}

/// The exit code that a shell would give.
pub(super) fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}

//! The child process that does an inspection's GPU work.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::course::inspect;
use super::protocol::{FLAG, Message, Request, send};

static IS_SERVING: AtomicBool = AtomicBool::new(false);

/// Lets this program be the worker of its own [`Inspector`](super::Inspector)s. Call it first in `main`.
///
/// In a process that an inspector started, it does the work and exits. Otherwise it returns at once.
pub fn serve() {
    IS_SERVING.store(true, Relaxed);
    let mut args = std::env::args_os().skip(1);
    if let (Some(flag), Some(snapshot)) = (args.next(), args.next())
        && flag == FLAG
    {
        send(
            &work(Path::new(&snapshot)).unwrap_or_else(|error| Message::Failed(error.to_string())),
        );
        std::process::exit(0);
    }
}

fn work(snapshot: &Path) -> Result<Message, Box<dyn std::error::Error>> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let request: Request = serde_json::from_str(&line)?;
    // The input closes when the inspector's process ends, and a kernel that hangs must not outlive it.
    std::thread::spawn(|| {
        let _ = io::stdin().read(&mut [0]);
        std::process::exit(1);
    });
    Ok(Message::Done(Box::new(inspect(snapshot, &request)?)))
}

pub(super) fn usual_program() -> PathBuf {
    let own = IS_SERVING.load(Relaxed).then(std::env::current_exe);
    own.and_then(Result::ok).unwrap_or_else(|| "cargo-gpu-profile".into())
}

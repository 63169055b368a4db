//! Where the log's lines and the profiler's complaints go.

use std::io::{self, Write};

pub(super) enum Log {
    Stderr,
    Writer(Box<dyn Write + Send>),
    #[cfg(feature = "tracing")]
    Tracing(tracing::Dispatch),
}

impl Log {
    /// A subscriber that was set for the attaching thread alone would miss the writer's events.
    #[cfg(feature = "tracing")]
    pub fn tracing() -> Self {
        Self::Tracing(tracing::dispatcher::get_default(Clone::clone))
    }

    pub fn print(&mut self, lines: impl Iterator<Item = String>) -> io::Result<()> {
        // One write for many whole lines, so that those of two writers do not run into each other.
        match self {
            Self::Stderr => write_to_stderr(&text(lines)),
            Self::Writer(writer) => writer.write_all(text(lines).as_bytes()),
            #[cfg(feature = "tracing")]
            Self::Tracing(dispatch) => {
                emit(dispatch, || {
                    lines.for_each(|line| tracing::info!(target: "gpu_profile", "{line}"));
                });
                Ok(())
            }
        }
    }

    /// A complaint must be seen, so it goes to standard error unless a subscriber takes it.
    pub fn complain(&self, message: &str) {
        #[cfg(feature = "tracing")]
        if let Self::Tracing(dispatch) = self
            && emit(dispatch, || tracing::warn!(target: "gpu_profile", "{message}"))
        {
            return;
        }
        // Unlike `eprintln!`, this does not panic where standard error is closed.
        let _ = write_to_stderr(&text([message.to_owned()].into_iter()));
    }
}

fn write_to_stderr(text: &str) -> io::Result<()> {
    // A thread that Windows has ended may hold the lock of `Stderr`.
    #[cfg(windows)]
    if crate::platform::sync::is_last_thread() {
        return crate::platform::console::write_unlocked(text);
    }
    io::stderr().write_all(text.as_bytes())
}

fn text(lines: impl Iterator<Item = String>) -> String {
    lines.map(|line| format!("[gpu-profile] {line}\n")).collect()
}

/// Says whether there was a subscriber. With none at the start, the global one may have been set since.
#[cfg(feature = "tracing")]
fn emit(first: &tracing::Dispatch, events: impl FnOnce()) -> bool {
    let global = tracing::dispatcher::get_default(Clone::clone);
    let mut both = [first, &global].into_iter();
    let found = both.find(|dispatch| !dispatch.is::<tracing::subscriber::NoSubscriber>());
    found.map(|dispatch| tracing::dispatcher::with_default(dispatch, events)).is_some()
}

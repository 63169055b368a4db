//! The profiler that the environment alone gives a watched device.
//!
//! It steps back while the program has a profiler of its own attached. Its outputs stay open
//! meanwhile, so that they hold the whole run.

use super::attachment::{Attachment, check_timestamps, start_live};
use super::ending::LAST_WAIT;
use super::environment;
use super::settings::Settings;
use crate::live::{self, LiveOutputs};
use crate::platform::sync::lock;
use crate::readback::collector::Collector;
use crate::source::device::{Device, Queue};

pub(super) struct Automatic {
    settings: Settings,
    pub live: LiveOutputs,
    /// `None` while the program's own profiler is attached.
    pub attachment: Option<Attachment>,
}

impl Automatic {
    /// Gives a new device its profiler, if the environment asks for any output.
    pub fn start_if_asked(device: &Device, queue: &Queue) {
        let mut settings = Settings::new();
        let problems = environment::apply(&mut settings);
        super::snapshots::start(Some((device, queue)), &settings);
        if !settings.log.has_output() {
            // A wrong value may be why nothing was asked for.
            return problems.iter().for_each(|problem| live::complain(problem));
        }
        let live = check_timestamps(&device.unwatched(queue).0)
            .and_then(|()| start_live(&settings, &problems, &LiveOutputs::default()));
        match live {
            Ok(live) => {
                let mut automatic = Self { settings, live, attachment: None };
                automatic.attach(device, queue, None);
                *lock(&queue.automatic) = Some(Box::new(automatic));
            }
            Err(error) => live::complain(&format!("the device is not profiled: {error}")),
        }
    }

    /// Runs `work` on the queue's automatic profiler, if it has one.
    pub fn with<R>(queue: &Queue, work: impl FnOnce(&mut Self) -> R) -> Option<R> {
        lock(&queue.automatic).as_mut()?.downcast_mut().map(work)
    }

    /// Starts recording. `before` is the collector of the profiler that has just ended, if any.
    pub fn attach(&mut self, device: &Device, queue: &Queue, before: Option<&Collector>) {
        let (gpu, watcher) = device.unwatched(queue);
        let (settings, live) = (self.settings.clone(), self.live.borrowed());
        self.attachment = Some(Attachment::new(gpu, Some(watcher), settings, live, false, before));
    }
}

impl Drop for Automatic {
    fn drop(&mut self) {
        self.attachment = None;
        self.live.end(self.settings.timeout.max(LAST_WAIT));
    }
}

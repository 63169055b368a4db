//! The thread that takes formatting and writing off the recording path.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use super::{Message, Writer};
use crate::host::lock;

pub(super) struct WriterThread {
    messages: mpsc::Sender<(Message, usize)>,
    /// Disconnects when the thread ends, which unlike a join can be waited for with a timeout.
    ended: Mutex<mpsc::Receiver<()>>,
}

impl WriterThread {
    /// `None` where the system gives no thread.
    pub fn start(writer: Arc<Writer>) -> Option<Self> {
        let (messages, queue) = mpsc::channel();
        let (running, ended) = mpsc::channel();
        let work = move || {
            let _running = running;
            for (message, weight) in queue {
                let last = matches!(message, Message::End);
                writer.write(message, weight);
                if last {
                    break;
                }
            }
        };
        std::thread::Builder::new().name("gpu-profile log".into()).spawn(work).ok()?;
        Some(Self { messages, ended: Mutex::new(ended) })
    }

    pub fn send(&self, message: Message, weight: usize) {
        // After the end nobody listens, and nothing more is due.
        let _ = self.messages.send((message, weight));
    }

    pub fn wait(&self, timeout: Duration) {
        let _ = lock(&self.ended).recv_timeout(timeout);
    }
}

//! The bounded queue between those who deliver results and the thread that writes them.
//!
//! It uses a mutex and not a channel, since a channel's waits use thread-locals, which are gone
//! when the process's exit ends the outputs.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use super::outputs::{Message, Outputs};
use crate::platform::sync::{is_last_thread, lock};
use crate::timeline::Timeline;

/// So many spans and other records may wait. Beyond that they are dropped and counted.
const CAPACITY: usize = 1 << 18;
/// What a message counts as, beside its records: about its size in spans.
const MESSAGE_WEIGHT: usize = 8;

#[derive(Default)]
struct QueueState {
    messages: VecDeque<(Message, usize)>,
    /// Of the messages that wait, and of the one that is being written.
    weight: usize,
    dropped: u64,
    /// The end was asked for.
    closed: bool,
    /// The process whose thread is writing. A forked child has the queue but not the thread.
    writer: Option<u32>,
}

pub(super) struct Queue {
    state: Mutex<QueueState>,
    changed: Condvar,
    outputs: Mutex<Outputs>,
}

impl Queue {
    pub fn start(outputs: Outputs) -> Arc<Self> {
        let outputs = Mutex::new(outputs);
        let queue = Arc::new(Self { state: Mutex::default(), changed: Condvar::new(), outputs });
        #[cfg(not(target_family = "wasm"))]
        thread::start(&queue);
        queue
    }

    /// Never waits for the writer's thread.
    pub fn offer(&self, results: &Arc<Timeline>) {
        let records = results.spans.len()
            + results.host.len()
            + results.events.len()
            + results.counters.len()
            + results.memory.len()
            + results.frames.len();
        let weight = records + MESSAGE_WEIGHT;
        let mut state = lock(&self.state);
        // An empty queue takes a message of any size.
        if state.weight > 0 && state.weight + weight > CAPACITY {
            state.dropped += records.max(1) as u64;
        } else if !state.closed {
            state.weight += weight;
            drop(state);
            self.push(Message::Results(results.clone()), weight);
        }
    }

    /// Says whether the message will be handled, as it is unless the end came before it.
    pub fn send(&self, message: Message) -> bool {
        self.push(message, 0)
    }

    fn push(&self, message: Message, weight: usize) -> bool {
        let mut state = lock(&self.state);
        if state.closed {
            return false;
        }
        state.closed = matches!(message, Message::End);
        if state.writer.is_some() {
            state.messages.push_back((message, weight));
            self.changed.notify_all();
        } else {
            drop(state);
            self.write(message, weight);
        }
        true
    }

    fn write(&self, message: Message, weight: usize) {
        let dropped = std::mem::take(&mut lock(&self.state).dropped);
        lock(&self.outputs).handle(message, dropped);
        lock(&self.state).weight -= weight;
    }

    /// Waits until the writer's thread has handled the end, or does its work if it is gone.
    pub fn wait(&self, timeout: Duration) {
        if is_last_thread() {
            let messages = std::mem::take(&mut lock(&self.state).messages);
            return messages.into_iter().for_each(|(message, weight)| self.write(message, weight));
        }
        #[cfg(not(target_family = "wasm"))]
        drop(self.changed.wait_timeout_while(lock(&self.state), timeout, |state| {
            state.writer == Some(std::process::id())
        }));
        #[cfg(target_family = "wasm")]
        let _ = timeout;
    }
}

#[cfg(not(target_family = "wasm"))]
mod thread {
    use std::sync::{Arc, PoisonError};

    use super::{Queue, QueueState, lock};

    /// Where the system gives no thread, `push` does the writing.
    pub fn start(queue: &Arc<Queue>) {
        let mut state = lock(&queue.state);
        let own = queue.clone();
        let writer = crate::platform::sync::spawn("log", Box::new(move || Running(own).run()));
        state.writer = writer.ok().map(|_| std::process::id());
    }

    struct Running(Arc<Queue>);

    impl Running {
        fn run(self) {
            let is_waiting = |state: &mut QueueState| state.messages.is_empty() && !state.closed;
            loop {
                let state = self.0.changed.wait_while(lock(&self.0.state), is_waiting);
                let next = state.unwrap_or_else(PoisonError::into_inner).messages.pop_front();
                let Some((message, weight)) = next else { return };
                self.0.write(message, weight);
            }
        }
    }

    impl Drop for Running {
        // Also after a panic in the user's subscriber, so that nobody waits for a dead thread.
        fn drop(&mut self) {
            *lock(&self.0.state) = QueueState { closed: true, ..QueueState::default() };
            self.0.changed.notify_all();
        }
    }
}

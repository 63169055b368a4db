//! What an inspector and its worker say to each other.
//!
//! The worker gets [`FLAG`] and the snapshot's path as arguments, and a [`Request`] as the first
//! line of its input. It answers with [`Message`]s. Drivers print too, so each has a [`MARK`].

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::inspection::Inspection;
use crate::kernel::text::plain_lines;

/// Raise its number when the messages change, so that a worker of another release refuses it.
pub(super) const FLAG: &str = "--gpu-profile-worker-1";
pub(super) const MARK: &str = "gpu-profile-worker: ";

/// Why a snapshot could not be inspected. The message names the cause and the remedy.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", plain_lines(.0))]
pub struct Error(pub(super) String);

// `main` prints its error this way, so it must read as the message does.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Request {
    pub shader: Option<String>,
    pub sweep: Vec<(String, Vec<f64>)>,
    pub workgroups: Option<[u32; 3]>,
    pub experiments: bool,
    pub roofline: bool,
    pub checked: bool,
    pub budget: Duration,
    /// The parts that ended an earlier worker, each with what happened.
    pub lost: BTreeMap<String, String>,
    /// Whether each experiment races by itself, because a worker ended while they all ran.
    pub apart: bool,
}

/// What is to blame if the worker ends during a step.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Suspect {
    /// The snapshot or its kernel, without which there is no inspection.
    #[default]
    Original,
    /// The experiment or measurement of this name, which the next worker can leave out.
    Part(String),
    /// Any of the experiments.
    Race,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct WorkerStep {
    pub suspect: Suspect,
    pub phase: String,
    /// The fraction of the phase that is done.
    pub done: f64,
    pub detail: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Message {
    Step(WorkerStep),
    Done(Box<Inspection>),
    /// The worker cannot go on, for this reason.
    Failed(String),
}

/// Tells the inspector, which takes a long silence for a hang.
pub(super) fn send(message: &Message) {
    let json = serde_json::to_string(message).expect("all keys are strings");
    println!("\n{MARK}{json}");
}

/// Says what the worker is about to do.
pub(super) fn announce(suspect: &Suspect, phase: &str, done: f64, detail: &str) {
    let done = if done.is_finite() { done } else { 0.0 };
    let (suspect, phase, detail) = (suspect.clone(), phase.to_owned(), detail.to_owned());
    send(&Message::Step(WorkerStep { suspect, phase, done, detail }));
}

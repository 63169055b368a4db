//! Holds shader counts from when their work is encoded until they go into a timeline.
#![cfg_attr(not(feature = "counts"), allow(dead_code))]

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::pipeline::PipelineId;
use crate::Reason;
use crate::platform::callbacks::with_flag;
use crate::platform::sync::lock;
use crate::timeline::counts::{Counted, Doubt, ShaderCounts, SourceText, Stage};
use crate::timeline::data::PathRef;

thread_local!(static UNREWRITTEN: Cell<bool> = const { Cell::new(false) });

/// Runs `create`, and leaves the compute pipelines that it makes unchanged even in a counting run. The
/// tuner and the peaks need true times.
pub(crate) fn unrewritten<R>(create: impl FnOnce() -> R) -> R {
    with_flag(&UNREWRITTEN, create)
}

/// Whether this thread is inside [`unrewritten`].
pub(crate) fn is_unrewritten() -> bool {
    UNREWRITTEN.get()
}

/// The counts of some dispatches or draws of one pipeline. They are filled in before their batch is
/// done.
pub(crate) struct PendingCounts {
    pub pipeline: Arc<PipelineId>,
    /// How many dispatches or draws the counts cover.
    pub runs: AtomicU64,
    pub stages: Vec<PendingStage>,
}

/// The counts of one shader stage of a pipeline.
pub(crate) struct PendingStage {
    stage: Stage,
    source: Arc<SourceText>,
    counts: Mutex<Option<ShaderCounts>>,
}

fn not_counted(reason: String) -> ShaderCounts {
    ShaderCounts { doubt: Some(Doubt::NotCounted(reason)), ..ShaderCounts::default() }
}

impl PendingStage {
    /// `refusal` is the reason why the stage has no counters, if it has none.
    pub fn new(stage: Stage, source: Arc<SourceText>, refusal: Option<String>) -> Self {
        Self { stage, source, counts: Mutex::new(refusal.map(not_counted)) }
    }

    pub fn fill(&self, counts: ShaderCounts) {
        *lock(&self.counts) = Some(counts);
    }
}

impl PendingCounts {
    pub fn new(pipeline: Arc<PipelineId>, stages: Vec<PendingStage>) -> Arc<Self> {
        Arc::new(Self { pipeline, runs: 0.into(), stages })
    }

    /// Takes the counts out, as one `Counted` for each stage. `fate` is why the batch has no times, and
    /// explains any counts that were never filled in.
    pub fn take(
        &self,
        device: u64,
        path: PathRef,
        fate: Option<Reason>,
    ) -> impl Iterator<Item = Counted> {
        let unread = move || match fate {
            Some(fate @ (Reason::Abandoned | Reason::DeviceLost | Reason::CutShort)) => {
                fate.to_string()
            }
            _ => "wgpu rejected its submission, or the device was lost".into(),
        };
        self.stages.iter().map(move |stage| Counted {
            device,
            path: path.clone(),
            stage: stage.stage,
            source: stage.source.clone(),
            runs: self.runs.load(Relaxed),
            counts: lock(&stage.counts).take().unwrap_or_else(|| not_counted(unread())),
        })
    }
}

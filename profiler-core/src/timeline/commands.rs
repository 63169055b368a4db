//! The one place where spans and host calls turn into counts of commands.

use super::data::{SpanData, SpanKind};
use super::device::Device;
use super::host::{HostKind, HostSpan};
use super::metric::{Metric, Metrics};
use crate::platform::collections::Map;

impl SpanData {
    /// The commands that the span itself stands for, without those of its children.
    pub fn commands(&self) -> Metrics {
        let mut commands = Metrics::default();
        self.count_into(&mut commands, Metric::is_command);
        commands
    }

    /// Adds the span's `wanted` metrics to `sums`, and the commands that its kind implies.
    pub(super) fn count_into(&self, sums: &mut Metrics, wanted: fn(Metric) -> bool) {
        sums.merge_some(&self.metrics, wanted);
        let lacks = |metric| self.metrics.get(metric).is_none();
        match self.path.kind {
            SpanKind::Pass => {
                sums.add(Metric::Passes, 1);
                if let Some([width, height, _]) = self.shape().filter(|_| wanted(Metric::Pixels)) {
                    sums.add(Metric::Pixels, u64::from(width) * u64::from(height));
                }
            }
            SpanKind::Kernel => {
                sums.add(Metric::Dispatches, self.dispatches.count.into());
                // A span has this metric where the real size of an indirect dispatch was read back.
                if lacks(Metric::Workgroups) {
                    let is_whole = self.dispatches.indirect == 0;
                    sums.add_at_least(Metric::Workgroups, self.dispatches.workgroups, is_whole);
                }
            }
            SpanKind::Copy => {
                // Captures before version 3 do not say how many copies a run of them had.
                if lacks(Metric::Copies) {
                    sums.add_at_least(Metric::Copies, 1, false);
                }
                if lacks(Metric::CopiedBytes) {
                    sums.add_if_known(Metric::CopiedBytes, None);
                }
            }
            SpanKind::Function | SpanKind::Group | SpanKind::Draw => {}
        }
    }
}

impl HostSpan {
    /// What the call counts as: a submission, a blocking wait, an upload or something made.
    #[must_use]
    pub fn commands(&self) -> Metrics {
        let mut commands = Metrics::default();
        self.kind.count_into(&mut commands, 1, self.bytes, !self.kind.lacks_size(self.bytes));
        commands
    }
}

impl HostKind {
    /// Adds `calls` of this kind to `sums`. `is_whole` says whether `bytes` covers all of them.
    pub(super) fn count_into(self, sums: &mut Metrics, calls: u64, bytes: u64, is_whole: bool) {
        let (count, size) = match self {
            Self::Submit => (Metric::Submissions, None),
            Self::Wait | Self::Spin => (Metric::Waits, None),
            Self::WriteBuffer | Self::WriteTexture | Self::WriteMapped => {
                (Metric::Uploads, Some(Metric::UploadedBytes))
            }
            Self::Shader => (Metric::Shaders, None),
            Self::Pipeline => (Metric::Pipelines, None),
            Self::BindGroup => (Metric::BindGroups, None),
            Self::Buffer => (Metric::Buffers, Some(Metric::BufferBytes)),
            Self::Texture => (Metric::Textures, Some(Metric::TextureBytes)),
            Self::Map | Self::Surface | Self::Finish | Self::Callback => return,
            Self::Layout | Self::Sampler | Self::View => return,
        };
        sums.add(count, calls);
        if let Some(size) = size {
            sums.add_at_least(size, bytes, is_whole);
        }
    }
}

/// Adds up the commands beneath each span. A stream keeps it from one timeline to the next, since a
/// call may come after its children.
#[derive(Debug, Default)]
pub(crate) struct CommandSums {
    /// By the ids of a device and of a span that has not come yet.
    waiting: Map<(u64, u64), Metrics>,
}

impl CommandSums {
    /// For each of `spans`, its commands and those of all spans and `calls` beneath it. `order` has
    /// the spans' indices with parents before their children.
    pub fn add(
        &mut self,
        spans: &[SpanData],
        order: &[u32],
        calls: &[HostSpan],
        devices: &[Device],
    ) -> Vec<Metrics> {
        /// The spans of calls that began before a reset never come.
        const MOST_WAITING: usize = 1 << 16;
        if self.waiting.len() > MOST_WAITING {
            self.waiting.clear();
        }
        for call in calls.iter().filter(|call| call.span != 0) {
            self.waiting.entry((call.device, call.span)).or_default().merge(&call.commands());
        }
        let mut sums = vec![Metrics::default(); spans.len()];
        for &index in order.iter().rev() {
            let span = &spans[index as usize];
            let device = devices[usize::from(span.device)].id;
            let mut sum = self.waiting.remove(&(device, span.id)).unwrap_or_default();
            sum.merge(&span.commands());
            if span.parent != 0 {
                self.waiting.entry((device, span.parent)).or_default().merge(&sum);
            }
            sums[index as usize] = sum;
        }
        sums
    }
}

//! Describes pipelines, and the dispatches, draws and copies that a span stands for.

use std::sync::Arc;

use super::slots::{Query, Slot};
use crate::SpanKind;
use crate::timeline::{Dispatches, Metric, Metrics};

/// The identity of a compute or render pipeline, which all of its spans share.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct PipelineId {
    /// A hash of all the fields below. It comes first, so that a comparison fails early.
    pub hash: u64,
    /// [`SpanKind::Kernel`] or [`SpanKind::Draw`].
    pub kind: SpanKind,
    pub name: Arc<str>,
    /// The values of its overrides, such as `M=2, N=8`.
    pub constants: Box<str>,
    /// A hash of its shaders, entry points and constants.
    pub key: u64,
    /// A kernel's workgroup size, where that is known.
    pub metrics: Metrics,
}

/// The width, height and sample count of a render pass's target. Each is 0 where it is unknown.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Target([u16; 3]);

impl Target {
    #[inline]
    pub fn new(size: Option<[u32; 2]>, samples: Option<u32>) -> Self {
        let [width, height] = size.unwrap_or_default();
        Self([width, height, samples.unwrap_or(0)].map(|number| number.try_into().unwrap_or(0)))
    }

    #[inline]
    pub fn metrics(self) -> Metrics {
        let metrics = [Metric::TargetWidth, Metric::TargetHeight, Metric::TargetSamples];
        metrics.into_iter().zip(self.0.map(u64::from)).filter(|&(_, number)| number > 0).collect()
    }
}

/// The queries that count the work of one span: its draws' statistics, or a dispatch's workgroups.
#[derive(Debug)]
pub(crate) struct Statistics {
    pub query: Query,
    /// The first slot of each run's query, or `None` for a run that could not get a query.
    pub runs: Vec<Option<Slot>>,
    /// The sums over all runs, which `read` fills in.
    pub metrics: Metrics,
}

impl Statistics {
    /// Adds each run's results to `metrics`. `values` is indexed by slot.
    pub fn read(&mut self, values: &[u64]) {
        for run in &self.runs {
            let value = |place| run.map(|slot| values[slot as usize + place]);
            if self.query == Query::DispatchSize {
                if let Some(workgroups) = value(0).and_then(workgroups) {
                    self.metrics.add(Metric::Workgroups, workgroups);
                }
                continue;
            }
            // Value 1 counts the primitives that enter the clipper. Value 2, those that leave it, is
            // unused.
            for (metric, place) in
                [(Metric::VertexInvocations, 0), (Metric::Primitives, 1), (Metric::Fragments, 3)]
            {
                self.metrics.add_if_known(metric, value(place));
            }
        }
    }
}

/// Decodes the number of workgroups of an indirect dispatch. The low half of `value` is x times y, and
/// the high half is z + 1, or 0 if no workgroup ran. Returns `None` if the kernel ran but saw a size of
/// 0, since DX12 can run an indirect dispatch without telling the kernel its size.
fn workgroups(value: u64) -> Option<u64> {
    let product = (value & u64::from(u32::MAX)) * (value >> 32).saturating_sub(1);
    Some(product).filter(|&product| product > 0 || value == 0)
}

/// Some draws of one pipeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Draws {
    pub count: u64,
    instances: u64,
    vertices: u64,
    /// How many of the draws are indirect.
    indirect: u64,
    /// Whether some draws have instance and vertex counts that only the GPU knows.
    lacks_sizes: bool,
    /// Whether there may be more draws than `count`.
    lacks_count: bool,
    /// Whether timestamps were added just to time these draws.
    stamped: bool,
}

impl Draws {
    /// An unknown number of draws.
    pub const UNKNOWN: Self = Self { lacks_count: true, ..Self::indirect(0) };

    #[inline]
    pub fn direct(vertices: &std::ops::Range<u32>, instances: &std::ops::Range<u32>) -> Self {
        let instances = u64::from(instances.end.saturating_sub(instances.start));
        let vertices = u64::from(vertices.end.saturating_sub(vertices.start)) * instances;
        Self {
            count: 1,
            instances,
            vertices,
            indirect: 0,
            lacks_sizes: false,
            lacks_count: false,
            stamped: false,
        }
    }

    /// A draw of meshes, whose vertices only the GPU knows.
    pub const MESHES: Self = Self { indirect: 0, ..Self::indirect(1) };

    pub const fn indirect(count: u32) -> Self {
        Self {
            count: count as u64,
            indirect: count as u64,
            instances: 0,
            vertices: 0,
            lacks_sizes: true,
            lacks_count: false,
            stamped: false,
        }
    }

    #[inline]
    pub fn add(&mut self, more: Self) {
        self.count = self.count.saturating_add(more.count);
        self.instances = self.instances.saturating_add(more.instances);
        self.vertices = self.vertices.saturating_add(more.vertices);
        self.indirect = self.indirect.saturating_add(more.indirect);
        self.lacks_sizes |= more.lacks_sizes;
        self.lacks_count |= more.lacks_count;
    }

    fn metrics(self) -> Metrics {
        let mut metrics = Metrics::default();
        for (metric, amount, is_partial) in [
            (Metric::Draws, self.count, self.lacks_count),
            (Metric::Instances, self.instances, self.lacks_sizes),
            (Metric::Vertices, self.vertices, self.lacks_sizes),
        ] {
            metrics.add(metric, amount);
            if is_partial {
                metrics.add_if_known(metric, None);
            }
        }
        if self.indirect > 0 {
            metrics.add(Metric::IndirectDraws, self.indirect);
        }
        metrics
    }
}

/// The commands that one span of a pipeline stands for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Uses {
    Dispatches(Dispatches),
    Draws(Draws),
}

impl Uses {
    /// One dispatch, of `size` workgroups unless it is indirect.
    #[inline(always)]
    pub fn dispatch(size: Option<[u32; 3]>) -> Self {
        let [x, y, z] = size.unwrap_or_default().map(u64::from);
        Self::Dispatches(Dispatches {
            count: 1,
            indirect: size.is_none().into(),
            workgroups: (x * y).saturating_mul(z),
            size: size.unwrap_or_default(),
            ..Dispatches::default()
        })
    }

    /// Adds further commands of the same pipeline.
    #[inline(always)]
    pub fn add(&mut self, more: Self) {
        match (self, more) {
            (Self::Dispatches(sum), Self::Dispatches(more)) => {
                sum.count = sum.count.saturating_add(more.count);
                sum.indirect = sum.indirect.saturating_add(more.indirect);
                sum.workgroups = sum.workgroups.saturating_add(more.workgroups);
                if sum.size != more.size {
                    sum.size = [0; 3];
                }
            }
            (Self::Draws(sum), Self::Draws(more)) => sum.add(more),
            _ => {}
        }
    }

    /// Sets whether timestamps were added just to time these commands.
    pub fn set_stamped(&mut self, stamped: bool) {
        match self {
            Self::Dispatches(dispatches) => dispatches.stamped = stamped,
            Self::Draws(draws) => draws.stamped = stamped,
        }
    }

    /// Converts to the `dispatches` and `metrics` fields of a span of `pipeline`.
    #[inline]
    pub fn into_fields(self, pipeline: &PipelineId) -> (Dispatches, Metrics) {
        match self {
            Self::Dispatches(dispatches) => (dispatches, pipeline.metrics.clone()),
            Self::Draws(draws) => {
                (Dispatches { stamped: draws.stamped, ..Dispatches::default() }, draws.metrics())
            }
        }
    }
}

/// A run of copies and clears, or of other commands that go on an encoder outside any pass.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Copies {
    count: u32,
    bytes: u64,
    /// Whether `bytes` leaves out commands of unknown size.
    lacks_bytes: bool,
}

impl Copies {
    pub fn add(&mut self, bytes: Option<u64>) {
        self.count = self.count.saturating_add(1);
        self.bytes = self.bytes.saturating_add(bytes.unwrap_or(0));
        self.lacks_bytes |= bytes.is_none();
    }

    /// `ran` is false if the commands never ran. Their bytes are then left out, since the size of a
    /// command that wgpu rejected may be anything.
    pub fn metrics(self, ran: bool) -> Metrics {
        let mut metrics = Metrics::default();
        metrics.add(Metric::Copies, self.count.into());
        if ran {
            metrics.add(Metric::CopiedBytes, self.bytes);
        }
        if ran && self.lacks_bytes {
            metrics.add_if_known(Metric::CopiedBytes, None);
        }
        metrics
    }
}

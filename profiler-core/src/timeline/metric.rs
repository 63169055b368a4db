//! What can be counted, and a list of such counts.

use smallvec::SmallVec;

macro_rules! metrics {
    ($($(#[doc = $doc:literal])+ $variant:ident $key:literal $label:literal;)*) => {
        /// Something that is counted: declared work, commands, or what shaders did.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Metric {
            $($(#[doc = $doc])+ $variant,)*
        }

        impl Metric {
            /// Every metric, in the order in which reports show them.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// A short name that stays the same across releases, as files store it.
            #[must_use]
            pub fn key(self) -> &'static str {
                match self { $(Self::$variant => $key,)* }
            }

            /// Its name in a sentence, such as `integer operations`.
            #[must_use]
            pub fn label(self) -> &'static str {
                match self { $(Self::$variant => $label,)* }
            }
        }
    };
}

metrics! {
    /// The bytes that a function declared through the attribute.
    DeclaredBytes "declared_bytes" "declared bytes";
    /// The floating-point operations that a function declared.
    DeclaredFlops "declared_flops" "declared flops";
    /// The elements that a function declared.
    DeclaredElements "declared_elements" "declared elements";

    /// Compute, render and ray tracing passes.
    Passes "passes" "passes";
    /// Dispatches, indirect ones included.
    Dispatches "dispatches" "dispatches";
    /// The workgroups of dispatches.
    Workgroups "workgroups" "workgroups";
    /// Draws, with those in bundles and indirect ones.
    Draws "draws" "draws";
    /// The instances of draws.
    Instances "instances" "instances";
    /// The vertices or indices of draws, over all their instances.
    Vertices "vertices" "vertices";
    /// The draws whose arguments the GPU read from a buffer.
    IndirectDraws "indirect_draws" "indirect draws";
    /// Copies and clears on an encoder.
    Copies "copies" "copies";
    /// The bytes that copies and clears wrote.
    CopiedBytes "copied_bytes" "copied bytes";
    /// Transfers from the host, by any route.
    Uploads "uploads" "uploads";
    /// The bytes of uploads.
    UploadedBytes "uploaded_bytes" "uploaded bytes";
    /// Calls of `Queue::submit`.
    Submissions "submissions" "submissions";
    /// Calls that blocked until the GPU had done its work.
    Waits "waits" "blocking waits";
    /// Shader modules that were made.
    Shaders "shaders" "shaders made";
    /// Pipelines that were made.
    Pipelines "pipelines" "pipelines made";
    /// Bind groups that were made.
    BindGroups "bind_groups" "bind groups made";
    /// Buffers that were made.
    Buffers "buffers" "buffers made";
    /// The bytes of the buffers that were made.
    BufferBytes "buffer_bytes" "bytes of buffers made";
    /// Textures that were made.
    Textures "textures" "textures made";
    /// The bytes of the textures that were made, without the driver's padding.
    TextureBytes "texture_bytes" "bytes of textures made";

    /// The width of a render pass's target. Like the five after it, this size is never added up.
    TargetWidth "target_width" "target width";
    /// The height of a render pass's target.
    TargetHeight "target_height" "target height";
    /// The samples in each pixel of a render pass's target.
    TargetSamples "target_samples" "target samples";
    /// A kernel's workgroup size in x.
    WorkgroupWidth "workgroup_width" "workgroup width";
    /// A kernel's workgroup size in y.
    WorkgroupHeight "workgroup_height" "workgroup height";
    /// A kernel's workgroup size in z.
    WorkgroupDepth "workgroup_depth" "workgroup depth";

    /// The pixels of the targets of render passes, once for each pass.
    Pixels "pixels" "pixels";
    /// Vertex shader invocations, by the device's statistics.
    VertexInvocations "vertex_invocations" "vertices shaded";
    /// The primitives that remained after clipping, by the device's statistics.
    Primitives "primitives" "primitives";
    /// Fragment shader invocations, by the device's statistics.
    Fragments "fragments" "fragments";

    /// Shader invocations.
    Invocations "invocations" "invocations";
    /// Floating-point operations. A multiplication and an addition are two.
    Flops "flops" "flops";
    /// Operations on integers and truth values.
    IntegerOps "integer_ops" "integer operations";
    /// The operations that take a GPU several turns: divisions, roots, powers and trigonometry.
    /// They are also among the flops or the integer operations.
    SlowOps "slow_ops" "slow operations";
    /// The bytes that shaders asked to read from storage buffers.
    StorageRead "storage_read" "bytes read from storage";
    /// The bytes that shaders wrote to storage buffers.
    StorageWritten "storage_written" "bytes written to storage";
    /// The bytes that shaders read from uniform buffers and immediates.
    UniformRead "uniform_read" "bytes read from uniforms";
    /// The bytes that shaders read from workgroup memory.
    WorkgroupRead "workgroup_read" "bytes read from workgroup memory";
    /// The bytes that shaders wrote to workgroup memory.
    WorkgroupWritten "workgroup_written" "bytes written to workgroup memory";
    /// Atomic operations.
    Atomics "atomics" "atomics";
    /// The atomic operations that went to storage buffers or textures, not to workgroup memory.
    StorageAtomics "storage_atomics" "atomics on storage";
    /// Barriers, once for each invocation that reached one.
    Barriers "barriers" "barriers";
    /// Texels that shaders sampled, loaded or stored.
    Texels "texels" "texels";

    /// Instructions, once for each group of 32 lanes that ran them.
    Issued "issued" "instructions issued";
    /// Instructions, once for each lane that was active. It is at most 32 times `Issued`.
    ActiveLanes "active_lanes" "active lanes";
    /// The 32-byte sectors of buffers that groups of 32 lanes touched.
    Sectors "sectors" "memory sectors";
    /// The sectors that the same accesses would touch if their addresses were adjacent.
    IdealSectors "ideal_sectors" "ideal memory sectors";
    /// The passes over the 32 banks of workgroup memory that groups of 32 lanes needed.
    BankPasses "bank_passes" "bank passes";
    /// The passes that the same accesses would need without bank conflicts.
    IdealBankPasses "ideal_bank_passes" "ideal bank passes";
    /// The atomic operations that had to wait for another lane of their group at the same address.
    AtomicCollisions "atomic_collisions" "atomic collisions";
}

impl Metric {
    /// The metric whose [`key`](Self::key) this is.
    #[must_use]
    pub fn from_key(key: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|metric| metric.key() == key)
    }

    /// Whether it counts commands or calls to the device, which a watched device always does.
    #[must_use]
    pub fn is_command(self) -> bool {
        (Self::Passes..=Self::TextureBytes).contains(&self)
    }

    /// Whether it is one side of a target or a workgroup, whose sum would mean nothing.
    pub(crate) fn is_side(self) -> bool {
        (Self::TargetWidth..=Self::WorkgroupDepth).contains(&self)
    }
}

// Packed, because every span holds three of these, and padding would add a tenth to its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(Rust, packed)]
struct MetricAmount {
    metric: Metric,
    /// Whether an amount of unknown size is missing from `amount`.
    is_partial: bool,
    amount: u64,
}

/// An amount for each of some [`Metric`]s. A metric that is absent was not counted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Metrics {
    /// Sorted by metric. Few spans have more than three, so few need an allocation.
    entries: SmallVec<[MetricAmount; 3]>,
}

impl Metrics {
    /// The amount of `metric`, if it was counted.
    #[must_use]
    pub fn get(&self, metric: Metric) -> Option<u64> {
        self.find(metric).map(|entry| entry.amount)
    }

    /// Whether the true amount may be greater, as for the workgroups of an indirect dispatch.
    /// Reports show `≥`.
    #[must_use]
    pub fn is_partial(&self, metric: Metric) -> bool {
        self.find(metric).is_some_and(|entry| entry.is_partial)
    }

    /// Each metric that was counted, with its amount, in the order of [`Metric::ALL`].
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Metric, u64)> {
        self.entries.iter().map(|entry| (entry.metric, entry.amount))
    }

    /// Whether nothing was counted.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The amount of `metric`, or 0 if it was not counted.
    pub(crate) fn amount(&self, metric: Metric) -> u64 {
        self.get(metric).unwrap_or(0)
    }

    /// Adds `amount`. Sums saturate, since a capture may hold any number.
    pub(crate) fn add(&mut self, metric: Metric, amount: u64) {
        let entry = self.entry(metric);
        entry.amount = entry.amount.saturating_add(amount);
    }

    /// Adds `amount`, or with `None` marks the metric as partial.
    pub(crate) fn add_if_known(&mut self, metric: Metric, amount: Option<u64>) {
        match amount {
            Some(amount) => self.add(metric, amount),
            None => self.entry(metric).is_partial = true,
        }
    }

    /// Adds `amount`, and marks the metric as partial unless that amount `is_whole`.
    pub(crate) fn add_at_least(&mut self, metric: Metric, amount: u64, is_whole: bool) {
        self.add(metric, amount);
        self.entry(metric).is_partial |= !is_whole;
    }

    /// Adds every amount of `other`.
    pub(crate) fn merge(&mut self, other: &Self) {
        self.merge_some(other, |_| true);
    }

    /// Adds the amounts of `other` for the metrics that are `wanted`.
    pub(crate) fn merge_some(&mut self, other: &Self, wanted: fn(Metric) -> bool) {
        for theirs in other.entries.iter().filter(|entry| wanted(entry.metric)) {
            let ours = self.entry(theirs.metric);
            ours.amount = ours.amount.saturating_add(theirs.amount);
            ours.is_partial |= theirs.is_partial;
        }
    }

    fn find(&self, metric: Metric) -> Option<&MetricAmount> {
        self.entries.iter().find(|entry| entry.metric == metric)
    }

    fn entry(&mut self, metric: Metric) -> &mut MetricAmount {
        let place = self.entries.partition_point(|entry| entry.metric < metric);
        if self.entries.get(place).is_none_or(|entry| entry.metric != metric) {
            self.entries.insert(place, MetricAmount { metric, is_partial: false, amount: 0 });
        }
        &mut self.entries[place]
    }
}

impl FromIterator<(Metric, u64)> for Metrics {
    fn from_iter<I: IntoIterator<Item = (Metric, u64)>>(amounts: I) -> Self {
        let mut metrics = Self::default();
        amounts.into_iter().for_each(|(metric, amount)| metrics.add(metric, amount));
        metrics
    }
}

//! Turns the bytes that a shader counted into figures by line and by binding.

use std::collections::BTreeMap;

use super::flow::executions;
use super::layout::{CounterLayout, INVOCATIONS, LOOP_CAP_FLAG};
use super::lockstep::{Seen, replay};
use super::plan::{AccessKind, CostSite, Memory, Plan};
use crate::shader::work::LANES;
use crate::timeline::counts::{Doubt, ShaderCounts};
use crate::timeline::{Metric, Metrics};

/// The exact metrics. Each is in a shader's totals even where it is 0, since it was counted.
const EXACT: [Metric; 12] = [
    Metric::Flops,
    Metric::IntegerOps,
    Metric::SlowOps,
    Metric::StorageRead,
    Metric::StorageWritten,
    Metric::UniformRead,
    Metric::WorkgroupRead,
    Metric::WorkgroupWritten,
    Metric::Atomics,
    Metric::StorageAtomics,
    Metric::Barriers,
    Metric::Texels,
];

/// Knows the layout of the buffer that one rewritten shader counts into.
#[derive(Debug)]
pub(crate) struct Decoder {
    pub(super) plan: Plan,
    pub(super) layout: CounterLayout,
    /// The line of the entry point, to which the invocations belong.
    pub(super) entry_line: u32,
    pub(super) is_compute: bool,
}

impl Decoder {
    /// The bytes to bind, a multiple of 4. They must be zeros at first.
    pub fn size(&self) -> u64 {
        4 * u64::from(self.layout.words())
    }

    /// The least bytes to bind. With fewer than [`size`](Self::size), the shader takes no sample.
    pub fn size_without_sample(&self) -> u64 {
        4 * u64::from(self.layout.sample_start())
    }

    /// Whether a loop polls an atomic in storage, as a spin wait does, or has a compare-exchange.
    /// Its counts then depend on how the driver schedules invocations.
    pub fn may_vary(&self) -> bool {
        self.plan.may_spin
    }

    /// The counts in `bytes`, which are the contents of the binding.
    ///
    /// Any number of dispatches or draws may have counted into them. The exact counts are their
    /// sum. The sample is of the first dispatch, and is scaled to that sum. The sampled metrics
    /// leave out code that the sample missed, and are then partial.
    pub fn decode(&self, bytes: &[u8]) -> ShaderCounts {
        let (words, _) = bytes.as_chunks::<4>();
        let Some((header, sample)) = words.split_at_checked(self.layout.sample_start() as usize)
        else {
            let doubt = Some(Doubt::NotCounted("its counters were not read back whole".into()));
            return ShaderCounts { doubt, ..ShaderCounts::default() };
        };
        let counters = self.counters(header);
        let seen = self.layout.sample.map(|layout| replay(&self.plan, layout, sample));

        let mut lines = BTreeMap::<u32, Metrics>::new();
        let invocations = counters[INVOCATIONS as usize];
        lines.entry(self.entry_line).or_default().add(Metric::Invocations, invocations);
        let mut bindings = self.plan.bindings.clone();
        let sites = self.plan.sites.iter().zip(executions(&self.plan, &counters));
        for (index, (site, times)) in sites.enumerate().filter(|(_, (_, times))| *times > 0) {
            let line = lines.entry(site.line).or_default();
            site.cost
                .iter()
                .for_each(|(metric, cost)| line.add(metric, cost.saturating_mul(times)));
            if self.is_compute {
                let seen = seen.as_ref().map_or_else(Seen::default, |seen| seen[index]);
                add_sampled(line, site, times, seen);
            }
            if let Some(access) = &site.access
                && let Some(binding) = access.binding.map(|index| &mut bindings[index])
            {
                let bytes = access.bytes().saturating_mul(times);
                if access.kind != AccessKind::Write {
                    binding.read = binding.read.saturating_add(bytes);
                }
                if access.kind != AccessKind::Read {
                    binding.written = binding.written.saturating_add(bytes);
                }
            }
        }
        bindings.sort_by_key(|binding| (binding.group, binding.binding));
        let mut totals: Metrics = EXACT.into_iter().map(|metric| (metric, 0)).collect();
        lines.values().for_each(|line| totals.merge(line));
        let doubt = (header[LOOP_CAP_FLAG as usize] != [0; 4]).then_some(Doubt::LoopCap);
        ShaderCounts { totals, lines: lines.into_iter().collect(), bindings, doubt }
    }

    /// Each counter's sum over the shards.
    fn counters(&self, words: &[[u8; 4]]) -> Vec<u64> {
        let mut sums = vec![0_u64; self.layout.counters as usize];
        for shard in 0..self.layout.shards {
            let (counters, _) = words[self.layout.shard_start(shard) as usize..].as_chunks::<2>();
            for (sum, halves) in sums.iter_mut().zip(counters) {
                let [low, high] = halves.map(|half| u64::from(u32::from_le_bytes(half)));
                *sum = sum.saturating_add(high << 32 | low);
            }
        }
        sums
    }
}

/// Scales what the sample saw of `site` to the `times` that it really ran.
fn add_sampled(line: &mut Metrics, site: &CostSite, times: u64, seen: Seen) {
    let scale = |amount: f64, to: u64| {
        (seen.lanes > 0.0).then(|| (to as f64 * (amount / seen.lanes)).round() as u64)
    };
    let active = site.instructions.saturating_mul(times);
    let issued = scale(seen.groups, active).map(|n| n.max(active.div_ceil(LANES.into())));
    line.add_if_known(Metric::Issued, issued);
    line.add_if_known(Metric::ActiveLanes, issued.map(|_| active));

    let Some(access) = &site.access else { return };
    let (turns, ideal_turns) = match access.memory {
        Memory::Storage => (Metric::Sectors, Metric::IdealSectors),
        Memory::Workgroup => (Metric::BankPasses, Metric::IdealBankPasses),
        Memory::Uniform => return,
    };
    let scale = |amount| scale(amount, times).filter(|_| access.indices.is_some());
    line.add_if_known(turns, scale(seen.turns));
    line.add_if_known(ideal_turns, scale(seen.ideal_turns));
    if access.kind == AccessKind::Update {
        line.add_if_known(Metric::AtomicCollisions, scale(seen.collisions));
    }
}

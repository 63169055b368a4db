//! Where everything lies in the buffer that a shader counts into. Offsets are in 32-bit words.
//!
//! The buffer has a header, the shards of the counters, and then the sample. Each sampled group of
//! lanes has one frame. A frame has a fixed place for every record, with a nested frame for each
//! call and for the first rounds of each loop. So the sample cannot overflow, and its contents do
//! not depend on the order in which invocations run.

use super::plan::{Access, CostSite, Index, Marks, Memory, Plan, Probe, Record, Step, Test};
use crate::shader::work::LANES;

/// The header's word that is set once the driver has ended a loop early.
pub(super) const LOOP_CAP_FLAG: u32 = 0;
/// The counter of invocations.
pub(super) const INVOCATIONS: u32 = 0;
/// Is set in a lane's number of rounds if the lane left the loop by `return`.
pub(super) const RETURNED: u32 = 1 << 31;

/// The header and each shard fill whole cache lines, so that processors do not share them.
const CACHE_LINE: u32 = 16;
/// The least number of groups that are sampled.
const GROUPS: u32 = 8;
/// The rounds to sample of each loop, with the most words that the sample may then take. The first
/// that fits is used.
const WINDOWS: [(u32, u32); 5] =
    [(16, 1 << 15), (8, 1 << 15), (4, 1 << 16), (2, 1 << 17), (1, 1 << 18)];

#[derive(Clone, Copy, Debug)]
pub(super) struct CounterLayout {
    /// A power of two.
    pub shards: u32,
    /// Each takes two words of each shard, the low half first.
    pub counters: u32,
    pub sample: Option<SampleLayout>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct SampleLayout {
    /// The groups of lanes in one workgroup.
    pub groups_in_workgroup: u32,
    /// A multiple of `groups_in_workgroup`, so that each place in a workgroup weighs the same.
    pub groups: u32,
    /// The words for each group: one with a bit for each lane that ran, and then the frame.
    pub stride: u32,
    /// The rounds of each loop that have a frame.
    pub window: u32,
    /// The private words that gather marks.
    pub registers: u32,
}

impl CounterLayout {
    /// Numbers the counters of `plan`, and places its records. Only compute shaders are sampled,
    /// and they have a `workgroup_size`.
    pub fn new(plan: &mut Plan, shards: u32, workgroup_size: Option<u32>) -> Self {
        let shards = shards.clamp(1, 1024).next_power_of_two();
        for (window, most_words) in WINDOWS {
            let Some(size) = workgroup_size else { break };
            let Needs { counters, registers, frame } = place(plan, window);
            let groups_in_workgroup = size.div_ceil(LANES).max(1);
            let groups = GROUPS.next_multiple_of(groups_in_workgroup);
            let stride = frame.saturating_add(1);
            if stride.saturating_mul(groups) <= most_words {
                let sample =
                    Some(SampleLayout { groups_in_workgroup, groups, stride, window, registers });
                return Self { shards, counters, sample };
            }
        }
        Self { shards, counters: place(plan, 0).counters, sample: None }
    }

    pub fn shard_stride(&self) -> u32 {
        (2 * self.counters).next_multiple_of(CACHE_LINE)
    }

    pub fn shard_start(&self, shard: u32) -> u32 {
        CACHE_LINE + shard * self.shard_stride()
    }

    pub fn sample_start(&self) -> u32 {
        self.shard_start(self.shards)
    }

    pub fn words(&self) -> u32 {
        self.sample_start() + self.sample.map_or(0, |sample| sample.groups * sample.stride)
    }
}

struct Needs {
    counters: u32,
    registers: u32,
    /// The words of the entry point's frame.
    frame: u32,
}

fn place(plan: &mut Plan, window: u32) -> Needs {
    let needs = Needs { counters: INVOCATIONS + 1, registers: 0, frame: 0 };
    let mut placer = Placer { sites: &mut plan.sites, window, needs, frames: Vec::new() };
    for function in &mut plan.functions {
        let mut frame = LogFrame { rounds: 1, ..LogFrame::default() };
        placer.block(&mut function.steps, &mut frame);
        function.marks = placer.marks(frame.marks, &mut frame);
        placer.frames.push(frame.words);
        placer.needs.frame = frame.words;
    }
    placer.needs
}

struct Placer<'a> {
    sites: &'a mut [CostSite],
    window: u32,
    needs: Needs,
    /// The words of the frame of each function so far.
    frames: Vec<u32>,
}

#[derive(Default)]
struct LogFrame {
    words: u32,
    /// The bits of marks that are taken.
    marks: u32,
    /// The bits that each probe takes, one for each sampled round. It divides 32.
    rounds: u32,
    /// The addresses that every lane has recorded on its way here, with their offsets.
    recorded: Vec<(Vec<Index>, u32)>,
}

impl LogFrame {
    fn take(&mut self, words: u32) -> u32 {
        let offset = self.words;
        self.words = offset.saturating_add(words);
        offset
    }

    fn record(&mut self, access: &Access) -> Option<Record> {
        let indices = access.indices.as_ref()?;
        if indices.is_empty() || access.memory == Memory::Uniform {
            return None;
        }
        let key = |index: &Index| (index.first_equal, index.stride);
        let is_same =
            |known: &&(Vec<Index>, u32)| known.0.iter().map(key).eq(indices.iter().map(key));
        if let Some(&(_, offset)) = self.recorded.iter().find(is_same) {
            return Some(Record { offset, is_shared: true });
        }
        let offset = self.take(LANES);
        self.recorded.push((indices.clone(), offset));
        Some(Record { offset, is_shared: false })
    }
}

impl Placer<'_> {
    fn block(&mut self, steps: &mut [Step], frame: &mut LogFrame) {
        let recorded = frame.recorded.len();
        steps.iter_mut().for_each(|step| self.step(step, frame));
        frame.recorded.truncate(recorded);
    }

    fn step(&mut self, step: &mut Step, frame: &mut LogFrame) {
        match step {
            Step::Sites(range) => {
                for access in self.sites[range.clone()].iter_mut().flat_map(|s| &mut s.access) {
                    access.record = frame.record(access);
                }
            }
            Step::Block(steps) => self.block(steps, frame),
            Step::If { arms, test, .. } => {
                if let Test::Probe(probe) = test {
                    *probe = self.probe(frame);
                }
                arms.iter_mut().for_each(|arm| self.block(arm, frame));
            }
            Step::Switch(cases) => {
                for case in cases {
                    case.probe = case.probe.map(|_| self.probe(frame));
                    self.block(&mut case.body, frame);
                }
            }
            Step::Loop(inner) => {
                let mut round = LogFrame { rounds: self.window, ..LogFrame::default() };
                self.block(&mut inner.body, &mut round);
                self.block(&mut inner.continuing, &mut round);
                inner.counter = self.counter();
                inner.frame = round.words;
                inner.marks = self.marks(round.marks, frame);
                inner.record = frame.take(LANES);
                frame.take(round.words.saturating_mul(self.window));
            }
            Step::Call(callee) => {
                let words = self.frames[callee.function];
                callee.frame = (words > 0).then(|| frame.take(words));
                callee.survivors = callee.survivors.map(|_| self.counter());
            }
            Step::Free | Step::Break | Step::Continue | Step::Return | Step::Discard => {}
        }
    }

    fn probe(&mut self, frame: &mut LogFrame) -> Probe {
        frame.marks += frame.rounds;
        Probe { counter: self.counter(), mark: frame.marks - frame.rounds }
    }

    fn marks(&mut self, bits: u32, frame: &mut LogFrame) -> Marks {
        let (words, register) = (bits.div_ceil(u32::BITS), self.needs.registers);
        self.needs.registers += words;
        Marks { words, register, record: frame.take(words * LANES) }
    }

    fn counter(&mut self) -> u32 {
        self.needs.counters += 1;
        self.needs.counters - 1
    }
}

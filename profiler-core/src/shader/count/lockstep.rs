//! Replays the sample as a GPU with 32 lanes would run it, whatever the driver's own width is.

use super::footprint::footprint;
use super::layout::{RETURNED, SampleLayout};
use super::plan::{Loop, Memory, Plan, Probe, Routine, Step, Test};
use crate::shader::work::LANES;

/// What the sample saw of one site. Only the ratios to `lanes` mean anything.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Seen {
    /// How often a lane ran the site.
    pub lanes: f64,
    /// How often a group ran it.
    pub groups: f64,
    pub turns: f64,
    pub ideal_turns: f64,
    pub collisions: f64,
}

/// What `words`, the whole sample, saw of each of the plan's sites.
pub(super) fn replay(plan: &Plan, sample: SampleLayout, words: &[[u8; 4]]) -> Vec<Seen> {
    let seen = vec![Seen::default(); plan.sites.len()];
    let mut lockstep = Lockstep { plan, window: sample.window, words, seen };
    for group in 0..sample.groups {
        let start = group * sample.stride;
        let weight = Weight { lanes: 1.0, groups: 1.0 };
        if let Some(entry) = plan.functions.last() {
            lockstep.call(entry, lockstep.word(start), start + 1, weight);
        }
    }
    lockstep.seen
}

/// A bit for each lane of a group.
type Lanes = u32;

/// How many runs one replayed run stands for.
#[derive(Clone, Copy)]
struct Weight {
    lanes: f64,
    groups: f64,
}

/// One group's way through a function or through one round of a loop.
struct Visit {
    frame: u32,
    /// The offset of the marks of the function or loop.
    marks: u32,
    round: u32,
    weight: Weight,
    /// The lanes for which this round is the last.
    leaving: Lanes,
    breaks: Lanes,
    continues: Lanes,
}

impl Visit {
    fn new(frame: u32, marks: u32, weight: Weight) -> Self {
        Self { frame, marks, round: 0, weight, leaving: 0, breaks: 0, continues: 0 }
    }
}

struct Lockstep<'a> {
    plan: &'a Plan,
    window: u32,
    words: &'a [[u8; 4]],
    seen: Vec<Seen>,
}

impl Lockstep<'_> {
    fn call(&mut self, function: &Routine, active: Lanes, frame: u32, weight: Weight) {
        let mut visit = Visit::new(frame, frame + function.marks.record, weight);
        self.block(&function.steps, active, &mut visit);
    }

    /// The lanes of `active` that came by `probe`.
    fn marked(&self, probe: Probe, active: Lanes, visit: &Visit) -> Lanes {
        let bit = probe.mark + visit.round;
        let record = visit.marks + bit / u32::BITS * LANES;
        each(active).map(|lane| (self.word(record + lane) >> (bit % u32::BITS) & 1) << lane).sum()
    }

    /// Returns the lanes that reach the end of `steps`.
    fn block(&mut self, steps: &[Step], mut active: Lanes, visit: &mut Visit) -> Lanes {
        for step in steps {
            if active == 0 {
                break;
            }
            active = self.step(step, active, visit);
        }
        active
    }

    fn step(&mut self, step: &Step, active: Lanes, visit: &mut Visit) -> Lanes {
        match step {
            Step::Free => active,
            Step::Sites(range) => {
                range.clone().for_each(|site| self.site(site, active, visit));
                active
            }
            Step::Block(steps) => self.block(steps, active, visit),
            Step::If { arms, tested, test } => {
                let taken = match test {
                    Test::Probe(probe) => self.marked(*probe, active, visit),
                    Test::OnlyExit => visit.leaving,
                };
                self.block(&arms[*tested], active & taken, visit)
                    | self.block(&arms[1 - tested], active & !taken, visit)
            }
            Step::Switch(cases) => {
                let outer_breaks = std::mem::take(&mut visit.breaks);
                for case in cases {
                    let Some(probe) = case.probe else { continue };
                    let taken = self.marked(probe, active, visit);
                    let ended = self.block(&case.body, taken, visit);
                    visit.breaks |= if case.falls_through { 0 } else { ended };
                }
                std::mem::replace(&mut visit.breaks, outer_breaks)
            }
            Step::Loop(inner) => self.rounds(inner, active, visit),
            Step::Call(callee) => {
                let frame = visit.frame + callee.frame.unwrap_or(0);
                self.call(&self.plan.functions[callee.function], active, frame, visit.weight);
                active
            }
            Step::Break => {
                visit.breaks |= active;
                0
            }
            Step::Continue => {
                visit.continues |= active;
                0
            }
            Step::Return | Step::Discard => 0,
        }
    }

    /// The sample has each lane's number of rounds, but the details of the first rounds only. Those
    /// rounds are replayed again in place of the rest, with the lanes that went on.
    fn rounds(&mut self, inner: &Loop, active: Lanes, visit: &Visit) -> Lanes {
        let (mut rounds, mut returned) = ([0; LANES as usize], 0);
        for lane in each(active) {
            let word = self.word(visit.frame + inner.record + lane);
            rounds[lane as usize] = word & !RETURNED;
            returned |= Lanes::from(word >= RETURNED) << lane;
        }
        let beyond = |round: u32| {
            each(active).filter(|&lane| rounds[lane as usize] > round).map(|lane| 1 << lane).sum()
        };
        let (window, first) = (self.window, visit.frame + inner.record + LANES);
        let mut run = |round: u32, lanes: Lanes, leaving: Lanes, weight: Weight| {
            let (frame, marks) = (first + round * inner.frame, visit.frame + inner.marks.record);
            let mut visit = Visit { round, leaving, ..Visit::new(frame, marks, weight) };
            let continued = self.block(&inner.body, lanes, &mut visit) | visit.continues;
            self.block(&inner.continuing, continued, &mut visit);
        };
        let mut lanes: Lanes = beyond(0);
        for round in 0..window {
            if lanes == 0 {
                break;
            }
            let staying = beyond(round + 1);
            run(round, lanes, lanes & !staying, visit.weight);
            lanes = staying;
        }
        if lanes != 0 {
            let rest = rounds.map(|rounds| f64::from(rounds.saturating_sub(window)));
            let mean = rest.iter().sum::<f64>() / f64::from(lanes.count_ones());
            let most = rest.into_iter().fold(0.0, f64::max);
            let weight = Weight {
                lanes: visit.weight.lanes * mean / f64::from(window),
                groups: visit.weight.groups * most / f64::from(window),
            };
            (0..window).for_each(|round| run(round, lanes, 0, weight));
        }
        active & !returned
    }

    fn site(&mut self, site: usize, active: Lanes, visit: &Visit) {
        let weight = visit.weight;
        self.seen[site].lanes += weight.lanes * f64::from(active.count_ones());
        self.seen[site].groups += weight.groups;
        let Some(access) = &self.plan.sites[site].access else { return };
        if access.memory == Memory::Uniform || access.indices.is_none() {
            return;
        }
        let address = |lane| access.record.map_or(0, |r| self.word(visit.frame + r.offset + lane));
        let footprint = footprint(access, &each(active).map(address).collect::<Vec<_>>());
        let seen = &mut self.seen[site];
        seen.turns += weight.lanes * f64::from(footprint.turns);
        seen.ideal_turns += weight.lanes * f64::from(footprint.ideal_turns);
        seen.collisions += weight.lanes * f64::from(footprint.collisions);
    }

    fn word(&self, offset: u32) -> u32 {
        self.words.get(offset as usize).map_or(0, |&word| u32::from_le_bytes(word))
    }
}

fn each(lanes: Lanes) -> impl Iterator<Item = u32> {
    (0..LANES).filter(move |lane| lanes >> lane & 1 == 1)
}

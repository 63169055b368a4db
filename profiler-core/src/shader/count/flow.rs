//! Derives from the counters how often each site ran. This is exact.

use super::layout::INVOCATIONS;
use super::plan::{Plan, Step, Test};

/// How often each of the plan's sites ran, over all invocations.
pub(super) fn executions(plan: &Plan, counters: &[u64]) -> Vec<u64> {
    let (sites, calls) = (vec![0; plan.sites.len()], vec![0; plan.functions.len()]);
    let mut flow = Flow { counters, sites, calls, jumps: Jumps::default() };
    if let Some(entry) = flow.calls.last_mut() {
        *entry = counters[INVOCATIONS as usize];
    }
    // Callers come later in the list, so a function's calls are all known when its turn comes.
    for (index, function) in plan.functions.iter().enumerate().rev() {
        flow.block(&function.steps, flow.calls[index]);
    }
    flow.sites
}

/// All arithmetic saturates, because the counters of a loop that the driver cut do not add up.
struct Flow<'a> {
    counters: &'a [u64],
    sites: Vec<u64>,
    calls: Vec<u64>,
    jumps: Jumps,
}

/// What is known of the innermost loop or switch.
#[derive(Default)]
struct Jumps {
    entered_loop: u64,
    breaks: u64,
    continues: u64,
}

impl Flow<'_> {
    /// Returns how often the end of `steps` was reached.
    fn block(&mut self, steps: &[Step], entered: u64) -> u64 {
        steps.iter().fold(entered, |entered, step| self.step(step, entered))
    }

    fn step(&mut self, step: &Step, entered: u64) -> u64 {
        match step {
            Step::Free => entered,
            Step::Sites(range) => {
                self.sites[range.clone()].fill(entered);
                entered
            }
            Step::Block(steps) => self.block(steps, entered),
            Step::If { arms, tested, test } => {
                let taken = match test {
                    Test::Probe(probe) => self.counters[probe.counter as usize],
                    Test::OnlyExit => self.jumps.entered_loop,
                };
                let other = self.block(&arms[1 - tested], entered.saturating_sub(taken));
                self.block(&arms[*tested], taken).saturating_add(other)
            }
            Step::Switch(cases) => {
                let outer_breaks = std::mem::take(&mut self.jumps.breaks);
                for case in cases {
                    let Some(probe) = case.probe else { continue };
                    let ended = self.block(&case.body, self.counters[probe.counter as usize]);
                    if !case.falls_through {
                        self.step(&Step::Break, ended);
                    }
                }
                std::mem::replace(&mut self.jumps.breaks, outer_breaks)
            }
            Step::Loop(inner) => {
                let jumps = Jumps { entered_loop: entered, ..Jumps::default() };
                let outer = std::mem::replace(&mut self.jumps, jumps);
                let rounds = self.counters[inner.counter as usize];
                let continued =
                    self.block(&inner.body, rounds).saturating_add(self.jumps.continues);
                let ended = self.block(&inner.continuing, continued);
                // Those who ended a round and began no other left through `break if`.
                let left = ended.saturating_sub(rounds.saturating_sub(entered));
                std::mem::replace(&mut self.jumps, outer).breaks.saturating_add(left)
            }
            Step::Call(callee) => {
                add(&mut self.calls[callee.function], entered);
                callee.survivors.map_or(entered, |counter| self.counters[counter as usize])
            }
            Step::Break => {
                add(&mut self.jumps.breaks, entered);
                0
            }
            Step::Continue => {
                add(&mut self.jumps.continues, entered);
                0
            }
            Step::Return | Step::Discard => 0,
        }
    }
}

fn add(sum: &mut u64, amount: u64) {
    *sum = sum.saturating_add(amount);
}

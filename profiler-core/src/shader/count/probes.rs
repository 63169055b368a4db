//! Puts the counters and records of a [`Plan`] into a function's body.
//!
//! Nothing here jumps out of the shader's own code, so its control flow stays as uniform as it was.

use naga::BinaryOperator::{Add, InclusiveOr, Less};
use naga::{Block, Statement};

use super::code::{Code, Operand};
use super::layout::RETURNED;
use super::plan::{Access, CostSite, Loop, Probe, Step, Test};
use super::state::{NO_FRAME, State};
use crate::shader::work::LANES;

/// Rewrites `function`, whose plan is `steps`.
pub(super) fn insert(
    function: &mut naga::Function,
    steps: &[Step],
    sites: &[CostSite],
    state: &State,
) {
    let body = std::mem::take(&mut function.body);
    Code::write_body(function, state.word, |code| {
        let frame = state.layout.sample.map(|_| {
            let start = code.load_global(state.frame);
            code.local(start)
        });
        Inserter { state, sites, frame, loops: Vec::new() }.block(code, body, steps);
    });
}

struct Inserter<'a> {
    state: &'a State,
    sites: &'a [CostSite],
    /// Points to the offset of the present frame, if the shader is sampled.
    frame: Option<Operand>,
    /// The loops around the present statement, if the shader is sampled.
    loops: Vec<OpenLoop>,
}

#[derive(Clone, Copy)]
struct OpenLoop {
    /// Points to the number of rounds that have begun.
    rounds: Operand,
    /// Points to the offset of the frame that has the loop's record.
    outer_frame: Operand,
    record: u32,
}

impl Inserter<'_> {
    fn block(&mut self, code: &mut Code<'_>, block: Block, steps: &[Step]) {
        for ((statement, _), step) in block.span_into_iter().zip(steps) {
            self.statement(code, statement, step);
        }
    }

    /// Rewrites a nested block in place, and starts it with `probe`.
    fn arm(
        &mut self,
        code: &mut Code<'_>,
        block: &mut Block,
        steps: &[Step],
        probe: Option<Probe>,
    ) {
        *block = code.nested(|code| {
            if let Some(Probe { counter, mark }) = probe {
                self.state.count(code, counter);
                when_sampled(code, self.frame, |code, frame| {
                    self.state.set_lane_bit(code, frame, mark);
                });
            }
            self.block(code, std::mem::take(block), steps);
        });
    }

    fn statement(&mut self, code: &mut Code<'_>, mut statement: Statement, step: &Step) {
        match (&mut statement, step) {
            (Statement::Block(block), Step::Block(steps)) => self.arm(code, block, steps, None),
            (Statement::If { accept, reject, .. }, Step::If { arms, tested, test }) => {
                for (index, block) in [accept, reject].into_iter().enumerate() {
                    let probe = match *test {
                        Test::Probe(probe) if index == *tested => Some(probe),
                        _ => None,
                    };
                    self.arm(code, block, &arms[index], probe);
                }
            }
            (Statement::Switch { cases, .. }, Step::Switch(planned)) => {
                for (case, planned) in cases.iter_mut().zip(planned) {
                    self.arm(code, &mut case.body, &planned.body, planned.probe);
                }
            }
            (Statement::Loop { body, continuing, .. }, Step::Loop(planned)) => {
                self.open_loop(code, body, continuing, planned);
            }
            (_, Step::Call(callee)) => {
                if let (Some(frame), Some(offset)) = (self.frame, callee.frame) {
                    let frame = code.load(frame);
                    let start = code.with(frame, Add, offset);
                    code.store_global(self.state.frame, start);
                }
            }
            (_, Step::Return) => {
                self.loops.iter().for_each(|&open| self.record_rounds(code, open, RETURNED));
            }
            (_, Step::Discard) => self.state.flush(code),
            _ => {}
        }
        code.push(statement);
        match step {
            Step::Sites(range) => {
                let accesses = self.sites[range.clone()].iter().flat_map(|site| &site.access);
                accesses.for_each(|access| self.record_address(code, access));
            }
            Step::Loop(_) => {
                if let Some(open) = self.loops.pop() {
                    self.frame = Some(open.outer_frame);
                    self.record_rounds(code, open, 0);
                }
            }
            Step::Call(callee) => callee.survivors.iter().for_each(|&n| self.state.count(code, n)),
            _ => {}
        }
    }

    fn open_loop(
        &mut self,
        code: &mut Code<'_>,
        body: &mut Block,
        continuing: &mut Block,
        planned: &Loop,
    ) {
        let open = self.frame.map(|outer_frame| {
            let zero = code.number(0);
            OpenLoop { rounds: code.local(zero), outer_frame, record: planned.record }
        });
        self.loops.extend(open);
        *body = code.nested(|code| {
            self.state.count(code, planned.counter);
            if let (Some(open), Some(sample)) = (open, self.state.layout.sample) {
                let round = code.increment(open.rounds);
                if planned.frame > 0 {
                    let outer = code.load(open.outer_frame);
                    let first = code.with(outer, Add, planned.record + LANES);
                    let start = code.add_product(first, round, planned.frame);
                    let (has_frame, none) =
                        (code.with(round, Less, sample.window), code.number(NO_FRAME));
                    let start = code.select(has_frame, start, none);
                    self.frame = Some(code.local(start));
                }
            }
            self.block(code, std::mem::take(body), &planned.body);
        });
        self.arm(code, continuing, &planned.continuing, None);
    }

    fn record_rounds(&self, code: &mut Code<'_>, open: OpenLoop, flag: u32) {
        when_sampled(code, Some(open.outer_frame), |code, frame| {
            let rounds = code.load(open.rounds);
            let rounds = code.with(rounds, InclusiveOr, flag);
            self.state.record(code, frame, open.record, rounds);
        });
    }

    fn record_address(&self, code: &mut Code<'_>, access: &Access) {
        let Some(record) = access.record.filter(|record| !record.is_shared) else { return };
        when_sampled(code, self.frame, |code, frame| {
            let mut address = code.number(0);
            for index in access.indices.iter().flatten() {
                let value = code.convert(index.value);
                address = code.add_product(address, value, index.stride);
            }
            self.state.record(code, frame, record.offset, address);
        });
    }
}

/// Runs what `write` appends in the lanes that have a frame. `write` gets the frame's offset.
fn when_sampled(
    code: &mut Code<'_>,
    frame: Option<Operand>,
    write: impl FnOnce(&mut Code<'_>, Operand),
) {
    let Some(frame) = frame else { return };
    let frame = code.load(frame);
    let is_sampled = code.with(frame, Less, NO_FRAME);
    code.when(is_sampled, |code| write(code, frame));
}

//! Puts the counters and records of a [`Plan`] into a function's body.
//!
//! Nothing here jumps out of the shader's own code, so its control flow stays as uniform as it was.

use naga::BinaryOperator::{Add, InclusiveOr, Less, ShiftLeft};
use naga::{Block, Statement};

use super::code::{Code, Operand};
use super::layout::RETURNED;
use super::plan::{Access, Callee, Loop, Marks, Plan, Probe, Routine, Step, Test};
use super::state::{CounterState, NO_FRAME};
use crate::shader::work::LANES;

/// Rewrites `function`, which is `planned` in `plan`.
pub(super) fn insert(
    function: &mut naga::Function,
    planned: &Routine,
    plan: &Plan,
    state: &CounterState,
) {
    let body = std::mem::take(&mut function.body);
    Code::write_body(function, state.word, |code| {
        let level = state.layout.sample.map(|_| {
            let (frame, bit) = (code.load_global(state.frame), code.number(1));
            Nesting { frame: code.local(frame), round_bit: code.local(bit), marks: planned.marks }
        });
        Inserter { state, plan, level, loops: Vec::new() }.block(code, body, &planned.steps);
    });
}

struct Inserter<'a> {
    state: &'a CounterState,
    plan: &'a Plan,
    /// `None` if the shader is not sampled.
    level: Option<Nesting>,
    /// The loops around the present statement, if the shader is sampled.
    loops: Vec<OpenLoop>,
}

/// The function or the round of a loop that a statement is directly in.
///
/// Its values are in variables, since some back ends move a loop's `continuing` before its body.
#[derive(Clone, Copy)]
struct Nesting {
    /// Points to the offset of its frame.
    frame: Operand,
    /// Points to `1 << round`, or to 0 in a round that is not sampled.
    round_bit: Operand,
    marks: Marks,
}

#[derive(Clone, Copy)]
struct OpenLoop {
    /// Points to the number of rounds that have begun.
    rounds: Operand,
    /// The level whose frame has the loop's records.
    outer: Nesting,
    record: u32,
    marks: Marks,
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
            probe.into_iter().for_each(|probe| self.probe(code, probe));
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
                if let Some(frame) = self.callee_frame(code, callee) {
                    code.store_global(self.state.frame, frame);
                }
            }
            (_, Step::Return) => {
                self.loops.iter().for_each(|&open| self.record_loop(code, open, RETURNED));
            }
            (_, Step::Discard) => self.state.flush(code),
            _ => {}
        }
        code.push(statement);
        match step {
            Step::Sites(range) => {
                let accesses = self.plan.sites[range.clone()].iter().flat_map(|site| &site.access);
                accesses.for_each(|access| self.record_address(code, access));
            }
            Step::Loop(_) => {
                if let Some(open) = self.loops.pop() {
                    self.level = Some(open.outer);
                    self.record_loop(code, open, 0);
                }
            }
            Step::Call(callee) => {
                callee.survivors.into_iter().for_each(|counter| self.state.count(code, counter));
                if let Some(frame) = self.callee_frame(code, callee) {
                    self.state.record_marks(
                        code,
                        frame,
                        self.plan.functions[callee.function].marks,
                    );
                }
            }
            _ => {}
        }
    }

    fn probe(&self, code: &mut Code<'_>, Probe { counter, mark }: Probe) {
        self.state.count(code, counter);
        let Some(level) = self.level else { return };
        let register = self.state.register(code, level.marks, mark / u32::BITS);
        let (bits, round_bit) = (code.load(register), code.load(level.round_bit));
        let bit = code.with(round_bit, ShiftLeft, mark % u32::BITS);
        let bits = code.binary(bits, InclusiveOr, bit);
        code.store(register, bits);
    }

    fn callee_frame(&self, code: &mut Code<'_>, callee: &Callee) -> Option<Operand> {
        let (level, offset) = self.level.zip(callee.frame)?;
        let frame = code.load(level.frame);
        Some(code.with(frame, Add, offset))
    }

    fn open_loop(
        &mut self,
        code: &mut Code<'_>,
        body: &mut Block,
        continuing: &mut Block,
        planned: &Loop,
    ) {
        let open = self.level.map(|outer| {
            let zero = code.number(0);
            OpenLoop {
                rounds: code.local(zero),
                outer,
                record: planned.record,
                marks: planned.marks,
            }
        });
        self.loops.extend(open);
        *body = code.nested(|code| {
            self.state.count(code, planned.counter);
            if let Some((open, sample)) = open.zip(self.state.layout.sample) {
                self.level = Some(begin_round(code, open, planned.frame, sample.window));
            }
            self.block(code, std::mem::take(body), &planned.body);
        });
        self.arm(code, continuing, &planned.continuing, None);
    }

    fn record_loop(&self, code: &mut Code<'_>, open: OpenLoop, flag: u32) {
        let (frame, rounds) = (code.load(open.outer.frame), code.load(open.rounds));
        let rounds = code.with(rounds, InclusiveOr, flag);
        self.state.record(code, frame, open.record, rounds);
        self.state.record_marks(code, frame, open.marks);
    }

    fn record_address(&self, code: &mut Code<'_>, access: &Access) {
        let record = access.record.filter(|record| !record.is_shared);
        let Some((level, record)) = self.level.zip(record) else { return };
        let mut address = code.number(0);
        for index in access.indices.iter().flatten() {
            let value = code.convert(index.value);
            address = code.add_product(address, value, index.stride);
        }
        let frame = code.load(level.frame);
        self.state.record(code, frame, record.offset, address);
    }
}

/// Counts a round of `open`. Each of the first `window` rounds has a frame of `words`.
fn begin_round(code: &mut Code<'_>, open: OpenLoop, words: u32, window: u32) -> Nesting {
    let round = code.increment(open.rounds);
    let is_sampled = code.with(round, Less, window);
    let outer = code.load(open.outer.frame);
    let first = code.with(outer, Add, open.record + LANES);
    let (frame, none) = (code.add_product(first, round, words), code.number(NO_FRAME));
    let frame = code.select(is_sampled, frame, none);
    let bit = code.convert(is_sampled);
    let bit = code.binary(bit, ShiftLeft, round);
    Nesting { frame: code.local(frame), round_bit: code.local(bit), marks: open.marks }
}

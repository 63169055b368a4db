//! What an entry point does, as a tree that mirrors its statements.
//!
//! The rewriter follows the tree to place counters and records, and the decoder follows it to read
//! them. Few statements need a counter, since how often one runs follows from those around it.

use naga::{Expression, Handle};

use crate::timeline::Metrics;
use crate::timeline::counts::BindingBytes;

/// The plan of an entry point and the functions that it calls.
#[derive(Debug, Default)]
pub(super) struct Plan {
    /// One for each function of the module, and a last one for the entry point. Callees come
    /// before their callers. A function that the entry point never calls has no steps.
    pub functions: Vec<Routine>,
    pub sites: Vec<CostSite>,
    /// The buffers that the entry point uses, with no bytes yet.
    pub bindings: Vec<BindingBytes>,
    pub has_loops: bool,
    /// Whether a loop reads what other invocations write atomically.
    pub may_spin: bool,
}

/// The plan of one function.
#[derive(Debug, Default)]
pub(super) struct Routine {
    pub steps: Vec<Step>,
    /// They lie in the function's own frame, and its caller records them.
    pub marks: Marks,
}

/// The bits that say which branches a lane took in a function, or in the first rounds of a loop.
/// They stay in private variables until the function or loop ends, which keeps loops quick.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Marks {
    /// The words for each lane.
    pub words: u32,
    /// The first of the private words that gather them.
    pub register: u32,
    /// The offset of the first word's record.
    pub record: u32,
}

/// Operations of one line that always run together.
#[derive(Debug, Default)]
pub(super) struct CostSite {
    /// 0 where the source has no line for it.
    pub line: u32,
    /// What one invocation adds by running it once.
    pub cost: Metrics,
    pub instructions: u64,
    pub access: Option<Access>,
}

/// A read or write of a buffer or of workgroup memory.
#[derive(Debug)]
pub(super) struct Access {
    pub memory: Memory,
    pub kind: AccessKind,
    /// An index into [`Plan::bindings`].
    pub binding: Option<usize>,
    /// The address where all of `indices` are 0. It wraps, as for `array[index - 1]`.
    pub offset: u32,
    /// The bytes that it touches, counted from the address.
    pub pieces: Vec<std::ops::Range<u32>>,
    /// `None` where the address is unknown, as behind a function's pointer parameter.
    pub indices: Option<Vec<Index>>,
    /// Where in its frame the sample has each lane's sum over `indices`.
    pub record: Option<Record>,
}

impl Access {
    pub fn bytes(&self) -> u64 {
        self.pieces.iter().map(|piece| piece.len() as u64).sum()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Memory {
    Storage,
    Uniform,
    Workgroup,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum AccessKind {
    Read,
    Write,
    /// An atomic operation, which both reads and writes.
    Update,
}

/// A part of an address that is known only when the shader runs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Index {
    pub value: Handle<Expression>,
    /// The first expression of the function that is known to equal `value`.
    pub first_equal: Handle<Expression>,
    pub stride: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Record {
    pub offset: u32,
    /// Whether an earlier access with the same indices has written it.
    pub is_shared: bool,
}

/// One statement. The numbers of counters and the offsets are 0 until the layout sets them.
#[derive(Debug)]
pub(super) enum Step {
    /// A statement that costs nothing and does not jump.
    Free,
    /// A range of [`Plan::sites`].
    Sites(std::ops::Range<usize>),
    Block(Vec<Step>),
    /// The arms are `accept` and `reject`. `test` tells who enters `arms[tested]`.
    If {
        arms: [Vec<Step>; 2],
        tested: usize,
        test: Test,
    },
    Switch(Vec<Case>),
    Loop(Loop),
    Call(Callee),
    Break,
    Continue,
    Return,
    Discard,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Test {
    Probe(Probe),
    /// The arm is the only way out of its loop, so all who entered the loop take it once.
    OnlyExit,
}

/// Notes that an invocation came by.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Probe {
    pub counter: u32,
    /// Its bit among the [`Marks`] of the innermost loop or function. Later rounds follow it.
    pub mark: u32,
}

#[derive(Debug)]
pub(super) struct Case {
    /// `None` for an empty case that falls through, which some back ends need to stay empty.
    pub probe: Option<Probe>,
    pub body: Vec<Step>,
    pub falls_through: bool,
}

#[derive(Debug, Default)]
pub(super) struct Loop {
    pub body: Vec<Step>,
    pub continuing: Vec<Step>,
    /// Counts the rounds that began.
    pub counter: u32,
    /// The offset of each lane's number of rounds. The frames of the first rounds follow it.
    pub record: u32,
    /// The words of one round's frame.
    pub frame: u32,
    /// They lie in the frame around the loop.
    pub marks: Marks,
}

#[derive(Debug, Default)]
pub(super) struct Callee {
    /// An index into [`Plan::functions`].
    pub function: usize,
    /// The offset of the callee's frame, if it records anything.
    pub frame: Option<u32>,
    /// Counts the invocations that came back, where the callee can discard.
    pub survivors: Option<u32>,
}

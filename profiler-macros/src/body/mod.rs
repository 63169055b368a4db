//! Puts hooks around the calls in a function's body.
//!
//! Syntax only chooses where a hook is worth trying and is sure to compile. Whether it does anything
//! is left to the types.

mod activity;
mod brackets;
mod hints;
mod macros;
mod passes;
mod uses;
mod variables;
mod walk;

use proc_macro2::TokenStream;
use syn::{Block, Signature, Type};

pub use hints::{is_target_type, touches_gpu};

use crate::emit::Emitter;
use crate::options::Options;
use crate::signature;
use variables::Variable;

pub struct Rewritten {
    /// The statements that go before the body, to close brackets on its parameters.
    pub guards: TokenStream,
    pub keeps_passes: bool,
    pub returns_pass: bool,
    pub spawns: bool,
    pub encodes_raw: bool,
}

/// What becomes of an expression's value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    /// It is a statement of its own.
    Discarded,
    /// It is unwrapped or awaited, and what comes out is discarded.
    Statement,
    /// It ends a block or an arm, or is returned, and borrows nothing.
    PlainResult,
    Value,
}

impl Position {
    /// The position of the operand of `?`, `unwrap` or `await`.
    fn unwrapped(self) -> Self {
        if self == Self::Discarded {
            Self::Statement
        } else {
            self
        }
    }

    /// The position of the branches of an `if`, a `match` or a block.
    fn branch(self) -> Self {
        if self == Self::PlainResult {
            self
        } else {
            Self::Value
        }
    }

    fn is_statement(self) -> bool {
        matches!(self, Self::Discarded | Self::Statement)
    }
}

struct Rewriter<'a> {
    emit: &'a Emitter,
    /// Whether encoders and passes that other code uses are bracketed.
    brackets: bool,
    /// The variables in scope, the innermost last.
    variables: Vec<Variable>,
    /// How many of them are declared outside the closure or async block that the walk is in.
    captured: usize,
    /// The position of what `return` gives.
    returned: Position,
    /// Whether one parameter could be made to keep a borrow of another.
    names_lifetimes: bool,
    /// Whether the function may run closures on other threads.
    threaded: bool,
    /// Whether a closure has been given the means to find the function's call.
    joins: bool,
    /// How many macros' arguments the walk is in.
    macro_depth: usize,
    /// Local encoders that the current statement names where no hook can go.
    hidden_uses: Vec<syn::Ident>,
    /// How many hooks have been placed.
    hooks: usize,
}

/// `output` is the type of the value that the body ends in.
pub fn rewrite(
    emit: &Emitter,
    options: &Options,
    signature: &mut Signature,
    output: Option<&Type>,
    body: &mut Block,
) -> Rewritten {
    let keeps_passes = hints::may_keep_passes(signature, body);
    let returns_pass = hints::returns_pass(signature);
    let encodes_raw = hints::encodes_raw(body);
    let result = if signature::is_plain(signature, output) {
        Position::PlainResult
    } else {
        Position::Value
    };
    let mut rewriter = Rewriter {
        emit,
        brackets: !options.passes_only && !encodes_raw,
        variables: Vec::new(),
        captured: 0,
        returned: result,
        names_lifetimes: signature::names_lifetimes(signature),
        threaded: hints::starts_threads(body),
        joins: false,
        macro_depth: 0,
        hidden_uses: Vec::new(),
        hooks: 0,
    };
    rewriter.declare_parameters(signature, output, body);
    rewriter.block(body, result);
    let spawns = rewriter.threaded && rewriter.joins;
    Rewritten {
        guards: rewriter.guard_parameters(signature),
        keeps_passes,
        returns_pass,
        spawns,
        encodes_raw,
    }
}

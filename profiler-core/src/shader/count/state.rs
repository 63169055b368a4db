//! The variables that a counting shader gains, and the code that updates them.

use std::num::NonZeroU32;

use naga::BinaryOperator::{Add, Equal, InclusiveOr, Less, NotEqual, ShiftLeft, ShiftRight};
use naga::{
    AddressSpace, ArraySize, AtomicFunction, Expression, GlobalVariable, Handle, Scalar, Span,
    Statement, StorageAccess, TypeInner,
};

use super::code::{Code, Operand};
use super::layout::{LOOP_CAP_FLAG, Layout};

/// The frame of a lane that is not sampled. It stays at least this large when offsets are added.
pub(super) const NO_FRAME: u32 = 1 << 31;

pub(super) struct State {
    pub layout: Layout,
    /// The type `u32`.
    pub word: Handle<naga::Type>,
    /// The binding, as an array of atomic words.
    buffer: Handle<GlobalVariable>,
    /// The invocation's own counters, which it adds to the buffer when it ends.
    counters: Handle<GlobalVariable>,
    /// The offset of the invocation's shard.
    pub shard: Handle<GlobalVariable>,
    /// Hands a function the offset of its frame.
    pub frame: Handle<GlobalVariable>,
    /// The invocation's place in its group of lanes.
    pub lane: Handle<GlobalVariable>,
}

pub(super) fn add_type(module: &mut naga::Module, inner: TypeInner) -> Handle<naga::Type> {
    module.types.insert(naga::Type { name: None, inner }, Span::UNDEFINED)
}

impl State {
    pub fn declare(
        module: &mut naga::Module,
        layout: Layout,
        binding: naga::ResourceBinding,
    ) -> Self {
        let word = add_type(module, TypeInner::Scalar(Scalar::U32));
        let atomic = add_type(module, TypeInner::Atomic(Scalar::U32));
        let array = |base, size| TypeInner::Array { base, size, stride: 4 };
        let words = add_type(module, array(atomic, ArraySize::Dynamic));
        let length = NonZeroU32::new(layout.counters).unwrap_or(NonZeroU32::MIN);
        let counters = add_type(module, array(word, ArraySize::Constant(length)));
        let mut variable = |name: &str, ty, binding: Option<naga::ResourceBinding>| {
            let access = StorageAccess::LOAD | StorageAccess::STORE;
            let variable = GlobalVariable {
                name: Some(format!("gpu_profile_{name}")),
                space: binding.map_or(AddressSpace::Private, |_| AddressSpace::Storage { access }),
                binding,
                ty,
                init: None,
                memory_decorations: naga::MemoryDecorations::empty(),
            };
            module.global_variables.append(variable, Span::UNDEFINED)
        };
        Self {
            layout,
            word,
            buffer: variable("buffer", words, Some(binding)),
            counters: variable("counters", counters, None),
            shard: variable("shard", word, None),
            frame: variable("frame", word, None),
            lane: variable("lane", word, None),
        }
    }

    /// A pointer to one of the invocation's own counters.
    pub fn counter(&self, code: &mut Code<'_>, counter: u32) -> Operand {
        let counters = code.global(self.counters);
        code.member(counters, counter)
    }

    pub fn count(&self, code: &mut Code<'_>, counter: u32) {
        let counter = self.counter(code, counter);
        code.increment(counter);
    }

    /// The words that are bound.
    pub fn buffer_length(&self, code: &mut Code<'_>) -> Operand {
        let buffer = code.global(self.buffer);
        code.emit(Expression::ArrayLength(buffer))
    }

    /// Sets the lane's bit in the word at `start + offset`. Returns whether the bit was clear.
    pub fn set_lane_bit(&self, code: &mut Code<'_>, start: Operand, offset: u32) -> Operand {
        let (one, lane) = (code.number(1), code.load_global(self.lane));
        let bit = code.binary(one, ShiftLeft, lane);
        let word = self.word_at(code, start, offset);
        let before = code.atomic(word, AtomicFunction::InclusiveOr, bit);
        let after = code.binary(before, InclusiveOr, bit);
        code.binary(before, NotEqual, after)
    }

    /// Writes the lane's word of the record at `frame + offset`.
    pub fn record(&self, code: &mut Code<'_>, frame: Operand, offset: u32, value: Operand) {
        let lane = code.load_global(self.lane);
        let start = code.binary(frame, Add, lane);
        let word = self.word_at(code, start, offset);
        code.store(word, value);
    }

    /// Adds the invocation's counters to its shard. With `clears`, a second flush adds nothing.
    pub fn flush(&self, code: &mut Code<'_>, clears: bool) {
        let shard = code.load_global(self.shard);
        for index in 0..self.layout.counters {
            let counter = self.counter(code, index);
            let amount = code.load(counter);
            let is_used = code.with(amount, NotEqual, 0);
            code.when(is_used, |code| {
                let low = self.word_at(code, shard, 2 * index);
                let before = code.atomic(low, AtomicFunction::Add, amount);
                let after = code.binary(before, Add, amount);
                let carries = code.binary(after, Less, before);
                code.when(carries, |code| {
                    let (high, one) = (self.word_at(code, shard, 2 * index + 1), code.number(1));
                    code.atomic(high, AtomicFunction::Add, one);
                });
            });
            if clears {
                let zero = code.number(0);
                code.store(counter, zero);
            }
        }
    }

    /// Sets the flag if the driver no longer repeats loops.
    ///
    /// llvmpipe gives all loops of a shader about 65,535 rounds together, and then ends each after
    /// its first round. Lanes that run together share that budget, so the invocation's own counters
    /// cannot tell. This runs a loop of two rounds, whose length no compiler can know.
    pub fn detect_loop_cap(&self, code: &mut Code<'_>) {
        let (length, zero) = (self.buffer_length(code), code.number(0));
        let bits = code.with(length, InclusiveOr, 1 << 16);
        let (bits, rounds) = (code.local(bits), code.local(zero));
        let body = code.nested(|code| {
            code.increment(rounds);
            let left = code.load(bits);
            let left = code.with(left, ShiftRight, 16);
            code.store(bits, left);
            let is_done = code.with(left, Equal, 0);
            code.when(is_done, |code| code.push(Statement::Break));
        });
        code.push(Statement::Loop { body, continuing: naga::Block::new(), break_if: None });
        let rounds = code.load(rounds);
        let was_cut = code.with(rounds, NotEqual, 2);
        code.when(was_cut, |code| {
            let (flag, one) = (self.word_at(code, zero, LOOP_CAP_FLAG), code.number(1));
            code.store(flag, one);
        });
    }

    fn word_at(&self, code: &mut Code<'_>, start: Operand, offset: u32) -> Operand {
        let (base, index) = (code.global(self.buffer), code.with(start, Add, offset));
        code.emit(Expression::Access { base, index })
    }
}

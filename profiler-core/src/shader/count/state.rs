//! The variables that a counting shader gains, and the code that updates them.

use std::num::NonZeroU32;

use naga::BinaryOperator::{
    Add, And, InclusiveOr, Less, NotEqual, ShiftLeft, ShiftRight, Subtract,
};
use naga::{
    AddressSpace, ArraySize, AtomicFunction, Expression, GlobalVariable, Handle, Scalar, Span,
    StorageAccess, TypeInner,
};

use super::code::{Code, Operand};
use super::layout::{CounterLayout, LOOP_CAP_FLAG};
use super::plan::Marks;
use crate::shader::work::LANES;

/// The frame of a lane that is not sampled. It stays at least this large when offsets are added.
pub(super) const NO_FRAME: u32 = 1 << 31;

/// Up to this many counters are flushed without a loop over them.
const FEW_COUNTERS: u32 = 12;

pub(super) struct CounterState {
    pub layout: CounterLayout,
    /// The type `u32`.
    pub word: Handle<naga::Type>,
    /// The binding, as an array of atomic words.
    buffer: Handle<GlobalVariable>,
    /// The invocation's own counters, which it adds to the buffer when it ends.
    counters: Handle<GlobalVariable>,
    counters_type: Handle<naga::Type>,
    /// The words that gather the invocation's [`Marks`].
    registers: Handle<GlobalVariable>,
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

impl CounterState {
    pub fn declare(
        module: &mut naga::Module,
        layout: CounterLayout,
        binding: naga::ResourceBinding,
    ) -> Self {
        let word = add_type(module, TypeInner::Scalar(Scalar::U32));
        let atomic = add_type(module, TypeInner::Atomic(Scalar::U32));
        let array = |base, size| TypeInner::Array { base, size, stride: 4 };
        let words = add_type(module, array(atomic, ArraySize::Dynamic));
        let lengths = [layout.counters, layout.sample.map_or(0, |sample| sample.registers)];
        let [counters_type, registers_type] = lengths.map(|length| {
            let length = NonZeroU32::new(length).unwrap_or(NonZeroU32::MIN);
            add_type(module, array(word, ArraySize::Constant(length)))
        });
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
            counters: variable("counters", counters_type, None),
            counters_type,
            registers: variable("marks", registers_type, None),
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

    /// Sets the lane's bit in the word at `start`. Returns whether the bit was clear.
    pub fn set_lane_bit(&self, code: &mut Code<'_>, start: Operand) -> Operand {
        let (one, lane) = (code.number(1), code.load_global(self.lane));
        let bit = code.binary(one, ShiftLeft, lane);
        let word = self.word_at(code, start, 0);
        let before = code.atomic(word, AtomicFunction::InclusiveOr, bit);
        let after = code.binary(before, InclusiveOr, bit);
        code.binary(before, NotEqual, after)
    }

    /// Writes the lane's word of the record at `frame + offset`, unless `frame` is none.
    pub fn record(&self, code: &mut Code<'_>, frame: Operand, offset: u32, value: Operand) {
        let is_sampled = code.with(frame, Less, NO_FRAME);
        code.when(is_sampled, |code| {
            let lane = code.load_global(self.lane);
            let start = code.binary(frame, Add, lane);
            let word = self.word_at(code, start, offset);
            code.store(word, value);
        });
    }

    /// A pointer to one of the private words of `marks`.
    pub fn register(&self, code: &mut Code<'_>, marks: Marks, word: u32) -> Operand {
        let registers = code.global(self.registers);
        code.member(registers, marks.register + word)
    }

    /// Writes `marks` to the frame at `frame`, and clears them for their next use.
    pub fn record_marks(&self, code: &mut Code<'_>, frame: Operand, marks: Marks) {
        for word in 0..marks.words {
            let (register, zero) = (self.register(code, marks, word), code.number(0));
            let bits = code.load(register);
            self.record(code, frame, marks.record + word * LANES, bits);
            code.store(register, zero);
        }
    }

    /// Adds the invocation's counters to its shard, and clears them.
    ///
    /// llvmpipe spends time on each atomic operation, even in a branch that no lane takes, and
    /// takes long to compile each. So few counters share one operation for their carries, and many
    /// counters share all their code.
    pub fn flush(&self, code: &mut Code<'_>) {
        let (shard, zero) = (code.load_global(self.shard), code.number(0));
        if self.layout.counters <= FEW_COUNTERS {
            let carries = code.local(zero);
            for index in 0..self.layout.counters {
                let (counter, number) = (self.counter(code, index), code.number(index));
                self.add_to_low_half(code, shard, number, counter, |code| {
                    let bits = code.load(carries);
                    let bits = code.with(bits, InclusiveOr, 1 << index);
                    code.store(carries, bits);
                });
            }
            code.repeat(|code| {
                let bits = code.load(carries);
                code.break_if_equal(bits, 0);
                let number = code.lowest_bit(bits);
                self.add_to_high_half(code, shard, number);
                let below = code.with(bits, Subtract, 1);
                let rest = code.binary(bits, And, below);
                code.store(carries, rest);
            });
        } else {
            // Only a copy is indexed by a variable, so that the counters can stay in registers.
            let counters = code.load_global(self.counters);
            let (base, next) = (code.local_of(self.counters_type, counters), code.local(zero));
            code.repeat(|code| {
                let index = code.increment(next);
                let counter = code.emit(Expression::Access { base, index });
                self.add_to_low_half(code, shard, index, counter, |code| {
                    self.add_to_high_half(code, shard, index);
                });
                code.break_if_equal(index, self.layout.counters - 1);
            });
        }
        let zeros = code.declare(Expression::ZeroValue(self.counters_type));
        code.store_global(self.counters, zeros);
    }

    /// Adds what `counter` points to, and runs what `carry` appends if the word overflows.
    fn add_to_low_half(
        &self,
        code: &mut Code<'_>,
        shard: Operand,
        number: Operand,
        counter: Operand,
        carry: impl FnOnce(&mut Code<'_>),
    ) {
        let amount = code.load(counter);
        let is_used = code.with(amount, NotEqual, 0);
        code.when(is_used, |code| {
            let start = code.add_product(shard, number, 2);
            let low = self.word_at(code, start, 0);
            let before = code.atomic(low, AtomicFunction::Add, amount);
            let after = code.binary(before, Add, amount);
            let overflows = code.binary(after, Less, before);
            code.when(overflows, carry);
        });
    }

    fn add_to_high_half(&self, code: &mut Code<'_>, shard: Operand, number: Operand) {
        let start = code.add_product(shard, number, 2);
        let (high, one) = (self.word_at(code, start, 1), code.number(1));
        code.atomic(high, AtomicFunction::Add, one);
    }

    /// Sets the flag if the driver no longer repeats loops.
    ///
    /// llvmpipe gives all loops of a shader about 65,535 rounds together, and then ends each after
    /// its first round. Lanes that run together share that budget, so the invocation's own counters
    /// cannot tell. This runs a loop of three rounds, whose length no compiler can know. Two would
    /// not do, because a compiler may move the second round's count to the end of the first.
    pub fn detect_loop_cap(&self, code: &mut Code<'_>) {
        let (length, zero) = (self.buffer_length(code), code.number(0));
        let bits = code.with(length, InclusiveOr, 1 << 22);
        let (bits, rounds) = (code.local(bits), code.local(zero));
        code.repeat(|code| {
            code.increment(rounds);
            let left = code.load(bits);
            let left = code.with(left, ShiftRight, 11);
            code.store(bits, left);
            code.break_if_equal(left, 0);
        });
        let rounds = code.load(rounds);
        let was_cut = code.with(rounds, NotEqual, 3);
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

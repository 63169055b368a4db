//! The new entry point. It picks a shard and a place in the sample, calls the old entry point as a
//! function, and then adds the invocation's counters to the buffer.

use naga::BinaryOperator::{Add, And, Equal, GreaterEqual, Less, LogicalAnd, Multiply, ShiftRight};
use naga::{Binding, BuiltIn, Expression, Scalar, Span, Statement, TypeInner, VectorSize};

use super::code::{Code, Operand};
use super::layout::{INVOCATIONS, SampleLayout};
use super::plan::Plan;
use super::state::{CounterState, NO_FRAME, add_type};
use crate::shader::work::LANES;

/// For each axis, how far one sampled workgroup lies from the last, in 65,536ths of the dispatch.
/// These are the fractional parts of irrational numbers, so no pattern in a grid matches them.
const SPREAD: [u32; 3] = [40_503, 27_146, 47_976];

/// Moves the function of `entry` into `module`, and gives `entry` one that calls it.
pub(super) fn wrap(
    module: &mut naga::Module,
    entry: &mut naga::EntryPoint,
    state: &CounterState,
    workgroup_size: Option<u32>,
    plan: &Plan,
) {
    let mut inner = std::mem::take(&mut entry.function);
    let outer = &mut entry.function;
    outer.name = inner.name.replace("gpu_profile_body".into());
    outer.arguments.clone_from(&inner.arguments);
    outer.result.clone_from(&inner.result);
    outer.diagnostic_filter_leaf = inner.diagnostic_filter_leaf;
    inner.arguments.iter_mut().for_each(|argument| argument.binding = None);
    inner.result.iter_mut().for_each(|result| result.binding = None);
    let function = module.functions.append(inner, Span::UNDEFINED);

    let is_vertex = entry.stage == naga::ShaderStage::Vertex;
    Code::write_body(outer, state.word, |code| {
        let arguments = 0..code.function.arguments.len() as u32;
        let arguments = arguments.map(|n| code.declare(Expression::FunctionArgument(n))).collect();
        let (place, invocations) = match workgroup_size {
            Some(size) => start_compute(code, module, state, size),
            None => (place_in_draw(code, module, is_vertex), code.number(1)),
        };
        let shard = code.with(place, And, state.layout.shards - 1);
        let first = code.number(state.layout.shard_start(0));
        let shard = code.add_product(first, shard, state.layout.shard_stride());
        code.store_global(state.shard, shard);
        let counter = state.counter(code, INVOCATIONS);
        code.store(counter, invocations);

        let has_result = code.function.result.is_some();
        let result = has_result.then(|| code.declare(Expression::CallResult(function)));
        let frame = code.load_global(state.frame);
        code.push(Statement::Call { function, arguments, result });
        if let (Some(_), Some(body)) = (state.layout.sample, plan.functions.last()) {
            state.record_marks(code, frame, body.marks);
        }
        state.flush(code);
        if plan.has_loops {
            state.detect_loop_cap(code);
        }
        code.push(Statement::Return { value: result });
    });
}

/// Returns a number that neighbouring workgroups do not share, and the invocations to count. The
/// first invocation of a workgroup counts for all of them.
fn start_compute(
    code: &mut Code<'_>,
    module: &mut naga::Module,
    state: &CounterState,
    size: u32,
) -> (Operand, Operand) {
    let index = built_in(code, module, BuiltIn::LocalInvocationIndex);
    let workgroup = built_in(code, module, BuiltIn::WorkGroupId);
    let workgroup = [0, 1, 2].map(|axis| code.member(workgroup, axis));
    if let Some(sample) = state.layout.sample {
        let grid = built_in(code, module, BuiltIn::NumWorkGroups);
        let grid = [0, 1, 2].map(|axis| code.member(grid, axis));
        let group = sampled_group(code, sample, index, workgroup, grid);
        claim_frame(code, state, sample, index, group);
    }
    let place = code.add_product(workgroup[0], workgroup[1], 17);
    let place = code.add_product(place, workgroup[2], 29);
    let (is_first, all, none) = (code.with(index, Equal, 0), code.number(size), code.number(0));
    (place, code.select(is_first, all, none))
}

/// The number of the invocation's group in the sample, or `sample.groups` if it is not in it.
fn sampled_group(
    code: &mut Code<'_>,
    sample: SampleLayout,
    index: Operand,
    workgroup: [Operand; 3],
    grid: [Operand; 3],
) -> Operand {
    let place = code.with(index, ShiftRight, LANES.ilog2());
    let mut chosen = code.number(sample.groups);
    for first in (0..sample.groups).step_by(sample.groups_in_workgroup as usize) {
        let group = code.with(place, Add, first);
        let [x, y, z] = [0, 1, 2].map(|axis| {
            let turns = code.with(group, Multiply, SPREAD[axis]);
            let fraction = code.with(turns, And, 0xffff);
            let scaled = code.binary(fraction, Multiply, grid[axis]);
            let target = code.with(scaled, ShiftRight, 16);
            code.binary(target, Equal, workgroup[axis])
        });
        let in_column = code.binary(x, LogicalAnd, y);
        let is_target = code.binary(in_column, LogicalAnd, z);
        chosen = code.select(is_target, group, chosen);
    }
    chosen
}

/// Gives a sampled lane its frame, if the binding has room and no earlier dispatch has used it.
fn claim_frame(
    code: &mut Code<'_>,
    state: &CounterState,
    sample: SampleLayout,
    index: Operand,
    group: Operand,
) {
    let (lane, none) = (code.with(index, And, LANES - 1), code.number(NO_FRAME));
    code.store_global(state.lane, lane);
    code.store_global(state.frame, none);
    let length = state.buffer_length(code);
    let has_room = code.with(length, GreaterEqual, state.layout.words());
    let is_chosen = code.with(group, Less, sample.groups);
    let is_sampled = code.binary(is_chosen, LogicalAnd, has_room);
    code.when(is_sampled, |code| {
        let first = code.number(state.layout.sample_start());
        let start = code.add_product(first, group, sample.stride);
        let is_free = state.set_lane_bit(code, start);
        let frame = code.with(start, Add, 1);
        let frame = code.select(is_free, frame, none);
        code.store_global(state.frame, frame);
    });
}

/// A number that changes with every 32 vertices, or with every tile of 8 by 8 pixels.
fn place_in_draw(code: &mut Code<'_>, module: &mut naga::Module, is_vertex: bool) -> Operand {
    if is_vertex {
        let vertex = built_in(code, module, BuiltIn::VertexIndex);
        return code.with(vertex, ShiftRight, 5);
    }
    let position = built_in(code, module, BuiltIn::Position { invariant: false });
    let [x, y] = [0, 1].map(|axis| {
        let coordinate = code.member(position, axis);
        let pixel = code.convert(coordinate);
        code.with(pixel, ShiftRight, 3)
    });
    code.add_product(x, y, 17)
}

/// The value of a built-in input. The entry point gets a parameter for it if it has none.
fn built_in(code: &mut Code<'_>, module: &mut naga::Module, wanted: BuiltIn) -> Operand {
    let is_wanted = |binding: &Option<Binding>| {
        let kind = std::mem::discriminant;
        matches!(binding, Some(Binding::BuiltIn(found)) if kind(found) == kind(&wanted))
    };
    let count = code.function.arguments.len();
    for index in 0..count {
        let argument = &code.function.arguments[index];
        let value = Expression::FunctionArgument(index as u32);
        if is_wanted(&argument.binding) {
            return code.declare(value);
        }
        if let TypeInner::Struct { members, .. } = &module.types[argument.ty].inner
            && let Some(member) = members.iter().position(|member| is_wanted(&member.binding))
        {
            let value = code.declare(value);
            return code.member(value, member as u32);
        }
    }
    let inner = match wanted {
        BuiltIn::Position { .. } => {
            TypeInner::Vector { size: VectorSize::Quad, scalar: Scalar::F32 }
        }
        BuiltIn::WorkGroupId | BuiltIn::NumWorkGroups => {
            TypeInner::Vector { size: VectorSize::Tri, scalar: Scalar::U32 }
        }
        _ => TypeInner::Scalar(Scalar::U32),
    };
    let (ty, binding) = (add_type(module, inner), Some(Binding::BuiltIn(wanted)));
    code.function.arguments.push(naga::FunctionArgument { name: None, ty, binding });
    code.declare(Expression::FunctionArgument(count as u32))
}

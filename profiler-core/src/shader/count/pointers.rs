//! Follows a pointer back to its variable, and finds the bytes that an access touches.

use std::collections::BTreeMap;
use std::ops::Range;

use naga::{AddressSpace, Expression, GlobalVariable, Handle, TypeInner};

use super::cost::Typed;
use super::equal::Equalities;
use super::plan::{Access, AccessKind, Index, Memory};

/// Keeps the buffers of a binding array apart, as if they lay this many bytes from each other.
const BUFFER_STRIDE: u32 = 1 << 24;

/// Describes the accesses of one function.
pub(super) struct Pointers<'a> {
    typed: &'a Typed<'a>,
    equal: Equalities<'a>,
    /// For each value, the expressions that take a member or component of it, with its index.
    members: BTreeMap<Handle<Expression>, Vec<(Handle<Expression>, u32)>>,
}

impl<'a> Pointers<'a> {
    pub fn new(typed: &'a Typed<'a>) -> Self {
        let mut members = BTreeMap::<_, Vec<_>>::new();
        for (handle, expression) in typed.function.expressions.iter() {
            if let Expression::AccessIndex { base, index } = *expression {
                members.entry(base).or_default().push((handle, index));
            }
        }
        Self { typed, equal: Equalities::new(typed), members }
    }

    /// The access through `pointer`, and its variable if that is known. `value` is what is loaded
    /// or stored. Variables that belong to one invocation give `None`.
    pub fn access(
        &self,
        pointer: Handle<Expression>,
        value: Handle<Expression>,
        kind: AccessKind,
    ) -> Option<(Access, Option<Handle<GlobalVariable>>)> {
        let memory = match self.typed.type_of(pointer).pointer_space()? {
            AddressSpace::Storage { .. } => Memory::Storage,
            AddressSpace::Uniform | AddressSpace::Immediate => Memory::Uniform,
            AddressSpace::WorkGroup => Memory::Workgroup,
            _ => return None,
        };
        let (mut link, mut offset, mut indices) = (pointer, 0_u32, Vec::new());
        let variable = loop {
            link = match self.typed.function.expressions[link] {
                Expression::Access { base, index } => {
                    let (value, constant) = self.equal.split_constant(index);
                    let (first_equal, stride) = (self.equal.first(value), self.offset(base, 1));
                    indices.push(Index { value, first_equal, stride });
                    offset = offset.wrapping_add(stride.wrapping_mul(constant));
                    base
                }
                Expression::AccessIndex { base, index } => {
                    offset = offset.wrapping_add(self.offset(base, index));
                    base
                }
                Expression::GlobalVariable(variable) => break Some(variable),
                _ => break None,
            };
        };
        let mut pieces = Vec::new();
        match kind {
            AccessKind::Read => self.used_pieces(value, 0, &mut pieces),
            AccessKind::Write | AccessKind::Update => pieces.push(self.whole(value, 0)),
        }
        merge(&mut pieces);
        let indices = variable.map(|_| indices);
        Some((
            Access { memory, kind, binding: None, offset, pieces, indices, record: None },
            variable,
        ))
    }

    /// Adds the bytes of `value` that the function uses. Compilers load no more than those.
    fn used_pieces(&self, value: Handle<Expression>, start: u32, pieces: &mut Vec<Range<u32>>) {
        match self.members.get(&value) {
            Some(members) if members.len() == self.typed.info[value].ref_count => {
                for &(member, index) in members {
                    self.used_pieces(member, start.wrapping_add(self.offset(value, index)), pieces);
                }
            }
            _ => pieces.push(self.whole(value, start)),
        }
    }

    fn whole(&self, value: Handle<Expression>, start: u32) -> Range<u32> {
        let size = self.typed.type_of(value).try_size(self.typed.module.to_ctx());
        start..start.saturating_add(size.unwrap_or(0))
    }

    /// The offset of element `index` in `base`, which is a value or a pointer to one.
    fn offset(&self, base: Handle<Expression>, index: u32) -> u32 {
        let inner = match *self.typed.type_of(base) {
            TypeInner::Pointer { base, .. } => &self.typed.module.types[base].inner,
            ref inner => inner,
        };
        let stride = match *inner {
            TypeInner::Struct { ref members, .. } => {
                return members.get(index as usize).map_or(0, |member| member.offset);
            }
            TypeInner::Array { stride, .. } => stride,
            TypeInner::Matrix { rows, scalar, .. } => {
                (rows as u32).next_power_of_two() * u32::from(scalar.width)
            }
            TypeInner::Vector { scalar, .. } | TypeInner::ValuePointer { scalar, .. } => {
                scalar.width.into()
            }
            _ => BUFFER_STRIDE,
        };
        stride.wrapping_mul(index)
    }
}

/// Sorts `ranges`, and joins those that overlap or touch.
pub(super) fn merge(ranges: &mut Vec<Range<u32>>) {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let joins = next.start <= kept.end;
        if joins {
            kept.end = kept.end.max(next.end);
        }
        joins
    });
}

//! Turns naga's types into layouts.

use crate::naga::{self, ArraySize, Handle, Module, ScalarKind, TypeInner};

use super::layout::{Layout, Member, Type};
use super::scalar::Scalar;

fn vector(scalar: naga::Scalar, len: usize) -> Option<Type> {
    let size = scalar.width.into();
    let scalar = match scalar.kind {
        ScalarKind::Float => Scalar::Float(size),
        ScalarKind::Sint => Scalar::Signed(size),
        ScalarKind::Uint => Scalar::Unsigned(size),
        _ => return None,
    };
    Some(Type::Vector { scalar, len })
}

/// `None` for what no buffer can hold.
pub(super) fn type_of(module: &Module, ty: Handle<naga::Type>) -> Option<Type> {
    match module.types[ty].inner {
        TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => vector(scalar, 1),
        TypeInner::Vector { size, scalar } => vector(scalar, size as usize),
        TypeInner::Matrix { columns, rows, scalar } => Some(Type::Array {
            item: Box::new(vector(scalar, rows as usize)?),
            len: Some(columns as usize),
            stride: (rows as usize).next_power_of_two() * usize::from(scalar.width),
        }),
        TypeInner::Array { base, size, stride } => {
            let len = match size {
                ArraySize::Constant(len) => Some(len.get() as usize),
                ArraySize::Dynamic => None,
                ArraySize::Pending(_) => return None,
            };
            Some(Type::Array {
                item: Box::new(type_of(module, base)?),
                len,
                stride: stride as usize,
            })
        }
        TypeInner::Struct { ref members, .. } => {
            let mut leaves = 0;
            let member = |member: &naga::StructMember| {
                let (ty, first_leaf) = (type_of(module, member.ty)?, leaves);
                leaves += ty.leaves().len();
                let name = member.name.clone().unwrap_or_default();
                Some(Member { name, offset: member.offset as usize, first_leaf, ty })
            };
            members.iter().map(member).collect::<Option<_>>().map(Type::Struct)
        }
        _ => None,
    }
}

pub(super) fn layout_of(module: &Module, handle: Handle<naga::Type>) -> Option<Layout> {
    let ty = type_of(module, handle)?;
    let (fixed, stride) = match ty.main_array() {
        Some((offset, None, stride)) => (offset, Some(stride)),
        _ => (module.types[handle].inner.try_size(module.to_ctx())? as usize, None),
    };
    Some(Layout { ty, fixed, stride })
}

pub(super) fn has_atomics(module: &Module, ty: Handle<naga::Type>) -> bool {
    match &module.types[ty].inner {
        TypeInner::Atomic(_) => true,
        TypeInner::Array { base, .. } => has_atomics(module, *base),
        TypeInner::Struct { members, .. } => members.iter().any(|m| has_atomics(module, m.ty)),
        _ => false,
    }
}

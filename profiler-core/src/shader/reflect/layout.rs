//! The type of a shader's variable, with the place of each member in memory.

use super::scalar::Scalar;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Type {
    /// A scalar is a vector of one.
    Vector {
        scalar: Scalar,
        len: usize,
    },
    /// A matrix is an array of its columns. With no `len` it runs to the end of the buffer.
    Array {
        item: Box<Type>,
        len: Option<usize>,
        stride: usize,
    },
    Struct(Vec<Member>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Member {
    pub name: String,
    pub offset: usize,
    /// How many leaves the members before it have.
    pub first_leaf: usize,
    pub ty: Type,
}

/// One number in a buffer or texture.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Value {
    pub offset: usize,
    pub scalar: Scalar,
    /// Its index in [`Type::leaves`], which is the same in every element of an array.
    pub leaf: usize,
    pub component: usize,
}

impl Type {
    /// Calls `each` for every value, in the order of memory. An open array stops at `end`.
    pub fn visit(&self, at: usize, leaf: usize, end: usize, each: &mut impl FnMut(Value)) {
        match self {
            &Self::Vector { scalar, len } => {
                for component in 0..len {
                    each(Value { offset: at + component * scalar.size(), scalar, leaf, component });
                }
            }
            Self::Array { item, len, stride } => {
                for index in 0..len.unwrap_or_else(|| (end - at) / stride) {
                    item.visit(at + index * stride, leaf, end, each);
                }
            }
            Self::Struct(members) => {
                for member in members {
                    member.ty.visit(at + member.offset, leaf + member.first_leaf, end, each);
                }
            }
        }
    }

    /// The scalars and vectors that it is made of, each with its path of members, as `body.mass`.
    pub fn leaves(&self) -> Vec<(String, Scalar)> {
        match self {
            Self::Vector { scalar, .. } => vec![(String::new(), *scalar)],
            Self::Array { item, .. } => item.leaves(),
            Self::Struct(members) => (members.iter())
                .flat_map(|Member { name, ty, .. }| {
                    ty.leaves().into_iter().map(move |(path, scalar)| match path.is_empty() {
                        true => (name.clone(), scalar),
                        false => (format!("{name}.{path}"), scalar),
                    })
                })
                .collect(),
        }
    }

    /// The kind of all its numbers, if they are of one kind.
    pub fn scalar(&self) -> Option<Scalar> {
        let leaves = self.leaves();
        let first = leaves.first()?.1;
        leaves.iter().all(|leaf| leaf.1 == first).then_some(first)
    }

    /// Makes all its numbers of this kind.
    pub fn retype(&mut self, new: Scalar) {
        match self {
            Self::Vector { scalar, .. } => *scalar = new,
            Self::Array { item, .. } => item.retype(new),
            Self::Struct(members) => members.iter_mut().for_each(|member| member.ty.retype(new)),
        }
    }

    /// How a shader reaches the value at this offset, as `[7].at.x`.
    pub fn path(&self, offset: usize) -> String {
        match self {
            Self::Vector { scalar, len } => match offset / scalar.size() {
                component if *len > 1 && component < *len => format!(".{}", XYZW[component]),
                _ => String::new(),
            },
            Self::Array { item, stride, .. } => {
                format!("[{}]{}", offset / stride, item.path(offset % stride))
            }
            Self::Struct(members) => (members.iter().rfind(|member| member.offset <= offset))
                .map(|member| format!(".{}{}", member.name, member.ty.path(offset - member.offset)))
                .unwrap_or_default(),
        }
    }

    /// The inverse of [`path`](Self::path). A path that stops early means the first value there.
    pub fn find(&self, path: &str) -> Option<(usize, Scalar)> {
        let (offset, inner, rest) = match self {
            Self::Vector { scalar, .. } if path.is_empty() => return Some((0, *scalar)),
            Self::Vector { scalar, len } => {
                let name = path.strip_prefix('.')?;
                let component = XYZW[..*len].iter().position(|known| *known == name)?;
                return Some((component * scalar.size(), *scalar));
            }
            Self::Array { item, .. } if path.is_empty() => (0, &**item, path),
            Self::Array { item, len, stride } => {
                let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
                let index: usize = index.trim().parse().ok()?;
                len.is_none_or(|len| index < len).then_some(())?;
                (index.checked_mul(*stride)?, &**item, rest)
            }
            Self::Struct(members) if path.is_empty() => (0, &members.first()?.ty, path),
            Self::Struct(members) => {
                let path = path.strip_prefix('.')?;
                let (name, rest) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
                let member = members.iter().find(|member| member.name == name)?;
                (member.offset, &member.ty, rest)
            }
        };
        let (within, scalar) = inner.find(rest)?;
        Some((offset.checked_add(within)?, scalar))
    }

    /// The offset, length and stride of its open array, or else of its largest.
    pub fn main_array(&self) -> Option<(usize, Option<usize>, usize)> {
        match self {
            Self::Vector { .. } => None,
            Self::Array { len, stride, .. } => Some((0, *len, *stride)),
            Self::Struct(members) => (members.iter())
                .filter_map(|member| {
                    let (offset, len, stride) = member.ty.main_array()?;
                    Some((member.offset + offset, len, stride))
                })
                .max_by_key(|(_, len, stride)| len.map_or(usize::MAX, |len| len * stride)),
        }
    }
}

const XYZW: [&str; 4] = ["x", "y", "z", "w"];

/// The type of a shader's buffer, from [`Kernel::layout`](crate::kernel::Kernel::layout). It makes
/// an [`Array`](crate::kernel::Array) of structs with no counting of bytes.
///
/// ```
/// use gpu_profile::kernel::Kernel;
///
/// let step = Kernel::wgsl(
///     "struct Particle { at: vec3f, id: u32, mass: f32 }
///      @group(0) @binding(0) var<storage, read_write> particles: array<Particle>;",
/// );
/// let particles = step.layout("particles")?.random(1000).member_in("mass", 0.5..2.0);
/// # Ok::<(), gpu_profile::kernel::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    pub(crate) ty: Type,
    /// Its size in bytes, without the elements of an open array.
    pub(crate) fixed: usize,
    /// That of its open array.
    pub(crate) stride: Option<usize>,
}

impl Layout {
    /// An open array of vectors with no padding.
    pub(crate) fn packed(scalar: Scalar, len: usize) -> Self {
        let (item, stride) = (Box::new(Type::Vector { scalar, len }), scalar.size() * len);
        Self { ty: Type::Array { item, len: None, stride }, fixed: 0, stride: Some(stride) }
    }
}

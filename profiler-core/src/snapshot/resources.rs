//! What a snapshot's dispatch had bound.

use std::fmt;

use crate::wgpu;

/// What was bound at `@group(group) @binding(binding)`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Binding {
    /// The index of the bind group.
    pub group: u32,
    /// The number of the binding in its group.
    pub binding: u32,
    /// One resource, or the elements of a binding array. They are all of one kind.
    pub resources: Vec<Resource>,
    /// Whether it is a binding array.
    pub is_array: bool,
}

/// One thing that a shader can have bound.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Resource {
    /// A range of one of the snapshot's buffers.
    Buffer {
        /// The index in [`Snapshot::buffers`](super::Snapshot::buffers).
        buffer: usize,
        /// Where the range starts in that buffer's contents. A dynamic offset is included.
        offset: u64,
        /// The range's size in bytes.
        size: u64,
    },
    /// A view of one of the snapshot's textures.
    View {
        /// The index in [`Snapshot::textures`](super::Snapshot::textures).
        texture: usize,
        /// The view, with no label or usage.
        descriptor: wgpu::TextureViewDescriptor<'static>,
    },
    /// A sampler, with no label.
    Sampler(wgpu::SamplerDescriptor<'static>),
}

/// A bound part of one of the program's buffers.
///
/// Bindings whose ranges overlap share one `Buffer`. Ranges that lie apart in the program's buffer
/// get one each, and the bytes between them are not saved.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Buffer {
    /// The label of the program's buffer, which may be empty.
    pub label: String,
    /// Its bytes. Their number is a multiple of 4.
    pub contents: Contents,
}

/// A whole texture, of which a binding has a view.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Texture {
    /// The texture's label, which may be empty.
    pub label: String,
    /// Its format. Of a texture with both depth and stencil, it is the format of the bound aspect.
    pub format: wgpu::TextureFormat,
    /// Its dimension.
    pub dimension: wgpu::TextureDimension,
    /// The size of level 0.
    pub size: wgpu::Extent3d,
    /// The number of mip levels.
    pub mip_level_count: u32,
    /// Its texels with no padding: level 0 with all its layers, then level 1, and so on. That is
    /// `wgpu::util::TextureDataOrder::MipMajor`.
    pub contents: Contents,
}

/// The bytes of a buffer or texture, before and after the dispatch.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Contents {
    /// The bytes just before the dispatch.
    pub before: Vec<u8>,
    /// The bytes just after it. `None` if they are the same as before, which they also are where the
    /// dispatch wrote the values that were there already.
    pub changed: Option<Vec<u8>>,
}

impl Contents {
    /// The bytes just after the dispatch, whether or not it changed them.
    #[must_use]
    pub fn after(&self) -> &[u8] {
        self.changed.as_ref().unwrap_or(&self.before)
    }
}

/// Leaves the bytes out, since there may be gigabytes of them.
impl fmt::Debug for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let change = if self.changed.is_some() { "changed" } else { "unchanged" };
        write!(f, "{} bytes, {change}", self.before.len())
    }
}

/// How the texels of one mip level lie in a texture's [`Contents`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct MipLevel {
    /// The size in texels, rounded up to whole blocks.
    pub size: wgpu::Extent3d,
    /// The bytes in a row of blocks.
    pub row_bytes: u32,
    /// The rows of blocks in each layer.
    pub rows: u32,
}

impl Texture {
    /// `None` if the format has no fixed size, or no device could have such a texture.
    pub(crate) fn levels(&self) -> Option<Vec<MipLevel>> {
        const MAX_SIDE: u32 = 1 << 20;
        let sides = [self.size.width, self.size.height, self.size.depth_or_array_layers];
        let is_possible = sides.iter().all(|side| (1..=MAX_SIDE).contains(side))
            && (1..=self.size.max_mips(self.dimension)).contains(&self.mip_level_count);
        let block_bytes = self.format.block_copy_size(None).filter(|_| is_possible)?;
        let (block_width, block_height) = self.format.block_dimensions();
        let level = |level| {
            let size = self.size.mip_level_size(level, self.dimension).physical_size(self.format);
            let row_bytes = size.width / block_width * block_bytes;
            MipLevel { size, row_bytes, rows: size.height / block_height }
        };
        Some((0..self.mip_level_count).map(level).collect())
    }

    /// The length that its contents must have.
    pub(crate) fn bytes(&self) -> Option<u64> {
        self.levels()?.iter().try_fold(0_u64, |sum, level| {
            let layer = u64::from(level.row_bytes) * u64::from(level.rows);
            sum.checked_add(layer.checked_mul(level.size.depth_or_array_layers.into())?)
        })
    }
}

//! The commands that copy a plan's buffers and textures to where the host can read them.

use super::copier::{Copier, Read, Reader, real_buffer};
use super::plan::{BufferSource, SnapshotPlan, TextureSource};
use crate::platform::versions::mapped;
use crate::snapshot::Texture;
use crate::source::device::buffer::real_handle;
use crate::wgpu::{self, BufferUsages as Usage, custom::*};

/// The size of a staging buffer, unless the device's limit is lower or one layer of a texture is larger.
const STAGING_BYTES: u64 = 64 << 20;

/// Rows of bytes in a staging buffer, to be appended to the contents of one of the snapshot's
/// resources.
struct Rows {
    /// The index of that resource, counting the snapshot's buffers first and then its textures.
    contents: usize,
    offset: u64,
    row_bytes: u64,
    stride: u64,
    count: u64,
}

/// A mappable buffer, and what it will hold.
pub(super) struct Staging {
    pub buffer: wgpu::Buffer,
    rows: Vec<Rows>,
}

impl Staging {
    /// Appends the buffer's rows to `contents`, and destroys the buffer. The buffer must be mapped.
    pub fn unload(self, contents: &mut [Vec<u8>]) -> Option<()> {
        let view = mapped(&self.buffer, self.buffer.size())?;
        for rows in &self.rows {
            for row in 0..rows.count {
                let start = (rows.offset + row * rows.stride) as usize;
                contents[rows.contents]
                    .extend_from_slice(&view[start..][..rows.row_bytes as usize]);
            }
        }
        drop(view);
        self.buffer.destroy();
        Some(())
    }
}

/// The command that fills one staging buffer.
enum StagingCopy {
    /// The reads fill the scratch buffer, which is then copied to the staging buffer. A shader cannot
    /// write to a mappable buffer directly.
    Buffers(Vec<Read>),
    Texels {
        texture: wgpu::Texture,
        aspect: wgpu::TextureAspect,
        mip_level: u32,
        origin: wgpu::Origin3d,
        size: wgpu::Extent3d,
        layout: wgpu::TexelCopyBufferLayout,
    },
}

/// A part of a buffer that is small enough for one binding.
struct Piece<'a> {
    contents: usize,
    buffer: &'a wgpu::Buffer,
    reader: Reader,
    offset: u64,
    bytes: u64,
    /// How many leading bytes are included only to align the binding.
    skipped: u64,
}

/// The copies that are made before a dispatch, or those that are made after it.
pub(super) struct Copies {
    scratch: wgpu::Buffer,
    commands: Vec<StagingCopy>,
    pub stagings: Vec<Staging>,
}

impl Copies {
    /// Makes the objects for the copies. `only_changing` leaves out what the dispatch cannot write.
    pub fn new(copier: &Copier, plan: &SnapshotPlan, only_changing: bool) -> Self {
        let limits = copier.device.limits();
        let alignment = u64::from(limits.min_storage_buffer_offset_alignment);
        let buffers =
            plan.buffers.iter().enumerate().filter(|(_, it)| it.may_change || !only_changing);
        let pieces: Vec<_> = buffers.flat_map(|(index, it)| pieces(index, it, &limits)).collect();
        let total: u64 = pieces.iter().map(|piece| piece.bytes.next_multiple_of(alignment)).sum();
        let capacity = total.clamp(4, staging_bytes(&limits));
        let scratch = copier.buffer(capacity, Usage::STORAGE | Usage::COPY_SRC);
        let mut copies = Self { scratch, commands: Vec::new(), stagings: Vec::new() };

        let mut pieces = pieces.into_iter().peekable();
        while pieces.peek().is_some() {
            let (mut reads, mut rows, mut used) = (Vec::new(), Vec::new(), 0_u64);
            while let Some(piece) =
                pieces.next_if(|piece| used.next_multiple_of(alignment) + piece.bytes <= capacity)
            {
                let (from, start) =
                    ((piece.buffer, piece.offset), used.next_multiple_of(alignment));
                reads.push(copier.read(
                    piece.reader,
                    Some(from),
                    (&copies.scratch, start),
                    piece.bytes,
                ));
                let (offset, row_bytes) = (start + piece.skipped, piece.bytes - piece.skipped);
                rows.push(Rows {
                    contents: piece.contents,
                    offset,
                    row_bytes,
                    stride: 0,
                    count: 1,
                });
                used = start + piece.bytes;
            }
            copies.add(copier, StagingCopy::Buffers(reads), used, rows);
        }
        let textures = plan.textures.iter().zip(&plan.snapshot.textures).zip(plan.buffers.len()..);
        for ((source, texture), contents) in textures {
            if source.may_change || !only_changing {
                copies.add_texture(copier, source, texture, contents);
            }
        }
        copies
    }

    fn add(&mut self, copier: &Copier, command: StagingCopy, bytes: u64, rows: Vec<Rows>) {
        let buffer = copier.buffer(bytes, Usage::MAP_READ | Usage::COPY_DST);
        self.commands.push(command);
        self.stagings.push(Staging { buffer, rows });
    }

    fn add_texture(
        &mut self,
        copier: &Copier,
        source: &TextureSource,
        texture: &Texture,
        contents: usize,
    ) {
        let limits = copier.device.limits();
        let (_, block_height) = texture.format.block_dimensions();
        for (level, mip_level) in texture.levels().into_iter().flatten().zip(0..) {
            let stride = level.row_bytes.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
            let fitting = |bytes: u64, unit: u64| (bytes / unit).clamp(1, u32::MAX.into()) as u32;
            // A copy takes several whole layers, or else some rows of one.
            let most_rows = fitting(limits.max_buffer_size, stride.into()).min(level.rows);
            let most_layers =
                fitting(staging_bytes(&limits), u64::from(stride) * u64::from(level.rows));
            let all_layers = level.size.depth_or_array_layers;
            for layer in (0..all_layers).step_by(most_layers as usize) {
                for row in (0..level.rows).step_by(most_rows as usize) {
                    let (layers, rows) =
                        (most_layers.min(all_layers - layer), most_rows.min(level.rows - row));
                    let command = StagingCopy::Texels {
                        texture: source.texture.clone(),
                        aspect: source.aspect,
                        mip_level,
                        origin: wgpu::Origin3d { x: 0, y: row * block_height, z: layer },
                        size: wgpu::Extent3d {
                            width: level.size.width,
                            height: rows * block_height,
                            depth_or_array_layers: layers,
                        },
                        layout: wgpu::TexelCopyBufferLayout {
                            offset: 0,
                            bytes_per_row: Some(stride),
                            rows_per_image: Some(rows),
                        },
                    };
                    let (stride, count) = (u64::from(stride), u64::from(rows) * u64::from(layers));
                    let rows = Rows {
                        contents,
                        offset: 0,
                        row_bytes: level.row_bytes.into(),
                        stride,
                        count,
                    };
                    self.add(copier, command, stride * count, vec![rows]);
                }
            }
        }
    }

    /// Encodes the copies. `label` is the label of the program's pass.
    pub fn encode(&self, encoder: &DispatchCommandEncoder, label: Option<&str>) {
        for (command, Staging { buffer, .. }) in self.commands.iter().zip(&self.stagings) {
            match command {
                StagingCopy::Buffers(reads) => {
                    let descriptor = wgpu::ComputePassDescriptor { label, timestamp_writes: None };
                    let mut pass = encoder.begin_compute_pass(&descriptor);
                    reads.iter().for_each(|read| read.encode(&mut pass));
                    drop(pass);
                    let (from, to) = (real_buffer(&self.scratch), real_buffer(buffer));
                    encoder.copy_buffer_to_buffer(from, 0, to, 0, Some(buffer.size()));
                }
                &StagingCopy::Texels { ref texture, aspect, mip_level, origin, size, layout } => {
                    let from = wgpu::TexelCopyTextureInfo { texture, mip_level, origin, aspect };
                    let to = wgpu::TexelCopyBufferInfo { buffer: real_handle(buffer), layout };
                    encoder.copy_texture_to_buffer(from, to, size);
                }
            }
        }
    }
}

/// Whether wgpu's OpenGL backend can copy `texture` to a buffer. The backend reads a texture as a
/// colour attachment. For a cube, part of a volume or a format that cannot be attached, it raises no
/// error and leaves the buffer unchanged.
pub(super) fn gl_can_copy(texture: &Texture, features: wgpu::Features) -> bool {
    let usages = texture.format.guaranteed_format_features(features).allowed_usages;
    texture.dimension == wgpu::TextureDimension::D2
        && texture.size.depth_or_array_layers == 1
        && texture.format.has_color_aspect()
        && usages.contains(wgpu::TextureUsages::RENDER_ATTACHMENT)
}

/// The size of a staging buffer: a power of two, and so a multiple of every alignment, that fits the
/// limits for a buffer and for a storage binding.
fn staging_bytes(limits: &wgpu::Limits) -> u64 {
    let most =
        STAGING_BYTES.min(limits.max_buffer_size).min(limits.max_storage_buffer_binding_size);
    1 << most.max(256).ilog2()
}

fn pieces<'a>(contents: usize, source: &'a BufferSource, limits: &wgpu::Limits) -> Vec<Piece<'a>> {
    let BufferSource { buffer, range, .. } = source;
    let is_storage = buffer.usage().contains(Usage::STORAGE);
    let (alignment, most) = if is_storage {
        (limits.min_storage_buffer_offset_alignment, staging_bytes(limits))
    } else {
        let most = limits.max_uniform_buffer_binding_size.min(staging_bytes(limits));
        (limits.min_uniform_buffer_offset_alignment, 1 << most.max(256).ilog2())
    };
    let alignment = u64::from(alignment).max(16);
    let mut pieces = Vec::new();
    let mut offset = range.start - range.start % alignment;
    while offset < range.end {
        let left = most.min(range.end - offset);
        let aligned = left - left % alignment;
        let (reader, bytes) = match (is_storage, aligned) {
            (true, _) => (Reader::Storage, left),
            (false, 0) => (Reader::Words((left / 4) as u32), left),
            (false, _) => (Reader::Vectors((aligned / 16) as u32), aligned),
        };
        let skipped = range.start.saturating_sub(offset);
        pieces.push(Piece { contents, buffer, reader, offset, bytes, skipped });
        offset += bytes;
    }
    pieces
}

#[cfg(test)]
#[test]
fn opengl_is_trusted_with_plain_colour_textures_only() {
    use wgpu::TextureFormat::{Bc1RgbaUnorm, Depth32Float, Rgb9e5Ufloat, Rgba8Unorm};
    let can_copy = |(format, depth_or_array_layers)| {
        let texture = Texture {
            label: String::new(),
            format,
            dimension: wgpu::TextureDimension::D2,
            size: wgpu::Extent3d { width: 4, height: 4, depth_or_array_layers },
            mip_level_count: 1,
            contents: Default::default(),
        };
        gl_can_copy(&texture, wgpu::Features::TEXTURE_COMPRESSION_BC)
    };
    assert!(can_copy((Rgba8Unorm, 1)));
    let others = [(Rgba8Unorm, 6), (Bc1RgbaUnorm, 1), (Depth32Float, 1), (Rgb9e5Ufloat, 1)];
    assert_eq!(others.map(can_copy), [false; 4]);
}

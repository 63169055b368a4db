//! The buffers and textures that kernels reach by name, and copies to and from them.

use std::collections::BTreeMap;

use super::array::Array;
use super::data::Data;
use super::device::{buffer_with, readback};
use super::error::{Error, fail};
use super::image::Image;
use super::text::list;
use crate::wgpu;

#[derive(Clone, Debug)]
pub(crate) enum Resource {
    /// Whatever lies past the array's size is its red zone.
    Buffer(wgpu::Buffer),
    Texture(wgpu::Texture, Image),
}

/// An [`Array`] on one device.
#[derive(Clone, Debug)]
pub(crate) struct Named {
    pub array: Array,
    pub resource: Resource,
}

pub(crate) type Resources = BTreeMap<String, Named>;

pub(super) fn lookup<'a>(all: &'a Resources, name: &str) -> Result<(&'a str, &'a Named), Error> {
    match all.get_key_value(name) {
        Some((name, named)) => Ok((name, named)),
        None => fail!(Binding, "there is no buffer `{name}`; there are {}", list(all.keys())),
    }
}

impl Named {
    /// A texture gets no red zone.
    pub fn new(device: &wgpu::Device, name: &str, array: &Array, red_zone: u64) -> Self {
        use wgpu::BufferUsages as U;
        let resource = match &array.image {
            Some(image) => Resource::Texture(image.create(device, name), image.clone()),
            None => Resource::Buffer(device.create_buffer(&wgpu::BufferDescriptor {
                label: Some(name),
                size: array.size() + red_zone,
                usage: U::STORAGE | U::UNIFORM | U::INDIRECT | U::COPY_SRC | U::COPY_DST,
                mapped_at_creation: false,
            })),
        };
        Self { array: array.clone(), resource }
    }

    pub fn buffer(&self) -> Option<&wgpu::Buffer> {
        if let Resource::Buffer(buffer) = &self.resource { Some(buffer) } else { None }
    }

    pub fn texture(&self) -> Option<&wgpu::Texture> {
        if let Resource::Texture(texture, _) = &self.resource { Some(texture) } else { None }
    }

    /// In bytes.
    pub fn red_zone(&self) -> u64 {
        self.buffer().map_or(0, |buffer| buffer.size() - self.array.size())
    }

    /// Writes through the queue. A texture is written whole.
    pub fn write(&self, queue: &wgpu::Queue, offset: u64, words: &[u32]) {
        let bytes = bytemuck::cast_slice(words);
        match &self.resource {
            Resource::Buffer(buffer) => queue.write_buffer(buffer, offset, bytes),
            Resource::Texture(texture, image) => {
                let layout = image.copy_layout(image.row());
                queue.write_texture(texture.as_image_copy(), bytes, layout, image.extent());
            }
        }
    }

    /// A buffer from which [`upload`](Self::upload) gives it these contents.
    pub fn stage(&self, device: &wgpu::Device, queue: &wgpu::Queue, data: &Data) -> wgpu::Buffer {
        let usage = wgpu::BufferUsages::COPY_SRC;
        let Resource::Texture(_, image) = &self.resource else {
            return buffer_with(device, queue, bytemuck::cast_slice(data.words()), usage);
        };
        let mut staged = vec![0; image.staged_size() as usize];
        let rows = data.as_bytes().chunks(image.row() as usize);
        for (to, row) in staged.chunks_mut(image.pitch() as usize).zip(rows) {
            to[..row.len()].copy_from_slice(row);
        }
        buffer_with(device, queue, &staged, usage)
    }

    pub fn upload(&self, encoder: &mut wgpu::CommandEncoder, staged: &wgpu::Buffer) {
        match &self.resource {
            Resource::Buffer(buffer) => encoder.copy_buffer_to_buffer(staged, 0, buffer, 0, None),
            Resource::Texture(texture, image) => {
                let from = rows(staged, image);
                encoder.copy_buffer_to_texture(from, texture.as_image_copy(), image.extent());
            }
        }
    }

    /// A buffer to [`download`](Self::download) all from byte `start` on into, red zone included. A
    /// texture is read whole.
    pub fn readback(&self, device: &wgpu::Device, start: u64) -> wgpu::Buffer {
        match &self.resource {
            Resource::Buffer(buffer) => readback(device, buffer.size() - start),
            Resource::Texture(_, image) => readback(device, image.staged_size()),
        }
    }

    pub fn download(&self, encoder: &mut wgpu::CommandEncoder, staged: &wgpu::Buffer) {
        match &self.resource {
            Resource::Buffer(buffer) => {
                encoder.copy_buffer_to_buffer(
                    buffer,
                    buffer.size() - staged.size(),
                    staged,
                    0,
                    staged.size(),
                );
            }
            Resource::Texture(texture, image) => {
                let to = rows(staged, image);
                encoder.copy_texture_to_buffer(texture.as_image_copy(), to, image.extent());
            }
        }
    }

    /// Takes the gaps between a texture's rows out of what was downloaded.
    pub fn unstage(&self, staged: Vec<u32>) -> Vec<u32> {
        let Resource::Texture(_, image) = &self.resource else { return staged };
        let mut words = vec![0u32; (self.array.size() / 4) as usize];
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut words);
        let rows = bytemuck::cast_slice::<u32, u8>(&staged).chunks(image.pitch() as usize);
        for (to, row) in bytes.chunks_mut(image.row() as usize).zip(rows) {
            to.copy_from_slice(&row[..to.len()]);
        }
        words
    }
}

fn rows<'a>(buffer: &'a wgpu::Buffer, image: &Image) -> wgpu::TexelCopyBufferInfo<'a> {
    wgpu::TexelCopyBufferInfo { buffer, layout: image.copy_layout(image.pitch()) }
}

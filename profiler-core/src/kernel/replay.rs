//! Turns a snapshot into a kernel, and the buffers and textures that it runs on.
//!
//! Each buffer is named after the shader's variable, and so is each level of a texture that the
//! kernel writes. The tuner restores and compares those. Textures that are only read, and samplers,
//! are made once and belong to the kernel.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use super::array::{Array, Fill};
use super::data::{Data, ElementType};
use super::description::Kernel;
use super::error::{Error, ErrorKind, fail};
use super::image::{Image, channels};
use super::recorded::{Item, Items, Recorded};
use super::texture::Texture;
use crate::measure::catch;
use crate::shader::reflect::interface::{Class, Reflection, Variable};
use crate::shader::reflect::read::names;
use crate::snapshot::{self, Binding, Contents, Resource, Snapshot};
use crate::wgpu::{self, TextureUsages};

/// What the dispatch wrote to one buffer or texture.
pub(crate) struct Written {
    pub name: String,
    /// The contents after the dispatch.
    pub saved: Data,
    /// Whether the shader never reads it, and wrote just what it held already. It then needs other
    /// first contents, or a kernel that does nothing would seem to be right.
    pub was_rewritten: bool,
}

/// A snapshot, ready for one device.
pub(crate) struct Replay {
    /// It has all of wgpu's runtime checks on.
    pub kernel: Kernel,
    pub arrays: Vec<(String, Array)>,
    pub outputs: Vec<Written>,
}

/// The snapshot's shader with its entry point, constants and size, and nothing bound yet.
pub(crate) fn unbound_kernel(snapshot: &Snapshot) -> Kernel {
    let shader = &snapshot.shader;
    let kernel = Kernel::wgsl(&shader.wgsl).workgroups(snapshot.workgroups);
    let mut kernel = kernel.zero_workgroup_memory(shader.zeroes_workgroup_memory);
    kernel.entry.clone_from(&shader.entry);
    // People set a constant by its name, which must replace the value that its `@id` had. wgpu 29
    // lets a program give values to overrides that the shader lacks.
    if let Some(names) = names(&shader.wgsl) {
        let named =
            shader.constants.iter().map(|(key, value)| (names.ids.get(key).unwrap_or(key), *value));
        let known = named.filter(|(name, _)| names.overrides.contains(name));
        kernel.constants.extend(known.map(|(name, value)| (name.clone(), value)));
    }
    kernel
}

impl Replay {
    pub fn new(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        snapshot: &Snapshot,
    ) -> Result<Self, Error> {
        snapshot.check(device).map_err(|lack| Error::new(ErrorKind::Limit, lack.to_string()))?;
        let mut kernel = unbound_kernel(snapshot);
        let shader = kernel.reflect()?;
        let (arrays, outputs, names, textures) = Default::default();
        let mut builder =
            Builder { device, queue, snapshot, shader: &shader, arrays, outputs, names, textures };
        // A buffer that several variables share takes its name and type from one that writes it.
        let mut order: Vec<_> = snapshot.bindings.iter().collect();
        order
            .sort_by_key(|binding| builder.variable(binding).map_or(2, |it| u8::from(!it.written)));
        let bind = |binding: &Binding| {
            let items = binding.resources.iter().map(|resource| builder.item(binding, resource));
            let items =
                Items { items: items.collect::<Result<_, _>>()?, is_array: binding.is_array };
            Ok(((binding.group, binding.binding), items))
        };
        let (bindings, mut verdict) =
            catch(device, || order.into_iter().map(bind).collect::<Result<_, Error>>());
        // A browser does not answer in time. There the error shows when the kernel is prepared.
        if let Poll::Ready(Some(refusal)) =
            verdict.as_mut().poll(&mut Context::from_waker(Waker::noop()))
        {
            fail!(Validation, "the snapshot's textures or samplers cannot be made: {refusal}");
        }
        let shapes = snapshot.textures.iter().map(|it| (it.format, it.size, it.mip_level_count));
        let shapes =
            (&snapshot.layout, &snapshot.bindings, &snapshot.immediates, Vec::from_iter(shapes));
        kernel.recorded = Some(Arc::new(Recorded {
            layout: snapshot.layout.clone(),
            bindings: bindings?,
            immediates: snapshot.immediates.clone(),
            added: None,
            fingerprint: format!(" {shapes:?}"),
        }));
        Ok(Self { kernel, arrays: builder.arrays, outputs: builder.outputs })
    }
}

impl Array {
    /// The same array, full of a number that is ordinary in every type and that a kernel seldom writes.
    pub(crate) fn blanked(&self) -> Self {
        let words = vec![0x4249_4249; (self.size() / 4) as usize];
        Self { fill: Fill::Data(self.data_from(words)), ..self.clone() }
    }
}

/// The part of a snapshot that a named buffer or texture is made from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SnapshotPart {
    Buffer(usize),
    Level { texture: usize, level: u32 },
}

struct Builder<'a> {
    device: &'a wgpu::Device,
    queue: &'a wgpu::Queue,
    snapshot: &'a Snapshot,
    shader: &'a Reflection,
    arrays: Vec<(String, Array)>,
    outputs: Vec<Written>,
    names: BTreeMap<SnapshotPart, String>,
    /// The textures that are only read, by their index in the snapshot.
    textures: BTreeMap<usize, wgpu::Texture>,
}

impl<'a> Builder<'a> {
    fn variable(&self, binding: &Binding) -> Option<&'a Variable> {
        self.shader.variable_at((binding.group, binding.binding))
    }

    fn item(&mut self, binding: &Binding, resource: &Resource) -> Result<Item, Error> {
        let (snapshot, variable) = (self.snapshot, self.variable(binding));
        Ok(match *resource {
            Resource::Buffer { buffer, offset, size } => {
                let contents = &snapshot.buffers[buffer].contents;
                let bytes = contents.before.len();
                let typed = variable.filter(|_| offset == 0);
                let array = || buffer_array(typed, bytes);
                let name =
                    self.name(SnapshotPart::Buffer(buffer), binding, array, contents, 0..bytes)?;
                Item::Range { name, offset, size }
            }
            Resource::View { texture, ref descriptor } if variable.is_some_and(|it| it.written) => {
                let (saved, level) = (&snapshot.textures[texture], descriptor.base_mip_level);
                let (size, bytes) = level_of(saved, level)?;
                let format = descriptor.format.unwrap_or(saved.format);
                let is_atomic = variable.is_some_and(|it| it.atomic);
                let array = || Ok(texture_array(format, saved.dimension, size, is_atomic));
                let part = SnapshotPart::Level { texture, level };
                let name = self.name(part, binding, array, &saved.contents, bytes)?;
                let view = wgpu::TextureViewDescriptor { base_mip_level: 0, ..descriptor.clone() };
                Item::Target { name, view }
            }
            Resource::View { texture, ref descriptor } => {
                let usage = self.usage(texture);
                let upload = || snapshot.textures[texture].upload(self.device, self.queue, usage);
                let made = self.textures.entry(texture).or_insert_with(upload);
                Item::View(made.create_view(descriptor))
            }
            Resource::Sampler(ref descriptor) => {
                Item::Sampler(self.device.create_sampler(descriptor))
            }
        })
    }

    /// The bindings that have a part of this buffer, or of this level of a texture.
    fn bindings_of(
        &self,
        is_part: impl Fn(&Resource) -> bool,
    ) -> impl Iterator<Item = &'a Binding> {
        self.snapshot.bindings.iter().filter(move |binding| binding.resources.iter().any(&is_part))
    }

    /// How the bindings use a texture that is only read.
    fn usage(&self, index: usize) -> TextureUsages {
        let is_view =
            |it: &Resource| matches!(it, Resource::View { texture, .. } if *texture == index);
        let usage = |binding: &Binding| {
            let groups =
                self.snapshot.layout.iter().flat_map(|it| it.groups.get(binding.group as usize));
            let entry = groups.flatten().find(|entry| entry.binding == binding.binding);
            let is_storage = match entry {
                Some(entry) => matches!(entry.ty, wgpu::BindingType::StorageTexture { .. }),
                None => self.variable(binding).is_some_and(|variable| {
                    matches!(variable.class, Class::Texture { storage: true, .. })
                }),
            };
            if is_storage { TextureUsages::STORAGE_BINDING } else { TextureUsages::TEXTURE_BINDING }
        };
        self.bindings_of(is_view).map(usage).collect()
    }

    /// The name of `part`. The first binding to ask for it makes its array, from `bytes` of `contents`.
    fn name(
        &mut self,
        part: SnapshotPart,
        binding: &Binding,
        array: impl FnOnce() -> Result<Array, Error>,
        contents: &Contents,
        bytes: Range<usize>,
    ) -> Result<String, Error> {
        if let Some(name) = self.names.get(&part) {
            return Ok(name.clone());
        }
        let variable = self.variable(binding);
        let own = variable.map(|variable| variable.whole.name.clone());
        let own = own
            .unwrap_or_else(|| format!("@group({}) @binding({})", binding.group, binding.binding));
        // Each element of a binding array is a buffer of its own.
        let taken: BTreeSet<_> = self.names.values().collect();
        let mut free =
            (0..).map(|at| if binding.is_array { format!("{own}[{at}]") } else { own.clone() });
        let name = free.find(|name| !binding.is_array || !taken.contains(name)).unwrap_or_default();

        let mut array = array()?;
        let data = |all: &[u8]| array.accept(&name, &Data::new(&all[bytes.clone()]));
        let before = data(&contents.before)?;
        if variable.is_some_and(|variable| variable.written) {
            let saved = contents.changed.as_deref().map_or(Ok(before.clone()), data)?;
            let is_part = |resource: &Resource| match *resource {
                Resource::Buffer { buffer, .. } => part == SnapshotPart::Buffer(buffer),
                Resource::View { texture, ref descriptor } => {
                    part == SnapshotPart::Level { texture, level: descriptor.base_mip_level }
                }
                Resource::Sampler(_) => false,
            };
            let is_read =
                self.bindings_of(is_part).filter_map(|it| self.variable(it)).any(|it| it.read);
            let was_rewritten = !is_read && saved == before;
            self.outputs.push(Written { name: name.clone(), saved, was_rewritten });
        }
        array.fill = Fill::Data(before);
        self.arrays.push((name.clone(), array));
        self.names.insert(part, name.clone());
        Ok(name)
    }
}

/// A buffer of the variable's type, or of words where that type is not known or does not fit.
fn buffer_array(variable: Option<&Variable>, bytes: usize) -> Result<Array, Error> {
    let layout = variable.and_then(|it| it.layout.clone()).filter(|layout| layout.fixed <= bytes);
    let element = layout.as_ref().map(|layout| layout.element());
    let element = element.filter(|&it| it != ElementType::U8).unwrap_or(ElementType::U32);
    let Ok(len) = u32::try_from(bytes / element.size()) else {
        fail!(Limit, "a buffer of {bytes} bytes has too many elements to replay");
    };
    Ok(Array { layout, ..Array::new(element, &[len], Fill::Unfilled) })
}

/// The size of one level of a texture, and its bytes in the texture's contents.
fn level_of(
    texture: &snapshot::Texture,
    level: u32,
) -> Result<(wgpu::Extent3d, Range<usize>), Error> {
    let mut start = 0;
    for (index, one) in (0..).zip(texture.levels().unwrap_or_default()) {
        let end = start
            + one.row_bytes as usize * one.rows as usize * one.size.depth_or_array_layers as usize;
        if index == level
            && end <= texture.contents.before.len().min(texture.contents.after().len())
        {
            return Ok((one.size, start..end));
        }
        start = end;
    }
    fail!(Binding, "the snapshot has a view of level {level}, which its texture lacks")
}

fn texture_array(
    format: wgpu::TextureFormat,
    dimension: wgpu::TextureDimension,
    size: wgpu::Extent3d,
    is_atomic: bool,
) -> Array {
    let mut sides = vec![size.width, size.height, size.depth_or_array_layers];
    sides.truncate(match dimension {
        wgpu::TextureDimension::D1 => 1,
        wgpu::TextureDimension::D2 if size.depth_or_array_layers == 1 => 2,
        _ => 3,
    });
    let mut extra_usage = TextureUsages::STORAGE_BINDING;
    extra_usage.set(TextureUsages::STORAGE_ATOMIC, is_atomic);
    let layered = dimension == wgpu::TextureDimension::D2;
    let image = Image { format, sides, layered, extra_usage };
    if channels(format).is_some() {
        return Texture { image, fill: Fill::Unfilled }.into();
    }
    // A packed texel is compared as whole words.
    let words = format.block_copy_size(None).unwrap_or(4) / 4;
    let shape = [size.depth_or_array_layers, size.height, size.width, words];
    Array { image: Some(image), ..Array::new(ElementType::U32, &shape, Fill::Unfilled) }
}

//! Reads a snapshot's description, and checks that its parts agree.

use std::mem::discriminant;

use super::data::{Layout, MAX_BYTES, Origin, Shader, Snapshot};
use super::error::{LoadError, Problem};
use super::names::{NO_SWIZZLE, Named};
use super::resources::{Binding, Buffer, Contents, Resource, Texture};
use crate::timeline::capture::wire::Reader;
use crate::wgpu::{self, BindingType};

type Result<T> = std::result::Result<T, Problem>;

/// What the file holds of one buffer or texture, after the description.
#[derive(Clone, Copy)]
pub(super) struct Stored {
    pub bytes: u64,
    pub is_changed: bool,
}

/// The snapshot with empty contents, and what is stored for its buffers and then its textures.
pub(super) fn description(bytes: &[u8], version: u32) -> Result<(Snapshot, Vec<Stored>)> {
    let input = &mut Reader::new(bytes, version);
    let mut stored = Vec::new();
    let snapshot = Snapshot {
        kernel: input.text()?,
        dispatch: input.uint()?,
        origin: origin(input)?,
        shader: shader(input)?,
        layout: option(input, |input| {
            let groups = list(input, |input| list(input, layout_entry))?;
            Ok(Layout { groups, immediate_size: input.uint()? })
        })?,
        bindings: list(input, binding)?,
        buffers: list(input, |input| {
            Ok(Buffer { label: input.text()?, contents: contents(input, &mut stored)? })
        })?,
        textures: list(input, |input| texture(input, &mut stored))?,
        immediates: input.list(Reader::uint::<u8>)?,
        workgroups: [input.uint()?, input.uint()?, input.uint()?],
        is_indirect: input.flag()?,
        time: input.option(Reader::duration)?,
        pipeline: input.uint()?,
    };
    require(input.is_empty(), "its description goes on after the end")?;
    let size = stored.iter().fold(0_u64, |sum, stored| sum.saturating_add(stored.bytes));
    if size > MAX_BYTES {
        return Err(Problem(LoadError::TooLarge { size }));
    }
    check(&snapshot, &stored)?;
    Ok((snapshot, stored))
}

fn require(holds: bool, problem: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(problem.into()) }
}

/// Checks all that a user of the snapshot would index or slice by.
fn check(snapshot: &Snapshot, stored: &[Stored]) -> Result<()> {
    let (buffers, textures) = stored.split_at(snapshot.buffers.len());
    let has_words = |buffer: &Stored| buffer.bytes > 0 && buffer.bytes.is_multiple_of(4);
    require(buffers.iter().all(has_words), "a buffer's size is no multiple of 4")?;
    for (texture, stored) in snapshot.textures.iter().zip(textures) {
        require(texture.bytes() == Some(stored.bytes), "a texture's size and contents disagree")?;
    }
    require(snapshot.immediates.len().is_multiple_of(4), "the immediates end inside a word")?;
    let places = snapshot.bindings.iter().map(|binding| (binding.group, binding.binding));
    require(places.is_sorted_by(|a, b| a < b), "the bindings are out of order")?;
    for Binding { group, resources, is_array, .. } in &snapshot.bindings {
        const MAX_GROUPS: u32 = 32;
        require(*group < MAX_GROUPS, "a bind group's index is out of range")?;
        let is_alike = resources.windows(2).all(|it| discriminant(&it[0]) == discriminant(&it[1]));
        let has_right_number = resources.len() == 1 || (*is_array && !resources.is_empty());
        require(is_alike && has_right_number, "a binding has the wrong resources")?;
        let exists = |resource: &Resource| match *resource {
            Resource::Buffer { buffer, offset, size } => {
                let end = offset.checked_add(size).filter(|_| size > 0);
                buffers.get(buffer).zip(end).is_some_and(|(buffer, end)| end <= buffer.bytes)
            }
            Resource::View { texture, .. } => texture < textures.len(),
            Resource::Sampler(_) => true,
        };
        require(resources.iter().all(exists), "a binding lies outside the buffers and textures")?;
    }
    Ok(())
}

fn list<T>(
    input: &mut Reader<'_>,
    mut read: impl FnMut(&mut Reader<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    (0..input.uint::<u64>()?).map(|_| read(input)).collect()
}

fn option<T>(
    input: &mut Reader<'_>,
    read: impl FnOnce(&mut Reader<'_>) -> Result<T>,
) -> Result<Option<T>> {
    input.flag()?.then(|| read(input)).transpose()
}

/// The description's checksum was right, so a name that we do not know is another wgpu's.
fn unknown(name: &str) -> Problem {
    Problem(LoadError::NeedsOtherWgpu { name: name.chars().take(100).collect() })
}

fn name<T: Named>(input: &mut Reader<'_>) -> Result<T> {
    let name = input.text()?;
    T::from_name(&name).ok_or_else(|| unknown(&name))
}

fn origin(input: &mut Reader<'_>) -> Result<Origin> {
    Ok(Origin {
        adapter: input.text()?,
        driver: input.text()?,
        backend: input.text()?,
        wgpu_version: input.uint()?,
        software: input.flag()?,
        features: input.list(Reader::text)?,
    })
}

fn shader(input: &mut Reader<'_>) -> Result<Shader> {
    Ok(Shader {
        wgsl: input.text()?,
        is_translated: input.flag()?,
        entry: input.option(Reader::text)?,
        constants: input.list(|input| Ok((input.text()?, input.float()?)))?,
        zeroes_workgroup_memory: input.flag()?,
        disabled_checks: input.list(Reader::text)?,
    })
}

fn layout_entry(input: &mut Reader<'_>) -> Result<wgpu::BindGroupLayoutEntry> {
    let (binding, count) = (input.uint()?, std::num::NonZero::new(input.uint()?));
    let ty = match input.text()?.as_str() {
        "Buffer" => BindingType::Buffer {
            ty: name(input)?,
            has_dynamic_offset: false,
            min_binding_size: wgpu::BufferSize::new(input.uint()?),
        },
        "Sampler" => BindingType::Sampler(name(input)?),
        "Texture" => BindingType::Texture {
            sample_type: name(input)?,
            view_dimension: name(input)?,
            multisampled: input.flag()?,
        },
        "StorageTexture" => BindingType::StorageTexture {
            access: name(input)?,
            format: name(input)?,
            view_dimension: name(input)?,
        },
        other => return Err(unknown(other)),
    };
    Ok(wgpu::BindGroupLayoutEntry { binding, visibility: wgpu::ShaderStages::COMPUTE, ty, count })
}

fn binding(input: &mut Reader<'_>) -> Result<Binding> {
    let (group, binding, is_array) = (input.uint()?, input.uint()?, input.flag()?);
    let resources = list(input, |input| {
        Ok(match input.text()?.as_str() {
            "Buffer" => Resource::Buffer {
                buffer: input.uint()?,
                offset: input.uint()?,
                size: input.uint()?,
            },
            "View" => Resource::View { texture: input.uint()?, descriptor: view(input)? },
            "Sampler" => Resource::Sampler(sampler(input)?),
            other => return Err(unknown(other)),
        })
    })?;
    Ok(Binding { group, binding, resources, is_array })
}

fn view(input: &mut Reader<'_>) -> Result<wgpu::TextureViewDescriptor<'static>> {
    let view = wgpu::TextureViewDescriptor {
        format: option(input, name)?,
        dimension: option(input, name)?,
        base_mip_level: input.uint()?,
        mip_level_count: input.option(Reader::uint)?,
        base_array_layer: input.uint()?,
        array_layer_count: input.option(Reader::uint)?,
        ..Default::default()
    };
    let swizzle = [input.text()?, input.text()?, input.text()?, input.text()?];
    if swizzle == NO_SWIZZLE {
        return Ok(view);
    }
    #[cfg(wgpu_31)]
    if let [Some(r), Some(g), Some(b), Some(a)] = swizzle.each_ref().map(|it| Named::from_name(it))
    {
        let swizzle = wgpu::wgt::TextureComponentSwizzle { r, g, b, a };
        return Ok(wgpu::TextureViewDescriptor { swizzle, ..view });
    }
    Err(unknown(&format!("the swizzle {}", swizzle.join(", "))))
}

fn sampler(input: &mut Reader<'_>) -> Result<wgpu::SamplerDescriptor<'static>> {
    Ok(wgpu::SamplerDescriptor {
        label: None,
        address_mode_u: name(input)?,
        address_mode_v: name(input)?,
        address_mode_w: name(input)?,
        mag_filter: name(input)?,
        min_filter: name(input)?,
        mipmap_filter: name(input)?,
        lod_min_clamp: input.float()? as f32,
        lod_max_clamp: input.float()? as f32,
        compare: option(input, name)?,
        anisotropy_clamp: input.uint()?,
        border_color: option(input, name)?,
    })
}

fn texture(input: &mut Reader<'_>, stored: &mut Vec<Stored>) -> Result<Texture> {
    Ok(Texture {
        label: input.text()?,
        format: name(input)?,
        dimension: name(input)?,
        size: wgpu::Extent3d {
            width: input.uint()?,
            height: input.uint()?,
            depth_or_array_layers: input.uint()?,
        },
        mip_level_count: input.uint()?,
        contents: contents(input, stored)?,
    })
}

fn contents(input: &mut Reader<'_>, stored: &mut Vec<Stored>) -> Result<Contents> {
    stored.push(Stored { bytes: input.uint()?, is_changed: input.flag()? });
    Ok(Contents::default())
}

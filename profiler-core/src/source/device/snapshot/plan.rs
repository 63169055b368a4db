//! Works out what a dispatch has bound, and so what its snapshot must copy.

use std::ops::Range;

use super::known::{GroupEntry, GroupMember, Known, Recipe};
use super::request::Obstacle;
use crate::snapshot::{Binding, Buffer, Contents, Layout, MAX_BYTES, Resource, Snapshot, Texture};
use crate::source::device::texture::Texture as WrappedTexture;
use crate::text::bytes;
use crate::timeline::order::sort_by_number;
use crate::wgpu::{self, BindingType, TextureAspect, custom::*};

/// The range of the program's buffer that one of a snapshot's buffers is copied from.
pub(super) struct BufferSource {
    pub buffer: wgpu::Buffer,
    pub range: Range<u64>,
    pub may_change: bool,
}

/// The program's texture that one of a snapshot's textures is copied from.
pub(super) struct TextureSource {
    pub texture: wgpu::Texture,
    pub aspect: TextureAspect,
    pub may_change: bool,
}

/// A snapshot without its contents, and the sources from which the contents are copied.
#[derive(Default)]
pub(super) struct SnapshotPlan {
    pub snapshot: Snapshot,
    pub buffers: Vec<BufferSource>,
    pub textures: Vec<TextureSource>,
}

/// A bind group that the dispatch needs.
pub(super) struct BoundGroup<'a> {
    pub index: u32,
    pub group: &'a DispatchBindGroup,
    pub dynamic_offsets: &'a [u32],
}

/// The message, with its remedy, for an object that was made before snapshots were asked for.
pub(super) fn made_too_early(object: &str) -> String {
    format!(
        "{object} was made before snapshots were asked for; attach the profiler with \
         `Settings::allow_snapshots(true)` before that, or set GPU_PROFILE_SNAPSHOT"
    )
}

fn is_for_compute(entry: &wgpu::BindGroupLayoutEntry) -> bool {
    entry.visibility.contains(wgpu::ShaderStages::COMPUTE)
}

impl SnapshotPlan {
    /// wgpu must have accepted the dispatch in a rehearsal. `groups` are sorted by index.
    pub fn new(
        known: &Known,
        recipe: &Recipe,
        groups: &[BoundGroup<'_>],
        label_of: impl Fn(&wgpu::Buffer) -> String,
    ) -> Result<Self, Obstacle> {
        let mut plan = Self::default();
        plan.snapshot.shader =
            recipe.source.compiled_with(&recipe.options).map_err(Obstacle::Lasting)?;
        plan.snapshot.layout = recipe.layout.as_ref().map(|layout| Layout {
            groups: layout.groups.iter().map(|entries| replayable(entries)).collect(),
            immediate_size: layout.immediate_size,
        });
        for bound in groups {
            let layout = recipe.layout.as_ref().map(|layout| &*layout.groups[bound.index as usize]);
            plan.add_group(known, bound, layout)?;
        }
        plan.merge_buffers()?;
        let buffer = |source: &BufferSource| Buffer {
            label: label_of(&source.buffer),
            contents: Contents::default(),
        };
        plan.snapshot.buffers = plan.buffers.iter().map(buffer).collect();
        within_limit(plan.sizes().fold(0, u64::saturating_add))?;
        Ok(plan)
    }

    /// The size of each buffer and then of each texture.
    pub fn sizes(&self) -> impl Iterator<Item = u64> {
        let buffers = self.buffers.iter().map(|source| source.range.end - source.range.start);
        buffers.chain(self.snapshot.textures.iter().map(|it| it.bytes().unwrap_or(u64::MAX)))
    }

    fn add_group(
        &mut self,
        known: &Known,
        bound: &BoundGroup<'_>,
        layout: Option<&[wgpu::BindGroupLayoutEntry]>,
    ) -> Result<(), Obstacle> {
        let group = bound.index;
        let too_early = || Obstacle::Passing(made_too_early(&format!("bind group {group}")));
        let entries = known.entries_of(bound.group).ok_or_else(too_early)?;
        let mut dynamic_offsets = bound.dynamic_offsets.iter();
        for GroupEntry { binding, members, is_array } in &*entries {
            let declared = layout.and_then(|all| all.iter().find(|it| it.binding == *binding));
            let ty = declared.map(|entry| entry.ty);
            let is_dynamic = ty.is_some_and(|ty| ty.has_dynamic_offset());
            let shift = is_dynamic.then(|| dynamic_offsets.next()).flatten().map_or(0, |it| *it);
            if declared.is_some_and(|entry| !is_for_compute(entry)) {
                continue;
            }
            let place = format!("@group({group}) @binding({binding})");
            let resource = |member| self.add_member(known, member, ty, shift.into(), &place);
            let resources = members.iter().map(resource).collect::<Result<_, _>>()?;
            let binding = Binding { group, binding: *binding, resources, is_array: *is_array };
            self.snapshot.bindings.push(binding);
        }
        Ok(())
    }

    /// Adds one bound resource. `shift` is its dynamic offset. `ty` is `None` under an automatic
    /// layout, and then every resource whose usage allows writing is also copied after the dispatch.
    fn add_member(
        &mut self,
        known: &Known,
        member: &GroupMember,
        ty: Option<BindingType>,
        shift: u64,
        place: &str,
    ) -> Result<Resource, Obstacle> {
        let is_read_only = match ty {
            Some(BindingType::Buffer { ty, .. }) => {
                ty != wgpu::BufferBindingType::Storage { read_only: false }
            }
            Some(BindingType::StorageTexture { access, .. }) => {
                access == wgpu::StorageTextureAccess::ReadOnly
            }
            other => other.is_some(),
        };
        match member {
            _ if ty == Some(BindingType::ExternalTexture) => {
                Err(cannot_hold(place, "an external texture"))
            }
            GroupMember::Buffer { buffer, offset, size } => {
                let size = size.map_or(buffer.size().saturating_sub(*offset), u64::from);
                let offset = offset + shift;
                self.buffers.push(BufferSource {
                    buffer: buffer.clone(),
                    range: offset..offset + size,
                    may_change: !is_read_only
                        && buffer.usage().contains(wgpu::BufferUsages::STORAGE),
                });
                Ok(Resource::Buffer { buffer: self.buffers.len() - 1, offset, size })
            }
            GroupMember::View(view) => self.add_view(view, is_read_only, place),
            GroupMember::Sampler(sampler) => {
                known.samplers.get(sampler).map(Resource::Sampler).ok_or_else(|| {
                    Obstacle::Passing(made_too_early(&format!("the sampler at {place}")))
                })
            }
            GroupMember::Other(what) => Err(cannot_hold(place, what)),
        }
    }

    fn add_view(
        &mut self,
        view: &wgpu::TextureView,
        is_read_only: bool,
        place: &str,
    ) -> Result<Resource, Obstacle> {
        let texture = view.texture();
        if texture.sample_count() > 1 {
            return Err(cannot_hold(place, "a multisampled texture"));
        }
        let noted = texture.as_custom::<WrappedTexture>();
        let noted =
            noted.and_then(|wrapped| Some((wrapped, wrapped.copyable.as_ref()?.views.get(view)?)));
        let (wrapped, mut descriptor) = noted.ok_or_else(|| {
            let object = format!("the texture at {place} is a surface's, is imported, or");
            Obstacle::Passing(made_too_early(&object))
        })?;
        let aspect = std::mem::take(&mut descriptor.aspect);
        let format = texture.format().aspect_specific_format(aspect);
        let format = format.filter(|it| it.block_copy_size(None).is_some());
        let format =
            format.filter(|_| !texture.format().is_multi_planar_format()).ok_or_else(|| {
                let what = format!("a {:?} texture, which wgpu cannot copy", texture.format());
                cannot_hold(place, &what)
            })?;
        let is_it =
            |source: &TextureSource| (&source.texture, source.aspect) == (&wrapped.real, aspect);
        let index = self.textures.iter().position(is_it).unwrap_or_else(|| {
            let source = TextureSource { texture: wrapped.real.clone(), aspect, may_change: false };
            self.textures.push(source);
            self.snapshot.textures.push(Texture {
                label: wrapped.label.as_deref().unwrap_or_default().into(),
                format,
                dimension: texture.dimension(),
                size: texture.size(),
                mip_level_count: texture.mip_level_count(),
                contents: Contents::default(),
            });
            self.textures.len() - 1
        });
        self.textures[index].may_change |=
            !is_read_only && wrapped.usage.contains(wgpu::TextureUsages::STORAGE_BINDING);
        Ok(Resource::View { texture: index, descriptor })
    }

    /// Joins the overlapping ranges of each buffer, and makes each binding's offset relative to the
    /// start of its joined range.
    fn merge_buffers(&mut self) -> Result<(), Obstacle> {
        let bound = std::mem::take(&mut self.buffers);
        let resources = self.snapshot.bindings.iter_mut().flat_map(|it| &mut it.resources);
        for resource in resources {
            let Resource::Buffer { buffer: index, offset, .. } = resource else { continue };
            let buffer = &bound[*index].buffer;
            let namesakes = || bound.iter().filter(|other| other.buffer == *buffer);
            let mut range = joined(&bound[*index].range, namesakes().map(|it| it.range.clone()));
            // Only a uniform binding can end inside a word.
            range.end = range.end.next_multiple_of(4);
            if range.is_empty() || range.end > buffer.size() {
                let problem = "it binds a buffer whose size is 0 or no multiple of 4 bytes";
                return Err(Obstacle::Passing(problem.into()));
            }
            let may_change = bound[*index].may_change;
            *offset -= range.start;
            let is_it = |source: &BufferSource| (&source.buffer, &source.range) == (buffer, &range);
            *index = self.buffers.iter().position(is_it).unwrap_or_else(|| {
                self.buffers.push(BufferSource { buffer: buffer.clone(), range, may_change });
                self.buffers.len() - 1
            });
            self.buffers[*index].may_change |= may_change;
        }
        Ok(())
    }
}

/// `range` together with all of `others` that overlap it, directly or through one another.
fn joined(range: &Range<u64>, others: impl Iterator<Item = Range<u64>>) -> Range<u64> {
    let mut others: Vec<_> = others.collect();
    sort_by_number(&mut others, &|other| other.start.into());
    let mut run = 0..0;
    for other in others {
        if other.start < run.end {
            run.end = run.end.max(other.end);
        } else if run.contains(&range.start) {
            break;
        } else {
            run = other;
        }
    }
    if run.contains(&range.start) { run } else { range.clone() }
}

/// The entries of a layout as a snapshot stores them: only those for the compute stage, and without
/// dynamic offsets.
fn replayable(entries: &[wgpu::BindGroupLayoutEntry]) -> Vec<wgpu::BindGroupLayoutEntry> {
    let mut entries: Vec<_> = entries.iter().copied().filter(is_for_compute).collect();
    for entry in &mut entries {
        entry.visibility = wgpu::ShaderStages::COMPUTE;
        if let BindingType::Buffer { has_dynamic_offset, .. } = &mut entry.ty {
            *has_dynamic_offset = false;
        }
    }
    entries
}

fn cannot_hold(place: &str, what: &str) -> Obstacle {
    Obstacle::Lasting(format!("no snapshot can hold what it has at {place}: {what}"))
}

fn within_limit(size: u64) -> Result<(), Obstacle> {
    if size <= MAX_BYTES {
        return Ok(());
    }
    let (size, limit) = (bytes(size), bytes(MAX_BYTES));
    Err(Obstacle::Lasting(format!(
        "it binds {size}, and a snapshot holds at most {limit}; run it on a smaller input"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_joined_through_others_but_not_with_their_neighbours() {
        let all = [512..1024, 0..256, 256..768, 1000..1100, 2048..2052, 520..524];
        let joined = all.each_ref().map(|range| joined(range, all.iter().cloned()));
        assert_eq!(joined, [256..1100, 0..256, 256..1100, 256..1100, 2048..2052, 256..1100]);
    }

    #[test]
    fn the_limit_is_stated_with_a_remedy() {
        assert!(within_limit(MAX_BYTES).is_ok());
        let Err(Obstacle::Lasting(problem)) = within_limit(20 << 30) else { panic!() };
        assert!(problem.contains("20.0 GiB") && problem.contains("at most 16.0 GiB"), "{problem}");
    }
}

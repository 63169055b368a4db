//! The watched render pass, which forwards each command and reports it to its [`Rendering`].

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::buffer::real;
use super::encoding::Encoding;
use super::forward::{debug_as_name, forward_draws, forward_to};
use super::render_parts::PassState;
use super::rendering::Rendering;
use super::reused::{Reused, Spare};
use crate::platform::versions::BindingSize;
use crate::record::pipeline::Draws;
use crate::wgpu::{self, custom::*};

pub(crate) struct RenderPass(Reused<Rendering>);

debug_as_name!(RenderPass);

impl RenderPass {
    #[inline]
    pub(super) fn begin(
        encoding: &Arc<Mutex<Encoding>>,
        descriptor: &wgpu::RenderPassDescriptor<'_>,
    ) -> Self {
        thread_local!(static SPARE: Spare<Rendering> = const { Spare::new(None) });
        let mut this = Self(Reused::new(&SPARE, || Rendering::new(encoding)));
        this.0.open(descriptor);
        this
    }

    #[inline]
    fn real(&mut self) -> &mut dyn RenderPassInterface {
        self.0.real()
    }

    /// Records `draws`, and returns the real pass to encode them on.
    #[inline(always)]
    fn drawing(&mut self, draws: Draws) -> &mut dyn RenderPassInterface {
        self.0.note_draws(draws);
        #[cfg(feature = "counts")]
        if let Some(counting) = self.0.counting_pass() {
            counting.before_work(draws.count.max(1), None);
        }
        self.real()
    }

    fn execute(&mut self, bundles: &[&DispatchRenderBundle]) {
        bundles.iter().for_each(|bundle| self.0.note_bundle(bundle));
        self.0.parts.iter_mut().for_each(|parts| parts.forget_bindings());
        #[cfg(feature = "counts")]
        if let Some(counting) = self.0.counting_pass() {
            return counting.execute_bundles(bundles, &super::rendering::UNSEEN_BUNDLE);
        }
        self.real().execute_bundles(&mut bundles.iter().copied());
    }
}

impl Drop for RenderPass {
    #[inline]
    fn drop(&mut self) {
        self.0.close();
    }
}

/// Writes the methods that set a piece of state, which each part of a split pass must set again. A
/// borrowed argument is followed by `=> [real, own, lend]`: `real` unwraps it, `own` makes an owned
/// copy, and `lend` borrows the argument back from that copy.
macro_rules! forward_state {
    ($($(#[$meta:meta])* fn $name:ident($($arg:ident: $ty:ty $(=> [$real:expr, $own:expr, $lend:expr])?),*) = $state:expr;)*) => {$(
        $(#[$meta])*
        fn $name(&mut self, $($arg: $ty),*) {
            $($(let $arg = $real($arg);)?)*
            if let Some(parts) = &mut self.0.parts {
                $($(let $arg = $own($arg);)?)*
                let set = move |pass: &mut dyn RenderPassInterface| pass.$name($(forward_state!(@lend $arg $($lend)?)),*);
                parts.set($state, set);
            }
            self.real().$name($($arg),*);
        }
    )*};
    (@lend $arg:ident) => { $arg };
    (@lend $arg:ident $lend:expr) => { $lend(&$arg) };
}

impl RenderPassInterface for RenderPass {
    fn set_pipeline(&mut self, pipeline: &DispatchRenderPipeline) {
        self.0.note_pipeline(pipeline);
        #[cfg(feature = "counts")]
        if let Some(counting) = self.0.counting_pass() {
            return counting.set_pipeline(pipeline);
        }
        self.real().set_pipeline(pipeline);
    }

    fn set_bind_group(&mut self, index: u32, group: Option<&DispatchBindGroup>, offsets: &[u32]) {
        self.0
            .parts
            .iter_mut()
            .for_each(|parts| parts.replay.set_bind_group(index, group, offsets));
        #[cfg(feature = "counts")]
        if let Some(counting) = self.0.counting_pass() {
            counting.bindings.note_bind_group(index, group, offsets);
        }
        self.real().set_bind_group(index, group, offsets);
    }

    fn set_immediates(&mut self, offset: u32, data: &[u8]) {
        self.0.parts.iter_mut().for_each(|parts| parts.replay.set_immediates(offset, data));
        #[cfg(feature = "counts")]
        if let Some(counting) = self.0.counting_pass() {
            counting.bindings.note_immediates(offset, data);
        }
        self.real().set_immediates(offset, data);
    }

    fn set_stencil_reference(&mut self, reference: u32) {
        self.0.parts.iter_mut().for_each(|parts| parts.set_stencil_reference(reference));
        self.real().set_stencil_reference(reference);
    }

    fn push_debug_group(&mut self, label: &str) {
        self.0.parts.iter_mut().for_each(|parts| parts.replay.groups.push(label.into()));
        self.0.pass.push_group(label);
        self.real().push_debug_group(label);
    }

    fn pop_debug_group(&mut self) {
        self.0.parts.iter_mut().for_each(|parts| drop(parts.replay.groups.pop()));
        self.0.pass.pop_group();
        self.real().pop_debug_group();
    }

    fn execute_bundles(&mut self, bundles: &mut dyn Iterator<Item = &DispatchRenderBundle>) {
        let bundles = Vec::from_iter(bundles);
        if bundles.is_empty() {
            // This leaves wgpu's state as it is, so our copy of the state must stay too.
            self.real().execute_bundles(&mut std::iter::empty());
        } else if self.0.divides_bundles() {
            bundles.chunks(1).for_each(|bundle| self.execute(bundle));
        } else {
            self.execute(&bundles);
        }
    }

    fn begin_occlusion_query(&mut self, index: u32) {
        self.0.has_occlusion_query = true;
        self.real().begin_occlusion_query(index);
    }

    fn end_occlusion_query(&mut self) {
        self.0.has_occlusion_query = false;
        self.real().end_occlusion_query();
    }

    fn begin_pipeline_statistics_query(&mut self, set: &DispatchQuerySet, index: u32) {
        self.0.close_statistics();
        self.0.has_statistics_query = true;
        self.real().begin_pipeline_statistics_query(set, index);
    }

    fn end_pipeline_statistics_query(&mut self) {
        self.0.close_statistics();
        self.0.has_statistics_query = false;
        self.real().end_pipeline_statistics_query();
    }

    forward_state! {
        fn set_index_buffer(
            buffer: &DispatchBuffer => [real, Clone::clone, std::convert::identity],
            format: wgpu::IndexFormat, offset: u64, size: BindingSize
        ) = PassState::IndexBuffer;
        #[cfg(wgpu_29)]
        fn set_vertex_buffer(
            slot: u32, buffer: &DispatchBuffer => [real, Clone::clone, std::convert::identity],
            offset: u64, size: BindingSize
        ) = PassState::VertexBuffer(slot);
        #[cfg(not(wgpu_29))]
        fn set_vertex_buffer(
            slot: u32, buffer: Option<&DispatchBuffer> => [super::buffer::real_if_any, Option::<&DispatchBuffer>::cloned, Option::as_ref],
            offset: u64, size: BindingSize
        ) = PassState::VertexBuffer(slot);
        fn set_blend_constant(color: wgpu::Color) = PassState::BlendConstant;
        fn set_scissor_rect(x: u32, y: u32, width: u32, height: u32) = PassState::ScissorRect;
        fn set_viewport(x: f32, y: f32, width: f32, height: f32, min_depth: f32, max_depth: f32) = PassState::Viewport;
    }

    forward_to! { real:
        fn insert_debug_marker(label: &str);
        fn write_timestamp(set: &DispatchQuerySet, index: u32);
    }

    forward_draws! {
        fn draw(vertices: Range<u32>, instances: Range<u32>) = Draws::direct(&vertices, &instances);
        fn draw_indexed(indices: Range<u32>, base_vertex: i32, instances: Range<u32>) = Draws::direct(&indices, &instances);
        fn draw_mesh_tasks(x: u32, y: u32, z: u32) = Draws::MESHES;
        fn draw_indirect(buffer: &DispatchBuffer => real, offset: u64) = Draws::indirect(1);
        fn draw_indexed_indirect(buffer: &DispatchBuffer => real, offset: u64) = Draws::indirect(1);
        fn draw_mesh_tasks_indirect(buffer: &DispatchBuffer => real, offset: u64) = Draws::indirect(1);
        fn multi_draw_indirect(buffer: &DispatchBuffer => real, offset: u64, count: u32) = Draws::indirect(count);
        fn multi_draw_indexed_indirect(buffer: &DispatchBuffer => real, offset: u64, count: u32) = Draws::indirect(count);
        fn multi_draw_mesh_tasks_indirect(buffer: &DispatchBuffer => real, offset: u64, count: u32) = Draws::indirect(count);
        fn multi_draw_indirect_count(
            buffer: &DispatchBuffer => real, offset: u64, counts: &DispatchBuffer => real, count_offset: u64, most: u32
        ) = Draws::UNKNOWN;
        fn multi_draw_indexed_indirect_count(
            buffer: &DispatchBuffer => real, offset: u64, counts: &DispatchBuffer => real, count_offset: u64, most: u32
        ) = Draws::UNKNOWN;
        fn multi_draw_mesh_tasks_indirect_count(
            buffer: &DispatchBuffer => real, offset: u64, counts: &DispatchBuffer => real, count_offset: u64, most: u32
        ) = Draws::UNKNOWN;
    }
}

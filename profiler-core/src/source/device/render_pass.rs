//! Watched render and ray tracing passes, whose work is divided among the calls inside them.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::buffer::real;
#[cfg(not(wgpu_29))]
use super::buffer::real_if_any;
use super::encoding::Encoding;
use super::forward::{debug_as_name, forward_to};
use super::pass::{Description, Pass};
use super::reused::{Reused, Spare};
use super::segments::Cut;
use crate::platform::versions::BindingSize;
use crate::record::batch::pass_name;
use crate::record::slots::Stamp;
use crate::wgpu::{self, custom::*};

pub(crate) struct RenderPass(Reused<Rendering>);

struct Rendering {
    /// `None` only until it has begun.
    inner: Option<DispatchRenderPass>,
    pass: Pass,
}

debug_as_name!(RenderPass);

impl RenderPass {
    #[inline]
    pub(super) fn begin(
        encoding: &Arc<Mutex<Encoding>>,
        descriptor: &wgpu::RenderPassDescriptor<'_>,
    ) -> Self {
        let description = Description {
            name: pass_name(descriptor.label, "render pass"),
            is_render: true,
            takes_timestamps: descriptor.timestamp_writes.is_none(),
            is_multiview: descriptor.multiview_mask.is_some(),
        };
        thread_local!(static SPARE: Spare<Rendering> = const { Spare::new(None) });
        let mut this =
            Self(Reused::new(&SPARE, || Rendering { inner: None, pass: Pass::new(encoding) }));
        let Rendering { inner, pass } = &mut *this.0;
        pass.begin(description, |encoding, stamps| {
            inner.get_or_insert_with(|| match stamps {
                Some(stamps) => encoding.inner.begin_render_pass(&wgpu::RenderPassDescriptor {
                    timestamp_writes: Some(stamps.render()),
                    ..descriptor.clone()
                }),
                None => encoding.inner.begin_render_pass(descriptor),
            });
        });
        this
    }

    #[inline]
    fn real(&mut self) -> &mut dyn RenderPassInterface {
        &mut **self.0.inner.as_mut().expect("it has begun")
    }

    /// The real pass, ready for a draw.
    #[inline]
    fn drawing(&mut self) -> &mut dyn RenderPassInterface {
        if let Some(Cut::Stamp(stamp)) =
            self.0.pass.segments.as_mut().and_then(|segments| segments.before_work(false))
        {
            self.0.stamp(&stamp);
        }
        self.real()
    }
}

impl Rendering {
    #[inline(never)]
    fn stamp(&mut self, stamp: &Stamp) {
        if let Some(((set, index), real)) = self.pass.query(stamp).zip(self.inner.as_mut()) {
            real.write_timestamp(&set, index);
        }
    }
}

impl Drop for RenderPass {
    #[inline]
    fn drop(&mut self) {
        let last = self.0.pass.segments.as_mut().and_then(|segments| segments.end(None));
        last.iter().for_each(|stamp| self.0.stamp(stamp));
    }
}

impl RenderPassInterface for RenderPass {
    forward_to! { real:
        fn set_pipeline(pipeline: &DispatchRenderPipeline);
        fn set_bind_group(index: u32, group: Option<&DispatchBindGroup>, offsets: &[u32]);
        fn set_index_buffer(buffer: &DispatchBuffer => real, format: wgpu::IndexFormat, offset: u64, size: BindingSize);
        #[cfg(wgpu_29)]
        fn set_vertex_buffer(slot: u32, buffer: &DispatchBuffer => real, offset: u64, size: BindingSize);
        #[cfg(not(wgpu_29))]
        fn set_vertex_buffer(slot: u32, buffer: Option<&DispatchBuffer> => real_if_any, offset: u64, size: BindingSize);
        fn set_immediates(offset: u32, data: &[u8]);
        fn set_blend_constant(color: wgpu::Color);
        fn set_scissor_rect(x: u32, y: u32, width: u32, height: u32);
        fn set_viewport(x: f32, y: f32, width: f32, height: f32, min_depth: f32, max_depth: f32);
        fn set_stencil_reference(reference: u32);
        fn insert_debug_marker(label: &str);
        fn push_debug_group(label: &str);
        fn pop_debug_group();
        fn write_timestamp(set: &DispatchQuerySet, index: u32);
        fn begin_occlusion_query(index: u32);
        fn end_occlusion_query();
        fn begin_pipeline_statistics_query(set: &DispatchQuerySet, index: u32);
        fn end_pipeline_statistics_query();
    }

    forward_to! { drawing:
        fn draw(vertices: Range<u32>, instances: Range<u32>);
        fn draw_indexed(indices: Range<u32>, base_vertex: i32, instances: Range<u32>);
        fn draw_mesh_tasks(x: u32, y: u32, z: u32);
        fn draw_indirect(buffer: &DispatchBuffer => real, offset: u64);
        fn draw_indexed_indirect(buffer: &DispatchBuffer => real, offset: u64);
        fn draw_mesh_tasks_indirect(buffer: &DispatchBuffer => real, offset: u64);
        fn multi_draw_indirect(buffer: &DispatchBuffer => real, offset: u64, count: u32);
        fn multi_draw_indexed_indirect(buffer: &DispatchBuffer => real, offset: u64, count: u32);
        fn multi_draw_mesh_tasks_indirect(buffer: &DispatchBuffer => real, offset: u64, count: u32);
        fn multi_draw_indirect_count(
            buffer: &DispatchBuffer => real, offset: u64, counts: &DispatchBuffer => real, count_offset: u64, most: u32
        );
        fn multi_draw_indexed_indirect_count(
            buffer: &DispatchBuffer => real, offset: u64, counts: &DispatchBuffer => real, count_offset: u64, most: u32
        );
        fn multi_draw_mesh_tasks_indirect_count(
            buffer: &DispatchBuffer => real, offset: u64, counts: &DispatchBuffer => real, count_offset: u64, most: u32
        );
        fn execute_bundles(bundles: &mut dyn Iterator<Item = &DispatchRenderBundle>);
    }
}

/// It has no `timestamp_writes` and no timestamps inside, so it is timed from the encoder.
#[cfg(wgpu_31)]
pub(super) struct RayTracingPass {
    inner: DispatchRayTracingPass,
    pass: Pass,
}

#[cfg(wgpu_31)]
const _: () = {
    debug_as_name!(RayTracingPass);

    impl RayTracingPass {
        pub fn begin(
            encoding: &Arc<Mutex<Encoding>>,
            descriptor: &wgpu::RayTracingPassDescriptor<'_>,
        ) -> Self {
            let name = pass_name(descriptor.label, "ray tracing pass");
            let description =
                Description { name, is_render: true, takes_timestamps: false, is_multiview: false };
            let mut pass = Pass::new(encoding);
            let inner = pass.begin(description, |encoding, _| {
                encoding.inner.begin_ray_tracing_pass(descriptor)
            });
            Self { inner, pass }
        }

        fn real(&mut self) -> &mut dyn RayTracingPassInterface {
            &mut *self.inner
        }
    }

    impl Drop for RayTracingPass {
        fn drop(&mut self) {
            self.pass.segments.as_mut().and_then(|segments| segments.end(None));
        }
    }

    impl RayTracingPassInterface for RayTracingPass {
        forward_to! { real:
            fn set_pipeline(pipeline: &DispatchRayTracingPipeline);
            fn set_bind_group(index: u32, group: Option<&DispatchBindGroup>, offsets: &[u32]);
            fn set_immediates(offset: u32, data: &[u8]);
            fn insert_debug_marker(label: &str);
            fn push_debug_group(label: &str);
            fn pop_debug_group();
            fn trace_rays(x: u32, y: u32, z: u32);
            fn trace_rays_indirect(buffer: &DispatchBuffer => real, offset: u64);
        }
    }
};

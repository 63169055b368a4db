//! Watched render and ray tracing passes, whose work is divided among the calls inside them.

use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex};

use super::buffer::real;
#[cfg(not(wgpu_29))]
use super::buffer::real_if_any;
#[cfg(feature = "counts")]
use super::counting::CountingPass;
use super::encoding::Encoding;
use super::forward::{debug_as_name, forward_draws, forward_to};
use super::pass::{Description, Pass};
use super::reused::{Reused, Spare};
use super::segments::Cut;
use super::watch::Watch;
use crate::SpanKind;
use crate::platform::versions::BindingSize;
use crate::record::batch::pass_name;
use crate::record::nudge::RENDER_NUDGES;
use crate::record::pipeline::{Draws, PipelineId, Uses};
use crate::record::slots::Stamp;
use crate::wgpu::{self, custom::*};

pub(crate) struct RenderPass(Reused<Rendering>);

struct Rendering {
    /// `None` only until it has begun.
    inner: Option<DispatchRenderPass>,
    pass: Pass,
    /// The device's tables. `None` if nothing in the pass is recorded.
    watch: Option<Arc<Watch>>,
    pipeline: Option<Arc<PipelineId>>,
    /// The queries that are left for nudges.
    nudges: Range<u32>,
}

debug_as_name!(RenderPass);

/// Stands for the pipelines of a render bundle whose encoder could not be watched.
static UNSEEN_BUNDLE: LazyLock<Arc<PipelineId>> = LazyLock::new(|| {
    let (name, constants) = ("render bundle".into(), Box::default());
    Arc::new(PipelineId {
        hash: 0,
        kind: SpanKind::Draw,
        name,
        constants,
        key: 0,
        metrics: Default::default(),
    })
});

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
        let mut this = Self(Reused::new(&SPARE, || Rendering {
            inner: None,
            pass: Pass::new(encoding),
            watch: None,
            pipeline: None,
            nudges: if description.is_multiview { 0..0 } else { RENDER_NUDGES },
        }));
        let Rendering { inner, pass, watch, .. } = &mut *this.0;
        pass.begin(description, |encoding, stamps| {
            *watch = encoding.link.as_ref().map(|_| encoding.watch.clone());
            inner.get_or_insert_with(|| match stamps {
                Some(stamps) => encoding.inner.begin_render_pass(&wgpu::RenderPassDescriptor {
                    timestamp_writes: Some(stamps.render()),
                    ..descriptor.clone()
                }),
                None => encoding.inner.begin_render_pass(descriptor),
            });
        });
        this.0.nudge();
        this
    }

    #[inline]
    fn real(&mut self) -> &mut dyn RenderPassInterface {
        &mut **self.0.inner.as_mut().expect("it has begun")
    }

    /// The real pass, ready for these draws.
    #[inline(always)]
    fn drawing(&mut self, draws: Draws) -> &mut dyn RenderPassInterface {
        let this = &mut *self.0;
        this.before_work();
        if let Some((segments, pipeline)) = this.pass.segments.as_mut().zip(this.pipeline.as_ref())
        {
            segments.count(pipeline, Uses::Draws(draws));
        }
        #[cfg(feature = "counts")]
        if let Some(counting) = self.0.counting_pass() {
            counting.before_work(draws.count.max(1), None);
        }
        self.real()
    }
}

impl Rendering {
    #[cfg(feature = "counts")]
    #[inline]
    fn counting_pass(&mut self) -> Option<CountingPass<'_, DispatchRenderPass>> {
        CountingPass::of(&mut self.pass, self.inner.as_mut())
    }

    #[inline(always)]
    fn before_work(&mut self) {
        let cut = self.pass.segments.as_mut().and_then(|segments| segments.before_work(false));
        if let Some(Cut::Stamp(stamp)) = cut {
            self.stamp(&stamp);
        }
    }

    fn count_bundle(&mut self, bundle: &DispatchRenderBundle) -> Option<()> {
        let runs = self.watch.as_ref()?.bundles.get(bundle);
        let segments = self.pass.segments.as_mut()?;
        let unseen = [(UNSEEN_BUNDLE.clone(), Draws::UNKNOWN)];
        for (pipeline, draws) in runs.as_deref().unwrap_or(&unseen) {
            segments.count(pipeline, Uses::Draws(*draws));
        }
        Some(())
    }

    #[inline(never)]
    fn stamp(&mut self, stamp: &Stamp) {
        if let Some(((set, index), real)) = self.pass.query(stamp).zip(self.inner.as_mut()) {
            real.write_timestamp(&set, index);
        }
        self.nudge();
    }

    #[inline]
    fn nudge(&mut self) {
        if let Some((set, real)) = self.pass.nudges.as_ref().zip(self.inner.as_mut()) {
            self.nudges.next().into_iter().for_each(|index| real.write_timestamp(set, index));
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
    fn set_pipeline(&mut self, pipeline: &DispatchRenderPipeline) {
        if let Some(watch) = &self.0.watch {
            self.0.pipeline = watch.render_pipelines.get(pipeline);
        }
        #[cfg(feature = "counts")]
        if let Some(counting) = self.0.counting_pass() {
            return counting.set_pipeline(pipeline);
        }
        self.real().set_pipeline(pipeline);
    }

    fn set_bind_group(&mut self, index: u32, group: Option<&DispatchBindGroup>, offsets: &[u32]) {
        #[cfg(feature = "counts")]
        if let Some(counting) = self.0.counting_pass() {
            counting.bindings.note_bind_group(index, group, offsets);
        }
        self.real().set_bind_group(index, group, offsets);
    }

    fn set_immediates(&mut self, offset: u32, data: &[u8]) {
        #[cfg(feature = "counts")]
        if let Some(counting) = self.0.counting_pass() {
            counting.bindings.note_immediates(offset, data);
        }
        self.real().set_immediates(offset, data);
    }

    fn push_debug_group(&mut self, label: &str) {
        self.0.pass.push_group(label);
        self.real().push_debug_group(label);
    }

    fn pop_debug_group(&mut self) {
        self.0.pass.pop_group();
        self.real().pop_debug_group();
    }

    fn execute_bundles(&mut self, bundles: &mut dyn Iterator<Item = &DispatchRenderBundle>) {
        let bundles = Vec::from_iter(bundles);
        self.0.before_work();
        bundles.iter().for_each(|bundle| _ = self.0.count_bundle(bundle));
        self.0.pipeline = None;
        #[cfg(feature = "counts")]
        if let Some(counting) = self.0.counting_pass() {
            return counting.execute_bundles(&bundles, &UNSEEN_BUNDLE);
        }
        self.real().execute_bundles(&mut bundles.into_iter());
    }

    forward_to! { real:
        fn set_index_buffer(buffer: &DispatchBuffer => real, format: wgpu::IndexFormat, offset: u64, size: BindingSize);
        #[cfg(wgpu_29)]
        fn set_vertex_buffer(slot: u32, buffer: &DispatchBuffer => real, offset: u64, size: BindingSize);
        #[cfg(not(wgpu_29))]
        fn set_vertex_buffer(slot: u32, buffer: Option<&DispatchBuffer> => real_if_any, offset: u64, size: BindingSize);
        fn set_blend_constant(color: wgpu::Color);
        fn set_scissor_rect(x: u32, y: u32, width: u32, height: u32);
        fn set_viewport(x: f32, y: f32, width: f32, height: f32, min_depth: f32, max_depth: f32);
        fn set_stencil_reference(reference: u32);
        fn insert_debug_marker(label: &str);
        fn write_timestamp(set: &DispatchQuerySet, index: u32);
        fn begin_occlusion_query(index: u32);
        fn end_occlusion_query();
        fn begin_pipeline_statistics_query(set: &DispatchQuerySet, index: u32);
        fn end_pipeline_statistics_query();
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
            #[cfg(feature = "counts")]
            super::counting::report_ray_tracing(&mut pass);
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

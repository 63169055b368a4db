//! The watched encoder of a render bundle, which notes the bundle's draws by pipeline.
//!
//! wgpu 29 cannot finish a custom bundle encoder, and in the browser a wrapper cannot finish the real
//! one. So in those builds a bundle's draws are unknown.
#![cfg(not(any(wgpu_29, target_family = "wasm")))]

use std::ops::Range;
use std::sync::Arc;

use super::buffer::{real, real_if_any};
use super::forward::{debug_as_name, forward_draws, forward_to};
use super::watch::Watch;
use crate::platform::versions::BindingSize;
use crate::record::pipeline::{Draws, PipelineId};
use crate::wgpu::{self, RenderBundleDescriptor as Descriptor, custom::*};

pub(super) struct BundleEncoder {
    inner: Box<dyn RenderBundleEncoderInterface>,
    watch: Arc<Watch>,
    /// Each pipeline that was set, with the draws that followed it.
    runs: Vec<(Arc<PipelineId>, Draws)>,
}

debug_as_name!(BundleEncoder);

impl BundleEncoder {
    pub fn new(
        real: DispatchRenderBundleEncoder,
        _descriptor: &wgpu::RenderBundleEncoderDescriptor<'_>,
        watch: Arc<Watch>,
    ) -> Self {
        #[cfg(feature = "counts")]
        if let Some(counter) = watch.counter.get() {
            let inner = Box::new(super::counting::ScriptEncoder::new(counter, _descriptor, real));
            return Self { inner, watch, runs: Vec::new() };
        }
        let DispatchRenderBundleEncoder::Core(real) = real else {
            unreachable!("a watched instance wraps one of wgpu's own")
        };
        Self { inner: Box::new(real), watch, runs: Vec::new() }
    }

    fn real(&mut self) -> &mut dyn RenderBundleEncoderInterface {
        &mut *self.inner
    }

    /// Adds `draws` to the current run, and returns the real encoder to encode them on.
    fn drawing(&mut self, draws: Draws) -> &mut dyn RenderBundleEncoderInterface {
        if let Some((_, sum)) = self.runs.last_mut() {
            sum.add(draws);
        }
        self.real()
    }
}

impl RenderBundleEncoderInterface for BundleEncoder {
    fn finish(mut self, descriptor: &Descriptor<'_>) -> DispatchRenderBundle {
        let bundle = self.inner.finish_boxed(descriptor);
        self.runs.retain(|(_, draws)| *draws != Draws::default());
        self.watch.bundles.insert(&bundle, self.runs.into());
        bundle
    }

    fn finish_boxed(self: Box<Self>, descriptor: &Descriptor<'_>) -> DispatchRenderBundle {
        self.finish(descriptor)
    }

    fn set_pipeline(&mut self, pipeline: &DispatchRenderPipeline) {
        let known = self.watch.render_pipelines.get(pipeline);
        self.runs.extend(known.map(|known| (known.id, Draws::default())));
        self.real().set_pipeline(pipeline);
    }

    forward_draws! {
        fn draw(vertices: Range<u32>, instances: Range<u32>) = Draws::direct(&vertices, &instances);
        fn draw_indexed(indices: Range<u32>, base_vertex: i32, instances: Range<u32>) = Draws::direct(&indices, &instances);
        fn draw_indirect(buffer: &DispatchBuffer => real, offset: u64) = Draws::indirect(1);
        fn draw_indexed_indirect(buffer: &DispatchBuffer => real, offset: u64) = Draws::indirect(1);
    }

    forward_to! { real:
        fn set_bind_group(index: u32, group: Option<&DispatchBindGroup>, offsets: &[u32]);
        fn set_index_buffer(buffer: &DispatchBuffer => real, format: wgpu::IndexFormat, offset: u64, size: BindingSize);
        fn set_vertex_buffer(slot: u32, buffer: Option<&DispatchBuffer> => real_if_any, offset: u64, size: BindingSize);
        fn set_immediates(offset: u32, data: &[u8]);
        #[cfg(wgpu_31)]
        fn insert_debug_marker(label: &str);
        #[cfg(wgpu_31)]
        fn push_debug_group(label: &str);
        #[cfg(wgpu_31)]
        fn pop_debug_group();
    }
}

//! Makes a render pipeline's automatic layout explicit, where such pipelines cannot be wrapped.
//!
//! Without a wrapper, the program gets its bind group layouts from the real pipeline, yet its bind
//! groups must fit the twin too. wgpu allows that only with an explicit layout.

use super::counter::{Counter, KnownLayout, LABEL};
use crate::platform::clock;
use crate::wgpu::{self, custom::*};

impl Counter {
    /// The same pipeline as `original`, with the layout that wgpu derived for it made explicit.
    pub(super) fn with_derived_layout(
        &self,
        descriptor: &wgpu::RenderPipelineDescriptor<'_>,
        original: &DispatchRenderPipeline,
    ) -> Result<(DispatchRenderPipeline, KnownLayout), String> {
        self.attempt(|| original.get_bind_group_layout(0))
            .map_err(|_| "wgpu refused the pipeline")?;
        let groups = self.derive(descriptor).ok_or("its layout could not be derived")?;
        self.attempt(|| {
            let groups = Vec::from_iter(groups.iter().map(|entries| {
                let descriptor = wgpu::BindGroupLayoutDescriptor { label: None, entries };
                (!entries.is_empty()).then(|| self.device.create_bind_group_layout(&descriptor))
            }));
            // wgpu 29 gives an automatic layout no immediates.
            let layout = self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label: LABEL,
                bind_group_layouts: &Vec::from_iter(groups.iter().map(Option::as_ref)),
                immediate_size: 0,
            });
            let explicit =
                wgpu::RenderPipelineDescriptor { layout: Some(&layout), ..descriptor.clone() };
            let layout = KnownLayout { serial: clock::unique_id(), groups, immediate_size: 0 };
            (self.real.create_render_pipeline(&explicit), layout)
        })
    }

    /// The entries of each bind group layout, as wgpu's own code derives them.
    #[cfg(all(wgpu_29, not(target_family = "wasm")))]
    fn derive(
        &self,
        descriptor: &wgpu::RenderPipelineDescriptor<'_>,
    ) -> Option<Vec<Vec<wgpu::BindGroupLayoutEntry>>> {
        use wgpu::wgc::validation::{
            BindingLayoutSource, Interface, ShaderStageForValidation as Stage,
        };

        let limits = self.real.limits();
        let vertex =
            Stage::Vertex { topology: descriptor.primitive.topology, compare_function: None };
        let vertex = (vertex, descriptor.vertex.module, descriptor.vertex.entry_point);
        let fragment = descriptor.fragment.as_ref().map(|state| {
            let stage = Stage::Fragment { dual_source_blending: false, has_depth_attachment: true };
            (stage, state.module, state.entry_point)
        });
        let mut derived = BindingLayoutSource::new_derived(&limits);
        for (stage, module, entry) in [vertex].into_iter().chain(fragment) {
            let module = self.modules.get(module)??;
            let shader = module.shader.as_ref().ok()?;
            let interface = Interface::new(&shader.module, &shader.info, limits.clone());
            let entry = interface.finalize_entry_point_name(stage.to_naga(), entry).ok()?;
            // `check_stage` fails because it is given no stage inputs, but it has derived the bindings
            // by then.
            let (mut sizes, inputs) = Default::default();
            let _ = interface.check_stage(&mut derived, &mut sizes, &entry, stage, inputs);
        }
        let BindingLayoutSource::Derived(groups) = derived else { return None };
        let mut groups =
            Vec::from_iter(groups.iter().map(|group| Vec::from_iter(group.values().copied())));
        while groups.pop_if(|group| group.is_empty()).is_some() {}
        Some(groups)
    }

    #[cfg(not(all(wgpu_29, not(target_family = "wasm"))))]
    fn derive(
        &self,
        _: &wgpu::RenderPipelineDescriptor<'_>,
    ) -> Option<Vec<Vec<wgpu::BindGroupLayoutEntry>>> {
        None
    }
}

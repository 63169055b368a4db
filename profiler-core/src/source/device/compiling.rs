//! How a watched device makes shader modules and pipelines, and what it keeps of them.

use std::sync::Arc;

use super::objects::{Device, Role};
use super::pipeline::ComputePipeline;
use super::shaders::{KnownShader, StageDescriptor, hash};
use super::watch::{KnownRenderPipeline, Subject};
use crate::record::pipeline::PipelineId;
use crate::timeline::HostKind;
use crate::wgpu::{self, custom::*};

impl Device {
    pub(super) fn compile_shader(
        &self,
        descriptor: wgpu::ShaderModuleDescriptor<'_>,
        checks: wgpu::ShaderRuntimeChecks,
    ) -> DispatchShaderModule {
        if let Role::Own(_) = self.role {
            return self.inner.create_shader_module(descriptor, checks);
        }
        #[cfg(feature = "counts")]
        let read = self.watch.counter.get().map(|it| (it, it.read_module(&descriptor, checks)));
        let module = self.shader(KnownShader::new(&descriptor), || {
            let create = |descriptor| self.inner.create_shader_module(descriptor, checks);
            self.watch.snapshots.shader(descriptor, checks, create)
        });
        #[cfg(feature = "counts")]
        read.into_iter().for_each(|(counter, read)| counter.note_module(&module, Some(read)));
        module
    }

    pub(super) fn compile_compute_pipeline(
        &self,
        descriptor: &wgpu::ComputePipelineDescriptor<'_>,
    ) -> DispatchComputePipeline {
        let wgpu::ComputePipelineDescriptor { module, entry_point: entry, .. } = *descriptor;
        let stage = StageDescriptor {
            stage: "compute",
            module,
            entry,
            options: &descriptor.compilation_options,
        };
        let stages = [Some(stage)];
        let id = self.watch.shaders.identify(descriptor.label, &stages);
        let create = || self.inner.create_compute_pipeline(descriptor);
        let inner = self.pipeline(Some(id.name.clone()), id.key, create);
        let inner = self.watch.snapshots.noting(inner, |known, it| known.pipeline(it, descriptor));
        #[cfg(feature = "counts")]
        let inner = match self.watch.counter.get() {
            Some(counter) => counter.compute_pipeline(&id, descriptor, &stages, inner),
            None => inner,
        };
        DispatchComputePipeline::custom(ComputePipeline { inner, id })
    }

    pub(super) fn compile_render_pipeline(
        &self,
        descriptor: &wgpu::RenderPipelineDescriptor<'_>,
    ) -> DispatchRenderPipeline {
        let wgpu::RenderPipelineDescriptor { vertex, fragment, .. } = descriptor;
        let (module, entry, options) =
            (vertex.module, vertex.entry_point, &vertex.compilation_options);
        let first = StageDescriptor { stage: "vertex", module, entry, options };
        let stages = [Some(first), fragment.as_ref().map(fragment_stage)];
        let id = self.watch.shaders.identify(descriptor.label, &stages);
        let targets = fragment.as_ref().map(|fragment| fragment.targets);
        let state = (descriptor.primitive, &descriptor.depth_stencil, descriptor.multisample);
        let key = hash((id.key, vertex.buffers, targets, state));
        let known = describe(&id, &descriptor.depth_stencil, fragment);
        let create = || self.inner.create_render_pipeline(descriptor);
        #[cfg(feature = "counts")]
        if let Some(counter) = self.watch.counter.get() {
            let create = || counter.render_pipeline(&id, descriptor, &stages, create());
            return self.render_pipeline(known, key, create);
        }
        self.render_pipeline(known, key, create)
    }

    pub(super) fn compile_mesh_pipeline(
        &self,
        descriptor: &wgpu::MeshPipelineDescriptor<'_>,
    ) -> DispatchRenderPipeline {
        let wgpu::MeshPipelineDescriptor { task, mesh, fragment, .. } = descriptor;
        let task = task.as_ref().map(|task| {
            let (module, entry, options) =
                (task.module, task.entry_point, &task.compilation_options);
            StageDescriptor { stage: "task", module, entry, options }
        });
        let (module, entry, options) = (mesh.module, mesh.entry_point, &mesh.compilation_options);
        let mesh = StageDescriptor { stage: "mesh", module, entry, options };
        let stages = [task, Some(mesh), fragment.as_ref().map(fragment_stage)];
        let id = self.watch.shaders.identify(descriptor.label, &stages);
        let known = describe(&id, &descriptor.depth_stencil, fragment);
        let create = || self.inner.create_mesh_pipeline(descriptor);
        #[cfg(feature = "counts")]
        if let Some(counter) = self.watch.counter.get() {
            let create = || counter.mesh_pipeline(&id, descriptor, &stages, create());
            return self.render_pipeline(known, 0, create);
        }
        self.render_pipeline(known, 0, create)
    }

    /// Runs `create`, records it as a host call, and enters the new module in the device's tables.
    pub(super) fn shader(
        &self,
        shader: KnownShader,
        create: impl FnOnce() -> DispatchShaderModule,
    ) -> DispatchShaderModule {
        let subject = || Subject { label: shader.label.clone(), bytes: 0, key: shader.key };
        let module = self.watch.host_call(HostKind::Shader, subject, create);
        self.watch.shaders.modules.insert(&module, Arc::new(shader));
        #[cfg(feature = "counts")]
        self.watch.counter.get().into_iter().for_each(|it| it.note_module(&module, None));
        module
    }

    /// Runs `create`, and records it as a host call. `key` is equal for pipelines that compile to the
    /// same code, and 0 if that is unknown.
    pub(super) fn pipeline<R>(
        &self,
        name: Option<Arc<str>>,
        key: u64,
        create: impl FnOnce() -> R,
    ) -> R {
        self.watch.host_call(HostKind::Pipeline, || Subject { label: name, bytes: 0, key }, create)
    }

    fn render_pipeline(
        &self,
        known: KnownRenderPipeline,
        key: u64,
        create: impl FnOnce() -> DispatchRenderPipeline,
    ) -> DispatchRenderPipeline {
        let pipeline = self.pipeline(Some(known.id.name.clone()), key, create);
        self.watch.render_pipelines.insert(&pipeline, known);
        pipeline
    }
}

fn describe(
    id: &Arc<PipelineId>,
    depth_stencil: &Option<wgpu::DepthStencilState>,
    fragment: &Option<wgpu::FragmentState<'_>>,
) -> KnownRenderPipeline {
    let targets = fragment.iter().flat_map(|fragment| fragment.targets).flatten();
    let mut blends = targets.filter_map(|target| target.blend);
    let uses_pass_constants = depth_stencil.iter().any(|it| it.stencil.needs_ref_value())
        || blends.any(|blend| blend.color.uses_constant() || blend.alpha.uses_constant());
    KnownRenderPipeline { id: id.clone(), uses_pass_constants }
}

fn fragment_stage<'a>(state: &'a wgpu::FragmentState<'a>) -> StageDescriptor<'a> {
    let (module, entry, options) = (state.module, state.entry_point, &state.compilation_options);
    StageDescriptor { stage: "fragment", module, entry, options }
}

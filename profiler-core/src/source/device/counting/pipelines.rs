//! Makes the twin of each pipeline.

use std::borrow::Cow;
use std::sync::Arc;

use super::super::buffer::real_handle;
use super::super::objects::{Device, Lent, Role};
use super::super::shaders::StageDescriptor;
use super::counter::{Counter, KnownLayout, LABEL, Module, WRAPS_RENDER_PIPELINES};
use super::plan::{CounterGroup, CountingPlan, Room, StagePlan, Twin, parts, region_bytes};
use crate::platform::sync::lock;
use crate::record::counts::is_unrewritten;
use crate::record::pipeline::PipelineId;
use crate::shader::count::{Request, rewrite};
use crate::timeline::counts::{SourceText, Stage};
use crate::wgpu::{self, custom::*};

/// A compute or a render pipeline.
trait Pipeline: Clone {
    fn group_layout(&self, index: u32) -> DispatchBindGroupLayout;
}

impl Pipeline for DispatchComputePipeline {
    fn group_layout(&self, index: u32) -> DispatchBindGroupLayout {
        self.get_bind_group_layout(index)
    }
}

impl Pipeline for DispatchRenderPipeline {
    fn group_layout(&self, index: u32) -> DispatchBindGroupLayout {
        self.get_bind_group_layout(index)
    }
}

/// One stage of the program's pipeline.
struct ProgramStage<'a> {
    stage: Stage,
    descriptor: &'a StageDescriptor<'a>,
    module: Option<Arc<Module>>,
}

/// What differs between a twin's descriptor and its original's.
struct Changes<'a> {
    layout: Option<&'a wgpu::PipelineLayout>,
    /// For each stage, the module to use.
    modules: &'a [wgpu::ShaderModule],
}

/// The program's pipeline, with the facts that are needed to make a twin of any kind.
struct Original<'a, P> {
    id: &'a Arc<PipelineId>,
    pipeline: P,
    layout: Option<Arc<KnownLayout>>,
    sources: Vec<ProgramStage<'a>>,
    has_alpha_to_coverage: bool,
}

impl Counter {
    /// Returns the pipeline that the program gets in place of `pipeline`.
    pub(in crate::source::device) fn compute_pipeline(
        &self,
        id: &Arc<PipelineId>,
        descriptor: &wgpu::ComputePipelineDescriptor<'_>,
        stages: &[Option<StageDescriptor<'_>>],
        pipeline: DispatchComputePipeline,
    ) -> DispatchComputePipeline {
        if is_unrewritten() {
            return pipeline;
        }
        let original = self.original(id, pipeline, descriptor.layout, stages);
        DispatchComputePipeline::custom(self.twin(original, |Changes { layout, modules }| {
            self.real.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                layout,
                module: &modules[0],
                cache: None,
                ..descriptor.clone()
            })
        }))
    }

    /// Returns the pipeline that the program gets in place of `pipeline`.
    pub(in crate::source::device) fn render_pipeline(
        &self,
        id: &Arc<PipelineId>,
        descriptor: &wgpu::RenderPipelineDescriptor<'_>,
        stages: &[Option<StageDescriptor<'_>>],
        pipeline: DispatchRenderPipeline,
    ) -> DispatchRenderPipeline {
        let mut original = self.original(id, pipeline, descriptor.layout, stages);
        original.has_alpha_to_coverage = descriptor.multisample.alpha_to_coverage_enabled;
        if !WRAPS_RENDER_PIPELINES && descriptor.layout.is_none() {
            match self.with_derived_layout(descriptor, &original.pipeline) {
                Ok((pipeline, layout)) => {
                    (original.pipeline, original.layout) = (pipeline, Some(Arc::new(layout)));
                }
                Err(reason) => return self.hand_out(original.uncounted(&reason)),
            }
        }
        self.hand_out(self.twin(original, |Changes { layout, modules }| {
            let mut twin =
                wgpu::RenderPipelineDescriptor { layout, cache: None, ..descriptor.clone() };
            twin.vertex.module = &modules[0];
            twin.fragment.iter_mut().for_each(|fragment| fragment.module = &modules[1]);
            self.real.create_render_pipeline(&twin)
        }))
    }

    /// Returns the pipeline that the program gets in place of `pipeline`.
    pub(in crate::source::device) fn mesh_pipeline(
        &self,
        id: &Arc<PipelineId>,
        descriptor: &wgpu::MeshPipelineDescriptor<'_>,
        stages: &[Option<StageDescriptor<'_>>],
        pipeline: DispatchRenderPipeline,
    ) -> DispatchRenderPipeline {
        // `Stage` has no variant for the task stage, so it is not reported.
        let original = self.original(id, pipeline, descriptor.layout, &stages[1..]);
        self.hand_out(original.uncounted("mesh pipelines cannot be counted"))
    }

    /// Returns the pipeline that the program gets: `twin` as a wrapper, or else the original, with
    /// `twin` kept in `render_pipelines`.
    fn hand_out(&self, twin: Twin<DispatchRenderPipeline>) -> DispatchRenderPipeline {
        if WRAPS_RENDER_PIPELINES {
            return DispatchRenderPipeline::custom(twin);
        }
        let original = twin.original.clone();
        self.render_pipelines.insert(&original, Arc::new(twin));
        original
    }

    fn original<'a, P>(
        &self,
        id: &'a Arc<PipelineId>,
        pipeline: P,
        layout: Option<&wgpu::PipelineLayout>,
        stages: &'a [Option<StageDescriptor<'a>>],
    ) -> Original<'a, P> {
        let sources = stages.iter().flatten().map(|descriptor| ProgramStage {
            stage: match descriptor.stage {
                "compute" => Stage::Compute,
                "fragment" => Stage::Fragment,
                _ => Stage::Vertex,
            },
            descriptor,
            module: self.modules.get(descriptor.module).flatten(),
        });
        let layout = layout.and_then(|layout| self.layouts.get(layout));
        Original { id, pipeline, layout, sources: sources.collect(), has_alpha_to_coverage: false }
    }

    /// Rewrites the stages, and calls `create` to make the twin. If that fails, the original runs
    /// uncounted.
    fn twin<P: Pipeline>(
        &self,
        original: Original<'_, P>,
        create: impl FnOnce(Changes<'_>) -> P,
    ) -> Twin<P> {
        if self.attempt(|| original.pipeline.group_layout(0)).is_err() {
            return original.uncounted("wgpu refused the pipeline");
        }
        let Some(index) = original.free_group(self.real.limits().max_bind_groups) else {
            return original.uncounted("its layout leaves no bind group for the counters");
        };
        let (modules, stages): (Vec<_>, Vec<_>) = (0..original.sources.len())
            .map(|binding| self.rewrite_stage(&original, index, binding))
            .unzip();
        let bytes = region_bytes(&stages, Room::CountsOnly);
        if bytes == 0 {
            return original.into_twin(stages, None);
        }
        let made = self.attempt(|| {
            let explicit =
                original.layout.as_ref().map(|layout| self.widen(layout, index, &stages));
            let (layout, group_layout) = explicit.unzip();
            let running = create(Changes { layout: layout.as_ref(), modules: &modules });
            let layout = group_layout.unwrap_or_else(|| self.lend(running.group_layout(index)));
            let sink =
                self.bind_region(&layout, parts(&stages, Room::CountsOnly), &self.sink(bytes), 0);
            (running, CounterGroup { index, layout, sink })
        });
        match made {
            Ok(counting) => original.into_twin(stages, Some(counting)),
            Err(reason) => original.uncounted(&reason),
        }
    }

    /// The module that a twin runs in the stage at index `binding`, and the plan for that stage. The
    /// module is the program's own if it cannot be rewritten.
    fn rewrite_stage<P>(
        &self,
        original: &Original<'_, P>,
        group: u32,
        binding: usize,
    ) -> (wgpu::ShaderModule, StagePlan) {
        let source = &original.sources[binding];
        let features = self.real.features();
        let request = Request {
            stage: source.stage,
            entry_point: source.descriptor.entry,
            constants: source.descriptor.options.constants,
            group,
            binding: binding as u32,
            shards: if self.is_software { 8 } else { 256 },
            may_test_depth_early: features.contains(wgpu::Features::SHADER_EARLY_DEPTH_TEST)
                && !original.has_alpha_to_coverage,
        };
        let rewritten = self.attempt(|| {
            let module = source.module.as_ref().ok_or("it is a passthrough shader")?;
            if source.stage == Stage::Vertex
                && !features.contains(wgpu::Features::VERTEX_WRITABLE_STORAGE)
            {
                return Err("the adapter lacks VERTEX_WRITABLE_STORAGE".to_owned());
            }
            let rewritten = rewrite(module.shader.as_ref()?, &request)?;
            let source = wgpu::ShaderSource::Naga(Cow::Owned(rewritten.module));
            let descriptor = wgpu::ShaderModuleDescriptor { label: LABEL, source };
            // SAFETY: the program chose these checks for its code, and what was added to that code
            // stays within its own buffer and has no loop that may not end.
            let module =
                unsafe { self.device.create_shader_module_trusted(descriptor, module.checks) };
            Ok((module, rewritten.decoder))
        });
        let (module, decoder) = match rewritten.flatten() {
            Ok((module, decoder)) => (module, Ok(decoder)),
            Err(reason) => (source.descriptor.module.clone(), Err(reason)),
        };
        (module, StagePlan { stage: source.stage, source: source.text(original.id), decoder })
    }

    /// Returns `layout` with the counters' group added at `index`, and the layout of that group.
    fn widen(
        &self,
        layout: &KnownLayout,
        index: u32,
        stages: &[StagePlan],
    ) -> (wgpu::PipelineLayout, wgpu::BindGroupLayout) {
        let entries = Vec::from_iter(parts(stages, Room::CountsOnly).map(|part| {
            wgpu::BindGroupLayoutEntry {
                binding: part.index as u32,
                visibility: match stages[part.index].stage {
                    Stage::Compute => wgpu::ShaderStages::COMPUTE,
                    Stage::Vertex => wgpu::ShaderStages::VERTEX,
                    Stage::Fragment => wgpu::ShaderStages::FRAGMENT,
                },
                ty: wgpu::BindingType::Buffer {
                    ty: wgpu::BufferBindingType::Storage { read_only: false },
                    has_dynamic_offset: false,
                    min_binding_size: None,
                },
                count: None,
            }
        }));
        let descriptor = wgpu::BindGroupLayoutDescriptor { label: LABEL, entries: &entries };
        let ours = self.device.create_bind_group_layout(&descriptor);
        let mut groups = Vec::from_iter(layout.groups.iter().map(Option::as_ref));
        groups.resize(groups.len().max(index as usize + 1), None);
        groups[index as usize] = Some(&ours);
        let widened = self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: LABEL,
            bind_group_layouts: &groups,
            immediate_size: layout.immediate_size,
        });
        (widened, ours)
    }

    /// `layout` as wgpu's public type, which descriptors take.
    fn lend(&self, layout: DispatchBindGroupLayout) -> wgpu::BindGroupLayout {
        let (inner, watch) = (self.real.clone(), Arc::default());
        wgpu::Device::from_custom(Device {
            inner,
            watch,
            role: Role::Lender(Lent::GroupLayout(layout)),
        })
        .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: LABEL, entries: &[] })
    }

    /// A real buffer of at least `bytes` for the work that is not recorded.
    fn sink(&self, bytes: u64) -> wgpu::Buffer {
        let known = lock(&self.sink).clone().filter(|sink| sink.size() >= bytes);
        known.unwrap_or_else(|| {
            let sink = self.buffer(bytes.next_power_of_two(), wgpu::BufferUsages::STORAGE);
            lock(&self.sink).insert(real_handle(&sink).clone()).clone()
        })
    }
}

impl ProgramStage<'_> {
    /// The shader's text. If the module has no label, the text gets the pipeline's name.
    fn text(&self, id: &PipelineId) -> Arc<SourceText> {
        let shader = self.module.as_ref().and_then(|module| module.shader.as_ref().ok());
        let mut text = shader.map(|shader| shader.text.clone()).unwrap_or_default();
        if text.name.is_empty() {
            Arc::make_mut(&mut text).name = id.name.to_string();
        }
        text
    }
}

impl<P: Clone> Original<'_, P> {
    /// The first group below `limit` that the pipeline does not use.
    fn free_group(&self, limit: u32) -> Option<u32> {
        let modules = self.sources.iter().filter_map(|source| source.module.as_ref());
        let shaders = modules.filter_map(|module| module.shader.as_ref().ok());
        let globals = shaders.flat_map(|shader| shader.module.global_variables.iter());
        let declared = Vec::from_iter(globals.filter_map(|(_, it)| Some(it.binding?.group)));
        (0..limit).find(|index| match &self.layout {
            Some(layout) => layout.groups.get(*index as usize).is_none_or(Option::is_none),
            None => !declared.contains(index),
        })
    }

    /// A `Twin` that runs the original unchanged. Each stage is reported as not counted, for `reason`.
    fn uncounted(self, reason: &str) -> Twin<P> {
        let stages = Vec::from_iter(self.sources.iter().map(|source| StagePlan {
            stage: source.stage,
            source: source.text(self.id),
            decoder: Err(reason.into()),
        }));
        self.into_twin(stages, None)
    }

    fn into_twin(self, stages: Vec<StagePlan>, counting: Option<(P, CounterGroup)>) -> Twin<P> {
        let (running, group) = counting.unzip();
        let layout = self.layout.map(|layout| layout.serial);
        Twin {
            running: running.unwrap_or_else(|| self.pipeline.clone()),
            original: self.pipeline,
            plan: Arc::new(CountingPlan {
                id: self.id.clone(),
                stages: stages.into(),
                group,
                layout,
            }),
        }
    }
}

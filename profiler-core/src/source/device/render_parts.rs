//! Splits one of the program's render passes into parts, where timestamps cannot go between draws.
//!
//! The first part loads or clears the targets as the program asked, and the last part resolves, stores
//! or discards them as it asked. In between, each part stores its targets and the next loads them
//! again.

use super::replay::{Replay, ReplayStep};
use crate::record::batch::PassStamps;
use crate::wgpu::{self, LoadOp, Operations, StoreOp, custom::*};

/// Which piece of state a command sets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PassState {
    IndexBuffer,
    VertexBuffer(u32),
    BlendConstant,
    ScissorRect,
    Viewport,
}

/// A closure that sets a piece of state again, in a later part.
pub(super) trait Setter: Fn(&mut dyn RenderPassInterface) + wgpu::WasmNotSendSync {}

impl<F: Fn(&mut dyn RenderPassInterface) + wgpu::WasmNotSendSync> Setter for F {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PassPart {
    First,
    Middle,
    /// The part that applies the program's resolves and store operations. It has no draws.
    Last,
}

struct ColorTarget {
    view: wgpu::TextureView,
    depth_slice: Option<u32>,
    resolve_target: Option<wgpu::TextureView>,
    ops: Operations<wgpu::Color>,
}

struct DepthTarget {
    view: wgpu::TextureView,
    depth_ops: Option<Operations<f32>>,
    stencil_ops: Option<Operations<u32>>,
}

/// The targets and the state of a render pass, from which each of its parts is opened.
pub(super) struct RenderParts {
    colors: Vec<Option<ColorTarget>>,
    depth: Option<DepthTarget>,
    occlusion_query_set: Option<wgpu::QuerySet>,
    multiview_mask: Option<std::num::NonZeroU32>,
    pub replay: Replay<DispatchRenderPipeline>,
    /// The latest command for each piece of state that `replay` does not cover.
    setters: Vec<(PassState, Box<dyn Setter>)>,
    stencil_reference: u32,
    /// The pipelines that use the stencil reference or the blend constant, in the order of their last
    /// use. Each comes with the stencil reference of that use. A new part sets them again, because in
    /// wgpu their effects outlast them: a bundle draws with the reference that the driver was last
    /// given, and a blend constant stays required.
    lasting: Vec<(DispatchRenderPipeline, u32)>,
    /// Whether the current pipeline is the last one in `lasting`.
    is_lasting: bool,
    pub was_split: bool,
}

impl PassPart {
    /// The load and store operations of this part, given those that the program `asked` for.
    fn ops<V: Copy>(self, asked: Operations<V>) -> Operations<V> {
        Operations {
            load: if self == Self::First { asked.load } else { LoadOp::Load },
            store: if self == Self::Last { asked.store } else { StoreOp::Store },
        }
    }
}

/// The views that a pass draws to.
pub(super) fn targets<'a>(
    descriptor: &'a wgpu::RenderPassDescriptor<'_>,
) -> impl Iterator<Item = &'a wgpu::TextureView> {
    let colors = descriptor.color_attachments.iter().flatten().map(|color| color.view);
    colors.chain(descriptor.depth_stencil_attachment.iter().map(|depth| depth.view))
}

impl RenderParts {
    /// `None` if a target lives only in the GPU's tile memory, and so cannot be stored.
    #[cold]
    pub fn new(descriptor: &wgpu::RenderPassDescriptor<'_>) -> Option<Box<Self>> {
        use crate::platform::versions::TRANSIENT;
        if targets(descriptor).any(|view| view.texture().usage().contains(TRANSIENT)) {
            return None;
        }
        let color = |color: &wgpu::RenderPassColorAttachment<'_>| ColorTarget {
            view: color.view.clone(),
            depth_slice: color.depth_slice,
            resolve_target: color.resolve_target.cloned(),
            ops: color.ops,
        };
        let depth = |depth: &wgpu::RenderPassDepthStencilAttachment<'_>| DepthTarget {
            view: depth.view.clone(),
            depth_ops: depth.depth_ops,
            stencil_ops: depth.stencil_ops,
        };
        Some(Box::new(Self {
            colors: descriptor.color_attachments.iter().map(|it| it.as_ref().map(color)).collect(),
            depth: descriptor.depth_stencil_attachment.as_ref().map(depth),
            occlusion_query_set: descriptor.occlusion_query_set.cloned(),
            multiview_mask: descriptor.multiview_mask,
            replay: *Replay::new(descriptor.label),
            setters: Vec::new(),
            stencil_reference: 0,
            lasting: Vec::new(),
            is_lasting: false,
            was_split: false,
        }))
    }

    pub fn resolves(&self) -> bool {
        self.colors.iter().flatten().any(|color| color.resolve_target.is_some())
    }

    /// Whether the program asked for a resolve or a discard, which only the last part does.
    pub fn needs_last_part(&self) -> bool {
        let depth = self.depth.iter().flat_map(|it| {
            [it.depth_ops.map(|ops| ops.store), it.stencil_ops.map(|ops| ops.store)]
        });
        let mut stores =
            self.colors.iter().flatten().map(|color| color.ops.store).chain(depth.flatten());
        self.resolves() || stores.any(|store| store != StoreOp::Store)
    }

    #[cold]
    pub fn set(&mut self, state: PassState, setter: impl Setter + 'static) {
        self.setters.retain(|(known, _)| *known != state);
        self.setters.push((state, Box::new(setter)));
    }

    #[cold]
    pub fn set_pipeline(&mut self, pipeline: &DispatchRenderPipeline, is_lasting: bool) {
        self.replay.set_pipeline(pipeline);
        self.is_lasting = is_lasting;
        if is_lasting {
            self.lasting.retain(|(known, _)| known != pipeline);
            self.lasting.push((pipeline.clone(), self.stencil_reference));
        }
    }

    #[cold]
    pub fn set_stencil_reference(&mut self, reference: u32) {
        self.stencil_reference = reference;
        if let Some((_, last)) = self.lasting.last_mut().filter(|_| self.is_lasting) {
            *last = reference;
        }
    }

    /// Forgets what is bound, as executing bundles does. The last pipeline is kept, because it still
    /// decides whether wgpu hands a new stencil reference to the driver.
    pub fn forget_bindings(&mut self) {
        let steps = std::mem::take(&mut self.replay.steps).into_iter();
        self.replay.steps.extend(steps.rev().find(|step| matches!(step, ReplayStep::Pipeline(_))));
        self.replay.bindings.clear();
        self.setters.retain(|(state, _)| {
            !matches!(state, PassState::IndexBuffer | PassState::VertexBuffer(_))
        });
    }

    /// Opens a part. A `Middle` part gets the state that the previous part had.
    pub fn begin(
        &self,
        encoder: &DispatchCommandEncoder,
        part: PassPart,
        stamps: Option<&PassStamps>,
    ) -> DispatchRenderPass {
        let colors = self.colors.iter().map(|color| {
            color.as_ref().map(|color| wgpu::RenderPassColorAttachment {
                view: &color.view,
                depth_slice: color.depth_slice,
                resolve_target: color.resolve_target.as_ref().filter(|_| part == PassPart::Last),
                ops: part.ops(color.ops),
            })
        });
        let depth = self.depth.as_ref().map(|depth| wgpu::RenderPassDepthStencilAttachment {
            view: &depth.view,
            depth_ops: depth.depth_ops.map(|ops| part.ops(ops)),
            stencil_ops: depth.stencil_ops.map(|ops| part.ops(ops)),
        });
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: self.replay.label.as_deref(),
            color_attachments: &colors.collect::<Vec<_>>(),
            depth_stencil_attachment: depth,
            timestamp_writes: stamps.map(PassStamps::render),
            occlusion_query_set: self.occlusion_query_set.as_ref(),
            multiview_mask: self.multiview_mask,
        });
        if part == PassPart::Middle {
            for (pipeline, reference) in &self.lasting {
                pass.set_pipeline(pipeline);
                pass.set_stencil_reference(*reference);
            }
            self.replay.restore(&mut pass);
            pass.set_stencil_reference(self.stencil_reference);
            self.setters.iter().for_each(|(_, set)| set(&mut *pass));
        }
        pass
    }
}

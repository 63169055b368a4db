//! The state of a pass, kept so that a new pass can continue where a split one ended.

use crate::wgpu::custom::*;

/// The commands that set state, which passes and the encoders of render bundles have in common.
pub(crate) trait Bindable {
    type Pipeline;

    fn pipeline(&mut self, pipeline: &Self::Pipeline);
    fn bind_group(&mut self, index: u32, group: Option<&DispatchBindGroup>, offsets: &[u32]);
    fn immediates(&mut self, offset: u32, data: &[u8]);
    fn debug_group(&mut self, label: &str);
}

macro_rules! bindable {
    ($($pass:ty: $pipeline:ty $(, $push:ident)?;)*) => {$(
        impl Bindable for $pass {
            type Pipeline = $pipeline;

            fn pipeline(&mut self, pipeline: &$pipeline) {
                self.set_pipeline(pipeline);
            }

            fn bind_group(&mut self, index: u32, group: Option<&DispatchBindGroup>, offsets: &[u32]) {
                self.set_bind_group(index, group, offsets);
            }

            fn immediates(&mut self, offset: u32, data: &[u8]) {
                self.set_immediates(offset, data);
            }

            fn debug_group(&mut self, _label: &str) {
                $(self.$push(_label);)?
            }
        }
    )*};
}
bindable! {
    DispatchComputePass: DispatchComputePipeline, push_debug_group;
    DispatchRenderPass: DispatchRenderPipeline, push_debug_group;
    DispatchRenderBundleEncoder: DispatchRenderPipeline;
}

/// A command that sets the pipeline or some immediates. The order of the steps matters, since wgpu may
/// clear the immediates when the pipeline changes.
#[derive(Clone)]
pub(super) enum ReplayStep<P = DispatchComputePipeline> {
    Pipeline(P),
    Immediates(u32, Vec<u8>),
}

#[derive(Clone)]
pub(super) struct Replay<P = DispatchComputePipeline> {
    pub label: Option<String>,
    /// The labels of the open debug groups.
    pub groups: Vec<String>,
    pub steps: Vec<ReplayStep<P>>,
    /// The index, the bind group and the dynamic offsets of the latest `set_bind_group` for each index.
    pub bindings: Vec<(u32, Option<DispatchBindGroup>, Vec<u32>)>,
}

impl<P: Clone + PartialEq> Replay<P> {
    #[cold]
    pub fn new(label: Option<&str>) -> Box<Self> {
        Box::new(Self {
            label: label.map(String::from),
            groups: Vec::new(),
            steps: Vec::new(),
            bindings: Vec::new(),
        })
    }

    #[inline(never)]
    pub fn set_bind_group(
        &mut self,
        index: u32,
        group: Option<&DispatchBindGroup>,
        offsets: &[u32],
    ) {
        self.bindings.retain(|binding| binding.0 != index);
        self.bindings.push((index, group.cloned(), offsets.to_vec()));
    }

    #[inline(never)]
    pub fn set_pipeline(&mut self, pipeline: &P) {
        self.steps.push(ReplayStep::Pipeline(pipeline.clone()));
        self.shorten();
    }

    pub fn set_immediates(&mut self, offset: u32, data: &[u8]) {
        let end = offset as usize + data.len();
        self.steps.retain(|step| {
            !matches!(step, ReplayStep::Immediates(at, old) if *at >= offset && *at as usize + old.len() <= end)
        });
        self.steps.push(ReplayStep::Immediates(offset, data.to_vec()));
        self.shorten();
    }

    /// Drops each `ReplayStep::Pipeline` that has no effect: a first step that another pipeline follows
    /// directly, and a pipeline that is set again before the next immediates.
    fn shorten(&mut self) {
        let mut at = 0;
        while let Some((step, later)) = self.steps[at..].split_first() {
            let mut later = later.iter().map_while(|step| match step {
                ReplayStep::Pipeline(pipeline) => Some(pipeline),
                ReplayStep::Immediates(..) => None,
            });
            if matches!(step, ReplayStep::Pipeline(pipeline) if later.any(|next| at == 0 || next == pipeline))
            {
                self.steps.remove(at);
            } else {
                at += 1;
            }
        }
    }

    pub fn restore(&self, pass: &mut impl Bindable<Pipeline = P>) {
        self.groups.iter().for_each(|label| pass.debug_group(label));
        for step in &self.steps {
            match step {
                ReplayStep::Pipeline(pipeline) => pass.pipeline(pipeline),
                ReplayStep::Immediates(offset, data) => pass.immediates(*offset, data),
            }
        }
        for (index, group, offsets) in &self.bindings {
            pass.bind_group(*index, group.as_ref(), offsets);
        }
    }
}

//! The state of a compute pass, kept so that the pass can be split and go on as a new one.

use crate::wgpu::custom::*;

/// wgpu may clear the immediates when the pipeline changes, so the order of the two matters.
#[derive(Clone)]
pub(super) enum Step {
    Pipeline(DispatchComputePipeline),
    Immediates(u32, Vec<u8>),
}

#[derive(Clone, Default)]
pub(super) struct Replay {
    pub label: Option<String>,
    pub groups: Vec<String>,
    pub steps: Vec<Step>,
    pub bindings: Vec<(u32, Option<DispatchBindGroup>, Vec<u32>)>,
}

impl Replay {
    #[cold]
    pub fn new(label: Option<&str>) -> Box<Self> {
        Box::new(Self { label: label.map(String::from), ..Self::default() })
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
    pub fn set_pipeline(&mut self, pipeline: &DispatchComputePipeline) {
        self.steps.push(Step::Pipeline(pipeline.clone()));
        self.shorten();
    }

    pub fn set_immediates(&mut self, offset: u32, data: &[u8]) {
        let end = offset as usize + data.len();
        self.steps.retain(|step| {
            !matches!(step, Step::Immediates(at, old) if *at >= offset && *at as usize + old.len() <= end)
        });
        self.steps.push(Step::Immediates(offset, data.to_vec()));
        self.shorten();
    }

    /// Drops each pipeline that has no effect: one before any immediates with another after it, and
    /// one that is set again before the next immediates.
    fn shorten(&mut self) {
        let mut at = 0;
        while let Some((step, later)) = self.steps[at..].split_first() {
            let mut later = later.iter().map_while(|step| match step {
                Step::Pipeline(pipeline) => Some(pipeline),
                Step::Immediates(..) => None,
            });
            if matches!(step, Step::Pipeline(pipeline) if later.any(|next| at == 0 || next == pipeline))
            {
                self.steps.remove(at);
            } else {
                at += 1;
            }
        }
    }

    pub fn restore(&self, pass: &mut DispatchComputePass) {
        self.groups.iter().for_each(|label| pass.push_debug_group(label));
        for step in &self.steps {
            match step {
                Step::Pipeline(pipeline) => pass.set_pipeline(pipeline),
                Step::Immediates(offset, data) => pass.set_immediates(*offset, data),
            }
        }
        for (index, group, offsets) in &self.bindings {
            pass.set_bind_group(*index, group.as_ref(), offsets);
        }
    }
}

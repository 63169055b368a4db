//! A kernel that is ready to encode, and the passes that run such kernels.

use super::grid::Grid;
use crate::{always_profiled, wgpu};

/// A kernel that is compiled and bound, from [`Setup::prepare`](crate::kernel::Setup::prepare).
#[derive(Clone, Debug)]
pub struct Dispatch {
    pub(super) name: String,
    pub(super) pipeline: wgpu::ComputePipeline,
    pub(super) groups: Vec<(u32, wgpu::BindGroup)>,
    pub(super) immediates: Vec<u8>,
    pub(crate) grid: Grid,
}

impl Dispatch {
    /// Encodes it as one pass, which is timed under the name of its entry point.
    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
        passes(&self.name, encoder, std::slice::from_ref(self));
    }

    pub(super) fn record(&self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.pipeline);
        for (index, group) in &self.groups {
            pass.set_bind_group(*index, group, &[]);
        }
        if !self.immediates.is_empty() {
            pass.set_immediates(0, &self.immediates);
        }
        let [x, y, z] = self.grid.groups;
        pass.dispatch_workgroups(x, y, z);
    }
}

/// One span of this name, with a pass for each dispatch.
#[always_profiled(name = name, category = "kernel", passes_only)]
pub(crate) fn passes(name: &str, encoder: &mut wgpu::CommandEncoder, dispatches: &[Dispatch]) {
    for dispatch in dispatches.iter().filter(|dispatch| !dispatch.grid.is_empty()) {
        let label = Some(dispatch.name.as_str());
        let mut pass = encoder
            .begin_compute_pass(&wgpu::ComputePassDescriptor { label, timestamp_writes: None });
        dispatch.record(&mut pass);
    }
}

/// One span of this name, with one pass that runs all the dispatches so many times over.
#[always_profiled(name = name, category = "kernel", passes_only)]
pub(crate) fn repeated(
    name: &str,
    encoder: &mut wgpu::CommandEncoder,
    dispatches: &[Dispatch],
    times: u32,
) {
    let with_work = dispatches.iter().filter(|dispatch| !dispatch.grid.is_empty());
    if with_work.clone().next().is_some() {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for dispatch in (0..times).flat_map(|_| with_work.clone()) {
            dispatch.record(&mut pass);
        }
    }
}

/// One span of this name, from before the first thing that `encode` encodes to after the last.
#[always_profiled(name = name, category = "kernel", bracket = encoder)]
pub(crate) fn bracketed(
    name: &str,
    encoder: &mut wgpu::CommandEncoder,
    encode: &mut dyn FnMut(&mut wgpu::CommandEncoder),
) {
    encode(encoder);
}

//! A library on an older edition, with the crate under another name.

#![deny(warnings)]

use profiling::gpu_profile;

pub struct Stage;

impl Stage {
    /// On this edition the pass lives until after the function's own variables are gone.
    #[gpu_profile(crate = profiling, bytes = size)]
    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder, buffer: &wgpu::Buffer, size: u64) {
        encoder.clear_buffer(buffer, 0, None);
        encoder.begin_compute_pass(&Default::default()).dispatch_workgroups(1, 1, 1)
    }
}

/// # Safety
/// `encoder` is valid and not in use.
#[gpu_profile(crate = profiling)]
pub unsafe fn raw(encoder: *mut wgpu::CommandEncoder) {
    let mut pass = (*encoder).begin_compute_pass(&Default::default());
    pass.dispatch_workgroups(1, 1, 1)
}

pub mod untouched {
    #[profiling::gpu_profile(crate = profiling)]
    pub fn unused(_: &mut wgpu::CommandEncoder) {}
}

pub fn answer() -> u32 {
    42
}

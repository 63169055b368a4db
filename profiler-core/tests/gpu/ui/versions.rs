// The build is for wgpu 31.
use gpu_profile::{Profiler, gpu_profile};

#[gpu_profile]
fn blur(encoder: &mut wgpu30::CommandEncoder) {
    let descriptor = wgpu30::ComputePassDescriptor { label: None, timestamp_writes: None };
    let mut pass = encoder.begin_compute_pass(&descriptor);
    pass.dispatch_workgroups(1, 1, 1);
}

fn attach(device: &wgpu30::Device, queue: &gpu_profile::wgpu::Queue) {
    drop(Profiler::attach(device, queue));
}

fn main() {
    drop(gpu_profile::instance(wgpu30::InstanceDescriptor::new_without_display_handle()));
}

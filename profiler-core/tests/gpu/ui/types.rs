use gpu_profile::gpu_profile;
use gpu_profile::wgpu::CommandEncoder;

#[gpu_profile]
fn wrong_argument(encoder: &mut CommandEncoder) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.push_debug_group("a");
    let _count: u32 = "three";
}

#[gpu_profile]
async fn wrong_result() -> u32 {
    "three"
}

#[gpu_profile(bytes = missing)]
fn wrong_amount() {}

fn main() {}

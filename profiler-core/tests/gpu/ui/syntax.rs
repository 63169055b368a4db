use gpu_profile::gpu_profile;

#[gpu_profile]
fn half_typed() {
    let count = ;
}

fn main() {
    half_typed();
}

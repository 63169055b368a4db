use gpu_profile::gpu_profile;

#[gpu_profile]
const fn constant() -> u32 {
    1
}

#[gpu_profile]
struct Blur;

#[gpu_profile(name = "all")]
impl Blur {
    fn run() {}
}

trait Job {
    #[gpu_profile]
    fn run();
}

fn main() {
    const _: u32 = constant();
    Blur::run();
}

use gpu_profile::{Profiler, gpu_profile};
use library::job::{self, Job};

#[gpu_profile]
fn of_the_program(job: &Job) {
    library::of_the_library(job);
}

fn main() {
    let own = gpu_profile::instance(wgpu::InstanceDescriptor::new_without_display_handle());
    for instance in [own, job::instance()] {
        let job = Job::new(&instance);
        assert!(unsafe { job.device.as_hal::<wgpu::hal::api::Vulkan>() }.is_some());
        let profiler = Profiler::attach(&job.device, &job.queue).unwrap();
        of_the_program(&job);
        let summary = profiler.collect().unwrap().summary();
        println!("collected {}", summary.function("of_the_program").unwrap().calls());
    }
}

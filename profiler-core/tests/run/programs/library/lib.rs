//! Has the attribute, and names no wgpu version to gpu-profile.

#[path = "../job.rs"]
pub mod job;

#[gpu_profile::gpu_profile]
pub fn of_the_library(job: &job::Job) {
    job.run("add");
}

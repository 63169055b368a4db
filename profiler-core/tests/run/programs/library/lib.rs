//! Has the attribute, and names no wgpu version to gpu-profile.

#[path = "../job.rs"]
pub mod job;

/// ```
/// use library::job::{Job, instance};
///
/// library::of_the_library(&Job::new(&instance()));
/// ```
#[gpu_profile::gpu_profile]
pub fn of_the_library(job: &job::Job) {
    job.run("add");
}

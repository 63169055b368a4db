//! Libraries that encode on a thread of their own.

use gpu_profile::gpu_profile;

use crate::rig::{Gpu, each_watched, shape};

fn library(gpu: &Gpu) {
    std::thread::scope(|threads| {
        let server = std::thread::Builder::new().name("server".into());
        server.spawn_scoped(threads, || gpu.run(|encoder| gpu.library(encoder))).unwrap();
    });
}

#[test]
fn their_work_stands_under_the_thread_unless_a_call_takes_it() {
    #[gpu_profile]
    fn misses(gpu: &Gpu) {
        library(gpu);
    }
    #[gpu_profile(all_threads)]
    fn takes(gpu: &Gpu) {
        library(gpu);
    }
    #[gpu_profile(all_threads)]
    fn outer(gpu: &Gpu) {
        takes(gpu);
        library(gpu);
    }
    each_watched(|gpu| {
        let profiler = gpu.attach();
        misses(gpu);
        let timeline = profiler.collect().unwrap();
        assert_eq!(shape(&timeline), "#server([compute pass]) misses!other-threads");
        assert!(timeline.summary().to_string().contains("all_threads"));
        outer(gpu);
        library(gpu);
        let timeline = profiler.collect().unwrap();
        assert_eq!(
            shape(&timeline),
            "outer(takes([compute pass]) [compute pass]) #server([compute pass])"
        );
        assert_eq!(timeline.passes("compute pass").next().unwrap().thread(), Some("server"));
    });
}

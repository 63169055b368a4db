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

#[test]
fn calls_without_work_keep_their_callers_while_threads_call_at_once() {
    #[gpu_profile]
    fn leaf() {}
    #[gpu_profile]
    fn branch() {
        (0..3).for_each(|_| leaf());
    }
    each_watched(|gpu| {
        let profiler = gpu.attach();
        let calls = || (0..500).for_each(|_| [leaf, branch].iter().for_each(|call| call()));
        std::thread::scope(|threads| (0..4).for_each(|_| drop(threads.spawn(calls))));
        let timeline = profiler.collect().unwrap();
        assert_eq!((timeline.len(), timeline.roots().len()), (10_000, 4_000));
        for branch in timeline.functions("branch") {
            let own = branch.children().filter(|leaf| leaf.thread() == branch.thread());
            assert_eq!(own.count(), 3);
        }
    });
}

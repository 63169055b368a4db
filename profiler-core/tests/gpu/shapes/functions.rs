//! The function itself, and the attribute's options.

use std::cell::Cell;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

use gpu_profile::gpu_profile;
use gpu_profile::wgpu::CommandEncoder;

use crate::rig::{self, Gpu, check, each_source, labelled, leaf, shape, take_turn};

#[test]
fn every_way_out_ends_the_call() {
    #[gpu_profile]
    fn leaves(encoder: &mut CommandEncoder, gpu: &Gpu, how: u32) -> Option<Box<dyn Debug>> {
        leaf(encoder, gpu);
        if how == 0 {
            return Some(Box::new(0));
        }
        how.checked_sub(2)?;
        Some(Box::new("end"))
    }
    #[gpu_profile]
    fn never(encoder: &mut CommandEncoder, gpu: &Gpu) -> ! {
        leaf(encoder, gpu);
        std::panic::resume_unwind(Box::new(()));
    }
    check(
        5,
        "leaves(leaf([p])) leaves(leaf([p])) leaves(leaf([p])) never(leaf([p])) leaf([p])",
        |gpu| {
            gpu.run(|encoder| {
                let results = [0, 1, 2].map(|how| format!("{:?}", leaves(encoder, gpu, how)));
                assert_eq!(results, ["Some(0)", "None", "Some(\"end\")"]);
                assert!(catch_unwind(AssertUnwindSafe(|| never(encoder, gpu))).is_err());
                leaf(encoder, gpu);
            });
        },
    );
}

#[test]
fn recursion_nests() {
    #[gpu_profile]
    fn down(encoder: &mut CommandEncoder, gpu: &Gpu, levels: u32) {
        gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("a")));
        if levels > 0 {
            down(encoder, gpu, levels - 1);
        }
    }
    check(3, "down([a] down([a] down([a])))", |gpu| gpu.run(|encoder| down(encoder, gpu, 2)));
}

#[test]
fn odd_but_legal_signatures_and_bodies() {
    #[gpu_profile]
    fn r#loop<'a, T: Clone, const N: usize>(
        encoder: &mut CommandEncoder,
        gpu: &Gpu,
        items: &'a [T; N],
    ) -> &'a T {
        #![allow(unused_variables)]
        const FIRST: usize = 0;
        let (unused, __gpu_profile_call, __gpu_profile_pass, __gpu_profile_value) = (0, 1, 2, 3);
        leaf(encoder, gpu);
        gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("a")));
        &items[FIRST]
    }
    #[gpu_profile]
    fn lazy(encoder: &mut CommandEncoder, gpu: &Gpu) -> impl Iterator<Item = ()> {
        (0..2).map(move |_| gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("b"))))
    }
    #[gpu_profile]
    fn switches(mut encoder: &mut CommandEncoder, gpu: &Gpu) -> usize {
        encoder = std::convert::identity(encoder);
        leaf(encoder, gpu);
        // Only the 2024 edition lets this borrow end before the cell does.
        let cell = std::cell::RefCell::new(String::from("abc"));
        cell.borrow().len()
    }
    each_source(|gpu| {
        let profiler = gpu.attach();
        gpu.run(|encoder| {
            assert_eq!(*r#loop(encoder, gpu, &[5]), 5);
            assert_eq!(lazy(encoder, gpu).collect::<Vec<()>>().len(), 2);
            assert_eq!(switches(encoder, gpu), 3);
        });
        let partial = if gpu.kind.watched { "" } else { "~unbracketed" };
        let expected = format!(
            "loop(leaf([p]) [a]) lazy!no-gpu-work lazy([b]) lazy([b]) switches{partial}(leaf([p]))"
        );
        assert_eq!(shape(&profiler.collect().unwrap()), expected);
    });
}

#[test]
fn methods_are_named_with_their_type() {
    trait Job {
        fn run(&self, encoder: &mut CommandEncoder, gpu: &Gpu);

        #[gpu_profile]
        fn twice(&self, encoder: &mut CommandEncoder, gpu: &Gpu) {
            self.run(encoder, gpu);
            self.run(encoder, gpu);
        }
    }
    struct Sorter<T>(T);
    impl<T> Sorter<T> {
        #[gpu_profile]
        fn sort(encoder: &mut CommandEncoder, gpu: &Gpu) {
            gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("p")));
        }
    }
    impl<T> Job for Sorter<T> {
        #[gpu_profile]
        fn run(&self, encoder: &mut CommandEncoder, gpu: &Gpu) {
            Self::sort(encoder, gpu);
        }
    }
    check(2, "Job::twice(Sorter::run(Sorter::sort([p])) Sorter::run(Sorter::sort([p])))", |gpu| {
        gpu.run(|encoder| (&Sorter(1) as &dyn Job).twice(encoder, gpu));
    });
}

#[test]
fn a_function_may_attach_the_profiler_itself() {
    #[gpu_profile]
    fn sets_up(watched: bool) -> gpu_profile::Profiler {
        let gpu = Gpu::new(rig::best(watched));
        let profiler = gpu.attach();
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        leaf(&mut encoder, &gpu);
        gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("a")));
        gpu.queue.submit([encoder.finish()]);
        profiler
    }
    #[gpu_profile]
    fn program(watched: bool) -> (gpu_profile::Profiler, gpu_profile::Timeline) {
        let profiler = sets_up(watched);
        let so_far = profiler.collect().unwrap();
        (profiler, so_far)
    }
    take_turn();
    for watched in [true, false] {
        let (profiler, mut timeline) = program(watched);
        assert_eq!(shape(&timeline), "sets_up(leaf([p]) [a])");
        assert_eq!(timeline.passes("a").next().unwrap().path(), ["program", "sets_up", "a"]);
        timeline.merge(profiler.collect().unwrap());
        assert_eq!(shape(&timeline), "program(sets_up(leaf([p]) [a]))");
    }
}

#[test]
fn options_are_evaluated_once_and_only_while_recording() {
    mod renamed {
        pub use ::gpu_profile as profiling;
    }
    fn counted(times: &Cell<u32>, value: usize) -> usize {
        times.set(times.get() + 1);
        value
    }
    #[gpu_profile(
        name = format_args!("{kernel} {size}"),
        category = "math",
        bytes = counted(times, 8 * size),
        flops = 1.5e3,
        elements = size,
        crate = renamed::profiling,
    )]
    fn launch(
        encoder: &mut CommandEncoder,
        gpu: &Gpu,
        kernel: String,
        size: usize,
        times: &Cell<u32>,
    ) {
        gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("p")));
        drop(kernel);
    }
    take_turn();
    let (gpu, times) = (Gpu::new(rig::best(true)), Cell::new(0));
    let run = |kernel: &str| gpu.run(|encoder| launch(encoder, &gpu, kernel.into(), 16, &times));
    run("unseen");
    let profiler = gpu.attach();
    run("add");
    run("mul");
    profiler.pause();
    run("paused");
    assert_eq!(times.get(), 2);
    let timeline = profiler.collect().unwrap();
    assert_eq!(shape(&timeline), "add 16([p]) mul 16([p])");
    let span = timeline.roots().next().unwrap();
    assert_eq!((span.site().name(), span.site().category()), ("launch", Some("math")));
    assert_eq!(
        (span.work().bytes(), span.work().flops(), span.work().elements()),
        (Some(128), Some(1500), Some(16))
    );
}

#[test]
fn beside_tracing_in_either_order() {
    #[gpu_profile]
    #[tracing::instrument(skip(gpu))]
    fn first(encoder: &mut CommandEncoder, gpu: &Gpu) {
        gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("p")));
    }
    #[tracing::instrument(skip(gpu))]
    #[gpu_profile]
    fn second(encoder: &mut CommandEncoder, gpu: &Gpu) {
        gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("p")));
    }
    #[gpu_profile]
    #[tracing::instrument(skip_all)]
    async fn third(encoder: &mut CommandEncoder, gpu: &Gpu) {
        std::future::ready(()).await;
        first(encoder, gpu);
    }
    #[tracing::instrument(skip_all)]
    #[gpu_profile]
    async fn fourth(encoder: &mut CommandEncoder, gpu: &Gpu) {
        third(encoder, gpu).await;
        second(encoder, gpu);
    }
    check(2, "fourth(third(first([p])) second([p]))", |gpu| {
        gpu.run(|e| pollster::block_on(fourth(e, gpu)));
    });
}

#[test]
fn a_fragment_of_a_macro_keeps_its_precedence() {
    macro_rules! define {
        ($sum:expr, $negative:expr, $call:expr, $kind:ty) => {
            #[gpu_profile]
            fn values() -> Vec<$kind> {
                let mut all = vec![$sum * 2, 10 - $sum, $negative.abs(), $call(3)];
                all.extend([$sum, -$sum, $sum.pow(2), i32::from(4 == $sum * 2)]);
                all
            }
        };
    }
    define!(1_i32 + 1_i32, -4_i32, |x: i32| x + 1, i32);
    assert_eq!(values(), [4, 8, 4, 4, 2, -2, 4, 1]);
}

#[gpu_profile]
fn tile<const N: u32>(encoder: &mut CommandEncoder, gpu: &Gpu) {
    gpu.dispatch_groups(&mut encoder.begin_compute_pass(&labelled("p")), N);
}

macro_rules! stage {
    ($name:ident) => {
        mod $name {
            #[gpu_profile::gpu_profile]
            pub fn encode(encoder: &mut super::CommandEncoder, gpu: &super::Gpu) {
                super::tile::<4>(encoder, gpu);
                super::tile::<64>(encoder, gpu);
            }
        }
    };
}
stage!(bloom);
stage!(ssao);

#[test]
fn namesakes_and_instances_of_a_generic_can_be_told_apart() {
    each_source(|gpu| {
        let profiler = gpu.attach();
        gpu.run(|encoder| [bloom::encode, ssao::encode].map(|encode| encode(encoder, gpu)));
        let timeline = profiler.collect().unwrap();
        let functions =
            timeline.spans().filter(|span| span.kind() == gpu_profile::SpanKind::Function);
        let names: Vec<_> = functions.map(gpu_profile::Span::display_name).collect();
        let (bloom, ssao, tiles) = ("bloom::encode", "ssao::encode", ["tile::<4>", "tile::<64>"]);
        assert_eq!(names, [bloom, tiles[0], tiles[1], ssao, tiles[0], tiles[1]]);
    });
}

#[test]
fn a_returned_closure_counts_once_for_each_run_and_keeps_its_callees() {
    #[gpu_profile(name = name)]
    fn makes<'a>(gpu: &'a Gpu, name: &str) -> impl Fn(&mut CommandEncoder) + use<'a> {
        let label = String::from("a");
        move |encoder| {
            gpu.dispatch(&mut encoder.begin_compute_pass(&labelled(&label)));
            leaf(encoder, gpu);
        }
    }
    check(2, "given([a] leaf([p]))", |gpu| gpu.run(makes(gpu, "given")));
}

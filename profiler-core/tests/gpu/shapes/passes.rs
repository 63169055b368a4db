//! What happens to the pass.

use gpu_profile::gpu_profile;
use gpu_profile::wgpu::{self, CommandEncoder, ComputePass};

use crate::rig::{self, Gpu, check, check_kinds, check_sources, labelled, leaf};

#[gpu_profile]
fn open<'a>(encoder: &'a mut CommandEncoder, label: Option<&str>) -> ComputePass<'a> {
    encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label, ..Default::default() })
}

#[gpu_profile]
fn by_reference(pass: &mut ComputePass<'_>, gpu: &Gpu) {
    gpu.bind(pass);
    pass.dispatch_workgroups(1, 1, 1);
}

#[test]
fn loops_iterators_and_labels_of_every_kind() {
    #[gpu_profile]
    fn many(encoder: &mut CommandEncoder, gpu: &Gpu) {
        for level in 0..2 {
            let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                label: Some(&format!("level {level}")),
                timestamp_writes: None,
            });
            gpu.dispatch(&mut pass);
        }
        let descriptor = Default::default();
        let count = (0..2)
            .map(|_| gpu.dispatch(&mut encoder.begin_compute_pass(&descriptor)))
            .filter(|()| true)
            .count();
        assert_eq!(count, 2);
    }
    check(4, "many([level 0] [level 1] [compute pass] [compute pass])", |gpu| {
        gpu.run(|e| many(e, gpu));
    });
}

#[test]
fn a_helper_that_returns_the_pass_has_a_row_for_each_label() {
    check(2, "open([a]) open([compute pass])", |gpu| {
        gpu.run(|encoder| {
            gpu.dispatch(&mut open(encoder, Some("a")));
            gpu.dispatch(&mut open(encoder, None));
        });
    });
}

#[test]
fn a_pass_that_is_kept_open_is_timed_and_its_encoder_left_alone() {
    #[derive(Default)]
    struct Held(Option<ComputePass<'static>>);

    fn end(_: &mut CommandEncoder, held: &mut Held) {
        held.0 = None;
    }
    #[gpu_profile]
    fn keep(encoder: &mut CommandEncoder, held: &mut Held) {
        held.0 = Some(encoder.begin_compute_pass(&labelled("p")).forget_lifetime());
    }
    #[gpu_profile]
    fn outer(encoder: &mut CommandEncoder, held: &mut Held) {
        keep(encoder, held);
    }
    #[gpu_profile]
    fn flush(encoder: &mut CommandEncoder, held: &mut Held) {
        end(encoder, held);
    }
    let plain = "outer(keep([p])) flush!unbracketed";
    check_sources(1, "outer(keep([p])) flush!no-gpu-work", plain, |gpu| {
        gpu.run(|encoder| {
            let mut held = Held::default();
            outer(encoder, &mut held);
            gpu.dispatch(held.0.as_mut().unwrap());
            flush(encoder, &mut held);
        });
    });
}

#[test]
fn a_pass_that_a_library_keeps_open_is_left_alone() {
    struct Held(ComputePass<'static>);
    fn library(encoder: &mut CommandEncoder) -> Held {
        Held(encoder.begin_compute_pass(&Default::default()).forget_lifetime())
    }
    #[gpu_profile]
    fn outer(encoder: &mut CommandEncoder, gpu: &Gpu) -> Held {
        let mut held = library(encoder);
        gpu.dispatch(&mut held.0);
        held
    }
    check_sources(1, "outer([compute pass])", "outer!unbracketed", |gpu| {
        gpu.run(|e| drop(outer(e, gpu)));
    });
}

#[test]
fn a_pass_as_a_parameter() {
    #[gpu_profile]
    fn by_value(mut pass: ComputePass<'_>, gpu: &Gpu) {
        gpu.dispatch(&mut pass);
    }
    #[gpu_profile]
    fn dropped(mut pass: ComputePass<'_>, gpu: &Gpu) {
        gpu.dispatch(&mut pass);
        drop(pass);
    }
    #[gpu_profile]
    fn opens(encoder: &mut CommandEncoder, gpu: &Gpu) {
        let mut pass = encoder.begin_compute_pass(&labelled("p"));
        by_reference(&mut pass, gpu);
        by_value(pass, gpu);
    }
    let lacking =
        "opens([p](by_reference!needs-in-pass-timestamps by_value!needs-in-pass-timestamps))";
    let plain = "opens([p] by_reference!no-gpu-work by_value!no-gpu-work)";
    check_kinds(2, ["opens([p](by_reference by_value))", lacking, plain, plain], |gpu| {
        gpu.run(|e| opens(e, gpu));
    });
    check_sources(1, "[compute pass](dropped)", "dropped!no-gpu-work", |gpu| {
        gpu.run(|encoder| dropped(encoder.begin_compute_pass(&Default::default()), gpu));
    });
}

#[test]
fn a_bracket_inside_a_pass() {
    #[gpu_profile(bracket = pass)]
    fn bracketed(pass: &mut ComputePass<'_>, gpu: &Gpu) {
        gpu.dispatch(pass);
    }
    #[gpu_profile]
    fn opens(encoder: &mut CommandEncoder, gpu: &Gpu) {
        bracketed(&mut encoder.begin_compute_pass(&labelled("p")), gpu);
    }
    let watched = "opens([p](bracketed))";
    let plain = if cfg!(wgpu_29) {
        "opens~pass-may-be-open([p] bracketed!pass-may-be-open)"
    } else {
        "opens([p] bracketed)"
    };
    let lacking = "opens~needs-in-pass-timestamps([p] bracketed!needs-in-pass-timestamps)";
    check_kinds(1, [watched, watched, plain, lacking], |gpu| gpu.run(|e| opens(e, gpu)));
}

#[test]
fn a_pass_without_a_dispatch() {
    #[gpu_profile]
    fn empty(encoder: &mut CommandEncoder) {
        encoder.begin_compute_pass(&labelled("p"));
    }
    let metal = rig::adapter(false).get_info().backend == wgpu::Backend::Metal;
    let expected = if metal { "empty!never-written([p]!never-written)" } else { "empty([p])" };
    check(0, expected, |gpu| gpu.run(empty));
}

#[test]
fn the_users_own_timestamps_are_kept() {
    #[gpu_profile]
    fn own(encoder: &mut CommandEncoder, gpu: &Gpu, descriptor: &wgpu::ComputePassDescriptor<'_>) {
        gpu.dispatch(&mut encoder.begin_compute_pass(descriptor));
    }
    let kept = "own!own-timestamps([p]!own-timestamps)";
    check_kinds(1, ["own([p])", kept, kept, kept], |gpu| {
        let query_set = &gpu.device.create_query_set(&wgpu::QuerySetDescriptor {
            label: None,
            ty: wgpu::QueryType::Timestamp,
            count: 2,
        });
        let usage = wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC;
        let resolved = rig::buffer(&gpu.device, 16, usage);
        let writes = wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        };
        gpu.run(|encoder| {
            own(
                encoder,
                gpu,
                &wgpu::ComputePassDescriptor { label: Some("p"), timestamp_writes: Some(writes) },
            );
        });
        gpu.wait();
        gpu.run(|encoder| encoder.resolve_query_set(query_set, 0..2, &resolved, 0));
        let [begin, end]: [u64; 2] = bytemuck::pod_read_unaligned(&gpu.read(&resolved));
        assert!(0 < begin && begin < end);
    });
}

#[test]
fn path_calls_and_calls_in_macros() {
    macro_rules! twice {
        ($work:expr) => {
            $work;
            $work;
        };
        ($($word:ident => $work:block)*) => { $($work)* };
    }
    #[gpu_profile]
    fn odd(encoder: &mut CommandEncoder, gpu: &Gpu) {
        gpu.dispatch(&mut CommandEncoder::begin_compute_pass(encoder, &labelled("path")));
        gpu.dispatch(&mut <wgpu::CommandEncoder>::begin_compute_pass(
            &mut *encoder,
            &Default::default(),
        ));
        twice!(gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("macro"))));
        twice! { first => { gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("block"))); } }
        #[cfg(any())]
        encoder.begin_compute_pass(&labelled("never"));
        assert_eq!(stringify!(x.begin_compute_pass(y)), "x.begin_compute_pass(y)");
    }
    check(5, "odd([path] [compute pass] [macro] [macro] [block])", |gpu| gpu.run(|e| odd(e, gpu)));
}

#[test]
fn closures_on_worker_threads_belong_to_the_call() {
    #[gpu_profile]
    fn spreads(gpu: &Gpu) {
        std::thread::scope(|threads| {
            threads
                .spawn(|| {
                    gpu.run(|encoder| {
                        gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("a")));
                    });
                })
                .join()
                .unwrap();
            threads.spawn(|| {
                let mut encoder = gpu.encoder();
                leaf(&mut encoder, gpu);
                gpu.queue.submit([encoder.finish()]);
            });
        });
    }
    check(2, "spreads([a] leaf([p]))", spreads);
}

#[test]
fn a_closure_that_outlives_the_call_still_captures_nothing() {
    #[gpu_profile]
    fn makes() -> fn(&mut CommandEncoder, &Gpu) {
        |encoder, gpu| gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("p")))
    }
    check(1, "makes([p])", |gpu| gpu.run(|encoder| makes()(encoder, gpu)));
}

#[test]
fn receivers_that_only_a_method_call_may_borrow() {
    struct Job {
        encoder: CommandEncoder,
        name: String,
    }
    macro_rules! encoder_of {
        ($job:expr) => {
            $job.encoder
        };
    }
    impl Job {
        fn name(&self) -> &str {
            &self.name
        }

        #[gpu_profile]
        fn run(&mut self, gpu: &Gpu) {
            let name = self.name();
            gpu.dispatch(&mut self.encoder.begin_compute_pass(&labelled(&name.to_uppercase())));
            gpu.dispatch(&mut encoder_of!(self).begin_compute_pass(&labelled("macro")));
            let mut boxed = Box::new(&mut self.encoder);
            gpu.dispatch(&mut boxed.begin_compute_pass(&labelled("box")));
            let (list, mut indices) = ([&mut self.encoder], 0..);
            gpu.dispatch(&mut list[indices.next().unwrap()].begin_compute_pass(&labelled("list")));
        }
    }
    #[gpu_profile(passes_only)]
    fn lends(encoder: &mut CommandEncoder, gpu: &Gpu) {
        let mut step = async || gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("p")));
        pollster::block_on(step());
    }
    check(4, "Job::run([TWO] [macro] [box] [list])", |gpu| {
        let mut job = Job { encoder: gpu.encoder(), name: "two".into() };
        job.run(gpu);
        gpu.submit(job.encoder);
    });
    check(1, "lends([p])", |gpu| gpu.run(|encoder| lends(encoder, gpu)));
}

//! In each of these the user's work still runs, nothing panics or hangs, and no time is invented.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use gpu_profile::wgpu::{self, CommandEncoder};
use gpu_profile::{Reason, Settings, gpu_profile};

use crate::rig::{self, Gpu, each_source, labelled, leaf, lost, shape, take_turn};

#[gpu_profile(name = name)]
fn named(encoder: &mut CommandEncoder, gpu: &Gpu, name: &str) {
    gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("p")));
}

#[test]
fn a_dropped_encoder_is_counted_and_gives_its_slots_back() {
    each_source(|gpu| {
        let profiler = gpu.attach_with(Settings::new().max_query_sets(1));
        for round in 0..5 {
            let mut encoder = gpu.encoder();
            (0..1000).for_each(|_| leaf(&mut encoder, gpu));
            if round % 2 == 0 { drop(encoder) } else { drop(encoder.finish()) }
        }
        gpu.run(|encoder| named(encoder, gpu, "kept"));
        let timeline = profiler.collect().unwrap();
        let abandoned = 5000 * gpu.spans_of_leaf() as u64;
        assert_eq!((lost(&timeline, Reason::Abandoned).0, timeline.losses().len()), (abandoned, 1));
        assert!(shape(&timeline).ends_with("leaf!abandoned([p]!abandoned) kept([p])"));
        assert!(timeline.summary().to_string().contains("dropped"));
    });
}

#[test]
fn a_rejected_submission_never_yields_a_recycled_slots_old_value() {
    each_source(|gpu| {
        let profiler = gpu.attach_with(Settings::new().max_query_sets(1));
        // On new slots first, and then on slots that hold plausible times.
        for _ in 0..4 {
            gpu.rejected(|encoder| (0..700).for_each(|_| leaf(encoder, gpu)));
            let timeline = profiler.collect().unwrap();
            let spans = 700 * gpu.spans_of_leaf();
            assert_eq!(
                (timeline.len(), lost(&timeline, Reason::NeverWritten).0),
                (spans, spans as u64)
            );
            gpu.run(|encoder| (0..1500).for_each(|_| leaf(encoder, gpu)));
            let timeline = profiler.collect().unwrap();
            assert_eq!(
                (timeline.len(), timeline.losses().len(), gpu.dispatches()),
                (1500 * gpu.spans_of_leaf(), 0, 1500)
            );
        }
    });
}

#[test]
fn encoders_may_be_submitted_late_in_reverse_and_from_another_thread() {
    each_source(|gpu| {
        let profiler = gpu.attach();
        let mut encoders = ["a", "b", "c"].map(|name| {
            let mut encoder = gpu.encoder();
            named(&mut encoder, gpu, name);
            encoder
        });
        assert!(profiler.collect().unwrap().is_empty());
        std::thread::scope(|threads| {
            threads.spawn(|| {
                named(&mut encoders[0], gpu, "d");
                encoders.into_iter().rev().for_each(|encoder| gpu.submit(encoder));
            });
        });
        let timeline = profiler.collect().unwrap();
        assert_eq!(shape(&timeline), "a([p]) b([p]) c([p]) d([p])");
        let starts =
            ["c", "b", "a", "d"].map(|name| timeline.functions(name).next().unwrap().start());
        assert!(starts.is_sorted());
    });
}

#[test]
fn past_the_cap_passes_run_untimed_and_are_counted() {
    each_source(|gpu| {
        let profiler = gpu.attach_with(Settings::new().max_query_sets(1));
        gpu.run(|encoder| (0..2500).for_each(|_| leaf(encoder, gpu)));
        let timeline = profiler.collect().unwrap();
        assert_eq!(
            (timeline.len(), lost(&timeline, Reason::OutOfQueries).0),
            (2500 * gpu.spans_of_leaf(), (2500 - 2048) * gpu.spans_of_leaf() as u64)
        );
        assert_eq!(gpu.dispatches(), 2500);
        gpu.run(|encoder| leaf(encoder, gpu));
        assert_eq!(shape(&profiler.collect().unwrap()), "leaf([p])");
    });
}

#[test]
fn a_destroyed_device_costs_only_the_spans_in_flight() {
    each_source(|gpu| {
        let lost_calls = Arc::new(AtomicU32::new(0));
        let counter = lost_calls.clone();
        gpu.device.set_device_lost_callback(move |_, _| {
            counter.fetch_add(1, Relaxed);
        });
        let profiler = gpu.attach();
        gpu.run(|encoder| named(encoder, gpu, "before"));
        assert_eq!(shape(&profiler.collect().unwrap()), "before([p])");
        gpu.run(|encoder| named(encoder, gpu, "during"));
        gpu.device.destroy();
        // A watched device reads the times before it is destroyed.
        let during =
            if gpu.kind.watched { "during([p])" } else { "during!device-lost([p]!device-lost)" };
        assert_eq!(shape(&profiler.collect().unwrap()), during);

        // wgpu itself may object to work on a destroyed device, with or without us.
        let scope = gpu.device.push_error_scope(wgpu::ErrorFilter::Validation);
        gpu.run(|encoder| (0..3000).for_each(|_| leaf(encoder, gpu)));
        drop(scope);
        let mut timeline = profiler.collect().unwrap();
        timeline.merge(profiler.try_collect());
        assert!(
            timeline.len() == 3000 * gpu.spans_of_leaf()
                && timeline
                    .spans()
                    .all(|span| span.not_measured() == Some(gpu_profile::Reason::DeviceLost))
        );
        assert_eq!(lost_calls.load(Relaxed), 1);
    });
}

/// No call makes a driver lose its device, so a callback raises the panic that wgpu's `poll` then does.
#[test]
fn wgpus_panic_on_a_lost_device_becomes_an_error_and_the_users_own_goes_through() {
    each_source(|gpu| {
        let profiler = gpu.attach();
        let collect_with = |message: &str| {
            let panic = Box::new(message.to_owned());
            gpu.queue.on_submitted_work_done(|| std::panic::resume_unwind(panic));
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| profiler.collect().err())).ok()
        };
        let lost = collect_with("Error in Device::poll: Parent device is lost");
        assert_eq!(lost, Some(Some(gpu_profile::CollectError::DeviceLost)));
        assert_eq!(collect_with("the user's"), None);
    });
}

#[test]
fn a_profiler_may_be_dropped_at_any_point_and_attached_again() {
    #[gpu_profile]
    fn drops_it(
        encoder: &mut CommandEncoder,
        gpu: &Gpu,
        profiler: &mut Option<gpu_profile::Profiler>,
    ) {
        leaf(encoder, gpu);
        *profiler = None;
        leaf(encoder, gpu);
        *profiler = Some(gpu.attach());
        named(encoder, gpu, "again");
    }
    each_source(|gpu| {
        let mut profiler = Some(gpu.attach());
        gpu.run(|encoder| leaf(encoder, gpu));
        let mut unsubmitted = gpu.encoder();
        leaf(&mut unsubmitted, gpu);
        gpu.run(|encoder| drops_it(encoder, gpu, &mut profiler));
        gpu.submit(unsubmitted);
        assert_eq!(shape(&profiler.unwrap().collect().unwrap()), "drops_it(again([p]))");
        assert_eq!(gpu.dispatches(), 5);
    });
}

#[test]
fn dropping_the_profiler_releases_the_device() {
    take_turn();
    for watched in [true, false] {
        let gpu = Gpu::new(rig::best(watched));
        // wgpu keeps this handler for as long as anything keeps the device.
        let witness = Arc::new(());
        let held = witness.clone();
        gpu.device.on_uncaptured_error(Arc::new(move |error| panic!("{error} {held:?}")));
        let profiler =
            gpu.attach_with(Settings::new().sample_resources(std::time::Duration::from_millis(1)));
        let session = profiler.session("outlives the profiler", &[]);
        gpu.run(|encoder| leaf(encoder, &gpu));
        let timeline = profiler.collect().unwrap();
        gpu.run(|encoder| leaf(encoder, &gpu));
        gpu.wait();
        drop(profiler.try_collect());
        gpu.run(|encoder| leaf(encoder, &gpu));
        drop(gpu);
        assert_eq!(Arc::strong_count(&witness), 2);
        drop(profiler);
        assert_eq!(Arc::strong_count(&witness), 1);
        drop((session, timeline));
    }
}

#[test]
fn the_users_error_scopes_and_callbacks_see_nothing_of_ours() {
    take_turn();
    for watched in [true, false] {
        let gpu = Arc::new(Gpu::new(rig::best(watched)));
        let profiler = gpu.attach_with(Settings::new().max_query_sets(1));
        let scope = gpu.device.push_error_scope(wgpu::ErrorFilter::Validation);
        // A callback that encodes, submits and polls, from inside `collect`.
        let inner = gpu.clone();
        gpu.run(|encoder| {
            (0..600).for_each(|_| leaf(encoder, &gpu));
            encoder.on_submitted_work_done(move || {
                inner.run(|encoder| named(encoder, &inner, "from a callback"));
                inner.wait();
            });
        });
        let mut timeline = profiler.collect().unwrap();
        timeline.merge(profiler.collect().unwrap());
        assert_eq!(
            (
                timeline.functions("from a callback").count(),
                timeline.len(),
                timeline.losses().len()
            ),
            (1, 601 * gpu.spans_of_leaf(), 0)
        );
        assert!(pollster::block_on(scope.pop()).is_none());
    }
}

#[test]
fn a_call_from_a_thread_that_is_ending_is_harmless() {
    struct AtExit(Arc<Gpu>);
    impl Drop for AtExit {
        fn drop(&mut self) {
            self.0.run(|encoder| leaf(encoder, &self.0));
        }
    }
    thread_local! {
        static AT_EXIT: std::cell::OnceCell<AtExit> = const { std::cell::OnceCell::new() };
    }
    take_turn();
    for watched in [true, false] {
        let gpu = Arc::new(Gpu::new(rig::best(watched)));
        let profiler = gpu.attach();
        let on_thread = gpu.clone();
        let work = move || {
            // Thread-locals end in reverse order, so wgpu's own must exist first, and ours not yet.
            on_thread.run(|encoder| on_thread.library(encoder));
            AT_EXIT.with(|cell| drop(cell.set(AtExit(on_thread.clone()))));
            on_thread.run(|encoder| named(encoder, &on_thread, "alive"));
        };
        std::thread::spawn(work).join().unwrap();
        assert!(shape(&profiler.collect().unwrap()).contains("alive([p])"));
        assert_eq!(gpu.dispatches(), 3);
    }
}

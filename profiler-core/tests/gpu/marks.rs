//! Sessions, frames, events, counters, resources and the common time axis.

use std::time::Duration;

use gpu_profile::timeline::MemoryChange;
use gpu_profile::wgpu::{self, CommandEncoder};
use gpu_profile::{Settings, Timeline, gpu_profile};

use crate::rig::{self, Gpu, each_source, labelled, leaf, shape};

#[test]
fn sessions_overlap_and_hold_what_was_encoded_in_them() {
    #[gpu_profile]
    fn program(gpu: &Gpu, profiler: &gpu_profile::Profiler) {
        let pass = |label| {
            gpu.run(|encoder| gpu.dispatch(&mut encoder.begin_compute_pass(&labelled(label))))
        };
        let first = profiler.session("first", &[("size", 3.into())]);
        pass("a");
        let second = profiler.session("second", &[]);
        pass("b");
        drop(first);
        pass("c");
        drop(second);
    }
    each_source(|gpu| {
        let profiler = gpu.attach();
        let open = profiler.session("open", &[]);
        program(gpu, &profiler);
        let timeline = profiler.collect().unwrap();
        let [first, second] = ["first", "second"].map(|name| timeline.session(name).unwrap());
        assert_eq!([shape(&first.timeline()), shape(&second.timeline())], ["[a] [b]", "[b] [c]"]);
        assert_eq!(first.metadata(), [("size".into(), 3.into())]);
        assert!(first.wall_start() < second.wall_start() && first.wall_end() < second.wall_end());
        assert!(
            first.wall_end().unwrap().elapsed().unwrap_or_default() < Duration::from_secs(3600)
        );
        assert_eq!(profiler.collect().unwrap().session("open").unwrap().end(), None);
        drop(open);
        assert!(profiler.collect().unwrap().session("open").unwrap().end().is_some());
    });
}

#[test]
fn a_reset_forgets_work_in_flight_and_counters() {
    each_source(|gpu| {
        let profiler = gpu.attach();
        gpu_profile::add_to_counter("n", 5.0);
        gpu.run(|encoder| {
            gpu.library(&mut gpu_profile::scope!("before").bracket(encoder));
            profiler.reset();
            leaf(encoder, gpu);
        });
        gpu_profile::add_to_counter("n", 1.0);
        let timeline = profiler.collect().unwrap();
        assert_eq!(shape(&timeline), "leaf([p])");
        assert_eq!(timeline.summary().busy(), timeline.roots().next().unwrap().busy());
        assert!(timeline.counters().iter().map(|sample| sample.value()).eq([1.0]));
    });
}

#[test]
fn events_and_counters_belong_to_the_running_function_or_to_none() {
    #[gpu_profile]
    fn marks(encoder: &mut CommandEncoder, gpu: &Gpu) {
        gpu_profile::event("miss", &[("tile", 7.into())]);
        gpu_profile::set_counter("tiles", 10.0);
        leaf(encoder, gpu);
    }
    each_source(|gpu| {
        gpu.run(|encoder| marks(encoder, gpu));
        let profiler = gpu.attach();
        gpu.run(|encoder| marks(encoder, gpu));
        let session = profiler.session("s", &[]);
        session.add_to_counter("tiles", -4.0);
        session.set_counter("tiles", 7.5);
        session.event("outside", &[]);
        let timeline = profiler.collect().unwrap();
        let events = timeline
            .events()
            .iter()
            .map(|event| (event.name(), event.span(&timeline).map(|span| span.name())));
        assert!(events.eq([("miss", Some("marks")), ("outside", None)]));
        assert_eq!(timeline.events()[0].data(), [("tile".into(), 7.into())]);
        let counters = timeline
            .counters()
            .iter()
            .map(|sample| (sample.value(), sample.delta(), sample.span(&timeline).is_some()));
        assert!(counters.eq([(10.0, 10.0, true), (6.0, -4.0, false), (7.5, 1.5, false)]));
    });
}

#[test]
fn frames_have_their_own_gpu_time() {
    each_source(|gpu| {
        let profiler = gpu.attach();
        profiler.mark_frame();
        for _ in 0..3 {
            gpu.run(|encoder| leaf(encoder, gpu));
            profiler.mark_frame();
        }
        let timeline = profiler.collect().unwrap();
        assert_eq!(timeline.roots().len(), 3);
        assert!(
            timeline
                .frames()
                .all()
                .iter()
                .map(|frame| frame.busy())
                .eq(timeline.roots().map(|span| span.busy()))
        );
    });
}

#[test]
fn a_function_that_runs_for_many_frames_leaves_each_its_own_work() {
    #[gpu_profile]
    fn level(gpu: &Gpu, profiler: &gpu_profile::Profiler) {
        for _ in 0..3 {
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            leaf(&mut encoder, gpu);
            gpu.queue.submit([encoder.finish()]);
            profiler.mark_frame();
        }
    }
    each_source(|gpu| {
        let profiler = gpu.attach();
        profiler.mark_frame();
        level(gpu, &profiler);
        let timeline = profiler.collect().unwrap();
        let frames: Vec<_> =
            timeline.frames().all().iter().filter_map(|frame| frame.busy()).collect();
        assert_eq!((frames.len(), Some(frames.iter().sum())), (3, timeline.summary().busy()));
    });
}

#[test]
fn on_the_hosts_axis_work_lies_between_its_encoding_and_its_collection() {
    each_source(|gpu| {
        let profiler = gpu.attach();
        let mut timeline = Timeline::default();
        for _ in 0..5 {
            gpu.run(|encoder| {
                leaf(encoder, gpu);
                std::thread::sleep(Duration::from_millis(3));
            });
            timeline.merge(profiler.collect().unwrap());
            profiler.mark_frame();
        }
        timeline.merge(profiler.collect().unwrap());
        let error = timeline.activity().devices()[0].clock_error().unwrap();
        assert_eq!((timeline.roots().len(), timeline.frame_marks().count()), (5, 5));
        for (span, collected) in timeline.roots().zip(timeline.frame_marks()) {
            let start = span.aligned_start().unwrap();
            assert!(
                span.host_start() <= start
                    && span.host_start() + Duration::from_millis(3) <= start + error
            );
            assert!(start + span.duration().unwrap() <= collected + error);
        }
    });
}

#[test]
fn resources_are_sampled_or_said_to_be_unavailable() {
    each_source(|gpu| {
        let labelling = rig::adapter_with(gpu.kind.watched, wgpu::InstanceFlags::empty());
        let gpu = Gpu::on(&labelling, gpu.kind, wgpu::Features::empty());
        let profiler = gpu.attach_with(Settings::new().sample_resources(Duration::from_millis(2)));
        let mut timeline = profiler.try_collect();
        assert!(
            timeline.resources().iter().any(|resource| resource.name() == "GPU power"),
            "the first sample comes before any session can begin"
        );
        let mut wait_for = |change| {
            for _ in 0..20_000 {
                timeline.merge(profiler.try_collect());
                let sizes = timeline
                    .memory_events()
                    .iter()
                    .filter(|event| event.label() == "big" && event.change() == change);
                if sizes.map(|event| event.size()).eq([1 << 22]) {
                    return;
                }
                std::thread::sleep(Duration::from_millis(1));
            }
            panic!("no {change:?} in {:?}", timeline.memory_events());
        };
        let usage = wgpu::BufferUsages::STORAGE;
        let buffer = gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("big"),
            size: 1 << 22,
            usage,
            mapped_at_creation: false,
        });
        wait_for(MemoryChange::Allocation);
        // Windows counts processor time in long steps.
        std::thread::sleep(Duration::from_millis(if cfg!(windows) { 300 } else { 0 }));
        drop(buffer);
        wait_for(MemoryChange::Free);

        let series =
            |name| timeline.resources().iter().find(|resource| resource.name() == name).unwrap();
        let most = |name| series(name).samples().map(|(_, value)| value).fold(0.0, f64::max);
        assert!(
            most("GPU memory allocated") >= f64::from(1 << 22)
                && most("process memory") > 1e6
                && most("process CPU") > 0.0
        );
        let power = series("GPU power");
        assert!(power.unavailable().is_some() != (power.samples().len() > 0), "{power:?}");
        assert!(power.samples().all(|(_, watts)| watts > 0.0));
    });
}

#[test]
fn boundaries_within_one_call_and_encoder_divide_its_passes() {
    #[gpu_profile]
    fn program(encoder: &mut CommandEncoder, gpu: &Gpu, profiler: &gpu_profile::Profiler) {
        gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("forgotten")));
        profiler.reset();
        for name in ["a", "b"] {
            let _session = profiler.session(name, &[]);
            gpu.dispatch(&mut encoder.begin_compute_pass(&labelled(name)));
        }
        gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("c")));
    }
    each_source(|gpu| {
        let profiler = gpu.attach();
        gpu.run(|encoder| program(encoder, gpu, &profiler));
        let timeline = profiler.collect().unwrap();
        assert_eq!(shape(&timeline), "program([a] [b] [c])");
        assert_eq!(
            ["a", "b"].map(|name| shape(&timeline.session(name).unwrap().timeline())),
            ["[a]", "[b]"]
        );
    });
}

#[test]
fn events_go_to_the_profiler_that_has_replaced_another() {
    #[gpu_profile]
    fn program(gpu: &Gpu) -> gpu_profile::Profiler {
        let first = gpu.attach();
        gpu.run(|encoder| leaf(encoder, gpu));
        drop(first);
        let second = gpu.attach();
        gpu_profile::event("late", &[]);
        second
    }
    each_source(|gpu| assert_eq!(program(gpu).collect().unwrap().events().len(), 1));
}

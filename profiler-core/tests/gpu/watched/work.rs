//! Work that no attribute names: groups, labels and copies, and the controls that apply to them.

use gpu_profile::wgpu::{self, CommandEncoder, Features};
use gpu_profile::{Reason, Settings, SpanKind, gpu_profile};

use super::record;
use crate::rig::{self, Gpu, each_watched, labelled, leaf, lost, shape, take_turn};

fn pass(encoder: &mut CommandEncoder, gpu: &Gpu, label: &str) {
    gpu.dispatch(&mut encoder.begin_compute_pass(&labelled(label)));
}

fn frame(gpu: &Gpu) {
    let label = Some("frame");
    let mut encoder = gpu.device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label });
    pass(&mut encoder, gpu, "a");
    encoder.push_debug_group("post");
    pass(&mut encoder, gpu, "b");
    encoder.push_debug_group("empty");
    encoder.pop_debug_group();
    encoder.pop_debug_group();
    gpu.submit(encoder);
}

#[test]
fn a_device_gets_the_adapters_timestamp_features_whichever_it_names() {
    take_turn();
    let (adapter, kind) = (rig::adapter(true), rig::best(true));
    let all = gpu_profile::features(adapter);
    let features = |wanted| Gpu::with(adapter, kind, wanted).device.features() & all;
    assert_eq!(features(Features::empty()), all);
    assert_eq!(features(Features::TIMESTAMP_QUERY), all);
}

#[test]
fn labels_and_debug_groups_name_what_no_attribute_does() {
    #[gpu_profile]
    fn named(gpu: &Gpu) {
        frame(gpu);
    }
    each_watched(|gpu| {
        let profiler = gpu.attach();
        frame(gpu);
        named(gpu);
        assert_eq!(
            shape(&profiler.collect().unwrap()),
            "#frame([a] #post([b])) named([a] #post([b]))"
        );
    });
}

#[test]
fn filters_sampling_and_pauses_apply_to_it() {
    each_watched(|gpu| {
        let whole = "#frame([a] #post([b]))";
        for (settings, expected, reason, skipped) in [
            (
                Settings::new().filter("post"),
                ["#frame(#post([b]))"; 3].join(" "),
                Reason::Filtered,
                3,
            ),
            (Settings::new().filter("-b"), ["#frame([a])"; 3].join(" "), Reason::Filtered, 3),
            (Settings::new().sample_one_in(2), [whole; 2].join(" "), Reason::NotSampled, 2),
        ] {
            let profiler = gpu.attach_with(settings);
            (0..3).for_each(|_| frame(gpu));
            profiler.pause();
            frame(gpu);
            let timeline = profiler.collect().unwrap();
            assert_eq!((shape(&timeline), lost(&timeline, reason).1), (expected, skipped));
        }
    });
}

#[test]
fn neighbouring_copies_are_one_span_with_their_bytes() {
    each_watched(|gpu| {
        let timeline = record(gpu, Settings::new(), |encoder| {
            encoder.copy_buffer_to_buffer(&gpu.cells, 0, &gpu.scratch, 0, 64);
            encoder.copy_buffer_to_buffer(&gpu.cells, 56, &gpu.scratch, 256, None);
            leaf(encoder, gpu);
            encoder.clear_buffer(&gpu.scratch, 96, None);
        });
        let why = if gpu.kind.full { "" } else { "!needs-encoder-timestamps" };
        assert_eq!(shape(&timeline), format!("{{copy}}{why} leaf([p]) {{clear}}{why}"));
        let copies = timeline.spans().filter(|span| span.kind() == SpanKind::Copy);
        assert!(copies.map(|span| span.work().bytes()).eq([Some(264), Some(4000)]));
    });
}

#[test]
fn work_that_goes_through_self_is_the_calls() {
    struct Frame(CommandEncoder);
    impl Frame {
        #[gpu_profile(no_hooks)]
        fn draw(&mut self, gpu: &Gpu) {
            self.the_rest(gpu);
        }

        fn the_rest(&mut self, gpu: &Gpu) {
            pass(&mut self.0, gpu, "p");
        }
    }
    each_watched(|gpu| {
        let (profiler, mut frame) = (gpu.attach(), Frame(gpu.encoder()));
        frame.draw(gpu);
        gpu.submit(frame.0);
        assert_eq!(shape(&profiler.collect().unwrap()), "Frame::draw([p])");
    });
}

#[test]
fn what_is_unprofiled_is_no_part_of_the_work_before_it() {
    each_watched(|gpu| {
        let timeline = record(gpu, Settings::new(), |encoder| {
            encoder.clear_buffer(&gpu.scratch, 0, Some(8));
            rig::unseen(|| encoder.clear_buffer(&gpu.scratch, 0, None));
        });
        assert!(timeline.spans().map(|span| span.work().bytes()).eq([Some(8)]));
    });
}

#[cfg(wgpu_31)]
#[test]
fn a_device_gives_the_queue_that_came_with_it() {
    each_watched(|gpu| assert_eq!(gpu.device.queue(), gpu.queue));
}

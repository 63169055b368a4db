//! Pausing, filtering, sampling, light mode and invocation counts.

use gpu_profile::wgpu::{self, CommandEncoder};
use gpu_profile::{Profiler, Reason, Settings, SpanKind, Timeline, gpu_profile};

use crate::rig::{Gpu, each_kind, each_source, labelled, leaf, lost, shape};

#[gpu_profile(category = "post")]
fn tonemap(encoder: &mut CommandEncoder, gpu: &Gpu) {
    gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("t")));
    leaf(encoder, gpu);
}

#[gpu_profile]
fn frame(encoder: &mut CommandEncoder, gpu: &Gpu) {
    leaf(encoder, gpu);
    tonemap(encoder, gpu);
}

fn record(
    gpu: &Gpu,
    settings: Settings,
    dispatches: u32,
    encode: impl FnOnce(&mut CommandEncoder, &Profiler),
) -> Timeline {
    let profiler = gpu.attach_with(settings);
    gpu.run(|encoder| encode(encoder, &profiler));
    assert_eq!(gpu.dispatches(), dispatches);
    profiler.collect().unwrap()
}

#[test]
fn a_pause_leaves_calls_out_and_marks_those_that_it_cuts() {
    #[gpu_profile]
    fn cut(encoder: &mut CommandEncoder, gpu: &Gpu, profiler: &Profiler, pause_first: bool) {
        leaf(encoder, gpu);
        if pause_first {
            profiler.pause()
        } else {
            profiler.resume()
        }
        leaf(encoder, gpu);
    }
    each_source(|gpu| {
        let timeline = record(gpu, Settings::new(), 8, |encoder, profiler| {
            cut(encoder, gpu, profiler, true);
            assert!(!profiler.is_recording());
            frame(encoder, gpu);
            cut(encoder, gpu, profiler, false);
            leaf(encoder, gpu);
        });
        assert_eq!(shape(&timeline), "cut~paused(leaf([p])) cut~paused(leaf([p])) leaf([p])");
    });
}

#[test]
fn a_filter_keeps_or_drops_whole_subtrees() {
    each_source(|gpu| {
        for (filter, expected, skipped) in [
            ("tone*", "tonemap([t] leaf([p]))", 3),
            ("cat:post", "tonemap([t] leaf([p]))", 3),
            ("leaf", "leaf([p]) leaf([p])", 3),
            ("-cat:post", "frame~filtered(leaf([p]))", 4),
            ("nothing", "", 7),
        ] {
            let timeline =
                record(gpu, Settings::new().filter(filter), 3, |encoder, _| frame(encoder, gpu));
            assert_eq!(
                (shape(&timeline).as_str(), lost(&timeline, Reason::Filtered).1),
                (expected, skipped),
                "{filter}"
            );
        }
    });
}

#[test]
fn a_repeated_call_goes_by_its_own_name_label_and_caller() {
    #[gpu_profile(name = name)]
    fn call(encoder: &mut CommandEncoder, gpu: &Gpu, name: &str, label: &str) {
        gpu.dispatch(&mut encoder.begin_compute_pass(&labelled(label)));
    }
    #[gpu_profile(name = name)]
    fn caller(encoder: &mut CommandEncoder, gpu: &Gpu, name: &str) {
        (0..2).for_each(|_| call(encoder, gpu, "", "a"));
    }
    each_source(|gpu| {
        let timeline = record(gpu, Settings::new().filter("-hidden"), 12, |encoder, _| {
            for (name, label) in
                [("", "a"), ("", "a"), ("", "b"), ("x", "b"), ("hidden", "b"), ("", "b")]
            {
                call(encoder, gpu, name, label);
            }
            ["y", "hidden", "z"].into_iter().for_each(|name| caller(encoder, gpu, name));
        });
        let paths: Vec<_> = timeline
            .spans()
            .filter(|span| span.kind() == SpanKind::Pass)
            .map(|pass| pass.path().join("/"))
            .collect();
        assert_eq!(
            paths.join(" "),
            "call/a call/a call/b x/b call/b y/call/a y/call/a z/call/a z/call/a"
        );
        assert_eq!(timeline.roots().len(), 7);
    });
}

#[test]
fn sampling_keeps_whole_trees_of_every_top_level_function_and_says_so() {
    each_source(|gpu| {
        let timeline = record(gpu, Settings::new().sample_one_in(4), 32, |encoder, _| {
            for _ in 0..8 {
                frame(encoder, gpu);
                leaf(encoder, gpu);
            }
        });
        assert_eq!(
            shape(&timeline),
            ["frame(leaf([p]) tonemap([t] leaf([p]))) leaf([p])"; 2].join(" ")
        );
        assert_eq!(lost(&timeline, Reason::NotSampled).1, 6 * 9);
        assert!(timeline.summary().to_string().contains("in 4"), "{}", timeline.summary());
    });
}

#[test]
fn in_light_mode_a_pass_begins_where_the_last_one_ended() {
    each_source(|gpu| {
        let timeline =
            record(gpu, Settings::new().light_mode(true).filter("-tonemap"), 603, |encoder, _| {
                (0..600).for_each(|_| leaf(encoder, gpu));
                tonemap(encoder, gpu);
                leaf(encoder, gpu);
            });
        let passes: Vec<_> =
            timeline.passes("p").map(|pass| (pass.start().unwrap(), pass.end().unwrap())).collect();
        assert!(passes[..600].windows(2).all(|pair| pair[0].1 == pair[1].0));
        assert!(passes[599].1 < passes[600].0, "the passes that were left out belong to nobody");
        assert!(timeline.summary().to_string().to_lowercase().contains("light mode"));
    });
}

#[test]
fn a_filter_matches_a_methods_own_name() {
    struct RadixSorter;
    impl RadixSorter {
        #[gpu_profile]
        fn sort(encoder: &mut CommandEncoder, gpu: &Gpu) {
            leaf(encoder, gpu);
        }
    }
    each_source(|gpu| {
        let timeline = record(gpu, Settings::new().filter("sort*"), 2, |encoder, _| {
            leaf(encoder, gpu);
            RadixSorter::sort(encoder, gpu);
        });
        assert_eq!(shape(&timeline), "RadixSorter::sort(leaf([p]))");
    });
}

#[test]
fn invocations_are_counted_on_request_on_a_watched_device() {
    #[gpu_profile]
    fn counts(encoder: &mut CommandEncoder, gpu: &Gpu) {
        let mut pass = encoder.begin_compute_pass(&labelled("p"));
        [2, 3].into_iter().for_each(|groups| gpu.dispatch_groups(&mut pass, groups));
    }
    each_kind(|gpu| {
        let can = gpu.device.features().contains(wgpu::Features::PIPELINE_STATISTICS_QUERY);
        for wanted in [true, false] {
            let settings = Settings::new().shader_invocations(wanted);
            let timeline = record(gpu, settings, 2, |encoder, _| counts(encoder, gpu));
            let expected = (wanted && can && gpu.kind.watched).then_some(320);
            assert_eq!(timeline.passes("p").next().unwrap().invocations(), expected);
            let says_why = timeline.summary().to_string().contains("Invocations are counted only");
            assert_eq!(says_why, wanted && !gpu.kind.watched);
        }
    });
}

#[test]
fn the_level_off_says_why_there_is_nothing() {
    each_source(|gpu| {
        let settings = Settings::new().level(gpu_profile::Level::Off);
        let timeline = record(gpu, settings, 1, |encoder, _| leaf(encoder, gpu));
        assert!(timeline.is_empty() && timeline.summary().to_string().contains("the level is off"));
    });
}

//! Pausing, filtering, sampling, light mode and invocation counts.

use gpu_profile::wgpu::CommandEncoder;
use gpu_profile::{Profiler, Reason, Settings, Timeline, gpu_profile};

use crate::rig::{Gpu, Tier, labelled, leaf, lost, shape, turn};

#[gpu_profile(category = "post", passes_only)]
fn tonemap(encoder: &mut CommandEncoder, gpu: &Gpu) {
    gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("t")));
    leaf(encoder, gpu);
}

#[gpu_profile(passes_only)]
fn frame(encoder: &mut CommandEncoder, gpu: &Gpu) {
    leaf(encoder, gpu);
    tonemap(encoder, gpu);
}

fn record(
    settings: Settings,
    dispatches: u32,
    encode: impl FnOnce(&mut CommandEncoder, &Gpu, &Profiler),
) -> Timeline {
    let _turn = turn();
    let gpu = Gpu::new(Tier::Full);
    let profiler = gpu.attach_with(settings);
    gpu.run(|encoder| encode(encoder, &gpu, &profiler));
    assert_eq!(gpu.dispatches(), dispatches);
    profiler.collect().unwrap()
}

#[test]
fn a_pause_leaves_calls_out_and_marks_those_that_it_cuts() {
    #[gpu_profile(passes_only)]
    fn cut(encoder: &mut CommandEncoder, gpu: &Gpu, profiler: &Profiler, pause_first: bool) {
        leaf(encoder, gpu);
        if pause_first {
            profiler.pause()
        } else {
            profiler.resume()
        }
        leaf(encoder, gpu);
    }
    let timeline = record(Settings::new(), 8, |encoder, gpu, profiler| {
        cut(encoder, gpu, profiler, true);
        assert!(!profiler.is_recording());
        frame(encoder, gpu);
        cut(encoder, gpu, profiler, false);
        leaf(encoder, gpu);
    });
    assert_eq!(shape(&timeline), "cut~paused(leaf([p])) cut~paused(leaf([p])) leaf([p])");
}

#[test]
fn a_filter_keeps_or_drops_whole_subtrees() {
    for (filter, expected, skipped) in [
        ("tone*", "tonemap([t] leaf([p]))", 3),
        ("cat:post", "tonemap([t] leaf([p]))", 3),
        ("leaf", "leaf([p]) leaf([p])", 3),
        ("-cat:post", "frame~filtered(leaf([p]))", 4),
        ("nothing", "", 7),
    ] {
        let timeline =
            record(Settings::new().filter(filter), 3, |encoder, gpu, _| frame(encoder, gpu));
        assert_eq!(
            (shape(&timeline).as_str(), lost(&timeline, Reason::Filtered).1),
            (expected, skipped),
            "{filter}"
        );
    }
}

#[test]
fn a_repeated_call_goes_by_its_own_name_label_and_caller() {
    #[gpu_profile(name = name)]
    fn call(encoder: &mut CommandEncoder, gpu: &Gpu, name: &str, label: &str) {
        gpu.dispatch(&mut encoder.begin_compute_pass(&labelled(label)));
    }
    #[gpu_profile(name = name, passes_only)]
    fn caller(encoder: &mut CommandEncoder, gpu: &Gpu, name: &str) {
        (0..2).for_each(|_| call(encoder, gpu, "", "a"));
    }
    let timeline = record(Settings::new().filter("-hidden"), 12, |encoder, gpu, _| {
        for (name, label) in
            [("", "a"), ("", "a"), ("", "b"), ("x", "b"), ("hidden", "b"), ("", "b")]
        {
            call(encoder, gpu, name, label);
        }
        ["y", "hidden", "z"].into_iter().for_each(|name| caller(encoder, gpu, name));
    });
    let paths: Vec<_> = timeline
        .spans()
        .filter(|span| span.children().len() == 0)
        .map(|pass| pass.path().join("/"))
        .collect();
    assert_eq!(
        paths.join(" "),
        "call/a call/a call/b x/b call/b y/call/a y/call/a z/call/a z/call/a"
    );
    assert_eq!(timeline.roots().len(), 7);
}

#[test]
fn sampling_keeps_whole_trees_of_every_top_level_function_and_says_so() {
    let timeline = record(Settings::new().sample_one_in(4), 32, |encoder, gpu, _| {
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
}

#[test]
fn in_light_mode_a_pass_begins_where_the_last_one_ended() {
    let timeline =
        record(Settings::new().light_mode(true).filter("-tonemap"), 603, |encoder, gpu, _| {
            (0..600).for_each(|_| leaf(encoder, gpu));
            tonemap(encoder, gpu);
            leaf(encoder, gpu);
        });
    let passes: Vec<_> =
        timeline.passes("p").map(|pass| (pass.start().unwrap(), pass.end().unwrap())).collect();
    assert!(passes[..600].windows(2).all(|pair| pair[0].1 == pair[1].0));
    assert!(passes[599].1 < passes[600].0, "the passes that were left out belong to nobody");
    assert!(timeline.summary().to_string().to_lowercase().contains("light mode"));
}

#[test]
fn invocations_are_counted_on_request_where_every_dispatch_is_in_sight() {
    #[gpu_profile]
    fn counts(encoder: &mut CommandEncoder, other: &mut CommandEncoder, gpu: &Gpu) {
        let (pipeline, bindings) = gpu.kernel();
        let mut pass = encoder.begin_compute_pass(&labelled("seen"));
        let mut second = other.begin_compute_pass(&labelled("handed on"));
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, bindings, &[]);
        for groups in [2, 3] {
            pass.dispatch_workgroups(groups, 1, 1);
        }
        gpu.dispatch(&mut second);
        second.dispatch_workgroups(1, 1, 1);
    }
    for (wanted, expected) in [(true, [Some(320), None]), (false, [None, None])] {
        let settings = Settings::new().shader_invocations(wanted);
        let timeline =
            record(settings, 4, |encoder, gpu, _| gpu.run(|other| counts(encoder, other, gpu)));
        assert_eq!(shape(&timeline), "counts([seen] [handed on])");
        assert!(
            timeline.roots().next().unwrap().children().map(|pass| pass.invocations()).eq(expected)
        );
    }

    let _turn = turn();
    let gpu = Gpu::new(Tier::PassesOnly);
    let profiler = gpu.attach_with(Settings::new().shader_invocations(true));
    gpu.run(|encoder| gpu.run(|other| counts(encoder, other, &gpu)));
    assert_eq!(profiler.collect().unwrap().passes("seen").next().unwrap().invocations(), None);
}

//! The faults of a frame loop: on the host, in memory, and in what is drawn and dispatched.

use super::{MS, Program, US, kinds, only};
use crate::report::FindingKind::*;
use crate::report::Limit;
use crate::timeline::{HostKind, MemoryChange, Metric, Reason, Timeline};

/// Thirty frames with two in flight. `frame` encodes one.
fn frames(mut frame: impl FnMut(&mut Program, u64)) -> Timeline {
    Program::repeat(30, |p, index| {
        frame(p.mark(), index);
        p.submit().wait(HostKind::Wait, 2);
    })
}

fn light(p: &mut Program) {
    p.pass("draw", 50 * US, 300 * US);
}

#[test]
fn a_host_that_computes_is_told_from_one_that_sleeps() {
    let annotated = frames(|p, _| light(p.compute("simulate", 20 * MS)));
    assert_eq!(only(HostBusy, &annotated).0, "simulate");
    let unannotated = frames(|p, _| {
        p.now += 20 * MS;
        light(p);
    });
    let sampled = |mut run: Timeline, percent: u64| {
        let submits = run.host.iter_mut().filter(|call| call.kind == HostKind::Submit);
        submits.for_each(|submit| submit.key = submit.start * percent / 100);
        run
    };
    assert_eq!(only(HostBusy, &sampled(unannotated.clone(), 95)).0, "");
    let asleep = sampled(annotated, 1);
    assert_eq!([kinds(&unannotated), kinds(&asleep)], [[], []]);
    assert!(asleep.summary().verdict().unwrap().to_string().contains("not running"));
}

#[test]
fn slow_callbacks_are_blamed_and_not_the_call_that_ran_them() {
    let run = |time| {
        frames(|p, _| {
            let start = p.now;
            p.call(HostKind::Callback, "save", time);
            p.call(HostKind::Wait, "read", US).start = start;
            light(p);
        })
    };
    assert_eq!(only(SlowCallbacks, &run(20 * MS)).0, "save");
    assert_eq!(kinds(&run(US)), []);
}

#[test]
fn hundreds_of_bind_groups_or_small_writes_are_the_cause_and_not_the_busy_host() {
    for (kind, finding) in
        [(HostKind::BindGroup, ManyBindGroups), (HostKind::WriteBuffer, SmallWrites)]
    {
        let run = |count, gpu| {
            frames(|p, _| {
                for _ in 0..count {
                    p.call(kind, "prepare", 2 * US).bytes = 64;
                    p.now += 2 * US;
                }
                p.pass("draw", 50 * US, gpu);
            })
        };
        assert_eq!(only(finding, &run(1000, 300 * US)), ("prepare".into(), 60_000));
        assert_eq!([kinds(&run(20, 300 * US)), kinds(&run(1000, 8 * MS))], [[], []]);
    }
}

#[test]
fn many_draws_are_the_cause_of_slow_encoding_and_one_instanced_draw_is_none() {
    let run = |draws, host| {
        frames(|p, _| {
            let counts =
                [(Metric::Draws, draws), (Metric::Instances, 4000), (Metric::Vertices, 12_000)];
            p.pass("draw", host, 300 * US).pipeline("~specks", 300 * US, |span| span.with(&counts));
        })
    };
    assert_eq!(only(ManyDraws, &run(4000, 4 * MS)).0, "draw");
    assert_eq!(kinds(&run(1, 50 * US)), []);
    let mut slow = run(1, 4 * MS);
    assert!(
        slow.findings()[0].evidence().contains("By function: `draw`")
            && kinds(&slow) == [HostBound]
    );
    slow.devices[0].info.validation = true;
    assert_eq!(kinds(&slow), [Validation]);
}

#[test]
fn many_indirect_dispatches_are_found_only_where_wgpu_checks_them() {
    let mut run = frames(|p, _| {
        p.pass("step", 100 * US, 800 * US)
            .pipeline("@k", 800 * US, |span| span.with_dispatches(100, [0; 3]));
    });
    assert_eq!(kinds(&run), []);
    run.devices[0].info.indirect_validation = true;
    assert_eq!(only(IndirectChecks, &run).0, "step");
    assert!(run.summary().warnings.concat().contains("VALIDATION_INDIRECT_CALL"));
}

#[test]
fn a_submission_for_each_draw_is_found_even_where_the_gpu_keeps_busy() {
    let run = frames(|p, _| (0..40).for_each(|_| _ = p.pass("draw", 10 * US, 40 * US).submit()));
    assert_eq!(only(SmallSubmissions, &run).0, "send");
}

#[test]
fn memory_that_is_kept_grows_and_memory_that_is_freed_is_made_anew() {
    let run = |size: fn(u64) -> u64, is_freed: bool| {
        frames(|p, frame| {
            p.make(size(frame), 100 * US);
            if is_freed {
                p.note(MemoryChange::Free, size(frame));
            }
            light(p);
        })
    };
    let (same, each_its_own) = (|_| 4 << 20, |frame| (4 << 20) + 4096 * frame);
    let leak = run(same, false);
    assert_eq!(only(GrowingMemory, &leak).0, "make");
    let summary = leak.summary();
    let row = &summary.memory()[0];
    assert_eq!(
        (row.label(), row.function(), row.live(), row.peak()),
        ("x", Some("make"), 120 << 20, 120 << 20)
    );
    assert_eq!([kinds(&run(same, true)), kinds(&run(each_its_own, true))], [[Reallocation]; 2]);

    // Meshes of different sizes that are all kept are assets, whether or not frees are seen.
    let mut meshes = run(each_its_own, false);
    assert_eq!(kinds(&meshes), []);
    meshes.memory.clear();
    meshes.devices[0].info.exact_memory = false;
    assert_eq!(kinds(&meshes), []);
}

#[test]
fn a_large_new_buffer_is_weighed_by_its_zeroing() {
    let run = |zeroing| {
        frames(|p, _| {
            p.make(24 << 20, 5 * US).note(MemoryChange::Free, 24 << 20).unseen = zeroing;
            light(p);
        })
    };
    let slow = run(4 * MS);
    assert!(
        only(Reallocation, &slow).1 > 29 * 4000 && slow.findings()[0].evidence().contains("zeroes")
    );
    assert_eq!(kinds(&run(0)), []);
}

#[test]
fn hitches_name_what_the_slow_frames_did_and_chance_stalls_are_none() {
    let run = |stall: fn(&mut Program)| {
        let mut run = Program::repeat(150, |p, frame| {
            p.call(HostKind::WriteBuffer, "prepare", 5 * US).bytes = 64;
            if frame % 25 == 24 {
                stall(p);
            }
            p.frame();
        });
        run.devices[0].info.software = true;
        run
    };
    let uploading = run(|p| p.call(HostKind::WriteBuffer, "prepare", 30 * MS).bytes = 64 << 20);
    assert_eq!(only(Hitches, &uploading).0, "prepare");
    let evidence = uploading.findings()[0].evidence().to_owned();
    assert!(
        evidence.starts_with("6 of 149 frames")
            && evidence.contains("write buffer \"x\" of 64.0 MiB"),
        "{evidence}"
    );
    assert_eq!(
        only(Hitches, &run(|p| _ = p.compute("collect_garbage", 30 * MS))).0,
        "collect_garbage"
    );
    assert_eq!(only(Hitches, &run(|p| _ = p.pass("bake", 50 * US, 30 * MS))).0, "bake");
    let stalling = |frames: [u64; 6]| {
        let mut run = Program::repeat(150, |p, frame| {
            p.now += if frames.contains(&frame) { 30 * MS } else { 0 };
            p.call(HostKind::WriteBuffer, "prepare", 5 * US).bytes = 64;
            p.frame();
        });
        run.devices[0].info.software = true;
        run
    };
    let periodic = stalling([20, 40, 61, 81, 101, 121]);
    assert_eq!(kinds(&periodic), [Hitches]);
    assert!(periodic.findings()[0].evidence().ends_with("on the host, outside wgpu."));
    assert_eq!(kinds(&stalling([9, 40, 52, 99, 104, 131])), []);
    assert_eq!(kinds(&run(|p| p.call(HostKind::WriteBuffer, "prepare", 30 * MS).bytes = 64)), []);
}

#[test]
fn overdraw_is_found_where_fragments_were_counted() {
    let run = |layers: u64| {
        frames(|p, _| {
            let counts = [(Metric::Draws, 1), (Metric::Fragments, layers << 16)];
            p.pass("draw", 50 * US, 2 * MS).pipeline("~sprites", 2 * MS, |span| span.with(&counts));
            p.encoded[0].target = &[(Metric::TargetWidth, 256), (Metric::TargetHeight, 256)];
        })
    };
    let layered = run(40);
    assert_eq!(only(Overdraw, &layered).0, "draw");
    let summary = layered.summary();
    let (pass, pipeline) = (summary.pass("p").unwrap(), summary.pipeline("sprites").unwrap());
    assert_eq!(
        (pass.target(), pass.overdraw(), pipeline.overdraw()),
        (Some([256, 256, 1]), Some(40.0), Some(40.0))
    );
    assert_eq!(kinds(&run(3)), []);

    let uncounted = frames(|p, _| {
        let draw = [(Metric::Draws, 1)];
        p.pass("draw", 50 * US, 2 * MS).pipeline("~sprites", 2 * MS, |span| span.with(&draw));
    });
    let suggests = |run: &Timeline| run.summary().to_string().contains("GPU_PROFILE_INVOCATIONS");
    assert_eq!([&uncounted, &layered].map(suggests), [true, false]);
}

#[test]
fn one_costly_pipeline_among_many_is_named_once_they_are_timed() {
    let run = |costly, is_timed| {
        frames(|p, _| {
            p.pass("draw", 50 * US, 19 * 50 * US + costly);
            for index in 0..20 {
                let time = if index == 13 { costly } else { 50 * US };
                p.pipeline(&format!("~material {index}"), time, |span| {
                    let span = span.with(&[(Metric::Draws, 1)]);
                    if is_timed { span } else { span.with_loss(Reason::MixedPass) }
                });
            }
        })
    };
    let slow = run(5 * MS, true);
    assert!(
        only(DominantPipeline, &slow).1 == 150_000
            && slow.findings()[0].evidence().contains("material 13")
    );
    assert_eq!([kinds(&run(50 * US, true)), kinds(&run(5 * MS, false))], [[], []]);
    assert!(
        run(5 * MS, false)
            .summary()
            .to_string()
            .contains("To time its 20 pipelines:\n        GPU_PROFILE_KERNELS=on")
    );
}

fn kernel(name: &str, workgroups: u32, size: u64) -> Timeline {
    frames(|p, _| {
        p.pass("step", 50 * US, 2 * MS).pipeline(&format!("@{name}"), 2 * MS, |span| {
            span.with_dispatches(1, [workgroups, 1, 1]).with(&[(Metric::WorkgroupWidth, size)])
        });
    })
}

#[test]
fn too_few_or_too_small_workgroups_are_found_and_a_sound_kernel_is_sent_to_inspect() {
    assert_eq!(
        [kinds(&kernel("sum", 1, 64)), kinds(&kernel("sum", 4096, 1))],
        [[FewWorkgroups], [SmallWorkgroups]]
    );
    let mut sound = kernel("blur", 4096, 64);
    let text = sound.summary().to_string();
    let commands = "GPU_PROFILE_SNAPSHOT='blur' ./program\n        cargo gpu-profile inspect gpu-profile-snapshots/blur.gpusnap\n";
    assert!(text.ends_with(commands), "{text}");
    assert!(kernel("it's $(x)", 4096, 64).summary().to_string().contains("SNAPSHOT='it?s???x?'"));

    sound.devices[0].info.mappable_storage = true;
    assert_eq!(kinds(&sound), []);
    sound.devices[0].info.discrete = true;
    assert_eq!(kinds(&sound), [MappableStorage]);
}

#[test]
fn a_buffer_for_each_draw_is_the_cause_of_the_bind_group_for_each() {
    let run = frames(|p, _| {
        for _ in 0..300 {
            p.make(16, 2 * US)
                .note(MemoryChange::Free, 16)
                .call(HostKind::BindGroup, "make", 3 * US)
                .bytes = 0;
        }
        light(p);
    });
    assert_eq!(kinds(&run), [Reallocation, ManyBindGroups]);
}

#[test]
fn draws_that_are_slow_because_each_has_a_new_bind_group_are_not_too_many() {
    let run = |groups| {
        frames(|p, _| {
            (0..groups).for_each(|_| p.call(HostKind::BindGroup, "make", 8 * US).bytes = 0);
            let counts = [(Metric::Draws, 1000), (Metric::Vertices, 3000)];
            p.pass("draw", 10 * MS, 300 * US)
                .pipeline("~dots", 300 * US, |span| span.with(&counts));
        })
    };
    assert_eq!(kinds(&run(1000)), [ManyBindGroups]);
    assert_eq!(kinds(&run(300)), [ManyDraws, ManyBindGroups]);
}

#[test]
fn a_submit_that_waits_for_a_software_driver_is_not_slow_encoding() {
    // Each submission takes until the driver's thread gets a processor, and at first no time.
    let mut run = Program::repeat(30, |p, frame| {
        p.mark().pass("draw", 100 * US, 2 * MS).unseen = 4 * MS;
        p.submit().now += if frame < 4 { 0 } else { 6 * MS };
        p.run.host.last_mut().unwrap().end = p.now;
    });
    assert_eq!(kinds(&run)[..], [HostBound]);
    run.devices[0].info.software = true;
    assert_eq!((kinds(&run), run.summary().verdict().unwrap().limit()), (vec![], Some(Limit::Gpu)));
}

#[test]
fn a_host_that_is_busy_dropping_buffers_is_told_not_to_make_them_anew() {
    let run = |buffers| {
        frames(|p, _| {
            let start = p.now;
            for _ in 0..buffers {
                p.make(4096, 2 * US).note(MemoryChange::Free, 4096);
            }
            p.compute("make", 20 * MS).run.spans.last_mut().unwrap().host_start = start;
            light(p);
        })
    };
    assert_eq!([kinds(&run(300)), kinds(&run(1))], [[Reallocation], [HostBusy]]);
}

#[test]
fn the_summary_of_a_mixed_scene_fits_one_screen() {
    let run = frames(|p, _| {
        for index in 0..12 {
            let function = &*format!("stage{index}").leak();
            p.make(1 << 20, 2 * MS);
            p.call(HostKind::WriteBuffer, function, MS).bytes = 1 << 20;
            let counts = [(Metric::Draws, 100), (Metric::Fragments, 40 << 16)];
            let pass = p.pass(function, 50 * US, 2 * MS);
            pass.pipeline(&format!("~paint{index}"), 2 * MS, |span| span.with(&counts));
            let pass = p.pass(format!("step{index}").leak(), 50 * US, 2 * MS);
            pass.pipeline(&format!("@stir{index}"), 2 * MS, |span| span.with_dispatches(1, [1; 3]));
        }
    });
    let summary = run.summary();
    let text = summary.to_string();
    assert!(
        run.findings().len() >= 2 && format!("{summary:#}").lines().count() > 100,
        "{summary:#}"
    );
    assert!(text.lines().count() <= 56 && text.starts_with("verdict"), "{text}");
}

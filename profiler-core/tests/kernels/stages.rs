//! Pipelines on one device: order, repeated runs, the report and the timeline.

use gpu_profile::kernel::{Array, ErrorKind};
use gpu_profile::pipeline::{Builder, Pipeline, Stage, Time};
use gpu_profile::{Reason, wgpu};

use super::common::*;

/// `z = 3 (x + 1)`, with `x` changed in place.
fn three_stages() -> Builder<'static> {
    let copy = Stage::closure("copy", |setup| {
        let (y, z) = (setup.buffer("y")?, setup.buffer("z")?);
        Ok(move |encoder: &mut wgpu::CommandEncoder| {
            encoder.copy_buffer_to_buffer(&y, 0, &z, 0, None)
        })
    });
    Pipeline::builder()
        .buffer("x", Array::data([N], &[1u32; 100]))
        .buffer("y", Array::unfilled::<u32>([N]))
        .buffer("z", Array::unfilled::<u32>([N]))
        .stage(Stage::kernel("add", kernel("u32", "x[i] += 1u;")))
        .stage(Stage::kernel("triple", kernel("u32", "y[i] = 3u * x[i];")))
        .stage(copy)
        .read("z")
}

#[test]
fn stages_run_in_order_again_and_again() {
    let profiler = profiler();
    let mut pipeline = three_stages().build([&profiler]).unwrap();
    assert_eq!(pipeline.run().unwrap().output("z"), Some(&[6u32; 100][..]));
    let future = pipeline.run_async();
    let report = std::thread::scope(|scope| scope.spawn(|| pollster::block_on(future)).join());
    assert_eq!(report.unwrap().unwrap().output("z"), Some(&[6u32; 100][..]));

    pipeline.write("x", &[9u32; 100]).unwrap();
    for _ in 0..2 {
        assert_eq!(pipeline.run().unwrap().output("z"), Some(&[30u32; 100][..]));
    }
    assert_eq!(pipeline.write("x", &[9u32; 5]).unwrap_err().kind(), ErrorKind::Size);
    assert_eq!(pipeline.write("x", &[9f32; 100]).unwrap_err().kind(), ErrorKind::Binding);
    assert_eq!(pipeline.write("w", &[9u32; 100]).unwrap_err().kind(), ErrorKind::Binding);
}

#[test]
fn the_report_adds_up_and_matches_its_timeline() {
    let profiler = profiler();
    let report = three_stages().build([&profiler]).unwrap().run().unwrap();
    let timeline = report.timeline();
    let names: Vec<_> = report.stages().iter().map(|stage| stage.name.as_str()).collect();
    assert_eq!(names, ["add", "triple", "copy"]);
    let spans: Vec<_> = names.iter().map(|name| timeline.functions(name).next().unwrap()).collect();
    for (stage, span) in report.stages().iter().zip(&spans) {
        assert_eq!(stage.time, Time::Measured(span.busy().unwrap()));
    }
    assert!(spans.is_sorted_by_key(|span| span.end()));
    let kernels = spans.iter().map(|span| span.busy().unwrap()).sum();
    assert_eq!(report.kernel_time(), Time::Measured(kernels));

    let transfer = |name| timeline.functions(name).next().unwrap();
    let (upload, download) = (transfer("upload x"), transfer("download z"));
    assert_eq!(
        report.transfer_time(),
        Time::Measured(upload.busy().unwrap() + download.busy().unwrap())
    );
    assert_eq!(report.span(), Time::Measured(download.end().unwrap() - upload.start().unwrap()));
    assert_eq!((report.devices()[0].transfer_bytes, report.imbalance()), (800, None));
    assert_eq!(report.output::<f32>("z"), None);
    assert_nothing_recorded(&profiler);
}

#[test]
fn it_runs_with_profiling_off_and_says_so() {
    let (device, queue) = device(wgpu::Features::empty());
    let paused = profiler();
    paused.pause();
    for pipeline in [three_stages().build([(&device, &queue)]), three_stages().build([&paused])] {
        let report = pipeline.unwrap().run().unwrap();
        assert_eq!(report.output("z"), Some(&[6u32; 100][..]));
        assert_eq!(
            [report.kernel_time(), report.transfer_time(), report.span()],
            [Time::ProfilingOff; 3]
        );
        assert!(report.timeline().is_empty() && report.to_string().contains("profiling is off"));
        assert!(report.to_string().contains("\n\nkernels "), "{report}");
    }
}

#[test]
fn with_pass_timestamps_alone_copies_are_not_measured() {
    let profiler = portable_profiler();
    let report = three_stages().build([&profiler]).unwrap().run().unwrap();
    let missing = Time::NotMeasured(Reason::NeedsEncoderTimestamps);
    assert!(matches!(report.stage("add").unwrap().time, Time::Measured(_)));
    assert_eq!([report.stage("copy").unwrap().time, report.transfer_time()], [missing; 2]);
    assert!(matches!(report.span(), Time::Partial(..)), "{report}");
}

#[test]
fn encoded_stages_are_spans_of_the_profiler_and_share_state_with_runs() {
    let profiler = profiler();
    let mut pipeline = Pipeline::builder()
        .buffer("x", Array::data([N], &[1u32; 100]))
        .buffer("y", Array::unfilled::<u32>([N]))
        .stage(Stage::kernel("grow", kernel("u32", "x[i] *= 10u;")))
        .stage(Stage::kernel("tally", kernel("u32", "y[i] += x[i];")))
        .read("y")
        .build([&profiler])
        .unwrap();
    let _bound = profiler.bind();
    let mut encoder = profiler.device().create_command_encoder(&Default::default());
    pipeline.encode(&mut encoder);
    pipeline.encode(&mut encoder);
    pipeline.rewinder()(&mut encoder);
    pipeline.encode(&mut encoder);
    profiler.queue().submit([encoder.finish()]);
    let timeline = profiler.collect().unwrap();
    // The rewinder's copy is work in the user's encoder, which a watched device sees.
    let mut expected = ["grow", "tally"].repeat(3);
    expected.splice(4..4, super::WATCHED.then_some("copy"));
    assert_eq!(timeline.roots().map(|span| span.name()).collect::<Vec<_>>(), expected);
    assert!(timeline.roots().all(|span| span.busy().is_some()));
    assert_eq!(pipeline.run().unwrap().output("y"), Some(&[10 + 100 + 10 + 10u32; 100][..]));
}

#[test]
fn a_bad_closure_stops_the_run_before_anything_is_submitted() {
    let profiler = profiler();
    let second_time_right = Stage::closure("flaky", |setup| {
        let (x, mut offsets) = (setup.buffer("x")?, [1, 0].into_iter());
        Ok(move |encoder: &mut wgpu::CommandEncoder| {
            encoder.clear_buffer(&x, offsets.next().unwrap(), None)
        })
    });
    let mut pipeline = Pipeline::builder()
        .buffer("x", Array::unfilled::<u32>([N]))
        .buffer("y", Array::unfilled::<u32>([N]))
        .stage(Stage::kernel("count", kernel("u32", "y[i] += 1u;")))
        .stage(second_time_right)
        .read("y")
        .build([&profiler])
        .unwrap();
    let error = pipeline.run().unwrap_err();
    assert_eq!((error.kind(), error.stage()), (ErrorKind::Validation, Some("flaky")));
    assert_eq!(pipeline.run().unwrap().output("y"), Some(&[1u32; 100][..]));
}

#[test]
fn a_run_that_reads_nothing_still_waits_and_an_empty_stage_has_no_time() {
    let profiler = profiler();
    let mut pipeline = Pipeline::builder()
        .buffer("y", Array::unfilled::<u32>([N]))
        .stage(Stage::kernel("some", kernel("u32", "y[i] = i;")))
        .stage(Stage::kernel("none", kernel("u32", "y[i] = i;").work_size([0])))
        .build([&profiler])
        .unwrap();
    let report = pipeline.run().unwrap();
    assert!(matches!(report.kernel_time(), Time::Measured(_)));
    assert_eq!([report.stages()[1].time, report.transfer_time()], [Time::NoWork; 2]);
    assert_eq!(report.span(), report.kernel_time());
    assert_eq!(report.timeline().roots().count(), 1);
    assert_nothing_recorded(&profiler);
}

#[test]
fn an_ill_formed_pipeline_is_an_error() {
    let profiler = profiler();
    for (builder, words) in [
        (Pipeline::builder(), "one stage"),
        (three_stages().read("w"), "`read` names `w`"),
        (three_stages().buffer("x", Array::zeros::<u32>([1])), "named `x`"),
        (three_stages().buffer("w", Array::data([2], &[1u32])), "buffer `w`"),
        (three_stages().stage(Stage::kernel("add", kernel("u32", ""))), "stage `add`"),
    ] {
        let error = builder.build([&profiler]).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_destroyed_device_is_an_error() {
    let profiler = profiler();
    let mut pipeline = three_stages().build([&profiler]).unwrap();
    profiler.device().destroy();
    assert_eq!(pipeline.run().unwrap_err().kind(), ErrorKind::Device);
}

#[cfg(feature = "criterion")]
#[test]
fn a_benchmark_gets_the_stages_and_can_rewind_between_iterations() {
    use gpu_profile::bench::{GpuBencher, GpuTime};

    let (profiler, directory) = (profiler(), tempfile::tempdir().unwrap());
    let mut pipeline = Pipeline::builder()
        .buffer("x", Array::data([N], &[1u32; 100]))
        .buffer("y", Array::unfilled::<u32>([N]))
        .stage(Stage::kernel("grow", kernel("u32", "x[i] *= 10u;")))
        .stage(Stage::kernel("tally", kernel("u32", "y[i] += x[i];")))
        .read("y")
        .build([&profiler])
        .unwrap();
    let mut iterations = 0u32;
    criterion::Criterion::default()
        .with_measurement(GpuTime)
        .output_directory(directory.path())
        .profile_time(Some(std::time::Duration::from_secs(1)))
        .bench_function("pipeline", |b| {
            b.gpu(&profiler).annotated_only(true).setup(pipeline.rewinder()).iter(|encoder| {
                iterations += 1;
                pipeline.encode(encoder);
            });
        });
    assert!(iterations > 0 && profiler.collect().unwrap().is_empty());
    assert_eq!(pipeline.run().unwrap().output("y"), Some(&[10 * (iterations + 1); 100][..]));
}

#[test]
fn light_mode_does_not_reach_our_own_tools() {
    let (device, queue) = device(wgpu::Features::TIMESTAMP_QUERY);
    let settings = gpu_profile::Settings::new().light_mode(true).sample_one_in(64);
    let profiler = gpu_profile::Profiler::attach_with(&device, &queue, settings).unwrap();
    let report = three_stages().build([&profiler]).unwrap().run().unwrap();
    let timeline = report.timeline();
    let [add, triple] = ["add", "triple"].map(|name| timeline.functions(name).next().unwrap());
    assert!(add.end().unwrap() < triple.start().unwrap());
    assert!(timeline.devices().all(|device| !device.light_mode && device.sample_one_in == 1));
}

#[test]
fn the_report_says_whether_the_driver_is_software() {
    let profiler = profiler();
    let text = three_stages().build([&profiler]).unwrap().run().unwrap().to_string();
    assert_eq!(text.contains("software driver"), profiler.device_info().software, "{text}");
}

//! Pipelines split between devices on one adapter, against one device, bit for bit.

use gpu_profile::kernel::{Array, ErrorKind, Kernel};
use gpu_profile::pipeline::{Builder, Pipeline, Report, Stage, Time};
use gpu_profile::wgpu;

use super::common::*;

fn bits(report: &Report, name: &str) -> Vec<u32> {
    report.output::<f32>(name).unwrap().iter().map(|value| value.to_bits()).collect()
}

/// Each stage reads what other devices wrote in the one before, and the last scatters.
fn mixing(size: u32) -> Builder<'static> {
    let step =
        |body| kernel("f32", body).constant("WIDTH", 16).constant("n", size).work_size([size]);
    Pipeline::builder()
        .buffer("x", Array::random::<f32>([size]))
        .buffer("y", Array::unfilled::<f32>([size]))
        .stage(Stage::kernel("in place", step("x[i] = sin(x[i]) + f32(i);")))
        .stage(Stage::kernel("far", step("y[i] = x[n - 1u - i] / 3.0 + x[(i + 1u) % n];")))
        .stage(Stage::kernel("scatter", step("x[(i + n / 2u) % n] += y[i] * y[0];")))
        .read("x")
        .read("y")
}

#[test]
fn any_size_and_weights_give_the_result_of_one_device() {
    let profilers = [profiler(), profiler(), profiler()];
    let cases: [(u32, &[f64]); 7] = [
        (1, &[1.0, 1.0]),
        (16, &[1.0, 1.0]),
        (17, &[1.0, 1.0]),
        (1001, &[0.3, 0.7]),
        (1001, &[0.0, 1.0]),
        (1001, &[1e9, 1.0]),
        (4099, &[1.0, 2.0, 4.0]),
    ];
    for (size, weights) in cases {
        let alone = mixing(size).build(&profilers[..1]).unwrap().run().unwrap();
        let mut split =
            mixing(size).weights(weights.to_vec()).build(&profilers[..weights.len()]).unwrap();
        for report in [split.run().unwrap(), pollster::block_on(split.run_async()).unwrap()] {
            assert!(
                ["x", "y"].iter().all(|name| bits(&report, name) == bits(&alone, name)),
                "{size} by {weights:?}"
            );
            for stage in report.stages() {
                let done = stage.parts.iter().flat_map(|part| part.range.clone().unwrap());
                assert!(done.eq(0..size), "{stage:?}");
            }
        }
    }
}

#[test]
fn workgroups_see_the_ids_that_they_would_on_one_device() {
    let sums = "
        struct Ids { @builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32,
                     @builtin(global_invocation_id) id: vec3u }
        @group(0) @binding(0) var<storage, read_write> y: array<u32>;
        var<workgroup> sum: atomic<u32>;
        @compute @workgroup_size(4, 4) fn main(ids: Ids, @builtin(num_workgroups) count: vec3u) {
            atomicAdd(&sum, ids.id.y * 100u + ids.id.x);
            workgroupBarrier();
            if ids.lane == 0u { y[ids.group.y * count.x + ids.group.x] = atomicLoad(&sum) + count.y; }
        }";
    // It has no global id, which clipping to the work size needs.
    let clipped = "
        @group(0) @binding(0) var<storage, read_write> z: array<u32>;
        @compute @workgroup_size(8)
        fn main(@builtin(workgroup_id) g: vec3u, @builtin(local_invocation_index) l: u32) { z[g.x * 8u + l] += 1u; }";
    let profilers = [profiler(), profiler()];
    let mut pipeline = Pipeline::builder()
        .buffer("y", Array::unfilled::<u32>([5, 2]))
        .buffer("z", Array::zeros::<u32>([24]))
        .stage(Stage::kernel("sums", Kernel::wgsl(sums).offset([1, 2]).work_size([7, 19])))
        .stage(Stage::kernel("clipped", Kernel::wgsl(clipped).work_size([21])))
        .read("y")
        .read("z")
        .build(&profilers)
        .unwrap();
    let report = pipeline.run().unwrap();
    let sum = |group: u32| {
        (0..16).map(|l| (2 + group / 2 * 4 + l / 4) * 100 + 1 + group % 2 * 4 + l % 4).sum::<u32>()
    };
    assert_eq!(
        report.output::<u32>("y").unwrap(),
        Vec::from_iter((0..10).map(|group| sum(group) + 5))
    );
    assert_eq!(
        report.output::<u32>("z").unwrap(),
        Vec::from_iter((0..24).map(|i| u32::from(i < 21)))
    );
    assert!(report.stages().iter().all(|stage| stage.parts.len() == 2));
}

#[test]
fn closures_are_split_or_pinned_and_state_outlives_a_change_of_weights() {
    let profilers = [profiler(), profiler()];
    let count = Stage::closure("count", |setup| {
        let range = setup.range().unwrap();
        let part = setup.prepare(
            &kernel("u32", "x[i] += 1u;").offset([range.start]).work_size([range.len() as u32]),
        )?;
        Ok(move |encoder: &mut wgpu::CommandEncoder| part.encode(encoder))
    });
    let copy = Stage::closure("copy", |setup| {
        assert_eq!((setup.device_index(), setup.range()), (1, None));
        let (x, y) = (setup.buffer("x")?, setup.buffer("y")?);
        Ok(move |encoder: &mut wgpu::CommandEncoder| {
            encoder.copy_buffer_to_buffer(&x, 0, &y, 0, None)
        })
    });
    let mut pipeline = Pipeline::builder()
        .buffer("x", Array::unfilled::<u32>([N]))
        .buffer("y", Array::unfilled::<u32>([N]))
        .stage(count.split(N).weights([1, 3]))
        .stage(copy.on_device(1))
        .read("y")
        .build(&profilers)
        .unwrap();
    assert_eq!(pipeline.run().unwrap().stages()[0].parts[1].range, Some(25..100));
    for (runs, weights) in [(2u32, [9.0, 1.0]), (3, [1.0, 0.0]), (4, [1.0, 1.0])] {
        pipeline.set_weights("count", &weights).unwrap();
        assert_eq!(pipeline.run().unwrap().output("y"), Some(&[runs; 100][..]));
    }
    assert_eq!(pipeline.set_weights("count", &[1.0]).unwrap_err().stage(), Some("count"));
    assert_eq!(pipeline.weights("count"), Some(&[1.0, 1.0][..]));
}

#[test]
fn the_report_shows_imbalance_and_measured_weights_move_work_away_from_it() {
    let profilers = [profiler(), independent_profiler()];
    // The second device is made slow by doing far more for each item.
    let uneven = Stage::closure("uneven", |setup| {
        let (range, rounds) = (setup.range().unwrap(), [1, 20_000][setup.device_index()]);
        let body = format!(
            "var h = i; for (var r = 0u; r < {rounds}u; r++) {{ h = (h ^ (h >> 7u)) * 747796405u + r; }} y[i] = h;"
        );
        let part = setup
            .prepare(&kernel("u32", &body).offset([range.start]).work_size([range.len() as u32]))?;
        Ok(move |encoder: &mut wgpu::CommandEncoder| part.encode(encoder))
    });
    let builder = Pipeline::builder().buffer("y", Array::unfilled::<u32>([8192]));
    let mut pipeline = builder.stage(uneven.split(8192)).build(&profilers).unwrap();
    pipeline.balance().unwrap();
    let weights = pipeline.weights("uneven").unwrap();
    assert!(weights[0] > 2.0 * weights[1] && weights[1] > 0.0, "{weights:?}");

    pipeline.set_weights("uneven", &[1.0, 1.0]).unwrap();
    let report = pipeline.run().unwrap();
    let [a, b] = [0, 1].map(|device| report.devices()[device].kernel_time.get().unwrap());
    assert_eq!(report.kernel_time(), Time::Measured(a.max(b)));
    let expected = 2.0 * a.max(b).as_secs_f64() / (a + b).as_secs_f64() - 1.0;
    assert!((report.imbalance().unwrap() - expected).abs() < 1e-9);
    assert_eq!(
        (report.timeline().devices().len(), report.timeline().functions("uneven").count()),
        (2, 2)
    );
    assert!(report.to_string().contains("(4096..8192)"), "{report}");
}

#[test]
fn only_what_is_needed_is_exchanged() {
    let (first, second) = (device(wgpu::Features::empty()), device(wgpu::Features::empty()));
    let mut pipeline = Pipeline::builder()
        .buffer("x", Array::random::<u32>([N]))
        .buffer("y", Array::unfilled::<u32>([N]))
        .buffer("unused", Array::random::<u32>([N]))
        .stage(Stage::kernel("copy", kernel("u32", "y[i] = x[i];")))
        .build([(&first.0, &first.1), (&second.0, &second.1)])
        .unwrap();
    let report = pipeline.run().unwrap();
    assert!(report.devices().iter().all(|device| device.transfer_bytes == 400), "{report}");
    let error = pipeline.balance().unwrap_err();
    assert_eq!((error.kind(), error.stage()), (ErrorKind::Weight, Some("copy")));
}

#[test]
fn what_cannot_be_split_is_refused_by_name() {
    use ErrorKind::*;
    let profilers = [profiler(), profiler()];
    let build = |stage| {
        let builder = Pipeline::builder().buffer("y", Array::zeros::<u32>([N]));
        builder.stage(stage).read("y").build(&profilers)
    };
    let plain = || Stage::kernel("s", kernel("u32", "y[i] = i;"));
    let atomic = || Stage::kernel("s", kernel("atomic<u32>", "atomicAdd(&y[0], 1u);"));
    let ready_made = raw_pipeline(profilers[0].device(), &source("u32", "y[0] = 1u;"));
    let ready_made = Kernel::pipeline(&ready_made, [64]).slot(0, 1, "y").work_size([N]);
    for (stage, kind) in [
        (plain().weights([1.0]), Weight),
        (plain().weights([1.0, -1.0]), Weight),
        (plain().weights([1.0, f64::NAN]), Weight),
        (plain().weights([0, 0]), Weight),
        (plain().on_device(2), Weight),
        (plain().on_device(0).weights([1, 1]), Weight),
        (plain().split(4), Usage),
        (atomic(), Split),
        (Stage::kernel("s", ready_made), Split),
    ] {
        let error = build(stage).unwrap_err();
        assert_eq!((error.kind(), error.stage()), (kind, Some("s")), "{error}");
    }
    assert_eq!(
        build(atomic().on_device(1)).unwrap().run().unwrap().output::<u32>("y").unwrap()[0],
        N
    );

    let error =
        build(Stage::kernel("s", kernel("u32", "y[3] = i + 1u;"))).unwrap().run().unwrap_err();
    assert_eq!((error.kind(), error.stage()), (Split, Some("s")));
    assert!(error.to_string().contains("`y[3]`"), "{error}");
}

#[test]
fn no_test_opens_a_device_until_another_that_has_one_has_ended() {
    let (opened, has_opened) = std::sync::mpsc::channel();
    let (followed, has_followed) = std::sync::mpsc::channel();
    let (end, may_end) = std::sync::mpsc::channel::<()>();
    let open = || drop(device(wgpu::Features::empty()));
    std::thread::scope(|scope| {
        scope.spawn(move || {
            open();
            opened.send(()).unwrap();
            may_end.recv().unwrap_err();
        });
        has_opened.recv().unwrap();
        scope.spawn(move || {
            open();
            followed.send(()).unwrap();
        });
        let early = has_followed.recv_timeout(std::time::Duration::from_millis(500));
        drop(end);
        assert!(early.is_err());
        has_followed.recv().unwrap();
    });
}

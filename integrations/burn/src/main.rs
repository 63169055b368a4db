//! Prints the kernels of burn's training step, and checks that profiling changes no bit of it.
//!
//! `cargo run -p with-burn`, or `cargo run -p with-burn -- slowdown [ROUNDS] [BATCH]`. With
//! `GPU_PROFILE_COUNTS=on` it checks that each kernel is counted.

mod slowdown;

use gpu_profile::timeline::Metric;
use gpu_profile::{Profiler, Settings, SpanKind, Timeline};
use with_burn::{Job, Result, descriptor};

const STEPS: u64 = 20;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let number = |at: usize, default| arguments.get(at).map_or(Ok(default), |text| text.parse());
    match arguments.first().map(String::as_str) {
        None => profile(),
        Some("slowdown") => slowdown::measure(number(1, 30)?, number(2, Job::BATCH)?),
        Some(_) => Err("usage: with-burn [slowdown [ROUNDS] [BATCH]]".into()),
    }
}

fn profile() -> Result<()> {
    let plain = Job::new(wgpu::Instance::new(descriptor()), Job::BATCH)?;
    let expected = plain.read(plain.step()?);
    assert!(expected.iter().all(|tensor| tensor.iter().any(|&byte| byte != 0)));

    let job = Job::new(gpu_profile::instance(descriptor()), Job::BATCH)?;
    let mut dispatches = Vec::new();
    for kernels in [false, true] {
        // An idle GPU takes some hundred milliseconds to raise its clock.
        slowdown::steps_for(&job, 0.7)?;
        let settings = Settings::new().kernels(kernels);
        let profiler = Profiler::attach_with(&job.setup.device, &job.setup.queue, settings)?;
        (1..STEPS).try_for_each(|_| job.step().map(drop))?;
        let last = job.step()?;
        let timeline = profiler.collect()?;
        assert!(job.read(last) == expected, "the results differ from a plain device's");
        if profiler.device_info().counting {
            check_counts(&timeline);
            return Ok(());
        }

        let summary = timeline.summary();
        let tensors = expected.len();
        println!("kernels({kernels}): all {tensors} tensors equal a plain device's.\n\n{summary}");
        for name in ["forward", "backward"] {
            let row = summary.function(name).ok_or(name)?;
            assert!(row.calls() == STEPS && row.is_whole() && row.total().is_some(), "{row:?}");
        }
        for kernel in timeline.spans().filter(|span| span.kind() == SpanKind::Kernel) {
            assert!(["forward", "backward"].contains(&kernel.path()[0]), "{:?}", kernel.path());
            assert!(!kernels || kernel.duration().is_some(), "{} has no time", kernel.name());
        }
        assert!(summary.kernels().any(|row| row.name().contains("matmul")));
        dispatches.push(summary.kernels().map(|row| row.calls()).sum::<u64>());
    }
    assert_eq!(dispatches[0], dispatches[1], "both ways count each dispatch once");
    Ok(())
}

fn check_counts(timeline: &Timeline) {
    let (summary, counts) = (timeline.summary(), timeline.counts());
    assert_eq!(counts.kernels().len(), summary.kernels().count());
    for kernel in counts.kernels() {
        let invocations = kernel.metrics().get(Metric::Invocations);
        assert!(invocations > Some(0), "{}: {:?}", kernel.name(), kernel.doubt());
    }
    for name in ["forward", "backward"] {
        assert!(counts.function(name).is_some_and(|function| function.is_whole()), "{name}");
    }
    println!(
        "All {} kernels are counted, and all tensors equal a plain device's.",
        summary.kernels().count()
    );
}

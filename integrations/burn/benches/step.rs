//! Gates burn's training step, kernel by kernel.
//!
//! `cargo bench -p with-burn -- --save-baseline main`, and after a change
//! `GPU_PROFILE_GATE=2% cargo bench -p with-burn -- --baseline main`

use criterion::Criterion;
use gpu_profile::Profiler;
use gpu_profile::bench::{GpuBencher, GpuTime};
use with_burn::{Job, descriptor};

fn step(c: &mut Criterion<GpuTime>) {
    let job = Job::new(gpu_profile::instance(descriptor()), Job::BATCH).expect("burn starts");
    let profiler = Profiler::attach(&job.setup.device, &job.setup.queue).expect("it attaches");
    c.bench_function("step", |b| {
        b.gpu(&profiler).iter_submitting(|| job.step().expect("the step runs"))
    });
}

gpu_profile::bench_main!(step);

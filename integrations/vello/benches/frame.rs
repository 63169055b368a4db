//! Gates a frame of vello, kernel by kernel.
//!
//! `cargo bench -p with-vello -- --save-baseline main`, and after a change
//! `GPU_PROFILE_GATE=2% cargo bench -p with-vello -- --baseline main`

use criterion::Criterion;
use gpu_profile::Profiler;
use gpu_profile::bench::{GpuBencher, GpuTime};
use with_vello::{Canvas, descriptor, draw, flower};

fn frame(c: &mut Criterion<GpuTime>) {
    let instance = gpu_profile::instance(descriptor());
    let mut canvas = pollster::block_on(Canvas::new(instance)).expect("vello starts");
    let scene = flower(canvas.target.width());
    let profiler = Profiler::attach(&canvas.device, &canvas.queue).expect("it attaches");
    c.bench_function("frame", |b| {
        b.gpu(&profiler).iter_submitting(|| draw(&mut canvas, &scene).expect("the frame is drawn"))
    });
}

gpu_profile::bench_main!(frame);

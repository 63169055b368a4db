//! Prints the kernels with which vello draws a scene, and checks that profiling changes no pixel.
//!
//! `cargo run -p with-vello`. With `GPU_PROFILE_COUNTS=on` it checks that each kernel is counted.

use std::collections::HashSet;
use std::time::Instant;

use gpu_profile::timeline::Metric;
use gpu_profile::{Profiler, Settings, Timeline};
use vello::Scene;
use with_vello::{Canvas, Result, descriptor, draw, flower};

const FRAMES: u64 = 10;

fn main() -> Result<()> {
    let mut plain = pollster::block_on(Canvas::new(wgpu::Instance::new(descriptor())))?;
    let scene = flower(plain.target.width());
    draw(&mut plain, &scene)?;
    let expected = plain.pixels()?;
    assert!(expected.chunks(4).collect::<HashSet<_>>().len() > 1000, "the scene was not drawn");

    let mut canvas = pollster::block_on(Canvas::new(gpu_profile::instance(descriptor())))?;
    for kernels in [false, true] {
        draw(&mut canvas, &Scene::new())?;
        assert!(canvas.pixels()? != expected);
        let settings = Settings::new().kernels(kernels);
        let profiler = Profiler::attach_with(&canvas.device, &canvas.queue, settings)?;
        (0..FRAMES).try_for_each(|_| draw(&mut canvas, &scene))?;
        let timeline = profiler.collect()?;
        assert!(canvas.pixels()? == expected, "the pixels differ from a plain device's");
        if profiler.device_info().counting {
            check_counts(&timeline);
            return print_slowdown([&mut plain, &mut canvas], &scene);
        }

        let summary = timeline.summary();
        println!("kernels({kernels}): all pixels equal a plain device's.\n\n{summary}");
        // vello opens a pass for each dispatch, so its kernels have times either way.
        for name in ["vello.flatten", "vello.coarse", "vello.fine_msaa16"] {
            let row = summary.kernel(name).ok_or(name)?;
            assert!(row.calls() == FRAMES && row.is_whole() && row.total().is_some(), "{row:?}");
        }
        assert_eq!(summary.function("draw").and_then(|row| row.total()), summary.busy());
    }
    Ok(())
}

fn check_counts(timeline: &Timeline) {
    let (summary, counts) = (timeline.summary(), timeline.counts());
    assert_eq!(counts.kernels().len(), summary.kernels().count());
    for kernel in counts.kernels() {
        let invocations = kernel.metrics().get(Metric::Invocations);
        assert!(invocations > Some(0), "{}: {:?}", kernel.name(), kernel.doubt());
    }
    println!(
        "All {} kernels are counted, and all pixels equal a plain device's.",
        summary.kernels().count()
    );
}

/// Draws on the plain and the counting canvas in turn, and compares their median frames.
fn print_slowdown(mut canvases: [&mut Canvas; 2], scene: &Scene) -> Result<()> {
    let mut seconds = [Vec::new(), Vec::new()];
    for _ in 0..FRAMES {
        for (canvas, seconds) in canvases.iter_mut().zip(&mut seconds) {
            let start = Instant::now();
            draw(canvas, scene)?;
            canvas.device.poll(wgpu::PollType::wait_indefinitely())?;
            seconds.push(start.elapsed().as_secs_f64());
        }
    }
    let [plain, counting] = seconds.map(|mut seconds| {
        seconds.sort_by(f64::total_cmp);
        1e3 * seconds[seconds.len() / 2]
    });
    println!("A frame takes {counting:.1} ms, {:.2} times a plain one.", counting / plain);
    Ok(())
}

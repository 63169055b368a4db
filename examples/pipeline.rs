//! Finds the edges in an image in four stages, on one device and on two, and checks both against
//! the CPU.
//!
//! ```sh
//! cargo run --release --example pipeline
//! ```

use std::error::Error;

use gpu_profile::Profiler;
use gpu_profile::kernel::{Array, Kernel};
use gpu_profile::pipeline::{Builder, Pipeline, Report, Stage};
use support::Gpu;

// No workgroup size divides either.
const WIDTH: i32 = 1001;
const HEIGHT: i32 = 1203;

fn main() -> Result<(), Box<dyn Error>> {
    let first = Gpu::open();
    let second = first.sibling()?;
    let profilers = [
        Profiler::attach(&first.device, &first.queue)?,
        Profiler::attach(&second.device, &second.queue)?,
    ];
    let image = pixels(|x, y| (x / 60 + y / 45) % 2 * 160 + (x * 7 + y * y * 13) % 96);
    let (edges, counts) = on_the_cpu(&image);
    let show = |title: &str, report: Report| {
        println!("{title}. {report}");
        let right = report.output("edges") == Some(&edges[..])
            && report.output("counts") == Some(&counts[..]);
        if right { Ok(()) } else { Err(format!("{title}: the result differs from the CPU's")) }
    };

    let mut alone = describe(&image).build([&profilers[0]])?;
    show("One device", alone.run()?)?;
    show("Again, with the image already uploaded", pollster::block_on(alone.run_async())?)?;

    let mut shared = describe(&image).weights([3, 1]).build(&profilers)?;
    show("Two devices, weighted 3 to 1", shared.run()?)?;
    shared.balance()?;
    show("Two devices, weighted by their measured speed", shared.run()?)?;

    println!("All four runs match the CPU bit for bit.");
    Ok(())
}

fn describe(image: &[i32]) -> Builder<'static> {
    let (width, height) = (WIDTH as u32, HEIGHT as u32);
    let shader = Kernel::wgsl(include_str!("shaders/edges.wgsl"))
        .arg("width", WIDTH)
        .arg("height", HEIGHT)
        .work_size([width, height]);
    let step = |entry, source, result| {
        shader.clone().entry(entry).arg("source", source).arg("result", result)
    };

    Pipeline::builder()
        .buffer("photo", Array::data([height, width], image))
        .buffer("across", Array::unfilled::<i32>([height, width]))
        .buffer("smooth", Array::unfilled::<i32>([height, width]))
        .buffer("edges", Array::unfilled::<i32>([height, width]))
        .buffer("counts", Array::zeros::<u32>([256]))
        .stage(Stage::kernel("blur rows", step("blur", "photo", "across").arg("direction", [1, 0])))
        .stage(Stage::kernel(
            "blur columns",
            step("blur", "across", "smooth").arg("direction", [0, 1]),
        ))
        .stage(Stage::kernel("gradient", step("gradient", "smooth", "edges")))
        // Devices cannot share atomics, so one of them counts.
        .stage(
            Stage::kernel("histogram", shader.clone().entry("histogram").arg("source", "edges"))
                .on_device(0),
        )
        .read("edges")
        .read("counts")
}

fn pixels(pixel: impl Fn(i32, i32) -> i32) -> Vec<i32> {
    (0..WIDTH * HEIGHT).map(|index| pixel(index % WIDTH, index / WIDTH)).collect()
}

fn on_the_cpu(image: &[i32]) -> (Vec<i32>, [u32; 256]) {
    let at = |image: &[i32], x: i32, y: i32| {
        image[(y.clamp(0, HEIGHT - 1) * WIDTH + x.clamp(0, WIDTH - 1)) as usize]
    };
    let blur = |image: &[i32], dx: i32, dy: i32| {
        let tap = |x, y, tap: i32| (5 - tap.abs()) * at(image, x + tap * dx, y + tap * dy);
        pixels(|x, y| (-4..=4).map(|offset| tap(x, y, offset)).sum::<i32>() / 25)
    };
    let smooth = blur(&blur(image, 1, 0), 0, 1);
    let edges = pixels(|x, y| {
        let dx = at(&smooth, x + 1, y) - at(&smooth, x - 1, y);
        let dy = at(&smooth, x, y + 1) - at(&smooth, x, y - 1);
        (dx.abs() + dy.abs()).min(255)
    });
    let mut counts = [0; 256];
    edges.iter().for_each(|&edge| counts[edge as usize] += 1);
    (edges, counts)
}

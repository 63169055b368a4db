//! The host's time for whole frames: encode, finish, submit, poll and results.

use std::time::Duration;

use gpu_profile::{Profiler, Settings};
use support::Gpu;
use support::measure::{Effort, median};

use crate::contender::{BOUND, Contender, PHASES, Shape, Timer, Turn};
use crate::scene::Content;

const ORDINARY: Shape = Shape {
    key: "overhead/frames/compute",
    name: "12 passes in 5 functions",
    functions: &[1, 4, 3, 2, 2],
    content: Content::Dispatch,
    period: Duration::from_millis(4),
    frames: 36,
};

pub const SHAPES: [Shape; 6] = [
    ORDINARY,
    Shape {
        key: "overhead/frames/render",
        name: "12 render passes in 5 functions",
        content: Content::Draw,
        ..ORDINARY
    },
    Shape { key: "overhead/frames/one", name: "1 pass", functions: &[1], ..ORDINARY },
    Shape {
        key: "overhead/frames/60hz",
        name: "12 passes in 5 functions, 60 times a second",
        period: Duration::from_micros(16_667),
        frames: 9,
        ..ORDINARY
    },
    // wgpu alone takes over 10 ms for such a frame.
    Shape {
        key: "overhead/frames/thousand",
        name: "1,000 passes in 1,000 calls",
        functions: &[1; 1000],
        content: Content::Dispatch,
        period: Duration::from_millis(25),
        frames: 6,
    },
    Shape {
        key: "overhead/frames/draws",
        name: "5,000 draws in 1 pass",
        functions: &[1],
        content: Content::Objects,
        period: Duration::from_millis(10),
        frames: 12,
    },
];

/// The median, and its 95% interval from the median absolute deviation.
fn estimate(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    let (middle, count) = (median(values.clone()), values.clone().count() as f64);
    (middle, 3.64 * median(values.map(|value| (value - middle).abs())) / count.sqrt())
}

pub fn report(plain: &Gpu, shape: &Shape, effort: Effort) {
    let (watched, unattached, twin) = (Gpu::open(), Gpu::open(), Gpu::open_plain());
    let ours = |gpu: &Gpu, settings| {
        let profiler = Profiler::attach_with(&gpu.device, &gpu.queue, settings)
            .expect("the device has timestamps");
        profiler.pause();
        Timer::Ours(profiler)
    };
    let mut contenders = [
        Contender::new("bare", plain, Timer::None),
        Contender::new("bare, on a second device", &twin, Timer::None),
        Contender::new("watched, no profiler", &unattached, Timer::None),
        #[cfg(feature = "wgpu-30")]
        Contender::new("wgpu-profiler", plain, {
            let profiler = wgpu_profiler::GpuProfiler::new(&plain.device, Default::default());
            Timer::Theirs(Box::new(profiler.expect("the settings are the defaults")))
        }),
        Contender::new("timestamps, never read", plain, Timer::Unread(None)),
        Contender::new("gpu-profile, watched", &watched, ours(&watched, Settings::new())),
        Contender::new("gpu-profile, plain", plain, ours(plain, Settings::new())),
        Contender::new(BOUND, &twin, ours(&twin, Settings::new().require_binding(true))),
    ];
    let (mut order, mut random) =
        (Vec::from_iter(0..contenders.len()), fastrand::Rng::with_seed(1));
    let mut turns = contenders.each_ref().map(|_| Vec::new());
    for _ in 0..effort.rounds(plain, if shape.frames > 10 { 24 } else { 10 }) {
        random.shuffle(&mut order);
        order.iter().for_each(|&index| turns[index].push(contenders[index].turn(shape)));
    }
    let bare = median(turns[0].iter().map(|turn| turn.mean.iter().sum()));
    println!("\n{}: µs added to a bare frame's {bare:.1}\n", shape.name);
    let phases = PHASES.map(|phase| format!("{phase:>8}")).concat();
    println!(
        "{:<26}{phases}{:>8}{:>7}{:>8}{:>11}{:>9}{:>11}",
        "", "all", "±", "median", "elsewhere", "of bare", "of theirs"
    );
    let mut theirs = None;
    for (contender, own) in contenders.iter().zip(&turns).skip(1) {
        let added = |phases: std::ops::Range<usize>| {
            let sum = |turn: &Turn| turn.mean[phases.clone()].iter().sum::<f64>();
            estimate(own.iter().zip(&turns[0]).map(|(own, bare)| sum(own) - sum(bare)))
        };
        print!("{:<26}", contender.name);
        (0..PHASES.len()).for_each(|phase| print!("{:>8.1}", added(phase..phase + 1).0));
        let (all, error) = added(0..PHASES.len());
        let middle = median(own.iter().zip(&turns[0]).map(|(own, bare)| own.median - bare.median));
        // Some systems count processor time in coarse steps, which only a mean evens out.
        let elsewhere = own.iter().zip(&turns[0]).map(|(own, bare)| own.elsewhere - bare.elsewhere);
        let elsewhere = elsewhere.sum::<f64>() / own.len() as f64;
        print!("{all:>8.1}{error:>7.1}{middle:>8.1}{elsewhere:>11.1}{:>8.1}%", 100.0 * all / bare);
        println!("{}", theirs.map_or(String::new(), |theirs| format!("{:>11.2}", all / theirs)));
        theirs = theirs.or((contender.name == "wgpu-profiler").then_some(all));
    }
    for (contender, turns) in contenders.iter().zip(&turns) {
        let delays = turns.iter().flat_map(|turn| turn.delays.iter().copied());
        if let Some(longest) = delays.clone().reduce(f64::max) {
            let (name, middle) = (contender.name, median(delays));
            println!("{name}: results come after {middle:.0} ms, at most {longest:.0}");
        }
    }
}

//! The host's time for whole frames: encode, finish, submit, poll and results.

use std::hint::black_box;
use std::time::{Duration, Instant};

use gpu_profile::wgpu::{self, CommandEncoder};
use gpu_profile::{Profiler, Settings, gpu_profile};
use support::Gpu;
use support::measure::{Effort, Spin, median};

const PHASES: [&str; 5] = ["encode", "finish", "submit", "poll", "results"];

/// The microseconds of each phase, for a frame.
type Cost = [f64; PHASES.len()];

struct Turn {
    /// So that a readback counts, however seldom it comes.
    mean: Cost,
    /// The microseconds of the middle frame.
    median: f64,
    /// For each frame whose results `try_collect` gave, the milliseconds from its submission to that.
    delays: Vec<f64>,
}

/// A kind of frame.
struct Shape {
    name: &'static str,
    /// How many passes each function opens. With several, the first also calls the others.
    functions: &'static [u32],
    period: Duration,
    /// The frames of a turn that count. A third as many come before them.
    frames: u32,
}

const SHAPES: [Shape; 4] = [
    Shape {
        name: "12 passes in 5 functions",
        functions: &[1, 4, 3, 2, 2],
        period: Duration::from_millis(4),
        frames: 36,
    },
    Shape { name: "1 pass", functions: &[1], period: Duration::from_millis(4), frames: 36 },
    Shape {
        name: "12 passes in 5 functions, 60 times a second",
        functions: &[1, 4, 3, 2, 2],
        period: Duration::from_micros(16_667),
        frames: 9,
    },
    // wgpu alone takes over 10 ms for such a frame.
    Shape {
        name: "1,000 passes in 1,000 calls",
        functions: &[1; 1000],
        period: Duration::from_millis(25),
        frames: 6,
    },
];

const BOUND: &str = "plain, `require_binding`";

const PASS: wgpu::ComputePassDescriptor<'static> =
    wgpu::ComputePassDescriptor { label: Some("pass"), timestamp_writes: None };

#[gpu_profile]
#[inline(never)]
fn annotated(encoder: &mut CommandEncoder, spin: &Spin, passes: u32, callees: &[u32]) {
    for _ in 0..passes {
        spin.kernel.dispatch(&mut encoder.begin_compute_pass(&PASS), 1, 1);
    }
    for &passes in callees {
        annotated(encoder, spin, passes, &[]);
    }
}

enum Timer {
    None,
    #[cfg(feature = "wgpu-30")]
    Theirs(Box<wgpu_profiler::GpuProfiler>),
    Ours(Profiler),
}

struct Contender<'a> {
    name: &'static str,
    gpu: &'a Gpu,
    spin: Spin,
    timer: Timer,
    /// The spans that have come back in this turn.
    spans: usize,
}

impl<'a> Contender<'a> {
    fn new(name: &'static str, gpu: &'a Gpu, timer: Timer) -> Self {
        Self { name, gpu, spin: Spin::new(gpu), timer, spans: 0 }
    }

    fn encode(&mut self, shape: &Shape) -> CommandEncoder {
        let (mut encoder, spin) = (self.gpu.encoder(), &self.spin);
        let passes = shape.functions.iter().flat_map(|&passes| 0..passes);
        match &mut self.timer {
            Timer::None => passes
                .for_each(|_| spin.kernel.dispatch(&mut encoder.begin_compute_pass(&PASS), 1, 1)),
            #[cfg(feature = "wgpu-30")]
            Timer::Theirs(profiler) => {
                for _ in passes {
                    let query = profiler.begin_pass_query("pass", &mut encoder);
                    let timestamp_writes = query.compute_pass_timestamp_writes();
                    let descriptor = wgpu::ComputePassDescriptor { timestamp_writes, ..PASS };
                    spin.kernel.dispatch(&mut encoder.begin_compute_pass(&descriptor), 1, 1);
                    profiler.end_query(&mut encoder, query);
                }
                profiler.resolve_queries(&mut encoder);
            }
            Timer::Ours(_) => {
                annotated(&mut encoder, spin, shape.functions[0], &shape.functions[1..])
            }
        }
        encoder
    }

    #[inline(never)]
    fn frame(&mut self, shape: &Shape) -> Cost {
        let (gpu, mut cost, mut last) = (self.gpu, Cost::default(), Instant::now());
        let mut lap = |phase: usize| {
            let now = Instant::now();
            cost[phase] += (now - std::mem::replace(&mut last, now)).as_secs_f64() * 1e6;
        };
        let encoder = self.encode(shape);
        lap(0);
        let commands = encoder.finish();
        lap(1);
        gpu.queue.submit([commands]);
        #[cfg(feature = "wgpu-30")]
        if let Timer::Theirs(profiler) = &mut self.timer {
            profiler.end_frame().expect("every query is resolved");
        }
        lap(2);
        gpu.device.poll(wgpu::PollType::Poll).expect("it does not wait");
        lap(3);
        let spans = match &mut self.timer {
            Timer::None => 0,
            #[cfg(feature = "wgpu-30")]
            Timer::Theirs(profiler) => {
                black_box(profiler.process_finished_frame(gpu.queue.get_timestamp_period()));
                0
            }
            Timer::Ours(profiler) => black_box(profiler.try_collect()).len(),
        };
        lap(4);
        self.spans += spans;
        cost
    }

    fn turn(&mut self, shape: &Shape) -> Turn {
        let _binding = if let Timer::Ours(profiler) = &self.timer {
            profiler.resume();
            (self.name == BOUND).then(|| profiler.bind())
        } else {
            None
        };
        let (mut costs, mut next) = (Vec::with_capacity(64), Instant::now());
        let (mut ends, mut delays) = (Vec::with_capacity(64), Vec::with_capacity(64));
        let passes = shape.functions.iter().sum::<u32>() as usize;
        let watched = matches!(&self.timer, Timer::Ours(it) if it.device_info().watched);
        let spans_of_frame = shape.functions.len() + passes * (1 + usize::from(watched));
        // The counted frames fetch the results of these, and leave as many behind.
        let before = shape.frames / 3 + 2;
        for _ in 0..before + shape.frames {
            costs.push(self.frame(shape));
            ends.push(Instant::now());
            let arrived = &ends[delays.len()..self.spans / spans_of_frame];
            delays.extend(arrived.iter().map(|end| end.elapsed().as_secs_f64() * 1e3));
            // To sleep would slow the core.
            next = (next + shape.period).max(Instant::now());
            while Instant::now() < next {
                std::hint::spin_loop();
            }
        }
        self.gpu.wait();
        if let Timer::Ours(profiler) = &self.timer {
            profiler.pause();
            let rest = profiler.collect().expect("the work is done");
            let owed = ends.len() * spans_of_frame - std::mem::take(&mut self.spans);
            assert_eq!((rest.len(), rest.losses()), (owed, vec![]), "every pass has its time");
        }
        let counted = costs[before as usize..].iter();
        let sum = |phase: usize| counted.clone().map(|cost| cost[phase]).sum::<f64>();
        Turn {
            mean: std::array::from_fn(|phase| sum(phase) / f64::from(shape.frames)),
            median: median(counted.map(|cost| cost.iter().sum())),
            delays,
        }
    }
}

/// The median, and its 95% interval from the median absolute deviation.
fn estimate(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    let (middle, count) = (median(values.clone()), values.clone().count() as f64);
    (middle, 3.64 * median(values.map(|value| (value - middle).abs())) / count.sqrt())
}

pub fn report(plain: &Gpu, effort: Effort) {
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
        Contender::new("gpu-profile, watched", &watched, ours(&watched, Settings::new())),
        Contender::new("gpu-profile, plain", plain, ours(plain, Settings::new())),
        Contender::new(BOUND, &twin, ours(&twin, Settings::new().require_binding(true))),
    ];
    let (mut order, mut random) =
        (Vec::from_iter(0..contenders.len()), fastrand::Rng::with_seed(1));
    let shapes = if effort == Effort::Check { &SHAPES[..2] } else { &SHAPES[..] };
    for shape in shapes {
        let mut turns = contenders.each_ref().map(|_| Vec::new());
        for _ in 0..effort.rounds(plain, if shape.frames > 10 { 24 } else { 10 }) {
            random.shuffle(&mut order);
            order.iter().for_each(|&index| turns[index].push(contenders[index].turn(shape)));
        }
        let bare = median(turns[0].iter().map(|turn| turn.mean.iter().sum()));
        println!("\n{}: µs added to a bare frame's {bare:.1}\n", shape.name);
        let phases = PHASES.map(|phase| format!("{phase:>8}")).concat();
        println!(
            "{:<26}{phases}{:>8}{:>7}{:>8}{:>9}{:>11}",
            "", "all", "±", "median", "of bare", "of theirs"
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
            let middle =
                median(own.iter().zip(&turns[0]).map(|(own, bare)| own.median - bare.median));
            print!("{all:>8.1}{error:>7.1}{middle:>8.1}{:>8.1}%", 100.0 * all / bare);
            println!(
                "{}",
                theirs.map_or(String::new(), |theirs| format!("{:>11.2}", all / theirs))
            );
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
}

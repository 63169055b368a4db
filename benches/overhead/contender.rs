//! One way to time frames, and what its frames cost the host.

use std::hint::black_box;
use std::time::{Duration, Instant};

use gpu_profile::Profiler;
use gpu_profile::wgpu::{self, CommandEncoder};
use support::Gpu;
use support::measure::{Stamps, median};

use crate::scene::{Content, Scene};

pub const PHASES: [&str; 5] = ["encode", "finish", "submit", "poll", "results"];

/// The microseconds of each phase, for a frame.
type Cost = [f64; PHASES.len()];

pub struct Turn {
    /// So that a readback counts, however seldom it comes.
    pub mean: Cost,
    /// The microseconds of the middle frame.
    pub median: f64,
    /// The processor time of all other threads, in microseconds for each frame.
    pub elsewhere: f64,
    /// For each frame whose results `try_collect` gave, the milliseconds from its submission to that.
    pub delays: Vec<f64>,
}

/// A kind of frame.
pub struct Shape {
    /// Selects it on the command line.
    pub key: &'static str,
    pub name: &'static str,
    /// How many passes each function opens. With several, the first also calls the others.
    pub functions: &'static [u32],
    pub content: Content,
    pub period: Duration,
    /// The frames of a turn that count. A third as many come before them.
    pub frames: u32,
}

pub const BOUND: &str = "plain, `require_binding`";

pub enum Timer {
    None,
    /// Timestamps that nobody reads: what wgpu and the driver charge any profiler.
    Unread(Option<Stamps>),
    #[cfg(feature = "wgpu-30")]
    Theirs(Box<wgpu_profiler::GpuProfiler>),
    Ours(Profiler),
}

pub struct Contender<'a> {
    pub name: &'static str,
    gpu: &'a Gpu,
    scene: Scene,
    timer: Timer,
    /// The spans that have come back in this turn.
    spans: usize,
}

/// The microseconds of processor time that the process has used outside this thread.
fn time_of_other_threads() -> f64 {
    let (all, own) = (cpu_time::ProcessTime::now(), cpu_time::ThreadTime::now());
    (all.as_duration().as_secs_f64() - own.as_duration().as_secs_f64()) * 1e6
}

impl<'a> Contender<'a> {
    pub fn new(name: &'static str, gpu: &'a Gpu, timer: Timer) -> Self {
        Self { name, gpu, scene: Scene::new(gpu), timer, spans: 0 }
    }

    fn encode(&mut self, shape: &Shape) -> CommandEncoder {
        let (mut encoder, scene, content) = (self.gpu.encoder(), &self.scene, shape.content);
        let passes = 0..shape.functions.iter().sum();
        match &mut self.timer {
            Timer::None => passes.for_each(|_| scene.pass(&mut encoder, content, None)),
            Timer::Unread(stamps) => {
                let stamps = stamps.get_or_insert_with(|| Stamps::new(self.gpu, passes.end));
                for pass in passes {
                    scene.pass(&mut encoder, content, stamps.descriptor(pass).timestamp_writes);
                }
            }
            #[cfg(feature = "wgpu-30")]
            Timer::Theirs(profiler) => {
                for _ in passes {
                    let query = profiler.begin_pass_query("pass", &mut encoder);
                    scene.pass(&mut encoder, content, query.compute_pass_timestamp_writes());
                    profiler.end_query(&mut encoder, query);
                }
                profiler.resolve_queries(&mut encoder);
            }
            Timer::Ours(_) => {
                scene.annotated(&mut encoder, content, shape.functions[0], &shape.functions[1..]);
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
            Timer::None | Timer::Unread(_) => 0,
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

    pub fn turn(&mut self, shape: &Shape) -> Turn {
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
        let pipelines = if watched { passes } else { 0 };
        let spans_of_frame = shape.functions.len() + passes + pipelines;
        // The counted frames fetch the results of these, and leave as many behind.
        let before = shape.frames / 3 + 2;
        let other_threads = time_of_other_threads();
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
        let elsewhere = (time_of_other_threads() - other_threads) / ends.len() as f64;
        self.gpu.wait();
        if let Timer::Unread(stamps) = &mut self.timer {
            *stamps = None;
        }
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
            elsewhere,
            delays,
        }
    }
}

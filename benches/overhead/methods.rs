//! The ways to time a pass.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gpu_profile::wgpu::{self, CommandEncoder};
use gpu_profile::{Profiler, gpu_profile};
use support::Gpu;
use support::measure::{Spin, Stamps};

/// Set where the benchmark runs only to see that it works.
pub static SHORT_ROUNDS: AtomicBool = AtomicBool::new(false);

/// The passes of one round, on one thread.
pub fn passes() -> u32 {
    if SHORT_ROUNDS.load(Relaxed) { 40 } else { 1000 }
}

/// The function that is annotated or not.
#[gpu_profile]
#[inline(never)]
pub fn annotated(encoder: &mut CommandEncoder, spin: &Spin, groups: u32) {
    let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
        label: Some("pass"),
        timestamp_writes: None,
    });
    spin.kernel.dispatch(&mut pass, groups, 1);
}

#[inline(never)]
pub fn plain(encoder: &mut CommandEncoder, spin: &Spin, groups: u32) {
    let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
        label: Some("pass"),
        timestamp_writes: None,
    });
    spin.kernel.dispatch(&mut pass, groups, 1);
}

/// Polls, which runs the callbacks of completed work, and says whether that is all work.
fn is_idle(gpu: &Gpu) -> bool {
    gpu.device.poll(wgpu::PollType::Poll).is_ok_and(|status| status.is_queue_empty())
}

pub enum Method<'a> {
    Bare,
    ByHand(Stamps),
    #[cfg(feature = "wgpu-30")]
    Theirs(Box<wgpu_profiler::GpuProfiler>),
    Ours(&'a Profiler),
}

impl<'a> Method<'a> {
    /// Bare passes first, hand-written timestamps second and ours last.
    pub fn all(gpu: &Gpu, profiler: &'a Profiler) -> Vec<Self> {
        vec![
            Self::Bare,
            Self::ByHand(Stamps::new(gpu, passes())),
            #[cfg(feature = "wgpu-30")]
            Self::Theirs(Box::new(
                wgpu_profiler::GpuProfiler::new(&gpu.device, Default::default())
                    .expect("the settings are the defaults"),
            )),
            Self::Ours(profiler),
        ]
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Bare => "bare",
            Self::ByHand(_) => "by hand",
            #[cfg(feature = "wgpu-30")]
            Self::Theirs(_) => "wgpu-profiler",
            Self::Ours(_) => "gpu_profile",
        }
    }

    /// Encodes the round's pass with this number.
    #[inline]
    pub fn pass(&self, encoder: &mut CommandEncoder, spin: &Spin, number: u32) {
        match self {
            Self::Bare => plain(encoder, spin, 1),
            Self::ByHand(stamps) => spin.kernel.dispatch(
                &mut encoder.begin_compute_pass(&stamps.descriptor(number)),
                1,
                1,
            ),
            #[cfg(feature = "wgpu-30")]
            Self::Theirs(profiler) => {
                let query = profiler.begin_pass_query("pass", encoder);
                let timestamp_writes = query.compute_pass_timestamp_writes();
                let descriptor =
                    wgpu::ComputePassDescriptor { label: Some("pass"), timestamp_writes };
                spin.kernel.dispatch(&mut encoder.begin_compute_pass(&descriptor), 1, 1);
                profiler.end_query(encoder, query);
            }
            Self::Ours(_) => annotated(encoder, spin, 1),
        }
    }

    /// What the method adds to the round's last encoder.
    pub fn end_encoding(&mut self, encoder: &mut CommandEncoder) {
        match self {
            Self::ByHand(stamps) => stamps.resolve(encoder, passes()),
            #[cfg(feature = "wgpu-30")]
            Self::Theirs(profiler) => profiler.resolve_queries(encoder),
            _ => {}
        }
    }

    pub fn after_submit(&mut self) {
        #[cfg(feature = "wgpu-30")]
        if let Self::Theirs(profiler) = self {
            profiler.end_frame().expect("every query is resolved");
        }
    }

    /// Takes the results that are ready and drops them. Returns how many passes they cover.
    fn results(&mut self, gpu: &Gpu) -> usize {
        if let Self::Ours(profiler) = self {
            return profiler.collect().expect("the work is done").passes("pass").count();
        }
        let idle = is_idle(gpu);
        match self {
            Self::ByHand(stamps) if idle => black_box(stamps.read(gpu, passes())).len(),
            #[cfg(feature = "wgpu-30")]
            Self::Theirs(profiler) => {
                black_box(profiler.process_finished_frame(gpu.queue.get_timestamp_period()))
                    .map_or(0, |frame| frame.len())
            }
            _ => usize::from(idle) * passes() as usize,
        }
    }

    /// The same, for as long as it takes to get those of `wanted` passes.
    pub fn drain(&mut self, gpu: &Gpu, wanted: usize) {
        let mut seen = 0;
        while seen < wanted {
            gpu.wait();
            seen += self.results(gpu);
        }
    }
}

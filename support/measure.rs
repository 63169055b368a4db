//! What the benchmarks of the profiler itself share. They compare methods within one run, so they
//! print a table of their own and use no baseline.

use gpu_profile::wgpu;

use crate::{Gpu, Kernel};

/// How long such a benchmark runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Long enough for figures.
    Measure,
    /// Just to see that it works.
    Check,
}

impl Effort {
    /// Reads the arguments that `cargo bench` passes to every bench target, criterion's among them.
    /// `None` means that the benchmark called `name` is not to run.
    #[must_use]
    pub fn from_arguments(name: &str) -> Option<Self> {
        const SWITCHES: &[&str] = &[
            "--bench",
            "--test",
            "--list",
            "--exact",
            "--quick",
            "--quiet",
            "--verbose",
            "-v",
            "--noplot",
            "-n",
            "--discard-baseline",
            "--ignored",
            "--include-ignored",
            "--nocapture",
            "--show-output",
        ];
        let arguments: Vec<String> = std::env::args().skip(1).collect();
        let has = |switch: &str| arguments.iter().any(|argument| argument == switch);
        let takes_value =
            |flag: &str| flag.starts_with('-') && !flag.contains('=') && !SWITCHES.contains(&flag);
        let filter = (0..arguments.len())
            .find(|&at| {
                !(arguments[at].starts_with('-') || at > 0 && takes_value(&arguments[at - 1]))
            })
            .map(|at| arguments[at].as_str());
        let about_baselines = arguments
            .iter()
            .any(|argument| argument.contains("-baseline") || argument == "-s" || argument == "-b");
        if has("--ignored") || !filter.map_or(!about_baselines, |filter| name.contains(filter)) {
            None
        } else if has("--list") {
            println!("{name}: benchmark");
            None
        } else {
            Some(if has("--bench") && !has("--test") { Self::Measure } else { Self::Check })
        }
    }

    /// `rounds` on a real GPU, and half as many on a software driver, where each takes long.
    #[must_use]
    pub fn rounds(self, gpu: &Gpu, rounds: usize) -> usize {
        match self {
            Self::Check => 1,
            Self::Measure if gpu.is_software() => rounds.div_ceil(2),
            Self::Measure => rounds,
        }
    }
}

/// The middle value.
#[must_use]
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    f64::midpoint(values[(values.len() - 1) / 2], values[values.len() / 2])
}

/// A kernel whose time grows with a number of loop rounds, for any number of workgroups.
pub struct Spin {
    /// The kernel.
    pub kernel: Kernel,
    rounds: wgpu::Buffer,
}

impl Spin {
    const SHADER: &str = "
        @group(0) @binding(0) var<storage, read> rounds: u32;
        @group(0) @binding(1) var<storage, read_write> sink: array<u32, 64>;

        @compute @workgroup_size(64)
        fn spin(@builtin(global_invocation_id) id: vec3u) {
            var x = id.x;
            for (var round = 0u; round < rounds; round++) { x = x * 1664525u + (x >> 7u); }
            sink[id.x % 64u] = x;
        }";

    /// One that hardly does anything.
    #[must_use]
    pub fn new(gpu: &Gpu) -> Self {
        let rounds = gpu.buffer("rounds", &[1u32]);
        let kernel =
            gpu.kernel(Self::SHADER, "spin", &[], &[&rounds, &gpu.buffer("sink", &[0u32; 64])]);
        Self { kernel, rounds }
    }

    /// Sets the rounds so that `groups` workgroups take about `nanoseconds` on a warm GPU.
    pub fn aim(&self, gpu: &Gpu, groups: u32, nanoseconds: f64) {
        let stamps = Stamps::new(gpu, 16);
        // lavapipe ends any loop after 65,535 rounds.
        let most = if gpu.is_software() { 60e3 } else { 10e6 };
        let mut rounds = 64.0;
        for _ in 0..6 {
            gpu.queue.write_buffer(&self.rounds, 0, bytemuck::bytes_of(&(rounds as u32)));
            let mut encoder = gpu.encoder();
            for pair in 0..16 {
                self.kernel.dispatch(
                    &mut encoder.begin_compute_pass(&stamps.descriptor(pair)),
                    groups,
                    1,
                );
            }
            stamps.resolve(&mut encoder, 16);
            gpu.queue.submit([encoder.finish()]);
            gpu.wait();
            rounds = (rounds * nanoseconds / median(stamps.read(gpu, 16))).clamp(1.0, most);
        }
    }
}

/// Timestamps as one writes them by hand: a query set and two buffers.
pub struct Stamps {
    /// The query set.
    pub set: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    mapped: wgpu::Buffer,
}

impl Stamps {
    /// Room for `pairs` pairs of timestamps.
    #[must_use]
    pub fn new(gpu: &Gpu, pairs: u32) -> Self {
        use wgpu::BufferUsages as Usage;
        let (label, size) = (None, u64::from(pairs) * 16);
        let buffer = |usage| {
            gpu.device.create_buffer(&wgpu::BufferDescriptor {
                label,
                size,
                usage,
                mapped_at_creation: false,
            })
        };
        Self {
            set: gpu.device.create_query_set(&wgpu::QuerySetDescriptor {
                label,
                ty: wgpu::QueryType::Timestamp,
                count: 2 * pairs,
            }),
            resolved: buffer(Usage::QUERY_RESOLVE | Usage::COPY_SRC),
            mapped: buffer(Usage::MAP_READ | Usage::COPY_DST),
        }
    }

    /// The descriptor of a pass that writes this pair.
    #[must_use]
    pub fn descriptor(&self, pair: u32) -> wgpu::ComputePassDescriptor<'_> {
        wgpu::ComputePassDescriptor {
            label: Some("pass"),
            timestamp_writes: Some(wgpu::ComputePassTimestampWrites {
                query_set: &self.set,
                beginning_of_pass_write_index: Some(2 * pair),
                end_of_pass_write_index: Some(2 * pair + 1),
            }),
        }
    }

    /// Encodes the readback of the first `pairs` pairs.
    pub fn resolve(&self, encoder: &mut wgpu::CommandEncoder, pairs: u32) {
        encoder.resolve_query_set(&self.set, 0..2 * pairs, &self.resolved, 0);
        encoder.copy_buffer_to_buffer(&self.resolved, 0, &self.mapped, 0, u64::from(pairs) * 16);
        encoder.map_buffer_on_submit(&self.mapped, wgpu::MapMode::Read, .., |result| {
            result.expect("the buffer maps")
        });
    }

    /// The nanoseconds between the two of each pair, once the work is done.
    ///
    /// # Panics
    /// If it is not.
    #[must_use]
    pub fn read(&self, gpu: &Gpu, pairs: u32) -> Vec<f64> {
        let period = f64::from(gpu.queue.get_timestamp_period());
        let view = self.mapped.get_mapped_range(..u64::from(pairs) * 16).expect("the work is done");
        let ticks: &[[u64; 2]] = bytemuck::cast_slice(&view);
        let times =
            ticks.iter().map(|[begin, end]| end.wrapping_sub(*begin) as f64 * period).collect();
        drop(view);
        self.mapped.unmap();
        times
    }
}

//! Stands for someone else's library: it hashes numbers in five kernels, and has no annotation.

use std::cell::Cell;

use gpu_profile::wgpu;
use support::{Gpu, Kernel};

pub const STAGES: [&str; 5] = ["seed", "mix", "fold", "spread", "finish"];
const MULTIPLIERS: [u32; 5] = [0x85eb_ca6b, 0xc2b2_ae35, 0x27d4_eb2f, 0x1656_67b1, 0x9e37_79b1];

pub struct Rounds {
    pub usual: u32,
    pub every_tenth: u32,
}

struct Stage {
    usual: Kernel,
    /// `None` where that call is like the others.
    every_tenth: Option<Kernel>,
    calls: Cell<u64>,
}

pub struct Hasher {
    stages: [Stage; 5],
    groups: u32,
}

impl Hasher {
    /// Builds it, and checks its result against the CPU's.
    pub fn checked(gpu: &Gpu, rounds: fn(&str) -> Rounds) -> Self {
        let groups = if gpu.is_software() { 2 } else { 256 };
        let input: Vec<u32> = (0..groups * 256).collect();
        let buffers = [(); 6].map(|()| gpu.buffer("numbers", &input));
        let rounds = STAGES.map(rounds);
        let stages = std::array::from_fn(|index| {
            let source = include_str!("stage.wgsl").replace("STAGE", STAGES[index]);
            let kernel = |rounds| {
                let settings = gpu.buffer("settings", &[rounds, MULTIPLIERS[index]]);
                gpu.kernel(
                    &source,
                    STAGES[index],
                    &[],
                    &[&buffers[index], &buffers[index + 1], &settings],
                )
            };
            let Rounds { usual, every_tenth } = rounds[index];
            let every_tenth = (every_tenth != usual).then(|| kernel(every_tenth));
            Stage { usual: kernel(usual), every_tenth, calls: Cell::new(0) }
        });
        let hasher = Self { stages, groups };

        let mut encoder = gpu.encoder();
        hasher.encode(&mut encoder);
        gpu.queue.submit([encoder.finish()]);
        for (start, result) in input.into_iter().zip(gpu.read::<u32>(&buffers[5])).step_by(251) {
            let expected = rounds.iter().zip(MULTIPLIERS).fold(start, |x, (rounds, multiplier)| {
                (0..rounds.usual).fold(x, |x, round| {
                    (x ^ (x >> 15)).wrapping_mul(multiplier).wrapping_add(round)
                })
            });
            assert_eq!(result, expected, "the hash of {start}");
        }
        hasher
    }

    /// All the stages, in one pass.
    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        (0..STAGES.len()).for_each(|stage| self.dispatch(&mut pass, stage));
    }

    pub fn dispatch(&self, pass: &mut wgpu::ComputePass<'_>, stage: usize) {
        let Stage { usual, every_tenth, calls } = &self.stages[stage];
        calls.set(calls.get() + 1);
        let kernel = every_tenth.as_ref().filter(|_| calls.get() % 10 == 0).unwrap_or(usual);
        kernel.dispatch(pass, self.groups, 1);
    }
}

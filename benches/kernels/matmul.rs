//! The product of two square matrices, naive and tiled.

use gpu_profile::{gpu_profile, wgpu};
use support::Kernel;

use crate::{Bench, numbers};

pub struct Matmul {
    side: u32,
    naive: Kernel,
    tiled: Kernel,
}

impl Matmul {
    pub fn checked(bench: &Bench, side: u32) -> Self {
        let (gpu, n) = (&bench.gpu, side as usize);
        // Small whole numbers, whose sums are exact in any order.
        let [a, b] = [1, 0x5555]
            .map(|seed| numbers(n * n, seed).into_iter().map(|x| x as f32).collect::<Vec<_>>());
        let buffers = [gpu.buffer("a", &a), gpu.buffer("b", &b), gpu.buffer("c", &a)];
        let kernel = |entry| {
            gpu.kernel(
                include_str!("matmul.wgsl"),
                entry,
                &[("SIDE", side.into())],
                &buffers.each_ref(),
            )
        };
        let this = Self { side, naive: kernel("naive"), tiled: kernel("tiled") };

        // C x = A (B x) for an x with no zero shows any single wrong element, in n² steps.
        let times = |matrix: &[f32], x: &[f64]| -> Vec<f64> {
            matrix
                .chunks(n)
                .map(|row| row.iter().zip(x).map(|(&m, x)| f64::from(m) * x).sum())
                .collect()
        };
        let x: Vec<f64> = (1..=side).map(f64::from).collect();
        let expected = times(&a, &times(&b, &x));
        for (name, run) in [("naive", Self::naive as fn(&Self, &mut _)), ("tiled", Self::tiled)] {
            let c: Vec<f32> = bench.result(&buffers[2], |encoder| run(&this, encoder));
            assert!(times(&c, &x) == expected, "the {name} product of side {side} is wrong");
        }
        this
    }

    #[gpu_profile(bytes = 12 * u64::from(self.side).pow(2), flops = 2 * u64::from(self.side).pow(3))]
    pub fn naive(&self, encoder: &mut wgpu::CommandEncoder) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        self.naive.dispatch(&mut pass, self.side / 16, self.side / 16);
    }

    #[gpu_profile(bytes = 12 * u64::from(self.side).pow(2), flops = 2 * u64::from(self.side).pow(3))]
    pub fn tiled(&self, encoder: &mut wgpu::CommandEncoder) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        self.tiled.dispatch(&mut pass, self.side / 32, self.side / 32);
    }
}

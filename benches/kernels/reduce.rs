//! The sum of an array, in two passes.

use gpu_profile::{gpu_profile, wgpu};
use support::Kernel;

use crate::{Bench, numbers};

pub struct Reduction {
    length: u32,
    /// Each pass's label, kernel and number of workgroups.
    passes: [(&'static str, Kernel, u32); 2],
}

impl Reduction {
    pub fn checked(bench: &Bench, length: u32) -> Self {
        let gpu = &bench.gpu;
        let data = numbers(length as usize, 2);
        let groups = length.div_ceil(2048).min(2048);
        let input = gpu.buffer("input", &data);
        let partial = gpu.buffer("partial sums", &vec![0_u32; groups as usize]);
        let total = gpu.buffer("total", &[0_u32]);
        let kernel = |from, to| gpu.kernel(include_str!("reduce.wgsl"), "reduce", &[], &[from, to]);
        let this = Self {
            length,
            passes: [
                ("partial sums", kernel(&input, &partial), groups),
                ("total", kernel(&partial, &total), 1),
            ],
        };
        let sum: Vec<u32> = bench.result(&total, |encoder| this.sum(encoder));
        assert_eq!(sum, [data.iter().sum::<u32>()], "the sum of {length} numbers");
        this
    }

    #[gpu_profile(bytes = 4 * u64::from(self.length))]
    pub fn sum(&self, encoder: &mut wgpu::CommandEncoder) {
        for (label, kernel, groups) in &self.passes {
            let descriptor =
                wgpu::ComputePassDescriptor { label: Some(label), timestamp_writes: None };
            let mut pass = encoder.begin_compute_pass(&descriptor);
            kernel.dispatch(&mut pass, *groups, 1);
        }
    }
}

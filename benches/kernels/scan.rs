//! An inclusive prefix sum: scan each block, scan the blocks' totals, and add those back.

use gpu_profile::{gpu_profile, wgpu};
use support::Kernel;

use crate::{Bench, numbers};

const BLOCK: u32 = 1024;
const SOURCE: &str = include_str!("scan.wgsl");

/// Kernels with their numbers of workgroups, from the whole array up to a single block.
pub struct Scan {
    scans: Vec<(Kernel, u32)>,
    additions: Vec<(Kernel, u32)>,
}

impl Scan {
    pub fn checked(bench: &Bench, length: u32) -> Self {
        let gpu = &bench.gpu;
        let data = numbers(length as usize, 3);
        let zeros =
            |count: u32| gpu.buffer("scan", &vec![0_u32; count.next_multiple_of(4) as usize]);
        let result = zeros(length);

        let mut this = Self { scans: Vec::new(), additions: Vec::new() };
        let (mut input, mut output) = (gpu.buffer("input", &data), result.clone());
        let mut blocks = length.div_ceil(BLOCK);
        loop {
            let totals = zeros(blocks);
            this.scans.push((
                gpu.kernel(SOURCE, "scan_blocks", &[], &[&output, &totals, &input]),
                blocks,
            ));
            if blocks == 1 {
                break;
            }
            let offsets = zeros(blocks);
            this.additions
                .push((gpu.kernel(SOURCE, "add_offsets", &[], &[&output, &offsets]), blocks));
            (input, output, blocks) = (totals, offsets, blocks.div_ceil(BLOCK));
        }

        let sums: Vec<u32> = bench.result(&result, |encoder| this.prefix_sum(encoder));
        let expected = data.iter().scan(0, |sum, number| {
            *sum += number;
            Some(*sum)
        });
        assert!(sums.into_iter().eq(expected), "the prefix sum of {length} numbers is wrong");
        this
    }

    #[gpu_profile]
    pub fn prefix_sum(&self, encoder: &mut wgpu::CommandEncoder) {
        self.scan_blocks(encoder);
        self.add_offsets(encoder);
    }

    #[gpu_profile]
    fn scan_blocks(&self, encoder: &mut wgpu::CommandEncoder) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for (kernel, groups) in &self.scans {
            kernel.dispatch(&mut pass, *groups, 1);
        }
    }

    #[gpu_profile]
    fn add_offsets(&self, encoder: &mut wgpu::CommandEncoder) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for (kernel, groups) in self.additions.iter().rev() {
            kernel.dispatch(&mut pass, *groups, 1);
        }
    }
}

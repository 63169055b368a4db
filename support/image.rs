//! An image job: a separable blur, then histogram equalisation. All in integers, so that the CPU's
//! result is the same to the bit.

use gpu_profile::gpu_profile;
use gpu_profile::wgpu::{self, CommandEncoder};

use crate::{Gpu, Kernel};

const SHADER: &str = include_str!("image.wgsl");

/// A binomial filter, whose weights add up to 256.
const WEIGHTS: [u32; 9] = [1, 8, 28, 56, 70, 56, 28, 8, 1];

/// The buffers and kernels for images of one size, in 8-bit grey.
pub struct ImageJob {
    side: u32,
    source: Vec<u32>,
    counts: wgpu::Buffer,
    result: wgpu::Buffer,
    blur_rows: Kernel,
    blur_columns: Kernel,
    count: Kernel,
    scan: Kernel,
    remap: Kernel,
}

impl ImageJob {
    /// A job on a dull, noisy test image of `side` by `side` pixels. `side` is a multiple of 16.
    #[must_use]
    pub fn new(gpu: &Gpu, side: u32) -> Self {
        let pixel = |at: u32| {
            let (x, y) = (at % side, at / side);
            96 + (x + y) * 24 / side
                + (x / 64 + y / 64) % 2 * 8
                + (at.wrapping_mul(0x9E37_79B9) >> 28)
        };
        let source: Vec<u32> = (0..side * side).map(pixel).collect();
        let [input, across, blurred, result] = ["input", "blurred across", "blurred", "result"]
            .map(|label| gpu.buffer(label, &source));
        let [counts, sums] = ["counts", "sums"].map(|label| gpu.buffer(label, &[0u32; 256]));
        let kernel = |entry, buffers: &[&wgpu::Buffer]| {
            gpu.kernel(SHADER, entry, &[("SIDE", side.into())], buffers)
        };
        Self {
            blur_rows: kernel("blur_rows", &[&input, &across]),
            blur_columns: kernel("blur_columns", &[&across, &blurred]),
            count: kernel("count", &[&blurred, &counts]),
            scan: kernel("scan", &[&counts, &sums]),
            remap: kernel("remap", &[&blurred, &result, &sums]),
            side,
            source,
            counts,
            result,
        }
    }

    fn pixels(&self) -> u32 {
        self.side * self.side
    }

    fn groups(&self) -> u32 {
        self.side / 16
    }

    /// Waits for the GPU, and compares its image with the CPU's.
    ///
    /// # Errors
    /// Names the first pixel that differs.
    pub fn check(&self, gpu: &Gpu) -> Result<(), String> {
        let (actual, expected) = (gpu.read::<u32>(&self.result), self.on_cpu());
        match actual.iter().zip(&expected).position(|(a, b)| a != b) {
            Some(at) => Err(format!(
                "pixel {at} is {} on the GPU and {} on the CPU",
                actual[at], expected[at]
            )),
            None => Ok(()),
        }
    }

    fn on_cpu(&self) -> Vec<u32> {
        let side = self.side as usize;
        let blur = |image: &[u32], stride: usize| -> Vec<u32> {
            let pixel = |at: usize| {
                let along = at / stride % side;
                let tap = |(tap, weight): (usize, &u32)| {
                    weight
                        * image[at - along * stride
                            + (along + tap).saturating_sub(4).min(side - 1) * stride]
                };
                (WEIGHTS.iter().enumerate().map(tap).sum::<u32>() + 128) / 256
            };
            (0..image.len()).map(pixel).collect()
        };
        let blurred = blur(&blur(&self.source, 1), side);
        let mut sums = [0; 256];
        blurred.iter().for_each(|&level| sums[level as usize] += 1);
        (1..256).for_each(|level| sums[level] += sums[level - 1]);
        blurred.iter().map(|&level| sums[level as usize] * 255 / self.pixels()).collect()
    }
}

fn labelled(label: &str) -> wgpu::ComputePassDescriptor<'_> {
    wgpu::ComputePassDescriptor { label: Some(label), timestamp_writes: None }
}

/// Encodes the whole job.
#[gpu_profile]
pub fn enhance(encoder: &mut CommandEncoder, job: &ImageJob) {
    blur(encoder, job);
    histogram(encoder, job);
    prefix_sum(encoder, job);
    equalise(encoder, job);
}

/// Encodes the blur alone.
#[gpu_profile(bytes = 16 * job.pixels())]
pub fn blur(encoder: &mut CommandEncoder, job: &ImageJob) {
    for (label, kernel) in [("rows", &job.blur_rows), ("columns", &job.blur_columns)] {
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: Some(label),
            timestamp_writes: None,
        });
        kernel.dispatch(&mut pass, job.groups(), job.groups());
    }
}

#[gpu_profile(bytes = 4 * job.pixels())]
fn histogram(encoder: &mut CommandEncoder, job: &ImageJob) {
    encoder.clear_buffer(&job.counts, 0, None);
    job.count.dispatch(
        &mut encoder.begin_compute_pass(&labelled("count")),
        job.groups(),
        job.groups(),
    );
}

#[gpu_profile]
fn prefix_sum(encoder: &mut CommandEncoder, job: &ImageJob) {
    job.scan.dispatch(&mut encoder.begin_compute_pass(&labelled("scan")), 1, 1);
}

#[gpu_profile(bytes = 8 * job.pixels())]
fn equalise(encoder: &mut CommandEncoder, job: &ImageJob) {
    job.remap.dispatch(
        &mut encoder.begin_compute_pass(&labelled("remap")),
        job.groups(),
        job.groups(),
    );
}

//! Trains a transformer block with burn's SPIR-V back end, and prints a checksum of its output.
//!
//! The arguments are the steps, the batch, the length of a sequence and the model's width.

use burn::nn::transformer::{TransformerEncoderConfig, TransformerEncoderInput};
use burn::prelude::*;
use burn::tensor::{DeviceKind, Distribution};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut sizes = [2, 2, 16, 32];
    for (size, argument) in sizes.iter_mut().zip(std::env::args().skip(1)) {
        *size = argument.parse()?;
    }
    let [steps, batch, length, width] = sizes;
    let device = Device::vulkan(DeviceKind::default()).autodiff();
    device.seed(1);
    let config = TransformerEncoderConfig::new(width, 4 * width, 8, 1);
    let block = config.with_dropout(0.0).with_norm_first(true).init(&device);
    let input = Tensor::<3>::random([batch, length, width], Distribution::Default, &device);
    for step in 1..=steps {
        let output = block.forward(TransformerEncoderInput::new(input.clone()));
        let _gradients = output.clone().square().mean().backward();
        device.sync()?;
        if step == steps {
            let mix = |sum: u64, byte: &u8| sum.wrapping_mul(31).wrapping_add((*byte).into());
            println!("checksum {:016x}", output.into_data().as_bytes().iter().fold(0, mix));
        }
    }
    Ok(())
}

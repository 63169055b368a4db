//! One training step of a transformer block, in burn as it is published.

use std::error::Error;

use burn::module::{ModuleVisitor, Param};
use burn::nn::transformer::{
    TransformerEncoder, TransformerEncoderConfig, TransformerEncoderInput,
};
use burn::prelude::*;
use burn::tensor::wgpu::WgpuSetup;
use burn::tensor::{Distribution, Gradients};
use gpu_profile::gpu_profile;
use wgpu::Features;

pub type Result<T, E = Box<dyn Error>> = std::result::Result<T, E>;

pub fn descriptor() -> wgpu::InstanceDescriptor {
    wgpu::InstanceDescriptor::new_without_display_handle_from_env()
}

/// burn picks its kernels by what the adapter has, so the device needs all of that.
async fn setup(instance: wgpu::Instance) -> Result<WgpuSetup> {
    let adapter = wgpu::util::initialize_adapter_from_env_or_default(&instance, None).await?;
    let unwanted = Features::MAPPABLE_PRIMARY_BUFFERS | Features::all_experimental_mask();
    let (device, queue) = adapter
        .request_device(&wgpu::DeviceDescriptor {
            required_features: adapter.features() - unwanted,
            required_limits: adapter.limits(),
            ..Default::default()
        })
        .await?;
    Ok(WgpuSetup { backend: adapter.get_info().backend, instance, adapter, device, queue })
}

// burn encodes on a thread of its own. `all_threads` claims that thread's work while the call runs,
// and `flush` returns once all of it is encoded.
#[gpu_profile(all_threads)]
fn forward(block: &TransformerEncoder, input: Tensor<3>) -> Result<Tensor<3>> {
    let output = block.forward(TransformerEncoderInput::new(input));
    output.device().flush()?;
    Ok(output)
}

#[gpu_profile(all_threads)]
fn backward(output: Tensor<3>) -> Result<Gradients> {
    let gradients = output.clone().square().mean().backward();
    output.device().flush()?;
    Ok(gradients)
}

/// A block and its input, the same on every device.
pub struct Job {
    pub setup: WgpuSetup,
    block: TransformerEncoder,
    input: Tensor<3>,
}

impl Job {
    /// The batch on a real GPU, unless the caller has another.
    pub const BATCH: usize = 16;

    /// Runs one step, so that the weights exist and the kernels are compiled.
    pub fn new(instance: wgpu::Instance, batch: usize) -> Result<Self> {
        let setup = pollster::block_on(setup(instance))?;
        let device = Device::wgpu_options().setup(setup.clone()).init()?.autodiff();
        let is_software = setup.adapter.get_info().device_type == wgpu::DeviceType::Cpu;
        let shape @ [_, _, width] = if is_software { [2, 16, 32] } else { [batch, 256, 512] };
        device.seed(1);
        let config = TransformerEncoderConfig::new(width, 4 * width, 8, 1);
        let block = config.with_dropout(0.0).with_norm_first(true).init(&device);
        let input = Tensor::random(shape, Distribution::Normal(0.0, 1.0), &device);
        let job = Self { setup, block, input };
        job.step()?;
        Ok(job)
    }

    /// Waits for the output and the gradients.
    pub fn step(&self) -> Result<(Tensor<3>, Gradients)> {
        let output = forward(&self.block, self.input.clone())?;
        let gradients = backward(output.clone())?;
        output.device().sync()?;
        Ok((output, gradients))
    }

    /// The bytes of a step's output, and of each parameter's gradient.
    pub fn read(&self, (output, gradients): (Tensor<3>, Gradients)) -> Vec<Vec<u8>> {
        struct Reader(Gradients, Vec<Vec<u8>>);

        impl ModuleVisitor for Reader {
            fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
                let gradient = parameter.val().grad(&self.0).expect("each parameter is trained");
                self.1.push(gradient.into_data().as_bytes().into());
            }
        }

        let mut reader = Reader(gradients, vec![output.into_data().as_bytes().into()]);
        self.block.visit(&mut reader);
        reader.1
    }
}

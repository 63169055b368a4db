//! Opens a device and moves data to and from it.

use std::time::{Duration, Instant};

use gpu_profile::wgpu::{self, util::DeviceExt};

fn descriptor() -> wgpu::InstanceDescriptor {
    wgpu::InstanceDescriptor::new_without_display_handle_from_env()
}

/// The fastest watched adapter with these features, among those that `WGPU_ADAPTER_NAME` allows.
#[must_use]
pub fn adapter_with(features: wgpu::Features) -> Option<wgpu::Adapter> {
    fastest(&gpu_profile::instance(descriptor()), features)
}

fn fastest(instance: &wgpu::Instance, features: wgpu::Features) -> Option<wgpu::Adapter> {
    let wanted = std::env::var("WGPU_ADAPTER_NAME").unwrap_or_default().to_lowercase();
    pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY.with_env()))
        .into_iter()
        .filter(|adapter| adapter.features().contains(features))
        .filter(|adapter| adapter.get_info().name.to_lowercase().contains(&wanted))
        .min_by_key(|adapter| match adapter.get_info().device_type {
            wgpu::DeviceType::DiscreteGpu => 0,
            wgpu::DeviceType::Cpu => 2,
            _ => 1,
        })
}

/// The adapter, for a heading.
#[must_use]
pub fn describe(adapter: &wgpu::Adapter) -> String {
    let info = adapter.get_info();
    let version = if cfg!(feature = "wgpu-30") { 30 } else { 31 };
    let software = info.device_type == wgpu::DeviceType::Cpu;
    let caveat =
        if software { ": a software driver, whose times say little about a GPU" } else { "" };
    format!("{} ({}, {}, wgpu {version}){caveat}", info.name, info.backend, info.driver_info)
}

/// A device with every timestamp feature and limit that its adapter offers.
pub struct Gpu {
    /// The adapter that the device is on.
    pub adapter: wgpu::Adapter,
    /// The device.
    pub device: wgpu::Device,
    /// The device's queue.
    pub queue: wgpu::Queue,
}

impl Gpu {
    /// Opens a watched device on the fastest adapter, or on the one that `WGPU_ADAPTER_NAME` names.
    ///
    /// Where there is none it says what to install and ends the process.
    #[must_use]
    pub fn open() -> Self {
        Self::open_on(&gpu_profile::instance(descriptor()))
    }

    /// The same with wgpu's own instance, which gives a plain device.
    #[must_use]
    pub fn open_plain() -> Self {
        Self::open_on(&wgpu::Instance::new(descriptor()))
    }

    fn open_on(instance: &wgpu::Instance) -> Self {
        let adapter = fastest(instance, wgpu::Features::TIMESTAMP_QUERY)
            .ok_or_else(|| "No wgpu adapter with timestamp queries was found.".to_owned());
        adapter.and_then(Self::on).unwrap_or_else(|error| {
            eprintln!(
                "{error}\n`./run example` installs a software Vulkan driver, or names the one to install."
            );
            std::process::exit(1)
        })
    }

    /// Opens a further device on the same adapter.
    ///
    /// # Errors
    /// When the device cannot be created.
    pub fn sibling(&self) -> Result<Self, String> {
        Self::on(self.adapter.clone())
    }

    fn on(adapter: wgpu::Adapter) -> Result<Self, String> {
        let (device, queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: gpu_profile::features(&adapter),
            required_limits: adapter.limits(),
            ..Default::default()
        }))
        .map_err(|error| format!("The device could not be created: {error}"))?;
        Ok(Self { adapter, device, queue })
    }

    /// Whether the driver runs on the CPU.
    #[must_use]
    pub fn is_software(&self) -> bool {
        self.adapter.get_info().device_type == wgpu::DeviceType::Cpu
    }

    /// The adapter, for a heading.
    #[must_use]
    pub fn describe(&self) -> String {
        describe(&self.adapter)
    }

    /// Repeats `submit` until an idle GPU has raised its clock, which takes some hundred milliseconds.
    pub fn warm_up(&self, mut submit: impl FnMut()) {
        let start = Instant::now();
        loop {
            submit();
            self.wait();
            if self.is_software() || start.elapsed() > Duration::from_millis(700) {
                return;
            }
        }
    }

    /// A new command encoder.
    #[must_use]
    pub fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    /// A storage buffer that holds `data` and can be copied both ways.
    #[must_use]
    pub fn buffer<T: bytemuck::Pod>(&self, label: &str, data: &[T]) -> wgpu::Buffer {
        self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: Some(label),
            contents: bytemuck::cast_slice(data),
            usage: wgpu::BufferUsages::STORAGE
                | wgpu::BufferUsages::COPY_SRC
                | wgpu::BufferUsages::COPY_DST,
        })
    }

    /// Waits for all submitted work.
    ///
    /// # Panics
    /// When that takes over a minute.
    pub fn wait(&self) {
        self.wait_for(None);
    }

    /// Waits for what `submit` returned, which is an `Option` on wgpu 31.
    ///
    /// # Panics
    /// When that takes over a minute.
    pub fn wait_for(&self, submission: impl Into<Option<wgpu::SubmissionIndex>>) {
        let timeout = Some(Duration::from_secs(60));
        let wait = wgpu::PollType::Wait { submission_index: submission.into(), timeout };
        self.device.poll(wait).expect("the GPU finishes within a minute");
    }

    /// Waits for all submitted work and returns what `buffer` then holds.
    ///
    /// # Panics
    /// When the buffer cannot be read.
    #[must_use]
    pub fn read<T: bytemuck::Pod>(&self, buffer: &wgpu::Buffer) -> Vec<T> {
        let staging = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("staging"),
            size: buffer.size(),
            usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let mut encoder = self.encoder();
        encoder.copy_buffer_to_buffer(buffer, 0, &staging, 0, None);
        encoder.map_buffer_on_submit(&staging, wgpu::MapMode::Read, .., |result| {
            result.expect("the buffer maps")
        });
        self.queue.submit([encoder.finish()]);
        self.wait();
        bytemuck::pod_collect_to_vec(&staging.get_mapped_range(..).expect("the buffer is mapped"))
    }

    /// Compiles one entry point with these override constants, and binds `buffers` in order to group 0.
    #[must_use]
    pub fn kernel(
        &self,
        source: &str,
        entry: &str,
        constants: &[(&str, f64)],
        buffers: &[&wgpu::Buffer],
    ) -> Kernel {
        let module = self.device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: Some(entry),
            source: wgpu::ShaderSource::Wgsl(source.into()),
        });
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(entry),
            layout: None,
            module: &module,
            entry_point: Some(entry),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants,
                ..Default::default()
            },
            cache: None,
        });
        let entries: Vec<_> = (0..)
            .zip(buffers)
            .map(|(binding, buffer)| wgpu::BindGroupEntry {
                binding,
                resource: buffer.as_entire_binding(),
            })
            .collect();
        let bindings = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some(entry),
            layout: &pipeline.get_bind_group_layout(0),
            entries: &entries,
        });
        Kernel { pipeline, bindings }
    }
}

/// A compute pipeline with its buffers bound.
pub struct Kernel {
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
}

impl Kernel {
    /// Dispatches `x` by `y` workgroups.
    pub fn dispatch(&self, pass: &mut wgpu::ComputePass<'_>, x: u32, y: u32) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        pass.dispatch_workgroups(x, y, 1);
    }
}

//! A scene, and a canvas on which vello as it is published draws it.

use std::error::Error;

use gpu_profile::gpu_profile;
use vello::kurbo::{Affine, Circle, CubicBez, Stroke};
use vello::peniko::{Color, Fill, Gradient};
use vello::{AaConfig, RenderParams, Renderer, RendererOptions, Scene};

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// `Area` adds floats in an order that varies, so two plain runs need not agree with it.
const ANTIALIASING: AaConfig = AaConfig::Msaa16;

pub struct Canvas {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    renderer: Renderer,
    pub target: wgpu::Texture,
}

#[gpu_profile]
pub fn draw(canvas: &mut Canvas, scene: &Scene) -> Result<()> {
    let Canvas { device, queue, renderer, target } = canvas;
    let parameters = RenderParams {
        base_color: Color::BLACK,
        width: target.width(),
        height: target.height(),
        antialiasing_method: ANTIALIASING,
    };
    let view = target.create_view(&Default::default());
    Ok(renderer.render_to_texture(device, queue, scene, &view, &parameters)?)
}

pub fn descriptor() -> wgpu::InstanceDescriptor {
    wgpu::InstanceDescriptor::new_without_display_handle_from_env()
}

/// Discs and curves on a spiral that fills a square of this size.
pub fn flower(size: u32) -> Scene {
    let mut scene = Scene::new();
    let centre = Affine::scale(f64::from(size) / 512.0) * Affine::translate((256.0, 256.0));
    for seed in 0..size / 2 {
        let (along, radius) =
            (f64::from(seed), 230.0 * (f64::from(2 * seed) / f64::from(size)).sqrt());
        let place = centre * Affine::rotate(along * 2.4) * Affine::translate((radius, 0.0));
        let colour = Color::from_rgba8(seed as u8, 160, !seed as u8, 200);
        let gradient = Gradient::new_radial((0.0, 0.0), 14.0).with_stops([Color::WHITE, colour]);
        scene.fill(Fill::NonZero, place, &gradient, None, &Circle::new((0.0, 0.0), 14.0));
        let curve = CubicBez::new((0.0, 0.0), (20.0, -30.0), (-30.0, 30.0), (25.0, 10.0));
        scene.stroke(&Stroke::new(1.5), place, colour, None, &curve);
    }
    scene
}

impl Canvas {
    pub async fn new(instance: wgpu::Instance) -> Result<Self> {
        let adapter = wgpu::util::initialize_adapter_from_env_or_default(&instance, None).await?;
        let (device, queue) = adapter.request_device(&Default::default()).await?;
        let antialiasing_support = [ANTIALIASING].into_iter().collect();
        let options = RendererOptions { antialiasing_support, ..Default::default() };
        let renderer = Renderer::new(&device, options)?;
        let size = if adapter.get_info().device_type == wgpu::DeviceType::Cpu { 256 } else { 2048 };
        let target = device.create_texture(&wgpu::TextureDescriptor {
            label: Some("canvas"),
            size: wgpu::Extent3d { width: size, height: size, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: wgpu::TextureFormat::Rgba8Unorm,
            usage: wgpu::TextureUsages::STORAGE_BINDING | wgpu::TextureUsages::COPY_SRC,
            view_formats: &[],
        });
        Ok(Self { device, queue, renderer, target })
    }

    pub fn pixels(&self) -> Result<Vec<u8>> {
        let row = 4 * self.target.width();
        let buffer = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("pixels"),
            size: (row * self.target.height()).into(),
            usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row), ..Default::default() };
        let to = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_texture_to_buffer(self.target.as_image_copy(), to, self.target.size());
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., drop);
        self.queue.submit([encoder.finish()]);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(buffer.get_mapped_range(..)?.to_vec())
    }
}

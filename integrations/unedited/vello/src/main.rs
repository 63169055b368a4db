//! Draws ten frames of discs, on a device that vello opens itself.

use vello::kurbo::{Affine, Circle};
use vello::peniko::{Color, Fill};
use vello::util::RenderContext;
use vello::{AaConfig, RenderParams, Renderer, RendererOptions, Scene, wgpu};

const SIZE: u32 = 256;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut context = RenderContext::new();
    let index = pollster::block_on(context.device(None)).ok_or("there is no adapter")?;
    let (device, queue) = (&context.devices[index].device, &context.devices[index].queue);
    let antialiasing_support = [AaConfig::Area].into_iter().collect();
    let options = RendererOptions { antialiasing_support, ..Default::default() };
    let mut renderer = Renderer::new(device, options)?;
    let target = device.create_texture(&wgpu::TextureDescriptor {
        label: Some("canvas"),
        size: wgpu::Extent3d { width: SIZE, height: SIZE, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::STORAGE_BINDING,
        view_formats: &[],
    });

    let mut scene = Scene::new();
    for disc in 0..=255 {
        let circle = Circle::new((f64::from(disc), f64::from(disc % 16) * 16.0), 14.0);
        scene.fill(Fill::NonZero, Affine::IDENTITY, Color::from_rgb8(disc, 160, 0), None, &circle);
    }
    let parameters = RenderParams {
        base_color: Color::BLACK,
        width: SIZE,
        height: SIZE,
        antialiasing_method: AaConfig::Area,
    };
    let view = target.create_view(&Default::default());
    for _ in 0..10 {
        renderer.render_to_texture(device, queue, &scene, &view, &parameters)?;
    }
    Ok(())
}

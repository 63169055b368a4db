//! A blue window whose only line about the profiler creates the instance. Escape ends it.
//!
//! `GPU_PROFILE=on cargo run -p with-winit`

use std::error::Error;
use std::sync::Arc;

use wgpu::CurrentSurfaceTexture;
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::keyboard::NamedKey;
use winit::window::{Window, WindowId};

struct Screen {
    window: Arc<Window>,
    surface: wgpu::Surface<'static>,
    adapter: wgpu::Adapter,
    device: wgpu::Device,
    queue: wgpu::Queue,
}

impl Screen {
    async fn new(events: &ActiveEventLoop) -> Result<Self, Box<dyn Error>> {
        let display = Box::new(events.owned_display_handle());
        let descriptor = wgpu::InstanceDescriptor::new_with_display_handle_from_env(display);
        let instance = gpu_profile::instance(descriptor);

        let attributes = Window::default_attributes().with_title("with-winit");
        let window = Arc::new(events.create_window(attributes)?);
        let surface = instance.create_surface(window.clone())?;
        let adapter =
            wgpu::util::initialize_adapter_from_env_or_default(&instance, Some(&surface)).await?;
        let (device, queue) = adapter.request_device(&Default::default()).await?;
        let screen = Self { window, surface, adapter, device, queue };
        screen.configure();
        Ok(screen)
    }

    fn configure(&self) {
        let size = self.window.inner_size();
        let (width, height) = (size.width.max(1), size.height.max(1));
        let config = self.surface.get_default_config(&self.adapter, width, height);
        self.surface.configure(&self.device, &config.expect("the adapter was chosen for it"));
    }

    fn draw(&self) {
        self.window.request_redraw();
        let frame = match self.surface.get_current_texture() {
            CurrentSurfaceTexture::Success(frame) | CurrentSurfaceTexture::Suboptimal(frame) => {
                frame
            }
            CurrentSurfaceTexture::Outdated => return self.configure(),
            _ => return,
        };
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("background"),
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &frame.texture.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations {
                    load: wgpu::LoadOp::Clear(wgpu::Color::BLUE),
                    store: wgpu::StoreOp::Store,
                },
            })],
            ..Default::default()
        });
        self.queue.submit([encoder.finish()]);
        self.queue.present(frame);
    }
}

struct App(Option<Screen>);

impl ApplicationHandler for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        self.0 = Some(pollster::block_on(Screen::new(events)).expect("the window opens"));
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(screen) = &self.0 else { return };
        match event {
            WindowEvent::Resized(_) => screen.configure(),
            WindowEvent::RedrawRequested => screen.draw(),
            WindowEvent::CloseRequested => events.exit(),
            WindowEvent::KeyboardInput { event, .. } if event.logical_key == NamedKey::Escape => {
                events.exit();
            }
            _ => {}
        }
    }

    // The surface must go before the connection to the display does.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.0 = None;
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    Ok(EventLoop::new()?.run_app(&mut App(None))?)
}

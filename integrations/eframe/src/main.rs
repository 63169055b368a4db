//! A particle simulation in a window, beside a live table of its GPU time. Escape ends it.
//!
//! `cargo run -p with-eframe`

mod particles;
mod table;

use std::error::Error;

use eframe::egui::{self, CentralPanel, Key, Panel, ViewportBuilder, ViewportCommand};
use eframe::egui_wgpu::{Callback, WgpuSetupExisting};
use gpu_profile::report::Recent;
use gpu_profile::{Profiler, Settings};
use particles::Particles;

struct App {
    profiler: Profiler,
    recent: Recent,
    particles: Option<Particles>,
}

impl eframe::App for App {
    fn ui(&mut self, ui: &mut egui::Ui, frame: &mut eframe::Frame) {
        // egui may lay a frame out more than once.
        if ui.ctx().current_pass_index() == 0 {
            self.profiler.mark_frame();
        }
        self.recent.add(&self.profiler.try_collect());
        Panel::left("profile").show(ui, |ui| table::show(ui, &self.recent));

        let gpu = frame.wgpu_render_state().expect("eframe draws with wgpu");
        let new = || Particles::new(&gpu.device, gpu.target_format);
        let particles = self.particles.get_or_insert_with(new).clone();
        CentralPanel::default().show(ui, |ui| {
            ui.painter().add(Callback::new_paint_callback(ui.max_rect(), particles));
        });

        if ui.input(|input| input.key_pressed(Key::Escape)) {
            ui.ctx().send_viewport_cmd(ViewportCommand::Close);
        }
        ui.ctx().request_repaint();
    }

    fn on_exit(&mut self) {
        println!("{}", self.recent);
    }
}

async fn watched() -> Result<WgpuSetupExisting, Box<dyn Error>> {
    let descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    let instance = gpu_profile::instance(descriptor);
    let adapter = wgpu::util::initialize_adapter_from_env_or_default(&instance, None).await?;
    let (device, queue) = adapter.request_device(&Default::default()).await?;
    Ok(WgpuSetupExisting { instance, adapter, device, queue })
}

fn main() -> Result<(), Box<dyn Error>> {
    let setup = pollster::block_on(watched())?;
    // The simulation's pass holds two kernels.
    let settings = Settings::new().kernels(true);
    let profiler = Profiler::attach_with(&setup.device, &setup.queue, settings)?;
    let app = App { profiler, recent: Recent::frames(120), particles: None };

    let viewport = ViewportBuilder::default().with_inner_size([960.0, 540.0]);
    let mut options = eframe::NativeOptions { viewport, ..Default::default() };
    options.wgpu_options.wgpu_setup = setup.into();
    Ok(eframe::run_native("with-eframe", options, Box::new(|_| Ok(Box::new(app))))?)
}

//! Gives Bevy a watched device, and marks its frames. Copy this file into your game.

use std::error::Error;
use std::sync::Arc;

use bevy::ecs::schedule::{InternedScheduleLabel, ScheduleLabel};
use bevy::prelude::*;
use bevy::render::renderer::{
    RenderAdapter, RenderAdapterInfo, RenderInstance, RenderQueue, WgpuWrapper,
};
use bevy::render::settings::RenderCreation;
use bevy::render::{RenderApp, RenderPlugin};
use gpu_profile::report::Recent;
use gpu_profile::wgpu::{self, Features};
use gpu_profile::{Profiler, Settings, gpu_profile};

/// Add it after `DefaultPlugins.set(plugin.render_plugin())`.
pub struct GpuProfilePlugin {
    instance: wgpu::Instance,
    adapter: wgpu::Adapter,
    profiler: Arc<Profiler>,
}

/// A resource of the main world.
#[derive(Resource)]
pub struct GpuProfile {
    pub profiler: Arc<Profiler>,
    /// The last 120 frames.
    pub recent: Recent,
}

impl GpuProfilePlugin {
    /// Opens a device with the adapter's limits and its stable features, and attaches to it.
    pub fn new(settings: Settings) -> Result<Self, Box<dyn Error>> {
        let descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
        let instance = gpu_profile::instance(descriptor);
        let power_preference =
            wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance);
        let options = wgpu::RequestAdapterOptions { power_preference, ..default() };
        let adapter = bevy::tasks::block_on(instance.request_adapter(&options))?;
        let unwanted = Features::MAPPABLE_PRIMARY_BUFFERS | Features::all_experimental_mask();
        let (device, queue) =
            bevy::tasks::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
                required_features: adapter.features() - unwanted,
                required_limits: adapter.limits(),
                ..default()
            }))?;
        let profiler = Arc::new(Profiler::attach_with(&device, &queue, settings)?);
        Ok(Self { instance, adapter, profiler })
    }

    /// Bevy's renderer, on the watched device.
    pub fn render_plugin(&self) -> RenderPlugin {
        let render_creation = RenderCreation::manual(
            self.profiler.device().clone().into(),
            RenderQueue(Arc::new(WgpuWrapper::new(self.profiler.queue().clone()))),
            RenderAdapterInfo(WgpuWrapper::new(self.adapter.get_info())),
            RenderAdapter(Arc::new(WgpuWrapper::new(self.adapter.clone()))),
            RenderInstance(Arc::new(WgpuWrapper::new(self.instance.clone()))),
        );
        RenderPlugin { render_creation, ..default() }
    }
}

impl Plugin for GpuProfilePlugin {
    fn build(&self, app: &mut App) {
        let profiler = self.profiler.clone();
        app.insert_resource(GpuProfile { profiler: profiler.clone(), recent: Recent::frames(120) });
        app.add_systems(First, collect);

        // The render world runs beside the main world's next frame, so the mark belongs there.
        let render_app = app.sub_app_mut(RenderApp);
        let schedule = render_app.update_schedule.replace(Profiled.intern());
        let schedule = schedule.expect("the render app has a schedule");
        render_app.add_systems(Profiled, move |world: &mut World| {
            profiler.mark_frame();
            render(world, schedule);
        });
    }
}

/// Runs in place of the render app's own schedule.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct Profiled;

/// Bevy runs a system on any free thread. Without `all_threads`, a pass would have a row under each.
#[gpu_profile(all_threads)]
fn render(world: &mut World, schedule: InternedScheduleLabel) {
    world.run_schedule(schedule);
}

fn collect(mut profile: ResMut<GpuProfile>) {
    let results = profile.profiler.try_collect();
    profile.recent.add(&results);
}

//! A 3D scene with a pond that a compute system paints. Escape prints the GPU time of the last frames, and ends it.
//!
//! `cargo run`, in this folder

mod plugin;
mod ripples;
#[path = "../../unedited/bevy/src/scene.rs"]
mod scene;

use std::error::Error;

use bevy::prelude::*;
use gpu_profile::Settings;
use plugin::{GpuProfile, GpuProfilePlugin};

fn main() -> Result<AppExit, Box<dyn Error>> {
    let profile = GpuProfilePlugin::new(Settings::new())?;
    let window = Window { title: "with-bevy".into(), resolution: (640, 480).into(), ..default() };
    let window = WindowPlugin { primary_window: Some(window), ..default() };
    Ok(App::new()
        .add_plugins(DefaultPlugins.set(window).set(profile.render_plugin()))
        .add_plugins((profile, scene::plugin, ripples::plugin))
        .add_systems(Update, report)
        .run())
}

fn report(
    keys: Res<ButtonInput<KeyCode>>,
    profile: Res<GpuProfile>,
    mut exit: MessageWriter<AppExit>,
) {
    if keys.just_pressed(KeyCode::Escape) {
        println!("{}", profile.recent);
        exit.write(AppExit::Success);
    }
}

//! A 3D scene that turns for ever.

mod scene;

use bevy::prelude::*;

fn main() -> AppExit {
    let window = Window { resolution: (640, 480).into(), ..default() };
    let window = WindowPlugin { primary_window: Some(window), ..default() };
    App::new().add_plugins((DefaultPlugins.set(window), scene::plugin)).run()
}

//! A sprite that turns for ever.

use bevy::prelude::*;

fn main() -> AppExit {
    let window = Window { resolution: (640, 480).into(), ..default() };
    App::new()
        .add_plugins(DefaultPlugins.set(WindowPlugin { primary_window: Some(window), ..default() }))
        .add_systems(Startup, spawn)
        .add_systems(Update, turn)
        .run()
}

fn spawn(mut commands: Commands) {
    commands.spawn(Camera2d);
    commands.spawn(Sprite::from_color(Color::srgb(0.0, 1.0, 1.0), Vec2::splat(200.0)));
}

fn turn(time: Res<Time>, mut sprite: Single<&mut Transform, With<Sprite>>) {
    sprite.rotate_z(time.delta_secs());
}

//! A ring of shapes in several materials, under a sun and a lamp that both cast shadows.

use std::f32::consts::TAU;

use bevy::core_pipeline::tonemapping::{DebandDither, Tonemapping};
use bevy::prelude::*;

const SHAPES: usize = 24;

#[derive(Component)]
struct Ring;

pub fn plugin(app: &mut App) {
    app.add_systems(Startup, (spawn_shapes, spawn_lights_and_camera)).add_systems(Update, turn);
}

fn spawn_shapes(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    let floor = meshes.add(Plane3d::default().mesh().size(12.0, 12.0));
    commands.spawn((Mesh3d(floor), MeshMaterial3d(materials.add(Color::srgb(0.4, 0.4, 0.4)))));

    let shapes = [
        meshes.add(Sphere::new(0.4)),
        meshes.add(Cuboid::from_length(0.6)),
        meshes.add(Torus::new(0.2, 0.4)),
    ];
    let tinted =
        |red, green, blue, alpha| StandardMaterial::from(Color::srgba(red, green, blue, alpha));
    let looks = [
        StandardMaterial { metallic: 1.0, perceptual_roughness: 0.3, ..tinted(0.9, 0.7, 0.2, 1.0) },
        StandardMaterial { clearcoat: 1.0, ..tinted(0.8, 0.1, 0.1, 1.0) },
        StandardMaterial { alpha_mode: AlphaMode::Mask(0.5), ..tinted(0.1, 0.7, 0.2, 1.0) },
        StandardMaterial { alpha_mode: AlphaMode::Blend, ..tinted(0.3, 0.4, 0.9, 0.5) },
    ]
    .map(|look| materials.add(look));
    commands.spawn((Ring, Transform::default(), Visibility::default())).with_children(|ring| {
        for index in 0..SHAPES {
            let (sine, cosine) = (TAU * index as f32 / SHAPES as f32).sin_cos();
            ring.spawn((
                Mesh3d(shapes[index % shapes.len()].clone()),
                MeshMaterial3d(looks[index % looks.len()].clone()),
                Transform::from_xyz(4.0 * cosine, 0.6, 4.0 * sine),
            ));
        }
    });
}

fn spawn_lights_and_camera(mut commands: Commands) {
    let from = |x, y, z| Transform::from_xyz(x, y, z).looking_at(Vec3::ZERO, Vec3::Y);
    let sun = DirectionalLight { illuminance: 3000.0, shadow_maps_enabled: true, ..default() };
    commands.spawn((sun, from(4.0, 8.0, 2.0)));
    commands.spawn((PointLight { shadow_maps_enabled: true, ..default() }, from(1.0, 3.0, 0.0)));
    // Bevy's default tone mapping needs tables that this build leaves out.
    let colours = (Tonemapping::None, DebandDither::Disabled);
    commands.spawn((Camera3d::default(), colours, from(0.0, 6.0, 9.0)));
}

fn turn(time: Res<Time>, mut ring: Single<&mut Transform, With<Ring>>) {
    ring.rotate_y(time.delta_secs() / 4.0);
}

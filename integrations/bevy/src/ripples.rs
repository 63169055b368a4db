//! A compute system that paints a pond in every frame.

use bevy::core_pipeline::schedule::camera_driver;
use bevy::prelude::*;
use bevy::render::extract_resource::{ExtractResource, ExtractResourcePlugin};
use bevy::render::globals::{GlobalsBuffer, GlobalsUniform};
use bevy::render::render_asset::RenderAssets;
use bevy::render::render_resource::binding_types::{texture_storage_2d, uniform_buffer};
use bevy::render::render_resource::*;
use bevy::render::renderer::{RenderContext, RenderGraph};
use bevy::render::texture::GpuImage;
use bevy::render::{RenderApp, RenderStartup};
use gpu_profile::gpu_profile;

const SIZE: u32 = 256;
const WORKGROUP_SIZE: u32 = 8;
const FORMAT: TextureFormat = TextureFormat::Rgba8Unorm;

#[derive(Resource, Clone, ExtractResource)]
struct Pond(Handle<Image>);

#[derive(Resource)]
struct Kernel {
    layout: BindGroupLayoutDescriptor,
    pipeline: CachedComputePipelineId,
}

pub fn plugin(app: &mut App) {
    let shader = Shader::from_wgsl(include_str!("ripples.wgsl"), "ripples.wgsl");
    let shader = app.world_mut().add_asset(shader);
    app.add_plugins(ExtractResourcePlugin::<Pond>::default()).add_systems(Startup, spawn);
    app.sub_app_mut(RenderApp)
        .add_systems(RenderStartup, move |mut commands: Commands, cache: Res<PipelineCache>| {
            commands.insert_resource(Kernel::new(&cache, shader.clone()));
        })
        .add_systems(RenderGraph, paint_ripples.before(camera_driver));
}

fn spawn(
    mut commands: Commands,
    mut images: ResMut<Assets<Image>>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    let mut image = Image::new_target_texture(SIZE, SIZE, FORMAT, None);
    image.texture_descriptor.usage |= TextureUsages::STORAGE_BINDING;
    let image = images.add(image);
    let water = StandardMaterial { unlit: true, ..image.clone().into() };
    commands.spawn((
        Mesh3d(meshes.add(Plane3d::default().mesh().size(4.5, 4.5))),
        MeshMaterial3d(materials.add(water)),
        Transform::from_xyz(0.0, 0.01, 0.0),
    ));
    commands.insert_resource(Pond(image));
}

impl Kernel {
    fn new(cache: &PipelineCache, shader: Handle<Shader>) -> Self {
        let bindings = (
            texture_storage_2d(FORMAT, StorageTextureAccess::WriteOnly),
            uniform_buffer::<GlobalsUniform>(false),
        );
        let entries = BindGroupLayoutEntries::sequential(ShaderStages::COMPUTE, bindings);
        let layout = BindGroupLayoutDescriptor::new("ripples", &entries);
        let pipeline = cache.queue_compute_pipeline(ComputePipelineDescriptor {
            label: Some("ripples".into()),
            layout: vec![layout.clone()],
            shader,
            ..default()
        });
        Self { layout, pipeline }
    }
}

#[gpu_profile]
fn paint_ripples(
    mut context: RenderContext,
    (kernel, cache): (Res<Kernel>, Res<PipelineCache>),
    (pond, images): (If<Res<Pond>>, Res<RenderAssets<GpuImage>>),
    globals: Res<GlobalsBuffer>,
) {
    let Some(pipeline) = cache.get_compute_pipeline(kernel.pipeline) else { return };
    let Pond(pond) = &**pond;
    let Some((image, globals)) = images.get(pond).zip(globals.buffer.binding()) else { return };
    let bindings = context.render_device().create_bind_group(
        "ripples",
        &cache.get_bind_group_layout(&kernel.layout),
        &BindGroupEntries::sequential((&image.texture_view, globals)),
    );
    let mut pass = context.command_encoder().begin_compute_pass(&default());
    pass.set_pipeline(pipeline);
    pass.set_bind_group(0, &bindings, &[]);
    pass.dispatch_workgroups(SIZE / WORKGROUP_SIZE, SIZE / WORKGROUP_SIZE, 1);
}

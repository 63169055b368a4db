#import bevy_render::globals::Globals

@group(0) @binding(0) var pond: texture_storage_2d<rgba8unorm, write>;
@group(0) @binding(1) var<uniform> globals: Globals;

@compute @workgroup_size(8, 8)
fn ripples(@builtin(global_invocation_id) id: vec3u) {
    let radius = distance(vec2f(id.xy), vec2f(textureDimensions(pond)) / 2.0);
    let height = smoothstep(-0.5, 0.5, sin(radius / 4.0 - 4.0 * globals.time));
    textureStore(pond, id.xy, vec4f(0.0, height, 1.0, 1.0));
}

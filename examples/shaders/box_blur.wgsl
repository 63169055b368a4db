// Gives each texel the mean of the square around it. The edges of the photo repeat outwards.

override X = 8u;
override Y = 8u;
const RADIUS = 2;

@group(0) @binding(0) var photo: texture_2d<f32>;
@group(0) @binding(1) var blurred: texture_storage_2d<rgba8unorm, write>;

@compute @workgroup_size(X, Y)
fn blur(@builtin(global_invocation_id) id: vec3u) {
    let last = vec2i(textureDimensions(photo)) - 1;
    let at = vec2i(id.xy);
    if any(at > last) {
        return;
    }
    var sum = vec4(0.0);
    for (var y = -RADIUS; y <= RADIUS; y++) {
        for (var x = -RADIUS; x <= RADIUS; x++) {
            sum += textureLoad(photo, clamp(at + vec2(x, y), vec2(0), last), 0);
        }
    }
    textureStore(blurred, at, sum / f32((2 * RADIUS + 1) * (2 * RADIUS + 1)));
}

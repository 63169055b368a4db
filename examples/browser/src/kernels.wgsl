@group(0) @binding(0) var<storage, read_write> values: array<f32>;

@compute @workgroup_size(64)
fn stir(@builtin(global_invocation_id) id: vec3u) {
    var value = values[id.x];
    for (var round = 0; round < 64; round++) {
        value = sin(value) + f32(id.x % 7);
    }
    values[id.x] = value;
}

@compute @workgroup_size(64)
fn damp(@builtin(global_invocation_id) id: vec3u) {
    values[id.x] *= 0.5;
}

@group(0) @binding(0) var<storage> values: array<f32>;

@vertex
fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
    return vec4f(f32(corner & 1) * 4 - 1, f32(corner >> 1) * 4 - 1, 0, 1);
}

@fragment
fn shade(@builtin(position) at: vec4f) -> @location(0) vec4f {
    let value = values[u32(at.y) * 256 + u32(at.x)];
    return vec4f(0.1, value / 2, 0.6, 1);
}

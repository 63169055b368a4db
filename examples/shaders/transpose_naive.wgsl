// Transposes a square image. Neighbouring invocations read along a row, but write down a column.

override SIDE: u32;

@group(0) @binding(0) var<storage, read> image: array<f32>;
@group(0) @binding(1) var<storage, read_write> turned: array<f32>;

@compute @workgroup_size(16, 16)
fn transpose(@builtin(global_invocation_id) id: vec3u) {
    let value = image[id.y * SIDE + id.x];
    turned[id.x * SIDE + id.y] = value;
}

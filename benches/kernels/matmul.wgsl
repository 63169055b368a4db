// C = A * B for square matrices whose side is a multiple of 32.

override SIDE: u32;

@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;

@compute @workgroup_size(16, 16)
fn naive(@builtin(global_invocation_id) id: vec3<u32>) {
    var sum = 0.0;
    for (var k = 0u; k < SIDE; k++) {
        sum += a[id.y * SIDE + k] * b[k * SIDE + id.x];
    }
    c[id.y * SIDE + id.x] = sum;
}

// A workgroup makes 32 by 32 results from tiles in workgroup memory, and each thread 2 by 2 of them.
var<workgroup> tile_a: array<array<vec2<f32>, 32>, 16>;
var<workgroup> tile_b: array<array<vec2<f32>, 16>, 32>;

@compute @workgroup_size(16, 16)
fn tiled(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_id) at: vec3<u32>) {
    let row = 2u * id.y;
    let column = 2u * id.x;
    var upper = vec2<f32>();
    var lower = vec2<f32>();
    for (var start = 0u; start < SIDE; start += 32u) {
        for (var half = 0u; half < 32u; half += 16u) {
            let in_a = row * SIDE + start + half + at.x;
            let in_b = (start + half + at.y) * SIDE + column;
            tile_a[at.y][half + at.x] = vec2(a[in_a], a[in_a + SIDE]);
            tile_b[half + at.y][at.x] = vec2(b[in_b], b[in_b + 1u]);
        }
        workgroupBarrier();
        for (var k = 0u; k < 32u; k++) {
            upper += tile_a[at.y][k].x * tile_b[k][at.x];
            lower += tile_a[at.y][k].y * tile_b[k][at.x];
        }
        workgroupBarrier();
    }
    let first = row * SIDE + column;
    c[first] = upper.x;
    c[first + 1u] = upper.y;
    c[first + SIDE] = lower.x;
    c[first + SIDE + 1u] = lower.y;
}

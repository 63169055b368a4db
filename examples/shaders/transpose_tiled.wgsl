// Transposes a square image through a tile, so that both reads and writes run along rows.

override SIDE: u32;
const PAD = 0u;

@group(0) @binding(0) var<storage, read> image: array<f32>;
@group(0) @binding(1) var<storage, read_write> turned: array<f32>;

var<workgroup> tile: array<array<f32, 16 + PAD>, 16>;

@compute @workgroup_size(16, 16)
fn transpose(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) at: vec3u) {
    tile[at.y][at.x] = image[(group.y * 16 + at.y) * SIDE + group.x * 16 + at.x];
    workgroupBarrier();
    let value = tile[at.x][at.y];
    turned[(group.x * 16 + at.y) * SIDE + group.y * 16 + at.x] = value;
}

override SIDE: u32;

// Each entry point binds what it uses, from binding 0 up.
@group(0) @binding(0) var<storage, read> input: array<u32>;
@group(0) @binding(1) var<storage, read_write> output: array<u32>;
@group(0) @binding(1) var<storage, read_write> counts: array<atomic<u32>, 256>;
@group(0) @binding(2) var<storage, read> sums: array<u32, 256>;

fn blur(at: vec2u, step: vec2i) {
    var weights = array(1u, 8u, 28u, 56u, 70u, 56u, 28u, 8u, 1u);
    var sum = 128u;
    for (var tap = 0; tap < 9; tap++) {
        let near = vec2u(clamp(vec2i(at) + (tap - 4) * step, vec2i(0), vec2i(i32(SIDE) - 1)));
        sum += weights[tap] * input[near.y * SIDE + near.x];
    }
    output[at.y * SIDE + at.x] = sum / 256u;
}

@compute @workgroup_size(16, 16)
fn blur_rows(@builtin(global_invocation_id) id: vec3u) {
    blur(id.xy, vec2i(1, 0));
}

@compute @workgroup_size(16, 16)
fn blur_columns(@builtin(global_invocation_id) id: vec3u) {
    blur(id.xy, vec2i(0, 1));
}

var<workgroup> tile_counts: array<atomic<u32>, 256>;

@compute @workgroup_size(16, 16)
fn count(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) level: u32) {
    atomicAdd(&tile_counts[input[id.y * SIDE + id.x]], 1u);
    workgroupBarrier();
    let seen = atomicLoad(&tile_counts[level]);
    if seen > 0u {
        atomicAdd(&counts[level], seen);
    }
}

var<workgroup> running: array<u32, 256>;

@compute @workgroup_size(256)
fn scan(@builtin(local_invocation_index) level: u32) {
    var sum = input[level];
    for (var reach = 1u; reach < 256u; reach *= 2u) {
        running[level] = sum;
        workgroupBarrier();
        if level >= reach {
            sum += running[level - reach];
        }
        workgroupBarrier();
    }
    output[level] = sum;
}

@compute @workgroup_size(16, 16)
fn remap(@builtin(global_invocation_id) id: vec3u) {
    let at = id.y * SIDE + id.x;
    output[at] = sums[input[at]] * 255u / (SIDE * SIDE);
}

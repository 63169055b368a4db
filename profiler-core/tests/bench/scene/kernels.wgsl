@group(0) @binding(0) var<storage, read_write> data: array<u32>;

fn hash(x: u32, round: u32) -> u32 {
    return (x ^ (x >> 15u)) * 2654435761u + round;
}

@compute @workgroup_size(64)
fn stir(@builtin(global_invocation_id) id: vec3<u32>) {
    var x = data[id.x];
    for (var round = 0u; round < 200u; round++) {
        x = hash(x, round);
    }
    data[id.x] = x;
}

@compute @workgroup_size(64)
fn fill(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    data[group.x * 64u + lane] = lane;
}

var<workgroup> tile: array<u32, 2112>;

@compute @workgroup_size(64)
fn swap(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    tile[lane * 33u] = data[id.x];
    workgroupBarrier();
    data[id.x] = tile[63u - lane];
}

@compute @workgroup_size(64)
fn pick(@builtin(global_invocation_id) id: vec3<u32>) {
    var x = data[id.x];
    if id.x / 32u % 2u == 0u {
        for (var round = 0u; round < 8u; round++) { x = x * 3u + round; }
    } else {
        for (var round = 0u; round < 8u; round++) { x = x * 5u - round; }
    }
    data[id.x] = x;
}

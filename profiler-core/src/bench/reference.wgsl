// Baselines hold these kernels' times, so a change here needs a new baseline format.

@group(0) @binding(0) var<storage, read_write> sink: array<u32, 64>;
@group(0) @binding(1) var<storage, read> data: array<vec4<u32>>;

// One chain of dependent arithmetic: its time follows the core clock and nothing else.
@compute @workgroup_size(64)
fn clock(@builtin(local_invocation_index) index: u32) {
    var x = sink[index] | 1u;
    for (var step = 0u; step < 2048u; step++) {
        x = (x ^ (x >> 15u)) * 2654435761u + step;
    }
    sink[index] = x;
}

// Only reads, so that it leaves no dirty lines for the benchmark to write back.
@compute @workgroup_size(64)
fn sweep(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    var sum = vec4<u32>();
    for (var index = id.x; index < arrayLength(&data); index += groups.x * 64u) {
        sum |= data[index];
    }
    // Never true, which the compiler cannot know.
    if any(sum != vec4<u32>()) {
        sink[0] = sum.x;
    }
}

// An inclusive prefix sum, in blocks of 1,024 numbers: four for each of 256 threads.

@group(0) @binding(0) var<storage, read_write> output: array<vec4<u32>>;
@group(0) @binding(1) var<storage, read_write> totals: array<u32>;
@group(0) @binding(2) var<storage, read> input: array<vec4<u32>>;

var<workgroup> running: array<u32, 256>;

// Sums within each block, and writes the block's total.
@compute @workgroup_size(256)
fn scan_blocks(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let inside = id.x < arrayLength(&input);
    var four = vec4<u32>();
    if inside {
        four = input[id.x];
    }
    four.y += four.x;
    four.z += four.y;
    four.w += four.z;
    var sum = four.w;
    for (var reach = 1u; reach < 256u; reach *= 2u) {
        running[thread] = sum;
        workgroupBarrier();
        if thread >= reach {
            sum += running[thread - reach];
        }
        workgroupBarrier();
    }
    if inside {
        output[id.x] = four + (sum - four.w);
    }
    if thread == 255u {
        totals[id.x / 256u] = sum;
    }
}

// Adds the blocks before it to each block. `totals` is by now their prefix sum.
@compute @workgroup_size(256)
fn add_offsets(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= 256u && id.x < arrayLength(&output) {
        output[id.x] += totals[id.x / 256u - 1u];
    }
}

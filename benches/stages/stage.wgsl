// Hashes each number some rounds over. Each stage puts its own name in for the entry point.

@group(0) @binding(0) var<storage, read> input: array<u32>;
@group(0) @binding(1) var<storage, read_write> output: array<u32>;
// The rounds, and the multiplier. Not constants, so that more rounds do not mean other code.
@group(0) @binding(2) var<storage, read> settings: vec2<u32>;

@compute @workgroup_size(256)
fn STAGE(@builtin(global_invocation_id) id: vec3<u32>) {
    let rounds = settings.x;
    let multiplier = settings.y;
    var x = input[id.x];
    for (var round = 0u; round < rounds; round++) {
        x = (x ^ (x >> 15u)) * multiplier + round;
    }
    output[id.x] = x;
}

// Finds the edges in a grey image. No kernel checks its bounds or knows of other devices: the
// pipeline sees to both. All of it is integer arithmetic, so every device agrees with the CPU.

struct Image {
    width: i32,
    height: i32,
}

@group(0) @binding(0) var<uniform> image: Image;
@group(0) @binding(1) var<storage, read> source: array<i32>;
@group(0) @binding(2) var<storage, read_write> result: array<i32>;
@group(0) @binding(3) var<storage, read_write> counts: array<atomic<u32>>;
@group(1) @binding(0) var<uniform> direction: vec2i;

fn index(at: vec2i) -> i32 {
    let inside = clamp(at, vec2(0), vec2(image.width, image.height) - 1);
    return inside.y * image.width + inside.x;
}

// A triangle filter of nine taps along `direction`.
@compute @workgroup_size(16, 8)
fn blur(@builtin(global_invocation_id) id: vec3u) {
    let at = vec2i(id.xy);
    var sum = 0;
    for (var tap = -4; tap <= 4; tap++) {
        sum += (5 - abs(tap)) * source[index(at + tap * direction)];
    }
    result[index(at)] = sum / 25;
}

@compute @workgroup_size(16, 8)
fn gradient(@builtin(global_invocation_id) id: vec3u) {
    let at = vec2i(id.xy);
    let dx = source[index(at + vec2(1, 0))] - source[index(at - vec2(1, 0))];
    let dy = source[index(at + vec2(0, 1))] - source[index(at - vec2(0, 1))];
    result[index(at)] = min(abs(dx) + abs(dy), 255);
}

@compute @workgroup_size(16, 8)
fn histogram(@builtin(global_invocation_id) id: vec3u) {
    atomicAdd(&counts[source[index(vec2i(id.xy))]], 1u);
}

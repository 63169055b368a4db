// Ordinary kernels on which wgpu's runtime checks cost much, little or nothing.

override N: u32;

@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read_write> c: array<f32>;
@group(0) @binding(2) var<storage, read> b: array<f32>;

@compute @workgroup_size(16, 16)
fn naive_product(@builtin(global_invocation_id) id: vec3u) {
    var sum = 0.0;
    for (var k = 0u; k < N; k++) {
        sum += a[id.y * N + k] * b[k * N + id.x];
    }
    c[id.y * N + id.x] = sum;
}

var<workgroup> tile_a: array<array<f32, 16>, 16>;
var<workgroup> tile_b: array<array<f32, 16>, 16>;

@compute @workgroup_size(16, 16)
fn tiled_product(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) at: vec3u) {
    var sum = 0.0;
    for (var base = 0u; base < N; base += 16u) {
        tile_a[at.y][at.x] = a[id.y * N + base + at.x];
        tile_b[at.y][at.x] = b[(base + at.y) * N + id.x];
        workgroupBarrier();
        for (var k = 0u; k < 16u; k++) {
            sum += tile_a[at.y][k] * tile_b[k][at.x];
        }
        workgroupBarrier();
    }
    c[id.y * N + id.x] = sum;
}

@compute @workgroup_size(4, 4)
fn blocked_product(@builtin(global_invocation_id) id: vec3u) {
    var sums: array<f32, 16>;
    for (var k = 0u; k < N; k++) {
        for (var i = 0u; i < 4u; i++) {
            for (var j = 0u; j < 4u; j++) {
                sums[i * 4u + j] += a[(id.y * 4u + i) * N + k] * b[k * N + id.x * 4u + j];
            }
        }
    }
    for (var i = 0u; i < 16u; i++) {
        c[(id.y * 4u + i / 4u) * N + id.x * 4u + i % 4u] = sums[i];
    }
}

// The next two take four values each from a square of side N, and need no `b`.
fn four(id: vec3u) -> vec4u {
    return vec4(id.y * N + id.x) + vec4(0u, 1u, 2u, 3u) * (N / 4u);
}

@compute @workgroup_size(256)
fn no_loops(@builtin(global_invocation_id) id: vec3u) {
    let at = four(id);
    let x = 2.0 * vec4(a[at.x], a[at.y], a[at.z], a[at.w]);
    c[at.x] = x.x; c[at.y] = x.y; c[at.z] = x.z; c[at.w] = x.w;
}

@compute @workgroup_size(256)
fn long_loop(@builtin(global_invocation_id) id: vec3u) {
    let at = four(id);
    var x = vec4(a[at.x], a[at.y], a[at.z], a[at.w]);
    for (var round = 0u; round < 250u; round++) {
        x = x * 0.999 + 0.001;
    }
    c[at.x] = x.x; c[at.y] = x.y; c[at.z] = x.z; c[at.w] = x.w;
}

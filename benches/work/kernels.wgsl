// Most kernels have one invocation for each element of an N by N grid.

override N: u32;
// The side of the matrices.
override M: u32 = N / 4u;
// What a pair varies, where both of its sides use one kernel.
override P: u32 = 0u;

@group(0) @binding(0) var<storage> a: array<f32>;
@group(0) @binding(1) var<storage> a4: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;
@group(0) @binding(3) var<storage, read_write> scratch: array<f32>;
@group(0) @binding(4) var<storage, read_write> bins: array<atomic<u32>>;

struct Ids {
    @builtin(global_invocation_id) global: vec3u,
    @builtin(local_invocation_id) local: vec3u,
    @builtin(local_invocation_index) lane: u32,
    @builtin(workgroup_id) group: vec3u,
}

var<workgroup> tile: array<f32, 1056>;
var<workgroup> row: array<f32, 256>;
var<workgroup> other: array<f32, 256>;
var<workgroup> bodies: array<vec4f, 256>;
var<workgroup> local_bins: array<atomic<u32>, 256>;
var<workgroup> local_count: atomic<u32>;
var<workgroup> local_start: u32;

fn at(id: Ids) -> u32 { return id.global.y * N + id.global.x; }

fn scramble(i: u32) -> u32 {
    let x = i * 2654435761u;
    return (x ^ (x >> 15u)) * 2246822519u >> 4u;
}

// Moving data

@compute @workgroup_size(256) fn copy(id: Ids) { out[at(id)] = a[at(id)]; }

@compute @workgroup_size(256) fn gather(id: Ids) { out[at(id)] = a[scramble(at(id)) % (N * N)]; }

// Reads one field of records that are P floats long.
@compute @workgroup_size(256) fn field(id: Ids) { out[at(id)] = a[at(id) * P] * 2.0; }

@compute @workgroup_size(32, 8) fn transpose_direct(id: Ids) {
    out[id.global.x * N + id.global.y] = a[at(id)];
}

// The tile's rows are P floats long.
@compute @workgroup_size(32, 8) fn transpose_tiled(id: Ids) {
    let corner = id.group.xy * 32u;
    for (var y = id.local.y; y < 32u; y += 8u) {
        tile[y * P + id.local.x] = a[(corner.y + y) * N + corner.x + id.local.x];
    }
    workgroupBarrier();
    for (var y = id.local.y; y < 32u; y += 8u) {
        out[(corner.x + y) * N + corner.y + id.local.x] = tile[id.local.x * P + y];
    }
}

// Arithmetic

@compute @workgroup_size(256) fn scale(id: Ids) { out[at(id)] = a[at(id)] * 1.5; }
@compute @workgroup_size(256) fn shift(id: Ids) { scratch[at(id)] = out[at(id)] - 0.5; }
@compute @workgroup_size(256) fn rectify(id: Ids) { out[at(id)] = max(scratch[at(id)], 0.0); }
@compute @workgroup_size(256) fn fused(id: Ids) { out[at(id)] = max(a[at(id)] * 1.5 - 0.5, 0.0); }

fn iterate(start: f32, rounds: u32) -> f32 {
    var x = start;
    for (var k = 0u; k < rounds; k++) { x = x * x * 0.5 + 0.25; }
    return x;
}

@compute @workgroup_size(256) fn rounds(id: Ids) { out[at(id)] = iterate(a[at(id)], P); }
@compute @workgroup_size(P) fn sized(id: Ids) { out[at(id)] = iterate(a[at(id)], 64u); }

@compute @workgroup_size(256) fn waves(id: Ids) {
    var x = a[at(id)];
    for (var k = 0u; k < 32u; k++) { x = sin(x) + exp2(-x) * cos(x) + sqrt(abs(x)); }
    out[at(id)] = x;
}

// Runs of P lanes take the same arm.
@compute @workgroup_size(256) fn branch(id: Ids) {
    var x = a[at(id)];
    switch id.lane / P % 4u {
        case 0u: { x = iterate(x, 32u); }
        case 1u: { for (var k = 0u; k < 32u; k++) { x = x * (1.0 - x) * 3.5; } }
        case 2u: { for (var k = 0u; k < 32u; k++) { x = abs(x * 1.9 - 1.0); } }
        default: { for (var k = 0u; k < 32u; k++) { x = x * x * x + 0.1; } }
    }
    out[at(id)] = x;
}

fn digit_sum(number: u32, base: u32) -> f32 {
    var rest = number;
    var sum = 0u;
    for (var k = 0u; k < 16u; k++) { sum += rest % base; rest = rest / base + sum; }
    return f32(sum);
}

@compute @workgroup_size(256) fn digits_of_any_base(id: Ids) {
    out[at(id)] = digit_sum(at(id), 16u + u32(a[at(id)]));
}

@compute @workgroup_size(256) fn digits_of_base_16(id: Ids) {
    var rest = at(id);
    var sum = 0u;
    for (var k = 0u; k < 16u; k++) { sum += rest & 15u; rest = (rest >> 4u) + sum; }
    out[at(id)] = f32(sum) + a[at(id)];
}

// With P at 1, neighbouring lanes get pixels from all over the image.
@compute @workgroup_size(256) fn mandelbrot(id: Ids) {
    let pixel = select(at(id), scramble(at(id)) % (N * N), P == 1u);
    let c = vec2f(vec2u(pixel % N, pixel / N)) / f32(N) * 2.5 - vec2f(2.0, 1.25);
    var z = c;
    var k = 0u;
    for (; k < 128u && dot(z, z) < 4.0; k++) { z = vec2f(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c; }
    out[at(id)] = f32(k);
}

@compute @workgroup_size(256) fn curve_computed(id: Ids) {
    var x = a[at(id)];
    for (var k = 0u; k < 8u; k++) { x = fract(pow(x + 0.1, 2.2) * 7.0); }
    out[at(id)] = x;
}

@compute @workgroup_size(256) fn curve_from_table(id: Ids) {
    var x = a[at(id)];
    for (var k = 0u; k < 8u; k++) { x = a[u32(x * 16383.0)]; }
    out[at(id)] = x;
}

// Matrix products

fn product(y: u32, x: u32) {
    var sum = 0.0;
    for (var k = 0u; k < M; k++) { sum += a[y * M + k] * a[(M + k) * M + x]; }
    out[y * M + x] = sum;
}

@compute @workgroup_size(16, 16) fn product_by_rows(id: Ids) { product(id.global.y, id.global.x); }
@compute @workgroup_size(16, 16) fn product_by_columns(id: Ids) { product(id.global.x, id.global.y); }

@compute @workgroup_size(16, 16) fn product_tiled(id: Ids) {
    var sum = 0.0;
    for (var start = 0u; start < M; start += 16u) {
        row[id.lane] = a[id.global.y * M + start + id.local.x];
        other[id.lane] = a[(M + start + id.local.y) * M + id.global.x];
        workgroupBarrier();
        for (var k = 0u; k < 16u; k++) { sum += row[id.local.y * 16u + k] * other[k * 16u + id.local.x]; }
        workgroupBarrier();
    }
    out[id.global.y * M + id.global.x] = sum;
}

// Each invocation has a block of 4 by 4 sums.
@compute @workgroup_size(8, 8) fn product_blocked(id: Ids) {
    let width = M / 4u;
    var sums = mat4x4f();
    for (var k = 0u; k < width; k++) {
        let l = id.global.y * M + k;
        let r = (width + k) * M + id.global.x;
        let left = mat4x4f(a4[l], a4[l + width], a4[l + 2u * width], a4[l + 3u * width]);
        let right = mat4x4f(a4[r], a4[r + width], a4[r + 2u * width], a4[r + 3u * width]);
        sums += right * left;
    }
    for (var k = 0u; k < 16u; k++) {
        out[(id.global.y * 4u + k / 4u) * M + id.global.x * 4u + k % 4u] = sums[k / 4u][k % 4u];
    }
}

// Neighbourhoods

fn clamped(x: i32, y: i32) -> u32 {
    return u32(clamp(y, 0, i32(N) - 1)) * N + u32(clamp(x, 0, i32(N) - 1));
}

// A box with a radius of P.
@compute @workgroup_size(16, 16) fn box_direct(id: Ids) {
    let centre = vec2i(id.global.xy);
    var sum = 0.0;
    for (var y = -i32(P); y <= i32(P); y++) {
        for (var x = -i32(P); x <= i32(P); x++) { sum += a[clamped(centre.x + x, centre.y + y)]; }
    }
    out[at(id)] = sum;
}

@compute @workgroup_size(16, 16) fn box_tiled(id: Ids) {
    let side = 16u + 2u * P;
    let corner = vec2i(id.group.xy * 16u) - i32(P);
    for (var k = id.lane; k < side * side; k += 256u) {
        tile[k] = a[clamped(corner.x + i32(k % side), corner.y + i32(k / side))];
    }
    workgroupBarrier();
    var sum = 0.0;
    for (var y = 0u; y <= 2u * P; y++) {
        for (var x = 0u; x <= 2u * P; x++) { sum += tile[(id.local.y + y) * side + id.local.x + x]; }
    }
    out[at(id)] = sum;
}

@compute @workgroup_size(16, 16) fn box_across(id: Ids) {
    var sum = 0.0;
    for (var x = -i32(P); x <= i32(P); x++) { sum += a[clamped(i32(id.global.x) + x, i32(id.global.y))]; }
    scratch[at(id)] = sum;
}

@compute @workgroup_size(16, 16) fn box_down(id: Ids) {
    var sum = 0.0;
    for (var y = -i32(P); y <= i32(P); y++) { sum += scratch[clamped(i32(id.global.x), i32(id.global.y) + y)]; }
    out[at(id)] = sum;
}

fn pull(on: vec4f, by: vec4f) -> vec3f {
    let way = by.xyz - on.xyz;
    let inverse = inverseSqrt(dot(way, way) + 0.01);
    return way * (by.w * inverse * inverse * inverse);
}

@compute @workgroup_size(256) fn bodies_direct(id: Ids) {
    let own = a4[id.global.x];
    var force = vec3f();
    for (var k = 0u; k < M * 4u; k++) { force += pull(own, a4[k]); }
    out[id.global.x] = length(force);
}

@compute @workgroup_size(256) fn bodies_tiled(id: Ids) {
    let own = a4[id.global.x];
    var force = vec3f();
    for (var start = 0u; start < M * 4u; start += 256u) {
        bodies[id.lane] = a4[start + id.lane];
        workgroupBarrier();
        for (var k = 0u; k < 256u; k++) { force += pull(own, bodies[k]); }
        workgroupBarrier();
    }
    out[id.global.x] = length(force);
}

// Sums

fn sum_of_workgroup(lane: u32, value: f32) -> f32 {
    row[lane] = value;
    for (var half = 128u; half > 0u; half /= 2u) {
        workgroupBarrier();
        if lane < half { row[lane] += row[lane + half]; }
    }
    return workgroupUniformLoad(&row[0]);
}

@compute @workgroup_size(256) fn sum_interleaved(id: Ids) {
    row[id.lane] = a[at(id)];
    for (var step = 1u; step < 256u; step *= 2u) {
        workgroupBarrier();
        if id.lane % (2u * step) == 0u { row[id.lane] += row[id.lane + step]; }
    }
    if id.lane == 0u { out[at(id) / 256u] = row[0]; }
}

// Each invocation first adds up P elements by itself.
@compute @workgroup_size(256) fn sum_halving(id: Ids) {
    var own = 0.0;
    for (var k = 0u; k < P; k++) { own += a[(id.global.y * P + k) * N + id.global.x]; }
    let sum = sum_of_workgroup(id.lane, own);
    if id.lane == 0u { out[at(id) / 256u] = sum; }
}

@compute @workgroup_size(64) fn softmax_by_invocation(id: Ids) {
    let start = id.global.x * 256u + id.global.y * 256u * 256u;
    var sum = 0.0;
    for (var k = 0u; k < 256u; k++) { sum += exp(a[start + k]); }
    for (var k = 0u; k < 256u; k++) { out[start + k] = exp(a[start + k]) / sum; }
}

@compute @workgroup_size(256) fn softmax_by_workgroup(id: Ids) {
    let own = exp(a[at(id)]);
    out[at(id)] = own / sum_of_workgroup(id.lane, own);
}

@compute @workgroup_size(256) fn scan_by_doubling(id: Ids) {
    var sum = a[at(id)];
    for (var step = 1u; step < 256u; step *= 2u) {
        row[id.lane] = sum;
        workgroupBarrier();
        if id.lane >= step { sum += row[id.lane - step]; }
        workgroupBarrier();
    }
    out[at(id)] = sum;
}

@compute @workgroup_size(256) fn scan_by_one_lane(id: Ids) {
    row[id.lane] = a[at(id)];
    workgroupBarrier();
    if id.lane == 0u {
        for (var k = 1u; k < 256u; k++) { row[k] += row[k - 1u]; }
    }
    workgroupBarrier();
    out[at(id)] = row[id.lane];
}

// Atomics

// P of the 256 bins are used.
@compute @workgroup_size(256) fn histogram_direct(id: Ids) {
    atomicAdd(&bins[u32(a[at(id)] * f32(P))], 1u);
}

@compute @workgroup_size(256) fn histogram_by_workgroup(id: Ids) {
    for (var k = 0u; k < 16u; k++) {
        atomicAdd(&local_bins[u32(a[(id.global.y * 16u + k) * N + id.global.x] * f32(P))], 1u);
    }
    workgroupBarrier();
    atomicAdd(&bins[id.lane], atomicLoad(&local_bins[id.lane]));
}

@compute @workgroup_size(256) fn filter_direct(id: Ids) {
    let value = a[at(id)];
    if value > 0.5 { out[atomicAdd(&bins[0], 1u) % (N * N)] = value; }
}

@compute @workgroup_size(256) fn filter_by_workgroup(id: Ids) {
    let value = a[at(id)];
    var place = 0u;
    if value > 0.5 { place = atomicAdd(&local_count, 1u); }
    workgroupBarrier();
    if id.lane == 0u { local_start = atomicAdd(&bins[0], atomicLoad(&local_count)); }
    let start = workgroupUniformLoad(&local_start);
    if value > 0.5 { out[(start + place) % (N * N)] = value; }
}

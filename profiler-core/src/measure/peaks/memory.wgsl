// One dispatch goes once through four buffers, which together are far larger than any cache.
// `WIDTH` is set before this text.

@group(0) @binding(0) var<storage, read_write> a: array<vec4u>;
@group(0) @binding(1) var<storage, read_write> b: array<vec4u>;
@group(0) @binding(2) var<storage, read_write> c: array<vec4u>;
@group(0) @binding(3) var<storage, read_write> d: array<vec4u>;

// Each invocation takes two elements of each buffer: `i` and `i + WIDTH`.
fn first(group: vec3u, local: u32) -> u32 {
    return group.x * 2u * WIDTH + local;
}

fn noise(seed: u32) -> vec4u {
    let x = (vec4(seed * 4u) + vec4(1u, 2u, 3u, 4u)) * 2654435761u;
    return (x ^ (x >> vec4(15u))) * 2246822519u;
}

// Some GPUs compress memory, and would seem faster on zeros.
@compute @workgroup_size(WIDTH)
fn fill(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    for (var half = 0u; half < 2u; half++) {
        let i = first(group, local) + half * WIDTH;
        let value = noise(i);
        a[i] = value;
        b[i] = value.yzwx;
        c[i] = value.zwxy;
        d[i] = value.wxyz;
    }
}

@compute @workgroup_size(WIDTH)
fn read(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    let i = first(group, local);
    let j = i + WIDTH;
    let sum = a[i] + a[j] + b[i] + b[j] + c[i] + c[j] + d[i] + d[j];
    // As good as never true, but the compiler has to load everything to know.
    if all(sum == vec4(1u, 2u, 3u, 4u)) {
        a[i] = sum;
    }
}

@compute @workgroup_size(WIDTH)
fn copy(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    let i = first(group, local);
    let j = i + WIDTH;
    let values = array(a[i], a[j], b[i], b[j]);
    c[i] = values[0];
    c[j] = values[1];
    d[i] = values[2];
    d[j] = values[3];
}

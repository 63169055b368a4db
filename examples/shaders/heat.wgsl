// One sweep of heat through a square plate whose left edge is hot.

override SIDE: u32;

@group(0) @binding(0) var<storage, read> conductivity: array<f32>;
@group(0) @binding(1) var<storage, read> before: array<f32>;
@group(0) @binding(2) var<storage, read_write> after: array<f32>;

@compute @workgroup_size(16, 16)
fn sweep(@builtin(global_invocation_id) id: vec3u) {
    let at = id.y * SIDE + id.x;
    if any(id.xy == vec2(0)) || any(id.xy == vec2(SIDE - 1)) {
        after[at] = select(0.0, 100.0, id.x == 0);
        return;
    }
    let around = before[at - 1] + before[at + 1] + before[at - SIDE] + before[at + SIDE];
    after[at] = mix(before[at], around / 4.0, conductivity[at]);
}

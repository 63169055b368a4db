struct Particle {
    position: vec2f,
    velocity: vec2f,
}

@group(0) @binding(0) var<storage, read_write> particles: array<Particle>;

const STEP = 0.005;
// Keeps the pull between close particles finite.
const SOFTENING = 0.01;

@compute @workgroup_size(64)
fn attract(@builtin(global_invocation_id) id: vec3u) {
    let here = particles[id.x].position;
    let count = arrayLength(&particles);
    var pull = vec2f();
    for (var other = 0u; other < count; other++) {
        let apart = particles[other].position - here;
        let inverse = inverseSqrt(dot(apart, apart) + SOFTENING);
        pull += apart * inverse * inverse * inverse;
    }
    particles[id.x].velocity += STEP * pull / f32(count);
}

@compute @workgroup_size(64)
fn advance(@builtin(global_invocation_id) id: vec3u) {
    particles[id.x].position += STEP * particles[id.x].velocity;
}

@vertex
fn corner(@builtin(vertex_index) index: u32, @location(0) centre: vec2f) -> @builtin(position) vec4f {
    return vec4f(centre + 0.008 * (vec2f(vec2u(index & 1u, index >> 1u)) - 0.5), 0.0, 1.0);
}

@fragment
fn colour() -> @location(0) vec4f {
    return vec4f(0.0, 1.0, 1.0, 1.0);
}

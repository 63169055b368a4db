// Moves particles under gravity, and bounces them off the floor.

struct Particle {
    at: vec3f,
    id: u32,
    velocity: vec3f,
    mass: f32,
    // WGSL pads the struct with 12 bytes after this.
    bounces: u32,
}

override WIDTH = 64u;

@group(0) @binding(0) var<storage, read> before: array<Particle>;
@group(0) @binding(1) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(2) var<uniform> seconds: f32;

@compute @workgroup_size(WIDTH)
fn step(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&particles) {
        return;
    }
    let old = before[id.x];
    let force = vec3(0.0, -9.81 * old.mass, 0.0) - 0.1 * length(old.velocity) * old.velocity;
    var velocity = old.velocity + seconds * force / old.mass;
    let bounced = old.at.y < 0.0 && old.velocity.y < 0.0;
    if bounced {
        velocity.y = -velocity.y;
    }
    let at = old.at + seconds * velocity;
    particles[id.x] = Particle(at, old.id, velocity, old.mass, old.bounces + u32(bounced));
}

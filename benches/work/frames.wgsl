// What a pair varies, where both of its sides use one shader.
override P: u32 = 0u;

@group(0) @binding(0) var image: texture_2d<f32>;
@group(0) @binding(1) var linear: sampler;

struct Point { @builtin(position) place: vec4f, @location(0) uv: vec2f }

fn triangle(vertex: u32, depth: f32) -> Point {
    let uv = vec2f(vec2u(vertex & 1u, vertex >> 1u) * 2u);
    return Point(vec4f(uv * 2.0 - 1.0, depth, 1.0), uv);
}

// Each instance covers the image, in front of the one before.
@vertex fn towards(@builtin(vertex_index) vertex: u32, @builtin(instance_index) layer: u32) -> Point {
    return triangle(vertex, 0.9 - f32(layer) * 0.1);
}

@vertex fn away(@builtin(vertex_index) vertex: u32, @builtin(instance_index) layer: u32) -> Point {
    return triangle(vertex, 0.1 + f32(layer) * 0.1);
}

@vertex fn sprite(@builtin(vertex_index) vertex: u32, @builtin(instance_index) index: u32) -> Point {
    let uv = (vec2f(vec2u(index % 128u, index / 128u)) + triangle(vertex, 0.0).uv * 0.25) / 128.0;
    return Point(vec4f(uv * 2.0 - 1.0, 0.5, 1.0), uv);
}

fn fetch(point: Point, offset: vec2i) -> vec4f {
    return textureSampleLevel(image, linear, point.uv + vec2f(offset) / 2048.0, 0.0);
}

@fragment fn show(point: Point) -> @location(0) vec4f { return fetch(point, vec2i()); }

@fragment fn blur(point: Point) -> @location(0) vec4f {
    var sum = vec4f();
    for (var y = -3; y <= 3; y++) {
        for (var x = -3; x <= 3; x++) { sum += fetch(point, vec2i(x, y)); }
    }
    return sum / 49.0;
}

// Blurs across if P is 0, and down if it is 1.
@fragment fn blur_one_way(point: Point) -> @location(0) vec4f {
    var sum = vec4f();
    for (var k = -3; k <= 3; k++) { sum += fetch(point, vec2i(1 - i32(P), i32(P)) * k); }
    return sum / 7.0;
}

// Shades with P lights.
@fragment fn lit(point: Point) -> @location(0) vec4f {
    let surface = fetch(point, vec2i());
    var light = 0.0;
    for (var k = 0u; k < P; k++) {
        let way = vec3f(fract(f32(k) * 0.618), fract(f32(k) * 0.414), 1.0) - vec3f(point.uv, 0.0);
        light += max(dot(normalize(way), surface.xyz), 0.0) / dot(way, way);
    }
    return surface * light / f32(P);
}

// Takes the light from 8 samples of a map.
@fragment fn baked(point: Point) -> @location(0) vec4f {
    var light = vec4f();
    for (var k = 1; k <= 8; k++) { light += fetch(point, vec2i(k, k % 3)); }
    return fetch(point, vec2i()) * light / 8.0;
}

fn grade(colour: vec4f) -> vec4f { return sqrt(colour / (colour + 0.5)); }

// Grades P times.
@fragment fn graded(point: Point) -> @location(0) vec4f {
    var colour = fetch(point, vec2i());
    for (var k = 0u; k < P; k++) { colour = grade(colour); }
    return colour;
}

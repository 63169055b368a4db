// c = a × b for square matrices. A workgroup of SIDE × SIDE invocations keeps DEPTH columns of `a`
// and DEPTH rows of `b` in workgroup memory, and each invocation sums ROWS × COLS elements.

const SIDE = 16u;
const ROWS = 4u;
const COLS = 4u;
const DEPTH = 8u;

const HEIGHT = SIDE * ROWS;
const WIDTH = SIDE * COLS;

@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
@group(0) @binding(3) var<uniform> n: u32;

var<workgroup> tile_a: array<f32, HEIGHT * DEPTH>;
var<workgroup> tile_b: array<f32, DEPTH * WIDTH>;

@compute @workgroup_size(SIDE, SIDE)
fn tiled(
    @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_id) local: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let top = group.y * HEIGHT;
    let left = group.x * WIDTH;
    var sums: array<f32, ROWS * COLS>;

    for (var base = 0u; base < n; base += DEPTH) {
        for (var i = lane; i < HEIGHT * DEPTH; i += SIDE * SIDE) {
            let row = top + i / DEPTH;
            let k = base + i % DEPTH;
            var value = 0.0;
            if row < n && k < n {
                value = a[row * n + k];
            }
            tile_a[i] = value;
        }
        for (var i = lane; i < DEPTH * WIDTH; i += SIDE * SIDE) {
            let k = base + i / WIDTH;
            let column = left + i % WIDTH;
            var value = 0.0;
            if k < n && column < n {
                value = b[k * n + column];
            }
            tile_b[i] = value;
        }
        workgroupBarrier();
        for (var k = 0u; k < DEPTH; k++) {
            for (var i = 0u; i < ROWS * COLS; i++) {
                let row = local.y + i / COLS * SIDE;
                let column = local.x + i % COLS * SIDE;
                sums[i] += tile_a[row * DEPTH + k] * tile_b[k * WIDTH + column];
            }
        }
        workgroupBarrier();
    }

    for (var i = 0u; i < ROWS * COLS; i++) {
        let row = top + local.y + i / COLS * SIDE;
        let column = left + local.x + i % COLS * SIDE;
        if row < n && column < n {
            c[row * n + column] = sums[i];
        }
    }
}

//! The changes on which work is compared with time.

/// One command, or several of a kind. `p` is the shader's override `P`.
#[derive(Clone, Copy)]
pub enum Command {
    /// `times` dispatches in one pass.
    Dispatch {
        kernel: &'static str,
        p: u32,
        grid: [u32; 2],
        times: u32,
    },
    Draw(Draw),
    /// Copies the grid from one buffer to another.
    Copy,
}

/// A render pass that samples the image `from` and draws into the image `to`.
#[derive(Clone, Copy)]
pub struct Draw {
    pub vertex: &'static str,
    pub fragment: &'static str,
    pub p: u32,
    pub from: usize,
    pub to: usize,
    pub draws: u32,
    /// The instances of each draw.
    pub instances: u32,
    pub tests_depth: bool,
}

/// The image whose sides are half as long as those of the others.
pub const SMALL: usize = 3;

pub struct Pair {
    pub name: &'static str,
    /// The commands before and after the change.
    pub sides: [Vec<Command>; 2],
}

fn pair<const A: usize, const B: usize>(
    name: &'static str,
    before: [Command; A],
    after: [Command; B],
) -> Pair {
    Pair { name, sides: [before.into(), after.into()] }
}

fn on(kernel: &'static str, p: u32, grid: [u32; 2]) -> Command {
    Command::Dispatch { kernel, p, grid, times: 1 }
}

const SHOW: Draw = Draw {
    vertex: "away",
    fragment: "show",
    p: 0,
    from: 0,
    to: 1,
    draws: 1,
    instances: 1,
    tests_depth: false,
};

fn pass(fragment: &'static str, p: u32, from: usize, to: usize) -> Command {
    Command::Draw(Draw { fragment, p, from, to, ..SHOW })
}

/// The pairs to which the weights are fitted, on a grid of `n` by `n`.
#[rustfmt::skip]
pub fn to_fit(n: u32) -> Vec<Pair> {
    let each = |kernel, p| on(kernel, p, [n / 256, n]);
    let tiled = |width| on("transpose_tiled", width, [n / 32; 2]);
    let product = |kernel| on(kernel, 0, [n / 64; 2]);
    let layers = |instances| Command::Draw(Draw { instances, ..SHOW });
    vec![
        pair("transpose through a tile", [on("transpose_direct", 0, [n / 32, n / 8])], [tiled(33)]),
        pair("drop a tile's padding", [tiled(33)], [tiled(32)]),
        pair("gather at random", [each("copy", 0)], [each("gather", 0)]),
        pair("copy by command", [each("copy", 0)], [Command::Copy]),
        pair("fuse three kernels", [each("scale", 0), each("shift", 0), each("rectify", 0)], [each("fused", 0)]),
        pair("double the rounds", [each("rounds", 64)], [each("rounds", 128)]),
        pair("use sines and roots", [each("rounds", 32)], [each("waves", 0)]),
        pair("branch by lane", [each("branch", 32)], [each("branch", 1)]),
        pair("shrink workgroups to 8", [on("sized", 64, [n / 64, n])], [on("sized", 8, [n / 8, n])]),
        pair("tile a matrix product", [product("product_by_rows")], [product("product_tiled")]),
        pair("sum by halves", [each("sum_interleaved", 0)], [each("sum_halving", 1)]),
        pair("sum 8 in each invocation", [each("sum_halving", 1)], [on("sum_halving", 8, [n / 256, n / 8])]),
        pair("histogram by workgroup", [each("histogram_direct", 256)], [on("histogram_by_workgroup", 256, [n / 256, n / 16])]),
        pair("blur in two passes", [pass("blur", 0, 0, 1)], [pass("blur_one_way", 0, 0, 2), pass("blur_one_way", 1, 2, 1)]),
        pair("draw 8 layers", [layers(2)], [layers(8)]),
        pair("bake 16 lights", [pass("lit", 16, 0, 1)], [pass("baked", 0, 0, 1)]),
    ]
}

/// The pairs that the fit never sees.
#[rustfmt::skip]
pub fn to_check(n: u32) -> Vec<Pair> {
    let each = |kernel, p| on(kernel, p, [n / 256, n]);
    let squares = |kernel, radius| on(kernel, radius, [n / 16; 2]);
    let product = |kernel| on(kernel, 0, [n / 64; 2]);
    let bodies = |kernel| on(kernel, 0, [n * n / 65_536, 1]);
    let strips = Command::Dispatch { kernel: "fused", p: 0, grid: [n / 256, n / 256], times: 256 };
    let layers = |vertex| Command::Draw(Draw { vertex, fragment: "lit", p: 16, instances: 6, tests_depth: true, ..SHOW });
    let sprites = |draws, instances| Command::Draw(Draw { vertex: "sprite", draws, instances, ..SHOW });
    vec![
        pair("keep 4x4 sums in registers", [product("product_tiled")], [on("product_blocked", 0, [n / 128; 2])]),
        pair("swap a product's axes", [product("product_by_rows")], [product("product_by_columns")]),
        pair("tile a 7x7 box", [squares("box_direct", 3)], [squares("box_tiled", 3)]),
        pair("fuse a separable 5x5 box", [squares("box_across", 2), squares("box_down", 2)], [squares("box_direct", 2)]),
        pair("split records into arrays", [on("field", 8, [n / 256, n / 8])], [on("field", 1, [n / 256, n / 8])]),
        pair("tile n bodies", [bodies("bodies_direct")], [bodies("bodies_tiled")]),
        pair("scan in one lane", [each("scan_by_doubling", 0)], [each("scan_by_one_lane", 0)]),
        pair("softmax by workgroup", [on("softmax_by_invocation", 0, [4, n * n / 65_536])], [each("softmax_by_workgroup", 0)]),
        pair("look a curve up", [each("curve_computed", 0)], [each("curve_from_table", 0)]),
        pair("shuffle a fractal's pixels", [each("mandelbrot", 0)], [each("mandelbrot", 1)]),
        pair("shift in place of dividing", [each("digits_of_any_base", 0)], [each("digits_of_base_16", 0)]),
        pair("filter by workgroup", [each("filter_direct", 0)], [each("filter_by_workgroup", 0)]),
        pair("split into 256 dispatches", [each("fused", 0)], [strips]),
        pair("draw front to back", [layers("towards")], [layers("away")]),
        pair("light at half size", [pass("lit", 32, 0, 1)], [pass("lit", 32, 0, SMALL), pass("show", 0, SMALL, 1)]),
        pair("fuse three effects", [pass("graded", 1, 0, 1), pass("graded", 1, 1, 2), pass("graded", 1, 2, 1)], [pass("graded", 3, 0, 1)]),
        pair("instance sprites", [sprites(4 * n, 1)], [sprites(1, 4 * n)]),
    ]
}

//! A kernel's description reaches its shader, and a wrong one is refused by name.

use gpu_profile::kernel::{Arg, Array, Error, ErrorKind, Kernel};
use gpu_profile::pipeline::{Pipeline, Stage};
use gpu_profile::wgpu::{self, util::DeviceExt};

use super::common::*;

type Gpu = (wgpu::Device, wgpu::Queue);

/// Runs one kernel over `x`, which counts from 0, and returns `y`.
fn run((device, queue): &Gpu, kernel: Kernel) -> Result<Vec<u32>, Error> {
    let mut pipeline = Pipeline::builder()
        .buffer("x", Array::data([N], &Vec::from_iter(0..N)))
        .buffer("y", Array::zeros::<u32>([N]))
        .buffer("floats", Array::zeros::<f32>([N]))
        .buffer("three", Array::zeros::<u32>([3]))
        .stage(Stage::kernel("only", kernel))
        .read("y")
        .build([(device, queue)])?;
    Ok(pipeline.run().expect("what builds also runs").output("y").unwrap().to_vec())
}

const PARAMS: &str = "
    struct Params { scale: f32, corner: vec3i, count: u32 }
    @id(7) override BIAS: u32;
    @group(0) @binding(0) var<storage, read_write> y: array<u32>;
    @group(2) @binding(5) var<uniform> params: Params;
    @group(2) @binding(6) var<storage, read> pairs: array<vec2u>;
    @group(1) @binding(0) var<uniform> elsewhere: u32;
    @compute @workgroup_size(1) fn other() { y[0] = elsewhere; }
    @compute @workgroup_size(1) fn main() {
        y[0] = u32(params.scale * 2.0); y[1] = u32(params.corner.z); y[2] = params.count;
        y[3] = pairs[1].y; y[4] = BIAS;
    }";

fn bare() -> Kernel {
    Kernel::wgsl(PARAMS).entry("main").constant("BIAS", 11).arg("pairs", "x").work_size([1])
}

fn full() -> Kernel {
    bare().arg("scale", 2.5f32).arg("params.corner", [1, 2, 7]).arg("count", 9u32)
}

#[test]
fn values_are_packed_as_the_shader_lays_them_out() {
    let gpu = device(wgpu::Features::empty());
    assert_eq!(run(&gpu, full().arg("elsewhere", 1u32)).unwrap()[..5], [5, 7, 9, 3, 11]);
    let whole = Arg::bytes(&[2.5f32.to_bits(), 0, 0, 0, 1, 2, 7, 9]);
    let kernel = bare().slot(2, 5, whole).arg("pairs", [0u32, 0, 0, 4]);
    assert_eq!(run(&gpu, kernel).unwrap()[..5], [5, 7, 9, 4, 11]);
}

#[test]
fn mistakes_are_errors_that_name_the_stage_and_the_cause() {
    use ErrorKind::*;
    let gpu = device(wgpu::Features::empty());
    let ready_made = raw_pipeline(&gpu.0, &source("u32", "y[i] = x[i];"));
    let ready_made = Kernel::pipeline(&ready_made, [64]).slot(0, 0, "x").work_size([1]);
    let unusable = gpu.0.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 16,
        usage: wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    });
    for (kernel, kind, words) in [
        (bare(), Binding, "`params` has no argument"),
        (bare().arg("scale", 1f32), Binding, "`params.corner` has no argument"),
        (full().arg("cuont", 1u32), Binding, "no variable or member `cuont`"),
        (full().arg("count", 1), Binding, "takes u32, but was given i32"),
        (full().arg("params.count", 1u32), Binding, "another argument"),
        (full().arg("params.corner", [1, 2]), Size, "takes 12 bytes, but was given 8"),
        (full().arg("y", "floats"), Binding, "holds f32"),
        (full().arg("y", "nowhere"), Binding, "no buffer `nowhere`"),
        (full().arg("y", 1u32), Binding, "writes to `y`"),
        (full().arg("pairs", "y"), Binding, "for writing as `y` and for reading as `pairs`"),
        (full().arg("pairs", "three"), Size, "elements of 8 bytes"),
        (full().arg("pairs", &unusable), Binding, "STORAGE"),
        (full().slot(3, 3, "x"), Binding, "@group(3) @binding(3)"),
        (bare().arg("params", "three"), Size, "at least 32 bytes"),
        (full().constant("BAIS", 1), Compile, "`BAIS`"),
        (full().constant("BIAS", 0.5), Compile, "is an integer"),
        (full().constant("BIAS", -1), Compile, "do not fit"),
        (full().entry("mian"), Compile, "`other`, `main`"),
        (Kernel::wgsl(PARAMS), Compile, "name one with `entry`"),
        (Kernel::wgsl(source("u32", "")), Size, "no work size"),
        (full().offset([u32::MAX]), Size, "32-bit"),
        (ready_made.clone(), Binding, "binding"),
        (ready_made.clone().slot(0, 1, "y").slot(9, 0, "y"), Binding, "index 9"),
        (ready_made.clone().arg("y", "y"), Binding, "`slot`"),
        (ready_made.slot(0, 1, "y").offset([1]), Binding, "`Arg::work_range`"),
    ] {
        let error = run(&gpu, kernel).expect_err(words);
        let text = error.to_string();
        assert!(error.kind() == kind && text.contains(words), "{words}: {error:?}");
        assert!(error.stage() == Some("only") && text.starts_with("stage `only`: "), "{text}");
    }
}

#[test]
fn exactly_the_work_at_the_offset_runs() {
    let gpu = device(wgpu::Features::empty());
    let expected: Vec<_> = (0..N).map(|i| u32::from((7..37).contains(&i))).collect();
    let count = kernel("u32", "y[i] += 1u;").offset([7]).work_size([30]);
    assert_eq!(run(&gpu, count).unwrap(), expected);

    let by_itself = source("u32", "let j = i + range.start.x; if j < range.end.x { y[j] += 1u; }")
        + "struct Range { start: vec3u, end: vec3u } @group(0) @binding(2) var<uniform> range: Range;";
    let ready_made = Kernel::pipeline(&raw_pipeline(&gpu.0, &by_itself), [64]).slot(0, 1, "y");
    for kernel in [ready_made, Kernel::wgsl(by_itself)] {
        let kernel = kernel.slot(0, 2, Arg::work_range()).offset([7]).work_size([30]);
        assert_eq!(run(&gpu, kernel).unwrap(), expected);
    }
}

#[test]
fn textures_samplers_and_immediates_are_bound() {
    let gpu = device(wgpu::Features::IMMEDIATES);
    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: 2, height: 1, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::R8Unorm,
        usage: wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
        #[cfg(wgpu_31)]
        texture_binding_view_dimension: None,
    };
    let texture =
        gpu.0.create_texture_with_data(&gpu.1, &descriptor, Default::default(), &[10, 200]);
    let body = "let at = vec2(f32(i) / 2.0 + 0.25, 0.5);
                y[i] = extra + u32(round(255.0 * textureSampleLevel(image, nearest, at, 0.0).r));";
    let declarations = "@group(1) @binding(0) var image: texture_2d<f32>;
                        @group(1) @binding(1) var nearest: sampler;
                        var<immediate> extra: u32;";
    let with = |declarations: &str| {
        Kernel::wgsl(source("u32", body) + declarations)
            .arg("image", &texture.create_view(&Default::default()))
            .arg("nearest", &gpu.0.create_sampler(&Default::default()))
            .arg("extra", 1000u32)
            .work_size([2])
    };
    let mut kernel = with(declarations);
    if cfg!(wgpu_29) {
        assert!(run(&gpu, kernel).unwrap_err().to_string().contains("make `extra` a uniform"));
        kernel =
            with(&declarations.replace("var<immediate>", "@group(1) @binding(2) var<uniform>"));
    }
    assert_eq!(run(&gpu, kernel.clone()).unwrap()[..3], [1010, 1200, 0]);
    let error = run(&gpu, kernel.arg("image", "x")).unwrap_err();
    assert!(error.to_string().contains("`image` takes a `&wgpu::TextureView`"), "{error}");
}

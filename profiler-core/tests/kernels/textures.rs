//! Textures are made, filled, restored and compared like buffers.

use gpu_profile::kernel::{Arg, Array, Kernel, Texture};
use gpu_profile::pipeline::{Pipeline, Stage};
use gpu_profile::tune::{Candidate, Compare};
use gpu_profile::wgpu::{self, TextureFormat::*};

use super::common::*;

/// No row is a multiple of the 256 bytes that copies align to.
const SIZE: [u32; 2] = [37, 21];

/// Stores `value` at each texel `at` of `image`, where `color` is that of `photo`.
fn filter(format: &str, value: &str) -> Kernel {
    Kernel::wgsl(format!(
        "@group(0) @binding(0) var photo: texture_2d<f32>;
         @group(0) @binding(1) var image: texture_storage_2d<{format}, write>;
         @group(0) @binding(2) var smoothly: sampler;
         @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {{
             let at = id.xy;
             if any(at >= textureDimensions(image)) {{ return; }}
             let color = textureLoad(photo, at, 0);
             textureStore(image, at, {value});
         }}"
    ))
    .work_size(SIZE)
}

#[test]
fn a_wrong_or_missing_texel_is_named_in_each_kind_of_format() {
    let profiler = profiler();
    for (format, name, ty, scale) in [
        (Rgba8Unorm, "rgba8unorm", "vec4f", 1),
        (Rgba8Snorm, "rgba8snorm", "vec4f", -1),
        (Rgba16Float, "rgba16float", "vec4f", 1),
        (Rgba32Float, "rgba32float", "vec4f", 1),
        (Rgba8Sint, "rgba8sint", "vec4i", -100),
        (Rgba16Uint, "rgba16uint", "vec4u", 100),
    ] {
        let paint = |color: &str| filter(name, &format!("{ty}({scale} * 0.5 * ({color}))"));
        let spot = "color + vec4(0.0, f32(all(at == vec2(30u, 20u))), 0.0, 0.0)";
        let report = hasty(&profiler)
            .input("photo", Texture::random(Rgba8Unorm, SIZE))
            .output("image", Texture::unfilled(format, SIZE))
            .reference(Candidate::kernel("reference", paint("color")))
            .run(&[
                Candidate::kernel("right", paint("color")),
                Candidate::kernel("spot", paint(spot)),
                Candidate::kernel("top", paint("color").work_size([37, 8])),
            ])
            .unwrap();
        assert_eq!(report.winner().map(|winner| winner.name()), Some("right"), "{report}");
        let (spot, top) = (wrong(&report, "spot"), wrong(&report, "top"));
        assert_eq!((spot.count, &*spot.worst_place), (1, "image[30, 20].g"), "{name}");
        assert_eq!((top.unwritten, &*top.first_place), (37 * 13 * 4, "image[0, 8].r"), "{name}");
    }
}

#[test]
fn a_channel_may_be_one_step_off_from_what_the_host_expects() {
    let profiler = profiler();
    let tuner = hasty(&profiler)
        .input("photo", Texture::random(Bgra8Unorm, SIZE))
        .output("image", Texture::unfilled(Rgba8Unorm, SIZE));
    let photo = tuner.contents("photo").unwrap();
    assert!(photo.as_bytes().iter().any(|&channel| channel > 250));
    let swapped = photo.as_bytes().chunks(4).flat_map(|bgra| [2, 1, 0, 3].map(|i| bgra[i]));
    let tuner = tuner.expect("image", &Vec::from_iter(swapped));
    let sampled = "textureSampleLevel(photo, smoothly, (vec2f(at) + 0.5) / vec2(37.0, 21.0), 0.0)";
    let nearest =
        filter("rgba8unorm", sampled).arg("smoothly", Arg::sampler(wgpu::FilterMode::Nearest));
    let candidates = [
        Candidate::kernel("sampled", nearest),
        Candidate::kernel("one", filter("rgba8unorm", "color + 1.0 / 255.0")),
        Candidate::kernel("two", filter("rgba8unorm", "color + 2.0 / 255.0")),
    ];
    assert_eq!(passed(&tuner.run(&candidates).unwrap()), ["one", "sampled"]);
    let exact = tuner.compare("image", Compare::new().absolute(0.0));
    assert_eq!(passed(&exact.run(&candidates).unwrap()), ["sampled"]);
}

/// Adds 1 to each texel of the storage texture `image`, which is of the type `kind`.
fn increment(kind: &str, at: &str, size: [u32; 3]) -> Kernel {
    Kernel::wgsl(format!(
        "@group(0) @binding(0) var image: texture_storage_{kind}<r32uint, read_write>;
         @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {{
             textureStore(image, {at}, textureLoad(image, {at}) + 1u);
         }}"
    ))
    .work_size(size)
}

#[test]
fn work_in_place_finds_a_texture_of_any_dimension_restored() {
    let profiler = profiler();
    let first = Vec::from_iter(0..24u32);
    for (texture, kernel, last) in [
        (Texture::data(R32Uint, [24], &first), increment("1d", "id.x", [24, 1, 1]), "image[23].r"),
        (
            Texture::data(R32Uint, [4, 3, 2], &first),
            increment("3d", "id", [4, 3, 2]),
            "image[3, 2, 1].r",
        ),
        (
            Texture::data(R32Uint, [6, 4, 1], &first).layered(),
            increment("2d_array", "id.xy, id.z", [6, 4, 1]),
            "image[5, 3, 0].r",
        ),
    ] {
        let tuner = || hasty(&profiler).output("image", texture.clone());
        let candidates = ["a", "b"].map(|name| Candidate::kernel(name, kernel.clone()));
        assert_all_pass(
            &tuner().expect("image", &Vec::from_iter(1..25u32)).run(&candidates).unwrap(),
        );
        let other = Vec::from_iter((1..24u32).chain([0]));
        let report = tuner().expect("image", &other).run(&candidates).unwrap();
        assert_eq!(wrong(&report, "b").worst_place, last);
    }
}

#[test]
fn with_nothing_to_compare_there_is_no_winner_unless_on_trust() {
    let (profiler, directory) = (profiler(), tempfile::tempdir().unwrap());
    let owner = Pipeline::builder()
        .texture("image", Texture::zeros(R32Uint, SIZE))
        .stage(Stage::kernel("unused", increment("2d", "id.xy", [1; 3])))
        .build([&profiler])
        .unwrap();
    let view = owner.texture(0, "image").unwrap().create_view(&Default::default());
    let rows = |name, rows| {
        Candidate::kernel(name, increment("2d", "id.xy", [37, rows, 1]).arg("image", &view))
    };
    let tuner = || hasty(&profiler).cache(directory.path());
    for tuner in [
        tuner(),
        tuner().reference(rows("all", 21)),
        tuner().reference(rows("all", 21)).output("untouched", Array::zeros::<u32>([1])),
    ] {
        let report = tuner.run(&[rows("one", 1)]).unwrap();
        assert!(report.winner().is_none() && report.outcomes()[0].timing().is_some(), "{report}");
        assert!(report.to_string().contains("No winner: no output holds a result"), "{report}");

        let report = tuner.trust_outputs(true).run(&[rows("one", 1)]).unwrap();
        let text = report.to_string();
        assert!(report.winner().is_some() && text.contains("taken on trust"), "{text}");
        assert!(text.contains("wrote to `image` was not compared"), "{text}");
    }
}

#[test]
fn a_texture_that_cannot_be_made_or_bound_is_refused_by_name() {
    let profiler = profiler();
    let run = |photo: Array, kernel: Kernel| {
        let tuner = hasty(&profiler)
            .input("photo", photo)
            .output("image", Texture::unfilled(Rgba8Unorm, SIZE));
        match tuner.run(&[Candidate::kernel("a", kernel)]) {
            Ok(report) => rejection(&report, "a").to_string(),
            Err(error) => error.to_string(),
        }
    };
    let copy = || filter("rgba8unorm", "color");
    let photo = || Texture::zeros(Rgba8Unorm, SIZE).into();
    for (text, words) in [
        (run(Texture::zeros(Depth32Float, SIZE).into(), copy()), "texture `photo` has the format"),
        (run(Texture::zeros(R16Unorm, SIZE).into(), copy()), "16BIT_NORM"),
        (run(Texture::zeros(R8Unorm, [1 << 20, 1]).into(), copy()), "max_texture_dimension_2d"),
        (run(Texture::zeros(R8Unorm, [4, 0]).into(), copy()), "empty"),
        (run(Texture::data(R8Unorm, [3, 3], &[0u8; 8]).into(), copy()), "9 bytes, but 8"),
        (run(Array::zeros::<f32>([4]), copy()), "the name of a `Texture`"),
        (run(photo(), copy().arg("photo", "image")), "for writing as `image`"),
        (run(photo(), filter("rgba16float", "color")), "Rgba16Float"),
        (run(photo(), kernel("f32", "y[0] = 1.0;").arg("y", "photo")), "not a texture"),
    ] {
        assert!(text.contains(words), "{words}: {text}");
    }
}

#[test]
fn a_pipeline_splits_writes_and_rewinds_textures() {
    let profilers = [profiler(), profiler()];
    let grey = Vec::from_iter((0..37 * 21).map(|i| (i % 251) as u8));
    let copy = Stage::closure("copy", |setup| {
        let (image, kept) = (setup.texture("image")?, setup.texture("kept")?);
        Ok(move |encoder: &mut wgpu::CommandEncoder| {
            encoder.copy_texture_to_texture(
                image.as_image_copy(),
                kept.as_image_copy(),
                kept.size(),
            );
        })
    });
    let mut pipeline = Pipeline::builder()
        .texture("photo", Texture::data(R8Unorm, SIZE, &grey))
        .texture("image", Texture::unfilled(Rgba8Unorm, SIZE))
        .texture("kept", Texture::unfilled(Rgba8Unorm, SIZE))
        .stage(Stage::kernel("invert", filter("rgba8unorm", "vec4(1.0 - color.r)")))
        .stage(copy.on_device(1))
        .read("kept")
        .build(&profilers)
        .unwrap();
    let report = pipeline.run().unwrap();
    let inverted = Vec::from_iter(grey.iter().flat_map(|grey| [255 - grey; 4]));
    assert_eq!((report.output("kept"), report.stages()[0].parts.len()), (Some(&inverted[..]), 2));
    pipeline.write("photo", &[55u8; 37 * 21]).unwrap();
    assert_eq!(pipeline.run().unwrap().output("kept"), Some(&[200u8; 37 * 21 * 4][..]));

    let mut pipeline = Pipeline::builder()
        .texture("image", Texture::data(R32Uint, [3, 2], &[4u32; 6]))
        .stage(Stage::kernel("add", increment("2d", "id.xy", [3, 2, 1])))
        .read("image")
        .build(&profilers[..1])
        .unwrap();
    for _ in 0..2 {
        assert_eq!(pipeline.run().unwrap().output("image"), Some(&[5u32; 6][..]));
    }
}

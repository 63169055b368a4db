//! Buffers are filled and compared as the shader declares them.

use gpu_profile::kernel::{Arg, Array, ErrorKind, Kernel};
use gpu_profile::pipeline::{Pipeline, Stage};
use gpu_profile::tune::{Candidate, Compare, Rejection, Tuner};

use super::common::*;

#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
struct Particle {
    at: [f32; 3],
    id: u32,
    mass: f32,
    padding: [u32; 3],
}

/// Copies each particle `p` from `x` to `y`, after `change`.
fn step(change: &str) -> Kernel {
    let body = format!("if i < n {{ var p = x[i]; {change} y[i] = p; }}");
    let declaration = "struct Particle { at: vec3f, id: u32, mass: f32 }";
    Kernel::wgsl(source("Particle", &body) + declaration).work_size([N])
}

fn particles(bytes: &[u8]) -> &[Particle] {
    bytemuck::cast_slice(bytes)
}

#[test]
fn each_member_is_compared_by_its_own_type_and_size() {
    let profiler = profiler();
    let layout = step("").layout("x").unwrap();
    let by_layout = (layout.random(N), layout.unfilled(N));
    let by_size = (Array::random::<f32>([N, 8]), Array::unfilled::<f32>([N, 8]));
    for (x, y) in [by_layout, by_size] {
        let x = x.member_in("at", 1e3..2e3).member_in("mass", 1e-9..2e-9);
        let tuner = hasty(&profiler).input("x", x).output("y", y);
        let changes = [
            ("same", ""),
            ("rounded", "p.at *= 1.00001;"),
            ("id", "p.id += u32(i == 7u);"),
            ("mass", "if i == 9u { p.mass = 0.0; }"),
            ("place", "if i == 11u { p.at.z += 1.0; }"),
        ];
        let candidates = changes.map(|(name, change)| Candidate::kernel(name, step(change)));
        let report = tuner.reference(Candidate::kernel("r", step(""))).run(&candidates).unwrap();
        for (name, place) in [("id", "y[7].id"), ("mass", "y[9].mass"), ("place", "y[11].at.z")] {
            let mismatch = wrong(&report, name);
            assert_eq!((&*mismatch.worst_place, mismatch.count, mismatch.len), (place, 1, 500));
            assert!(report.to_string().contains(&format!("`{place}` is ")), "{report}");
        }
        assert_eq!(passed(&report), ["rounded", "same"]);

        let found = particles(report.outcome("same").unwrap().output("y").unwrap());
        assert!(found.iter().all(|p| p.id < 100 && (1e-9..2e-9).contains(&p.mass)), "{found:?}");
        assert!(found.iter().any(|p| p.id > 50));
    }
}

#[test]
fn a_struct_is_read_as_one_through_reinterpret_and_in_a_closure() {
    let profiler = profiler();
    let closure = |name, change: &'static str| {
        Candidate::closure(name, move |setup| {
            let dispatch = setup.prepare(&step(change).arg("y", Arg::reinterpret("y")))?;
            Ok(move |encoder: &mut gpu_profile::wgpu::CommandEncoder| dispatch.encode(encoder))
        })
    };
    // As a float this id is about 1, and one more is within any tolerance of it.
    let report = hasty(&profiler)
        .input("x", Array::random::<f32>([N, 8]))
        .output("y", Array::unfilled::<f32>([N, 8]))
        .reference(closure("reference", "p.id = 0x3f800000u;"))
        .run(&[closure("right", "p.id = 0x3f800000u;"), closure("next", "p.id = 0x3f800001u;")])
        .unwrap();
    assert_eq!((passed(&report), wrong(&report, "next").count), (vec!["right"], 100));
}

#[test]
fn the_host_computes_with_the_contents_that_the_kernels_get() {
    let profiler = profiler();
    let layout = step("").layout("x").unwrap();
    for x in [layout.random(N), Array::random::<f32>([N, 8])] {
        let tuner = hasty(&profiler).input("x", x).output("y", layout.unfilled(N));
        let mut expected = particles(tuner.contents("x").unwrap().as_bytes()).to_vec();
        expected.iter_mut().for_each(|p| (p.id, p.padding) = (p.id ^ 1, [7; 3]));
        let tuner = tuner.expect::<u8>("y", bytemuck::cast_slice(&expected));
        assert_all_pass(&tuner.run(&[Candidate::kernel("a", step("p.id ^= 1u;"))]).unwrap());
    }
}

#[test]
fn padding_need_not_be_written_but_only_the_reference_says_what_is_padding() {
    let profiler = profiler();
    let fill = |name, ty: &str, value: &str| {
        Candidate::kernel(name, kernel(ty, &format!("if i < n {{ y[i] = {ty}({value}); }}")))
    };
    let tuner = |floats| hasty(&profiler).output("y", Array::unfilled::<f32>([N, floats]));
    let (three, four) = (|| fill("three", "vec3f", "f32(i)"), || fill("four", "vec4f", "f32(i)"));
    assert_all_pass(&tuner(4).reference(three()).run(&[three(), four()]).unwrap());

    let all = Vec::from_iter((0..4 * N).map(|i| (i / 4) as f32));
    for tuner in [tuner(4).reference(four()), tuner(4).expect("y", &all)] {
        let report = tuner.run(&[three(), four()]).unwrap();
        let mismatch = wrong(&report, "three");
        assert_eq!((mismatch.unwritten, &*mismatch.first_place), (100, "y[0].w"));
    }

    let matrix = |name, last| fill(name, "mat2x3f", &format!("1, 2, 3, 4, 5, {last}"));
    let report = tuner(8).reference(matrix("r", 6)).run(&[matrix("a", 6), matrix("b", 7)]).unwrap();
    assert_eq!((passed(&report), &*wrong(&report, "b").worst_place), (vec!["a"], "y[0][1].z"));
}

#[test]
fn what_is_packed_into_a_vector_has_its_own_magnitude() {
    let profiler = profiler();
    let packs = |name, len: u32, w: &str| {
        let body = format!("if i < {len}u {{ y[i] = vec4(vec3(f32(i + 1u)), {w}); }}");
        Candidate::kernel(name, kernel("vec4f", &body))
    };
    let run = |len, w| {
        let tuner = hasty(&profiler).output("y", Array::unfilled::<f32>([len, 4]));
        let report = tuner.reference(packs("reference", len, w));
        report.run(&[packs("right", len, w), packs("zero", len, "0.0")]).unwrap()
    };
    for w in ["1e-9", "bitcast<f32>(i)"] {
        assert_eq!(passed(&run(N, w)), ["right"]);
    }
    // One vector of sums, of which one cancels.
    assert_eq!(passed(&run(1, "1e-7")), ["right", "zero"]);
}

#[test]
fn what_lies_past_a_variable_of_fixed_size_is_still_compared() {
    let first = "@group(0) @binding(0) var<storage, read_write> y: vec2u;
                 @compute @workgroup_size(1) fn main() { y = vec2(1u); }";
    let profiler = profiler();
    let report =
        (hasty(&profiler).output("y", Array::zeros::<u32>([4])).expect("y", &[1u32, 1, 0, 1]))
            .run(&[Candidate::kernel("a", Kernel::wgsl(first).work_size([1]))]);
    assert_eq!(wrong(&report.unwrap(), "a").worst_place, "y[3]");
}

#[test]
fn an_overrun_is_named_by_its_member() {
    let profiler = profiler();
    let layout = step("").layout("y").unwrap();
    let report = (hasty(&profiler).input("x", layout.zeros(N)).output("y", layout.unfilled(N)))
        .run(&[Candidate::kernel("a", step("y[n + 2u].id = 1u;"))])
        .unwrap();
    assert!(matches!(rejection(&report, "a"), Rejection::Overrun(o) if o.place == "y[102].id"));
}

#[test]
fn a_tolerance_for_the_floats_leaves_the_integers_exact() {
    let profiler = profiler();
    let layout = step("").layout("y").unwrap();
    let report = (hasty(&profiler).input("x", layout.random(N)).output("y", layout.unfilled(N)))
        .compare("y", Compare::new().absolute(2.0))
        .reference(Candidate::kernel("reference", step("")))
        .run(&[
            Candidate::kernel("mass", step("p.mass += 1.0;")),
            Candidate::kernel("id", step("p.id++;")),
        ])
        .unwrap();
    assert_eq!(passed(&report), ["mass"]);
}

#[test]
fn mistakes_with_layouts_name_their_cause() {
    let profiler = profiler();
    let error = step("").layout("z").unwrap_err();
    assert!(
        error.kind() == ErrorKind::Binding && error.to_string().contains("`x`, `y`"),
        "{error}"
    );

    let layout = step("").layout("x").unwrap();
    let with =
        |x: Array| -> Tuner<'_> { hasty(&profiler).input("x", x).output("y", layout.zeros(N)) };
    for (x, words) in [
        (layout.data(&[[0u32; 5]; 160]), "32 bytes in the shader, but of 20 in Rust"),
        (layout.data(&[0u32; 9]), "has 32 bytes, but 36"),
        (layout.random(N).member_in("mas", 0..1), "it has `at`, `id`, `mass`"),
        (layout.random(N).member_in("id", -1..1), "unsigned"),
        (layout.random(u32::MAX), "too large"),
    ] {
        let error = with(x).run(&[Candidate::kernel("a", step(""))]).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_pipeline_fills_splits_and_takes_structs() {
    let profilers = [profiler(), profiler()];
    let build = |change| {
        Pipeline::builder()
            .buffer("x", Array::random::<f32>([N, 8]))
            .buffer("y", step("").layout("y").unwrap().unfilled(N))
            .stage(Stage::kernel("step", step(change)))
            .read("y")
            .build(&profilers)
            .unwrap()
    };
    let mut pipeline = build("p.id += 1000u;");
    let report = pipeline.run().unwrap();
    let mut found = particles(report.output("y").unwrap()).to_vec();
    assert!(found.len() == 100 && found.iter().all(|p| (1000..1100).contains(&p.id)), "{found:?}");

    found.iter_mut().for_each(|p| p.id = 5);
    pipeline.write::<u8>("x", bytemuck::cast_slice(&found)).unwrap();
    assert!(particles(pipeline.run().unwrap().output("y").unwrap()).iter().all(|p| p.id == 1005));

    let clash = step("").layout("y").unwrap().zeros(N);
    let body = "y[3].mass = f32(i + 1u);";
    let kernel = Kernel::wgsl(source("P", body) + "struct P { at: vec3f, id: u32, mass: f32 }");
    let builder = Pipeline::builder().buffer("y", clash).read("y");
    let mut pipeline =
        builder.stage(Stage::kernel("s", kernel.work_size([N]))).build(&profilers).unwrap();
    assert!(pipeline.run().unwrap_err().to_string().contains("`y[3].mass`"));
}

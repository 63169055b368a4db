//! Tolerances follow the values, and outputs whose order or length varies can be compared.

use std::sync::atomic::{AtomicU32, Ordering};

use gpu_profile::kernel::{Array, ErrorKind, Kernel};
use gpu_profile::tune::{Candidate, Compare, Rejection, Tuner};
use gpu_profile::{Profiler, wgpu};

use super::common::*;

#[test]
fn small_and_large_values_get_the_same_verdicts() {
    let profiler = profiler();
    for scale in ["1e-8", "1.0", "1e8"] {
        let times = |name, factor| {
            candidate(name, &format!("if i < n {{ y[i] = {factor} * {scale} * exp(x[i]); }}"))
        };
        let tuner = hasty(&profiler)
            .input("x", Array::random::<f32>([N]))
            .output("y", Array::unfilled::<f32>([N]))
            .reference(times("reference", "1.0"));
        let all = [times("close", "1.00001"), times("off", "1.001"), times("zeros", "0.0")];
        assert_eq!(passed(&tuner.run(&all).unwrap()), ["close"]);
    }
}

#[test]
fn each_output_has_its_own_tolerance() {
    let profiler = profiler();
    let both = |name, x, y| candidate(name, &format!("if i < n {{ x[i] = {x}; y[i] = {y}; }}"));
    let report = hasty(&profiler)
        .output("x", Array::unfilled::<f32>([N]))
        .output("y", Array::unfilled::<f32>([N]))
        .tolerance(0.0)
        .compare("y", Compare::new().relative(0.1))
        .reference(both("reference", "1.0", "1.0"))
        .run(&[both("x", "1.000001", "1.0"), both("y", "1.0", "1.05")])
        .unwrap();
    assert_eq!(passed(&report), ["y"]);
}

/// Appends each `j` from 0 to 99 that passes `keep`. One invocation does it all, beginning at
/// `first`, so that the tests decide the order.
fn cull(first: u32, keep: &str) -> Kernel {
    Kernel::wgsl(format!(
        "struct Draw {{ vertices: u32, instances: atomic<u32> }}
         struct Item {{ at: vec3f, id: u32 }}
         @group(0) @binding(0) var<storage, read_write> draw: Draw;
         @group(0) @binding(1) var<storage, read_write> visible: array<Item>;
         @compute @workgroup_size(1) fn main() {{
             for (var i = 0u; i < 100u; i++) {{
                 let j = (i + {first}u) % 100u;
                 if {keep} {{ visible[atomicAdd(&draw.instances, 1u)] = Item(vec3(f32(j)), j); }}
             }}
         }}"
    ))
    .work_size([1])
}

const THIRDS: &str = "j % 3u == 0u";

fn culling(profiler: &Profiler, visible: Array) -> Tuner<'_> {
    hasty(profiler).output("draw", Array::zeros::<u32>([2])).output("visible", visible)
}

/// Does something else in each run, as a GPU's scheduler may.
fn changeable(kernel: fn(u32) -> Kernel) -> Candidate<'static> {
    let runs = std::sync::Arc::new(AtomicU32::new(0));
    Candidate::closure("changeable", move |setup| {
        let all = (0..4).map(|run| setup.prepare(&kernel(run))).collect::<Result<Vec<_>, _>>()?;
        let runs = runs.clone();
        Ok(move |encoder: &mut wgpu::CommandEncoder| {
            all[runs.fetch_add(1, Ordering::Relaxed) as usize % 4].encode(encoder);
        })
    })
}

#[test]
fn an_order_that_varies_is_called_that_and_not_a_stray_read() {
    let profiler = profiler();
    let shuffler = || changeable(|run| cull(10 * run, THIRDS));
    let tuner = culling(&profiler, Array::zeros::<f32>([N, 4]));
    let report = (tuner.reference(Candidate::kernel("reference", cull(0, THIRDS))))
        .run(&[shuffler(), Candidate::kernel("steady", cull(50, THIRDS))])
        .unwrap();
    let varies = rejection(&report, "changeable");
    assert!(matches!(varies, Rejection::Varies(m) if m.reordered), "{report}");
    assert!(varies.to_string().contains("varies from run to run in the order of `visible`"));
    assert!(wrong(&report, "steady").reordered, "{report}");

    for (reference, words) in [
        (shuffler(), "`Compare::unordered`"),
        (Candidate::kernel("r", cull(0, THIRDS)), "only a part"),
    ] {
        let tuner = culling(&profiler, Array::unfilled::<f32>([N, 4])).reference(reference);
        let error = tuner.run(&[shuffler()]).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Reference && error.to_string().contains(words),
            "{error}"
        );
    }

    let racy =
        changeable(|run| kernel("f32", &format!("{DOUBLE} if i == 5u {{ y[i] += {run}.0; }}")));
    let report = doubling(&profiler).run(&[racy]).unwrap();
    let varies = rejection(&report, "changeable");
    assert!(matches!(varies, Rejection::Varies(m) if m.worst_place == "y[5]"), "{report}");
}

#[test]
fn a_compacted_list_is_compared_in_any_order_up_to_its_count() {
    let profiler = profiler();
    let candidates = [
        changeable(|run| cull(10 * run, THIRDS)),
        Candidate::kernel("steady", cull(50, THIRDS)),
        Candidate::kernel("fewer", cull(0, "j % 3u == 0u && j != 33u")),
        Candidate::kernel("other", cull(0, "j % 3u == 0u && j != 33u || j == 34u")),
    ];
    let tuner = || {
        culling(&profiler, Array::unfilled::<u32>([N, 4]))
            .compare("visible", Compare::new().unordered().up_to("draw.instances"))
    };
    let item = |j: u32| [j as f32; 3].map(f32::to_bits).into_iter().chain([j]);
    let items = Vec::from_iter((0..N).step_by(3).flat_map(item));
    for tuner in [
        tuner().reference(changeable(|run| cull(7 * run, THIRDS))),
        tuner().expect("draw", &[0u32, 34]).expect("visible", &items),
    ] {
        let report = tuner.run(&candidates).unwrap();
        assert_eq!(passed(&report), ["changeable", "steady"]);
        assert_eq!(wrong(&report, "fewer").worst_place, "draw.instances");
        let other = wrong(&report, "other");
        assert_eq!((other.count, &*other.first_place), (4, "visible[11].at.x"));
    }
}

#[test]
fn real_atomics_pass_with_the_count_in_the_same_buffer() {
    let compact = |name, width: u32, keep: &str| {
        let source = format!(
            "struct Kept {{ count: atomic<u32>, values: array<f32> }}
             @group(0) @binding(0) var<storage> x: array<f32>;
             @group(0) @binding(1) var<storage, read_write> kept: Kept;
             @compute @workgroup_size({width}) fn main(@builtin(global_invocation_id) id: vec3u) {{
                 if x[id.x] > {keep} {{ kept.values[atomicAdd(&kept.count, 1u)] = x[id.x]; }}
             }}"
        );
        Candidate::kernel(name, Kernel::wgsl(source).work_size([8192]))
    };
    let profiler = profiler();
    let report = hasty(&profiler)
        .input("x", Array::random::<f32>([8192]))
        .output("kept", Array::zeros::<f32>([8193]))
        .compare("kept", Compare::new().unordered().up_to("kept.count"))
        .reference(compact("reference", 64, "0.0"))
        .run(&[
            compact("narrow", 4, "0.0"),
            compact("wide", 256, "0.0"),
            compact("picky", 64, "0.01"),
        ])
        .unwrap();
    assert_eq!(passed(&report), ["narrow", "wide"]);
}

#[test]
fn only_the_chosen_part_has_to_be_right_or_written() {
    let profiler = profiler();
    let only = |name, test| candidate(name, &format!("if {test} {{ y[i] = 2.0 * x[i]; }}"));
    let report = (doubling(&profiler).compare("y", Compare::new().part(10..20)))
        .run(&[only("part", "i >= 10u && i < 20u"), only("short", "i < 19u")])
        .unwrap();
    assert_eq!((passed(&report), &*wrong(&report, "short").worst_place), (vec!["part"], "y[19]"));
}

#[test]
fn a_closure_can_be_the_judge_with_or_without_a_reference() {
    let profiler = profiler();
    let tuner = || hasty(&profiler).output("y", Array::unfilled::<f32>([N]));
    let fill = |name, value| candidate(name, &format!("if i < n {{ y[i] = {value}; }}"));
    let all = [fill("rising", "f32(i)"), fill("falling", "f32(99u - i)"), fill("flat", "1.0")];

    let sorted = tuner().compare_with("y", |found, _| match found.get::<f32>("y") {
        Some(y) if y.is_sorted() => Ok(()),
        _ => Err("it is not sorted".to_owned()),
    });
    let report = sorted.run(&all).unwrap();
    assert_eq!((passed(&report), report.winner().is_some()), (vec!["flat", "rising"], true));
    assert_eq!(rejection(&report, "falling").to_string(), "is wrong in `y`: it is not sorted");

    let same_sum =
        tuner().reference(fill("reference", "49.5")).compare_with("y", |found, expected| {
            let [found, expected] =
                [found, expected].map(|o| o.get::<f32>("y").unwrap().iter().sum::<f32>());
            assert!(found == expected, "the sum is {found}");
            Ok(())
        });
    let report = same_sum.run(&all).unwrap();
    assert_eq!(passed(&report), ["falling", "rising"]);
    assert!(rejection(&report, "flat").to_string().ends_with("the sum is 100"), "{report}");
}

#[test]
fn a_rule_that_cannot_apply_is_an_error() {
    let profiler = profiler();
    for (output, rule, words) in [
        ("x", Compare::new(), "the outputs are `y`"),
        ("y", Compare::new().absolute(-1.0), "absolute tolerance of `y`"),
        ("y", Compare::new().part(5..5), "is empty"),
        ("y", Compare::new().part(0..101), "the 100 elements"),
        ("y", Compare::new().up_to("count"), "`up_to` names `count`"),
        ("y", Compare::new().up_to("y[0]"), "no integer"),
    ] {
        let error =
            doubling(&profiler).compare(output, rule).run(&[candidate("a", DOUBLE)]).unwrap_err();
        assert!(error.kind() == ErrorKind::Usage && error.to_string().contains(words), "{error}");
    }
}

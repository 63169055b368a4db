//! The counts that every invocation contributes to.

use wgpu::ShaderSource;

use super::rig::{REQUEST, Rig, kernel};
use crate::shader::count::{Decoder, Request, rewrite};
use crate::shader::source::Shader;
use crate::shader::work;
use crate::timeline::Metric::*;
use crate::timeline::counts::Doubt;

#[test]
fn a_matrix_product_has_its_closed_form() {
    let body = "var sum = 0.0;
        for (var k = 0u; k < N; k++) {
            let a = bitcast<f32>(input[id.y * N + k]);
            sum += a * bitcast<f32>(input[k * N + i]);
        }
        output[id.y * N + i] = bitcast<u32>(sum);";
    let outcome = Rig::new().run(kernel("const N = 48u;", "8, 8", body), &[], &[[6, 6, 1]]);
    let (cells, rounds) = (48 * 48, 48 * 48 * 48);
    assert_eq!(outcome.line("fn main").get(Invocations), Some(cells));
    assert_eq!(outcome.total(Flops), 2 * rounds);
    assert_eq!(outcome.line("sum +=").get(Flops), Some(2 * rounds));
    assert_eq!(outcome.line("for (").get(IntegerOps), Some(2 * rounds + cells));
    assert_eq!(outcome.total(IntegerOps), 6 * rounds + 3 * cells);
    let bindings = outcome.counts.bindings.iter().map(|b| (&*b.name, b.binding, b.read, b.written));
    assert_eq!(
        bindings.collect::<Vec<_>>(),
        [("input", 0, 8 * rounds, 0), ("output", 1, 0, 4 * cells)]
    );
    assert_eq!(outcome.counts.doubt, None);
    assert!(!outcome.decoder.may_vary());

    let by_line: f64 = outcome.counts.lines.iter().map(|line| work::of(&line.1)).sum();
    assert!((by_line / work::of(&outcome.counts.totals) - 1.0).abs() < 1e-12);
}

#[test]
fn vectors_matrices_and_built_in_functions_count_their_components() {
    let body = "let v = vec4f(bitcast<f32>(i));
        let m = mat4x4f(v, v, v, v);
        let a = m * v;
        let b = m * m;
        let c = dot(a.xyz, b[0].xyz);
        let d = sqrt(v.xy) / 3.0;
        let e = i / (lane + 1u);
        let f = fma(c, d.x, SCALE * 2.0);
        output[i] = e + u32(f > 0.0);";
    let source = kernel("override SCALE = 2.0;", "64", body);
    let outcome = Rig::new().run(source, &[], &[[1, 1, 1]]);
    let each = |line, metric| outcome.line(line).get(metric).unwrap_or(0) / 64;
    let flops = ["let a", "let b", "let c", "let d", "let f"].map(|line| each(line, Flops));
    assert_eq!(flops, [28, 112, 5, 4, 2]);
    assert_eq!(
        [each("let d", SlowOps), each("let e", SlowOps), each("let e", IntegerOps)],
        [2, 1, 2]
    );
}

#[test]
fn barriers_atomics_and_workgroup_memory_are_counted() {
    let items = "var<workgroup> sums: array<u32, 64>; var<workgroup> total: atomic<u32>;
        fn fold(lane: u32, half: u32) {
            if lane < half { sums[lane] += sums[lane + half]; }
            workgroupBarrier();
        }";
    let body = "sums[lane] = input[i];
        workgroupBarrier();
        for (var half = 32u; half > 0u; half /= 2u) { fold(lane, half); }
        atomicAdd(&total, 1u);
        output[i] = workgroupUniformLoad(&sums[0]);";
    let outcome = Rig::new().run(kernel(items, "64", body), &[], &[[3, 1, 1]]);
    assert_eq!(outcome.output[0], 63 * 32);
    assert_eq!(outcome.total(Barriers), 3 * 64 * (1 + 6 + 2));
    assert_eq!((outcome.total(Atomics), outcome.total(StorageAtomics)), (3 * 64, 0));
    assert_eq!(outcome.total(WorkgroupRead), 3 * 4 * (2 * 63 + 64 + 64));
    assert_eq!(outcome.total(WorkgroupWritten), 3 * 4 * (64 + 63 + 64));
}

#[test]
fn a_struct_that_is_loaded_for_some_members_counts_as_those() {
    let source = "struct Body { place: vec4u, speed: vec4u, mass: u32 }
        @group(0) @binding(0) var<storage> bodies: array<Body>;
        @group(0) @binding(1) var<storage, read_write> output: array<Body>;
        @compute @workgroup_size(32) fn main(@builtin(global_invocation_id) id: vec3u) {
            let some = bodies[id.x];
            let all = bodies[id.x + 32u];
            output[id.x] = all;
            output[id.x].mass = some.mass + some.speed.y + some.mass + all.mass;
        }";
    let outcome = Rig::new().run(ShaderSource::Wgsl(source.into()), &[], &[[1, 1, 1]]);
    assert_eq!(outcome.line("let some").get(StorageRead), Some(32 * 8));
    assert_eq!(outcome.line("let all").get(StorageRead), Some(32 * 48));
}

#[test]
fn overrides_set_the_workgroup_size_and_the_rounds() {
    let items = "override SIZE1 = 8u; @id(7) override rounds: u32; override unused = 1u;
        var<workgroup> scratch: array<u32, SIZE1 * 2>;";
    let body = "for (var k = 0u; k < rounds; k++) { scratch[lane * 2u] += k; }
        output[i] = scratch[lane * 2u];";
    let constants = [("SIZE1", 48.0), ("7", 5.0), ("unused", 2.0)];
    let outcome = Rig::new().run(kernel(items, "SIZE1 * 2 / 2", body), &constants, &[[2, 1, 1]]);
    assert_eq!(outcome.total(Invocations), 96);
    assert_eq!(outcome.total(WorkgroupWritten), 96 * 5 * 4);
    assert_eq!(outcome.total(Issued) * 24, outcome.total(ActiveLanes));
}

#[test]
fn work_follows_a_few_more_rounds_in_any_one_workgroup() {
    let rig = Rig::new();
    let items = "override slow: u32; override extra: u32;";
    let body = "var x = i;
        let rounds = 200u + select(0u, extra, i / 64u == slow);
        for (var k = 0u; k < rounds; k++) { x = x * 3u + input[i]; }
        output[i] = x;";
    let work = |slow: f64, extra: f64| {
        let constants = [("slow", slow), ("extra", extra)];
        let outcome =
            rig.count(&kernel(items, "64", body), &constants, &[[40, 1, 1]], Decoder::size);
        work::of(&outcome.counts.totals)
    };
    // Workgroup 0 is always in the sample, and workgroup 1 is not in this one.
    let (before, sampled, unsampled) = (work(0.0, 0.0), work(0.0, 1.0), work(1.0, 1.0));
    assert!(sampled > before);
    assert_eq!(sampled, unsampled);
    assert!(((work(1.0, 40.0) - before) / (unsampled - before) - 40.0).abs() < 1e-6);
}

#[test]
fn dispatches_add_up_and_counters_carry_beyond_32_bits() {
    let source = kernel("", "64", "if lane == 3u { output[i] = i + 1u; }");
    let rig = Rig::new();
    let outcome = rig.run(source, &[], &[[5, 1, 1], [2, 1, 1]]);
    assert_eq!((outcome.total(Invocations), outcome.total(StorageWritten)), (7 * 64, 7 * 4));

    let rewritten = rewrite(&outcome.shader, &REQUEST).unwrap();
    let mut words = vec![0; rewritten.decoder.size() as usize / 4];
    words[rewritten.decoder.layout.shard_start(0) as usize] = u32::MAX;
    let counters = rig.buffer(bytemuck::cast_slice(&words));
    let source = ShaderSource::Naga(std::borrow::Cow::Owned(rewritten.module));
    rig.dispatch(source, &[], &[[5, 1, 1]], Some(&counters));
    let counts = rewritten.decoder.decode(&rig.read(&counters));
    assert_eq!(counts.totals.get(Invocations), Some(u64::from(u32::MAX) + 5 * 64));
}

#[test]
fn a_loop_that_the_driver_cuts_short_is_reported() {
    let rig = Rig::new();
    // Even and odd lanes take turns, so no lane has as many rounds as they have together.
    let body = "var done = 0u;
        for (var turn = 0u; turn < 2u; turn++) {
            for (var k = 0u; k < select(0u, rounds, lane % 2u == turn); k++) { done += input[1]; }
        }
        output[i] = done;";
    for rounds in [30_000, 40_000] {
        let source = kernel("override rounds: u32;", "2", body);
        let outcome = rig.count(&source, &[("rounds", rounds.into())], &[[1, 1, 1]], Decoder::size);
        let was_cut = outcome.output[..2] != [rounds; 2];
        assert_eq!(outcome.counts.doubt, was_cut.then_some(Doubt::LoopCap), "{rounds}");
    }
}

#[test]
fn a_loop_that_polls_an_atomic_may_vary() {
    let items = "@group(0) @binding(2) var<storage, read_write> flag: atomic<u32>;
        var<workgroup> near: atomic<u32>;
        fn is_set() -> bool { return atomicLoad(&flag) > 0u; }";
    let may_vary = |body| {
        let shader = Shader::read(&kernel(items, "64", body), "test").unwrap();
        rewrite(&shader, &REQUEST).unwrap().decoder.may_vary()
    };
    assert!(may_vary("while !is_set() {}"));
    assert!(may_vary("while !atomicCompareExchangeWeak(&near, 0u, 1u).exchanged {}"));
    assert!(!may_vary("for (var k = 0; k < 4; k++) { output[k] = atomicLoad(&near); }"));
    assert!(!may_vary("_ = is_set(); for (var k = 0; k < 4; k++) { atomicAdd(&flag, 1u); }"));
}

#[test]
fn what_cannot_be_counted_has_a_reason() {
    let reason = |source: &str, request: Request<'_>| {
        let shader = Shader::read(&ShaderSource::Wgsl(source.into()), "test");
        shader.and_then(|shader| rewrite(&shader, &request)).unwrap_err()
    };
    let two = "@compute @workgroup_size(1) fn a() {} @compute @workgroup_size(1) fn b() {}";
    assert!(reason("fn (", REQUEST).starts_with("the shader does not parse"));
    assert!(reason(two, REQUEST).contains("several compute entry points"));
    assert!(reason(two, Request { entry_point: Some("c"), ..REQUEST }).contains("named `c`"));
    let unset = "override n: u32; @compute @workgroup_size(n) fn main() {}";
    assert!(reason(unset, REQUEST).contains("overrides"));
    let rays = "enable wgpu_ray_query; @compute @workgroup_size(1)
        fn main() { var query: ray_query; rayQueryProceed(&query); }";
    assert!(reason(rays, REQUEST).contains("ray query"));
}

#[test]
fn any_bytes_decode_without_a_panic() {
    let body = "for (var k = 0u; k < i; k++) { switch k { case 1u: { output[k] = input[i]; } default: {} } }";
    let decoder =
        rewrite(&Shader::read(&kernel("", "64", body), "test").unwrap(), &REQUEST).unwrap().decoder;
    let mut random = fastrand::Rng::with_seed(1);
    let noise = (0..decoder.size()).map(|_| random.u8(..)).collect();
    for bytes in [noise, vec![0xff; decoder.size() as usize]] {
        assert_eq!(decoder.decode(&bytes).doubt, Some(Doubt::LoopCap));
    }
    assert!(matches!(decoder.decode(&[0; 7]).doubt, Some(Doubt::NotCounted(_))));
}

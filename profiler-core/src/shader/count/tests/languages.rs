//! One kernel in each language that wgpu takes.

use std::borrow::Cow;

use wgpu::ShaderSource;

use super::rig::{BUFFERS, Outcome, Rig};
use crate::shader::source::Shader;
use crate::timeline::Metric::*;

const WGSL: &str = "
    fn mix_in(x: u32) -> u32 { return x ^ 77u; }
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
        var sum = 0.0;
        for (var k = 0u; k < 10u; k++) { sum += f32(mix_in(input[id.x + k])); }
        output[id.x * 8u] = bitcast<u32>(sum);
    }";

const GLSL: &str = "#version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) readonly buffer Source { uint source[]; };
    layout(binding = 1) buffer Target { uint target[]; };
    uint mix_in(uint x) { return x ^ KEY; }
    void main() {
        float sum = 0.0;
        for (uint k = 0u; k < 10u; k++) {
            uint x = source[gl_GlobalInvocationID.x + k];
            sum += float(mix_in(x));
        }
        target[gl_GlobalInvocationID.x * 8u] = uint(sum);
    }";

fn wgsl(text: &str) -> Shader {
    Shader::read(&ShaderSource::Wgsl(format!("{BUFFERS}{text}").into()), "test").unwrap()
}

fn run_and_check(source: ShaderSource<'_>) -> Outcome {
    let outcome = Rig::new().run(source, &[], &[[16, 1, 1]]);
    let totals = [Invocations, Flops, StorageRead, StorageWritten].map(|m| outcome.total(m));
    assert_eq!(totals, [1024, 10_240, 40_960, 4096]);
    assert_eq!(outcome.line(" ^ ").get(IntegerOps), Some(10_240));
    assert!(outcome.counts.lines[0].0 > 0, "{:?}", outcome.counts.lines[0]);
    outcome
}

#[test]
fn glsl_is_counted_by_its_own_lines() {
    let (stage, defines) = (naga::ShaderStage::Compute, &[("KEY", "77u")]);
    let outcome = run_and_check(ShaderSource::Glsl { shader: GLSL.into(), stage, defines });
    assert_eq!(outcome.line("uint x = source").get(StorageRead), Some(40_960));
    assert_eq!(outcome.line("sum +=").get(Flops), Some(10_240));
    assert_eq!(outcome.line("= uint(sum)").get(Sectors), Some(1024));
    assert_eq!(outcome.counts.bindings[0].name, "Source");
}

#[test]
fn a_case_that_falls_through_counts_the_next_case_too() {
    let shader = "#version 450
        layout(local_size_x = 64) in;
        layout(binding = 1) buffer Target { float target[]; };
        void main() {
            float x = 1.0;
            switch (gl_LocalInvocationIndex % 4u) {
                case 0u: x *= 2.0;
                case 1u: x *= 3.0; break;
                default: x *= 5.0;
            }
            target[gl_GlobalInvocationID.x] = x;
        }";
    let stage = naga::ShaderStage::Compute;
    let source = ShaderSource::Glsl { shader: shader.into(), stage, defines: &[] };
    let outcome = Rig::new().run(source, &[], &[[1, 1, 1]]);
    let flops = ["2.0", "3.0", "5.0"].map(|line| outcome.line(line).get(Flops).unwrap());
    assert_eq!(flops, [16, 32, 32]);
    assert_eq!(outcome.line("3.0").get(Issued), Some(2));
    assert_eq!(outcome.line("= x;").get(StorageWritten), Some(256));
}

fn check_listing(outcome: &Outcome) {
    assert!(outcome.shader.text.is_generated && !outcome.shader.text.text.contains("gpu_profile"));
    assert_eq!(outcome.line("= input").get(StorageRead), Some(40_960));
    assert_eq!(outcome.line("] = v").get(Sectors), Some(1024));
    naga::front::wgsl::parse_str(&outcome.shader.text.text).unwrap();
}

#[test]
fn naga_ir_is_counted_by_the_lines_of_a_listing() {
    check_listing(&run_and_check(ShaderSource::Naga(Cow::Owned(wgsl(WGSL).module))));
}

// wgpu builds naga's SPIR-V writer only where it has Vulkan.
#[cfg(not(target_vendor = "apple"))]
#[test]
fn spir_v_is_counted_by_the_lines_of_a_listing() {
    let Shader { module, info, .. } = wgsl(WGSL);
    let flags = naga::back::spv::WriterFlags::DEBUG;
    let options =
        naga::back::spv::Options { flags, force_loop_bounding: false, ..Default::default() };
    let words = naga::back::spv::write_vec(&module, &info, &options, None).unwrap();
    check_listing(&run_and_check(ShaderSource::SpirV(words.into())));
}

#[test]
fn a_listing_survives_arithmetic_on_overrides() {
    let text = "override a = 2u; override b = a * 4u; var<private> c = b + 1u;
        var<workgroup> tile: array<u32, b * 2u>;
        @compute @workgroup_size(b * 2u) fn main() { tile[0] = c; output[0] = tile[0] ^ b; }";
    let outcome = Rig::new().run(ShaderSource::Naga(Cow::Owned(wgsl(text).module)), &[], &[[1; 3]]);
    assert_eq!(outcome.line(" ^ ").get(IntegerOps), Some(16));
}

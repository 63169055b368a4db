//! Compute pipelines of every kind.

use gpu_profile::Reason;
use gpu_profile::timeline::{Doubt, Metric};
use gpu_profile::wgpu::{self, ShaderSource, ShaderStages, naga};

use super::rig::*;
use crate::rig::{Gpu, adapter, best};

fn scaled(factor: f32) -> Vec<f32> {
    (0..ELEMENTS).map(|index| index as f32 * factor + 1.0).collect()
}

fn scale_layout(gpu: &Gpu) -> wgpu::BindGroupLayout {
    group_layout(gpu, ShaderStages::COMPUTE, &[true, false])
}

#[test]
fn each_language_is_counted() {
    const GLSL: &str = "#version 450
        layout(local_size_x = 64) in;
        layout(set = 0, binding = 0) readonly buffer Source { float source[]; };
        layout(set = 0, binding = 1) buffer Sink { float sink[]; };
        void main() { sink[gl_GlobalInvocationID.x] = source[gl_GlobalInvocationID.x] * FACTOR + 1.0; }";
    counting(|| {
        let module = naga::front::wgsl::parse_str(&SCALE.replace("override", "const")).unwrap();
        let mut validator = naga::valid::Validator::new(Default::default(), Default::default());
        let info = validator.validate(&module).unwrap();
        let words = naga::back::spv::write_vec(&module, &info, &Default::default(), None).unwrap();
        let (stage, defines) = (naga::ShaderStage::Compute, &[("FACTOR", "2.0")]);
        let sources = [
            ("wgsl", wgsl(SCALE)),
            ("glsl", ShaderSource::Glsl { shader: GLSL.into(), stage, defines }),
            ("spirv", ShaderSource::SpirV(words.into())),
            ("ir", ShaderSource::Naga(std::borrow::Cow::Owned(module))),
        ];
        let ((), timeline) = on_both(|gpu| {
            for (name, source) in sources.clone() {
                let scale = Scale::of(gpu, pipeline(gpu, name, source, None, &[]), 0);
                scale.run(gpu, 4);
                assert_eq!(floats(gpu, &scale.sink), scaled(2.0), "{name}");
            }
        });
        sources.iter().for_each(|(name, _)| assert_scaled(&timeline, name, 4));
        assert!(timeline.devices().all(|device| device.counting));
        assert!(timeline.spans().all(|span| span.not_measured() == Some(Reason::Counting)));
    });
}

#[test]
fn layouts_with_gaps_and_overrides_work_as_on_a_plain_device() {
    counting(|| {
        let ((), timeline) = on_both(|gpu| {
            let (text, two) = (SCALE.replace("group(0)", "group(2)"), scale_layout(gpu));
            let explicit = layout(gpu, &[None, None, Some(&two)], 0);
            for (name, layout) in [("automatic", None), ("explicit", Some(&explicit))] {
                let made = pipeline(gpu, name, wgsl(&text), layout, &[("FACTOR", 5.0)]);
                let scale = Scale::of(gpu, made, 2);
                gpu.run(|encoder| {
                    let mut pass = encoder.begin_compute_pass(&Default::default());
                    pass.set_pipeline(&scale.pipeline);
                    // The counters take one of these groups, whose layouts must still be empty.
                    for gap in [0, 1, 3] {
                        let empty = group(gpu, &scale.pipeline.get_bind_group_layout(gap), &[]);
                        pass.set_bind_group(gap, &empty, &[]);
                    }
                    pass.set_bind_group(2, &scale.group, &[]);
                    pass.dispatch_workgroups(4, 1, 1);
                });
                assert_eq!(floats(gpu, &scale.sink), scaled(5.0), "{name}");
            }
        });
        ["automatic", "explicit"].iter().for_each(|name| assert_scaled(&timeline, name, 4));
    });
}

#[test]
fn a_bind_group_stays_set_while_the_counters_of_another_pipeline_take_its_place() {
    counting(|| {
        let (sink, timeline) = on_both(|gpu| {
            let text = SCALE.replace("group(0)", "group(1)");
            let first = Scale::new(gpu);
            let second = Scale::of(gpu, pipeline(gpu, "second", wgsl(&text), None, &[]), 1);
            gpu.run(|encoder| {
                let mut pass = encoder.begin_compute_pass(&Default::default());
                pass.set_bind_group(0, &first.group, &[]);
                pass.set_bind_group(1, &second.group, &[]);
                for workgroups in [1, 4] {
                    for scale in [&first, &second] {
                        pass.set_pipeline(&scale.pipeline);
                        pass.dispatch_workgroups(workgroups, 1, 1);
                    }
                }
            });
            [floats(gpu, &first.sink), floats(gpu, &second.sink)]
        });
        assert_eq!(sink, [scaled(2.0), scaled(2.0)]);
        ["scale", "second"].iter().for_each(|name| assert_scaled(&timeline, name, 5));
    });
}

#[test]
fn immediates_last_as_long_as_on_a_plain_device() {
    counting(|| {
        let (sinks, timeline) = on_both(|gpu| {
            let text = SCALE.replace("override FACTOR = 2.0", "var<immediate> FACTOR: f32");
            let zero = scale_layout(gpu);
            let layouts = [(); 2].map(|()| layout(gpu, &[Some(&zero)], 4));
            let steps = [("a", 0), ("b", 0), ("c", 1)].map(|(name, index)| {
                Scale::of(gpu, pipeline(gpu, name, wgsl(&text), Some(&layouts[index]), &[]), 0)
            });
            gpu.run(|encoder| {
                let mut pass = encoder.begin_compute_pass(&Default::default());
                pass.set_pipeline(&steps[0].pipeline);
                pass.set_immediates(0, &3_f32.to_ne_bytes());
                // wgpu 30 refuses a dispatch whose immediates were zeroed.
                let steps = if cfg!(wgpu_30) { &steps[..2] } else { &steps[..] };
                steps.iter().for_each(|scale| scale.dispatch(&mut pass, 4));
            });
            steps.map(|scale| floats(gpu, &scale.sink))
        });
        assert_eq!(sinks[..2], [scaled(3.0), scaled(3.0)]);
        ["a", "b"].iter().for_each(|name| assert_scaled(&timeline, name, 4));
    });
}

#[test]
fn an_indirect_dispatch_is_counted_without_wgpus_own_check() {
    counting(|| {
        let (_, timeline) = on_both(|gpu| {
            let (scale, size) = (Scale::new(gpu), filled(gpu, &[3_u32, 1, 1]));
            gpu.run(|encoder| {
                let mut pass = encoder.begin_compute_pass(&Default::default());
                scale.dispatch(&mut pass, 1);
                pass.dispatch_workgroups_indirect(&size, 0);
            });
            floats(gpu, &scale.sink)
        });
        assert_scaled(&timeline, "scale", 4);
    });
}

/// Runs [`SCALE`] with `groups` bind groups, which hold `buffers` storage buffers in all.
fn run_crowded(gpu: &Gpu, groups: usize, buffers: usize) -> Vec<f32> {
    let mut sizes = vec![1; groups - 1];
    sizes[0] = buffers - groups;
    let others =
        sizes.iter().map(|&size| group_layout(gpu, ShaderStages::COMPUTE, &vec![true; size]));
    let layouts = Vec::from_iter([scale_layout(gpu)].into_iter().chain(others));
    let layout = layout(gpu, &Vec::from_iter(layouts.iter().map(Some)), 0);
    let scale = Scale::of(gpu, pipeline(gpu, "scale", wgsl(SCALE), Some(&layout), &[]), 0);
    let spare = filled(gpu, &[0_u32]);
    gpu.run(|encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for (index, size) in (1..).zip(sizes) {
            let group = group(gpu, &layouts[index as usize], &vec![&spare; size]);
            pass.set_bind_group(index, &group, &[]);
        }
        scale.dispatch(&mut pass, 4);
    });
    floats(gpu, &scale.sink)
}

#[test]
fn a_kernel_at_the_programs_limits_is_counted_and_those_limits_stay() {
    counting(|| {
        let (_, timeline) = on_both(|gpu| {
            let limits = gpu.device.limits();
            let (groups, buffers) =
                (limits.max_bind_groups, limits.max_storage_buffers_per_shader_stage);
            (run_crowded(gpu, groups as usize, buffers as usize), limits, gpu.device.features())
        });
        assert_scaled(&timeline, "scale", 4);
    });
}

#[test]
fn a_kernel_at_the_adapters_limits_runs_as_it_is_and_is_reported() {
    counting(|| {
        let (gpu, limits) = (Gpu::new(best(true)), adapter(true).limits());
        let (profiler, groups) = (gpu.attach(), limits.max_bind_groups as usize);
        assert_eq!(run_crowded(&gpu, groups, groups + 1), scaled(2.0));
        assert_not_counted(&profiler.collect().unwrap(), "scale", "no bind group for the counters");
    });
}

#[test]
fn mistakes_give_the_errors_of_a_plain_device() {
    counting(|| {
        let (errors, _) = on_both(|gpu| {
            let errors = gpu.keep_errors();
            let (scale, twin) = (Scale::new(gpu), Scale::new(gpu));
            let invalid = pipeline(gpu, "invalid", wgsl("fn main("), None, &[]);
            pipeline(gpu, "unknown", wgsl(SCALE), None, &[("UNKNOWN", 1.0)]);
            pipeline(gpu, "unfit", wgsl(SCALE), Some(&layout(gpu, &[], 0)), &[]);
            for (pipeline, group) in [
                (&invalid, Some(&scale.group)),
                (&scale.pipeline, None),
                (&scale.pipeline, Some(&twin.group)),
            ] {
                gpu.run(|encoder| {
                    let mut pass = encoder.begin_compute_pass(&Default::default());
                    pass.set_pipeline(pipeline);
                    pass.set_bind_group(0, group, &[]);
                    pass.dispatch_workgroups(1, 1, 1);
                });
            }
            errors.lock().unwrap().clone()
        });
        assert!(errors.len() >= 6, "{errors:#?}");
    });
}

#[test]
fn counts_have_their_lines_and_bindings() {
    counting(|| {
        let ((), timeline) = on_both(|gpu| {
            let scale = Scale::new(gpu);
            [1, 2].into_iter().for_each(|workgroups| scale.run(gpu, workgroups));
        });
        let counts = timeline.counts();
        let kernel = counts.kernel("scale").unwrap();
        assert_eq!((kernel.runs(), kernel.doubt(), kernel.source_name()), (2, None, "scale"));
        let line = kernel.lines().iter().find(|line| line.line() == 7).unwrap();
        assert_eq!(line.metrics().get(Metric::Flops), Some(2 * 3 * WIDTH));
        let bindings =
            kernel.bindings().iter().map(|it| (&*it.name, it.read, it.written, it.bound));
        let (moved, bound) = (4 * 3 * WIDTH, 2 * 4 * ELEMENTS);
        assert_eq!(
            Vec::from_iter(bindings),
            [("source", moved, 0, bound), ("sink", 0, moved, bound)]
        );
    });
}

#[test]
fn a_compare_exchange_loop_is_marked_as_varying() {
    const SUM: &str = "@group(0) @binding(0) var<storage, read_write> sum: atomic<u32>;
        @compute @workgroup_size(4) fn main() {
            loop {
                let old = atomicLoad(&sum);
                if atomicCompareExchangeWeak(&sum, old, old + 1).exchanged { break; }
            }
        }";
    counting(|| {
        let (sum, timeline) = on_both(|gpu| {
            let (pipeline, sink) = (pipeline(gpu, "sum", wgsl(SUM), None, &[]), filled(gpu, &[0]));
            let group = group(gpu, &pipeline.get_bind_group_layout(0), &[&sink]);
            let sum = Scale { pipeline, group, sink };
            sum.run(gpu, 3);
            gpu.read(&sum.sink)
        });
        assert_eq!(sum, 12_u32.to_ne_bytes());
        assert_eq!(timeline.counts().kernel("sum").unwrap().doubt(), Some(&Doubt::Varies));
    });
}

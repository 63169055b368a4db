//! Kernels: their names, their counts, and when each has a time.

use gpu_profile::wgpu::{self, BufferUsages as Usage, CommandEncoder, ComputePass};
use gpu_profile::{Settings, SpanKind, gpu_profile};

use super::record;
use crate::rig::{self, Gpu, each_watched, labelled, shape_with_kernels};

fn mixed(encoder: &mut CommandEncoder, light: &Gpu, heavy: &Gpu) {
    let mut pass = encoder.begin_compute_pass(&labelled("p"));
    light.dispatch(&mut pass);
    heavy.dispatch_groups(&mut pass, 20_000);
    light.dispatch_groups(&mut pass, 2);
}

#[test]
fn a_pass_of_one_kernel_gives_it_its_time() {
    each_watched(|gpu| {
        let timeline = record(gpu, Settings::new(), |encoder| {
            let mut pass = encoder.begin_compute_pass(&labelled("p"));
            [2, 3].into_iter().for_each(|groups| gpu.dispatch_groups(&mut pass, groups));
        });
        assert_eq!(shape_with_kernels(&timeline), "[p](<count*2>)");
        let summary = timeline.summary();
        let row = summary.kernel("count").unwrap();
        assert_eq!((row.calls(), row.workgroups(), row.total()), (2, Some(5), summary.busy()));
    });
}

#[test]
fn a_mixed_pass_counts_its_kernels_and_times_them_on_request() {
    each_watched(|gpu| {
        let (light, heavy) = (gpu.kernel("light"), gpu.kernel("heavy"));
        let timeline = record(gpu, Settings::new(), |encoder| mixed(encoder, &light, &heavy));
        assert_eq!(shape_with_kernels(&timeline), "[p](<light*2>!mixed-pass <heavy*1>!mixed-pass)");
        assert!(timeline.summary().to_string().contains("GPU_PROFILE_KERNELS"));

        let timeline = record(gpu, Settings::new().kernels(true), |encoder| {
            (0..3).for_each(|_| mixed(encoder, &light, &heavy));
        });
        assert_eq!(
            shape_with_kernels(&timeline),
            ["[p](<light*1> <heavy*1> <light*1>)"; 3].join(" ")
        );
        let summary = timeline.summary();
        let [light, heavy] = ["light", "heavy"].map(|name| summary.kernel(name).unwrap());
        assert!(heavy.min().unwrap() > light.min().unwrap() * 5, "{summary}");
        assert_eq!((light.workgroups(), gpu.dispatches()), (Some(9), 12));
        assert!(timeline.roots().next().unwrap().device().stamp_cost.is_some());
    });
}

#[test]
fn passes_only_keeps_dispatches_from_being_stamped() {
    #[gpu_profile(passes_only)]
    fn calm(encoder: &mut CommandEncoder, gpu: &Gpu) {
        mixed(encoder, gpu, &gpu.kernel("other"));
    }
    each_watched(|gpu| {
        let timeline = record(gpu, Settings::new().kernels(true), |encoder| calm(encoder, gpu));
        assert_eq!(
            shape_with_kernels(&timeline),
            "calm([p](<count*2>!passes-only <other*1>!passes-only))"
        );
    });
}

#[test]
fn an_indirect_dispatch_is_counted_without_a_size() {
    each_watched(|gpu| {
        let size = rig::buffer(&gpu.device, 12, Usage::INDIRECT | Usage::COPY_DST);
        gpu.queue.write_buffer(&size, 0, bytemuck::bytes_of(&[3_u32, 1, 1]));
        let timeline = record(gpu, Settings::new(), |encoder| {
            let mut pass = encoder.begin_compute_pass(&labelled("p"));
            gpu.bind(&mut pass);
            pass.dispatch_workgroups_indirect(&size, 0);
        });
        let summary = timeline.summary();
        let row = summary.kernel("count").unwrap();
        assert_eq!((row.calls(), row.indirect(), row.workgroups()), (1, 1, None));
        assert!(row.total().is_some() && gpu.dispatches() == 1);
    });
}

#[test]
fn with_kernels_an_indirect_dispatch_has_its_real_size() {
    each_watched(|gpu| {
        let sizes = rig::buffer(&gpu.device, 36, Usage::INDIRECT | Usage::COPY_DST);
        gpu.queue.write_buffer(&sizes, 0, bytemuck::bytes_of(&[3_u32, 2, 5, 0, 1, 1, 7, 1, 1]));
        let timeline = record(gpu, Settings::new().kernels(true), |encoder| {
            let mut pass = encoder.begin_compute_pass(&labelled("p"));
            gpu.bind(&mut pass);
            pass.dispatch_workgroups_indirect(&sizes, 0);
            pass.dispatch_workgroups(4, 1, 1);
            pass.dispatch_workgroups_indirect(&sizes, 12);
            pass.dispatch_workgroups_indirect(&sizes, 24);
        });
        let summary = timeline.summary();
        let row = summary.kernel("count").unwrap();
        assert_eq!((row.calls(), row.indirect(), row.workgroups()), (4, 3, Some(30 + 4 + 7)));
        assert_eq!(gpu.dispatches(), 2 * 5 + 1 + 1, "each counts once for each y and z");
    });
}

#[test]
fn a_call_inside_a_pass_gets_its_dispatches() {
    #[gpu_profile]
    fn inside(pass: &mut ComputePass<'_>, gpu: &Gpu) {
        pass.push_debug_group("group");
        gpu.dispatch(pass);
        pass.pop_debug_group();
    }
    #[gpu_profile]
    fn opens(encoder: &mut CommandEncoder, gpu: &Gpu) {
        let mut pass = encoder.begin_compute_pass(&labelled("p"));
        gpu.dispatch(&mut pass);
        inside(&mut pass, gpu);
        gpu.dispatch(&mut pass);
    }
    each_watched(|gpu| {
        // Without timestamps inside passes, only splitting can do it.
        let timeline =
            record(gpu, Settings::new().kernels(!gpu.kind.full), |encoder| opens(encoder, gpu));
        assert_eq!(
            shape_with_kernels(&timeline),
            "opens([p](<count*1> inside(#group(<count*1>)) <count*1>))"
        );
        let [opens, inside] =
            ["opens", "inside"].map(|name| timeline.functions(name).next().unwrap());
        assert_eq!(opens.self_time().unwrap() + inside.busy().unwrap(), opens.busy().unwrap());
    });
}

#[test]
fn a_kernel_without_a_label_goes_by_its_shader_and_entry_point() {
    each_watched(|gpu| {
        let pipeline = |label, size: u32| {
            let source = format!("@compute @workgroup_size({size}) fn run() {{}}");
            let source = wgpu::ShaderSource::Wgsl(source.into());
            gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: None,
                layout: None,
                module: &gpu
                    .device
                    .create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            })
        };
        let pipelines =
            [pipeline(Some("blur"), 1), pipeline(None, 1), pipeline(None, 2), pipeline(None, 1)];
        let timeline = record(gpu, Settings::new(), |encoder| {
            for pipeline in &pipelines {
                let mut pass = encoder.begin_compute_pass(&Default::default());
                pass.set_pipeline(pipeline);
                pass.dispatch_workgroups(1, 1, 1);
            }
        });
        let kernels = timeline.spans().filter(|span| span.kind() == SpanKind::Kernel);
        assert_eq!(
            Vec::from_iter(kernels.map(|span| span.name())),
            ["blur::run", "run", "run #2", "run"]
        );
    });
}

#[test]
fn a_pass_that_counts_invocations_can_be_split_for_a_callee() {
    #[gpu_profile(passes_only)]
    fn untimed(pass: &mut wgpu::ComputePass<'_>, gpu: &Gpu) {
        gpu.dispatch(pass);
    }
    each_watched(|gpu| {
        let errors = gpu.keep_errors();
        let profiler = gpu.attach_with(Settings::new().kernels(true).shader_invocations(true));
        gpu.run(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            gpu.dispatch(&mut pass);
            untimed(&mut pass, gpu);
        });
        let timeline = profiler.collect().unwrap();
        assert_eq!((gpu.dispatches(), errors.lock().unwrap().len()), (2, 0));
        assert!(timeline.roots().all(|pass| pass.busy().is_some()));
    });
}

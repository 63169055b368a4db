//! Taking snapshots changes no result, adds and hides no error, and keeps nothing alive.

use gpu_profile::Settings;
use gpu_profile::wgpu::{self, BindingResource, BufferUsages as Usage};
use gpu_profile::wgpu::{TextureFormat as Format, TextureUsages};

use super::replay::texels;
use super::scene::Scene;
use super::{Studio, filled, group, open, patterned, pipeline, plane, run_once, words};
use crate::rig::{Gpu, buffer, each_watched, labelled, shape_with_kernels};

/// What `work` returns and the errors that it raises, which must be the same with every kernel saved.
#[track_caller]
fn same_with_snapshots<T: PartialEq + std::fmt::Debug>(
    work: impl Fn(&Gpu) -> T,
) -> (Studio, Vec<String>) {
    let run = |gpu: &Gpu| {
        let errors = gpu.keep_errors();
        let result = work(gpu);
        gpu.wait();
        (result, errors.lock().unwrap().clone())
    };
    let studio = Studio::new("*@1, *@2, *@3");
    let (expected, found) = (run(&open(false)), run(&studio.gpu));
    assert_eq!(found, expected);
    (studio, found.1)
}

#[test]
fn the_results_are_the_same_bit_for_bit() {
    let (studio, errors) = same_with_snapshots(|gpu| {
        let scene = Scene::new(gpu);
        scene.run(gpu);
        let wgsl = "
            @group(0) @binding(0) var<storage> pool: array<u32, 1024>;
            @group(0) @binding(1) var<storage, read_write> copy: array<u32, 1024>;
            @compute @workgroup_size(1) fn main() { for (var i = 0; i < 1024; i++) { copy[i] = pool[i]; } }";
        run_once(gpu, wgsl, [scene.pool.as_entire_binding(), gpu.scratch.as_entire_binding()]);
        (gpu.read(&gpu.scratch), scene.pool.usage())
    });
    assert_eq!((studio.all().len(), errors), (4, vec![]));
}

#[test]
fn textures_take_every_command_and_show_their_own_usage() {
    let (_, errors) = same_with_snapshots(|gpu| {
        let usage =
            TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_SRC | TextureUsages::COPY_DST;
        let descriptor = plane(Format::Rgba8Unorm, [64, 2, 1], usage);
        let (first, second) =
            (patterned(gpu, &descriptor, 512).0, gpu.device.create_texture(&descriptor));
        let unreadable = gpu.device.create_texture(&plane(
            Format::R8Unorm,
            [1; 3],
            TextureUsages::TEXTURE_BINDING,
        ));
        let buffer = &filled(gpu, &[7; 64], Usage::COPY_SRC);
        gpu.run(|encoder| {
            let transition = wgpu::TextureTransition {
                texture: &first,
                selector: None,
                state: wgpu::TextureUses::COPY_SRC,
            };
            encoder.transition_resources(std::iter::empty(), [transition].into_iter());
            encoder.copy_texture_to_texture(
                first.as_image_copy(),
                second.as_image_copy(),
                first.size(),
            );
            let row = wgpu::TexelCopyBufferInfo { buffer, layout: Default::default() };
            encoder.copy_buffer_to_texture(
                row,
                second.as_image_copy(),
                wgpu::Extent3d { width: 64, ..Default::default() },
            );
        });
        // The device lacks the feature for this, and must say so.
        gpu.run(|encoder| encoder.clear_texture(&second, &Default::default()));
        (texels(gpu, &second), unreadable.usage(), unreadable.size())
    });
    assert!(errors[0].contains("CLEAR_TEXTURE"), "{errors:?}");
}

#[test]
fn a_copy_from_what_lacks_copy_src_is_still_an_error() {
    let (_, errors) = same_with_snapshots(|gpu| {
        let usage = TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST;
        let [texture, other] =
            [(); 2].map(|()| gpu.device.create_texture(&plane(Format::R32Uint, [1; 3], usage)));
        let (from, size) = (texture.as_image_copy(), texture.size());
        let to = wgpu::TexelCopyBufferInfo { buffer: &gpu.scratch, layout: Default::default() };
        let storage = filled(gpu, &[1], Usage::STORAGE);
        let copies: [&dyn Fn(&mut wgpu::CommandEncoder); 3] = [
            &|encoder| encoder.copy_texture_to_buffer(from, to, size),
            &|encoder| encoder.copy_texture_to_texture(from, other.as_image_copy(), size),
            &|encoder| encoder.copy_buffer_to_buffer(&storage, 0, &gpu.scratch, 0, 4),
        ];
        for copy in copies {
            let mut encoder = gpu.encoder();
            copy(&mut encoder);
            drop(encoder.finish());
        }
        drop(gpu.device.create_texture(&plane(Format::R32Uint, [0; 3], usage)));
    });
    assert_eq!(
        (errors.iter().filter(|error| error.contains("COPY_SRC")).count(), errors.len()),
        (3, 4)
    );
}

#[test]
fn a_wrong_dispatch_gets_its_own_error_and_the_next_is_saved() {
    let (studio, errors) = same_with_snapshots(|gpu| {
        let gpu = gpu.kernel("k");
        let mut encoder = gpu.encoder();
        let mut pass = encoder.begin_compute_pass(&labelled("wrong"));
        gpu.bind(&mut pass);
        pass.dispatch_workgroups_indirect(&gpu.scratch, 0);
        drop(pass);
        drop(encoder.finish());
        gpu.run(|encoder| gpu.library(encoder));
        gpu.dispatches()
    });
    assert_eq!(errors.len(), 1);
    let (snapshots, refusals) = studio.outcomes();
    assert_eq!(Vec::from_iter(snapshots.iter().map(|snapshot| snapshot.dispatch)), [2]);
    assert!(refusals.len() == 1 && refusals[0].contains("wgpu finds an error"), "{refusals:?}");
}

#[test]
fn work_that_never_ran_gives_no_file() {
    let studio = Studio::new("dropped, rejected");
    let [dropped, rejected] = ["dropped", "rejected"].map(|name| studio.gpu.kernel(name));
    dropped.library(&mut dropped.encoder());
    assert!(studio.refusal().contains("dropped without being submitted"));
    rejected.rejected(|encoder| rejected.library(encoder));
    assert!(studio.refusal().contains("rejected its submission"));
    assert_eq!(std::fs::read_dir(studio.folder.path()).unwrap().count(), 0);

    for gpu in [dropped, rejected] {
        gpu.run(|encoder| gpu.library(encoder));
        assert_eq!(studio.only().dispatch, 2);
    }
}

#[test]
fn the_programs_own_queries_still_cover_its_whole_pass() {
    let studio = Studio::new("k");
    let gpu = studio.gpu.kernel("k");
    let has_statistics = gpu.device.features().contains(wgpu::Features::PIPELINE_STATISTICS_QUERY);
    let set =
        |ty| gpu.device.create_query_set(&wgpu::QuerySetDescriptor { label: None, ty, count: 2 });
    let query_set = &set(wgpu::QueryType::Timestamp);
    let invocations = wgpu::QueryType::PipelineStatistics(
        wgpu::PipelineStatisticsTypes::COMPUTE_SHADER_INVOCATIONS,
    );
    let statistics = has_statistics.then(|| set(invocations));
    let results = buffer(&gpu.device, 512, Usage::QUERY_RESOLVE | Usage::COPY_SRC);
    gpu.run(|encoder| {
        let (beginning_of_pass_write_index, end_of_pass_write_index) = (Some(0), Some(1));
        let writes = wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index,
            end_of_pass_write_index,
        };
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: None,
            timestamp_writes: Some(writes),
        });
        if let Some(statistics) = &statistics {
            pass.begin_pipeline_statistics_query(statistics, 0);
            gpu.dispatch_groups(&mut pass, 2);
            pass.end_pipeline_statistics_query();
        }
        gpu.dispatch_groups(&mut pass, 8000);
    });
    gpu.wait();
    gpu.run(|encoder| {
        encoder.resolve_query_set(query_set, 0..2, &results, 0);
        statistics.iter().for_each(|set| encoder.resolve_query_set(set, 0..1, &results, 256));
    });
    let results: Vec<u64> = bytemuck::pod_collect_to_vec(&gpu.read(&results));
    let (snapshots, refusals) = studio.outcomes();
    assert_eq!(snapshots[0].workgroups, [8000, 1, 1]);
    assert_eq!((refusals.len(), results[32]), if has_statistics { (1, 128) } else { (0, 0) });
    let of_pass = (results[1] - results[0]) as f64 * f64::from(gpu.queue.get_timestamp_period());
    assert!(of_pass >= snapshots[0].time.unwrap_or_default().as_nanos() as f64);
}

#[test]
fn the_split_pass_has_no_time_and_other_passes_keep_theirs() {
    each_watched(|gpu| {
        for kernels in [false, true] {
            let settings =
                Settings::new().kernels(kernels).shader_invocations(true).snapshot("k@2");
            let studio = Studio::with(gpu.clone(), settings);
            let gpu = gpu.kernel("k");
            gpu.run(|encoder| {
                for label in ["before", "split", "after"] {
                    gpu.dispatch(&mut encoder.begin_compute_pass(&labelled(label)));
                }
            });
            let shape = shape_with_kernels(&studio.profiler.collect().unwrap());
            assert_eq!(shape, "[before](<k*1>) [split]!snapshot(<k*1>!snapshot) [after](<k*1>)");
            assert_eq!(words(studio.only().buffers[0].contents.after())[0], 2);
            assert_eq!(gpu.dispatches(), 3);
        }
    });
}

#[test]
fn no_resource_outlives_its_bind_group() {
    for settings in [Settings::new(), Settings::new().snapshot("*")] {
        let studio = Studio::with(open(true), settings);
        let gpu = &studio.gpu;
        let held = || {
            gpu.run(|_| ());
            studio.profiler.collect().unwrap();
            let report = gpu
                .device
                .generate_allocator_report()
                .expect("the backend has no allocator report");
            report.allocations.iter().filter(|it| it.size >= 1 << 20).count()
        };
        let pipeline = pipeline(
            gpu,
            "k",
            "@group(0) @binding(0) var<storage, read_write> value: u32;
             @group(0) @binding(1) var image: texture_2d<u32>;
             @compute @workgroup_size(1) fn main() { value = textureDimensions(image).x; }",
        );
        let before = held();
        let value = buffer(&gpu.device, 1 << 20, Usage::STORAGE);
        let image = gpu.device.create_texture(&plane(
            Format::R32Uint,
            [512, 512, 1],
            TextureUsages::TEXTURE_BINDING,
        ));
        let view = image.create_view(&Default::default());
        let group = group(
            gpu,
            &pipeline.get_bind_group_layout(0),
            [value.as_entire_binding(), BindingResource::TextureView(&view)],
        );
        drop((value, image, view));
        gpu.run(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(1, 1, 1);
        });
        held();
        assert_eq!(held(), before + 2);
        drop(group);
        assert_eq!(held(), before);
    }
}

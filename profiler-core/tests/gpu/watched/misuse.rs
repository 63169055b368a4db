//! A mappable buffer where none belongs gives wgpu's own error, although it is wrapped.

use gpu_profile::wgpu::{self, BufferUsages as Usage};

use crate::rig::{self, Gpu, each_source};

fn assert_same_errors(misuse: impl Fn(&Gpu, &wgpu::Buffer)) {
    let mut seen = Vec::new();
    each_source(|gpu| {
        let (errors, profiler) = (gpu.keep_errors(), gpu.attach());
        misuse(gpu, &rig::buffer(&gpu.device, 256, Usage::MAP_WRITE | Usage::COPY_SRC));
        profiler.collect().unwrap();
        seen.push(errors.lock().unwrap().clone());
    });
    assert!(!seen[1].is_empty());
    assert_eq!(seen[0], seen[1]);
}

#[test]
fn in_a_bind_group() {
    assert_same_errors(|gpu, staging| drop(rig::kernel(&gpu.device, staging, "k")));
}

#[test]
fn in_a_pass() {
    assert_same_errors(|gpu, staging| {
        gpu.run(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            gpu.bind(&mut pass);
            pass.dispatch_workgroups_indirect(staging, 0);
        });
    });
}

// Earlier versions panic on any mistake in a bundle.
#[cfg(wgpu_31)]
#[test]
fn in_a_render_bundle() {
    let uses: [for<'a> fn(&mut wgpu::RenderBundleEncoder<'a>, &'a wgpu::Buffer); 4] = [
        |bundle, buffer| bundle.set_vertex_buffer(0, buffer.slice(..)),
        |bundle, buffer| bundle.set_index_buffer(buffer.slice(..), wgpu::IndexFormat::Uint32),
        |bundle, buffer| bundle.draw_indirect(buffer, 0),
        |bundle, buffer| bundle.draw_indexed_indirect(buffer, 0),
    ];
    assert_same_errors(|gpu, staging| {
        for misuse in uses {
            let mut bundle =
                gpu.device.create_render_bundle_encoder(&wgpu::RenderBundleEncoderDescriptor {
                    color_formats: &[Some(wgpu::TextureFormat::Rgba8Unorm)],
                    sample_count: 1,
                    ..Default::default()
                });
            misuse(&mut bundle, staging);
            bundle.finish(&Default::default());
        }
    });
}

#[test]
fn in_an_acceleration_structure() {
    let size = &wgpu::BlasTriangleGeometrySizeDescriptor {
        vertex_format: wgpu::VertexFormat::Float32x3,
        vertex_count: 3,
        index_format: Some(wgpu::IndexFormat::Uint32),
        index_count: Some(3),
        flags: wgpu::AccelerationStructureGeometryFlags::OPAQUE,
    };
    assert_same_errors(|gpu, staging| {
        let blas = &gpu.device.create_blas(
            &wgpu::CreateBlasDescriptor {
                label: None,
                flags: wgpu::AccelerationStructureFlags::empty(),
                update_mode: wgpu::AccelerationStructureUpdateMode::Build,
            },
            wgpu::BlasGeometrySizeDescriptors::Triangles { descriptors: vec![size.clone()] },
        );
        let geometry = wgpu::BlasGeometries::TriangleGeometries(vec![wgpu::BlasTriangleGeometry {
            size,
            vertex_buffer: staging,
            first_vertex: 0,
            vertex_stride: 12,
            index_buffer: Some(staging),
            first_index: Some(0),
            transform_buffer: Some(staging),
            transform_buffer_offset: Some(0),
        }]);
        let entry = wgpu::BlasBuildEntry { blas, geometry };
        gpu.run(|encoder| encoder.build_acceleration_structures([&entry], []));
    });
}

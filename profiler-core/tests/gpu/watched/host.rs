//! The program's calls to the device.

use gpu_profile::wgpu::{self, BufferUsages as Usage};
use gpu_profile::{Timeline, gpu_profile};

use crate::rig::{self, Gpu, each_watched, leaf};

fn calls(timeline: &Timeline) -> Vec<String> {
    let describe = |call: &gpu_profile::timeline::HostSpan| {
        format!("{}/{} {}", call.path().join("/"), call.kind().key(), call.bytes().unwrap_or(0))
    };
    timeline.host_spans().iter().map(describe).collect()
}

#[test]
fn each_stands_under_its_function_and_none_is_the_profilers() {
    #[gpu_profile]
    fn step(gpu: &Gpu) -> wgpu::Buffer {
        let staging = rig::buffer(&gpu.device, 16, Usage::MAP_READ | Usage::COPY_DST);
        gpu.queue.write_buffer(&staging, 0, &[1; 8]);
        gpu.run(|encoder| leaf(encoder, gpu));
        staging.map_async(wgpu::MapMode::Read, .., Result::unwrap);
        staging
    }
    each_watched(|gpu| {
        let profiler = gpu.attach();
        let _staging = step(gpu);
        gpu.wait();
        gpu.kernel("another");
        let mut seen = calls(&profiler.collect().unwrap());
        seen.sort();
        let expected = [
            "/create_bind_group 0",
            "/create_pipeline 0",
            "/create_shader 0",
            "/wait 0",
            "step/create_buffer 16",
            "step/map 16",
            "step/submit 0",
            "step/write_buffer 8",
        ];
        assert_eq!(seen, expected);
        assert_eq!(calls(&profiler.collect().unwrap()), [""; 0]);
    });
}

//! The program's calls to the device.

use std::time::Duration;

use gpu_profile::timeline::{HostKind, HostSpan, MemoryChange};
use gpu_profile::wgpu::{self, BufferUsages as Usage};
use gpu_profile::{Timeline, gpu_profile};

use crate::rig::{self, Gpu, best, each_watched, leaf, take_turn};

fn calls(timeline: &Timeline) -> Vec<String> {
    let describe = |call: &HostSpan| {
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
            "/callback 0",
            "/create_bind_group 0",
            "/create_pipeline 0",
            "/create_shader 0",
            "/wait 0",
            "step/create_buffer 16",
            "step/finish 0",
            "step/map 16",
            "step/submit 0",
            "step/write_buffer 8",
        ];
        assert_eq!(seen, expected);
        assert_eq!(calls(&profiler.collect().unwrap()), [""; 0]);
    });
}

fn of_kind(timeline: &Timeline, kind: HostKind) -> Vec<&HostSpan> {
    timeline.host_spans().iter().filter(|call| call.kind() == kind).collect()
}

#[test]
fn a_callback_and_the_filling_of_an_upload_have_their_own_time() {
    const PAUSE: Duration = Duration::from_millis(5);
    take_turn();
    let gpu = Gpu::new(best(true));
    let staging = rig::buffer(&gpu.device, 16, Usage::MAP_READ);
    let profiler = gpu.attach();
    let view = gpu.queue.write_buffer_with(&gpu.scratch, 0, 16.try_into().unwrap());
    std::thread::sleep(PAUSE);
    drop(view);
    staging.map_async(wgpu::MapMode::Read, .., |_| std::thread::sleep(PAUSE));
    gpu.wait();
    let timeline = profiler.collect().unwrap();
    let kinds = [HostKind::WriteBuffer, HostKind::Callback, HostKind::Wait];
    let [upload, callback, wait] = kinds.map(|kind| of_kind(&timeline, kind)[0]);
    assert!(upload.duration() >= PAUSE && callback.duration() >= PAUSE, "{upload:?} {callback:?}");
    assert!(wait.start() <= callback.start() && callback.duration() <= wait.duration());
}

#[test]
fn spinning_on_a_poll_is_a_wait_and_a_poll_in_each_frame_is_none() {
    take_turn();
    let gpu = Gpu::new(best(true));
    let profiler = gpu.attach();
    let poll = || gpu.device.poll(wgpu::PollType::Poll).unwrap().is_queue_empty();
    // The work must outlast several polls.
    let dispatches = if profiler.device_info().software { 1 } else { 200 };
    let submit = || {
        gpu.run(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            (0..dispatches).for_each(|_| gpu.dispatch_groups(&mut pass, 4096));
        });
    };
    for _ in 0..5 {
        submit();
        poll();
    }
    gpu.wait();
    assert_eq!(of_kind(&profiler.collect().unwrap(), HostKind::Spin).len(), 0);
    // A thread that is held up in the middle of its polls has not spun.
    let spins = |_| {
        submit();
        while !poll() {}
        of_kind(&profiler.collect().unwrap(), HostKind::Spin).len()
    };
    assert_eq!((0..200).map(spins).find(|&count| count > 0), Some(1));
}

#[test]
fn memory_is_live_until_nothing_holds_it_and_we_hold_none_of_it() {
    fn changes(timeline: &Timeline) -> Vec<(MemoryChange, u64)> {
        let events = timeline.memory_events().iter();
        let mut changes: Vec<_> = events.map(|event| (event.change(), event.size())).collect();
        changes.sort_by_key(|change| change.1);
        changes
    }
    use MemoryChange::{Allocation, Free};
    take_turn();
    let gpu = Gpu::new(best(true));
    let profiler = gpu.attach();
    let collect = || changes(&profiler.collect().unwrap());
    assert_eq!(collect(), [(Allocation, 256), (Allocation, 4096)], "those from before `attach`");

    let (_, bindings) =
        rig::kernel(&gpu.device, &rig::buffer(&gpu.device, 512, Usage::STORAGE), "k");
    let view = rig::target(&gpu.device, 16).create_view(&Default::default());
    drop(rig::buffer(&gpu.device, 64, Usage::MAP_READ));
    assert_eq!(collect(), [(Allocation, 64), (Free, 64), (Allocation, 512), (Allocation, 1024)]);
    drop((bindings, view));
    assert_eq!(collect(), [(Free, 512), (Free, 1024)]);
}

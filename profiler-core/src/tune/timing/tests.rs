//! Repeated runs on a real device. No driver here has a coarse clock, so the tests ask for them.

use super::{MAX_PASSES, Timer, pieces, take};
use crate::kernel::device::readback;
use crate::kernel::{Array, Kernel};
use crate::platform::versions::{test_adapter, test_device};
use crate::platform::wait::{Wait, block_on};
use crate::tune::arena::{allocate, fill};
use crate::tune::candidate::Candidate;
use crate::tune::entrant::{Entrant, prepare};
use crate::tune::schedule::Turn;
use crate::{Profiler, wgpu};

/// Times `repeats` runs of so many kernels that add `x` to `y` and double `x` if `in_place`.
/// Returns `y`, and how many spans were timed, which are the same on both kinds of device.
fn repeat(kernels: usize, repeats: u32, in_place: bool) -> (u32, usize) {
    let adapter = test_adapter(crate::instance);
    let required_features = wgpu::Features::TIMESTAMP_QUERY;
    let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    let devices = [block_on(adapter.request_device(&descriptor)).unwrap(), test_device()];
    let [watched, plain] = devices.map(|gpu| block_on(repeat_on(gpu, kernels, repeats, in_place)));
    assert_eq!(watched, plain);
    plain
}

async fn repeat_on(
    (device, queue): (wgpu::Device, wgpu::Queue),
    kernels: usize,
    repeats: u32,
    in_place: bool,
) -> (u32, usize) {
    let profiler = Profiler::attach(&device, &queue).unwrap();
    let arrays = [("x", Array::data([1], &[3u32])), ("y", Array::unfilled::<u32>([1]))];
    let shared = allocate(&device, &arrays.map(|(name, array)| (name.to_owned(), array))).await;
    let shared = shared.unwrap();
    let describe = |name: &str, array: &Array| {
        let schema = array.schema(name, []);
        array.contents(&schema, 0).map(|contents| (schema, contents))
    };
    let slots = fill(&profiler, &shared, 0, 0, describe).await.unwrap();
    let kernel = Kernel::wgsl(format!(
        "@group(0) @binding(0) var<storage, read_write> x: u32;
         @group(0) @binding(1) var<storage, read_write> y: u32;
         @compute @workgroup_size(1) fn main() {{ y += x; x *= {}u; }}",
        1 + u32::from(in_place)
    ));
    let candidate = Candidate::kernels("a", vec![kernel.work_size([1]); kernels]);
    let job = prepare(&candidate, &profiler, &shared).await.unwrap().job;
    assert!(pieces(&job).iter().all(|piece| piece.len() <= MAX_PASSES));
    let changes = in_place.then(|| "x".to_owned()).into_iter().collect();
    let entrant = Entrant { name: "a", job, scratch: Default::default(), changes };
    let mut timer = Timer::new(&profiler, &slots, vec![entrant], Wait::Blocking);

    let turns = [Turn { entrant: 0, repeats }];
    let plan = timer.plan(&turns);
    let first = take(&mut &plan[..], MAX_PASSES, |piece| piece.dispatches.len());
    assert_eq!(first.len(), plan.len().min(MAX_PASSES / kernels).max(1));
    let readings = timer.run(&turns).await.unwrap();
    assert!(matches!(readings.totals[..], [Ok(total)] if !total.is_zero()), "{readings:?}");
    assert_eq!(timer.remarks[0].partial, None);

    let (mut encoder, y) =
        (device.create_command_encoder(&Default::default()), readback(&device, 4));
    encoder.copy_buffer_to_buffer(shared["y"].buffer().unwrap(), 0, &y, 0, None);
    queue.submit([encoder.finish()]);
    (Wait::Blocking.read(&device, &y).await.unwrap()[0], readings.stamps.len() / 2)
}

#[test]
fn runs_that_change_no_input_share_a_pass() {
    assert_eq!(repeat(2, 100, false), (600, 1));
}

#[test]
fn runs_in_place_each_find_the_first_contents_however_many_they_are() {
    assert_eq!(repeat(1, 2100, true), (6300, 2100));
}

#[test]
fn a_long_list_of_kernels_is_timed_in_pieces() {
    assert_eq!(repeat(MAX_PASSES + 1, 1, false), (3 * 257, 2));
}

//! Several devices at once.

use gpu_profile::wgpu::ComputePass;
use gpu_profile::{Reason, Settings, gpu_profile};

use crate::rig::{self, Gpu, Tier, labelled, leaf, lost, shape, turn};

const WGPU_KNOWS_THE_DEVICE: bool = cfg!(not(feature = "wgpu-30"));

/// Two devices of two instances, whose ids are the same on wgpu 30.
fn twins() -> [Gpu; 2] {
    [(); 2].map(|()| {
        let adapter = rig::new_adapter();
        Gpu::with(&adapter, gpu_profile::features(&adapter))
    })
}

#[gpu_profile]
fn in_pass(pass: &mut ComputePass<'_>, gpu: &Gpu) {
    gpu.dispatch(pass);
}

#[test]
fn bound_work_goes_to_its_own_profiler_and_one_call_may_span_both() {
    #[gpu_profile]
    fn both(gpus: &[Gpu; 2], profilers: &[gpu_profile::Profiler; 2]) {
        for ((gpu, profiler), label) in gpus.iter().zip(profilers).zip(["a", "b"]) {
            let _binding = profiler.bind();
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            gpu.dispatch(&mut encoder.begin_compute_pass(&labelled(label)));
            gpu.library(&mut encoder);
            gpu.queue.submit([encoder.finish()]);
        }
    }
    let _turn = turn();
    let gpus = twins();
    let profilers = gpus.each_ref().map(Gpu::attach);
    both(&gpus, &profilers);
    let [mut first, second] = profilers.map(|profiler| profiler.collect().unwrap());
    assert_eq!([shape(&first), shape(&second)], ["both([a])", "both([b])"]);
    first.merge(second);
    assert_eq!((first.devices().len(), gpus.map(|gpu| gpu.dispatches())), (2, [2, 2]));
}

#[test]
fn unbound_work_is_recorded_only_where_its_device_is_known() {
    let _turn = turn();
    let [a, b] = twins();
    let (first, second) = (a.attach(), b.attach());
    b.run(|encoder| leaf(encoder, &b));
    b.run(|encoder| in_pass(&mut encoder.begin_compute_pass(&Default::default()), &b));
    let [of_a, of_b] = [&first, &second].map(|profiler| profiler.collect().unwrap());
    let (expected, ambiguous) = if WGPU_KNOWS_THE_DEVICE { ("leaf([p])", 1) } else { ("", 3) };
    assert_eq!([shape(&of_a), shape(&of_b)], ["", expected]);
    assert_eq!(
        [&of_a, &of_b].map(|timeline| lost(timeline, Reason::AmbiguousDevice).1),
        [ambiguous; 2]
    );
    assert!(of_b.summary().to_string().contains("Profiler::bind"));

    // The second device outlives its profiler, and must not be taken for the first.
    drop(second);
    b.run(|encoder| leaf(encoder, &b));
    b.run(|encoder| in_pass(&mut encoder.begin_compute_pass(&Default::default()), &b));
    assert_eq!((shape(&first.collect().unwrap()), b.dispatches()), (String::new(), 4));
}

#[test]
fn a_device_without_a_profiler_is_left_untouched() {
    #[gpu_profile]
    fn opens(gpu: &Gpu) {
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        in_pass(&mut encoder.begin_compute_pass(&Default::default()), gpu);
        leaf(&mut encoder, gpu);
        gpu.queue.submit([encoder.finish()]);
    }
    let _turn = turn();
    let (profiled, other) = (Gpu::new(Tier::Full), Gpu::with(rig::adapter(), Default::default()));
    let profiler = profiled.attach();
    {
        let _said_so = (!WGPU_KNOWS_THE_DEVICE).then(gpu_profile::unprofiled);
        opens(&other);
    }
    opens(&profiled);
    assert_eq!(shape(&profiler.collect().unwrap()), "opens([compute pass] in_pass leaf([p]))");
    drop(profiler);

    let profiler = profiled.attach_with(Settings::new().require_binding(true));
    opens(&other);
    let binding = profiler.bind();
    profiled.run(|encoder| leaf(encoder, &profiled));
    drop(binding);
    assert_eq!((shape(&profiler.collect().unwrap()), other.dispatches()), ("leaf([p])".into(), 4));
}

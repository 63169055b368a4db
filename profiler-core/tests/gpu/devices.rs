//! Several devices at once.

use gpu_profile::wgpu::{ComputePass, Features};
use gpu_profile::{Profiler, Settings, gpu_profile};

use crate::rig::{self, Gpu, labelled, leaf, shape, take_turn};

/// Each mix of watched and plain, on one instance and on two, whose ids repeat before wgpu 31.
fn each_pair(test: impl Fn(&[Gpu; 2])) {
    take_turn();
    for kinds in [[true, true], [true, false], [false, true], [false, false]] {
        println!("watched: {kinds:?}");
        test(&kinds.map(|watched| Gpu::new(rig::best(watched))));
        test(&kinds.map(|watched| {
            Gpu::on(&rig::new_adapter(watched), rig::best(watched), Features::empty())
        }));
    }
}

#[gpu_profile(bracket = pass)]
fn in_pass(pass: &mut ComputePass<'_>, gpu: &Gpu) {
    gpu.dispatch(pass);
}

#[test]
fn work_goes_to_its_own_profiler_and_one_call_may_span_both() {
    #[gpu_profile]
    fn both(gpus: &[Gpu; 2]) {
        let mut encoders = gpus.each_ref().map(Gpu::encoder);
        for (index, label) in ["a", "b", "c", "d"].into_iter().enumerate() {
            gpus[index % 2].dispatch(&mut encoders[index % 2].begin_compute_pass(&labelled(label)));
        }
        gpus.iter().zip(encoders).for_each(|(gpu, encoder)| gpu.submit(encoder));
    }
    each_pair(|gpus| {
        let profilers: [Profiler; 2] = gpus.each_ref().map(Gpu::attach);
        both(gpus);
        let [mut first, second] = profilers.map(|profiler| profiler.collect().unwrap());
        assert_eq!([shape(&first), shape(&second)], ["both([a] [c])", "both([b] [d])"]);
        first.merge(second);
        assert_eq!((first.devices().len(), gpus.each_ref().map(Gpu::dispatches)), (2, [2, 2]));
    });
}

#[test]
fn a_device_without_a_profiler_is_left_untouched() {
    each_pair(|[profiled, other]| {
        let profiler = profiled.attach();
        for _ in 0..3 {
            other.run(|encoder| leaf(encoder, other));
            profiled.run(|encoder| leaf(encoder, profiled));
        }
        assert_eq!(shape(&profiler.collect().unwrap()), ["leaf([p])"; 3].join(" "));

        // Not every wgpu says which device a pass is on.
        other.run(|encoder| in_pass(&mut encoder.begin_compute_pass(&Default::default()), other));
        assert!(profiler.collect().unwrap().spans().all(|span| span.busy().is_none()));
        assert_eq!([profiled.dispatches(), other.dispatches()], [3, 4]);
    });
}

#[test]
fn a_binding_says_which_device_a_plain_pass_is_on() {
    take_turn();
    let gpu = Gpu::new(rig::best(false));
    let profiler = gpu.attach();
    let run =
        || gpu.run(|encoder| in_pass(&mut encoder.begin_compute_pass(&Default::default()), &gpu));
    run();
    let binding = profiler.bind();
    run();
    drop(binding);
    let timed = if cfg!(wgpu_29) { "in_pass!pass-may-be-open" } else { "in_pass" };
    let known = if gpu.kind.full { timed } else { "in_pass!needs-in-pass-timestamps" };
    let unbound = if cfg!(wgpu_31) { "in_pass!ambiguous-device" } else { known };
    assert_eq!(shape(&profiler.collect().unwrap()), format!("{unbound} {known}"));
}

#[test]
fn a_binding_may_be_required_in_place_of_the_lookup() {
    take_turn();
    let gpu = Gpu::new(rig::best(false));
    let profiler = gpu.attach_with(Settings::new().require_binding(true));
    gpu.run(|encoder| {
        let binding = profiler.bind();
        leaf(encoder, &gpu);
        drop(binding);
        leaf(encoder, &gpu);
    });
    let unbound =
        if cfg!(wgpu_31) { "leaf([p])" } else { "leaf!ambiguous-device([p]!ambiguous-device)" };
    assert_eq!(shape(&profiler.collect().unwrap()), format!("leaf([p]) {unbound}"));
}

//! Scopes, with and without the attribute.

use gpu_profile::wgpu::CommandEncoder;
use gpu_profile::{gpu_profile, scope};

use crate::rig::{Gpu, check, check_kinds, labelled, leaf};

#[test]
fn a_scope_needs_no_attribute() {
    fn plain(encoder: &mut CommandEncoder, gpu: &Gpu, level: u32) {
        let outer = scope!("level {level}");
        gpu.dispatch(&mut outer.begin_compute_pass(encoder, &labelled("a")));
        leaf(encoder, gpu);
        gpu.library(&mut scope!("library").bracket(encoder));
    }
    let passes_only =
        "level 3~needs-encoder-timestamps([a] leaf([p]) library!needs-encoder-timestamps)";
    let watched = "level 3([a] leaf([p]) library([compute pass]))";
    check_kinds(3, [watched, watched, "level 3([a] leaf([p]) library)", passes_only], |gpu| {
        gpu.run(|e| plain(e, gpu, 3));
    });
}

#[test]
fn a_scope_in_an_annotated_function_takes_its_passes() {
    #[gpu_profile]
    fn parts(encoder: &mut CommandEncoder, gpu: &Gpu) {
        {
            let _first = scope!("first");
            gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("a")));
            leaf(encoder, gpu);
        }
        gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("b")));
        std::mem::forget(scope!("never dropped"));
    }
    check(4, "parts(first([a] leaf([p])) [b] never dropped!no-gpu-work) leaf([p])", |gpu| {
        gpu.run(|encoder| {
            parts(encoder, gpu);
            leaf(encoder, gpu);
        });
    });
}

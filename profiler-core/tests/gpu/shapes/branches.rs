//! Uses of an encoder that are no statement of their own, or go through an extension trait.

use gpu_profile::gpu_profile;
use gpu_profile::wgpu::CommandEncoder;

use crate::rig::{Gpu, check, check_bracketed, labelled};

struct Frame {
    encoder: CommandEncoder,
}

fn in_frame(gpu: &Gpu, work: impl FnOnce(&mut Frame)) {
    let mut frame = Frame { encoder: gpu.encoder() };
    work(&mut frame);
    gpu.submit(frame.encoder);
}

fn counted(encoder: &mut CommandEncoder, gpu: &Gpu) -> u32 {
    gpu.library(encoder);
    1
}

trait Steps {
    fn step(&mut self, gpu: &Gpu);
    fn timed_step(&mut self, gpu: &Gpu);
}

impl Steps for CommandEncoder {
    fn step(&mut self, gpu: &Gpu) {
        gpu.library(self);
    }

    #[gpu_profile(name = "timed_step")]
    fn timed_step(&mut self, gpu: &Gpu) {
        gpu.library(self);
    }
}

#[test]
fn a_field_in_an_arm_a_branch_or_a_return_is_bracketed() {
    #[gpu_profile]
    fn arms(frame: &mut Frame, gpu: &Gpu) {
        for turn in 0..3 {
            match turn {
                0 => gpu.library(&mut frame.encoder),
                1 => frame.encoder.clear_buffer(&gpu.scratch, 0, None),
                _ => {}
            }
        }
    }
    #[gpu_profile]
    fn exits(frame: &mut Frame, gpu: &Gpu, way: u32) -> u32 {
        if way == 0 {
            return counted(&mut frame.encoder, gpu);
        }
        if way == 1 { counted(&mut frame.encoder, gpu) } else { 0 }
    }
    check_bracketed(1, "arms", |gpu| in_frame(gpu, |frame| arms(frame, gpu)));
    for way in [0, 1] {
        check_bracketed(1, "exits", |gpu| {
            in_frame(gpu, |frame| assert_eq!(exits(frame, gpu, way), 1));
        });
    }
}

#[test]
fn work_on_a_field_that_gets_no_bracket_makes_the_time_partial() {
    #[gpu_profile]
    fn clears(frame: &mut Frame, gpu: &Gpu) {
        gpu.dispatch(&mut frame.encoder.begin_compute_pass(&labelled("p")));
        let () = frame.encoder.clear_buffer(&gpu.scratch, 0, None);
    }
    #[gpu_profile]
    fn extends(frame: &mut Frame, gpu: &Gpu) {
        gpu.dispatch(&mut frame.encoder.begin_compute_pass(&labelled("p")));
        frame.encoder.step(gpu);
    }
    check(1, "clears~unbracketed([p])", |gpu| in_frame(gpu, |frame| clears(frame, gpu)));
    check(2, "extends~unbracketed([p])", |gpu| in_frame(gpu, |frame| extends(frame, gpu)));
}

#[test]
fn an_extension_method_hands_on_itself() {
    check_bracketed(1, "timed_step", |gpu| gpu.run(|encoder| encoder.timed_step(gpu)));
}

#[test]
fn a_local_that_a_closure_uses_is_bracketed_from_outside() {
    #[gpu_profile]
    fn steps(gpu: &Gpu) {
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let mut step = || {
            encoder.step(gpu);
        };
        step();
        step();
        gpu.queue.submit([encoder.finish()]);
    }
    check_bracketed(2, "steps", steps);
}

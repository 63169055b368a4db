//! An encoder that is read while it is lent, or whose borrow is stored.

use std::cell::RefCell;

use gpu_profile::gpu_profile;
use gpu_profile::wgpu::{self, CommandEncoder};

use crate::rig::{Gpu, check, check_bracketed, labelled};

fn turns(_: &CommandEncoder) -> u32 {
    2
}

fn repeat(encoder: &mut CommandEncoder, gpu: &Gpu, turns: u32) {
    (0..turns).for_each(|_| gpu.library(encoder));
}

trait Repeat {
    fn turns(&self) -> u32;
    fn repeat(&mut self, gpu: &Gpu, turns: u32);
}

impl Repeat for CommandEncoder {
    fn turns(&self) -> u32 {
        turns(self)
    }

    fn repeat(&mut self, gpu: &Gpu, turns: u32) {
        repeat(self, gpu, turns);
    }
}

#[test]
fn a_later_argument_may_read_the_encoder() {
    #[gpu_profile]
    fn given(encoder: &mut CommandEncoder, gpu: &Gpu) {
        repeat(encoder, gpu, turns(encoder));
        encoder.repeat(gpu, encoder.turns());
    }
    #[gpu_profile]
    fn made(gpu: &Gpu) {
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        encoder.repeat(gpu, encoder.turns());
        gpu.submit(encoder);
    }
    check_bracketed(4, "given", |gpu| gpu.run(|e| given(e, gpu)));
    check_bracketed(2, "made", made);
}

#[test]
fn a_borrow_may_be_stored_in_a_cell_or_another_argument() {
    struct Frame(CommandEncoder);
    fn keep<'a>(all: &mut Vec<&'a mut CommandEncoder>, encoder: &'a mut CommandEncoder) {
        all.push(encoder);
    }

    #[gpu_profile]
    fn in_a_cell(frame: &mut Frame, gpu: &Gpu) {
        let all = RefCell::new(Vec::new());
        all.borrow_mut().push(&mut frame.0);
        gpu.library(all.into_inner().remove(0));
    }
    #[gpu_profile]
    fn in_an_argument<'a>(frame: &'a mut Frame, all: &mut Vec<&'a mut CommandEncoder>) {
        keep(all, &mut frame.0);
    }
    check(1, "in_a_cell!unbracketed", |gpu| {
        let mut frame = Frame(gpu.encoder());
        in_a_cell(&mut frame, gpu);
        gpu.submit(frame.0);
    });
    check(1, "in_an_argument!unbracketed", |gpu| {
        let (mut frame, mut all) = (Frame(gpu.encoder()), Vec::new());
        in_an_argument(&mut frame, &mut all);
        gpu.library(all.remove(0));
        gpu.submit(frame.0);
    });
}

#[test]
fn a_pass_that_is_lent_to_a_callback_is_not_taken_to_stay_open() {
    #[gpu_profile]
    fn helper(encoder: &mut CommandEncoder, record: impl FnOnce(&mut wgpu::ComputePass<'_>)) {
        record(&mut encoder.begin_compute_pass(&labelled("p")));
    }
    #[gpu_profile]
    fn caller(encoder: &mut CommandEncoder, gpu: &Gpu) {
        helper(encoder, |pass| gpu.dispatch(pass));
    }
    check(1, "caller(helper([p]))", |gpu| gpu.run(|e| caller(e, gpu)));
}

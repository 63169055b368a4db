//! Functions that hand an encoder to other code, or copy and clear with it.

use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

use gpu_profile::gpu_profile;
use gpu_profile::wgpu::{self, CommandEncoder};

use crate::rig::{Gpu, check, check_bracketed, check_tiers, labelled, leaf};

struct Frame<'a> {
    encoder: CommandEncoder,
    gpu: &'a Gpu,
    asked: u32,
}

/// Keeps the encoder beyond the statement that it was given in, as some libraries' recorders do.
struct Recorder<'a>(&'a mut CommandEncoder, &'a Gpu);

impl Recorder<'_> {
    fn step(&mut self) {
        self.1.library(self.0);
    }
}

fn fallible(encoder: &mut CommandEncoder, gpu: &Gpu, succeed: bool) -> Result<u32, String> {
    gpu.library(encoder);
    if succeed { Ok(7) } else { Err("failed".into()) }
}

#[test]
fn a_function_that_only_calls_annotated_ones_has_their_total() {
    #[gpu_profile]
    fn given(encoder: &mut CommandEncoder, gpu: &Gpu) {
        leaf(encoder, gpu);
        leaf(encoder, gpu);
    }
    #[gpu_profile]
    fn made(gpu: &Gpu) {
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        given(&mut encoder, gpu);
        gpu.queue.submit([encoder.finish()]);
    }
    check(2, "made(given(leaf([p]) leaf([p])))", made);
}

#[test]
fn a_parameter_that_goes_to_a_library() {
    type Commands = CommandEncoder;

    #[gpu_profile]
    fn plain(encoder: &mut CommandEncoder, gpu: &Gpu) -> Result<u32, String> {
        let first = fallible(encoder, gpu, true)?;
        Ok(first + fallible(&mut *encoder, gpu, false)?)
    }
    #[gpu_profile]
    fn aliased(x: &mut Commands, gpu: &Gpu) {
        gpu.library(x);
    }
    #[gpu_profile]
    fn recorded(encoder: &mut CommandEncoder, gpu: &Gpu) {
        let mut recorder = Recorder(encoder, gpu);
        recorder.step();
        recorder.step();
    }
    #[gpu_profile]
    fn in_a_closure(encoder: &mut CommandEncoder, gpu: &Gpu) {
        [1, 2].iter().flat_map(|_| [()]).for_each(|()| gpu.library(encoder));
    }
    #[gpu_profile]
    fn in_a_macro(encoder: &mut CommandEncoder, gpu: &Gpu) {
        macro_rules! run {
            ($on:ident) => {
                gpu.library($on)
            };
        }
        run!(encoder);
    }
    check_bracketed(2, "plain", |gpu| assert_eq!(gpu.run(|e| plain(e, gpu)), Err("failed".into())));
    check_bracketed(1, "aliased", |gpu| gpu.run(|e| aliased(e, gpu)));
    check_bracketed(2, "recorded", |gpu| gpu.run(|e| recorded(e, gpu)));
    check_bracketed(2, "in_a_closure", |gpu| gpu.run(|e| in_a_closure(e, gpu)));
    check_bracketed(1, "in_a_macro", |gpu| gpu.run(|e| in_a_macro(e, gpu)));
}

#[test]
fn a_local_that_goes_to_a_library() {
    #[gpu_profile]
    fn submitted(gpu: &Gpu) {
        let mut commands = gpu.device.create_command_encoder(&Default::default());
        let mut recorder = Recorder(&mut commands, gpu);
        recorder.step();
        gpu.submit(commands);
    }
    #[gpu_profile]
    fn returned(gpu: &Gpu) -> Vec<wgpu::CommandBuffer> {
        let mut encoder = gpu.encoder();
        gpu.library(&mut encoder);
        vec![encoder.finish()]
    }
    #[gpu_profile]
    fn stored(gpu: &Gpu) -> Frame<'_> {
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        gpu.library(&mut encoder);
        Frame { encoder, gpu, asked: 0 }
    }
    #[gpu_profile]
    fn by_value(mut encoder: CommandEncoder, gpu: &Gpu) {
        gpu.library(&mut encoder);
        gpu.queue.submit([encoder.finish()]);
    }
    check_bracketed(1, "submitted", submitted);
    check_bracketed(1, "returned", |gpu| {
        gpu.queue.submit(returned(gpu));
    });
    check_bracketed(1, "stored", |gpu| gpu.submit(stored(gpu).encoder));
    check_bracketed(1, "by_value", |gpu| by_value(gpu.encoder(), gpu));
}

#[gpu_profile]
impl<'a> Frame<'a> {
    fn new(gpu: &'a Gpu) -> Self {
        Self { encoder: gpu.encoder(), gpu, asked: 0 }
    }

    fn command_encoder(&mut self) -> &mut CommandEncoder {
        self.asked += 1;
        &mut self.encoder
    }

    fn size(&self) -> u64 {
        self.gpu.cells.size()
    }

    fn field(&mut self) -> Result<(), String> {
        fallible(&mut self.encoder, self.gpu, true)?;
        Ok(())
    }

    fn accessor(&mut self) {
        let gpu = self.gpu;
        gpu.library(self.command_encoder());
        let encoder = self.command_encoder();
        gpu.library(encoder);
        gpu.library(encoder);
    }

    fn copies(&mut self) {
        let gpu = self.gpu;
        self.encoder.copy_buffer_to_buffer(&gpu.cells, 0, &gpu.scratch, 0, self.size());
        self.command_encoder().clear_buffer(&gpu.scratch, 0, None);
    }

    fn lends(&mut self) {
        let mut recorder = Recorder(&mut self.encoder, self.gpu);
        recorder.step();
    }
}

fn in_frame<'a>(gpu: &'a Gpu, asked: u32, work: impl FnOnce(&mut Frame<'a>)) {
    let mut frame = Frame::new(gpu);
    work(&mut frame);
    assert_eq!(frame.asked, asked);
    gpu.submit(frame.encoder);
}

#[test]
fn a_field_accessor_or_lock_that_goes_to_a_library() {
    #[gpu_profile]
    fn locked(shared: &Mutex<CommandEncoder>, gpu: &Gpu) {
        let mut encoder = shared.lock().unwrap();
        gpu.library(&mut encoder);
        encoder.clear_buffer(&gpu.scratch, 0, None);
        drop(encoder);
        shared.lock().unwrap().clear_buffer(&gpu.scratch, 0, None);
    }
    check_bracketed(1, "Frame::field", |gpu| in_frame(gpu, 0, |frame| frame.field().unwrap()));
    check_bracketed(3, "Frame::accessor", |gpu| in_frame(gpu, 2, Frame::accessor));
    check_bracketed(0, "Frame::copies", |gpu| in_frame(gpu, 1, Frame::copies));
    check_bracketed(1, "locked", |gpu| {
        let shared = Mutex::new(gpu.encoder());
        locked(&shared, gpu);
        gpu.submit(shared.into_inner().unwrap());
    });
}

#[test]
fn a_borrow_that_outlives_its_statement_is_reported_and_not_bracketed() {
    #[gpu_profile]
    fn returns_it<'a>(encoder: &'a mut CommandEncoder, gpu: &'a Gpu) -> Recorder<'a> {
        Recorder(encoder, gpu)
    }
    #[gpu_profile]
    fn collects(frame: &mut Frame<'_>) {
        let mut all = Vec::with_capacity(1);
        all.extend([].iter_mut());
        all.push(&mut frame.encoder);
        frame.gpu.library(all.remove(0));
    }
    check(1, "Frame::lends!unbracketed", |gpu| in_frame(gpu, 0, Frame::lends));
    check(1, "returns_it!unbracketed", |gpu| gpu.run(|encoder| returns_it(encoder, gpu).step()));
    check(1, "collects!unbracketed", |gpu| in_frame(gpu, 0, collects));
}

#[test]
fn copies_and_library_calls_beside_a_pass() {
    #[gpu_profile]
    fn copies(encoder: &mut CommandEncoder, gpu: &Gpu) {
        encoder.clear_buffer(&gpu.scratch, 0, None);
        gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("p")));
        encoder.copy_buffer_to_buffer(&gpu.cells, 0, &gpu.scratch, 0, 4);
    }
    #[gpu_profile]
    fn mixed(encoder: &mut CommandEncoder, gpu: &Gpu) {
        gpu.library(encoder);
        leaf(encoder, gpu);
    }
    #[gpu_profile(passes_only)]
    fn only(encoder: &mut CommandEncoder, gpu: &Gpu) {
        gpu.library(encoder);
    }
    check_tiers(1, "copies([p])", "copies~needs-encoder-timestamps([p])", |gpu| {
        gpu.run(|e| copies(e, gpu));
    });
    check_tiers(2, "mixed(leaf([p]))", "mixed~needs-encoder-timestamps(leaf([p]))", |gpu| {
        gpu.run(|e| mixed(e, gpu));
    });
    check(1, "only!no-gpu-work", |gpu| gpu.run(|e| only(e, gpu)));
}

#[test]
fn a_wrapper_may_make_its_encoder_at_the_first_mutable_use() {
    struct OnDemand<'a>(Option<CommandEncoder>, &'a Gpu);
    impl Deref for OnDemand<'_> {
        type Target = CommandEncoder;
        fn deref(&self) -> &CommandEncoder {
            self.0.as_ref().unwrap()
        }
    }
    impl DerefMut for OnDemand<'_> {
        fn deref_mut(&mut self) -> &mut CommandEncoder {
            self.0.get_or_insert_with(|| self.1.encoder())
        }
    }

    #[gpu_profile]
    fn uses(given: &mut OnDemand<'_>, list: &mut [OnDemand<'_>], gpu: &Gpu) {
        gpu.dispatch(&mut given.begin_compute_pass(&labelled("a")));
        gpu.dispatch(&mut list[0].begin_compute_pass(&labelled("b")));
        gpu.dispatch(&mut list.last_mut().unwrap().begin_compute_pass(&labelled("c")));
    }
    check(3, "uses([a] [b] [c])", |gpu| {
        let mut all = [(); 3].map(|()| OnDemand(None, gpu));
        let [given, list @ ..] = &mut all;
        uses(given, list, gpu);
        for wrapper in all {
            gpu.submit(wrapper.0.unwrap());
        }
    });
}

#[test]
fn an_encoder_that_is_swapped_or_taken_gets_no_stray_timestamp() {
    struct Lazy(Option<CommandEncoder>);
    impl Deref for Lazy {
        type Target = CommandEncoder;
        fn deref(&self) -> &CommandEncoder {
            self.0.as_ref().unwrap()
        }
    }
    impl DerefMut for Lazy {
        fn deref_mut(&mut self) -> &mut CommandEncoder {
            self.0.as_mut().unwrap()
        }
    }
    fn submit(lazy: &mut Lazy, gpu: &Gpu) {
        gpu.submit(lazy.0.take().unwrap());
    }

    #[gpu_profile]
    fn takes(lazy: &mut Lazy, gpu: &Gpu) {
        gpu.dispatch(&mut lazy.begin_compute_pass(&labelled("p")));
        submit(lazy, gpu);
    }
    #[gpu_profile]
    fn flushes(encoder: &mut CommandEncoder, gpu: &Gpu) {
        gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("p")));
        gpu.submit(std::mem::replace(encoder, gpu.encoder()));
    }
    check(1, "takes~unbracketed([p])", |gpu| takes(&mut Lazy(Some(gpu.encoder())), gpu));
    check_tiers(1, "flushes~unbracketed([p])", "flushes~needs-encoder-timestamps([p])", |gpu| {
        gpu.run(|e| flushes(e, gpu));
    });
}

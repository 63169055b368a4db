//! Functions that hand an encoder to other code, or copy and clear with it.

use std::ops::{Deref, DerefMut};

use gpu_profile::gpu_profile;
use gpu_profile::wgpu::CommandEncoder;

use crate::rig::{Gpu, check, check_kinds, check_sources, labelled, leaf};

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

/// A watched device sees the library's passes, and a plain one says that it does not.
#[track_caller]
fn check_library(passes: u32, name: &str, work: impl Fn(&Gpu)) {
    let watched = format!("{name}({})", vec!["[compute pass]"; passes as usize].join(" "));
    check_sources(passes, &watched, &format!("{name}!unbracketed"), work);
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
fn an_encoder_that_goes_to_a_library() {
    #[gpu_profile]
    fn plain(encoder: &mut CommandEncoder, gpu: &Gpu) -> Result<u32, String> {
        let first = fallible(encoder, gpu, true)?;
        Ok(first + fallible(&mut *encoder, gpu, false)?)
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
    #[gpu_profile]
    fn made(gpu: &Gpu) {
        let mut commands = gpu.device.create_command_encoder(&Default::default());
        Recorder(&mut commands, gpu).step();
        gpu.queue.submit([commands.finish()]);
    }
    #[gpu_profile]
    fn by_value(mut encoder: CommandEncoder, gpu: &Gpu) {
        gpu.library(&mut encoder);
        gpu.queue.submit([encoder.finish()]);
    }
    check_library(2, "plain", |gpu| assert_eq!(gpu.run(|e| plain(e, gpu)), Err("failed".into())));
    check_library(2, "recorded", |gpu| gpu.run(|e| recorded(e, gpu)));
    check_library(2, "in_a_closure", |gpu| gpu.run(|e| in_a_closure(e, gpu)));
    check_library(1, "in_a_macro", |gpu| gpu.run(|e| in_a_macro(e, gpu)));
    check_library(1, "made", made);
    check_library(1, "by_value", |gpu| by_value(gpu.encoder(), gpu));
}

#[test]
fn a_bracket_times_on_a_plain_device_what_a_watched_one_sees() {
    #[gpu_profile(bracket = encoder)]
    fn whole(encoder: &mut CommandEncoder, gpu: &Gpu) -> Result<u32, String> {
        leaf(encoder, gpu);
        fallible(encoder, gpu, false)?;
        unreachable!()
    }
    let watched = "whole(leaf([p]) [compute pass])";
    let plain = ["whole(leaf([p]))", "whole~needs-encoder-timestamps(leaf([p]))"];
    check_kinds(2, [watched, watched, plain[0], plain[1]], |gpu| {
        gpu.run(|e| whole(e, gpu)).unwrap_err();
    });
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
        encoder.clear_buffer(&gpu.scratch, 0, None);
        leaf(encoder, gpu);
    }
    let lacking = "copies~*({clear}!* [p] {copy}!*)".replace('*', "needs-encoder-timestamps");
    let plain = "copies~unbracketed([p])";
    check_kinds(1, ["copies({clear} [p] {copy})", &lacking, plain, plain], |gpu| {
        gpu.run(|e| copies(e, gpu));
    });
    check_sources(2, "mixed([compute pass] leaf([p]))", "mixed~unbracketed(leaf([p]))", |gpu| {
        gpu.run(|e| mixed(e, gpu));
    });
    check_sources(1, "only({clear}!passes-only leaf([p]))", "only(leaf([p]))", |gpu| {
        gpu.run(|e| only(e, gpu));
    });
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
fn an_encoder_that_is_swapped_in_a_bracket_gets_no_stray_timestamp() {
    #[gpu_profile(bracket = encoder)]
    fn flushes(encoder: &mut CommandEncoder, gpu: &Gpu) {
        gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("p")));
        gpu.submit(std::mem::replace(encoder, gpu.encoder()));
    }
    let plain = ["flushes~unbracketed([p])", "flushes~needs-encoder-timestamps([p])"];
    check_kinds(1, ["flushes([p])", "flushes([p])", plain[0], plain[1]], |gpu| {
        gpu.run(|e| flushes(e, gpu));
    });
}

#[test]
fn a_macro_gets_a_call_as_it_was_written() {
    macro_rules! stage {
        ($function:ident($($argument:expr),*)) => {{
            $function($($argument),*);
            stringify!($function)
        }};
    }
    macro_rules! text_of {
        ($call:expr) => {
            ($call, stringify!($call)).1
        };
    }
    #[gpu_profile]
    fn stages(encoder: &mut CommandEncoder, gpu: &Gpu) -> [&'static str; 2] {
        [stage!(leaf(encoder, gpu)), text_of!(gpu.library(encoder))]
    }
    check_sources(2, "stages(leaf([p]) [compute pass])", "stages~unbracketed(leaf([p]))", |gpu| {
        assert_eq!(gpu.run(|e| stages(e, gpu)), ["leaf", "gpu.library(encoder)"]);
    });
}

#[test]
fn a_struct_that_takes_the_encoder_is_noted_whatever_follows() {
    struct Context<'a> {
        encoder: &'a mut CommandEncoder,
    }
    #[gpu_profile]
    fn builds(mut encoder: &mut CommandEncoder, gpu: &Gpu) {
        let context = Context { encoder };
        gpu.library(context.encoder);
        Context { encoder } = context;
        let _scope = gpu_profile::scope!("rest");
        leaf(encoder, gpu);
    }
    let (watched, plain) =
        ("builds([compute pass] rest(leaf([p])))", "builds~unbracketed(rest(leaf([p])))");
    check_sources(2, watched, plain, |gpu| gpu.run(|e| builds(e, gpu)));
}

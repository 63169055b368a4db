//! The user's own methods and variables that have the names of wgpu's.

use std::ops::{Deref, DerefMut};

use gpu_profile::gpu_profile;
use gpu_profile::wgpu::{self, CommandEncoder};

use crate::rig::{Gpu, check, check_sources, labelled};

#[derive(Default)]
struct Log(Vec<String>);

#[derive(Default)]
struct Options(u32);

impl Log {
    fn begin_compute_pass(&mut self, options: &Options) -> &mut Self {
        self.0.push(options.0.to_string());
        self
    }

    fn begin_render_pass(mut self, text: impl Into<String>) -> Self {
        self.0.push(text.into());
        self
    }

    fn clear_buffer(&mut self, a: u32, b: u32, c: usize) -> &mut Self {
        self.0.push(format!("{a}{b}{c}"));
        self
    }

    fn create_command_encoder(&self, (): ()) -> Self {
        Self(self.0.clone())
    }

    fn finish(&self) -> String {
        self.0.join(" ")
    }
}

fn append(log: &mut Log, count: usize) {
    log.0.push(count.to_string());
}

fn length(log: &Log) -> usize {
    log.0.len()
}

#[test]
fn no_hooks_leaves_methods_of_other_types_alone() {
    #[gpu_profile(no_hooks)]
    fn logs(log: &mut Log) -> String {
        log.begin_compute_pass(&Default::default()).begin_compute_pass(&Options(1));
        log.clear_buffer(2, 3, log.0.len());
        Log::begin_compute_pass(log, &Options(4));
        append(log, log.0.len());
        let first = &log.0[0];
        assert_eq!((length(log), first.as_str()), (5, "0"));
        let mut encoder = log.create_command_encoder(());
        append(&mut encoder, 6);
        encoder.clear_buffer(7, 7, 7).clear_buffer(8, 8, 8);
        let owned = encoder;
        let owned = owned.begin_render_pass(String::from("by value"));
        Log::default().begin_render_pass(owned.finish()).finish()
    }
    check_sources(0, "logs!no-gpu-work", "logs!unbracketed", |_| {
        assert_eq!(logs(&mut Log::default()), "0 1 232 4 4 6 777 888 by value");
    });
}

#[test]
fn a_wrappers_own_method_gets_the_descriptor_as_it_was_written() {
    struct Checked<'a>(&'a mut CommandEncoder);
    impl Deref for Checked<'_> {
        type Target = CommandEncoder;
        fn deref(&self) -> &CommandEncoder {
            self.0
        }
    }
    impl DerefMut for Checked<'_> {
        fn deref_mut(&mut self) -> &mut CommandEncoder {
            self.0
        }
    }
    impl Checked<'_> {
        #[gpu_profile]
        fn begin_compute_pass(
            &mut self,
            descriptor: &wgpu::ComputePassDescriptor<'_>,
        ) -> wgpu::ComputePass<'_> {
            assert!(descriptor.timestamp_writes.is_none());
            self.0.begin_compute_pass(descriptor)
        }
    }
    #[gpu_profile]
    fn uses(checked: &mut Checked<'_>, gpu: &Gpu) {
        gpu.dispatch(&mut checked.begin_compute_pass(&labelled("p")));
    }
    check(1, "uses(Checked::begin_compute_pass([p]))", |gpu| {
        gpu.run(|e| uses(&mut Checked(e), gpu));
    });
}

#[test]
fn a_helper_of_that_name_may_take_the_encoder() {
    struct Stage;
    impl Stage {
        #[allow(clippy::unused_self)]
        fn begin_compute_pass<'a>(&self, encoder: &'a mut CommandEncoder) -> wgpu::ComputePass<'a> {
            encoder.begin_compute_pass(&Default::default())
        }
    }
    mod helpers {
        use super::{CommandEncoder, wgpu};
        pub fn begin_compute_pass<'a>(
            encoder: &'a mut CommandEncoder,
            descriptor: &wgpu::ComputePassDescriptor<'_>,
        ) -> wgpu::ComputePass<'a> {
            assert!(descriptor.timestamp_writes.is_none());
            encoder.begin_compute_pass(descriptor)
        }
    }
    #[gpu_profile]
    fn uses(encoder: &mut CommandEncoder, gpu: &Gpu) {
        gpu.dispatch(&mut Stage.begin_compute_pass(encoder));
        gpu.dispatch(&mut helpers::begin_compute_pass(encoder, &Default::default()));
    }
    check_sources(2, "uses([compute pass] [compute pass])", "uses!unbracketed", |gpu| {
        gpu.run(|e| uses(e, gpu));
    });
}

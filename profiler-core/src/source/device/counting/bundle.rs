//! Render bundles in a counting run. A bundle's bind groups are fixed, so the bundle is encoded again
//! for each execution that is counted, with that execution's regions.
#![cfg(not(any(wgpu_29, target_family = "wasm")))]

use std::ops::Range;
use std::sync::Arc;

use super::super::forward::debug_as_name;
use super::bindings::Bindings;
use super::counter::Counter;
use crate::platform::versions::BindingSize;
use crate::wgpu::{self, custom::*};

type Call = Box<dyn Fn(&mut DispatchRenderBundleEncoder) + Send + Sync>;

enum BundleCommand {
    Pipeline(DispatchRenderPipeline),
    BindGroup(u32, Option<DispatchBindGroup>, Vec<u32>),
    Immediates(u32, Vec<u8>),
    Draw(Call),
    Other(Call),
}

/// The descriptor and the commands that the program gave for a bundle.
struct Recording {
    counter: Arc<Counter>,
    label: Option<String>,
    color_formats: Vec<Option<wgpu::TextureFormat>>,
    /// The descriptor without its label and its colour formats, which the two fields above own.
    descriptor: wgpu::RenderBundleEncoderDescriptor<'static>,
    commands: Vec<BundleCommand>,
}

/// Stands in for a bundle's real encoder, and stores the commands until `finish`.
pub(crate) struct ScriptEncoder {
    real: DispatchRenderBundleEncoder,
    recording: Recording,
}

/// The bundle that the program holds.
pub(super) struct Script {
    recording: Recording,
    /// The real bundle whose draws count into the sink.
    pub uncounted: DispatchRenderBundle,
}

debug_as_name!(ScriptEncoder, Script);

impl RenderBundleInterface for Script {}

impl ScriptEncoder {
    pub fn new(
        counter: &Arc<Counter>,
        descriptor: &wgpu::RenderBundleEncoderDescriptor<'_>,
        real: DispatchRenderBundleEncoder,
    ) -> Self {
        let wgpu::RenderBundleEncoderDescriptor { depth_stencil, sample_count, multiview, .. } =
            *descriptor;
        let recording = Recording {
            counter: counter.clone(),
            label: descriptor.label.map(String::from),
            color_formats: descriptor.color_formats.to_vec(),
            descriptor: wgpu::RenderBundleEncoderDescriptor {
                label: None,
                color_formats: &[],
                depth_stencil,
                sample_count,
                multiview,
            },
            commands: Vec::new(),
        };
        Self { real, recording }
    }
}

impl Script {
    /// Encodes a real bundle whose draws each count into the bind group that `region` gives. If that
    /// fails, it returns `uncounted`, so that the program gets any error of its own bundle as usual.
    pub fn counting(
        &self,
        region: impl FnMut(&Bindings) -> Option<DispatchBindGroup>,
    ) -> DispatchRenderBundle {
        let Recording { counter, label, color_formats, descriptor, .. } = &self.recording;
        let label = label.as_deref();
        let bundle = counter.attempt(|| {
            let descriptor =
                wgpu::RenderBundleEncoderDescriptor { label, color_formats, ..descriptor.clone() };
            let encoder = counter.real.create_render_bundle_encoder(&descriptor);
            self.recording.encode(encoder, &wgpu::RenderBundleDescriptor { label }, region)
        });
        bundle.unwrap_or_else(|_| self.uncounted.clone())
    }
}

impl Recording {
    fn encode(
        &self,
        mut encoder: DispatchRenderBundleEncoder,
        descriptor: &wgpu::RenderBundleDescriptor<'_>,
        mut region: impl FnMut(&Bindings) -> Option<DispatchBindGroup>,
    ) -> DispatchRenderBundle {
        let mut bindings = Bindings::new(&self.counter);
        for command in &self.commands {
            match command {
                BundleCommand::Pipeline(pipeline) => bindings.set_pipeline(&mut encoder, pipeline),
                BundleCommand::BindGroup(index, group, offsets) => {
                    bindings.note_bind_group(*index, group.as_ref(), offsets);
                    encoder.set_bind_group(*index, group.as_ref(), offsets);
                }
                BundleCommand::Immediates(offset, data) => {
                    bindings.note_immediates(*offset, data);
                    encoder.set_immediates(*offset, data);
                }
                BundleCommand::Draw(draw) => {
                    bindings.bind_counters(&mut encoder, region(&bindings).as_ref());
                    draw(&mut encoder);
                }
                BundleCommand::Other(call) => call(&mut encoder),
            }
        }
        match encoder {
            DispatchRenderBundleEncoder::Core(real) => real.finish(descriptor),
            _ => unreachable!("a watched instance wraps one of wgpu's own"),
        }
    }
}

/// Writes the methods that store their command as a [`Call`]. A borrowed argument is followed by
/// `=> kept => lent`: the owned value to store, and the way to borrow the argument back from it.
macro_rules! keep {
    ($($(#[$meta:meta])* $kind:ident $name:ident($($arg:ident: $ty:ty $(=> $kept:expr => $lent:expr)?),*);)*) => {$(
        $(#[$meta])*
        fn $name(&mut self, $($arg: $ty),*) {
            $($(let $arg = $kept;)?)*
            self.recording.commands.push(BundleCommand::$kind(Box::new(move |encoder| {
                $(let $arg = &$arg; $(let $arg = &$lent;)?)*
                encoder.$name($(Clone::clone($arg)),*);
            })));
        }
    )*};
}

impl RenderBundleEncoderInterface for ScriptEncoder {
    fn finish(self, descriptor: &wgpu::RenderBundleDescriptor<'_>) -> DispatchRenderBundle {
        let uncounted = self.recording.encode(self.real, descriptor, |_| None);
        DispatchRenderBundle::custom(Script { recording: self.recording, uncounted })
    }

    fn finish_boxed(
        self: Box<Self>,
        descriptor: &wgpu::RenderBundleDescriptor<'_>,
    ) -> DispatchRenderBundle {
        self.finish(descriptor)
    }

    fn set_pipeline(&mut self, pipeline: &DispatchRenderPipeline) {
        self.recording.commands.push(BundleCommand::Pipeline(pipeline.clone()));
    }

    fn set_bind_group(&mut self, index: u32, group: Option<&DispatchBindGroup>, offsets: &[u32]) {
        self.recording.commands.push(BundleCommand::BindGroup(
            index,
            group.cloned(),
            offsets.to_vec(),
        ));
    }

    fn set_immediates(&mut self, offset: u32, data: &[u8]) {
        self.recording.commands.push(BundleCommand::Immediates(offset, data.to_vec()));
    }

    keep! {
        Other set_index_buffer(buffer: &DispatchBuffer => buffer.clone() => buffer, format: wgpu::IndexFormat, offset: u64, size: BindingSize);
        Other set_vertex_buffer(slot: u32, buffer: Option<&DispatchBuffer> => buffer.cloned() => buffer.as_ref(), offset: u64, size: BindingSize);
        #[cfg(wgpu_31)]
        Other insert_debug_marker(label: &str => label.to_owned() => label.as_str());
        #[cfg(wgpu_31)]
        Other push_debug_group(label: &str => label.to_owned() => label.as_str());
        #[cfg(wgpu_31)]
        Other pop_debug_group();
        Draw draw(vertices: Range<u32>, instances: Range<u32>);
        Draw draw_indexed(indices: Range<u32>, base_vertex: i32, instances: Range<u32>);
        Draw draw_indirect(buffer: &DispatchBuffer => buffer.clone() => buffer, offset: u64);
        Draw draw_indexed_indirect(buffer: &DispatchBuffer => buffer.clone() => buffer, offset: u64);
    }
}

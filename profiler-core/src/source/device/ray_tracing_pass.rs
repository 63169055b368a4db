//! The watched ray tracing pass.
#![cfg(wgpu_31)]

use std::sync::{Arc, Mutex};

use super::buffer::real;
use super::encoding::Encoding;
use super::forward::{debug_as_name, forward_to};
use super::pass::{Description, Pass};
use crate::record::batch::pass_name;
use crate::wgpu::{self, custom::*};

/// A ray tracing pass has no `timestamp_writes` and no timestamps inside, so it is timed by timestamps
/// on the encoder.
pub(super) struct RayTracingPass {
    inner: DispatchRayTracingPass,
    pass: Pass,
}

debug_as_name!(RayTracingPass);

impl RayTracingPass {
    pub fn begin(
        encoding: &Arc<Mutex<Encoding>>,
        descriptor: &wgpu::RayTracingPassDescriptor<'_>,
    ) -> Self {
        let name = pass_name(descriptor.label, "ray tracing pass");
        let description = Description {
            name,
            is_render: true,
            takes_timestamps: false,
            is_multiview: false,
            target: &Default::default,
        };
        let mut pass = Pass::new(encoding);
        let inner = pass
            .begin(description, |encoding, _, _| encoding.inner.begin_ray_tracing_pass(descriptor));
        #[cfg(feature = "counts")]
        super::counting::report_ray_tracing(&mut pass);
        Self { inner, pass }
    }

    fn real(&mut self) -> &mut dyn RayTracingPassInterface {
        &mut *self.inner
    }
}

impl Drop for RayTracingPass {
    fn drop(&mut self) {
        self.pass.segments.as_mut().and_then(|segments| segments.end(None));
    }
}

impl RayTracingPassInterface for RayTracingPass {
    forward_to! { real:
        fn set_pipeline(pipeline: &DispatchRayTracingPipeline);
        fn set_bind_group(index: u32, group: Option<&DispatchBindGroup>, offsets: &[u32]);
        fn set_immediates(offset: u32, data: &[u8]);
        fn insert_debug_marker(label: &str);
        fn push_debug_group(label: &str);
        fn pop_debug_group();
        fn trace_rays(x: u32, y: u32, z: u32);
        fn trace_rays_indirect(buffer: &DispatchBuffer => real, offset: u64);
    }
}

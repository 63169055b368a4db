//! Asks for a device with room for the counters, and hides that room from the program.

use crate::platform::variables;
use crate::wgpu::{self, Features, Limits};

/// Whether the environment asks for a counting run.
fn is_asked() -> bool {
    variables::read_switch("GPU_PROFILE_COUNTS") == Some(true)
}

/// A vertex shader needs `VERTEX_WRITABLE_STORAGE` to write counters. A fragment shader that writes
/// counters needs `SHADER_EARLY_DEPTH_TEST` to keep its early depth test.
const FEATURES: Features =
    Features::VERTEX_WRITABLE_STORAGE.union(Features::SHADER_EARLY_DEPTH_TEST);

/// The limits that one more bind group and one more storage buffer count against.
const LIMITS: &[fn(&mut Limits) -> &mut u32] = &[
    |limits| &mut limits.max_bind_groups,
    |limits| &mut limits.max_storage_buffers_per_shader_stage,
    #[cfg(not(wgpu_29))]
    |limits| &mut limits.max_bind_groups_plus_vertex_buffers,
    #[cfg(wgpu_31)]
    |limits| &mut limits.max_storage_buffers_in_vertex_stage,
    #[cfg(wgpu_31)]
    |limits| &mut limits.max_storage_buffers_in_fragment_stage,
    #[cfg(wgpu_31)]
    |limits| &mut limits.max_buffers_and_acceleration_structures_per_shader_stage,
];

/// What was added to the program's request for a device.
pub(crate) struct Headroom {
    features: Features,
    /// What was added to each of [`LIMITS`].
    limits: Vec<u32>,
}

impl Headroom {
    /// In a counting run, adds to `descriptor` the features and limits that counting needs, as far as
    /// the adapter has them. So the request fails only where the program's own would.
    pub fn add_if_asked(
        descriptor: &mut wgpu::DeviceDescriptor<'_>,
        adapter: &wgpu::custom::DispatchAdapter,
        available: Features,
    ) -> Option<Self> {
        if !is_asked() {
            return None;
        }
        let features = (available & FEATURES) - descriptor.required_features;
        descriptor.required_features |= features;
        let mut most = adapter.limits();
        let limits = LIMITS.iter().map(|limit| {
            let wanted = limit(&mut descriptor.required_limits);
            let added = u32::from(*wanted < *limit(&mut most));
            *wanted += added;
            added
        });
        Some(Self { features, limits: limits.collect() })
    }

    /// The features that the device would have in any other run.
    pub fn hide_features(&self, features: Features) -> Features {
        features - self.features
    }

    /// The limits that the device would have in any other run.
    pub fn hide_limits(&self, mut limits: Limits) -> Limits {
        LIMITS.iter().zip(&self.limits).for_each(|(limit, added)| *limit(&mut limits) -= added);
        limits
    }
}

//! What a backend or a driver does differently from what its features promise.

use super::versions::TIMESTAMPS;
use crate::wgpu::{self, Backend, Features};

/// Metal loses the device at about 32 query sets in a process, and cubecl takes up to 28. The
/// comparison of the clocks briefly takes one more.
const METAL_QUERY_SETS: usize = 3;
/// The most that `Settings::max_query_sets` can ask for on Metal, and in a browser, which may run on it.
const MOST_METAL_QUERY_SETS: usize = 24;
const DEFAULT_QUERY_SETS: usize = 256;
/// Slot numbers must fit 32 bits.
const MOST_QUERY_SETS: usize = 1 << 19;
/// A pass takes two of Metal's command buffers, and 4,096 incomplete ones lose the device. This
/// leaves the program three quarters of them.
const METAL_SPLITS: u32 = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Quirks {
    /// The timestamp features that are safe to use.
    pub timestamps: Features,
    /// Whether a timestamp is taken only when a later command flushes it, as on llvmpipe.
    pub has_late_stamps: bool,
    /// Whether a render pass may begin its vertices while earlier passes still shade fragments, as
    /// on Apple's GPUs. Its timestamps then include those fragments.
    pub has_early_render_passes: bool,
    /// How many passes may be added by splitting until their work is complete.
    pub max_splits: u32,
    /// Whether a render pass draws the same when it is split. wgpu's OpenGL back end lets state leak
    /// from draw to draw and into the resolve, which a new pass would not have.
    pub can_split_render_passes: bool,
    /// Whether the limit on query sets is for all profilers of the process together.
    pub shares_query_sets: bool,
    backend: Backend,
}

impl Quirks {
    /// `features` are those of the adapter or of the device.
    pub fn of(adapter: &wgpu::AdapterInfo, features: Features) -> Self {
        Self::new(&adapter.name, adapter.backend, features)
    }

    pub fn new(adapter_name: &str, backend: Backend, features: Features) -> Self {
        let is_metal = backend == Backend::Metal;
        let mut timestamps = features & TIMESTAMPS;
        // wgpu 29 promises timestamps between passes on Apple's GPUs, where one can keep the
        // submission from ever completing. The GPUs that do have them also have them inside passes.
        if is_metal && !features.contains(Features::TIMESTAMP_QUERY_INSIDE_PASSES) {
            timestamps.remove(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);
        }
        Self {
            timestamps,
            has_late_stamps: adapter_name.starts_with("llvmpipe"),
            has_early_render_passes: is_metal || backend == Backend::BrowserWebGpu,
            max_splits: if is_metal { METAL_SPLITS } else { u32::MAX },
            can_split_render_passes: backend != Backend::Gl,
            shares_query_sets: is_metal,
            backend,
        }
    }

    /// How many query sets may exist, where the settings ask for `wanted`.
    pub fn max_query_sets(&self, wanted: Option<usize>) -> usize {
        let (default, most) = match self.backend {
            Backend::Metal => (METAL_QUERY_SETS, MOST_METAL_QUERY_SETS),
            Backend::BrowserWebGpu => (MOST_METAL_QUERY_SETS, MOST_METAL_QUERY_SETS),
            _ => (DEFAULT_QUERY_SETS, MOST_QUERY_SETS),
        };
        wanted.unwrap_or(default).min(most)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_apple_gpu_gets_no_timestamps_between_passes_whatever_wgpu_promises() {
        let promised = Features::TIMESTAMP_QUERY | Features::TIMESTAMP_QUERY_INSIDE_ENCODERS;
        let usable = |name, backend, features| Quirks::new(name, backend, features).timestamps;
        assert_eq!(usable("Apple M1", Backend::Metal, promised), Features::TIMESTAMP_QUERY);
        assert_eq!(usable("AMD Radeon Pro 5500M", Backend::Metal, Features::all()), TIMESTAMPS);
        assert_eq!(usable("Adreno", Backend::Vulkan, promised), promised);
    }

    #[test]
    fn metal_leaves_room_for_the_query_sets_of_cubecl() {
        let most = |backend, wanted| Quirks::new("", backend, TIMESTAMPS).max_query_sets(wanted);
        assert_eq!([None, Some(8), Some(1000)].map(|it| most(Backend::Metal, it)), [3, 8, 24]);
        assert_eq!([Backend::BrowserWebGpu, Backend::Vulkan].map(|it| most(it, None)), [24, 256]);
    }
}

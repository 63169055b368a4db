//! Gives a device's peak rates, from the cache or by measuring them.

use std::path::Path;

use super::cache;
use super::error::PeaksError;
use super::rounds::measure;
use crate::platform::wait::Wait;
use crate::timeline::Peaks;
use crate::{Profiler, wgpu};

/// The highest memory bandwidth and arithmetic rates that small kernels reach on the profiler's
/// device. From then on, reports set each function's declared `bytes` and `flops` against them.
///
/// ```no_run
/// # fn run(profiler: &gpu_profile::Profiler) -> Result<(), gpu_profile::PeaksError> {
/// let peaks = gpu_profile::peaks(profiler)?;
/// println!("{:.0} GB/s, {:.1} TFLOP/s", peaks.bandwidth / 1e9, peaks.f32_flops / 1e12);
/// # Ok(()) }
/// ```
///
/// The first call for an adapter and driver takes about 2 s and 512 MiB of GPU memory, and the GPU
/// should be otherwise idle. None of that work is in the profiler's timeline. Later calls read the
/// rates from `gpu-profile/peaks` in the user's cache folder; delete it to measure again.
///
/// The `f16` rate is measured only on a device that has `SHADER_F16`.
///
/// # Errors
/// When the device cannot run the kernels, or gives them no times.
#[cfg(not(target_family = "wasm"))]
pub fn peaks(profiler: &Profiler) -> Result<Peaks, PeaksError> {
    crate::platform::wait::block_on(find(profiler, cache::directory().as_deref(), Wait::Blocking))
}

/// Like `peaks`, but yields while it waits for the device. In the browser nothing is cached.
///
/// # Errors
/// When the device cannot run the kernels, or gives them no times.
pub async fn peaks_async(profiler: &Profiler) -> Result<Peaks, PeaksError> {
    find(profiler, cache::directory().as_deref(), Wait::Yielding).await
}

async fn find(profiler: &Profiler, cache: Option<&Path>, wait: Wait) -> Result<Peaks, PeaksError> {
    let device = profiler.device_info();
    let has_f16 = profiler.device().features().contains(wgpu::Features::SHADER_F16);
    let known = device.peaks.or_else(|| cache::load(cache?, &device, has_f16));
    let peaks = match known {
        Some(peaks) => peaks,
        None => {
            let peaks = measure(profiler, wait).await?;
            cache.inspect(|directory| cache::store(directory, &device, peaks));
            peaks
        }
    };
    profiler.set_peaks(peaks);
    Ok(peaks)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::platform::versions::test_adapter;
    use crate::platform::wait::block_on;

    fn profiler(features: wgpu::Features, limits: wgpu::Limits) -> Profiler {
        let adapter = test_adapter(crate::instance);
        let (device, queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: wgpu::Features::TIMESTAMP_QUERY | features,
            required_limits: limits,
            ..Default::default()
        }))
        .unwrap();
        Profiler::attach(&device, &queue).unwrap()
    }

    #[test]
    fn rates_are_measured_once_and_out_of_the_users_sight() {
        let folder = tempfile::tempdir().unwrap();
        let first = profiler(wgpu::Features::SHADER_F16, wgpu::Limits::downlevel_defaults());
        assert_eq!(first.device_info().peaks, None);
        let peaks = block_on(find(&first, Some(folder.path()), Wait::Blocking)).unwrap();
        for rate in [peaks.bandwidth, peaks.f32_flops, peaks.f16_flops.unwrap()] {
            assert!((1e6..1e15).contains(&rate), "{peaks:?}");
        }
        assert_eq!(first.device_info().peaks, Some(peaks));
        let run = first.collect().unwrap();
        assert!(run.is_empty() && run.host_spans().is_empty(), "{}", run.summary());
        assert_eq!(run.devices().next().unwrap().peaks, Some(peaks));

        let second = profiler(wgpu::Features::empty(), Default::default());
        let again = block_on(find(&second, Some(folder.path()), Wait::Blocking));
        assert_eq!(again, Ok(Peaks { f16_flops: None, ..peaks }));
    }

    #[test]
    fn a_device_that_cannot_run_the_kernels_gives_an_error_and_no_rates() {
        let limits =
            wgpu::Limits { max_compute_invocations_per_workgroup: 1, ..Default::default() };
        let profiler = profiler(wgpu::Features::empty(), limits);
        let error = pollster::block_on(find(&profiler, None, Wait::Yielding)).unwrap_err();
        assert!(matches!(error, PeaksError::Refused(_)), "{error}");
        assert_eq!(profiler.device_info().peaks, None);
    }
}

//! Metal's rules, applied to the device that the tests have.

use super::settings::Settings;
use crate::platform::quirks::Quirks;
use crate::platform::versions::{TIMESTAMPS, test_adapter};
use crate::{Profiler, Reason, SpanKind, wgpu};

struct Mac {
    profiler: Profiler,
    kernels: [wgpu::ComputePipeline; 2],
}

impl Mac {
    fn new(adapter: &wgpu::Adapter, settings: Settings) -> Self {
        let (device, queue) =
            pollster::block_on(adapter.request_device(&Default::default())).unwrap();
        let promised = TIMESTAMPS - wgpu::Features::TIMESTAMP_QUERY_INSIDE_PASSES;
        let imitated = Some(Quirks::new("Apple M1", wgpu::Backend::Metal, promised));
        let source = wgpu::ShaderSource::Wgsl("@compute @workgroup_size(1) fn main() {}".into());
        let module =
            &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let kernels = ["a", "b"].map(|label| {
            device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(label),
                layout: None,
                module,
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            })
        });
        let profiler = Profiler::attach_with(&device, &queue, Settings { imitated, ..settings });
        Self { profiler: profiler.unwrap(), kernels }
    }

    /// Submits one pass, and returns the reason of each dispatch that has no time.
    fn run(&self, dispatches: usize) -> Vec<Reason> {
        let mut encoder = self.profiler.device().create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for kernel in self.kernels.iter().cycle().take(dispatches) {
            pass.set_pipeline(kernel);
            pass.dispatch_workgroups(1, 1, 1);
        }
        drop(pass);
        self.profiler.queue().submit([encoder.finish()]);
        let timeline = self.profiler.collect().unwrap();
        let kernels = timeline.spans().filter(|span| span.kind() == SpanKind::Kernel);
        kernels.filter_map(|span| span.not_measured()).collect()
    }
}

#[test]
fn a_mac_gets_no_stamps_between_passes_few_splits_and_few_query_sets() {
    let adapter = test_adapter(crate::instance);
    let mac = Mac::new(&adapter, Settings::new().kernels(true));
    assert!(!mac.profiler.device_info().encoder_timestamps);
    // 512 splits make 513 passes. The last of them holds all the dispatches that are left.
    assert_eq!(mac.run(2500), [Reason::TooManySplits; 2500 - 512]);
    assert_eq!(mac.run(513), []);

    let others = [(); 3].map(|()| Mac::new(&adapter, Settings::new()));
    assert_eq!(
        others.each_ref().map(|other| other.run(1)),
        [vec![], vec![], vec![Reason::OutOfQueries]]
    );
    drop(mac);
    others[2].run(1);
    assert_eq!(others[2].run(1), []);
}

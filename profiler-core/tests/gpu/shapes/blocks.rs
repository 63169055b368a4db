//! The attribute on `impl` blocks and modules.

use gpu_profile::gpu_profile;

use crate::rig::{each_source, shape};

#[gpu_profile(category = "stages")]
mod stages {
    use gpu_profile::wgpu::CommandEncoder;

    use crate::rig::{Gpu, labelled};

    pub fn takes(encoder: &mut CommandEncoder, gpu: &Gpu) {
        gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("p")));
    }

    pub fn unrelated() -> u32 {
        constant()
    }

    const fn constant() -> u32 {
        1
    }

    pub struct Blur;

    impl Blur {
        pub fn makes(gpu: &Gpu) {
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            Self::left_out(&mut encoder, gpu);
            Self::renamed(&mut encoder, gpu);
            gpu.queue.submit([encoder.finish()]);
        }

        #[gpu_profile(skip)]
        fn left_out(encoder: &mut CommandEncoder, gpu: &Gpu) {
            gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("unseen")));
        }

        #[gpu_profile(name = "other name")]
        fn renamed(encoder: &mut CommandEncoder, gpu: &Gpu) {
            takes(encoder, gpu);
        }
    }
}

#[test]
fn a_module_covers_the_functions_that_touch_an_encoder() {
    each_source(|gpu| {
        let profiler = gpu.attach();
        stages::Blur::makes(gpu);
        assert_eq!((stages::unrelated(), gpu.dispatches()), (1, 2));
        let start = if gpu.kind.watched { "([unseen] " } else { "~unbracketed(" };
        assert_eq!(
            shape(&profiler.collect().unwrap()),
            format!("Blur::makes{start}other name(takes([p])))")
        );

        let sites = gpu_profile::sites();
        let listed = sites.iter().filter(|site| site.module().ends_with("::stages"));
        let listed: Vec<_> = listed.map(|site| (site.name(), site.category().unwrap())).collect();
        assert_eq!(
            listed,
            [("takes", "stages"), ("Blur::makes", "stages"), ("other name", "stages")]
        );
    });
}

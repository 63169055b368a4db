//! Whole programs: what the variable alone does, and the tools that need true times.

use super::rig::*;

#[test]
fn the_variable_alone_prints_the_counts_at_the_end() {
    let log = counting(|| {
        let gpu = open(true);
        Scale::new(&gpu).run(&gpu, 4);
    });
    if let Some(log) = log {
        let has_row = |line: &str| line.contains("scale") && line.contains(" 512");
        assert!(log.lines().any(has_row) && log.contains("source[id.x] * FACTOR"), "{log}");
    }
}

#[test]
fn a_plain_device_says_once_what_to_do() {
    let log = counting(|| {
        let gpu = open(false);
        for _ in 0..2 {
            let timeline = gpu.attach().collect().unwrap();
            assert!(timeline.devices().all(|device| !device.counting));
        }
    });
    if let Some(log) = log {
        let remedy = "on a plain device: create it from `gpu_profile::instance`";
        assert_eq!(log.matches(remedy).count(), 1, "{log}");
    }
}

#[cfg(feature = "tune")]
#[test]
fn the_tuner_still_gets_true_times() {
    use gpu_profile::kernel::Kernel;
    use gpu_profile::tune::{Candidate, Tuner};

    counting(|| {
        let gpu = open(true);
        let profiler = gpu.attach();
        let kernel = Kernel::wgsl(SCALE).work_size([ELEMENTS as u32]);
        let report = Tuner::new(&profiler)
            .input("source", kernel.layout("source").unwrap().random(ELEMENTS as u32))
            .output("sink", kernel.layout("sink").unwrap().unfilled(ELEMENTS as u32))
            .reference(Candidate::kernel("reference", kernel.clone()))
            .run(&[Candidate::kernel("only", kernel)])
            .unwrap();
        assert!(report.winner().is_some(), "{report}");
    });
}

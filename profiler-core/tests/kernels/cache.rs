//! The tuner's choice is stored, found again, and never trusted too far.

use std::fs;

use gpu_profile::kernel::{Array, Kernel};
use gpu_profile::tune::{CacheUse, Candidate};

use super::common::*;

#[test]
fn a_choice_holds_until_source_or_shape_changes() {
    let (profiler, directory) = (profiler(), tempfile::tempdir().unwrap());
    let tuner = || doubling(&profiler).cache(directory.path().join("new"));
    let candidates = [candidate("a", DOUBLE), candidate("b", DOUBLE)];
    let first = tuner().run(&candidates).unwrap();
    let second = tuner().run(&candidates).unwrap();
    assert_eq!((first.cache(), second.cache()), (&CacheUse::Stored, &CacheUse::Hit));
    assert_eq!(first.winner().unwrap().name(), second.winner().unwrap().name());
    assert!(second.timed_for().is_zero() && second.winner().unwrap().timing().is_none());

    let edited = [candidate("a", DOUBLE), candidate("b", "if i < n { y[i] = x[i] + x[i]; }")];
    assert_eq!(*tuner().run(&edited).unwrap().cache(), CacheUse::Stored);
    for shape in [[2, 3], [3, 2]] {
        let reshaped = tuner().input("z", Array::zeros::<u32>(shape));
        assert_eq!(*reshaped.run(&candidates).unwrap().cache(), CacheUse::Stored);
    }
    assert_eq!(*tuner().run(&candidates).unwrap().cache(), CacheUse::Hit);
}

#[test]
fn a_stored_choice_that_is_now_wrong_is_replaced() {
    let (profiler, directory) = (profiler(), tempfile::tempdir().unwrap());
    let candidates =
        [candidate("double", DOUBLE), candidate("square", "if i < n { y[i] = x[i] * x[i]; }")];
    for (expected, winner) in [(6f32, "double"), (9.0, "square")] {
        let report = hasty(&profiler)
            .cache(directory.path())
            .input("x", Array::data([N], &[3f32; 100]))
            .output("y", Array::unfilled::<f32>([N]))
            .expect("y", &[expected; 100])
            .run(&candidates)
            .unwrap();
        assert_eq!((report.winner().unwrap().name(), report.cache()), (winner, &CacheUse::Stored));
    }
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
}

/// The text that the first release hashed into the key of the problem in the test below.
fn first_releases_problem(profiler: &gpu_profile::Profiler, bodies: [(&str, &str); 2]) -> String {
    let candidates = bodies.map(|(name, body)| {
        let kernel = format!(
            r#"{:?} (None, {{"WIDTH": 32.0}}, (["x"], []), ["Named {{ name: \"in\", any_type: false }}"], Some(Invocations([100, 1, 1])), [0, 0, 0])"#,
            source("f32", body)
        );
        format!("({name:?}, [{kernel:?}], [], 0, false, None)")
    });
    let buffers = r#"{("in", "f32 [100] Random(-1.0..1.0)"), ("y", "f32 [100] Unfilled")}"#;
    let settings = r#"(["y"], 0, None, 262144), (0ns, 0ns, false, 0.5)"#;
    let device = (profiler.device().features(), profiler.device().limits());
    format!("({{{:?}, {:?}}}, {buffers}, {settings}, {device:?})", candidates[0], candidates[1])
}

#[test]
fn a_winner_of_the_first_release_is_found_and_held_to_the_present_rules() {
    let hash = |text: &str| {
        let step = |hash: u128, byte| (hash ^ u128::from(byte)).wrapping_mul((1 << 88) + 0x13b);
        format!("{:032x}", text.bytes().fold(0x6c62_272e_07bb_0142_62b8_2175_6295_c58d, step))
    };
    let (profiler, directory) = (profiler(), tempfile::tempdir().unwrap());
    // That release took zeros for values this small.
    let bodies =
        [("right", "if i < n { y[i] = 1e-6 * x[i]; }"), ("zeros", "if i < n { y[i] = 0.0; }")];
    let small = |(name, body)| {
        Candidate::kernel(name, kernel("f32", body).constant("WIDTH", 32).arg("x", "in"))
    };
    let tuner = hasty(&profiler)
        .input("in", Array::random::<f32>([N]))
        .output("y", Array::unfilled::<f32>([N]))
        .reference(small(bodies[0]))
        .cache(directory.path());

    let problem = hash(&first_releases_problem(&profiler, bodies));
    let gpu_profile::timeline::DeviceInfo { adapter, driver, backend, wgpu_version, .. } =
        profiler.device_info();
    let name = hash(&format!("1 {adapter:?} {driver:?} {backend} {wgpu_version} {problem}"));
    for (stored, used) in [("right", CacheUse::Hit), ("zeros", CacheUse::Stored)] {
        let entry = serde_json::json!({
            "format": 1, "adapter": adapter, "driver": driver, "backend": backend,
            "wgpu_version": wgpu_version, "problem": problem, "winner": stored,
        });
        fs::write(directory.path().join(format!("{name}.json")), entry.to_string()).unwrap();
        let report = tuner.run(&bodies.map(small)).unwrap();
        assert_eq!((report.winner().unwrap().name(), report.cache()), ("right", &used));
    }
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
}

#[test]
fn trouble_with_the_cache_never_fails_the_run() {
    let (profiler, directory) = (profiler(), tempfile::tempdir().unwrap());
    let run = |path: &std::path::Path| {
        doubling(&profiler).cache(path).run(&[candidate("a", DOUBLE)]).unwrap()
    };
    run(directory.path());
    let file = fs::read_dir(directory.path()).unwrap().next().unwrap().unwrap().path();
    fs::write(&file, "{\"format\": 1, \"ada").unwrap();
    assert_eq!(*run(directory.path()).cache(), CacheUse::Stored);

    let report = run(&file);
    assert!(matches!(report.cache(), CacheUse::NotStored(_)) && report.winner().is_some());
}

#[test]
fn code_without_source_needs_a_version() {
    let (profiler, directory) = (profiler(), tempfile::tempdir().unwrap());
    let pipeline = raw_pipeline(profiler.device(), &source("f32", DOUBLE));
    let kernel = Kernel::pipeline(&pipeline, [64]).slot(0, 0, "x").slot(0, 1, "y").work_size([N]);
    let run = |candidate| {
        doubling(&profiler).cache(directory.path()).run(&[candidate]).unwrap().cache().clone()
    };
    let candidate = || Candidate::kernel("a", kernel.clone());
    assert!(matches!(run(candidate()), CacheUse::NotStored(why) if why.contains("`version`")));
    assert_eq!(run(candidate().version("1")), CacheUse::Stored);
    assert_eq!(run(candidate().version("1")), CacheUse::Hit);
    assert_eq!(run(candidate().version("2")), CacheUse::Stored);
}

//! Whole programs: what the environment turns on, what is complete at the end, and what a
//! newcomer's slips print.

use std::process::Command;

use gpu_profile::wgpu::{BufferUsages, Features, MapMode};
use gpu_profile::{Profiler, Settings, Timeline, Topic};

use crate::live::{functions_in, heads};
use crate::rig::{Gpu, adapter, best, leaf, shape, take_turn};

const EXIT_CODE: i32 = 7;

/// Takes the steps that `STEPS` lists, on a watched device unless the first is `plain`.
#[test]
#[ignore = "the other tests here run it"]
fn program() {
    let steps = std::env::var("STEPS").unwrap_or_default();
    let open = || Gpu::new(best(!steps.starts_with("plain")));
    let on_thread = |name: &str| {
        let builder = std::thread::Builder::new().name(name.into());
        std::thread::scope(|scope| builder.spawn_scoped(scope, open).unwrap().join().unwrap())
    };
    if steps.contains("look") {
        drop(open());
    }
    #[cfg(unix)]
    crate::endings::set_up_signals(&steps);
    let gpu = if steps.contains("named-main") { on_thread("main") } else { open() };
    let mut profiler = None;
    for step in steps.split_whitespace() {
        match step {
            "plain" | "look" | "named-main" | "early-handler" => {}
            "wait" => gpu.wait(),
            "bare-device" => {
                let request = adapter(true).request_device(&Default::default());
                let features = pollster::block_on(request).unwrap().0.features();
                eprintln!("statistics {}", features.contains(Features::PIPELINE_STATISTICS_QUERY));
            }
            "destroy" => gpu.device.destroy(),
            "panic" => panic!("the program's own fault"),
            "attach-quietly" => {
                profiler = Some(gpu.attach_with(Settings::new().log(Topic::Shaders)))
            }
            "attach-badly" => {
                let settings = Settings::new().stream_trace("no/such/folder/run");
                Profiler::attach_with(&gpu.device, &gpu.queue, settings).unwrap_err();
            }
            "second-device" => {
                let second = open();
                second.run(|encoder| leaf(encoder, &second));
            }
            "fatal-callbacks" => {
                gpu.device.set_device_lost_callback(|_, _| std::process::abort());
                let staging = crate::rig::buffer(&gpu.device, 4, BufferUsages::MAP_READ);
                staging.map_async(MapMode::Read, .., |_| std::process::abort());
                std::mem::forget(staging);
            }
            #[cfg(unix)]
            "late-handler" => crate::endings::install_chaining_handler(),
            #[cfg(unix)]
            "default-handler" => crate::endings::restore_default_handler(),
            #[cfg(unix)]
            "show-handler" => eprintln!("default {}", crate::endings::is_default()),
            #[cfg(unix)]
            "idle" => crate::endings::idle(&gpu),
            "attach" => profiler = Some(gpu.attach()),
            "drop" => profiler = None,
            "leaf" => gpu.run(|encoder| leaf(encoder, &gpu)),
            "library" => gpu.run(|encoder| gpu.library(encoder)),
            "collect" => {
                eprintln!("got {}.", shape(&profiler.as_ref().unwrap().collect().unwrap()))
            }
            "leak" => std::mem::forget((profiler.take(), gpu.clone())),
            "exit" => std::process::exit(EXIT_CODE),
            "callback-exit" => {
                gpu.queue.on_submitted_work_done(|| std::process::exit(EXIT_CODE));
                gpu.wait();
            }
            "locked-exit" => {
                static LOCK: std::sync::Mutex<()> = std::sync::Mutex::new(());
                let _held = LOCK.lock();
                let staging = crate::rig::buffer(&gpu.device, 4, BufferUsages::MAP_READ);
                staging.map_async(MapMode::Read, .., |_| drop(LOCK.lock()));
                std::process::exit(EXIT_CODE);
            }
            _ => unreachable!("{step}"),
        }
    }
}

/// Runs [`program`]. With one test thread that is on the main thread.
pub fn command(threads: u32, steps: &str, variables: &[(&str, &str)]) -> Command {
    let mut program = Command::new(std::env::current_exe().unwrap());
    program.args(["--ignored", "--exact", "processes::program", "--nocapture"]);
    program.arg(format!("--test-threads={threads}")).env("STEPS", steps);
    program.envs(variables.iter().copied());
    program
}

/// What the program writes to standard error.
fn stderr_with(threads: u32, steps: &str, variables: &[(&str, &str)]) -> String {
    let output = command(threads, steps, variables).output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    let code = match steps {
        _ if steps.ends_with("exit") => EXIT_CODE,
        _ if steps.ends_with("panic") => 101,
        _ => 0,
    };
    assert_eq!(output.status.code(), Some(code), "{steps} with {variables:?}: {stderr}");
    stderr
}

pub fn stderr(steps: &str, variables: &[(&str, &str)]) -> String {
    stderr_with(1, steps, variables)
}

/// The calls of the row with this name.
pub fn calls(summary: &str, name: &str) -> Option<u32> {
    let rest = summary.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '))?;
    rest.split_whitespace().next()?.parse().ok()
}

#[test]
fn the_variable_for_invocations_requests_the_feature() {
    take_turn();
    let is_offered = adapter(true).features().contains(Features::PIPELINE_STATISTICS_QUERY);
    for (value, expected) in [("on", is_offered), ("off", false)] {
        let log = stderr("bare-device", &[("GPU_PROFILE_INVOCATIONS", value)]);
        assert!(log.contains(&format!("statistics {expected}")), "{log}");
    }
}

#[test]
fn a_misspelt_variable_is_named_once() {
    for steps in ["leaf", "attach leaf", "plain attach leaf"] {
        let log = stderr(steps, &[("GPU_PROFILE_KERNEL", "on")]);
        assert_eq!(log.matches("GPU_PROFILE_KERNEL is ignored").count(), 1, "{log}");
    }
}

#[test]
fn the_environment_alone_turns_the_log_on() {
    for steps in ["attach leaf", "plain attach leaf"] {
        assert_eq!(heads(&stderr(steps, &[("GPU_PROFILE", "")])), [""; 0]);
        assert_eq!(heads(&stderr(steps, &[("GPU_PROFILE", " Medium ")])), ["fn   leaf", "summary"]);
        let log = stderr(steps, &[("GPU_PROFILE", "loud")]);
        let message = "GPU_PROFILE=loud is ignored: use one of off, minimal, basic, medium, full";
        assert_eq!(log.matches(message).count(), 1, "{log}");
    }
}

#[test]
fn the_environment_alone_profiles_a_watched_device_with_no_attribute() {
    let log = stderr("library library", &[("GPU_PROFILE", "on")]);
    assert_eq!((heads(&log), calls(&log, "count")), (vec!["summary"], Some(2)), "{log}");
    assert_eq!(heads(&stderr("library", &[])), [""; 0]);
}

#[test]
fn a_later_attach_takes_over_and_the_outputs_go_on() {
    let folder = tempfile::tempdir().unwrap();
    let capture = folder.path().join("run");
    let variables = [("GPU_PROFILE", "on"), ("GPU_PROFILE_CAPTURE", capture.to_str().unwrap())];
    let log = stderr("library attach leaf collect", &variables);
    assert!(log.contains("got leaf([p])."), "{log}");
    assert_eq!((heads(&log), calls(&log, "count")), (vec!["summary"], Some(2)), "{log}");

    let run = Timeline::load(&capture).unwrap();
    assert_eq!(shape(&run), "[compute pass] leaf([p])");
    assert_eq!((run.devices().len(), folder.path().read_dir().unwrap().count()), (1, 1));
}

#[test]
fn the_outputs_are_complete_when_a_process_ends_with_its_profiler_alive() {
    let beginnings = ["", "attach", "plain attach"];
    let endings = [("leak", 1), ("leak", 2), ("exit", 1), ("exit", 2)];
    for (start, (end, threads)) in
        beginnings.iter().flat_map(|start| endings.map(|end| (start, end)))
    {
        let folder = tempfile::tempdir().unwrap();
        let [trace, capture] = ["trace", "capture"].map(|name| folder.path().join(name));
        let variables = [
            ("GPU_PROFILE", "on"),
            ("GPU_PROFILE_TRACE", trace.to_str().unwrap()),
            ("GPU_PROFILE_CAPTURE", capture.to_str().unwrap()),
        ];
        let log = stderr_with(threads, &format!("{start} leaf leaf leaf {end}"), &variables);
        let run = Timeline::load(&capture).unwrap();
        assert_eq!(
            (heads(&log), calls(&log, "leaf"), shape(&run), run.is_cut_short()),
            (vec!["summary"], Some(3), ["leaf([p])"; 3].join(" "), false),
            "{start}, {end}, {threads} threads: {log}"
        );
        assert_eq!(functions_in(&std::fs::read(trace).unwrap()), 3);
    }
}

#[cfg(unix)]
#[test]
fn a_path_from_the_environment_may_be_a_pipe_and_never_fails_the_program() {
    for steps in ["leaf", "plain attach leaf"] {
        let piped = stderr(steps, &[("GPU_PROFILE_TRACE", "/dev/stderr")]);
        assert_eq!(functions_in(&piped.as_bytes()[piped.find('{').unwrap()..]), 1);
        for variable in ["GPU_PROFILE_TRACE", "GPU_PROFILE_CAPTURE"] {
            let log = stderr(steps, &[(variable, "no/such/folder/run")]);
            assert!(log.contains(&format!("{variable} is ignored: no/such/folder/run")), "{log}");
        }
    }
}

#[test]
fn annotated_functions_with_no_profiler_say_why_the_variable_did_nothing() {
    let log = stderr("plain leaf", &[("GPU_PROFILE", "on")]);
    assert!(log.contains("no device had a profiler") && log.contains("Profiler::attach"), "{log}");
    let log = stderr("leaf", &[("GPU_PROFILE", "verbose")]);
    assert!(log.contains("is ignored") && !log.contains("no device had"), "{log}");
    for variables in [&[][..], &[("GPU_PROFILE", "off")]] {
        assert_eq!(heads(&stderr("plain leaf", variables)), [""; 0]);
    }
}

#[test]
fn a_profiler_that_is_dropped_at_once_says_to_keep_it() {
    // The system may hold a program up just there, and then it was not at once.
    let complains = |_| stderr("attach drop leaf", &[]).contains("keep it in a variable");
    assert!((0..5).any(complains));
    assert_eq!(heads(&stderr("attach leaf drop", &[])), [""; 0]);
}

#[test]
fn an_error_that_main_prints_has_the_remedy() {
    take_turn();
    let gpu = Gpu::with(adapter(false), best(false), Features::empty());
    let error: Box<dyn std::error::Error> =
        Profiler::attach(&gpu.device, &gpu.queue).unwrap_err().into();
    assert!(format!("{error:?}").contains("gpu_profile::features(&adapter)"), "{error:?}");
}

#[test]
fn a_collection_before_the_submission_says_to_submit() {
    crate::rig::each_source(|gpu| {
        let (profiler, mut encoder) = (gpu.attach(), gpu.encoder());
        leaf(&mut encoder, gpu);
        let says_so =
            || profiler.collect().unwrap().summary().to_string().contains("not been submitted");
        assert!(says_so());
        gpu.submit(encoder);
        assert!(!says_so());
    });
}

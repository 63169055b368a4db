//! The live log, and streamed files.

use gpu_profile::wgpu::{self, CommandEncoder};
use gpu_profile::{
    AttachError, Level, LogOutput, Profiler, Settings, Timeline, Topic, gpu_profile,
};

use crate::rig::{Gpu, Tier, leaf, shape, turn};

#[gpu_profile(name = "two\nlines", bytes = 2000)]
fn outer(encoder: &mut CommandEncoder, gpu: &Gpu) {
    gpu_profile::event("ready", &[("n", 1.into())]);
    leaf(encoder, gpu);
}

fn log_of(settings: Settings, work: impl FnOnce(&Gpu, &Profiler)) -> String {
    let _turn = turn();
    let (gpu, folder) = (Gpu::new(Tier::Full), tempfile::tempdir().unwrap());
    let path = folder.path().join("log");
    work(&gpu, &gpu.attach_with(settings.log_output(LogOutput::File(path.clone()))));
    std::fs::read_to_string(path).unwrap_or_default()
}

/// Each line of the log's own, up to its figures.
fn heads(log: &str) -> Vec<&str> {
    log.lines().filter_map(|line| line.strip_prefix("[gpu-profile] ")?.split(':').next()).collect()
}

#[test]
fn each_level_logs_what_it_promises_by_the_time_that_the_profiler_is_dropped() {
    let (event, pass, inner, top) = (
        "event ready n=1",
        "pass two\\nlines > leaf > p",
        "fn   two\\nlines > leaf",
        "fn   two\\nlines",
    );
    let at = |settings| log_of(settings, |gpu, _| gpu.run(|encoder| outer(encoder, gpu)));
    assert_eq!(at(Settings::new()), "");
    assert_eq!(at(Settings::new().level(Level::Off)), "");
    assert_eq!(
        at(Settings::new().level(Level::Minimal)),
        format!("[gpu-profile] {inner}\n[gpu-profile] {top}\n")
    );
    assert_eq!(heads(&at(Settings::new().level(Level::Basic))), ["summary"]);
    assert_eq!(heads(&at(Settings::new().level(Level::Medium))), [event, inner, top, "summary"]);
    let full = at(Settings::new().level(Level::Full));
    assert_eq!(heads(&full), [event, pass, inner, top, "summary"]);
    assert!(full.contains("2.00 kB") && full.contains(file!()), "{full}");
}

#[test]
fn off_records_nothing_and_minimal_no_times() {
    for (level, expected) in
        [(Level::Off, ""), (Level::Minimal, "leaf!timestamps-off([p]!timestamps-off)")]
    {
        log_of(Settings::new().level(level), |gpu, profiler| {
            profiler.resume();
            gpu.run(|encoder| leaf(encoder, gpu));
            assert_eq!(shape(&profiler.collect().unwrap()), expected);
        });
    }
}

#[test]
fn a_summary_on_demand_starts_the_next_from_nothing_and_leaves_the_spans() {
    let log = log_of(Settings::new().level(Level::Basic), |gpu, profiler| {
        gpu.run(|encoder| outer(encoder, gpu));
        profiler.log_summary();
        gpu.run(|encoder| leaf(encoder, gpu));
        assert_eq!(profiler.collect().unwrap().roots().len(), 2);
    });
    let summaries: Vec<_> = log
        .split("[gpu-profile] summary")
        .skip(1)
        .map(|text| (text.contains("lines"), text.contains("leaf")))
        .collect();
    assert_eq!(summaries, [(true, true), (false, true)]);
}

#[test]
fn each_topic_has_a_switch_of_its_own() {
    #[gpu_profile]
    fn prepare(gpu: &Gpu) -> wgpu::Buffer {
        let source = wgpu::ShaderSource::Wgsl("@compute @workgroup_size(1) fn main() {}".into());
        let module = gpu
            .device
            .create_shader_module(wgpu::ShaderModuleDescriptor { label: Some("s"), source });
        let _pipeline =
            gpu.device.clone().create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(&format!("p{}", 1)),
                layout: None,
                module: &module,
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            });
        gpu.run(|encoder| leaf(encoder, gpu));
        gpu.submit(gpu.encoder());
        let usage = wgpu::BufferUsages::STORAGE;
        gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("b"),
            size: 4096,
            usage,
            mapped_at_creation: false,
        })
    }
    let lines = |topic| {
        let mut kept = None;
        let log = log_of(Settings::new().log(topic), |gpu, _| kept = Some(prepare(gpu)));
        log.lines()
            .map(|line| {
                line["[gpu-profile] ".len()..].split(" host_us=").next().unwrap().to_owned()
            })
            .collect::<Vec<_>>()
    };
    for topic in [Topic::Shaders, Topic::Pipelines, Topic::Submissions] {
        assert!(matches!(&lines(topic)[..], [line] if line.contains("gpu_profile::instance")));
    }
    assert!(lines(Topic::Memory).contains(&"memory allocated: b, 4,096 bytes".into()));
}

#[test]
fn streamed_files_hold_the_whole_run_whatever_was_collected() {
    let _turn = turn();
    let (gpu, folder) = (Gpu::new(Tier::Full), tempfile::tempdir().unwrap());
    let [trace, capture] = ["run.json", "run.capture"].map(|name| folder.path().join(name));
    for frames in [20, 1] {
        let profiler = gpu.attach_with(
            Settings::new().max_spans(4).stream_trace(&trace).stream_capture(&capture),
        );
        for _ in 0..frames {
            gpu.run(|encoder| leaf(encoder, &gpu));
            drop(profiler.try_collect());
        }
    }
    let functions = |path| {
        let trace: serde_json::Value =
            serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        trace["traceEvents"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|event| event["cat"] == "gpu.function" && event["ph"] == "X")
            .count()
    };
    assert_eq!([trace, folder.path().join("run-2.json")].map(functions), [20, 1]);
    assert_eq!(shape(&Timeline::load(capture).unwrap()), ["leaf([p])"; 20].join(" "));

    let settings = Settings::new().stream_trace(folder.path().join("missing/run.json"));
    let error = Profiler::attach_with(&gpu.device, &gpu.queue, settings).unwrap_err();
    assert!(matches!(error, AttachError::BadSetting { name: "stream_trace", .. }), "{error}");
}

/// The program that the next test runs. With the variable unset it prints nothing.
#[test]
fn a_program_that_knows_nothing_of_the_log() {
    let _turn = turn();
    let gpu = Gpu::new(Tier::Full);
    let _profiler = gpu.attach();
    gpu.run(|encoder| leaf(encoder, &gpu));
    assert_eq!(gpu.dispatches(), 1);
}

#[test]
fn the_environment_alone_turns_the_log_on() {
    let stderr = |value: &str| {
        let mut program = std::process::Command::new(std::env::current_exe().unwrap());
        let output =
            program.arg("a_program_that_knows_nothing").env("GPU_PROFILE", value).output().unwrap();
        assert!(output.status.success());
        String::from_utf8(output.stderr).unwrap()
    };
    assert_eq!(heads(&stderr("")), [""; 0]);
    assert_eq!(heads(&stderr(" Medium ")), ["fn   leaf", "summary"]);
    assert!(
        stderr("loud")
            .contains("GPU_PROFILE=loud is ignored: use one of off, minimal, basic, medium, full")
    );
}

#[cfg(unix)]
#[test]
fn a_path_from_the_environment_may_be_a_pipe_and_never_fails_the_program() {
    let stderr = |variable: &str, path: &str| {
        let mut program = std::process::Command::new(std::env::current_exe().unwrap());
        let output =
            program.arg("a_program_that_knows_nothing").env(variable, path).output().unwrap();
        assert!(output.status.success(), "{variable}={path}");
        String::from_utf8(output.stderr).unwrap()
    };
    let piped = stderr("GPU_PROFILE_TRACE", "/dev/stderr");
    let trace = &piped[piped.find('{').unwrap()..];
    assert!(serde_json::from_str::<serde_json::Value>(trace).is_ok() && trace.contains("leaf"));
    for variable in ["GPU_PROFILE_TRACE", "GPU_PROFILE_CAPTURE"] {
        assert!(
            stderr(variable, "no/such/folder/run")
                .contains(&format!("{variable} is ignored: no/such/folder/run"))
        );
    }
}

#[cfg(feature = "tracing")]
#[test]
fn the_log_can_go_to_tracing() {
    use std::sync::mpsc::{Sender, channel};

    use tracing::span::{Attributes, Id, Record};

    struct Lines(Sender<String>);

    impl tracing::Subscriber for Lines {
        fn enabled(&self, metadata: &tracing::Metadata<'_>) -> bool {
            metadata.target() == "gpu_profile"
        }
        fn event(&self, event: &tracing::Event<'_>) {
            event.record(&mut |_: &_, value: &dyn std::fmt::Debug| {
                self.0.send(format!("{value:?}")).unwrap()
            });
        }
        fn new_span(&self, _: &Attributes<'_>) -> Id {
            Id::from_u64(1)
        }
        fn record(&self, _: &Id, _: &Record<'_>) {}
        fn record_follows_from(&self, _: &Id, _: &Id) {}
        fn enter(&self, _: &Id) {}
        fn exit(&self, _: &Id) {}
    }

    let _turn = turn();
    let (gpu, (sender, lines)) = (Gpu::new(Tier::Full), channel());
    tracing::subscriber::with_default(Lines(sender), || {
        let _profiler =
            gpu.attach_with(Settings::new().level(Level::Minimal).log_output(LogOutput::Tracing));
        gpu.run(|encoder| leaf(encoder, &gpu));
    });
    assert!(lines.try_iter().eq(["fn   leaf"]));
}

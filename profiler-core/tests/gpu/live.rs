//! The live log, and streamed files.

use gpu_profile::wgpu::{self, CommandEncoder};
use gpu_profile::{
    AttachError, Level, LogOutput, Profiler, Settings, Timeline, Topic, gpu_profile,
};

use crate::rig::{Gpu, each_source, leaf, shape};

#[gpu_profile(name = "two\nlines", bytes = 2000)]
fn outer(encoder: &mut CommandEncoder, gpu: &Gpu) {
    gpu_profile::event("ready", &[("n", 1.into())]);
    leaf(encoder, gpu);
}

fn log_of(gpu: &Gpu, settings: Settings, work: impl FnOnce(&Profiler)) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    work(&gpu.attach_with(settings.log_output(LogOutput::File(path.clone()))));
    std::fs::read_to_string(path).unwrap_or_default()
}

/// Each line of the log's own, up to its figures.
pub fn heads(log: &str) -> Vec<&str> {
    log.lines().filter_map(|line| line.strip_prefix("[gpu-profile] ")?.split(':').next()).collect()
}

/// How many calls a trace has on the GPU's side.
pub fn functions_in(trace: &[u8]) -> usize {
    let trace: serde_json::Value = serde_json::from_slice(trace).unwrap();
    let events = trace["traceEvents"].as_array().unwrap().iter();
    events.filter(|event| event["cat"] == "gpu.function" && event["ph"] == "X").count()
}

#[test]
fn each_level_logs_what_it_promises_by_the_time_that_the_profiler_is_dropped() {
    let (event, inner, top) = ("event ready n=1", "fn   two\\nlines > leaf", "fn   two\\nlines");
    let (pass, kernel) = ("pass two\\nlines > leaf > p", "kernel two\\nlines > leaf > p > count");
    each_source(|gpu| {
        let with = |settings| log_of(gpu, settings, |_| gpu.run(|encoder| outer(encoder, gpu)));
        let at = |level| with(Settings::new().level(level));
        assert_eq!([with(Settings::new()), at(Level::Off)], ["", ""]);
        assert_eq!(at(Level::Minimal), format!("[gpu-profile] {inner}\n[gpu-profile] {top}\n"));
        assert_eq!(heads(&at(Level::Basic)), ["summary"]);
        assert_eq!(heads(&at(Level::Medium)), [event, inner, top, "summary"]);

        let full = at(Level::Full);
        let mut expected = vec![event, kernel, pass, inner, top, "summary"];
        expected.retain(|&line| gpu.kind.watched || line != kernel);
        assert_eq!(heads(&full), expected);
        assert!(full.contains("2.00 kB") && full.contains(file!()), "{full}");
    });
}

#[test]
fn off_records_nothing_and_minimal_no_times() {
    let levels = [(Level::Off, ""), (Level::Minimal, "leaf!timestamps-off([p]!timestamps-off)")];
    each_source(|gpu| {
        for (level, expected) in levels {
            log_of(gpu, Settings::new().level(level), |profiler| {
                profiler.resume();
                gpu.run(|encoder| leaf(encoder, gpu));
                assert_eq!(shape(&profiler.collect().unwrap()), expected);
            });
        }
    });
}

#[test]
fn a_summary_on_demand_starts_the_next_from_nothing_and_leaves_the_spans() {
    each_source(|gpu| {
        let log = log_of(gpu, Settings::new().level(Level::Basic), |profiler| {
            gpu.run(|encoder| outer(encoder, gpu));
            profiler.log_summary();
            gpu.run(|encoder| leaf(encoder, gpu));
            assert_eq!(profiler.collect().unwrap().roots().len(), 2);
        });
        let summaries = log.split("[gpu-profile] summary").skip(1);
        let names = summaries.map(|text| (text.contains("lines"), text.contains("leaf")));
        assert_eq!(names.collect::<Vec<_>>(), [(true, true), (false, true)]);
    });
}

#[test]
fn each_topic_has_a_switch_of_its_own() {
    #[gpu_profile]
    fn prepare(gpu: &Gpu) -> wgpu::Buffer {
        let other = gpu.kernel("k");
        gpu.run(|encoder| leaf(encoder, &other));
        gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("b"),
            size: 12_288,
            usage: wgpu::BufferUsages::STORAGE,
            mapped_at_creation: false,
        })
    }
    let topics = [
        (Topic::Shaders, "shader in prepare"),
        (Topic::Pipelines, "pipeline k in prepare"),
        (Topic::Submissions, "submit in prepare"),
    ];
    each_source(|gpu| {
        let log = |topic| {
            let mut kept = None;
            log_of(gpu, Settings::new().log(topic), |_| kept = Some(prepare(gpu)))
        };
        for (topic, line) in topics {
            let log = log(topic);
            if gpu.kind.watched {
                assert_eq!(heads(&log), [line]);
            } else {
                assert!(log.lines().count() == 1 && log.contains("gpu_profile::instance"), "{log}");
            }
        }
        if gpu.device.generate_allocator_report().is_some() {
            let log = log(Topic::Memory);
            let is_ours = |line: &str| line.contains("allocated") && line.ends_with("12,288 bytes");
            assert_eq!(log.lines().filter(|line| is_ours(line)).count(), 1, "{log}");
        }
    });
}

#[test]
fn streamed_files_hold_the_whole_run_whatever_was_collected() {
    each_source(|gpu| {
        let folder = tempfile::tempdir().unwrap();
        let [trace, capture] = ["run.json", "run.capture"].map(|name| folder.path().join(name));
        for frames in [20, 1] {
            let settings = Settings::new().max_spans(4).stream_trace(&trace);
            let profiler = gpu.attach_with(settings.stream_capture(&capture));
            for _ in 0..frames {
                gpu.run(|encoder| leaf(encoder, gpu));
                drop(profiler.try_collect());
            }
        }
        let traces = [trace, folder.path().join("run-2.json")];
        assert_eq!(traces.map(|path| functions_in(&std::fs::read(path).unwrap())), [20, 1]);
        assert_eq!(shape(&Timeline::load(capture).unwrap()), ["leaf([p])"; 20].join(" "));

        let settings = Settings::new().stream_trace(folder.path().join("missing/run.json"));
        let error = Profiler::attach_with(&gpu.device, &gpu.queue, settings).unwrap_err();
        assert!(matches!(error, AttachError::BadSetting { name: "stream_trace", .. }), "{error}");
    });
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

    crate::rig::take_turn();
    let (gpu, (sender, lines)) = (Gpu::new(crate::rig::best(true)), channel());
    tracing::subscriber::with_default(Lines(sender), || {
        let _profiler =
            gpu.attach_with(Settings::new().level(Level::Minimal).log_output(LogOutput::Tracing));
        gpu.run(|encoder| leaf(encoder, &gpu));
    });
    assert!(lines.try_iter().eq(["fn   leaf"]));
}

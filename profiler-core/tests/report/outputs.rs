//! One frame with kernels, copies and namesakes, in every output.

use std::collections::BTreeMap;

use gpu_profile::wgpu::{self, CommandEncoder};
use gpu_profile::{Level, LogOutput, Settings, SpanKind, Timeline, Topic, gpu_profile};

use crate::program::Program;

const NAMESAKES: [&str; 4] = ["bloom::encode", "ssao::encode", "tile::<4>", "tile::<64>"];
const HOW_TO_TIME_EACH: &str = "GPU_PROFILE_KERNELS=on";
const ONLY_ANNOTATED: &str = "Only annotated passes are in this report.";

macro_rules! effects {
    ($($name:ident)*) => {$(
        mod $name {
            #[gpu_profile::gpu_profile]
            pub fn encode(encoder: &mut super::CommandEncoder, program: &super::Program) {
                super::tile::<4>(encoder, program);
            }
        }
    )*};
}
effects!(bloom ssao);

#[gpu_profile]
fn tile<const SIZE: u32>(encoder: &mut CommandEncoder, program: &Program) {
    program.square.dispatch(&mut encoder.begin_compute_pass(&Default::default()), SIZE);
}

#[gpu_profile]
fn frame(encoder: &mut CommandEncoder, program: &Program) {
    bloom::encode(encoder, program);
    ssao::encode(encoder, program);
    tile::<64>(encoder, program);
    let mixed = wgpu::ComputePassDescriptor { label: Some("mixed"), timestamp_writes: None };
    let mut pass = encoder.begin_compute_pass(&mixed);
    program.square.dispatch(&mut pass, 4);
    (0..2).for_each(|_| program.other.dispatch(&mut pass, 3));
    drop(pass);
    let spare = program.buffer(4096, wgpu::BufferUsages::STORAGE);
    encoder.copy_buffer_to_buffer(&program.data, 0, &spare, 0, 4096);
}

/// What one frame leaves in memory and in the streamed files.
struct Outputs {
    run: Timeline,
    log: String,
    streamed_trace: String,
    streamed_capture: Timeline,
}

fn outputs(program: &Program, kernels: bool) -> Outputs {
    let folder = tempfile::tempdir().unwrap();
    let [log, trace, capture] = ["log", "trace", "capture"].map(|name| folder.path().join(name));
    let settings = Settings::new().kernels(kernels).level(Level::Full).log(Topic::Submissions);
    let settings = settings.log_output(LogOutput::File(log.clone()));
    let settings = settings.stream_trace(&trace).stream_capture(&capture);
    let run = program.profile_with(settings, || program.run(frame));
    let [log, streamed_trace] = [log, trace].map(|path| std::fs::read_to_string(path).unwrap());
    Outputs { run, log, streamed_trace, streamed_capture: Timeline::load(capture).unwrap() }
}

fn text(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// How many slices each category of GPU work has.
fn slices(trace: &str) -> BTreeMap<String, usize> {
    let trace: serde_json::Value = serde_json::from_str(trace).unwrap();
    let mut counts = BTreeMap::new();
    for event in trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X")
    {
        if let Some(kind) = event["cat"].as_str().unwrap().strip_prefix("gpu.") {
            *counts.entry(kind.into()).or_default() += 1;
        }
    }
    counts
}

/// Whether some line begins with these words.
fn has_line(text: &str, words: &str) -> bool {
    text.lines()
        .any(|line| line.split_whitespace().collect::<Vec<_>>().join(" ").starts_with(words))
}

#[test]
fn by_default_a_mixed_pass_has_counts_and_says_how_to_get_times() {
    let Outputs { run, log, streamed_trace, streamed_capture } =
        outputs(&Program::watched(), false);
    let kernels = run.kernels();
    let (square, other) = (kernels.get("square").unwrap(), kernels.get("other").unwrap());
    assert_eq!((square.calls(), square.workgroups(), square.is_whole()), (4, Some(76), false));
    assert_eq!((other.calls(), other.dispatch_size(), other.total()), (2, Some([3, 1, 1]), None));
    let by_size = kernels.clone().split_by_size();
    let mut sizes: Vec<_> = by_size
        .rows()
        .map(|row| (row.name(), row.dispatch_size().unwrap()[0], row.calls()))
        .collect();
    sizes.sort_unstable();
    assert_eq!(sizes, [("other", 3, 2), ("square", 4, 3), ("square", 64, 1)]);

    let summary = run.summary().full().to_string();
    assert!(
        has_line(&summary, "square [1] 4 ≥") && has_line(&summary, "other [1] 2 - "),
        "{summary}"
    );
    assert!(has_line(&summary, "» copy in frame 4.00 KiB") && summary.contains("B/s"), "{summary}");
    assert!(summary.contains(HOW_TO_TIME_EACH) && !summary.contains(ONLY_ANNOTATED), "{summary}");
    assert!(!summary.contains("compute pass"), "an only pass with no label has a row:\n{summary}");
    assert_eq!(streamed_capture.summary().full().to_string(), summary);

    let expected = [("copy", 1), ("function", 6), ("kernel", 3), ("pass", 4)];
    let expected = expected.map(|(kind, count)| (kind.to_owned(), count)).into();
    assert_eq!(slices(&streamed_trace), expected);
    assert_eq!(slices(&text(|out| run.write_chrome_trace_to(out))), expected);
    assert!(streamed_trace.contains(r#"{"name":"other","dispatches":2}"#));

    let spans = text(|out| run.write_csv_to(out));
    assert_eq!(spans.lines().filter(|line| line.starts_with("kernel,")).count(), 5, "{spans}");
    let table = text(|out| kernels.write_csv_to(out));
    let other = table.lines().find(|line| line.starts_with("kernel,\"other\",")).unwrap();
    assert!(other.contains(",2,0,,,,,,0,6,3,1,1,") && table.contains(HOW_TO_TIME_EACH), "{table}");

    for line in ["kernel frame > mixed > other: not measured", "copy frame > copy: ", "submit: "] {
        assert!(has_line(&log, &format!("[gpu-profile] {line}")), "no {line:?} in\n{log}");
    }
    assert!(log.contains("4.10 kB at ") && has_line(&log, "square [1] 4 ≥"), "{log}");
}

#[test]
fn with_kernels_on_each_dispatch_has_a_time_and_the_timestamps_have_a_share() {
    for new in [Program::watched, Program::passes_only] {
        let Outputs { run, streamed_trace, .. } = outputs(&new(), true);
        let summary = run.summary();
        let rows = ["square", "other"].map(|name| summary.kernel(name).unwrap());
        assert_eq!(rows.map(|row| row.calls()), [4, 2]);
        assert!(rows.iter().all(|row| row.is_whole() && row.median().is_some()), "{summary}");
        assert_eq!(slices(&streamed_trace)["kernel"], 6);

        let words = summary.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(words.contains("Dispatches timed one by one: "), "{summary}");
        assert!(words.contains("is the timestamps' (") && words.contains("% in all"), "{summary}");
        assert!(!words.contains(HOW_TO_TIME_EACH), "{summary}");
    }
}

#[test]
fn a_plain_device_says_what_it_leaves_out_and_calls_its_gaps_unmeasured() {
    let Outputs { run, log, streamed_trace, .. } = outputs(&Program::plain(), true);
    let (summary, activity) = (run.summary().to_string(), run.activity().to_string());
    assert!(summary.lines().take(3).any(|line| line.starts_with(ONLY_ANNOTATED)), "{summary}");
    assert!(summary.contains("Kernels are timed only on a device from `gpu_profile::instance`"));
    assert!(activity.contains("unmeasured"), "{activity}");
    assert_eq!(log.matches("submissions are not logged").count(), 1, "{log}");
    assert!(run.spans().all(|span| matches!(span.kind(), SpanKind::Function | SpanKind::Pass)));
    assert!(run.host_spans().is_empty());

    let csv = text(|out| run.write_csv_to(out));
    let folded = text(|out| run.write_folded_stacks_to(out));
    for report in [summary, activity, log, streamed_trace, csv, folded] {
        assert!(report.contains(ONLY_ANNOTATED) && !report.contains("idle"), "{report}");
    }
}

#[test]
fn namesakes_differ_in_every_output() {
    for new in [Program::watched, Program::plain] {
        let Outputs { run, log, streamed_trace, streamed_capture } = outputs(&new(), false);
        let reports = [
            run.summary().to_string(),
            streamed_capture.summary().to_string(),
            text(|out| run.write_csv_to(out)),
            text(|out| run.write_json_to(out)),
            text(|out| run.write_folded_stacks_to(out)),
            text(|out| run.write_html_to(out)),
            streamed_trace,
            log.lines().filter(|line| line.starts_with("[gpu-profile] fn")).collect(),
        ];
        for (report, name) in reports.iter().flat_map(|report| NAMESAKES.map(|name| (report, name)))
        {
            assert!(report.replace("\\u003c", "<").contains(name), "no {name} in {report}");
        }
        assert_eq!(NAMESAKES.map(|name| run.functions(name).count()), [1, 1, 2, 1]);
    }
}

#[test]
fn a_saved_run_makes_the_same_trace() {
    let run = outputs(&Program::watched(), true).run;
    let mut saved = Vec::new();
    run.save_to(&mut saved).unwrap();
    let loaded = Timeline::load_from(&saved[..], u64::MAX).unwrap();
    let [first, second] = [run, loaded].map(|run| text(|out| run.write_chrome_trace_to(out)));
    assert_eq!(first, second);
}

#[cfg(feature = "puffin")]
#[test]
fn a_puffin_sink_gets_each_span_nested_and_by_name() {
    let (program, (sender, frames)) = (Program::watched(), std::sync::mpsc::channel());
    let global = puffin::GlobalProfiler::lock;
    global().add_sink(Box::new(move |frame| drop(sender.send(frame))));
    puffin::set_scopes_on(true);
    let before = puffin::now_ns();
    let run = program.profile_with(Settings::new().puffin(true), || program.run(frame));
    let after = puffin::now_ns();
    global().new_frame();

    let seen = frames.try_recv().unwrap();
    let names: Vec<_> =
        seen.scope_delta.iter().filter_map(|scope| scope.scope_name.as_deref()).collect();
    assert!(
        NAMESAKES.iter().chain(&["square", "copy"]).all(|name| names.contains(name)),
        "{names:?}"
    );
    let Ok(seen) = seen.unpacked();
    let [(thread, info)] = Vec::from_iter(&seen.thread_streams)[..] else {
        panic!("not one track")
    };
    assert!(thread.name.starts_with("GPU: "));
    let measured = run.spans().filter(|span| span.busy().is_some()).count();
    assert_eq!((info.num_scopes, info.depth), (measured, 5));
    let error = run.activity().devices()[0].clock_error().unwrap().as_nanos() as i64;
    assert!(before <= info.range_ns.0 && info.range_ns.1 <= after + error);
}

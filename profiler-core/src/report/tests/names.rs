use super::exports::text;
use super::trace::{of, stream, trace};
use crate::Timeline;
use crate::report::Layout;
use crate::timeline::Site;
use crate::timeline::data::{Path, PathRef};
use crate::timeline::fixture::{path, span, watched};

/// One call of each function, with a pass `p`, each call longer than the one before.
fn calls(functions: &[&str]) -> Timeline {
    let mut run = watched(1);
    for (index, function) in (1..).zip(functions) {
        let (id, start, end) = (2 * index, 100 * index, 101 * index);
        run.spans.push(span(id + 1, id, &path(&format!("{function}/#p")), start, end));
        run.spans.push(span(id, 0, &path(function), start, end));
    }
    run
}

fn shown(run: &Timeline) -> Vec<&str> {
    run.roots().map(|span| span.display_name()).collect()
}

#[test]
fn a_name_grows_only_as_far_as_it_must() {
    let run = calls(&["app::fx::alone<4>", "app::fx::bloom::encode", "app::fx::ssao::encode"]);
    assert_eq!(shown(&run), ["alone", "bloom::encode", "ssao::encode"]);
    let run =
        calls(&["a::gpu::run", "b::gpu::run", "a::cpu::run<u8>", "a::cpu::run<f32>", "gpu::run"]);
    assert_eq!(
        shown(&run),
        ["a::gpu::run", "b::gpu::run", "cpu::run::<u8>", "cpu::run::<f32>", "gpu::run"]
    );

    let mut run = calls(&["step"]);
    let first = run.spans[1].path.clone();
    let (name, site) = (first.name.clone(), Site { line: 30, ..first.site.clone() });
    let second = Path { key: 0, parent: None, kind: first.kind, name, generics: "".into(), site };
    run.spans.push(span(9, 0, &PathRef::new(second), 0, 1));
    assert_eq!(shown(&run), ["step (line 7)", "step (line 30)"]);
}

#[test]
fn namesakes_differ_in_every_report() {
    let mut run = calls(&["bloom::encode", "ssao::encode", "tile<4>", "tile<64>"]);
    run.frames = vec![0, 1];
    let reports = [
        run.summary().to_string(),
        run.activity().to_string(),
        text(|out| run.write_csv_to(out)),
        text(|out| run.write_json_to(out)).replace("\\u003c", "<"),
        text(|out| run.write_folded_stacks_to(out)),
        format!("{:?}", trace(&run)),
    ];
    for name in ["bloom::encode", "ssao::encode", "tile::<4>", "tile::<64>"] {
        reports.iter().for_each(|report| assert!(report.contains(name), "no {name} in {report}"));
        assert_eq!(run.functions(name).count(), 1);
    }
    assert_eq!(run.functions("tile").count(), 2);
    assert_eq!(run.frames().all()[0].heaviest().unwrap().0, "tile::<64>");

    run.retain_newest(0);
    let summary = run.summary().layout(Layout::Flat);
    assert_eq!(summary.function("tile::<4>").unwrap().total().unwrap().as_nanos(), 3);
    let text = summary.to_string();
    assert!(text.contains("▸ p in tile::<4>") && text.contains("▸ p in ssao::encode"), "{text}");
}

#[test]
fn a_stream_remembers_namesakes_from_earlier_chunks() {
    let events = stream(&[calls(&["tile<4>"]), calls(&["tile<64>"])]);
    let slices = of(&events, "gpu.function");
    assert_eq!(slices[0]["args"]["generics"], "<4>");
    assert_eq!(slices[1]["name"], "tile::<64>");
}

#[test]
fn pipelines_of_one_name_differ_by_their_constants_or_else_by_a_number() {
    let pipelines =
        ["@blur|N=8, M=1|1", "@blur|N=16, M=1|2", "@blur|M=1|3", "@blur|M=1|4", "@scan|N=1|5"];
    let expected = ["blur (N=8)", "blur (N=16)", "blur #1", "blur #2", "scan"];
    for limit in [100, 3, 0] {
        let mut run = watched(1);
        for (id, pipeline) in (1..).zip(pipelines.iter().chain(&pipelines)) {
            let time = 1000 - id;
            run.spans.push(span(id, 0, &path(pipeline), 0, time).with_dispatches(1, [1; 3]));
        }
        run.retain_newest(limit);
        let summary = run.summary();
        for rows in
            [summary.devices[0].kernels(), summary.devices[0].tree(), summary.devices[0].flat()]
        {
            let rows: Vec<_> = rows.iter().map(|row| (row.display_name(), row.calls())).collect();
            assert_eq!(rows, expected.map(|name| (name, 2)));
        }
        assert_eq!(summary.kernel("blur #2").unwrap().name(), "blur");
        let csv = text(|out| run.kernels().write_csv_to(out));
        assert!(
            expected.iter().all(|name| csv.contains(name) && summary.to_string().contains(name))
        );
    }
}

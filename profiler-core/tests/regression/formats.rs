//! The report's forms.

use gpu_profile::regression::{Format, Report};
use serde_json::Value;

use crate::{benchmark, job, judge};

const ODD: &str = "<script>a|b</script> *x* [l](u) @team \"q\"\n\u{1b}[2J";

fn odd_report() -> Report {
    judge("1", &[benchmark(ODD, 10.0, &[(ODD, 10.0)])], &[benchmark(ODD, 20.0, &[(ODD, 20.0)])])
}

fn parsed(report: &Report, format: Format) -> Value {
    serde_json::from_str(&report.render(format)).unwrap()
}

#[test]
fn the_table_lines_up() {
    let run = |time: f64| [benchmark("job", 70.0 + time, &[("seed", 70.0), ("mix", time)])];
    let expected = "\
Card A (vulkan, wgpu 31)

GPU time  calls  baseline       now  change          interval  verdict
job              140.0 µs  141.4 µs  +1.00%  +0.98% to +1.02%  inconclusive
  seed        1  70.00 µs  70.00 µs  +0.00%  -0.03% to +0.03%  unchanged
  mix         1  70.00 µs  71.40 µs  +2.00%  +1.97% to +2.03%  regressed

regressed in job: mix (src/job.rs:20) accounts for +1.400 µs; the benchmark moved by +1.400 µs
warning: 1 row is inconclusive; measure for longer, or raise the threshold
Gate failed: 1 regression. Other rows: 1 unchanged, 1 inconclusive.
";
    assert_eq!(judge("1", &run(70.0), &run(71.4)).to_string(), expected);
}

#[test]
fn names_stay_text() {
    let report = odd_report();
    let text = report.render(Format::Text);
    assert!(!text.contains('\u{1b}') && text.contains(r#""q"\n\u{1b}[2J"#), "{text}");

    let markdown = report.render(Format::Markdown);
    assert!(
        markdown.contains(r"&lt;script&gt;a\|b&lt;/script&gt; \*x\* \[l\](u) @<!---->team"),
        "{markdown}"
    );
    let rows: Vec<_> = markdown.lines().filter(|line| line.starts_with('|')).collect();
    assert_eq!(rows.len(), 4);
    assert!(rows.iter().all(|row| row.replace(r"\|", "").matches('|').count() == 8), "{markdown}");

    let html = report.render(Format::Html);
    assert!(
        !html.contains("<script")
            && html.contains("&lt;script&gt;a|b")
            && html.contains("&quot;q&quot;")
    );
    assert_eq!(parsed(&report, Format::Json)["rows"][1]["path"][0], ODD);
}

#[test]
fn the_page_plots_each_row() {
    let html = judge("1", &[job(70.0)], &[job(71.4)]).render(Format::Html);
    assert_eq!(html.matches("<svg").count(), 2 * 7);
    assert_eq!(html.matches("h0").count(), 2 * 7 * 40);
    assert!(!html.contains("NaN") && !html.contains("http"));
}

#[test]
fn json_holds_the_whole_report() {
    let json = parsed(&judge("1", &[job(70.0)], &[job(71.4)]), Format::Json);
    assert_eq!((&json["version"], &json["exit_code"]), (&1.into(), &1.into()));
    assert_eq!(json["outcome"], "regressed");
    assert_eq!(json["causes"][0]["location"]["line"], 30);
    let mix = &json["rows"][3];
    assert_eq!((&mix["kind"], &mix["verdict"]), (&"function".into(), &"regressed".into()));
    assert_eq!(mix["now"]["nanoseconds"].as_f64().unwrap().round(), 71_400.0);
}

#[test]
fn history_tools_get_each_current_time_under_a_name_of_its_own() {
    let is = [job(71.4), benchmark("job / mix", 5.0, &[])];
    let report = judge("1", &[job(70.0), benchmark("removed", 1.0, &[])], &is);

    let bencher = parsed(&report, Format::Bencher);
    assert_eq!(bencher.as_object().unwrap().len(), 8);
    let latency = |key: &str| bencher["demo/bench / job / mix"]["latency"][key].as_f64().unwrap();
    assert_eq!(latency("value").round(), 71_400.0);
    assert!(
        latency("lower_value") <= latency("value") && latency("value") <= latency("upper_value")
    );

    let github = parsed(&report, Format::GithubActionBenchmark);
    assert_eq!(github.as_array().unwrap().len(), 8);
    assert_eq!(github[4]["name"], "demo/bench / job / mix / p (pass)");
    assert_eq!(github[4]["unit"], "ns");
    assert_eq!(github[4]["value"].as_f64().unwrap().round(), 71_400.0);
}

#[test]
fn declared_work_has_its_share_of_the_roof() {
    let mut run = job(70.0);
    run["conditions"]["peaks"] = serde_json::json!({ "bandwidth": 1e12, "f32_flops": 1e13 });
    for (series, bytes, flops) in [(1, 35e6, 7e6), (3, 7e6, 560e6)] {
        (run["series"][series]["bytes"], run["series"][series]["flops"]) =
            (bytes.into(), flops.into());
    }
    let report = judge("1", &[job(70.0)], &[run]);
    let text = report.to_string();
    let line = |name| text.lines().find(|line| line.contains(name)).unwrap();
    assert!(
        line("seed").contains("50.0% memory-bound") && line("mix").contains("80.0% compute-bound"),
        "{text}"
    );
    assert_eq!(text.matches("-bound").count(), 2);
    assert_eq!(parsed(&report, Format::Json)["rows"][3]["roof"]["bound"], "compute-bound");
}

//! Rows of one name: instances of a generic function, and pipelines of other constants or shaders.

use gpu_profile::regression::Outcome;
use serde_json::Value;

use crate::{benchmark, judge, named};

/// A benchmark of rows called `name`, each with its variant, its shader's hash and its time.
fn run(name: &str, rows: &[(&str, &str, f64)]) -> [Value; 1] {
    let times: Vec<_> = rows.iter().map(|row| (name, row.2)).collect();
    let mut run = benchmark("b", rows.iter().map(|row| row.2).sum(), &times);
    for (index, &(variant, shader, _)) in rows.iter().enumerate() {
        run["series"][index + 1]["variant"] = variant.into();
        run["series"][index + 1]["shader"] = Some(shader).filter(|hash| !hash.is_empty()).into();
    }
    [run]
}

fn verdicts(name: &str, was: &[(&str, &str, f64)], is: &[(&str, &str, f64)]) -> String {
    let report = judge("1", &run(name, was), &run(name, is));
    let rows = report.rows()[1..].iter().map(|row| format!("{} {}", row.name(), row.verdict));
    rows.collect::<Vec<_>>().join(", ")
}

#[test]
fn each_instance_is_judged_by_itself_and_patterns_need_no_arguments() {
    let was = run("tile", &[("<32>", "", 100.0), ("<64>", "", 9000.0)]);
    let is = run("tile", &[("<64>", "", 9000.0), ("<32>", "", 110.0)]);
    assert_eq!(named(&judge("1", &was, &is)), ["tile::<32>"]);
    for gate in ["1, tile=20", "1, b/tile=20", "1, tile::<32>=20"] {
        let report = judge(gate, &was, &is);
        assert!(report.outcome() == Outcome::Clean && report.warnings().is_empty(), "{report}");
    }
    assert_eq!(judge("1, tile::<64>=20", &was, &is).outcome(), Outcome::Regressed);
}

#[test]
fn an_edited_pipeline_lines_up_with_its_old_row() {
    let was = [("N=8", "a", 100.0), ("N=16", "b", 200.0)];
    let now = |is: &[_]| verdicts("kernel k", &was, is);
    assert_eq!(
        now(&[("N=16", "c", 220.0), ("N=8", "d", 100.0)]),
        "k (N=16) regressed, k (N=8) unchanged"
    );
    assert_eq!(
        now(&[("N=32", "c", 400.0), ("N=8", "a", 100.0)]),
        "k (N=32) regressed, k (N=8) unchanged"
    );
    let two = [("", "a", 100.0), ("", "b", 200.0)];
    assert_eq!(
        verdicts("kernel main", &two, &[("", "c", 220.0), ("", "a", 100.0)]),
        "main regressed, main #2 unchanged"
    );
}

#[test]
fn a_row_that_pooled_instances_is_not_compared_with_one_of_them() {
    assert_eq!(
        verdicts("tile", &[("", "", 300.0)], &[("<32>", "", 100.0), ("<64>", "", 200.0)]),
        "tile::<32> new, tile::<64> new, tile removed"
    );
    assert_eq!(verdicts("kernel k", &[("", "", 100.0)], &[("N=8", "a", 100.0)]), "k unchanged");
}

#[test]
fn unlabelled_pipelines_line_up_in_whatever_order_they_were_made() {
    let numbered = |rows: &[_]| {
        let mut run = run("kernel main", rows);
        run[0]["series"][2]["name"] = "main #2".into();
        run
    };
    let was = numbered(&[("", "a", 100.0), ("", "b", 9000.0)]);
    for shader in ["b", "edited"] {
        let report = judge("1", &was, &numbered(&[("", shader, 9000.0), ("", "a", 100.0)]));
        assert!(report.rows().iter().all(|row| row.verdict.to_string() == "unchanged"), "{report}");
    }
}

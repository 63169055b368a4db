//! Which samples get which name. These fail if a release of criterion changes what that rests on: the
//! order of its calls to the measurement, its `new/benchmark.json`, or its list.

use crate::sandbox::{MAIN, Sandbox, row, time};

crate::tests! {
    new_removed_and_oddly_named_benchmarks_are_told_apart,
    every_mode_gives_each_benchmark_its_own_full_name,
}

fn new_removed_and_oddly_named_benchmarks_are_told_apart() {
    let sandbox = Sandbox::new();
    // criterion cuts both the folder and the title of these two down to the same text.
    let [first, second] = [1, 2].map(|end| format!("a/b <é> {}{end}", "x".repeat(120)));
    sandbox.run(&format!("job 100 {first}\njob 10000 {second}"), "--save-baseline a/B").exits(0);
    sandbox.gated(&format!("job 10000 {second}\njob 100 added"), "--baseline a/B").exits(2);
    let report = sandbox.report();
    assert_eq!(row(&report, &first)["verdict"], "removed");
    assert_eq!(row(&report, "added")["verdict"], "new");
    assert!(row(&report, &second)["change"].is_object());
}

fn every_mode_gives_each_benchmark_its_own_full_name() {
    let sandbox = Sandbox::new();
    let [a, b, c, d] = ["A", "B", "C", "D"].map(|end| format!("{}{end}", "x".repeat(110)));
    // The baseline has the long names in another order than the run, and two have equal samples.
    sandbox.run(&format!("job 10000 {b}"), "--save-baseline main").exits(0);
    let plan =
        format!("job 100 {a}\nconstant 1 {c}\nconstant 1 {d}\nabandons 100 none\njob 10000 {b}");
    for args in ["--discard-baseline", "--baseline main --quick", "--save-baseline main"] {
        sandbox.run(&plan, args).exits(0);
        let report = sandbox.report();
        let rows =
            report["rows"].as_array().unwrap().iter().filter(|row| row["kind"] == "benchmark");
        let names: Vec<_> = rows.map(|row| row["benchmark"].as_str().unwrap()).collect();
        assert_eq!(names, [&a, &c, &d, "none", &b], "{args}");
        assert!(time(&report, &b) > 3.0 * time(&report, &a), "{args}");
    }
    assert_eq!(sandbox.saved(MAIN).len(), 5);
}

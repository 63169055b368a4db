//! Bench binaries from end to end, on a real device: run as cargo runs them, and by the command.
//!
//! This program is also the bench binary under test. A copy that has a file `COPY.plan` beside it
//! runs the benchmarks that the file lists, as `subject` describes.

mod against;
mod baselines;
mod names;
#[cfg(unix)]
mod revisions;
mod runs;
mod sandbox;
mod scene;
mod subject;
mod watched;
mod work;

use std::process::ExitCode;

type Test = (&'static str, fn());

/// Lists functions with their names.
macro_rules! tests {
    ($($test:ident,)*) => {
        pub const TESTS: &[crate::Test] = &[$((stringify!($test), $test)),*];
    };
}
use tests;

fn main() -> ExitCode {
    if let Some(plan) = subject::plan() {
        return subject::run(&plan);
    }
    let args: Vec<String> = std::env::args().skip(1).collect();
    let flag = |flag: &str| args.iter().any(|arg| arg == flag);
    let mut filters = Vec::new();
    let mut rest = args.iter();
    while let Some(arg) = rest.next() {
        match arg.as_str() {
            "--format" | "--test-threads" | "--color" | "--skip" => drop(rest.next()),
            filter if !filter.starts_with('-') => filters.push(filter),
            _ => {}
        }
    }
    let wanted = |name: &str| {
        let matches =
            |filter: &&str| if flag("--exact") { name == *filter } else { name.contains(filter) };
        !flag("--ignored") && (filters.is_empty() || filters.iter().any(matches))
    };

    let tests = [
        runs::TESTS,
        watched::TESTS,
        work::TESTS,
        baselines::TESTS,
        names::TESTS,
        against::TESTS,
        #[cfg(unix)]
        revisions::TESTS,
    ];
    let (mut passed, mut failed) = (0, 0);
    for (name, test) in tests.into_iter().flatten().filter(|test| wanted(test.0)) {
        if flag("--list") {
            println!("{name}: test");
        } else if std::panic::catch_unwind(test).is_ok() {
            println!("test {name} ... ok");
            passed += 1;
        } else {
            println!("test {name} ... FAILED");
            failed += 1;
        }
    }
    if !flag("--list") {
        let result = if failed == 0 { "ok" } else { "FAILED" };
        println!("\ntest result: {result}. {passed} passed; {failed} failed\n");
    }
    ExitCode::from(u8::from(failed > 0))
}

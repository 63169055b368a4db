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

use libtest_mimic::{Arguments, Trial};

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
    let trial = |&(name, test): &Test| {
        Trial::test(name, move || {
            test();
            Ok(())
        })
    };
    let mut arguments = Arguments::from_args();
    // The tests time work on a software driver, so they must not share its processors.
    arguments.test_threads.get_or_insert(1);
    libtest_mimic::run(&arguments, tests.into_iter().flatten().map(trial).collect()).exit_code()
}

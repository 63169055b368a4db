//! Names the adapter that the examples would use, and exits with 3 if there is none.
//!
//! With `--every-query` it looks for one that the tests can use.

use std::process::ExitCode;

use gpu_profile::wgpu::Features;

fn main() -> ExitCode {
    let (needed, wording) = if std::env::args().any(|argument| argument == "--every-query") {
        (
            Features::TIMESTAMP_QUERY_INSIDE_PASSES | Features::PIPELINE_STATISTICS_QUERY,
            "every kind of query",
        )
    } else {
        (Features::TIMESTAMP_QUERY, "timestamp queries")
    };
    let Some(adapter) = support::adapter_with(needed) else {
        eprintln!("No wgpu adapter with {wording} was found.");
        return ExitCode::from(3);
    };
    eprintln!("Using {}", support::describe(&adapter));
    ExitCode::SUCCESS
}

//! Names the adapter that the examples would use, and exits with 3 if there is none.

use std::process::ExitCode;

use gpu_profile::wgpu::Features;

fn main() -> ExitCode {
    let Some(adapter) = support::adapter_with(Features::TIMESTAMP_QUERY) else {
        eprintln!("No wgpu adapter with timestamp queries was found.");
        return ExitCode::from(3);
    };
    eprintln!("Using {}", support::describe(&adapter));
    ExitCode::SUCCESS
}

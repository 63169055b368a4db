//! `cargo gpu-profile`: reports on captures, and compares runs and revisions.

fn main() -> std::process::ExitCode {
    gpu_profile::cli::main()
}

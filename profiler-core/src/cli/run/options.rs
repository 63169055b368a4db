//! The options of `run`, `test` and `bench`, which stand among cargo's own.

use std::ffi::OsString;
use std::time::Duration;

use clap::Args;

use super::cargo_args;
use crate::text::words;

#[derive(Args)]
#[command(
    override_usage = "cargo gpu-profile <run|test|bench> [OPTIONS] [CARGO'S OPTIONS] [-- ARGS...]"
)]
pub(in crate::cli) struct Profiling {
    /// Time each dispatch of a pass by itself
    #[arg(long)]
    pub(super) kernels: bool,
    /// Count what the shaders do, in place of timing them
    #[arg(long, conflicts_with_all = ["snapshot", "inspect"])]
    pub(super) counts: bool,
    /// Record only what matches, such as `blur*,-clear*`
    #[arg(long, value_name = "PATTERNS", allow_hyphen_values = true)]
    pub(super) filter: Option<String>,
    /// Save a dispatch of each kernel that matches, such as `blur*` or `blur@5`
    #[arg(long, value_name = "PATTERNS", allow_hyphen_values = true)]
    pub(super) snapshot: Option<String>,
    /// Replay and inspect the heaviest kernels afterwards: 3, or as many as `--inspect=N` says
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "3")]
    pub(super) inspect: Option<std::num::NonZeroUsize>,
    /// Start recording this long after the first device is made
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(super) delay: Option<Duration>,
    /// End the program after recording for this long (`run` only)
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(super) duration: Option<Duration>,
    /// Show the report in the browser
    #[arg(long)]
    pub(super) open: bool,
    /// [`set_cargos_apart`] moves here all that is not one of the options above.
    #[arg(last = true, hide = true)]
    pub(super) for_cargo: Vec<OsString>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let zero = (text.trim().trim_end_matches('s').parse() == Ok(0.0)).then_some(Duration::ZERO);
    let time = words::duration(text).or_else(|| words::duration(&format!("{text}s"))).or(zero);
    time.filter(|time| time.as_secs() <= 1_000_000).ok_or("write a number of seconds, such as 1.5")
}

/// Reorders a command line of `run`, `test` or `bench`, so that clap sees only our options. All else
/// follows them, after a `--` and in its own order. `args` starts with the command's own name.
pub(in crate::cli) fn set_cargos_apart(mut args: Vec<OsString>) -> Vec<OsString> {
    let action = args.get(1).and_then(|action| action.to_str());
    let Some(action @ ("run" | "test" | "bench")) = action else { return args };
    let is_run = action == "run";
    let known = Profiling::augment_args(clap::Command::new(""));
    let (mut rest, mut for_cargo) = (args.split_off(2).into_iter(), Vec::new());
    while let Some(arg) = rest.next() {
        let text = arg.to_string_lossy().into_owned();
        let name = text.split('=').next().and_then(|name| name.strip_prefix("--"));
        let ours = known.get_arguments().find(|ours| name.is_some() && ours.get_long() == name);
        if let Some(ours) = ours {
            let takes_next = ours.get_action().takes_values()
                && !ours.is_require_equals_set()
                && !text.contains('=');
            args.push(arg);
            args.extend(takes_next.then(|| rest.next()).flatten());
        } else if text == "-h" || text == "--help" {
            args.push(arg);
        } else {
            for_cargo.push(arg);
            // `cargo run` gives the program everything from the first word that is not an option.
            if text == "--" || (is_run && !text.starts_with('-')) {
                for_cargo.extend(rest.by_ref());
            } else if cargo_args::wants_next(&text) {
                for_cargo.extend(rest.next());
            }
        }
    }
    args.push("--".into());
    args.extend(for_cargo);
    args
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cargo_and_the_program_keep_their_arguments() {
        let cases = [
            ("run --release --open -p x --filter -a", "run --open --filter -a -- --release -p x"),
            ("run --inspect --bin b -- --open", "run --inspect -- --bin b -- --open"),
            ("run --delay=2 scene.gltf --open", "run --delay=2 -- scene.gltf --open"),
            ("run -rp x --kernels", "run --kernels -- -rp x"),
            ("test sorts --counts -- --help", "test --counts -- sorts -- --help"),
            ("report --open x", "report --open x"),
        ];
        for (typed, expected) in cases {
            let words = |line: &str| format!("c {line}").split(' ').map(OsString::from).collect();
            assert_eq!(set_cargos_apart(words(typed)), words(expected));
        }
    }
}

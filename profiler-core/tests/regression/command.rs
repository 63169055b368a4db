//! `cargo gpu-profile report` and `diff` on baselines. Captures and `against` need a device, and
//! are tested in `tests/bench`.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::{benchmark, document, job};

fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("old.json"), document(&[job(70.0)])).unwrap();
    fs::write(folder.path().join("new.json"), document(&[job(71.4)])).unwrap();
    folder
}

fn command(folder: &TempDir, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-gpu-profile"));
    command.args(line.split(' ')).current_dir(folder).env("CRITERION_HOME", "home");
    command.env_remove("GPU_PROFILE_GATE");
    command
}

/// The exit code, and all that was printed.
fn run(folder: &TempDir, line: &str) -> (i32, String) {
    let output = command(folder, line).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text)
}

#[test]
fn diff_exits_as_the_gate_does() {
    let folder = folder();
    let (code, text) = run(&folder, "gpu-profile diff old.json new.json");
    assert!(code == 1 && text.contains("mix (src/job.rs:30)"), "{text}");
    assert_eq!(run(&folder, "diff old.json new.json --gate 3%").0, 0);
    assert_eq!(run(&folder, "diff old.json new.json --gate=2,strict").0, 2);
    assert_eq!(run(&folder, "diff new.json old.json").0, 0);
}

#[test]
fn another_of_our_files_is_called_what_it_is() {
    let (folder, timeline) = (folder(), gpu_profile::Timeline::default());
    let path = folder.path().join("file");
    let says = |what| {
        let (code, text) = run(&folder, "report file");
        assert!(code == 2 && text.contains(&format!("file is {what}")), "{text}");
    };
    timeline.write_chrome_trace(&path).unwrap();
    says("a Chrome trace");
    timeline.write_json(&path).unwrap();
    says("a summary");
    timeline.write_html(&path).unwrap();
    says("an HTML page");
}

#[test]
fn a_baseline_is_found_by_name() {
    let folder = folder();
    let store = folder.path().join("home/gpu-profile-baselines");
    fs::create_dir_all(&store).unwrap();
    fs::write(store.join("main.json"), document(&[job(70.0)])).unwrap();
    assert_eq!(run(&folder, "diff main new.json").0, 1);
    let (code, text) = run(&folder, "report main --format bencher");
    assert!(code == 0 && text.contains("\"latency\""), "{text}");
    let (code, text) = run(&folder, "report main -o home/gpu-profile-baselines/main.json");
    assert!(code == 2 && text.contains("that is an input"), "{text}");

    // As where a bench was run by hand in a package's folder.
    fs::create_dir(folder.path().join("member")).unwrap();
    fs::rename(folder.path().join("home"), folder.path().join("member/home")).unwrap();
    assert_eq!(run(&folder, "diff main new.json").0, 1);
}

#[test]
fn the_extension_picks_the_format() {
    let folder = folder();
    for (file, start) in
        [("r.md", "### Gate failed"), ("r.html", "<!doctype"), ("r.json", "{"), ("r.txt", "Card A")]
    {
        assert_eq!(run(&folder, &format!("diff old.json new.json -o {file}")).0, 1);
        assert!(fs::read_to_string(folder.path().join(file)).unwrap().starts_with(start), "{file}");
    }
}

#[test]
fn a_mistake_exits_with_2_and_is_named() {
    let folder = folder();
    fs::write(
        folder.path().join("cut.json"),
        &fs::read_to_string(folder.path().join("old.json")).unwrap()[..900],
    )
    .unwrap();
    let cases = [
        ("diff old.json absent", "absent is neither a file nor a saved baseline"),
        ("diff old.json cut.json", "truncated"),
        ("diff old.json", "<NEW>"),
        ("diff old.json new.json --gate lots", "--gate is \"lots\""),
        ("diff old.json new.json --format yaml", "\"yaml\" is no format"),
        ("diff old.json new.json --time 1", "--time"),
        ("diff old.json new.json -o old.json", "that is an input"),
        ("against old.json new.json", "not a bench binary"),
        ("against old.json new.json --bench b", "cannot be used with"),
        ("against HEAD --time 0", "seconds above 0"),
        ("compare", "unrecognized subcommand"),
    ];
    for (line, expected) in cases {
        let (code, text) = run(&folder, line);
        assert!(code == 2 && text.contains(expected), "{line}: {text}");
    }
}

#[test]
fn a_baseline_by_itself_has_times_and_no_verdicts() {
    let (code, text) = run(&folder(), "report old.json");
    assert!(code == 0 && text.ends_with("Rows: 7 measured.\n"), "{text}");
    assert!(
        !text.contains("new") && !text.contains("verdict") && text.contains("210.0 µs"),
        "{text}"
    );
}

#[test]
fn the_gate_takes_words_for_on_and_off() {
    let folder = folder();
    for (word, expected) in [("off", 0), (" No", 0), ("0", 0), ("0%", 1), ("on", 1), ("TRUE", 1)] {
        let mut diff = command(&folder, "diff old.json new.json");
        let output = diff.env("GPU_PROFILE_GATE", word).output().unwrap();
        assert_eq!(output.status.code(), Some(expected), "{word}");
    }
    let (code, text) = run(&folder, "diff old.json new.json --gate off");
    assert!(
        code == 0 && text.contains("regressed in job") && !text.contains("Gate passed"),
        "{text}"
    );
}

#[test]
fn a_filter_excuses_the_benchmarks_that_it_leaves_out() {
    let folder = folder();
    fs::write(folder.path().join("two.json"), document(&[job(70.0), benchmark("sort", 9.0, &[])]))
        .unwrap();
    assert_eq!(run(&folder, "diff two.json old.json").0, 2);
    assert_eq!(run(&folder, "diff two.json old.json --filter ^job").0, 0);
}

#[test]
fn an_input_may_be_a_pipe() {
    let folder = folder();
    for name in ["-"].into_iter().chain(cfg!(unix).then_some("/dev/stdin")) {
        let mut diff = command(&folder, &format!("diff {name} new.json"));
        let mut child = diff.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(document(&[job(70.0)]).as_bytes()).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(1), "{name}");
    }
}

#[test]
fn shells_get_completions() {
    for shell in ["bash", "zsh", "Fish"] {
        let (code, text) = run(&folder(), &format!("completions {shell}"));
        assert!(code == 0 && text.contains("allow-mismatch"), "{shell}: {text}");
    }
}

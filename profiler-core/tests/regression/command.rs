//! `cargo gpu-profile report` and `diff` on baselines. Captures and `against` need a device, and
//! are tested in `tests/bench`.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::{document, job};

fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("old.json"), document(&[job(70.0)])).unwrap();
    fs::write(folder.path().join("new.json"), document(&[job(71.4)])).unwrap();
    folder
}

/// The exit code, and all that was printed.
fn run(folder: &TempDir, line: &str) -> (i32, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_cargo-gpu-profile"))
        .args(line.split(' '))
        .current_dir(folder)
        .env("CRITERION_HOME", "home")
        .env_remove("GPU_PROFILE_GATE")
        .output()
        .unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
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
fn a_baseline_is_found_by_name() {
    let folder = folder();
    let store = folder.path().join("home/gpu-profile-baselines");
    fs::create_dir_all(&store).unwrap();
    fs::write(store.join("main.json"), document(&[job(70.0)])).unwrap();
    assert_eq!(run(&folder, "diff main new.json").0, 1);
    let (code, text) = run(&folder, "report main --format bencher");
    assert!(code == 0 && text.contains("\"latency\""), "{text}");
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
        ("diff old.json", "two captures or two baselines"),
        ("diff old.json new.json --gate lots", "--gate is \"lots\""),
        ("diff old.json new.json --format yaml", "\"yaml\" is no format"),
        ("diff old.json new.json --time 1", "--time"),
        ("diff old.json new.json -o old.json", "that is an input"),
        ("against old.json new.json", "not a bench binary"),
        ("against HEAD --time 0", "seconds above 0"),
        ("compare", "name a command"),
    ];
    for (line, expected) in cases {
        let (code, text) = run(&folder, line);
        assert!(code == 2 && text.contains(expected), "{line}: {text}");
    }
}

//! `cargo gpu-profile inspect`, as people type it.

use std::process::Command;

use gpu_profile::snapshot::Snapshot;

use super::rig::*;

/// The exit code, and standard output or else standard error.
fn inspect(saved: &Saved, arguments: &[&str]) -> (i32, String) {
    let folder = saved.program.folder.path();
    let mut command = Command::new(COMMAND);
    command.args(["gpu-profile", "inspect"]).arg(&saved.file).args([
        "--time",
        "1ms",
        "--timeout",
        "600",
    ]);
    // These were set to take the snapshot, and people leave them set.
    command
        .env("GPU_PROFILE_SNAPSHOT", "*")
        .env("GPU_PROFILE_COUNTS", "on")
        .env("GPU_PROFILE", "off");
    let output =
        command.args(arguments).current_dir(folder).env("XDG_CACHE_HOME", folder).output().unwrap();
    let text = if output.status.success() { output.stdout } else { output.stderr };
    (output.status.code().unwrap(), String::from_utf8(text).unwrap())
}

const SCATTERED: &str = "y[i % 64u * 64u + i / 64u] = 2.0 * x[i] + 1.0; // </td><script>";

#[test]
fn json_has_the_counts_the_roofline_and_the_findings() {
    let (code, text) = inspect(&save("", SCATTERED), &["--format", "json", "--no-experiments"]);
    assert_eq!(code, 0, "{text}");
    let json: serde_json::Value = serde_json::from_str(&text).unwrap();
    assert_eq!(json["replay"]["agreement"], "identical");
    assert_eq!(json["counts"]["flops"], 2 * LEN);
    assert_eq!(
        (&json["findings"][0]["kind"], &json["findings"][0]["line"]),
        (&"uncoalesced".into(), &BODY.into())
    );
    let seconds = json["time"]["median_ns"].as_f64().unwrap() / 1e9;
    for (rate, amount) in [("flops_per_second", 2 * LEN), ("bytes_per_second", 8 * LEN)] {
        let found = json["roofline"][rate].as_f64().unwrap() * seconds;
        assert!((found - f64::from(amount)).abs() < 0.01, "{text}");
    }
    let shares =
        json["lines"].as_array().unwrap().iter().map(|line| line["share"].as_f64().unwrap());
    assert!((shares.sum::<f64>() - 1.0).abs() < 1e-9, "{text}");
}

#[test]
fn the_page_has_the_source_as_text_and_the_terminal_has_the_findings() {
    let saved = save("", SCATTERED);
    let folder = saved.program.folder.path();
    std::fs::write(
        folder.join("edit.wgsl"),
        format!("\u{feff}{}", shader("", SCATTERED).replace('\n', "\r\n")),
    )
    .unwrap();
    let (code, text) = inspect(
        &saved,
        &["-o", "page.html", "--no-roofline", "--shader", "edit.wgsl", "--sweep", "WIDTH=32u, 128"],
    );
    assert_eq!(code, 0, "{text}");
    assert!(
        ["original", "edit"]
            .iter()
            .all(|it| text.contains(&format!("\nfinding: line {BODY} of the {it}: scattered"))),
        "{text}"
    );
    assert!(text.contains("with WIDTH=128") && text.contains("The edit moved no count."), "{text}");
    let page = std::fs::read_to_string(folder.join("page.html")).unwrap();
    assert!(
        page.contains(&format!(r#"<tr id="line-{BODY}" class="flagged" style="--heat: 100%">"#)),
        "{page}"
    );
    assert!(page.contains("// &lt;/td&gt;&lt;script&gt;") && !page.contains("<kernel>"));
}

#[test]
fn what_cannot_be_inspected_is_refused_with_the_cause() {
    let saved = save("", DOUBLE);
    let refuses = |arguments: &[&str], cause: &str| {
        let (code, text) = inspect(&saved, arguments);
        assert!(code == 2 && text.contains(cause), "{code}: {text}");
    };
    refuses(&["--format", "csv"], "use text, json or html");
    refuses(&["--sweep", "WIDTH"], "such as TILE=8,16,32");
    refuses(&["--shader", "missing.wgsl"], "cannot read missing.wgsl");
    refuses(&["-f", "json", "-o", saved.file.to_str().unwrap()], "that is an input");

    let mut snapshot = Snapshot::load(&saved.file).unwrap();
    snapshot.shader.constants.push(("WIDTH".into(), 16_000.0));
    snapshot.save(&saved.file).unwrap();
    refuses(&[], "max_compute_workgroup_size_x");
    let bytes = std::fs::read(&saved.file).unwrap();
    std::fs::write(&saved.file, &bytes[..bytes.len() / 2]).unwrap();
    refuses(&[], "the snapshot is damaged");
    std::fs::remove_file(&saved.file).unwrap();
    refuses(&[], "cannot read the snapshot");
}

#[test]
fn a_worker_that_is_missing_gives_the_remedy() {
    let error = save("", DOUBLE).inspector().worker("no-such-worker").run().unwrap_err();
    assert!(error.to_string().contains("inspect::serve()"), "{error}");
}

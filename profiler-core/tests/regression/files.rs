//! Reading and writing baseline files.

use std::fs;

use gpu_profile::regression::{Baseline, Error, Gate};
use serde_json::json;

use crate::{benchmark, document, job, load, row};

/// A run of the bench `stages`. Each format version keeps a file here, which must stay readable.
const VERSION_1: &str = include_str!("fixtures/baseline-v1.json");
/// Two benchmarks of the tests in `tests/bench`, on a watched device.
const VERSION_2: &str = include_str!("fixtures/baseline-v2.json");

#[test]
fn version_1_is_read_and_saved_without_loss() {
    let baseline = load(VERSION_1).unwrap();
    assert!(baseline.benchmarks().eq(["job"]));
    let report = Gate::default().judge(&baseline, &baseline);
    let mix = row(&report, "mix");
    assert_eq!(mix.location.as_ref().unwrap().file, "benches/stages/main.rs");
    assert!((60e3..80e3).contains(&mix.now.as_ref().unwrap().nanoseconds));

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("deep/er/main.json");
    baseline.save(&path).unwrap();
    assert_eq!(Baseline::load(&path).unwrap(), baseline);
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn version_2_is_read_and_saved_without_loss() {
    let baseline = load(VERSION_2).unwrap();
    assert!(baseline.benchmarks().eq(["job", "library"]));
    let report = Gate::default().judge(&baseline, &baseline);
    assert_eq!(report.rows().len(), 11);
    assert!(report.rows().iter().all(|row| row.now.is_some()), "{report}");

    let file = tempfile::NamedTempFile::new().unwrap();
    baseline.save(&file).unwrap();
    let [mut old, new] = [VERSION_2, &fs::read_to_string(&file).unwrap()]
        .map(|text| serde_json::from_str::<serde_json::Value>(text).unwrap());
    old["version"] = 3.into();
    assert_eq!(old, new);
}

#[test]
fn line_endings_and_encodings_make_no_difference() {
    let expected = load(VERSION_1).unwrap();
    let windows = format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"));
    assert_eq!(load(&windows).unwrap(), expected);
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_eq!(
            load(windows.encode_utf16().flat_map(unit).collect::<Vec<_>>()).unwrap(),
            expected
        );
    }
}

#[test]
fn a_damaged_file_gets_an_error_that_says_how() {
    let altered = |pointer: &str, value| {
        let mut benchmark = job(70.0);
        *benchmark.pointer_mut(pointer).unwrap() = value;
        document(&[benchmark])
    };
    let cases = [
        (VERSION_1[..VERSION_1.len() / 2].to_owned(), "truncated"),
        (String::new(), "empty"),
        ("{\"traceEvents\": []}".into(), "gpu-profile-baseline"),
        (VERSION_1.replacen('\n', "\n<<<<<<< HEAD\n", 1), "merge conflict"),
        (document(&[job(70.0), job(70.0)]), "`job` twice"),
        (altered("/series/1/samples_ns/3", json!(0)), "not a positive time"),
        (altered("/series/1/samples_ns", json!([1])), "another number of samples"),
        (altered("/series/1/parent", json!(1)), "after its parent"),
        (altered("/series", json!([])), "no series"),
    ];
    for (text, expected) in cases {
        let error = load(text).unwrap_err();
        assert!(
            matches!(error, Error::Corrupt { .. }) && error.to_string().contains(expected),
            "{error}"
        );
    }
}

#[test]
fn a_newer_format_is_named_whatever_its_shape() {
    let error =
        load(r#"{"format": "gpu-profile-baseline", "version": 4, "benchmarks": 7}"#).unwrap_err();
    assert!(matches!(error, Error::UnknownVersion { version: 4, .. }));
    assert!(error.to_string().contains("upgrade"));
}

#[test]
fn merging_replaces_namesakes_and_keeps_the_rest() {
    let mut held: Baseline = load(document(&[job(70.0), benchmark("kept", 1.0, &[])])).unwrap();
    held.merge(load(document(&[job(35.0)])).unwrap());
    assert_eq!(held, load(document(&[job(35.0), benchmark("kept", 1.0, &[])])).unwrap());
}

#[test]
fn a_huge_file_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(3 << 30).unwrap();
    assert!(matches!(Baseline::load(&file), Err(Error::TooLarge { limit: 0x4000_0000, .. })));
}

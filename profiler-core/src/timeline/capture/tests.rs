use std::io::{self, Read};

use super::file::{MAX_BLOCK, MAX_FILE};
use super::wire::{Writer, crc32};
use super::{CaptureWriter, LoadError, encode};
use crate::Timeline;
use crate::report::Recent;
use crate::timeline::fixture::{
    child, contents, event, everything, everything_counted, everything_watched, host, path,
    resource, span, timeline,
};
use crate::timeline::{HostKind, Metric};

const VERSION_3: &[u8] = include_bytes!("version-3.gpuprof");
const VERSION_2: &[u8] = include_bytes!("version-2.gpuprof");
const VERSION_1: &[u8] = include_bytes!("version-1.gpuprof");

fn saved(run: &Timeline) -> Vec<u8> {
    let mut bytes = Vec::new();
    run.save_to(&mut bytes).unwrap();
    bytes
}

fn load(bytes: &[u8]) -> Result<Timeline, LoadError> {
    Timeline::load_from(bytes, MAX_FILE)
}

fn passes(ids: std::ops::Range<u64>) -> Timeline {
    let (mut run, path) = (timeline(1), path("f/#p"));
    run.spans = ids.map(|id| span(id, 0, &path, id * 10, id * 10 + 5)).collect();
    run
}

#[test]
fn the_checksum_is_the_usual_one() {
    assert_eq!(crc32(b"123456789"), 0xcbf4_3926);
}

#[test]
fn a_saved_timeline_loads_without_loss() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("run.gpuprof");
    let mut large = passes(1..10_000);
    large.events = (0..5000).map(|time| event("tick", time)).collect();
    large.resources.push(resource("load", "%", &[(1, f64::NAN), (2, -0.0), (3, 1e300)]));
    large.host = (0..5000).map(|time| host(HostKind::Submit, time, time + 1)).collect();
    let mut pooled = timeline(1);
    pooled.spans =
        (1..5000).map(|id| span(id, 0, &path(&format!("{id}/g/#p")), id, id + 1)).collect();
    pooled.retain_newest(8);
    for run in [everything_counted(), large, pooled, Timeline::default()] {
        run.save(&file).unwrap();
        assert!(contents(&Timeline::load(&file).unwrap()) == contents(&run));
    }
}

/// Takes from the totals what versions 1 and 2 did not keep of evicted spans and host calls.
fn without_new_totals(mut run: Timeline) -> Timeline {
    let totals = &mut *run.totals;
    totals.host = Default::default();
    while totals.nodes.pop_if(|node| node.stats.calls == 0).is_some() {}
    for node in &mut totals.nodes {
        (node.stats.host_calls, node.stats.host_total) = (0, 0);
    }
    run
}

#[test]
fn version_1_still_loads() {
    let mut expected = without_new_totals(everything());
    // It did not store which of the evicted calls ran first.
    for node in &mut expected.totals.nodes {
        node.stats.first = node.stats.first.map(|_| (0, 0));
    }
    assert_eq!(contents(&load(VERSION_1).unwrap()), contents(&expected));
}

#[test]
fn version_2_still_loads_and_says_what_it_lacks() {
    let run = load(VERSION_2).unwrap();
    assert_eq!(contents(&run), contents(&without_new_totals(everything_watched())));
    let summary = run.summary();
    assert!(summary.host().notes().concat().contains("only the newest calls"));
    assert_eq!(summary.function("tile::<4>").unwrap().host_time(), None);
    let joined = load(&[VERSION_1, VERSION_2, &saved(&run)].concat()).unwrap();
    assert_eq!(joined.len(), everything().len() + 2 * run.len());
}

#[test]
fn version_3_is_what_is_written() {
    assert_eq!(contents(&load(VERSION_3).unwrap()), contents(&everything_counted()));
    assert!(saved(&everything_counted()) == VERSION_3, "a change of layout needs a new version");
}

#[test]
fn what_a_later_release_adds_is_skipped() {
    let run = everything_counted();
    let mut block = Writer::default();
    block.bytes = encode::block(&run, 0, 1);
    block.section("from the future", &mut |w| w.text("anything"));
    for (known, unknown) in [("fragments", "fragmentz"), ("create_sampler", "create_samplez")] {
        let starts = 0..block.bytes.len() - known.len();
        for at in
            starts.filter(|&at| block.bytes[at..].starts_with(known.as_bytes())).collect::<Vec<_>>()
        {
            block.bytes[at..at + known.len()].copy_from_slice(unknown.as_bytes());
        }
    }
    let mut writer = CaptureWriter::new(Vec::new()).unwrap();
    writer.block(&block.bytes).unwrap();
    let loaded = load(&writer.out).unwrap();
    assert_eq!((loaded.len(), loaded.host.len()), (run.len(), run.host.len() - 1));
    let summary = loaded.summary();
    let metrics = summary.devices()[3].pipelines()[0].metrics();
    assert_eq!((metrics.get(Metric::Draws), metrics.get(Metric::Fragments)), (Some(36), None));
}

#[test]
fn a_stream_cut_anywhere_loads_its_whole_chunks_and_says_so() {
    let mut writer = CaptureWriter::new(Vec::new()).unwrap();
    let mut ends = Vec::new();
    for chunk in [passes(1..4), passes(4..7), passes(7..10)] {
        writer.write(&chunk).unwrap();
        ends.push(writer.out.len());
    }
    writer.block(&[]).unwrap();
    let bytes = writer.out;
    for cut in 12..=bytes.len() {
        let run = load(&bytes[..cut]).unwrap();
        assert_eq!(run.len(), 3 * ends.iter().filter(|&&end| end <= cut).count());
        assert_eq!(run.is_cut_short(), cut < bytes.len());
        assert_eq!(run.summary().to_string().contains("cut short"), cut < bytes.len());
        assert_eq!(load(&saved(&run)).unwrap().is_cut_short(), run.is_cut_short());
    }
    let zero_filled = load(&[&bytes[..ends[1]], &[0; 100_000]].concat()).unwrap();
    assert_eq!((zero_filled.len(), zero_filled.is_cut_short()), (6, true));
}

#[test]
fn half_of_a_large_file_holds_about_half_of_the_spans() {
    let bytes = saved(&passes(1..40_001));
    let half = load(&bytes[..bytes.len() / 2]).unwrap();
    assert!((16_000..=20_000).contains(&half.len()), "{}", half.len());
}

#[test]
fn captures_joined_end_to_end_load_as_one() {
    let run = load(&[saved(&passes(1..4)), saved(&passes(4..9))].concat()).unwrap();
    assert_eq!((run.len(), run.devices().len(), run.is_cut_short()), (8, 1, false));
}

#[test]
fn every_changed_byte_is_refused() {
    for at in 0..VERSION_1.len() {
        let mut bytes = VERSION_1.to_vec();
        bytes[at] ^= 1 << (at % 8);
        match (at, load(&bytes)) {
            (0..8, Err(LoadError::NotACapture))
            | (8..12, Err(LoadError::UnknownVersion { .. })) => {}
            (12.., Err(LoadError::Corrupt { offset, .. })) => {
                assert!(load(&bytes[..offset as usize]).unwrap().is_cut_short());
            }
            (_, other) => panic!("byte {at}: {:?}", other.map(|run| run.len())),
        }
    }
}

#[test]
fn other_input_gets_a_clear_refusal() {
    let message = |bytes: &[u8]| load(bytes).unwrap_err().to_string();
    assert!(message(b"").contains("not a gpu-profile capture"));
    assert!(message(br#"{"traceEvents": []}"#).contains("not a gpu-profile capture"));
    assert!(message(b"\x89GPUPROF\x04\0\0\0").contains("version 4"));
    assert!(message(&[VERSION_1, b"more"].concat()).contains("after the end"));
    let missing = Timeline::load("no/such.gpuprof").unwrap_err().to_string();
    assert!(missing.contains("no/such.gpuprof"), "{missing}");
}

#[test]
fn oversized_input_is_refused_without_being_read() {
    let size = VERSION_1.len() as u64;
    assert!(Timeline::load_from(VERSION_1, size).is_ok());
    assert!(matches!(Timeline::load_from(VERSION_1, size - 1), Err(LoadError::TooLarge { .. })));

    let promise = |length: u32| {
        let fields = [length, 0].map(u32::to_le_bytes).concat();
        let head = [&VERSION_1[..12], &fields, &crc32(&fields).to_le_bytes()].concat();
        Timeline::load_from(io::Cursor::new(head).chain(io::repeat(1)), 1 << 16).unwrap_err()
    };
    assert!(matches!(promise(MAX_BLOCK), LoadError::TooLarge { .. }));
    assert!(matches!(promise(MAX_BLOCK + 1), LoadError::Corrupt { .. }));

    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(MAX_FILE + 1).unwrap();
    assert!(matches!(Timeline::load(file.path()), Err(LoadError::TooLarge { .. })));
}

fn every_report(run: &Timeline) {
    let (summary, kernels) = (run.summary().list_never_ran(true), run.kernels().split_by_size());
    let text = format!("{summary}{kernels:60}{}{}", run.activity(), run.frames());
    for mut recent in [Recent::frames(2), Recent::seconds(1.0)] {
        (0..2).for_each(|_| recent.add(run));
        assert!(!recent.to_string().contains(|c: char| c.is_control() && c != '\n'));
    }
    kernels.write_csv_to(io::sink()).unwrap();
    let mut json = Vec::new();
    run.write_json_to(&mut json).unwrap();
    serde_json::from_slice::<serde_json::Value>(&json).unwrap();
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
    let mut trace = Vec::new();
    run.write_chrome_trace_to(&mut trace).unwrap();
    serde_json::from_slice::<serde_json::Value>(&trace).unwrap();
    run.write_csv_to(io::sink()).unwrap();
    run.write_folded_stacks_to(io::sink()).unwrap();
    let mut page = Vec::new();
    run.write_html_to(&mut page).unwrap();
    crate::report::tests::page_data(str::from_utf8(&page).unwrap());
    for session in run.sessions() {
        let part = session.timeline();
        assert!(part.len() <= run.len() && session.energy().is_none_or(f64::is_finite));
        assert!(session.wall_start() >= std::time::UNIX_EPOCH);
    }
}

#[test]
fn a_very_deep_path_overflows_no_stack() {
    let mut run = timeline(1);
    let mut path = None;
    for id in 1..20_000 {
        let next = child(path, "recurse");
        run.spans.push(span(id, id - 1, &next, id, 50_000 - id));
        path = Some(next);
    }
    let run = load(&saved(&run)).unwrap();
    every_report(&run);
    assert_eq!(run.summary().function("recurse").unwrap().total().unwrap().as_nanos(), 49_998);
}

/// Changes a block and mends its checksums, so that the damage reaches the decoder and, where it
/// still makes sense, the reports. `FUZZ_ROUNDS` asks for a longer run.
#[test]
fn fuzzed_blocks_are_refused_or_make_every_report() {
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(2000, |rounds| rounds.parse().unwrap());
    let original = encode::block(&everything_counted(), 0, 1);
    let mut accepted = 0;
    for seed in 0..rounds {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut block = original.clone();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..block.len());
            match random.u8(..8) {
                0..3 => block[at] = random.u8(..),
                3 => block[at] = random.u8(..4),
                4 => drop(block.remove(at)),
                5 => block.insert(at, random.u8(..)),
                // In place of a one-byte number, one at the edge of 63 or 64 bits.
                _ => {
                    let edge = [&[random.u8(0xf0..)], &[0xff; 8][..], &[random.u8(..2)]].concat();
                    block.splice(at..=at, edge);
                }
            }
        }
        let mut writer = CaptureWriter::new(Vec::new()).unwrap();
        if random.bool() {
            writer.block(&original).unwrap();
        }
        writer.block(&block).unwrap();
        let Ok(mut run) = load(&writer.out) else { continue };
        accepted += 1;
        let outcome = std::panic::catch_unwind(move || {
            every_report(&run);
            assert_eq!(load(&saved(&run)).unwrap().len(), run.len());
            run.retain_newest(seed as usize % 4);
            every_report(&run);
        });
        assert!(outcome.is_ok(), "seed {seed}");
    }
    assert!(accepted > rounds / 20 && accepted < rounds / 2, "{accepted} were accepted");
}

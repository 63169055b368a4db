//! The findings of real runs. Each capture in `recorded/` is of a small program with one planted fault,
//! or of its mended twin. They were recorded on an NVIDIA H200 with wgpu 30.

use gpu_profile::Timeline;
use gpu_profile::report::FindingKind::{self, *};

fn findings(name: &str) -> Vec<FindingKind> {
    let path = format!("{}/tests/report/recorded/{name}.gpuprof", env!("CARGO_MANIFEST_DIR"));
    Timeline::load(path).unwrap().findings().iter().map(|finding| finding.kind()).collect()
}

#[test]
fn the_first_finding_names_the_planted_fault_and_the_twin_has_no_cause() {
    for (name, fault) in [
        ("atlas", RepeatedUpload),
        ("cpu-bound", HostBusy),
        ("hitch", Hitches),
        ("indirect", IndirectChecks),
        ("leak", GrowingMemory),
        ("many-draws", ManyDraws),
        ("mappable", MappableStorage),
        ("one-bad-draw", DominantPipeline),
        ("one-shot", SettingUp),
        ("one-workgroup", FewWorkgroups),
        ("overdraw", Overdraw),
        ("slow-callback", SlowCallbacks),
        ("submit-per-draw", SmallSubmissions),
        ("upload-with", RepeatedUpload),
    ] {
        assert_eq!(findings(name).first(), Some(&fault), "{name}");
        // Some twins give the GPU so little to do that their encoding sets the rate.
        let of_twin = findings(&format!("{name}-mended"));
        assert!(of_twin.iter().all(|&kind| kind == HostBound), "{name}: {of_twin:?}");
    }
}

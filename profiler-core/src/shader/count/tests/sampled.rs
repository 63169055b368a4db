//! The counts that come from replaying sampled groups of 32 lanes.

use super::rig::{Rig, kernel};
use crate::shader::count::Decoder;
use crate::shader::work;
use crate::timeline::Metric::*;
use crate::timeline::{Metric, Metrics};

fn pair(metrics: &Metrics, first: Metric, second: Metric) -> (u64, u64) {
    (metrics.get(first).unwrap(), metrics.get(second).unwrap())
}

#[test]
fn a_row_takes_4_sectors_and_a_column_32() {
    let body = "let row = input[i];
        let same = input[i / 64u];
        let shifted = input[i + 1u];
        let fixed = input[5];
        output[i % 128u * 128u + i / 128u] = row + same + shifted + fixed;";
    let outcome = Rig::new().body(body, 256);
    let sectors = |line| pair(outcome.line(line), Sectors, IdealSectors);
    let groups = 512;
    assert_eq!(sectors("let row"), (4 * groups, 4 * groups));
    assert_eq!(sectors("let same"), (groups, groups));
    assert_eq!(sectors("let fixed"), (groups, groups));
    assert_eq!(sectors("let shifted"), (5 * groups, 4 * groups));
    assert_eq!(sectors("output[i %"), (32 * groups, 4 * groups));
    assert_eq!(work::waste(&outcome.counts.totals, Issued), Some(0));
}

#[test]
fn a_tile_of_32_columns_takes_32_bank_passes_and_one_of_33_takes_1() {
    let rig = Rig::new();
    let body = "for (var k = 0u; k < 32u; k++) { tile[k][lane] = input[k * 32u + lane]; }
        workgroupBarrier();
        for (var k = 0u; k < 32u; k++) { output[i * 32u + k] = tile[lane][k]; }";
    for (width, passes) in [(32, 32), (33, 1)] {
        let items = format!("var<workgroup> tile: array<array<u32, {width}>, 32>;");
        let outcome = rig.run(kernel(&items, "32", body), &[], &[[20, 1, 1]]);
        let banks = |line| pair(outcome.line(line), BankPasses, IdealBankPasses);
        assert_eq!(banks("tile[k][lane]"), (20 * 32, 20 * 32));
        assert_eq!(banks("tile[lane][k]"), (20 * 32 * passes, 20 * 32));
    }
}

#[test]
fn a_branch_by_lane_idles_lanes_and_a_branch_by_group_does_not() {
    let rig = Rig::new();
    // Each lane takes the arm equally often, so only the single rounds show the divergence.
    for (chooser, lanes) in [("lane / 32u", 32), ("lane", 8)] {
        let body = format!(
            "var x = i;
            for (var k = 0u; k < 100u; k++) {{
                if ({chooser} + k) % 4u == 0u {{
                    x = x * 3u + 1u;
                }}
            }}
            output[i] = x;"
        );
        let outcome = rig.body(&body, 16);
        let (active, issued) = pair(outcome.line("x * 3u"), ActiveLanes, Issued);
        assert_eq!((active, issued * lanes), (1024 * 25 * 2, active));
    }
}

#[test]
fn a_group_stays_in_a_loop_until_its_last_lane_leaves() {
    let body = "var x = i;
        for (var k = 0u; k < select(20u, 1000u, lane % 32u < 4u); k++) {
            x = x * 3u;
        }
        output[i] = x;";
    let outcome = Rig::new().body(body, 16);
    let (active, issued) = pair(outcome.line("x * 3u"), ActiveLanes, Issued);
    assert_eq!(active, 32 * (4 * 1000 + 28 * 20));
    assert!(issued.abs_diff(32 * 1000) < 32 * 10, "{issued}");
}

#[test]
fn calls_from_two_arms_do_not_run_together() {
    let items = "fn step(x: u32) -> u32 {\nreturn x * 7u;\n}";
    let body = "if lane % 2u == 0u { output[i] = step(i); } else { output[i] = step(lane); }";
    let outcome = Rig::new().run(kernel(items, "64", body), &[], &[[4, 1, 1]]);
    assert_eq!(pair(outcome.line("x * 7u"), ActiveLanes, Issued), (256, 16));
}

#[test]
fn atomics_at_one_address_collide() {
    let items = "var<workgroup> bins: array<atomic<u32>, 64>;";
    let body = "atomicAdd(&bins[lane], 1u);
        atomicAdd(&bins[lane % 4u], 1u);
        atomicAdd(&bins[0], 1u);";
    let outcome = Rig::new().run(kernel(items, "64", body), &[], &[[16, 1, 1]]);
    let collisions = |line| outcome.line(line).get(AtomicCollisions).unwrap() / 32;
    assert_eq!(["bins[lane]", "% 4u", "bins[0]"].map(collisions), [0, 28, 31]);
}

#[test]
fn what_the_sample_misses_is_partial_and_wastes_nothing() {
    let rig = Rig::new();
    let body = "let x = input[i];\nif i / 64u == 1u {\noutput[i * 16u] = x;\n}";
    let outcome = rig.body(body, 40);
    let missed = outcome.line("output[i *");
    assert_eq!((missed.get(StorageWritten), missed.get(Sectors)), (Some(256), Some(0)));
    assert!(missed.is_partial(Sectors) && outcome.counts.totals.is_partial(Issued));
    assert!(!outcome.line("let x").is_partial(Sectors));

    let source = kernel("", "64", body);
    let small = rig.count(&source, &[], &[[40, 1, 1]], Decoder::size_without_sample);
    assert!(small.output == outcome.output && small.line("let x").is_partial(Sectors));
    assert_eq!(small.total(StorageRead), outcome.total(StorageRead));
}

#[test]
fn a_later_dispatch_leaves_the_sample_alone() {
    // The first dispatch reads rows, and makes the second read columns.
    let body =
        "let stride = output[i];\nlet x = input[i + i * stride];\noutput[i] = 7u + (x >> 20u);";
    let outcome = Rig::new().run(kernel("", "64", body), &[], &[[8, 1, 1]; 2]);
    assert_eq!(outcome.line("let x").get(Sectors), Some(2 * 16 * 4));
}

#[test]
fn accesses_share_a_record_only_while_their_index_is_the_same() {
    let items = "var<private> at: u32; fn spread() { at *= 2u; }";
    let body = "at = i + 8u;
        let a = input[at];
        let b = input[at - 8u];
        let c = input[at + 1u];
        if i < 9999u { at *= 2u; }
        let d = input[at];
        spread();
        let e = input[at];
        output[i] = a + b + c + d + e;";
    let outcome = Rig::new().run(kernel(items, "32", body), &[], &[[1, 1, 1]]);
    let sectors =
        ["let a", "let b", "let c", "let d", "let e"].map(|l| outcome.line(l).get(Sectors));
    assert_eq!(sectors, [4, 4, 5, 8, 16].map(Some));
    let accesses = outcome.decoder.plan.sites.iter().flat_map(|site| &site.access);
    assert_eq!(accesses.filter(|access| access.record.unwrap().is_shared).count(), 2);
}

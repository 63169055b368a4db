//! Each fault gets its finding on the right line, and its mended twin gets none.

use gpu_profile::inspect::{FindingKind as Kind, Inspection};

use super::rig::*;

#[track_caller]
fn assert_finds(inspection: &Inspection, expected: &[(Kind, u32)]) {
    let found: Vec<_> = inspection.findings.iter().map(|it| (it.kind, it.line.unwrap())).collect();
    assert_eq!(found, expected, "{inspection}");
    assert!(inspection.findings.iter().all(|finding| finding.gain.is_none()));
}

#[test]
fn a_transposed_store_is_uncoalesced_and_a_stencil_is_not() {
    let transposed = save("", "let value = x[i];\n y[i % 64u * 64u + i / 64u] = value;").inspect();
    assert_finds(&transposed, &[(Kind::Uncoalesced, BODY + 1)]);
    assert!(transposed.findings[0].evidence.contains("8.00 times"), "{transposed}");
    assert_finds(&save("", "y[i] = x[max(i, 1u) - 1u] + x[min(i + 1u, 4095u)];").inspect(), &[]);
}

#[test]
fn a_stride_of_32_words_has_bank_conflicts_and_one_of_33_has_none() {
    let inspect = |stride: u32| {
        let body = format!(
            "tile[i % 64u * {stride}u] = x[i];
             workgroupBarrier();
             y[i] = tile[i % 64u];"
        );
        save("var<workgroup> tile: array<f32, 2112>;", &body).inspect()
    };
    assert_finds(&inspect(32), &[(Kind::BankConflicts, BODY)]);
    assert_finds(&inspect(33), &[]);
}

#[test]
fn a_branch_by_lane_diverges_and_one_by_workgroup_does_not() {
    let inspect = |key: &str| {
        let body = format!(
            "var v = x[i]; if {key} % 4u == 0u {{
                 for (var k = 0; k < 50; k++) {{ v = v * 0.5 + 1.0; }}
             }}
             y[i] = v;"
        );
        save("", &body).inspect()
    };
    assert_finds(&inspect("i"), &[(Kind::Divergence, BODY + 1)]);
    assert_finds(&inspect("(i / 64u)"), &[]);
}

#[test]
fn atomics_on_one_address_are_contended_and_those_on_many_are_not() {
    let inspect = |index: &str| {
        let source = shader("", &format!("atomicAdd(&y[{index}], u32(x[i]));"));
        save_with(&source.replace("y: array<f32>", "y: array<atomic<u32>>"), LEN / 64).inspect()
    };
    assert_finds(&inspect("0"), &[(Kind::ContendedAtomics, BODY)]);
    assert_finds(&inspect("i"), &[]);
}

#[test]
fn small_workgroups_are_named_and_are_not_taken_for_divergence() {
    let inspection = save_with(&shader("", DOUBLE).replace("= 64u", "= 4u"), LEN / 4).inspect();
    assert_finds(&inspection, &[(Kind::WorkgroupSize, BODY - 2)]);
}

#[test]
fn one_workgroup_is_too_few_only_if_it_has_much_to_do() {
    let long = "var sum = 0.0; for (var k = 0u; k < 1000u; k++) { sum += x[k + i]; } y[i] = sum;";
    assert_finds(&save_with(&shader("", long), 1).inspect(), &[(Kind::FewWorkgroups, BODY - 2)]);
    assert_finds(&save_with(&shader("", DOUBLE), 1).inspect(), &[]);
}

#[test]
fn a_tree_reduction_gets_no_finding() {
    let body = "let lane = i % 64u; sums[lane] = x[i]; workgroupBarrier();
                for (var half = 32u; half > 0u; half >>= 1u) {
                    if lane < half { sums[lane] += sums[lane + half]; }
                    workgroupBarrier();
                }
                if lane == 0u { y[i / 64u] = sums[0]; }";
    assert_finds(&save("var<workgroup> sums: array<f32, 64>;", body).inspect(), &[]);
}

//! Each misuse of the attribute gets one pointed error. `TRYBUILD=overwrite` renews the snapshots.

// They do not depend on the wgpu version, and each version would be compiled again for them.
#[cfg(wgpu_31)]
#[test]
fn each_misuse_gets_one_error() {
    trybuild::TestCases::new().compile_fail("tests/gpu/ui/*.rs");
}

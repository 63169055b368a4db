//! What it takes to compile a copy of gpu-profile against a changed wgpu.
//!
//! cargo tells the wrapper nothing about the crates beneath the one at hand. So each crate from wgpu
//! upwards leaves its fittings in a file beside its library, where the next crate finds them.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::invocation::Invocation;
use crate::cli::failure::Failure;

const EXTENSION: &str = "gpu-profile";

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Fitting {
    pub major: u32,
    /// The changed copy of wgpu.
    pub wgpu: PathBuf,
    pub naga: PathBuf,
    /// The shading languages that this wgpu does not take.
    pub lacks: Vec<String>,
    /// The profiler's other dependencies, by name.
    pub support: BTreeMap<String, PathBuf>,
}

impl Fitting {
    /// One for each changed wgpu that the crate depends on, directly or not.
    pub fn beneath(rustc: &Invocation) -> Vec<Self> {
        let files =
            rustc.externs().filter_map(|(_, path)| fs::read(path.with_extension(EXTENSION)).ok());
        let mut all = Vec::new();
        for fitting in files.flat_map(|json| serde_json::from_slice::<Vec<_>>(&json)).flatten() {
            if !all.contains(&fitting) {
                all.push(fitting);
            }
        }
        all
    }

    /// Leaves `fittings` for the crates that depend on the one which `rustc` compiles.
    pub fn hand_on(fittings: &[Self], rustc: &Invocation) -> Result<(), Failure> {
        if !fittings.is_empty() && rustc.values("--crate-type").any(|kind| kind != "bin") {
            fs::write(rustc.output(EXTENSION), serde_json::to_vec(fittings)?)?;
        }
        Ok(())
    }

    /// Has `rustc` compile its gpu-profile for this wgpu. Counting is always built in, so that
    /// `--counts` does not rebuild the crates above wgpu.
    pub fn apply(&self, rustc: &mut Invocation) {
        let major = self.major;
        rustc.add_cfgs(["gpu", &format!("wgpu_{major}"), "beneath", "feature=\"counts\""]);
        rustc.add_cfgs(self.lacks.iter().map(|language| format!("wgpu_lacks={language:?}")));
        rustc.set("--cap-lints", "allow");
        rustc.set_extern(&format!("wgpu{major}"), &self.wgpu);
        rustc.set_extern(&format!("naga{major}"), &self.naga);
        for (name, path) in &self.support {
            if rustc.externs().all(|(known, _)| known != name) {
                rustc.set_extern(name, path);
            }
        }
    }
}

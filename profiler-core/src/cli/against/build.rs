//! Builds the bench binaries of the working tree and of a revision.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use serde::Deserialize;

use super::binary::{Binary, takes_orders};
use super::checkout::Checkout;
use super::sources::Shared;
use crate::cli::args::{Against, Building};
use crate::cli::failure::Failure;
use crate::cli::input::cargo;
use crate::regression::remote::process::{self, Heard, Lines, Process};

#[derive(Deserialize)]
struct Metadata {
    workspace_root: PathBuf,
    target_directory: PathBuf,
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    name: String,
    manifest_path: PathBuf,
    targets: Vec<CargoTarget>,
}

#[derive(Deserialize)]
struct CargoTarget {
    name: String,
    kind: Vec<String>,
}

impl CargoTarget {
    fn is_bench(&self) -> bool {
        self.kind.iter().any(|kind| kind == "bench")
    }
}

#[derive(Deserialize)]
struct Artifact {
    package_id: String,
    target: CargoTarget,
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
    executable: Option<PathBuf>,
}

/// The user's workspace.
pub(super) struct Project {
    pub root: PathBuf,
    manifest: PathBuf,
    target_directory: PathBuf,
}

impl Project {
    pub fn find(options: &Building) -> Result<Self, Failure> {
        let nearest =
            env::current_dir()?.ancestors().map(|f| f.join("Cargo.toml")).find(|m| m.exists());
        let manifest = options.manifest_path.clone().or(nearest);
        let manifest =
            manifest.ok_or("there is no Cargo.toml here or above; use `--manifest-path`")?;
        let Metadata { workspace_root, target_directory, .. } = metadata(cargo(), &manifest)?;
        Ok(Self { root: workspace_root, manifest, target_directory })
    }

    /// The binaries by `package/bench`: of the checkout, or else of the working tree. For a checkout
    /// also what they share with the working tree's.
    pub fn build(
        &self,
        options: &Against,
        checkout: Option<&Checkout>,
    ) -> Result<(BTreeMap<String, Binary>, Shared), Failure> {
        // Cargo finds its configuration, and the paths in that, from the folder where it runs.
        let folder = checkout.map(|checkout| checkout.working_folder(&self.root)).transpose()?;
        let in_folder = || {
            let mut cargo = cargo();
            folder.iter().for_each(|folder| _ = cargo.current_dir(folder));
            cargo
        };
        let cache = self.target_directory.join("gpu-profile-against");
        let mut cargo = in_folder();
        cargo.args(["bench", "--no-run", "--message-format=json-render-diagnostics"]);
        let mut manifest = self.manifest.clone();
        if let Some(checkout) = checkout {
            manifest = checkout.counterpart(&manifest)?;
            if !manifest.exists() {
                return Err(format!("the revision has no {}", self.manifest.display()).into());
            }
            // Where the lock file is not committed, both sides should still get the same versions.
            let lock = checkout.counterpart(&self.root)?.join("Cargo.lock");
            if !lock.exists() {
                let _ = fs::copy(self.root.join("Cargo.lock"), lock);
            }
            // In the user's own folder, cargo would take one tree's artifacts for the other's.
            cargo.env("CARGO_TARGET_DIR", &cache).env("CARGO_BUILD_BUILD_DIR", &cache);
        }

        let Metadata { packages, workspace_root, .. } = metadata(in_folder(), &manifest)?;
        let benches =
            || packages.iter().flat_map(|p| &p.targets).filter(|target| target.is_bench());
        let exists = |name: &&String| benches().any(|target| target.name == **name);
        let wanted: Vec<_> = options.building.benches.iter().filter(exists).collect();
        if benches().next().is_none() || (wanted.is_empty() && !options.building.benches.is_empty())
        {
            return Ok(Default::default());
        }
        cargo.arg("--manifest-path").arg(&manifest).args(options.building.cargo_args());
        cargo.args(wanted.iter().flat_map(|name| ["--bench", name]));
        cargo.args(options.quiet.then_some("--quiet"));

        let (mut binaries, mut shared) = (BTreeMap::new(), Shared::default());
        let what = if checkout.is_some() { "revision's" } else { "working tree's" };
        let artifacts = artifacts(cargo)?.ok_or(format!("the {what} benches do not build"))?;
        for Artifact { package_id, target, manifest_path, filenames, executable } in artifacts {
            if let Some(checkout) = checkout.filter(|_| package_id.starts_with("path+")) {
                let package = manifest_path.with_file_name("");
                shared.inspect(checkout, &package, &filenames, &workspace_root, &cache);
            }
            let package = packages.iter().find(|package| package.id == package_id);
            let (Some(package), Some(executable)) = (package, executable) else { continue };
            if target.is_bench() && takes_orders(&executable)? {
                let folder = package.manifest_path.parent().map(Path::to_owned);
                let name = format!("{}/{}", package.name, target.name.replace('-', "_"));
                binaries.insert(name, Binary { path: executable, folder });
            }
        }
        Ok((binaries, shared))
    }
}

/// `None` where the build failed, of which cargo has then told the user.
fn artifacts(mut cargo: Command) -> Result<Option<Vec<Artifact>>, Failure> {
    // Through a pipe, since a terminal may stop a background process group that writes to it.
    cargo.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut process = Process::spawn(&mut cargo)?;
    let messages =
        process::drain(process.0.stderr.take().expect("piped"), |line| eprintln!("{line}"));
    let lines = Lines::new(process.0.stdout.take().expect("piped"));
    let mut artifacts = Vec::new();
    while let Heard::Line(line) = lines.next(None)? {
        artifacts.extend(serde_json::from_str::<Artifact>(&line));
    }
    let status = process.0.wait()?;
    if !status.success() {
        let _ = messages.join();
    }
    Ok(status.success().then_some(artifacts))
}

fn metadata(mut cargo: Command, manifest: &Path) -> Result<Metadata, Failure> {
    let output = cargo
        .args(["metadata", "--no-deps", "--format-version", "1", "--manifest-path"])
        .arg(manifest)
        .output()
        .map_err(|error| format!("cargo could not be run: {error}"))?;
    if !output.status.success() {
        return Err(
            format!("cargo failed: {}", String::from_utf8_lossy(&output.stderr).trim()).into()
        );
    }
    Ok(serde_json::from_slice(&output.stdout)?)
}

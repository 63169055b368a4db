//! Builds the bench binaries of the working tree and of a revision.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use serde::Deserialize;

use super::checkout::Checkout;
use super::process::{self, Heard, Lines, Process};
use super::{Failure, Options};
use crate::regression::cli::files::cargo;
use crate::regression::protocol::MARKER;

/// A bench binary that takes orders.
pub(super) struct Binary {
    path: PathBuf,
    /// Its package's folder, where cargo would run it.
    folder: Option<PathBuf>,
}

impl Binary {
    pub fn given(path: &Path) -> Result<Self, Failure> {
        let shown = path.display();
        let path = path.canonicalize().map_err(|error| format!("{shown}: {error}"))?;
        if !takes_orders(&path).map_err(|error| format!("{shown}: {error}"))? {
            return Err(format!(
                "{shown} is not a bench binary made with `gpu_profile::bench_main!` of a matching \
                 release; `cargo bench --no-run` prints the paths of yours"
            )
            .into());
        }
        Ok(Self { path, folder: None })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        if let Some(folder) = &self.folder {
            command.current_dir(folder).env("CARGO_MANIFEST_DIR", folder);
        }
        command
    }
}

/// Looks rather than asks, because any other bench binary would answer by running its benchmarks.
fn takes_orders(path: &Path) -> std::io::Result<bool> {
    Ok(fs::read(path)?.windows(MARKER.len()).any(|window| window == MARKER.as_bytes()))
}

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
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
}

impl Target {
    fn is_bench(&self) -> bool {
        self.kind.iter().any(|kind| kind == "bench")
    }
}

#[derive(Deserialize)]
struct Artifact {
    package_id: String,
    target: Target,
    executable: PathBuf,
}

/// The user's workspace.
pub(super) struct Project {
    pub root: PathBuf,
    manifest: PathBuf,
    target_directory: PathBuf,
}

impl Project {
    pub fn find(options: &Options) -> Result<Self, Failure> {
        let nearest =
            env::current_dir()?.ancestors().map(|f| f.join("Cargo.toml")).find(|m| m.exists());
        let manifest = options.manifest_path.clone().or(nearest);
        let manifest =
            manifest.ok_or("there is no Cargo.toml here or above; use `--manifest-path`")?;
        let Metadata { workspace_root, target_directory, .. } = metadata(&manifest)?;
        Ok(Self { root: workspace_root, manifest, target_directory })
    }

    /// The binaries by `package/bench`: of the checkout, or else of the working tree.
    ///
    /// Cargo runs in the user's folder for both, so both get one toolchain and one configuration.
    pub fn build(
        &self,
        options: &Options,
        checkout: Option<&Checkout>,
    ) -> Result<BTreeMap<String, Binary>, Failure> {
        let mut cargo = cargo();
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
            let cache = self.target_directory.join("gpu-profile-against");
            cargo.env("CARGO_TARGET_DIR", &cache).env("CARGO_BUILD_BUILD_DIR", &cache);
        }

        let packages = metadata(&manifest)?.packages;
        let benches =
            || packages.iter().flat_map(|p| &p.targets).filter(|target| target.is_bench());
        let exists = |name: &&String| benches().any(|target| target.name == **name);
        let wanted: Vec<_> = options.benches.iter().filter(exists).collect();
        if benches().next().is_none() || (wanted.is_empty() && !options.benches.is_empty()) {
            return Ok(BTreeMap::new());
        }
        cargo.arg("--manifest-path").arg(&manifest).args(&options.cargo);
        cargo.args(wanted.iter().flat_map(|name| ["--bench", name]));
        cargo.args(options.quiet.then_some("--quiet"));

        let mut binaries = BTreeMap::new();
        let what = if checkout.is_some() { "revision's" } else { "working tree's" };
        let artifacts = artifacts(cargo)?.ok_or(format!("the {what} benches do not build"))?;
        for Artifact { package_id, target, executable } in artifacts {
            let Some(package) = packages.iter().find(|package| package.id == package_id) else {
                continue;
            };
            if target.is_bench() && takes_orders(&executable)? {
                let folder = package.manifest_path.parent().map(Path::to_owned);
                let name = format!("{}/{}", package.name, target.name.replace('-', "_"));
                binaries.insert(name, Binary { path: executable, folder });
            }
        }
        Ok(binaries)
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

fn metadata(manifest: &Path) -> Result<Metadata, Failure> {
    let output = cargo()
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

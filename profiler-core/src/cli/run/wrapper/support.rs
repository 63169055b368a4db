//! Builds the few crates that the profiler depends on, with a cargo of their own.
//!
//! They are built once for a target folder, and serve every profile and wgpu version.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde::Deserialize;
use toml::{Table, Value};

use super::invocation::Invocation;
use super::sources;
use crate::cli::failure::Failure;
use crate::cli::input::cargo;
use crate::cli::run::setup::{MARK, Setup};
use crate::platform::files;

const PACKAGE: &str = "support";

/// Stands in for the attribute, which takes long to compile. Inside the profiler only the tools have
/// it, and a program that does not depend on gpu-profile cannot call those.
const IDLE_MACROS: &str = "use proc_macro::TokenStream;
#[proc_macro_attribute]
pub fn gpu_profile(_: TokenStream, item: TokenStream) -> TokenStream { item }
";
const IDLE_MACROS_MANIFEST: &str = "package = { name = 'gpu-profile-macros', edition = '2021' }
lib = { proc-macro = true, path = 'lib.rs' }
";

#[derive(Deserialize)]
struct Artifact {
    target: CargoTarget,
    filenames: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct CargoTarget {
    name: String,
    kind: Vec<String>,
}

/// Puts the libraries beside those of `rustc`, where later crates and rustdoc look for them. Returns
/// their files by the crates' names.
pub(super) fn build(
    setup: &Setup,
    rustc: &Invocation,
) -> Result<BTreeMap<String, PathBuf>, Failure> {
    let folder = setup.folder.join("support");
    let files = [
        ("Cargo.toml", manifest()?),
        ("lib.rs", String::new()),
        ("macros/Cargo.toml", IDLE_MACROS_MANIFEST.into()),
        ("macros/lib.rs", IDLE_MACROS.into()),
    ];
    fs::create_dir_all(folder.join("macros"))?;
    for (name, text) in files {
        put(&folder.join(name), text.as_bytes())?;
    }

    let target = match rustc.values("--target").next() {
        Some(target) => target.to_owned(),
        None => {
            let host = Command::new(rustc.rustc()).args(["--print", "host-tuple"]).output()?;
            String::from_utf8(host.stdout)?.trim().to_owned()
        }
    };
    let mut cargo = cargo();
    cargo.args([
        "build",
        "--quiet",
        "--profile=support",
        "--message-format=json-render-diagnostics",
    ]);
    cargo.args(["--target", &target, "--manifest-path"]).arg(folder.join("Cargo.toml"));
    // The project's configuration may replace the registry with vendored crates, among which ours are not.
    cargo.current_dir(env::current_exe()?.with_file_name(""));
    cargo
        .env("CARGO_TARGET_DIR", folder.join("target"))
        .env("CARGO_BUILD_BUILD_DIR", folder.join("target"));
    cargo.env("RUSTC", rustc.rustc()).env("RUSTC_WRAPPER", "").env("RUSTC_WORKSPACE_WRAPPER", "");
    // With both machine code and bitcode, they link with and without link-time optimisation.
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "-Cembed-bitcode=yes");
    // Installing the command has downloaded the crates, unless it was copied from another machine.
    let mut output = cargo.env("CARGO_NET_OFFLINE", "true").output()?;
    if !output.status.success() && !setup.is_offline {
        let allowed = env::var_os("CARGO_NET_OFFLINE").unwrap_or("false".into());
        output = cargo.env("CARGO_NET_OFFLINE", allowed).output()?;
    }
    if !output.status.success() {
        let complaints = String::from_utf8_lossy(&output.stderr);
        return Err(format!(
            "the profiler's dependencies could not be built:\n{}",
            complaints.trim()
        )
        .into());
    }

    let mut libraries = BTreeMap::new();
    let for_target = folder.join("target").join(target.trim_end_matches(".json"));
    let lines = output.stdout.split(|&byte| byte == b'\n');
    for Artifact { target, filenames } in lines.filter_map(|line| serde_json::from_slice(line).ok())
    {
        let is_macro = target.kind == ["proc-macro"];
        let extension = if is_macro { env::consts::DLL_EXTENSION } else { "rlib" };
        // The libraries that only macros need are built for the host, outside the target's folder.
        let is_wanted = |file: &&PathBuf| {
            file.extension() == Some(extension.as_ref())
                && (is_macro || file.starts_with(&for_target))
        };
        let Some(file) = filenames.iter().find(is_wanted).filter(|_| target.name != PACKAGE) else {
            continue;
        };
        let beside = rustc.out_dir().join(file.file_name().unwrap_or_default());
        put(&beside, &fs::read(file)?)?;
        libraries.insert(target.name.replace('-', "_"), beside);
    }
    Ok(libraries)
}

/// Replaces the file at one stroke, and only if it differs, since another build may be reading it.
fn put(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    if fs::read(path).is_ok_and(|present| present == bytes) {
        return Ok(());
    }
    files::replace(path, |mut file| file.write_all(bytes))
}

/// The manifest of an empty package with the profiler's dependencies.
fn manifest() -> Result<String, Failure> {
    let mut manifest: Table = format!(
        "package = {{ name = '{PACKAGE}', edition = '2024' }}
         lib.path = 'lib.rs'
         workspace = {{}}
         [profile.support]
         inherits = 'release'
         debug = false
         lto = false
         panic = 'unwind'
         # The mark keeps these crates apart from the program's own builds of the same versions.
         {MARK}
         build-override.{MARK}"
    )
    .parse()?;
    let ours: Table = sources::MANIFEST.parse()?;
    let counts = ours.get("features").and_then(|features| features.get("counts")?.as_array());
    let wanted = |table: &Table| -> Table {
        let all = table.get("dependencies").and_then(Value::as_table).into_iter().flatten();
        let needed = all.filter_map(|(name, dependency)| {
            let mut dependency = dependency.clone();
            if name == "gpu-profile-macros" {
                dependency = Value::Table([("path".into(), "macros".into())].into_iter().collect());
            }
            let is_optional =
                dependency.as_table_mut().and_then(|it| it.remove("optional")).is_some();
            let is_for_counts = counts.is_some_and(|it| it.contains(&format!("dep:{name}").into()));
            (!is_optional || is_for_counts).then(|| (name.clone(), dependency))
        });
        [("dependencies".into(), Value::Table(needed.collect()))].into_iter().collect()
    };
    manifest.extend(wanted(&ours));
    // Offline, cargo could not resolve the browser's dependencies, which nothing has downloaded.
    let targets = ours.get("target").and_then(Value::as_table).into_iter().flatten();
    let native = targets
        .filter(|(cfg, _)| !cfg.replace("not(target_family = \"wasm\")", "").contains("wasm"));
    let native =
        native.filter_map(|(cfg, table)| Some((cfg.clone(), wanted(table.as_table()?).into())));
    manifest.insert("target".into(), Value::Table(native.collect()));
    Ok(manifest.to_string())
}

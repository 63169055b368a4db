//! Compiles wgpu with the profiler in it.
//!
//! The profiler depends on wgpu, so it cannot be a part of wgpu. The crate that cargo gets is therefore
//! a facade, which exports all of a changed copy of wgpu and links the profiler.

use std::fs;
use std::path::{Path, PathBuf};

use super::fitting::Fitting;
use super::invocation::Invocation;
use super::{edits, sources, support};
use crate::cli::failure::Failure;
use crate::cli::run::setup::{OTHER_WAY, SOURCES_HASH, Setup};

const FACADE: &str = "#![no_std]\nextern crate gpu_profile;\npub use changed::*;\n";

/// cargo names naga to wgpu only for some features, so the profiler gets it through this crate.
const NAGA: &str = "pub use wgpu::naga::*;\n";

/// The profiler writes WGSL only for shaders in other languages. Where wgpu takes none of those, naga
/// may lack its writer, and this stands in for it.
const NAGA_WITHOUT_WRITER: &str = "pub use wgpu::naga::*;
pub mod back {
    pub use wgpu::naga::back::*;
    pub mod wgsl {
        pub struct WriterFlags;
        impl WriterFlags {
            pub fn empty() -> Self { Self }
        }
        pub fn write_string(_: &crate::Module, _: &crate::valid::ModuleInfo, _: WriterFlags) -> Result<String, String> {
            Err(\"this naga was built without its feature `wgsl-out`\".into())
        }
    }
}
";

/// `rustc` is cargo's call for wgpu. Returns the exit code.
pub(super) fn inject(
    setup: &Setup,
    rustc: Invocation,
    major: u32,
    version: &str,
) -> Result<i32, Failure> {
    let support = support::build(setup, &rustc)?;
    let work = tempfile::tempdir_in(rustc.out_dir())?;
    let root = rustc.source().unwrap_or_default();
    let original = root.with_file_name("");
    let files = copy_folder(&original, &work.path().join("wgpu"))?;
    let unfit = |why| {
        format!("the profiler does not fit into this wgpu {version}: {why}. Instead, {OTHER_WAY}.")
    };

    let inventory =
        support.get("inventory").ok_or("the profiler's dependencies lack `inventory`")?;
    let wgpu = changed_wgpu(&rustc, &root, &work.path().join("wgpu"), inventory).map_err(unfit)?;
    let lacks = |feature: &&str| !rustc.has_cfg(&format!("feature={feature:?}"));
    let takes_only_wgsl = ["spirv", "glsl", "naga-ir"].iter().all(lacks);
    let source = work.path().join("naga.rs");
    fs::write(&source, if takes_only_wgsl { NAGA_WITHOUT_WRITER } else { NAGA })?;
    let mut naga =
        rustc.for_another_crate("gpu_profile_naga", &source).unknown_to_cargo("injected");
    naga.set_extern("wgpu", &wgpu);
    let naga = naga.build().map_err(unfit)?;
    let lacks = ["spirv", "glsl"].into_iter().filter(lacks).map(String::from).collect();
    let fitting = Fitting { major, wgpu, naga, lacks, support };
    let profiler = profiler(&rustc, &fitting, &work.path().join("gpu-profile")).map_err(unfit)?;

    let source = work.path().join("facade.rs");
    fs::write(&source, FACADE)?;
    let mut facade = rustc.for_another_crate("wgpu", &source);
    facade.set_extern("changed", &fitting.wgpu);
    facade.set_extern("gpu_profile", &profiler);
    Fitting::hand_on(&[fitting], &rustc)?;
    let code = facade.run(None)?;
    write_dependencies(&rustc, &files)?;
    Ok(code)
}

/// Returns the paths of the original files.
fn copy_folder(from: &Path, to: &Path) -> Result<Vec<PathBuf>, Failure> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(from).follow_links(true) {
        let path = entry?.into_path();
        if path.is_file() {
            // `fs::copy` would keep the files of a read-only store read-only.
            sources::write(&to.join(path.strip_prefix(from)?), &fs::read(&path)?)?;
            files.push(path);
        }
    }
    Ok(files)
}

fn changed_wgpu(
    rustc: &Invocation,
    root: &Path,
    copy: &Path,
    inventory: &Path,
) -> Result<PathBuf, Failure> {
    edits::apply(copy)?;
    let mut changed = rustc.clone().unknown_to_cargo("changed");
    changed.set_source(&copy.join(root.file_name().unwrap_or_default()));
    let original = root.parent().unwrap_or(root);
    changed.add("--remap-path-prefix", format!("{}={}", copy.display(), original.display()));
    // Neither feature needs anything of the crates beneath wgpu.
    changed.add_cfgs(["custom", "feature=\"custom\"", "naga", "feature=\"naga-ir\""]);
    changed.set_extern("inventory", inventory);
    changed.build()
}

fn profiler(rustc: &Invocation, fitting: &Fitting, folder: &Path) -> Result<PathBuf, Failure> {
    sources::unpack(folder)?;
    let mut profiler =
        rustc.for_another_crate("gpu_profile", &folder.join("lib.rs")).unknown_to_cargo("injected");
    fitting.apply(&mut profiler);
    profiler.add("--remap-path-prefix", format!("{}=gpu-profile/src", folder.display()));
    for option in ["debuginfo=0", "debug-assertions=off", "overflow-checks=off"] {
        profiler.add("-C", option);
    }
    let env =
        [("CARGO_CRATE_NAME", "gpu_profile"), ("CARGO_PKG_VERSION", env!("CARGO_PKG_VERSION"))];
    profiler.env.extend(env.map(|(name, value)| (name.into(), value.into())));
    profiler.build()
}

/// Has cargo watch wgpu's own files and the command's version, in place of the facade's source.
fn write_dependencies(rustc: &Invocation, files: &[PathBuf]) -> std::io::Result<()> {
    let name = format!("wgpu{}.d", rustc.suffix());
    let files: Vec<_> =
        files.iter().map(|file| file.display().to_string().replace(' ', "\\ ")).collect();
    let (variable, hash) = SOURCES_HASH;
    let text = format!("{name}: {}\n\n# env-dep:{variable}={hash}\n", files.join(" "));
    fs::write(rustc.out_dir().join(name), text)
}

//! Sets `cfg(gpu)` where a wgpu version is selected, and `cfg(wgpu_NN)` for that version.
//!
//! `cargo gpu-profile run` compiles this crate without cargo. It then sets `cfg(beneath)`, and
//! `cfg(wgpu_lacks)` for each shading language that the program's wgpu does not take.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(gpu, wgpu_29, wgpu_30, wgpu_31)");
    println!(r#"cargo::rustc-check-cfg=cfg(beneath, values(none(), "own"))"#);
    println!(r#"cargo::rustc-check-cfg=cfg(wgpu_lacks, values("spirv", "glsl"))"#);
    // The oldest wins, so that naming one is enough where the default is left on.
    let named = |version: &u32| env::var_os(format!("CARGO_FEATURE_WGPU_{version}")).is_some();
    if let Some(version) = [29, 30, 31].into_iter().find(named) {
        println!("cargo::rustc-cfg=gpu");
        println!("cargo::rustc-cfg=wgpu_{version}");
    }
    if env::var_os("CARGO_FEATURE_CLI").is_some() { list_sources() } else { Ok(()) }
}

/// Lists the sources that the command carries, so that it can build the profiler anywhere.
fn list_sources() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    let (mut list, mut hasher) = (String::new(), DefaultHasher::new());
    fs::read("Cargo.toml")?.hash(&mut hasher);
    for file in files_in("")? {
        fs::read(Path::new("src").join(&file))?.hash(&mut hasher);
        if !file.starts_with("cli/") {
            let path = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/src/", {file:?})"#);
            list += &format!("({file:?}, include_bytes!({path})),\n");
        }
    }
    println!("cargo::rustc-env=SOURCES_HASH={:016x}", hasher.finish());
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(out.join("sources.rs"), format!("&[{list}]"))
}

/// The files beneath `src/FOLDER`, by their paths in `src`. Editors keep theirs under names with a dot first.
fn files_in(folder: &str) -> io::Result<Vec<String>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(Path::new("src").join(folder))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        match entry.path().is_dir() {
            _ if name.starts_with('.') => {}
            true => files.extend(files_in(&format!("{folder}{name}/"))?),
            false => files.push(format!("{folder}{name}")),
        }
    }
    files.sort();
    Ok(files)
}

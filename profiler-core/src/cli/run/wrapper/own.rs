//! Makes the program's own gpu-profile the one that records, so that its functions appear.
//!
//! A gpu-profile for which no crate names a wgpu version is **dormant**: its attribute compiles to
//! nothing. cargo does not know that it needs wgpu, and may compile it first. So the wrapper keeps that
//! call of rustc, and repeats it for the changed wgpu when the first crate above wgpu needs it.

use std::fs::{self, File};
use std::path::Path;

use super::fitting::Fitting;
use super::invocation::Invocation;
use super::sources;
use crate::cli::failure::Failure;

/// Of the file that holds the call for a dormant copy.
const EXTENSION: &str = "gpu-profile-dormant";

/// `rustc` is cargo's call for gpu-profile. The command marks only a dormant one.
pub(super) fn prepare(
    rustc: &mut Invocation,
    fittings: &[Fitting],
    is_marked: bool,
) -> Result<(), Failure> {
    if let Some(fitting) = fittings.iter().find(|it| rustc.has_cfg(&format!("wgpu_{}", it.major))) {
        return fit(rustc, fitting);
    }
    if is_marked {
        let mut kept = rustc.clone();
        let names = [
            "CARGO_CRATE_NAME",
            "CARGO_MANIFEST_DIR",
            "CARGO_PKG_VERSION",
            "OUT_DIR",
            "SOURCES_HASH",
        ];
        kept.env.extend(
            names.iter().filter_map(|&name| Some((name.into(), std::env::var(name).ok()?))),
        );
        fs::write(rustc.output(EXTENSION), serde_json::to_vec(&kept)?)?;
    }
    Ok(())
}

fn fit(rustc: &mut Invocation, fitting: &Fitting) -> Result<(), Failure> {
    let folder = rustc.source().unwrap_or_default().with_file_name("");
    let theirs = fs::read_to_string(folder.join(sources::IN_WGPU)).unwrap_or_default();
    if !theirs.lines().eq(String::from_utf8_lossy(sources::get(sources::IN_WGPU)).lines()) {
        return Err(format!(
            "the program's gpu-profile, in {}, is of another release than the command. Update both, or \
             call `gpu_profile::instance` and run the program with GPU_PROFILE=on.",
            folder.display()
        )
        .into());
    }
    fitting.apply(rustc);
    rustc.add_cfgs(["beneath=\"own\""]);
    Ok(())
}

/// If the crate that `rustc` compiles depends on a dormant gpu-profile, gives it one that records.
pub(super) fn wake_if_dormant(rustc: &mut Invocation, fitting: &Fitting) -> Result<(), Failure> {
    let kept =
        rustc.externs().map(|(name, path)| (name.to_owned(), path.with_extension(EXTENSION)));
    let Some((name, kept)) = kept.into_iter().find(|(_, path)| path.exists()) else {
        return Ok(());
    };
    let dormant: Invocation = serde_json::from_slice(&fs::read(&kept)?)?;
    let tag = fitting.wgpu.file_stem().unwrap_or_default().to_string_lossy();
    let mut awake = dormant.unknown_to_cargo(&tag);
    fit(&mut awake, fitting)?;
    rustc.values("-L").for_each(|folder| awake.add("-L", folder));

    // Several crates may need it at once.
    let turn = File::create(awake.output("lock"))?;
    turn.lock()?;
    let library = awake.output("rlib");
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    if modified(&library) <= modified(&kept).max(modified(&fitting.wgpu)) {
        awake
            .build()
            .map_err(|why| format!("the program's gpu-profile does not fit its wgpu: {why}"))?;
    }
    rustc.set_extern(&name, &library);
    Ok(())
}

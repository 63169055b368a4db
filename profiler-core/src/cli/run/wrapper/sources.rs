//! The profiler's own sources, which the command carries.

use std::path::Path;
use std::{fs, io};

/// Each file of the folder `src` but the command's own, by its path in there. `build.rs` lists them.
static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/sources.rs"));

pub(super) const MANIFEST: &str = include_str!("../../../../Cargo.toml");

/// The module that is added to wgpu.
pub(super) const IN_WGPU: &str = "source/device/beneath/in_wgpu.rs";

pub(super) fn get(path: &str) -> &'static [u8] {
    FILES.iter().find(|file| file.0 == path).map_or(&[], |file| file.1)
}

pub(super) fn unpack(folder: &Path) -> io::Result<()> {
    FILES.iter().try_for_each(|(path, bytes)| write(&folder.join(path), bytes))
}

/// Writes a file, and the folders above it.
pub(super) fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    fs::write(path, bytes)
}

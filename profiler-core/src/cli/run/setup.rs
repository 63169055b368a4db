//! What the command and its wrapper around rustc agree on.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

/// The major versions of wgpu that can be profiled.
pub(super) const SUPPORTED: [u32; 3] = [29, 30, 31];

/// Ends each message that says why the command cannot profile a program.
pub(super) const OTHER_WAY: &str =
    "depend on gpu-profile, and call `gpu_profile::instance` in place of `wgpu::Instance::new`";

/// The command gives this number of codegen units to the packages that the wrapper changes. cargo then
/// gives their files, and those of all crates above them, other names than in a plain build. The
/// wrapper changes only a crate that has the mark, so it can never spoil a plain build's files.
pub(super) const MARK: &str = "codegen-units=4093";

/// A hash of the command's sources. cargo rebuilds wgpu when this variable changes.
pub(super) const SOURCES_HASH: (&str, &str) = ("CARGO_GPU_PROFILE_SOURCES", env!("SOURCES_HASH"));

const FOLDER: &str = "CARGO_GPU_PROFILE_FOLDER";
const USERS_WRAPPER: &str = "CARGO_GPU_PROFILE_WRAPPER";
const OFFLINE: &str = "CARGO_GPU_PROFILE_OFFLINE";

pub(super) fn supported_major(version: &str) -> Option<u32> {
    version.split('.').next()?.parse().ok().filter(|major| SUPPORTED.contains(major))
}

/// What the wrapper is told, through cargo's environment.
pub(in crate::cli) struct Setup {
    /// The command's folder in the target folder.
    pub(super) folder: PathBuf,
    pub(super) users_wrapper: Option<OsString>,
    pub(super) is_offline: bool,
}

impl Setup {
    /// `None` unless this process runs beneath the command.
    pub fn inherited() -> Option<Self> {
        Some(Self {
            folder: env::var_os(FOLDER)?.into(),
            users_wrapper: env::var_os(USERS_WRAPPER).filter(|wrapper| !wrapper.is_empty()),
            is_offline: env::var_os(OFFLINE).is_some_and(|value| value == "true"),
        })
    }

    pub(super) fn give_to(&self, cargo: &mut Command) -> std::io::Result<()> {
        cargo.env("RUSTC_WRAPPER", env::current_exe()?).env(SOURCES_HASH.0, SOURCES_HASH.1);
        cargo.env(FOLDER, &self.folder).env(OFFLINE, self.is_offline.to_string());
        cargo.env(USERS_WRAPPER, self.users_wrapper.as_deref().unwrap_or_default());
        Ok(())
    }
}

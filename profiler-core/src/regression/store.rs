//! Where named baselines and reports lie: beside criterion's own files.

use std::env;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use serde::Deserialize;

use super::baseline::Baseline;
use super::error::Error;

/// What `cargo metadata` says of the workspace around the current folder.
#[derive(Deserialize)]
pub(crate) struct Workspace {
    pub workspace_root: PathBuf,
    pub target_directory: PathBuf,
    pub packages: Vec<WorkspaceMember>,
}

#[derive(Deserialize)]
pub(crate) struct WorkspaceMember {
    pub manifest_path: PathBuf,
}

impl Workspace {
    pub fn ask(mut cargo: Command) -> Option<Self> {
        let output =
            cargo.args(["metadata", "--no-deps", "--format-version", "1"]).output().ok()?;
        serde_json::from_slice(&output.stdout).ok()
    }
}

/// criterion's output folder.
pub(crate) struct Store {
    pub home: PathBuf,
}

impl Store {
    /// Finds the folder by criterion's rules, except that a relative path means one folder for all
    /// of a workspace, although cargo runs each bench in its own package's.
    pub fn locate(workspace: Option<&Workspace>) -> Self {
        let variable = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let root = workspace.map_or(Path::new(""), |workspace| &workspace.workspace_root);
        let home = variable("CRITERION_HOME").map(|home| root.join(home)).unwrap_or_else(|| {
            variable("CARGO_TARGET_DIR")
                .and_then(|target| built_in(&target, &env::current_exe().ok()?))
                .or_else(|| workspace.map(|workspace| workspace.target_directory.clone()))
                .or_else(|| variable("CARGO_TARGET_DIR"))
                .unwrap_or_else(|| "target".into())
                .join("criterion")
        });
        Self { home }
    }

    pub fn baseline_path(&self, name: &str) -> PathBuf {
        self.home.join("gpu-profile-baselines").join(file_name(name) + ".json")
    }

    pub fn reports(&self) -> PathBuf {
        self.home.join("gpu-profile-reports")
    }

    pub fn require(&self, name: &str) -> Result<Baseline, Error> {
        let path = self.baseline_path(name);
        Baseline::load_if_present(&path)?.ok_or(Error::NoBaseline { name: name.to_owned(), path })
    }
}

/// The folder above `program` that `target` names. Cargo took a relative `target` from the folder
/// where it was started, which it tells no bench.
fn built_in(target: &Path, program: &Path) -> Option<PathBuf> {
    let upward = |part: &Component<'_>| matches!(part, Component::CurDir | Component::ParentDir);
    let end: PathBuf = target.components().skip_while(upward).collect();
    // Above TARGET/PROFILE/deps/PROGRAM. The command is not in `deps`, and asks cargo.
    let profile = program.parent().filter(|folder| folder.ends_with("deps"))?.parent()?;
    profile.ancestors().skip(1).find(|folder| folder.ends_with(&end)).map(Path::to_owned)
}

/// A file name that no other name gets, also on a file system that ignores case.
pub(crate) fn file_name(name: &str) -> String {
    const LONGEST: usize = 64;
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_';
    if (1..=LONGEST).contains(&name.len()) && name.chars().all(plain) {
        return name.to_owned();
    }
    let lower = name.chars().take(LONGEST).map(|c| c.to_ascii_lowercase());
    let readable: String = lower.map(|c| if plain(c) { c } else { '-' }).collect();
    format!("{readable}+{:016x}", stable_hash(name))
}

/// FNV-1a. The standard library's hash may change between releases, and what is stored must not.
pub(super) fn stable_hash(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

/// The commit that `folder` is at, with `-dirty` where tracked files differ from it.
pub(crate) fn commit(folder: &Path) -> Option<String> {
    let git = |args: &[&str]| {
        let output = Command::new("git").current_dir(folder).args(args).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    let head = git(&["rev-parse", "HEAD"])?;
    let changes = git(&["--no-optional-locks", "status", "--porcelain", "--untracked-files=no"])?;
    Some(if changes.is_empty() { head } else { head + "-dirty" })
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn a_relative_target_folder_is_the_one_that_the_bench_was_built_in() {
        let bench = Path::new("/repo/out/gpu/x86_64-unknown-linux-gnu/release/deps/sort-1f");
        for target in ["out/gpu", "./out/gpu/", "../out/gpu", "/repo/out/gpu"] {
            assert_eq!(built_in(Path::new(target), bench), Some("/repo/out/gpu".into()));
        }
        assert_eq!(built_in(Path::new("release"), bench), None);
        assert_eq!(built_in(Path::new("home"), Path::new("/home/bin/cargo-gpu-profile")), None);
    }

    #[test]
    fn odd_names_get_safe_and_distinct_files() {
        let long = "x".repeat(300);
        let names = ["main", "Main", "a/b", "a-b", "a_b", "a:b", "..", "", "é", "è"]
            .map(String::from)
            .into_iter()
            .chain([format!("{long}1"), format!("{long}2")]);
        let files: HashSet<_> = names.map(|name| file_name(&name).to_lowercase()).collect();
        assert_eq!(files.len(), 12);
        assert!(files.contains("main"));
        assert!(files.iter().all(|file| file.len() < 100 && !file.contains(['/', '.', ':'])));
    }
}

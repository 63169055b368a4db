//! A git revision's files in a temporary folder. The repository is only read: no worktree is
//! registered, and its index is left alone.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::Failure;

pub(super) struct Checkout {
    pub commit: String,
    /// The top of the user's checkout.
    original: PathBuf,
    /// The top of ours.
    copy: PathBuf,
    _folder: TempDir,
}

impl Checkout {
    /// Checks out `revision` of the repository that holds `within`.
    pub fn new(within: &Path, revision: &str) -> Result<Self, Failure> {
        let top = output(git(within).args(["rev-parse", "--show-toplevel"]))?;
        let original = Path::new(&top).canonicalize()?;
        let verify =
            ["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")];
        let commit = output(git(within).args(verify)).map_err(|_| {
            format!(
                "git does not know the revision {revision:?}; in a shallow clone, fetch it first"
            )
        })?;

        let folder = tempfile::Builder::new().prefix("gpu-profile-").tempdir()?;
        let parent = folder.path().canonicalize()?.join("revision");
        let copy = parent.join(original.file_name().unwrap_or(OsStr::new("checkout")));
        write_tree(&original, &commit, &copy, &folder.path().join("index"))?;
        link_neighbours(&original, &parent);
        Ok(Self { commit, original, copy, _folder: folder })
    }

    /// The place in this checkout that stands for `path` in the user's.
    pub fn counterpart(&self, path: &Path) -> Result<PathBuf, Failure> {
        Ok(self.copy.join(path.canonicalize()?.strip_prefix(&self.original)?))
    }
}

fn write_tree(repository: &Path, commit: &str, into: &Path, index: &Path) -> Result<(), Failure> {
    fs::create_dir_all(into)?;
    let on_our_index = || {
        let mut git = git(repository);
        git.env("GIT_INDEX_FILE", index).arg("--work-tree").arg(into);
        for setting in
            ["core.sparseCheckout", "core.splitIndex", "core.fsmonitor", "submodule.recurse"]
        {
            git.args(["-c", &format!("{setting}=false")]);
        }
        git
    };
    output(on_our_index().args(["read-tree", commit]))?;
    output(on_our_index().args(["checkout-index", "--all"]))?;

    let listing = output(git(repository).args(["ls-tree", "-r", "-z", commit]))?;
    let submodules = listing.split('\0').filter_map(|entry| entry.strip_prefix("160000 commit "));
    for (commit, path) in submodules.filter_map(|entry| entry.split_once('\t')) {
        // One that the user has not checked out is one that their build does without.
        if repository.join(path).join(".git").exists() {
            write_tree(&repository.join(path), commit, &into.join(path), index).map_err(
                |error| format!("in the submodule {path}: {error}; fetch {commit} there"),
            )?;
        }
    }
    Ok(())
}

/// Keeps a dependency such as `path = "../other"` working.
fn link_neighbours(original: &Path, parent: &Path) {
    let neighbours = original.parent().and_then(|parent| fs::read_dir(parent).ok());
    for entry in neighbours.into_iter().flatten().flatten().filter(|entry| entry.path().is_dir()) {
        #[cfg(unix)]
        let _ = std::os::unix::fs::symlink(entry.path(), parent.join(entry.file_name()));
        #[cfg(windows)]
        let _ = std::os::windows::fs::symlink_dir(entry.path(), parent.join(entry.file_name()));
    }
}

fn git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder);
    git
}

fn output(git: &mut Command) -> Result<String, Failure> {
    let output = git.output().map_err(|error| format!("git could not be run: {error}"))?;
    if !output.status.success() {
        return Err(
            format!("git failed: {}", String::from_utf8_lossy(&output.stderr).trim()).into()
        );
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
}

//! A git revision's files in a temporary folder. The repository is only read: no worktree is
//! registered, and its index is left alone.

use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use regex::{Captures, Regex};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::cli::failure::Failure;

const CONFIGURATION: [&str; 2] = [".cargo/config.toml", ".cargo/config"];

pub(super) struct Checkout {
    pub commit: String,
    /// The top of the user's checkout.
    original: PathBuf,
    /// The top of ours.
    pub copy: PathBuf,
    _folder: TempDir,
}

impl Checkout {
    /// Checks out `revision` of the repository that holds `within`.
    pub fn new(within: &Path, revision: &str) -> Result<Self, Failure> {
        let top = output(git(within).args(["rev-parse", "--show-toplevel"]))?;
        let original = dunce::canonicalize(top)?;
        let verify =
            ["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")];
        let commit = output(git(within).args(verify)).map_err(|_| {
            format!(
                "git does not know the revision {revision:?}; in a shallow clone, fetch it first"
            )
        })?;

        let folder = tempfile::Builder::new().prefix("gpu-profile-").tempdir()?;
        let mut copy = dunce::canonicalize(folder.path())?.join("root");
        copy.extend(original.components().filter(|part| matches!(part, Component::Normal(_))));
        write_tree(&original, &commit, &copy, &folder.path().join("index"))?;
        copy_untracked_configuration(&original, &copy)?;
        redirect_absolute_paths(&original, &copy)?;
        link_surroundings(&original, &copy);
        Ok(Self { commit, original, copy, _folder: folder })
    }

    /// The counterpart of the current folder, or else of `root`.
    pub fn working_folder(&self, root: &Path) -> Result<PathBuf, Failure> {
        let current = self.counterpart(&env::current_dir()?).ok().filter(|folder| folder.is_dir());
        current.map_or_else(|| self.counterpart(root), Ok)
    }

    /// The place in this checkout that stands for `path` in the user's.
    pub fn counterpart(&self, path: &Path) -> Result<PathBuf, Failure> {
        Ok(self.copy.join(dunce::canonicalize(path)?.strip_prefix(&self.original)?))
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

/// Settings of the user's own apply to both sides.
fn copy_untracked_configuration(original: &Path, copy: &Path) -> Result<(), Failure> {
    let current = dunce::canonicalize(env::current_dir()?)?;
    let folders = current.ancestors().filter_map(|folder| folder.strip_prefix(original).ok());
    for file in folders.flat_map(|folder| CONFIGURATION.map(|name| folder.join(name))) {
        let tracked = || {
            Ok::<_, Failure>(!output(git(original).args(["ls-files", "--"]).arg(&file))?.is_empty())
        };
        if original.join(&file).is_file() && !copy.join(&file).exists() && !tracked()? {
            fs::create_dir_all(copy.join(&file).with_file_name(""))?;
            fs::copy(original.join(&file), copy.join(&file))?;
        }
    }
    Ok(())
}

/// Makes links, manifests and cargo's configuration that point into the user's checkout point into
/// ours.
fn redirect_absolute_paths(original: &Path, copy: &Path) -> Result<(), Failure> {
    let absolute = Regex::new(r#"(["'=])(/[^"'\n]*)"#)?;
    let redirect = |path: &Path| {
        // The user's checkout may be named through a link.
        let top = path
            .ancestors()
            .find(|top| dunce::canonicalize(top).is_ok_and(|top| top == original))?;
        path.is_absolute().then(|| {
            copy.components()
                .chain(path.components().skip(top.components().count()))
                .collect::<PathBuf>()
        })
    };
    let entries: Vec<_> = WalkDir::new(copy).into_iter().collect::<Result<_, _>>()?;
    for path in entries.iter().map(|entry| entry.path()) {
        if let Ok(target) = fs::read_link(path) {
            if let Some(target) = redirect(&target) {
                fs::remove_file(path)?;
                link(&target, path)?;
            }
        } else if CONFIGURATION.iter().chain(&["Cargo.toml"]).any(|name| path.ends_with(name))
            && let Ok(text) = fs::read_to_string(path)
        {
            let replace = |found: &Captures<'_>| {
                redirect(Path::new(&found[2]))
                    .map_or(found[0].to_owned(), |to| format!("{}{}", &found[1], to.display()))
            };
            fs::write(path, &*absolute.replace_all(&text, replace))?;
        }
    }
    Ok(())
}

/// Gives our checkout the same things around it as the user's has, so that `path = "../../other"`
/// and the configuration of the folders above work.
fn link_surroundings(original: &Path, copy: &Path) {
    // Cargo reads the configuration in its home in any case, and would add its lists twice.
    let home = env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cargo")));
    for (theirs, ours) in original.ancestors().zip(copy.ancestors()).skip(1) {
        let entries = fs::read_dir(theirs).into_iter().flatten().flatten();
        for entry in entries.filter(|entry| Some(entry.path()) != home) {
            let _ = link(&entry.path(), &ours.join(entry.file_name()));
        }
    }
}

#[cfg(unix)]
fn link(target: &Path, at: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, at)
}

#[cfg(windows)]
fn link(target: &Path, at: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if target.is_dir() { symlink_dir(target, at) } else { symlink_file(target, at) }
}

#[cfg(not(any(unix, windows)))]
fn link(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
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

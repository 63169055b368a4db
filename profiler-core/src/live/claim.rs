//! Gives each profiler a file of its own, although processes inherit one path.
//!
//! The first to come gets the path. While it runs, another process puts its id into the name, and a
//! later profiler of the same process a number. Those never replace a file.
//!
//! A path from the environment may be meant for several programs that run in turn, as under `cargo test`.
//! So a file that is already there is first copied. At a path from the program's own code it is just replaced.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::platform::files::{regular_file, temporary_beside};
use crate::platform::sync::lock;

pub(super) struct ClaimedFile {
    pub file: File,
    /// Whether it is a pipe or a device, to which one can only append.
    pub is_stream: bool,
    /// The file's path, where that is not the one that was asked for.
    pub instead: Option<PathBuf>,
    /// If an earlier run had left a file at the path: its copy, or why it could not be copied.
    pub backup: Option<io::Result<PathBuf>>,
}

impl From<File> for ClaimedFile {
    fn from(file: File) -> Self {
        Self { file, is_stream: false, instead: None, backup: None }
    }
}

/// What this process has made of a path.
struct Used {
    path: PathBuf,
    /// Keeps the lock for as long as the process may start children that inherit the path.
    _held: Option<File>,
}

/// Each path that was announced, and `None` until it is claimed.
static PATHS: Mutex<BTreeMap<PathBuf, Option<Used>>> = Mutex::new(BTreeMap::new());

/// Checks that `path` can be claimed later, and changes no file. Returns a form of it that stays
/// right if the program changes its directory.
pub(super) fn announce(path: &Path) -> io::Result<PathBuf> {
    let Some(target) = regular_file(path) else {
        return if path.is_dir() {
            Err(io::ErrorKind::IsADirectory.into())
        } else {
            Ok(path.into())
        };
    };
    match File::options().write(true).open(&target) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let trial = temporary_beside(&target);
            File::create_new(&trial).map(drop).and_then(|()| std::fs::remove_file(trial))?;
        }
        Err(error) if !is_held_by_another(&error) => return Err(error),
        _ => {}
    }
    let path = std::path::absolute(path)?;
    lock(&PATHS).entry(path.clone()).or_default();
    Ok(path)
}

/// The paths that were announced and never claimed.
pub(super) fn unwritten() -> Vec<PathBuf> {
    lock(&PATHS).iter().filter(|(_, used)| used.is_none()).map(|(path, _)| path.clone()).collect()
}

/// `is_inherited` says that the path came from the environment, so that other processes may have it too.
pub(super) fn claim(path: &Path, is_inherited: bool) -> io::Result<ClaimedFile> {
    if regular_file(path).is_none() {
        return Ok(ClaimedFile {
            is_stream: true,
            ..File::options().append(true).open(path)?.into()
        });
    }
    let mut paths = lock(&PATHS);
    let used = paths.entry(path.into()).or_default();
    let mut backup = None;
    let (file, own) = match (used.is_none().then(|| open_alone(path)).transpose()?.flatten(), &used)
    {
        (Some(mut file), _) => {
            if is_inherited && file.metadata()?.len() > 0 {
                backup = Some(back_up(&mut file, path));
            }
            (file.set_len(0).and_then(|()| file.rewind()).map(|()| file)?, path.into())
        }
        (None, Some(used)) => new_file(&used.path, 2)?,
        (None, None) => new_file(&suffixed(path, format!("pid{}", std::process::id())), 1)?,
    };
    used.get_or_insert_with(|| Used {
        path: own.clone(),
        _held: is_inherited.then(|| file.try_clone().ok()).flatten(),
    });
    Ok(ClaimedFile { instead: Some(own).filter(|own| own != path), backup, ..file.into() })
}

/// A file that did not exist, named `path` or like it.
pub(super) fn claim_new(path: &Path) -> io::Result<ClaimedFile> {
    Ok(new_file(path, 1)?.0.into())
}

fn is_held_by_another(error: &io::Error) -> bool {
    const SHARING_VIOLATION: i32 = 32;
    cfg!(windows) && error.raw_os_error() == Some(SHARING_VIOLATION)
}

/// Opens or creates the file, and locks it. `None` if another process holds it.
fn open_alone(path: &Path) -> io::Result<Option<File>> {
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(false);
    // A lock on Windows would keep readers out too. There the file is shared with all but writers.
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 0b101);
    let file = match options.open(path) {
        Err(error) if is_held_by_another(&error) => return Ok(None),
        opened => opened?,
    };
    // A file system that has no locks still takes the file.
    let is_held = !cfg!(windows) && matches!(file.try_lock(), Err(TryLockError::WouldBlock));
    Ok((!is_held).then_some(file))
}

/// Copies `file`, which is at `path`, to a new file beside it. Renaming it would take our lock away from
/// the path, and would replace a link.
fn back_up(file: &mut File, path: &Path) -> io::Result<PathBuf> {
    let (mut copy, name) = new_file(&suffixed(path, "old"), 1)?;
    // Some file systems have no permissions.
    let _ = file.metadata().and_then(|old| copy.set_permissions(old.permissions()));
    io::copy(file, &mut copy).inspect_err(|_| _ = std::fs::remove_file(&name))?;
    Ok(name)
}

/// A new file, with the first number from `number` on that is free. The number 1 is `path` itself.
fn new_file(path: &Path, mut number: u32) -> io::Result<(File, PathBuf)> {
    loop {
        let own = if number == 1 { path.into() } else { suffixed(path, number) };
        match File::create_new(&own) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            created => return Ok((created?, own)),
        }
    }
}

fn suffixed(path: &Path, suffix: impl std::fmt::Display) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{suffix}"));
    if let Some(extension) = path.extension() {
        name.push(".");
        name.push(extension);
    }
    path.with_file_name(name)
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::Write;
    use std::process::Command;

    use super::*;

    const VARIABLE: &str = "TEST_CLAIM";
    const NAME: &str = "live::claim::tests::processes_that_inherit_a_path_each_get_a_file";

    /// Runs the test below as a program. Of its steps, `w` writes a file and `c` runs a child that does.
    fn run(steps: &str, path: &Path) {
        let mut program = Command::new(std::env::current_exe().unwrap());
        program.args(["--exact", NAME]).env(VARIABLE, path).env("STEPS", steps);
        assert!(program.output().unwrap().status.success());
    }

    #[test]
    fn processes_that_inherit_a_path_each_get_a_file() {
        if let Some(path) = std::env::var_os(VARIABLE).map(PathBuf::from) {
            let steps = std::env::var("STEPS").unwrap();
            for step in steps.chars() {
                match step {
                    'w' => write!(claim(&path, true).unwrap().file, "{steps}").unwrap(),
                    _ => run("w", &path),
                }
            }
            return;
        }
        // What the first file holds after these runs, and how many files there are.
        let after = |runs: &[&str]| {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("run.json");
            runs.iter().for_each(|steps| run(steps, &path));
            (std::fs::read_to_string(path).unwrap(), folder.path().read_dir().unwrap().count())
        };
        assert_eq!(after(&["ww", "w"]), ("w".into(), 3), "the latest run has the path");
        assert_eq!(after(&["wcc"]), ("wcc".into(), 3), "children leave their parent's alone");
        assert_eq!(after(&["ccw"]), ("ccw".into(), 3), "nobody replaces an earlier child's");
    }

    #[test]
    fn only_an_inherited_path_keeps_the_earlier_file() {
        let folder = tempfile::tempdir().unwrap();
        let [link, target, old, own] =
            ["link.json", "run.json", "link-old.json", "own.json"].map(|it| folder.path().join(it));
        std::os::unix::fs::symlink(&target, &link).unwrap();
        [&target, &own].iter().for_each(|path| std::fs::write(path, "earlier").unwrap());
        let kept = [(&link, true), (&own, false)]
            .map(|it| claim(it.0, it.1).unwrap().backup.map(Result::unwrap));
        assert_eq!(kept, [Some(old.clone()), None]);
        let texts = [&old, &link, &own].map(|path| std::fs::read_to_string(path).unwrap());
        assert_eq!(texts, ["earlier", "", ""]);
        assert!(link.is_symlink());
    }

    #[test]
    fn a_locked_file_stays_as_it_is() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.json");
        let mut other = open_alone(&path).unwrap().unwrap();
        other.write_all(b"theirs").unwrap();
        let own = folder.path().join(format!("run-pid{}.json", std::process::id()));
        assert_eq!(claim(&path, false).unwrap().instead, Some(own));
        assert_eq!(std::fs::read(path).unwrap(), b"theirs");
    }
}

//! Gives each profiler a file of its own, although processes inherit one path.
//!
//! The first to come gets the path, and replaces what an earlier run left there. Another process
//! puts its id into the name, and a later profiler of one process a number. Those never replace a file.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::platform::files::{regular_file, temporary_beside};
use crate::platform::sync::lock;

pub(super) struct Claim {
    pub file: File,
    /// Whether it is a pipe or a device, to which one can only append.
    pub is_stream: bool,
    /// The file's path, where that is not the one that was asked for.
    pub instead: Option<PathBuf>,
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

/// `variable` is the one that gave the path, if one did.
pub(super) fn claim(path: &Path, variable: Option<&str>) -> io::Result<Claim> {
    if regular_file(path).is_none() {
        let file = File::options().append(true).open(path)?;
        return Ok(Claim { file, is_stream: true, instead: None });
    }
    let mut paths = lock(&PATHS);
    let used = paths.entry(path.into()).or_default();
    let is_free =
        used.is_none() && !variable.is_some_and(|variable| is_of_this_run(path, variable));
    let (file, own) = match (is_free.then(|| take_over(path)).transpose()?.flatten(), &used) {
        (Some(file), _) => (file, path.into()),
        (None, Some(used)) => new_file(&used.path, 2)?,
        (None, None) => new_file(&suffixed(path, format!("pid{}", std::process::id())), 1)?,
    };
    used.get_or_insert_with(|| Used {
        path: own.clone(),
        _held: variable.and_then(|_| file.try_clone().ok()),
    });
    Ok(Claim { file, is_stream: false, instead: Some(own).filter(|own| own != path) })
}

/// A file that did not exist, named `path` or like it.
pub(super) fn claim_new(path: &Path) -> io::Result<Claim> {
    Ok(Claim { file: new_file(path, 1)?.0, is_stream: false, instead: None })
}

fn is_held_by_another(error: &io::Error) -> bool {
    const SHARING_VIOLATION: i32 = 32;
    cfg!(windows) && error.raw_os_error() == Some(SHARING_VIOLATION)
}

/// Empties the file and locks it. `None` if another process holds it.
fn take_over(path: &Path) -> io::Result<Option<File>> {
    let mut options = File::options();
    options.write(true).create(true).truncate(false);
    // A lock on Windows would keep readers out too. There the file is shared with all but writers.
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 0b101);
    let file = match options.open(path) {
        Err(error) if is_held_by_another(&error) => return Ok(None),
        opened => opened?,
    };
    // A file system that has no locks still takes the file.
    if !cfg!(windows) && matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
        return Ok(None);
    }
    file.set_len(0).map(|()| Some(file))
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

/// Whether the file was written since the start of the first process that was given `variable`,
/// such as a script or `cargo test`. Its programs run one after another, so no lock protects them.
#[cfg(target_os = "linux")]
fn is_of_this_run(path: &Path, variable: &str) -> bool {
    use std::fs;
    use std::time::Duration;

    /// A process's parent, and the time from the system's start to its own.
    fn origin(process: u32) -> Option<(u32, Duration)> {
        let stat = fs::read(format!("/proc/{process}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let field = |index| stat.rsplit_once(") ")?.1.split(' ').nth(index);
        let ticks: u64 = field(19)?.parse().ok().filter(|&ticks| ticks > 0)?;
        Some((field(1)?.parse().ok()?, Duration::from_millis(ticks.checked_mul(10)?)))
    }

    let check = || {
        let entry =
            [variable.as_bytes(), b"=", std::env::var_os(variable)?.as_encoded_bytes()].concat();
        let was_given = |process: u32| {
            let all = fs::read(format!("/proc/{process}/environ")).unwrap_or_default();
            all.split(|&byte| byte == 0).any(|known| known == entry)
        };
        let older = |&(parent, _): &(u32, _)| was_given(parent).then(|| origin(parent))?;
        let (_, started) = std::iter::successors(origin(std::process::id()), older).last()?;
        let file_age = fs::metadata(path).ok()?.modified().ok()?.elapsed().ok()?;
        let uptime = fs::read_to_string("/proc/uptime").ok()?;
        let uptime = Duration::try_from_secs_f64(uptime.split(' ').next()?.parse().ok()?).ok()?;
        // Both of the system's times are rounded to 10 ms.
        Some(file_age + Duration::from_millis(20) < uptime.checked_sub(started)?)
    };
    check().unwrap_or(false)
}

#[cfg(not(target_os = "linux"))]
fn is_of_this_run(_: &Path, _: &str) -> bool {
    false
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
            // As long as opening a device takes at the very least.
            std::thread::sleep(std::time::Duration::from_millis(60));
            let steps = std::env::var("STEPS").unwrap();
            for step in steps.chars() {
                match step {
                    'w' => write!(claim(&path, Some(VARIABLE)).unwrap().file, "{steps}").unwrap(),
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
        assert_eq!(after(&["ww", "w"]), ("w".into(), 2), "a rerun replaces the file");
        assert_eq!(after(&["wcc"]), ("wcc".into(), 3), "children leave their parent's alone");
        if cfg!(target_os = "linux") {
            assert_eq!(after(&["ccw"]), ("w".into(), 3), "nobody replaces an earlier child's");
        }
    }

    #[test]
    fn a_locked_file_stays_as_it_is() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.json");
        let mut other = take_over(&path).unwrap().unwrap();
        other.write_all(b"theirs").unwrap();
        let own = folder.path().join(format!("run-pid{}.json", std::process::id()));
        assert_eq!(claim(&path, None).unwrap().instead, Some(own));
        assert_eq!(std::fs::read(path).unwrap(), b"theirs");
    }
}

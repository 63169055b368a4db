//! Gives each profiler a file of its own, although processes inherit one path.
//!
//! The first to come gets the path, and replaces what an earlier run left there. Another process
//! puts its id into the name, and a later profiler of one process its number.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::platform::files::regular_file;
use crate::platform::sync::lock;

pub(super) struct Claim {
    pub file: File,
    /// Whether it is a pipe or a device, to which one can only append.
    pub is_stream: bool,
    /// The file's path, where another process has the one that was asked for.
    pub instead: Option<PathBuf>,
}

/// What this process has made of a path.
struct Used {
    path: PathBuf,
    profilers: u32,
    /// Keeps the lock for as long as the process may start children that inherit the path.
    _held: Option<File>,
}

/// `variable` is the one that gave the path, if one did.
pub(super) fn claim(path: &Path, variable: Option<&str>) -> io::Result<Claim> {
    static USED: Mutex<BTreeMap<PathBuf, Used>> = Mutex::new(BTreeMap::new());
    if regular_file(path).is_none() {
        let file = File::options().append(true).open(path)?;
        return Ok(Claim { file, is_stream: true, instead: None });
    }
    let mut used = lock(&USED);
    let wanted = used.get_mut(path).map_or(path.into(), |used| {
        used.profilers += 1;
        suffixed(&used.path, used.profilers)
    });
    let is_ours = !variable.is_some_and(|variable| is_of_this_run(&wanted, variable));
    let (file, instead) = match is_ours.then(|| take_over(&wanted)).transpose()?.flatten() {
        Some(file) => (file, None),
        None => beside(&wanted).map(|(file, path)| (file, Some(path)))?,
    };
    used.entry(path.into()).or_insert_with(|| Used {
        path: instead.clone().unwrap_or(wanted),
        profilers: 1,
        _held: variable.and_then(|_| file.try_clone().ok()),
    });
    Ok(Claim { file, is_stream: false, instead })
}

/// Empties the file and locks it. `None` if another process holds it.
fn take_over(path: &Path) -> io::Result<Option<File>> {
    let mut options = File::options();
    options.write(true).create(true).truncate(false);
    // A lock on Windows would keep readers out too. There the file is shared with all but writers.
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 0b101);
    const SHARING_VIOLATION: Option<i32> = Some(32);
    let file = match options.open(path) {
        Err(error) if cfg!(windows) && error.raw_os_error() == SHARING_VIOLATION => {
            return Ok(None);
        }
        opened => opened?,
    };
    // A file system that has no locks still takes the file.
    if !cfg!(windows) && matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
        return Ok(None);
    }
    file.set_len(0).map(|()| Some(file))
}

/// A new file that is named for this process. In containers, two may have the same id.
fn beside(path: &Path) -> io::Result<(File, PathBuf)> {
    let own = suffixed(path, format!("pid{}", std::process::id()));
    let (mut path, mut number) = (own.clone(), 1);
    loop {
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            created => return Ok((created?, path)),
        }
        path = suffixed(&own, number);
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

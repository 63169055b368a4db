//! Replacing a whole file, so that no failure, kill or second writer can spoil the old one.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// Replaces the file at `path` with what `write` writes. A reader sees the old file or all of the
/// new one, which keeps the old one's permissions. An error names the file.
///
/// A link stays, and the file that it points to is replaced. A pipe or device is written directly.
pub(crate) fn replace(path: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    match regular_file(path) {
        Some(target) => write_and_rename(&target, write),
        None => File::options().append(true).open(path).and_then(|stream| write(&stream)),
    }
    .map_err(|error| cannot_write(path, &error))
}

/// As [`replace`], for text, and creates the folders above the file.
#[allow(dead_code, reason = "only some features use it")]
pub(crate) fn save_text(path: &Path, text: &str) -> io::Result<()> {
    save(path, |mut file| file.write_all(text.as_bytes()))
}

/// Like [`replace`], but makes the file's folder first.
#[allow(dead_code, reason = "only some features save files this way")]
pub(crate) fn save(path: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all).map_err(|error| cannot_write(path, &error))?;
    replace(path, write)
}

fn cannot_write(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))
}

/// Where the links from `path` end, unless that is something that renaming must not replace.
pub(crate) fn regular_file(path: &Path) -> Option<PathBuf> {
    const MAX_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        // `/dev/stdout` is a stream even where the shell has sent it to a file.
        if path.starts_with("/dev/fd") || path.starts_with("/proc") {
            return None;
        }
        match fs::read_link(&path) {
            Ok(target) => path = path.with_file_name("").join(target),
            Err(_) if fs::metadata(&path).is_ok_and(|metadata| !metadata.is_file()) => return None,
            Err(_) => return Some(path),
        }
    }
    None
}

/// A name that is free in the folder of `path`.
pub(crate) fn temporary_beside(path: &Path) -> PathBuf {
    // Random, since processes in different containers can have the same id.
    path.with_file_name(format!(".gpu-profile-{:016x}.tmp", RandomState::new().hash_one(())))
}

fn write_and_rename(target: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    // Opening it for writing keeps a read-only file from being replaced.
    let permissions = match File::options().write(true).open(target) {
        Ok(old) => Some(old.metadata()?.permissions()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let temporary = temporary_beside(target);
    let file = File::create_new(&temporary)?;
    let written = permissions
        .map_or(Ok(()), |permissions| file.set_permissions(permissions))
        .and_then(|()| write(&file))
        .and_then(|()| file.sync_all());
    drop(file);
    written
        .and_then(|()| fs::rename(&temporary, target))
        .inspect_err(|_| drop(fs::remove_file(&temporary)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(path: &Path) -> String {
        fs::read_to_string(path).unwrap()
    }

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/run.json");
        save_text(&path, "old").unwrap();
        let error = replace(&path, |mut file| {
            file.write_all(b"half")?;
            Err(io::ErrorKind::StorageFull.into())
        })
        .unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::StorageFull);
        assert!(error.to_string().contains("run.json"), "{error}");
        assert_eq!(read(&path), "old");
        assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    }

    #[test]
    fn of_two_writers_at_once_the_last_to_finish_wins_whole() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.json");
        replace(&path, |mut file| {
            file.write_all(b"first ")?;
            save_text(&path, "the other writer's longer text")?;
            assert_eq!(read(&path), "the other writer's longer text");
            file.write_all(b"writer")
        })
        .unwrap();
        assert_eq!(read(&path), "first writer");
    }

    #[cfg(unix)]
    #[test]
    fn links_and_permissions_stay() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let folder = tempfile::tempdir().unwrap();
        let [link, file] = ["link", "file"].map(|name| folder.path().join(name));
        symlink("file", &link).unwrap();
        save_text(&link, "through a dangling link").unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
        save_text(&link, "again").unwrap();
        assert!(link.is_symlink());
        assert_eq!(read(&file), "again");
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
    }

    #[cfg(unix)]
    #[test]
    fn a_descriptor_is_written_directly_whether_it_is_a_pipe_or_a_file() {
        use std::os::fd::AsRawFd;
        let save = |descriptor: i32| {
            let path = PathBuf::from(format!("/dev/fd/{descriptor}"));
            replace(&path, |mut file| file.write_all(b"report")).unwrap();
        };
        let (reader, writer) = io::pipe().unwrap();
        save(writer.as_raw_fd());
        drop(writer);
        assert_eq!(io::read_to_string(reader).unwrap(), "report");

        let mut log = tempfile::NamedTempFile::new().unwrap();
        log.write_all(b"earlier output, ").unwrap();
        save(log.as_raw_fd());
        assert_eq!(read(log.path()), "earlier output, report");
    }
}

//! The baseline file: versioned JSON, replaced atomically and changed under a lock.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::baseline::{Baseline, Benchmark, VERSION};
use super::coverage::Coverage;
use super::error::Error;
use crate::platform::files;

const FORMAT: &str = "gpu-profile-baseline";
const MAX_BYTES: u64 = 1 << 30;
/// A longer file is read on only if this much of it looks like a baseline.
const HEAD_BYTES: u64 = 1 << 16;

#[derive(Serialize, Deserialize)]
struct Contents<'a> {
    format: Cow<'a, str>,
    version: u64,
    #[serde(default)]
    coverage: Cow<'a, Coverage>,
    benchmarks: Cow<'a, [Benchmark]>,
}

/// Read first and alone, because the rest of a newer file may have any shape.
#[derive(Deserialize)]
struct Header {
    format: Option<String>,
    version: Option<u64>,
}

impl Baseline {
    /// Reads a baseline of up to 1 GiB from a file or a pipe. Line endings, a byte-order mark and
    /// UTF-16 make no difference.
    ///
    /// # Errors
    /// When the file cannot be read, is damaged or too large, or has a newer format.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let file = File::open(path).map_err(Error::cannot("read", path))?;
        if file.metadata().is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
            return Err(Error::TooLarge { path: path.to_owned(), limit: MAX_BYTES });
        }
        Self::read(file, path, MAX_BYTES)
    }

    /// `path` is for messages.
    pub(crate) fn read(input: impl Read, path: &Path, limit: u64) -> Result<Self, Error> {
        let damaged = |problem| Error::Corrupt { path: path.to_owned(), problem };
        let foreign = || damaged(format!("it does not have \"format\": \"{FORMAT}\""));
        let decode = |bytes| encoding_rs::UTF_8.decode(bytes);
        let (mut input, mut head) = (input.take(limit.saturating_add(1)), Vec::new());
        (&mut input)
            .take(HEAD_BYTES)
            .read_to_end(&mut head)
            .map_err(Error::cannot("read", path))?;
        // A tool that sorts the keys puts the benchmarks before the format.
        let start = decode(&head).0;
        let promising = start.contains(FORMAT) || start.contains("\"benchmarks\"");
        if head.len() as u64 == HEAD_BYTES && !promising {
            return Err(foreign());
        }
        let mut bytes = head.clone();
        input.read_to_end(&mut bytes).map_err(Error::cannot("read", path))?;
        if bytes.len() as u64 > limit {
            return Err(Error::TooLarge { path: path.to_owned(), limit });
        }

        let (text, encoding, malformed) = decode(&bytes);
        let header: Header =
            serde_json::from_str(&text).map_err(|error| damaged(diagnose(&text, &error)))?;
        if header.format.as_deref() != Some(FORMAT) {
            return Err(foreign());
        }
        if malformed {
            return Err(damaged(format!("it is not {} text", encoding.name())));
        }
        match header.version {
            Some(1..=VERSION) => {}
            None | Some(0) => return Err(damaged("it has no format version".into())),
            Some(version) => return Err(Error::UnknownVersion { path: path.to_owned(), version }),
        }
        let Contents { benchmarks, coverage, .. } =
            serde_json::from_str(&text).map_err(|error| damaged(error.to_string()))?;
        let baseline = Self { benchmarks: benchmarks.into(), coverage: coverage.into_owned() };
        baseline.validate().map_err(damaged)?;
        Ok(baseline)
    }

    /// Like [`load`](Self::load), but `None` where there is no such file.
    pub(crate) fn load_if_present(path: &Path) -> Result<Option<Self>, Error> {
        match Self::load(path) {
            Err(Error::Io { source, .. }) if source.kind() == io::ErrorKind::NotFound => Ok(None),
            other => other.map(Some),
        }
    }

    /// Writes a baseline file, and the folders above it. A reader sees the old file or the whole
    /// new one.
    ///
    /// # Errors
    /// When the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let contents = Contents {
            format: FORMAT.into(),
            version: VERSION,
            coverage: Cow::Borrowed(&self.coverage),
            benchmarks: self.benchmarks.as_slice().into(),
        };
        save_text(path.as_ref(), &to_json(&contents))
    }

    /// Changes the baseline at `path`, which may be new, while every other process waits its turn.
    pub(crate) fn update(path: &Path, change: impl FnOnce(&mut Self)) -> Result<(), Error> {
        let (mut held, mut _lock) = (Self::default(), None);
        if let Some(file) = files::regular_file(path) {
            _lock = Some(Lock::beside(&file).map_err(Error::cannot("lock", path))?);
            held = Self::load_if_present(path)?.unwrap_or_default();
        }
        change(&mut held);
        held.save(path)
    }
}

/// A lock on a file of its own, since the baseline's file is replaced. It ends with its process.
struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    #[cfg_attr(not(unix), allow(clippy::never_loop))]
    fn beside(baseline: &Path) -> io::Result<Self> {
        let mut path = baseline.as_os_str().to_owned();
        path.push(".lock");
        baseline.parent().map_or(Ok(()), fs::create_dir_all)?;
        loop {
            let file = File::options().append(true).read(true).create(true).open(&path)?;
            file.lock()?;
            // The holder before us has removed this one.
            #[cfg(unix)]
            if std::os::unix::fs::MetadataExt::nlink(&file.metadata()?) == 0 {
                continue;
            }
            return Ok(Self { path: path.into(), _file: file });
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Elsewhere a process that waits for it could not tell that it is gone.
        if cfg!(unix) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Indented JSON that diffs well in a committed file. A list of numbers takes one line, and so do
/// the counts of one line of a shader.
fn to_json(value: &impl Serialize) -> String {
    let pretty = serde_json::to_string_pretty(value).expect("every key is a string");
    let mut text = String::new();
    let (mut in_numbers, mut in_counts) = (false, false);
    for line in pretty.lines() {
        let bare = line.trim_start();
        let number = bare.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == 'n');
        in_counts |= bare.starts_with("\"line\"") && text.ends_with("{\n");
        if number || in_numbers || in_counts {
            text.pop();
            text += bare;
        } else {
            text += line;
        }
        text.push('\n');
        in_numbers = number;
        in_counts &= !bare.starts_with('}');
    }
    text
}

pub(crate) fn save_text(path: &Path, text: &str) -> Result<(), Error> {
    files::save_text(path, text).map_err(|source| Error::Io { path: path.to_owned(), source })
}

fn diagnose(text: &str, error: &serde_json::Error) -> String {
    if text.trim().is_empty() {
        "it is empty".into()
    } else if text.contains('\0') {
        "it is binary, or UTF-16 with no byte-order mark".into()
    } else if text.starts_with("version https://git-lfs") {
        "it is a Git LFS pointer, which `git lfs pull` replaces with the file".into()
    } else if text.lines().any(|line| line.starts_with("<<<<<<<")) {
        "it holds an unresolved merge conflict".into()
    } else if error.is_eof() {
        format!("it is truncated at line {}", error.line())
    } else {
        error.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn updates_at_once_lose_nothing_and_leave_no_lock() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("new/main.json");
        std::thread::scope(|scope| {
            for number in 0..16 {
                let new = Benchmark::not_measured(&number.to_string(), String::new());
                scope.spawn(|| Baseline::update(path, |held| held.benchmarks.push(new)).unwrap());
            }
        });
        assert_eq!(Baseline::load(path).unwrap().benchmarks().len(), 16);
        let files = fs::read_dir(folder.path().join("new")).unwrap().count();
        assert_eq!(files, if cfg!(unix) { 1 } else { 2 });
    }

    #[test]
    fn an_endless_input_is_refused_at_its_start_or_at_the_limit() {
        let mut other = io::repeat(b' ').take(u64::MAX);
        let error = Baseline::read(&mut other, Path::new("pipe"), MAX_BYTES).unwrap_err();
        assert!(matches!(error, Error::Corrupt { .. }), "{error}");
        assert_eq!(u64::MAX - other.limit(), HEAD_BYTES);

        let endless = b"{\"benchmarks\": [".chain(io::repeat(b' '));
        let error = Baseline::read(endless, Path::new("pipe"), 200_000).unwrap_err();
        assert!(error.to_string().starts_with("pipe is larger than 200 kB"), "{error}");
    }
}

//! The baseline file: versioned JSON, written atomically.

use std::borrow::Cow;
use std::fs;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Error;
use super::baseline::{Baseline, Benchmark};

const FORMAT: &str = "gpu-profile-baseline";
pub(crate) const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Contents<'a> {
    format: Cow<'a, str>,
    version: u64,
    benchmarks: Cow<'a, [Benchmark]>,
}

/// Read first and alone, because the rest of a newer file may have any shape.
#[derive(Deserialize)]
struct Header {
    format: Option<String>,
    version: Option<u64>,
}

impl Baseline {
    /// Reads a baseline file. Line endings, a byte-order mark and UTF-16 make no difference.
    ///
    /// # Errors
    /// When the file cannot be read, is damaged, or has a newer format.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let damaged = |problem| Error::Corrupt { path: path.to_owned(), problem };
        let bytes = fs::read(path).map_err(Error::io(path))?;
        let text = decode(&bytes).map_err(damaged)?;
        let header: Header =
            serde_json::from_str(&text).map_err(|error| damaged(diagnose(&text, &error)))?;
        if header.format.as_deref() != Some(FORMAT) {
            return Err(damaged(format!("it does not have \"format\": \"{FORMAT}\"")));
        }
        match header.version {
            Some(VERSION) => {}
            None | Some(0) => return Err(damaged("it has no format version".into())),
            Some(version) => return Err(Error::UnknownVersion { path: path.to_owned(), version }),
        }
        let contents: Contents<'_> =
            serde_json::from_str(&text).map_err(|error| damaged(error.to_string()))?;
        let baseline = Self { benchmarks: contents.benchmarks.into_owned() };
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
            benchmarks: self.benchmarks.as_slice().into(),
        };
        write_atomically(path.as_ref(), &to_json(&contents))
    }
}

/// Indented JSON with each list of numbers on one line, so that a committed file diffs well.
fn to_json(value: &impl Serialize) -> String {
    let pretty = serde_json::to_string_pretty(value).expect("every key is a string");
    let mut text = String::new();
    let mut in_numbers = false;
    for line in pretty.lines() {
        let bare = line.trim_start();
        let number = bare.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == 'n');
        if number || in_numbers {
            text.pop();
            text += bare;
        } else {
            text += line;
        }
        text.push('\n');
        in_numbers = number;
    }
    text
}

pub(crate) fn write_atomically(path: &Path, text: &str) -> Result<(), Error> {
    crate::platform::files::save_text(path, text).map_err(Error::io(path))
}

/// The text of a file. Windows editors add a byte-order mark, and PowerShell's `>` writes UTF-16.
fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = bytes.chunks_exact(2).map(|pair| unit([pair[0], pair[1]])).collect();
        String::from_utf16(&units).map(Cow::Owned).map_err(|_| "it is not valid UTF-16".to_owned())
    };
    match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => {
            std::str::from_utf8(rest).map(Cow::Borrowed).map_err(|error| match error.error_len() {
                None => "it is truncated".to_owned(),
                Some(_) => format!("it is not UTF-8 text (byte {})", error.valid_up_to()),
            })
        }
    }
}

fn diagnose(text: &str, error: &serde_json::Error) -> String {
    if text.trim().is_empty() {
        "it is empty".into()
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

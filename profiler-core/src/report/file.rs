//! Writing a report to a path.

use std::fs::File;
use std::io;
use std::path::Path;

/// Creates the file and hands it to `write`. An error names the file.
pub(crate) fn write(path: &Path, write: impl FnOnce(File) -> io::Result<()>) -> io::Result<()> {
    File::create(path).and_then(write).map_err(|error| {
        io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))
    })
}

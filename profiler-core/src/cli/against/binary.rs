//! A bench binary that takes orders.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::cli::failure::Failure;
use crate::regression::remote::protocol::{COUNTING_MARKER, MARKER};

pub(super) struct Binary {
    pub path: PathBuf,
    /// Its package's folder, where cargo would run it.
    pub folder: Option<PathBuf>,
}

impl Binary {
    pub fn given(path: &Path) -> Result<Self, Failure> {
        let shown = path.display();
        let path = dunce::canonicalize(path).map_err(|error| format!("{shown}: {error}"))?;
        if !takes_orders(&path).map_err(|error| format!("{shown}: {error}"))? {
            return Err(format!(
                "{shown} is not a bench binary made with `gpu_profile::bench_main!` of a matching \
                 release; `cargo bench --no-run` prints the paths of yours"
            )
            .into());
        }
        Ok(Self { path, folder: None })
    }

    /// Whether it comes from a release that has counting runs.
    pub fn can_count(&self) -> std::io::Result<bool> {
        holds(&self.path, COUNTING_MARKER)
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        if let Some(folder) = &self.folder {
            command.current_dir(folder).env("CARGO_MANIFEST_DIR", folder);
        }
        command
    }
}

/// Looks rather than asks, because any other bench binary would answer by running its benchmarks.
pub(super) fn takes_orders(path: &Path) -> std::io::Result<bool> {
    holds(path, MARKER)
}

fn holds(path: &Path, marker: &str) -> std::io::Result<bool> {
    Ok(fs::read(path)?.windows(marker.len()).any(|window| window == marker.as_bytes()))
}

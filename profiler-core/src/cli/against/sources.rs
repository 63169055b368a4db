//! Checks which files the revision was really built from, by the lists that rustc writes.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::checkout::Checkout;

/// What went into the revision's build from elsewhere than the revision.
#[derive(Default)]
pub(super) struct Shared {
    /// Packages and files outside the repository, of which git has no old version.
    outside: BTreeSet<PathBuf>,
    /// Files of the working tree that are not as the revision has them.
    new_code: BTreeSet<PathBuf>,
}

impl Shared {
    /// Looks at one crate of the package in the folder `package`. `outputs` are what rustc made of
    /// it, in `build`; `root` is the folder that rustc ran in.
    pub fn inspect(
        &mut self,
        checkout: &Checkout,
        package: &Path,
        outputs: &[PathBuf],
        root: &Path,
        build: &Path,
    ) {
        let real = |path: &Path| dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let (package, build) = (real(package), real(build));
        let lists = outputs.iter().flat_map(|output| dependency_lists(output));
        let text: String = lists.filter_map(|list| fs::read_to_string(list).ok()).collect();
        for file in listed_files(&text).map(|file| real(&root.join(file))) {
            if file.starts_with(&checkout.copy) || file.starts_with(&build) {
                continue;
            }
            match checkout.counterpart(&file) {
                Ok(old) if fs::read(&old).ok() == fs::read(&file).ok() => false,
                Ok(old) if old.exists() => self.new_code.insert(file),
                _ if file.starts_with(&package) => self.outside.insert(package.clone()),
                _ => self.outside.insert(file),
            };
        }
    }

    pub fn warning(&self) -> Option<String> {
        let shared = name(&self.outside)?;
        Some(format!(
            "both sides were built with today's {shared}, which the revision does not hold, so a change there cannot show"
        ))
    }

    pub fn obstacle(&self) -> Option<String> {
        let files = name(&self.new_code)?;
        Some(format!(
            "the revision was built with the working tree's {files}, so both sides have the new code; use a relative path"
        ))
    }
}

fn name(paths: &BTreeSet<PathBuf>) -> Option<String> {
    const MOST: usize = 5;
    let mut names: Vec<_> =
        paths.iter().take(MOST).map(|path| path.display().to_string()).collect();
    names.extend((paths.len() > MOST).then(|| format!("and {} more", paths.len() - MOST)));
    (!names.is_empty()).then(|| names.join(", "))
}

/// Where rustc may have listed the sources of `output`: `NAME-HASH.d` for `libNAME-HASH.rlib`, and
/// likewise for a build script, of which cargo names a link without the hash.
fn dependency_lists(output: &Path) -> Vec<PathBuf> {
    let stem = output.file_stem().unwrap_or_default().to_string_lossy();
    if stem.starts_with("build-script-") {
        let files = output.parent().and_then(|folder| fs::read_dir(folder).ok());
        let files = files.into_iter().flatten().flatten().map(|entry| entry.path());
        return files.filter(|file| file.extension().is_some_and(|end| end == "d")).collect();
    }
    let names = [Some(&*stem), stem.strip_prefix("lib")].into_iter().flatten();
    names.map(|name| output.with_file_name(format!("{name}.d"))).collect()
}

/// Each source has a line of its own, as a Makefile rule with nothing after the colon.
fn listed_files(list: &str) -> impl Iterator<Item = String> {
    let rules = list.lines().filter(|line| !line.starts_with('#'));
    rules.filter_map(|line| Some(line.strip_suffix(':')?.replace("\\ ", " ")))
}

//! The call tree of a benchmark, with one series for each place in it.

use std::collections::HashMap;

use super::labels::without_hash;
use super::series::{Location, RowKind, Series};
use crate::timeline::SpanKind;
use crate::timeline::data::{Path, PathRef};
use crate::timeline::names::Identity;

/// Names that are computed for each call would otherwise make a series for each call.
const MAX_SERIES: usize = 1000;

/// The place of the whole benchmark.
pub(super) const WHOLE: usize = 0;

pub(super) struct Places {
    /// The whole benchmark comes first, and each other series comes after its parent.
    pub series: Vec<Series>,
    /// The place of each child, by its parent's place and its own identity.
    children: HashMap<(usize, Identity), usize>,
    overflowed: bool,
}

/// Where the function stands, if `path` ends in one.
pub(super) fn location(path: &Path) -> Option<Location> {
    let site = (path.kind == SpanKind::Function).then_some(&path.site)?;
    Some(Location { file: site.file().to_owned(), line: site.line() })
}

impl Places {
    /// `location` is that of a benchmark that is itself a function.
    pub fn new(location: Option<Location>) -> Self {
        let whole = Series { location, ..Series::new(RowKind::Benchmark, "", None) };
        Self { series: vec![whole], children: HashMap::new(), overflowed: false }
    }

    /// The place beneath `parent` for the last step of `path`. `None` once the tree is full.
    pub fn child(&mut self, parent: usize, path: &PathRef) -> Option<usize> {
        let path = with_stable_name(path);
        let key = (parent, Identity(path.clone()));
        if let Some(&known) = self.children.get(&key) {
            return Some(known);
        }
        if self.series.len() >= MAX_SERIES {
            self.overflowed = true;
            return None;
        }
        self.children.insert(key, self.series.len());
        self.series.push(Series {
            variant: path.generics.to_string(),
            shader: (path.key != 0).then(|| format!("{:016x}", path.key)),
            location: location(&path).or_else(|| self.series[parent].location.clone()),
            ..Series::new(path.kind.into(), &path.name, Some(parent))
        });
        Some(self.series.len() - 1)
    }

    /// The series. A function gets its module's name where a namesake from another module is beside it.
    pub fn finish(mut self) -> Vec<Series> {
        let mut namesakes: HashMap<_, Vec<_>> = HashMap::new();
        for ((parent, Identity(path)), &place) in &self.children {
            if path.kind == SpanKind::Function {
                namesakes
                    .entry((parent, &path.name))
                    .or_default()
                    .push((place, path.site.module()));
            }
        }
        let ambiguous = namesakes.values().filter(|all| all.iter().any(|one| one.1 != all[0].1));
        for &(place, module) in ambiguous.flatten() {
            self.series[place].name.insert_str(0, &format!("{module}::"));
        }
        if self.overflowed {
            self.series[WHOLE].partial.get_or_insert(format!(
                "only the first {MAX_SERIES} functions, passes and kernels have a row; use fewer names"
            ));
        }
        self.series
    }
}

/// The last step of `path`, without the hash that a generated label ends in.
fn with_stable_name(path: &PathRef) -> PathRef {
    let name = without_hash(&path.name);
    if path.kind == SpanKind::Function || name == &*path.name {
        return path.clone();
    }
    PathRef::new(Path {
        parent: None,
        kind: path.kind,
        name: name.into(),
        generics: path.generics.clone(),
        key: path.key,
        site: path.site.clone(),
    })
}

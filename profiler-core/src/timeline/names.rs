//! Telling apart functions or pipelines of one name, such as `bloom::encode` and `ssao::encode`.

use std::hash::{Hash, Hasher};

use super::data::{PathRef, SpanKind, with_ancestors};
use super::order::sort_by;
use crate::platform::collections::Map;

/// How many functions and pipelines a stream remembers, to tell them from namesakes that come later.
const KEPT: usize = 1024;

/// A path that compares and hashes by the [identity](super::data::Path::identity) of its last step.
#[derive(Clone, Debug)]
pub(crate) struct Identity(pub PathRef);

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        self.0.identity() == other.0.identity()
    }
}

impl Eq for Identity {}

impl Hash for Identity {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.identity().hash(state);
    }
}

/// The names that reports show. A name grows only as far as it must to differ from its namesakes:
/// a function's by its module, generic arguments and line, and a pipeline's by constants or a number.
#[derive(Clone, Debug, Default)]
pub(crate) struct Names {
    /// Each function and pipeline in the order in which it first came, with its longer name if any.
    known: Vec<(PathRef, Option<String>)>,
    index: Map<Identity, usize>,
    has_namesakes: bool,
}

impl Names {
    /// For a report on these paths and their ancestors.
    pub fn new<'a>(paths: impl Iterator<Item = &'a PathRef>) -> Self {
        let mut names = Self::default();
        names.learn(paths);
        names
    }

    /// Takes in the next paths of a stream, so that each is told from its namesakes so far.
    pub fn learn<'a>(&mut self, paths: impl Iterator<Item = &'a PathRef>) {
        self.learn_distinct(&with_ancestors(paths));
    }

    fn learn_distinct(&mut self, paths: &[&PathRef]) {
        let is_named =
            |path: &&&PathRef| path.kind == SpanKind::Function || path.kind.is_pipeline();
        let paths = paths.iter().filter(is_named).map(|&path| Identity(path.clone()));
        if paths.clone().all(|path| self.index.contains_key(&path)) {
            return;
        }
        self.known.truncate(KEPT);
        self.index.retain(|_, &mut at| at < KEPT);
        for identity in paths {
            let path = identity.0.clone();
            if *self.index.entry(identity).or_insert(self.known.len()) == self.known.len() {
                self.known.push((path, None));
            }
        }
        self.lengthen();
    }

    fn lengthen(&mut self) {
        let mut all: Vec<_> = self.known.iter().map(|known| known.0.clone()).collect();
        // Modules compare from their ends, so that those hardest to tell apart are neighbours.
        // The sort is stable, so pipelines stay in the order in which they came.
        sort_by(&mut all, &|a, b| {
            let order = (a.kind, &a.name).cmp(&(b.kind, &b.name));
            if order.is_ne() || a.kind.is_pipeline() {
                return order;
            }
            segments(a).cmp(segments(b)).then_with(|| a.site.cmp(&b.site))
        });
        self.known.iter_mut().for_each(|known| known.1 = None);
        self.has_namesakes = false;
        for namesakes in all.chunk_by(|a, b| (a.kind, &a.name) == (b.kind, &b.name)) {
            let names = match namesakes {
                [_] => continue,
                [first, ..] if first.kind.is_pipeline() => pipelines_apart(namesakes),
                _ => functions_apart(namesakes),
            };
            self.has_namesakes = true;
            for (path, name) in namesakes.iter().zip(names) {
                self.known[self.index[&Identity(path.clone())]].1 = Some(name);
            }
        }
    }

    /// The name to show for the last step of `path`.
    pub fn of<'a>(&'a self, path: &'a PathRef) -> &'a str {
        let known = self.has_namesakes.then(|| self.index.get(&Identity(path.clone()))).flatten();
        known.and_then(|&at| self.known[at].1.as_deref()).unwrap_or(&path.name)
    }

    /// The names to show from the top-level call down to `path`.
    pub fn along<'a>(&'a self, path: &'a PathRef) -> Vec<&'a str> {
        let mut names: Vec<_> = path.upwards().map(|path| self.of(path)).collect();
        names.reverse();
        names
    }
}

/// Adds the constants that not all `namesakes` share, and a number where that is not enough.
fn pipelines_apart(namesakes: &[PathRef]) -> Vec<String> {
    fn constants(path: &PathRef) -> impl Iterator<Item = &str> {
        path.generics.split(", ").filter(|constant| !constant.is_empty())
    }
    let mut users = Map::<&str, usize>::default();
    namesakes.iter().flat_map(constants).for_each(|text| *users.entry(text).or_default() += 1);
    let names = namesakes.iter().map(|path| {
        let own: Vec<_> = constants(path).filter(|text| users[text] < namesakes.len()).collect();
        if own.is_empty() {
            path.name.to_string()
        } else {
            format!("{} ({})", path.name, own.join(", "))
        }
    });
    let names: Vec<_> = names.collect();
    let mut all = Map::<&str, usize>::default();
    names.iter().for_each(|name| *all.entry(name).or_default() += 1);
    let mut seen = Map::<&str, usize>::default();
    let numbered = names.iter().map(|name| {
        let number = seen.entry(name).or_default();
        *number += 1;
        if all[&**name] > 1 { format!("{name} #{number}") } else { name.clone() }
    });
    numbered.collect()
}

/// The parts of a function's module path, the innermost first.
fn segments(path: &PathRef) -> impl Iterator<Item = &str> {
    path.site.module().rsplit("::")
}

fn functions_apart(namesakes: &[PathRef]) -> Vec<String> {
    let modules: Vec<_> = namesakes.chunk_by(|a, b| a.site.module() == b.site.module()).collect();
    let mut names = Vec::new();
    for (index, in_module) in modules.iter().enumerate() {
        let own = &in_module[0];
        let neighbours =
            [index.wrapping_sub(1), index + 1].into_iter().filter_map(|at| modules.get(at));
        let common = |other: &&[PathRef]| {
            segments(own).zip(segments(&other[0])).take_while(|(a, b)| a == b).count()
        };
        let needed = neighbours.map(common).max().map_or(0, |common| common + 1);
        let module = segments(own)
            .take(needed)
            .fold(String::new(), |inner, outer| format!("{outer}::{inner}"));
        for instances in in_module.chunk_by(|a, b| a.site == b.site) {
            names.extend(instances.iter().map(|path| {
                let mut name = format!("{module}{}", path.name);
                if instances.len() > 1 && !path.generics.is_empty() {
                    name += &format!("::{}", path.generics);
                }
                if instances.len() < in_module.len() {
                    name += &format!(" (line {})", path.site.line());
                }
                name
            }));
        }
    }
    names
}

//! Telling apart functions of one name, such as `bloom::encode` and `ssao::encode`.

use std::collections::{HashMap, HashSet};
use std::hash::{Hash, Hasher};

use foldhash::fast::RandomState;

use super::data::{PathRef, SpanKind, with_ancestors};
use super::site::Site;

/// How many functions a stream remembers, to tell them from namesakes that come later.
const FUNCTIONS_KEPT: usize = 1024;

/// What ran at the last step of a path, whoever called it. Only a function's site is part of that.
#[derive(Clone, Debug)]
pub(crate) struct Identity(pub PathRef);

impl Identity {
    fn key(&self) -> (SpanKind, &str, &str, Option<&Site>) {
        let path = &*self.0;
        (
            path.kind,
            &path.name,
            &path.generics,
            (path.kind == SpanKind::Function).then_some(&path.site),
        )
    }
}

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Identity {}

impl Hash for Identity {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let (_, name, generics, site) = self.key();
        (name, generics, site.map(Site::line)).hash(state);
    }
}

/// The names that reports show. A function gets as much of its module, its generic arguments and
/// its line as it takes to differ from its namesakes, and nothing if it has none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Names {
    functions: Vec<PathRef>,
    longer: HashMap<Identity, String, RandomState>,
}

impl Names {
    /// For a report on these paths and their ancestors.
    pub fn new<'a>(paths: impl IntoIterator<Item = &'a PathRef>) -> Self {
        let all = with_ancestors(paths).into_iter().filter(|path| path.kind == SpanKind::Function);
        let distinct: HashSet<_, RandomState> = all.cloned().map(Identity).collect();
        let mut functions: Vec<_> = distinct.into_iter().map(|identity| identity.0).collect();
        // From their ends, so that the modules that are hardest to tell apart are neighbours.
        functions.sort_unstable_by(|a, b| {
            let modules = || segments(a).cmp(segments(b));
            a.name.cmp(&b.name).then_with(modules).then_with(|| a.site.cmp(&b.site))
        });
        let mut longer = HashMap::default();
        for namesakes in functions.chunk_by(|a, b| a.name == b.name).filter(|all| all.len() > 1) {
            longer.extend(namesakes.iter().cloned().map(Identity).zip(tell_apart(namesakes)));
        }
        Self { functions, longer }
    }

    /// Takes in the next paths of a stream, so that a function is told from its namesakes so far.
    pub fn learn<'a>(&mut self, paths: impl Iterator<Item = &'a PathRef>) {
        let mut paths = paths.peekable();
        if paths.peek().is_some() {
            let known = self.functions.iter().take(FUNCTIONS_KEPT);
            *self = Self::new(known.chain(paths.map(|path| -> &PathRef { path })));
        }
    }

    /// The name to show for the last step of `path`.
    pub fn of<'a>(&'a self, path: &'a PathRef) -> &'a str {
        if self.longer.is_empty() {
            return &path.name;
        }
        self.longer.get(&Identity(path.clone())).map_or(&path.name, |name| name)
    }

    /// The names to show from the top-level call down to `path`.
    pub fn along<'a>(&'a self, path: &'a PathRef) -> Vec<&'a str> {
        let paths = std::iter::successors(Some(path), |path| path.parent.as_ref());
        let mut names: Vec<_> = paths.map(|path| self.of(path)).collect();
        names.reverse();
        names
    }
}

/// The parts of a function's module path, the innermost first.
fn segments(path: &PathRef) -> impl Iterator<Item = &str> {
    path.site.module().rsplit("::")
}

fn tell_apart(namesakes: &[PathRef]) -> Vec<String> {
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

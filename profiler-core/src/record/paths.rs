//! Finds the shared [`Path`] of a call or pass without allocating.

use std::hash::{BuildHasherDefault, Hasher};
use std::sync::Mutex;

use super::filter::{Filter, Verdict};
use super::{WordHasher, WordMap};
use crate::SpanKind;
use crate::host::lock;
use crate::registry::Callsite;
use crate::timeline::data::{Path, PathRef};

/// The cache starts again at this size, so labels that are always new cannot fill memory.
const CAPACITY: usize = 16_384;
const RECENT: usize = 128;

/// A process's first paths, by the hashes of their keys. They are never freed, so they are few and short.
type Lasting = Mutex<WordMap<(Identity, &'static Path)>>;
static LASTING: Lasting = Mutex::new(WordMap::with_hasher(BuildHasherDefault::new()));
const MAX_LASTING: usize = 2048;
const MAX_LASTING_NAME: usize = 128;

/// What a path is made from.
#[derive(Clone, Copy)]
pub(crate) struct Key<'a> {
    pub parent: Option<&'a PathRef>,
    pub kind: SpanKind,
    pub site: &'static Callsite,
    /// Empty for the site's own name.
    pub name: &'a str,
}

#[derive(Clone)]
pub(crate) struct Known {
    pub path: PathRef,
    pub verdict: Verdict,
    identity: Identity,
}

/// A key's parent, kind and site, and the length of its name. The path keeps the parent's address taken.
type Identity = [usize; 3];

pub(crate) struct Paths {
    /// In front of the map, and indexed without reading the name.
    recent: Vec<Option<Known>>,
    all: WordMap<Known>,
    lasting: &'static Lasting,
    made: usize,
}

impl Default for Paths {
    fn default() -> Self {
        Self { recent: Vec::new(), all: WordMap::default(), lasting: &LASTING, made: 0 }
    }
}

impl Key<'_> {
    #[inline(always)]
    fn identity(&self) -> Identity {
        let parent = self.parent.map_or(0, PathRef::address);
        [parent | self.kind as usize, std::ptr::from_ref(self.site).addr(), self.name.len()]
    }

    #[inline(always)]
    fn is(&self, [x, y, z]: Identity, path: &Path) -> bool {
        let [a, b, c] = self.identity();
        (a ^ x) | (b ^ y) | (c ^ z) == 0 && (self.name.is_empty() || *path.name == *self.name)
    }

    fn make(&self) -> Path {
        let site = self.site.site();
        let name = if self.name.is_empty() { site.name() } else { self.name };
        Path {
            generics: Box::default(),
            parent: self.parent.cloned(),
            kind: self.kind,
            name: name.into(),
            site: site.clone(),
        }
    }

    /// Its lasting path, if it has one or there is room for one.
    fn lasting(&self, hash: u64, table: &Lasting) -> Option<&'static Path> {
        if matches!(self.parent, Some(PathRef::Counted(_))) || self.name.len() > MAX_LASTING_NAME {
            return None;
        }
        let mut lasting = lock(table);
        if lasting.len() < MAX_LASTING {
            lasting.entry(hash).or_insert_with(|| (self.identity(), Box::leak(self.make().into())));
        }
        lasting.get(&hash).filter(|(identity, path)| self.is(*identity, path)).map(|known| known.1)
    }

    #[inline(always)]
    fn hasher(&self) -> WordHasher {
        let [parent, site, length] = self.identity().map(|word| word as u64);
        let mut hasher = WordHasher(parent);
        hasher.write_u64(site.rotate_left(32) ^ length);
        hasher
    }
}

impl Paths {
    #[inline(always)]
    pub fn get(&mut self, key: Key<'_>, filter: &Filter) -> &Known {
        let at = key.hasher().finish() as usize % RECENT;
        let recent = self.recent.get(at).and_then(Option::as_ref);
        if !recent.is_some_and(|known| key.is(known.identity, &known.path)) {
            self.bring_forward(at, key, filter);
        }
        self.recent[at].as_ref().expect("it was there, or has just been put there")
    }

    #[inline(never)]
    fn bring_forward(&mut self, at: usize, key: Key<'_>, filter: &Filter) {
        let mut hasher = key.hasher();
        hasher.write(key.name.as_bytes());
        let hash = hasher.finish();
        let mut make = || {
            // A thread whose names are always new soon stops taking the lock, and leaves room for others.
            self.made = self.made.saturating_add(1);
            let lasting =
                if self.made <= MAX_LASTING / 2 { key.lasting(hash, self.lasting) } else { None };
            let path = lasting.map_or_else(|| PathRef::new(key.make()), PathRef::Lasting);
            let verdict = filter.judge(&path.name, path.site.category());
            Known { path, verdict, identity: key.identity() }
        };
        if self.all.len() >= CAPACITY {
            self.all.clear();
        }
        let known = self.all.entry(hash).or_insert_with(&mut make);
        if !key.is(known.identity, &known.path) {
            *known = make();
        }
        self.recent.resize(RECENT, None);
        self.recent[at] = Some(known.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::registry::Source;

    static SITE: Callsite = Callsite::new(Source {
        ident: "f",
        name: Some("f"),
        inner_item: || "",
        category: None,
        module: "app",
        file: "src/app.rs",
        line: 1,
        keeps_passes: false,
        returns_pass: false,
        spawns: false,
        encodes_raw: false,
    });

    /// Filling the process's own would keep other tests' calls from being leaves.
    static TABLE: Lasting = Mutex::new(WordMap::with_hasher(BuildHasherDefault::new()));

    /// The path that a new thread would make.
    fn path(parent: Option<&PathRef>, name: &str) -> PathRef {
        let key = Key { parent, kind: SpanKind::Function, site: &SITE, name };
        Paths { lasting: &TABLE, ..Paths::default() }.get(key, &Filter::default()).path.clone()
    }

    #[test]
    fn only_a_few_short_paths_last_and_threads_share_them() {
        let lasts = |path: &PathRef| matches!(path, PathRef::Lasting(_));
        let (short, long) = (path(None, "a"), path(None, &"a".repeat(MAX_LASTING_NAME + 1)));
        assert!(lasts(&short) && !lasts(&long) && !lasts(&path(Some(&long), "b")));
        let many: Vec<_> =
            (0..2 * MAX_LASTING).map(|n| path(Some(&short), &n.to_string())).collect();
        assert!((1..MAX_LASTING).contains(&many.iter().filter(|path| lasts(path)).count()));
        assert!(many.iter().enumerate().all(|(n, path)| path.names() == ["a", &n.to_string()]));
        assert_eq!(path(None, "a").address(), short.address());
    }
}

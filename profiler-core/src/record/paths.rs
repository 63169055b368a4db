//! Finds the shared [`Path`] of a call or pass without allocating.

use std::hash::Hasher;
use std::sync::Arc;

use super::filter::{Filter, Verdict};
use super::{WordHasher, WordMap};
use crate::SpanKind;
use crate::registry::Callsite;
use crate::timeline::data::Path;

/// The cache starts again at this size, so labels that are always new cannot fill memory.
const CAPACITY: usize = 16_384;
const RECENT: usize = 128;

/// What a path is made from.
#[derive(Clone, Copy)]
pub(crate) struct Key<'a> {
    pub parent: Option<&'a Arc<Path>>,
    pub kind: SpanKind,
    pub site: &'static Callsite,
    /// Empty for the site's own name.
    pub name: &'a str,
}

#[derive(Clone)]
pub(crate) struct Known {
    pub path: Arc<Path>,
    pub verdict: Verdict,
    identity: Identity,
}

/// A key's parent, kind and site, and the length of its name. The path keeps the parent's address taken.
type Identity = [usize; 3];

#[derive(Default)]
pub(crate) struct Paths {
    /// In front of the map, and indexed without reading the name.
    recent: Vec<Option<Known>>,
    all: WordMap<Known>,
}

impl Key<'_> {
    #[inline(always)]
    fn identity(&self) -> Identity {
        let parent = self.parent.map_or(0, |path| Arc::as_ptr(path).addr());
        [parent | self.kind as usize, std::ptr::from_ref(self.site).addr(), self.name.len()]
    }

    #[inline(always)]
    fn is(&self, known: &Known) -> bool {
        let [a, b, c] = self.identity();
        let [x, y, z] = known.identity;
        (a ^ x) | (b ^ y) | (c ^ z) == 0 && (self.name.is_empty() || *known.path.name == *self.name)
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
        if !self
            .recent
            .get(at)
            .is_some_and(|known| known.as_ref().is_some_and(|known| key.is(known)))
        {
            self.bring_forward(at, key, filter);
        }
        self.recent[at].as_ref().expect("it was there, or has just been put there")
    }

    #[inline(never)]
    fn bring_forward(&mut self, at: usize, key: Key<'_>, filter: &Filter) {
        let make = || {
            let site = key.site.site();
            let name = if key.name.is_empty() { site.name() } else { key.name };
            let path = Path {
                parent: key.parent.cloned(),
                kind: key.kind,
                name: name.into(),
                site: site.clone(),
            };
            Known {
                path: Arc::new(path),
                verdict: filter.judge(name, site.category()),
                identity: key.identity(),
            }
        };
        if self.all.len() >= CAPACITY {
            self.all.clear();
        }
        let mut hasher = key.hasher();
        hasher.write(key.name.as_bytes());
        let known = self.all.entry(hasher.finish()).or_insert_with(make);
        if !key.is(known) {
            *known = make();
        }
        self.recent.resize(RECENT, None);
        self.recent[at] = Some(known.clone());
    }
}

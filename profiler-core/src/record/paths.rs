//! Finds the shared [`Path`] of a call or pass without allocating.

use std::collections::hash_map::Entry;
use std::hash::Hasher;
use std::sync::Arc;

use super::filter::{Filter, Verdict};
use super::{WordHasher, WordMap};
use crate::SpanKind;
use crate::registry::Callsite;
use crate::timeline::data::Path;

/// The cache starts again at this size, so labels that are always new cannot fill memory.
const CAPACITY: usize = 16_384;

#[derive(Default)]
pub(crate) struct Paths(WordMap<Known>);

pub(crate) struct Known {
    pub path: Arc<Path>,
    pub verdict: Verdict,
    site: &'static Callsite,
}

impl Paths {
    #[inline]
    pub fn get(
        &mut self,
        parent: Option<&Arc<Path>>,
        kind: SpanKind,
        site: &'static Callsite,
        name: &str,
        filter: &Filter,
    ) -> &Known {
        let address = |path: Option<&Arc<Path>>| path.map_or(0, |path| Arc::as_ptr(path).addr());
        let mut hasher = WordHasher((address(parent) ^ kind as usize) as u64);
        hasher.write_u64((std::ptr::from_ref(site).addr() as u64).rotate_left(32));
        hasher.write(name.as_bytes());

        let make = || Known {
            verdict: filter.judge(name, site.source.category),
            path: Arc::new(Path {
                parent: parent.cloned(),
                kind,
                name: name.into(),
                site: site.site().clone(),
            }),
            site,
        };
        if self.0.len() >= CAPACITY {
            self.0.clear();
        }
        match self.0.entry(hasher.finish()) {
            Entry::Vacant(entry) => entry.insert(make()),
            Entry::Occupied(entry) => {
                let known = entry.into_mut();
                let same = std::ptr::eq(known.site, site)
                    && known.path.kind == kind
                    && address(known.path.parent.as_ref()) == address(parent)
                    && *known.path.name == *name;
                if !same {
                    *known = make();
                }
                known
            }
        }
    }
}

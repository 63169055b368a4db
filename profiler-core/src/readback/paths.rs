//! Finds the one [`Path`] that all spans at a place in the tree share.

use std::hash::BuildHasher;

use crate::platform::collections::Map;
use crate::record::pipeline::PipelineId;
use crate::record::site::{Callsite, generic_arguments};
use crate::timeline::data::{Path, PathRef};
use crate::{Site, SpanKind};

/// The table is cleared at this many paths, so that an endless supply of new names cannot fill the
/// memory.
const MAX_PATHS: usize = 16_384;

/// The parent's address, two words of identity, and a hash of the name. A call's identity is the
/// addresses of its site and its generics, and a pipeline's is its hash. A path keeps its parent alive,
/// so the parent's address cannot be reused while the key is in the table.
type Key = (usize, usize, usize, u64);

#[derive(Default)]
pub(super) struct Paths {
    known: Map<Key, PathRef>,
}

impl Paths {
    #[inline]
    pub fn of_call(
        &mut self,
        parent: Option<&PathRef>,
        site: &'static Callsite,
        generics: &'static str,
        name: Option<&str>,
    ) -> PathRef {
        let identity = [site.address(), generics.as_ptr().addr()];
        self.find(parent, identity, name, || Path {
            key: 0,
            parent: parent.cloned(),
            kind: SpanKind::Function,
            name: name.unwrap_or_else(|| site.site().name()).into(),
            generics: generic_arguments(generics).into(),
            site: site.site().clone(),
        })
    }

    /// The path of a pass, a group or a run of commands.
    #[inline]
    pub fn of_work(&mut self, parent: Option<&PathRef>, kind: SpanKind, name: &str) -> PathRef {
        self.find(parent, [kind as usize, 0], Some(name), || Path {
            key: 0,
            parent: parent.cloned(),
            kind,
            name: name.into(),
            generics: Box::default(),
            site: parent.map_or(Site::NONE, |parent| parent.site.clone()),
        })
    }

    pub fn of_pipeline(&mut self, parent: Option<&PathRef>, pipeline: &PipelineId) -> PathRef {
        // Two words, since `usize` may have 32 bits.
        let identity = [pipeline.hash as usize, (pipeline.hash >> 32) as usize];
        self.find(parent, identity, None, || Path {
            parent: parent.cloned(),
            kind: pipeline.kind,
            name: (*pipeline.name).into(),
            generics: pipeline.constants.clone(),
            key: pipeline.key,
            site: parent.map_or(Site::NONE, |parent| parent.site.clone()),
        })
    }

    /// The paths of a pass and of its only pipeline, in one lookup.
    #[inline]
    pub fn of_pass_and_pipeline(
        &mut self,
        parent: Option<&PathRef>,
        pass: &str,
        pipeline: &PipelineId,
    ) -> (PathRef, PathRef) {
        let hash = self.known.hasher().hash_one((pass, pipeline.hash));
        let key = (parent.map_or(0, PathRef::address), usize::MAX, 0, hash);
        if let Some(of_pipeline) = self.known.get(&key).filter(|path| path.key == pipeline.key)
            && let Some(of_pass) = of_pipeline.parent.as_ref().filter(|path| *path.name == *pass)
        {
            return (of_pass.clone(), of_pipeline.clone());
        }
        let of_pass = self.of_work(parent, SpanKind::Pass, pass);
        let of_pipeline = self.of_pipeline(Some(&of_pass), pipeline);
        (of_pass, self.insert(key, of_pipeline))
    }

    /// The path that is like `path`, but under `parent`.
    pub fn moved(&mut self, parent: Option<&PathRef>, path: &PathRef) -> PathRef {
        let site = self.known.hasher().hash_one((&path.site, &path.generics, path.key)) as usize;
        self.find(parent, [path.kind as usize, site], Some(&path.name), || Path {
            key: path.key,
            parent: parent.cloned(),
            kind: path.kind,
            name: path.name.clone(),
            generics: path.generics.clone(),
            site: path.site.clone(),
        })
    }

    #[inline]
    fn find(
        &mut self,
        parent: Option<&PathRef>,
        identity: [usize; 2],
        name: Option<&str>,
        new: impl FnOnce() -> Path,
    ) -> PathRef {
        let text = name.map_or(0, |name| self.known.hasher().hash_one(name));
        let key = (parent.map_or(0, PathRef::address), identity[0], identity[1], text);
        match self.known.get(&key) {
            Some(path) if name.is_none_or(|name| *name == *path.name) => path.clone(),
            _ => self.insert(key, PathRef::new(new())),
        }
    }

    #[cold]
    fn insert(&mut self, key: Key, path: PathRef) -> PathRef {
        if self.known.len() >= MAX_PATHS {
            self.known.clear();
        }
        self.known.insert(key, path.clone());
        path
    }
}

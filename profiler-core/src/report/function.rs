//! The function that a row or a finding names.

use crate::timeline::data::PathRef;
use crate::timeline::{Site, Timeline};

/// An annotated function, by the name that reports show.
#[derive(Clone, Debug)]
pub(super) struct Function {
    pub name: String,
    pub site: Site,
}

impl Function {
    pub fn new(timeline: &Timeline, path: &PathRef) -> Self {
        Self { name: timeline.names().of(path).into(), site: path.site.clone() }
    }
}

//! The results of one run.

use std::collections::BTreeMap;

use crate::kernel::{Data, Element};

/// The outputs of one run, for [`Tuner::compare_with`](crate::tune::Tuner::compare_with).
#[derive(Clone, Debug, Default)]
pub struct Outputs(pub(crate) BTreeMap<String, Data>);

impl Outputs {
    /// The output of this name and type. As `u8`, any output gives its bytes.
    #[must_use]
    pub fn get<T: Element>(&self, name: &str) -> Option<&[T]> {
        self.0.get(name)?.as_slice()
    }
}

//! Tables of facts about the objects that are not wrapped, and so cannot carry those facts themselves.

use std::hash::Hash;
use std::sync::{Arc, Mutex};

use crate::platform::collections::Map;
use crate::platform::sync::lock;
use crate::platform::versions::reused_identity;

/// A value for each object of one kind on one device. It keeps no object alive. A later object
/// takes over the entry of one that is gone, so the table does not grow without end.
pub(super) struct Table<T>(Mutex<Map<u64, T>>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Table<T> {
    pub fn insert(&self, object: &impl Hash, value: T) {
        let mut table = lock(&self.0);
        // In the browser the keys only grow, so the oldest objects are forgotten.
        if cfg!(target_family = "wasm") && table.len() >= 1 << 16 {
            let mut keys: Vec<_> = table.keys().copied().collect();
            let middle = *keys.select_nth_unstable(table.len() / 2).1;
            table.retain(|&key, _| key >= middle);
        }
        table.insert(reused_identity(object), value);
    }

    #[inline]
    pub fn get(&self, object: &impl Hash) -> Option<T> {
        lock(&self.0).get(&reused_identity(object)).cloned()
    }
}

/// A label in the form in which it is stored. An empty label becomes `None`.
pub(super) fn label(text: Option<&str>) -> Option<Arc<str>> {
    text.filter(|text| !text.is_empty()).map(Arc::from)
}

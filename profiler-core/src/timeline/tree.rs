//! The links between a timeline's spans, worked out when they are first asked for.

use std::sync::OnceLock;

use super::axis::Axis;
use super::data::SpanData;
use super::metric::Metrics;
use super::names::Names;

#[derive(Clone, Debug)]
pub(crate) struct Tree {
    /// Every span's index, by device and then in encoding order.
    order: Vec<u32>,
    /// For each span, its parent's index, or the number of spans where it has none.
    parents: Vec<u32>,
    /// The children of span `i` are `children[starts[i]..starts[i + 1]]`. The roots come last.
    starts: Vec<u32>,
    children: Vec<u32>,
    /// These three are kept here because they go stale whenever the links do.
    pub axes: OnceLock<Vec<Axis>>,
    pub names: OnceLock<Names>,
    pub commands: OnceLock<Vec<Metrics>>,
}

impl Tree {
    pub fn new(spans: &[SpanData]) -> Self {
        let count = spans.len() as u32;
        let mut keys: Vec<_> =
            spans.iter().zip(0..).map(|(span, index)| (span.device, span.id, index)).collect();
        keys.sort_unstable();

        // A parent's id is below its children's. Holding to that keeps a corrupt file free of cycles.
        let parents: Vec<u32> = spans
            .iter()
            .map(|span| {
                keys.binary_search_by_key(&(span.device, span.parent), |key| (key.0, key.1))
                    .ok()
                    .filter(|_| span.parent < span.id)
                    .map_or(count, |found| keys[found].2)
            })
            .collect();

        let order: Vec<u32> = keys.into_iter().map(|key| key.2).collect();
        let mut starts = vec![0; spans.len() + 2];
        for &parent in &parents {
            starts[parent as usize + 1] += 1;
        }
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        let mut next = starts.clone();
        let mut children = vec![0; spans.len()];
        for &index in &order {
            let place = &mut next[parents[index as usize] as usize];
            children[*place as usize] = index;
            *place += 1;
        }
        let (axes, names, commands) = Default::default();
        Self { order, parents, starts, children, axes, names, commands }
    }

    pub fn order(&self) -> &[u32] {
        &self.order
    }

    pub fn parent(&self, index: usize) -> Option<usize> {
        Some(self.parents[index] as usize).filter(|&parent| parent < self.parents.len())
    }

    pub fn children(&self, index: usize) -> &[u32] {
        &self.children[self.starts[index] as usize..self.starts[index + 1] as usize]
    }

    pub fn roots(&self) -> &[u32] {
        self.children(self.parents.len())
    }
}

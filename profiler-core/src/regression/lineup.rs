//! Lines the call trees of two runs of a benchmark up.

use std::collections::HashMap;

use super::baseline::Benchmark;
use super::series::Series;

/// One place in the call tree of either run.
pub(super) struct Line<'a> {
    pub path: Vec<String>,
    /// The index of the line that it lies beneath.
    pub parent: Option<usize>,
    pub was: Option<&'a Series>,
    pub is: Option<&'a Series>,
    /// As it is now, or else as it was.
    pub series: &'a Series,
}

/// The union of two call trees, depth first.
pub(super) fn line_up<'a>(was: Option<&'a Benchmark>, is: Option<&'a Benchmark>) -> Vec<Line<'a>> {
    let sides = [was, is].map(|side| side.map_or(&[][..], |benchmark| &benchmark.series));
    let families = sides.map(|side| {
        let mut children = vec![Vec::new(); side.len()];
        let parents = side.iter().enumerate().filter_map(|(i, series)| Some((series.parent?, i)));
        parents.for_each(|(parent, child)| children[parent].push(child));
        children
    });
    let children = |side: usize, parent: Option<usize>| {
        let indices = parent.map_or(&[][..], |parent| &families[side][parent]);
        indices.iter().map(move |&i| ((sides[side][i].kind, sides[side][i].name.as_str()), i))
    };

    let mut lines: Vec<Line<'a>> = Vec::new();
    let mut stack = vec![(None::<usize>, was.map(|_| 0), is.map(|_| 0))];
    while let Some((parent, was, is)) = stack.pop() {
        let here = Some(lines.len());
        let mut old: HashMap<_, _> = children(0, was).collect();
        let mut next: Vec<_> =
            children(1, is).map(|(key, index)| (here, old.remove(&key), Some(index))).collect();
        let gone = children(0, was).filter(|(key, _)| old.contains_key(key));
        next.extend(gone.map(|(_, index)| (here, Some(index), None)));
        stack.extend(next.into_iter().rev());

        let (was, is) = (was.map(|i| &sides[0][i]), is.map(|i| &sides[1][i]));
        let Some(series) = is.or(was) else { continue };
        let below =
            |parent: usize| [&lines[parent].path, std::slice::from_ref(&series.name)].concat();
        lines.push(Line { path: parent.map(below).unwrap_or_default(), parent, was, is, series });
    }
    lines
}

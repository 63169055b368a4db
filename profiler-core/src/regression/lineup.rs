//! Lines the call trees of two runs of a benchmark up.

use std::collections::HashMap;
use std::hash::Hash;

use super::baseline::Benchmark;
use super::series::{RowKind, Series};

/// One place in the call tree of either run.
pub(super) struct LineupPlace<'a> {
    /// The names from the benchmark down, with whatever tells each from its namesakes.
    pub path: Vec<String>,
    /// The same names without those additions.
    pub bare_path: Vec<String>,
    /// The index of the line that it lies beneath.
    pub parent: Option<usize>,
    pub was: Option<&'a Series>,
    pub is: Option<&'a Series>,
    /// As it is now, or else as it was.
    pub series: &'a Series,
}

/// A series, with its index in its benchmark.
type IndexedSeries<'a> = (usize, &'a Series);

/// What stands at one place in the baseline and now. At least one side is there.
type Match<'a> = [Option<IndexedSeries<'a>>; 2];

/// The union of two call trees, depth first.
pub(super) fn line_up<'a>(
    was: Option<&'a Benchmark>,
    is: Option<&'a Benchmark>,
) -> Vec<LineupPlace<'a>> {
    let sides = [was, is].map(|side| side.map_or(&[][..], |benchmark| &benchmark.series));
    let families = sides.map(|side| {
        let mut children = vec![Vec::new(); side.len()];
        for (index, series) in side.iter().enumerate() {
            series.parent.into_iter().for_each(|parent| children[parent].push((index, series)));
        }
        children
    });

    let mut lines: Vec<LineupPlace<'a>> = Vec::new();
    let wholes: Match<'a> = sides.map(|side| side.first().map(|whole| (0, whole)));
    let mut stack = vec![(None::<usize>, wholes, String::new())];
    while let Some((parent, members, name)) = stack.pop() {
        let [was, is] = members.map(|member| member.map(|member| member.1));
        let Some(series) = is.or(was) else { continue };
        let children = |side: usize| members[side].map_or(&[][..], |own| &families[side][own.0]);
        let matches = match_up(children(0), children(1));
        let named = matches.iter().zip(names(&matches));
        stack.extend(named.rev().map(|(&child, name)| (Some(lines.len()), child, name)));

        let (mut path, mut bare_path) = (Vec::new(), Vec::new());
        if let Some(parent) = parent.map(|parent| &lines[parent]) {
            path = [&parent.path[..], &[name]].concat();
            bare_path = [&parent.bare_path[..], std::slice::from_ref(&series.name)].concat();
        }
        lines.push(LineupPlace { path, bare_path, parent, was, is, series });
    }
    lines
}

/// Pairs the children of one place. Those that run now come first, in their order.
///
/// An edit gives a shader a new hash, and may change its constants. So namesakes that agree in both
/// are paired first, then those that agree in one, and then the rest. The number in the name of an
/// unlabelled pipeline tells only when it was made, so the first and last rounds leave it out.
fn match_up<'a>(was: &[IndexedSeries<'a>], is: &[IndexedSeries<'a>]) -> Vec<Match<'a>> {
    let mut gone: Vec<_> = was.iter().copied().map(Some).collect();
    let mut matches: Vec<Match<'a>> = is.iter().map(|&is| [None, Some(is)]).collect();
    let rounds = [
        (false, true, true),
        (true, true, true),
        (true, true, false),
        (true, false, true),
        (true, false, false),
        (false, true, false),
    ];
    for (by_number, by_variant, by_shader) in rounds {
        pair_equals(&mut gone, &mut matches, |series| {
            let name = if by_number { &series.name } else { without_number(series) };
            let variant = by_variant.then_some(&series.variant);
            (series.kind, name, variant, by_shader.then_some(&series.shader))
        });
    }
    matches.extend(gone.into_iter().flatten().map(|was| [Some(was), None]));
    matches
}

/// `main` for the pipeline `main #2`.
fn without_number(series: &Series) -> &str {
    let parts = series.name.rsplit_once(" #").filter(|_| series.shader.is_some());
    parts.filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(&series.name, |parts| parts.0)
}

/// Moves series from `gone` to the unpaired `matches` that have the same key, in order. It does so
/// only where both sides have equally many, since any other pairing would be a guess.
fn pair_equals<'a, K: Eq + Hash>(
    gone: &mut [Option<IndexedSeries<'a>>],
    matches: &mut [Match<'a>],
    key: impl Fn(&'a Series) -> K,
) {
    let old = gone.iter().enumerate().filter_map(|(at, was)| Some((0, at, (*was)?.1)));
    let unpaired = matches.iter().enumerate().filter(|(_, [was, _])| was.is_none());
    let new = unpaired.filter_map(|(at, [_, is])| Some((1, at, (*is)?.1)));
    let mut groups: HashMap<K, [Vec<usize>; 2]> = HashMap::new();
    for (side, at, series) in old.chain(new) {
        groups.entry(key(series)).or_default()[side].push(at);
    }
    for [old, new] in groups.into_values().filter(|[old, new]| old.len() == new.len()) {
        old.into_iter().zip(new).for_each(|(old, new)| matches[new][0] = gone[old].take());
    }
}

/// A name for each of `matches` that none of the others has.
fn names(matches: &[Match<'_>]) -> Vec<String> {
    let all = || matches.iter().filter_map(|[was, is]| Some(is.or(*was)?.1));
    let mut variants: HashMap<_, Vec<_>> = HashMap::new();
    for series in all() {
        variants.entry((series.kind, &series.name)).or_default().push(&series.variant);
    }
    let mut seen = HashMap::new();
    let name = |series: &Series| {
        let Series { kind, name, variant, .. } = series;
        let differs = variants[&(*kind, name)].iter().any(|&other| other != variant);
        let name = match kind {
            _ if variant.is_empty() || !differs => name.clone(),
            RowKind::Function => format!("{name}::{variant}"),
            _ => format!("{name} ({variant})"),
        };
        let number = seen.entry((*kind, name.clone())).and_modify(|n| *n += 1).or_insert(1);
        if *number > 1 { format!("{name} #{number}") } else { name }
    };
    all().map(name).collect()
}

//! Pairs the elements of two lists whose order does not matter.

use std::cmp::Ordering;

/// A search that finds nothing has tried every element that is left, so only a few may fail.
const MAX_MISSES: usize = 8;

/// Where an element sorts. Elements that match have the same `exact`, and are close in `near`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Key {
    pub exact: u64,
    pub near: f64,
}

impl Key {
    fn order(self, other: Self) -> Ordering {
        self.exact.cmp(&other.exact).then(self.near.total_cmp(&other.near))
    }
}

fn sorted(keys: &[Key]) -> Vec<usize> {
    let mut order: Vec<_> = (0..keys.len()).collect();
    order.sort_unstable_by(|&a, &b| keys[a].order(keys[b]));
    order
}

/// For each found element, the expected one to compare it with. Each expected one is used once, and
/// the elements that match nothing are paired with each other.
pub(super) fn pair(
    found: &[Key],
    expected: &[Key],
    matches: impl Fn(usize, usize) -> bool,
) -> Vec<usize> {
    let mut partner = vec![0; found.len()];
    let (mut ours, mut theirs) = (sorted(found).into_iter(), sorted(expected).into_iter());
    let (mut unpaired, mut free) = (Vec::new(), Vec::new());
    let (mut next_ours, mut next_theirs) = (ours.next(), theirs.next());
    while let (Some(i), Some(j)) = (next_ours, next_theirs) {
        if matches(i, j) {
            partner[i] = j;
            (next_ours, next_theirs) = (ours.next(), theirs.next());
        } else if found[i].order(expected[j]).is_lt() {
            unpaired.push(i);
            next_ours = ours.next();
        } else {
            free.push(j);
            next_theirs = theirs.next();
        }
    }
    unpaired.extend(next_ours.into_iter().chain(ours));
    free.extend(next_theirs.into_iter().chain(theirs));

    // Rounding can swap elements that sort close together, so look around for those that are left.
    let mut taken = vec![false; free.len()];
    let mut missed = Vec::new();
    for i in unpaired {
        let middle = free.partition_point(|&j| expected[j].order(found[i]).is_lt());
        let is_alike = |&at: &usize| expected[free[at]].exact == found[i].exact;
        let mut above = (middle..free.len()).take_while(is_alike).fuse();
        let mut below = (0..middle).rev().take_while(is_alike).fuse();
        let outwards = std::iter::repeat_with(|| [above.next(), below.next()]);
        let mut around = outwards.take_while(|pair| *pair != [None; 2]).flatten().flatten();
        let search = || around.find(|&at| !taken[at] && matches(i, free[at]));
        match (missed.len() < MAX_MISSES).then(search).flatten() {
            Some(at) => (partner[i], taken[at]) = (free[at], true),
            None => missed.push(i),
        }
    }
    let left = free.iter().zip(taken).filter(|(_, taken)| !taken);
    missed.into_iter().zip(left).for_each(|(i, (&j, _))| partner[i] = j);
    partner
}

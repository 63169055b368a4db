//! Sorting, with one copy of the sort's code for all types of item.
//!
//! Each call of the standard library's sorts compiles a whole sort of its own. Here only the small part that moves the items is generic.

use std::cmp::Ordering;

/// Sorts `items` by `key`, the least first. Equal items keep their order.
pub(crate) fn sort_by_number<T>(items: &mut [T], key: &dyn Fn(&T) -> u128) {
    let order = indices_by_number(items.len(), &|index| key(&items[index]));
    permute(order, &mut |a, b| items.swap(a, b));
}

/// Sorts `items` by `compare`. Equal items keep their order.
pub(crate) fn sort_by<T>(items: &mut [T], compare: &dyn Fn(&T, &T) -> Ordering) {
    let order = sorted_indices(items.len(), &|a, b| compare(&items[a], &items[b]));
    permute(order, &mut |a, b| items.swap(a, b));
}

/// Sorts `items` by `key`, the greatest first. Equal items keep their order.
pub(crate) fn largest_first<T>(items: &mut [T], key: &dyn Fn(&T) -> u128) {
    sort_by_number(items, &|item| !key(item));
}

/// A key that sorts by `first`, and then by `second`.
pub(crate) fn pair(first: u64, second: u64) -> u128 {
    u128::from(first) << 64 | u128::from(second)
}

/// The indices in the order of their keys, or none if they are in that order already.
fn indices_by_number(count: usize, key: &dyn Fn(usize) -> u128) -> Vec<(u128, usize)> {
    // Most lists are already sorted, such as those that a frame's thread merges.
    if (0..count).is_sorted_by_key(key) {
        return Vec::new();
    }
    let mut order: Vec<_> = (0..count).map(|index| (key(index), index)).collect();
    order.sort_unstable();
    order
}

fn sorted_indices(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<(u128, usize)> {
    let mut order: Vec<_> = (0..count).map(|index| (0, index)).collect();
    order.sort_by(|a, b| compare(a.1, b.1));
    order
}

/// Calls `swap` until the items stand as their indices do in `order`.
fn permute(mut order: Vec<(u128, usize)>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..order.len() {
        // Follows one cycle of the permutation. A place that is done points to itself.
        let mut at = start;
        loop {
            let from = std::mem::replace(&mut order[at].1, at);
            if from == start || from == at {
                break;
            }
            swap(at, from);
            at = from;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_sorts_as_the_standard_stable_sort_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 0..60 {
            let mut items: Vec<_> = (0..length).map(|index| (random.u8(..9), index)).collect();
            let mut expected = items.clone();
            expected.sort_by_key(|item| std::cmp::Reverse(item.0));
            let mut compared = items.clone();
            largest_first(&mut items, &|item| item.0.into());
            sort_by(&mut compared, &|a, b| b.0.cmp(&a.0));
            assert_eq!([&items, &compared], [&expected; 2]);
        }
    }
}

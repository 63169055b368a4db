//! The comparison's arithmetic, on data from the host.

use crate::kernel::{Array, Data, Element, f16};
use crate::tune::mismatch::Mismatch;
use crate::tune::rule::Compare;
use crate::tune::standard::Standard;

/// Compares lists whose elements are `width` values each.
fn differ_by<T: Element>(
    found: &[T],
    expected: &[T],
    width: u32,
    rule: &Compare,
) -> Option<Mismatch> {
    let schema = Array::zeros::<T>([found.len() as u32 / width, width]).schema("y", []);
    let standard = Standard::new(&schema, Data::new(expected), rule, None, None);
    standard.compare(&Data::new(found), |_, _| false)
}

fn differ<T: Element>(found: &[T], expected: &[T], relative: f64) -> Option<Mismatch> {
    differ_by(found, expected, 1, &Compare::new().relative(relative))
}

#[test]
fn a_verdict_is_the_same_at_any_scale() {
    for seed in 0..25 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut rows: Vec<Vec<f32>> =
            (0..64).map(|_| (0..200).map(|_| 2.0 * rng.f32() - 1.0).collect()).collect();
        // Every fourth row sums to zero, but for rounding.
        for row in rows.iter_mut().step_by(4) {
            let (first, second) = row.split_at_mut(100);
            second.iter_mut().zip(first).for_each(|(b, a)| *b = -*a);
            rng.shuffle(row);
        }
        let spoiled = rng.usize(..rows.len());
        for scale in [1e-8, 1.0, 1e8] {
            let sums = |sum: &dyn Fn(&[f32]) -> f32| {
                let scaled = rows.iter().map(|row| Vec::from_iter(row.iter().map(|x| x * scale)));
                scaled.map(|row| sum(&row)).collect::<Vec<_>>()
            };
            let expected = sums(&|row| row.iter().sum());
            let passes = |found: &[f32]| differ_by(found, &expected, 1, &Compare::new()).is_none();
            let backwards = sums(&|row| row.iter().rev().sum());
            assert!(differ(&backwards, &expected, 0.0).is_some(), "the order matters to rounding");
            assert!(passes(&backwards), "seed {seed} at {scale}");
            assert!(passes(&sums(&|row| row.chunks(16).map(|c| c.iter().sum::<f32>()).sum())));

            let mut one_off = expected.clone();
            one_off[spoiled] += 0.02 * scale;
            let short = sums(&|row| row[1..].iter().sum());
            let large = sums(&|row| 1.001 * row.iter().sum::<f32>());
            for wrong in [one_off, short, large, vec![0.0; 64]] {
                assert!(!passes(&wrong), "seed {seed} at {scale}");
            }
        }
    }
}

#[test]
fn huge_values_excuse_no_error_in_the_others() {
    let small = |i: usize| 1e-5 * (1.0 + i as f32 / 100.0);
    for markers in [1, 90] {
        let expected = Vec::from_iter((0..100).map(|i| if i < markers { 1e30 } else { small(i) }));
        let mut found = expected.clone();
        found[markers..].fill(0.0);
        assert_eq!(differ(&found, &expected, 1e-4).map(|m| m.count), Some(100 - markers));
    }
}

#[test]
fn a_softmax_in_halves_may_round_but_not_vanish() {
    let expected = Vec::from_iter((100..200).map(f16::from_bits));
    let rounded = Vec::from_iter((101..201).map(f16::from_bits));
    assert_eq!(differ_by(&rounded, &expected, 1, &Compare::new()), None);
    assert!(differ_by(&[f16::ZERO; 100], &expected, 1, &Compare::new()).is_some());
}

#[test]
fn nan_matches_nan_and_an_infinity_its_own_sign() {
    let (nan, inf) = (f32::NAN, f32::INFINITY);
    assert_eq!(differ(&[nan, inf, -inf, 0.0], &[-nan, inf, -inf, -0.0], 0.0), None);
    let mismatch = differ(&[nan, 1.0, inf, inf, nan], &[1.0, nan, -inf, f32::MAX, inf], 10.0);
    assert_eq!(mismatch.map(|m| (m.count, m.worst.error)), Some((5, f64::INFINITY)));
}

#[test]
fn both_tolerances_can_be_set_and_zero_is_exact() {
    let (found, expected) = ([1000.5f32, 0.01], [1000.0, 0.0]);
    let count = |rule| differ_by(&found, &expected, 1, &rule).map_or(0, |m| m.count);
    assert_eq!(count(Compare::new().relative(1e-3).absolute(0.02)), 0);
    assert_eq!(count(Compare::new().relative(1e-3).absolute(0.0)), 1);
    assert_eq!(count(Compare::new().relative(0.0).absolute(0.02)), 1);
    assert_eq!(count(Compare::new().relative(0.0)), 2);
    assert!(differ(&[f32::from_bits(1)], &[0.0], 0.0).is_some());
    assert!(differ(&[f16::from_bits(1)], &[f16::ZERO], 0.0).is_some());
    assert!(differ(&[f32::MAX], &[f32::MIN], 0.5).is_some());
}

#[test]
fn integers_take_an_absolute_tolerance_only() {
    assert!(differ(&[u32::MAX], &[u32::MAX - 1], 0.5).is_some());
    assert_eq!(differ(&[-7], &[-8], 0.5).unwrap().worst.found, Some(-7.0));
    let by_one = Compare::new().absolute(1.0);
    assert_eq!(differ_by(&[-7, 2], &[-8, 4], 1, &by_one).unwrap().worst_place, "y[1]");
}

#[test]
fn it_gives_the_count_the_worst_and_the_first() {
    let mut found = [1.0f32; 40];
    found[10..30].fill(1.5);
    found[25] = 9.0;
    let mismatch = differ(&found, &[1.0; 40], 1e-3).unwrap();
    assert_eq!((mismatch.count, mismatch.worst.index, mismatch.worst.error), (20, 25, 0.8));
    assert_eq!((&*mismatch.worst_place, &*mismatch.first_place), ("y[25]", "y[10]"));
    assert!(mismatch.first.iter().map(|difference| difference.index).eq(10..18));
    assert!(!mismatch.reordered);
}

#[test]
fn an_unordered_list_keeps_its_duplicates_and_its_records() {
    let any_order = Compare::new().unordered();
    assert!(differ(&[3u32, 1, 1, 2], &[1, 1, 2, 3], 0.0).unwrap().reordered);
    assert_eq!(differ_by(&[3u32, 1, 1, 2], &[1, 1, 2, 3], 1, &any_order), None);
    let mismatch = differ_by(&[3u32, 1, 2, 2], &[1, 1, 2, 3], 1, &any_order).unwrap();
    assert_eq!(
        (mismatch.count, mismatch.worst.found, mismatch.worst.expected),
        (1, Some(2.0), Some(1.0))
    );
    assert!(differ_by(&[1u32, 4, 3, 2], &[1, 2, 3, 4], 2, &any_order).is_some());
    assert_eq!(differ_by(&[9u32, 2, 1, 9], &[0, 1, 2, 0], 1, &any_order.part(1..3)), None);
}

#[test]
fn unordered_floats_find_their_partners_although_rounding_changes_how_they_sort() {
    let any_order = Compare::new().unordered();
    for seed in 0..6 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let on_a_grid = |i: u32| [i % 12, i / 12 % 12, i / 144].map(|at| at as f32 + 1.0);
        let point = |i| if seed % 2 == 0 { on_a_grid(i) } else { [(); 3].map(|()| rng.f32()) };
        let expected: Vec<_> = (0..1728).map(point).collect();
        let mut found: Vec<_> =
            expected.iter().map(|at| at.map(|x| x * (1.0 + 9e-5 * rng.f32()))).collect();
        rng.shuffle(&mut found);
        assert_eq!(differ_by(found.as_flattened(), expected.as_flattened(), 3, &any_order), None);

        found[7][1] += 0.5;
        let mismatch = differ_by(found.as_flattened(), expected.as_flattened(), 3, &any_order);
        assert_eq!(mismatch.map(|m| (m.count, m.worst.index)), Some((1, 22)), "seed {seed}");
    }
}

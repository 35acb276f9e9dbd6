//! Sorting and segmented sums.

use std::cmp::Ordering;

use clflow::ndarray::{Array2, Axis};
use clflow::{Element, Error, Queue, Vector, ops};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::support::*;

/// The elements are every other one of a vector.
fn check_sort<E: Element + PartialOrd>(queue: &Queue, elements: &[E]) {
    let spaced =
        Vector::from_ndarray(queue, &elements.iter().flat_map(|&it| [it, E::default()]).collect::<Vec<_>>()).unwrap();
    let x = spaced.view().step_by(2).unwrap();
    let (mut sorted, mut indices) = (Vector::zeros(queue, x.len()).unwrap(), Vector::zeros(queue, x.len()).unwrap());
    let done = [ops::sort(queue, x, &mut sorted, &[]).unwrap(), ops::argsort(queue, x, &mut indices, &[]).unwrap()];

    let is_nan = |it: &E| it.partial_cmp(it).is_none();
    let order = |a: &E, b: &E| is_nan(a).cmp(&is_nan(b)).then(a.partial_cmp(b).unwrap_or(Ordering::Equal));
    let mut expected: Vec<_> = (0..elements.len() as i64).collect();
    expected.sort_by(|&a, &b| order(&elements[a as usize], &elements[b as usize]));
    assert_eq!(indices.to_ndarray(queue, &[&done[1]]).unwrap().to_vec(), expected);
    let sorted = sorted.to_ndarray(queue, &[&done[0]]).unwrap();
    assert!(sorted.iter().zip(expected).all(|(found, at)| order(found, &elements[at as usize]).is_eq()));
}

#[test]
fn every_type_sorts_stably_at_every_length() {
    let mut rng = StdRng::seed_from_u64(0);
    for (queue, len) in
        queues().iter().flat_map(|queue| around(&[256, 2048]).into_iter().chain([40_001]).map(move |len| (queue, len)))
    {
        let bits: Vec<u64> =
            (0..len).map(|i| if i % 3 == 0 { rng.random_range(0..5) << 62 } else { rng.random() }).collect();
        let specials = [0.0, -0.0, f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
        let reals = bits.iter().enumerate().map(|(i, &it)| specials.get(i % 50).copied().unwrap_or(f64::from_bits(it)));
        check_sort(queue, &bits);
        check_sort(queue, &bits.iter().map(|&it| it as i64).collect::<Vec<_>>());
        check_sort(queue, &bits.iter().map(|&it| (it >> 32) as i32).collect::<Vec<_>>());
        check_sort(queue, &bits.iter().map(|&it| it as u32).collect::<Vec<_>>());
        check_sort(queue, &bits.iter().map(|&it| f32::from_bits((it >> 32) as u32)).collect::<Vec<_>>());
        check_sort(queue, &reals.collect::<Vec<_>>());
    }
    let (x, mut short) = (Vector::<f32>::zeros(queue(), 3).unwrap(), Vector::zeros(queue(), 2).unwrap());
    assert!(matches!(ops::sort(queue(), &x, &mut short, &[]), Err(Error::Shape { .. })));
}

for_each_real! {
    fn segments_of_any_length_are_summed_in_a_fixed_order<T>(queue) {
        let mut rng = StdRng::seed_from_u64(1);
        let shapes = [(0, 2, 3), (1, 1, 1), (33, 5, 0), (1025, 1, 2), (5000, 17, 900), (30_000, 3, 3000), (300, 130, 7)];
        for (case, (rows, cols, count)) in shapes.into_iter().enumerate() {
            // Half are of one segment, and a few of none.
            let segments: Vec<u32> = (0..rows).map(|i| if i % 2 == 0 { 1 } else { rng.random_range(0..count as u32 + 2) }).collect();
            let (a, mut exact) = (random::<T>(rows, cols, 2), Array2::<Exact>::default((count, cols)));
            for (row, &segment) in a.axis_iter(Axis(0)).zip(&segments).filter(|(_, segment)| (**segment as usize) < count) {
                exact.row_mut(segment as usize).zip_mut_with(&row, |sum, &term| *sum = sum.plus(term, T::ONE));
            }
            let (a, segments) = (Guarded::new(queue, &a, case % 2 == 0), Vector::from_ndarray(queue, &segments).unwrap());
            let [first, second] = [true, false].map(|by_rows| {
                let mut sums = Guarded::new(queue, &nans::<T>(count, cols), by_rows);
                let done = ops::segmented_sum(queue, a.view(), &segments, sums.view_mut(), &[]).unwrap();
                sums.read(queue, &done)
            });
            assert_same(&first, &second);
            exact.iter().zip(&first).for_each(|(exact, &found)| exact.check(found, 8.0));
        }
    }
}

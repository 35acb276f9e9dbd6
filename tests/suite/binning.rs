//! Cuts and the packed page.

use clflow::binning::{BinnedMatrix, Binning, Cuts};
use clflow::ndarray::{Array1, Array2, ArrayView1, Axis, array, s};
use clflow::{Batch, BatchSource, Batches, Context, Error, Matrix, Queue, Real};

use crate::support::*;

/// How far the worst ideal rank is from a cut, and the worst cut from an ideal rank, as a share of a bin.
pub fn rank_error<T: Real>(cuts: &[T], column: ArrayView1<T>, weights: Option<&Array1<T>>, max_bin: usize) -> f64 {
    let weight = |i: usize| weights.map_or(1.0, |weights| weights[i].into_f64());
    let mut sorted: Vec<(f64, f64)> =
        column.iter().enumerate().filter(|(_, x)| !x.is_nan()).map(|(i, x)| (x.into_f64(), weight(i))).collect();
    sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut totals = vec![0.0];
    sorted.iter().for_each(|(_, weight)| totals.push(totals[totals.len() - 1] + weight));
    let rank = |count: usize| totals[count] / totals[sorted.len()] * max_bin as f64;
    let interval = |cut: f64| {
        (rank(sorted.partition_point(|entry| entry.0 < cut)), rank(sorted.partition_point(|entry| entry.0 <= cut)))
    };
    let intervals: Vec<_> = cuts.iter().map(|cut| interval(cut.into_f64())).collect();
    let distance = |(low, high): (f64, f64), k: usize| (low - k as f64).max(k as f64 - high).max(0.0);
    let least = |distances: Vec<f64>| distances.into_iter().fold(f64::INFINITY, f64::min);
    let by_rank = (1..=max_bin).map(|k| least(intervals.iter().map(|&cut| distance(cut, k)).collect()));
    let by_cut = intervals.iter().map(|&cut| least((1..=max_bin).map(|k| distance(cut, k)).collect()));
    by_rank.chain(by_cut).fold(0.0, f64::max)
}

pub fn expected_bins<T: Real>(cuts: &Cuts<T>, x: &Array2<T>) -> Array2<i32> {
    Array2::from_shape_fn(x.dim(), |(i, j)| {
        let bin = cuts.feature(j).unwrap().iter().position(|&bound| bound > x[(i, j)]);
        bin.map_or(-1, |bin| bin as i32)
    })
}

#[track_caller]
fn assert_good<T: Real>(
    queue: &Queue,
    binned: &BinnedMatrix<T>,
    x: &Array2<T>,
    weights: Option<&Array1<T>>,
    max_bin: usize,
) {
    for (j, column) in x.columns().into_iter().enumerate() {
        let cuts = binned.cuts().feature(j).unwrap();
        assert!(cuts.len() <= max_bin && cuts.is_sorted_by(|a, b| a < b));
        let error = rank_error(cuts, column, weights, max_bin);
        assert!(error <= 0.25, "a cut of feature {j} is {error} of a bin off");
    }
    assert_eq!(binned.bins(queue).unwrap(), expected_bins(binned.cuts(), x));
}

/// A feature in each of the orders that try a sketch, and one with heavy ties.
pub fn unkind<T: Real>(rows: usize) -> Array2<T> {
    let noise = random::<f64>(rows, 1, 3);
    Array2::from_shape_fn((rows, 7), |(i, j)| {
        let (z, place, sign) = (noise[(i, 0)], i as f64, if i % 2 == 0 { 1.0 } else { -1.0 });
        real(match j {
            0 => z,
            1 => place,
            2 => -place * 1e-30,
            3 => sign * (rows as f64 - place),
            4 => sign * place * 1e30,
            5 => z.clamp(0.3, 1.5),
            _ if z > 0.5 => f64::NAN,
            _ => (8.0 * z).exp(),
        })
    })
}

for_each_real! {
    fn every_cut_is_within_a_quarter_of_a_bin_in_any_order_and_batching<T>(queue) {
        let x = unkind::<T>(40_000);
        let skewed = random::<T>(x.nrows(), 1, 4).column(0).mapv(|z| (z + z).exp() * real(f64::from(z > real(-1.0))));
        let fading = Array1::from_shape_fn(x.nrows(), |i| real((-(i as f64) / 1000.0).exp()));
        let cases = [(256, 40_000, None), (256, 9001, Some(&skewed)), (16, 1500, Some(&fading)), (2, 3000, None)];
        for (max_bin, rows, weights) in cases {
            let whole = weights.into_iter().fold(Batch::unlabelled(&x), Batch::weights);
            let binned = Binning::new().max_bin(max_bin).bin_source(queue, &mut Batches::split(&whole, rows).unwrap());
            assert_good(queue, &binned.unwrap(), &x, weights, max_bin);
        }
    }
}

#[test]
fn a_thousand_batches_keep_the_bound_in_little_memory() {
    let (x, queue) = (unkind::<f32>(1_000_000), &strict(Context::builder()));
    let weights = Array1::from_shape_fn(x.nrows(), |i| 0.1 + (i % 7) as f32);
    let mut source = Batches::split(&Batch::unlabelled(&x).weights(&weights), 1000).unwrap();
    let binned = Binning::new().max_bin(64).bin_source(queue, &mut source).unwrap();
    let (kept, peak) = (4 * (binned.page().len() + weights.len()), queue.context().memory_usage().peak_bytes);
    assert!(peak < kept * 5 / 4 + (2 << 20), "{peak} bytes to keep {kept}");
    assert_good(queue, &binned, &x, Some(&weights), 64);
}

#[test]
fn a_batch_longer_than_a_run_and_wider_than_a_block_is_cut_as_well() {
    let (long, wide) = (random::<f32>(1_100_000, 1, 1), random::<f32>(700, 300, 2));
    for x in [long, wide] {
        let on_device = Matrix::from_ndarray(queue(), &x).unwrap();
        assert_good(queue(), &Binning::new().bin(queue(), Batch::unlabelled(&on_device)).unwrap(), &x, None, 256);
    }
}

for_each_real! {
    fn a_feature_with_few_values_gets_a_bin_for_each_however_rare<T>(queue) {
        let extremes = [T::min_value(), -T::min_positive_value(), -T::ZERO, T::ZERO, T::ONE, T::max_value()];
        let x = Array2::from_shape_fn((20_000, 5), |(i, j)| match j {
            0 => real(if i % 1250 == 7 { (i / 1250) as f64 } else { 3.0 }),
            1 => real((i * 7 % 17) as f64),
            2 => extremes[i % 6],
            3 => real(4.0),
            _ => T::nan(),
        });
        let mut source = Batches::split(&Batch::unlabelled(&x), 6000).unwrap();
        let binned = Binning::new().max_bin(16).bin_source(queue, &mut source).unwrap();
        let (cuts, top) = (|j| binned.cuts().feature(j).unwrap(), T::infinity());
        assert_eq!(cuts(0), (1..16).map(|k| real(k.into())).chain([top]).collect::<Vec<T>>());
        assert!(cuts(1).len() <= 16 && rank_error(cuts(1), x.column(1), None, 16) <= 0.25);
        assert_eq!(cuts(2), [extremes[1], T::ZERO, T::ONE, T::max_value(), top]);
        assert_eq!([cuts(3), cuts(4)], [[top]; 2]);
        assert_eq!(binned.bins(queue).unwrap(), expected_bins(binned.cuts(), &x));
    }
}

for_each_real! {
    fn the_page_has_the_stride_of_the_longest_row_and_the_fewest_bits<T>(queue) {
        let dense = Array2::from_shape_fn((1001, 5), |(i, j)| real::<T>(((i / (j + 1)) % 8) as f64));
        let without = |is_gone: fn(usize, usize) -> bool| {
            Array2::from_shape_fn(dense.dim(), |(i, j)| if is_gone(i, j) { T::nan() } else { dense[(i, j)] })
        };
        let cases = [
            (without(|_, _| false), (true, 5, 3, None)),
            (without(|i, j| (i, j) == (9, 2)), (true, 5, 4, Some(8))),
            (without(|i, j| (i % 11 + j) % 5 > i % 3), (false, 3, 6, Some(40))),
            (without(|i, j| i % 11 % 5 != j), (false, 1, 6, None)),
            (without(|_, _| true), (false, 0, 3, None)),
        ];
        for (x, layout) in cases {
            let binned =
                Binning::new().bin_source(queue, &mut Batches::split(&Batch::unlabelled(&x), 37).unwrap()).unwrap();
            assert_eq!((binned.is_dense(), binned.stride(), binned.bits(), binned.absent()), layout);
            assert_eq!(binned.present_values(), x.iter().filter(|x| !x.is_nan()).count());
            let bins = expected_bins(binned.cuts(), &x);
            assert_eq!(binned.bins(queue).unwrap(), bins);

            let page = binned.page().to_ndarray(queue, &[]).unwrap();
            assert_eq!(page.len(), (1001 * layout.1 * layout.2).div_ceil(32) + 1);
            let bit = |at: usize| page[at / 32] >> (at % 32) & 1;
            let entry = |e: usize| (0..layout.2).map(|b| bit(e * layout.2 + b) << b).sum::<u32>();
            let first = |j: usize| if layout.0 { 0 } else { binned.cuts().offsets()[j] as u32 };
            let listed: Vec<_> =
                (0..5).filter(|&j| bins[(40, j)] >= 0).map(|j| first(j) + bins[(40, j)] as u32).collect();
            assert!(listed.iter().enumerate().all(|(k, &bin)| entry(40 * layout.1 + k) == bin));
        }
    }
}

for_each_real! {
    fn batches_of_any_form_give_one_matrix_with_their_labels_and_weights<T>(queue) {
        let (x, y) = (random::<T>(90, 3, 1), random::<T>(90, 2, 2));
        let weights = Array1::from_shape_fn(90, |i| real::<T>(if i < 30 { i as f64 } else { 1.0 }));
        let rows = |a: &Array2<T>, k: usize| a.slice(s![30 * k..30 * k + 30, ..]).to_owned();
        let (xs, ys) = ([0, 1, 2].map(|k| rows(&x, k)), [0, 1, 2].map(|k| rows(&y, k)));
        let (guarded, columns): (_, Vec<_>) =
            (Guarded::new(queue, &xs[1], false), xs[2].columns().into_iter().collect());
        let (on_device, first_weights) = (guarded.view(), weights.slice(s![..30]));
        let empty = (x.slice(s![..0, ..]), y.slice(s![..0, ..]));
        let mut source = Batches::new([
            Batch::new(&empty.0, &empty.1),
            Batch::new(&xs[0], &ys[0]).weights(&first_weights),
            Batch::new(&on_device, &ys[1]),
            Batch::new(&empty.0, &empty.1),
            Batch::from_columns(&columns, &ys[2]),
        ]);
        let binned = Binning::new().max_bin(8).bin_source(queue, &mut source).unwrap();
        assert_good(queue, &binned, &x, Some(&weights), 8);
        assert_eq!(binned.labels().to_ndarray(queue, &[]).unwrap(), y);
        assert_eq!(binned.weights().unwrap().to_ndarray(queue, &[]).unwrap(), weights);

        let plain = Binning::new().bin(queue, Batch::unlabelled_columns(&columns)).unwrap();
        assert!(plain.weights().is_none() && plain.labels().shape() == (30, 0));
    }
}

for_each_real! {
    fn categories_and_a_missing_value_carry_over_to_new_data<T>(queue) {
        let x = array![[1.5, 700.0], [-999.0, 0.0], [2.5, -999.0], [f64::NAN, 3.0]].mapv(real::<T>);
        let binned =
            Binning::new().max_bin(4).missing(-999.0).categorical([1]).bin(queue, Batch::unlabelled(&x)).unwrap();
        assert_eq!(binned.cuts().offsets(), [0, 2, 703]);
        assert_eq!(binned.bins(queue).unwrap(), array![[0, 700], [-1, 0], [1, -1], [-1, 3]]);

        let new = array![[-5.0, 701.0], [1e9, 5.0], [-999.0, 700.0]].mapv(real::<T>);
        let again = binned.cuts().bin(queue, Batch::unlabelled(&new)).unwrap();
        assert_eq!(again.bins(queue).unwrap(), array![[0, -1], [1, 5], [-1, 700]]);
        assert_eq!(binned.cuts().bin(queue, Batch::unlabelled(&new.slice(s![..0, ..]))).unwrap().rows(), 0);
    }
}

/// Gives other batches on its second pass.
struct Fickle([Vec<Array2<f32>>; 2], usize, usize);

impl BatchSource<f32> for Fickle {
    fn reset(&mut self) -> clflow::Result<bool> {
        (self.1, self.2) = (self.1 + 1, 0);
        Ok(true)
    }

    fn next(&mut self) -> clflow::Result<Option<Batch<'_, f32>>> {
        self.2 += 1;
        Ok(self.0[self.1 - 1].get(self.2 - 1).map(Batch::unlabelled))
    }
}

#[test]
fn bad_batches_are_errors_that_name_the_batch() {
    let good = array![[1.0, f32::NAN], [f32::NAN, 2.0]];
    let refusal = |first: &[&Array2<f32>], second: &[&Array2<f32>]| {
        let mut source = Fickle([first, second].map(|pass| pass.iter().copied().cloned().collect()), 0, 0);
        Binning::new().categorical([1]).bin_source(queue(), &mut source).unwrap_err().to_string()
    };
    let in_first = [
        (array![[1.0, 2.0, 3.0]], "batch 1 has 3 features"),
        (array![[1.0, 2.0], [f32::NEG_INFINITY, 2.0]], "-inf at batch 1, row 1, column 0"),
        (array![[1.0, 2.5]], "2.5 at batch 1, row 0, column 1, counted from 0; a category"),
        (array![[1.0, -1.0]], "-1 at batch 1"),
        (array![[1.0, 16_777_216.0]], "16777216 at batch 1"),
    ];
    for (bad, words) in in_first {
        assert!(refusal(&[&good, &bad], &[]).contains(words), "{}", refusal(&[&good, &bad], &[]));
    }
    let (short, full, infinite) = (array![[1.0, 2.0]], Array2::ones((2, 2)), &good * f32::INFINITY);
    let in_second: [(&[&Array2<f32>], _); 5] = [
        (&[&good], "batch 1 is missing"),
        (&[&good, &good, &good], "batch 2 was not in the first pass"),
        (&[&good, &short], "batch 1 had 2 rows and now has 1"),
        (&[&good, &full], "batch 1 has other missing values"),
        (&[&good, &infinite], "inf at batch 1"),
    ];
    for (second, words) in in_second {
        assert!(refusal(&[&good, &good], second).contains(words), "{}", refusal(&[&good, &good], second));
    }
    assert!(refusal(&[], &[]).contains("no rows"));
    assert!(refusal(&[&good.column(0).insert_axis(Axis(1)).to_owned()], &[]).contains("feature 1 is categorical"));
}

#[test]
fn bad_weights_labels_and_options_are_refused() {
    let x = array![1.0_f32, 2.0];
    let refusal = |batch| Binning::new().bin(queue(), batch).unwrap_err().to_string();
    let (negative, huge, undefined, short) =
        (array![1.0, -1.0], array![3e38, 3e38], array![f32::NAN, 0.0], array![1.0]);
    assert!(refusal(Batch::unlabelled(&x).weights(&negative)).contains("the weight at batch 0, row 1"));
    assert!(refusal(Batch::unlabelled(&x).weights(&huge)).contains("overflows"));
    assert!(refusal(Batch::new(&x, &undefined)).contains("y holds NaN or infinity at batch 0, row 0"));
    assert!(refusal(Batch::new(&x, &short)).contains("in batch 0, X has 2 rows"));
    for max_bin in [0, 1, 65_537] {
        let refused = Binning::new().max_bin(max_bin).bin(queue(), Batch::unlabelled(&x));
        assert!(matches!(refused, Err(Error::InvalidArgument { .. })));
    }
    let binned = Binning::new().bin(queue(), Batch::unlabelled(&x)).unwrap();
    let wider = binned.cuts().bin(queue(), Batch::unlabelled(&Array2::eye(2)));
    assert!(wider.unwrap_err().to_string().contains("batch 0 has 2 features, but the cuts have 1"));
}

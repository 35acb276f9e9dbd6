//! Whole rows in memory.

use clflow::ndarray::{ArrayView2, s};
use clflow::{Batch, Levels, Real};

use crate::selection::Selection;

/// What is kept of the rows for a plot.
const SAMPLED_ROWS: usize = 4000;
const SAMPLED_VALUES: usize = 4 << 20;

/// Each row's numbers and codes, laid out as a [`Selection`] says.
#[derive(Default)]
pub struct Loaded<T> {
    pub numbers: Vec<T>,
    pub codes: Vec<u32>,
}

impl<T: Real> Loaded<T> {
    /// The features, the targets, any weights and any offsets.
    pub fn columns(&self, selection: &Selection) -> [ArrayView2<'_, T>; 4] {
        let (width, features) = (selection.width(), selection.feature_count());
        let all =
            ArrayView2::from_shape((self.numbers.len() / width, width), &self.numbers).expect("every row is whole");
        let end = features + selection.targets.len();
        let last = width - usize::from(selection.offset.is_some());
        [0..features, features..end, end..last, last..width].map(|columns| all.slice_move(s![.., columns]))
    }

    pub fn batch(&self, selection: &Selection) -> Batch<'_, T> {
        let [x, y, weights, offsets] = self.columns(selection);
        let codes =
            ArrayView2::from_shape((x.nrows(), selection.labelled().count()), &self.codes).expect("every row is whole");
        let batch = Batch::from_views(x, y, (weights.ncols() > 0).then_some(weights));
        let batch = (0..offsets.ncols()).fold(batch, |batch, j| batch.offset_view(offsets.slice_move(s![.., j])));
        (0..codes.ncols()).fold(batch, |batch, j| {
            let column = codes.slice_move(s![.., j]);
            if j < selection.clusters.len() { batch.cluster(column) } else { batch.absorb(column) }
        })
    }

    /// Has the codes of each of that many `columns` count from 0, for rows that have only some of the levels.
    pub fn renumber(&mut self, columns: usize) {
        for first in 0..columns {
            let codes = Levels::new().encode(self.codes.iter().copied().skip(first).step_by(columns));
            self.codes.iter_mut().skip(first).step_by(columns).zip(codes).for_each(|(old, new)| *old = new);
        }
    }

    fn push(&mut self, other: &Self, row: usize, (numbers, codes): (usize, usize)) {
        self.numbers.extend_from_slice(&other.numbers[row * numbers..][..numbers]);
        self.codes.extend_from_slice(&other.codes[row * codes..][..codes]);
    }
}

/// What a plot needs of a pass of unknown length: evenly spaced rows, and each feature's spread over them all.
#[derive(Default)]
pub struct Sample<T> {
    pub rows: Loaded<T>,
    seen: usize,
    /// How often it has dropped every other row.
    halvings: u32,
    weight: f64,
    /// Each feature's weighted mean and sum of squares about that.
    moments: Vec<(f64, f64)>,
}

impl<T: Real> Sample<T> {
    pub fn add(&mut self, rows: &Loaded<T>, selection: &Selection) {
        let widths @ (width, _) = (selection.width(), selection.labelled().count());
        let [x, _, weights, _] = rows.columns(selection);
        self.moments.resize(x.ncols(), (0.0, 0.0));
        for row in 0..x.nrows() {
            let weight = weights.row(row).first().map_or(1.0, |weight| weight.into_f64());
            self.weight += weight;
            for ((mean, squares), value) in self.moments.iter_mut().zip(x.row(row)).filter(|_| weight > 0.0) {
                let step = value.into_f64() - *mean;
                *mean += step * weight / self.weight;
                *squares += weight * step * (value.into_f64() - *mean);
            }
            if self.seen.trailing_zeros() >= self.halvings {
                self.rows.push(rows, row, widths);
            }
            self.seen += 1;
            if self.rows.numbers.len() > (SAMPLED_ROWS * width).min(SAMPLED_VALUES) {
                let all = std::mem::take(&mut self.rows);
                (0..all.numbers.len() / width).step_by(2).for_each(|row| self.rows.push(&all, row, widths));
                self.halvings += 1;
            }
        }
    }

    /// The features' standard deviations.
    pub fn deviations(&self) -> Vec<f64> {
        self.moments.iter().map(|(_, squares)| (squares / self.weight).sqrt()).collect()
    }
}

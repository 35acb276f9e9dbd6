//! A Gram matrix to tune on.

use ndarray::{Array2, Axis, s};

use super::geometry::{Geometry, Width};
use super::launch::Gram;
use super::plan::{Shape, Summation};
use crate::array::{Matrix, Real, Vector};
use crate::blas::trial::{Speed, seconds_per_call, signs};
use crate::error::Result;
use crate::kernels::shared::Batch;
use crate::ops::copy;
use crate::runtime::{Event, Queue};

/// The rows repeat after this many.
const PERIOD: usize = 509;

/// Data that is typical of a width, with totals of type `W`. Its entries are ±1, so that every sum is exact.
pub(crate) struct Problem<T, W> {
    /// `[x | y]`, stored by rows and by columns.
    data: [Matrix<T>; 2],
    frame: Matrix<W>,
    summation: Summation,
    /// The Gram matrix of one period.
    expected: Array2<f64>,
}

impl<T: Real, W: Real> Problem<T, W> {
    pub fn new(queue: &Queue, width: Width) -> Result<Self> {
        let (device, columns) = (queue.capabilities(), width.typical_features() + 1);
        let repeats = ((device.cores << 19) / (columns * PERIOD)).max(1);
        let period = signs::<T>(PERIOD, columns, 4);
        let one = Matrix::from_ndarray(queue, &period)?;
        let buffer = || Vector::<T>::workspace(queue, repeats * PERIOD * columns, &[]);
        let (mut by_rows, mut by_cols) = (buffer()?, Matrix::workspace(queue, repeats * PERIOD, columns, &[])?);
        let tiled = by_rows.view_mut().as_matrix((PERIOD * columns, repeats), (1, PERIOD * columns))?;
        let tiled = copy(queue, one.into_buffer().view().as_col().repeated(repeats), tiled, &[])?;
        let by_rows = Matrix::from_buffer(by_rows, repeats * PERIOD, columns, ndarray::Order::RowMajor)?;
        copy(queue, &by_rows, &mut by_cols, &[&tiled])?.wait()?;

        let mut with_ones = period.mapv(T::into_f64);
        with_ones.append(Axis(1), Array2::ones((PERIOD, 1)).view()).expect("the rows are equal in number");
        let frame = Array2::from_shape_fn((columns, 2), |(_, j)| if j == 0 { W::ONE } else { W::ZERO });
        Ok(Self {
            data: [by_rows, by_cols],
            frame: Matrix::from_ndarray(queue, &frame)?,
            summation: Self::summation(queue),
            expected: with_ones.t().dot(&with_ones) * repeats as f64,
        })
    }

    fn summation(queue: &Queue) -> Summation {
        if Summation::plain_is_faster::<T>(queue) { Summation::Plain } else { Summation::Wide }
    }

    /// The candidates for a `width`, the default first.
    pub fn candidates(queue: &Queue, width: Width) -> Vec<Geometry> {
        let shape = Shape::by_rows::<T, W>(PERIOD, width.typical_features(), Self::summation(queue));
        Geometry::candidates(queue.capabilities(), queue.variant(), shape).into_vec()
    }

    pub fn speed(&self, queue: &Queue, geometry: Geometry) -> Result<Speed> {
        let (side, always, mut seconds) = (self.expected.nrows(), Matrix::<i32>::empty(queue)?, 0.0);
        let mut totals = Matrix::<W>::zeros(queue, 2 * side, side)?;
        for data in &self.data {
            let (x, y) = data.view().split_at_col(side - 2)?;
            let batch = Batch { x, y, weights: y.block(..0, ..)? };
            let mut gram = Gram::<T, W>::new(queue, batch, self.summation, geometry, &Event::default())?;
            let mut sum = |totals: &mut Matrix<W>, ready: &Event| {
                gram.sum(queue, self.frame.view(), always.view(), totals, ready)
            };
            let cleared = totals.fill(queue, W::nan(), &[])?;
            let summed = sum(&mut totals, &cleared)?;
            let found = totals.to_ndarray(queue, &[&summed])?;
            let is_right = |((i, j), total): ((usize, usize), &W)| j > i || total.into_f64() == self.expected[(i, j)];
            if !found.slice(s![..;2, ..]).indexed_iter().all(is_right) {
                return Ok(Err("its result is wrong".into()));
            }
            seconds += seconds_per_call(|ready| sum(&mut totals, ready))? / 2.0;
        }
        Ok(Ok((self.data[0].nrows() * side * side) as f64 / seconds))
    }
}

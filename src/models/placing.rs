//! Bringing columns to standard units.

use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::array::{MatMut, MatRef, Matrix, Real, Tiles};
use crate::error::Result;
use crate::kernels::projection::Program;
use crate::kernels::shared::Placing;
pub(super) use crate::kernels::shared::Weighing;
use crate::runtime::{Event, Queue};
use crate::stats::Rows;

/// A `Placing` on the host: a value becomes `(value·factor − centre − tail)·gain`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Scale {
    pub factor: f64,
    pub centre: f64,
    pub tail: f64,
    /// 0 for a constant feature.
    pub gain: f64,
}

impl<W: Real> From<Placing<W>> for Scale {
    fn from(it: Placing<W>) -> Self {
        let [factor, centre, tail, gain] = [it.factor, it.centre, it.centre_tail, it.gain].map(W::into_f64);
        Self { factor, centre, tail, gain }
    }
}

impl Scale {
    /// The standard units in one of the data's.
    pub fn slope(self) -> f64 {
        self.factor * self.gain
    }

    /// What zero becomes.
    pub fn origin(self) -> f64 {
        -(self.centre + self.tail) * self.gain
    }

    /// What becomes zero.
    pub fn mean(self) -> f64 {
        if self.factor == 0.0 { 0.0 } else { (self.centre + self.tail) / self.factor }
    }

    /// A `Placing` in each column.
    pub fn upload<W: Real>(queue: &Queue, scales: &[Self]) -> Result<Matrix<W>> {
        let fields = |it: Self| [it.factor, it.centre, it.tail, it.gain];
        upload(queue, Array2::from_shape_fn((4, scales.len()), |(field, j)| fields(scales[j])[field]).view())
    }
}

/// By columns, rounded to `W`.
pub(super) fn upload<W: Real>(queue: &Queue, a: ArrayView2<'_, f64>) -> Result<Matrix<W>> {
    let by_columns = Array2::from_shape_fn((a.ncols(), a.nrows()), |(j, i)| W::from_f64(a[(i, j)]));
    Matrix::from_buffer(
        Matrix::from_ndarray(queue, &by_columns)?.into_buffer(),
        a.nrows(),
        a.ncols(),
        ndarray::Order::ColumnMajor,
    )
}

/// Waits.
pub(super) fn download<W: Real>(queue: &Queue, a: MatRef<'_, W>, ready: &Event) -> Result<Array2<f64>> {
    Ok(a.to_ndarray(queue, &[ready])?.mapv(W::into_f64))
}

/// Writes the features of each row to a column of `placed`, as cl_kernels/projection.cl describes.
pub(super) fn place<T: Real, W: Real>(
    queue: &Queue,
    rows: Rows<'_, T>,
    placings: MatRef<'_, W>,
    weighing: Weighing,
    mut placed: MatMut<'_, W>,
    ready: &Event,
) -> Result<Event> {
    let (tiles, groups) = Tiles::cover(placed.shape(), rows.x.layout.rows_are_fastest(), queue.group_size());
    let (program, weights) = (Program::<W, T>::new(queue, &[])?, rows.weights_or_none()?);
    program.place_rows(tiles, weighing, &rows.x, &weights, &placings, &mut placed).run(queue, groups, &[ready])
}

//! Norms of matrices.

use super::svd_values;
use crate::array::{AsMatMut, AsMatRef, MatMut, Matrix, Real, Scalar, StackRef};
use crate::error::Result;
use crate::kernels::shared::Gauge;
use crate::kernels::stacks::Program;
use crate::runtime::{Event, Queue};

/// A measure of a matrix. Each is 0 if it has no elements, and NaN if one is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Norm {
    /// The largest sum of a column's magnitudes.
    One,
    /// The largest singular value.
    Two,
    /// The largest sum of a row's magnitudes.
    Infinity,
    /// The root of the sum of squares.
    Frobenius,
    /// The largest magnitude.
    Largest,
    /// The smallest sum of a column's magnitudes, which NumPy calls the order −1.
    MinusOne,
    /// The smallest singular value, which NumPy calls the order −2.
    MinusTwo,
    /// The smallest sum of a row's magnitudes, which NumPy calls the order −∞.
    MinusInfinity,
}

/// `out ← ‖A‖`.
///
/// ```
/// # use clflow::{Matrix, Queue, Scalar, lapack::{self, Norm}, ndarray::array};
/// # let queue = Queue::new()?;
/// let a = Matrix::from_ndarray(&queue, &array![[1.0_f32, -2.0], [3.0, 4.0]])?;
/// let mut out = Scalar::new(&queue, 0.0)?;
/// let summed = lapack::lange(&queue, Norm::One, &a, &mut out, &[])?;
/// assert_eq!(out.get(&queue, &[&summed])?, 6.0);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn lange<T: Real>(
    queue: &Queue,
    norm: Norm,
    a: impl AsMatRef<T>,
    out: &mut Scalar<T>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, a, out) = (&queue.call("lange"), a.as_mat_ref(), out.as_mat_mut());
    let ready = queue.admit(&[a.access()], &[out.access()], deps)?;
    norms(queue, norm, a.repeat(1), out, &ready, |values| {
        svd_values(queue, a, values.row(0)?, &mut Scalar::workspace(queue, &[&ready])?, &[&ready])
    })
}

/// Writes each member's norm to the column `out`. `decompose` writes a row of singular values for each, if they are
/// needed.
pub(crate) fn norms<T: Real>(
    queue: &Queue,
    norm: Norm,
    a: StackRef<'_, T>,
    mut out: MatMut<'_, T>,
    ready: &Event,
    decompose: impl FnOnce(MatMut<'_, T>) -> Result<Event>,
) -> Result<Event> {
    let (a, within, among) = match norm {
        Norm::One => (a, Gauge::Sum, Gauge::Largest),
        Norm::Infinity => (a.t(), Gauge::Sum, Gauge::Largest),
        Norm::Frobenius => (a, Gauge::Length, Gauge::Length),
        Norm::MinusTwo => (a, Gauge::Largest, Gauge::Smallest),
        Norm::Largest | Norm::Two => (a, Gauge::Largest, Gauge::Largest),
        Norm::MinusOne => (a, Gauge::Sum, Gauge::Smallest),
        Norm::MinusInfinity => (a.t(), Gauge::Sum, Gauge::Smallest),
    };
    let ((count, rows, cols), program) = (a.shape(), Program::new(queue, &[])?);
    let is_spectral = matches!(norm, Norm::Two | Norm::MinusTwo);
    let mut table =
        Matrix::workspace_in(queue, (count, if is_spectral { rows.min(cols) } else { cols }), true, &[ready])?;
    let measured = match is_spectral {
        true => decompose(table.view_mut())?,
        false => program.measure_columns(within, a.into(), &mut table).run_items(queue, count * cols, &[ready])?,
    };
    program.measure_columns(among, table.view().stack(count)?.t().into(), &mut out).run_items(
        queue,
        count,
        &[&measured],
    )
}

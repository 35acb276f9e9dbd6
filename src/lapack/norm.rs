//! Norms of matrices that come from their entries.

use crate::array::{AsMatMut, AsMatRef, MatMut, Matrix, Real, Scalar, StackRef};
use crate::error::Result;
use crate::kernels::shared::Gauge;
use crate::kernels::stacks::Program;
use crate::runtime::{Event, Queue};

/// A measure of a matrix's entries. Each is 0 if there are none, and NaN if one is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Norm {
    /// The largest sum of a column's magnitudes.
    One,
    /// The largest sum of a row's magnitudes.
    Infinity,
    /// The root of the sum of squares.
    Frobenius,
    /// The largest magnitude.
    Largest,
    /// The smallest sum of a column's magnitudes, which NumPy calls the order −1.
    MinusOne,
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
    norms(queue, norm, a.repeat(1), out, &ready)
}

/// Writes each member's norm to the column `out`.
pub(crate) fn norms<T: Real>(
    queue: &Queue,
    norm: Norm,
    a: StackRef<'_, T>,
    mut out: MatMut<'_, T>,
    ready: &Event,
) -> Result<Event> {
    let (a, within, among) = match norm {
        Norm::One => (a, Gauge::Sum, Gauge::Largest),
        Norm::Infinity => (a.t(), Gauge::Sum, Gauge::Largest),
        Norm::Frobenius => (a, Gauge::Length, Gauge::Length),
        Norm::Largest => (a, Gauge::Largest, Gauge::Largest),
        Norm::MinusOne => (a, Gauge::Sum, Gauge::Smallest),
        Norm::MinusInfinity => (a.t(), Gauge::Sum, Gauge::Smallest),
    };
    let ((count, _, cols), program) = (a.shape(), Program::new(queue, &[])?);
    let mut table = Matrix::workspace_in(queue, (count, cols), true, &[ready])?;
    let measured = program.measure_columns(within, a.into(), &mut table).run_items(queue, count * cols, &[ready])?;
    program.measure_columns(among, table.view().stack(count)?.t().into(), &mut out).run_items(
        queue,
        count,
        &[&measured],
    )
}

//! The numbers that LU factors give: the determinant, the condition and the growth.

use super::solve::{side_of_factors, substitute};
use crate::array::{AsMatMut, AsMatRef, AsVecRef, Matrix, Real, Scalar, Vector};
use crate::error::Result;
use crate::kernels::lu::Program;
use crate::lapack::{Trans, small};
use crate::ops::{Reduction, reduce};
use crate::runtime::{Event, Queue};

/// The condition estimate starts from this many vectors, which cost a GPU no more than one does.
const PROBES: usize = 8;
/// And moves each this many times.
const ASCENTS: usize = 2;

/// `out ← det A`, from the `lu` and `pivots` that [`getrf`](super::getrf) left. It overflows only if the result does.
///
/// ```
/// # use clflow::{Matrix, Queue, Scalar, Vector, lapack, ndarray::array};
/// # let queue = Queue::new()?;
/// let mut a = Matrix::from_ndarray(&queue, &array![[1.0_f32, 3.0], [2.0, 4.0]])?;
/// let (mut pivots, mut info) = (Vector::zeros(&queue, 2)?, Scalar::new(&queue, 0)?);
/// let (mut sign, mut out) = (Scalar::new(&queue, 0.0)?, Scalar::new(&queue, 0.0)?);
/// lapack::getrf(&queue, &mut a, &mut pivots, &mut info, &[])?;
/// lapack::determinant(&queue, &a, &pivots, &mut out, &[])?;
/// assert_eq!(out.get(&queue, &[])?, -2.0);
/// lapack::signed_log_determinant(&queue, &a, &pivots, &mut sign, &mut out, &[])?;
/// assert!((sign.get(&queue, &[])? * out.get(&queue, &[])?.exp() + 2.0).abs() < 1e-5);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn determinant<T: Real>(
    queue: &Queue,
    lu: impl AsMatRef<T>,
    pivots: impl AsVecRef<i32>,
    out: &mut Scalar<T>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, lu, pivots) = (&queue.call("determinant"), lu.as_mat_ref(), pivots.as_mat_ref());
    side_of_factors(queue, lu, pivots)?;
    small::determinants(queue, lu.repeat(1), pivots.t(), [Some(out.as_mat_mut()), None, None], deps)
}

/// As [`determinant`], in the form `sign·exp(logarithm)`, which stays in range. For a singular matrix those are 0 and
/// −∞.
#[track_caller]
pub fn signed_log_determinant<T: Real>(
    queue: &Queue,
    lu: impl AsMatRef<T>,
    pivots: impl AsVecRef<i32>,
    sign: &mut Scalar<T>,
    logarithm: &mut Scalar<T>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, lu, pivots) = (&queue.call("signed_log_determinant"), lu.as_mat_ref(), pivots.as_mat_ref());
    side_of_factors(queue, lu, pivots)?;
    let outputs = [None, Some(sign.as_mat_mut()), Some(logarithm.as_mat_mut())];
    small::determinants(queue, lu.repeat(1), pivots.t(), outputs, deps)
}

/// Estimates `1 / (‖A‖₁·‖A⁻¹‖₁)` from the `lu` that [`getrf`](super::getrf) left, and the `norm` that A had by
/// [`Norm::One`](crate::lapack::Norm::One). It is 0 for a singular matrix, is never too small, and is rarely three
/// times too large. The method is Hager's, from several starting vectors.
///
/// ```
/// # use clflow::{Matrix, Queue, Scalar, Vector, lapack::{self, Norm}, ndarray::array};
/// # let queue = Queue::new()?;
/// let mut a = Matrix::from_ndarray(&queue, &array![[1.0_f32, 3.0], [2.0, 4.0]])?;
/// let (mut pivots, mut info) = (Vector::zeros(&queue, 2)?, Scalar::new(&queue, 0)?);
/// let (mut norm, mut largest) = (Scalar::new(&queue, 0.0)?, Scalar::new(&queue, 0.0)?);
/// lapack::lange(&queue, Norm::One, &a, &mut norm, &[])?;
/// lapack::lange(&queue, Norm::Largest, &a, &mut largest, &[])?;
/// lapack::getrf(&queue, &mut a, &mut pivots, &mut info, &[])?;
///
/// let mut out = Scalar::new(&queue, 0.0)?;
/// lapack::gecon(&queue, &a, &norm, &mut out, &[])?;
/// assert!((1.0 / out.get(&queue, &[])? - 21.0).abs() < 1e-3);
/// lapack::lu_growth(&queue, &a, &largest, &mut out, &[])?;
/// assert_eq!(out.get(&queue, &[])?, 1.0);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn gecon<T: Real>(
    queue: &Queue,
    lu: impl AsMatRef<T>,
    norm: &Scalar<T>,
    out: &mut Scalar<T>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, lu) = (&queue.call("gecon"), lu.as_mat_ref());
    let n = lu.side("the factors", queue.site())?;
    let ready = queue.admit(&[lu.access(), norm.as_mat_ref().access()], &[out.as_mat_mut().access()], deps)?;
    if n == 0 {
        return out.set(queue, T::ONE, &[&ready]);
    }
    // The interchanges only reorder the inverse's columns, so they play no part.
    let (mut x, mut estimates) =
        (Matrix::workspace(queue, n, PROBES, &[&ready])?, Vector::workspace(queue, PROBES, &[&ready])?);
    let program = Program::new(queue, &[])?;
    let mut done = program.start_probes(norm, &mut x, &mut estimates).run(queue, PROBES, &[&ready])?;
    for ascent in 0..=ASCENTS {
        if ascent > 0 {
            done = substitute(queue, Trans::Yes, lu, x.view_mut(), &done)?;
            done = program.take_steepest(norm, &mut x).run(queue, PROBES, &[&done])?;
        }
        done = substitute(queue, Trans::No, lu, x.view_mut(), &done)?;
        done = program.take_signs(norm, &mut x, &mut estimates).run(queue, PROBES, &[&done])?;
    }
    program.reciprocal_condition(norm, &estimates, out).run(queue, 1, &[&done])
}

/// `out ← max|U| / max|A|`, from the `lu` that [`getrf`](super::getrf) left, and the `largest` magnitude that A had.
/// The backward error of a solve is about ε times this growth, which is rarely above `√n`.
///
/// [`gecon`] has an example.
#[track_caller]
pub fn lu_growth<T: Real>(
    queue: &Queue,
    lu: impl AsMatRef<T>,
    largest: &Scalar<T>,
    out: &mut Scalar<T>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, lu) = (&queue.call("lu_growth"), lu.as_mat_ref());
    let ready = queue.admit(&[lu.access(), largest.as_mat_ref().access()], &[out.as_mat_mut().access()], deps)?;
    if lu.layout.len() == 0 {
        return out.set(queue, T::ONE, &[&ready]);
    }
    let mut growths = Vector::workspace(queue, lu.ncols(), &[&ready])?;
    let found =
        Program::new(queue, &[])?.column_growth(largest, &lu, &mut growths).run(queue, lu.ncols(), &[&ready])?;
    reduce(queue, Reduction::Max, &growths, out, &[&found])
}

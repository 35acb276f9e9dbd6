//! The symmetric eigenproblem: scale, reduce to tridiagonal form, solve that, and transform back.

pub(super) mod divide;
mod generalised;
pub(super) mod graded;
mod program;
pub(super) mod small;
mod tridiagonal;

pub use generalised::sygvd;
use program::program;
use tridiagonal::Tridiagonal;

use crate::array::{AsMatMut, AsMatRef, AsVecMut, MatMut, MatRef, Matrix, Real, Scalar, Tiles, Uplo, Vector};
use crate::error::Result;
use crate::kernels::shared::SOUGHT_ON_CPU;
use crate::ops::fold::{Combine, Fold, Term};
use crate::ops::{copy, mirror};
use crate::runtime::{Event, Queue};

/// The eigenvalues of the symmetric matrix in the triangle `uplo` of `a`, ascending, with orthonormal eigenvectors left
/// in the columns of `a`. The method is Householder reduction, then divide and conquer; on a GPU, up
/// to 32 rows take Jacobi's.
///
/// `info` becomes 0, or −1 if the triangle holds NaN or infinity; the values are then NaN.
///
/// ```
/// # use clflow::{Matrix, Queue, Scalar, Uplo, Vector, lapack, ndarray::array};
/// # let queue = Queue::new()?;
/// let mut a = Matrix::from_ndarray(&queue, &array![[2.0_f32, 1.0], [1.0, 2.0]])?;
/// let (mut values, mut info) = (Vector::zeros(&queue, 2)?, Scalar::new(&queue, 0)?);
/// let decomposed = lapack::syevd(&queue, Uplo::Lower, &mut a, &mut values, &mut info, &[])?;
/// lapack::check(&queue, &info, &[&decomposed])?;
/// assert!((values.get(&queue, 1, &[])? - 3.0).abs() < 1e-5);
/// assert!((a.get(&queue, (0, 1), &[])?.abs() - 0.5_f32.sqrt()).abs() < 1e-5);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn syevd<T: Real>(
    queue: &Queue,
    uplo: Uplo,
    mut a: impl AsMatMut<T>,
    mut values: impl AsVecMut<T>,
    info: &mut Scalar<i32>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("syevd");
    let (mut a, values) = (a.as_mat_mut(), values.as_mat_mut());
    let ready = queue.admit(&[], &[a.access(), values.access(), info.as_mat_mut().access()], deps)?;
    if small::is_small(queue, checked_side(queue, a.view(), values.view())?) {
        let (given, copied) = a.view().with_lower(uplo).packed(queue, &[&ready])?;
        return small::rotate(queue, given.view(), [values, a], info.as_mat_mut(), &copied);
    }
    through_tridiagonal(queue, uplo, a.alias(), values, info, &ready, |reduced, values, ready| {
        let conquered = divide::solve(queue, (&reduced.diagonal, &reduced.couplings), values, a.view_mut(), ready)?;
        reduced.transform_back(queue, a.view_mut(), &conquered)
    })
}

/// As [`syevd`], without the eigenvectors and leaving `a` as it is. With no vectors to merge, the tridiagonal problem
/// is solved by bisection.
///
/// ```
/// # use clflow::{Matrix, Queue, Scalar, Uplo, Vector, lapack, ndarray::array};
/// # let queue = Queue::new()?;
/// let a = Matrix::from_ndarray(&queue, &array![[2.0_f32, 1.0], [1.0, 2.0]])?;
/// let (mut values, mut info) = (Vector::zeros(&queue, 2)?, Scalar::new(&queue, 0)?);
/// let found = lapack::syevd_values(&queue, Uplo::Lower, &a, &mut values, &mut info, &[])?;
/// assert!((values.get(&queue, 0, &[&found])? - 1.0).abs() < 1e-5);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn syevd_values<T: Real>(
    queue: &Queue,
    uplo: Uplo,
    a: impl AsMatRef<T>,
    mut values: impl AsVecMut<T>,
    info: &mut Scalar<i32>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("syevd_values");
    let (a, values) = (a.as_mat_ref(), values.as_mat_mut());
    let ready = queue.admit(&[a.access()], &[values.access(), info.as_mat_mut().access()], deps)?;
    if small::is_small(queue, checked_side(queue, a, values.view())?) {
        return small::rotate(queue, a.with_lower(uplo), [values, a.nothing().written()], info.as_mat_mut(), &ready);
    }
    through_tridiagonal(queue, uplo, a, values, info, &ready, |reduced, values, ready| {
        bisect(queue, (&reduced.diagonal, &reduced.couplings), values, ready)
    })
}

/// The lowest eigenvalues of a tridiagonal matrix of about unit size: as many as there is room for.
pub(super) fn bisect<T: Real>(
    queue: &Queue,
    (diagonal, couplings): (&Vector<T>, &Vector<T>),
    mut values: MatMut<'_, T>,
    ready: &Event,
) -> Result<Event> {
    let searches = values.nrows().div_ceil(if queue.capabilities().is_serial() { SOUGHT_ON_CPU } else { 1 });
    program(queue)?.bisect(diagonal, couplings, &mut values).run_items(queue, searches, &[ready])
}

/// Takes `a` to unit size, or to zero with a failure in `info` if it is not finite. Gives its largest magnitude.
pub(super) fn scale_to_unit<T: Real>(
    queue: &Queue,
    mut a: MatMut<'_, T>,
    info: &mut Scalar<i32>,
    ready: &Event,
) -> Result<(Scalar<T>, Event)> {
    let mut largest = Scalar::workspace(queue, &[ready])?;
    let sized = Fold::new(Term::Magnitude, Combine::Max).all(queue, a.view(), largest.as_mat_mut(), &[ready])?;
    let (tiles, count) = Tiles::cover(a.shape(), false, queue.group_size());
    let scaled = program(queue)?.scale_to_unit(tiles, &largest, &mut a, info).run(queue, count, &[&sized])?;
    Ok((largest, scaled))
}

fn checked_side<T: Real>(queue: &Queue, a: MatRef<'_, T>, values: MatRef<'_, T>) -> Result<usize> {
    match (a.side("A", queue.site())?, values.nrows()) {
        (n, room) if n == room => Ok(n),
        (n, room) => {
            Err(queue.site().shape(format!("A is {} but there is room for {room} values; it needs {n}", a.layout)))
        }
    }
}

/// Reduces a copy of `a` at unit size, has `solve` find that problem's values, and scales them back.
fn through_tridiagonal<T: Real>(
    queue: &Queue,
    uplo: Uplo,
    a: MatRef<'_, T>,
    mut values: MatMut<'_, T>,
    info: &mut Scalar<i32>,
    ready: &Event,
    solve: impl FnOnce(&Tridiagonal<T>, MatMut<'_, T>, &Event) -> Result<Event>,
) -> Result<Event> {
    let n = a.nrows();
    if n == 0 {
        return info.set(queue, 0, &[ready]);
    }
    let mut whole = Matrix::padded_workspace(queue, n, n + 1, &[ready])?;
    let mut work = whole.view_mut().block(.., 1..)?;
    let copied = copy(queue, a, &mut work, &[ready])?;
    let mirrored = mirror(queue, uplo, &mut work, &[&copied])?;
    let (largest, scaled) = scale_to_unit(queue, work, info, &mirrored)?;

    let (tridiagonal, reduced) = Tridiagonal::reduce(queue, whole, &scaled)?;
    let solved = solve(&tridiagonal, values.view_mut(), &reduced)?;
    program(queue)?.scale_back(&largest, &mut values).run_items(queue, n, &[&solved])
}

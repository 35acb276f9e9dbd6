//! The QR factorisation, by Householder reflectors. It is backward stable column by column, whatever the rank.

mod factor;

pub(super) use factor::Qr;
use factor::program;

use super::Trans;
use super::householder::Reflectors;
use crate::array::{AsMatMut, AsMatRef, AsVecMut, AsVecRef, MatRef, Matrix, Real, Scalar, Tiles};
use crate::error::Result;
use crate::ops::{copy, fill};
use crate::runtime::{Event, Queue};

/// Factors the m×n matrix `a` as `Q·R`. The shapes of `q` and `r` say how much is wanted, with k the lesser of m and n.
///
/// | `q` | `r` | |
/// |---|---|---|
/// | m×k | k×n | The thin factors |
/// | m×m | m×n | The full ones |
/// | m×0 | k×n | R alone |
///
/// `info` becomes 0, or −1 if `a` holds NaN or infinity. The signs are LAPACK's. It takes workspace for A.
///
/// ```
/// # use clflow::{Matrix, Queue, Scalar, lapack, ndarray::array};
/// # let queue = Queue::new()?;
/// let a = Matrix::from_ndarray(&queue, &array![[3.0_f32], [4.0]])?;
/// let (mut q, mut r) = (Matrix::zeros(&queue, 2, 1)?, Matrix::zeros(&queue, 1, 1)?);
/// let factored = lapack::qr(&queue, &a, &mut q, &mut r, &mut Scalar::new(&queue, 0)?, &[])?;
/// assert!((r.get(&queue, (0, 0), &[&factored])? + 5.0).abs() < 1e-5);
/// assert!((q.get(&queue, (1, 0), &[&factored])? + 0.8).abs() < 1e-5);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn qr<T: Real>(
    queue: &Queue,
    a: impl AsMatRef<T>,
    mut q: impl AsMatMut<T>,
    mut r: impl AsMatMut<T>,
    info: &mut Scalar<i32>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("qr");
    let (a, q, r) = (a.as_mat_ref(), q.as_mat_mut(), r.as_mat_mut());
    let ((rows, cols), (q_cols, r_rows)) = (a.shape(), inner_sides(a.shape(), q.ncols()));
    q.view().expect("Q", (rows, q_cols), queue.site()).and(r.view().expect("R", (r_rows, cols), queue.site()))?;
    let ready = queue.admit(&[a.access()], &[q.access(), r.access(), info.as_mat_mut().access()], deps)?;
    if rows.min(cols) == 0 {
        return Reflectors(a.without_columns()).form(queue, q, &info.set(queue, 0, &[&ready])?);
    }
    let (factors, factored) = Qr::new(queue, a, info, &ready)?;
    let (upper, below) = r.split_at_row(rows.min(cols))?;
    let copied = fill(queue, below, T::ZERO, &[&copy(queue, &factors.r, upper, &[&factored])?])?;
    if q_cols == 0 { Ok(copied) } else { factors.reflectors()?.form(queue, q, &copied) }
}

/// The columns of Q and the rows of R in the form that a Q of `given` columns asks for.
pub(crate) fn inner_sides((rows, cols): (usize, usize), given: usize) -> (usize, usize) {
    match given {
        0 => (0, rows.min(cols)),
        _ if given == rows => (rows, rows),
        _ => (rows.min(cols), rows.min(cols)),
    }
}

/// Factors `a` in place as `Q·R`, in LAPACK's compact form. R is on and above the diagonal. Q is the product of
/// `I − tau[j]·v·vᵀ`, where v is 1 in row j and has the rest of column j below that. `tau` is as long as the shorter
/// side.
///
/// `info` is as for [`qr`], which is faster if Q itself is wanted.
///
/// ```
/// # use clflow::{Matrix, Queue, Scalar, Vector, lapack::{self, Trans}, ndarray::array};
/// # let queue = Queue::new()?;
/// let mut a = Matrix::from_ndarray(&queue, &array![[3.0_f32], [4.0]])?;
/// let (mut tau, mut q) = (Vector::zeros(&queue, 1)?, Matrix::zeros(&queue, 2, 2)?);
/// lapack::geqrf(&queue, &mut a, &mut tau, &mut Scalar::new(&queue, 0)?, &[])?;
/// lapack::orgqr(&queue, &a, &tau, &mut q, &[])?;
/// lapack::ormqr(&queue, Trans::Yes, &a, &tau, &mut q, &[])?;
/// assert!((q.get(&queue, (1, 1), &[])? - 1.0).abs() < 1e-5);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn geqrf<T: Real>(
    queue: &Queue,
    mut a: impl AsMatMut<T>,
    mut tau: impl AsVecMut<T>,
    info: &mut Scalar<i32>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("geqrf");
    let (mut a, mut tau) = (a.as_mat_mut(), tau.as_mat_mut());
    tau.view().expect("tau", (a.nrows().min(a.ncols()), 1), queue.site())?;
    let ready = queue.admit(&[], &[a.access(), tau.access(), info.as_mat_mut().access()], deps)?;
    if tau.nrows() == 0 {
        return info.set(queue, 0, &[&ready]);
    }
    let (factors, factored) = Qr::new(queue, a.view(), info, &ready)?;
    let (tiles, groups) = Tiles::cover(a.shape(), !a.layout().rows_are_fastest(), queue.group_size());
    let (program, reflectors) = (program(queue)?, factors.reflectors()?.0);
    program.pack_reflectors(tiles, &reflectors, &factors.r, &mut a, &mut tau).run(queue, groups, &[&factored])
}

/// Writes the leading columns of Q to `q`, from the `factors` and `tau` that [`geqrf`] left, which has an example.
#[track_caller]
pub fn orgqr<T: Real>(
    queue: &Queue,
    factors: impl AsMatRef<T>,
    tau: impl AsVecRef<T>,
    mut q: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("orgqr");
    let (factors, tau, q) = (factors.as_mat_ref(), tau.as_mat_ref(), q.as_mat_mut());
    q.view().expect("Q", (factors.nrows(), q.ncols().min(factors.nrows())), queue.site())?;
    let ready = queue.admit(&[factors.access(), tau.access()], &[q.access()], deps)?;
    let (whole, unpacked) = unpack(queue, factors, tau, &ready)?;
    Reflectors(whole.view().block(.., ..whole.ncols().min(q.ncols()))?).form(queue, q, &unpacked)
}

/// `C ← Q·C` or `Qᵀ·C`, from the `factors` and `tau` that [`geqrf`] left, which has an example. For `C·Q`, pass `c`'s
/// transpose and the other `trans`.
#[track_caller]
pub fn ormqr<T: Real>(
    queue: &Queue,
    trans: Trans,
    factors: impl AsMatRef<T>,
    tau: impl AsVecRef<T>,
    mut c: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("ormqr");
    let (factors, tau, c) = (factors.as_mat_ref(), tau.as_mat_ref(), c.as_mat_mut());
    c.view().expect("C", (factors.nrows(), c.ncols()), queue.site())?;
    let ready = queue.admit(&[factors.access(), tau.access()], &[c.access()], deps)?;
    let (whole, unpacked) = unpack(queue, factors, tau, &ready)?;
    Reflectors(whole.view()).apply(queue, trans, c, &unpacked)
}

fn unpack<T: Real>(
    queue: &Queue,
    factors: MatRef<'_, T>,
    tau: MatRef<'_, T>,
    ready: &Event,
) -> Result<(Matrix<T>, Event)> {
    let (rows, count) = (factors.nrows(), factors.nrows().min(factors.ncols()));
    tau.expect("tau", (count, 1), queue.site())?;
    let mut whole = Matrix::padded_workspace(queue, rows, count, &[ready])?;
    let (tiles, groups) = Tiles::cover((rows, count), !factors.layout.rows_are_fastest(), queue.group_size());
    let unpacked = program(queue)?.unpack_reflectors(tiles, &factors, &tau, &mut whole).run(queue, groups, &[ready])?;
    Ok((whole, unpacked))
}

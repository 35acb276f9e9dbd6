//! Least squares of any rank, and the pseudoinverse.

use super::svd;
use crate::array::{AsMatMut, AsMatRef, AsVecMut, MatMut, MatRef, Matrix, Real, Scalar, Vector};
use crate::blas::gemm;
use crate::error::Result;
use crate::kernels::stacks::Program;
use crate::lapack::qr::Qr;
use crate::lapack::{Trans, small};
use crate::runtime::{Event, Queue};

/// Writes the shortest `x` that minimises `‖A·x − b‖₂`, for each column of `b`. A may have any shape and rank.
///
/// Singular values up to `cutoff` times the largest count as zero; `max(m, n)·ε` is usual. `values` gets them all, and
/// `rank` the number that count. `info` is as for [`svd`].
///
/// ```
/// # use clflow::{Matrix, Queue, Scalar, Vector, lapack, ndarray::array};
/// # let queue = Queue::new()?;
/// let a = Matrix::from_ndarray(&queue, &array![[1.0_f32, 1.0], [2.0, 2.0], [3.0, 3.0]])?;
/// let b = Vector::from_ndarray(&queue, &[2.0, 4.0, 6.0])?;
/// let (mut x, mut values) = (Vector::zeros(&queue, 2)?, Vector::zeros(&queue, 2)?);
/// let (mut rank, mut info) = (Scalar::new(&queue, 0)?, Scalar::new(&queue, 0)?);
/// let solved = lapack::least_squares(&queue, &a, &b, 1e-6, &mut x, &mut values, &mut rank, &mut info, &[])?;
/// assert_eq!(rank.get(&queue, &[&solved])?, 1);
/// assert!((x.get(&queue, 1, &[&solved])? - 1.0).abs() < 1e-5);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
#[allow(clippy::too_many_arguments, reason = "they are those of LAPACK's gelsd")]
pub fn least_squares<T: Real>(
    queue: &Queue,
    a: impl AsMatRef<T>,
    b: impl AsMatRef<T>,
    cutoff: T,
    mut x: impl AsMatMut<T>,
    mut values: impl AsVecMut<T>,
    rank: &mut Scalar<i32>,
    info: &mut Scalar<i32>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("least_squares");
    let (a, b, x, mut values) = (a.as_mat_ref(), b.as_mat_ref(), x.as_mat_mut(), values.as_mat_mut());
    let ((rows, cols), site) = (a.shape(), queue.site());
    b.expect("B", (rows, b.ncols()), site).and(x.view().expect("X", (cols, b.ncols()), site))?;
    values.view().expect("the values", (rows.min(cols), 1), site)?;
    let outputs = [x.access(), values.access(), rank.as_mat_mut().access(), info.as_mat_mut().access()];
    let ready = queue.admit(&[a.access(), b.access()], &outputs, deps)?;
    let (cutoff, set) = checked_cutoff(queue, cutoff, &ready)?;

    let solved = if rows > cols && cols > 0 {
        let (factors, factored) = Qr::new(queue, a, info, &set)?;
        let (mut sides, copied) = b.packed(queue, &[&factored])?;
        let reflected = factors.reflectors()?.apply(queue, Trans::Yes, sides.view_mut(), &copied)?;
        let system = (factors.r.view(), Some((sides.view().block(..cols, ..)?, &reflected)));
        solve(queue, system, &cutoff, x, values.view_mut(), info, &factored)?
    } else {
        solve(queue, (a, Some((b, &set))), &cutoff, x, values.view_mut(), info, &set)?
    };
    let (values, mut zero) = (values.view().t(), Scalar::workspace(queue, &[&ready])?);
    let cleared = zero.set(queue, T::ZERO, &[&solved])?;
    Program::new(queue, &[])?.count_values(&values, &zero, &cutoff, rank).run(queue, 1, &[&cleared])
}

/// Writes the n×m Moore–Penrose inverse of the m×n matrix `a` to `out`. `cutoff` and `info` are as for
/// [`least_squares`].
///
/// ```
/// # use clflow::{Matrix, Queue, Scalar, lapack, ndarray::array};
/// # let queue = Queue::new()?;
/// let (a, mut out) = (Matrix::from_ndarray(&queue, &array![[3.0_f32, 4.0]])?, Matrix::zeros(&queue, 2, 1)?);
/// let inverted = lapack::pseudoinverse(&queue, &a, 1e-6, &mut out, &mut Scalar::new(&queue, 0)?, &[])?;
/// assert!((out.get(&queue, (1, 0), &[&inverted])? - 0.16).abs() < 1e-6);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn pseudoinverse<T: Real>(
    queue: &Queue,
    a: impl AsMatRef<T>,
    cutoff: T,
    mut out: impl AsMatMut<T>,
    info: &mut Scalar<i32>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, a, out) = (&queue.call("pseudoinverse"), a.as_mat_ref(), out.as_mat_mut());
    out.view().expect("the output", a.t().shape(), queue.site())?;
    let ready = queue.admit(&[a.access()], &[out.access(), info.as_mat_mut().access()], deps)?;
    let (cutoff, set) = checked_cutoff(queue, cutoff, &ready)?;
    let mut values = Vector::workspace(queue, a.nrows().min(a.ncols()), &[&ready])?;
    solve(queue, (a, None), &cutoff, out, values.as_mat_mut(), info, &set)
}

fn checked_cutoff<T: Real>(queue: &Queue, cutoff: T, ready: &Event) -> Result<(Scalar<T>, Event)> {
    if cutoff.is_nan() || cutoff < T::ZERO {
        return Err(queue.site().invalid(format!("the cutoff is {cutoff}, but must be 0 or more")));
    }
    let mut scalar = Scalar::workspace(queue, &[ready])?;
    let set = scalar.set(queue, cutoff, &[ready])?;
    Ok((scalar, set))
}

/// `X ← V·Σ⁺·Uᵀ·B`, where no B stands for the identity. A is decomposed while B is being formed.
fn solve<T: Real>(
    queue: &Queue,
    (a, b): (MatRef<'_, T>, Option<(MatRef<'_, T>, &Event)>),
    cutoff: &Scalar<T>,
    x: MatMut<'_, T>,
    mut values: MatMut<'_, T>,
    info: &mut Scalar<i32>,
    ready: &Event,
) -> Result<Event> {
    let matrix = |cols| Matrix::workspace_in(queue, (values.nrows(), cols), true, &[ready]);
    let (mut ut, mut vt, mut projected) =
        (matrix(a.nrows())?, matrix(a.ncols())?, matrix(b.map_or(0, |(b, _)| b.ncols()))?);
    let mut done = svd(queue, a, ut.view_mut().t(), values.view_mut().col(0)?, &mut vt, info, &[ready])?;
    if let Some((b, formed)) = b {
        done = gemm(queue, T::ONE, &ut, b, T::ZERO, &mut projected, &[&done, formed])?;
    }
    let mut y = if b.is_some() { projected } else { ut };
    let divided = small::divide_by_values(queue, values.view().t(), cutoff.as_mat_ref(), y.view_mut().alone(), &done)?;
    gemm(queue, T::ONE, vt.t(), &y, T::ZERO, x, &[&divided])
}

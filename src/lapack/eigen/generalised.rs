//! The generalised symmetric eigenproblem.

use super::syevd;
use crate::array::{AsMatMut, AsVecMut, Real, Scalar, Uplo};
use crate::blas::{Diag, trsm};
use crate::error::Result;
use crate::kernels::stacks::Program;
use crate::lapack::potrf;
use crate::ops::mirror;
use crate::runtime::{Event, Queue};

/// Solves `A·x = λ·B·x` for a symmetric A and a positive definite B, both in the triangle `uplo`. The values ascend.
/// The eigenvectors are left in the columns of `a`, with `Xᵀ·B·X = I`, and B's Cholesky factor in its triangle.
///
/// `info` is [`potrf`]'s for B if that fails, and otherwise [`syevd`]'s.
///
/// ```
/// # use clflow::{Matrix, Queue, Scalar, Uplo, Vector, lapack, ndarray::array};
/// # let queue = Queue::new()?;
/// let mut a = Matrix::from_ndarray(&queue, &array![[8.0_f32, 0.0], [0.0, 3.0]])?;
/// let mut b = Matrix::from_ndarray(&queue, &array![[4.0_f32, 0.0], [0.0, 1.0]])?;
/// let (mut values, mut info) = (Vector::zeros(&queue, 2)?, Scalar::new(&queue, 0)?);
/// let solved = lapack::sygvd(&queue, Uplo::Lower, &mut a, &mut b, &mut values, &mut info, &[])?;
/// assert_eq!(values.to_ndarray(&queue, &[&solved])?, array![2.0, 3.0]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn sygvd<T: Real>(
    queue: &Queue,
    uplo: Uplo,
    mut a: impl AsMatMut<T>,
    mut b: impl AsMatMut<T>,
    mut values: impl AsVecMut<T>,
    info: &mut Scalar<i32>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("sygvd");
    let (mut a, mut b, values) = (a.as_mat_mut(), b.as_mat_mut(), values.as_mat_mut());
    let n = a.view().side("A", queue.site())?;
    b.view().expect("B", (n, n), queue.site()).and(values.view().expect("the values", (n, 1), queue.site()))?;
    let ready = queue.admit(&[], &[a.access(), b.access(), values.access(), info.as_mat_mut().access()], deps)?;

    let mut definite = Scalar::workspace(queue, &[&ready])?;
    let factored = potrf(queue, uplo, &mut b, &mut definite, &[&ready])?;
    let (lower, mirrored) = (b.view().with_lower(uplo), mirror(queue, uplo, &mut a, &[&factored])?);
    let halfway = trsm(queue, Uplo::Lower, Diag::NonUnit, T::ONE, lower, &mut a, &[&mirrored])?;
    let reduced = trsm(queue, Uplo::Lower, Diag::NonUnit, T::ONE, lower, a.view_mut().t(), &[&halfway])?;
    let decomposed = syevd(queue, Uplo::Lower, &mut a, values.col(0)?, info, &[&reduced])?;
    let restored = trsm(queue, Uplo::Upper, Diag::NonUnit, T::ONE, lower.t(), a, &[&decomposed])?;
    Program::<T>::new(queue, &[])?.keep_failure(&definite, info).run(queue, 1, &[&restored])
}

//! Matrix products.

mod plan;
mod problem;
mod product;
mod programs;
mod proof;
mod stacks;
mod tiles;

pub(crate) use product::{Product, staging_of};
pub(crate) use programs::builds as gemm_builds;
pub(crate) use stacks::Stacks;
pub(super) use {
    problem::Problem,
    tiles::{Role, Tile},
};

use crate::array::{AsMatMut, AsMatRef, Real, Uplo};
use crate::error::Result;
use crate::runtime::{Event, Queue};

/// `C ← α·A·B + β·C`. With `alpha == 0`, `a` and `b` are not read.
///
/// ```
/// # use clflow::{Matrix, Queue, blas, ndarray::array};
/// # let queue = Queue::new()?;
/// let a = Matrix::from_ndarray(&queue, &array![[1.0_f32, 2.0], [3.0, 4.0]])?;
/// let mut c = Matrix::zeros(&queue, 2, 2)?;
/// let multiplied = blas::gemm(&queue, 1.0, &a, a.t(), 0.0, &mut c, &[])?;
/// assert_eq!(c.to_ndarray(&queue, &[&multiplied])?, array![[5.0, 11.0], [11.0, 25.0]]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn gemm<T: Real>(
    queue: &Queue,
    alpha: T,
    a: impl AsMatRef<T>,
    b: impl AsMatRef<T>,
    beta: T,
    mut c: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("gemm");
    let (a, b, c) = (a.as_mat_ref(), b.as_mat_ref(), c.as_mat_mut());
    if a.ncols() != b.nrows() {
        return Err(queue
            .site()
            .shape(format!("A is {} but B is {}; A's columns must equal B's rows", a.layout, b.layout)));
    }
    Product { alpha, a, b, beta, part: None }.store(queue, c, deps)
}

/// `C ← α·A·Aᵀ + β·C` on the triangle `uplo` of `c`. The other is neither read nor written. For `AᵀA`, pass `a.t()`.
///
/// ```
/// # use clflow::{Matrix, Queue, Uplo, blas, ndarray::array};
/// # let queue = Queue::new()?;
/// let a = Matrix::from_ndarray(&queue, &array![[1.0_f32, 2.0], [3.0, 4.0]])?;
/// let mut c = Matrix::zeros(&queue, 2, 2)?;
/// let multiplied = blas::syrk(&queue, Uplo::Lower, 1.0, &a, 0.0, &mut c, &[])?;
/// assert_eq!(c.to_ndarray(&queue, &[&multiplied])?, array![[5.0, 0.0], [11.0, 25.0]]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn syrk<T: Real>(
    queue: &Queue,
    uplo: Uplo,
    alpha: T,
    a: impl AsMatRef<T>,
    beta: T,
    mut c: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let a = a.as_mat_ref();
    Product { alpha, a, b: a.t(), beta, part: Some(uplo) }.store(&queue.call("syrk"), c.as_mat_mut(), deps)
}

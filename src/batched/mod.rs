//! Products, solves and factorisations of a whole stack of equally shaped matrices.
//!
//! Each function does to every member what its namesake in [`blas`](crate::blas) or [`lapack`](crate::lapack) does to
//! one matrix. Members of up to 64 rows and columns share a launch. So do larger ones, if they are many.
//!
//! - A stack is a [`StackRef`](crate::StackRef) or a [`StackMut`](crate::StackMut).
//! - Pivots, values and the like are a matrix with a row for each member.
//! - `info` is a vector with a code for each member, and one member's failure does not touch another. [`check`] makes
//!   an error of the first.
//!
//! ```
//! use clflow::{Matrix, Queue, Vector, batched, ndarray::array};
//!
//! let queue = Queue::new()?;
//! // Two systems of two equations. The second is singular.
//! let a = Matrix::from_ndarray(&queue, &array![[1.0_f32, 3.0], [2.0, 4.0], [1.0, 1.0], [1.0, 1.0]])?;
//! let mut x = Vector::from_ndarray(&queue, &[7.0, 10.0, 1.0, 2.0])?;
//! let mut info = Vector::zeros(&queue, 2)?;
//! let solved = batched::solve(&queue, a.view().stack(2)?, x.view_mut().as_col().stack(2)?, &mut info, &[])?;
//! assert_eq!(x.view().slice(..2)?.to_ndarray(&queue, &[&solved])?, array![1.0, 2.0]);
//! assert!(batched::check(&queue, &info, &[&solved]).is_err());
//! # Ok::<(), clflow::Error>(())
//! ```

mod factor;
mod figures;
mod product;
mod route;
mod solve;
mod spectral;

pub use factor::{cholesky, geqrf, getrf, potrf, qr};
pub use figures::{check, condition, determinant, lange, rank, signed_log_determinant};
pub use product::{copy, gemm};
pub use solve::{getrs, inverse, potrs, solve, trsm};
pub use spectral::{pseudoinverse, svd, svd_values, syevd, syevd_values};

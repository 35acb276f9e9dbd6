//! Turning a routine's status code into an error.

use crate::array::Scalar;
use crate::error::{CallSite, Error, Result};
use crate::kernels::shared::{INFO_NOT_CONVERGED, INFO_NOT_FINITE, INFO_SINGULAR};
use crate::runtime::{Event, Queue};

/// Waits for `deps`, reads `info`, and fails if it is not 0.
///
/// | `info` | Error |
/// |---|---|
/// | k > 0 | [`Error::NotPositiveDefinite`] at pivot k − 1 |
/// | −1 | [`Error::NonFinite`] |
/// | −2 | [`Error::NotConverged`] |
/// | −3 − k | [`Error::Singular`] at pivot k |
///
/// ```
/// # use clflow::{Error, Matrix, Queue, Scalar, Uplo, lapack, ndarray::array};
/// # let queue = Queue::new()?;
/// let mut a = Matrix::from_ndarray(&queue, &array![[1.0_f32, 1.0], [1.0, 1.0]])?;
/// let mut info = Scalar::new(&queue, 0)?;
/// let factored = lapack::potrf(&queue, Uplo::Lower, &mut a, &mut info, &[])?;
/// assert!(matches!(lapack::check(&queue, &info, &[&factored]), Err(Error::NotPositiveDefinite { pivot: 1, .. })));
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn check(queue: &Queue, info: &Scalar<i32>, deps: &[&Event]) -> Result<()> {
    let queue = &queue.call("lapack::check");
    verdict(info.get(queue, deps)?, queue.site())
}

pub(crate) fn verdict(code: i32, at: CallSite) -> Result<()> {
    match code {
        0 => Ok(()),
        1.. => Err(Error::NotPositiveDefinite { pivot: code as usize - 1, at }),
        INFO_NOT_FINITE => Err(Error::NonFinite { message: "the matrix holds NaN or infinity".into(), at }),
        INFO_NOT_CONVERGED => Err(Error::NotConverged { message: "the iteration did not converge".into(), at }),
        ..=INFO_SINGULAR => Err(Error::Singular { pivot: INFO_SINGULAR.abs_diff(code) as usize, at }),
    }
}

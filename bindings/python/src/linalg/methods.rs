//! The class through which Python reaches each routine.

use clflow::StackRef;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::{diagonal, factors, solves, spectra, trans, triangle};
use crate::array::{Matrix, Strided};
use crate::process::{exception, run};
use crate::queue::Queue;
use crate::typed::Number;

/// `count` members: the rows of `matrix` shared out equally, or else the whole of it `count` times.
#[pyclass(frozen, module = "clflow._native")]
pub struct Stack {
    queue: Py<Queue>,
    matrix: Py<Matrix>,
    count: usize,
    is_repeated: bool,
}

impl Stack {
    fn view<'a, T: Number>(&self, matrix: &'a Strided<T>) -> PyResult<StackRef<'a, T>> {
        if self.is_repeated {
            Ok(matrix.view().repeat(self.count))
        } else {
            matrix.view().stack(self.count).map_err(exception)
        }
    }
}

/// Evaluates `$body` without the GIL, with each stack as a view, and then `$finish` on its result, if there is one. By
/// default the result is an array of matrices.
macro_rules! on_views {
    ($py:ident, $queue:ident, [$first:ident = $own:expr $(, $rest:ident)*], $body:expr) => {
        on_views!($py, $queue, [$first = $own $(, $rest)*], $body, |made, T| made.map(|it| Matrix::new(T::wrap(it))).into())
    };
    ($py:ident, $queue:ident, [$first:ident = $own:expr $(, $rest:ident)*], $body:expr, |$made:pat_param, $T:ident| $finish:expr) => {
        typed!(&*$own.matrix.get().matrix, |matrix, $T| {
            let ($queue, $first) = (&*$own.queue.get().queue, $own.view(matrix)?);
            $(let $rest = $rest.view($T::pick(&$rest.matrix.get().matrix)?)?;)*
            let $made = run($py, || $body)?;
            Ok($finish)
        })
    };
}

type Matrices = PyResult<Vec<Matrix>>;

#[pymethods]
impl Stack {
    #[new]
    fn new(queue: Py<Queue>, matrix: Py<Matrix>, count: usize, is_repeated: bool) -> Self {
        Self { queue, matrix, count, is_repeated }
    }

    fn transposed(&self, py: Python<'_>) -> Matrices {
        on_views!(py, queue, [a = self], super::Made::copy(queue, a.t()).map(|made| [made.matrix]))
    }

    fn is_finite(&self, py: Python<'_>) -> PyResult<bool> {
        on_views!(py, queue, [a = self], spectra::is_finite(queue, a), |found, T| found)
    }

    fn has_zero_pivot(&self, py: Python<'_>) -> PyResult<bool> {
        on_views!(py, queue, [a = self], solves::has_zero_pivot(queue, a), |found, T| found)
    }

    fn matmul(&self, py: Python<'_>, b: &Self) -> Matrices {
        on_views!(py, queue, [a = self, b], factors::matmul(queue, a, b))
    }

    fn trmm(&self, py: Python<'_>, b: &Self, is_lower: bool, is_unit: bool) -> Matrices {
        on_views!(py, queue, [a = self, b], factors::trmm(queue, (triangle(is_lower), diagonal(is_unit)), a, b))
    }

    fn symm(&self, py: Python<'_>, b: &Self, is_lower: bool) -> Matrices {
        on_views!(py, queue, [a = self, b], factors::symm(queue, triangle(is_lower), a, b))
    }

    fn trtri(&self, py: Python<'_>, is_lower: bool, is_unit: bool) -> Matrices {
        on_views!(py, queue, [a = self], factors::trtri(queue, (triangle(is_lower), diagonal(is_unit)), a))
    }

    fn cholesky(&self, py: Python<'_>, is_lower: bool) -> Matrices {
        on_views!(py, queue, [a = self], factors::cholesky(queue, triangle(is_lower), a))
    }

    fn lu<'py>(&self, py: Python<'py>) -> PyResult<(Matrix, Bound<'py, PyArray2<i32>>, Option<usize>)> {
        on_views!(py, queue, [a = self], factors::lu(queue, a), |(lu, pivots, zero), T| {
            (Matrix::new(T::wrap(lu)), pivots.into_pyarray(py), zero)
        })
    }

    fn lu_quality(&self, py: Python<'_>, lu: &Self) -> Matrices {
        on_views!(py, queue, [a = self, lu], factors::lu_quality(queue, a, lu))
    }

    fn determinants(&self, py: Python<'_>) -> Matrices {
        on_views!(py, queue, [a = self], factors::determinants(queue, a))
    }

    fn qr(&self, py: Python<'_>, q_cols: usize, r_rows: usize) -> Matrices {
        on_views!(py, queue, [a = self], factors::qr(queue, a, q_cols, r_rows))
    }

    fn compact_qr(&self, py: Python<'_>) -> Matrices {
        on_views!(py, queue, [a = self], factors::compact_qr(queue, a))
    }

    fn ormqr(&self, py: Python<'_>, tau: &Self, c: &Self, is_transposed: bool) -> Matrices {
        on_views!(py, queue, [a = self, tau, c], factors::ormqr(queue, trans(is_transposed), [a, tau, c]))
    }

    fn solve(&self, py: Python<'_>, b: &Self) -> Matrices {
        on_views!(py, queue, [a = self, b], solves::solve(queue, a, b))
    }

    fn inverse(&self, py: Python<'_>) -> Matrices {
        on_views!(py, queue, [a = self], solves::inverse(queue, a))
    }

    fn lu_solve(&self, py: Python<'_>, pivots: PyReadonlyArray2<'_, i32>, b: &Self, is_transposed: bool) -> Matrices {
        let pivots = pivots.as_array();
        on_views!(py, queue, [a = self, b], solves::lu_solve(queue, trans(is_transposed), (a, pivots), b))
    }

    fn cholesky_solve(&self, py: Python<'_>, b: &Self, is_lower: bool) -> Matrices {
        on_views!(py, queue, [a = self, b], solves::cholesky_solve(queue, triangle(is_lower), a, b))
    }

    fn triangular_solve(
        &self,
        py: Python<'_>,
        b: &Self,
        is_lower: bool,
        is_unit: bool,
        is_transposed: bool,
    ) -> Matrices {
        let form = (triangle(is_lower != is_transposed), diagonal(is_unit));
        on_views!(
            py,
            queue,
            [a = self, b],
            solves::triangular_solve(queue, form, if is_transposed { a.t() } else { a }, b)
        )
    }

    fn least_squares(&self, py: Python<'_>, b: &Self, cutoff: f64) -> PyResult<(Vec<Matrix>, i32)> {
        on_views!(py, queue, [a = self, b], solves::least_squares(queue, a, b, cutoff), |(made, rank), T| {
            (made.map(|it| Matrix::new(T::wrap(it))).into(), rank)
        })
    }

    fn eigenpairs(&self, py: Python<'_>, is_lower: bool, has_vectors: bool) -> Matrices {
        on_views!(py, queue, [a = self], spectra::eigenpairs(queue, triangle(is_lower), a, has_vectors))
    }

    fn generalised_eigenpairs(&self, py: Python<'_>, b: &Self, is_lower: bool) -> Matrices {
        on_views!(py, queue, [a = self, b], spectra::generalised_eigenpairs(queue, triangle(is_lower), a, b))
    }

    fn svd(&self, py: Python<'_>, u_cols: usize, vt_rows: usize) -> Matrices {
        on_views!(py, queue, [a = self], spectra::svd(queue, a, u_cols, vt_rows))
    }

    fn singular_values(&self, py: Python<'_>) -> Matrices {
        on_views!(py, queue, [a = self], spectra::singular_values(queue, a))
    }

    fn pseudoinverse(&self, py: Python<'_>, cutoffs: PyReadonlyArray1<'_, f64>) -> Matrices {
        let cutoffs = cutoffs.as_array();
        on_views!(py, queue, [a = self], spectra::pseudoinverse(queue, a, cutoffs))
    }

    fn ranks<'py>(
        &self,
        py: Python<'py>,
        absolute: PyReadonlyArray1<'_, f64>,
        relative: PyReadonlyArray1<'_, f64>,
    ) -> PyResult<Bound<'py, PyArray1<i32>>> {
        let cutoffs = [absolute.as_array(), relative.as_array()];
        on_views!(py, queue, [a = self], spectra::ranks(queue, a, cutoffs), |ranks, T| ranks.into_pyarray(py))
    }

    fn conditions(&self, py: Python<'_>, order: f64) -> Matrices {
        on_views!(py, queue, [a = self], spectra::conditions(queue, a, order))
    }
}

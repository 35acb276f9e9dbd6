//! Grouped fits.

use clflow::LinearRegression;
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::labels::Column;
use crate::operand::Rows;
use crate::process::run_until_signal;
use crate::queue::Queue;
use crate::typed::width;

/// The coefficients, the intercepts, the standard errors of each, the ranks and the residual degrees of freedom.
#[pyfunction]
pub fn fit_groups<'py>(
    py: Python<'py>,
    queue: &Queue,
    rows: Rows<'_>,
    groups: Column<'_>,
    has_intercept: bool,
    is_wide: bool,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    typed!(width(is_wide), |(), T| {
        let (rows, codes, options) =
            (rows.read_as::<T>()?, groups.codes(), LinearRegression::new().intercept(has_intercept));
        let fit = |queue: &clflow::Queue| {
            let fits = rows.with_batch(|batch| options.fit_groups_by(queue, batch, codes))?;
            Ok((
                [fits.coefficients().to_ndarray(queue, &[])?, fits.std_errors().to_ndarray(queue, &[])?],
                [fits.intercepts().to_ndarray(queue, &[])?, fits.intercept_std_errors().to_ndarray(queue, &[])?],
                (fits.ranks().to_ndarray(queue, &[])?, fits.residual_df().to_ndarray(queue, &[])?),
            ))
        };
        let (tables, lists, (ranks, df)) = run_until_signal(py, &queue.queue, fit)?;
        let [coefficients, errors] = tables.map(|table| table.into_pyarray(py).into_any());
        let [intercepts, intercept_errors] = lists.map(|list| list.into_pyarray(py).into_any());
        Ok(vec![
            coefficients,
            intercepts,
            errors,
            intercept_errors,
            ranks.into_pyarray(py).into_any(),
            df.into_pyarray(py).into_any(),
        ])
    })
}

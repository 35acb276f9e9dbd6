//! What the models' inference has in common.

use clflow::ndarray::{Array1, Array2, Array3};
use clflow::{Covariance, Estimate, Summary, WaldTest};
use numpy::{IntoPyArray, PyArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::process::exception;

pub fn covariance(name: &str) -> PyResult<Covariance> {
    use Covariance::{Classical, Hc0, Hc1, Hc2, Hc3};
    let unknown = || {
        PyValueError::new_err(format!("cov_type is {name:?}, but must be \"classical\" or one of \"HC0\" to \"HC3\""))
    };
    [Classical, Hc0, Hc1, Hc2, Hc3]
        .into_iter()
        .find(|kind| kind.to_string().eq_ignore_ascii_case(name))
        .ok_or_else(unknown)
}

/// The coefficients' estimates, by feature and target, and the intercepts'.
pub type Estimates = (Array2<Estimate>, Array1<Estimate>);

/// Each by target first.
pub fn tests<'py>(py: Python<'py>, (slopes, intercepts): Estimates) -> PyResult<Bound<'py, PyDict>> {
    let (tests, slopes) = (PyDict::new(py), slopes.reversed_axes());
    tests.set_item("t_values", slopes.map(Estimate::t_statistic).into_pyarray(py))?;
    tests.set_item("p_values", slopes.map(Estimate::p_value).into_pyarray(py))?;
    tests.set_item("estimable", slopes.map(Estimate::is_estimable).into_pyarray(py))?;
    tests.set_item("intercept_t_values", intercepts.map(Estimate::t_statistic).into_pyarray(py))?;
    tests.set_item("intercept_p_values", intercepts.map(Estimate::p_value).into_pyarray(py))?;
    tests.set_item("intercept_estimable", intercepts[0].is_estimable())?;
    Ok(tests)
}

/// By target, term and end, with the intercept first.
pub fn intervals(py: Python<'_>, (slopes, intercepts): Estimates, level: f64) -> PyResult<Bound<'_, PyArray3<f64>>> {
    let mut ends = Array3::zeros((intercepts.len(), slopes.nrows() + 1, 2));
    for (k, intercept) in intercepts.iter().enumerate() {
        for (j, estimate) in [intercept].into_iter().chain(slopes.column(k)).enumerate() {
            (ends[(k, j, 0)], ends[(k, j, 1)]) = estimate.confidence_interval(level).map_err(exception)?;
        }
    }
    Ok(ends.into_pyarray(py))
}

/// The statistic, its p-value and its two degrees of freedom.
pub type Wald = (f64, f64, usize, f64);

pub fn wald(test: &WaldTest) -> Wald {
    let (restrictions, df) = test.degrees_of_freedom();
    (test.f_statistic(), test.p_value(), restrictions, df)
}

/// As text, and as HTML.
pub fn rendered(summary: &Summary) -> (String, String) {
    (summary.to_string(), summary.to_html())
}

/// Those given, or else numbers, for a model of that many features and targets.
pub fn names(
    shape: (usize, usize),
    features: Option<Vec<String>>,
    targets: Option<Vec<String>>,
) -> (Vec<String>, Vec<String>) {
    let numbered = |letter: char, count: usize| (0..count).map(|index| format!("{letter}{index}")).collect();
    let targets = targets.unwrap_or_else(|| if shape.1 == 1 { vec!["y".into()] } else { numbered('y', shape.1) });
    (features.unwrap_or_else(|| numbered('x', shape.0)), targets)
}

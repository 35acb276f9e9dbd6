//! Regression.

use clflow::ndarray::Array3;
use clflow::{Estimate, LinearRegression};
use numpy::{IntoPyArray, PyArray3, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::array::{Operand, Rows, either};
use crate::moments::Moments;
use crate::process::{exception, run_until_signal};
use crate::queue::Queue;
use crate::typed::{Number, Typed, width};

/// Whether there is an intercept, the ridge penalties, whether weights are counts, and the digits wanted.
#[derive(FromPyObject)]
struct Options(bool, Option<Vec<f64>>, bool, Option<u32>);

impl From<Options> for LinearRegression {
    fn from(Options(intercept, alphas, weights_are_counts, digits): Options) -> Self {
        let options = Self::new().intercept(intercept).weights_are_counts(weights_are_counts);
        let options = digits.into_iter().fold(options, Self::digits);
        alphas.into_iter().fold(options, Self::ridge_path)
    }
}

#[pyclass(frozen, module = "clflow._native")]
pub struct LinearModel(Typed<clflow::LinearModel<f32>, clflow::LinearModel<f64>>);

#[pymethods]
impl LinearModel {
    #[staticmethod]
    fn fit(
        py: Python<'_>,
        queue: &Queue,
        options: Options,
        rows: Rows<'_>,
        is_wide: bool,
    ) -> PyResult<(Self, Moments)> {
        typed!(width(is_wide), |(), T| {
            let (options, rows) = (LinearRegression::from(options), rows.read_as::<T>());
            let fit = |queue: &clflow::Queue| rows.with_batch(|batch| options.fit_with_moments(queue, batch));
            let (model, moments) = run_until_signal(py, &queue.queue, fit)?;
            Ok((Self(T::wrap(model)), Moments::new(T::wrap(moments))))
        })
    }

    #[staticmethod]
    fn finalize(py: Python<'_>, queue: &Queue, options: Options, moments: &Moments) -> PyResult<Self> {
        typed!(&*moments.moments, |moments, T| {
            let finalize = |queue: &clflow::Queue| LinearRegression::from(options).finalize(queue, moments);
            Ok(Self(T::wrap(run_until_signal(py, &queue.queue, finalize)?)))
        })
    }

    #[staticmethod]
    fn from_bytes(bytes: &[u8], is_wide: bool) -> PyResult<Self> {
        typed!(width(is_wide), |(), T| Ok(Self(T::wrap(
            clflow::LinearModel::<T>::from_bytes(bytes).map_err(exception)?
        ))))
    }

    fn to_bytes(&self) -> Vec<u8> {
        typed!(&self.0, |model, T| model.to_bytes())
    }

    /// Itself, if these are its own. The coefficients have a row for each target.
    fn with_coefficients(
        this: Bound<'_, Self>,
        coefficients: PyReadonlyArray2<'_, f64>,
        intercepts: PyReadonlyArray1<'_, f64>,
    ) -> PyResult<Py<Self>> {
        typed!(&this.get().0, |model, T| {
            let (coefficients, intercepts) = (coefficients.as_array().reversed_axes(), intercepts.as_array());
            if coefficients == model.coefficients().mapv(f64::from) && intercepts == model.intercepts().mapv(f64::from)
            {
                return Ok(this.unbind());
            }
            let edited = model.cast::<f64>().and_then(|model| model.with_coefficients(coefficients, intercepts));
            Py::new(this.py(), Self(Typed::F64(edited.map_err(exception)?)))
        })
    }

    /// In the type of `x`.
    fn predict<'py>(&self, py: Python<'py>, queue: &Queue, x: Operand<'_>) -> PyResult<Bound<'py, PyAny>> {
        typed!(x.view(), |x, T| {
            let model = typed!(&self.0, |model, S| model.cast::<T>()).map_err(exception)?;
            let predictions = run_until_signal(py, &queue.queue, |queue| either!(x, |x| model.predict(queue, x)))?;
            Ok(predictions.into_pyarray(py).into_any())
        })
    }

    fn figures<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let figures = PyDict::new(py);
        typed!(&self.0, |model, T| {
            let errors = model.coefficient_estimates().map(Estimate::std_error);
            figures.set_item(
                intern!(py, "coefficients"),
                model.coefficients().t().as_standard_layout().into_owned().into_pyarray(py),
            )?;
            figures.set_item(intern!(py, "intercepts"), model.intercepts().to_owned().into_pyarray(py))?;
            figures.set_item(intern!(py, "std_errors"), errors.reversed_axes().into_pyarray(py))?;
            figures.set_item(
                intern!(py, "intercept_std_errors"),
                model.intercept_estimates().map(Estimate::std_error).into_pyarray(py),
            )?;
            figures.set_item(intern!(py, "rank"), model.rank())?;
            figures.set_item(intern!(py, "solver"), model.solver().to_string())?;
            figures.set_item(intern!(py, "condition"), model.condition())?;
            figures.set_item(intern!(py, "digits"), model.digits())?;
            figures.set_item(intern!(py, "rows"), model.rows())?;
            figures.set_item(intern!(py, "alpha"), model.alpha())?;
            figures.set_item(intern!(py, "dependencies"), model.dependencies())?;
            figures.set_item(intern!(py, "rank_in_doubt"), model.is_rank_in_doubt())?;
        });
        Ok(figures)
    }

    /// The figures that most fits are never asked for.
    fn tests<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let tests = PyDict::new(py);
        typed!(&self.0, |model, T| {
            let estimates = model.coefficient_estimates().reversed_axes();
            tests.set_item("t_values", estimates.map(Estimate::t_statistic).into_pyarray(py))?;
            tests.set_item("p_values", estimates.map(Estimate::p_value).into_pyarray(py))?;
            tests.set_item("estimable", estimates.map(Estimate::is_estimable).into_pyarray(py))?;
            tests.set_item("intercept_estimable", model.intercept_estimates()[0].is_estimable())?;
            tests.set_item("residual_df", model.residual_df())?;
        });
        Ok(tests)
    }

    /// By target, feature and end.
    fn intervals<'py>(&self, py: Python<'py>, level: f64) -> PyResult<Bound<'py, PyArray3<f64>>> {
        let estimates = typed!(&self.0, |model, T| model.coefficient_estimates()).reversed_axes();
        let mut ends = Array3::zeros((estimates.nrows(), estimates.ncols(), 2));
        for ((k, j), estimate) in estimates.indexed_iter() {
            (ends[(k, j, 0)], ends[(k, j, 1)]) = estimate.confidence_interval(level).map_err(exception)?;
        }
        Ok(ends.into_pyarray(py))
    }
}

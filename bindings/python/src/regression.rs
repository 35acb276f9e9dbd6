//! Regression.

use clflow::{Estimate, LinearRegression};
use numpy::IntoPyArray;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::array::{Operand, Rows, either};
use crate::moments::Moments;
use crate::process::{exception, run};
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
    fn fit(py: Python<'_>, queue: &Queue, options: Options, rows: Rows<'_>) -> PyResult<(Self, Moments)> {
        typed!(rows.views()?, |rows, T| {
            let (model, moments) =
                run(py, || LinearRegression::from(options).fit_with_moments(&queue.queue, rows.batch()))?;
            Ok((Self(T::wrap(model)), Moments::new(T::wrap(moments))))
        })
    }

    #[staticmethod]
    fn finalize(py: Python<'_>, queue: &Queue, options: Options, moments: &Moments) -> PyResult<Self> {
        typed!(&*moments.moments, |moments, T| {
            Ok(Self(T::wrap(run(py, || LinearRegression::from(options).finalize(&queue.queue, moments))?)))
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

    /// In the type of `x`.
    fn predict<'py>(&self, py: Python<'py>, queue: &Queue, x: Operand<'_>) -> PyResult<Bound<'py, PyAny>> {
        typed!(x.view(), |x, T| {
            let model = typed!(&self.0, |model, S| model.cast::<T>()).map_err(exception)?;
            Ok(run(py, || either!(x, |x| model.predict(&queue.queue, x)))?.into_pyarray(py).into_any())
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
        });
        Ok(figures)
    }
}

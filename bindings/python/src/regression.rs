//! Regression.

use clflow::ndarray::Axis;
use clflow::{Estimate, Interval, LinearRegression};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::inference::{self, Estimates, Wald};
use crate::labels::Labels;
use crate::moments::Moments;
use crate::operand::{Operand, Rows, either};
use crate::process::{exception, run_until_signal};
use crate::queue::Queue;
use crate::typed::{Number, Typed, width};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Options {
    intercept: bool,
    alphas: Option<Vec<f64>>,
    is_per_target: bool,
    is_non_negative: bool,
    weights_are_counts: bool,
    digits: Option<u32>,
    covariance: Option<String>,
    max_iterations: Option<usize>,
}

impl Options {
    fn built(self) -> PyResult<LinearRegression> {
        let options = LinearRegression::new().intercept(self.intercept).weights_are_counts(self.weights_are_counts);
        let options = self.digits.into_iter().fold(options, LinearRegression::digits);
        let options = self.max_iterations.into_iter().fold(options, LinearRegression::max_iterations);
        let covariance = self.covariance.as_deref().map(inference::covariance).transpose()?;
        let options = covariance.into_iter().fold(options, LinearRegression::covariance);
        let ridge = if self.is_per_target { LinearRegression::ridge_per_target } else { LinearRegression::ridge_path };
        Ok(self.alphas.into_iter().fold(options.non_negative(self.is_non_negative), ridge))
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
        labels: Labels<'_>,
        is_wide: bool,
    ) -> PyResult<(Self, Moments)> {
        typed!(width(is_wide), |(), T| {
            let (options, rows, labels) = (options.built()?, rows.read_as::<T>()?, labels.views());
            let fit =
                |queue: &clflow::Queue| rows.with_batch(|batch| options.fit_with_moments(queue, labels.add_to(batch)));
            let (model, moments) = run_until_signal(py, &queue.queue, fit)?;
            Ok((Self(T::wrap(model)), Moments::new(T::wrap(moments))))
        })
    }

    /// The residuals by row, α and target, or else the scores by α and target.
    #[staticmethod]
    fn leave_one_out<'py>(
        py: Python<'py>,
        queue: &Queue,
        options: Options,
        rows: Rows<'_>,
        wants_residuals: bool,
        is_wide: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        typed!(width(is_wide), |(), T| {
            let (options, rows) = (options.built()?, rows.read_as::<T>()?);
            if wants_residuals {
                let find = |queue: &clflow::Queue| rows.with_batch(|it| options.leave_one_out_residuals(queue, it));
                return Ok(run_until_signal(py, &queue.queue, find)?.into_pyarray(py).into_any());
            }
            let score = |queue: &clflow::Queue| rows.with_batch(|batch| options.leave_one_out_scores(queue, batch));
            Ok(run_until_signal(py, &queue.queue, score)?.into_pyarray(py).into_any())
        })
    }

    #[staticmethod]
    fn finalize(py: Python<'_>, queue: &Queue, options: Options, moments: &Moments) -> PyResult<Self> {
        typed!(&*moments.moments, |moments, T| {
            let options = options.built()?;
            let finalize = |queue: &clflow::Queue| options.finalize(queue, moments);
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
        typed!(x.view()?, |x, T| {
            let model = self.cast::<T>()?;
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

    /// The generalised cross-validation score of each α of a path.
    fn path_scores(&self) -> Option<Vec<f64>> {
        typed!(&self.0, |model, T| model.ridge_path()).map(|path| path.scores().to_vec())
    }

    /// The figures that most fits are never asked for.
    fn tests<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let tests = inference::tests(py, self.estimates())?;
        typed!(&self.0, |model, T| {
            tests.set_item("residual_df", model.residual_df())?;
            tests.set_item("has_intercept", model.has_intercept())?;
            tests.set_item("r_squared", model.r_squared().into_pyarray(py))?;
            tests.set_item("f_tests", model.f_tests().iter().map(inference::wald).collect::<Vec<_>>())?;
            tests.set_item("clusters", model.clusters())?;
            tests.set_item("is_repaired", model.is_covariance_repaired())?;
        });
        Ok(tests)
    }

    fn intervals<'py>(&self, py: Python<'py>, level: f64) -> PyResult<Bound<'py, PyArray3<f64>>> {
        inference::intervals(py, self.estimates(), level)
    }

    fn effects<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyDict>>> {
        let Some(effects) = typed!(&self.0, |model, T| model.fixed_effects()) else { return Ok(None) };
        let all = PyDict::new(py);
        all.set_item("tables", effects.factors().map(|table| table.to_owned().into_pyarray(py)).collect::<Vec<_>>())?;
        all.set_item("within_r_squared", effects.within_r_squared().into_pyarray(py))?;
        all.set_item("singletons", effects.singletons())?;
        Ok(Some(all))
    }

    fn summary(
        &self,
        features: Option<Vec<String>>,
        targets: Option<Vec<String>>,
        factors: Vec<String>,
    ) -> PyResult<(String, String)> {
        typed!(&self.0, |model, T| {
            let (features, targets) = inference::names(model.coefficients().dim(), features, targets);
            let model = model.clone().with_absorbed_labels(factors.into_iter().map(|name| (name, Vec::new())));
            Ok(inference::rendered(&model.with_names(features, targets).map_err(exception)?.summary()))
        })
    }

    #[getter]
    fn has_covariance(&self) -> bool {
        typed!(&self.0, |model, T| model.has_covariance())
    }

    fn covariances<'py>(&self, py: Python<'py>, queue: &Queue) -> PyResult<Vec<Bound<'py, PyArray2<f64>>>> {
        let all =
            typed!(&self.0, |model, T| run_until_signal(py, &queue.queue, |queue| model.covariance_matrices(queue)))?;
        Ok(all.into_iter().map(|matrix| matrix.into_pyarray(py)).collect())
    }

    fn wald_test(
        &self,
        py: Python<'_>,
        queue: &Queue,
        rows: PyReadonlyArray2<'_, f64>,
        values: PyReadonlyArray1<'_, f64>,
    ) -> PyResult<Vec<Wald>> {
        let (rows, values) = (rows.as_array(), values.as_array());
        let tests = typed!(&self.0, |model, T| run_until_signal(py, &queue.queue, |queue| model
            .wald_test(queue, rows, values)))?;
        Ok(tests.iter().map(inference::wald).collect())
    }

    fn variance_inflation<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(typed!(&self.0, |model, T| model.variance_inflation()).map_err(exception)?.into_pyarray(py))
    }

    fn predict_batch<'py>(
        &self,
        py: Python<'py>,
        queue: &Queue,
        rows: Rows<'_>,
        labels: Labels<'_>,
        is_wide: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        typed!(width(is_wide), |(), T| {
            let (model, rows, labels) = (self.cast::<T>()?, rows.read_as::<T>()?, labels.views());
            let predict =
                |queue: &clflow::Queue| rows.with_batch(|batch| model.predict_batch(queue, labels.add_to(batch)));
            Ok(run_until_signal(py, &queue.queue, predict)?.into_pyarray(py).into_any())
        })
    }

    /// By row, target and end.
    fn predict_interval<'py>(
        &self,
        py: Python<'py>,
        queue: &Queue,
        rows: Rows<'_>,
        is_of_values: bool,
        level: f64,
        is_wide: bool,
    ) -> PyResult<Bound<'py, PyArray3<f64>>> {
        let kind = if is_of_values { Interval::Prediction } else { Interval::Confidence };
        typed!(width(is_wide), |(), T| {
            let (model, rows) = (self.cast::<T>()?, rows.read_as::<T>()?);
            let find =
                |queue: &clflow::Queue| rows.with_batch(|batch| model.predict_interval(queue, batch, kind, level));
            Ok(run_until_signal(py, &queue.queue, find)?.into_pyarray(py))
        })
    }

    /// The leverages, the studentised residuals and Cook's distances.
    fn influence<'py>(
        &self,
        py: Python<'py>,
        queue: &Queue,
        rows: Rows<'_>,
        is_wide: bool,
    ) -> PyResult<[Bound<'py, PyArray2<f64>>; 3]> {
        let found = typed!(width(is_wide), |(), T| {
            let (model, rows) = (self.cast::<T>()?, rows.read_as::<T>()?);
            run_until_signal(py, &queue.queue, |queue| rows.with_batch(|batch| model.influence(queue, batch)))?
        });
        let figures = [found.leverage().insert_axis(Axis(1)), found.studentised_residuals(), found.cooks_distance()];
        Ok(figures.map(|figure| figure.to_owned().into_pyarray(py)))
    }
}

impl LinearModel {
    fn cast<T: Number>(&self) -> PyResult<clflow::LinearModel<T>> {
        typed!(&self.0, |model, S| model.cast()).map_err(exception)
    }

    fn estimates(&self) -> Estimates {
        typed!(&self.0, |model, T| (model.coefficient_estimates(), model.intercept_estimates()))
    }
}

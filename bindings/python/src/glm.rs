//! Generalised linear models, and the lasso.

use clflow::{Estimate, Glm, Penalty};
use numpy::{IntoPyArray, PyArray2, PyArray3, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::inference::{self, Estimates, Wald};
use crate::labels::Labels;
use crate::moments::Moments;
use crate::operand::{Operand, Readable, Rows};
use crate::process::{exception, run_until_signal};
use crate::queue::Queue;
use crate::typed::{Number, Typed, width};

/// A count and a ratio, or a list.
#[derive(FromPyObject)]
enum Alphas {
    Spaced(usize, f64),
    Given(Vec<f64>),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Options {
    family: String,
    link: Option<String>,
    intercept: bool,
    alphas: Option<Alphas>,
    l1_ratio: f64,
    is_non_negative: bool,
    covariance: String,
    max_iterations: usize,
}

impl Options {
    fn built(self) -> PyResult<Glm> {
        let options =
            Glm::new(self.family.parse().map_err(exception)?).intercept(self.intercept).keep_unconverged(true);
        let options = options.covariance(inference::covariance(&self.covariance)?).max_iterations(self.max_iterations);
        let link = self.link.map(|name| name.parse()).transpose().map_err(exception)?;
        let penalty = self.alphas.map(|alphas| match alphas {
            Alphas::Spaced(count, ratio) => Penalty::automatic_path(count, ratio),
            Alphas::Given(alphas) => Penalty::path(alphas),
        });
        let penalty = penalty.map(|it| it.l1_ratio(self.l1_ratio).non_negative(self.is_non_negative));
        Ok(penalty.into_iter().fold(link.into_iter().fold(options, Glm::link), Glm::penalty))
    }
}

#[pyclass(frozen, module = "clflow._native")]
pub struct GlmModel(Typed<clflow::GlmModel<f32>, clflow::GlmModel<f64>>);

#[pymethods]
impl GlmModel {
    #[staticmethod]
    fn fit(
        py: Python<'_>,
        queue: &Queue,
        options: Options,
        rows: Rows<'_>,
        offset: Option<Operand<'_>>,
        labels: Labels<'_>,
        is_wide: bool,
    ) -> PyResult<Self> {
        typed!(width(is_wide), |(), T| {
            let (options, rows, labels) = (options.built()?, rows.read_as::<T>()?, labels.views());
            let offset = offset.as_ref().map(Readable::<T>::try_from).transpose()?;
            let fit = |queue: &clflow::Queue| {
                rows.with_offset_batch(offset.as_ref(), |batch| options.fit_batch(queue, labels.add_to(batch)))
            };
            Ok(Self(T::wrap(run_until_signal(py, &queue.queue, fit)?)))
        })
    }

    #[staticmethod]
    fn of_moments(
        py: Python<'_>,
        queue: &Queue,
        options: Options,
        whole: &Moments,
        splits: Vec<[PyRef<'_, Moments>; 2]>,
    ) -> PyResult<Self> {
        typed!(&*whole.moments, |whole, T| {
            let split = |[fitted, held]: &[PyRef<'_, Moments>; 2]| {
                Ok([T::pick(&fitted.moments)?.clone(), T::pick(&held.moments)?.clone()])
            };
            let (options, splits) = (options.built()?, splits.iter().map(split).collect::<PyResult<Vec<_>>>()?);
            Ok(Self(T::wrap(run_until_signal(py, &queue.queue, |queue| options.fit_splits(queue, whole, &splits))?)))
        })
    }

    #[staticmethod]
    fn of_folds(
        py: Python<'_>,
        queue: &Queue,
        options: Options,
        folds: Vec<PyRef<'_, Moments>>,
        is_wide: bool,
    ) -> PyResult<Self> {
        typed!(width(is_wide), |(), T| {
            let folds = folds.iter().map(|fold| T::pick(&fold.moments).cloned()).collect::<PyResult<Vec<_>>>()?;
            let options = options.built()?;
            Ok(Self(T::wrap(run_until_signal(py, &queue.queue, |queue| options.fit_folds(queue, &folds))?)))
        })
    }

    #[staticmethod]
    fn from_bytes(bytes: &[u8], is_wide: bool) -> PyResult<Self> {
        typed!(width(is_wide), |(), T| Ok(Self(T::wrap(clflow::GlmModel::<T>::from_bytes(bytes).map_err(exception)?))))
    }

    fn to_bytes(&self) -> Vec<u8> {
        typed!(&self.0, |model, T| model.to_bytes())
    }

    /// Itself, if these are its own. The coefficients have a row for each target or class.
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

    fn predict<'py>(
        &self,
        py: Python<'py>,
        queue: &Queue,
        rows: Rows<'_>,
        offset: Option<Operand<'_>>,
        is_linear: bool,
        is_wide: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        typed!(width(is_wide), |(), T| {
            let model = typed!(&self.0, |model, S| model.cast::<T>()).map_err(exception)?;
            let (rows, offset) = (rows.read_as::<T>()?, offset.as_ref().map(Readable::<T>::try_from).transpose()?);
            let apply = if is_linear { clflow::GlmModel::linear_predictors } else { clflow::GlmModel::predict_batch };
            let predict =
                |queue: &clflow::Queue| rows.with_offset_batch(offset.as_ref(), |batch| apply(&model, queue, batch));
            Ok(run_until_signal(py, &queue.queue, predict)?.into_pyarray(py).into_any())
        })
    }

    fn figures<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (figures, (slopes, intercepts)) = (PyDict::new(py), self.estimates());
        figures.set_item("std_errors", slopes.map(Estimate::std_error).reversed_axes().into_pyarray(py))?;
        figures.set_item("intercept_std_errors", intercepts.map(Estimate::std_error).into_pyarray(py))?;
        typed!(&self.0, |model, T| {
            figures.set_item(
                "coefficients",
                model.coefficients().t().as_standard_layout().into_owned().into_pyarray(py),
            )?;
            figures.set_item("intercepts", model.intercepts().to_owned().into_pyarray(py))?;
            figures.set_item("rank", model.rank())?;
            figures.set_item("rows", model.rows())?;
            figures.set_item("dependencies", model.dependencies())?;
            figures.set_item("rank_in_doubt", model.is_rank_in_doubt())?;
            figures.set_item("deviance", model.deviance())?;
            figures.set_item("null_deviance", model.null_deviance())?;
            figures.set_item("dispersion", model.dispersion())?;
            figures.set_item("log_likelihood", model.log_likelihood())?;
            figures.set_item("aic", model.aic())?;
            figures.set_item("iterations", model.iterations())?;
            figures.set_item("converged", model.has_converged())?;
            figures.set_item("separating", model.separating_features())?;
            figures.set_item("gaps", model.duality_gaps())?;
        });
        Ok(figures)
    }

    fn path<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyDict>>> {
        let Some(path) = typed!(&self.0, |model, T| model.path()) else { return Ok(None) };
        let all = PyDict::new(py);
        all.set_item("alpha", path.alpha())?;
        all.set_item("alphas", path.alphas().to_owned().into_pyarray(py))?;
        all.set_item("scores", path.scores().to_owned().into_pyarray(py))?;
        all.set_item("coefficients", path.coefficients().into_pyarray(py))?;
        Ok(Some(all))
    }

    fn tests<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let tests = inference::tests(py, self.estimates())?;
        typed!(&self.0, |model, T| {
            tests.set_item("residual_df", model.residual_df())?;
            tests.set_item("clusters", model.clusters())?;
            tests.set_item("is_repaired", model.is_covariance_repaired())?;
        });
        Ok(tests)
    }

    fn intervals<'py>(&self, py: Python<'py>, level: f64) -> PyResult<Bound<'py, PyArray3<f64>>> {
        inference::intervals(py, self.estimates(), level)
    }

    #[allow(unused_variables, reason = "it has the signature of a linear model's")]
    fn summary(
        &self,
        features: Option<Vec<String>>,
        targets: Option<Vec<String>>,
        factors: Vec<String>,
    ) -> PyResult<(String, String)> {
        typed!(&self.0, |model, T| {
            let (features, targets) = inference::names(model.coefficients().dim(), features, targets);
            Ok(inference::rendered(&model.clone().with_names(features, targets).map_err(exception)?.summary()))
        })
    }

    #[allow(unused_variables, reason = "it has the signature of a linear model's")]
    fn covariances<'py>(&self, py: Python<'py>, queue: &Queue) -> PyResult<Vec<Bound<'py, PyArray2<f64>>>> {
        let all = typed!(&self.0, |model, T| model.covariance_matrices()).map_err(exception)?;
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
}

impl GlmModel {
    fn estimates(&self) -> Estimates {
        typed!(&self.0, |model, T| (model.coefficient_estimates(), model.intercept_estimates()))
    }
}

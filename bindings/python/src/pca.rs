//! Principal components and the truncated SVD.

use clflow::{Pca, TruncatedSvd};
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::moments::Moments;
use crate::operand::{Operand, Rows, either};
use crate::process::{exception, run_until_signal};
use crate::queue::Queue;
use crate::typed::{Number, Typed, width};

#[derive(Clone, Copy, FromPyObject)]
enum Keep {
    Count(usize),
    Share(f64),
    /// "mle".
    Likeliest(#[pyo3(from_py_with = is_text)] ()),
}

fn is_text(given: &Bound<'_, PyAny>) -> PyResult<()> {
    given.extract::<String>().map(drop)
}

/// What to keep, and whether to centre, to whiten and to scale.
#[derive(Clone, Copy, FromPyObject)]
struct Options(Option<Keep>, bool, bool, bool);

/// Evaluates `$body` with `$solver` as a `Pca` or a `TruncatedSvd`.
macro_rules! with_solver {
    ($options:expr, |$solver:ident| $body:expr) => {
        match $options {
            Options(Some(Keep::Count(count)), false, ..) => {
                let $solver = TruncatedSvd::new(count);
                $body
            }
            Options(keep, _, whiten, scale) => {
                let $solver = match keep {
                    None => Pca::new(),
                    Some(Keep::Count(count)) => Pca::new().components(count),
                    Some(Keep::Share(share)) => Pca::new().explaining(share),
                    Some(Keep::Likeliest(())) => Pca::new().by_likelihood(),
                };
                let $solver = $solver.whiten(whiten).scale(scale);
                $body
            }
        }
    };
}

#[pyclass(frozen, module = "clflow._native")]
pub struct PcaModel(Typed<clflow::PcaModel<f32>, clflow::PcaModel<f64>>);

#[pymethods]
impl PcaModel {
    /// `rows`, if they are given, are those of the moments, for a second pass.
    #[staticmethod]
    fn of_moments(
        py: Python<'_>,
        queue: &Queue,
        options: Options,
        moments: &Moments,
        rows: Option<Rows<'_>>,
    ) -> PyResult<Self> {
        typed!(&*moments.moments, |moments, T| {
            let rows = rows.as_ref().map(Rows::read_as::<T>).transpose()?;
            let finalize = |queue: &clflow::Queue| {
                with_solver!(options, |solver| match &rows {
                    Some(rows) => rows.with_batch(|batch| solver.finalize_with(queue, moments, batch)),
                    None => solver.finalize(queue, moments),
                })
            };
            Ok(Self(T::wrap(run_until_signal(py, &queue.queue, finalize)?)))
        })
    }

    #[staticmethod]
    fn randomised(
        py: Python<'_>,
        queue: &Queue,
        options: Options,
        rows: Rows<'_>,
        is_wide: bool,
        seed: u64,
    ) -> PyResult<Self> {
        typed!(width(is_wide), |(), T| {
            let rows = rows.read_as::<T>()?;
            let fit = |queue: &clflow::Queue| {
                with_solver!(options, |solver| rows.with_batch(|batch| solver.randomised(seed).fit_batch(queue, batch)))
            };
            Ok(Self(T::wrap(run_until_signal(py, &queue.queue, fit)?)))
        })
    }

    #[staticmethod]
    fn from_bytes(bytes: &[u8], is_wide: bool) -> PyResult<Self> {
        typed!(width(is_wide), |(), T| Ok(Self(T::wrap(clflow::PcaModel::<T>::from_bytes(bytes).map_err(exception)?))))
    }

    fn to_bytes(&self) -> Vec<u8> {
        typed!(&self.0, |model, T| model.to_bytes())
    }

    /// Itself, if these are its own.
    fn with_components(
        this: Bound<'_, Self>,
        components: PyReadonlyArray2<'_, f64>,
        mean: PyReadonlyArray1<'_, f64>,
    ) -> PyResult<Py<Self>> {
        typed!(&this.get().0, |model, T| {
            let (components, mean) = (components.as_array(), mean.as_array());
            if components == model.components().mapv(f64::from) && mean == model.mean().mapv(f64::from) {
                return Ok(this.unbind());
            }
            let edited = model.cast::<f64>().with_components(components, mean).map_err(exception)?;
            Py::new(this.py(), Self(Typed::F64(edited)))
        })
    }

    /// In the type of `x`.
    fn transform<'py>(
        &self,
        py: Python<'py>,
        queue: &Queue,
        x: Operand<'_>,
        inverse: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        typed!(x.view()?, |x, T| {
            let model = typed!(&self.0, |model, S| model.cast::<T>());
            let apply = |queue: &clflow::Queue| {
                either!(x, |x| if inverse { model.inverse_transform(queue, x) } else { model.transform(queue, x) })
            };
            Ok(run_until_signal(py, &queue.queue, apply)?.into_pyarray(py).into_any())
        })
    }

    fn with_variances(&self, variances: PyReadonlyArray1<'_, f64>, noise: f64) -> PyResult<Self> {
        typed!(&self.0, |model, T| Ok(Self(T::wrap(
            model.with_variances(variances.as_array(), noise).map_err(exception)?
        ))))
    }

    fn covariance<'py>(&self, py: Python<'py>, queue: &Queue, inverse: bool) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let found = typed!(&self.0, |model, T| {
            run_until_signal(py, &queue.queue, |it| if inverse { model.precision(it) } else { model.covariance(it) })?
        });
        Ok(found.into_pyarray(py))
    }

    /// In the type of `x`.
    fn log_likelihoods<'py>(&self, py: Python<'py>, queue: &Queue, x: Operand<'_>) -> PyResult<Bound<'py, PyAny>> {
        typed!(x.view()?, |x, T| {
            let model = typed!(&self.0, |model, S| model.cast::<T>());
            let find = |queue: &clflow::Queue| either!(x, |x| model.log_likelihoods(queue, x));
            Ok(run_until_signal(py, &queue.queue, find)?.into_pyarray(py).into_any())
        })
    }

    fn figures<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let figures = PyDict::new(py);
        typed!(&self.0, |model, T| {
            figures.set_item("components", model.components().to_owned().into_pyarray(py))?;
            figures.set_item("mean", model.mean().to_owned().into_pyarray(py))?;
            figures.set_item("singular_values", model.singular_values().into_pyarray(py))?;
            figures.set_item("explained_variance", model.explained_variance().into_pyarray(py))?;
            figures.set_item("explained_variance_ratio", model.explained_variance_ratio().into_pyarray(py))?;
            figures.set_item("noise_variance", model.noise_variance())?;
            figures.set_item("scale", model.scales().into_pyarray(py))?;
            figures.set_item("digits", model.digits().into_pyarray(py))?;
            figures.set_item("rows", model.rows())?;
        });
        Ok(figures)
    }
}

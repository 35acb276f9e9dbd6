//! A fitted generalised linear model.

use std::path::Path;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, AsArray, Ix2};

use super::family::{Family, Link};
use super::path::PenaltyPath;
use super::record::{Column, FORMAT, Inference, Record};
use crate::array::Real;
use crate::error::{CallSite, Error, Result};
use crate::models::inference::{Covariance, Estimate, Restrictions, Robust, WaldTest};
use crate::runtime::Queue;
use crate::stats::in_wide;

/// The result of a [`Glm`](super::Glm). It lives on the host, so any queue can apply it.
///
/// It has one column of coefficients, or one for each class, or for each target of penalised least squares. Without a
/// penalty, a multinomial model's first class has zeros, and the others are relative to it.
#[derive(Clone, Debug)]
pub struct GlmModel<T> {
    pub(super) record: Record,
    coefficients: Array2<T>,
    intercepts: Array1<T>,
}

impl<T: Real> GlmModel<T> {
    /// Fails if the solution is too large for `T`.
    pub(super) fn new(record: Record, at: CallSite) -> Result<Self> {
        let Record { columns, centre, .. } = &record;
        let coefficients =
            Array2::from_shape_fn((centre.len(), columns.len()), |(j, k)| T::from_f64(columns[k].coefficients[j]));
        let intercepts: Array1<_> = columns.iter().map(|column| T::from_f64(column.intercept)).collect();
        if !coefficients.iter().chain(&intercepts).all(|value| value.is_finite()) {
            let message = format!("a coefficient is NaN, or too large for {}", std::any::type_name::<T>());
            return Err(Error::NonFinite { message, at });
        }
        Ok(Self { record, coefficients, intercepts })
    }

    /// A row for each feature. An L1 penalty leaves exact zeros.
    pub fn coefficients(&self) -> ArrayView2<'_, T> {
        self.coefficients.view()
    }

    /// One for each column; zeros if none was fitted.
    pub fn intercepts(&self) -> ArrayView1<'_, T> {
        self.intercepts.view()
    }

    /// A point near the features' means, and each column's predictor there.
    pub(crate) fn at_centre(&self) -> (&[f64], impl Iterator<Item = f64>) {
        (&self.record.centre, self.record.columns.iter().map(|column| column.level))
    }

    /// Whether an intercept was fitted.
    pub fn has_intercept(&self) -> bool {
        self.record.has_intercept
    }

    /// The targets' distribution.
    pub fn family(&self) -> Family {
        self.record.family
    }

    /// The link from their means to the linear predictor.
    pub fn link(&self) -> Link {
        self.record.link
    }

    /// Twice what the log-likelihood falls short of a perfect fit's, at a dispersion of 1.
    pub fn deviance(&self) -> f64 {
        self.record.deviance
    }

    /// That of the best model with no features, but with the intercept and the offset.
    pub fn null_deviance(&self) -> f64 {
        self.record.null_deviance
    }

    /// Pearson's χ² over the residual degrees of freedom, or 1 for the binomial, multinomial and Poisson families. NaN
    /// with a penalty.
    pub fn dispersion(&self) -> f64 {
        self.record.dispersion
    }

    /// At that dispersion, or for the Gaussian family at the deviance over the rows. NaN with a penalty, and for a
    /// Tweedie power other than 0, 1, 2 and 3, which has no closed form.
    pub fn log_likelihood(&self) -> f64 {
        self.record.log_likelihood
    }

    /// Akaike's criterion. The dispersion does not count as a parameter.
    pub fn aic(&self) -> f64 {
        2.0 * (self.record.parameters() as f64 - self.log_likelihood())
    }

    /// The rows fitted, not counting those of weight zero.
    pub fn rows(&self) -> usize {
        self.record.rows
    }

    /// The number of independent features, or with a penalty of those whose coefficient is not zero.
    pub fn rank(&self) -> usize {
        self.record.rank
    }

    /// The rows less the parameters.
    pub fn residual_df(&self) -> f64 {
        self.rows() as f64 - self.record.parameters() as f64
    }

    /// As [`LinearModel::is_rank_in_doubt`](crate::LinearModel::is_rank_in_doubt).
    pub fn is_rank_in_doubt(&self) -> bool {
        self.record.is_rank_in_doubt
    }

    /// For each rank that is missing, the features that depend on each other. A constant feature stands alone.
    pub fn dependencies(&self) -> &[Vec<usize>] {
        &self.record.dependencies
    }

    /// The Newton steps, or for penalised least squares those of the active-set method along the whole path.
    pub fn iterations(&self) -> usize {
        self.record.iterations
    }

    /// It is false only if the fit was asked to [keep](super::Glm::keep_unconverged) such a model.
    pub fn has_converged(&self) -> bool {
        self.record.has_converged
    }

    /// If the rows are [separated](crate::Error::Separated), the features that do it. Those are not estimable.
    pub fn separating_features(&self) -> Option<&[usize]> {
        self.record.separating.as_deref()
    }

    /// The penalties, the model's own among them, and the fit at each.
    pub fn path(&self) -> Option<&PenaltyPath> {
        self.record.path.as_ref()
    }

    /// For each target of penalised least squares, a bound on how far its objective is above the least.
    pub fn duality_gaps(&self) -> &[f64] {
        &self.record.gaps
    }

    pub(super) fn errors(&self) -> &[Robust] {
        self.record.inference.as_ref().map_or(&[], |it| &it.errors)
    }

    /// What the standard errors assume.
    pub fn covariance(&self) -> Covariance {
        self.errors().first().map_or(Covariance::Classical, |it| it.kind)
    }

    /// The number of clusters in each column of them.
    pub fn clusters(&self) -> &[usize] {
        self.errors().first().map_or(&[], |it| &it.clusters)
    }

    /// Whether a two-way covariance was indefinite, and had its negative eigenvalues set to zero.
    pub fn is_covariance_repaired(&self) -> bool {
        self.errors().iter().any(|it| it.is_repaired)
    }

    /// Column k's intercept, and then its coefficients.
    pub(super) fn terms(&self, k: usize) -> Vec<Estimate> {
        let (record, Column { coefficients, intercept, .. }) = (&self.record, &self.record.columns[k]);
        let own =
            (k + self.errors().len()).checked_sub(record.columns.len()).and_then(|place| self.errors().get(place));
        let unknown = || (vec![f64::NAN; coefficients.len()], f64::NAN);
        let (errors, error) =
            own.zip(record.inference.as_ref()).map_or_else(unknown, |(own, it)| own.spread.std_errors(&it.basis));
        let estimate =
            |(&value, std_error)| Estimate { value, std_error, df: f64::INFINITY, is_estimable: true, is_exact: false };
        let first = (intercept, if record.has_intercept { error } else { f64::NAN });
        let mut terms: Vec<_> = [first].into_iter().chain(coefficients.iter().zip(errors)).map(estimate).collect();
        terms[0].is_estimable = record.is_intercept_estimable;
        record
            .dependencies
            .iter()
            .chain(&record.separating)
            .flatten()
            .for_each(|&feature| terms[feature + 1].is_estimable = false);
        terms
    }

    /// The coefficients with their standard errors. Their tests and intervals are by the normal distribution.
    pub fn coefficient_estimates(&self) -> Array2<Estimate> {
        let terms: Vec<_> = (0..self.intercepts.len()).map(|k| self.terms(k)).collect();
        Array2::from_shape_fn(self.coefficients.dim(), |(j, k)| terms[k][j + 1])
    }

    /// The same for the intercepts.
    pub fn intercept_estimates(&self) -> Array1<Estimate> {
        (0..self.intercepts.len()).map(|k| self.terms(k)[0]).collect()
    }

    /// Each column that has errors, by its place.
    fn inferred(&self, site: CallSite) -> Result<(&Inference, impl Iterator<Item = (usize, &Robust)>)> {
        let inference = self
            .record
            .inference
            .as_ref()
            .ok_or_else(|| site.invalid("a penalised or edited model has no covariance"))?;
        Ok((inference, (self.intercepts.len() - inference.errors.len()..).zip(&inference.errors)))
    }

    /// The covariance of the intercept and then the coefficients: one, or one for each class after the first.
    #[track_caller]
    pub fn covariance_matrices(&self) -> Result<Vec<Array2<f64>>> {
        let (Inference { basis, .. }, columns) = self.inferred(CallSite::here("covariance_matrices"))?;
        Ok(columns.map(|(k, errors)| errors.spread.matrix_of(basis, &self.terms(k))).collect())
    }

    /// As [`LinearModel::wald_test`](crate::LinearModel::wald_test), by χ²: one, or one for each class after the first.
    #[track_caller]
    pub fn wald_test<'a>(
        &self,
        queue: &Queue,
        restrictions: impl AsArray<'a, f64, Ix2>,
        values: impl AsArray<'a, f64>,
    ) -> Result<Array1<WaldTest>> {
        let (queue, restrictions) =
            (&queue.call("wald_test"), Restrictions { rows: restrictions.into(), values: values.into() });
        let (Inference { basis, .. }, columns) = self.inferred(queue.site())?;
        columns.map(|(k, errors)| in_wide!(queue, W => restrictions.test::<W>(queue, basis, &errors.spread, &self.terms(k)))).collect()
    }

    /// Names the features, and the target or the classes. The names are saved with the model.
    #[track_caller]
    pub fn with_names(mut self, features: Vec<String>, columns: Vec<String>) -> Result<Self> {
        self.record.labels.set_names((features, columns), self.coefficients.dim(), CallSite::here("with_names"))?;
        Ok(self)
    }

    /// The features' names, if they were given.
    pub fn feature_names(&self) -> Option<&[String]> {
        self.record.labels.names.as_ref().map(|names| &names.0[..])
    }

    /// The columns' names, if they were given.
    pub fn target_names(&self) -> Option<&[String]> {
        self.record.labels.names.as_ref().map(|names| &names.1[..])
    }

    /// As [`LinearModel::with_reference_levels`](crate::LinearModel::with_reference_levels).
    #[must_use]
    pub fn with_reference_levels(mut self, levels: impl IntoIterator<Item = (String, String)>) -> Self {
        self.record.labels.reference_levels = levels.into_iter().collect();
        self
    }

    /// The factors and their reference levels, if they were given.
    pub fn reference_levels(&self) -> &[(String, String)] {
        &self.record.labels.reference_levels
    }

    /// Names the offset's column, which is saved with the model.
    #[must_use]
    pub fn with_offset_name(mut self, name: impl Into<String>) -> Self {
        self.record.offset_name = Some(name.into());
        self
    }

    /// That name, if it was given.
    pub fn offset_name(&self) -> Option<&str> {
        self.record.offset_name.as_deref()
    }

    /// A model that predicts with other `coefficients` and `intercepts`, of the same shapes, and has no standard
    /// errors.
    #[track_caller]
    pub fn with_coefficients(&self, coefficients: ArrayView2<'_, T>, intercepts: ArrayView1<'_, T>) -> Result<Self> {
        let (site, shape) = (CallSite::here("with_coefficients"), self.coefficients.dim());
        if (coefficients.dim(), intercepts.len()) != (shape, shape.1) {
            let (given, count) = (coefficients.dim(), intercepts.len());
            return Err(site.shape(format!(
                "there are {given:?} coefficients and {count} intercepts, not {shape:?} and {}",
                shape.1
            )));
        }
        let column = |(own, intercept): (ArrayView1<'_, T>, &T)| Column {
            coefficients: own.iter().map(|value| value.into_f64()).collect(),
            intercept: intercept.into_f64(),
            level: intercept.into_f64(),
        };
        let columns = coefficients.columns().into_iter().zip(&intercepts).map(column).collect();
        Self::new(Record { columns, centre: vec![0.0; shape.0], inference: None, ..self.record.clone() }, site)
    }

    /// The same model, for data of another type. Fails if a coefficient is too large for that.
    #[track_caller]
    pub fn cast<U: Real>(&self) -> Result<GlmModel<U>> {
        GlmModel::new(self.record.clone(), CallSite::here("cast"))
    }

    /// Saves the model exactly. An old file at `path` stays whole until the new one is.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        FORMAT.save::<T>(path.as_ref(), &self.record)
    }

    /// Loads a model that was saved with the same `T`.
    #[track_caller]
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::new(FORMAT.load::<T, _>(path.as_ref())?, CallSite::here("load"))
    }

    /// What [`save`](Self::save) would write.
    pub fn to_bytes(&self) -> Vec<u8> {
        FORMAT.encode::<T>(&self.record)
    }

    /// As [`load`](Self::load), from a file's contents.
    #[track_caller]
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::new(FORMAT.parse::<T, _>(bytes)?, CallSite::here("from_bytes"))
    }
}

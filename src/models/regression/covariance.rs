//! A model's covariance, and the tests that rest on all of it.

use ndarray::{Array1, Array2, AsArray, Ix2};

use super::inference::Design;
use super::model::LinearModel;
use crate::array::Real;
use crate::error::{CallSite, Result};
use crate::models::inference::{Covariance, Restrictions, Spread, WaldTest};
use crate::runtime::Queue;
use crate::stats::in_wide;

impl<T: Real> LinearModel<T> {
    /// What the standard errors assume.
    pub fn covariance(&self) -> Covariance {
        self.inference.sandwiched.first().map_or(Covariance::Classical, |it| it.robust.kind)
    }

    /// The number of clusters in each column of them.
    pub fn clusters(&self) -> &[usize] {
        self.inference.sandwiched.first().map_or(&[], |it| &it.robust.clusters)
    }

    /// Whether a two-way covariance was indefinite, and had its negative eigenvalues set to zero.
    pub fn is_covariance_repaired(&self) -> bool {
        self.inference.sandwiched.iter().any(|it| it.robust.is_repaired)
    }

    /// The degrees of freedom of tests and intervals: the [residual](Self::residual_df) ones, or one less than the
    /// fewest clusters.
    pub fn test_df(&self) -> f64 {
        self.inference.sandwiched.first().map_or(self.residual_df(), |it| it.robust.df(self.residual_df()))
    }

    /// For each target, the test that every feature's coefficient is zero. Its statistic is NaN for an exact or
    /// penalised fit, and if the clusters are too few for it.
    pub fn f_tests(&self) -> Array1<WaldTest> {
        let (restrictions, df) = (self.rank(), self.test_df());
        let test = |k: usize| {
            let unexplained =
                self.effects.as_ref().map_or(self.inference.targets[k].unexplained, |it| it.unexplained[k]);
            let classical = (1.0 - unexplained) / unexplained * df / restrictions as f64;
            let statistic = self.inference.sandwiched.get(k).map_or(classical, |it| it.f_statistic);
            let has_test = !(self.inference.targets[k].is_exact || self.is_penalised()) && df > 0.0;
            WaldTest { statistic: if has_test { statistic } else { f64::NAN }, restrictions, df }
        };
        (0..self.intercepts.len()).map(test).collect()
    }

    /// Each feature's variance inflation factor, 1 / (1 − R²) of it on the others. It is infinite for one that is not
    /// estimable, and uncentred without an intercept.
    #[track_caller]
    pub fn variance_inflation(&self) -> Result<Array1<f64>> {
        let mut factors = Array1::from(self.design(CallSite::here("variance_inflation"))?.inflation.clone());
        self.dependencies().iter().flatten().for_each(|&feature| factors[feature] = f64::INFINITY);
        Ok(factors)
    }

    /// For each target, the covariance of the intercept and then the coefficients. An entry is NaN where a standard
    /// error is.
    #[track_caller]
    pub fn covariance_matrices(&self, queue: &Queue) -> Result<Vec<Array2<f64>>> {
        let queue = &queue.call("covariance_matrices");
        let basis = &self.design_with_root(queue.site())?.basis;
        (0..self.intercepts.len()).map(|k| Ok(self.spread(queue, k)?.matrix_of(basis, &self.terms(k)))).collect()
    }

    /// For each target, tests that `restrictions`·coefficients = `values`. Each row has a column for each feature, and
    /// perhaps one before them for the intercept.
    ///
    /// ```
    /// use clflow::{LinearRegression, Queue, ndarray::array};
    ///
    /// let queue = Queue::new()?;
    /// let x = array![[1.0_f32, 0.0], [0.0, 1.0], [2.0, 1.0], [1.0, 3.0], [4.0, 2.0], [3.0, 5.0]];
    /// let model = LinearRegression::new().fit(&queue, &x, &array![2.1, 1.9, 6.2, 7.9, 11.8, 16.1])?;
    /// let equal_slopes = model.wald_test(&queue, &array![[1.0, -1.0]], &[0.0])?;
    /// assert!(equal_slopes[0].p_value() > 0.1);
    /// # Ok::<(), clflow::Error>(())
    /// ```
    #[track_caller]
    pub fn wald_test<'a>(
        &self,
        queue: &Queue,
        restrictions: impl AsArray<'a, f64, Ix2>,
        values: impl AsArray<'a, f64>,
    ) -> Result<Array1<WaldTest>> {
        let (queue, restrictions) =
            (&queue.call("wald_test"), Restrictions { rows: restrictions.into(), values: values.into() });
        let basis = &self.design_with_root(queue.site())?.basis;
        let test =
            |k| in_wide!(queue, W => restrictions.test::<W>(queue, basis, &self.spread(queue, k)?, &self.terms(k)));
        (0..self.intercepts.len()).map(test).collect()
    }

    fn spread(&self, queue: &Queue, k: usize) -> Result<Spread> {
        let design = self.design_with_root(queue.site())?;
        let deviation = self.inference.targets[k].residual_sd / design.unit(k);
        match self.inference.sandwiched.get(k) {
            Some(it) => Ok(it.robust.spread.clone()),
            None => {
                in_wide!(queue, W => Spread::classical::<W>(queue, &design.basis, deviation.powi(2), design.unit(k)))
            }
        }
    }

    /// Whether the model has what [`covariance_matrices`](Self::covariance_matrices), Wald tests, prediction intervals
    /// and influence need. [`LinearRegression::covariance`](super::LinearRegression::covariance) says when it does.
    pub fn has_covariance(&self) -> bool {
        !self.is_penalised() && self.inference.design.as_ref().is_some_and(|design| design.basis.has_root())
    }

    fn design(&self, site: CallSite) -> Result<&Design> {
        if self.is_penalised() {
            return Err(site.invalid("a penalised fit is biased, so it has no covariance, intervals or influence"));
        }
        let lack = "the model has no covariance: it was edited, is held at a bound, or was saved by an earlier release";
        self.inference.design.as_ref().ok_or_else(|| site.invalid(lack))
    }

    pub(super) fn design_with_root(&self, site: CallSite) -> Result<&Design> {
        let lack = "a model this wide keeps its covariance only if the fit names one; fit with `Covariance::Classical`";
        Some(self.design(site)?).filter(|design| design.basis.has_root()).ok_or_else(|| site.invalid(lack))
    }
}

//! Many small regressions in one call.

mod launch;

use launch::Job;

use super::kinds::Rung;
use super::options::LinearRegression;
use crate::array::{AsMatRef, AsVecRef, MatRef, Matrix, Real, VecRef, Vector};
use crate::error::Result;
use crate::kernels::groups::Program;
use crate::kernels::shared::GroupResults;
use crate::models::inference::Covariance;
use crate::ops::gather_rows;
use crate::ops::sort::{Sorted, bound_of, gather_words};
use crate::runtime::{Event, Queue};
use crate::stats::{Batch, Codes, Rows, in_wide};

/// The results of [`LinearRegression::fit_groups`], on the device, with a row or an element for each group.
#[derive(Debug)]
pub struct GroupFits<T> {
    coefficients: Matrix<T>,
    std_errors: Matrix<T>,
    intercepts: Vector<T>,
    intercept_errors: Vector<T>,
    residual_dfs: Vector<i64>,
    ranks: Vector<i32>,
    solvers: Vector<i32>,
}

impl<T: Real> GroupFits<T> {
    /// A column for each feature.
    pub fn coefficients(&self) -> MatRef<'_, T> {
        self.coefficients.view()
    }

    /// Zeros if none were fitted.
    pub fn intercepts(&self) -> VecRef<'_, T> {
        self.intercepts.view()
    }

    /// The coefficients' classical standard errors. They are NaN for one that is not estimable, and for a group with no
    /// residual degrees of freedom. They come from the one pass, so they lose as many digits as R² has nines.
    pub fn std_errors(&self) -> MatRef<'_, T> {
        self.std_errors.view()
    }

    /// The same for the intercepts.
    pub fn intercept_std_errors(&self) -> VecRef<'_, T> {
        self.intercept_errors.view()
    }

    /// The rows with weight, less the rank and the intercept.
    pub fn residual_df(&self) -> VecRef<'_, i64> {
        self.residual_dfs.view()
    }

    /// The rank, or −1 for a group with no fit: it is empty, its offsets are out of range, it holds NaN, infinity or a
    /// negative weight, its solution overflows, or Cholesky was forced and failed. Its intercept is then NaN, and the
    /// other groups are not affected.
    pub fn ranks(&self) -> VecRef<'_, i32> {
        self.ranks.view()
    }

    /// 1 where the spectral solve ran, and 0 where Cholesky did.
    pub fn used_spectral(&self) -> VecRef<'_, i32> {
        self.solvers.view()
    }
}

impl LinearRegression {
    /// Fits `y` on `x` separately for each group of rows. Group g is the rows from
    /// `offsets[g]` to before `offsets[g + 1]`. Like a primitive, it does not wait.
    ///
    /// Each group gets one pass, Cholesky or the minimum-norm fallback, and its own rank. The groups may have any
    /// lengths. Ridge, robust errors and the higher rungs are not offered.
    ///
    /// ```
    /// use clflow::{LinearRegression, Queue, Vector};
    ///
    /// let queue = Queue::new()?;
    /// let x = Vector::from_ndarray(&queue, &[1.0_f32, 2.0, 1.0, 2.0, 3.0])?;
    /// let y = Vector::from_ndarray(&queue, &[2.0, 4.0, 9.0, 8.0, 7.0])?;
    /// let offsets = Vector::from_ndarray(&queue, &[0, 2, 5])?;
    /// let (fits, fitted) = LinearRegression::new().fit_groups(&queue, &x, &y, &offsets, &[])?;
    /// let slopes = fits.coefficients().to_ndarray(&queue, &[&fitted])?;
    /// assert!((slopes[(0, 0)] - 2.0).abs() < 1e-6 && (slopes[(1, 0)] + 1.0).abs() < 1e-6);
    /// # Ok::<(), clflow::Error>(())
    /// ```
    #[track_caller]
    pub fn fit_groups<T: Real>(
        &self,
        queue: &Queue,
        x: impl AsMatRef<T>,
        y: impl AsVecRef<T>,
        offsets: impl AsVecRef<i64>,
        deps: &[&Event],
    ) -> Result<(GroupFits<T>, Event)> {
        let rows = Rows::new(x.as_mat_ref(), y.as_mat_ref(), None);
        self.fit_runs(&queue.call("fit_groups"), rows, offsets.as_mat_ref(), deps)
    }

    /// As [`fit_groups`](Self::fit_groups), with [weights](Batch::weights).
    #[track_caller]
    pub fn fit_weighted_groups<T: Real>(
        &self,
        queue: &Queue,
        x: impl AsMatRef<T>,
        y: impl AsVecRef<T>,
        weights: impl AsVecRef<T>,
        offsets: impl AsVecRef<i64>,
        deps: &[&Event],
    ) -> Result<(GroupFits<T>, Event)> {
        let rows = Rows::new(x.as_mat_ref(), y.as_mat_ref(), Some(weights.as_mat_ref()));
        self.fit_runs(&queue.call("fit_weighted_groups"), rows, offsets.as_mat_ref(), deps)
    }

    /// As [`fit_groups`](Self::fit_groups), for rows in any order, on the host or the device, with one target. There is
    /// a group for every code up to the largest. It sorts a copy of the batch on the device, and waits.
    #[track_caller]
    pub fn fit_groups_by<'a, T: Real>(
        &self,
        queue: &Queue,
        batch: Batch<'a, T>,
        codes: impl Into<Codes<'a>>,
    ) -> Result<GroupFits<T>> {
        let queue = &queue.call("fit_groups_by");
        batch.refuse_extras(queue.site())?;
        let batch = batch.cluster(codes);
        batch.check(queue.site())?;
        batch.with_rows(queue, 0..batch.len(), &batch.admit(queue)?, |rows, ready| {
            let codes = rows.clusters[0].expect("they were just added");
            let groups = bound_of(queue, codes, ready)?;
            let by_code = Sorted::new(queue, codes, groups, ready)?;
            let (keys, ready) = (by_code.keys(), by_code.ready.clone());
            let mut offsets = Matrix::workspace(queue, groups as usize + 1, 1, &[&ready])?;
            let indices = Matrix::<i64>::workspace(queue, rows.len(), 1, &[&ready])?;
            let listed = gather_words(queue, codes.nothing(), by_code.order(), indices.view().words().written(), &ready)?;
            let mut done = in_wide!(queue, W => {
                Program::<W, T>::new(queue, &[])?.find_offsets(&keys, &mut offsets).run_items(queue, groups as usize + 1, &[&listed])?
            });
            let mut sorted = |a: MatRef<'_, T>| {
                let mut out = Matrix::workspace_in(queue, a.shape(), true, &[&done])?;
                done = gather_rows(queue, a, indices.view().col(0)?, &mut out, &[&done])?;
                Result::Ok(out)
            };
            let (x, y, weights) = (sorted(rows.x)?, sorted(rows.y)?, rows.weights.map(sorted).transpose()?);
            let rows = Rows::new(x.view(), y.view(), weights.as_ref().map(Matrix::view));
            let (fits, fitted) = self.fit_runs(queue, rows, offsets.view(), &[&done])?;
            fitted.wait().map(|()| fits)
        })
    }

    fn fit_runs<T: Real>(
        &self,
        queue: &Queue,
        rows: Rows<'_, T>,
        offsets: MatRef<'_, i64>,
        deps: &[&Event],
    ) -> Result<(GroupFits<T>, Event)> {
        let (Rows { x, y, weights, .. }, site) = (rows, queue.site());
        queue.require::<T>()?;
        if x.nrows() != y.nrows() {
            return Err(site.shape(format!("X has {} rows but y has {}; they must be equal", x.nrows(), y.nrows())));
        }
        if x.ncols() == 0 || y.ncols() != 1 {
            return Err(site.shape(format!(
                "X has {} columns and y has {}; X needs at least one, and y just one",
                x.ncols(),
                y.ncols()
            )));
        }
        weights.iter().try_for_each(|weights| weights.expect("the list of weights", y.shape(), site))?;
        if self.alphas.is_some()
            || self.is_non_negative
            || self.rung > Some(Rung::OnePass)
            || self.covariance.unwrap_or_default() != Covariance::Classical
        {
            return Err(site.invalid("grouped fits make one pass with no penalty; fit each group by itself instead"));
        }
        let groups = offsets.nrows().checked_sub(1).filter(|&groups| groups <= i32::MAX as usize);
        let groups = groups
            .ok_or_else(|| site.shape("the offsets need one more than the groups, of which there may be 2³¹ − 1"))?;
        let batch = rows.for_kernel()?;
        let ready = queue.admit(&[x.access(), y.access(), batch.weights.access(), offsets.access()], &[], deps)?;
        let fits = GroupFits {
            coefficients: Matrix::workspace(queue, groups, x.ncols(), &[&ready])?,
            std_errors: Matrix::workspace(queue, groups, x.ncols(), &[&ready])?,
            intercepts: Vector::workspace(queue, groups, &[&ready])?,
            intercept_errors: Vector::workspace(queue, groups, &[&ready])?,
            residual_dfs: Vector::workspace(queue, groups, &[&ready])?,
            ranks: Vector::workspace(queue, groups, &[&ready])?,
            solvers: Vector::workspace(queue, groups, &[&ready])?,
        };
        if groups == 0 {
            return Ok((fits, ready));
        }
        let results = || GroupResults {
            coefficients: fits.coefficients.view().written(),
            std_errors: fits.std_errors.view().written(),
            intercepts: fits.intercepts.as_mat_ref().written(),
            intercept_errors: fits.intercept_errors.as_mat_ref().written(),
            residual_dfs: fits.residual_dfs.as_mat_ref().written(),
            ranks: fits.ranks.as_mat_ref().written(),
            solvers: fits.solvers.as_mat_ref().written(),
        };
        let job = Job { queue, options: self, batch, offsets, results: &results };
        let fitted = in_wide!(queue, W => job.run::<W>(&ready))?;
        Ok((fits, fitted))
    }
}

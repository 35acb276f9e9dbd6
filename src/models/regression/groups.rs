//! Many small regressions in one call.

use super::kinds::{Rung, Solver};
use super::options::LinearRegression;
use crate::array::{AsMatRef, AsVecRef, MatRef, Matrix, Real, VecRef, Vector};
use crate::error::Result;
use crate::kernels::groups::Program;
use crate::kernels::shared::{Allowed, FITTING_GROUP};
use crate::runtime::{Event, Queue};
use crate::stats::in_wide;

const MAX_FEATURES: usize = 32;
/// Up to this many features, a group's sums fit a work-item's registers.
const MAX_QUICK_FEATURES: usize = 12;
const SCRATCH_BYTES: usize = 128 << 20;
/// A work-item's multiplication takes as long as this many of a product's, and a spectral solve as long as this many rows
/// for each feature.
const SCALAR_COST: f64 = 16.0;
const SOLVE_COST: f64 = 30.0;

/// The results of [`LinearRegression::fit_groups`], on the device, with a row or an element for each group.
#[derive(Debug)]
pub struct GroupFits<T> {
    coefficients: Matrix<T>,
    intercepts: Vector<T>,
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

    /// The rank, or −1 for a group with no fit: it is empty, its offsets are out of range, it holds NaN or infinity,
    /// its solution overflows, or Cholesky was forced and failed. Its intercept is then NaN, and the other groups are
    /// not affected.
    pub fn ranks(&self) -> VecRef<'_, i32> {
        self.ranks.view()
    }

    /// 1 where the spectral solve ran, and 0 where Cholesky did.
    pub fn used_spectral(&self) -> VecRef<'_, i32> {
        self.solvers.view()
    }
}

impl LinearRegression {
    /// Fits `y` on `x`, which has at most 32 features, separately for each group of rows. Group g is the rows from
    /// `offsets[g]` to before `offsets[g + 1]`. Like a primitive, it does not wait.
    ///
    /// Each group gets one pass, Cholesky or the minimum-norm fallback, and its own rank. One work-item fits a group,
    /// so this suits many small ones. Ridge and the higher rungs are not offered.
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
        let queue = &queue.call("fit_groups");
        let (x, y, offsets, site) = (x.as_mat_ref(), y.as_mat_ref(), offsets.as_mat_ref(), queue.site());
        queue.require::<T>()?;
        if x.nrows() != y.nrows() {
            return Err(site.shape(format!("X has {} rows but y has {}; they must be equal", x.nrows(), y.nrows())));
        }
        if !(1..=MAX_FEATURES).contains(&x.ncols()) {
            return Err(site.shape(format!("X has {} columns but must have from 1 to {MAX_FEATURES}", x.ncols())));
        }
        if self.alphas.is_some() || self.rung > Some(Rung::OnePass) {
            return Err(site.invalid("grouped fits make one pass with no penalty; fit each group by itself instead"));
        }
        let groups = offsets
            .nrows()
            .checked_sub(1)
            .ok_or_else(|| site.shape("the offsets are empty; they need one more than the groups"))?;
        let ready = queue.admit(&[x.access(), y.access(), offsets.access()], &[], deps)?;
        let mut fits = GroupFits {
            coefficients: Matrix::workspace(queue, groups, x.ncols(), &[&ready])?,
            intercepts: Vector::workspace(queue, groups, &[&ready])?,
            ranks: Vector::workspace(queue, groups, &[&ready])?,
            solvers: Vector::workspace(queue, groups, &[&ready])?,
        };
        let fitted = in_wide!(queue, W => self.launch_groups::<T, W>(queue, (x, y, offsets), &mut fits, ready))?;
        Ok((fits, fitted))
    }

    /// The quick kernel if the features are few, and then the careful one on what is left.
    fn launch_groups<T: Real, W: Real>(
        &self,
        queue: &Queue,
        (x, y, offsets): (MatRef<'_, T>, MatRef<'_, T>, MatRef<'_, i64>),
        fits: &mut GroupFits<T>,
        mut done: Event,
    ) -> Result<Event> {
        let (groups, features) = fits.coefficients.shape();
        let is_gpu = !queue.capabilities().is_serial();
        let (size, per_unit) = if is_gpu { (FITTING_GROUP, 4 * FITTING_GROUP) } else { (1, 8) };
        // Two triangles, and the eigenvectors with the solution.
        let cells = (features + 1) * (features + 2) + (features + 1) * features;
        let workers = groups
            .min(per_unit * queue.capabilities().cores)
            .min(SCRATCH_BYTES / (cells * size_of::<W>()))
            .next_multiple_of(size);
        // A GPU's neighbours want their cells side by side, and a CPU's cores theirs apart.
        let (rows, cols) = if is_gpu { (workers, cells) } else { (cells, workers) };
        let mut scratch = Matrix::<W>::workspace(queue, rows, cols, &[&done])?;
        let mut scratch = if is_gpu { scratch.view_mut() } else { scratch.view_mut().t() };

        let has_quick = features <= MAX_QUICK_FEATURES && self.solver != Solver::Spectral;
        let allowed = match self.solver {
            Solver::Auto => Allowed::Any,
            Solver::Cholesky => Allowed::Cholesky,
            Solver::Spectral => Allowed::Spectral,
        };
        // Only the device knows the groups' lengths, so each launch takes an equal number of them.
        let work = SCALAR_COST * (x.nrows() as f64 + SOLVE_COST * (groups * features) as f64) * cells as f64 / 4.0;
        let launches = (work / queue.capabilities().launch_work::<W>()).ceil().max(1.0);
        let step = groups.div_ceil(launches as usize).max(workers).max(1);
        for is_careful in [false, true].into_iter().filter(|&is_careful| is_careful || has_quick) {
            let (all, centred) = (!(is_careful && has_quick), self.intercept);
            let program = Program::<W, T, W>::new(queue, &[("FEATURES", features), ("CAREFUL", is_careful.into())])?;
            for own in (0..groups).step_by(step).map(|first| first..groups.min(first + step)) {
                let items = if is_careful { workers } else { own.len() };
                done = program
                    .fit_groups(
                        all,
                        centred,
                        allowed,
                        &x,
                        &y,
                        &offsets.block(own.start..=own.end, ..)?,
                        &mut scratch,
                        &mut fits.coefficients.view_mut().block(own.clone(), ..)?,
                        &mut fits.intercepts.view_mut().slice(own.clone())?,
                        &mut fits.ranks.view_mut().slice(own.clone())?,
                        &mut fits.solvers.view_mut().slice(own)?,
                    )
                    .making(work / launches)
                    .run_groups(queue, items.div_ceil(size), size, &[&done])?;
            }
        }
        Ok(done)
    }
}

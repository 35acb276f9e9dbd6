//! Solving for every column's effects.
//!
//! Given the other factors' effects, the largest factor's are plain means. So they are eliminated, and conjugate
//! gradients solve for the rest, preconditioned by the levels' weights. On a thinly connected panel that takes about
//! the square root of the steps that alternating projections do.

use ndarray::Axis;

use super::panel::{Ordered, Panel};
use crate::array::{MatMut, MatRef, Matrix, Real};
use crate::blas::axpy;
use crate::error::{Error, Result};
use crate::kernels::effects::Program;
use crate::ops::copy;
use crate::ops::segments::walk;
use crate::runtime::{Event, Queue};
use crate::stats::Total;

/// The levels in a group's share are at least this many, and the shares at most.
const SHARE: usize = 1024;

/// The error to leave in a column of unit length, and how many times that a column must keep to count as not absorbed.
pub(super) fn tolerance<T: Real, W: Real>() -> (f64, f64) {
    match (size_of::<T>(), size_of::<W>()) {
        (8, _) => (1e-12, 1e3),
        (_, 8) => (1e-8, 1e2),
        _ => (4e-6, 25.0),
    }
}

impl<W: Real> Panel<W> {
    /// From each level's `sums` to its effects. Also gives the steps taken. Waits.
    pub fn solve(&self, queue: &Queue, sums: Total<W>, tolerance: f64, most_steps: usize) -> Result<(Total<W>, usize)> {
        let (Total { sums: mut means, ready }, program) = (sums, Program::<W>::new(queue, &[])?);
        let ((width, levels), eliminated) = (means.shape(), self.levels(self.largest).end);
        let ready = program.average_sums(&self.level_weights, &mut means.view_mut().t()).run_items(
            queue,
            width * levels,
            &[&ready, &self.ready],
        )?;
        if self.factors.len() == 1 {
            return Ok((Total { sums: means, ready }, 0));
        }
        let (given, mut residuals) = means.view_mut().t().split_at_row(eliminated)?;
        let Total { sums: mut effects, ready } = Total::zeros(queue, (width, levels), &ready)?;
        let Total { sums: mut of_others, ready } = Total::zeros(queue, (width, levels - eliminated), &ready)?;
        let Total { sums: mut solution, ready } = Total::zeros(queue, of_others.shape(), &ready)?;
        let (effects_by_level, mut of_others) = (effects.view_mut().t(), of_others.view_mut().t());
        let (all, (mut own, mut directions)) = (effects_by_level.alias(), effects_by_level.split_at_row(eliminated)?);

        let mut done = copy(queue, &given, &mut own, &[&ready])?;
        done = self.average_rest(queue, all, &mut of_others, done)?;
        done = axpy(queue, -W::ONE, &of_others, &mut residuals, &[&done])?;

        let share = (levels - eliminated).div_ceil(SHARE).max(SHARE);
        let (shape, weights) =
            (((levels - eliminated).div_ceil(share), width), self.level_weights.view().block(eliminated.., ..)?);
        let Total { sums: mut curvatures, ready } = Total::zeros(queue, shape, &done)?;
        let Total { sums: mut squares, ready: mut done } = Total::zeros(queue, shape, &ready)?;
        let (mut new_squares, groups) = (Matrix::workspace(queue, shape.0, width, &[&done])?, shape.0 * width);
        // Below this, the residual is rounding that the singular system cannot explain, and further steps would
        // diverge.
        let floor = (16.0 * W::epsilon().into_f64()).powi(2);
        let (limit, mut next_check) = (W::from_f64(floor), 0);
        // The first step has no direction yet, and only measures the residual.
        for step in 0..=most_steps {
            let mut by_level = solution.view_mut().t();
            done = program
                .advance_effects(
                    share,
                    limit,
                    &weights,
                    &directions,
                    &of_others,
                    &curvatures,
                    &squares,
                    &mut by_level,
                    &mut residuals,
                    &mut new_squares,
                )
                .run(queue, groups, &[&done])?;
            if step == next_check || step == most_steps {
                let left = new_squares.to_ndarray(queue, &[&done])?.mapv(W::into_f64).sum_axis(Axis(0));
                // After k steps, the error lies along eigenvalues down to about 1/k².
                if left.iter().all(|&left| left <= (tolerance / step.max(1) as f64).powi(2).max(floor)) {
                    done = copy(queue, &by_level, &mut directions, &[&done])?;
                    done = self.average(queue, self.largest, all, own.view_mut(), &done)?;
                    let ready = axpy(queue, W::ONE, &given, &mut own, &[&done])?;
                    return Ok((Total { sums: effects, ready }, step));
                }
                next_check += 1 + step / 16;
            }
            let turn = program.turn_directions(share, limit, &squares, &new_squares, &residuals, &mut directions);
            done = turn.run(queue, groups, &[&done])?;
            std::mem::swap(&mut squares, &mut new_squares);
            done = self.average(queue, self.largest, all, own.view_mut(), &done)?;
            done = self.average_rest(queue, all, &mut of_others, done)?;
            let measure = program.measure_curvatures(share, &weights, &directions, &of_others, &mut curvatures);
            done = measure.run(queue, groups, &[&done])?;
        }
        let message = format!(
            "the absorbed effects did not converge in {most_steps} iterations; allow more, or absorb fewer factors"
        );
        Err(Error::NotConverged { message, at: queue.site() })
    }

    /// For each level of `factor`, the mean over its rows of the other factors' `effects`.
    fn average(
        &self,
        queue: &Queue,
        factor: usize,
        effects: MatRef<'_, W>,
        out: MatMut<'_, W>,
        ready: &Event,
    ) -> Result<Event> {
        let (Ordered { sorted, parts, others }, program) = (&self.factors[factor], Program::<W>::new(queue, &[])?);
        walk(queue, sorted.keys(), out, ready, |segments, run| {
            run(program.average_effects(segments, parts, others, &effects))
        })
    }

    /// The same for every factor but the largest.
    fn average_rest(
        &self,
        queue: &Queue,
        effects: MatRef<'_, W>,
        out: &mut MatMut<'_, W>,
        ready: Event,
    ) -> Result<Event> {
        let eliminated = self.levels(self.largest).end;
        (0..self.factors.len()).filter(|&factor| factor != self.largest).try_fold(ready, |ready, factor| {
            let levels = self.levels(factor);
            self.average(
                queue,
                factor,
                effects,
                out.view_mut().block(levels.start - eliminated..levels.end - eliminated, ..)?,
                &ready,
            )
        })
    }
}

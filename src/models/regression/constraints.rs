//! Fits that are put together from others: a penalty for each target, and coefficients that may not be negative.

use super::inference::Target;
use super::kinds::Rung;
use super::ladder::Ladder;
use super::model::LinearModel;
use crate::array::Real;
use crate::error::Result;
use crate::models::glm::{Family, Glm, Penalty, active_set_tolerance};
use crate::models::names::Labels;
use crate::stats::{Moments, Reader, State};

impl Ladder<'_> {
    /// As [`climb`](Self::climb), for any options.
    pub fn solve<T: Real, W: Real>(
        self,
        moments: &State<W>,
        mut data: Option<&mut Reader<'_, T>>,
    ) -> Result<Option<LinearModel<T>>> {
        let (Self { queue, options, .. }, targets) = (self, moments.width() - self.features);
        if self.absorption.is_some() && (options.is_per_target || options.is_non_negative) {
            return Err(queue
                .site()
                .invalid("absorbed effects take no bounds, and one penalty for all of the targets"));
        }
        let Some(alphas) = options.alphas.as_deref().filter(|_| options.is_per_target) else {
            return self.climb(moments, data)?.map(|model| self.bounded(model, moments)).transpose();
        };
        if alphas.len() != targets {
            let message = format!("there are {} penalties for {targets} targets; give one for each", alphas.len());
            return Err(queue.site().shape(message));
        }
        let mut distinct = alphas.to_vec();
        distinct.sort_by(f64::total_cmp);
        distinct.dedup();

        // The least penalty has the worst rank and condition, which the model reports.
        let mut whole: Option<LinearModel<T>> = None;
        for alpha in distinct {
            let ladder = Ladder { options: &options.clone().ridge(alpha), ..self };
            let Some(model) = ladder.solve(moments, data.as_deref_mut())? else { return Ok(None) };
            let Some(LinearModel { mut inference, mut outcome, .. }) = whole.take() else {
                whole = Some(model);
                continue;
            };
            let centres = || inference.centre.iter().zip(&model.inference.centre);
            for (k, own) in model.inference.targets.iter().enumerate().filter(|(k, _)| alphas[*k] == alpha) {
                let moved: f64 = centres().zip(&own.coefficients).map(|((to, from), slope)| (to - from) * slope).sum();
                inference.targets[k] = Target { offset: own.offset + moved, ..own.clone() };
            }
            (inference.design, outcome.alpha, outcome.digits) = (None, Some(alpha), outcome.digits.min(model.digits()));
            whole = Some(LinearModel::new(inference, outcome, None, Labels::default()));
        }
        Ok(whole)
    }

    /// The `free` fit, or the non-negative one if that is asked for and differs.
    fn bounded<T: Real, W: Real>(self, free: LinearModel<T>, moments: &State<W>) -> Result<LinearModel<T>> {
        let Self { queue, options, features, .. } = self;
        if !options.is_non_negative || free.coefficients.iter().all(|&slope| slope >= T::ZERO) {
            return Ok(free);
        }
        let LinearModel { mut inference, mut outcome, .. } = free;
        let weight = inference.design.take().map_or(outcome.rows as f64, |design| design.weight);
        let penalty = Penalty::new(outcome.alpha.unwrap_or(0.0) / weight).l1_ratio(0.0).non_negative(true);
        let solver = Glm::new(Family::Gaussian).intercept(options.intercept).penalty(penalty);
        let bound = solver.finalize(queue, &Moments::<T>::of(features, moments.share()))?;

        let (centre, levels) = bound.at_centre();
        let target = |(k, offset)| {
            let coefficients = bound.coefficients().column(k).iter().map(|slope| slope.into_f64()).collect();
            Target::without_errors(coefficients, bound.intercepts()[k].into_f64(), offset)
        };
        (inference.targets, inference.centre) = (levels.enumerate().map(target).collect(), centre.to_vec());
        let error = active_set_tolerance::<W>() * outcome.condition.powi(2);
        (outcome.rung, outcome.digits) = (Rung::OnePass, outcome.digits.min(-error.log10()).max(0.0));
        Ok(LinearModel::new(inference, outcome, None, Labels::default()))
    }
}

//! A fit by Newton's method, from its first passes to its record.

use ndarray::{Array1, Array2};

use super::errors::Asked;
use super::family::{Family, Link};
use super::newton::{Outcome, Terms};
use super::objective::{Objective, Point};
use super::options::Glm;
use super::pass::Wanted;
use super::path::PenaltyPath;
use super::penalty::Penalty;
use super::record::{Column, Record};
use super::survey::{Response, Survey, Tally};
use crate::array::Real;
use crate::blas::Summation;
use crate::error::{Error, Result};
use crate::kernels::shared::{
    DEVIANCE_SUM, INFORMATION_SUM, PEARSON_SUM, SURVEYED_LARGEST, SURVEYED_LIKELIHOOD, SURVEYED_OFFSET,
    SURVEYED_TARGET, SURVEYED_WEIGHT, WEIGHT_SUM,
};
use crate::models::inference::{Basis, Coordinates, Covariance};
use crate::models::regression::{Features, features_of};
use crate::runtime::Queue;
use crate::stats::{Batch, Reader, State};

/// A fit starts from that of every so many rows, if those still number this many for each parameter.
const SAMPLE_STEP: usize = 32;
const SAMPLE_ROWS: usize = 256;
/// A sample may lack a rare feature, or be separated by it. This share of its information is added as a ridge.
const SAMPLE_RIDGE: f64 = 1e-3;
/// One that needs more steps is not worth starting from.
const SAMPLE_ITERATIONS: usize = 10;

/// The rows, and the whole of them if they are one batch.
pub(super) type Data<'a, 'b, T> = (&'a mut Reader<'b, T>, Option<&'a Batch<'b, T>>);

impl Glm {
    /// `moments` are those of a pass that has been made already.
    pub(super) fn maximise<T: Real, W: Real>(
        &self,
        queue: &Queue,
        (data, whole): Data<'_, '_, T>,
        moments: Option<State<W>>,
    ) -> Result<Record> {
        let (site, penalty) = (queue.site(), self.active_penalty());
        let features = features_of::<T, W>(queue, (data, whole), self.intercept, penalty.is_none(), moments)?;
        let kind = self.check_data(queue, data)?;
        let (family, link, classes) = (self.family, self.link, usize::from(self.family == Family::Multinomial));
        let mut response =
            Response { family, link, is_observed: true, fold: None, classes, target_scale: 1.0, weight_scale: 1.0 };
        let has_likelihood = penalty.is_none() && !family.has_dispersion() && classes == 0;
        let survey = data.sum(queue, &Survey(response, W::from_f64(has_likelihood.into())))?;
        let (weight, mean) =
            (survey[SURVEYED_WEIGHT], survey[SURVEYED_TARGET] / survey[SURVEYED_WEIGHT] * 2_f64.powi(40));
        let start = if classes > 0 { 0.0 } else { link.of(mean) - survey[SURVEYED_OFFSET] / weight };
        if (self.intercept && !start.is_finite()) || (classes > 0 && survey[SURVEYED_LARGEST] == 0.0) {
            let cause = "they may all be equal, or of one class";
            return Err(
                site.invalid(format!("the targets' mean is {mean}, which the {link} link cannot reach; {cause}"))
            );
        }
        response.weight_scale = features.rows as f64 / weight;
        response.target_scale =
            if link == Link::Log && mean.is_normal() && mean > 0.0 { 2_f64.powi(-mean.log2() as i32) } else { 1.0 };
        if classes > 0 {
            if survey[SURVEYED_LARGEST] >= features.rows as f64 {
                return Err(site.invalid(format!(
                    "the classes must be numbered from 0 with none left out, but one is {}",
                    survey[SURVEYED_LARGEST]
                )));
            }
            response.classes = survey[SURVEYED_LARGEST] as usize + 1;
            let count = response.classes.saturating_mul(features.basis.side());
            queue.check_room(count.saturating_mul(count).saturating_mul(4 * size_of::<W>()), || {
                format!("{count} parameters need that many")
            })?;
        }
        let route = match features.condition {
            condition if classes > 0 || Coordinates::<W>::must_whiten::<T>(condition) => Wanted::Whitened,
            condition if condition < 4.0 && Summation::plain_is_faster::<T>(queue) => {
                Wanted::Products(Summation::Plain)
            }
            _ => Wanted::Products(Summation::Wide),
        };
        let (basis, columns) =
            (&features.basis, response.classes.max(1) - usize::from(classes > 0 && penalty.is_none()));
        let coordinates = Coordinates::<W>::new(queue, basis)?;
        let mut objective =
            Objective { queue, options: self, basis, coordinates, response, route, columns, weight, looseness: 0.0 };
        let (levels, null_deviance) = match classes {
            0 => objective.null_model(data, start).map(|(level, deviance)| (vec![level], deviance))?,
            _ => objective.class_shares(data)?,
        };
        let start = objective.flat(&levels);
        let record = match penalty {
            Some(penalty) => objective.follow_path(data, penalty, start, &features)?,
            None => objective.fit_freely((data, whole), start, (&features, survey, kind))?,
        };
        Ok(Record { null_deviance: null_deviance * response.unit(), has_offset: data.extras().has_offset, ..record })
    }

    /// Gives the covariance to compute.
    fn check_data<T: Real>(&self, queue: &Queue, data: &Reader<'_, T>) -> Result<Covariance> {
        let (site, targets, has_classes) =
            (queue.site(), data.widths.map_or(0, |widths| widths.1), self.family == Family::Multinomial);
        let fault = match () {
            () if !data.can_rewind => "each Newton step is a pass over the rows, which a stream cannot repeat".into(),
            () if targets != 1 => return Err(site.shape(format!("y has {targets} columns, but this model takes one"))),
            () if has_classes && data.extras().has_offset => "a multinomial model takes no offset".into(),
            () if has_classes && self.covariance.needs_leverage() => {
                format!("a multinomial model has no {} errors; use HC1", self.covariance)
            }
            () => return self.check_labels(queue, data),
        };
        Err(site.invalid(fault))
    }

    pub(super) fn check_labels<T: Real>(&self, queue: &Queue, data: &Reader<'_, T>) -> Result<Covariance> {
        if data.extras().factors > 0 {
            return Err(queue
                .site()
                .invalid("only unpenalised least squares absorbs effects; give the factors as features"));
        }
        self.covariance.of(data, self.active_penalty().is_some(), queue.site())
    }
}

impl<W: Real> Objective<'_, W> {
    /// The multinomial model with no features, as [`Self::null_model`] gives others.
    fn class_shares<T: Real>(&self, data: &mut Reader<'_, T>) -> Result<(Vec<f64>, f64)> {
        let (classes, side) = (self.response.classes, self.basis.side());
        let even = self.evaluate(data, self.flat(&vec![0.0; self.columns]), self.options.intercept)?;
        if !self.options.intercept {
            return Ok((vec![0.0; self.columns], even.tally[DEVIANCE_SUM]));
        }
        // At even odds, an intercept's score is its class's weight less an equal share.
        let (score, weight) = (even.score(self.queue)?, even.tally[WEIGHT_SUM]);
        let mut shares: Vec<_> = (1..=self.columns)
            .map(|k| score[k * side - 1] * self.per_level() / weight + 1.0 / classes as f64)
            .collect();
        if self.columns < classes {
            shares.insert(0, 1.0 - shares.iter().sum::<f64>());
        }
        if let Some(class) = shares.iter().position(|&share| share <= 16.0 * classes as f64 * W::epsilon().into_f64()) {
            return Err(self.queue.site().invalid(format!(
                "class {class} has no rows with weight; number the classes from 0, with none left out"
            )));
        }
        let levels = shares[classes - self.columns..].iter().map(|share| (share / shares[0]).ln()).collect();
        Ok((levels, -2.0 * weight * shares.iter().map(|share| share * share.ln()).sum::<f64>()))
    }

    /// A column for each target or class.
    fn columns_of<T: Real>(&self, parameters: &Array1<f64>) -> Vec<Column> {
        let (coefficients, Basis { scales, .. }) = (self.coefficients(parameters.view()), self.basis);
        let (levels, fixed) = (coefficients.row(scales.len()), self.response.classes.saturating_sub(self.columns));
        // With a penalty every class has coefficients, and the intercepts are made to add up to zero.
        let shift = if self.response.classes == self.columns { levels.sum() / levels.len() as f64 } else { 0.0 };
        let free = coefficients
            .columns()
            .into_iter()
            .zip(levels)
            .map(|(own, level)| Column::new::<T>(scales, own.iter().copied(), level - shift));
        (0..fixed).map(|_| Column::new::<T>(scales, std::iter::repeat(0.0), 0.0)).chain(free).collect()
    }

    fn verdict(&self, outcome: &Outcome<W>) -> Result<()> {
        let at = self.queue.site();
        match &outcome.separating {
            _ if outcome.has_converged || self.options.keeps_unconverged => Ok(()),
            Some(features) => Err(Error::Separated { features: features.clone(), at }),
            None => Err(Error::NotConverged {
                message: format!("the fit had not converged after {} iterations", outcome.iterations),
                at,
            }),
        }
    }

    /// Where a sample's fit ends, if there are enough rows for one and it converges.
    fn sampled_start<T: Real>(&self, whole: &Batch<'_, T>, start: &Array1<f64>) -> Result<Option<Array1<f64>>> {
        let step = (whole.len() / (SAMPLE_ROWS * start.len().max(32))).min(SAMPLE_STEP);
        if step < 4 {
            return Ok(None);
        }
        let options = &Glm {
            max_iterations: SAMPLE_ITERATIONS,
            keeps_unconverged: false,
            watcher: Default::default(),
            ..self.options.clone()
        };
        let sample = Objective { options, coordinates: self.coordinates.share(), looseness: 1e-2, ..*self };
        let data = &mut Reader::of_batch(whole.every(step, self.queue.site())?).taking_extras();
        let ridged = |at: Point<W>| {
            let (ridge, side) = (SAMPLE_RIDGE * at.tally[INFORMATION_SUM] / self.weight, self.basis.side());
            let square = Array1::from_shape_fn(start.len(), |place| if place % side == side - 1 { 0.0 } else { ridge });
            (at, Terms { square, is_penalised: true, ..Terms::none(start.len()) })
        };
        let outcome = sample.evaluate(data, start.clone(), true).map(ridged);
        match outcome.and_then(|(at, terms)| sample.minimise(data, at, &terms, (0, 1))) {
            Err(Error::NotConverged { .. } | Error::NonFinite { .. }) => Ok(None),
            outcome => outcome.map(|it| it.has_converged.then_some(it.parameters)),
        }
    }

    fn fit_freely<T: Real>(
        &mut self,
        (data, whole): Data<'_, '_, T>,
        start: Array1<f64>,
        (features, survey, kind): (&Features, Tally, Covariance),
    ) -> Result<Record> {
        let near = whole.map(|whole| self.sampled_start(whole, &start)).transpose()?.flatten();
        let near = near
            .map(|near| self.evaluate(data, near, true))
            .transpose()?
            .filter(|at| at.tally[DEVIANCE_SUM].is_finite());
        let (terms, Response { family, link, .. }) = (Terms::none(start.len()), self.response);
        let at = near.map_or_else(|| self.evaluate(data, start, true), Ok)?;
        let outcome = self.minimise(data, at, &terms, (0, 1))?;
        self.verdict(&outcome)?;

        let Outcome { mut last, parameters, iterations, has_converged, separating } = outcome;
        self.response.is_observed = false;
        if !(link == Link::Logit || (family, link) == (Family::Poisson, Link::Log)) {
            last = self.evaluate(data, parameters.clone(), true)?;
        }
        let record =
            Record::new::<T>(self.options, &self.basis.scales, self.columns_of::<T>(&parameters), features.rows);
        let Features { rank, is_rank_in_doubt, is_intercept_estimable, condition, .. } = *features;
        let mut record =
            Record { rank, is_rank_in_doubt, is_intercept_estimable, iterations, has_converged, separating, ..record };
        let (rows, unit) = (features.rows as f64, self.response.unit());
        let df = Some(rows - record.parameters() as f64).filter(|&df| df > 0.0).unwrap_or(f64::NAN);
        (record.deviance, record.dependencies) =
            (last.tally[DEVIANCE_SUM].max(0.0) * unit, features.dependencies.clone());
        record.dispersion = if family.has_dispersion() { last.tally[PEARSON_SUM] * unit / df } else { 1.0 };
        let dispersion = if family.power() == Some(0.0) { record.deviance / rows } else { record.dispersion };
        let saturated = if family.has_dispersion() {
            data.sum(self.queue, &Survey(self.response, W::from_f64(dispersion)))?
        } else {
            survey
        };
        record.log_likelihood = saturated[SURVEYED_LIKELIHOOD] - record.deviance / (2.0 * dispersion);
        let asked = Asked { kind, dispersion: record.dispersion / unit, inflation: rows / df, condition };
        Ok(Record { inference: Some(self.infer(data, &last, &parameters, asked)?), ..record })
    }

    /// The penalty's terms at `alpha`, for rows of that `weight` in a pass.
    fn terms(&self, penalty: &Penalty, alpha: f64, weight: f64) -> Terms {
        let (side, ratio) = (self.basis.side(), penalty.l1_ratio);
        let strength = alpha * weight / (self.response.unit() * self.response.weight_scale);
        let mut terms = Terms { is_penalised: alpha > 0.0, ..Terms::none(side * self.columns) };
        for at in 0..side * self.columns {
            match self.basis.scales.get(at % side).map(|scale| scale.slope()) {
                Some(slope) => {
                    (terms.absolute[at], terms.square[at]) =
                        (strength * ratio * slope, strength * (1.0 - ratio) * slope * slope)
                }
                // Only the differences of the classes' intercepts count.
                None if !self.options.intercept || (self.response.classes > 0 && at < side) => {
                    terms.square[at] = f64::INFINITY
                }
                None => {}
            }
        }
        terms.bound =
            (0..side * self.columns).filter(|_| penalty.is_non_negative).map(|at| at % side < side - 1).collect();
        terms
    }

    fn follow_path<T: Real>(
        &mut self,
        data: &mut Reader<'_, T>,
        penalty: &Penalty,
        start: Array1<f64>,
        features: &Features,
    ) -> Result<Record> {
        let first = self.evaluate(data, start.clone(), true)?;
        let alphas = penalty.alphas(
            first.score(self.queue)?.into_iter().zip(self.terms(penalty, 1.0, first.tally[WEIGHT_SUM]).absolute),
        );
        let (folds, count) = (penalty.folds.unwrap_or(0), alphas.len());
        let mut scores = Array2::zeros((count, folds));
        // Each fit starts where the one before it ended.
        let descend = |own: &Self, data: &mut Reader<'_, T>, mut at: Point<W>, done: usize| {
            let mut fits = Vec::new();
            for (place, &alpha) in alphas.iter().enumerate() {
                let terms = own.terms(penalty, alpha, at.tally[WEIGHT_SUM]);
                let outcome = own.minimise(data, at, &terms, (done * count + place, (folds + 1) * count))?;
                own.verdict(&outcome)?;
                let Outcome { last, parameters, iterations, has_converged, separating } = outcome;
                fits.push((parameters, last.tally[DEVIANCE_SUM], iterations, has_converged, separating));
                at = last;
            }
            Result::Ok(fits)
        };
        let fits = descend(self, data, first, 0)?;
        for fold in 0..folds {
            self.response.fold = Some((folds, fold, false));
            let first = self.evaluate(data, start.clone(), true)?;
            let of_fold = descend(self, data, first, 1 + fold)?;
            self.response.fold = Some((folds, fold, true));
            for (place, (parameters, ..)) in of_fold.into_iter().enumerate() {
                let tally = self.evaluate(data, parameters, false)?.tally;
                if tally[WEIGHT_SUM] == 0.0 {
                    return Err(self
                        .queue
                        .site()
                        .invalid(format!("fold {fold} has no rows with weight; use fewer folds")));
                }
                scores[(place, fold)] =
                    tally[DEVIANCE_SUM] / tally[WEIGHT_SUM] * self.response.unit() * self.response.weight_scale;
            }
        }
        let solutions =
            fits.iter().flat_map(|fit| self.columns_of::<T>(&fit.0)).map(|column| column.solution()).collect();
        let path = PenaltyPath::new(alphas, penalty.l1_ratio, solutions, scores);
        let (parameters, deviance, iterations, has_converged, separating) = fits[path.chosen].clone();
        let record =
            Record::new::<T>(self.options, &self.basis.scales, self.columns_of::<T>(&parameters), features.rows);
        Ok(Record {
            deviance: deviance * self.response.unit(),
            iterations,
            has_converged,
            separating,
            path: Some(path),
            ..record
        })
    }
}

//! Absorbed fixed effects.
//!
//! The effects of every column, features and targets alike, are solved for from the rows' labels and each level's sums.
//! Every later pass takes them out of the rows as it goes, so the fit itself is an ordinary one, and no demeaned copy
//! of the data is kept.

mod census;
mod components;
mod effects;
mod panel;
mod solve;

use ndarray::Array2;

pub(super) use census::duties;
use census::{Census, LevelSums};
pub use effects::FixedEffects;
use panel::Panel;

use super::equations::Equations;
use super::model::LinearModel;
use super::options::LinearRegression;
use crate::array::{Matrix, Real};
use crate::blas::Summation;
use crate::error::{Error, Result};
use crate::models::inference::product;
use crate::models::placing::{Scale, download, upload};
use crate::ops::multiply_rows;
use crate::runtime::{Event, Queue};
use crate::stats::{Demeaning, Effects, Reader, State, Total};

/// What the solves need to know of the effects.
pub(super) struct Absorption {
    /// For each column, the norm of what rounding and the iteration may have left in it.
    pub noise: Vec<f64>,
    /// Those of the effects, the intercept among them.
    pub parameters: usize,
}

pub(super) struct Absorbed<W> {
    pub absorption: Absorption,
    /// The parameters that clustered errors count.
    pub counted: usize,
    /// Of the columns before the effects are taken out.
    scales: Vec<Scale>,
    table: Total<W>,
    level_weights: Matrix<W>,
    effects: FixedEffects,
    ranges: Vec<std::ops::Range<usize>>,
}

impl<W: Real> Absorbed<W> {
    /// Solves for the effects, and has `data` take them out from now on. `moments` are those of all of its rows.
    pub fn new<T: Real>(
        queue: &Queue,
        options: &LinearRegression,
        moments: &State<W>,
        data: &mut Reader<'_, T>,
    ) -> Result<Self> {
        if !data.can_rewind {
            return Err(queue
                .site()
                .invalid("absorbed effects need several passes over the rows, which a stream cannot give"));
        }
        let (features, rows) = (data.features(), moments.checked_rows(queue, data.features())?);
        let panel = Panel::new(queue, data.sum(queue, &Census::<W>::default())?, data.extras().factors)?;
        if panel.singletons == rows {
            return Err(match rows {
                0 => Error::NoRows { at: queue.site() },
                _ => queue
                    .site()
                    .invalid("every row is a singleton, or becomes one, so the effects fit them all exactly"),
            });
        }
        let demeaning = |origins, table, ready| {
            let level_weights = if panel.singletons > 0 { panel.level_weights.share() } else { Matrix::empty(queue)? };
            Result::Ok(Some(Demeaning::new(Effects { starts: panel.starts, level_weights, origins, table, ready })))
        };
        let mut kept = moments.share();
        if panel.singletons > 0 {
            data.demeaning = demeaning(Matrix::empty(queue)?, Matrix::empty(queue)?, panel.ready.clone())?;
            kept = data.moments(queue, Summation::Wide)?;
        }
        let (scales, weight) = Equations::new::<T>(queue, &kept, features, true, 0.0)?.scales(queue)?;
        let sums = data.sum(queue, &LevelSums { starts: panel.starts, placings: Scale::upload(queue, &scales)? })?;
        let (tolerance, margin) = solve::tolerance::<T, W>();
        let (mut table, iterations) = panel.solve(queue, sums, tolerance, options.max_iterations)?;

        let length = |scale: &Scale| if scale.slope() > 0.0 { 1.0 / scale.slope() } else { 0.0 };
        let lengths = upload::<W>(queue, Array2::from_shape_fn((scales.len(), 1), |(j, _)| length(&scales[j])).view())?;
        table.ready = multiply_rows(queue, lengths.view().col(0)?, &mut table.sums, &[&table.ready])?;
        let origins = Array2::from_shape_fn((scales.len(), 2), |(j, part)| match scales[j] {
            Scale { factor: 0.0, .. } => 0.0,
            Scale { factor, centre, tail, .. } => [centre, tail][part] / factor,
        });
        data.demeaning = demeaning(upload(queue, origins.view())?, table.sums.share(), table.ready.clone())?;

        let noise = |(j, scale): (usize, &Scale)| {
            let epsilon =
                if j < features { kept.conversions.features } else { kept.conversions.targets }.epsilon::<T>();
            (epsilon * length(scale).hypot(scale.mean() * weight.sqrt())).max(margin * tolerance * length(scale))
        };
        let counts = panel.count_parameters(queue)?;
        Ok(Self {
            absorption: Absorption { noise: scales.iter().enumerate().map(noise).collect(), parameters: counts.all },
            counted: counts.outside_clusters,
            effects: FixedEffects {
                tables: Vec::new(),
                levels: counts.levels,
                singletons: panel.singletons,
                parameters: counts.all,
                iterations,
                unexplained: Vec::new(),
            },
            ranges: (0..data.extras().factors).map(|factor| panel.levels(factor)).collect(),
            level_weights: panel.level_weights,
            scales,
            table,
        })
    }

    /// Turns the `model` of the demeaned rows into one of the data.
    pub fn restore<T: Real>(mut self, queue: &Queue, mut model: LinearModel<T>) -> Result<LinearModel<T>> {
        let ((features, targets), inference) = (model.coefficients.dim(), &mut model.inference);
        let mix = Array2::from_shape_fn((targets, features + targets), |(k, j)| match j.checked_sub(features) {
            None => -inference.targets[k].coefficients[j],
            Some(target) => f64::from(target == k),
        });
        let (effects, ready): (_, Event) =
            product(queue, upload(queue, mix.view())?.view(), self.table.sums.view(), &self.table.ready)?;
        let (effects, weights) =
            (effects.to_ndarray(queue, &[&ready])?, download(queue, self.level_weights.view(), &ready)?);
        let of_level =
            |level: usize, k| if weights[(level, 0)] > 0.0 { effects[(k, level)].into_f64() } else { f64::NAN };
        let table = |levels: &std::ops::Range<usize>| {
            Array2::from_shape_fn((levels.len(), targets), |(code, k)| of_level(levels.start + code, k))
                .into_raw_vec_and_offset()
                .0
        };
        self.effects.tables = self.ranges.iter().map(table).collect();

        let design = inference.design.as_ref().expect("a new fit has one");
        let means: Vec<_> = self.scales.iter().map(|scale| scale.mean()).collect();
        inference.centre = means[..features].iter().map(|&mean| T::from_f64(mean).into_f64()).collect();
        for (k, target) in inference.targets.iter_mut().enumerate() {
            let at = |point: &dyn Fn(usize) -> f64| {
                (0..features).map(|j| (point(j) - means[j]) * target.coefficients[j]).sum::<f64>() + means[features + k]
            };
            (target.intercept, target.offset) = (at(&|_| 0.0), at(&|j| inference.centre[j]));
            self.effects.unexplained.push(target.unexplained);
            let whole = self.scales[features + k].slope();
            let unexplained = target.unexplained.max(0.0) * (whole * design.unit(k)).powi(2);
            (target.unexplained, target.intercept_std_error) =
                (if whole > 0.0 { unexplained } else { f64::NAN }, f64::NAN);
        }
        inference.is_intercept_estimable = false;

        // Demeaning rounds each value again, and cancels the digits that the effects explain.
        let cancelled =
            design.basis.scales.iter().zip(&self.scales).map(|(within, whole)| within.slope() / whole.slope());
        let rounding = T::epsilon().into_f64() + W::epsilon().into_f64() * cancelled.fold(0.0, f64::max);
        let condition = model.outcome.condition.max(1.0);
        let error = 4.0 * rounding * condition * (condition / (model.outcome.rows as f64).sqrt()).max(1.0);
        model.outcome.digits = model.outcome.digits.min(-error.log10()).max(0.0);
        LinearModel::new(model.inference, model.outcome, Some(self.effects), model.labels).checked(queue.site())
    }
}

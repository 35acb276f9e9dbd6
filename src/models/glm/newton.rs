//! Newton's method, with steps that are halved until the objective falls.

use ndarray::{Array1, Array2, Axis, stack};

use super::active_set::Problems;
use super::family::Link;
use super::objective::{Objective, Point};
use crate::array::{Matrix, Real, Scalar, Tiles, Uplo};
use crate::error::{Error, Result};
use crate::kernels::glm::Program;
use crate::kernels::shared::{DEVIANCE_SUM, INFORMATION_SUM, PEARSON_SUM, PREDICTOR_SUM, WEIGHT_SUM};
use crate::lapack::{potrf, potrs};
use crate::models::inference::product;
use crate::models::placing::{download, upload};
use crate::runtime::Event;
use crate::stats::Reader;

const MOST_HALVINGS: usize = 40;
/// Newton's method has its quadratic pace by this step, unless the rows are separated.
const FIRST_SUSPECT: usize = 5;

/// What is added to half the deviance: `Σ absolute·|θ| + square·θ² / 2`. A parameter whose square is infinite is fixed.
#[derive(Clone)]
pub(super) struct Terms {
    pub absolute: Array1<f64>,
    pub square: Array1<f64>,
    /// Those that must not be negative. It is empty if there are none.
    pub bound: Vec<bool>,
    pub is_penalised: bool,
}

impl Terms {
    pub fn none(count: usize) -> Self {
        Self { absolute: Array1::zeros(count), square: Array1::zeros(count), bound: Vec::new(), is_penalised: false }
    }

    fn objective<W>(&self, at: &Point<W>) -> f64 {
        let each = at.parameters.indexed_iter().filter(|(j, _)| self.square[*j].is_finite());
        at.tally[DEVIANCE_SUM]
            + each.map(|(j, it)| 2.0 * self.absolute[j] * it.abs() + self.square[j] * it * it).sum::<f64>()
    }
}

pub(super) struct Step {
    pub change: Array1<f64>,
    /// What it should take off the objective.
    decrement: f64,
    /// Whether the information is singular to working precision.
    is_damped: bool,
}

pub(super) struct Outcome<W> {
    /// The last point with a pass, and the parameters one step on from it.
    pub last: Point<W>,
    pub parameters: Array1<f64>,
    pub iterations: usize,
    pub has_converged: bool,
    /// The features of a direction that separates the rows.
    pub separating: Option<Vec<usize>>,
}

/// The equations of a step, with a Cholesky factor in place of the matrix, beside the solution and the side.
pub(super) struct Factored<W> {
    pub system: Matrix<W>,
    pub is_damped: bool,
    pub ready: Event,
}

impl<W: Real> Objective<'_, W> {
    /// `fits` is how many are done, and how many there are.
    pub fn minimise<T: Real>(
        &self,
        data: &mut Reader<'_, T>,
        at: Point<W>,
        terms: &Terms,
        fits: (usize, usize),
    ) -> Result<Outcome<W>> {
        let mut outcome = self.descend(data, at, terms, fits)?;
        if self.may_separate(terms) && outcome.separating.is_none() {
            outcome.separating = self.separating_unseen(data, &outcome.last)?;
            outcome.has_converged &= outcome.separating.is_none();
        }
        Ok(outcome)
    }

    fn descend<T: Real>(
        &self,
        data: &mut Reader<'_, T>,
        mut at: Point<W>,
        terms: &Terms,
        fits: (usize, usize),
    ) -> Result<Outcome<W>> {
        if !terms.objective(&at).is_finite() {
            let message = format!(
                "the {} link gives no valid means to start from; use an intercept, or another link",
                self.response.link
            );
            return Err(Error::NotConverged { message, at: self.queue.site() });
        }
        let may_separate = self.may_separate(terms);
        let (mut before, mut separating) = (f64::INFINITY, None);
        let mut reach = if self.response.link.is_unitless() { 8.0 } else { f64::INFINITY };
        for iterations in 1..=self.options.max_iterations {
            let Step { change, decrement, is_damped } = self.step::<T>(&at, terms)?;
            self.options.watcher.tell(fits, iterations);
            let rounding = 64.0 * W::epsilon().into_f64() * terms.objective(&at).abs();
            let is_small =
                decrement <= self.threshold::<T>(&at) || (decrement <= rounding && decrement >= 0.9 * before);
            // Rows that are all but fitted can go on moving while they weigh nothing.
            let drifts = may_separate && (is_damped || self.size_of(&change) > 1e-2 / at.tally[WEIGHT_SUM].sqrt());
            let is_suspect = (iterations >= FIRST_SUSPECT && decrement > 0.05 * before) || is_small;
            if drifts && is_suspect && separating.is_none() {
                separating = self.separating(data, &change)?;
            }
            let is_spent =
                separating.is_some() && (!self.options.keeps_unconverged || decrement <= 1e-12 * at.tally[WEIGHT_SUM]);
            if is_spent || (is_small && !drifts && separating.is_none()) {
                let parameters = if is_spent { at.parameters.clone() } else { &at.parameters + &change };
                return Ok(Outcome { last: at, parameters, iterations, has_converged: !is_spent, separating });
            }
            let length = (reach / self.size_of(&change)).min(1.0);
            match self.search(data, &at, &(change * length), terms, rounding)? {
                Some(next) => (at, before, reach) = (next, decrement, if length < 1.0 { 2.0 * reach } else { reach }),
                None => {
                    let has_converged = decrement <= 1e3 * rounding && !drifts && separating.is_none();
                    return Ok(Outcome {
                        parameters: at.parameters.clone(),
                        last: at,
                        iterations,
                        has_converged,
                        separating,
                    });
                }
            }
        }
        Ok(Outcome {
            parameters: at.parameters.clone(),
            last: at,
            iterations: self.options.max_iterations,
            has_converged: false,
            separating,
        })
    }

    /// The decrement of a step that moves the predictors by the tolerance, or by their own rounding.
    fn threshold<T: Real>(&self, at: &Point<W>) -> f64 {
        let (tolerance, epsilon): (f64, _) =
            (if size_of::<T>() == size_of::<f64>() { 1e-8 } else { 4e-6 }, W::epsilon().into_f64());
        let scale = at.tally[if self.response.link.is_unitless() { INFORMATION_SUM } else { PEARSON_SUM }];
        // Where the information is only the expected one, the error falls by a ratio and not to its square.
        let is_quadratic = self
            .response
            .family
            .power()
            .is_none_or(|power| self.response.link == Link::Log && (1.0..=2.0).contains(&power));
        let tolerance = if is_quadratic { tolerance } else { (tolerance / 64.0).max(4.0 * T::epsilon().into_f64()) };
        tolerance.max(self.looseness).powi(2) * scale + (4.0 * epsilon).powi(2) * at.tally[PREDICTOR_SUM]
    }

    /// The first of the `change` and its halves that lowers the objective, to within `rounding`.
    fn search<T: Real>(
        &self,
        data: &mut Reader<'_, T>,
        at: &Point<W>,
        change: &Array1<f64>,
        terms: &Terms,
        rounding: f64,
    ) -> Result<Option<Point<W>>> {
        for halvings in 0..MOST_HALVINGS {
            // The whole step is nearly always taken, so its pass prepares the next.
            let tried =
                self.evaluate(data, &at.parameters + &(change * 0.5_f64.powi(halvings as i32)), halvings == 0)?;
            if terms.objective(&tried) <= terms.objective(at) + if halvings == 0 { rounding } else { -rounding } {
                return if halvings == 0 { Ok(tried) } else { self.evaluate(data, tried.parameters, true) }.map(Some);
            }
        }
        Ok(None)
    }

    pub fn step<T: Real>(&self, at: &Point<W>, terms: &Terms) -> Result<Step> {
        let (queue, count) = (self.queue, at.parameters.len());
        if terms.bound.is_empty() && terms.absolute.iter().all(|&bound| bound == 0.0) {
            let Factored { system, is_damped, ready } = self.factor::<T>(at, terms)?;
            let both = download(queue, system.view().block(.., count..)?, &ready)?;
            return Ok(Step {
                decrement: both.column(0).dot(&both.column(1)),
                change: both.column(0).to_owned(),
                is_damped,
            });
        }
        let (system, ready) = self.form::<T>(at, terms, 0.0)?;
        let (hessian, start) =
            (system.view().block(.., ..count)?, upload::<W>(queue, at.parameters.view().insert_axis(Axis(1)))?);
        let (moved, ready) = product(queue, hessian, start.view(), &ready)?;
        let (pulls, moved) =
            (download(queue, system.view().col(count)?.as_col(), &ready)?, download(queue, moved.view(), &ready)?);
        // A weight of the solver's own ridge marks a parameter as bound, and this one is too slight to count.
        let marks = Array1::from_shape_fn(count, |j| {
            if terms.bound.get(j) == Some(&true) { f32::MIN_POSITIVE.into() } else { 0.0 }
        });
        let vectors = vec![stack![Axis(1), (&pulls + moved).column(0), terms.absolute, marks, at.parameters]];
        let size = at.tally[INFORMATION_SUM].sqrt();
        let problems =
            Problems { hessians: hessian, vectors, penalties: &[1.0], is_non_negative: !terms.bound.is_empty(), size };
        let solution = problems.solve(queue, &ready, drop)?.0.remove_axis(Axis(1));
        let fall = |j: usize| {
            (solution[j] - at.parameters[j]) * pulls[(j, 0)]
                - terms.absolute[j] * (solution[j].abs() - at.parameters[j].abs())
        };
        Ok(Step { decrement: (0..count).map(fall).sum(), change: &solution - &at.parameters, is_damped: false })
    }

    fn form<T: Real>(&self, at: &Point<W>, terms: &Terms, damping: f64) -> Result<(Matrix<W>, Event)> {
        let (queue, sums, count) = (self.queue, at.sums(), at.parameters.len());
        let table: Array2<f64> = stack![Axis(1), terms.square, at.parameters];
        let (table, mut system) =
            (upload::<W>(queue, table.view())?, Matrix::workspace(queue, count, count + 2, &[&sums.ready])?);
        let typical =
            Some(at.tally[INFORMATION_SUM] / self.weight).filter(|it| W::from_f64(*it).is_normal()).unwrap_or(1.0);
        let (tiles, groups) = Tiles::one_each(system.shape(), queue.group_size());
        let form = Program::<W, T>::new(queue, &[])?.form_step(
            tiles,
            W::from_f64(damping),
            W::from_f64(typical),
            &sums.sums,
            &table,
            &mut system,
        );
        form.run(queue, groups, &[&sums.ready]).map(|ready| (system, ready))
    }

    /// With as much damping as Cholesky needs.
    pub fn factor<T: Real>(&self, at: &Point<W>, terms: &Terms) -> Result<Factored<W>> {
        let (queue, count) = (self.queue, at.parameters.len());
        let dampings = (0..)
            .map(|tries| 16.0 * W::epsilon().into_f64() * 64_f64.powi(tries))
            .take_while(|&damping| damping < 64.0);
        for damping in [0.0].into_iter().chain(dampings) {
            let (mut system, formed) = self.form::<T>(at, terms, damping)?;
            let ((mut factor, sides), mut info) =
                (system.view_mut().split_at_col(count)?, Scalar::workspace(queue, &[&formed])?);
            let factored = potrf(queue, Uplo::Lower, &mut factor, &mut info, &[&formed])?;
            let ready = potrs(queue, Uplo::Lower, &factor, sides.block(.., ..1)?, &[&factored])?;
            if info.get(queue, &[&ready])? == 0 {
                return Ok(Factored { system, is_damped: damping > 0.0, ready });
            }
        }
        Err(Error::NonFinite {
            message: "the information overflowed; rescale the targets, weights or offsets".into(),
            at: queue.site(),
        })
    }
}

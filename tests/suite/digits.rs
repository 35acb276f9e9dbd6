//! The digits that a fit claims, beside those that it has, over data of every awkward kind.

use clflow::ndarray::{Array1, Array2, Axis};
use clflow::{Batch, Batches, Converted, Data, LinearModel, LinearRegression, Moments, Queue, Real};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::exact::{Equations, relative_error};
use crate::support::*;

/// The types of the features, of the targets and weights, and of the fit.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Types {
    F64,
    F32,
    FeaturesWidened,
    RestNarrowed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Route {
    Whole,
    /// In batches of so many rows.
    Source(usize),
    Merged(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Weights {
    Equal,
    Scattered,
    Decaying,
    SomeZero,
    FewHeavy,
}

#[derive(Debug)]
struct Case {
    types: Types,
    route: Route,
    weighting: Weights,
    intercept: bool,
    alpha: f64,
    digits: Option<u32>,
    /// How far the last feature is from a combination of the first two, relative to its spread.
    gap: Option<f64>,
    /// The greatest ratio of a feature's offset to its spread.
    offset: f64,
    x: Array2<f64>,
    y: Array1<f64>,
    weights: Array1<f64>,
}

fn pick<V: Copy>(rng: &mut StdRng, choices: &[V]) -> V {
    choices[rng.random_range(0..choices.len())]
}

fn decades(rng: &mut StdRng, low: f64, high: f64) -> f64 {
    10.0_f64.powf(low + (high - low) * rng.random::<f64>())
}

fn draw_weights(rng: &mut StdRng, weighting: Weights, rows: usize) -> Array1<f64> {
    let (span, heavy) = (rng.random_range(1.0..30.0), rng.random_range(1..4));
    Array1::from_shape_fn(rows, |i| match weighting {
        Weights::Equal => 1.0,
        Weights::Scattered => decades(rng, -span / 2.0, span / 2.0),
        Weights::Decaying => 0.1_f64.powf(span * i as f64 / rows as f64),
        Weights::SomeZero => f64::from(i % 3 != 1) * decades(rng, -1.0, 1.0),
        Weights::FewHeavy => {
            if (2..2 + heavy).contains(&i) {
                10.0_f64.powf(span)
            } else {
                1.0
            }
        }
    })
}

impl Case {
    fn draw(seed: u64) -> Self {
        use {Types::*, Weights::*};
        let rng = &mut StdRng::seed_from_u64(seed);
        let types = pick(rng, if has_f64() { &[F64, F64, F32, F32, FeaturesWidened, RestNarrowed] } else { &[F32] });
        let (features, rows) = (rng.random_range(1..7), pick(rng, &[5, 24, 60, 60, 300]));
        let (most_scale, most_offset) = if types == F64 { (100.0, 9.0) } else { (8.0, 4.0) };
        let (span, offset) = (pick(rng, &[0.0, 3.0, most_scale]), pick(rng, &[0.0, 1.0, most_offset]));
        let offset = decades(rng, 0.0, offset) - 1.0;

        // Multiples of 2⁻¹², scaled by powers of two, so that a dependency can be exact in either type.
        let normal = |rng: &mut StdRng| rng.sample::<f64, _>(StandardNormal);
        let mut z = Array2::from_shape_simple_fn((rows, features), || (4096.0 * normal(rng)).round() / 4096.0);
        let gaps = [None, None, Some(0.0), Some(decades(rng, -most_offset - 6.0, -1.0))];
        let gap = pick(rng, &gaps).filter(|_| features > 2 && rows > 5);
        let shifts = Array1::from_shape_simple_fn(features, || (offset * rng.random::<f64>()).round());
        let offset = if gap == Some(0.0) && types != F64 { 0.0 } else { offset };
        let noise = pick(rng, &[1e-9, 1e-3, 1.0, 1.0]);
        let signal = z.dot(&Array1::from_shape_simple_fn(features, || normal(rng)));
        let (y_offset, y_scale) = (pick(rng, &[0.0, 3.0, 1.7e9]), decades(rng, -span / 2.0, span / 2.0));
        let y = signal.mapv(|signal| (signal + noise * normal(rng) + y_offset) * y_scale);
        z += &(shifts * f64::from(offset > 0.0));
        for (gap, mut row) in gap.into_iter().cycle().zip(z.rows_mut()) {
            row[features - 1] = row[0] - 2.0 * row[1] + gap * normal(rng);
        }
        let scales = Array1::from_shape_simple_fn(features, || decades(rng, -span, span).log2().round().exp2());
        let weighting = pick(rng, &[Equal, Equal, Scattered, Decaying, SomeZero, FewHeavy]);
        let (weights, step) = (draw_weights(rng, weighting, rows), rng.random_range(1..=rows).max(rows / 6));
        let alpha = decades(rng, -12.0 - span, 6.0 + span);
        let rounded = |is_f32: bool| move |value: f64| if is_f32 { f64::from(value as f32) } else { value };
        Self {
            route: pick(rng, &[Route::Whole, Route::Whole, Route::Source(step), Route::Merged(step)]),
            intercept: rng.random_range(0..4) > 0,
            alpha: pick(rng, &[0.0, 0.0, alpha]),
            // With digits asked for, a small fit gets only the passes that a large one would.
            digits: pick(rng, &[None, None, Some(3), Some(6), Some(12)]),
            x: (z * scales).mapv(rounded(types != F64)),
            y: y.mapv(rounded(types == F32)),
            weights: weights.mapv(rounded(types == F32)),
            types,
            weighting,
            gap,
            offset,
        }
    }

    fn fit(&self, queue: &Queue) -> clflow::Result<LinearModel<f64>> {
        let Self { x, y, weights, .. } = self;
        let (short_x, short_y, short_weights) = (x.mapv(real::<f32>), y.mapv(real::<f32>), weights.mapv(real::<f32>));
        match self.types {
            Types::F64 => self.fit_in::<f64>(queue, x, y, weights),
            Types::F32 => self.fit_in::<f32>(queue, short_x, short_y, short_weights),
            Types::FeaturesWidened => self.fit_in::<f64>(queue, Converted(short_x), y, weights),
            Types::RestNarrowed => self.fit_in::<f32>(queue, short_x, Converted(y), Converted(weights)),
        }
    }

    fn fit_in<T: Real>(
        &self,
        queue: &Queue,
        x: impl Data<T>,
        y: impl Data<T>,
        weights: impl Data<T>,
    ) -> clflow::Result<LinearModel<f64>> {
        let options = LinearRegression::new().intercept(self.intercept).ridge(self.alpha);
        let options = self.digits.into_iter().fold(options, LinearRegression::digits);
        let batch = Batch::new(&x, &y);
        let batch = if self.weighting == Weights::Equal { batch } else { batch.weights(&weights) };
        let model = match self.route {
            Route::Whole => options.fit_batch(queue, batch),
            Route::Source(rows) => options.fit_source(queue, &mut Batches::split(&batch, rows).unwrap()),
            Route::Merged(rows) => {
                let mut halves = [(); 2].map(|()| Moments::new(queue, self.x.ncols(), 1).unwrap());
                let mut source = Batches::split(&batch, rows).unwrap();
                while let Some(batch) = clflow::BatchSource::next(&mut source).unwrap() {
                    halves.swap(0, 1);
                    halves[0].partial_fit(queue, batch).unwrap();
                }
                let [mut all, other] = halves;
                all.merge(queue, &other, &[]).and_then(|_| options.finalize(queue, &all))
            }
        };
        model?.cast()
    }

    /// The ranks that would be right.
    fn ranks(&self) -> std::ops::RangeInclusive<usize> {
        let (features, rows) = (self.x.ncols(), self.weights.iter().filter(|&&weight| weight > 0.0).count());
        let rounding = (1.0 + self.offset) * if self.types == Types::F64 { f64::EPSILON } else { epsilon::<f32>() };
        // A gap that is near the data's rounding may count as real or not. So may an offset that hides the spread.
        // In light rows it shows less.
        let positive = || self.weights.iter().copied().filter(|&weight| weight > 0.0);
        let shown = (positive().fold(f64::INFINITY, f64::min) / positive().fold(0.0, f64::max)).sqrt();
        let least = features - usize::from(self.gap.is_some_and(|gap| gap * shown < 2000.0 * rounding));
        let least = if rows <= features + 2 && rounding > 1e-5 { 0 } else { least };
        let (most, room) = (features - usize::from(self.gap == Some(0.0)), rows - usize::from(self.intercept));
        least.min(room)..=if self.alpha > 0.0 { features } else { most.min(room) }
    }

    /// By how much the claimed digits exceed the true ones, unless the rank is in doubt; or what is wrong.
    fn excess(&self, queue: &Queue) -> Result<Option<f64>, String> {
        let model = self.fit(queue).map_err(|error| error.message())?;
        let (digits, rank, rung) = (model.digits(), model.rank(), model.rung());
        if model.is_rank_in_doubt() {
            return if digits <= 1.0 { Ok(None) } else { Err(format!("{digits:.1} digits at a rank in doubt")) };
        }
        if digits > 0.0 && !self.ranks().contains(&rank) {
            return Err(format!("rank {rank}, not {:?}, with {digits:.1} digits, {rung}", self.ranks()));
        }
        let equations = Equations::new(self.x.view(), self.y.view(), self.weights.view(), self.intercept);
        // A penalty makes the solution unique, whatever exact dependencies there are.
        let is_unique = self.alpha > 0.0 && self.gap.is_none_or(|gap| gap == 0.0);
        let exact = equations.coefficients(self.alpha, if is_unique { &[] } else { model.dependencies() });
        let finest =
            if matches!(self.types, Types::F32 | Types::RestNarrowed) { epsilon::<f32>() } else { f64::EPSILON };
        let error = relative_error(model.coefficients().index_axis(Axis(1), 0), exact.view());
        let truth = -error.clamp(finest / 2.0, 1.0).log10();
        if digits <= truth + 0.5 {
            return Ok(Some(digits - truth));
        }
        Err(format!("{digits:.1} digits but {truth:.1}, {rung} at rank {rank} and condition {:.0e}", model.condition()))
    }
}

/// `CLFLOW_FUZZ_ROUNDS` asks for a longer run.
#[test]
fn the_digits_claimed_are_true_and_not_far_short() {
    let rounds = std::env::var("CLFLOW_FUZZ_ROUNDS").map_or(600, |rounds| rounds.parse().unwrap());
    let (mut excesses, mut faults) = (Vec::new(), Vec::new());
    for (seed, queue) in (0..rounds).zip(queues().iter().cycle()) {
        let case = Case::draw(seed);
        match case.excess(queue) {
            Ok(excess) => excesses.extend(excess),
            Err(fault) => {
                let options = format!("{case:?}").split(", x:").next().map(str::to_owned);
                faults.push(format!("seed {seed}, {:?}: {fault}: {}", case.x.dim(), options.unwrap()));
            }
        }
    }
    excesses.sort_by(f64::total_cmp);
    let (sure, median) = (excesses.len(), excesses[excesses.len() / 2]);
    eprintln!(
        "{sure} of {rounds} ranks are sure; digits less the truth: median {median:.2}, most {:.2}",
        excesses[sure - 1]
    );
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
    assert!(median >= -2.0 && sure as u64 >= rounds * 3 / 4);
}

//! Penalised least squares, from the moments.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

use super::active_set::Problems;
use super::options::Glm;
use super::path::PenaltyPath;
use super::penalty::Penalty;
use super::record::{Column, Record};
use crate::array::{Matrix, Real};
use crate::error::{Error, Result};
use crate::kernels::inference::Program;
use crate::models::inference::{Coordinates, product};
use crate::models::placing::{Scale, download, upload};
use crate::models::regression::Equations;
use crate::ops::copy;
use crate::runtime::{Event, Queue};
use crate::stats::{State, Total};

/// One set of rows in its own standard units, in which each column has a length of 1.
struct Standardised {
    /// The features' and then the targets'. A constant target keeps its own units.
    scales: Vec<Scale>,
    features: usize,
    weight: f64,
    /// The features' products with the targets.
    sides: Array2<f64>,
}

impl Standardised {
    /// Also writes the features' own products to `products`.
    fn new<T: Real, W: Real>(
        queue: &Queue,
        options: &Glm,
        moments: &State<W>,
        products: &mut Total<W>,
        place: usize,
    ) -> Result<Self> {
        let features = products.sums.nrows();
        if moments.checked_rows(queue, features)? == 0 {
            return Err(Error::NoRows { at: queue.site() });
        }
        let equations = Equations::new::<T>(queue, moments, features, options.intercept, 0.0)?;
        let ((mut scales, weight), (a, sides)) = (equations.scales(queue)?, equations.parts()?);
        let own = products.sums.view_mut().block(.., place * features..(place + 1) * features)?;
        products.ready = copy(queue, a, own, &[&equations.formed, &products.ready])?;
        scales[features..].iter_mut().filter(|scale| scale.gain == 0.0).for_each(|scale| scale.gain = 1.0);
        let sides = download(queue, sides.block(.., ..equations.targets())?, &equations.formed)?;
        Ok(Self { scales, features, weight, sides })
    }

    /// Target k's problem, as [`Problems`] takes it.
    fn problem(&self, k: usize, l1_ratio: f64) -> Array2<f64> {
        let of_target = self.scales[self.features + k].slope();
        Array2::from_shape_fn((self.features, 3), |(j, column)| {
            let slope = self.scales[j].slope();
            [
                self.sides[(j, k)],
                l1_ratio * (self.weight * of_target) * slope,
                (1.0 - l1_ratio) * (self.weight * slope) * slope,
            ][column]
        })
    }

    fn column<T: Real>(&self, k: usize, solution: ArrayView1<'_, f64>) -> Column {
        let target = self.scales[self.features + k];
        let unit = if target.slope() > 0.0 { target.slope().recip() } else { 0.0 };
        Column::new::<T>(&self.scales[..self.features], solution.iter().map(|slope| slope * unit), target.mean())
    }

    /// For `solutions` by target and then λ: each one's weighted products of the residuals of the rows of `moments`
    /// with the features and the targets, in these units, and the sum of their squares. Also gives those rows' weight.
    fn residuals<T: Real, W: Real>(
        &self,
        queue: &Queue,
        moments: &State<W>,
        solutions: ArrayView2<'_, f64>,
    ) -> Result<(Total<W>, Array1<f64>, f64)> {
        let (width, count) = (self.scales.len(), solutions.ncols());
        let mut total = Total::zeros(queue, (width + 1, width + 1), &moments.ready)?;
        Coordinates::of_scales(queue, &self.scales)?.add_moments::<T>(queue, &mut total, moments)?;
        let mut mixes = Array2::zeros((width, count));
        mixes.slice_mut(s![..self.features, ..]).assign(&-&solutions);
        (0..count).for_each(|column| mixes[(self.features + column / (count / (width - self.features)), column)] = 1.0);
        let mixes = upload::<W>(queue, mixes.view())?;
        let (sums, ready) = product(queue, total.sums.view().block(..width, ..width)?, mixes.view(), &total.ready)?;
        let mut squares = Matrix::workspace(queue, count, 1, &[&ready])?;
        let done = Program::<W, T>::new(queue, &[])?.multiply_columns(&mixes, &sums, &mut squares).run_items(
            queue,
            count,
            &[&ready],
        )?;
        let (squares, weight) =
            (download(queue, squares.view(), &done)?, total.sums.get(queue, (width, width), &[&done])?);
        Ok((Total { sums, ready: done }, squares.remove_axis(Axis(1)), weight.into_f64()))
    }

    /// The squares of a standard unit of target k.
    fn squares(&self, k: usize) -> f64 {
        Some(self.scales[self.features + k].slope().powi(-2)).filter(|it| it.is_finite()).unwrap_or(0.0)
    }
}

impl Glm {
    /// `splits` has the moments to fit and to score, for each fold.
    pub(super) fn lasso<T: Real, W: Real>(
        &self,
        queue: &Queue,
        penalty: &Penalty,
        (whole, features): (&State<W>, usize),
        splits: &[[&State<W>; 2]],
    ) -> Result<Record> {
        let mut products = Total {
            sums: Matrix::workspace(queue, features, (1 + splits.len()) * features, &[])?,
            ready: Event::default(),
        };
        let sets = [whole].into_iter().chain(splits.iter().map(|[fitted, _]| *fitted)).enumerate();
        let sets = sets
            .map(|(place, moments)| Standardised::new::<T, W>(queue, self, moments, &mut products, place))
            .collect::<Result<Vec<_>>>()?;
        let (all, targets) = (&sets[0], whole.width() - features);
        let vectors: Vec<_> =
            sets.iter().flat_map(|set| (0..targets).map(|k| set.problem(k, penalty.l1_ratio))).collect();
        let alphas =
            penalty.alphas(vectors[..targets].iter().flat_map(|problem| problem.rows()).map(|row| (row[0], row[1])));
        let (count, is_non_negative, fits) = (alphas.len(), penalty.is_non_negative, vectors.len() * alphas.len());
        let problems =
            Problems { hessians: products.sums.view(), vectors, penalties: &alphas, is_non_negative, size: 1.0 };
        let (solutions, iterations) =
            problems.solve(queue, &products.ready, |solved| self.watcher.tell((solved, fits), 0))?;
        let of_set = |set: usize| solutions.slice(s![.., set * targets * count..(set + 1) * targets * count]);

        let mut scores = Array2::zeros((count, splits.len()));
        for (fold, [_, held]) in splits.iter().enumerate() {
            if held.checked_rows(queue, features)? == 0 {
                return Err(queue.site().invalid(format!("fold {fold} has no rows with weight; use fewer folds")));
            }
            let (_, squares, weight) = sets[1 + fold].residuals::<T, W>(queue, held, of_set(1 + fold))?;
            squares.indexed_iter().for_each(|(at, squares)| {
                scores[(at % count, fold)] += squares * sets[1 + fold].squares(at / count) / weight
            });
        }
        let column = |a: usize, k: usize| all.column::<T>(k, of_set(0).column(k * count + a));
        let listed = (0..count).flat_map(|a| (0..targets).map(move |k| column(a, k).solution())).collect();
        let path = PenaltyPath::new(alphas.clone(), penalty.l1_ratio, listed, scores);

        let best = of_set(0).slice_move(s![.., path.chosen..;count]);
        let ((pulls, squares, _), (_, null, _)) = (
            all.residuals::<T, W>(queue, whole, best)?,
            all.residuals::<T, W>(queue, whole, Array2::zeros(best.dim()).view())?,
        );
        let (pulls, total) =
            (pulls.to_host(queue)?, |each: &Array1<f64>| (0..targets).map(|k| each[k] * all.squares(k)).sum());
        let gap = |k: usize| {
            let scaled = duality_gap(
                &problems.vectors[k] * &ndarray::array![1.0, path.alpha(), path.alpha()],
                best.column(k),
                pulls.column(k),
                is_non_negative,
            );
            scaled * all.squares(k) / all.weight
        };
        let columns = (0..targets).map(|k| column(path.chosen, k)).collect();
        let record = Record::new::<T>(self, &all.scales[..features], columns, whole.checked_rows(queue, features)?);
        let gaps = (0..targets).map(gap).collect();
        Ok(Record {
            deviance: total(&squares),
            null_deviance: total(&null),
            iterations,
            gaps,
            path: Some(path),
            ..record
        })
    }
}

/// A bound on how far the objective of a `problem` is above its least. `pulls` are the residuals' products with the
/// features.
fn duality_gap(
    problem: Array2<f64>,
    solution: ArrayView1<'_, f64>,
    pulls: ArrayView1<'_, f64>,
    is_non_negative: bool,
) -> f64 {
    let terms = || {
        problem.rows().into_iter().zip(solution).zip(pulls).map(|((row, &theta), &pull)| (row[1], row[2], theta, pull))
    };
    let excess = |bound: f64, pull: f64| (if is_non_negative { pull } else { pull.abs() } - bound).max(0.0);
    // The residuals are shrunk until they are feasible in the dual. With a ridge they always are.
    let is_lasso = terms().all(|(_, ridge, ..)| ridge == 0.0);
    let needed = terms()
        .filter(|&(bound, ..)| is_lasso && bound > 0.0)
        .map(|(bound, _, _, pull)| bound / (bound + excess(bound, pull)));
    let shrink = needed.fold(1.0, f64::min);
    let each = terms().map(|(bound, ridge, theta, pull)| {
        let conjugate = if ridge > 0.0 { excess(bound, pull).powi(2) / (2.0 * ridge) } else { 0.0 };
        bound * theta.abs() + ridge * theta * theta / 2.0 + conjugate - shrink * pull * theta
    });
    // The residuals' squares are at most 1.
    (each.sum::<f64>() + (1.0 - shrink).powi(2) / 2.0).max(0.0)
}

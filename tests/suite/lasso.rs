//! The lasso and the elastic net, by the conditions for a minimum.

use clflow::ndarray::{Array1, Array2, ArrayView1, Axis, s};
use clflow::{Batch, Batches, Family, Glm, Moments, Penalty};

use crate::panel::*;
use crate::support::*;

/// Correlated features, the last a copy of the first, and a noisy predictor. f32 holds them exactly.
fn problem(rows: usize, features: usize) -> (Array2<f64>, Array1<f64>) {
    let mut x =
        (random::<f64>(rows, features, 1) + random::<f64>(rows, 1, 2) + 0.5).mapv(|it| (it * 4096.0).round() / 4096.0);
    (0..rows).for_each(|i| x[(i, features - 1)] = x[(i, 0)]);
    let y = &x.column(0) - &x.column(1) + &x.column(2) * 0.5 + random::<f64>(rows, 1, 3).column(0);
    (x, y.mapv(|it| (it * 4096.0).round() / 4096.0))
}

/// The most that any feature's score is from what its penalty balances.
fn violation(
    scores: Array1<f64>,
    coefficients: ArrayView1<'_, f64>,
    (alpha, ratio): (f64, f64),
    is_bound: bool,
) -> f64 {
    let each = scores.iter().zip(coefficients).map(|(score, &own)| match score - alpha * (1.0 - ratio) * own {
        _ if is_bound && own < 0.0 => f64::INFINITY,
        pull if own != 0.0 => (pull - alpha * ratio * own.signum()).abs(),
        pull => (if is_bound { pull } else { pull.abs() }) - alpha * ratio,
    });
    each.fold(0.0, f64::max)
}

for_each_real! {
    fn every_fit_of_a_path_is_a_minimum_with_exact_zeros<T>(queue) {
        for (rows, features, family, ratio, is_bound) in [
            (500, 37, Family::Gaussian, 1.0, false),
            (30, 140, Family::Gaussian, 1.0, false),
            (60, 300, Family::Gaussian, 0.3, true),
            (400, 21, Family::Binomial, 1.0, false),
            (40, 60, Family::Poisson, 0.7, true),
        ] {
            let (x, y) = problem(rows, features);
            let (y, mean): (_, fn(f64) -> f64) = match family {
                Family::Binomial => (y.mapv(|it| f64::from(it > 0.3)), |eta| 1.0 / (1.0 + (-eta).exp())),
                Family::Poisson => (y.mapv(|it| it.exp().floor()), f64::exp),
                _ => (y, |eta| eta),
            };
            let options = Glm::new(family).penalty(Penalty::automatic_path(8, 0.005).l1_ratio(ratio).non_negative(is_bound));
            let model = options.fit(queue, x.mapv(real::<T>), y.mapv(real::<T>)).unwrap();
            let path = model.path().unwrap();
            let (all, intercepts) = (path.coefficients().remove_axis(Axis(2)), path.intercepts());
            assert!(all.row(0).iter().all(|&it| it == 0.0) && (3..features).contains(&model.rank()), "{family}: {all}");
            for (place, &alpha) in path.alphas().indexed_iter() {
                let residuals = (&y - &(x.dot(&all.row(place)) + intercepts[(place, 0)]).mapv(mean)) / rows as f64;
                let worst = violation(x.t().dot(&residuals), all.row(place), (alpha, ratio), is_bound).max(residuals.sum().abs());
                assert!(worst < 2.0 * tolerance::<T>(), "{family}, {features} features, at {place}: {worst}");
            }
        }
    }
}

for_each_real! {
    fn cross_validation_scores_the_rows_that_were_left_out<T>(queue) {
        let (x, y) = problem(203, 9);
        let (x, alphas) = (x.mapv(real::<T>), [0.2, 0.02, 1e-5]);
        for (family, y) in [(Family::Gaussian, y.clone()), (Family::Poisson, y.mapv(|it| it.exp().floor()))] {
            let (y, options) = (y.mapv(real::<T>), |penalty: Penalty| Glm::new(family).penalty(penalty.l1_ratio(0.9)));
            let mut source = Batches::split(&Batch::new(&x, &y), 50).unwrap();
            let model = options(Penalty::path(alphas).folds(3)).fit_source(queue, &mut source).unwrap();
            let (path, weights) = (model.path().unwrap(), Array1::from_shape_fn(203, |i| real::<T>(f64::from(i % 3 != 1))));
            let fold = options(Penalty::new(alphas[1])).fit_batch(queue, Batch::new(&x, &y).weights(&weights)).unwrap();
            let means = fold.predict(queue, x.slice(s![1..;3, ..])).unwrap();
            let deviances = y.slice(s![1..;3]).into_iter().zip(&means).map(|(y, mean)| match (y.into_f64(), mean.into_f64()) {
                (y, mean) if family == Family::Gaussian => (y - mean).powi(2),
                (y, mean) => 2.0 * (y * (y.max(1.0) / mean).ln() - y + mean),
            });
            assert_each_near([path.scores()[(1, 1)]], &[deviances.sum::<f64>() / means.len() as f64], 10.0 * tolerance::<T>());
            let totals = path.scores().sum_axis(Axis(1));
            assert!(totals.iter().all(|&total| total >= totals[alphas.iter().position(|&it| it == path.alpha()).unwrap()]));
        }
    }
}

#[test]
fn a_stream_and_moments_give_the_lasso_of_their_rows() {
    let Panel::<f32> { x, y, .. } = Panel::new();
    let (batch, lasso) = (Batch::new(&x, &y), |penalty| Glm::new(Family::Gaussian).penalty(penalty));
    let (penalty, stream) = (Penalty::automatic_path(9, 0.01), &mut Stream(Batches::split(&batch, 90).unwrap()));
    let streamed = lasso(penalty.clone().folds(2)).fit_source(queue(), stream).unwrap();
    let folds = [0, 1].map(|first| {
        let mut moments = Moments::new(queue(), 3, 1).unwrap();
        moments.partial_fit(queue(), Batch::new(&x.slice(s![first..;2, ..]), &y.slice(s![first..;2]))).unwrap();
        moments
    });
    let scores = lasso(penalty).fit_folds(queue(), &folds).unwrap().path().unwrap().scores().to_owned();
    assert_near(scores, &streamed.path().unwrap().scores().iter().copied().collect::<Vec<_>>(), tolerance::<f32>());
    assert!(streamed.duality_gaps()[0].abs() < 10.0 * tolerance::<f32>());
    for (penalty, words) in [
        (Penalty::new(-1.0), "negative"),
        (Penalty::new(1.0).l1_ratio(2.0), "ratio"),
        (Penalty::path([]), "at least one"),
        (Penalty::new(1.0).folds(1), "folds"),
        (Penalty::new(1.0).folds(401), "fewer rows"),
    ] {
        assert_says(lasso(penalty).fit(queue(), &x, &y), words);
    }
}

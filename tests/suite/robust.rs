//! Robust and clustered errors, tests, intervals and influence.

use clflow::ndarray::{Array1, Array2, Axis, array, concatenate, s};
use clflow::{Batch, Batches, Covariance, Interval, Levels, LinearModel, LinearRegression, Matrix, Moments, Vector};

use crate::panel::*;
use crate::support::*;

const KINDS: [Covariance; 5] =
    [Covariance::Classical, Covariance::Hc0, Covariance::Hc1, Covariance::Hc2, Covariance::Hc3];

fn with(kind: Covariance) -> LinearRegression {
    LinearRegression::new().covariance(kind)
}

for_each_real! {
    fn every_covariance_is_that_of_sandwich<T>(queue) {
        let panel = Panel::<T>::new();
        for (is_weighted, expected) in [(false, &R["plain"]), (true, &R["weighted"])] {
            let check = |model: LinearModel<T>, name: &str| {
                let (model, expected) = (LinearModel::<T>::from_bytes(&model.to_bytes()).unwrap(), numbers(&expected[name]));
                assert_near(model.covariance_matrices(queue).unwrap().remove(0), &expected, tolerance::<T>());
                let found = [model.intercept_estimates()[0].std_error()].into_iter().chain(errors(&model));
                assert_each_near(found, &[0, 5, 10, 15].map(|at| expected[at].sqrt()), 4.0 * tolerance::<T>());
                model
            };
            for kind in KINDS {
                check(with(kind).fit_batch(queue, panel.batch(is_weighted)).unwrap(), &kind.to_string());
            }
            for (name, clusters) in [("worker", &[85][..]), ("worker_year", &[85, 8]), ("half_third", &[2, 3])] {
                let columns: Vec<_> = name.split('_').map(codes).collect();
                let batch = columns.iter().fold(panel.batch(is_weighted), Batch::cluster);
                let in_parts = LinearRegression::new().fit_source(queue, &mut Batches::split(&batch, 90).unwrap());
                for model in [LinearRegression::new().fit_batch(queue, batch), in_parts] {
                    let model = check(model.unwrap(), name);
                    assert_eq!((model.clusters().len(), model.is_covariance_repaired()), (clusters.len(), name == "half_third"));
                    let fewest = columns.iter().map(|codes| codes.iter().collect::<std::collections::HashSet<_>>().len()).min();
                    assert_eq!(model.test_df() + 1.0, fewest.unwrap() as f64);
                }
            }
        }
    }
}

for_each_real! {
    fn intervals_and_influence_are_those_of_r<T>(queue) {
        let panel = Panel::<T>::new();
        for (is_weighted, expected) in [(false, &R["plain"]), (true, &R["weighted"])] {
            let model = LinearRegression::new().fit_batch(queue, panel.batch(is_weighted)).unwrap();
            let influence = model.influence(queue, panel.batch(is_weighted)).unwrap();
            assert_each_near(influence.leverage().to_vec(), &numbers(&expected["leverage"]), 4.0 * tolerance::<T>());
            assert_near(influence.studentised_residuals().to_owned(), &numbers(&expected["studentised"]), tolerance::<T>());
            assert_near(influence.cooks_distance().to_owned(), &numbers(&expected["cooks"]), tolerance::<T>());
            for (kind, name) in [(Interval::Confidence, "confidence"), (Interval::Prediction, "prediction")] {
                let ends = model.predict_interval(queue, panel.batch(is_weighted), kind, 0.9).unwrap();
                assert_near(ends.slice(s![..5, 0, ..]).iter().copied(), &numbers(&expected[name]), tolerance::<T>());
            }
            let all = model.wald_test(queue, &Array2::eye(3), &[0.0; 3]).unwrap()[0];
            assert_each_near([model.f_tests()[0].f_statistic(), all.f_statistic()], &numbers(&expected["f"]).repeat(2), 4.0 * tolerance::<T>());
            assert_eq!(model.influence(queue, panel.batch(false)).is_err(), is_weighted);
        }
    }
}

/// Σ over the clusters of the squared sums of `scores`, over the squared sum of `squares`.
fn by_hand(scores: &Array1<f64>, squares: f64, clusters: &[u32]) -> (f64, f64) {
    let mut sums = std::collections::BTreeMap::<_, f64>::new();
    clusters.iter().zip(scores).for_each(|(cluster, score)| *sums.entry(cluster).or_default() += score);
    (sums.values().map(|sum| sum * sum).sum::<f64>() / (squares * squares), sums.len() as f64)
}

for_each_real! {
    fn any_width_layout_and_cluster_size_gives_the_partialled_out_error<T>(queue) {
        for (features, rows, by_rows) in [(11, 2500, true), (16, 700, false), (64, 1300, true), (131, 600, true)] {
            let (mut x, y) = (random::<T>(rows, features, 1), random::<T>(rows, 2, 2));
            // One cluster has most of the rows, the codes are sparse, and some rows are absent.
            let clusters: Vec<_> = (0..rows as u32).map(|i| if i % 3 > 0 { 7 } else { u32::MAX - i * 7919 % 41 * 100_003 }).collect();
            let weights = Array1::from_shape_fn(rows, |i| real::<T>((i % 5) as f64));
            let [w, first, target] = [weights.view(), x.column(0), y.column(1)].map(|it| it.mapv(T::into_f64));
            let rest = |z: &Array1<f64>| {
                let (others, own) = (x.slice(s![.., 1..]), z.mapv(real::<T>));
                let (slopes, _) = crate::oracle::weighted_least_squares(others, own.view(), Some(weights.view()), true);
                let left = z - others.mapv(T::into_f64).dot(&slopes);
                &left - left.dot(&w) / w.sum()
            };
            let (first, target) = (rest(&first), rest(&target));
            let squares = (&first * &w).dot(&first);
            let scores = (&target - &first * ((&first * &w).dot(&target) / squares)) * &first * &w;
            let (kept, (variance, count)) = ((rows - rows / 5) as f64, by_hand(&scores, squares, &clusters));

            x.row_mut(5).fill(T::nan());
            let (x, codes) = (Guarded::new(queue, &x, by_rows), Vector::from_ndarray(queue, &clusters).unwrap());
            let x = x.view();
            let batch = Batch::new(&x, &y).weights(&weights);
            let error = |model: clflow::Result<LinearModel<T>>| model.unwrap().coefficient_estimates()[(0, 1)].std_error();
            let found = [error(with(Covariance::Hc0).fit_batch(queue, batch.clone())), error(LinearRegression::new().fit_batch(queue, batch.cluster(&codes)))];
            let clustered = variance * count / (count - 1.0) * (kept - 1.0) / (kept - features as f64 - 1.0);
            assert_each_near(found, &[scores.dot(&scores).sqrt() / squares, clustered.sqrt()], 4.0 * tolerance::<T>());
        }
    }
}

#[test]
fn offsets_units_and_near_collinearity_cost_no_digits_in_f64() {
    let (Panel { x, y, .. }, workers) = (Panel::<f64>::new(), codes("worker"));
    let (units, mut moved) = (array![2_f64.powi(-200), 1.0, 2_f64.powi(150)], &x + 2_f64.powi(31));
    moved *= &units;
    // The first feature's slope, and so its error, stays as it is if the others become nearly one.
    let mut twinned = x.clone();
    twinned.column_mut(2).assign(&(&x.column(1) + &x.column(2) / 2_f64.powi(24)));
    let far = &y + 2_f64.powi(33);
    for kind in KINDS.into_iter().chain([Covariance::Clustered]) {
        let fit = |x: &Array2<f64>, y: &Array1<f64>| {
            let batch = Batch::new(x, y);
            with(kind)
                .fit_batch(queue(), if kind == Covariance::Clustered { batch.cluster(&workers) } else { batch })
                .unwrap()
        };
        let (plain, shifted) = (fit(&x, &y), fit(&moved, &far));
        assert_each_near(Array1::from(errors(&shifted)) * &units, &errors(&plain), 1e-11);
        assert_each_near([shifted.f_tests()[0].f_statistic()], &[plain.f_tests()[0].f_statistic()], 1e-10);
        assert_each_near([errors(&fit(&twinned, &y))[0]], &errors(&plain)[..1], 1e-8);
    }
}

#[test]
fn tests_of_restrictions_agree_with_the_t_tests_and_with_each_other() {
    let (panel, workers) = (Panel::<f32>::new(), codes("worker"));
    let model = LinearRegression::new().fit_batch(queue(), panel.batch(true).cluster(&workers)).unwrap();
    let test = |rows: Array2<f64>, values: &[f64]| model.wald_test(queue(), &rows, values).map(|tests| tests[0]);
    let (slope, intercept) = (model.coefficient_estimates()[(1, 0)], model.intercept_estimates()[0]);
    let at_the_end = test(array![[1.0, 0.0, 0.0, 0.0]], &[intercept.confidence_interval(0.9).unwrap().1]).unwrap();
    let found = [test(array![[0.0, 3.0, 0.0]], &[0.0]).unwrap().p_value(), at_the_end.p_value()];
    assert_each_near(found, &[slope.p_value(), 0.1], 1e-3);
    let mixed = test(array![[1.0, 1.0, 0.0], [0.0, 1.0, -2.0], [0.0, 0.0, 1.0]], &[0.0; 3]).unwrap();
    assert_each_near([mixed.f_statistic()], &[model.f_tests()[0].f_statistic()], 1e-3);
    assert_eq!(mixed.degrees_of_freedom(), (3, model.clusters()[0] as f64 - 1.0));
    assert_says(test(array![[1.0, 1.0, 0.0], [2.0, 2.0, 0.0]], &[0.0; 2]), "follows from the others");
    assert_says(test(array![[1.0, 1.0]], &[0.0]), "3 columns, or 4");

    let twins = concatenate![Axis(1), panel.x, panel.x.slice(s![.., ..1]), Array2::ones((400, 1))];
    let batch = Batch::new(&twins, &panel.y).weights(&panel.weights).cluster(&workers);
    let collinear = LinearRegression::new().fit_batch(queue(), batch).unwrap();
    assert_each_near(errors(&collinear)[1..3].to_vec(), &errors(&model)[1..], 1e-3);
    assert_each_near([collinear.f_tests()[0].f_statistic()], &[mixed.f_statistic()], 1e-3);
    assert!(collinear.variance_inflation().unwrap()[3].is_infinite());
    assert_says(collinear.wald_test(queue(), &array![[0.0, 0.0, 0.0, 1.0, 0.0]], &[0.0]), "feature 3");
}

#[test]
fn what_cannot_be_given_is_refused_with_its_cause() {
    let (queue, mut panel, workers, plain) = (queue(), Panel::<f32>::new(), codes("worker"), LinearRegression::new());
    panel.x.column_mut(2).assign(&Array1::from_shape_fn(400, |i| f32::from(i == 123)));
    let batch = || panel.batch(false);
    assert_says(with(Covariance::Hc3).fit_batch(queue, batch()), "row 123, counted from 0, has a leverage of 1");
    let influence = plain.fit_batch(queue, batch()).unwrap().influence(queue, batch()).unwrap();
    assert!(influence.cooks_distance()[(123, 0)].is_nan() && (influence.leverage()[123] - 1.0).abs() < 1e-4);
    assert_says(plain.fit_batch(queue, batch().cluster(&[5; 400])), "in one cluster");
    assert_says(plain.fit_batch(queue, batch().cluster(&workers[1..])), "labels are 399×1");
    assert_says(plain.fit_batch(queue, batch().cluster(&workers).cluster(&workers).cluster(&workers)), "at most 2");
    assert_says(with(Covariance::Clustered).fit_batch(queue, batch()), "need a batch with clusters");
    assert_says(with(Covariance::Hc2).fit_batch(queue, batch().cluster(&workers)), "without clusters");
    assert_says(with(Covariance::Hc2).fit_batch(queue, batch().absorb(&workers)), "absorbed effects hide");
    assert_says(with(Covariance::Hc1).ridge(1.0).fit_batch(queue, batch()), "penalised");
    assert_says(with(Covariance::Hc1).fit_source(queue, &mut Stream(Batches::new([batch()]))), "streams cannot");
    assert_says(plain.fit_source(queue, &mut Stream(Batches::new([batch().absorb(&workers)]))), "stream cannot");
    assert_says(
        plain.fit_source(queue, &mut Batches::new([batch(), batch().cluster(&workers)])),
        "batch 1 has 1 columns",
    );
    let mut moments = Moments::new(queue, 3, 1).unwrap();
    assert_says(moments.partial_fit(queue, batch().cluster(&workers)), "takes no clusters");
    assert_says(with(Covariance::Hc0).finalize(queue, &moments), "second pass");

    let old = LinearModel::<f64>::from_bytes(include_bytes!("../fixtures/model-v2.clflow")).unwrap();
    assert_says(old.covariance_matrices(queue), "earlier release");
    let (wide, y) = (Matrix::from_ndarray(queue, &random::<f32>(200, 129, 1)).unwrap(), random::<f32>(200, 1, 2));
    assert_says(plain.fit(queue, &wide, &y).unwrap().covariance_matrices(queue), "Covariance::Classical");
    assert!(with(Covariance::Classical).fit(queue, &wide, &y).unwrap().has_covariance());
}

#[test]
#[cfg_attr(not(reference_data), ignore = "needs CLFLOW_REFERENCE_DATA")]
fn petersens_published_errors_are_found() {
    let text = std::fs::read_to_string(reference("inference/petersen.csv")).unwrap();
    let rows: Vec<Vec<&str>> = text.lines().skip(1).map(|line| line.split(',').collect()).collect();
    let [firm, year] = [0, 1].map(|j| Levels::new().encode(rows.iter().map(|row| row[j])));
    let [x, y] = [2, 3].map(|j| rows.iter().map(|row| row[j].parse().unwrap()).collect::<Vec<f32>>());
    let published =
        [(vec![], [284, 284]), (vec![&firm], [670, 506]), (vec![&year], [234, 334]), (vec![&firm, &year], [651, 536])];
    for (clusters, expected) in published {
        let model = with(Covariance::Hc1)
            .fit_batch(queue(), clusters.into_iter().fold(Batch::new(&x, &y), Batch::cluster))
            .unwrap();
        assert_eq!(
            [model.intercept_estimates()[0].std_error(), errors(&model)[0]].map(|it| (it * 1e4).round() as i32),
            expected
        );
    }
}

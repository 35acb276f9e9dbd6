//! Generalised linear models, beside R.

use clflow::ndarray::{Array1, Array2, Axis, array, concatenate, s};
use clflow::{Batch, Batches, Covariance, Error, Estimate, Family, Glm, GlmModel, Link, Real};
use serde_json::Value;

use crate::panel::*;
use crate::support::*;

/// The intercept's and then the coefficients'.
fn terms<T: Real>(model: &GlmModel<T>, figure: fn(&Estimate) -> f64) -> Vec<f64> {
    model.intercept_estimates().iter().chain(&model.coefficient_estimates()).map(figure).collect()
}

fn options(case: &Value) -> Glm {
    let link = case["link"].as_str().unwrap().replace("mu^0", "log");
    Glm::new(case["family"].as_str().unwrap().parse().unwrap()).link(link.parse().unwrap())
}

/// A table of numbers from the reference data.
fn table(path: &str) -> Array2<f64> {
    let text = std::fs::read_to_string(reference(path)).unwrap();
    let cells: Vec<f64> =
        text.lines().skip(1).flat_map(|line| line.split(',')).map(|cell| cell.parse().unwrap()).collect();
    let rows = text.lines().count() - 1;
    Array2::from_shape_vec((rows, cells.len() / rows), cells).unwrap()
}

for_each_real! {
    fn fits_and_their_errors_are_those_of_r<T>(queue) {
        use Covariance::*;
        let (panel, offset, [workers, years]) = (Panel::<T>::new(), column::<T>("offset"), ["worker", "year"].map(codes));
        for case in R["generalised"].as_array().unwrap() {
            let (y, near) = (column::<T>(case["target"].as_str().unwrap()), 10.0 * tolerance::<T>());
            let batch = Batch::new(&panel.x, &y).weights(&panel.weights).offset(&offset);
            let model = options(case).fit_source(queue, &mut Batches::split(&batch, 150).unwrap()).unwrap();
            assert_near(terms(&model, Estimate::value), &numbers(&case["coefficients"]), near);
            let deviances = ["deviance", "null_deviance"].map(|name| numbers(&case[name])[0]);
            assert_each_near([model.deviance(), model.null_deviance()], &deviances, near);
            let kinds = [Classical, Hc0, Hc1, Hc2, Hc3].map(|kind| (kind.to_string(), kind, batch.clone()));
            let clustered = [("worker", batch.clone().cluster(&workers)), ("worker_year", batch.cluster(&workers).cluster(&years))];
            for (name, kind, batch) in kinds.into_iter().chain(clustered.map(|(name, batch)| (name.into(), Classical, batch))) {
                let model = options(case).covariance(kind).fit_batch(queue, batch).unwrap();
                assert_each_near(terms(&model, Estimate::std_error), &numbers(&case[name]), near);
            }
        }
    }
}

for_each_real! {
    fn units_and_shifts_change_nothing_and_copies_share_a_coefficient<T>(queue) {
        let (x, y, options) = (Panel::<T>::new().x, column::<T>("event"), Glm::new(Family::Binomial));
        let (plain, near) = (options.fit(queue, &x, &y).unwrap(), 10.0 * tolerance::<T>());
        let units = array![2_f64.powi(-40), 1.0, 2_f64.powi(50)];
        let moved = options.fit(queue, &x * &units.mapv(real::<T>) + array![0.0, 8000.0, 0.0].mapv(real::<T>), &y).unwrap();
        for figure in [Estimate::value, Estimate::std_error] {
            assert_each_near(terms(&moved, figure)[1..].iter().zip(&units).map(|(a, b)| a * b), &terms(&plain, figure)[1..], near);
        }
        let twice = options.fit(queue, concatenate![Axis(1), x, x.slice(s![.., ..1])], &y).unwrap();
        assert_eq!((twice.rank(), twice.dependencies()), (3, &[vec![0, 3]][..]));
        let [first, second] = [1, 2].map(|j| terms(&plain, Estimate::value)[j]);
        assert_near([1, 2, 4].map(|j| terms(&twice, Estimate::value)[j]), &[first / 2.0, second, first / 2.0], near);
        assert_each_near([terms(&twice, Estimate::std_error)[2]], &[terms(&plain, Estimate::std_error)[2]], near);
    }
}

for_each_real! {
    fn many_rows_of_wide_or_nearly_collinear_features_leave_no_score<T>(queue) {
        for (rows, features, noise) in [(40_001, 5, 1e-3), (3001, 70, 1.0), (1500, 133, 0.3)] {
            let x = (random::<f64>(rows, features, 1) * noise + random::<f64>(rows, 1, 2) + 3.0).mapv(real::<T>);
            let wide = x.mapv(T::into_f64);
            let y = (&wide.column(0) + &random::<f64>(rows, 1, 3).column(0) * 2.0).mapv(|it| f64::from(it > 3.0));
            let model = Glm::new(Family::Binomial).fit(queue, &x, y.mapv(real::<T>)).unwrap();
            let residuals = &y - &model.predict(queue, &x).unwrap().column(0).mapv(T::into_f64);
            let scores = (&wide - &wide.mean_axis(Axis(0)).unwrap()).t().dot(&residuals) / rows as f64;
            assert!(scores.iter().all(|score| score.abs() < tolerance::<T>()), "{features}: {scores}");
            assert!(model.deviance() < 0.95 * model.null_deviance() && model.rank() == features);
        }
    }
}

for_each_real! {
    fn huge_predictors_do_not_overflow<T>(queue) {
        let x = array![-700.0, -1.0, -1.0, -1.0, 1.0, 1.0, 1.0, 700.0].mapv(real::<T>);
        let y = array![0.0, 0.0, 0.0, 1.0, 0.0, 1.0, 1.0, 1.0].mapv(real::<T>);
        for link in [Link::Logit, Link::Probit, Link::Cloglog] {
            let model = Glm::new(Family::Binomial).link(link).fit(queue, &x, &y).unwrap();
            let means = model.predict(queue, &x).unwrap().mapv(T::into_f64);
            assert_near([0, 1, 4, 7].map(|row| means[(row, 0)]), &[0.0, 1.0 / 3.0, 2.0 / 3.0, 1.0], 10.0 * tolerance::<T>());
        }
        let (panel, y, options) = (Panel::<T>::new(), column::<T>("count"), Glm::new(Family::Poisson));
        let plain = terms(&options.fit(queue, &panel.x, &y).unwrap(), Estimate::value);
        for level in [-700.0, 700.0] {
            let offset = Array1::from_elem(y.len(), real::<T>(level));
            let model = options.fit_batch(queue, Batch::new(&panel.x, &y).offset(&offset)).unwrap();
            assert_near(terms(&model, Estimate::value)[1..].to_vec(), &plain[1..], 10.0 * tolerance::<T>());
        }
    }
}

for_each_real! {
    fn separation_names_its_features<T>(queue) {
        let (mut x, counts, events) = (Panel::<T>::new().x, column::<T>("count"), column::<T>("event"));
        let separating = |family, x: &Array2<T>, y: &Array1<T>| match Glm::new(family).fit(queue, x, y) {
            Err(Error::Separated { features, .. }) => features,
            other => panic!("{family}: {other:?}"),
        };
        assert!(separating(Family::Binomial, &x, &x.column(2).mapv(|it| real(f64::from(it > T::ONE)))).contains(&2));
        (0..400).for_each(|i| x[(i, 1)] = real(f64::from(i % 7 == 0 && counts[i] == T::ZERO && events[i] == T::ZERO)));
        assert_eq!(separating(Family::Binomial, &x, &events), [1]);
        assert_eq!(separating(Family::Poisson, &x, &counts), [1]);
        assert_eq!(separating(Family::Multinomial, &x, &counts.mapv(|it| it.min(real(2.0)))), [1]);
    }
}

for_each_real! {
    fn a_few_rows_among_many_are_seen_to_be_separated<T>(queue) {
        // With rare events, the first step takes those rows far out. With even ones, the sample lacks them.
        for threshold in [3.3, 0.0] {
            let mut x = random::<T>(40_000, 3, 1);
            let mut y = random::<f64>(40_000, 1, 2).column(0).mapv(|it| real::<T>(f64::from(it > threshold)));
            x.slice_mut(s![.., 1..]).fill(T::ZERO);
            for (row, feature) in [(5, 1), (77, 1), (1001, 2), (1003, 2), (1005, 2)] {
                (x[(row, feature)], y[row]) = (T::ONE, T::ONE);
            }
            let fit = |y: &Array1<T>| Glm::new(Family::Binomial).fit(queue, &x, y);
            assert!(matches!(fit(&y), Err(Error::Separated { features, .. }) if features == [1, 2]), "{threshold}");
            (y[5], y[1001]) = (T::ZERO, T::ZERO);
            let means = fit(&y).unwrap().predict(queue, &x).unwrap().mapv(T::into_f64);
            assert_near([means[(5, 0)] + means[(77, 0)]], &[1.0], 100.0 * tolerance::<T>());
        }
    }
}

#[test]
#[cfg_attr(not(reference_data), ignore = "needs CLFLOW_REFERENCE_DATA")]
fn the_hard_cases_of_separation_are_told_apart_in_f64() {
    for name in ["05", "09", "11", "15", "16"] {
        let all = table(&format!("separation/{name}.csv"));
        let (y, x, marks) = (all.column(0), all.slice(s![.., 1..all.ncols() - 1]), all.column(all.ncols() - 1));
        let outcome = Glm::new(Family::Poisson).fit(queue(), x, y);
        assert_eq!(matches!(outcome, Err(Error::Separated { .. })), marks.sum() > 0.0, "{name}: {outcome:?}");
        if marks.sum() > 0.0 {
            let means = Glm::new(Family::Poisson)
                .keep_unconverged(true)
                .fit(queue(), x, y)
                .unwrap()
                .predict(queue(), x)
                .unwrap();
            assert!(means.iter().zip(marks).all(|(&mean, &mark)| mark == 0.0 || mean < 1e-8), "{name}: {means}");
        } else {
            assert!(outcome.unwrap().has_converged());
        }
    }
}

#[test]
fn what_cannot_be_fitted_is_refused_by_its_cause() {
    let (Panel::<f32> { x, .. }, mut y, poisson) = (Panel::new(), column::<f32>("count"), Glm::new(Family::Poisson));
    let batch = Batch::new(&x, &y);
    assert!(matches!(poisson.clone().max_iterations(1).fit(queue(), &x, &y), Err(Error::NotConverged { .. })));
    assert_says(poisson.fit_source(queue(), &mut Stream(Batches::split(&batch, 90).unwrap())), "a stream cannot");
    assert_says(poisson.clone().link(Link::Probit).fit(queue(), &x, &y), "takes the links");
    assert_says(poisson.fit_batch(queue(), batch.clone().absorb(&codes("firm"))), "absorbs");
    assert_says(poisson.fit_batch(queue(), batch.clone().offset(&[f32::NAN; 400])), "offset");
    assert_says(poisson.fit_batch(queue(), batch.offset(&[0.0; 3])), "3");
    assert_says(poisson.fit(queue(), &x, [0.0; 400]), "all be equal");
    y.fill(1.0);
    for (family, value) in
        [(Family::Poisson, -1.0), (Family::Gamma, 0.0), (Family::Binomial, 1.5), (Family::Multinomial, 0.5)]
    {
        y[317] = value;
        let outcome = Glm::new(family).fit_source(queue(), &mut Batches::split(&Batch::new(&x, &y), 90).unwrap());
        assert_says(outcome, "row 317");
    }
}

/// The fixture is `clflow fit --target count --features X1,X2,X3 --family poisson --offset offset --weights w --cluster
/// worker` of the panel.
#[test]
fn files_of_format_1_still_open() {
    let (bytes, expected) = (include_bytes!("../fixtures/glm-v1.clflow"), &R["generalised"][0]);
    let model = GlmModel::<f64>::from_bytes(bytes).unwrap();
    assert_near(terms(&model, Estimate::value), &numbers(&expected["coefficients"]), 1e-9);
    assert_each_near(terms(&model, Estimate::std_error), &numbers(&expected["worker"]), 1e-8);
    assert_eq!((model.family(), model.offset_name()), (Family::Poisson, Some("offset")));
    assert_eq!(GlmModel::<f64>::from_bytes(&model.to_bytes()).unwrap().to_string(), model.to_string());
    assert_says(GlmModel::<f64>::from_bytes(&bytes[..99]), "truncated");
}

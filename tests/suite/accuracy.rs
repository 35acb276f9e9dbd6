//! The precision ladder.

use clflow::ndarray::{Array1, Array2, Axis, concatenate, s};
use clflow::{Batch, LinearRegression, Moments, Real, Rung};
use serde_json::Value;

use crate::oracle::*;
use crate::support::*;

/// A design with singular values from 1 down to 1 / `condition`, and a noisy target.
pub fn conditioned<T: Real>(rows: usize, features: usize, condition: f64, seed: u64) -> (Array2<T>, Array1<T>) {
    let spectrum = Array1::geomspace(1.0, 1.0 / condition, features).unwrap();
    let v = random::<f64>(features, 1, seed) * 0.2 + 1.0;
    let rotation = Array2::<f64>::eye(features) - v.dot(&v.t()) * (2.0 / v.mapv(|x| x * x).sum());
    let x = (random::<f64>(rows, features, seed) * spectrum)
        .dot(&rotation.dot(&(random::<f64>(features, features, seed) * 0.1 + Array2::<f64>::eye(features))));
    let y = x.dot(&random::<f64>(features, 1, seed + 1)) + random::<f64>(rows, 1, seed + 2) * 0.1;
    (x.mapv(real), y.column(0).mapv(real))
}

#[test]
#[cfg_attr(not(reference_data), ignore = "needs CLFLOW_REFERENCE_DATA")]
fn the_nist_sets_reach_their_ceilings() {
    let read = |file: String| std::fs::read_to_string(reference("nist").join(file)).unwrap();
    let sets: serde_json::Map<String, Value> = serde_json::from_str(&read("certified.json".into())).unwrap();
    assert_eq!(sets.len(), 11);
    let digits = |computed: f64, certified: &Value| {
        let certified: f64 = certified.as_str().unwrap().parse().unwrap();
        -((computed - certified).abs() / if certified == 0.0 { 1.0 } else { certified.abs() }).log10()
    };
    for (queue, (name, set)) in queues().iter().flat_map(|queue| sets.iter().map(move |set| (queue, set))) {
        let text = read(format!("{name}.csv"));
        let values: Vec<f64> =
            text.lines().skip(1).flat_map(|line| line.split(',')).map(|cell| cell.parse().unwrap()).collect();
        let data = Array2::from_shape_vec((text.lines().count() - 1, set["p"].as_u64().unwrap() as usize + 1), values)
            .unwrap();
        let options = LinearRegression::new().intercept(set["intercept"] == true);
        let model = options.fit(queue, data.slice(s![.., 1..]), data.column(0)).unwrap();
        assert_eq!(model.rank(), data.ncols() - 1, "{name}");

        let slopes = model
            .coefficient_estimates()
            .into_iter()
            .enumerate()
            .map(|(j, slope)| (slope, &set["coef"][j], &set["std_err"][j]));
        let intercept = model
            .has_intercept()
            .then(|| (model.intercept_estimates()[0], &set["intercept_value"], &set["std_err_intercept"]));
        for (estimate, value, std_error) in slopes.chain(intercept) {
            let found = (digits(estimate.value(), value), digits(estimate.std_error(), std_error));
            let wanted = (set["ceiling_lre"].as_f64().unwrap() - 0.5, if name == "Filip" { 7.0 } else { 10.0 });
            assert!(
                found.0 >= wanted.0 && found.1 >= wanted.1,
                "{name}: {found:?} digits, not {wanted:?}, on {}",
                model.rung()
            );
        }
    }
}

#[test]
fn full_rank_designs_up_to_condition_1e10_get_ten_digits() {
    for (queue, exponent) in queues().iter().flat_map(|queue| (6..=10).map(move |exponent| (queue, exponent))) {
        for (seed, (rows, features)) in [(40, 3), (300, 12), (20_000, 12)].into_iter().enumerate() {
            let (x, y) = conditioned::<f64>(rows, features, 10.0_f64.powi(exponent), seed as u64);
            let model = LinearRegression::new().fit(queue, &x, &y).unwrap();
            assert!(model.rank() == features && !model.is_rank_in_doubt(), "1e{exponent}, {rows} rows: {model:?}");
            assert!(
                assert_honest(&model, &least_squares(x.view(), y.view(), true).0) <= 1e-10,
                "1e{exponent}: {model:?}"
            );
        }
    }
}

/// A device without fp64 gets there by the ladder.
#[test]
fn f32_designs_up_to_condition_1e4_get_six_digits() {
    for (exponent, (rows, features)) in (1..=4).flat_map(|exponent| [(40, 3), (20_000, 12)].map(|it| (exponent, it))) {
        let (x, y) = conditioned::<f32>(rows, features, 10.0_f64.powi(exponent), 1);
        let model = LinearRegression::new().fit(queue(), &x, &y).unwrap();
        let error = assert_honest(&model, &least_squares(x.view(), y.view(), true).0);
        assert!(model.rank() == features && error <= 1e-6, "{error:e} at 1e{exponent}: {model:?}");
    }
}

for_each_real! {
    fn the_digits_claimed_are_there_on_every_rung<T>(queue) {
        let most = if epsilon::<T>() < 1e-10 { 12 } else { 8 };
        for (half_decades, (rows, features)) in (0..=most).zip([(50, 2), (2000, 5), (30_000, 12)].into_iter().cycle()) {
            let (x, y) =
                conditioned::<T>(rows, features, 10.0_f64.powf(f64::from(half_decades) / 2.0), half_decades as u64);
            let exact = least_squares(x.view(), y.view(), true).0;
            for rung in [Rung::OnePassF32, Rung::OnePass, Rung::Refined, Rung::SecondGram] {
                let model = LinearRegression::new().rung(rung).fit(queue, &x, &y).unwrap();
                assert_eq!(model.rung(), if epsilon::<T>() > sums_epsilon() { rung } else { rung.max(Rung::OnePass) });
                if model.rank() < features {
                    let is_from_f32_sums = if has_f64() { rung == Rung::OnePassF32 } else { rung < Rung::SecondGram };
                    assert!(model.is_rank_in_doubt() && is_from_f32_sums, "{model:?}");
                    continue;
                }
                let error = assert_honest(&model, &exact).max(epsilon::<T>());
                assert!(model.digits() >= -error.log10() - 4.5, "{error:e} is far better than claimed: {model:?}");
            }
        }
    }
}

for_each_real! {
    fn a_large_fit_climbs_only_when_it_needs_to<T>(queue) {
        let rung_of = |(x, y): (Array2<T>, Array1<T>)| LinearRegression::new().fit(queue, x, y).unwrap().rung();
        let (x, y) = conditioned::<T>(20_000, 12, 2.0, 1);
        assert_eq!(rung_of((x.clone(), y)), Rung::OnePass);
        // An exact fit leaves nothing of the residual sum of squares in the Gram matrix.
        assert_eq!(rung_of((x.clone(), x.column(0).to_owned())), Rung::Refined);
        // The f64 sums of f32 data have nine digits to spare.
        let expected = if epsilon::<T>() < 1e-10 { Rung::Refined } else { Rung::OnePass };
        assert_eq!(rung_of(conditioned(20_000, 12, 1e3, 1)), expected);
    }
}

#[test]
fn f32_runs_are_kept_only_where_they_reach_six_digits() {
    let with_target = |x: Array2<f32>| {
        (x.dot(&random::<f32>(12, 1, 2)).column(0).to_owned() + random::<f32>(750_000, 1, 3).column(0), x)
    };
    let (tame_y, tame_x) = with_target(random(750_000, 12, 1));
    // Two values that f32 cannot hold exactly: every run rounds the same way.
    let (coded_y, coded_x) = with_target(tame_x.mapv(|x| if x > 0.0 { 0.1 } else { 0.7 }));
    for ((x, y), is_tame) in
        [((tame_x, tame_y), true), ((coded_x, coded_y), false), (conditioned(750_000, 12, 30.0, 1), false)]
    {
        let exact = least_squares(x.view(), y.view(), true).0;
        for queue in queues() {
            let model = LinearRegression::new().fit(queue, &x, &y).unwrap();
            let has_f32_runs = queue.context().variant() != clflow::Variant::NvidiaMma;
            assert_eq!(model.rung() == Rung::OnePassF32, is_tame && has_f32_runs);
            assert!(assert_honest(&model, &exact) <= 1e-6);
        }
    }
}

#[test]
fn ten_million_f32_rows_far_from_zero_get_six_digits() {
    let x = random::<f32>(10_000_000, 4, 1) + 1e4;
    let y = (&x - 1e4).dot(&random::<f32>(4, 1, 2)) + random::<f32>(10_000_000, 1, 3) + 1e4;
    let exact = least_squares(x.view(), y.column(0), true).0;
    for queue in queues() {
        assert!(assert_honest(&LinearRegression::new().fit(queue, &x, &y).unwrap(), &exact) <= 1e-6);
    }
}

/// A random design of one of the singular kinds, exact in either type.
fn singular<T: Real>(kind: &str, seed: u64) -> Array2<T> {
    let (rows, features, pick) = (20 + 7 * (seed as usize % 11), 2 + seed as usize % 7, seed as usize % 2);
    let base = random::<f64>(rows, features, seed).mapv(|x| (x * 512.0).round() / 64.0 + (seed % 3) as f64 * 40.0);
    let beside =
        |extra: Array2<f64>| concatenate![Axis(1), base.slice(s![.., ..pick]), extra, base.slice(s![.., pick..])];
    let design = match kind {
        "collinear" => beside(base.dot(&random::<f64>(features, 1 + pick, seed + 1).mapv(|x| (2.0 * x).round()))),
        "duplicated" => beside(base.select(Axis(1), &[features - 1, pick])),
        "constant" => beside(Array2::from_elem((rows, 1 + pick), 0.1 * seed as f64)),
        "dummies" => {
            beside(Array2::from_shape_fn((rows, features), |(i, level)| f64::from((i * i + i / 3) % features == level)))
        }
        "wide" => random::<f64>(features + 1, 2 * features + 1 + pick, seed),
        _ => base.slice(s![..1, ..]).to_owned(),
    };
    design.mapv(real)
}

for_each_real! {
    fn two_hundred_singular_designs_of_each_kind_get_their_rank_and_the_shortest_solution<T>(queue) {
        // Emulating a GPU is slow, so the variants after the best get a sample.
        let count = if std::ptr::eq(queue, crate::support::queue()) { 200 } else { 6 };
        for kind in ["collinear", "duplicated", "constant", "dummies", "wide", "one row"] {
            for seed in 0..count {
                let (x, intercept) =
                    (singular::<T>(kind, seed), kind == "constant" || kind == "dummies" || seed % 4 > 0);
                let y = random::<T>(x.nrows(), 1, seed + 2);
                let (exact, rank) = least_squares(x.view(), y.column(0), intercept);
                let model = LinearRegression::new().intercept(intercept).fit(queue, &x, &y).unwrap();
                assert_eq!((model.rank(), model.is_rank_in_doubt()), (rank, false), "{kind} {seed}");
                assert_eq!(model.dependencies().len(), x.ncols() - rank, "{kind} {seed}");
                assert!(
                    assert_honest(&model, &exact) <= epsilon::<T>().max(for_device(1e-12)),
                    "{kind} {seed}: {model:?}"
                );
            }
        }
    }
}

for_each_real! {
    fn wild_versions_of_a_problem_get_the_digits_of_the_tame_one<T>(queue) {
        // The smaller is refined as a matter of course, and the larger is not.
        for (rows, tame_error) in [(200, 2.0 * epsilon::<T>()), (60_000, epsilon::<T>().max(for_device(1e-14)))] {
            let x = random::<T>(rows, 5, 1);
            let y = (x.dot(&(random::<T>(5, 1, 2) * real::<T>(0.1) + T::ONE)) + random::<T>(rows, 1, 3))
                .column(0)
                .to_owned();
            let check = |name: &str, x: &Array2<T>, scales: &Array1<f64>| {
                let model = LinearRegression::new().fit(queue, x * scales.mapv(real::<T>), &y).unwrap();
                let gaps = (model.coefficients().column(0).mapv(T::into_f64) * scales)
                    / least_squares(x.view(), y.view(), true).0
                    - 1.0;
                assert!(
                    model.rank() == 5 && gaps.iter().all(|gap| gap.abs() <= tame_error),
                    "{name}, {rows} rows: {gaps}"
                );
            };
            let (plain, far) = (Array1::ones(5), if epsilon::<T>() < 1e-10 { 665.0 } else { 100.0 });
            check("tame", &x, &plain);
            check("scaled", &x, &Array1::linspace(-far, far, 5).mapv(|exponent: f64| exponent.round().exp2()));
            let epoch = real::<T>(if epsilon::<T>() < 1e-10 { 1.7e12 } else { 1.7e4 });
            check("timestamps", &x.mapv(|x| x + epoch), &plain);
            let mut order: Vec<usize> = (0..rows).collect();
            order.sort_by(|&a, &b| x[(a, 0)].partial_cmp(&x[(b, 0)]).unwrap());
            let (sorted_x, sorted_y) = (x.select(Axis(0), &order), y.select(Axis(0), &order));
            let sorted = LinearRegression::new().fit(queue, &sorted_x, &sorted_y).unwrap();
            assert!(error_of(&sorted, &least_squares(x.view(), y.view(), true).0) <= tame_error);
            let mut wild = x.clone();
            wild.row_mut(0).assign(&(&x.row(0) * real::<T>(1e5)));
            let model = LinearRegression::new().fit(queue, &wild, &y).unwrap();
            assert!(
                model.rank() == 5 && error_of(&model, &least_squares(wild.view(), y.view(), true).0) <= tame_error,
                "{model:?}"
            );
        }
    }
}

#[test]
fn collinear_data_saved_to_fifteen_digits_stays_collinear_and_names_its_columns() {
    for rows in [100, 50_000] {
        let free = random::<f64>(rows, 4, 1);
        let total = (&free.column(0) + &free.column(2) * 3.0).insert_axis(Axis(1));
        let x = concatenate![Axis(1), free, total, Array2::ones((rows, 1))]
            .mapv(|x| format!("{x:.14e}").parse::<f64>().unwrap());
        let y = random::<f64>(rows, 1, 2);
        let model = LinearRegression::new().fit(queue(), &x, &y).unwrap();
        assert_eq!(
            (model.rank(), model.is_rank_in_doubt(), model.dependencies()),
            (4, false, &[vec![0, 2, 4], vec![5]][..])
        );
    }
}

#[test]
fn one_pass_over_nearly_collinear_data_says_that_its_rank_is_in_doubt() {
    let (x, y) = conditioned::<f64>(500, 4, 1e9, 1);
    let mut moments = Moments::new(queue(), 4, 1).unwrap();
    moments.partial_fit(queue(), Batch::new(&x, &y)).unwrap();
    let model = LinearRegression::new().finalize(queue(), &moments).unwrap();
    assert!(model.rank() == 3 && model.is_rank_in_doubt() && model.rung() == Rung::OnePass, "{model:?}");
    assert!(LinearRegression::new().rung(Rung::Refined).finalize(queue(), &moments).is_err());
}

//! Absorbed fixed effects.

use clflow::ndarray::{Array1, Array2, Axis, concatenate, s};
use clflow::{Batch, Batches, Covariance, Error, Interval, LinearModel, LinearRegression, Real};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::panel::*;
use crate::support::*;

fn slopes<T: Real>(model: &LinearModel<T>) -> Vec<f64> {
    model.coefficients().column(0).iter().map(|slope| slope.into_f64()).collect()
}

for_each_real! {
    fn fits_are_those_of_fixest<T>(queue) {
        let (panel, near) = (Panel::<T>::new(), 4.0 * tolerance::<T>());
        for (case, expected) in R["absorbed"].as_array().unwrap().iter().enumerate() {
            let [factors, clusters] = ["factors", "clusters"]
                .map(|key| expected[key].as_array().unwrap().iter().map(|name| codes(name.as_str().unwrap())).collect::<Vec<_>>());
            let batch = factors.iter().fold(panel.batch(expected["weighted"] == true), Batch::absorb);
            let fit = |kind, batch: &Batch<'_, T>| {
                let mut source = Batches::split(batch, if case % 2 == 0 { 400 } else { 150 }).unwrap();
                let model = LinearRegression::new().covariance(kind).fit_source(queue, &mut source).unwrap();
                LinearModel::<T>::from_bytes(&model.to_bytes()).unwrap()
            };
            let model = fit(Covariance::Clustered, &clusters.iter().fold(batch.clone(), Batch::cluster));
            assert_each_near(errors(&model), &numbers(&expected["clustered"]), near);
            for kind in [Covariance::Classical, Covariance::Hc1] {
                assert_each_near(errors(&fit(kind, &batch)), &numbers(&expected[kind.to_string()]), near);
            }
            let effects = model.fixed_effects().unwrap();
            assert_eq!((model.rows(), model.rows() + effects.singletons()), (expected["rows"].as_u64().unwrap() as usize, 400));
            assert_near(slopes(&model), &numbers(&expected["coefficients"]), near);
            assert_near(model.r_squared(), &numbers(&expected["r_squared"]), near);
            assert_near(effects.within_r_squared(), &numbers(&expected["within_r_squared"]), near);
            assert_near(model.predict_batch(queue, batch).unwrap().mapv(T::into_f64), &numbers(&expected["fitted"]), near);
        }
    }
}

/// Firms in a chain of `islands`, where each has workers of its own and shares two with the next. Rows are shuffled.
fn chain(firms: u32, islands: u32) -> [Vec<u32>; 2] {
    let next = |firm: u32| if (firm + 1).is_multiple_of(firms / islands) { firm } else { firm + 1 };
    let of_firm =
        |firm: u32| (0..12).map(move |row| (4 * firm + row / 3, if row % 6 == 0 { next(firm) } else { firm }));
    let mut rows: Vec<_> = (0..firms).flat_map(of_firm).collect();
    rows.shuffle(&mut StdRng::seed_from_u64(1));
    <(Vec<_>, Vec<_>)>::from_iter(rows).into()
}

for_each_real! {
    fn a_thinly_connected_panel_converges_or_says_that_it_has_not<T>(queue) {
        let [workers, firms] = chain(150, 3);
        let x = random::<T>(workers.len(), 17, 1);
        // The effects are all that the features leave.
        let y = Array1::from_shape_fn(x.nrows(), |i| x[(i, 0)] - x[(i, 16)] + real(f64::from(workers[i]).sin() + f64::from(firms[i]) / 64.0));
        let batch = Batch::new(&x, &y).absorb(&firms).absorb(&workers);
        let model = LinearRegression::new().fit_batch(queue, batch.clone()).unwrap();
        let effects = model.fixed_effects().unwrap();
        assert_eq!((effects.levels(), effects.parameters(), model.residual_df()), (&[150, 600][..], 747, 1800.0 - 747.0 - 17.0));
        assert!(effects.iterations() < 150 && model.is_exact()[0], "{}", effects.iterations());
        let predicted = model.predict_batch(queue, batch.clone()).unwrap();
        assert_near(predicted.mapv(T::into_f64), &y.mapv(T::into_f64).to_vec(), tolerance::<T>());
        assert!(matches!(LinearRegression::new().max_iterations(5).fit_batch(queue, batch), Err(Error::NotConverged { .. })));
    }
}

for_each_real! {
    fn absorbed_features_and_dependencies_are_flagged_whatever_the_offsets<T>(queue) {
        let (Panel { x, y, .. }, [workers, years]) = (Panel::<T>::new(), ["worker", "year"].map(codes));
        // A worker's birth, which the effects absorb; and a twin of the first feature but for a trend.
        let added = Array2::from_shape_fn((400, 2), |(i, j)| {
            [real(1950.0 + f64::from(workers[i]).sqrt()), x[(i, 0)] + real(2000.0 + f64::from(years[i]) / 3.0)][j]
        });
        let wider = concatenate![Axis(1), x, added];
        let fit = |x| LinearRegression::new().fit_batch(queue, Batch::new(x, &y).absorb(&workers).absorb(&years).cluster(&workers)).unwrap();
        let (plain, model) = (fit(&x), fit(&wider));
        let mut dependencies = model.dependencies().to_vec();
        dependencies.sort();
        assert_eq!((dependencies, model.rank(), model.is_rank_in_doubt()), (vec![vec![0, 4], vec![3]], 3, false));
        assert_each_near(errors(&model)[1..3].to_vec(), &errors(&plain)[1..], 1e3 * tolerance::<T>());
        assert!(model.to_string().contains("Absorbed by the effects: x3"), "{model}");

        let far = real::<T>(if size_of::<T>() == 8 { 2_f64.powi(31) } else { 4096.0 });
        let moved = (&x + far) * real::<T>(2_f64.powi(-40));
        assert_each_near(errors(&fit(&moved)).iter().map(|it| it * 2_f64.powi(-40)), &errors(&plain), 4.0 * tolerance::<T>());
    }
}

#[test]
fn singletons_are_dropped_until_none_is_left() {
    let mut rng = StdRng::seed_from_u64(2);
    // A path of 3000 rows, which unravels from its ends, beside a sparse random panel.
    let rows = (0..3000_u32).map(|i| [900 + i / 2, 900 + i.div_ceil(2), 0]);
    let rows: Vec<[u32; 3]> =
        rows.chain((0..2600).map(|_| [900, 900, 500].map(|levels| rng.random_range(0..levels)))).collect();
    let weights = Array1::from_shape_fn(rows.len(), |i| f32::from(i < 3000 || i % 11 > 0));
    let mut kept: Vec<_> =
        rows.iter().zip(&weights).filter(|(_, weight)| **weight > 0.0).map(|(row, _)| *row).collect();
    let (given, mut before) = (kept.len(), 0);
    while std::mem::replace(&mut before, kept.len()) != kept.len() {
        let mut counts = Array2::<u32>::zeros((3, 2500));
        kept.iter().for_each(|row| (0..3).for_each(|factor| counts[(factor, row[factor] as usize)] += 1));
        kept.retain(|row| (0..3).all(|factor| counts[(factor, row[factor] as usize)] > 1));
    }
    let (codes, data) = (Array2::from(rows), random::<f32>(weights.len(), 2, 3));
    let (x, y) = (data.column(0), data.column(1));
    for queue in queues() {
        let batch = codes.columns().into_iter().fold(Batch::new(&x, &y).weights(&weights), Batch::absorb);
        let model = LinearRegression::new().fit_batch(queue, batch).unwrap();
        assert_eq!((model.rows(), model.fixed_effects().unwrap().singletons()), (kept.len(), given - kept.len()));
    }
}

#[test]
fn what_effects_rule_out_is_refused() {
    let (queue, panel, workers, options) = (queue(), Panel::<f32>::new(), codes("worker"), LinearRegression::new());
    let model = options.fit_batch(queue, panel.batch(false).absorb(&workers)).unwrap();
    assert_says(model.predict(queue, &panel.x), "needs each row's levels");
    assert_says(model.predict_batch(queue, panel.batch(false)), "has 1 absorbed factors");
    assert_says(model.influence(queue, panel.batch(false)), "absorbed effects hide");
    assert_says(model.predict_interval(queue, panel.batch(false), Interval::Prediction, 0.9), "absorbed effects hide");
    let two = panel.x.slice(s![..2, ..]);
    let predicted = model.predict_batch(queue, Batch::unlabelled(&two).absorb(&[workers[0], 1000])).unwrap();
    assert!(predicted[(0, 0)].is_finite() && predicted[(1, 0)].is_nan());
    assert_says(
        options.fit_batch(queue, panel.batch(false).absorb(&(0..400).collect::<Vec<_>>())),
        "every row is a singleton",
    );
    assert_says(options.fit_batch(queue, panel.batch(false).absorb(&[u32::MAX; 400])), "should count from 0");
}

/// The fixture is `clflow fit --target y --features X1,X2,X3 --absorb worker,year --cluster worker,firm --weights w` of
/// the panel.
#[test]
fn files_of_format_3_still_open_in_f64() {
    let (model, expected) =
        (LinearModel::<f64>::from_bytes(include_bytes!("../fixtures/model-v3.clflow")).unwrap(), &R["absorbed"][3]);
    let recoded = |(column, labels): &(String, Vec<String>)| {
        codes(column)
            .iter()
            .map(|code| labels.iter().position(|it| *it == code.to_string()).unwrap() as u32)
            .collect::<Vec<_>>()
    };
    let (factors, panel): (Vec<_>, _) = (model.absorbed_labels().iter().map(recoded).collect(), Panel::new());
    let predicted = model.predict_batch(queue(), factors.iter().fold(panel.batch(false), Batch::absorb)).unwrap();
    assert_near(predicted, &numbers(&expected["fitted"]), 1e-9);
    let covariance = model.covariance_matrices(queue()).unwrap().remove(0);
    assert_each_near(covariance.diag().iter().skip(1).map(|it| it.sqrt()), &numbers(&expected["clustered"]), 1e-9);
}

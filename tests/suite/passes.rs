//! The passes that a fit makes: no more than its data or its caller needs.

use clflow::ndarray::{Array1, Array2, s};
use clflow::{Batch, BatchSource, Batches, Error, LinearModel, LinearRegression, Queue, Real, Rung};

use crate::accuracy::conditioned;
use crate::oracle::*;
use crate::support::*;

struct Counted<'a, T>(Batches<'a, T>, usize);

impl<T: Real> BatchSource<T> for Counted<'_, T> {
    fn reset(&mut self) -> clflow::Result<bool> {
        self.1 += 1;
        self.0.reset()
    }

    fn next(&mut self) -> clflow::Result<Option<Batch<'_, T>>> {
        self.0.next()
    }
}

/// The model, and the passes that it took.
fn fit<T: Real>(queue: &Queue, options: LinearRegression, x: &Array2<T>, y: &Array1<T>) -> (LinearModel<T>, usize) {
    let mut source = Counted(Batches::split(&Batch::new(x, y), 7000).unwrap(), 0);
    (options.fit_source(queue, &mut source).unwrap(), source.1)
}

#[test]
fn the_digits_asked_for_decide_the_passes() {
    for (condition, digits, passes) in [(1e3, None, 2), (1e3, Some(6), 1), (2.0, None, 1), (2.0, Some(17), 2)] {
        let (x, y) = conditioned::<f64>(20_000, 12, condition, 1);
        let options = digits.into_iter().fold(LinearRegression::new(), LinearRegression::digits);
        let (model, made) = fit(queue(), options, &x, &y);
        assert_honest(&model, &least_squares(x.view(), y.view(), true).0);
        assert!(made == passes && model.digits() >= f64::from(digits.unwrap_or(12).min(15)), "{made}: {model:?}");
    }
}

#[test]
fn a_small_fit_is_not_refined_for_digits_that_it_has() {
    let (x, y) = conditioned::<f32>(100, 3, 2.0, 1);
    assert_eq!(fit(queue(), LinearRegression::new(), &x, &y).0.rung(), Rung::Refined);
    assert_eq!(fit(queue(), LinearRegression::new().digits(3), &x, &y).1, 1);
    for digits in [0, 18] {
        let refused = LinearRegression::new().digits(digits).fit(queue(), &x, &y);
        assert!(matches!(refused, Err(Error::InvalidArgument { .. })), "{refused:?}");
    }
}

/// Up to eight are measured one by one, and more by whitening everything.
#[test]
fn weak_directions_are_restored_and_dependencies_are_not_however_many() {
    for (queue, (weak, exact)) in queues().iter().flat_map(|queue| [(1, 0), (3, 2), (10, 1)].map(|it| (queue, it))) {
        let mut x = random::<f64>(20_000, 30, 1).mapv(|x| (x * 1e12).round() / 2_f64.powi(40));
        for j in 0..weak + exact {
            let noise = random::<f64>(20_000, 1, j as u64 + 2) * if j < weak { 1e-9 } else { 0.0 };
            let total = &x.column(15 + j) + &x.column(16 + j) + noise.column(0);
            x.column_mut(j).assign(&total);
        }
        let y = &x.slice(s![.., ..20]).dot(&Array1::linspace(1.0, 2.0, 20)) + &random::<f64>(20_000, 1, 99).column(0);
        let (model, passes) = fit(queue, LinearRegression::new(), &x, &y);
        let (solution, rank) = least_squares(x.view(), y.view(), true);
        assert_eq!((model.rank(), rank, model.rung()), (30 - exact, 30 - exact, Rung::SecondGram));
        let error = assert_honest(&model, &solution);
        // The moments, the check of the dependencies, the second Gram matrix, and up to four corrections.
        assert!(error <= if exact == 0 { 1e-14 } else { 1e-9 } && passes <= 7, "{error:e} in {passes}: {model:?}");
    }
}

#[test]
fn one_more_pass_confirms_that_dummies_are_dependent() {
    let mut x = random::<f64>(20_000, 12, 1);
    x.slice_mut(s![.., ..6]).indexed_iter_mut().for_each(|((i, level), x)| *x = f64::from((i + i / 7) % 6 == level));
    let y = random::<f64>(20_000, 1, 2).column(0).to_owned() + x.column(7);
    for queue in queues() {
        let (model, passes) = fit(queue, LinearRegression::new(), &x, &y);
        assert_eq!((model.rank(), model.is_rank_in_doubt(), model.rung(), passes), (11, false, Rung::OnePass, 2));
        assert!(assert_honest(&model, &least_squares(x.view(), y.view(), true).0) <= 1e-13);
    }
}

//! Cancelling a call, and the bounded launches that it rests on.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use clflow::ndarray::{Array2, Axis};
use clflow::{Batch, Error, LinearRegression, Moments, Queue};

use crate::support::*;

/// A handle that is cancelled at its launch number `launch`, and the launches that it has been asked about.
fn cancelled_at(launch: usize) -> (Queue, Arc<AtomicUsize>) {
    let asked = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&asked);
    (queue().cancel_when(move || count.fetch_add(1, Relaxed) >= launch), asked)
}

fn collinear() -> (Array2<f32>, Array2<f32>) {
    (random::<f32>(80, 3, 1).select(Axis(1), &[0, 1, 2, 1]), random(80, 1, 2))
}

#[test]
fn a_fit_stops_at_any_launch_and_leaves_the_queue_as_it_was() {
    let ((x, y), (patient, launches)) = (collinear(), cancelled_at(usize::MAX));
    let expected = LinearRegression::new().fit(&patient, &x, &y).unwrap();
    assert!(launches.load(Relaxed) > 10);
    for launch in 0..launches.load(Relaxed) {
        let (hasty, asked) = cancelled_at(launch);
        let outcome = LinearRegression::new().fit(&hasty, &x, &y);
        assert!(matches!(outcome, Err(Error::Cancelled { at, .. }) if at.operation == "fit"), "{outcome:?}");
        assert_eq!(asked.load(Relaxed), launch + 1);
    }
    assert_eq!(LinearRegression::new().fit(queue(), &x, &y).unwrap().coefficients(), expected.coefficients());
}

#[test]
fn a_cancelled_batch_is_left_out_whole() {
    let ((x, y), mut moments) = (collinear(), Moments::new(queue(), 4, 1).unwrap());
    let add = |launch| {
        let outcome = moments.partial_fit(&cancelled_at(launch).0, Batch::new(&x, &y));
        (outcome.is_ok(), moments.rows(queue()).unwrap())
    };
    assert_eq!((0..).map(add).find(|&outcome| outcome != (false, 0)), Some((true, 80)));
}

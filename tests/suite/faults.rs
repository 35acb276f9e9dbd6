//! Running out of memory, and going away with work in flight.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use clflow::binning::Binning;
use clflow::ndarray::Array1;
use clflow::{Allocator, Batch, Buffer, BufferRequest, Context, Error, LinearRegression, Matrix, Moments, Pca, Rung};
use clflow::{Queue, Scalar, Uplo, Vector, blas, lapack};

use crate::alone::is_rerun_alone;
use crate::support::*;

/// Grants so many requests, and refuses the rest.
struct Rationed(AtomicUsize);

impl Allocator for Rationed {
    fn allocate(&self, request: &BufferRequest<'_>) -> clflow::Result<Buffer> {
        self.0.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).map_err(|_| request.refuse("rationed"))?;
        request.create(request.bytes())
    }

    fn release(&self, _: Buffer) {}
}

#[test]
fn a_failure_at_any_allocation_is_an_error_and_the_context_goes_on() {
    let rationed = Arc::new(Rationed(AtomicUsize::new(usize::MAX)));
    let queue = &strict(Context::builder().allocator(rationed.clone()).cache_limit(0));
    let (mut x, weights) = (random::<f32>(60, 4, 1), Array1::linspace(1.0, 2.0, 60));
    x.column_mut(3).fill(1.0);
    let y = x.column(0).mapv(f32::sin);
    let fit =
        |options: LinearRegression| Ok(options.fit_batch(queue, Batch::new(&x, &y).weights(&weights))?.to_bytes());
    let works: [&dyn Fn() -> clflow::Result<Vec<u8>>; 5] = [
        &|| fit(LinearRegression::new()),
        &|| fit(LinearRegression::new().solver(clflow::Solver::Spectral).rung(Rung::SecondGram)),
        &|| fit(LinearRegression::new().ridge_path([0.1, 1.0])),
        &|| Ok(Pca::new().fit(queue, &x)?.to_bytes()),
        &|| Ok(Binning::new().bin(queue, Batch::new(&x, &y))?.bins(queue)?.iter().map(|&bin| bin as u8).collect()),
    ];
    for work in works {
        rationed.0.store(usize::MAX, Relaxed);
        let expected = work().unwrap();
        for granted in 0.. {
            // Otherwise a block that is still in use would be reused, and not asked for.
            queue.finish().unwrap();
            queue.context().free_cached_memory();
            rationed.0.store(granted, Relaxed);
            match work() {
                Err(Error::OutOfMemory { .. }) => assert_eq!(queue.context().memory_usage().live_bytes, 0),
                outcome => {
                    assert!(outcome.unwrap() == expected && granted > 5, "after {granted} allocations");
                    break;
                }
            }
        }
    }
}

#[test]
fn a_request_larger_than_the_device_is_refused_at_once() {
    let (queue, bytes) = (queue(), queue().context().device().memory_bytes() as usize);
    assert!(matches!(Vector::<f32>::zeros(queue, bytes / 4 + 1), Err(Error::OutOfMemory { .. })));
    let wide = random::<f32>(2, bytes.isqrt(), 1);
    assert!(matches!(LinearRegression::new().fit(queue, &wide, wide.column(0)), Err(Error::OutOfMemory { .. })));
    assert!(matches!(Moments::<f32>::new(queue, bytes.isqrt(), 1), Err(Error::OutOfMemory { .. })));
    assert_eq!(Vector::from_ndarray(queue, &[7.0_f32]).unwrap().get(queue, 0, &[]).unwrap(), 7.0);
}

#[test]
fn a_process_can_drop_everything_and_exit_with_work_in_flight() {
    if is_rerun_alone("faults::a_process_can_drop_everything_and_exit_with_work_in_flight", &[]) {
        return;
    }
    for order in 0..3 {
        let (queue, host) = (Queue::new().unwrap(), positive_definite::<f32>(200, 1));
        let (a, mut c) = (Matrix::from_ndarray(&queue, &host).unwrap(), Matrix::zeros(&queue, 200, 200).unwrap());
        (0..20).for_each(|_| drop(blas::gemm(&queue, 1.0, &a, &a, 0.0, &mut c, &[]).unwrap()));
        let done = lapack::potrf(&queue, Uplo::Lower, &mut c, &mut Scalar::new(&queue, 0).unwrap(), &[]).unwrap();
        let pending = c.download(&queue, &[]).unwrap();
        let mut held: Vec<Box<dyn Send>> = vec![Box::new(queue), Box::new((a, c, host)), Box::new(pending)];
        held.rotate_left(order);
        drop(held);
        assert!(done.is_complete().unwrap(), "the context did not drain");
    }
}

#[test]
fn double_precision_works_or_is_refused_with_its_cause() {
    let (queue, x) = (queue(), random::<f64>(9, 2, 1));
    let mut on_device = Matrix::from_ndarray(queue, &x).unwrap();
    let outcomes = [
        blas::scale(queue, 2.0, &mut on_device, &[]).map(drop),
        LinearRegression::new().fit(queue, &x, x.column(0)).map(drop),
        Pca::new().fit(queue, &x).map(drop),
        Binning::new().bin(queue, Batch::unlabelled(&x)).map(drop),
    ];
    for outcome in outcomes {
        assert_eq!(outcome.is_ok(), queue.context().device().supports_f64());
        assert!(outcome.err().is_none_or(|error| error.to_string().contains("no f64 arithmetic; use f32")));
    }
}

//! The caching pool.

use clflow::ndarray::s;
use clflow::{
    Batch, Batches, Context, Error, Event, Gate, LinearRegression, Matrix, Rung, Scalar, Uplo, Vector, blas, lapack,
    ops,
};

use crate::support::*;

const MIB: usize = 1 << 20;

#[test]
fn the_pool_counts_reuses_and_frees() {
    let queue = strict(Context::builder());
    let context = queue.context();
    for _ in 0..5 {
        let pair = [Vector::<u32>::zeros(&queue, MIB / 4).unwrap(), Vector::zeros(&queue, MIB / 4 - 10).unwrap()];
        assert_eq!(context.memory_usage().live_bytes, 2 * MIB);
        queue.finish().unwrap();
        drop(pair);
    }
    let usage = context.memory_usage();
    assert_eq!((usage.live_bytes, usage.peak_bytes, usage.cached_bytes, usage.allocations), (0, 2 * MIB, 2 * MIB, 2));
    context.free_cached_memory();
    context.reset_peak_memory();
    assert_eq!((context.memory_usage().cached_bytes, context.memory_usage().peak_bytes), (0, 0));
}

#[test]
fn a_block_freed_with_work_pending_is_not_handed_to_unrelated_work() {
    let queue = strict(Context::builder());
    let (gate, mut copy) = (Gate::new(queue.context()).unwrap(), Vector::zeros(&queue, 100).unwrap());
    let copied =
        ops::copy(&queue, Vector::from_ndarray(&queue, &[1; 100]).unwrap(), &mut copy, &[gate.event()]).unwrap();
    assert_eq!(Vector::from_ndarray(&queue, &[2; 100]).unwrap().get(&queue, 0, &[]).unwrap(), 2);
    gate.open();
    assert_eq!(copy.to_ndarray(&queue, &[&copied]).unwrap().sum(), 100);
}

#[test]
fn a_chain_of_calls_reuses_its_workspace_before_any_has_run() {
    let queue = strict(Context::builder());
    let (x, mut norm) = (Vector::from_ndarray(&queue, &[2.0_f32; 40_000]).unwrap(), Scalar::new(&queue, 0.0).unwrap());
    let gate = Gate::new(queue.context()).unwrap();
    let mut chain =
        |calls, start: Event| (0..calls).fold(start, |done, _| blas::nrm2(&queue, &x, &mut norm, &[&done]).unwrap());
    let warmed = chain(2, gate.event().clone());
    let allocations = queue.context().memory_usage().allocations;
    let done = chain(50, warmed);
    assert_eq!(queue.context().memory_usage().allocations, allocations);
    gate.open();
    assert_eq!(norm.get(&queue, &[&done]).unwrap(), 400.0);
}

#[test]
fn a_call_takes_as_many_blocks_when_the_device_keeps_up_as_when_nothing_has_run() {
    let allocations = |is_held: bool| {
        let queue = strict(Context::builder());
        let mut a = Matrix::from_ndarray(&queue, &positive_definite::<f32>(300, 1)).unwrap();
        let (mut values, mut info) = (Vector::zeros(&queue, 300).unwrap(), Scalar::new(&queue, 0).unwrap());
        queue.finish().unwrap();
        let gate = Gate::new(queue.context()).unwrap();
        let start = if is_held { gate.event().clone() } else { Event::default() };
        lapack::syevd(&queue, Uplo::Lower, &mut a, &mut values, &mut info, &[&start]).unwrap();
        gate.open();
        queue.context().memory_usage().allocations
    };
    assert_eq!(allocations(false), allocations(true));
}

#[test]
fn a_long_stream_takes_no_more_blocks_than_a_short_one() {
    let (queue, x) = (strict(Context::builder()), random::<f32>(20_000, 3, 1));
    let [short, long] = [1000, 20_000].map(|rows| {
        let (features, target) = (x.slice(s![..rows, 1..]), x.slice(s![..rows, 0]));
        let mut source = Batches::split(&Batch::new(&features, &target), 100).unwrap();
        assert_eq!(LinearRegression::new().rung(Rung::Refined).fit_source(&queue, &mut source).unwrap().rows(), rows);
        queue.context().memory_usage().allocations
    });
    assert_eq!(short, long);
}

#[test]
fn a_reused_block_of_more_than_a_gibibyte_is_cleared_to_its_end() {
    const GIB: usize = 1024 * MIB / 4;
    let queue = Context::builder().cache_limit(usize::MAX).build().unwrap().queue();
    let (mut dirty, places) = (Vector::zeros(&queue, GIB + 5).unwrap(), [0, GIB - 1, GIB, GIB + 4]);
    places.into_iter().for_each(|place| drop(dirty.set(&queue, place, 7_u32, &[]).unwrap()));
    queue.finish().unwrap();
    drop(dirty);
    let clean = Vector::<u32>::zeros(&queue, GIB + 5).unwrap();
    assert_eq!(places.map(|place| clean.get(&queue, place, &[]).unwrap()), [0; 4]);
    assert_eq!(queue.context().memory_usage().allocations, 1);
}

#[test]
fn a_limit_gives_an_error_after_the_cache_has_made_way() {
    let queue = strict(Context::builder().memory_limit(4 * MIB));
    drop(Vector::<u32>::zeros(&queue, 3 * MIB / 4).unwrap());
    let kept = Vector::<u32>::zeros(&queue, 2 * MIB / 4).unwrap();
    assert_eq!(queue.context().memory_usage().cached_bytes, 0);
    assert!(matches!(Vector::<u32>::zeros(&queue, 3 * MIB / 4), Err(Error::OutOfMemory { .. })));
    let wide = random::<f32>(10, 2000, 1);
    assert!(matches!(LinearRegression::new().fit(&queue, &wide, wide.column(0)), Err(Error::OutOfMemory { .. })));
    assert_eq!(queue.context().memory_usage().live_bytes, 2 * MIB);
    assert_eq!(kept.get(&queue, 5, &[]).unwrap(), 0);
}

#[test]
fn everything_can_be_dropped_with_work_behind_a_gate() {
    let queue = strict(Context::builder());
    let gate = Gate::new(queue.context()).unwrap();
    let filled = Vector::<f32>::zeros(&queue, 100).unwrap().fill(&queue, 1.0, &[gate.event()]).unwrap();
    drop(queue);
    assert!(!filled.is_complete().unwrap());
    drop(gate);
    assert!(filled.is_complete().unwrap(), "the context did not drain");
}

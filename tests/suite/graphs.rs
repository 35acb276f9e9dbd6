//! Recorded graphs. `gates.rs` replays every primitive.

use clflow::ndarray::{Array2, array};
use clflow::random::{self, Generator};
use clflow::{
    Batch, Context, Error, Event, Gate, Graph, LinearRegression, Matrix, Moments, Queue, Result, Vector, blas, host,
    ops,
};

use crate::support::*;

fn ones(queue: &Queue, len: usize) -> Vector<f32> {
    Vector::from_ndarray(queue, &vec![1.0; len]).unwrap()
}

#[test]
fn nothing_runs_until_a_replay_and_the_graph_keeps_its_arrays() {
    let queue = &strict(Context::builder());
    let (x, mut y) = (ones(queue, 300), ones(queue, 300));
    let graph =
        Graph::record(queue, |queue| (0..50).try_for_each(|_| blas::axpy(queue, 2.0, &x, &mut y, &[]).map(drop)))
            .unwrap();
    assert_eq!((graph.launches(), y.get(queue, 0, &[]).unwrap()), (1, 1.0));
    drop(x);
    let _in_its_place = Vector::<f32>::zeros(queue, 300).unwrap();
    let allocations = queue.context().memory_usage().allocations;
    let done = (0..3).fold(Event::default(), |done, _| graph.replay(queue, &[&done]).unwrap());
    drop(graph);
    assert_eq!(y.to_ndarray(queue, &[&done]).unwrap().to_vec(), [301.0; 300]);
    assert_eq!(queue.context().memory_usage().allocations, allocations);
}

#[test]
fn vectors_are_merged_up_to_a_tile_and_right_beyond_it() {
    for (queue, len) in queues().iter().flat_map(|queue| [0, 1, 257, 1024, 2048, 2049, 16_385].map(|len| (queue, len)))
    {
        let (x, mut y) =
            (Vector::from_ndarray(queue, &Vec::from_iter((0..len).map(|i| i as f32))).unwrap(), ones(queue, len));
        let twice = |queue: &Queue| blas::axpy(queue, 1.0, &x, &mut y, &[]).and(blas::scale(queue, 2.0, &mut y, &[]));
        let graph = Graph::record(queue, twice).unwrap();
        assert!(len > 2048 || graph.launches() == len.min(1), "{graph:?} for {len}");
        let found = y.to_ndarray(queue, &[&graph.replay(queue, &[]).unwrap()]).unwrap();
        assert!(found.iter().enumerate().all(|(i, &y)| y == 2.0 * i as f32 + 2.0), "{len}");
    }
}

#[test]
fn a_replay_is_one_call_to_other_work() {
    let queue = queue();
    let (mut x, mut y) = (ones(queue, 4), ones(queue, 4));
    let graph =
        Graph::record(queue, |queue| blas::axpy(queue, 1.0, x.view().slice(..2)?, y.view_mut().slice(..2)?, &[]))
            .unwrap();
    let gate = Gate::new(queue.context()).unwrap();
    let filled = x.fill(queue, 5.0, &[gate.event()]).unwrap();
    assert!(matches!(graph.replay(queue, &[]), Err(Error::Hazard { kind: "read after write", .. })));
    let replayed = graph.replay(queue, &[&filled]).unwrap();
    assert!(matches!(y.get(queue, 0, &[]), Err(Error::Hazard { earlier, .. }) if earlier.operation == "replay"));
    assert_eq!((y.get(queue, 3, &[]).unwrap(), replayed.is_complete().unwrap()), (1.0, false));
    let ordering = queue.context().queue();
    graph.replay(&ordering, &[]).unwrap();
    gate.open();
    assert_eq!(y.to_ndarray(&ordering, &[]).unwrap(), array![11.0, 11.0, 1.0, 1.0]);
    assert!(graph.replay(&Queue::new().unwrap(), &[]).unwrap_err().to_string().contains("another context"));
}

#[test]
fn an_event_from_outside_holds_the_replays() {
    let (queue, gate) = (queue(), Gate::new(queue().context()).unwrap());
    let mut x = ones(queue, 4);
    let graph = Graph::record(queue, |queue| x.fill(queue, 2.0, &[gate.event()])).unwrap();
    let replayed = graph.replay(queue, &[]).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(20));
    assert!(!replayed.is_complete().unwrap());
    gate.open();
    assert_eq!(x.get(queue, 0, &[&replayed]).unwrap(), 2.0);
}

for_each_real! {
    fn replays_draw_what_repeating_the_calls_would<T>(queue) {
        let queue = &queue.context().queue();
        let draw = |queue: &Queue, generator: &mut Generator, a: &mut Matrix<T>| {
            random::uniform(queue, generator, T::ZERO, T::ONE, a.view_mut().col(0)?, &[])?;
            random::normal(queue, &mut Generator::new(9), T::ZERO, T::ONE, a.view_mut().block(..0, ..)?, &[])?;
            random::normal(queue, generator, T::ZERO, T::ONE, a.view_mut().block(.., 1..)?, &[])
        };
        let [mut direct, mut replayed] = [(); 2].map(|()| Matrix::<T>::zeros(queue, 7, 3).unwrap());
        let graph = Graph::record(queue, |queue| draw(queue, &mut Generator::new(4), &mut replayed)).unwrap();
        let (mut generator, mut last) = (Generator::new(4), Array2::default((7, 3)));
        for _ in 0..3 {
            draw(queue, &mut generator, &mut direct).unwrap();
            graph.replay(queue, &[]).unwrap();
            let drawn = replayed.to_ndarray(queue, &[]).unwrap();
            assert_same(&drawn, &direct.to_ndarray(queue, &[]).unwrap());
            assert!(drawn.iter().zip(&last).all(|(new, old)| new != old));
            last = drawn;
        }
    }
}

#[test]
fn arrays_made_while_recording_start_afresh_and_share_memory() {
    let queue = &strict(Context::builder());
    let mut total = ones(queue, 1000);
    let graph = Graph::record(queue, |queue| {
        (0..20).try_for_each(|_| {
            let (mut zeros, mut twos) = (Vector::zeros(queue, 1000)?, Vector::from_ndarray(queue, &[2.0; 1000])?);
            blas::axpy(queue, 1.0, &twos, &mut zeros, &[])?;
            blas::axpy(queue, 1.0, &zeros, &mut twos, &[])?;
            blas::axpy(queue, 1.0, &twos, &mut total, &[]).map(drop)
        })
    });
    let graph = graph.unwrap();
    // The total, the twenty uploads, two arrays that all rounds share, and each round's table of merged calls.
    assert_eq!(queue.context().memory_usage().live_bytes, 23 * 4096 + 20 * 512);
    let done = graph.replay(queue, &[&graph.replay(queue, &[]).unwrap()]).unwrap();
    assert_eq!(total.to_ndarray(queue, &[&done]).unwrap().to_vec(), [161.0; 1000]);
}

#[test]
fn whatever_waits_or_involves_the_host_is_refused_while_recording() {
    type Call = fn(&Queue, &mut Vector<f32>) -> Result<()>;
    let calls: [(&str, Call); 11] = [
        ("to_ndarray", |queue, x| x.to_ndarray(queue, &[]).map(drop)),
        ("get", |queue, x| x.get(queue, 0, &[]).map(drop)),
        ("download", |queue, x| x.download(queue, &[]).map(drop)),
        ("finish", |queue, _| queue.finish()),
        ("Event::wait", |queue, x| x.zero(queue, &[])?.wait()),
        ("Event", |queue, x| x.zero(queue, &[])?.is_complete().map(drop)),
        ("upload", |queue, x| host::upload(queue, vec![0.0; 3], x, &[]).map(drop)),
        ("host task", |queue, _| host::task(queue, (), &[], |()| Ok(())).map(drop)),
        ("fit", |queue, x| LinearRegression::new().fit(queue, &*x, &*x).map(drop)),
        ("Moments::update", |queue, x| Moments::new(queue, 1, 1)?.update(queue, Batch::new(&*x, &*x), &[]).map(drop)),
        ("Graph::record", |queue, _| Graph::record(queue, |_| Ok(())).map(drop)),
    ];
    let mut x = ones(queue(), 3);
    for (name, call) in calls {
        let error = Graph::record(queue(), |queue| call(queue, &mut x)).unwrap_err();
        assert!(matches!(&error, Error::InvalidArgument { at, .. } if at.operation.ends_with(name)), "{name}: {error}");
        assert!(error.to_string().contains("graph"), "{error}");
    }
    assert_eq!(x.to_ndarray(queue(), &[]).unwrap(), array![1.0, 1.0, 1.0]);
}

#[test]
fn the_recording_queue_and_its_events_are_of_no_use_afterwards() {
    let (mut x, mut kept) = (ones(queue(), 3), None);
    let empty = Graph::record(queue(), |_| Ok(())).unwrap();
    Graph::record(queue(), |queue| x.zero(queue, &[]).map(|event| kept = Some((queue.clone(), event)))).unwrap();
    let (lent, event) = kept.unwrap();
    assert!(x.zero(&lent, &[]).unwrap_err().to_string().contains("recording has ended"));
    assert!(x.zero(queue(), &[&event]).unwrap_err().to_string().contains("recorded call"));
    empty.replay(queue(), &[]).unwrap().wait().unwrap();
}

#[test]
fn a_trace_shows_each_recorded_call() {
    let queue = &Queue::builder(queue().context()).trace(true).build();
    let mut x = ones(queue, 3);
    let graph =
        Graph::record(queue, |queue| ops::fill(queue, &mut x, 1.0, &[]).and(blas::scale(queue, 2.0, &mut x, &[])))
            .unwrap();
    queue.take_trace().unwrap();
    graph.replay(queue, &[]).unwrap();
    let trace = queue.take_trace().unwrap();
    assert_eq!(
        Vec::from_iter(trace.spans().iter().map(|span| (span.call.operation, &span.after[..]))),
        [("fill", &[][..]), ("scale", &[0])]
    );
}

for_each_real! {
    fn merged_calls_give_the_same_bits_over_many_arrays_and_views<T>(queue) {
        let queue = &queue.context().queue();
        let calls = |queue: &Queue, arrays: &[Matrix<T>]| {
            (0..700).try_for_each(|step: usize| {
                // At first few enough arrays for one launch, and then too many.
                let count = if step < 400 { 5 } else { arrays.len() };
                let (x, mut y) = (&arrays[step % count], arrays[(step + 1 + step / 7 % 3) % count].share());
                match step % 5 {
                    0 => blas::axpy(queue, real(0.01 * (step % 11) as f64), x.t(), &mut y, &[]),
                    1 => blas::scale(queue, real(-0.9), y.view_mut().block(1.., ..9)?, &[]),
                    2 => ops::multiply(queue, x.view().row(3)?, y.view_mut().diagonal(), &[]),
                    3 if step % 301 == 293 => ops::copy(queue, x, &mut y, &[]),
                    _ => blas::axpy(queue, real(0.125), x.view().col(2)?, y.view_mut().row(step % 17)?, &[]),
                }
                .map(drop)
            })
        };
        let arrays = || Vec::from_iter((0..11).map(|seed| Matrix::from_ndarray(queue, &random::<T>(17, 17, seed)).unwrap()));
        let (direct, replayed) = (arrays(), arrays());
        let graph = Graph::record(queue, |queue| calls(queue, &replayed)).unwrap();
        assert!((10..150).contains(&graph.launches()), "{graph:?}");
        calls(queue, &direct).and(graph.replay(queue, &[])).unwrap();
        for (direct, replayed) in direct.iter().zip(&replayed) {
            let expected = direct.to_ndarray(queue, &[]).unwrap();
            assert!(expected.iter().all(|x| x.into_f64().is_finite()));
            assert_same(&replayed.to_ndarray(queue, &[]).unwrap(), &expected);
        }
    }
}

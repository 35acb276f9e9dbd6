//! Events, lanes, hazards and downloads.

use std::time::Duration;

use clflow::ndarray::{Array1, array};
use clflow::{Context, Error, Event, Gate, Hazards, Matrix, Queue, Scalar, Vector, blas, ops};

use crate::support::*;

fn zeros(queue: &Queue) -> Vector<f32> {
    Vector::zeros(queue, 4).unwrap()
}

fn open_soon(gate: Gate) {
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(30));
        gate.open();
    });
}

#[test]
fn order_adds_every_kind_of_missing_edge_across_queues() {
    let context = queue().context();
    let (first, second, gate) = (context.queue(), context.queue(), Gate::new(context).unwrap());
    let (mut x, mut y) = (zeros(&first), zeros(&first));
    x.fill(&first, 1.0, &[gate.event()]).unwrap();
    ops::copy(&second, &x, &mut y, &[]).unwrap();
    x.fill(&first, 2.0, &[]).unwrap();
    let last = x.set(&second, 0, 3.0, &[]).unwrap();
    assert!(!last.is_complete().unwrap());
    gate.open();
    assert_eq!(y.to_ndarray(&first, &[]).unwrap(), Array1::from_elem(4, 1.0));
    assert_eq!(x.to_ndarray(&first, &[]).unwrap(), array![3.0, 2.0, 2.0, 2.0]);
}

#[test]
fn report_names_both_calls_even_if_the_earlier_has_finished() {
    let queue = queue();
    let (mut x, mut y) = (zeros(queue), zeros(queue));
    let (filled, fill_line) = (x.fill(queue, 1.0, &[]).unwrap(), line!());
    // Display waits for the write without declaring anything.
    assert_eq!(x.to_string(), "[1, 1, 1, 1]");
    let (refused, axpy_line) = (blas::axpy(queue, 1.0, &x, &mut y, &[]).unwrap_err(), line!());
    let file = file!();
    assert_eq!(
        refused.to_string(),
        format!(
            "axpy: read after write hazard with fill (at {file}:{fill_line}); add that call's event to the dependencies \
             (at {file}:{axpy_line})"
        )
    );
    assert!(matches!(x.zero(queue, &[]), Err(Error::Hazard { kind: "write after write", .. })));
    let added = blas::axpy(queue, 1.0, &x, &mut y, &[&filled]).unwrap();
    assert!(matches!(x.zero(queue, &[&filled]), Err(Error::Hazard { kind: "write after read", .. })));
    assert_eq!(y.to_ndarray(queue, &[&added]).unwrap(), Array1::from_elem(4, 1.0));
}

#[test]
fn report_accepts_transitive_edges_host_waits_and_disjoint_blocks() {
    let queue = &Queue::builder(queue().context()).hazards(Hazards::Report).build();
    let (mut a, mut other) = (Matrix::<f32>::zeros(queue, 4, 4).unwrap(), zeros(queue));
    let (top, bottom) = a.view_mut().split_at_row(2).unwrap();
    let halves = [ops::fill(queue, top, 1.0, &[]).unwrap(), ops::fill(queue, bottom, 2.0, &[]).unwrap()];
    assert!(a.zero(queue, &[&halves[0]]).is_err());
    let unrelated = other.zero(queue, &[&Event::join(&halves).unwrap()]).unwrap();
    blas::scale(queue, 2.0, &mut a, &[&unrelated]).unwrap().wait().unwrap();
    blas::scale(queue, 2.0, &mut a, &[]).unwrap();
    queue.finish().unwrap();
    assert_eq!(a.view().diagonal().to_ndarray(queue, &[]).unwrap(), array![4.0, 4.0, 8.0, 8.0]);
}

#[test]
fn free_work_gets_past_more_closed_gates_than_there_are_lanes() {
    let queue = queue().context().queue();
    let gates: Vec<Gate> = (0..9).map(|_| Gate::new(queue.context()).unwrap()).collect();
    let held: Vec<Event> = gates.iter().map(|gate| zeros(&queue).fill(&queue, 1.0, &[gate.event()]).unwrap()).collect();
    zeros(&queue).fill(&queue, 1.0, &[]).unwrap().wait().unwrap();
    let all = Event::join(&held).unwrap();
    for (gate, event) in gates.into_iter().zip(&held).rev() {
        assert!(!event.is_complete().unwrap() && !all.is_complete().unwrap());
        drop(gate);
        event.wait().unwrap();
    }
    assert!(all.is_complete().unwrap() && Event::join(&held[..0]).unwrap().is_complete().unwrap());
}

#[test]
fn events_and_downloads_can_be_awaited_on_another_thread() {
    let (queue, gate) = (queue(), Gate::new(queue().context()).unwrap());
    let (mut x, mut y) = (zeros(queue), zeros(queue));
    let filled = x.fill(queue, 5.0, &[gate.event()]).unwrap();
    let both = Event::join([filled.clone(), y.fill(queue, 6.0, &[gate.event()]).unwrap()]).unwrap();
    let pending = x.view().step_by(2).unwrap().download(queue, &[&filled]).unwrap();
    let waiter = std::thread::spawn(|| pollster::block_on(async { (pending.await.unwrap(), both.await.unwrap()).0 }));
    open_soon(gate);
    assert_eq!(waiter.join().unwrap(), array![5.0, 5.0]);
    assert_eq!(y.get(queue, 0, &[]).unwrap(), 6.0);
}

#[test]
fn a_cancelled_download_never_writes_freed_memory() {
    let (queue, gate) = (queue(), Gate::new(queue().context()).unwrap());
    let x = Vector::from_ndarray(queue, &vec![1_u32; 10_000]).unwrap();
    let cancelled: Vec<Event> = (0..20).map(|_| x.download(queue, &[gate.event()]).unwrap().event().clone()).collect();
    // These would take the downloads' memory if it had been freed.
    let bystanders = vec![vec![7_u32; 10_000]; 40];
    gate.open();
    Event::join(cancelled).unwrap().wait().unwrap();
    assert!(bystanders.iter().flatten().all(|&value| value == 7));
}

#[test]
fn arrays_and_events_of_another_context_are_refused() {
    let (ours, theirs) = (queue(), strict(Context::builder()));
    let (mut x, mut foreign) = (zeros(ours), zeros(&theirs));
    let (own_event, foreign_event) = (x.zero(ours, &[]).unwrap(), foreign.zero(&theirs, &[]).unwrap());
    let refused = [foreign.zero(ours, &[]), x.zero(ours, &[&foreign_event]), Event::join([&own_event, &foreign_event])];
    assert!(refused.iter().all(|outcome| matches!(outcome, Err(Error::InvalidArgument { .. }))), "{refused:?}");
}

#[test]
fn threads_can_share_a_queue() {
    let count_to_200 = |step: f32| {
        let (queue, mut total) = (queue().clone(), zeros(queue()));
        let added = (0..200).fold(Event::default(), |done, _| total.add_to(&queue, 1, step, &[&done]).unwrap());
        assert_eq!(total.get(&queue, 1, &[&added]).unwrap(), 200.0 * step);
    };
    std::thread::scope(|scope| (1..=4).for_each(|step| drop(scope.spawn(move || count_to_200(step as f32)))));
}

#[test]
fn timestamps_are_there_only_when_asked_for() {
    let time_between_fills = |queue: &Queue| {
        let mut x = zeros(queue);
        let first = x.fill(queue, 1.0, &[]).unwrap();
        first.wait().unwrap();
        std::thread::sleep(Duration::from_millis(20));
        x.fill(queue, 2.0, &[]).unwrap().duration_since(&first)
    };
    let timed = Queue::builder(queue().context()).timestamps(true).build();
    assert!(time_between_fills(&timed).unwrap() >= Duration::from_millis(15));
    assert!(matches!(time_between_fills(queue()), Err(Error::InvalidArgument { .. })));
}

#[test]
fn timestamps_give_a_call_of_many_commands_its_duration() {
    let queue = &Queue::builder(queue().context()).trace(true).build();
    let (mut a, mut info) =
        (Matrix::from_ndarray(queue, &positive_definite::<f32>(300, 1)).unwrap(), Scalar::new(queue, 0).unwrap());
    queue.take_trace().unwrap();
    let duration =
        clflow::lapack::potrf(queue, clflow::Uplo::Lower, &mut a, &mut info, &[]).unwrap().duration().unwrap();
    let trace = queue.take_trace().unwrap();
    assert!(trace.spans().len() > 1);
    assert_eq!(Some(duration), trace.spans().iter().map(|span| span.time.end).max());
    let untimed = a.zero(&queue.context().queue(), &[]).unwrap();
    assert!(untimed.duration().unwrap_err().to_string().contains("timestamps(true)"));
}

//! A queue's record of what it ran.

use clflow::ndarray::Array2;
use clflow::{Error, Gate, Hazards, LinearRegression, Queue, Trace, Vector, blas, ops};
use serde_json::Value;

use crate::support::*;

/// Two fills that are independent, and a sum of their results.
fn fork_and_join() -> (Queue, Trace) {
    let queue = Queue::builder(queue().context()).hazards(Hazards::Report).trace(true).build();
    let [mut x, mut y] = [0, 1].map(|_| Vector::<f32>::zeros(&queue, 1 << 16).unwrap());
    queue.take_trace().unwrap();
    let gate = Gate::new(queue.context()).unwrap();
    let ones = ops::fill(&queue, &mut x, 1.0, &[gate.event()]).unwrap();
    let twos = ops::fill(&queue, &mut y, 2.0, &[]).unwrap();
    blas::axpy(&queue, 1.0, &x, &mut y, &[&ones, &twos]).unwrap();
    gate.open();
    let trace = queue.take_trace().unwrap();
    (queue, trace)
}

#[test]
fn a_trace_has_each_command_once_with_its_call_lane_times_and_dependencies() {
    let (queue, trace) = fork_and_join();
    let [ones, twos, sum] = trace.spans() else { panic!("{trace:?}") };
    assert_eq!([ones, twos, sum].map(|span| span.call.operation), ["fill", "fill", "axpy"]);
    assert_eq!(sum.call.location.file(), file!());
    assert_eq!((ones.after.len(), twos.after.len(), &sum.after[..]), (0, 0, &[0, 1][..]));
    assert_ne!(ones.lane, twos.lane);
    assert!(ones.time.end.max(twos.time.end) <= sum.time.start && !sum.time.is_empty(), "{trace:?}");
    assert!(queue.take_trace().unwrap().spans().is_empty());
}

#[test]
fn a_fit_that_needs_no_correction_downloads_once() {
    let queue = Queue::builder(queue().context()).trace(true).build();
    let (mut x, y) = (random::<f32>(9000, 12, 1), random::<f32>(9000, 1, 2));
    let fit = |x: &Array2<f32>| {
        let model = LinearRegression::new().digits(3).fit(&queue, x, &y).unwrap();
        let trace = queue.take_trace().unwrap();
        (model.residual_df(), trace.spans().iter().filter(|span| span.name == "download").count())
    };
    // Without fp64, the rows are counted apart.
    let least = if has_f64() { 1 } else { 2 };
    assert_eq!(fit(&x), (8987.0, least));
    // The figures that came with the diagnosis took this feature to vary.
    x.column_mut(3).fill(5.0);
    assert_eq!(fit(&x), (8988.0, least + 1));
}

#[test]
fn the_timeline_and_the_graph_show_the_same_commands_and_edges() {
    let (trace, mut timeline, mut graph) = (fork_and_join().1, Vec::new(), Vec::new());
    trace.write_perfetto(&mut timeline).unwrap();
    let timeline: Value = serde_json::from_slice(&timeline).unwrap();
    let of_phase = |phase| timeline["traceEvents"].as_array().unwrap().iter().filter(move |event| event["ph"] == phase);
    assert_eq!(["X", "s", "f", "M"].map(|phase| of_phase(phase).count()), [3, 1, 1, 2]);
    for (event, span) in of_phase("X").zip(trace.spans()) {
        assert_eq!((&event["name"], &event["tid"]), (&span.name.as_str().into(), &(span.lane + 1).into()));
        assert_eq!((event["ts"].as_f64().unwrap() * 1e3).round(), span.time.start.as_nanos() as f64);
    }

    trace.write_dot(&mut graph).unwrap();
    let graph = String::from_utf8(graph).unwrap();
    let edges: Vec<_> = graph.lines().map(str::trim).filter(|line| line.contains("->")).collect();
    assert_eq!((graph.matches("[label=").count(), edges), (3, vec!["n0 -> n2;", "n1 -> n2;"]));
}

#[test]
fn a_queue_that_keeps_no_trace_says_how_to_get_one() {
    let error = queue().take_trace().unwrap_err();
    assert!(matches!(error, Error::InvalidArgument { .. }) && error.to_string().contains("trace(true)"), "{error}");
}

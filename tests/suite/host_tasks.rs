//! Closures among the device's commands, and the threads that run them and wake futures.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::task::{self, Wake, Waker};
use std::thread;
use std::time::Duration;

use clflow::host::{self, Overwrite};
use clflow::ndarray::array;
use clflow::{Context, Error, Event, Gate, Matrix, Queue, Scalar, Vector, blas};

use crate::support::*;

const PATIENCE: Duration = Duration::from_secs(60);

#[test]
fn a_task_runs_between_its_dependencies_and_its_dependents_on_another_thread() {
    let (queue, gate, caller) = (queue(), Gate::new(queue().context()).unwrap(), thread::current().id());
    let (mut x, mut count) = (Vector::<f32>::zeros(queue, 3).unwrap(), Scalar::new(queue, 4_i64).unwrap());
    let filled = x.fill(queue, 2.0, &[gate.event()]).unwrap();
    assert!(matches!(host::task(queue, &x, &[], |_| Ok(())), Err(Error::Hazard { .. })));
    let changed = host::task(queue, (&mut x, &mut count), &[&filled], move |(mut x, count)| {
        assert_ne!(thread::current().id(), caller);
        (x[1], *count) = (x.sum(), *count + 1);
        Ok(())
    });
    let changed = changed.unwrap();
    assert!(matches!(blas::scale(queue, 10.0, &mut x, &[&filled]), Err(Error::Hazard { .. })));
    let scaled = blas::scale(queue, 10.0, &mut x, &[&changed]).unwrap();
    thread::sleep(Duration::from_millis(20));
    assert!(!changed.is_complete().unwrap());
    gate.open();
    assert_eq!(x.to_ndarray(queue, &[&scaled]).unwrap(), array![20.0, 60.0, 20.0]);
    assert_eq!(count.get(queue, &[&changed]).unwrap(), 5);
}

#[test]
fn a_task_sees_and_changes_only_its_views() {
    let queue = queue();
    for ([a_by_rows, b_by_rows], rows) in orders().flat_map(|order| [0, 1, 5].map(|rows| (order, rows))) {
        let values = random::<f32>(rows, 4, 1);
        let (a, mut b) =
            (Guarded::new(queue, &values, a_by_rows), Guarded::new(queue, &nans::<f32>(rows, 4), b_by_rows));
        let done = host::task(queue, (a.view(), Overwrite(b.view_mut())), &[], |(a, mut b)| {
            b += &a;
            Ok(())
        });
        assert_same(&b.read(queue, &done.unwrap()), &values);
    }
    let mut a = Matrix::from_ndarray(queue, &array![[1_u32, 2], [3, 4]]).unwrap();
    let done = host::task(queue, &mut a, &[], |mut a| {
        a[(0, 1)] += a[(1, 0)];
        Ok(())
    });
    assert_eq!(a.to_ndarray(queue, &[&done.unwrap()]).unwrap(), array![[1, 5], [3, 4]]);
    assert!(host::task(queue, (&a.share(), &mut a), &[], |_| Ok(())).unwrap_err().to_string().contains("overlaps"));
}

#[test]
fn a_failure_or_a_panic_reaches_everything_after_it_and_the_queue_goes_on() {
    for panics in [false, true] {
        let queue = &queue().context().queue();
        let (mut x, mut y) = (Vector::from_ndarray(queue, &[1.0_f32]).unwrap(), Vector::zeros(queue, 1).unwrap());
        let failed = host::task(queue, &mut x, &[], move |mut x| {
            x.fill(7.0);
            if panics { panic!("the disk is {}", "full") } else { Err("the disk is full".into()) }
        });
        let (failed, has_run) = (failed.unwrap(), Arc::new(AtomicBool::new(false)));
        let added = blas::axpy(queue, 1.0, &x, &mut y, &[]).unwrap();
        let flag = Arc::clone(&has_run);
        let skipped = host::task(queue, &y, &[], move |_| {
            flag.store(true, SeqCst);
            Ok(())
        })
        .unwrap();
        let check = |error: Error| {
            assert!(error.to_string().contains("the disk is full") && error.to_string().contains(file!()), "{error}");
            assert_eq!(
                [matches!(error, Error::TaskPanicked { .. }), matches!(error, Error::Task { .. })],
                [panics, !panics]
            );
        };
        check(y.to_ndarray(queue, &[]).unwrap_err());
        for event in [&failed, &added, &skipped, &Event::join([&added, &Event::default()]).unwrap()] {
            check(event.wait().unwrap_err());
            check(event.is_complete().unwrap_err());
            check(pollster::block_on(event).unwrap_err());
        }
        assert!(!has_run.load(SeqCst));
        assert_eq!(x.get(queue, 0, &[]).unwrap(), 1.0);
        check(x.get(queue, 0, &[&failed]).unwrap_err());
        queue.finish().unwrap();
    }
}

#[test]
fn finish_waits_for_tasks_and_gives_an_unseen_failure_once() {
    let queue = queue().context().queue();
    for i in 0..40 {
        let work = move |()| {
            thread::sleep(Duration::from_millis(5));
            if i == 3 { Err("the third".into()) } else { Ok(()) }
        };
        host::task(&queue, (), &[], work).unwrap();
    }
    assert!(queue.finish().unwrap_err().to_string().contains("the third"));
    queue.finish().unwrap();
}

#[test]
fn a_blocked_task_holds_up_only_what_depends_on_it() {
    let (queue, (send, receive)) = (&queue().context().queue(), mpsc::channel());
    let mut held = Vector::<f32>::zeros(queue, 1).unwrap();
    host::task(queue, &mut held, &[], move |mut x| {
        x.fill(receive.recv_timeout(PATIENCE)?);
        Ok(())
    })
    .unwrap();
    blas::scale(queue, 2.0, &mut held, &[]).unwrap();
    let free: Vec<_> = (0..10).map(|_| Scalar::new(queue, 3.0_f32).unwrap()).collect();
    assert!(free.iter().all(|free| free.get(queue, &[]).unwrap() == 3.0));
    host::task(queue, &free[9], &[], move |value| Ok(send.send(*value)?)).unwrap();
    assert_eq!(held.get(queue, 0, &[]).unwrap(), 6.0);
}

#[test]
fn a_task_that_waits_for_itself_gets_an_error() {
    let queue = queue().context().queue();
    let mut x = Vector::<f32>::zeros(&queue, 1).unwrap();
    let (inner, same, other) = (queue.clone(), x.share(), Scalar::new(&queue, 2.0_f32).unwrap());
    let done = host::task(&queue, &mut x, &[], move |_| {
        for error in [inner.finish().unwrap_err(), same.get(&inner, 0, &[]).unwrap_err()] {
            assert!(error.to_string().contains("cannot wait for itself"), "{error}");
        }
        assert_eq!(other.get(&inner, &[])?, 2.0);
        Ok(())
    });
    done.unwrap().wait().unwrap();
}

#[test]
fn a_context_outwaits_its_tasks_and_a_task_may_own_the_last_queue() {
    let (queue, (send, receive)) = (Queue::new().unwrap(), mpsc::channel());
    let late = move |()| {
        thread::sleep(Duration::from_millis(50));
        Ok(send.send(())?)
    };
    host::task(&queue, (), &[], late).unwrap();
    drop(queue);
    receive.try_recv().unwrap();

    let (queue, (send, receive)) = (Queue::new().unwrap(), mpsc::channel::<Queue>());
    let done = host::task(&queue, (), &[], move |()| {
        drop(receive.recv()?);
        Ok(())
    })
    .unwrap();
    let filled = Vector::<f32>::zeros(&queue, 1).unwrap().fill(&queue, 1.0, &[&done]).unwrap();
    send.send(queue).unwrap();
    filled.wait().unwrap();
}

#[test]
fn a_long_chain_of_tasks_and_kernels_keeps_its_order() {
    let queue = &queue().context().queue();
    let mut x = Vector::<f32>::zeros(queue, 1).unwrap();
    for _ in 0..300 {
        host::task(queue, &mut x, &[], |mut x| {
            x[0] = 1.0 - x[0];
            Ok(())
        })
        .unwrap();
        blas::scale(queue, -1.0, &mut x, &[]).unwrap();
    }
    assert_eq!(x.get(queue, 0, &[]).unwrap(), -300.0);
}

#[test]
fn timestamps_and_traces_cover_tasks() {
    let queue = &Queue::builder(queue().context()).trace(true).build();
    let mut x = Vector::<f32>::zeros(queue, 1).unwrap();
    let slept = host::task(queue, &mut x, &[], |_| {
        thread::sleep(Duration::from_millis(30));
        Ok(())
    })
    .unwrap();
    blas::scale(queue, 2.0, &mut x, &[]).unwrap();
    assert!(slept.duration().unwrap() >= Duration::from_millis(29));
    let trace = queue.take_trace().unwrap();
    let [.., task, scale] = trace.spans() else { panic!("{trace:?}") };
    assert_eq!((task.name.as_str(), &scale.after[..]), ("host task", &[trace.spans().len() - 2][..]));
    assert!(task.lane > scale.lane && task.time.end <= scale.time.start);
}

/// Runs a closure when it is first woken.
struct Once(Mutex<Option<Box<dyn FnOnce() + Send>>>);

impl Wake for Once {
    fn wake(self: Arc<Self>) {
        let work = self.0.lock().unwrap().take();
        work.into_iter().for_each(|work| work());
    }
}

#[test]
fn a_waker_may_panic_poll_or_drop_the_last_queue() {
    let queue = Context::new().unwrap().queue();
    let (gate, mut x, (send, receive)) =
        (Gate::new(queue.context()).unwrap(), Vector::zeros(&queue, 1).unwrap(), mpsc::channel());
    let first = x.fill(&queue, 1.0_f32, &[gate.event()]).unwrap();
    let (second, (opened, is_open)) = (blas::scale(&queue, 2.0, &mut x, &[]).unwrap(), mpsc::channel());
    let executor = move || {
        is_open.recv().unwrap();
        pollster::block_on(&second).unwrap();
        let value = x.get(&queue, 0, &[]).unwrap();
        drop(queue);
        send.send(value).unwrap();
    };
    for work in [
        Box::new(|| assert_eq!(thread::current().name(), Some("a waker that panics"))) as Box<dyn FnOnce() + Send>,
        Box::new(executor),
    ] {
        let waker = Waker::from(Arc::new(Once(Mutex::new(Some(work)))));
        assert!(pin!(&first).poll(&mut task::Context::from_waker(&waker)).is_pending());
    }
    gate.open();
    opened.send(()).unwrap();
    assert_eq!(receive.recv_timeout(PATIENCE).unwrap(), 2.0);
}

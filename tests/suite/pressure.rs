//! A host that runs ahead of the device.

use clflow::{Context, Event, Gate, Matrix, Queue, Vector, blas, host};

const MIB: usize = 1 << 20;

/// Starts products whose results, of 2 MB each, are dropped at once.
fn drop_products(queue: &Queue, count: usize, deps: &[&Event]) {
    let a = Matrix::<f32>::zeros(queue, 700, 100).unwrap();
    for _ in 0..count {
        blas::gemm(queue, 1.0, &a, a.t(), 0.0, &mut Matrix::zeros(queue, 700, 700).unwrap(), deps).unwrap();
    }
}

#[test]
fn dropped_results_do_not_pile_up_whether_or_not_they_are_cached() {
    for cache_limit in [usize::MAX, 0] {
        let context = Context::builder().cache_limit(cache_limit).build().unwrap();
        let queue = context.queue();
        drop_products(&queue, 300, &[]);
        let usage = context.memory_usage();
        assert!(usage.peak_bytes.max(usage.pending_bytes).max(usage.cached_bytes) < 100 * MIB, "{usage:?}");
        queue.finish().unwrap();
        assert_eq!(context.memory_usage().pending_bytes, 0);
    }
}

#[test]
fn work_behind_a_gate_or_a_task_is_counted_and_never_waited_for() {
    for cache_limit in [usize::MAX, 0] {
        let context = Context::builder().cache_limit(cache_limit).build().unwrap();
        let (queue, gate, (send, receive)) =
            (context.queue(), Gate::new(&context).unwrap(), std::sync::mpsc::channel());
        let task = host::task(&queue, (), &[], move |()| Ok(receive.recv()?)).unwrap();
        let mut x = Vector::<f32>::zeros(&queue, 1).unwrap();
        for held in [gate.event(), &task] {
            for _ in 0..40 {
                Vector::<f32>::zeros(&queue, MIB / 2).unwrap().fill(&queue, 1.0, &[held]).unwrap();
            }
            for _ in 0..10_000 {
                x.fill(&queue, 1.0, &[held]).unwrap();
            }
        }
        let usage = context.memory_usage();
        assert!(usage.pending_bytes >= 160 * MIB && usage.peak_bytes >= 140 * MIB, "{usage:?}");
        gate.open();
        send.send(()).unwrap();
        queue.finish().unwrap();
    }
}

#[test]
fn dropped_downloads_do_not_pile_up() {
    let queue = Queue::new().unwrap();
    let mut x = Vector::<f32>::zeros(&queue, MIB).unwrap();
    let mut reads = Vec::new();
    for i in 0_usize..60 {
        (0..8).for_each(|_| drop(blas::scale(&queue, 2.0, &mut x, &[]).unwrap()));
        reads.push(x.download(&queue, &[]).unwrap().event().clone());
        assert!(i.checked_sub(12).is_none_or(|old| reads[old].is_complete().unwrap()), "at {i}");
    }
}

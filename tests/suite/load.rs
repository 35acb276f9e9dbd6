//! Many threads, many calls, and large arrays.

use std::ops::Range;

use clflow::ndarray::{Array2, s};
use clflow::ops::{self, Reduction};
use clflow::{Event, LinearRegression, Matrix, Queue, Scalar, Vector, blas};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::alone::is_rerun_alone;
use crate::support::*;

/// Each thread's grids keep growing, which is what older PoCL stumbles on when launches overlap.
fn eight_threads(queue_for_thread: impl Fn() -> Queue + Sync) {
    let work = |thread: usize| {
        let queue = &queue_for_thread();
        for round in 1..=12 {
            let rows = 3000 * round + 300 * thread;
            let x = random::<f32>(rows, 3, thread as u64).mapv(f32::round);
            let (on_device, mut gram) = (Matrix::from_ndarray(queue, &x).unwrap(), Matrix::zeros(queue, 3, 3).unwrap());
            let multiplied = blas::gemm(queue, 1.0, on_device.t(), &on_device, 0.0, &mut gram, &[]).unwrap();
            let model = LinearRegression::new().fit(queue, &on_device, &x.column(1) * thread as f32).unwrap();
            assert!((model.coefficients()[(1, 0)] - thread as f32).abs() < 1e-5);
            assert_eq!(gram.to_ndarray(queue, &[&multiplied]).unwrap(), x.t().dot(&x));
        }
    };
    std::thread::scope(|scope| (1..=8).for_each(|thread| drop(scope.spawn(move || work(thread)))));
}

#[test]
fn eight_threads_share_one_queue() {
    eight_threads(|| queue().clone());
}

#[test]
fn eight_threads_have_a_queue_each() {
    eight_threads(|| queue().context().queue());
}

const SIDE: usize = 24;

/// A random square block of one of three matrices, perhaps transposed.
#[derive(Clone)]
struct Place(usize, Range<usize>, Range<usize>, bool);

#[test]
fn random_graphs_over_shared_views_and_queues_equal_their_calls_in_order() {
    for seed in 0..12 {
        let (mut rng, context) = (StdRng::seed_from_u64(seed), queues()[seed as usize % queues().len()].context());
        let lanes = [0; 3].map(|_| context.queue());
        let mut expected = [0, 1, 2].map(|k| random::<f32>(SIDE, SIDE, seed + 100 * k).mapv(f32::round));
        let matrices = expected.each_ref().map(|a| Matrix::from_ndarray(&lanes[0], a).unwrap());
        let (mut events, mut reads) = (vec![Event::default()], Vec::new());
        for _ in 0..150 {
            let (n, to, queue) = (rng.random_range(1..=12), rng.random_range(0..3), &lanes[rng.random_range(0..3)]);
            let [c, a, b] = [0, 1, 2].map(|k| {
                let [top, left] = [0; 2].map(|_| rng.random_range(0..=SIDE - n));
                Place((to + k) % 3, top..top + n, left..left + n, rng.random())
            });
            let host = |Place(k, rows, cols, turned): Place| {
                let block = expected[k].slice(s![rows, cols]).to_owned();
                if turned { block.reversed_axes() } else { block }
            };
            let view = |Place(k, rows, cols, turned): Place| {
                let block = matrices[k].view().block(rows, cols).unwrap();
                if turned { block.t() } else { block }
            };
            let (mut shared, deps) = (matrices[to].share(), &[&events[rng.random_range(0..events.len())]]);
            let out = shared.view_mut().block(c.1.clone(), c.2.clone()).unwrap();
            let (x, y, old) = (host(a.clone()), host(b.clone()), host(Place(to, c.1.clone(), c.2.clone(), false)));
            // Small whole numbers keep every result exact.
            let is_small = [&x, &y, &old].iter().all(|block| block.iter().all(|value| value.abs() < 100.0));
            let (new, done) = match rng.random_range(0..6) {
                0 if is_small => (x.dot(&y) - &old, blas::gemm(queue, 1.0, view(a), view(b), -1.0, out, deps)),
                1 if is_small => (&old - &x, blas::axpy(queue, -1.0, view(a), out, deps)),
                2 => (x, ops::copy(queue, view(a), out, deps)),
                3 if is_small => {
                    let mut new = old;
                    new.column_mut(0).assign(&x.sum_axis(clflow::ndarray::Axis(1)));
                    (new, ops::reduce_rows(queue, Reduction::Sum, view(a), out.col(0).unwrap(), deps))
                }
                4 => {
                    reads.push((view(a).download(queue, deps).unwrap(), x));
                    (old, Ok(Event::default()))
                }
                _ => (Array2::from_elem((n, n), n as f32 - 6.0), ops::fill(queue, out, n as f32 - 6.0, deps)),
            };
            expected[to].slice_mut(s![c.1, c.2]).assign(&new);
            events.push(done.unwrap());
        }
        assert_eq!(matrices.map(|a| a.to_ndarray(&lanes[0], &[]).unwrap()), expected, "seed {seed}");
        assert!(reads.into_iter().all(|(read, expected)| read.wait().unwrap() == expected), "seed {seed}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_million_calls_leave_memory_flat() {
    if is_rerun_alone("load::a_million_calls_leave_memory_flat", &[]) {
        return;
    }
    let resident_bytes = || {
        4096 * std::fs::read_to_string("/proc/self/statm").unwrap().split(' ').nth(1).unwrap().parse::<usize>().unwrap()
    };
    let queue = &Queue::new().unwrap();
    let (ones, mut total) = (Vector::from_ndarray(queue, &[1.0_f32; 4]).unwrap(), Vector::zeros(queue, 4).unwrap());
    let mut call = |calls: usize| {
        for call in 1..=calls {
            let added = blas::axpy(queue, 1.0, &ones, &mut total, &[]).unwrap();
            // A driver holds every command that is pending, so the host must not run ahead for ever.
            if call % 500 == 0 {
                blas::nrm2(queue, &total, &mut Scalar::new(queue, 0.0).unwrap(), &[&added]).unwrap().wait().unwrap();
            }
        }
        (resident_bytes(), queue.context().memory_usage())
    };
    let (before, after) = (call(100_000), call(900_000));
    assert!(after.0 < before.0 + (8 << 20) && after.1.peak_bytes == before.1.peak_bytes, "{before:?} then {after:?}");
    assert_eq!(total.get(queue, 3, &[]).unwrap(), 1e6);
}

#[test]
#[ignore = "needs a device that allocates 9 GiB"]
fn a_matrix_of_more_than_two_to_the_31_elements_works() {
    const ROWS: usize = (1 << 26) + 1000;
    for order in [clflow::ndarray::Order::RowMajor, clflow::ndarray::Order::ColumnMajor] {
        let queue = &Queue::new().unwrap();
        let mut x = Matrix::from_buffer(Vector::<f32>::zeros(queue, ROWS * 33).unwrap(), ROWS, 33, order).unwrap();
        clflow::random::uniform(queue, &mut clflow::random::Generator::new(1), -1.0, 1.0, &mut x, &[]).unwrap();
        x.set(queue, (ROWS - 1, 32), 9.0, &[]).unwrap();
        blas::scale(queue, 2.0, &mut x, &[]).unwrap();
        let (mut largest, last) =
            (nan_scalar::<f32>(queue), x.view().block(ROWS - 2.., ..).unwrap().to_ndarray(queue, &[]).unwrap());
        ops::reduce(queue, Reduction::Max, &x, &mut largest, &[]).unwrap();
        assert_eq!(largest.get(queue, &[]).unwrap(), 18.0);

        let slopes = random::<f32>(33, 2, 1);
        let (w, mut y) = (Matrix::from_ndarray(queue, &slopes).unwrap(), Matrix::zeros(queue, ROWS, 2).unwrap());
        blas::gemm(queue, 1.0, &x, &w, 0.0, &mut y, &[]).unwrap();
        blas::gemv(queue, 1.0, &x, w.view().col(1).unwrap(), 0.0, y.view_mut().col(1).unwrap(), &[]).unwrap();
        let is_close =
            |a: Array2<f32>, b: &Array2<f32>, gap: f32| (a - b).iter().all(|difference| difference.abs() < gap);
        assert!(is_close(
            y.view().block(ROWS - 2.., ..).unwrap().to_ndarray(queue, &[]).unwrap(),
            &last.dot(&slopes),
            1e-4
        ));
        let model = LinearRegression::new().fit(queue, &x, &y).unwrap();
        assert!(model.rows() == ROWS && is_close(model.coefficients().to_owned(), &slopes, 1e-6));

        let binned = clflow::binning::Binning::new().bin(queue, clflow::Batch::unlabelled(&x)).unwrap();
        let (rows, mut sums) =
            (Vector::from_ndarray(queue, &[ROWS as u32 - 1]).unwrap(), Matrix::zeros(queue, 33 * 256, 2).unwrap());
        let terms = x.view().col(32).unwrap();
        clflow::binning::histogram(queue, &binned, terms, terms, Some(rows.view()), &mut sums, &[]).unwrap();
        assert_eq!((binned.present_values(), sums.get(queue, (33 * 256 - 1, 0), &[]).unwrap()), (ROWS * 33, 18.0));
    }
}

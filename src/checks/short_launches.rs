//! Work that is too much for one launch. The limit is lowered here, so that small arrays exceed it.

use ndarray::{Array1, Array2, Axis, ShapeBuilder, s};

use crate::blas::{gemm, syrk};
use crate::{Batch, Context, Device, LinearRegression, Matrix, Queue, Rung, Uplo, Vector};

/// A tracing queue for each variant, whose launches make so many multiplications at most.
fn queues(work: f64) -> impl Iterator<Item = Queue> {
    Device::preferred().unwrap().variants().into_iter().map(move |variant| {
        let context = Context::builder().variant(variant).f64_rate(1.0).launch_work(work).cache_dir(None);
        Queue::builder(&context.build().unwrap()).trace(true).build()
    })
}

/// Since the last look.
fn launches(queue: &Queue, prefix: &str) -> usize {
    queue.take_trace().unwrap().spans().iter().filter(|span| span.name.starts_with(prefix)).count()
}

/// Small whole numbers, whose sums are exact in any order.
fn whole(rows: usize, cols: usize) -> Array2<f32> {
    Array2::from_shape_fn((rows, cols), |(i, j)| ((i * i + 31 * i * j + j * j * j + rows) % 1009 % 9) as f32 - 4.0)
}

#[test]
fn a_product_is_halved_along_any_side() {
    for queue in &queues(1e6).collect::<Vec<_>>() {
        let upload = |a: &Array2<f32>| Matrix::from_ndarray(queue, a).unwrap();
        for (rows, cols, terms) in [(301, 290, 40), (3, 9001, 150), (9001, 3, 150), (20, 30, 7001), (200, 130, 1100)] {
            let (a, b, before) = (whole(rows, terms), whole(terms, cols), whole(rows, cols));
            let mut c = upload(&before);
            gemm(queue, 2.0, upload(&a), upload(&b), 3.0, &mut c, &[]).unwrap();
            assert_eq!(c.to_ndarray(queue, &[]).unwrap(), 2.0 * a.dot(&b) + 3.0 * before);
            assert!(launches(queue, "gemm") > rows * cols * terms / 1_000_000);
        }
        for (uplo, (side, terms)) in
            [Uplo::Lower, Uplo::Upper].into_iter().flat_map(|it| [(it, (333, 90)), (it, (150, 700))])
        {
            let (a, before) = (whole(side, terms), whole(side, side));
            let mut expected = 2.0 * a.dot(&a.t()) + 3.0 * &before;
            for ((i, j), entry) in expected.indexed_iter_mut() {
                *entry = if i == j || (i > j) == (uplo == Uplo::Lower) { *entry } else { before[(i, j)] };
            }
            let mut c = upload(&before);
            syrk(queue, uplo, 2.0, upload(&a), 3.0, &mut c, &[]).unwrap();
            assert_eq!(c.to_ndarray(queue, &[]).unwrap(), expected);
            assert!(launches(queue, "gemm") > 4);
        }
    }
}

#[test]
fn a_fit_in_many_launches_is_the_fit_in_one() {
    // A launch gives every core at least one run of rows.
    let cores = Queue::new().unwrap().capabilities().cores;
    let rows = 15_000 * cores + 11;
    let mut x = Array2::zeros((rows, 7).f());
    x.assign(&whole(rows, 7));
    let (y, weights) = (whole(rows, 9).sum_axis(Axis(1)), Array1::from_shape_fn(rows, |i| (i % 3) as f32));
    for (short, long) in queues(1e5 * cores as f64).zip(queues(1e12)) {
        for (rung, passes) in [(Rung::OnePass, "gram"), (Rung::Refined, "sum_gradient")] {
            let [(split, many), (single, few)] = [&short, &long].map(|queue| {
                let model = LinearRegression::new().rung(rung).fit_batch(queue, Batch::new(&x, &y).weights(&weights));
                (model.unwrap(), launches(queue, passes))
            });
            let gap = (&split.coefficients() - &single.coefficients()).pow2().sum().sqrt();
            assert!(gap <= 2.0 * f32::EPSILON && split.rows() == single.rows(), "{split:?} {single:?}");
            assert!(many > 4 * few && few > 0, "{many} and {few}");
        }
    }
}

#[test]
fn groups_are_shared_among_launches() {
    let (groups, table) = (40_000, whole(240_000, 3));
    for (short, long) in queues(2e6).zip(queues(1e12)) {
        let [(split, many), (single, few)] = [&short, &long].map(|queue| {
            let x = Matrix::from_ndarray(queue, table.slice(s![.., ..2])).unwrap();
            let y = Vector::from_ndarray(queue, table.column(2)).unwrap();
            let offsets = Vector::from_ndarray(queue, &Array1::from_iter((0..=groups).map(|group| 6 * group))).unwrap();
            let (fits, _) = LinearRegression::new().fit_groups(queue, &x, &y, &offsets, &[]).unwrap();
            (fits.coefficients().to_ndarray(queue, &[]).unwrap(), launches(queue, "fit_held_groups"))
        });
        assert!(split == single && many > few, "{many} and {few}");
    }
}

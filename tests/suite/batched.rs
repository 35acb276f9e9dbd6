//! Stacks of matrices.

use clflow::blas::Diag;
use clflow::lapack::{Norm, Trans};
use clflow::ndarray::{Array2, Array3, Axis, array, s};
use clflow::{Error, Event, Matrix, Queue, Real, StackMut, StackRef, Uplo, Vector, batched};

use crate::kinds::*;
use crate::support::*;

/// Members one below the other, among NaN.
struct Stack<T>(Guarded<T>, usize);

impl<T: Real> Stack<T> {
    fn new(queue: &Queue, members: &[Array2<T>], by_rows: bool) -> Self {
        let views: Vec<_> = members.iter().map(|it| it.view()).collect();
        Self(Guarded::new(queue, &clflow::ndarray::concatenate(Axis(0), &views).unwrap(), by_rows), members.len())
    }

    fn blank(queue: &Queue, count: usize, (rows, cols): (usize, usize)) -> Self {
        Self(Guarded::new(queue, &nans(count * rows, cols), true), count)
    }

    fn view(&self) -> StackRef<'_, T> {
        self.0.view().stack(self.1).unwrap()
    }

    fn view_mut(&mut self) -> StackMut<'_, T> {
        self.0.view_mut().stack(self.1).unwrap()
    }

    fn read(&self, queue: &Queue, done: &Event) -> Vec<Array2<T>> {
        let (whole, rows) = (self.0.read(queue, done), self.view().shape().1);
        (0..self.1).map(|k| whole.slice(s![k * rows..(k + 1) * rows, ..]).to_owned()).collect()
    }
}

/// The sides and the count of stacks that take each route: packed, one to a group, in scratch, and a call each.
const SQUARES: [(usize, usize); 8] = [(1, 3), (3, 700), (8, 37), (17, 25), (64, 13), (80, 21), (70, 2), (0, 2)];
const OBLONGS: [((usize, usize), usize); 4] = [((9, 4), 25), ((4, 9), 25), ((70, 90), 2), ((3, 0), 2)];

fn shapes() -> impl Iterator<Item = ((usize, usize), usize)> {
    SQUARES.map(|(n, count)| ((n, n), count)).into_iter().chain(OBLONGS)
}

/// Each kind in turn, with NaN in member 1.
fn members<T: Real>(shape: (usize, usize), count: usize) -> Vec<Array2<T>> {
    let member = |k: usize| if k < KINDS.len() { KINDS[k].make(shape) } else { random(shape.0, shape.1, k as u64) };
    let mut all: Vec<Array2<T>> = (0..count).map(member).collect();
    all[1].rows_mut().into_iter().last().into_iter().flatten().take(1).for_each(|x| *x = T::nan());
    all
}

fn codes(queue: &Queue, count: usize) -> Vector<i32> {
    Vector::from_ndarray(queue, &vec![99; count]).unwrap()
}

/// Asserts that member 1 alone was refused, if it has elements, and gives the others.
#[track_caller]
fn finite_members(queue: &Queue, info: &Vector<i32>, shape: (usize, usize), done: &Event) -> Vec<usize> {
    let expected = (0..info.len()).map(|k| -i32::from(k == 1 && shape.0 * shape.1 > 0));
    assert_eq!(info.to_ndarray(queue, &[done]).unwrap().to_vec(), expected.collect::<Vec<_>>(), "{shape:?}");
    (0..info.len()).filter(|&k| k != 1).collect()
}

for_each_real! {
    fn products_agree_at_every_size_and_layout<T>(queue) {
        let sizes = [(3, 3, 3, 700), (16, 16, 16, 9), (17, 18, 5, 9), (33, 70, 65, 5), (4, 5, 0, 3), (20, 20, 0, 3), (0, 2, 2, 3), (2, 2, 9000, 2)];
        for ((rows, cols, terms, count), orders) in sizes.into_iter().zip(orders::<3>()) {
            let draw = |rows, cols, seed| (0..count).map(|k| random::<T>(rows, cols, 3 * k as u64 + seed)).collect::<Vec<_>>();
            let (a, b, old) = (draw(rows, terms, 0), draw(cols, terms, 1), draw(rows, cols, 2));
            let (left, right) = (Stack::new(queue, &a, orders[0]), Stack::new(queue, &b, orders[1]));
            let mut c = Stack::new(queue, &old, orders[2]);
            let done = batched::gemm(queue, real(2.0), left.view(), right.view().t(), -T::ONE, c.view_mut(), &[]).unwrap();
            let mut shared = Stack::blank(queue, count, (rows, cols));
            let first = right.view().member(0).unwrap().t().repeat(count);
            let repeated = batched::gemm(queue, T::ONE, left.view(), first, T::ZERO, shared.view_mut(), &[]).unwrap();
            for (k, (c, shared)) in c.read(queue, &done).iter().zip(shared.read(queue, &repeated)).enumerate() {
                for (at, exact) in exact_product(a[k].view(), b[k].t()).indexed_iter() {
                    exact.times(2.0).plus(-T::ONE, old[k][at]).check(c[at], sum_bound(terms));
                }
                exact_product(a[k].view(), b[0].t()).indexed_iter().for_each(|(at, it)| it.check(shared[at], sum_bound(terms)));
            }
        }
    }
}

for_each_real! {
    fn cholesky_fails_member_by_member_and_solves_the_rest<T>(queue) {
        for ((n, count), (uplo, by_rows)) in SQUARES.into_iter().zip(triangles().chain(triangles())) {
            let mut all: Vec<_> = (0..count).map(|k| positive_definite::<T>(n, k as u64)).collect();
            all[1].fill(if n == 1 { T::nan() } else { T::ONE });
            let halves: Vec<_> = all.iter().map(|a| triangle(uplo, a, T::nan())).collect();
            let (mut a, mut info) = (Stack::new(queue, &halves, by_rows), codes(queue, count));
            let mut whole = Stack::blank(queue, count, (n, n));
            let copied = batched::cholesky(queue, uplo, a.view(), whole.view_mut(), &mut info, &[]).unwrap();
            let factored = batched::potrf(queue, uplo, a.view_mut(), &mut info, &[&copied]).unwrap();
            let whole = whole.read(queue, &copied);
            let expected: Vec<_> = (0..count).map(|k| if k == 1 { n.min(2) as i32 } else { 0 }).collect();
            assert_eq!(info.to_ndarray(queue, &[&factored]).unwrap().to_vec(), expected);

            let b = vec![random::<T>(n, 9, 1); count];
            let [mut x, mut y] = [by_rows, !by_rows].map(|by_rows| Stack::new(queue, &b, by_rows));
            let solved = batched::potrs(queue, uplo, a.view(), x.view_mut(), &[]).unwrap();
            let substituted = batched::trsm(queue, uplo, Diag::NonUnit, real(0.5), a.view(), y.view_mut(), &[]).unwrap();
            let (factors, x, y) = (a.read(queue, &factored), x.read(queue, &solved), y.read(queue, &substituted));
            for k in (0..count).filter(|&k| k != 1) {
                assert_same(&factors[k], &triangle(uplo, &factors[k], T::nan()));
                assert_restores("cholesky", &whole[k], wide(&triangle(uplo, &factors[k], T::ZERO)));
                assert_solves("potrs", all[k].view(), &x[k], &b[k]);
                assert_solves("trsm", triangle(uplo, &factors[k], T::ZERO).view(), &y[k], &b[k].mapv(|x| x * real(0.5)));
            }
        }
    }
}

for_each_real! {
    fn a_few_right_hand_sides_are_solved_as_many_are<T>(queue) {
        for (n, sides, by_rows) in [(6, 1, true), (8, 3, false), (13, 2, true), (32, 1, true)] {
            let (all, mut info, mut expected) = (members::<T>((n, n), 37), codes(queue, 37), codes(queue, 37));
            let b: Vec<_> = all.iter().map(|a| a.dot(&random::<T>(n, sides, 1))).collect();
            let (mut a, mut x) = (Stack::new(queue, &all, by_rows), Stack::new(queue, &b, !by_rows));
            let solved = batched::solve(queue, a.view(), x.view_mut(), &mut info, &[]).unwrap();
            let pivots = Matrix::zeros(queue, 37, n).unwrap();
            let factored = batched::getrf(queue, a.view_mut(), pivots, &mut expected, &[&solved]).unwrap();
            let (x, found) = (x.read(queue, &solved), info.to_ndarray(queue, &[&solved]).unwrap());
            assert_eq!(found, expected.to_ndarray(queue, &[&factored]).unwrap());
            (0..37).filter(|&k| found[k] == 0).for_each(|k| assert_solves("solve", all[k].view(), &x[k], &b[k]));
        }
    }
}

for_each_real! {
    fn lu_factors_and_solves_each_member<T>(queue) {
        for (case, (shape @ (n, cols), count)) in shapes().enumerate() {
            let all = members::<T>(shape, count);
            let (mut a, mut info) = (Stack::new(queue, &all, case % 2 == 0), codes(queue, count));
            let mut pivots = Matrix::zeros(queue, count, n.min(cols)).unwrap();
            let factored = batched::getrf(queue, a.view_mut(), &mut pivots, &mut info, &[]).unwrap();
            let (lu, rows) = (a.read(queue, &factored), pivots.to_ndarray(queue, &[]).unwrap());
            let found = info.to_ndarray(queue, &[]).unwrap();
            assert_eq!(found[1], -i32::from(n * cols > 0));
            for k in (0..count).filter(|&k| k != 1) {
                assert_restores(&format!("{shape:?} {k}"), &all[k], lu_product(&lu[k], &rows.row(k).to_vec()));
                assert_eq!(found[k], lu[k].diag().iter().position(|&x| x == T::ZERO).map_or(0, |at| -3 - at as i32));
            }
            if n != cols {
                continue;
            }
            let b: Vec<_> = all.iter().map(|a| (a + &a.t()).dot(&random::<T>(n, 9, 1))).collect();
            let [mut x, mut transposed, mut direct] = [true, false, true].map(|by_rows| Stack::new(queue, &b, by_rows));
            let (given, mut inverses) = (Stack::new(queue, &all, true), Stack::blank(queue, count, shape));
            let done = Event::join([
                batched::getrs(queue, Trans::No, a.view(), &pivots, x.view_mut(), &[]).unwrap(),
                batched::getrs(queue, Trans::Yes, a.view(), &pivots, transposed.view_mut(), &[]).unwrap(),
                batched::solve(queue, given.view(), direct.view_mut(), &mut info, &[]).unwrap(),
                batched::inverse(queue, given.view(), inverses.view_mut(), codes(queue, count), &[]).unwrap(),
            ]).unwrap();
            assert_eq!(info.to_ndarray(queue, &[&done]).unwrap(), found);
            let [x, transposed, direct, inverses] = [x, transposed, direct, inverses].map(|it| it.read(queue, &done));
            for k in (0..count).filter(|&k| found[k] == 0) {
                let what = format!("{shape:?} {k}");
                assert_solves(&what, all[k].view(), &x[k], &b[k]);
                assert_solves(&what, all[k].t(), &transposed[k], &b[k]);
                assert_solves(&what, all[k].view(), &direct[k], &b[k]);
                assert_solves(&what, all[k].view(), &inverses[k], &Array2::eye(n));
            }
        }
    }
}

for_each_real! {
    fn qr_factors_each_member<T>(queue) {
        for (case, (shape @ (rows, cols), count)) in shapes().chain([((9, 4), 13)]).enumerate() {
            let (all, inner) = (members::<T>(shape, count), if case % 3 == 0 { rows } else { rows.min(cols) });
            let (mut a, mut info) = (Stack::new(queue, &all, case % 2 == 0), codes(queue, count));
            let [mut q, mut r] = [(rows, inner), (inner, cols)].map(|shape| Stack::blank(queue, count, shape));
            let done = batched::qr(queue, a.view(), q.view_mut(), r.view_mut(), &mut info, &[]).unwrap();
            let (q, r, finite) = (q.read(queue, &done), r.read(queue, &done), finite_members(queue, &info, shape, &done));
            finite.iter().for_each(|&k| assert_qr(&format!("{shape:?} {k}"), &all[k], &q[k], &r[k]));

            let mut tau = Matrix::zeros(queue, count, rows.min(cols)).unwrap();
            let packed = batched::geqrf(queue, a.view_mut(), &mut tau, &mut info, &[]).unwrap();
            let (k, mut formed) = (finite[finite.len() - 1], Guarded::new(queue, &nans(rows, inner), false));
            let (member, tau) = (a.view().member(k).unwrap(), tau.view().row(k).unwrap());
            let done = clflow::lapack::orgqr(queue, member, tau, formed.view_mut(), &[&packed]).unwrap();
            assert_qr(&format!("compact {shape:?}"), &all[k], &formed.read(queue, &done), &r[k]);
        }
    }
}

for_each_real! {
    fn each_member_is_diagonalised<T>(queue) {
        for ((n, count), (uplo, by_rows)) in SQUARES.into_iter().zip(triangles().chain(triangles())) {
            let all: Vec<_> = members::<T>((n, n), count).iter().map(|a| a + &a.t()).collect();
            let halves: Vec<_> = all.iter().map(|a| triangle(uplo, a, T::nan())).collect();
            let (mut a, mut info) = (Stack::new(queue, &halves, by_rows), codes(queue, count));
            let [mut values, mut alone] = [true, false].map(|by_rows| Guarded::new(queue, &nans(count, n), by_rows));
            let found = batched::syevd_values(queue, uplo, a.view(), alone.view_mut(), &mut info, &[]).unwrap();
            let done = batched::syevd(queue, uplo, a.view_mut(), values.view_mut(), &mut info, &[&found]).unwrap();
            let (vectors, values, alone) = (a.read(queue, &done), values.read(queue, &done), alone.read(queue, &done));
            assert!(values.row(1).iter().all(|x| x.is_nan()));
            for k in finite_members(queue, &info, (n, n), &done) {
                let (what, own, z) = (format!("{n} {k}"), values.row(k).mapv(T::into_f64), wide(&vectors[k]));
                assert!(own.to_vec().is_sorted());
                assert_orthonormal(&what, &vectors[k]);
                assert_restores(&what, &all[k], (&z * &own).dot(&z.t()));
                assert_values(&what, &alone.row(k).to_vec(), own);
            }
        }
    }
}

for_each_real! {
    fn each_member_has_its_singular_values<T>(queue) {
        for (case, (shape @ (rows, cols), count)) in shapes().chain([((9, 4), 13)]).enumerate() {
            let (all, k) = (members::<T>(shape, count), rows.min(cols));
            let (a, mut info) = (Stack::new(queue, &all, case % 2 == 0), codes(queue, count));
            let vectors = if case % 3 == 0 { [(rows, rows), (cols, cols)] } else { [(rows, k), (k, cols)] };
            let [mut u, mut vt] = vectors.map(|shape| Stack::blank(queue, count, shape));
            let [mut values, mut alone] = [true, false].map(|by_rows| Guarded::new(queue, &nans(count, k), by_rows));
            let found = batched::svd_values(queue, a.view(), alone.view_mut(), &mut info, &[]).unwrap();
            let done = batched::svd(queue, a.view(), u.view_mut(), values.view_mut(), vt.view_mut(), &mut info, &[&found]).unwrap();
            let ([u, vt], [values, alone]) = ([u, vt].map(|it| it.read(queue, &done)), [values, alone].map(|it| it.read(queue, &done)));
            for k in finite_members(queue, &info, shape, &done) {
                assert_svd(&format!("{shape:?} {k}"), &all[k], &u[k], &values.row(k).to_vec(), &vt[k]);
                assert_values(&format!("{shape:?} {k}"), &alone.row(k).to_vec(), values.row(k).mapv(T::into_f64));
            }
        }
    }
}

for_each_real! {
    fn figures_are_given_for_each_member<T>(queue) {
        let all = [array![[0.0, 2.0], [0.5, 0.0]], array![[1.0, 1.0], [1.0, 1.0]], array![[4.0, 0.0], [0.0, 0.25]]];
        let all = all.map(|a| a.mapv(real::<T>));
        let (mut a, mut info, mut out) = (Stack::new(queue, &all, true), codes(queue, 3), Vector::<T>::zeros(queue, 3).unwrap());
        let read = |out: &Vector<T>, done: clflow::Result<Event>| out.to_ndarray(queue, &[&done.unwrap()]).unwrap().mapv(T::into_f64);
        let done = batched::condition(queue, Norm::One, a.view(), &mut out, &[]);
        assert_eq!(read(&out, done), array![4.0, f64::INFINITY, 16.0]);
        let done = batched::lange(queue, Norm::Infinity, a.view(), &mut out, &[]);
        assert_eq!(read(&out, done), array![2.0, 2.0, 4.0]);
        let done = batched::condition(queue, Norm::Two, a.view(), &mut out, &[]);
        let conditions = read(&out, done);
        assert!(conditions[0] == 4.0 && conditions[1] * epsilon::<T>() > 0.1 && conditions[2] == 16.0);

        let (cutoffs, mut inverses) = (Vector::from_ndarray(queue, &[0.1; 3].map(real::<T>)).unwrap(), Stack::blank(queue, 3, (2, 2)));
        let done = batched::pseudoinverse(queue, a.view(), &cutoffs, inverses.view_mut(), &mut info, &[]).unwrap();
        let expected = [array![[0.0, 2.0], [0.5, 0.0]], Array2::from_elem((2, 2), 0.25), array![[0.25, 0.0], [0.0, 0.0]]];
        inverses.read(queue, &done).iter().zip(expected).for_each(|(found, wanted)| assert_restores("pinv", found, wanted));
        let (mut values, mut ranks) = (Matrix::zeros(queue, 3, 2).unwrap(), codes(queue, 3));
        let found = batched::svd_values(queue, a.view(), &mut values, &mut info, &[]).unwrap();
        let counted = batched::rank(queue, &values, cutoffs.view().slice(..1).unwrap(), &cutoffs, &mut ranks, &[&found]).unwrap();
        assert_eq!(ranks.to_ndarray(queue, &[&counted]).unwrap(), array![2, 1, 1]);

        let mut pivots = Matrix::zeros(queue, 3, 2).unwrap();
        let factored = batched::getrf(queue, a.view_mut(), &mut pivots, &mut info, &[]).unwrap();
        let done = batched::determinant(queue, a.view(), &pivots, &mut out, &[&factored]);
        assert_eq!(read(&out, done), array![-1.0, 0.0, 1.0]);
        assert!(matches!(batched::check(queue, &info, &[]), Err(Error::Singular { pivot: 1, .. })));
    }
}

#[test]
fn the_first_failure_of_a_long_stack_is_the_error() {
    let (queue, mut all) = (queue(), vec![0; 10_000]);
    let check = |all: &[i32]| batched::check(queue, Vector::from_ndarray(queue, all).unwrap(), &[]);
    check(&all).and(check(&[])).unwrap();
    (all[9000], all[9999]) = (4, -1);
    assert!(matches!(check(&all), Err(Error::NotPositiveDefinite { pivot: 3, .. })));
}

#[test]
fn a_stack_may_have_any_strides_that_fit() {
    let (queue, host) = (queue(), Array3::from_shape_fn((2, 3, 5), |(i, j, k)| (100 * i + 10 * j + k) as f32));
    let (x, mut y) =
        (Vector::from_ndarray(queue, host.as_slice().unwrap()).unwrap(), Vector::zeros(queue, 30).unwrap());
    let interleaved = x.view().as_stack((5, 2, 3), [1, 15, 5]).unwrap();
    let copied = batched::copy(queue, interleaved, y.view_mut().as_stack((5, 2, 3), [6, 3, 1]).unwrap(), &[]).unwrap();
    assert!(y.to_ndarray(queue, &[&copied]).unwrap().iter().eq(host.permuted_axes([2, 0, 1]).iter()));

    assert!(
        x.view().as_stack((5, 2, 3), [2, 15, 5]).is_err() && x.view().as_stack((usize::MAX, 2, 3), [0, 3, 1]).is_err()
    );
    assert!(x.view().as_stack((5, 2, 3), [2, 3, 1]).is_ok() && y.view_mut().as_stack((5, 2, 3), [2, 3, 1]).is_err());
    assert!(x.view().as_col().stack(4).is_err() && interleaved.member(5).is_err());
    let (mut twin, mut info) = (x.share(), codes(queue, 5));
    let same = twin.view_mut().as_stack((5, 2, 3), [6, 3, 1]).unwrap();
    assert!(matches!(batched::copy(queue, interleaved, same, &[]), Err(Error::InvalidArgument { .. })));
    let oblong = y.view_mut().as_stack((5, 2, 3), [6, 3, 1]).unwrap();
    assert!(matches!(batched::potrf(queue, Uplo::Lower, oblong, &mut info, &[]), Err(Error::Shape { .. })));
}

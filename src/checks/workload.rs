//! Small cases that between them launch every portable GPU kernel. Their outputs start unwritten.

use ndarray::{Array1, Array2, ShapeBuilder};

use super::factorisations::{components, factors, stacks};
use super::models::{generalised, groups, inference};
use crate::binning::{Binning, histogram};
use crate::blas::{self, Diag, Gram, Summation};
use crate::diagnostics::speed;
use crate::map::Map;
use crate::models::exercise_gradient;
use crate::ops::{self, Reduction};
use crate::random::{self, Generator};
use crate::stats::Rows;
use crate::{
    Batch, Batches, Event, Graph, LinearRegression, Matrix, Queue, Real, Result, Rung, Scalar, Uplo, Vector, lapack,
};

pub type Case = fn(&Queue) -> Result<()>;

pub fn cases<T: Real>() -> [Case; 12] {
    [
        elements::<T>,
        products::<T>,
        factors::<T>,
        stacks::<T>,
        components::<T>,
        binning::<T>,
        eigenvalues::<T>,
        regression::<T>,
        inference::<T>,
        groups::<T>,
        generalised::<T>,
        wide_passes::<T>,
    ]
}

/// Values that follow no pattern, with a heavy diagonal.
pub fn scattered<T: Real>(rows: usize, cols: usize, by_rows: bool) -> Array2<T> {
    let values = crate::precompile::scattered::<T>(rows, cols);
    Array2::from_shape_fn((rows, cols).set_f(!by_rows), |at| values[at])
}

pub(super) fn matrix<T: Real>(queue: &Queue, rows: usize, cols: usize, by_rows: bool) -> Result<Matrix<T>> {
    Matrix::from_ndarray(queue, &scattered::<T>(rows, cols, by_rows))
}

fn elements<T: Real>(queue: &Queue) -> Result<()> {
    let (a, mut b) = (matrix::<T>(queue, 9, 9, true)?, matrix::<T>(queue, 9, 9, false)?);
    let (mut x, mut number, mut index) =
        (Vector::workspace(queue, 9, &[])?, Scalar::workspace(queue, &[])?, Scalar::workspace(queue, &[])?);
    let (generator, mut words) = (&mut Generator::new(1), Vector::workspace(queue, 5, &[])?);
    random::bits(queue, generator, &mut words, &[])?;
    random::uniform(queue, generator, T::ZERO, T::ONE, &mut b, &[])?;
    random::normal(queue, generator, T::ZERO, T::ONE, &mut x, &[])?;
    ops::fill(queue, &mut b, T::ONE, &[])?;
    ops::copy(queue, &a, &mut b, &[])?;
    ops::subtract_rows(queue, &x, &mut b, &[])?;
    ops::mirror(queue, Uplo::Lower, &mut b, &[])?;
    ops::keep_triangle(queue, Uplo::Lower, &mut b, &[])?;
    ops::reduce_rows(queue, Reduction::Sum, &a, &mut x, &[])?;
    ops::reduce_cols(queue, Reduction::Max, &a, &mut x, &[])?;
    blas::nrm2(queue, &x, &mut number, &[])?;
    blas::iamax(queue, &x, &mut index, &[])?;
    ops::swap_rows(queue, &mut b, 1, &index, &[])?;
    ops::gather_rows(queue, &a, &index, x.view_mut().as_row(), &[])?;
    let map = Map::new();
    let (given, out) = (map.read(&a), map.write(&mut b));
    out.set(given.less(map.row()).select(given.exp(), out.get() * map.read(&x)));
    map.sum(given, &mut number);
    map.run(queue, &[])?;
    let twice = |queue: &Queue| {
        blas::axpy(queue, T::ONE, &a, &mut b, &[]).and(ops::multiply(queue, b.t(), &mut a.share(), &[]))
    };
    // A queue that traces would replay the two apart.
    Graph::record(queue, twice)?.replay(&queue.context().queue(), &[])?.wait()?;
    speed::read_all(queue, &Vector::from_ndarray(queue, &[T::ONE; 256])?, &Event::default())?;
    speed::multiply_add::<T>(queue, 1, 1, &Event::default())?;
    ops::first_above(queue, &x, T::ZERO, &mut index, &[])?.wait()
}

fn products<T: Real>(queue: &Queue) -> Result<()> {
    for (rows, cols, terms, by_rows) in [(33, 5, 9, false), (5, 6, 513, true)] {
        let (a, b) = (matrix::<T>(queue, rows, terms, by_rows)?, matrix::<T>(queue, terms, cols, false)?);
        blas::gemm(queue, T::ONE, &a, &b, T::ZERO, &mut Matrix::workspace(queue, rows, cols, &[])?, &[])?;
    }
    // The least whose first panel is shared among groups.
    let (mut a, mut b, mut info) =
        (matrix::<T>(queue, 129, 129, false)?, matrix::<T>(queue, 9, 2, true)?, Scalar::new(queue, 0)?);
    lapack::potrf(queue, Uplo::Lower, &mut a, &mut info, &[])?;
    blas::trsm(queue, Uplo::Lower, Diag::NonUnit, T::ONE, a.view().block(..9, ..9)?, &mut b, &[])?;
    lapack::check(queue, &info, &[])
}

fn eigenvalues<T: Real>(queue: &Queue) -> Result<()> {
    // Only a matrix that one group cannot hold is reduced a column at a time.
    let (mut values, mut info) = (Vector::workspace(queue, 66, &[])?, Scalar::new(queue, 0)?);
    lapack::syevd_values(queue, Uplo::Lower, &matrix::<T>(queue, 66, 66, false)?, &mut values, &mut info, &[])?;
    let mut small = Matrix::from_ndarray(queue, &(Array2::<T>::ones((4, 4)) + Array2::<T>::eye(4)))?;
    lapack::syevd(queue, Uplo::Lower, &mut small, values.view_mut().slice(..4)?, &mut info, &[])?;
    lapack::check(queue, &info, &[])
}

fn regression<T: Real>(queue: &Queue) -> Result<()> {
    let (mut x, weights) = (scattered::<T>(9, 2, true), Array1::from_elem(9, T::ONE + T::ONE));
    let y = x.column(0).mapv(T::sin);
    LinearRegression::new().ridge_path([0.1, 1.0]).rung(Rung::OnePassF32).fit(queue, &x, &y)?.score(queue, &x, &y)?;
    // Too many targets for one group to hold.
    LinearRegression::new().rung(Rung::OnePass).fit(queue, x.column(0), scattered::<T>(9, 16, true))?;
    let twin = x.column(0).to_owned();
    x.column_mut(1).assign(&twin);
    let mut source = Batches::split(&Batch::new(&x, &y).weights(&weights), 5)?;
    LinearRegression::new().rung(Rung::SecondGram).fit_source(queue, &mut source)?;

    let uneven = Array1::from_shape_fn(9, |i| T::from_f64(if i == 0 { 1e-20 } else { 1.0 }));
    LinearRegression::new().fit_batch(queue, Batch::new(&x, &y).weights(&uneven)).map(drop)
}

/// The passes on data of several panels, with a border.
fn wide_passes<T: Real>(queue: &Queue) -> Result<()> {
    let (x, y) = (matrix::<T>(queue, 3, 257, false)?, matrix::<T>(queue, 3, 1, false)?);
    let rows = Rows::new(x.view(), y.view(), Some(y.view()));
    // A Gram matrix by itself, since each of the kernels around it takes a group for every column.
    let (batch, ready) = (Rows { x: x.view().block(.., ..96)?, ..rows }.for_kernel()?, Event::default());
    let (frame, always) = (matrix::<T>(queue, 97, 2, false)?, Matrix::empty(queue)?);
    let mut totals = Matrix::workspace(queue, 196, 98, &[])?;
    Gram::with(queue, batch, Summation::Wide, &ready, |mut gram| {
        gram.sum(queue, frame.view(), always.view(), &mut totals, &ready)
    })?;
    exercise_gradient(queue, rows)
}

fn binning<T: Real>(queue: &Queue) -> Result<()> {
    let (mut x, weights) = (scattered::<T>(2910, 1, true), Array1::from_elem(2910, T::ONE));
    x[(7, 0)] = T::nan();
    let binned = Binning::new()
        .max_bin(4)
        .bin_source(queue, &mut Batches::split(&Batch::unlabelled(&x).weights(&weights), 2900)?)?;
    let (terms, mut sums) = (Vector::from_ndarray(queue, &weights)?, Matrix::workspace(queue, 4, 2, &[])?);
    for count in [2, 300] {
        let rows = Vector::from_ndarray(queue, &(0..count).collect::<Vec<u32>>())?;
        histogram(queue, &binned, &terms, &terms, Some(rows.view()), &mut sums, &[])?;
    }
    binned.bins(queue).map(drop)
}

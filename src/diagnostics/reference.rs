//! The operands of the cases, and comparing a result with the host's.

use std::marker::PhantomData;

use ndarray::{Array2, ArrayView2, Zip};

use crate::array::{AsMatRef, Matrix, Real, Scalar, Vector};
use crate::error::Result;
use crate::runtime::{Event, Queue};

/// Past two of the largest tiles' edges, and no multiple of any vector.
pub(super) const N: usize = 261;

/// Operands on the host, which `T` holds exactly.
pub(super) struct Data<'a, T> {
    pub queue: &'a Queue,
    /// N×N, with magnitudes from ½ to 1.
    pub a: Array2<f64>,
    pub b: Array2<f64>,
    /// N×1, likewise.
    pub x: Array2<f64>,
    /// A well-conditioned lower triangle, and that times its transpose.
    pub factor: Array2<f64>,
    pub definite: Array2<f64>,
    element: PhantomData<T>,
}

/// Multiples of 1/256 with magnitudes from ½ to 1, and no pattern.
pub(super) fn scattered(rows: usize, cols: usize, seed: u64) -> Array2<f64> {
    Array2::from_shape_fn((rows, cols), |(i, j)| {
        let bits = xxhash_rust::xxh3::xxh3_64_with_seed(bytemuck::bytes_of(&[i, j]), seed);
        (128 + bits % 128) as f64 / if bits >> 63 == 0 { 256.0 } else { -256.0 }
    })
}

/// `a` on and below the diagonal, and zero above.
pub(super) fn lower(a: &Array2<f64>) -> Array2<f64> {
    Array2::from_shape_fn(a.dim(), |(i, j)| if j <= i { a[(i, j)] } else { 0.0 })
}

/// The largest difference over the largest magnitude in `expected`, or NaN if any difference is.
pub(super) fn distance(found: ArrayView2<'_, f64>, expected: ArrayView2<'_, f64>) -> f64 {
    let larger = |most: f64, it: f64| if it > most || it.is_nan() { it } else { most };
    let error =
        Zip::from(found).and(expected).fold(0.0, |most, found, expected| larger(most, (found - expected).abs()));
    error / expected.fold(f64::MIN_POSITIVE, |most, it| most.max(it.abs()))
}

impl<'a, T: Real> Data<'a, T> {
    pub fn new(queue: &'a Queue) -> Self {
        let factor = lower(&scattered(N, N, 4).mapv(f64::signum)) + 64.0 * Array2::<f64>::eye(N);
        let (a, b, x) = (scattered(N, N, 1), scattered(N, N, 2), scattered(N, 1, 3));
        Self { queue, a, b, x, definite: factor.dot(&factor.t()), factor, element: PhantomData }
    }

    pub fn matrix(&self, values: &Array2<f64>) -> Result<Matrix<T>> {
        Matrix::from_ndarray(self.queue, &values.mapv(T::from_f64))
    }

    pub fn vector(&self) -> Result<Vector<T>> {
        Ok(self.matrix(&self.x)?.into_buffer())
    }

    pub fn read(&self, array: impl AsMatRef<T>, done: &Event) -> Result<Array2<f64>> {
        Ok(array.as_mat_ref().to_ndarray(self.queue, &[done])?.mapv(T::into_f64))
    }

    /// What `call` makes of a matrix that starts as `start`.
    pub fn changed(
        &self,
        start: &Array2<f64>,
        call: impl FnOnce(&Queue, &mut Matrix<T>) -> Result<Event>,
    ) -> Result<Array2<f64>> {
        let mut matrix = self.matrix(start)?;
        let done = call(self.queue, &mut matrix)?;
        self.read(&matrix, &done)
    }

    /// The error in what `call` makes of `b`.
    pub fn in_b(
        &self,
        expected: Array2<f64>,
        call: impl FnOnce(&Queue, &mut Matrix<T>) -> Result<Event>,
    ) -> Result<f64> {
        Ok(distance(self.changed(&self.b, call)?.view(), expected.view()))
    }

    /// The error in what `call` makes of `x`.
    pub fn in_x(
        &self,
        expected: Array2<f64>,
        call: impl FnOnce(&Queue, &mut Vector<T>) -> Result<Event>,
    ) -> Result<f64> {
        let found = self.changed(&self.x, |queue, x| call(queue, &mut x.share().into_buffer()))?;
        Ok(distance(found.view(), expected.view()))
    }

    /// The error in the number that `call` gives.
    pub fn in_number(&self, expected: f64, call: impl FnOnce(&Queue, &mut Scalar<T>) -> Result<Event>) -> Result<f64> {
        let found = self.changed(&Array2::zeros((1, 1)), |queue, out| call(queue, &mut out.element((0, 0))?))?;
        Ok((found[(0, 0)] / expected - 1.0).abs())
    }

    /// 0 if `call` gives that index, and otherwise 1.
    pub fn in_index(
        &self,
        expected: Option<usize>,
        call: impl FnOnce(&Queue, &mut Scalar<i64>) -> Result<Event>,
    ) -> Result<f64> {
        let mut index = Scalar::new(self.queue, -7)?;
        let done = call(self.queue, &mut index)?;
        Ok(f64::from(usize::try_from(index.get(self.queue, &[&done])?).ok() != expected))
    }
}

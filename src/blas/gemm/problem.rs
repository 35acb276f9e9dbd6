//! A matrix product to tune on.

use ndarray::Array2;

use super::product::Product;
use super::tiles::{Role, Tile};
use crate::array::{MatRef, Matrix, Real};
use crate::blas::gemv;
use crate::blas::trial::{Speed, seconds_per_call, signs};
use crate::error::Result;
use crate::runtime::{Event, Queue, Variant};

/// A product that is typical of a role. Its entries are small integers, so that every sum is exact in any order.
pub(crate) struct Problem<T> {
    /// A and B, each stored by rows and by columns.
    a: [Matrix<T>; 2],
    b: [Matrix<T>; 2],
    c: Matrix<T>,
    /// v, and A·(B·v), which C·v must equal.
    probe: Matrix<T>,
    expected: Array2<T>,
}

impl<T: Real> Problem<T> {
    pub fn new(queue: &Queue, role: Role) -> Result<Self> {
        let units = queue.capabilities().cores;
        // About `rounds` tiles of `side` for each core, with a ragged edge.
        let square = |side: usize, rounds: usize| [side * (rounds * units).isqrt().max(2) - 8; 3];
        let [m, n, k] = match role {
            Role::Large if queue.variant() == Variant::Cpu => square(512, 4),
            Role::Large => square(128, 8),
            Role::Oblong => square(88, 1),
            Role::Medium => square(64, 2),
            Role::Small => square(32, 1),
            Role::Thin => [4096 * units - 8, 8, 64],
        };
        let both = |rows, cols, seed| -> Result<[Matrix<T>; 2]> {
            let by_rows = Matrix::from_ndarray(queue, &signs::<T>(rows, cols, seed))?;
            let (by_cols, copied) = by_rows.view().packed(queue, &[])?;
            copied.wait().map(|()| [by_rows, by_cols])
        };
        let (a, b, probe) = (both(m, k, 1)?, both(k, n, 2)?, Matrix::from_ndarray(queue, &signs::<T>(n, 1, 3))?);
        let mixed = Matrix::from_ndarray(queue, &times(queue, b[0].view(), &probe)?)?;
        Ok(Self { expected: times(queue, a[0].view(), &mixed)?, a, b, c: Matrix::zeros(queue, m, n)?, probe })
    }

    pub fn speed(&mut self, queue: &Queue, tile: Tile) -> Result<Speed> {
        let mut seconds = 0.0;
        for (a, b) in self.a.iter().flat_map(|a| self.b.iter().map(move |b| (a.view(), b.view()))) {
            let product = Product { alpha: T::ONE, a, b, beta: T::ZERO, part: None };
            let multiply = |c: &mut Matrix<T>, ready: &Event| {
                product.store_with(queue, queue.variant(), tile, c.view_mut(), ready)
            };
            let cleared = self.c.fill(queue, T::nan(), &[])?;
            multiply(&mut self.c, &cleared)?.wait()?;
            if times(queue, self.c.view(), &self.probe)? != self.expected {
                return Ok(Err("its result is wrong".into()));
            }
            seconds += seconds_per_call(|ready| multiply(&mut self.c, ready))? / 4.0;
        }
        Ok(Ok(2.0 * (self.c.nrows() * self.c.ncols()) as f64 * self.b[0].nrows() as f64 / seconds))
    }
}

/// `a` times the column `x`, by a kernel that shares nothing with those on trial.
fn times<T: Real>(queue: &Queue, a: MatRef<'_, T>, x: &Matrix<T>) -> Result<Array2<T>> {
    let mut y = Matrix::zeros(queue, a.nrows(), 1)?;
    let multiplied = gemv(queue, T::ONE, a, x.view().col(0)?, T::ZERO, y.view_mut().col(0)?, &[])?;
    y.to_ndarray(queue, &[&multiplied])
}

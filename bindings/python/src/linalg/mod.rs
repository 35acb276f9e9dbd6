//! `clflow.linalg`, on stacks of matrices that are on the device. One matrix is a stack of one.

mod factors;
mod methods;
mod solves;
mod spectra;

use clflow::blas::Diag;
use clflow::lapack::Trans;
use clflow::ndarray::Order;
use clflow::{Element, Error, Matrix, Queue, Real, Result, StackMut, StackRef, Uplo, Vector, batched};
pub use methods::Stack;

use crate::array::blank;

/// A result, whose members lie one below the other.
pub struct Made<T> {
    pub matrix: Matrix<T>,
    count: usize,
}

impl<T: Real> Made<T> {
    /// One matrix is factored fastest by columns.
    fn new(queue: &Queue, (count, rows, cols): (usize, usize, usize)) -> Result<Self> {
        Ok(Self { matrix: blank(queue, (count * rows, cols), Order::column_major(count == 1))?, count })
    }

    fn copy(queue: &Queue, of: StackRef<'_, T>) -> Result<Self> {
        let mut made = Self::new(queue, of.shape())?;
        batched::copy(queue, of, made.stack()?, &[]).map(|_| made)
    }

    fn stack(&mut self) -> Result<StackMut<'_, T>> {
        self.matrix.view_mut().stack(self.count)
    }
}

/// A row of `cols` for each of `count` members.
fn table<T: Element>(queue: &Queue, count: usize, cols: usize) -> Result<Matrix<T>> {
    blank(queue, (count, cols), Order::RowMajor)
}

fn codes(queue: &Queue, count: usize) -> Result<Vector<i32>> {
    table(queue, count, 1).map(Matrix::into_buffer)
}

/// As NumPy's solves do, this lets NaN through to the result, and fails if any member is singular.
fn check_regular(queue: &Queue, info: &Vector<i32>) -> Result<()> {
    match batched::check(queue, info, &[]) {
        Err(Error::NonFinite { .. }) => match info.to_ndarray(queue, &[])?.iter().position(|&code| code < -1) {
            Some(member) => batched::check(queue, info.view().slice(member..)?, &[]),
            None => Ok(()),
        },
        outcome => outcome,
    }
}

fn triangle(is_lower: bool) -> Uplo {
    if is_lower { Uplo::Lower } else { Uplo::Upper }
}

fn diagonal(is_unit: bool) -> Diag {
    if is_unit { Diag::Unit } else { Diag::NonUnit }
}

fn trans(is_transposed: bool) -> Trans {
    if is_transposed { Trans::Yes } else { Trans::No }
}

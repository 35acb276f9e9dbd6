//! Sparse features, which become dense a block of rows at a time.

use std::fmt;
use std::ops::Range;

use ndarray::Array2;

use crate::array::{Real, host_array};
use crate::error::{CallSite, Result};

/// [`Data`](crate::Data) in compressed sparse rows (CSR), on the host.
///
/// Each pass makes about 96 MiB of rows dense at a time, and sends those to the device. So host memory stays bounded,
/// but the work is that of dense data of the same shape.
///
/// ```
/// use clflow::{LinearRegression, Queue, SparseRows};
///
/// // The rows are [1, 0], [0, 0], [0, 2] and [3, 4].
/// let x = SparseRows::new(2, &[0_u32, 1, 1, 2, 4], &[0, 1, 0, 1], &[1.0_f32, 2.0, 3.0, 4.0])?;
/// let model = LinearRegression::new().fit(&Queue::new()?, x, [3.0, 1.0, 7.0, 19.0])?;
/// assert!((model.coefficients()[(1, 0)] - 3.0).abs() < 1e-5);
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct SparseRows<'a, T, I> {
    cols: usize,
    starts: &'a [I],
    columns: &'a [I],
    values: &'a [T],
}

impl<'a, T: Real, I: Copy + Sync + TryInto<usize>> SparseRows<'a, T, I> {
    /// Row i has the entries from `starts[i]` up to `starts[i + 1]` of `columns` and `values`. They may come in any
    /// order, and those of one column add up.
    #[track_caller]
    pub fn new(cols: usize, starts: &'a [I], columns: &'a [I], values: &'a [T]) -> Result<Self> {
        let (site, count) = (CallSite::here("SparseRows::new"), values.len());
        if columns.len() != count {
            return Err(site.shape(format!("there are {} columns for {count} values", columns.len())));
        }
        if starts.last().is_none_or(|&end| index(end) > count) || !starts.is_sorted_by_key(|&start| index(start)) {
            return Err(site.invalid(format!("the rows' starts must rise, and end within the {count} values")));
        }
        let used = index(starts[0])..index(starts[starts.len() - 1]);
        match used.into_iter().find(|&entry| index(columns[entry]) >= cols) {
            Some(entry) => Err(site.invalid(format!("entry {entry}, counted from 0, is not in the {cols} columns"))),
            None => Ok(Self { cols, starts, columns, values }),
        }
    }

    pub(super) fn whole(&self) -> Block<'_, T> {
        Block { source: self, first: 0, step: 1, rows: self.starts.len() - 1, cols: (0, self.cols) }
    }
}

/// One that is negative is out of any range.
fn index(given: impl TryInto<usize>) -> usize {
    given.try_into().unwrap_or(usize::MAX)
}

impl<T, I> fmt::Debug for SparseRows<'_, T, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SparseRows({}×{}, {} values)", self.starts.len() - 1, self.cols, self.values.len())
    }
}

/// Hides the type of the indices.
trait Source<T>: Sync {
    /// Adds the entries of a `row` to `out`, whose first element is that of column `first`.
    fn scatter(&self, row: usize, first: usize, out: &mut [T]);
}

impl<T: Real, I: Copy + Sync + TryInto<usize>> Source<T> for SparseRows<'_, T, I> {
    fn scatter(&self, row: usize, first: usize, out: &mut [T]) {
        for entry in index(self.starts[row])..index(self.starts[row + 1]) {
            if let Some(to) = out.get_mut(index(self.columns[entry]).wrapping_sub(first)) {
                *to += self.values[entry];
            }
        }
    }
}

/// Evenly spaced rows, and a run of their columns.
#[derive(Clone, Copy)]
pub struct Block<'a, T> {
    source: &'a dyn Source<T>,
    first: usize,
    step: usize,
    rows: usize,
    /// The first, and how many.
    cols: (usize, usize),
}

impl<T: crate::Element> Block<'_, T> {
    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.cols.1)
    }

    pub fn block(self, rows: Range<usize>, cols: Range<usize>) -> Self {
        let cols = (self.cols.0 + cols.start, cols.len());
        Self { first: self.first + rows.start * self.step, rows: rows.len(), cols, ..self }
    }

    pub fn every(self, step: usize) -> Self {
        Self { step: self.step * step, rows: self.rows.div_ceil(step), ..self }
    }

    pub fn dense(&self, site: CallSite) -> Result<Array2<T>> {
        let mut dense = host_array(self.rows, self.cols.1, site)?;
        let rows = dense.as_slice_mut().expect("a new array lies by rows").chunks_mut(self.cols.1.max(1));
        rows.enumerate().for_each(|(i, out)| self.source.scatter(self.first + i * self.step, self.cols.0, out));
        Ok(dense)
    }
}

//! The moments of a set of rows, as the device holds them.

use serde::{Deserialize, Serialize};

use super::conversions::Conversions;
use super::rows::Rows;
use super::slab::{Method, moments_of};
use crate::array::{Matrix, Real, Tiles, Vector};
use crate::blas::Gram;
use crate::error::{CallSite, Error, Result};
use crate::kernels::Record;
use crate::kernels::merge::Program;
use crate::kernels::shared::{
    COUNT_PLACES, ColumnMoments, FAULT_COLUMN_PLACE, FAULT_ROW_PLACE, Moments, NO_EXPONENT, NewMoments, ROWS_PLACE,
};
use crate::runtime::{Event, Queue};
use crate::team::{Packed, Portable};

/// The count, means and centred cross-products of the columns of `[x | y]`, on the device.
///
/// They are held as pairs of the wide type `W`, with an exponent for each column, so merging loses nothing and no scale
/// overflows. cl_kernels/stats/moments.h has the layout.
pub(crate) struct State<W> {
    scatter: Matrix<W>,
    columns: Matrix<W>,
    counts: Vector<i64>,
    pub conversions: Conversions,
    /// Completes when the arrays are written.
    pub ready: Event,
}

/// What a merge does with moments that met a fault. The fault itself is always passed on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Faulty {
    /// Takes the rows that they do hold.
    Keep,
    Reject,
}

/// A state on the host. f64 holds either wide type exactly.
#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    scatter: Vec<f64>,
    columns: Vec<f64>,
    rows: u64,
}

impl Stored {
    pub fn has_width(&self, width: usize) -> bool {
        self.scatter.len() == width.saturating_mul(width).saturating_mul(2)
            && self.columns.len() == ColumnMoments::<f64>::LEN * (width + 1)
            && i64::try_from(self.rows).is_ok()
    }
}

impl<W: Real> State<W> {
    /// The moments of no rows.
    pub fn empty(queue: &Queue, width: usize) -> Result<Self> {
        let too_wide = || queue.site().shape(format!("{width} columns are too many"));
        let rows = width.checked_mul(2).ok_or_else(too_wide)?;
        Self::check_room(queue, width)?;
        let scatter = Matrix::zeros(queue, rows, width)?;
        let column = ColumnMoments { mean: [0.0; 2], exponent: f64::from(NO_EXPONENT), rounding: 0.0 };
        let mut columns = vec![column; width];
        columns.push(ColumnMoments { exponent: 0.0, ..column });
        Self::with_columns(queue, scatter, bytemuck::cast_vec(columns), 0)
    }

    /// Fails unless there is memory for the moments of `width` columns, and for the least that anything made of them
    /// takes.
    fn check_room(queue: &Queue, width: usize) -> Result<()> {
        /// The moments are two squares of `W`, and either a merge or a solve adds four.
        const SQUARES: usize = 6;
        let bytes = width.saturating_mul(width).saturating_mul(SQUARES * size_of::<W>());
        queue.check_room(bytes, || format!("{width} columns need at least that many"))
    }

    /// Merges the moments of `rows` into `state`, or starts it with them. There is at least one row, and it is number
    /// `first_row`.
    pub fn accumulate<T: Real>(
        queue: &Queue,
        state: &mut Option<Self>,
        rows: Rows<'_, T>,
        first_row: usize,
        method: impl Into<Method>,
        ready: &Event,
    ) -> Result<Event> {
        if state.is_none() {
            Self::check_room(queue, rows.x.ncols() + rows.y.ncols())?;
        }
        // Each slab waits for the last, so that they share one workspace.
        let mut ready = Event::join([ready].into_iter().chain(state.as_ref().map(|earlier| &earlier.ready)))?;
        let (Method { summation, audits }, mut done) = (method.into(), 0);
        while done < rows.len() {
            let (slab, taken) =
                Gram::with(queue, rows.range(done..rows.len())?.for_kernel()?, summation, &ready, |gram| {
                    let (taken, width) = (gram.batch.x.nrows(), rows.x.ncols() + rows.y.ncols());
                    let write = |moments: NewMoments<'_, W>| {
                        moments_of(queue, gram, (audits, first_row + done), moments, &ready)
                    };
                    Ok((Self::written_by(queue, (width, rows.conversions), &ready, write)?, taken))
                })?;
            let merged = match state {
                Some(earlier) => earlier.merge(queue, &slab, Faulty::Keep)?,
                None => slab,
            };
            (ready, done) = (state.insert(merged).ready.clone(), done + taken);
        }
        Ok(ready)
    }

    /// The moments of both sets of rows together.
    pub fn merge(&self, queue: &Queue, other: &Self, faulty: Faulty) -> Result<Self> {
        let (width, ready) = (self.width(), Event::join([&self.ready, &other.ready])?);
        let (tiles, groups) = Tiles::one_each((width, width), queue.group_size());
        Self::written_by(queue, (width, self.conversions.or(other.conversions)), &ready, |merged| {
            let merge = Program::<W>::new(queue, &[])?.merge(
                tiles,
                faulty == Faulty::Reject,
                self.view(),
                other.view(),
                merged,
            );
            merge.run(queue, groups, &[&ready])
        })
    }

    /// New moments, from work that comes after `ready`.
    fn written_by(
        queue: &Queue,
        (width, conversions): (usize, Conversions),
        ready: &Event,
        write: impl FnOnce(NewMoments<'_, W>) -> Result<Event>,
    ) -> Result<Self> {
        let mut scatter = Matrix::workspace(queue, 2 * width, width, &[ready])?;
        let mut columns = Matrix::workspace(queue, ColumnMoments::<W>::LEN, width + 1, &[ready])?;
        let mut counts = Vector::workspace(queue, COUNT_PLACES, &[ready])?;
        let ready = write(NewMoments {
            scatter: scatter.view_mut(),
            columns: columns.view_mut(),
            counts: counts.view_mut().as_col(),
        })?;
        Ok(Self { scatter, columns, counts, conversions, ready })
    }

    pub fn view(&self) -> Moments<'_, W> {
        Moments { scatter: self.scatter.view(), columns: self.columns.view(), counts: self.counts.view().as_col() }
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.scatter.ncols()
    }

    /// Waits, and gives the number of rows with weight. Fails if the moments met a bad value.
    pub fn checked_rows(&self, queue: &Queue, features: usize) -> Result<usize> {
        self.checked_rows_by(queue, features, |row| row)
    }

    /// The same, with `number` to give a row's place in the data.
    pub fn checked_rows_by(&self, queue: &Queue, features: usize, number: impl Fn(usize) -> usize) -> Result<usize> {
        let counts = self.counts.to_ndarray(queue, &[&self.ready])?;
        match usize::try_from(counts[FAULT_ROW_PLACE]) {
            Ok(row) => {
                Err(bad_value(number(row), counts[FAULT_COLUMN_PLACE] as usize, features, self.width(), queue.site()))
            }
            Err(_) => Ok(counts[ROWS_PLACE] as usize),
        }
    }

    /// The same moments with no fault on record, after a wait.
    pub fn without_fault(&self, queue: &Queue) -> Result<Self> {
        let counts = faultless(queue, self.counts.get(queue, ROWS_PLACE, &[&self.ready])?)?;
        Ok(Self { counts, ..self.share() })
    }

    pub fn share(&self) -> Self {
        let Self { scatter, columns, counts, conversions, ready } = self;
        let (scatter, columns, counts) = (scatter.share(), columns.share(), counts.share());
        Self { scatter, columns, counts, conversions: *conversions, ready: ready.clone() }
    }

    pub(super) fn store(&self, queue: &Queue, features: usize) -> Result<Stored> {
        let rows = self.checked_rows(queue, features)? as u64;
        let list = |a: &Matrix<W>| {
            Ok(a.t().to_ndarray(queue, &[&self.ready])?.iter().map(|&x| x.into_f64()).collect::<Vec<f64>>())
        };
        Ok(Stored { scatter: list(&self.scatter)?, columns: list(&self.columns)?, rows })
    }

    /// `stored` must have that `width`.
    pub(super) fn restore(queue: &Queue, stored: Stored, width: usize) -> Result<Self> {
        let scatter = Vector::from_ndarray(queue, &stored.scatter.into_iter().map(W::from_f64).collect::<Vec<W>>())?;
        let scatter = Matrix::from_buffer(scatter, 2 * width, width, ndarray::Order::ColumnMajor)?;
        Self::with_columns(queue, scatter, stored.columns, stored.rows as i64)
    }

    fn with_columns(queue: &Queue, scatter: Matrix<W>, columns: Vec<f64>, rows: i64) -> Result<Self> {
        let columns = Vector::from_ndarray(queue, &columns.into_iter().map(W::from_f64).collect::<Vec<W>>())?;
        let columns =
            Matrix::from_buffer(columns, ColumnMoments::<W>::LEN, scatter.ncols() + 1, ndarray::Order::ColumnMajor)?;
        let (counts, conversions) = (faultless(queue, rows)?, Conversions::default());
        Ok(Self { scatter, columns, counts, conversions, ready: Event::default() })
    }
}

impl<W: Real> Portable for State<W> {
    type Parcel = ([Packed; 3], Conversions);

    fn pack(&self, queue: &Queue) -> Result<Self::Parcel> {
        let Self { scatter, columns, counts, conversions, ready } = self;
        let (scatter, columns) = (Packed::new(queue, scatter, ready)?, Packed::new(queue, columns, ready)?);
        Ok(([scatter, columns, Packed::new(queue, counts, ready)?], *conversions))
    }

    fn unpack(queue: &Queue, ([scatter, columns, counts], conversions): Self::Parcel) -> Result<Self> {
        let (scatter, columns, counts) = (scatter.matrix(queue)?, columns.matrix(queue)?, counts.matrix(queue)?);
        Ok(Self { scatter, columns, counts: counts.into_buffer(), conversions, ready: Event::default() })
    }
}

/// The counts of `rows` rows with no fault.
fn faultless(queue: &Queue, rows: i64) -> Result<Vector<i64>> {
    Vector::from_ndarray(
        queue,
        &std::array::from_fn::<_, COUNT_PLACES, _>(|place| if place == ROWS_PLACE { rows } else { -1 }),
    )
}

/// The error for a bad value at `row` and `column` of `[X | y | weights]`, where X and y have `width` columns together.
fn bad_value(row: usize, column: usize, features: usize, width: usize, at: CallSite) -> Error {
    if column == width {
        return at.invalid(format!("the weight at row {row}, counted from 0, is negative, NaN or infinite"));
    }
    let (array, column) = if column < features { ("X", column) } else { ("y", column - features) };
    let message = format!(
        "{array} holds NaN or infinity at row {row}, column {column}, counted from 0; drop or fill such values"
    );
    Error::NonFinite { message, at }
}

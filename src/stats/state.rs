//! The moments of a set of rows, as the device holds them.

use serde::{Deserialize, Serialize};

use super::Rows;
use super::gram::{Gram, Round, Runs};
use crate::array::{Matrix, Real, Tiles, Vector};
use crate::error::{CallSite, Error, Result};
use crate::runtime::{Event, Launch, Queue, programs};
use crate::team::{Packed, Portable};

/// The count, means and centred cross-products of the columns of `[x | y]`, on the device.
///
/// They are held as pairs of the wide type `W`, with an exponent for each column, so merging loses nothing and no scale
/// overflows. cl_kernels/stats/moments.h has the layout.
pub(crate) struct State<W> {
    scatter: Matrix<W>,
    columns: Matrix<W>,
    counts: Vector<i64>,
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
            && self.columns.len() == 4 * (width + 1)
            && i64::try_from(self.rows).is_ok()
    }
}

impl<'a> Launch<'a> {
    /// Passes moments for a parameter declared `MOMENTS`.
    pub(crate) fn moments<W: Real>(self, moments: &'a State<W>) -> Self {
        self.read(&moments.scatter).read(&moments.columns).read(&moments.counts)
    }
}

impl<W: Real> State<W> {
    /// The moments of no rows.
    pub fn empty(queue: &Queue, width: usize) -> Result<Self> {
        /// As `NO_EXPONENT` in moments.h, for either type.
        const NO_EXPONENT: f64 = -4096.0;

        let too_wide = || queue.site().shape(format!("{width} columns are too many"));
        let scatter = Matrix::zeros(queue, width.checked_mul(2).ok_or_else(too_wide)?, width)?;
        Self::with_columns(queue, scatter, (0..=width).flat_map(|_| [0.0, 0.0, NO_EXPONENT, 0.0]).collect(), 0)
    }

    /// Merges the moments of `rows` into `state`, or starts it with them. There is at least one row, and it is number
    /// `first_row`.
    pub fn accumulate<T: Real>(
        queue: &Queue,
        state: &mut Option<Self>,
        rows: Rows<'_, T>,
        first_row: usize,
        runs: Runs,
        ready: &Event,
    ) -> Result<Event> {
        // Each slab waits for the last, so that they share one workspace.
        let mut ready = Event::join([ready].into_iter().chain(state.as_ref().map(|earlier| &earlier.ready)))?;
        let mut done = 0;
        while done < rows.len() {
            let rest = rows.range(done..rows.len())?;
            let (slab, taken) = queue.or_portable("the Gram matrix", |variant, _| {
                let mut gram = Gram::<T, W>::plan(queue, variant, runs, rest, &ready)?;
                Ok((Self::of_slab(queue, &mut gram, rest, first_row + done, ready.clone())?, gram.x.nrows()))
            })?;
            let merged = match state {
                Some(earlier) => earlier.merge(queue, &slab, Faulty::Keep)?,
                None => slab,
            };
            (ready, done) = (state.insert(merged).ready.clone(), done + taken);
        }
        Ok(ready)
    }

    /// Frames the columns, sums their products, and centres the sums. If a sum has left the range, the device changes
    /// that column's frame and sums again; otherwise the second round's kernels return at once.
    fn of_slab<T: Real>(
        queue: &Queue,
        gram: &mut Gram<'_, T, W>,
        rows: Rows<'_, T>,
        first_row: usize,
        mut ready: Event,
    ) -> Result<Self> {
        let (x, width) = (gram.x, gram.x.ncols() + gram.y.ncols());
        let mut frame = Matrix::<W>::workspace(queue, width, 2, &[&ready])?;
        let mut totals = Matrix::<W>::workspace(queue, 2 * (width + 1), width + 1, &[&ready])?;
        let (mut flags, mut bad_rows) =
            (Vector::<i32>::workspace(queue, 4, &[&ready])?, Vector::<i64>::workspace(queue, width, &[&ready])?);

        let weight_groups = gram.roots.len().div_ceil(4096);
        if let Some(weights) = rows.weights {
            ready = gram.kernel(queue, "take_roots")?.read(&weights).write(&mut gram.roots).run(
                queue,
                weight_groups,
                &[&ready],
            )?;
        }
        let surveyed = gram.pass_to(gram.kernel(queue, "survey")?).write(&mut frame).write(&mut flags).run(
            queue,
            width,
            &[&ready],
        )?;
        let framed = gram.kernel(queue, "check_roots")?.read(&gram.roots).write(&mut flags).run(
            queue,
            weight_groups,
            &[&surveyed],
        )?;
        let summed = gram.sum(queue, Round { again: false, frame: &frame, flags: &flags }, &mut totals, &framed)?;
        let audit = gram.pass_to(gram.kernel(queue, "audit")?.value(gram.smallest_safe_sum())).read(&totals);
        let audited = audit.write(&mut frame).write(&mut flags).write(&mut bad_rows).run(queue, width, &[&summed])?;
        let settled = gram.sum(queue, Round { again: true, frame: &frame, flags: &flags }, &mut totals, &audited)?;

        let (drift, measured) = gram.measure_drift(queue, &frame, &settled)?;

        Self::written_by(queue, width, &measured, |tiles| {
            let centre =
                gram.kernel(queue, "centre")?.bytes(tiles).value(gram.rounding()).index(first_row).index(x.nrows());
            Ok(centre.read(&totals).read(&frame).read(&flags).read(&bad_rows).read(&drift))
        })
    }

    /// The moments of both sets of rows together.
    pub fn merge(&self, queue: &Queue, other: &Self, faulty: Faulty) -> Result<Self> {
        Self::written_by(queue, self.width(), &Event::join([&self.ready, &other.ready])?, |tiles| {
            let bits = 8 * size_of::<W>();
            let merge = queue.kernel_with::<W>(
                programs::STATS,
                "merge",
                &[("DATA_BITS", bits), ("RUN_BITS", bits), ("WIDE_BITS", bits)],
            )?;
            Ok(merge.bytes(tiles).flag(faulty == Faulty::Reject).moments(self).moments(other))
        })
    }

    /// New moments from a kernel that visits every pair of columns, and lacks only its last argument.
    fn written_by<'a>(
        queue: &Queue,
        width: usize,
        ready: &Event,
        kernel: impl FnOnce(Tiles) -> Result<Launch<'a>>,
    ) -> Result<Self> {
        let mut scatter = Matrix::workspace(queue, 2 * width, width, &[ready])?;
        let (mut columns, mut counts) =
            (Matrix::workspace(queue, 4, width + 1, &[ready])?, Vector::workspace(queue, 3, &[ready])?);
        let (tiles, count) = Tiles::one_each((width, width), queue.group_size());
        let ready =
            kernel(tiles)?.write(&mut scatter).write(&mut columns).write(&mut counts).run(queue, count, &[ready])?;
        Ok(Self { scatter, columns, counts, ready })
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.scatter.ncols()
    }

    /// Waits, and gives the number of rows with weight. Fails if the moments met a bad value.
    pub fn checked_rows(&self, queue: &Queue, features: usize) -> Result<usize> {
        let counts = self.counts.to_ndarray(queue, &[&self.ready])?;
        match usize::try_from(counts[1]) {
            Ok(row) => Err(bad_value(row, counts[2] as usize, features, self.width(), queue.site())),
            Err(_) => Ok(counts[0] as usize),
        }
    }

    /// The same moments with no fault on record, after a wait.
    pub fn without_fault(&self, queue: &Queue) -> Result<Self> {
        let counts = Vector::from_ndarray(queue, &[self.counts.get(queue, 0, &[&self.ready])?, -1, -1])?;
        Ok(Self { scatter: self.scatter.share(), columns: self.columns.share(), counts, ready: self.ready.clone() })
    }

    pub(super) fn store(&self, queue: &Queue, features: usize) -> Result<Stored> {
        let rows = self.checked_rows(queue, features)? as u64;
        let list = |a: &Matrix<W>| {
            Ok(a.t().to_ndarray(queue, &[&self.ready])?.iter().map(|&x| x.into_f64()).collect::<Vec<f64>>())
        };
        let (scatter, mut columns) = (list(&self.scatter)?, list(&self.columns)?);
        // The weight's column has two entries that no kernel writes.
        columns[4 * self.width() + 2..].fill(0.0);
        Ok(Stored { scatter, columns, rows })
    }

    /// `stored` must have that `width`.
    pub(super) fn restore(queue: &Queue, stored: Stored, width: usize) -> Result<Self> {
        let scatter = Vector::from_ndarray(queue, &stored.scatter.into_iter().map(W::from_f64).collect::<Vec<W>>())?;
        let scatter = Matrix::from_buffer(scatter, 2 * width, width, ndarray::Order::ColumnMajor)?;
        Self::with_columns(queue, scatter, stored.columns, stored.rows as i64)
    }

    fn with_columns(queue: &Queue, scatter: Matrix<W>, columns: Vec<f64>, rows: i64) -> Result<Self> {
        let columns = Vector::from_ndarray(queue, &columns.into_iter().map(W::from_f64).collect::<Vec<W>>())?;
        let columns = Matrix::from_buffer(columns, 4, scatter.ncols() + 1, ndarray::Order::ColumnMajor)?;
        Ok(Self { scatter, columns, counts: Vector::from_ndarray(queue, &[rows, -1, -1])?, ready: Event::default() })
    }
}

impl<W: Real> Portable for State<W> {
    type Parcel = [Packed; 3];

    fn pack(&self, queue: &Queue) -> Result<[Packed; 3]> {
        let Self { scatter, columns, counts, ready } = self;
        Ok([
            Packed::new(queue, scatter, ready)?,
            Packed::new(queue, columns, ready)?,
            Packed::new(queue, counts, ready)?,
        ])
    }

    fn unpack(queue: &Queue, [scatter, columns, counts]: [Packed; 3]) -> Result<Self> {
        let (scatter, columns, counts) = (scatter.matrix(queue)?, columns.matrix(queue)?, counts.matrix(queue)?);
        Ok(Self { scatter, columns, counts: counts.into_buffer(), ready: Event::default() })
    }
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

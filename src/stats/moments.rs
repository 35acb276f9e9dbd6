//! The mergeable summary of a set of rows.

use super::gram::{Gram, Runs};
use crate::array::{MatRef, Matrix, Real, Tiles, Vector};
use crate::error::Result;
use crate::runtime::{Event, Launch, Queue, programs};

/// The count, means and centred cross-products of the columns of `[x | y]`, on the device.
///
/// They are held as pairs of the wide type `W`, with an exponent for each column, so merging loses nothing and no scale
/// overflows. cl_kernels/stats/moments.h has the layout.
pub(crate) struct Moments<W> {
    scatter: Matrix<W>,
    columns: Matrix<W>,
    counts: Vector<i64>,
    /// Completes when the arrays are written.
    pub ready: Event,
}

impl<'a> Launch<'a> {
    /// Passes moments for a parameter declared `MOMENTS`.
    pub(crate) fn moments<W: Real>(self, moments: &'a Moments<W>) -> Self {
        self.read(&moments.scatter).read(&moments.columns).read(&moments.counts)
    }
}

impl<W: Real> Moments<W> {
    /// The moments of `[x | y]`, merged into `earlier` if given. The batch has rows, the first of them number `first_row`.
    pub fn accumulate<T: Real>(
        queue: &Queue,
        mut earlier: Option<Self>,
        (x, y): (MatRef<'_, T>, MatRef<'_, T>),
        first_row: usize,
        runs: Runs,
        deps: &[&Event],
    ) -> Result<Self> {
        let ready = queue.admit(&[x.access(), y.access()], &[], deps)?;
        let mut done = 0;
        loop {
            // Each slab waits for the last, so that they share one workspace.
            let ready = Event::join([&ready].into_iter().chain(earlier.as_ref().map(|earlier| &earlier.ready)))?;
            let gram = Gram::<T, W>::plan(queue, runs, x.block(done.., ..)?, y.block(done.., ..)?)?;
            let slab = Self::of_slab(queue, &gram, first_row + done, &ready)?;
            let merged = match earlier {
                Some(earlier) => earlier.merge(queue, &slab)?,
                None => slab,
            };
            done += gram.x.nrows();
            if done == x.nrows() {
                return Ok(merged);
            }
            earlier = Some(merged);
        }
    }

    /// Frames the columns, sums their products, and centres the sums. If a sum has left the range, the device changes that
    /// column's frame and sums again; otherwise the second round's kernels return at once.
    fn of_slab<T: Real>(queue: &Queue, gram: &Gram<'_, T, W>, first_row: usize, ready: &Event) -> Result<Self> {
        let Gram { x, y, .. } = gram;
        let width = x.ncols() + y.ncols();
        let mut frame = Matrix::<W>::workspace(queue, width, 2, &[ready])?;
        let mut totals = Matrix::<W>::workspace(queue, 2 * (width + 1), width + 1, &[ready])?;
        let (mut flags, mut bad_rows) =
            (Vector::<i32>::workspace(queue, 2, &[ready])?, Vector::<i64>::workspace(queue, width, &[ready])?);

        let survey = gram.kernel(queue, "survey")?.read(x).read(y).write(&mut frame).write(&mut flags);
        let framed = survey.run(queue, width, &[ready])?;
        let summed = gram.sum(queue, false, &frame, &flags, &mut totals, &framed)?;
        let audit = gram.kernel(queue, "audit")?.value(gram.smallest_safe_sum()).read(x).read(y).read(&totals);
        let audited = audit.write(&mut frame).write(&mut flags).write(&mut bad_rows).run(queue, width, &[&summed])?;
        let settled = gram.sum(queue, true, &frame, &flags, &mut totals, &audited)?;

        Self::written_by(queue, width, &settled, |tiles| {
            let centre =
                gram.kernel(queue, "centre")?.bytes(tiles).value(gram.rounding()).index(first_row).index(x.nrows());
            Ok(centre.read(&totals).read(&frame).read(&flags).read(&bad_rows))
        })
    }

    /// The moments of both sets of rows together.
    pub fn merge(&self, queue: &Queue, other: &Self) -> Result<Self> {
        Self::written_by(queue, self.width(), &Event::join([&self.ready, &other.ready])?, |tiles| {
            let bits = 8 * size_of::<W>();
            let merge = queue.kernel_with::<W>(
                programs::STATS,
                "merge",
                &[("DATA_BITS", bits), ("RUN_BITS", bits), ("WIDE_BITS", bits)],
            )?;
            Ok(merge.bytes(tiles).moments(self).moments(other))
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

    /// Waits, and gives the row and column of a NaN or infinity if one was met. The rows around it were left out.
    pub fn fault(&self, queue: &Queue) -> Result<Option<(usize, usize)>> {
        let counts = self.counts.to_ndarray(queue, &[&self.ready])?;
        Ok(usize::try_from(counts[1]).ok().map(|row| (row, counts[2] as usize)))
    }
}

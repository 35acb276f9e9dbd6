//! Residuals, and the pass that sums their products with the features, both in double-double.

use ndarray::Order;

use crate::array::{MatRef, Matrix, Real, Tiles};
use crate::error::Result;
use crate::runtime::{Event, Launch, Queue, programs};
use crate::stats::{Rows, Task};
use crate::team::{Packed, Portable};

/// Rows that one work-item sums, as in cl_kernels/models/regression/residuals.cl.
const SEGMENT: usize = 256;
/// What a pass may hold for the rows in hand.
pub(super) const PART_BYTES: usize = 32 << 20;

/// Starts a launch of a kernel that reads data of type `T`.
pub(super) fn kernel<T: Real, W: Real>(queue: &Queue, name: &'static str) -> Result<Launch<'static>> {
    queue.kernel_with::<W>(
        programs::REFINE,
        name,
        &[("DATA_BITS", 8 * size_of::<T>()), ("WIDE_BITS", 8 * size_of::<W>())],
    )
}

/// `y − intercept − x·slopes` in the units of the moments, as a high and a low part. If `y` has no columns it
/// counts as zero, and there is no low part. `terms` lists the slopes that count, or is empty if all do.
pub(super) fn residuals<T: Real, W: Real>(
    queue: &Queue,
    columns: &Matrix<W>,
    (x, y): (MatRef<'_, T>, MatRef<'_, T>),
    (slopes, terms): (&Matrix<W>, &Matrix<i32>),
    ready: &Event,
) -> Result<([Matrix<W>; 2], Event)> {
    let matrix = |cols| Matrix::workspace(queue, x.nrows(), cols, &[ready]);
    let (mut high, mut low) = (matrix(slopes.ncols())?, matrix(y.ncols())?);
    let (tiles, count) = Tiles::one_each(high.shape(), queue.group_size());
    let take = kernel::<T, W>(queue, "take_residuals")?.bytes(tiles).read(&x).read(&y).read(columns).read(slopes);
    let taken = take.read(terms).write(&mut high).write(&mut low).run(queue, count, &[ready])?;
    Ok(([high, low], taken))
}

/// The pass that finds the gradient at `slopes`. `columns` is the equations' table.
pub(super) struct Gradient<W> {
    pub columns: Matrix<W>,
    pub slopes: Matrix<W>,
    pub ready: Event,
}

/// A gradient: for each target, a pair for each feature and two more.
pub(super) struct Pairs<W> {
    pub pairs: Matrix<W>,
    pub ready: Event,
}

impl<W: Real> Gradient<W> {
    /// The pairs for each target, and the targets.
    fn shape(&self) -> (usize, usize) {
        (self.columns.nrows() - self.slopes.ncols() + 2, self.slopes.ncols())
    }
}

impl<T: Real, W: Real> Task<T> for Gradient<W> {
    const NAME: &'static str = "a gradient";
    type Sum = Pairs<W>;

    fn most_rows(&self) -> usize {
        let (pairs, targets) = self.shape();
        (PART_BYTES / (2 * size_of::<W>() * (targets + (pairs * targets).div_ceil(SEGMENT)))).max(SEGMENT)
    }

    fn add(
        &self,
        queue: &Queue,
        sum: &mut Option<Pairs<W>>,
        _: usize,
        rows: Rows<'_, T>,
        ready: &Event,
    ) -> Result<Event> {
        let ready = Event::join([ready, sum.as_ref().map_or(&self.ready, |sum| &sum.ready)])?;
        let ((pairs, targets), segments) = (self.shape(), rows.len().div_ceil(SEGMENT));
        let (all_terms, weights) = (Matrix::workspace(queue, 0, 0, &[&ready])?, rows.weights_or_none()?);
        let ([high, low], taken) =
            residuals(queue, &self.columns, (rows.x, rows.y), (&self.slopes, &all_terms), &ready)?;

        let mut parts = Matrix::<W>::workspace(queue, 2 * pairs * targets, segments, &[&ready])?;
        let multiply = kernel::<T, W>(queue, "gradient_parts")?.read(&rows.x).read(&weights).read(&self.columns);
        let multiply = multiply.read(&high).read(&low).write(&mut parts);
        let multiplied = multiply.run_items(queue, pairs * targets * segments, &[&taken])?;

        let is_first = sum.is_none();
        let gradient =
            sum.take().map_or_else(|| Matrix::workspace(queue, 2 * pairs, targets, &[&ready]), |sum| Ok(sum.pairs))?;
        Ok(sum.insert(Pairs::adding::<T>(queue, gradient, is_first, &parts, &multiplied)?).ready.clone())
    }

    fn merge(queue: &Queue, sum: Pairs<W>, other: &Pairs<W>) -> Result<Pairs<W>> {
        let parts = other.pairs.share().into_buffer();
        let (length, ready) = (parts.len(), Event::join([&sum.ready, &other.ready])?);
        Pairs::adding::<T>(queue, sum.pairs, false, &Matrix::from_buffer(parts, length, 1, Order::ColumnMajor)?, &ready)
    }
}

impl<W: Real> Pairs<W> {
    /// Adds the columns of `parts` to `pairs`, or if it `is_first` replaces them.
    fn adding<T: Real>(
        queue: &Queue,
        mut pairs: Matrix<W>,
        is_first: bool,
        parts: &Matrix<W>,
        ready: &Event,
    ) -> Result<Self> {
        let add = kernel::<T, W>(queue, "add_gradient")?.flag(is_first).read(parts).write(&mut pairs);
        let ready = add.run(queue, parts.nrows() / 2, &[ready])?;
        Ok(Self { pairs, ready })
    }
}

impl<W: Real> Portable for Gradient<W> {
    type Parcel = [Packed; 2];

    fn pack(&self, queue: &Queue) -> Result<[Packed; 2]> {
        Ok([Packed::new(queue, &self.columns, &self.ready)?, Packed::new(queue, &self.slopes, &self.ready)?])
    }

    fn unpack(queue: &Queue, [columns, slopes]: [Packed; 2]) -> Result<Self> {
        Ok(Self { columns: columns.matrix(queue)?, slopes: slopes.matrix(queue)?, ready: Event::default() })
    }
}

impl<W: Real> Portable for Pairs<W> {
    type Parcel = Packed;

    fn pack(&self, queue: &Queue) -> Result<Packed> {
        Packed::new(queue, &self.pairs, &self.ready)
    }

    fn unpack(queue: &Queue, pairs: Packed) -> Result<Self> {
        Ok(Self { pairs: pairs.matrix(queue)?, ready: Event::default() })
    }
}

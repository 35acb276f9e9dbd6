//! The binned data, and the pass that writes it.

use std::fmt;

use ndarray::{Array2, s};

use super::cuts::Cuts;
use super::shares::shares;
use super::survey::{Census, Rules};
use crate::array::{MatRef, Matrix, Real, VecRef, Vector, host_array};
use crate::error::Result;
use crate::kernels::binning::Program;
use crate::kernels::shared::Packing;
use crate::ops::{copy, fill};
use crate::runtime::{Event, Queue};
use crate::stats::{Reader, Rows};

/// Each value's bin, bit-packed on the device, with the rows' labels and weights: what a histogram tree learner reads.
/// It comes from [`Binning`](super::Binning) or [`Cuts`], and never changes.
///
/// The page is ELLPACK. Every row has [`stride`](Self::stride) entries of [`bits`](Self::bits) bits, and entry e of the
/// page starts at bit e·bits, counted from the low end of each word. If some row has every feature, the page [is
/// dense](Self::is_dense), and a row's entry j is feature j's own bin. Otherwise a row lists the bins of the values
/// that it has, numbered as in [`Cuts::offsets`]. Other places hold [`absent`](Self::absent).
pub struct BinnedMatrix<T> {
    cuts: Cuts<T>,
    pub(super) offsets: Vector<i32>,
    pub(super) packing: Packing,
    pub(super) page: Vector<u32>,
    values: usize,
    labels: Matrix<T>,
    weights: Option<Vector<T>>,
}

impl<T: Real> BinnedMatrix<T> {
    /// The second pass over `data`, which must agree with the `first`.
    pub(super) fn pack(queue: &Queue, cuts: Cuts<T>, first: &Census, mut data: Reader<'_, T>) -> Result<Self> {
        let (rules, bounds) = (cuts.rules(queue)?, Vector::from_ndarray(queue, cuts.values())?);
        let (mut matrix, mut done) = Self::blank(queue, cuts, first, data.widths.map_or(0, |(_, targets)| targets))?;
        let changed = |index: usize, how: String| {
            queue.site().invalid(format!("batch {index} {how}; the source must repeat itself after a reset"))
        };

        let mut second = Census::default();
        data.for_each_batch(queue, |index, batch_row, batch| {
            let before = *first.batches.get(index).ok_or_else(|| changed(index, "was not in the first pass".into()))?;
            if batch.len() != before.rows {
                return Err(changed(index, format!("had {} rows and now has {}", before.rows, batch.len())));
            }
            let written = second.add(queue, &rules, index, batch, usize::MAX, |part_row, rows, ready| {
                let (first_row, ready) = (batch_row + part_row, Event::join([ready, &done])?);
                let (share, groups) = shares(rows.len(), 1 << 20);
                let (Self { packing, offsets, page, .. }, Rules { missing, limits }) = (&mut matrix, &rules);
                let program = Program::new(queue, &[])?;
                let pack = program.pack(share, *packing, first_row, *missing, limits, offsets, &bounds, &rows.x, page);
                let packed = pack.run(queue, groups, &[&ready])?;
                done = matrix.keep_labels(queue, first_row, rows, packed)?;
                Ok(done.clone())
            })?;
            if second.batches[index] != before || (second.is_weighted && !first.is_weighted) {
                return Err(changed(index, "has other missing values or weights than it had".into()));
            }
            Ok(written)
        })?;
        if second.batches.len() < first.batches.len() {
            return Err(changed(second.batches.len(), "is missing from the second pass".into()));
        }
        done.wait().map(|()| matrix)
    }

    fn blank(queue: &Queue, cuts: Cuts<T>, census: &Census, targets: usize) -> Result<(Self, Event)> {
        let counts = census.total();
        let packing = Packing::new(counts, &cuts.bin_counts().collect::<Vec<_>>());
        let offsets: Vec<i32> = cuts.offsets().iter().map(|&offset| offset as i32).collect();
        let mut weights = census.is_weighted.then(|| Vector::workspace(queue, counts.rows, &[])).transpose()?;
        let filled = weights.as_mut().map_or(Ok(Event::default()), |weights| fill(queue, weights, T::ONE, &[]))?;
        let (mut page, labels) =
            (Vector::workspace(queue, packing.words(counts.rows), &[])?, Matrix::zeros(queue, counts.rows, targets)?);
        // A kernel clears it, since Oclgrind would not count the driver's fill as a write.
        let filled = fill(queue, &mut page, 0, &[&filled])?;
        let offsets = Vector::from_ndarray(queue, &offsets)?;
        Ok((Self { cuts, offsets, packing, page, values: counts.values, labels, weights }, filled))
    }

    fn keep_labels(&mut self, queue: &Queue, first_row: usize, rows: Rows<'_, T>, mut done: Event) -> Result<Event> {
        let range = first_row..first_row + rows.len();
        if rows.y.ncols() > 0 {
            done = copy(queue, rows.y, self.labels.view_mut().block(range.clone(), ..)?, &[&done])?;
        }
        match (rows.weights, &mut self.weights) {
            (Some(from), Some(to)) => copy(queue, from, to.view_mut().slice(range)?, &[&done]),
            _ => Ok(done),
        }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.labels.nrows()
    }

    /// The number of features.
    pub fn features(&self) -> usize {
        self.cuts.features()
    }

    /// How many values are not missing.
    pub fn present_values(&self) -> usize {
        self.values
    }

    /// The bounds of the bins, which can bin other data.
    pub fn cuts(&self) -> &Cuts<T> {
        &self.cuts
    }

    /// The batches' targets. It has no columns if they had none.
    pub fn labels(&self) -> MatRef<'_, T> {
        self.labels.view()
    }

    /// The rows' weights, if any batch had them. Those of other batches are 1.
    pub fn weights(&self) -> Option<VecRef<'_, T>> {
        self.weights.as_ref().map(Vector::view)
    }

    /// The packed entries, and one spare word, for kernels of your own.
    pub fn page(&self) -> VecRef<'_, u32> {
        self.page.view()
    }

    /// The entries in each row: as many as the longest has values.
    pub fn stride(&self) -> usize {
        self.packing.stride as usize
    }

    /// The bits in each entry: the fewest that will do.
    pub fn bits(&self) -> usize {
        self.packing.bits as usize
    }

    /// Whether each row has an entry for each feature, which holds that feature's own bin.
    pub fn is_dense(&self) -> bool {
        self.packing.is_positional.into()
    }

    /// The entry that stands for no value, if the page has any such.
    pub fn absent(&self) -> Option<u32> {
        Some(self.packing.absent).filter(|&absent| absent != u32::MAX)
    }

    /// Downloads each value's bin within its feature, or −1 where it is missing.
    #[track_caller]
    pub fn bins(&self, queue: &Queue) -> Result<Array2<i32>> {
        const PART_BYTES: usize = 32 << 20;

        let (queue, features) = (&queue.call("bins"), self.features());
        let (mut bins, step) = (host_array(self.rows(), features, queue.site())?, (PART_BYTES / 4 / features).max(1));
        for first in (0..self.rows()).step_by(step) {
            let rows = step.min(self.rows() - first);
            let (mut part, (share, groups)) =
                (Matrix::<i32>::workspace(queue, features, rows, &[])?, shares(rows, step));
            let (program, mut by_rows) = (Program::<T>::new(queue, &[])?, part.view_mut().t());
            let unpack = program.unpack(share, self.packing, first, &self.offsets, &self.page, &mut by_rows);
            let unpacked = unpack.run(queue, groups, &[])?;
            bins.slice_mut(s![first..first + rows, ..]).assign(&part.t().to_ndarray(queue, &[&unpacked])?);
        }
        Ok(bins)
    }
}

impl<T: Real> fmt::Debug for BinnedMatrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rows, features, stride, bits) = (self.rows(), self.features(), self.stride(), self.bits());
        write!(f, "BinnedMatrix({rows}×{features}, {stride} entries of {bits} bits in each row)")
    }
}

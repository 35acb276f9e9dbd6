//! A weighted, mergeable quantile sketch of each feature. cl_kernels/binning/summary.h has the invariant.
//!
//! Each part of the rows is sorted and summarised exactly, and then merged in and thinned. The gaps are bounded as a
//! share of all of the weight so far, and a cut is within half a gap, so no order or batching can break the bound. An
//! unkind one can only make the sketch longer.

use ndarray::Array2;

use super::kernel;
use super::sort::Run;
use crate::array::{MatRef, Matrix, Real};
use crate::error::Result;
use crate::runtime::{Event, Launch, Queue};
use crate::stats::Rows;
use crate::team::{Packed, Portable};

/// The largest gaps, as shares of one bin's weight. A part's are half of the sketch's, which leaves room to thin.
const PART_GAP: f64 = 1.0 / 16.0;
const SKETCH_GAP: f64 = 1.0 / 8.0;
/// Two sketches have no such room, so each merge of them allows a little more, towards this. Half of it is under the
/// quarter of a bin that is promised.
const FINAL_GAP: f64 = 0.4;

/// The values that are sorted together.
const RUN_BYTES: usize = 64 << 20;
const MOST_RUN_ROWS: usize = 1 << 20;

pub(super) struct Sketch<T> {
    pub max_bin: usize,
    missing: T,
    gap: f64,
    /// A block of the features at a time, which bounds the workspace. None until there are rows.
    blocks: Vec<Block<T>>,
}

/// As `SKETCH` in cl_kernels/binning/summary.h.
struct Block<T> {
    values: Matrix<T>,
    ranks: Matrix<T>,
    states: Matrix<i32>,
    ready: Event,
}

impl<T: Real> Sketch<T> {
    pub fn new(max_bin: usize, missing: T) -> Self {
        Self { max_bin, missing, gap: SKETCH_GAP, blocks: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    fn block_width(&self) -> usize {
        (32_768 / self.max_bin).clamp(1, 128)
    }

    /// The most rows to add at a time.
    pub fn most_rows(&self, features: usize) -> usize {
        (RUN_BYTES / (features.min(self.block_width()) * size_of::<T>())).min(MOST_RUN_ROWS)
    }

    /// Adds valid rows. The device has finished with them on return.
    pub fn add(&mut self, queue: &Queue, rows: Rows<'_, T>, ready: &Event) -> Result<Event> {
        let (features, width, weights) = (rows.x.ncols(), self.block_width(), rows.weights_or_none()?);
        for (index, first) in (0..features).step_by(width).enumerate() {
            let part =
                self.summarise(queue, (rows.x.block(.., first..features.min(first + width))?, weights), ready)?;
            match self.blocks.get(index) {
                Some(earlier) => self.blocks[index] = self.combine(queue, earlier, &part)?,
                None => self.blocks.push(part.trimmed(queue)?),
            }
        }
        Ok(ready.clone())
    }

    /// The sketch of both sets of rows, which have the same features.
    pub fn merge(mut self, queue: &Queue, other: Self) -> Result<Self> {
        if self.is_empty() || other.is_empty() {
            return Ok(if self.is_empty() { other } else { self });
        }
        self.gap = 0.75 * self.gap.max(other.gap) + 0.25 * FINAL_GAP;
        let blocks = self.blocks.iter().zip(&other.blocks).map(|(own, theirs)| self.combine(queue, own, theirs));
        Ok(Self { blocks: blocks.collect::<Result<_>>()?, ..self })
    }

    /// Waits, and gives a table for each block of features, as `read_cuts` in cl_kernels/binning/cuts.cl writes it.
    pub fn read_cuts(&self, queue: &Queue) -> Result<Vec<Array2<T>>> {
        let read = |block: &Block<T>| {
            let mut table = Matrix::workspace(queue, self.max_bin + 2, block.features(), &[&block.ready])?;
            let read = kernel::<T>(queue, "read_cuts")?.block(block).write(&mut table);
            let done = read.run(queue, block.features(), &[&block.ready])?;
            table.to_ndarray(queue, &[&done])
        };
        self.blocks.iter().map(read).collect()
    }

    fn summarise(
        &self,
        queue: &Queue,
        (x, weights): (MatRef<'_, T>, MatRef<'_, T>),
        ready: &Event,
    ) -> Result<Block<T>> {
        let (mut run, mut sorted) = Run::sorted(queue, (x, weights), self.missing, ready)?;
        if weights.nrows() > 0 {
            sorted = kernel::<T>(queue, "total_loads")?.write(&mut run.loads).run(queue, x.ncols(), &[&sorted])?;
        }
        // Each step passes more than a gap's weight, less its rounding, and each work-item starts with one of its own.
        let room = (1.5 * self.max_bin as f64 / PART_GAP) as usize + queue.group_size() + 2;
        let summarise = self.thinning(queue, "summarise", PART_GAP)?.read(&run.values).read(&run.loads);
        Block::written_by(queue, summarise, (room.min(x.nrows()), x.ncols()), x.ncols(), &sorted)
    }

    fn combine(&self, queue: &Queue, a: &Block<T>, b: &Block<T>) -> Result<Block<T>> {
        let (shape, ready) = ((a.values.nrows() + b.values.nrows(), a.features()), Event::join([&a.ready, &b.ready])?);
        let groups = shape.0.div_ceil(1024).max(1);
        let merge = kernel::<T>(queue, "merge_sketches")?.value(groups as i32).block(a).block(b);
        let merged = Block::<T>::written_by(queue, merge, shape, groups * shape.1, &ready)?;
        let thin = self.thinning(queue, "thin_sketch", self.gap)?.block(&merged);
        Block::written_by(queue, thin, shape, shape.1, &merged.ready)?.trimmed(queue)
    }

    fn thinning(&self, queue: &Queue, name: &'static str, gap: f64) -> Result<Launch<'static>> {
        Ok(kernel::<T>(queue, name)?.value(self.max_bin as i32).value(T::from_f64(gap / self.max_bin as f64)))
    }
}

impl<'a> Launch<'a> {
    fn block<T: Real>(self, block: &'a Block<T>) -> Self {
        self.read(&block.values).read(&block.ranks).read(&block.states)
    }
}

impl<T: Real> Block<T> {
    fn features(&self) -> usize {
        self.states.ncols()
    }

    /// A new block with `room` for each feature, from a kernel that lacks only its last argument.
    fn written_by(
        queue: &Queue,
        kernel: Launch<'_>,
        (room, features): (usize, usize),
        groups: usize,
        ready: &Event,
    ) -> Result<Self> {
        let matrix = |rows| Matrix::<T>::workspace(queue, rows, features, &[ready]);
        let (mut values, mut ranks) = (matrix(room)?, matrix(4 * room)?);
        let mut states = Matrix::workspace(queue, 2, features, &[ready])?;
        let ready = kernel.write(&mut values).write(&mut ranks).write(&mut states).run(queue, groups, &[ready])?;
        Ok(Self { values, ranks, states, ready })
    }

    /// Waits, and gives up the room that no feature needs. What is left is rounded, so that the pool sees few sizes.
    fn trimmed(self, queue: &Queue) -> Result<Self> {
        let longest = self.states.to_ndarray(queue, &[&self.ready])?.row(0).fold(1, |most, &length| length.max(most));
        let room = (longest as usize).next_multiple_of(512).min(self.values.nrows());
        let copy = kernel::<T>(queue, "copy_sketch")?.block(&self);
        Self::written_by(queue, copy, (room, self.features()), self.features(), &self.ready)
    }
}

impl<T: Real> Portable for Sketch<T> {
    type Parcel = (usize, f64, f64, Vec<[Packed; 3]>);

    fn pack(&self, queue: &Queue) -> Result<Self::Parcel> {
        let pack = |Block { values, ranks, states, ready }: &Block<T>| {
            Ok([
                Packed::new(queue, values, ready)?,
                Packed::new(queue, ranks, ready)?,
                Packed::new(queue, states, ready)?,
            ])
        };
        Ok((self.max_bin, self.missing.into_f64(), self.gap, self.blocks.iter().map(pack).collect::<Result<_>>()?))
    }

    fn unpack(queue: &Queue, (max_bin, missing, gap, blocks): Self::Parcel) -> Result<Self> {
        let unpack = |[values, ranks, states]: [Packed; 3]| {
            let (values, ranks, states) = (values.matrix(queue)?, ranks.matrix(queue)?, states.matrix(queue)?);
            Ok(Block { values, ranks, states, ready: Event::default() })
        };
        let blocks = blocks.into_iter().map(unpack).collect::<Result<_>>()?;
        Ok(Self { max_bin, missing: T::from_f64(missing), gap, blocks })
    }
}

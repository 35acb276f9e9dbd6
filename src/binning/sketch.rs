//! A weighted, mergeable quantile sketch of each feature. cl_kernels/binning/summary.h has the invariant.
//!
//! Each part of the rows is sorted and summarised exactly, and then merged in and thinned. The gaps are bounded as a
//! share of all of the weight so far, and a cut is within half a gap, so no order or batching can break the bound. An
//! unkind one can only make the sketch longer.

use ndarray::Axis;

use super::sort::Run;
use crate::array::{MatRef, Matrix, Real};
use crate::error::Result;
use crate::kernels::Record;
use crate::kernels::binning::Program;
use crate::kernels::shared::{self, Extent, SketchMut};
use crate::runtime::{Event, Queue};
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
    max_bin: usize,
    missing: T,
    gap: f64,
    /// A block of the features at a time, which bounds the workspace. None until there are rows.
    blocks: Vec<Block<T>>,
}

/// Some features' summaries.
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

    /// Waits, and gives each feature's extent and its `max_bin` bounds, which may repeat.
    pub fn read_cuts(&self, queue: &Queue) -> Result<Vec<(Extent<T>, Vec<f64>)>> {
        let (program, head, mut cuts) = (Program::new(queue, &[])?, Extent::<T>::LEN, Vec::new());
        for block @ Block { ready, .. } in &self.blocks {
            let mut table = Matrix::workspace(queue, head + self.max_bin, block.features(), &[ready])?;
            let (mut extents, mut bounds) = table.view_mut().split_at_row(head)?;
            let read = program.read_cuts(block.view(), &mut extents, &mut bounds);
            let done = read.run(queue, block.features(), &[ready])?;
            let table = table.to_ndarray(queue, &[&done])?;
            let (extents, bounds) = table.view().split_at(Axis(0), head);
            let bounds = bounds.axis_iter(Axis(1)).map(|column| column.iter().map(|bound| bound.into_f64()).collect());
            cuts.extend(Extent::in_columns(extents).into_iter().zip(bounds));
        }
        Ok(cuts)
    }

    fn summarise(
        &self,
        queue: &Queue,
        (x, weights): (MatRef<'_, T>, MatRef<'_, T>),
        ready: &Event,
    ) -> Result<Block<T>> {
        let (mut run, mut sorted) = Run::sorted(queue, (x, weights), self.missing, ready)?;
        let program = Program::new(queue, &[])?;
        if weights.nrows() > 0 {
            sorted = program.total_loads(&mut run.loads).run(queue, x.ncols(), &[&sorted])?;
        }
        // Each step passes more than a gap's weight, less its rounding, and each work-item starts with one of its own.
        let room = (1.5 * self.max_bin as f64 / PART_GAP) as usize + queue.group_size() + 2;
        Block::written_by(queue, (room.min(x.nrows()), x.ncols()), &sorted, |out| {
            let summarise =
                program.summarise(self.max_bin as i32, self.tolerance(PART_GAP), &run.values, &run.loads, out);
            summarise.run(queue, x.ncols(), &[&sorted])
        })
    }

    fn combine(&self, queue: &Queue, a: &Block<T>, b: &Block<T>) -> Result<Block<T>> {
        let (shape, ready) = ((a.values.nrows() + b.values.nrows(), a.features()), Event::join([&a.ready, &b.ready])?);
        let (program, groups) = (Program::new(queue, &[])?, shape.0.div_ceil(1024).max(1));
        let merged = Block::written_by(queue, shape, &ready, |out| {
            program.merge_sketches(groups as i32, a.view(), b.view(), out).run(queue, groups * shape.1, &[&ready])
        })?;
        let thinned = Block::written_by(queue, shape, &merged.ready, |out| {
            let thin = program.thin_sketch(self.max_bin as i32, self.tolerance(self.gap), merged.view(), out);
            thin.run(queue, shape.1, &[&merged.ready])
        })?;
        thinned.trimmed(queue)
    }

    /// A gap as a share of the whole weight.
    fn tolerance(&self, gap: f64) -> T {
        T::from_f64(gap / self.max_bin as f64)
    }
}

impl<T: Real> Block<T> {
    fn features(&self) -> usize {
        self.states.ncols()
    }

    fn view(&self) -> shared::Sketch<'_, T> {
        shared::Sketch { values: self.values.view(), ranks: self.ranks.view(), states: self.states.view() }
    }

    /// A new block with `room` for each feature, which `write` fills after `ready`.
    fn written_by(
        queue: &Queue,
        (room, features): (usize, usize),
        ready: &Event,
        write: impl FnOnce(SketchMut<'_, T>) -> Result<Event>,
    ) -> Result<Self> {
        let matrix = |rows| Matrix::<T>::workspace(queue, rows, features, &[ready]);
        let (mut values, mut ranks) = (matrix(room)?, matrix(4 * room)?);
        let mut states = Matrix::workspace(queue, 2, features, &[ready])?;
        let ready = write(SketchMut { values: values.view_mut(), ranks: ranks.view_mut(), states: states.view_mut() })?;
        Ok(Self { values, ranks, states, ready })
    }

    /// Waits, and gives up the room that no feature needs. What is left is rounded, so that the pool sees few sizes.
    fn trimmed(self, queue: &Queue) -> Result<Self> {
        let longest = self.states.to_ndarray(queue, &[&self.ready])?.row(0).fold(1, |most, &length| length.max(most));
        let room = (longest as usize).next_multiple_of(512).min(self.values.nrows());
        Self::written_by(queue, (room, self.features()), &self.ready, |out| {
            Program::new(queue, &[])?.copy_sketch(self.view(), out).run(queue, self.features(), &[&self.ready])
        })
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

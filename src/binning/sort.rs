//! Sorting each feature's values.

use super::{kernel, shares};
use crate::array::{MatRef, Matrix, Real};
use crate::error::Result;
use crate::runtime::{Event, Queue, Variant};

/// A column of values for each feature, and a column of their rows' weights. With no weights, `loads` has no rows.
pub(super) struct Run<T> {
    pub values: Matrix<T>,
    pub loads: Matrix<T>,
}

impl<T: Real> Run<T> {
    /// The columns of `x` in ascending order, with infinity for each missing value. `weights` may have no rows.
    pub fn sorted(
        queue: &Queue,
        (x, weights): (MatRef<'_, T>, MatRef<'_, T>),
        missing: T,
        ready: &Event,
    ) -> Result<(Self, Event)> {
        let matrix = |rows| Matrix::padded_workspace(queue, rows, x.ncols(), &[ready]);
        let blank = || Ok(Self { values: matrix(x.nrows())?, loads: matrix(weights.nrows())? });
        let (mut run, mut spare, (share, groups)) = (blank()?, blank()?, shares(x.nrows(), usize::MAX));
        let gather = kernel::<T>(queue, "gather")?.index(share).value(missing).read(&x).read(&weights);
        let gathered = gather.write(&mut run.values).write(&mut run.loads).run(queue, groups, &[ready])?;
        if queue.variant() != Variant::Cpu {
            return run.merge_sort(queue, spare, &gathered);
        }
        let sort = kernel::<T>(queue, "sort_columns")?.write(&mut run.values).write(&mut run.loads);
        let sorted = sort.write(&mut spare.values).write(&mut spare.loads).run(queue, x.ncols(), &[&gathered])?;
        Ok((spare, sorted))
    }

    fn merge_sort(self, queue: &Queue, spare: Self, ready: &Event) -> Result<(Self, Event)> {
        // As `EACH` in cl_kernels/binning/sort/gpu.cl.
        let tile = queue.group_size() * if size_of::<T>() == 8 { 7 } else { 11 };
        let ((rows, features), (mut from, mut to)) = (self.values.shape(), (self, spare));
        let mut splits = Matrix::<i32>::workspace(queue, rows.div_ceil(tile), features, &[ready])?;
        let tiles = splits.nrows() * features;

        let sort = kernel::<T>(queue, "sort_tiles")?.read(&from.values).read(&from.loads);
        let mut done = sort.write(&mut to.values).write(&mut to.loads).run(queue, tiles, &[ready])?;
        for sorted in (0..).map(|level| tile << level).take_while(|&sorted| sorted < rows) {
            (from, to) = (to, from);
            let split = kernel::<T>(queue, "split_merges")?.value(sorted as i32).read(&from.values).write(&mut splits);
            let divided = split.run_items(queue, tiles, &[&done])?;
            let merge = kernel::<T>(queue, "merge_stretches")?.value(sorted as i32).read(&splits);
            let merge = merge.read(&from.values).read(&from.loads).write(&mut to.values).write(&mut to.loads);
            done = merge.run(queue, tiles, &[&divided])?;
        }
        Ok((to, done))
    }
}

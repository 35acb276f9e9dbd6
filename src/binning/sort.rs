//! Sorting each feature's values.

use super::shares::shares;
use crate::array::{MatRef, Matrix, Real};
use crate::error::Result;
use crate::kernels::binning::Program;
use crate::kernels::shared::{SORTED_F32S, SORTED_F64S};
use crate::runtime::{Event, Queue};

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
        let program = Program::new(queue, &[])?;
        let gather = program.gather(share, missing, &x, &weights, &mut run.values, &mut run.loads);
        let gathered = gather.run(queue, groups, &[ready])?;
        if !queue.capabilities().is_serial() {
            return run.merge_sort(queue, &program, spare, &gathered);
        }
        let sort = program.sort_columns(&mut run.values, &mut run.loads, &mut spare.values, &mut spare.loads);
        let sorted = sort.run(queue, x.ncols(), &[&gathered])?;
        Ok((spare, sorted))
    }

    fn merge_sort(self, queue: &Queue, program: &Program<T>, spare: Self, ready: &Event) -> Result<(Self, Event)> {
        let tile = queue.group_size() * if size_of::<T>() == 8 { SORTED_F64S } else { SORTED_F32S };
        let ((rows, features), (mut from, mut to)) = (self.values.shape(), (self, spare));
        let mut splits = Matrix::<i32>::workspace(queue, rows.div_ceil(tile), features, &[ready])?;
        let tiles = splits.nrows() * features;

        let sort = program.sort_tiles(&from.values, &from.loads, &mut to.values, &mut to.loads);
        let mut done = sort.run(queue, tiles, &[ready])?;
        for sorted in (0..).map(|level| tile << level).take_while(|&sorted| sorted < rows) {
            (from, to) = (to, from);
            let split = program.split_merges(sorted as i32, &from.values, &mut splits);
            let divided = split.run_items(queue, tiles, &[&done])?;
            let merge = program.merge_stretches(
                sorted as i32,
                &splits,
                &from.values,
                &from.loads,
                &mut to.values,
                &mut to.loads,
            );
            done = merge.run(queue, tiles, &[&divided])?;
        }
        Ok((to, done))
    }
}

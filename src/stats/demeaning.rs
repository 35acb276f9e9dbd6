//! Taking fixed effects out of the rows that a pass sees.

use std::any::Any;
use std::sync::Arc;

use super::{Rows, in_wide};
use crate::array::{MatRef, Matrix, Real};
use crate::error::Result;
use crate::kernels::effects::Program;
use crate::kernels::shared::{Factors, Starts};
use crate::ops::sort::shares;
use crate::runtime::{Event, Queue};
use crate::team::{Packed, Portable};

/// In the device's wide type.
pub(crate) struct Effects<W> {
    pub starts: Starts,
    /// A row whose level has none is dropped. Empty if none is.
    pub level_weights: Matrix<W>,
    /// What is first taken from each column: a high part and a low one.
    pub origins: Matrix<W>,
    /// A column for each level, or none to leave the values as they are.
    pub table: Matrix<W>,
    pub ready: Event,
}

impl<W: Real> Effects<W> {
    /// Runs `work` on what is left of `rows`.
    pub fn subtract<T: Real>(
        &self,
        queue: &Queue,
        rows: Rows<'_, T>,
        ready: &Event,
        work: impl FnOnce(Rows<'_, T>, &Event) -> Result<Event>,
    ) -> Result<Event> {
        let (program, (share, groups)) = (Program::<W, T>::new(queue, &[])?, shares(queue, rows.len()));
        let [first_codes, second_codes, third_codes] = rows.factors.map(|codes| codes.unwrap_or(rows.x.nothing()));
        let factors = Factors { starts: self.starts, first_codes, second_codes, third_codes };
        let (mut done, width) = (Event::join([ready, &self.ready])?, rows.x.ncols() + rows.y.ncols());
        let (drops, subtracts) = (self.level_weights.nrows() > 0, self.table.ncols() > 0);
        let mut kept = Matrix::workspace(queue, if drops { rows.len() } else { 0 }, 1, &[&done])?;
        let mut rest = Matrix::workspace(queue, width, if subtracts { rows.len() } else { 0 }, &[&done])?;
        if drops {
            let weights = rows.weights_or_none()?;
            let weigh = program.weigh_kept_rows(share, &weights, factors, &self.level_weights, &mut kept);
            done = weigh.run(queue, groups, &[&done])?;
        }
        if subtracts {
            let lanes = width.next_power_of_two().min(32).min(queue.group_size());
            let share = share.div_ceil(lanes);
            done = program
                .subtract_effects(share, lanes as i32, &rows.x, &rows.y, factors, &self.origins, &self.table, &mut rest)
                .run(queue, rows.len().div_ceil(share), &[&done])?;
        }
        let (x, y) = if subtracts { rest.t().split_at_col(rows.x.ncols())? } else { (rows.x, rows.y) };
        let weights: Option<MatRef<'_, T>> = if drops { Some(kept.view()) } else { rows.weights };
        work(Rows { x, y, weights, ..rows }, &done)
    }
}

/// [`Effects`] of whichever type the device has.
#[derive(Clone)]
pub(crate) struct Demeaning(Arc<dyn Any + Send + Sync>);

impl Demeaning {
    pub fn new<W: Real>(effects: Effects<W>) -> Self {
        Self(Arc::new(effects))
    }

    fn effects<W: Real>(&self) -> &Effects<W> {
        self.0.downcast_ref().expect("a team's devices have one wide type")
    }

    pub(super) fn subtract<T: Real>(
        &self,
        queue: &Queue,
        rows: Rows<'_, T>,
        ready: &Event,
        work: &mut dyn FnMut(Rows<'_, T>, &Event) -> Result<Event>,
    ) -> Result<Event> {
        in_wide!(queue, W => self.effects::<W>().subtract(queue, rows, ready, work))
    }
}

impl Portable for Demeaning {
    type Parcel = ([[u32; 3]; 2], [Packed; 3]);

    fn pack(&self, queue: &Queue) -> Result<Self::Parcel> {
        in_wide!(queue, W => {
            let Effects { starts, level_weights, origins, table, ready } = self.effects::<W>();
            let pack = |matrix| Packed::new(queue, matrix, ready);
            Ok(([starts.first, starts.count], [pack(level_weights)?, pack(origins)?, pack(table)?]))
        })
    }

    fn unpack(queue: &Queue, ([first, count], [level_weights, origins, table]): Self::Parcel) -> Result<Self> {
        in_wide!(queue, W => Ok(Self::new(Effects::<W> {
            starts: Starts { first, count },
            level_weights: level_weights.matrix(queue)?,
            origins: origins.matrix(queue)?,
            table: table.matrix(queue)?,
            ready: Event::default(),
        })))
    }
}

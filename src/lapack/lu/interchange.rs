//! Making a factorisation's row interchanges.

use std::ops::Range;

use crate::array::{MatMut, MatRef, Real};
use crate::error::Result;
use crate::kernels::lu::Program;
use crate::kernels::shared::{Interchanges, MOVED_COLUMNS};
use crate::runtime::{Event, Queue};

impl Interchanges {
    /// Those of the `pivots` in this range, in order, in every column.
    pub(super) fn of(pivots: Range<usize>) -> Self {
        Self { first: pivots.start as i32, count: pivots.len() as i32, origin: 0, spared: 0, backwards: false.into() }
    }

    /// For pivots that give the first row the number `origin`.
    pub(super) fn counted_from(self, origin: usize) -> Self {
        Self { origin: origin as i32, ..self }
    }

    /// But for the columns that they came from, whose rows are in place already.
    pub(super) fn outside_their_panel(self) -> Self {
        Self { spared: self.count, ..self }
    }

    pub(super) fn undone(self) -> Self {
        Self { backwards: true.into(), ..self }
    }

    pub(super) fn make<T: Real>(
        self,
        queue: &Queue,
        pivots: MatRef<'_, i32>,
        mut a: MatMut<'_, T>,
        ready: &Event,
    ) -> Result<Event> {
        /// Waking another of a CPU's cores costs about as much as moving this many elements.
        const LEAST_MOVES: usize = 8192;

        let (cols, device) = (a.ncols() - self.spared as usize, queue.capabilities());
        let groups = match device.is_serial() {
            true => (cols * self.count as usize).div_ceil(LEAST_MOVES).min(device.cores),
            false => cols.div_ceil(MOVED_COLUMNS).min(2 * device.cores),
        };
        Program::new(queue, &[])?.interchange(self, &pivots, &mut a).run(queue, groups, &[ready])
    }
}

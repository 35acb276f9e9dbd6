//! Choosing between launches that members share, and a call for each.

use std::ops::Range;

use crate::array::{Element, MatMut, MatRef, Scalar, StackRef};
use crate::error::Result;
use crate::runtime::{Event, Queue};

/// Members with no longer side always share a launch.
const SMALL_SIDE: usize = 64;
/// Those of more elements never do, since a group would hold too few of them in its cache.
const MOST_ELEMENTS: usize = 256 * 256;

/// How a stack of `count` members is worked through.
pub(super) struct Route {
    count: usize,
    /// The members in one launch, or none if each takes a call of its own.
    shared: Option<usize>,
}

impl Route {
    /// For members whose workspace has this `shape`, and that make about `work` times its area times its shorter side
    /// in multiplications.
    pub fn new<T: Element>(queue: &Queue, a: StackRef<'_, T>, (rows, cols): (usize, usize), work: f64) -> Self {
        /// A shared launch runs at about this part of a product's speed.
        const SPEED: f64 = 0.02;

        let (device, count) = (queue.capabilities(), a.len());
        // A CPU's whole vectors of members must stay in its cache too.
        let most = if device.is_serial() { MOST_ELEMENTS / 8 } else { MOST_ELEMENTS };
        let is_small = rows.max(cols) <= SMALL_SIDE || (rows * cols <= most && 4 * count >= rows.min(cols).max(8));
        let each = work * (rows * cols * rows.min(cols).max(8)) as f64;
        let shared = ((SPEED * device.launch_work::<T>() / each) as usize).max(64 * device.cores);
        Self { count, shared: (is_small && a.has_elements()).then_some(shared) }
    }

    /// A call for each member, if that `is_faster`.
    pub fn unless(self, is_faster: bool) -> Self {
        Self { shared: self.shared.filter(|_| !is_faster), ..self }
    }

    /// Runs `together` on ranges of members, or else `alone` on each.
    pub fn run(
        self,
        ready: Event,
        mut together: impl FnMut(Range<usize>, &Event) -> Result<Event>,
        mut alone: impl FnMut(usize, &[&Event]) -> Result<Event>,
    ) -> Result<Event> {
        match self.shared {
            Some(size) => in_ranges(self.count, size, ready, &mut together),
            None => (0..self.count).try_fold(ready, |ready, k| alone(k, &[&ready])),
        }
    }
}

/// Runs `work` on each range of up to `size` members in turn.
pub(super) fn in_ranges(
    count: usize,
    size: usize,
    ready: Event,
    mut work: impl FnMut(Range<usize>, &Event) -> Result<Event>,
) -> Result<Event> {
    (0..count).step_by(size).try_fold(ready, |ready, first| work(first..count.min(first + size), &ready))
}

/// These members' rows of a table that is written.
pub(super) fn rows<'a, T: Element>(table: &MatMut<'a, T>, members: &Range<usize>) -> Result<MatMut<'a, T>> {
    table.share().block(members.clone(), ..)
}

/// Member `k`'s code in `info`.
pub(super) fn code_of(info: &MatMut<'_, i32>, k: usize) -> Result<Scalar<i32>> {
    Ok(rows(info, &(k..k + 1))?.first().expect("only the host's memory is borrowed, and that is never written"))
}

/// Checks that `table`, called `name`, has a row of `cols` for each member of `a`.
pub(super) fn expect_table<T: Element, U: Element>(
    queue: &Queue,
    (name, table): (&str, MatRef<'_, U>),
    a: StackRef<'_, T>,
    cols: usize,
) -> Result<()> {
    table.expect(name, (a.len(), if a.len() == 0 { table.ncols() } else { cols }), queue.site())
}

//! Finding an index in a vector.

use crate::array::{AsMatMut, AsVecRef, MatRef, Real, Scalar, Vector};
use crate::error::Result;
use crate::kernels::ops::Program;
use crate::runtime::{Event, Queue};

/// The first index of the ascending vector `x` whose element is above `threshold`, or `x`'s length if there is none, as
/// for an empty `x` or a NaN threshold. NaN elements must come last, and are above nothing.
///
/// ```
/// # use clflow::{Queue, Scalar, Vector, ops};
/// # let queue = Queue::new()?;
/// let x = Vector::from_ndarray(&queue, &[0.0_f32, 1.0, 1.0, 2.0])?;
/// let mut index = Scalar::new(&queue, 0)?;
/// let found = ops::first_above(&queue, &x, 1.0, &mut index, &[])?;
/// assert_eq!(index.get(&queue, &[&found])?, 3);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn first_above<T: Real>(
    queue: &Queue,
    x: impl AsVecRef<T>,
    threshold: T,
    index: &mut Scalar<i64>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("first_above");
    Program::new(queue, &[])?.first_above(threshold, &x, index).run_groups(queue, 1, 1, deps)
}

/// The first index at which `sign·|x|` is largest or NaN, or −1 for an empty `x`.
pub(crate) fn find_extreme<T: Real>(
    queue: &Queue,
    sign: T,
    x: MatRef<'_, T>,
    index: &mut Scalar<i64>,
    deps: &[&Event],
) -> Result<Event> {
    /// The least that is worth a group of its own.
    const MIN_SEGMENT: usize = 4096;
    let ready = queue.admit(&[x.access()], &[index.as_mat_mut().access()], deps)?;
    let segment = x.nrows().div_ceil(8 * queue.capabilities().cores).max(MIN_SEGMENT);
    let groups = x.nrows().div_ceil(segment);
    let program = Program::new(queue, &[])?;

    let mut shortlist = Vector::<i64>::workspace(queue, groups, &[&ready])?;
    let unread = shortlist.share();
    let heats = program.find_extreme(sign, segment, false, &x, &unread, &mut shortlist);
    let shortlisted = heats.run(queue, groups, &[&ready])?;
    program.find_extreme(sign, groups, true, &x, &shortlist, index).run(queue, 1, &[&shortlisted])
}

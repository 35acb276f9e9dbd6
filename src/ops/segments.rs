//! Sums of the rows that share a key.

use super::fill;
use super::sort::Sorted;
use crate::array::{AsMatMut, AsMatRef, AsVecRef, MatMut, MatRef, Matrix, Real};
use crate::error::Result;
use crate::kernels::segments::Program;
use crate::kernels::shared::{CPU_TERMS, GPU_TERMS, Segments};
use crate::runtime::{Event, Launch, Queue};

/// The most work-items that share a row on a GPU.
const MOST_LANES: usize = 32;
/// The most columns that one team holds there.
pub(crate) const TEAM_COLUMNS: usize = MOST_LANES * GPU_TERMS;

/// Sets row `s` of `out` to the sum of the rows of `a` whose entry in `segments` is `s`. Those may come in any order,
/// and rows of a segment that `out` lacks are left out. The sums have a fixed order, and one long segment costs no more
/// than many short ones. There may be up to 2³² − 1 rows.
///
/// ```
/// use clflow::{Queue, Vector, ops};
///
/// let queue = Queue::new()?;
/// let (a, segments) = (Vector::from_ndarray(&queue, &[1.0_f32, 2.0, 4.0])?, Vector::from_ndarray(&queue, &[2, 0, 2])?);
/// let mut sums = Vector::zeros(&queue, 3)?;
/// let done = ops::segmented_sum(&queue, &a, &segments, &mut sums, &[])?;
/// assert_eq!(sums.to_ndarray(&queue, &[&done])?.to_vec(), [2.0, 0.0, 5.0]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn segmented_sum<T: Real>(
    queue: &Queue,
    a: impl AsMatRef<T>,
    segments: impl AsVecRef<u32>,
    mut out: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, a, segments, mut out) =
        (&queue.call("segmented_sum"), a.as_mat_ref(), segments.as_mat_ref(), out.as_mat_mut());
    queue.require::<T>()?;
    segments.expect("the list of segments", (a.nrows(), 1), queue.site())?;
    out.view().expect("the output", (out.nrows(), a.ncols()), queue.site())?;
    let ready = queue.admit(&[a.access(), segments.access()], &[out.access()], deps)?;
    let cleared = fill(queue, &mut out, T::ZERO, &[&ready])?;
    Sorted::new(queue, segments, u32::try_from(out.nrows()).unwrap_or(u32::MAX), &cleared)?.sum(queue, a, out, &cleared)
}

impl Sorted {
    /// Sums the rows of `a`, which the keys were of. A row of `sums` that no key names is left as it is.
    pub fn sum<T: Real>(&self, queue: &Queue, a: MatRef<'_, T>, sums: MatMut<'_, T>, ready: &Event) -> Result<Event> {
        let (program, ready) = (Program::new(queue, &[])?, Event::join([ready, &self.ready])?);
        let order = self.order();
        walk(queue, self.keys(), sums, &ready, |segments, run| run(program.sum_segments(segments, &order, &a)))
    }
}

/// Runs a kernel that is built on cl_kernels/ops/segments/walk.h, and sums what that leaves open. `start` passes the
/// kernel's launch to the function that it is given.
pub(crate) fn walk<T: Real>(
    queue: &Queue,
    keys: MatRef<'_, u32>,
    mut sums: MatMut<'_, T>,
    ready: &Event,
    start: impl FnOnce(Segments<'_, T>, &dyn Fn(Launch<'_>) -> Result<Event>) -> Result<Event>,
) -> Result<Event> {
    let (mut open, mut done) = walk_once(queue, keys, sums.view_mut(), ready, start)?;
    while open.0.nrows() > 0 {
        let (program, (keys, rows)) = (Program::new(queue, &[])?, open);
        (open, done) = walk_once(queue, keys.view(), sums.view_mut(), &done, |segments, run| {
            run(program.sum_segments(segments, &keys.view().nothing(), &rows.t()))
        })?;
    }
    Ok(done)
}

/// The keys of the segments that are left open, and a column of sums for each.
type Open<T> = (Matrix<u32>, Matrix<T>);

fn walk_once<T: Real>(
    queue: &Queue,
    keys: MatRef<'_, u32>,
    sums: MatMut<'_, T>,
    ready: &Event,
    start: impl FnOnce(Segments<'_, T>, &dyn Fn(Launch<'_>) -> Result<Event>) -> Result<Event>,
) -> Result<(Open<T>, Event)> {
    let (rows, cols, device) = (keys.nrows(), sums.ncols(), queue.capabilities());
    let (chunk, lanes, blocks) = if device.is_serial() {
        (1024, 1, cols.div_ceil(CPU_TERMS))
    } else {
        let blocks = cols.div_ceil(TEAM_COLUMNS);
        let lanes = cols.div_ceil(blocks.max(1) * GPU_TERMS).max(1);
        // Long chunks leave less open, but a team's rows are a chain of waits.
        let chunk = (rows * lanes / (8 * device.cores * device.group_size)).clamp(32, 256) / 4 * 4;
        (chunk, lanes, blocks)
    };
    let chunks = rows.div_ceil(chunk);
    let left_open = if chunks > 1 && cols > 0 { 2 * chunks } else { 0 };
    let (mut open_keys, mut open_sums) =
        (Matrix::workspace(queue, left_open, 1, &[ready])?, Matrix::workspace(queue, cols, left_open, &[ready])?);
    let segments = Segments {
        chunk: chunk as i32,
        lanes: lanes as i32,
        blocks: blocks as i32,
        keys,
        sums: sums.share(),
        open_keys: open_keys.view_mut(),
        open_sums: open_sums.view_mut().t(),
    };
    let groups = chunks.div_ceil(device.group_size / lanes) * blocks;
    let done = start(segments, &|launch| launch.run(queue, groups, &[ready]))?;
    Ok(((open_keys, open_sums), done))
}

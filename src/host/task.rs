//! Closures among the device's commands.

use super::arrays::{Arrays, Copies, Device, Plan, Uses};
use crate::error::{Error, Result};
use crate::runtime::{Event, Queue};

/// Runs `work` on a thread of clflow's after `deps`, without waiting. It gets host copies of `arrays`, and those that
/// are written go back to the device if it succeeds. Later calls follow it as they would a kernel with those arrays.
///
/// If it fails or panics, its arrays are as they were, and waiting for it or for anything that comes after it gives
/// [`Error::Task`] or [`Error::TaskPanicked`]. Later kernels still run, and later tasks do not. Once a wait has given
/// the error, only calls that declare a dependency on the task, directly or not, get it again.
///
/// ```
/// use clflow::{Queue, Scalar, Vector, blas, host};
///
/// let queue = Queue::new()?;
/// let (mut x, mut median) = (Vector::from_ndarray(&queue, &[5.0_f32, 1.0, 2.0])?, Scalar::new(&queue, 0.0)?);
/// let scaled = blas::scale(&queue, 2.0, &mut x, &[])?;
/// let found = host::task(&queue, (&x, &mut median), &[&scaled], |(x, median)| {
///     *median = *x.to_vec().select_nth_unstable_by(x.len() / 2, f32::total_cmp).1;
///     Ok(())
/// })?;
/// assert_eq!(median.get(&queue, &[&found])?, 4.0);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn task<A, F>(queue: &Queue, mut arrays: A, deps: &[&Event], work: F) -> Result<Event>
where
    A: Arrays,
    F: for<'h> FnOnce(<A::Copies as Copies>::View<'h>) -> Result<(), Box<dyn std::error::Error + Send + Sync>>,
    F: Send + 'static,
{
    let (queue, mut declared) = (&queue.call("host task"), Uses::default());
    queue.refuse_recording()?;
    arrays.uses(None, &mut declared);
    let ready = queue.admit(&declared.reads, &declared.writes, deps)?;
    let mut plan = Plan { queue, ready: &ready, gathered: vec![ready.clone()] };
    let (mut packed, mut copies) = arrays.prepare(&mut plan)?;

    let mut direct = Uses::default();
    arrays.uses(Some(&mut packed), &mut direct);
    let done =
        queue.submit_task(&[direct.reads, direct.writes].concat(), &Event::refs(&plan.gathered), move |link| {
            let at = link.site;
            copies.load(&mut Device(link))?;
            work(copies.view()).map_err(|error| Error::Task { error: error.into(), at })?;
            copies.store(&mut Device(link))
        })?;
    let mut ends = vec![done.clone()];
    arrays.scatter(&packed, queue, &done, &mut ends)?;
    Event::join(ends)
}

//! Copying between the caller's memory and arrays that exist.

use std::ptr;

use ndarray::{ArrayViewMut, ArrayViewMut2, Axis, Dimension, Ix2};

use super::Buffer;
use crate::array::{AsMatMut, AsMatRef, Element, MatRef, Matrix, copy, host_array};
use crate::error::Result;
use crate::runtime::{Event, Pending, Queue};

/// Starts to copy `host` into `to` after `deps`, without waiting. The result owns `host`, and hands it back.
///
/// ```
/// use clflow::{Matrix, Queue, host, ndarray::array};
///
/// let queue = Queue::new()?;
/// let mut a = Matrix::<f32>::zeros(&queue, 2, 2)?;
/// let sent = host::upload(&queue, vec![1.0, 2.0], a.view_mut().row(1)?, &[])?;
/// let back = host::download(&queue, &a, array![[9.0, 9.0], [9.0, 9.0]], &[sent.event()])?;
/// assert_eq!(back.wait()?, array![[0.0, 0.0], [1.0, 2.0]]);
/// assert_eq!(sent.wait()?, [1.0, 2.0]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn upload<T: Element, B: Buffer<T>>(
    queue: &Queue,
    mut host: B,
    mut to: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Pending<B>> {
    let (queue, to, mut from) = (&queue.call("upload"), to.as_mat_mut(), host.elements());
    check_shapes(queue, from.dim(), to.shape())?;
    let ready = queue.admit(&[], &[to.access()], deps)?;
    if from.is_empty() {
        return Ok(Pending::ready_after(ready, host));
    }
    let Some((elements, by_rows)) = unbroken(&mut from) else {
        let mut packed = host_array(from.nrows(), from.ncols(), queue.site())?;
        packed.assign(&from);
        return Ok(upload(queue, packed, to, &[&ready])?.map(|_| host));
    };
    let staged = staging(queue, to.view(), by_rows, &ready)?;
    let direct = staged.as_ref().map_or(to.view(), Matrix::view);
    // SAFETY: a `Buffer`'s elements stay where they are.
    let sent =
        unsafe { direct.access().allocation.write_from(queue, direct.layout.offset, elements, host, &[&ready]) }?;
    match &staged {
        Some(staged) => copy(queue, staged, to, &[sent.event()]).map(|copied| sent.until(copied)),
        None => Ok(sent),
    }
}

/// Starts to copy `from` into `host` after `deps`, without waiting. The result owns `host`, and hands it back filled.
#[track_caller]
pub fn download<T: Element, B: Buffer<T>>(
    queue: &Queue,
    from: impl AsMatRef<T>,
    mut host: B,
    deps: &[&Event],
) -> Result<Pending<B>> {
    let (queue, from, mut to) = (&queue.call("download"), from.as_mat_ref(), host.elements());
    check_shapes(queue, to.dim(), from.shape())?;
    match unbroken(&mut to) {
        // SAFETY: a `Buffer`'s elements stay where they are.
        Some(place) => unsafe { read(queue, from, place, host, deps) },
        None => Ok(from.download(queue, deps)?.map(|values| {
            host.elements().assign(&values);
            host
        })),
    }
}

/// Copies `from` into borrowed memory after `deps`, and waits: a slice, or an ndarray with any strides.
///
/// ```
/// use clflow::{Queue, Vector, host};
///
/// let queue = Queue::new()?;
/// let mut values = [0.0_f32; 3];
/// host::download_into(&queue, &Vector::from_ndarray(&queue, &[1.0, 2.0])?, &mut values[1..], &[])?;
/// assert_eq!(values, [0.0, 1.0, 2.0]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn download_into<'a, T: Element, D: Dimension>(
    queue: &Queue,
    from: impl AsMatRef<T>,
    host: impl Into<ArrayViewMut<'a, T, D>>,
    deps: &[&Event],
) -> Result<()> {
    let (queue, from, host) = (&queue.call("download_into"), from.as_mat_ref(), host.into().into_dyn());
    let (dimensions, host) = (host.ndim(), if host.ndim() == 1 { host.insert_axis(Axis(1)) } else { host });
    let refuse = |_| queue.site().shape(format!("the host array has {dimensions} dimensions, but must have 1 or 2"));
    let mut to = host.into_dimensionality::<Ix2>().map_err(refuse)?;
    check_shapes(queue, to.dim(), from.shape())?;
    queue.refuse_waiting_in_task(&[from.access()], deps)?;
    match unbroken(&mut to) {
        // SAFETY: the memory is borrowed until the transfer has been outwaited.
        Some(place) => unsafe { read(queue, from, place, (), deps) }?.outwait(),
        None => from.to_ndarray(queue, deps).map(|values| to.assign(&values)),
    }
}

/// # Safety
/// The elements must have the shape of `from`, and stay where they are, unused, until the transfer ends.
unsafe fn read<T: Element, H: Send + 'static>(
    queue: &Queue,
    from: MatRef<'_, T>,
    (elements, by_rows): (*mut [T], bool),
    host: H,
    deps: &[&Event],
) -> Result<Pending<H>> {
    let mut ready = queue.admit(&[from.access()], &[], deps)?;
    if elements.is_empty() {
        return Ok(Pending::ready_after(ready, host));
    }
    let mut staged = staging(queue, from, by_rows, &ready)?;
    if let Some(staged) = &mut staged {
        ready = copy(queue, from, staged, &[&ready])?;
    }
    let direct = staged.as_ref().map_or(from, Matrix::view);
    // SAFETY: the caller vouches for the elements.
    unsafe { direct.access().allocation.read_into(queue, direct.layout.offset, elements, host, &[&ready]) }
}

fn check_shapes(queue: &Queue, host: (usize, usize), device: (usize, usize)) -> Result<()> {
    queue.refuse_recording()?;
    let message = || format!("the host array is {}×{} and the device array {}×{}", host.0, host.1, device.0, device.1);
    if host == device { Ok(()) } else { Err(queue.site().shape(message())) }
}

/// The elements and whether they lie by rows, if they lie end to end.
fn unbroken<T>(array: &mut ArrayViewMut2<'_, T>) -> Option<(*mut [T], bool)> {
    let by_rows = array.is_standard_layout();
    (by_rows || array.t().is_standard_layout())
        .then(|| (ptr::slice_from_raw_parts_mut(array.as_mut_ptr(), array.len()), by_rows))
}

/// Workspace that lies as the host's memory does, unless `view` does so itself.
fn staging<T: Element>(queue: &Queue, view: MatRef<'_, T>, by_rows: bool, ready: &Event) -> Result<Option<Matrix<T>>> {
    let (rows, cols) = view.shape();
    let lies_alike = view.layout.is_contiguous() && (rows.min(cols) == 1 || view.layout.rows_are_fastest() != by_rows);
    (!lies_alike).then(|| Matrix::workspace_in(queue, (rows, cols), by_rows, &[ready])).transpose()
}

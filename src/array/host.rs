//! Moving data between ndarray and the device.

use ndarray::{Array1, Array2, ArrayView2, ShapeBuilder, s};

use super::layout::Layout;
use super::{Element, MatRef, Matrix, VecRef};
use crate::error::{CallSite, Result};
use crate::runtime::{Allocation, DeviceKind, Event, Pending, Queue, host_vec};

/// Uploads `array` in the order that is nearest to how it lies.
pub(super) fn upload<T: Element>(queue: &Queue, array: ArrayView2<'_, T>) -> Result<Matrix<T>> {
    let ((rows, cols), strides) = (array.dim(), array.strides());
    let by_rows = cols > 1 && (rows <= 1 || strides[1].unsigned_abs() < strides[0].unsigned_abs());
    let (lines, layout) =
        if by_rows { (array, Layout::row_major(rows, cols)) } else { (array.t(), Layout::column_major(rows, cols)) };
    let allocation = Allocation::upload(queue, layout.len(), |first, to| gather(lines, first, to))?;
    Ok(Matrix::over(allocation, layout))
}

/// Fills `to` with the elements of `lines` from number `first` on, row after row.
fn gather<T: Element>(lines: ArrayView2<'_, T>, mut first: usize, mut to: &mut [T]) {
    if let Some(all) = lines.as_slice() {
        return to.copy_from_slice(&all[first..first + to.len()]);
    }
    while !to.is_empty() {
        let (line, start) = (first / lines.ncols(), first % lines.ncols());
        let (part, rest) = to.split_at_mut(to.len().min(lines.ncols() - start));
        let from = lines.row(line).slice_move(s![start..start + part.len()]);
        from.assign_to(&mut *part);
        (first, to) = (first + part.len(), rest);
    }
}

/// The bytes of the buffer through which the device can read `array` where it lies, if it can, and the layout in it.
fn layout_in_place<T>(queue: &Queue, array: ArrayView2<'_, T>) -> Option<(usize, Layout)> {
    let ((rows, cols), stride) = (array.dim(), |axis: usize| usize::try_from(array.strides()[axis]).ok());
    let (profile, unit) = (queue.profile(), queue.profile().host_alignment());
    let offset = array.as_ptr().addr() % unit / size_of::<T>();
    let layout = Layout { offset, rows, cols, row_stride: stride(0)?, col_stride: stride(1)? };
    let bytes = ((offset + layout.span()) * size_of::<T>()).next_multiple_of(unit);
    // A GPU's driver locks every page of the buffer, and a few rows of column-major data span nearly the whole matrix.
    let is_worth_it = profile.kind == DeviceKind::Cpu || layout.span() / 2 <= layout.len();
    let fits = layout.span() > 0 && bytes <= profile.max_allocation_bytes;
    (queue.context().reads_host_memory() && fits && is_worth_it).then_some((bytes, layout))
}

pub(crate) fn is_readable_in_place<T>(queue: &Queue, array: ArrayView2<'_, T>) -> bool {
    layout_in_place(queue, array).is_some()
}

/// Runs `work` on `array` as the device sees it: where it lies if the device can read that, and uploaded otherwise. The
/// device has finished with the host's memory on return.
pub(crate) fn with_device_copy<T: Element, R>(
    queue: &Queue,
    array: ArrayView2<'_, T>,
    work: impl FnOnce(MatRef<'_, T>) -> Result<R>,
) -> Result<R> {
    let Some((bytes, layout)) = layout_in_place(queue, array) else {
        return work(upload(queue, array)?.view());
    };
    let in_place = |allocation: &Allocation| work(MatRef::new(allocation, layout));
    // SAFETY: the bytes run from the view's first element to its last, within one host allocation, and are rounded out
    // only within those elements' pages. The view is borrowed throughout, and kernels read only its elements.
    unsafe { Allocation::with_host_memory(queue, array.as_ptr().wrapping_sub(layout.offset).cast(), bytes, in_place) }
}

/// Zeros by rows, or an error if the host has no room.
pub(crate) fn host_array<T: Element>(rows: usize, cols: usize, at: CallSite) -> Result<Array2<T>> {
    Ok(shaped(Layout::row_major(rows, cols), host_vec(rows.saturating_mul(cols), at)?))
}

/// The array of a contiguous view's `elements`.
pub(super) fn shaped<T>(layout: Layout, elements: Vec<T>) -> Array2<T> {
    let shape = (layout.rows, layout.cols).set_f(layout.rows_are_fastest());
    Array2::from_shape_vec(shape, elements).expect("the layout gave the length")
}

impl<T: Element> MatRef<'_, T> {
    /// Starts a download after `deps`, without waiting. The array is in the order nearest to the view's.
    #[track_caller]
    pub fn download(self, queue: &Queue, deps: &[&Event]) -> Result<Pending<Array2<T>>> {
        let queue = &queue.call("download");
        let ready = queue.admit(&[self.access()], &[], deps)?;
        if !self.is_transferable() {
            let (packed, copied) = self.packed(queue, &[&ready])?;
            return packed.view().download(queue, &[&copied]);
        }
        let layout = self.layout;
        let elements = self.allocation.download(queue, layout.offset, layout.len(), &[&ready])?;
        Ok(elements.map(move |elements| shaped(layout, elements)))
    }

    /// Downloads after `deps`, and waits.
    #[track_caller]
    pub fn to_ndarray(self, queue: &Queue, deps: &[&Event]) -> Result<Array2<T>> {
        let queue = &queue.call("to_ndarray");
        let ready = queue.admit(&[self.access()], &[], deps)?;
        if !self.is_transferable() {
            let (packed, copied) = self.packed(queue, &[&ready])?;
            return packed.to_ndarray(queue, &[&copied]);
        }
        Ok(shaped(self.layout, self.allocation.fetch(queue, self.layout.offset, self.layout.len(), &[&ready])?))
    }

    /// Whether the driver can read it out as it is.
    fn is_transferable(self) -> bool {
        self.layout.is_contiguous() && !self.allocation.is_borrowed()
    }

    /// A contiguous copy, in the order nearest to the view's.
    pub(crate) fn packed(self, queue: &Queue, deps: &[&Event]) -> Result<(Matrix<T>, Event)> {
        let mut packed = Matrix::workspace_in(queue, self.shape(), !self.layout.rows_are_fastest(), deps)?;
        let copied = super::copy(queue, self, &mut packed, deps)?;
        Ok((packed, copied))
    }
}

impl<T: Element> VecRef<'_, T> {
    /// Starts a download after `deps`, without waiting.
    #[track_caller]
    pub fn download(self, queue: &Queue, deps: &[&Event]) -> Result<Pending<Array1<T>>> {
        Ok(self.0.download(queue, deps)?.map(|column| column.index_axis_move(ndarray::Axis(1), 0)))
    }

    /// Downloads after `deps`, and waits.
    #[track_caller]
    pub fn to_ndarray(self, queue: &Queue, deps: &[&Event]) -> Result<Array1<T>> {
        Ok(self.0.to_ndarray(queue, deps)?.index_axis_move(ndarray::Axis(1), 0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Context, Device};

    #[test]
    fn an_integrated_gpu_reads_whole_cache_lines_in_place_and_uploads_scattered_rows() {
        let integrated = Device::preferred().unwrap().with_profile(|it| {
            (it.kind, it.shares_host_memory, it.nvidia_capability) = (DeviceKind::Gpu, true, None);
        });
        let best = integrated.variants()[0];
        let queue = Context::builder().device(integrated).variant(best).f64_rate(0.5).build().unwrap().queue();
        let table = Array2::from_shape_fn((100, 7).f(), |(i, j)| (7 * i + j) as f32);
        for first in 0..17 {
            let rows = table.slice(s![first.., ..]);
            let (bytes, layout) = layout_in_place(&queue, rows).unwrap();
            assert_eq!(((rows.as_ptr().addr() - 4 * layout.offset) % 64, bytes % 64), (0, 0));
            let seen = with_device_copy(&queue, rows, |view| view.to_ndarray(&queue, &[]));
            assert_eq!(seen.unwrap(), rows);
        }
        assert!(!is_readable_in_place(&queue, table.slice(s![..10, ..])));
    }
}

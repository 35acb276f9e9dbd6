//! The owned device matrix.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use ndarray::{Array2, ArrayView2, AsArray, Ix2, Order};

use super::layout::Layout;
use super::{Element, MatMut, MatRef, Real, Scalar, Vector, fill, host};
use crate::error::{CallSite, Error, Result};
use crate::runtime::{Allocation, Event, Pending, Queue};

/// A matrix in device memory, column-major unless it was made from row-major data.
///
/// Constructors initialise it, and its first use needs no dependency for that. Dropping it is safe with work in flight,
/// and never blocks. `Display` waits for the writes made so far and prints the elements.
///
/// ```
/// use clflow::{Matrix, Queue, ndarray::array};
///
/// let queue = Queue::new()?;
/// let mut a = Matrix::from_ndarray(&queue, &array![[1.0_f32, 2.0], [3.0, 4.0]])?;
/// let changed = a.add_to(&queue, (0, 1), 0.5, &[])?;
/// assert_eq!(a.get(&queue, (0, 1), &[&changed])?, 2.5);
/// assert_eq!(a.to_string(), "[[1, 2.5],\n [3, 4]]");
/// # Ok::<(), clflow::Error>(())
/// ```
pub struct Matrix<T> {
    allocation: Arc<Allocation>,
    /// Contiguous, and but for a shared element, from the start of the allocation.
    layout: Layout,
    element: PhantomData<T>,
}

impl<T: Element> Matrix<T> {
    pub(super) fn over(allocation: Arc<Allocation>, layout: Layout) -> Self {
        Self { allocation, layout, element: PhantomData }
    }

    /// Dirty memory, for commands that come after `deps`.
    pub(crate) fn workspace(queue: &Queue, rows: usize, cols: usize, deps: &[&Event]) -> Result<Self> {
        if !Layout::is_possible(rows, cols, size_of::<T>()) {
            let reason = format!("a {rows}×{cols} array is larger than any memory");
            return Err(Error::OutOfMemory { requested: usize::MAX, reason, at: queue.site() });
        }
        Ok(Self::over(Allocation::new(queue, rows * cols * size_of::<T>(), deps)?, Layout::column_major(rows, cols)))
    }

    /// As [`Self::workspace`], in either order.
    pub(crate) fn workspace_in(
        queue: &Queue,
        (rows, cols): (usize, usize),
        by_rows: bool,
        deps: &[&Event],
    ) -> Result<Self> {
        let matrix = Self::workspace(queue, rows, cols, deps)?;
        Ok(if by_rows { Self { layout: Layout::row_major(rows, cols), ..matrix } } else { matrix })
    }

    /// As [`Self::workspace`], with columns that start at cache lines, and an odd number of those apart so that they
    /// fall into different sets.
    pub(crate) fn padded_workspace(queue: &Queue, rows: usize, cols: usize, deps: &[&Event]) -> Result<Self> {
        let padded = Self::workspace(queue, (rows.div_ceil(32) | 1) * 32, cols, deps)?;
        Ok(Self { layout: Layout { rows, ..padded.layout }, ..padded })
    }

    /// A 0×0 matrix.
    #[track_caller]
    pub fn empty(queue: &Queue) -> Result<Self> {
        Self::zeros(&queue.call("empty"), 0, 0)
    }

    /// A matrix of arbitrary elements, for an output that is about to be written whole. That saves a pass over it.
    #[track_caller]
    pub fn uninitialised(queue: &Queue, rows: usize, cols: usize) -> Result<Self> {
        Self::workspace(&queue.call("uninitialised"), rows, cols, &[])
    }

    /// A matrix of zeros.
    #[track_caller]
    pub fn zeros(queue: &Queue, rows: usize, cols: usize) -> Result<Self> {
        let queue = &queue.call("zeros");
        let matrix = Self::workspace(queue, rows, cols, &[])?;
        matrix.allocation.initialise(queue, 0, rows * cols * size_of::<T>())?;
        Ok(matrix)
    }

    /// Uploads an array or view with any strides. Row-major data stays row-major. The array is free again on return.
    #[track_caller]
    pub fn from_ndarray<'a>(queue: &Queue, array: impl AsArray<'a, T, Ix2>) -> Result<Self> {
        let array: ArrayView2<'_, T> = array.into();
        host::upload(&queue.call("from_ndarray"), array)
    }

    /// A matrix over the first `rows × cols` elements of `buffer`, without a copy.
    #[track_caller]
    pub fn from_buffer(buffer: Vector<T>, rows: usize, cols: usize, order: Order) -> Result<Self> {
        if !Layout::is_possible(rows, cols, size_of::<T>()) || rows * cols > buffer.len() {
            let message = format!("the buffer has {} elements, too few for a {rows}×{cols} matrix", buffer.len());
            return Err(CallSite::here("from_buffer").shape(message));
        }
        let layout =
            if order.is_row_major() { Layout::row_major(rows, cols) } else { Layout::column_major(rows, cols) };
        Ok(Self { layout, ..buffer.0 })
    }

    /// The elements in memory order, without a copy.
    pub fn into_buffer(self) -> Vector<T> {
        Vector(Self { layout: Layout::column_major(self.layout.len(), 1), ..self })
    }

    /// A shallow copy: another handle on the same memory.
    pub fn share(&self) -> Self {
        Self { allocation: Arc::clone(&self.allocation), ..*self }
    }

    /// One element as a scalar that [shares](Self::share) its memory, to give a reduction's result a place or to read
    /// it as a coefficient.
    #[track_caller]
    pub fn element(&self, (i, j): (usize, usize)) -> Result<Scalar<T>> {
        Ok(Scalar(Self { layout: self.layout.block(i..=i, j..=j, CallSite::here("element"))?, ..self.share() }))
    }

    /// A deep copy, made after `deps`, and the event of its making.
    #[track_caller]
    pub fn copy(&self, queue: &Queue, deps: &[&Event]) -> Result<(Self, Event)> {
        self.view().packed(&queue.call("copy"), deps)
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.layout.rows
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        self.layout.cols
    }

    /// The numbers of rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        self.view().shape()
    }

    /// How the elements lie in memory. A single row or column counts as column-major.
    pub fn order(&self) -> Order {
        Order::column_major(self.layout.rows_are_fastest() || self.nrows() <= 1)
    }

    /// A view of all of it, to slice and read.
    pub fn view(&self) -> MatRef<'_, T> {
        MatRef::new(&self.allocation, self.layout)
    }

    /// A view of all of it, to slice and write.
    pub fn view_mut(&mut self) -> MatMut<'_, T> {
        MatMut(self.view())
    }

    /// A view of the transpose.
    pub fn t(&self) -> MatRef<'_, T> {
        self.view().t()
    }

    /// Starts a download after `deps`, without waiting.
    #[track_caller]
    pub fn download(&self, queue: &Queue, deps: &[&Event]) -> Result<Pending<Array2<T>>> {
        self.view().download(queue, deps)
    }

    /// Downloads after `deps`, and waits.
    #[track_caller]
    pub fn to_ndarray(&self, queue: &Queue, deps: &[&Event]) -> Result<Array2<T>> {
        self.view().to_ndarray(queue, deps)
    }

    /// Sets every element to zero.
    #[track_caller]
    pub fn zero(&mut self, queue: &Queue, deps: &[&Event]) -> Result<Event> {
        fill(&queue.call("zero"), self, T::default(), deps)
    }

    /// Sets every element to `value`.
    #[track_caller]
    pub fn fill(&mut self, queue: &Queue, value: T, deps: &[&Event]) -> Result<Event> {
        fill(queue, self, value, deps)
    }

    /// Reads one element after `deps`, and waits.
    #[track_caller]
    pub fn get(&self, queue: &Queue, (i, j): (usize, usize), deps: &[&Event]) -> Result<T> {
        Ok(self.view().block(i..=i, j..=j)?.to_ndarray(&queue.call("get"), deps)?[(0, 0)])
    }

    /// Sets one element.
    #[track_caller]
    pub fn set(&mut self, queue: &Queue, (i, j): (usize, usize), value: T, deps: &[&Event]) -> Result<Event> {
        fill(&queue.call("set"), self.view_mut().block(i..=i, j..=j)?, value, deps)
    }

    /// The elements as they are once the writes made so far have ended.
    pub(super) fn snapshot(&self) -> Result<Array2<T>> {
        let Layout { offset, .. } = self.layout;
        Ok(host::shaped(self.layout, self.allocation.snapshot(offset, self.layout.len(), CallSite::here("Display"))?))
    }
}

impl<T: Element> MatMut<'_, T> {
    /// Its first element as a scalar that shares the memory, unless that is only borrowed.
    pub(crate) fn first(&self) -> Option<Scalar<T>> {
        let layout = Layout { rows: 1, cols: 1, ..self.layout() };
        self.0.allocation.handle().map(|allocation| Scalar(Matrix::over(allocation, layout)))
    }
}

impl<T: Real> Matrix<T> {
    /// The `n`×`n` identity.
    #[track_caller]
    pub fn identity(queue: &Queue, n: usize) -> Result<Self> {
        let queue = &queue.call("identity");
        let mut identity = Self::zeros(queue, n, n)?;
        fill(queue, identity.view_mut().diagonal(), T::ONE, &[])?;
        identity.allocation.count_writes_as_initialisation();
        Ok(identity)
    }
}

/// Shows `array`, or why it could not be read: `to_string` would panic on a formatting error.
pub(super) fn show(array: Result<impl fmt::Display>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match array {
        Ok(array) => array.fmt(f),
        Err(error) => write!(f, "<{error}>"),
    }
}

impl<T: Element> fmt::Display for Matrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        show(self.snapshot(), f)
    }
}

impl<T> fmt::Debug for Matrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Matrix({} of {})", self.layout, std::any::type_name::<T>())
    }
}

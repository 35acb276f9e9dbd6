//! Views of stacks of equally shaped matrices.

use std::fmt;
use std::ops::Range;

use super::layout::Layout;
use super::{Element, MatMut, MatRef, Real, Uplo, VecMut, VecRef};
use crate::error::{CallSite, Result};
use crate::kernels::shared::{Matrices, MatricesMut, StackLayout};
use crate::runtime::Access;

/// A stack of equally shaped matrices to read from, for the functions of [`batched`](crate::batched).
///
/// ```
/// use clflow::{Matrix, Queue, ndarray::Array3};
///
/// let queue = Queue::new()?;
/// let host = Array3::<f32>::ones((100, 4, 3));
/// let a = Matrix::from_ndarray(&queue, &host.into_shape_with_order((400, 3)).unwrap())?;
/// assert_eq!(a.view().stack(100)?.t().shape(), (100, 3, 4));
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct StackRef<'a, T> {
    /// Covers every member.
    all: MatRef<'a, T>,
    first: Layout,
    count: usize,
    pub(crate) stride: usize,
}

/// A stack of equally shaped matrices to write to. Its methods consume it; [`view_mut`](Self::view_mut) reborrows.
#[derive(Debug)]
pub struct StackMut<'a, T>(StackRef<'a, T>);

impl<'a, T: Element> MatRef<'a, T> {
    /// As `count` matrices, one below the other, which share the rows equally.
    #[track_caller]
    pub fn stack(self, count: usize) -> Result<StackRef<'a, T>> {
        let rows = self.nrows().checked_div(count).unwrap_or(0);
        if rows * count != self.nrows() {
            return Err(CallSite::here("stack").shape(format!("{count} members cannot share {} rows", self.nrows())));
        }
        Ok(StackRef { all: self, first: Layout { rows, ..self.layout }, count, stride: rows * self.layout.row_stride })
    }

    /// As a stack that has this matrix `count` times, without a copy.
    pub fn repeat(self, count: usize) -> StackRef<'a, T> {
        StackRef { all: self, first: self.layout, count, stride: 0 }
    }
}

impl<'a, T: Element> MatMut<'a, T> {
    /// As `count` matrices, one below the other, which share the rows equally.
    #[track_caller]
    pub fn stack(self, count: usize) -> Result<StackMut<'a, T>> {
        self.0.stack(count).map(StackMut)
    }

    /// As a stack of one.
    pub(crate) fn alone(self) -> StackMut<'a, T> {
        StackMut(self.0.repeat(1))
    }
}

impl<'a, T: Element> VecRef<'a, T> {
    /// As a stack of `shape`, which is members by rows by columns. Element (i, j) of member k is number
    /// `k * strides[0] + i * strides[1] + j * strides[2]`. Members may overlap each other.
    ///
    /// For overlaps and hazards, such a stack covers all from its first element to its last.
    #[track_caller]
    pub fn as_stack(self, shape: (usize, usize, usize), strides: [usize; 3]) -> Result<StackRef<'a, T>> {
        let ((count, rows, cols), site) = (shape, CallSite::here("as_stack"));
        if !Layout::is_possible(count, rows.max(1).saturating_mul(cols.max(1)), size_of::<T>()) {
            return Err(site.shape(format!("a stack of {count}×{rows}×{cols} is larger than any memory")));
        }
        if count * rows * cols == 0 {
            let first = Layout { offset: self.0.layout.offset, ..Layout::column_major(rows, cols) };
            return Ok(StackRef { all: self.0.block(..0, ..)?, first, count, stride: 0 });
        }
        let first = self.0.layout.reshaped((rows, cols), (strides[1], strides[2]), size_of::<T>(), site)?;
        let last =
            (count - 1).saturating_mul(strides[0]).saturating_add((rows - 1) * strides[1] + (cols - 1) * strides[2]);
        if last >= self.len() {
            let len = self.len();
            return Err(site.shape(format!("{count} members with strides {strides:?} do not fit in {len} elements")));
        }
        let stride = if count > 1 { strides[0] * self.0.layout.row_stride } else { 0 };
        Ok(StackRef { all: self.0.block(..=last, ..)?, first, count, stride })
    }
}

impl<'a, T: Element> VecMut<'a, T> {
    /// As [`VecRef::as_stack`], but no two elements may be the same one.
    #[track_caller]
    pub fn as_stack(self, shape: (usize, usize, usize), strides: [usize; 3]) -> Result<StackMut<'a, T>> {
        let stack = VecRef(self.0).as_stack(shape, strides)?;
        let mut sides = [(strides[0], shape.0), (strides[1], shape.1), (strides[2], shape.2)];
        sides.sort_unstable();
        let step = |reach: usize, &(stride, len): &(usize, usize)| (stride > reach).then(|| reach + (len - 1) * stride);
        if stack.has_elements() && sides.iter().filter(|(_, len)| *len > 1).try_fold(0, step).is_none() {
            let message = format!("with strides {strides:?} the members overlap; each must step over the smaller ones");
            return Err(CallSite::here("as_stack").shape(message));
        }
        Ok(StackMut(stack))
    }
}

impl<'a, T: Element> StackRef<'a, T> {
    /// The numbers of members, and of each one's rows and columns.
    pub fn shape(&self) -> (usize, usize, usize) {
        (self.count, self.first.rows, self.first.cols)
    }

    /// Each member's transpose.
    pub fn t(self) -> Self {
        Self { first: self.first.t(), ..self }
    }

    /// Member `k`.
    #[track_caller]
    pub fn member(self, k: usize) -> Result<MatRef<'a, T>> {
        if k >= self.count {
            return Err(CallSite::here("slicing").shape(format!("there is no member {k} in a stack of {self}")));
        }
        Ok(self.all.with(self.members(k..k + 1).first))
    }

    pub(crate) fn len(&self) -> usize {
        self.count
    }

    pub(crate) fn sides(&self) -> (usize, usize) {
        (self.first.rows, self.first.cols)
    }

    pub(crate) fn has_elements(&self) -> bool {
        self.count * self.first.len() > 0
    }

    pub(crate) fn rows_are_fastest(&self) -> bool {
        self.first.rows_are_fastest()
    }

    /// This or its transpose, whichever has the triangles `uplo` as its lower ones.
    pub(crate) fn with_lower(self, uplo: Uplo) -> Self {
        if uplo == Uplo::Lower { self } else { self.t() }
    }

    /// Those in `range`, which must exist.
    pub(crate) fn members(self, range: Range<usize>) -> Self {
        let skipped = if self.has_elements() { range.start * self.stride } else { 0 };
        Self { first: Layout { offset: self.first.offset + skipped, ..self.first }, count: range.len(), ..self }
    }

    /// The stack to write through, where this one stands for a [`StackMut`].
    pub(crate) fn written(self) -> StackMut<'a, T> {
        StackMut(self)
    }

    /// As many members, of no elements, for a kernel's output that is left out.
    pub(crate) fn nothing(self) -> StackMut<'a, T> {
        StackMut(self.all.nothing().repeat(self.count))
    }

    pub(crate) fn access(&self) -> Access<'a> {
        self.all.access()
    }

    /// Checks that this stack, called `name`, has `shape`.
    pub(crate) fn expect(&self, name: &str, shape: (usize, usize, usize), site: CallSite) -> Result<()> {
        let (count, rows, cols) = shape;
        match self.shape() == shape || (self.count == 0 && count == 0) {
            true => Ok(()),
            false => Err(site.shape(format!("{name} is {self} but must be {count}×{rows}×{cols}"))),
        }
    }

    /// The side of the square members of a stack called `name`.
    pub(crate) fn side(&self, name: &str, site: CallSite) -> Result<usize> {
        match self.shape() {
            (count, rows, cols) if rows == cols || count == 0 => Ok(cols),
            _ => Err(site.shape(format!("{name} is {self}, but its members must be square"))),
        }
    }

    fn layout_for_kernel(&self) -> StackLayout {
        let Layout { offset, rows, cols, row_stride, col_stride } = self.first;
        let [offset, count, rows, cols, next, row_stride, col_stride] =
            [offset, self.count, rows, cols, self.stride, row_stride, col_stride].map(|it| it as i64);
        StackLayout { offset, count, rows, cols, next, row_stride, col_stride }
    }
}

impl<'a, T: Element> StackMut<'a, T> {
    /// The numbers of members, and of each one's rows and columns.
    pub fn shape(&self) -> (usize, usize, usize) {
        self.0.shape()
    }

    /// Each member's transpose.
    pub fn t(self) -> Self {
        Self(self.0.t())
    }

    /// Member `k`.
    #[track_caller]
    pub fn member(self, k: usize) -> Result<MatMut<'a, T>> {
        self.0.member(k).map(MatRef::written)
    }

    /// Reborrows for reading.
    pub fn view(&self) -> StackRef<'_, T> {
        self.0
    }

    /// Reborrows for writing.
    pub fn view_mut(&mut self) -> StackMut<'_, T> {
        StackMut(self.0)
    }

    /// A reading view that does not borrow this one, for a kernel that takes the same stack twice.
    pub(crate) fn alias(&self) -> StackRef<'a, T> {
        self.0
    }

    pub(crate) fn access(&self) -> Access<'a> {
        self.0.all.written().access()
    }
}

impl<'a, T: Real> From<StackRef<'a, T>> for Matrices<'a, T> {
    fn from(stack: StackRef<'a, T>) -> Self {
        Self { all: stack.all, members: stack.layout_for_kernel() }
    }
}

impl<'a, T: Real> From<StackMut<'a, T>> for MatricesMut<'a, T> {
    fn from(StackMut(stack): StackMut<'a, T>) -> Self {
        Self { all: stack.all.written(), members: stack.layout_for_kernel() }
    }
}

/// Shows the shape.
impl<T> fmt::Display for StackRef<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}×{}", self.count, self.first)
    }
}

impl<T> fmt::Debug for StackRef<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} of {}", std::any::type_name::<T>())
    }
}

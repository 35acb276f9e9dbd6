//! Borrowed, strided windows on device arrays. Making one costs nothing and touches no device.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

use super::layout::Layout;
use super::{Element, Uplo};
use crate::error::{CallSite, Result};
use crate::runtime::{Access, Allocation};

/// A matrix view to read from.
///
/// ```
/// use clflow::{Matrix, Queue, ndarray::array};
///
/// let queue = Queue::new()?;
/// let a = Matrix::from_ndarray(&queue, &array![[1.0_f32, 2.0, 3.0], [4.0, 5.0, 6.0]])?;
/// let corner = a.view().block(.., 1..)?.t();
/// assert_eq!(corner.to_ndarray(&queue, &[])?, array![[2.0, 5.0], [3.0, 6.0]]);
/// assert_eq!(corner.diagonal().to_ndarray(&queue, &[])?, array![2.0, 6.0]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct MatRef<'a, T> {
    pub(super) allocation: &'a Allocation,
    pub(crate) layout: Layout,
    element: PhantomData<T>,
}

/// A matrix view to write to. Its methods consume it; [`view_mut`](Self::view_mut) reborrows.
#[derive(Debug)]
pub struct MatMut<'a, T>(pub(super) MatRef<'a, T>);

/// A vector view to read from.
#[derive(Clone, Copy, Debug)]
pub struct VecRef<'a, T>(pub(crate) MatRef<'a, T>);

/// A vector view to write to. Its methods consume it; [`view_mut`](Self::view_mut) reborrows.
#[derive(Debug)]
pub struct VecMut<'a, T>(pub(super) MatRef<'a, T>);

impl<'a, T: Element> MatRef<'a, T> {
    pub(super) fn new(allocation: &'a Allocation, layout: Layout) -> Self {
        Self { allocation, layout, element: PhantomData }
    }

    fn alias(&self) -> Self {
        *self
    }

    fn wrap(raw: Self) -> Self {
        raw
    }

    /// The same elements under another layout, which must stay among them.
    pub(crate) fn with(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// A column repeated `cols` times, without a copy.
    pub(crate) fn repeated(self, cols: usize) -> Self {
        self.with(Layout { cols, col_stride: 0, ..self.layout })
    }

    /// Every `step`th row.
    pub(crate) fn every(self, step: usize) -> Self {
        let Layout { rows, row_stride, .. } = self.layout;
        self.with(Layout { rows: rows.div_ceil(step), row_stride: row_stride * step, ..self.layout })
    }

    pub(crate) fn without_columns(self) -> Self {
        self.with(Layout { cols: 0, ..self.layout })
    }

    /// A view of no elements, for a kernel's parameter that is left out.
    pub(crate) fn nothing<U: Element>(self) -> MatRef<'a, U> {
        MatRef::new(self.allocation, Layout::column_major(0, 0))
    }

    /// A column's elements as rows of 32-bit words.
    pub(crate) fn words(self) -> MatRef<'a, u32> {
        let (Layout { offset, rows, row_stride, .. }, cols) = (self.layout, size_of::<T>() / size_of::<u32>());
        let layout = Layout { offset: offset * cols, rows, cols, row_stride: row_stride * cols, col_stride: 1 };
        MatRef::new(self.allocation, layout)
    }

    /// The view to write through, where this one stands for a [`MatMut`].
    pub(crate) fn written(self) -> MatMut<'a, T> {
        MatMut(self)
    }

    pub(crate) fn access(&self) -> Access<'a> {
        self.allocation.read(self.layout.region(size_of::<T>()))
    }

    /// Whether each row is contiguous and starts at a multiple of `bytes` in the buffer.
    pub(crate) fn rows_are_aligned(&self, bytes: usize) -> bool {
        let Layout { offset, row_stride, col_stride, .. } = self.layout;
        col_stride == 1 && [offset, row_stride].iter().all(|elements| (elements * size_of::<T>()).is_multiple_of(bytes))
    }

    /// Checks that this input, x, is shaped like the output `y`.
    pub(crate) fn check_same_shape<U: Element>(&self, y: MatRef<'_, U>, site: CallSite) -> Result<()> {
        if self.shape() != y.shape() {
            return Err(site.shape(format!("x is {} but y is {}; their shapes must be equal", self.layout, y.layout)));
        }
        Ok(())
    }

    /// Checks that this array, called `name`, has `shape`.
    pub(crate) fn expect(&self, name: &str, (rows, cols): (usize, usize), site: CallSite) -> Result<()> {
        match self.shape() == (rows, cols) {
            true => Ok(()),
            false => Err(site.shape(format!("{name} is {} but must be {rows}×{cols}", self.layout))),
        }
    }

    /// The side of a square matrix called `name`.
    pub(crate) fn side(&self, name: &str, site: CallSite) -> Result<usize> {
        match self.shape() {
            (rows, cols) if rows == cols => Ok(rows),
            _ => Err(site.shape(format!("{name} is {} but must be square", self.layout))),
        }
    }
}

impl<'a, T: Element> MatMut<'a, T> {
    fn wrap(raw: MatRef<'a, T>) -> Self {
        Self(raw)
    }

    /// Reborrows for reading.
    pub fn view(&self) -> MatRef<'_, T> {
        self.0
    }

    /// Reborrows for writing.
    pub fn view_mut(&mut self) -> MatMut<'_, T> {
        MatMut(self.0)
    }

    /// A reading view that does not borrow this one, for a kernel that takes the same array twice.
    pub(crate) fn alias(&self) -> MatRef<'a, T> {
        self.0
    }

    /// A second writable view of the same elements, for a kernel that is given them twice.
    pub(crate) fn share(&self) -> Self {
        Self(self.0)
    }

    pub(crate) fn layout(&self) -> Layout {
        self.0.layout
    }

    /// The same elements under another layout, which must stay among them.
    pub(crate) fn with(self, layout: Layout) -> Self {
        Self(self.0.with(layout))
    }

    pub(crate) fn access(&self) -> Access<'a> {
        self.0.allocation.write(self.0.layout.region(size_of::<T>()))
    }
}

/// The methods that reading and writing matrix views share.
macro_rules! matrix_methods {
    ($matrix:ident, $vector:ident) => {
        impl<'a, T: Element> $matrix<'a, T> {
            /// The number of rows.
            pub fn nrows(&self) -> usize {
                self.alias().layout.rows
            }

            /// The number of columns.
            pub fn ncols(&self) -> usize {
                self.alias().layout.cols
            }

            /// The numbers of rows and columns.
            pub fn shape(&self) -> (usize, usize) {
                (self.nrows(), self.ncols())
            }

            /// The transpose.
            pub fn t(self) -> Self {
                Self::wrap(self.alias().with(self.alias().layout.t()))
            }

            /// The elements in these rows and columns.
            #[track_caller]
            pub fn block(self, rows: impl RangeBounds<usize>, cols: impl RangeBounds<usize>) -> Result<Self> {
                Ok(Self::wrap(self.alias().with(self.alias().layout.block(rows, cols, CallSite::here("slicing"))?)))
            }

            /// Column `j`.
            #[track_caller]
            pub fn col(self, j: usize) -> Result<$vector<'a, T>> {
                Ok($vector(self.alias().block(.., j..=j)?))
            }

            /// Row `i`.
            #[track_caller]
            pub fn row(self, i: usize) -> Result<$vector<'a, T>> {
                Ok($vector(self.alias().block(i..=i, ..)?.t()))
            }

            /// The main diagonal.
            pub fn diagonal(self) -> $vector<'a, T> {
                $vector(self.alias().with(self.alias().layout.diagonal()))
            }

            /// The rows before `i`, and the rest.
            #[track_caller]
            pub fn split_at_row(self, i: usize) -> Result<(Self, Self)> {
                Ok((Self::wrap(self.alias().block(..i, ..)?), Self::wrap(self.alias().block(i.., ..)?)))
            }

            /// The columns before `j`, and the rest.
            #[track_caller]
            pub fn split_at_col(self, j: usize) -> Result<(Self, Self)> {
                Ok((Self::wrap(self.alias().block(.., ..j)?), Self::wrap(self.alias().block(.., j..)?)))
            }

            /// This or its transpose, whichever has the triangle `uplo` as its lower one.
            pub(crate) fn with_lower(self, uplo: Uplo) -> Self {
                if uplo == Uplo::Lower { self } else { self.t() }
            }
        }
    };
}
matrix_methods!(MatRef, VecRef);
matrix_methods!(MatMut, VecMut);

/// The methods that reading and writing vector views share.
macro_rules! vector_methods {
    ($vector:ident, $matrix:ident) => {
        impl<'a, T: Element> $vector<'a, T> {
            /// The number of elements.
            pub fn len(&self) -> usize {
                self.0.nrows()
            }

            /// Whether there are none.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// The elements in `range`.
            #[track_caller]
            pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
                Ok(Self(self.0.block(range, ..)?))
            }

            /// The first element, and every `step`-th after it.
            #[track_caller]
            pub fn step_by(self, step: usize) -> Result<Self> {
                if step == 0 {
                    return Err(CallSite::here("slicing").shape("the step is 0 but must be at least 1"));
                }
                let (layout, step) = (self.0.layout, step.min(self.len().max(1)));
                Ok(Self(self.0.with(Layout {
                    rows: layout.rows.div_ceil(step),
                    row_stride: layout.row_stride * step,
                    ..layout
                })))
            }

            /// As a matrix of one column.
            pub fn as_col(self) -> $matrix<'a, T> {
                $matrix::wrap(self.0)
            }

            /// As a matrix of one row.
            pub fn as_row(self) -> $matrix<'a, T> {
                self.as_col().t()
            }

            /// As a matrix of `shape` whose element (i, j) is number `i * strides.0 + j * strides.1`. No two may be the
            /// same one.
            #[track_caller]
            pub fn as_matrix(self, shape: (usize, usize), strides: (usize, usize)) -> Result<$matrix<'a, T>> {
                let layout = self.0.layout.reshaped(shape, strides, size_of::<T>(), CallSite::here("as_matrix"))?;
                Ok($matrix::wrap(self.0.with(layout)))
            }
        }
    };
}
vector_methods!(VecRef, MatRef);
vector_methods!(VecMut, MatMut);

impl<T: Element> VecMut<'_, T> {
    /// Reborrows for reading.
    pub fn view(&self) -> VecRef<'_, T> {
        VecRef(self.0)
    }

    /// Reborrows for writing.
    pub fn view_mut(&mut self) -> VecMut<'_, T> {
        VecMut(self.0)
    }
}

impl<T> fmt::Debug for MatRef<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.layout, std::any::type_name::<T>())
    }
}

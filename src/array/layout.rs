//! Where a view's elements lie in its buffer.

use std::fmt;
use std::ops::{Bound, Range, RangeBounds};

use crate::error::{CallSite, Result};
use crate::kernels::shared::ClflowLayout;
use crate::runtime::Region;

/// A triangle of a square matrix, with the diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Uplo {
    /// On and below the diagonal.
    Lower,
    /// On and above the diagonal.
    Upper,
}

impl Uplo {
    /// The same elements, seen in the transposed matrix.
    pub fn t(self) -> Self {
        match self {
            Self::Lower => Self::Upper,
            Self::Upper => Self::Lower,
        }
    }
}

/// Element (i, j) is at `offset + i * row_stride + j * col_stride`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub offset: usize,
    pub rows: usize,
    pub cols: usize,
    pub row_stride: usize,
    pub col_stride: usize,
}

impl Layout {
    pub fn column_major(rows: usize, cols: usize) -> Self {
        Self { offset: 0, rows, cols, row_stride: 1, col_stride: rows }
    }

    pub fn row_major(rows: usize, cols: usize) -> Self {
        Self::column_major(cols, rows).t()
    }

    pub fn len(self) -> usize {
        self.rows * self.cols
    }

    pub fn t(self) -> Self {
        Self { rows: self.cols, cols: self.rows, row_stride: self.col_stride, col_stride: self.row_stride, ..self }
    }

    pub fn block(self, rows: impl RangeBounds<usize>, cols: impl RangeBounds<usize>, site: CallSite) -> Result<Self> {
        let (rows, cols) = (resolve(rows, self.rows), resolve(cols, self.cols));
        if rows.start > rows.end || rows.end > self.rows || cols.start > cols.end || cols.end > self.cols {
            return Err(site.shape(format!("rows {rows:?} and columns {cols:?} are not within a {self} array")));
        }
        // An empty block keeps the old offset, since its own may lie past the buffer.
        let skipped = if rows.is_empty() || cols.is_empty() {
            0
        } else {
            rows.start * self.row_stride + cols.start * self.col_stride
        };
        Ok(Self { offset: self.offset + skipped, rows: rows.len(), cols: cols.len(), ..self })
    }

    /// ndarray's rule for elements of `size`, so that every matrix can be downloaded: it counts an empty side as one.
    pub fn is_possible(rows: usize, cols: usize, size: usize) -> bool {
        let bytes = rows.max(1).checked_mul(cols.max(1)).and_then(|len| len.checked_mul(size));
        bytes.is_some_and(|bytes| isize::try_from(bytes).is_ok())
    }

    /// A matrix over this column, with strides that count its elements. No two of the matrix's elements may coincide.
    pub fn reshaped(
        self,
        (rows, cols): (usize, usize),
        strides: (usize, usize),
        size: usize,
        site: CallSite,
    ) -> Result<Self> {
        let refuse = |why: String| site.shape(format!("a {rows}×{cols} matrix with strides {strides:?} {why}"));
        if !Self::is_possible(rows, cols, size) {
            return Err(refuse("is larger than any memory".into()));
        }
        if rows == 0 || cols == 0 {
            return Ok(Self { offset: self.offset, ..Self::column_major(rows, cols) });
        }
        // The distance from the first element to the last along each side.
        let [down, across] =
            [(rows, strides.0), (cols, strides.1)].map(|(len, stride)| (len - 1).saturating_mul(stride));
        if down.saturating_add(across) >= self.rows {
            return Err(refuse(format!("does not fit in {} elements", self.rows)));
        }
        // A side of length one has no stride of its own.
        let row_stride = if rows == 1 { across + 1 } else { strides.0 };
        let col_stride = if cols == 1 { down + 1 } else { strides.1 };
        if row_stride.min(col_stride) == 0 || (col_stride <= down && row_stride <= across) {
            return Err(refuse("overlaps itself; one stride must step over the whole of the other side".into()));
        }
        Ok(Self {
            rows,
            cols,
            row_stride: row_stride * self.row_stride,
            col_stride: col_stride * self.row_stride,
            ..self
        })
    }

    /// With a single row or column repeated to make `shape`.
    pub fn broadcast(self, (rows, cols): (usize, usize)) -> Self {
        let row_stride = if self.rows == rows { self.row_stride } else { 0 };
        let col_stride = if self.cols == cols { self.col_stride } else { 0 };
        Self { rows, cols, row_stride, col_stride, ..self }
    }

    pub fn diagonal(self) -> Self {
        Self { rows: self.rows.min(self.cols), cols: 1, row_stride: self.row_stride + self.col_stride, ..self }
    }

    /// Whether walking down a column is the closer way through memory.
    pub fn rows_are_fastest(self) -> bool {
        self.cols <= 1 || (self.rows > 1 && self.row_stride <= self.col_stride)
    }

    /// This or its transpose, whichever has its rows fastest.
    pub fn oriented(self) -> Self {
        if self.rows_are_fastest() { self } else { self.t() }
    }

    /// The columns end to end as one, if one stride reaches them all.
    pub fn flattened(self) -> Option<Self> {
        (self.cols <= 1 || self.col_stride == self.rows * self.row_stride).then_some(Self {
            rows: self.len(),
            cols: 1,
            ..self
        })
    }

    /// Whether the elements fill an unbroken range, in either order.
    pub fn is_contiguous(self) -> bool {
        self.len() <= 1 || self.oriented().flattened().is_some_and(|column| column.row_stride == 1)
    }

    /// The number of elements from the first to the last, gaps included.
    pub fn span(self) -> usize {
        if self.len() == 0 { 0 } else { (self.rows - 1) * self.row_stride + (self.cols - 1) * self.col_stride + 1 }
    }

    /// The bytes that elements of `size` occupy.
    pub fn region(self, size: usize) -> Region {
        let Self { offset, rows, cols, row_stride, col_stride } = self.oriented();
        match (cols, row_stride) {
            (1, _) => Region::strided(offset * size, size, row_stride * size, rows),
            (_, 0 | 1) if rows > 0 => {
                Region::strided(offset * size, ((rows - 1) * row_stride + 1) * size, col_stride * size, cols)
            }
            _ if self.len() == 0 => Region::span(offset * size, 0),
            _ if col_stride == rows * row_stride => Region::strided(offset * size, size, row_stride * size, self.len()),
            _ => Region::strided(offset * size, size, row_stride * size, rows).repeated(col_stride * size, cols),
        }
    }

    pub fn for_kernel(self) -> ClflowLayout {
        let [offset, rows, cols, row_stride, col_stride] =
            [self.offset, self.rows, self.cols, self.row_stride, self.col_stride].map(|value| value as i64);
        ClflowLayout { offset, rows, cols, row_stride, col_stride }
    }
}

/// Shows the shape.
impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}×{}", self.rows, self.cols)
    }
}

fn resolve(range: impl RangeBounds<usize>, len: usize) -> Range<usize> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    start..end
}

//! A model's data, with all that may go beside the features.

use clflow::{Batch, Real};

use crate::call::Call;
use crate::matrix::{Buffers, Matrix, Operand, Typed};
use crate::status::Result;

/// Rows of data. Any member but `x` may be NULL.
#[repr(C)]
pub struct Rows {
    pub x: *const Matrix,
    /// A column for each target.
    pub y: *const Matrix,
    pub weights: *const Matrix,
    /// What a generalised linear model adds to each row's linear predictor.
    pub offset: *const Matrix,
    /// One or two columns of CLFLOW_U32 codes, to cluster the standard errors by.
    pub clusters: *const Matrix,
    /// Up to three columns of them, counted from 0, whose levels least squares absorbs.
    pub absorb: *const Matrix,
}

/// `matrix` must be null or valid.
pub unsafe fn optional<T: Typed>(
    call: &Call<'_>,
    name: &'static str,
    matrix: *const Matrix,
) -> Result<Option<Operand<T>>> {
    // SAFETY: the pointer is valid.
    (!matrix.is_null()).then(|| unsafe { Buffers::new(call.queue.context()).take(name, matrix) }).transpose()
}

impl Rows {
    /// `x` is the member of that name, checked. The others must be null or valid.
    pub unsafe fn with_batch<T: Real + Typed, R>(
        &self,
        call: &Call<'_>,
        x: &Operand<T>,
        work: impl FnOnce(Batch<'_, T>) -> Result<R>,
    ) -> Result<R> {
        // SAFETY: the pointers are null or valid.
        let (y, weights, offset, clusters, factors) = unsafe {
            (
                optional::<T>(call, "y", self.y)?,
                optional::<T>(call, "weights", self.weights)?,
                optional::<T>(call, "offset", self.offset)?,
                optional::<u32>(call, "clusters", self.clusters)?,
                optional::<u32>(call, "absorb", self.absorb)?,
            )
        };
        let (x, y) = (x.matrix()?, y.as_ref().map(Operand::matrix).transpose()?);
        let [weights, offset] = [&weights, &offset].map(|it| it.as_ref().map(Operand::vector).transpose());
        let (weights, offset) = (weights?, offset?);
        let mut batch = y.as_ref().map_or_else(|| Batch::unlabelled(&x), |y| Batch::new(&x, y)).after(&[&call.ready]);
        batch = offset.iter().fold(weights.iter().fold(batch, Batch::weights), Batch::offset);
        for (codes, are_clusters) in [(&clusters, true), (&factors, false)] {
            let Some(codes) = codes.as_ref().map(Operand::matrix).transpose()? else { continue };
            for column in (0..codes.ncols()).map(|j| codes.col(j)) {
                batch = if are_clusters { batch.cluster(column?) } else { batch.absorb(column?) };
            }
        }
        work(batch)
    }
}

/// The body of an export that takes `Rows`. `$body` sees them as a `Batch` of `$T`, and the call ends when it does.
macro_rules! rows_call {
    ($handle:ident, $events:expr, $rows:ident, |$call:ident, $batch:ident, $T:ident| $body:expr) => {{
        // SAFETY: the export's pointers are null or valid.
        let x = unsafe { $rows.as_ref() }.map_or(std::ptr::null(), |rows| rows.x);
        typed_call!($handle, $events, [x], |$call, $T| {
            let work = |$batch: clflow::Batch<'_, $T>| $body;
            // SAFETY: as above, and `x` would be null if the rows were.
            unsafe { (*$rows).with_batch(&$call, &x, work) }
                .map(|done: Option<clflow::Event>| done.unwrap_or($call.ready))
        })
    }};
}

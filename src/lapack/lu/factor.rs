//! Factoring, a panel at a time from left to right.

use std::ops::Range;

use crate::array::{AsMatMut, AsVecMut, MatMut, Matrix, Real, Scalar, Uplo};
use crate::blas::{Diag, gemm, trsm};
use crate::error::Result;
use crate::kernels::shared::Interchanges;
use crate::kernels::{lu, lu_held};
use crate::lapack::strip::Strip;
use crate::lapack::triangular::judge_factor;
use crate::ops::copy;
use crate::runtime::{Event, Queue};

/// A panel that is not held in registers has at most this many columns, and is itself cut into leaves.
const PANEL_COLS: usize = 256;

/// Factors `a`, of any shape, in place as `P·L·U`, with partial pivoting. L is below the diagonal, and has ones on it.
/// Row k changed places with row `pivots[k]`, counted from 0, for each k up to the shorter side in turn.
///
/// `info` says whether the factors hold NaN or infinity, or else whether a pivot is exactly zero; they are complete all
/// the same. [`check`](super::super::check) makes an error of it. A matrix can be singular to working precision without
/// that, which [`gecon`](super::gecon) tells.
///
/// ```
/// # use clflow::{Matrix, Queue, Scalar, Vector, lapack::{self, Trans}, ndarray::array};
/// # let queue = Queue::new()?;
/// let mut a = Matrix::from_ndarray(&queue, &array![[1.0_f32, 3.0], [2.0, 4.0]])?;
/// let (mut pivots, mut info) = (Vector::zeros(&queue, 2)?, Scalar::new(&queue, 0)?);
/// let mut x = Vector::from_ndarray(&queue, &[7.0, 10.0])?;
/// let factored = lapack::getrf(&queue, &mut a, &mut pivots, &mut info, &[])?;
/// let solved = lapack::getrs(&queue, Trans::No, &a, &pivots, &mut x, &[&factored])?;
/// lapack::check(&queue, &info, &[&factored])?;
/// assert_eq!(x.to_ndarray(&queue, &[&solved])?, array![1.0, 2.0]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn getrf<T: Real>(
    queue: &Queue,
    mut a: impl AsMatMut<T>,
    mut pivots: impl AsVecMut<i32>,
    info: &mut Scalar<i32>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("getrf");
    let (mut a, pivots) = (a.as_mat_mut(), pivots.as_mat_mut());
    let (rows, cols) = a.shape();
    pivots.view().expect("the pivots", (rows.min(cols), 1), queue.site())?;
    if rows.max(cols) > i32::MAX as usize / 2 {
        return Err(queue.site().shape(format!("A is {rows}×{cols}, but pivots count only up to 2³⁰")));
    }
    let ready = queue.admit(&[], &[a.access(), pivots.access(), info.as_mat_mut().access()], deps)?;
    if rows.min(cols) == 0 {
        return info.set(queue, 0, &[&ready]);
    }
    let factored = if a.layout().row_stride == 1 {
        factor(queue, a.view_mut(), pivots, 0, PANEL_COLS, ready)?
    } else {
        let mut work = Matrix::padded_workspace(queue, rows, cols, &[&ready])?;
        let copied = copy(queue, &a, &mut work, &[&ready])?;
        let factored = factor(queue, work.view_mut(), pivots, 0, PANEL_COLS, copied)?;
        copy(queue, &work, &mut a, &[&factored])?
    };
    judge_factor(queue, a.view(), a.view().diagonal().as_col(), info, &factored)
}

/// Factors `a`, whose columns are contiguous and which starts at pivot `first`, in panels of at most `widest` columns.
/// The pivots count rows from the top of the whole matrix.
fn factor<T: Real>(
    queue: &Queue,
    mut a: MatMut<'_, T>,
    mut pivots: MatMut<'_, i32>,
    first: usize,
    widest: usize,
    mut done: Event,
) -> Result<Event> {
    let (device, mut start) = (queue.capabilities(), 0);
    let leaf_cols = if device.is_serial() { 32 } else { 8 };
    while start < pivots.nrows() {
        let strip = Strip::choose::<T>(device, a.nrows() - start, 1);
        let end = pivots.nrows().min(start + widest.min(strip.map_or(widest, |strip| strip.panel_cols(device))));
        let (mut panel, mut own) = (a.view_mut().block(start.., start..end)?, pivots.view_mut().block(start..end, ..)?);
        let top = first + start;
        done = match strip {
            Some(strip) => factor_strips(queue, strip, panel, own, top, &done)?,
            None if end - start > leaf_cols => factor(queue, panel, own, top, leaf_cols, done)?,
            None => {
                lu::Program::new(queue, &[])?.getrf_panel(top as i32, &mut panel, &mut own).run(queue, 1, &[&done])?
            }
        };
        if end - start < a.ncols() {
            let all = Interchanges::of(start..end).counted_from(first).outside_their_panel();
            done = all.make(queue, pivots.view(), a.view_mut(), &done)?;
            done = update_trailing(queue, a.view_mut(), start..end, &done)?;
        }
        start = end;
    }
    Ok(done)
}

fn factor_strips<T: Real>(
    queue: &Queue,
    strip: Strip,
    mut panel: MatMut<'_, T>,
    mut pivots: MatMut<'_, i32>,
    first: usize,
    ready: &Event,
) -> Result<Event> {
    let (strips, program) = (panel.ncols().div_ceil(strip.cols), lu_held::Program::new(queue, &strip.parameters())?);
    // After the first step, every strip has work but the one that was just factored.
    let (steps, groups) = (strips + usize::from(strips > 1), |step| if step == 0 { 1 } else { strips - 1 });
    program.getrf_strip(0, first as i32, &mut panel, &mut pivots).run_steps(queue, 0..steps, groups, &[ready])
}

/// Finishes the rows of U beside the factored `panel`, and takes their share out of the rows below.
fn update_trailing<T: Real>(queue: &Queue, a: MatMut<'_, T>, panel: Range<usize>, ready: &Event) -> Result<Event> {
    let (lower, trailing) = a.block(panel.start.., panel.start..)?.split_at_col(panel.len())?;
    let ((corner, below), (mut upper, rest)) = (lower.split_at_row(panel.len())?, trailing.split_at_row(panel.len())?);
    let solved = trsm(queue, Uplo::Lower, Diag::Unit, T::ONE, corner, &mut upper, &[ready])?;
    gemm(queue, -T::ONE, below, upper, T::ONE, rest, &[&solved])
}

//! Making a solution the shortest one, in the data's own units.
//!
//! The eigenvectors are orthogonal for the scaled features, and features may differ in scale by hundreds of orders of
//! magnitude. So the basis is reduced to echelon form, where a feature outside a dependency has an entry that is plainly
//! noise and can be zeroed; taken to the data's units; and reduced again there, which leaves it well conditioned.

use super::equations::{Equations, kernel};
use crate::array::{MatMut, MatRef, Matrix, Real, Scalar, Uplo, Vector};
use crate::blas::{gemm, syrk};
use crate::error::Result;
use crate::lapack::{potrf, potrs};
use crate::ops::copy;
use crate::runtime::{Event, Queue};

/// Removes from `coefficients` their part along the `dropped` columns of `vectors`, whose entries are good to `tolerance`.
pub(super) fn project_out<W: Real>(
    queue: &Queue,
    equations: &Equations<'_, W>,
    vectors: MatRef<'_, W>,
    dropped: &[i64],
    tolerance: W,
    mut coefficients: MatMut<'_, W>,
    ready: Event,
) -> Result<Event> {
    let (nullity, (features, targets)) = (dropped.len(), coefficients.shape());
    if nullity == 0 {
        return Ok(ready);
    }
    // The coefficients ride beside the basis through the second reduction. That cancels their largest parts exactly.
    let mut both = Matrix::workspace(queue, features, nullity + targets, &[&ready])?;
    let (mut basis, riders) = both.view_mut().split_at_col(nullity)?;
    let indices = Vector::from_ndarray(queue, dropped)?;
    let copied = copy(queue, &coefficients, riders, &[&ready])?;
    let gathered = kernel::<W>(queue, "gather_columns")?.read(&indices).read(&vectors).write(&mut basis).run(
        queue,
        nullity,
        &[&copied],
    )?;
    let reduced = echelon(queue, basis.view_mut(), nullity, W::ZERO, gathered)?;
    let convert =
        kernel::<W>(queue, "null_to_data_units")?.value(tolerance).moments(equations.moments).read(&equations.columns);
    let converted = convert.write(&mut basis).run(queue, nullity, &[&reduced])?;
    let reduced = echelon(queue, both.view_mut(), nullity, tolerance, converted)?;

    let (mut basis, riders) = both.view_mut().split_at_col(nullity)?;
    let normalised = kernel::<W>(queue, "normalise_columns")?.write(&mut basis).run(queue, nullity, &[&reduced])?;
    let returned = copy(queue, riders, &mut coefficients, &[&normalised])?;
    subtract_projection(queue, basis.view(), coefficients, returned)
}

/// Gauss-Jordan by columns, with the first `basis` columns as pivots.
fn echelon<W: Real>(queue: &Queue, mut a: MatMut<'_, W>, basis: usize, tolerance: W, ready: Event) -> Result<Event> {
    let cols = a.ncols();
    (0..basis).try_fold(ready, |done, pivot| {
        kernel::<W>(queue, "eliminate")?.index(pivot).index(basis).value(tolerance).write(&mut a).run(
            queue,
            cols,
            &[&done],
        )
    })
}

/// `w ← w − N·(NᵀN)⁻¹·Nᵀ·w`. The second round removes what the first one's rounding left.
fn subtract_projection<W: Real>(queue: &Queue, n: MatRef<'_, W>, mut w: MatMut<'_, W>, ready: Event) -> Result<Event> {
    let matrix = |cols| Matrix::workspace(queue, n.ncols(), cols, &[&ready]);
    let (mut overlaps, mut along, mut info) =
        (matrix(n.ncols())?, matrix(w.ncols())?, Scalar::workspace(queue, &[&ready])?);
    let multiplied = syrk(queue, Uplo::Lower, W::ONE, n.t(), W::ZERO, &mut overlaps, &[&ready])?;
    // N holds a diagonal block and little more, so this cannot fail; if it did, the NaN would fail the model's check.
    let factored = potrf(queue, Uplo::Lower, &mut overlaps, &mut info, &[&multiplied])?;
    (0..2).try_fold(factored, |done, _| {
        let measured = gemm(queue, W::ONE, n.t(), &w, W::ZERO, &mut along, &[&done])?;
        let solved = potrs(queue, Uplo::Lower, &overlaps, &mut along, &[&measured])?;
        gemm(queue, -W::ONE, n, &along, W::ONE, &mut w, &[&solved])
    })
}

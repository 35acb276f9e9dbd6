//! Making a solution the shortest one, in the data's own units.
//!
//! The eigenvectors are orthogonal for the scaled features, and features may differ in scale by hundreds of orders of
//! magnitude. So the basis is reduced to echelon form, where a feature outside a dependency has an entry that is
//! plainly noise and can be zeroed; taken to the data's units; and reduced again there, which leaves it well
//! conditioned.

use super::equations::Equations;
use crate::array::{MatMut, MatRef, Matrix, Real, Scalar, Uplo};
use crate::blas::{gemm, syrk};
use crate::error::Result;
use crate::kernels::spectral::Program;
use crate::lapack::{potrf, potrs};
use crate::ops::copy;
use crate::runtime::{Event, Queue};

/// Removes from the scaled `solutions` their part along the columns of `null`, whose entries are good to `tolerance`.
/// Also gives the features that each dependency involves.
pub(super) fn project_out<W: Real>(
    queue: &Queue,
    equations: &Equations<'_, W>,
    null: MatRef<'_, W>,
    tolerance: W,
    solutions: MatMut<'_, W>,
    ready: Event,
) -> Result<(Vec<Vec<usize>>, Event)> {
    let ((features, nullity), count) = (null.shape(), solutions.ncols());
    let (program, columns) = (Program::new(queue, &[])?, equations.columns());
    let change_units = |back: bool, a: &mut MatMut<'_, W>, ready: &Event| {
        program.change_units(back, columns, a).run(queue, count, &[ready])
    };
    // The solutions ride beside the basis through the second reduction. That cancels their largest parts exactly.
    let mut both = Matrix::workspace(queue, features, nullity + count, &[&ready])?;
    let (mut basis, mut riders) = both.view_mut().split_at_col(nullity)?;
    let copied = copy(queue, &solutions, &mut riders, &[&ready])?;
    let gathered = copy(queue, null, &mut basis, &[&change_units(false, &mut riders, &copied)?])?;
    let reduced = echelon(queue, basis.view_mut(), nullity, W::ZERO, gathered)?;
    let converted = program.null_to_data_units(tolerance, columns, &mut basis).run(queue, nullity, &[&reduced])?;
    let reduced = echelon(queue, both.view_mut(), nullity, tolerance, converted)?;

    let (mut basis, mut riders) = both.view_mut().split_at_col(nullity)?;
    let normalised = program.normalise_columns(&mut basis).run(queue, nullity, &[&reduced])?;
    let subtracted = subtract_projection(queue, basis.view(), riders.view_mut(), normalised)?;
    let returned = copy(queue, riders.alias(), solutions, &[&change_units(true, &mut riders, &subtracted)?])?;

    let basis = basis.view().to_ndarray(queue, &[&returned])?;
    let mut dependencies: Vec<Vec<usize>> =
        (0..nullity).map(|c| (0..features).filter(|&j| basis[(j, c)] != W::ZERO).collect()).collect();
    dependencies.sort();
    Ok((dependencies, returned))
}

/// Gauss-Jordan by columns, with the first `basis` columns as pivots.
fn echelon<W: Real>(queue: &Queue, mut a: MatMut<'_, W>, basis: usize, tolerance: W, ready: Event) -> Result<Event> {
    let cols = a.ncols();
    Program::new(queue, &[])?.eliminate(0, basis, tolerance, &mut a).run_steps(queue, 0..basis, |_| cols, &[&ready])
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

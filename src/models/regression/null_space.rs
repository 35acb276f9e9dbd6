//! Making a solution the shortest one, in the data's own units.
//!
//! The eigenvectors are orthogonal for the scaled features, and features may differ in scale by hundreds of orders of
//! magnitude. So the basis is reduced to echelon form, where a feature outside a dependency has an entry that is
//! plainly noise and can be zeroed; taken to the data's units; and reduced again there, which leaves it well
//! conditioned.

use super::equations::Equations;
use crate::array::{MatMut, MatRef, Matrix, Real};
use crate::error::Result;
use crate::kernels::spectral::Program;
use crate::runtime::{Event, Queue};

/// A spectrum's directions, with a `Measure` for each. `nullity` of them are dropped, and their entries are good to
/// `tolerance`.
pub(super) struct Directions<'a, W> {
    pub vectors: MatRef<'a, W>,
    pub measures: MatRef<'a, W>,
    pub nullity: usize,
    pub tolerance: W,
}

/// Writes a `root` of the pseudo-inverse whose rows have no part along the null space. Every solution is a combination
/// of those rows, so every solution is the shortest. Also gives the features that each dependency involves.
pub(super) fn shortest_root<W: Real>(
    queue: &Queue,
    equations: &Equations<'_, W>,
    Directions { vectors, measures, nullity, tolerance }: Directions<'_, W>,
    mut root: MatMut<'_, W>,
) -> Result<(Vec<Vec<usize>>, Event)> {
    let (program, columns, features) = (Program::new(queue, &[])?, equations.columns(), equations.features());
    // Gauss-Jordan by columns, with the basis as pivots.
    let echelon = |mut a: MatMut<'_, W>, tolerance: W, ready: &Event| {
        let cols = a.ncols();
        program.eliminate(0, nullity, tolerance, &mut a).run_steps(queue, 0..nullity, |_| cols, &[ready])
    };
    let mut both = Matrix::workspace(queue, features, features, &[])?;
    let gathered = program.gather_basis(nullity, columns, &vectors, &measures, &mut both).run(queue, features, &[])?;
    let mut basis = both.view_mut().block(.., ..nullity)?;
    let reduced = if nullity > 1 { echelon(basis.view_mut(), W::ZERO, &gathered)? } else { gathered };
    let converted = program.null_to_data_units(tolerance, columns, &mut basis).run(queue, nullity, &[&reduced])?;
    // The root rides beside the basis through the second reduction. That cancels its largest parts exactly.
    let reduced = echelon(both.view_mut(), tolerance, &converted)?;

    let basis = both.view().block(.., ..nullity)?.to_ndarray(queue, &[&reduced])?;
    let mut dependencies: Vec<Vec<usize>> =
        (0..nullity).map(|c| (0..features).filter(|&j| basis[(j, c)] != W::ZERO).collect()).collect();
    dependencies.sort();

    let later = |step: usize| (features - nullity.min(step + 1)).max(1);
    let steps = 0..if nullity < features { 2 * nullity } else { 0 };
    let projected = program.orthogonalise(0, nullity, &mut both).run_steps(queue, steps, later, &[&reduced])?;
    let riders = both.view().block(.., nullity..)?;
    Ok((dependencies, program.scatter_root(columns, &riders, &mut root).run(queue, features, &[&projected])?))
}

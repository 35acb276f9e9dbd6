//! Making a solution the shortest one, in the data's own units.
//!
//! The eigenvectors are orthogonal for the scaled features, and features may differ in scale by hundreds of orders of
//! magnitude. So the basis is reduced to echelon form, where a feature outside a dependency has an entry that is
//! plainly noise and can be zeroed; taken to the data's units; and reduced again there, which leaves it well
//! conditioned.

use ndarray::s;

use super::equations::Equations;
use crate::array::{MatMut, MatRef, Matrix, Real};
use crate::error::Result;
use crate::kernels::Record;
use crate::kernels::shared::NullFigures;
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

/// What the dropped directions leave undetermined.
#[derive(Default)]
pub(super) struct NullSpace {
    /// For each, the features that it involves.
    pub dependencies: Vec<Vec<usize>>,
    /// Whether features that vary add up to a constant other than zero, as every level's dummy does.
    pub holds_constant: bool,
    /// The largest of any vector's [`NullFigures`].
    pub cleared: f64,
    pub cleared_in_units: f64,
    pub target_product: f64,
    pub gain: f64,
}

/// Writes a `root` of the pseudo-inverse whose rows have no part along the null space. Every solution is a combination
/// of those rows, so every solution is the shortest.
pub(super) fn shortest_root<W: Real>(
    queue: &Queue,
    equations: &Equations<'_, W>,
    Directions { vectors, measures, nullity, tolerance }: Directions<'_, W>,
    mut root: MatMut<'_, W>,
) -> Result<(NullSpace, Event)> {
    let (program, columns, features) = (Program::new(queue, &[])?, equations.columns(), equations.features());
    // Gauss-Jordan by columns, with the basis as pivots.
    let echelon = |mut a: MatMut<'_, W>, tolerance: W, ready: &Event| {
        let cols = a.ncols();
        program.eliminate(0, nullity, tolerance, &mut a).run_steps(queue, 0..nullity, |_| cols, &[ready])
    };
    // The figures share the basis's download.
    let mut all = Matrix::workspace(queue, features + NullFigures::<W>::LEN, features, &[])?;
    let (mut both, mut figures) = all.view_mut().split_at_row(features)?;
    let gathered = program.gather_basis(nullity, columns, &vectors, &measures, &mut both).run(queue, features, &[])?;
    let mut basis = both.view_mut().block(.., ..nullity)?;
    let reduced = if nullity > 1 { echelon(basis.view_mut(), W::ZERO, &gathered)? } else { gathered };
    let sides = equations.parts()?.1;
    let convert = program.null_to_data_units(tolerance, columns, &sides, &mut basis, &mut figures);
    let converted = convert.run(queue, nullity, &[&reduced])?;
    // The root rides beside the basis through the second reduction. That cancels its largest parts exactly.
    let reduced = echelon(both.view_mut(), tolerance, &converted)?;

    let basis = all.view().block(.., ..nullity)?.to_ndarray(queue, &[&reduced])?;
    let mut dependencies: Vec<Vec<usize>> =
        (0..nullity).map(|c| (0..features).filter(|&j| basis[(j, c)] != W::ZERO).collect()).collect();
    dependencies.sort();
    let figures = NullFigures::in_columns(basis.slice(s![features.., ..]).mapv(W::into_f64).view());
    let largest = |figure: fn(&NullFigures<f64>) -> f64| figures.iter().map(figure).fold(0.0, f64::max);
    let null_space = NullSpace {
        dependencies,
        holds_constant: largest(|it| it.moves_intercept) > 0.0,
        cleared: largest(|it| it.cleared),
        cleared_in_units: largest(|it| it.cleared_in_units),
        target_product: largest(|it| it.target_product),
        gain: largest(|it| it.gain),
    };

    let mut both = all.view_mut().block(..features, ..)?;
    let later = |step: usize| (features - nullity.min(step + 1)).max(1);
    let steps = 0..if nullity < features { 2 * nullity } else { 0 };
    let projected = program.orthogonalise(0, nullity, &mut both).run_steps(queue, steps, later, &[&reduced])?;
    let riders = both.view().block(.., nullity..)?;
    Ok((null_space, program.scatter_root(columns, &riders, &mut root).run(queue, features, &[&projected])?))
}

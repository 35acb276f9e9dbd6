//! The covariance of a model's coefficients.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use super::basis::{Basis, product};
use super::estimate::Estimate;
use crate::array::Real;
use crate::error::Result;
use crate::lapack::eigenpairs;
use crate::models::placing::{download, upload};
use crate::runtime::{Event, Queue};

/// Beyond this ratio of variances, rounding would swamp the smaller ones in a repair in the data's units.
const MOST_SPAN: f64 = 1e8;

/// In a [`Basis`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Spread {
    entries: Vec<f64>,
    /// The target's units in a standard one.
    pub unit: f64,
}

impl Spread {
    /// From the lower triangle of `entries`.
    pub fn new(entries: Array2<f64>, unit: f64) -> Self {
        let entry = |((i, j), _): ((usize, usize), _)| entries[(i.max(j), i.min(j))];
        Self { entries: entries.indexed_iter().map(entry).collect(), unit }
    }

    /// `variance` times the inverse that the basis has the root of.
    pub fn classical<W: Real>(queue: &Queue, basis: &Basis, variance: f64, unit: f64) -> Result<Self> {
        let root = upload::<W>(queue, basis.root())?;
        let (inverse, ready) = product(queue, root.t(), root.view(), &Event::default())?;
        Ok(Self::new(download(queue, inverse.view(), &ready)? * variance, unit))
    }

    pub fn fits(&self, basis: &Basis) -> bool {
        self.entries.len() == basis.side().saturating_mul(basis.side())
    }

    pub fn entries(&self) -> ArrayView2<'_, f64> {
        let side = self.entries.len().isqrt();
        ArrayView2::from_shape((side, side), &self.entries).expect("it is square")
    }

    /// Of the features' coefficients, and of the intercept. A constant feature has NaN.
    pub fn std_errors(&self, basis: &Basis) -> (Vec<f64>, f64) {
        // A variance of zero may be rounded to either side.
        let root = |variance: f64| if variance < 0.0 { 0.0 } else { variance.sqrt() };
        let (entries, origin) = (self.entries(), Array1::from(basis.origin()));
        let errors = basis.scales.iter().zip(entries.diag()).map(|(scale, &variance)| {
            if scale.gain > 0.0 { root(variance) * scale.gain * (scale.factor * self.unit) } else { f64::NAN }
        });
        (errors.collect(), root(origin.dot(&entries.dot(&origin))) * self.unit)
    }

    /// In the data's units, with the intercept first.
    pub fn matrix(&self, basis: &Basis) -> Array2<f64> {
        let (entries, origin, last) = (self.entries(), Array1::from(basis.origin()), basis.scales.len());
        let (across, slope) = (entries.dot(&origin), |j: usize| basis.scales[j - 1].slope() * self.unit);
        Array2::from_shape_fn((last + 1, last + 1), |(i, j)| match (i.min(j), i.max(j)) {
            (0, 0) => origin.dot(&across) * self.unit * self.unit,
            (0, j) => across[j - 1] * self.unit * slope(j),
            (i, j) => entries[(i - 1, j - 1)] * slope(i) * slope(j),
        })
    }

    /// The same, with NaN for any of the `terms` that has no standard error.
    pub fn matrix_of(&self, basis: &Basis, terms: &[Estimate]) -> Array2<f64> {
        let (mut matrix, lacks) = (self.matrix(basis), |j: usize| terms[j].std_error().is_nan());
        matrix.indexed_iter_mut().filter(|((i, j), _)| lacks(*i) || lacks(*j)).for_each(|(_, entry)| *entry = f64::NAN);
        matrix
    }

    /// The inverse of [`Self::matrix`].
    fn from_matrix(matrix: ArrayView2<'_, f64>, basis: &Basis, unit: f64) -> Self {
        let means: Array1<f64> = [1.0].into_iter().chain(basis.scales.iter().map(|scale| scale.mean())).collect();
        let (across, last) = (matrix.dot(&means) / unit, basis.scales.len());
        let per_slope =
            |j: usize| if basis.scales[j].gain > 0.0 { 1.0 / (basis.scales[j].slope() * unit) } else { 0.0 };
        let entries = Array2::from_shape_fn(matrix.dim(), |(i, j)| match (i == last, j == last) {
            (true, true) => means.dot(&across) / unit,
            (true, false) => across[j + 1] * per_slope(j),
            (false, true) => 0.0,
            (false, false) => matrix[(i + 1, j + 1)] * per_slope(i) * per_slope(j),
        });
        Self::new(entries, unit)
    }

    /// If it is indefinite, the same with its negative eigenvalues set to zero (Cameron, Gelbach and Miller, 2011).
    /// That depends on the units, and is done in the data's own wherever rounding allows.
    pub fn repaired<W: Real>(&self, queue: &Queue, basis: &Basis, has_level: bool) -> Result<Option<Self>> {
        let clear = |a: &mut Array2<f64>, place: usize| {
            for axis in [Axis(0), Axis(1)].into_iter().filter(|_| !has_level) {
                a.index_axis_mut(axis, place).fill(0.0);
            }
        };
        let (mut standard, mut own) = (self.entries().to_owned(), self.matrix(basis));
        clear(&mut standard, basis.scales.len());
        clear(&mut own, 0);
        let Some(clipped) = clipped::<W>(queue, standard.view(), 1024.0)? else { return Ok(None) };

        let level = standard[(basis.scales.len(), basis.scales.len())] * self.unit * self.unit;
        let variances = own.diag().into_iter().chain([&level]).map(|it| it.abs()).filter(|&it| it != 0.0);
        let (least, most) = variances.fold((f64::INFINITY, 0.0_f64), |(least, most), it| (least.min(it), most.max(it)));
        let is_even = most / least <= MOST_SPAN.min(1e-3 / W::epsilon().into_f64());
        let in_own = if is_even { self::clipped::<W>(queue, own.view(), 0.0)? } else { None };
        Ok(Some(
            in_own.map_or_else(|| Self::new(clipped, self.unit), |own| Self::from_matrix(own.view(), basis, self.unit)),
        ))
    }
}

/// `a` without its negative eigenvalues, if any is below `margin` times the rounding.
fn clipped<W: Real>(queue: &Queue, a: ArrayView2<'_, f64>, margin: f64) -> Result<Option<Array2<f64>>> {
    let size = a.fold(0.0, |size: f64, entry| size.max(entry.abs()));
    let (values, vectors) = spectrum::<W>(queue, (&a / size).view())?;
    if !values.iter().any(|&value| value < -margin * W::epsilon().into_f64()) {
        return Ok(None);
    }
    let root = upload::<W>(queue, (vectors * values.mapv(|value| value.max(0.0).sqrt())).view())?;
    let (square, ready) = product(queue, root.view(), root.t(), &Event::default())?;
    Ok(Some(download(queue, square.view(), &ready)? * size))
}

/// The ascending eigenvalues, and the eigenvectors.
pub(super) fn spectrum<W: Real>(queue: &Queue, a: ArrayView2<'_, f64>) -> Result<(Array1<f64>, Array2<f64>)> {
    let (values, vectors, found) = eigenpairs(queue, upload::<W>(queue, a)?.view(), &Event::default())?;
    let values = values.to_ndarray(queue, &[&found])?;
    Ok((ArrayView1::from(&values).mapv(W::into_f64), download(queue, vectors.view(), &found)?))
}

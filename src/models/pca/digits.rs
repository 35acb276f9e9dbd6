//! How far each component's eigenvalue can be trusted, and what would improve it.

use crate::array::Real;
use crate::kernels::shared::ComponentFigures;

/// Beyond this many features, Jacobi's sweeps take far longer than the eigensolver.
const NARROW_FEATURES: usize = 256;

/// How the eigenpairs were found.
#[derive(Clone, Copy, Debug)]
pub(super) enum Method {
    /// From the cross-products, with errors relative to the `largest` eigenvalue.
    Plain { largest: f64 },
    /// With errors relative to the features that a component draws on. `norm` is that of their correlations.
    Graded { norm: f64 },
    /// Likewise, from a second pass along the first components.
    Twice { norm: f64 },
}

impl Method {
    /// An eigensolver's error is under this many ε times the norm.
    pub const MARGIN: f64 = 16.0;

    fn error<W: Real>(self, figures: &ComponentFigures<W>) -> f64 {
        let [value, spread, rounding] = [figures.value, figures.spread, figures.rounding].map(W::into_f64);
        let epsilon = Self::MARGIN * W::epsilon().into_f64();
        match self {
            Self::Plain { largest } => rounding + epsilon * largest,
            Self::Graded { norm } => rounding + epsilon * norm * spread,
            // Each row's coordinate is off by about ε times the features, which changes its square by twice as much.
            Self::Twice { norm } => epsilon * (norm * value + (value * spread).sqrt() + epsilon * spread),
        }
    }

    /// Of the eigenvalue, for data of type `T`.
    pub fn digits<T: Real, W: Real>(self, figures: &ComponentFigures<W>) -> f64 {
        let value = figures.value.into_f64();
        if value <= noise::<T>(figures.size.into_f64()) {
            0.0
        } else {
            digits_of(value, self.error(figures), T::epsilon().into_f64())
        }
    }

    /// The components among `kept` that might hold more than the data's rounding, and have fewer digits than `wanted`.
    fn lacking<T: Real, W: Real>(
        self,
        kept: &[ComponentFigures<W>],
        wanted: i32,
    ) -> impl Iterator<Item = &ComponentFigures<W>> {
        kept.iter().filter(move |figures| {
            let (value, error) = (figures.value.into_f64(), self.error(figures));
            value + error > noise::<T>(figures.size.into_f64()) && error * 10.0_f64.powi(wanted) > value
        })
    }

    /// Whether the units of the `features` are what leaves one of the `kept` components short of digits.
    pub fn suffers_from_units<T: Real, W: Real>(self, kept: &[ComponentFigures<W>], features: usize) -> bool {
        let is_in_small_units =
            |figures: &ComponentFigures<W>| 100.0 * figures.spread.into_f64() < figures.widest.into_f64();
        self.lacking::<T, W>(kept, wanted::<T, W>(features, 11)).any(is_in_small_units)
    }

    /// Whether one of them is short of digits that a second pass would give.
    pub fn needs_second_pass<T: Real, W: Real>(self, kept: &[ComponentFigures<W>], features: usize) -> bool {
        self.lacking::<T, W>(kept, wanted::<T, W>(features, 7)).any(|figures| figures.spread > W::ZERO)
    }
}

/// The digits that are worth more work. Narrow f64 data wants `most`.
fn wanted<T, W>(features: usize, most: i32) -> i32 {
    match (size_of::<T>(), size_of::<W>()) {
        (_, 4) => 3,
        _ if features > NARROW_FEATURES => 4,
        (4, _) => 6,
        _ => most,
    }
}

/// The squares that rounding to `T` leaves in data whose own come to `size`.
pub(super) fn noise<T: Real>(size: f64) -> f64 {
    T::epsilon().into_f64().powi(2) * size
}

/// No more than numbers that are rounded to `epsilon` hold.
pub(super) fn digits_of(value: f64, error: f64, epsilon: f64) -> f64 {
    if value > error { -(error / value).max(epsilon).log10() } else { 0.0 }
}

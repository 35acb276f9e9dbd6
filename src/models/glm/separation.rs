//! Finding the features that fit some rows perfectly.

use ndarray::Array1;

use super::newton::Terms;
use super::objective::{Objective, Point};
use super::pass::Wanted;
use crate::array::Real;
use crate::error::Result;
use crate::kernels::shared::{INFORMATION_SUM, MOST_GAIN, MOST_VIOLATION};
use crate::stats::Reader;

impl<W: Real> Objective<'_, W> {
    pub fn may_separate(&self, terms: &Terms) -> bool {
        let has_ends = self.response.family.power().is_none_or(|power| power < 2.0);
        !terms.is_penalised && self.response.link.is_unitless() && has_ends
    }

    /// If the likelihood rises for ever along the `change`, the features that it involves.
    pub fn separating<T: Real>(&self, data: &mut Reader<'_, T>, change: &Array1<f64>) -> Result<Option<Vec<usize>>> {
        let tally = data.sum(self.queue, &self.pass(change.view(), Wanted::Margins)?)?.tally;
        let tolerance = (64.0 * T::epsilon().into_f64()).max(1e-7);
        if !(tally[MOST_GAIN] > 0.0 && tally[MOST_VIOLATION] <= tolerance * tally[MOST_GAIN].min(1.0)) {
            return Ok(None);
        }
        let (moves, features) = (self.coefficients(change.view()), self.basis.scales.len());
        let size = |j: usize| {
            moves.row(j).fold(0.0, |size: f64, it| size.max(it.abs())) * f64::from(self.basis.scales[j].gain > 0.0)
        };
        let largest = (0..features).map(size).fold(0.0, f64::max);
        Ok(Some((0..features).filter(|&j| size(j) > 1e3 * tolerance.min(1e-6) * largest).collect()))
    }

    /// One step can take a few rows so far that they have no information left, and then no later one shows them. A slight
    /// ridge pulls the parameters back along just those directions.
    pub fn separating_unseen<T: Real>(&self, data: &mut Reader<'_, T>, at: &Point<W>) -> Result<Option<Vec<usize>>> {
        let (count, epsilon) = (at.parameters.len(), T::epsilon().into_f64());
        let slight = epsilon.sqrt() / 16.0 * at.tally[INFORMATION_SUM] / self.weight;
        let pulled =
            |ridge: f64| self.step::<T>(at, &Terms { square: Array1::from_elem(count, ridge), ..Terms::none(count) });
        let length = |change: &Array1<f64>| self.size_of(change) * self.weight.sqrt();
        let once = pulled(slight)?.change;
        if length(&once) < 1.0 {
            return Ok(None);
        }
        // Along other directions, twice the ridge pulls twice as far.
        let direction = pulled(2.0 * slight)?.change - 2.0 * once;
        self.separating(data, &(&direction / length(&direction).max(1.0)))
    }
}

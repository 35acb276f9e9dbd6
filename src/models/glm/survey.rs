//! The pass over the targets alone, and the sums that every pass keeps.

use serde::{Deserialize, Serialize};

use super::family::{Family, Link};
use crate::array::{Matrix, Real};
use crate::error::{Error, Result};
use crate::kernels::glm::Program;
use crate::kernels::shared::{self, MOST_GAIN, PREDICTED_ROWS, TALLIES};
use crate::models::placing::download;
use crate::ops::fold::{Combine, Fold, Term};
use crate::runtime::{Event, Queue};
use crate::stats::{Rows, Task};
use crate::team::Portable;

/// A kernel counts a part's rows in 32 bits, and its workspace is a few numbers for each.
pub(super) const MOST_ROWS: usize = 1 << 24;

/// The host's side of the kernels' `Response`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Response {
    pub family: Family,
    pub link: Link,
    pub is_observed: bool,
    /// The folds, the one held out, and whether only that counts.
    pub fold: Option<(usize, usize, bool)>,
    pub classes: usize,
    pub target_scale: f64,
    pub weight_scale: f64,
}

impl Response {
    pub fn for_kernel<W: Real>(self, level: f64) -> shared::Response<W> {
        let (folds, held, counts_held) = self.fold.unwrap_or_default();
        let [power, target_scale, weight_scale, level] =
            [self.family.power().unwrap_or(0.0), self.target_scale, self.weight_scale, level].map(W::from_f64);
        shared::Response {
            link: self.link.for_kernel(),
            is_observed: self.is_observed.into(),
            folds: folds as i32,
            held: held as i32,
            counts_held: counts_held.into(),
            classes: self.classes as i32,
            power,
            target_scale,
            weight_scale,
            level,
        }
    }

    /// What takes a pass's deviance to the data's units.
    pub fn unit(self) -> f64 {
        self.target_scale.powf(self.family.power().unwrap_or(2.0) - 2.0) / self.weight_scale
    }
}

/// Sums and largest values, by the places that the kernels name.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Tally(pub [f64; TALLIES]);

impl Tally {
    /// Room for the groups of a kernel on that many `rows`, one in each of its own.
    pub fn room<W: Real>(queue: &Queue, rows: usize, ready: &Event) -> Result<Matrix<W>> {
        Matrix::workspace(queue, rows.div_ceil(PREDICTED_ROWS), TALLIES, &[ready])
    }

    /// Waits for the groups' `places`.
    pub fn of<W: Real>(
        queue: &Queue,
        groups: &Matrix<W>,
        places: std::ops::Range<usize>,
        ready: &Event,
    ) -> Result<Self> {
        let (mut tally, mut totals) = (Self::default(), Matrix::workspace(queue, places.len(), 1, &[ready])?);
        let combine = if places.start < MOST_GAIN { Combine::Sum } else { Combine::Max };
        let folded = Fold::new(Term::Value, combine).columns(
            queue,
            groups.view().block(.., places.clone())?,
            totals.view_mut(),
            &[ready],
        )?;
        tally.0[places].iter_mut().zip(download(queue, totals.view(), &folded)?).for_each(|(to, from)| *to = from);
        Ok(tally)
    }

    pub fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|place| {
            if place < MOST_GAIN { self[place] + other[place] } else { self[place].max(other[place]) }
        }))
    }
}

impl std::ops::Index<usize> for Tally {
    type Output = f64;

    fn index(&self, place: usize) -> &f64 {
        &self.0[place]
    }
}

impl Portable for Tally {
    type Parcel = Self;

    fn pack(&self, _: &Queue) -> Result<Self> {
        Ok(*self)
    }

    fn unpack(_: &Queue, tally: Self) -> Result<Self> {
        Ok(tally)
    }
}

/// It checks the targets and the offsets. At a dispersion above 0, it also sums the saturated log-likelihood.
pub(super) struct Survey<W>(pub Response, pub W);

impl<T: Real, W: Real> Task<T> for Survey<W> {
    const NAME: &'static str = "a survey of the targets";
    type Sum = Tally;

    fn most_rows(&self, _: &Queue) -> usize {
        MOST_ROWS
    }

    fn add(
        &self,
        queue: &Queue,
        sum: &mut Option<Tally>,
        first_row: usize,
        rows: Rows<'_, T>,
        ready: &Event,
    ) -> Result<Event> {
        let (mut groups, mut faults) =
            (Tally::room::<W>(queue, rows.len(), ready)?, Matrix::workspace(queue, 2, 1, &[ready])?);
        let (cleared, count) = (faults.fill(queue, u32::MAX, &[ready])?, groups.nrows());
        let done = Program::<W, T>::new(queue, &[])?
            .survey_targets(
                self.0.for_kernel(0.0),
                self.1,
                &rows.y,
                &rows.weights_or_none()?,
                &rows.offsets_or_none(),
                &mut groups,
                &mut faults,
            )
            .run(queue, count, &[&cleared])?;
        let faults = faults.to_ndarray(queue, &[&done])?.mapv(|row| (row != u32::MAX).then_some(row as usize));
        if let Some(row) = faults[(0, 0)] {
            let (family, value, row) =
                (self.0.family, rows.y.block(row..=row, ..)?.to_ndarray(queue, &[&done])?[(0, 0)], first_row + row);
            return Err(queue.site().invalid(format!(
                "y is {value} at row {row}, counted from 0, but a {family} target must be {}",
                family.range()
            )));
        }
        if let Some(row) = faults[(1, 0)] {
            let message = format!("the offset is NaN or infinite at row {}, counted from 0", first_row + row);
            return Err(Error::NonFinite { message, at: queue.site() });
        }
        let own =
            Tally::of(queue, &groups, 0..MOST_GAIN, &done)?.and(Tally::of(queue, &groups, MOST_GAIN..TALLIES, &done)?);
        *sum = Some(sum.unwrap_or_default().and(own));
        Ok(done)
    }

    fn merge(_: &Queue, sum: Tally, other: &Tally) -> Result<Tally> {
        Ok(sum.and(*other))
    }
}

impl<W: Real> Portable for Survey<W> {
    type Parcel = (Response, f64);

    fn pack(&self, _: &Queue) -> Result<Self::Parcel> {
        Ok((self.0, self.1.into_f64()))
    }

    fn unpack(_: &Queue, (response, dispersion): Self::Parcel) -> Result<Self> {
        Ok(Self(response, W::from_f64(dispersion)))
    }
}

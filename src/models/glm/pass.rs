//! The pass that finds the deviance at some coefficients, and what a Newton step from there needs.

use serde::{Deserialize, Serialize};

use super::survey::{MOST_ROWS, Response, Tally};
use crate::array::{MatMut, MatRef, Matrix, Real, Uplo};
use crate::blas::{Summation, gemm, syrk};
use crate::error::Result;
use crate::kernels::glm::Program;
use crate::kernels::shared::{MOST_GAIN, TALLIES};
use crate::models::inference::{Coordinates, Scores};
use crate::ops::multiply_cols;
use crate::runtime::{Event, Queue};
use crate::stats::{Rows, Task, Total, rows_in_hand};
use crate::team::{Packed, Portable};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Wanted {
    Deviance,
    /// That, the information and the score, from a Gram kernel and in standard units.
    Products(Summation),
    /// The same from whitened rows.
    Whitened,
    /// Whether the coefficients, as a direction, separate the rows.
    Margins,
    /// The products of a multinomial model's scores.
    Meat,
}

pub(super) struct Pass<W> {
    pub response: Response,
    pub wanted: Wanted,
    /// The table of cl_kernels/models/predictor.h and what it leaves out, or for classes a column of parameters for
    /// each.
    pub table: Matrix<W>,
    pub level: f64,
    pub coordinates: Coordinates<W>,
}

pub(super) struct Summed<W> {
    pub tally: Tally,
    pub total: Option<Total<W>>,
}

/// What `weigh_rows` writes. Any may have no rows.
type Outputs<'a, T, W> = (MatMut<'a, T>, MatMut<'a, W>, MatMut<'a, T>);

impl<W: Real> Pass<W> {
    /// Gives the groups' tallies.
    fn weigh<T: Real>(
        &self,
        queue: &Queue,
        (first_row, rows): (usize, Rows<'_, T>),
        (mut working, mut scores, mut squares): Outputs<'_, T, W>,
        ready: &Event,
    ) -> Result<(Matrix<W>, Event)> {
        let (program, response) = (Program::<W, T>::new(queue, &[])?, self.response.for_kernel(self.level));
        // The null model has no features.
        let (batch, offsets) =
            (Rows { x: rows.x.block(.., ..self.table.nrows())?, ..rows }.for_kernel()?, rows.offsets_or_none());
        let mut groups = Tally::room(queue, rows.len(), ready)?;
        let count = groups.nrows();
        let launch = match self.wanted {
            Wanted::Margins => program.measure_direction(response, first_row, batch, &self.table, &mut groups),
            _ => program.weigh_rows(
                response,
                first_row,
                batch,
                &offsets,
                &self.table,
                &mut working,
                &mut scores,
                &mut squares,
                &mut groups,
            ),
        };
        launch.run(queue, count, &[ready]).map(|done| (groups, done))
    }

    fn add_rows<T: Real>(
        &self,
        queue: &Queue,
        total: &mut Option<Total<W>>,
        part: (usize, Rows<'_, T>),
        ready: &Event,
    ) -> Result<(Matrix<W>, Event)> {
        let (rows, side) = (part.1, self.coordinates.side());
        let length = |is_wanted: bool| if is_wanted { rows.len() } else { 0 };
        let mut working = Matrix::workspace(queue, length(matches!(self.wanted, Wanted::Products(_))), 2, &[ready])?;
        let mut scores = Matrix::workspace(queue, length(self.wanted == Wanted::Whitened), 2, &[ready])?;
        let (groups, weighed) =
            self.weigh(queue, part, (working.view_mut(), scores.view_mut(), rows.x.nothing().written()), ready)?;
        if matches!(self.wanted, Wanted::Deviance | Wanted::Margins) {
            return Ok((groups, weighed));
        }
        let total = Total::so_far(queue, total, (side, side + 1), &weighed)?;
        if let Wanted::Products(summation) = self.wanted {
            let (residuals, information) = working.view().split_at_col(1)?;
            self.coordinates.add_products(queue, total, Rows::new(rows.x, residuals, Some(information)), summation)?;
        } else {
            let ((mut whitened, ready), (information, score)) =
                (self.coordinates.whiten(queue, rows, &total.ready)?, total.sums.view_mut().split_at_col(side)?);
            let ready = gemm(queue, W::ONE, &whitened, scores.view().col(0)?, W::ONE, score, &[&ready])?;
            let ready = multiply_cols(queue, scores.view().col(1)?, &mut whitened, &[&ready])?;
            total.ready = syrk(queue, Uplo::Lower, W::ONE, &whitened, W::ONE, information, &[&ready])?;
        }
        Ok((groups, total.ready.clone()))
    }
}

impl<T: Real, W: Real> Task<T> for Pass<W> {
    const NAME: &'static str = "a Newton step";
    type Sum = Summed<W>;

    fn most_rows(&self, queue: &Queue) -> usize {
        let width = self.coordinates.side() * (2 + self.response.classes);
        let is_copied = self.response.classes > 0 || self.wanted == Wanted::Whitened;
        if is_copied { rows_in_hand(queue, width * size_of::<W>()).max(256) } else { MOST_ROWS }
    }

    fn add(
        &self,
        queue: &Queue,
        sum: &mut Option<Summed<W>>,
        first_row: usize,
        rows: Rows<'_, T>,
        ready: &Event,
    ) -> Result<Event> {
        let Summed { tally, total } = sum.get_or_insert(Summed { tally: Tally::default(), total: None });
        let (groups, done) = match self.response.classes {
            0 => self.add_rows(queue, total, (first_row, rows), ready)?,
            _ => self.add_classes(queue, total, (first_row, rows), ready)?,
        };
        let places = if self.wanted == Wanted::Margins { MOST_GAIN..TALLIES } else { 0..MOST_GAIN };
        *tally = tally.and(Tally::of(queue, &groups, places, &done)?);
        Ok(done)
    }

    fn merge(queue: &Queue, sum: Summed<W>, other: &Summed<W>) -> Result<Summed<W>> {
        let total = sum.total.zip(other.total.as_ref()).map(|(own, theirs)| own.plus(queue, theirs)).transpose()?;
        Ok(Summed { tally: sum.tally.and(other.tally), total })
    }
}

impl<T: Real, W: Real> Scores<T, W> for Pass<W> {
    const NAMES: [&'static str; 2] = ["squared scores", "scores by cluster"];

    fn table(&self) -> MatRef<'_, W> {
        self.table.view()
    }

    fn find(
        &self,
        queue: &Queue,
        rows: Rows<'_, T>,
        (scores, squares): (MatMut<'_, W>, MatMut<'_, T>),
        ready: &Event,
    ) -> Result<Event> {
        Ok(self.weigh(queue, (0, rows), (rows.x.nothing().written(), scores, squares), ready)?.1)
    }

    fn information(&self, queue: &Queue, rows: Rows<'_, T>, ready: &Event) -> Result<Option<(Matrix<T>, Event)>> {
        let mut working = Matrix::workspace(queue, rows.len(), 2, &[ready])?;
        let outputs = (working.view_mut(), rows.x.nothing().written(), rows.x.nothing().written());
        self.weigh(queue, (0, rows), outputs, ready).map(|(_, done)| Some((working, done)))
    }
}

impl<W: Real> Portable for Pass<W> {
    type Parcel = (Response, Wanted, Packed, f64, <Coordinates<W> as Portable>::Parcel);

    fn pack(&self, queue: &Queue) -> Result<Self::Parcel> {
        Ok((
            self.response,
            self.wanted,
            Packed::new(queue, &self.table, &Event::default())?,
            self.level,
            self.coordinates.pack(queue)?,
        ))
    }

    fn unpack(queue: &Queue, (response, wanted, table, level, coordinates): Self::Parcel) -> Result<Self> {
        Ok(Self {
            response,
            wanted,
            table: table.matrix(queue)?,
            level,
            coordinates: Coordinates::unpack(queue, coordinates)?,
        })
    }
}

impl<W: Real> Portable for Summed<W> {
    type Parcel = (Tally, Option<Packed>);

    fn pack(&self, queue: &Queue) -> Result<Self::Parcel> {
        Ok((self.tally, self.total.as_ref().map(|total| total.pack(queue)).transpose()?))
    }

    fn unpack(queue: &Queue, (tally, total): Self::Parcel) -> Result<Self> {
        Ok(Self { tally, total: total.map(|total| Total::unpack(queue, total)).transpose()? })
    }
}

//! The passes of a multinomial model. Its parameters are those of each class in turn, and its rows are always whitened
//! if there is a root.

use super::pass::{Pass, Wanted};
use super::survey::Tally;
use crate::array::{MatRef, Matrix, Real, Tiles, Uplo};
use crate::blas::{gemm, syrk};
use crate::error::Result;
use crate::kernels::glm::Program;
use crate::models::inference::{ClusterSums, Pile, product};
use crate::runtime::{Event, Queue};
use crate::stats::{Rows, Task, Total};
use crate::team::Portable;

/// Some rows, each in a column.
struct Weighed<W> {
    rows: Matrix<W>,
    /// As `weigh_classes` leaves them.
    factors: Matrix<W>,
    tallies: Matrix<W>,
    ready: Event,
}

impl<W: Real> Weighed<W> {
    /// Each row times its `which` factor for each class, and if it is to be `counted`, whether it has weight.
    fn expand<T: Real>(
        &self,
        queue: &Queue,
        which: usize,
        counted: Option<MatRef<'_, T>>,
        ready: &Event,
    ) -> Result<(Matrix<W>, Event)> {
        let (classes, rows) = (self.factors.nrows() / 3, self.rows.view());
        let mut out =
            Matrix::workspace(queue, classes * rows.nrows() + usize::from(counted.is_some()), rows.ncols(), &[ready])?;
        let ((tiles, groups), factors) = (
            Tiles::cover(out.shape(), false, queue.group_size()),
            self.factors.view().block(which * classes..(which + 1) * classes, ..)?,
        );
        let (program, weights) = (Program::<W, T>::new(queue, &[])?, counted.unwrap_or(rows.nothing()));
        program
            .expand_rows(tiles, &rows, &factors, &weights, &mut out)
            .run(queue, groups, &[ready])
            .map(|done| (out, done))
    }
}

impl<W: Real> Pass<W> {
    fn weigh_classes<T: Real>(
        &self,
        queue: &Queue,
        (first_row, part): (usize, Rows<'_, T>),
        ready: &Event,
    ) -> Result<Weighed<W>> {
        let (rows, ready) = self.coordinates.whiten(queue, part, ready)?;
        let (predictors, ready) = product(queue, self.table.t(), rows.view(), &ready)?;
        let is_kept = !matches!(self.wanted, Wanted::Deviance | Wanted::Margins);
        let mut factors =
            Matrix::workspace(queue, 3 * self.table.ncols(), if is_kept { part.len() } else { 0 }, &[&ready])?;
        let (mut tallies, weights) = (Tally::room(queue, part.len(), &ready)?, part.weights_or_none()?);
        let (program, response, groups) =
            (Program::<W, T>::new(queue, &[])?, self.response.for_kernel(0.0), tallies.nrows());
        let launch = match self.wanted {
            Wanted::Margins => {
                program.measure_margins(response, first_row, &part.y, &weights, &predictors, &mut tallies)
            }
            _ => program.weigh_classes(response, first_row, &part.y, &weights, &predictors, &mut factors, &mut tallies),
        };
        launch.run(queue, groups, &[&ready]).map(|ready| Weighed { rows, factors, tallies, ready })
    }

    /// The total has the information but for its diagonal blocks, the score, and then those blocks. Gives the groups'
    /// tallies.
    pub(super) fn add_classes<T: Real>(
        &self,
        queue: &Queue,
        total: &mut Option<Total<W>>,
        part: (usize, Rows<'_, T>),
        ready: &Event,
    ) -> Result<(Matrix<W>, Event)> {
        let (weighed, (side, classes)) = (self.weigh_classes(queue, part, ready)?, self.table.shape());
        if weighed.factors.ncols() == 0 {
            return Ok((weighed.tallies, weighed.ready));
        }
        let (count, is_meat) = (side * classes, self.wanted == Wanted::Meat);
        let total = Total::so_far(queue, total, (count, count + if is_meat { 0 } else { 1 + side }), &weighed.ready)?;
        let (square, rest) = total.sums.view_mut().split_at_col(count)?;
        let (expanded, ready) = weighed.expand::<T>(queue, if is_meat { 0 } else { 2 }, None, &total.ready)?;
        let mut done =
            syrk(queue, Uplo::Lower, if is_meat { W::ONE } else { -W::ONE }, &expanded, W::ONE, square, &[&ready])?;
        drop(expanded);
        if !is_meat {
            let ((score, blocks), (expanded, ready)) =
                (rest.split_at_col(1)?, weighed.expand::<T>(queue, 1, None, &done)?);
            done = gemm(queue, W::ONE, &expanded, weighed.rows.t(), W::ONE, blocks, &[&ready])?;
            let (scores, by_class) =
                (weighed.factors.t().block(.., ..classes)?, score.col(0)?.as_matrix((side, classes), (1, side))?);
            done = gemm(queue, W::ONE, &weighed.rows, scores, W::ONE, by_class, &[&done])?;
        }
        total.ready = done.clone();
        Ok((weighed.tallies, done))
    }
}

/// Completes the information in the total of a whole pass.
pub(super) fn place_blocks<T: Real, W: Real>(queue: &Queue, mut total: Total<W>) -> Result<Total<W>> {
    let count = total.sums.nrows();
    let (mut information, blocks) = total.sums.view_mut().split_at_col(count + 1)?;
    let (tiles, groups) = Tiles::cover(blocks.shape(), false, queue.group_size());
    total.ready = Program::<W, T>::new(queue, &[])?.place_blocks(tiles, &blocks, &mut information).run(
        queue,
        groups,
        &[&total.ready],
    )?;
    Ok(total)
}

/// The pass that sums the scores over clusters.
pub(super) struct ClusteredClasses<W>(pub Pass<W>);

impl<T: Real, W: Real> Task<T> for ClusteredClasses<W> {
    const NAME: &'static str = "classes' scores by cluster";
    type Sum = Pile<W>;

    fn most_rows(&self, queue: &Queue) -> usize {
        Task::<T>::most_rows(&self.0, queue)
    }

    fn add(
        &self,
        queue: &Queue,
        pile: &mut Option<Pile<W>>,
        _: usize,
        rows: Rows<'_, T>,
        ready: &Event,
    ) -> Result<Event> {
        let weighed = self.0.weigh_classes(queue, (0, rows), ready)?;
        let (scores, ready) = weighed.expand(queue, 0, Some(rows.weights_or_none()?), &weighed.ready)?;
        let keys: Vec<_> = rows.clusters.into_iter().flatten().collect();
        let sums = ClusterSums::new(queue, &keys, scores.nrows(), &ready, |sorted, sums| {
            sorted.sum(queue, scores.t(), sums, &ready)
        })?;
        let done = sums.ready.clone();
        *pile = Some(Pile::add(queue, pile.take(), sums)?);
        Ok(done)
    }

    fn merge(queue: &Queue, pile: Pile<W>, other: &Pile<W>) -> Result<Pile<W>> {
        Pile::add(queue, Some(pile), other.merged(queue)?)
    }
}

impl<W: Real> Portable for ClusteredClasses<W> {
    type Parcel = <Pass<W> as Portable>::Parcel;

    fn pack(&self, queue: &Queue) -> Result<Self::Parcel> {
        self.0.pack(queue)
    }

    fn unpack(queue: &Queue, pass: Self::Parcel) -> Result<Self> {
        Pass::unpack(queue, pass).map(Self)
    }
}

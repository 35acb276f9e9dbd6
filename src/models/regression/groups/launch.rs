//! The launches of grouped fits.
//!
//! Short groups of a few features are fitted whole in registers. The rest go through the batched Cholesky solve, and
//! what that cannot settle through the batched eigensolver. Only the device knows how many each stage has, so the later
//! ones are always launched, and return at once if they have none.

use super::super::kinds::Solver;
use super::super::options::LinearRegression;
use crate::array::{MatRef, Matrix, Real, StackMut, Vector};
use crate::error::Result;
use crate::kernels::shared::{
    Allowed, Batch, FITTING_GROUP, GroupColumn, GroupResults, GroupSlots, SLOT_PLACES, SLOTS_PLACE, SPECTRAL_PLACE,
    STAGED_ROWS,
};
use crate::kernels::{Record, groups, small_groups};
use crate::lapack::small::{self, Given, System};
use crate::runtime::{Event, Queue};

/// Up to this many features, a group's sums fit a work-item's registers.
const MOST_HELD_FEATURES: usize = 12;
/// Bound the slots' memory, and that of the chunks.
const SLOT_BYTES: usize = 256 << 20;
const CHUNK_BYTES: usize = 64 << 20;
const LEAST_CHUNK: usize = 1024;
const MOST_CHUNKS: usize = 2048;
/// A multiplication here takes as long as this many of a product's, and a spectral solve as long as this many rows for
/// each feature.
const SCALAR_COST: f64 = 16.0;
const SOLVE_COST: f64 = 30.0;

#[derive(Clone, Copy)]
pub(super) struct Job<'a, T> {
    pub queue: &'a Queue,
    pub options: &'a LinearRegression,
    pub batch: Batch<'a, T>,
    pub offsets: MatRef<'a, i64>,
    pub results: &'a dyn Fn() -> GroupResults<'a, T>,
}

/// The groups that are left, in any order, and how many. With no list, that is all of them.
struct Pending {
    list: Matrix<i32>,
    count: Matrix<i32>,
}

/// The sums of the long groups' chunks.
struct Chunks<W> {
    rows: usize,
    records: Matrix<W>,
    owners: Matrix<i64>,
}

impl<T: Real> Job<'_, T> {
    pub fn run<W: Real>(&self, ready: &Event) -> Result<Event> {
        let (pending, held) = self.fit_held::<W>(ready)?;
        let (chunks, summed) = self.sum_chunks::<W>(&pending, &held)?;
        self.fit_pending(&pending, &chunks, summed)
    }

    fn groups(&self) -> usize {
        self.offsets.nrows() - 1
    }

    /// Of `[x | y | 1]`.
    fn width(&self) -> usize {
        self.batch.x.ncols() + 2
    }

    /// The reals in a piece's record, and in a work-group's stage.
    fn lengths(&self) -> (usize, usize) {
        (self.width() * (self.width() + 1) + 1, (STAGED_ROWS + 2) * self.width())
    }

    /// Only the device knows the groups' lengths, so each launch takes an equal number of `count` things. Also gives a
    /// launch's work, when there are `solves` as well as the sums.
    fn per_launch<W>(&self, count: usize, solves: usize) -> (usize, f64) {
        let rows = self.batch.x.nrows() as f64 + SOLVE_COST * (solves * self.batch.x.ncols()) as f64;
        let work = SCALAR_COST * rows * (self.width() as f64).powi(2) / 2.0;
        let launches = (work / self.queue.capabilities().launch_work::<W>()).ceil().max(1.0);
        (count.div_ceil(launches as usize).max(self.queue.capabilities().cores), work / launches)
    }

    fn fit_held<W: Real>(&self, ready: &Event) -> Result<(Pending, Event)> {
        let (Self { queue, options, batch, .. }, groups, features) = (*self, self.groups(), self.batch.x.ncols());
        let is_tried = features <= MOST_HELD_FEATURES && options.solver != Solver::Spectral;
        let mut list = Matrix::workspace(queue, if is_tried { groups } else { 0 }, 1, &[ready])?;
        let mut count = Matrix::workspace(queue, is_tried.into(), 1, &[ready])?;
        let mut done = count.zero(queue, &[ready])?;
        if is_tried {
            let parameters = [("FEATURES", features), ("WEIGHTED", usize::from(batch.weights.nrows() > 0))];
            let (program, size) =
                (small_groups::Program::<W, T>::new(queue, &parameters)?, queue.group_size().min(FITTING_GROUP));
            let (step, work) = self.per_launch::<W>(groups, 0);
            for first in (0..groups).step_by(step) {
                let last = groups.min(first + step);
                done = program
                    .fit_held_groups(
                        first,
                        last,
                        options.intercept,
                        batch,
                        &self.offsets,
                        (self.results)(),
                        &mut list,
                        &mut count,
                    )
                    .making(work)
                    .run_groups(queue, (last - first).div_ceil(size), size, &[&done])?;
            }
        }
        Ok((Pending { list, count }, done))
    }

    fn sum_chunks<W: Real>(&self, pending: &Pending, ready: &Event) -> Result<(Chunks<W>, Event)> {
        let (Self { queue, options, batch, .. }, (record, stage)) = (*self, self.lengths());
        let most = (CHUNK_BYTES / ((record + stage) * size_of::<W>())).clamp(1, MOST_CHUNKS);
        let rows = batch.x.nrows().div_ceil(most).max(LEAST_CHUNK);
        let count = if batch.x.nrows() > rows { batch.x.nrows().div_ceil(rows) } else { 0 };
        let ((step, work), mut done) = (self.per_launch::<W>(count, 0), ready.clone());
        let mut stages = Matrix::workspace(queue, stage, step.min(count), &[ready])?;
        let (mut records, mut owners) =
            (Matrix::workspace(queue, record, count, &[ready])?, Matrix::workspace(queue, count, 1, &[ready])?);
        for first in (0..count).step_by(step) {
            done = groups::Program::<W, T>::new(queue, &[])?
                .sum_chunks(
                    first,
                    rows,
                    options.intercept,
                    batch,
                    &self.offsets,
                    &pending.count,
                    &mut stages,
                    &mut records,
                    &mut owners,
                )
                .making(work)
                .run(queue, step.min(count - first), &[&done])?;
        }
        Ok((Chunks { rows, records, owners }, done))
    }

    fn fit_pending<W: Real>(&self, pending: &Pending, chunks: &Chunks<W>, mut done: Event) -> Result<Event> {
        let (Self { queue, options, batch, offsets, .. }, features, width) =
            (*self, self.batch.x.ncols(), self.width());
        let (frame, (step, work)) = (GroupColumn::<W>::LEN * width, self.per_launch::<W>(self.groups(), self.groups()));
        let slot_bytes = (features * (2 * features + width + 1) + frame) * size_of::<W>();
        let slots = self.groups().min(step).min(SLOT_BYTES / slot_bytes).max(1);
        let (workers, (record, stage)) = (slots.min(8 * queue.capabilities().cores), self.lengths());

        let matrix = |rows, cols| Matrix::<W>::workspace(queue, rows, cols, &[&done]);
        let (mut stages, mut sums) = (matrix(stage, workers)?, matrix(record, workers)?);
        let (mut frames, mut values) = (matrix(frame, slots)?, matrix(slots, features)?);
        let buffer = |cols: usize| Vector::<W>::workspace(queue, slots * features * cols, &[&done]);
        let buffers = [buffer(features)?, buffer(features)?, buffer(width)?];
        let stack = |which: usize| -> Result<StackMut<'_, W>> {
            let cols = buffers[which].len() / (slots * features);
            Ok(buffers[which].view().as_stack((slots, features, cols), [features * cols, 1, features])?.written())
        };
        let (equations, factors, sides) = (stack(0)?.alias(), stack(1)?.alias(), stack(2)?.alias());
        let integers = |len| Matrix::<i32>::workspace(queue, len, 1, &[&done]);
        let (mut counts, mut info, mut unsettled) = (integers(SLOT_PLACES)?, integers(slots)?, integers(slots)?);
        let (counts, frames) = (counts.view_mut(), frames.view_mut());
        let limit = |place: usize| counts.alias().block(place..=place, ..).map(Some);

        let program = groups::Program::<W, T>::new(queue, &[])?;
        let allowed = match options.solver {
            Solver::Auto => Allowed::Any,
            Solver::Cholesky => Allowed::Cholesky,
            Solver::Spectral => Allowed::Spectral,
        };
        for first in (0..self.groups()).step_by(slots) {
            let (centred, list) = (options.intercept, pending.list.view());
            let in_hand =
                || GroupSlots { first, centred, pending: list, counts: counts.share(), frames: frames.share() };
            let [to_equations, to_factors, to_sides] = [equations, factors, sides].map(|stack| stack.written().into());
            let Chunks { rows, records, owners } = chunks;
            done = program
                .form_groups(
                    in_hand(),
                    *rows,
                    batch,
                    &offsets,
                    &pending.count,
                    records,
                    owners,
                    &mut stages,
                    &mut sums,
                    to_equations,
                    to_factors,
                    to_sides,
                )
                .making(work)
                .run(queue, workers, &[&done])?;
            if allowed != Allowed::Spectral {
                done = small::potrf(
                    queue,
                    factors,
                    factors.written(),
                    false,
                    (info.view_mut(), limit(SLOTS_PLACE)?),
                    &done,
                )?;
                let system = System { limit: limit(SLOTS_PLACE)?, ..System::new(Given::Lower, factors) };
                done = system.solve(queue, sides.written(), None, &done)?;
            }
            done = program
                .finish_by_cholesky(
                    in_hand(),
                    allowed,
                    &info,
                    equations.into(),
                    sides.into(),
                    (self.results)(),
                    &mut unsettled,
                    factors.written().into(),
                )
                .run_items(queue, slots, &[&done])?;
            if allowed != Allowed::Cholesky {
                let vectors = Some(factors.written());
                done = small::syevd(
                    queue,
                    factors,
                    values.view_mut(),
                    vectors,
                    (info.view_mut(), limit(SPECTRAL_PLACE)?),
                    &done,
                )?;
                done = program
                    .finish_by_spectrum(
                        in_hand(),
                        &unsettled,
                        equations.into(),
                        &values,
                        factors.written().into(),
                        sides.written().into(),
                        (self.results)(),
                    )
                    .run_items(queue, slots, &[&done])?;
            }
        }
        Ok(done)
    }
}

//! Making passes over data.

use super::sharing::Crew;
use super::task::add_batch;
use super::{Batch, BatchSource, Demeaning, Extras, Gather, Method, Rows, State, Task};
use crate::array::Real;
use crate::blas::Summation;
use crate::error::{Error, Result};
use crate::runtime::{Event, Queue};
use crate::team::Team;

/// Makes passes over data, and checks that its batches agree with each other and with earlier passes.
pub(crate) struct Reader<'a, T> {
    origin: Origin<'a, T>,
    pub(super) team: Option<&'a Team<'a>>,
    /// The numbers of features and targets, once a batch has been seen.
    pub widths: Option<(usize, usize)>,
    /// What else its batches have, likewise.
    pub(super) extras: Option<Extras>,
    takes_extras: bool,
    /// What every sum takes out of the rows first.
    pub demeaning: Option<Demeaning>,
    /// The rows in a pass, once one has been made.
    rows: Option<usize>,
    needs_targets: bool,
    needs_rewind: bool,
    /// Whether another pass can be made.
    pub can_rewind: bool,
    /// Whether the source has been reset since its last pass.
    is_at_start: bool,
}

#[allow(clippy::large_enum_variant, reason = "a pass has only one")]
enum Origin<'a, T> {
    Whole(Batch<'a, T>),
    Source(&'a mut dyn BatchSource<T>),
}

impl<'a, T: Real> Reader<'a, T> {
    fn new(origin: Origin<'a, T>) -> Self {
        Self {
            origin,
            team: None,
            widths: None,
            extras: None,
            takes_extras: false,
            demeaning: None,
            rows: None,
            needs_targets: true,
            needs_rewind: false,
            can_rewind: true,
            is_at_start: false,
        }
    }

    pub fn of_batch(batch: Batch<'a, T>) -> Self {
        Self::new(Origin::Whole(batch))
    }

    pub fn of_source(source: &'a mut dyn BatchSource<T>) -> Self {
        Self::new(Origin::Source(source))
    }

    pub fn allowing_no_targets(self) -> Self {
        Self { needs_targets: false, ..self }
    }

    pub fn taking_extras(self) -> Self {
        Self { takes_extras: true, ..self }
    }

    /// What the batches have besides features, targets and weights, once a pass has found one.
    pub fn extras(&self) -> Extras {
        self.extras.unwrap_or_default()
    }

    pub fn refusing_streams(self) -> Self {
        Self { needs_rewind: true, ..self }
    }

    pub(super) fn in_team(self, team: &'a Team<'a>) -> Self {
        Self { team: Some(team), ..self }
    }

    /// Whether no team shares the passes.
    pub fn is_alone(&self) -> bool {
        self.team.is_none()
    }

    /// The number of features, once a pass has found a batch.
    pub fn features(&self) -> usize {
        self.widths.map_or(0, |(features, _)| features)
    }

    /// Readies this process's rows for a pass, and says whether another can follow it.
    pub(super) fn rewind(&mut self) -> Result<bool> {
        if let (Origin::Source(source), false) = (&mut self.origin, self.is_at_start) {
            (self.can_rewind, self.is_at_start) = (source.reset()?, true);
        }
        Ok(self.can_rewind)
    }

    /// The cheapest summation that keeps the data's digits, or after which the data can still be summed again. If that
    /// many `digits` were asked for, fewer may do.
    pub fn careful_summation(&mut self, queue: &Queue, digits: Option<u32>) -> Result<Summation> {
        let others = self.team.map_or(&[][..], |team| team.queues());
        if !others.iter().chain([queue]).any(|queue| Summation::Compensated.on::<T>(queue) == Summation::Compensated) {
            return Ok(Summation::Wide);
        }
        let can_repeat = match self.team.map(|team| team.ranks(queue)).filter(|ranks| ranks.are_many()) {
            Some(ranks) => self.rewind_with_followers(ranks)?,
            None => self.rewind()?,
        };
        Ok(if can_repeat { Summation::Compensated } else { Summation::of_stream(digits) })
    }

    /// Calls `work(index, first_row, batch)` on each batch, and gives the number of rows. A source's next batch is
    /// asked for once the event that `work` returned is complete.
    pub fn for_each_batch(
        &mut self,
        queue: &Queue,
        mut work: impl FnMut(usize, usize, &Batch<'_, T>) -> Result<Event>,
    ) -> Result<usize> {
        let (site, mut rows) = (queue.site(), 0);
        self.rewind()?;
        self.is_at_start = false;
        let mut take = |index: usize, batch: &Batch<'_, T>| {
            let ((features, targets), first) = (batch.widths(), *self.widths.get_or_insert(batch.widths()));
            if (features, targets) != first {
                return Err(site.shape(format!(
                    "batch {index} has {features} features and {targets} targets, but the first had {} and {}",
                    first.0, first.1
                )));
            }
            let first = *self.extras.get_or_insert(batch.extras());
            if batch.extras() != first {
                let (own, first) = (batch.extras().describe(), first.describe());
                return Err(site.shape(format!("batch {index} has {own}, but the first had {first}")));
            }
            if !self.takes_extras {
                batch.refuse_extras(site)?;
            }
            if features == 0 && !self.needs_targets {
                return Err(site.shape("X has no columns; it needs at least one"));
            }
            if self.needs_targets && (features == 0 || targets == 0) {
                let message = format!("X has {features} columns and y has {targets}; each needs at least one");
                return Err(site.shape(message));
            }
            let done = work(index, rows, batch);
            rows += batch.len();
            done
        };
        match &mut self.origin {
            Origin::Whole(batch) => drop(take(0, batch)?),
            Origin::Source(source) => {
                if self.needs_rewind && !self.can_rewind {
                    return Err(site.invalid("the source cannot go back to its start, and must be read twice"));
                }
                for index in 0.. {
                    let Some(batch) = source.next()? else { break };
                    take(index, &batch)?.wait()?;
                }
            }
        }
        Ok(rows)
    }

    /// Calls `work` as [`Batch::for_each_part`] does, with rows numbered through the whole pass.
    pub fn pass(
        &mut self,
        queue: &Queue,
        most_rows: usize,
        mut work: impl FnMut(usize, Rows<'_, T>, &Event) -> Result<Event>,
    ) -> Result<()> {
        let rows = self.for_each_batch(queue, |_, first_row, batch| {
            batch.for_each_part(queue, most_rows, |first, part, ready| work(first_row + first, part, ready))
        })?;
        self.check_repeated(queue, rows)
    }

    fn check_repeated(&mut self, queue: &Queue, rows: usize) -> Result<()> {
        match *self.rows.get_or_insert(rows) {
            first if first == rows => Ok(()),
            first => Err(queue.site().invalid(format!(
                "the source gave {first} rows and then, after a reset, {rows}; it must repeat itself"
            ))),
        }
    }

    /// A pass that makes the task's sum over the rows of the whole team.
    pub fn sum<K: Task<T>>(&mut self, queue: &Queue, task: &K) -> Result<K::Sum> {
        let sum = match self.team.map(|team| team.ranks(queue)).filter(|ranks| ranks.are_many()) {
            Some(ranks) => self.sum_with_followers(queue, ranks, task)?,
            None => self.own_sum(queue, task)?,
        };
        sum.ok_or(Error::NoRows { at: queue.site() })
    }

    /// The sum over this process's rows, if it has any.
    pub(super) fn own_sum<K: Task<T>>(&mut self, queue: &Queue, task: &K) -> Result<Option<K::Sum>> {
        let demeaning = self.demeaning.clone();
        let Some(team) = self.team else {
            let (mut sum, work) = (None, (task, demeaning.as_ref()));
            let rows = self.for_each_batch(queue, |_, first, batch| add_batch(queue, work, &mut sum, first, batch))?;
            return self.check_repeated(queue, rows).map(|()| sum);
        };
        let mut crew = Crew::new(queue, &team.queues()[1..], task, demeaning.as_ref())?;
        let rows = self.for_each_batch(queue, |_, first_row, batch| crew.add(first_row, batch))?;
        self.check_repeated(queue, rows)?;
        team.note_rows(crew.rows());
        crew.into_sum()
    }

    pub fn moments<W: Real>(&mut self, queue: &Queue, method: impl Into<Method>) -> Result<State<W>> {
        self.sum(queue, &Gather::new(method.into()))
    }
}

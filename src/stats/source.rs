//! Data that arrives a batch at a time, and making passes over it.

use std::ops::Range;

use super::{Batch, Rows, Runs, State};
use crate::array::Real;
use crate::error::{CallSite, Error, Result};
use crate::runtime::{Event, Queue};

/// Rows that come a batch at a time, from files, a database or a generator. [`Batches`] is one for data in memory.
///
/// A batch is finished with before the next is asked for, so a source can reuse its buffers.
pub trait BatchSource<T> {
    /// Goes back to the first batch, and says whether it could. It is called before each pass. A stream returns
    /// `false`, and is then read once.
    fn reset(&mut self) -> Result<bool>;

    /// The next batch, or `None` at the end. [`Error::from_source`] wraps a failure of your own.
    fn next(&mut self) -> Result<Option<Batch<'_, T>>>;
}

/// A [`BatchSource`] over batches in memory.
///
/// ```
/// use clflow::{Batch, Batches, LinearRegression, Queue, ndarray::array};
///
/// let (x, y) = ([array![1.0_f32, 2.0], array![3.0]], [array![3.0, 5.0], array![7.0]]);
/// let mut source = Batches::new(x.iter().zip(&y).map(|(x, y)| Batch::new(x, y)));
/// let model = LinearRegression::new().fit_source(&Queue::new()?, &mut source)?;
/// assert_eq!(model.rows(), 3);
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Clone)]
pub struct Batches<'a, T> {
    batches: Vec<Batch<'a, T>>,
    next: usize,
}

impl<'a, T: Real> Batches<'a, T> {
    /// These batches, in order.
    pub fn new(batches: impl IntoIterator<Item = Batch<'a, T>>) -> Self {
        Self { batches: batches.into_iter().collect(), next: 0 }
    }

    /// One batch, cut into batches of `rows` rows.
    #[track_caller]
    pub fn split(whole: &Batch<'a, T>, rows: usize) -> Result<Self> {
        let site = CallSite::here("Batches::split");
        whole.check(site)?;
        if rows == 0 {
            return Err(site.invalid("a batch needs at least one row"));
        }
        let range = |first: usize| -> Range<usize> { first..whole.len().min(first.saturating_add(rows)) };
        (0..whole.len()).step_by(rows).map(|first| whole.range(range(first))).collect::<Result<Vec<_>>>().map(Self::new)
    }
}

impl<T: Real> BatchSource<T> for Batches<'_, T> {
    fn reset(&mut self) -> Result<bool> {
        self.next = 0;
        Ok(true)
    }

    fn next(&mut self) -> Result<Option<Batch<'_, T>>> {
        self.next += 1;
        Ok(self.batches.get(self.next - 1).cloned())
    }
}

/// Makes passes over data, and checks that its batches agree with each other and with earlier passes.
pub(crate) struct Reader<'a, T> {
    origin: Origin<'a, T>,
    /// The numbers of features and targets, once a batch has been seen.
    widths: Option<(usize, usize)>,
    /// The rows in a pass, once one has been made.
    rows: Option<usize>,
    needs_targets: bool,
    /// Whether another pass can be made.
    pub can_rewind: bool,
}

enum Origin<'a, T> {
    Whole(Batch<'a, T>),
    Source(&'a mut dyn BatchSource<T>),
}

impl<'a, T: Real> Reader<'a, T> {
    pub fn of_batch(batch: Batch<'a, T>) -> Self {
        Self { origin: Origin::Whole(batch), widths: None, rows: None, needs_targets: true, can_rewind: true }
    }

    pub fn of_source(source: &'a mut dyn BatchSource<T>) -> Self {
        Self { origin: Origin::Source(source), widths: None, rows: None, needs_targets: true, can_rewind: true }
    }

    pub fn allowing_no_targets(self) -> Self {
        Self { needs_targets: false, ..self }
    }

    /// The number of features, once a pass has found rows.
    pub fn features(&self) -> usize {
        self.widths.map_or(0, |(features, _)| features)
    }

    /// Calls `work` as [`Batch::for_each_part`] does, with rows numbered through the whole pass.
    pub fn pass(
        &mut self,
        queue: &Queue,
        most_rows: usize,
        mut work: impl FnMut(usize, Rows<'_, T>, &Event) -> Result<Event>,
    ) -> Result<()> {
        let (site, mut rows) = (queue.site(), 0);
        let mut take = |index: usize, batch: &Batch<'_, T>| {
            let ((features, targets), expected) = (batch.widths(), *self.widths.get_or_insert(batch.widths()));
            if (features, targets) != expected {
                let (first_features, first_targets) = expected;
                return Err(site.shape(format!(
                    "batch {index} has {features} features and {targets} targets, but the first had {first_features} and {first_targets}"
                )));
            }
            if features == 0 && !self.needs_targets {
                return Err(site.shape("X has no columns; it needs at least one"));
            }
            if self.needs_targets && (features == 0 || targets == 0) {
                return Err(
                    site.shape(format!("X has {features} columns and y has {targets}; each needs at least one"))
                );
            }
            let done = batch.for_each_part(queue, most_rows, |first, part, ready| work(rows + first, part, ready));
            rows += batch.len();
            done
        };
        match &mut self.origin {
            Origin::Whole(batch) => drop(take(0, batch)?),
            Origin::Source(source) => {
                self.can_rewind = source.reset()?;
                for index in 0.. {
                    let Some(batch) = source.next()? else { break };
                    take(index, &batch)?.wait()?;
                }
            }
        }
        match *self.rows.get_or_insert(rows) {
            first if first == rows => Ok(()),
            first => Err(site.invalid(format!(
                "the source gave {first} rows and then, after a reset, {rows}; it must repeat itself"
            ))),
        }
    }

    /// A pass that gathers the moments.
    pub fn moments<W: Real>(&mut self, queue: &Queue, runs: Runs) -> Result<State<W>> {
        let mut state = None;
        self.pass(queue, usize::MAX, |first_row, rows, ready| {
            State::accumulate(queue, &mut state, rows, first_row, runs, ready)
        })?;
        state.ok_or(Error::NoRows { at: queue.site() })
    }
}

//! Checking the batches, and counting their rows and values.

use super::shares::shares;
use crate::array::{Matrix, Real, Vector};
use crate::error::{Error, Result};
use crate::kernels::Record;
use crate::kernels::binning::Program;
use crate::kernels::shared::{CATEGORY_LIMIT, Findings};
use crate::runtime::{Event, Queue};
use crate::stats::{Batch, Rows};

/// What counts as a value.
pub(super) struct Rules<T> {
    pub missing: T,
    /// For each feature, 0 if it is numeric, or else the number of categories that have bins.
    pub limits: Vector<i32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Counts {
    pub rows: usize,
    /// Those that are not missing.
    pub values: usize,
    pub longest_row: usize,
}

/// The counts of each batch in a pass.
#[derive(Default)]
pub(super) struct Census {
    pub batches: Vec<Counts>,
    pub is_weighted: bool,
}

impl Counts {
    fn plus(self, other: Self) -> Self {
        let longest_row = self.longest_row.max(other.longest_row);
        Self { rows: self.rows + other.rows, values: self.values + other.values, longest_row }
    }
}

impl Census {
    pub fn total(&self) -> Counts {
        self.batches.iter().copied().fold(Counts::default(), Counts::plus)
    }

    /// Counts batch number `index`, and calls `work` as [`Batch::for_each_part`] does on each part that has proved
    /// valid.
    pub fn add<T: Real>(
        &mut self,
        queue: &Queue,
        rules: &Rules<T>,
        index: usize,
        batch: &Batch<'_, T>,
        most_rows: usize,
        mut work: impl FnMut(usize, Rows<'_, T>, &Event) -> Result<Event>,
    ) -> Result<Event> {
        batch.check(queue.site()).map_err(|error| match error {
            Error::Shape { message, at } => at.shape(format!("in batch {index}, {message}")),
            other => other,
        })?;
        let mut counts = Counts::default();
        let done = batch.for_each_part(queue, most_rows, |first_row, rows, ready| {
            counts = counts.plus(rules.survey(queue, (index, first_row), rows, ready)?);
            work(first_row, rows, ready)
        })?;
        self.batches.push(counts);
        self.is_weighted |= batch.is_weighted();
        Ok(done)
    }
}

impl<T: Real> Rules<T> {
    pub fn new(queue: &Queue, missing: T, limits: impl Iterator<Item = usize>) -> Result<Self> {
        let limits: Vec<i32> = limits.map(|limit| limit as i32).collect();
        Ok(Self { missing, limits: Vector::from_ndarray(queue, &limits)? })
    }

    /// Waits. `place` is the batch, and the number there of the first row.
    fn survey(&self, queue: &Queue, place: (usize, usize), rows: Rows<'_, T>, ready: &Event) -> Result<Counts> {
        let (share, groups) = shares(rows.len(), 16 * queue.capabilities().cores);
        let (program, weights) = (Program::new(queue, &[])?, rows.weights_or_none()?);
        let mut findings = Matrix::workspace(queue, Findings::LEN, groups, &[ready])?;
        let survey = program.survey(share, self.missing, &self.limits, &rows.x, &rows.y, &weights, &mut findings);
        let surveyed = survey.run(queue, groups, &[ready])?;
        let mut counts = Counts { rows: rows.len(), ..Counts::default() };
        for Findings { present, longest, bad } in Findings::in_columns(findings.to_ndarray(queue, &[&surveyed])?.view())
        {
            if bad != i64::MAX {
                return Err(self.explain(queue, place, rows, bad as usize, ready)?);
            }
            counts = counts.plus(Counts { rows: 0, values: present as usize, longest_row: longest as usize });
        }
        Ok(counts)
    }

    /// The error for element number `bad` of `[x | y | weights]`, by rows.
    fn explain(
        &self,
        queue: &Queue,
        (batch, first_row): (usize, usize),
        rows: Rows<'_, T>,
        bad: usize,
        ready: &Event,
    ) -> Result<Error> {
        let (features, targets, at) = (rows.x.ncols(), rows.y.ncols(), queue.site());
        let (row, column) = (bad / (features + targets + 1), bad % (features + targets + 1));
        let place = format!("batch {batch}, row {}", first_row + row);
        if column == features + targets {
            return Ok(at.invalid(format!("the weight at {place}, counted from 0, is negative, NaN or infinite")));
        }
        if let Some(target) = column.checked_sub(features) {
            let message = format!("y holds NaN or infinity at {place}, column {target}, counted from 0");
            return Ok(Error::NonFinite { message, at });
        }
        let value = rows.x.block(row..=row, column..=column)?.to_ndarray(queue, &[ready])?[(0, 0)];
        let found = format!("X holds {value} at {place}, column {column}, counted from 0");
        Ok(match self.limits.get(queue, column, &[])? {
            0 => Error::NonFinite { message: format!("{found}; use NaN or `missing` for a value that is absent"), at },
            _ => at.invalid(format!("{found}; a category must be a whole number from 0 up to {CATEGORY_LIMIT}")),
        })
    }
}

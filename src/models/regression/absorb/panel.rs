//! The rows' labels in each factor's order, without the singletons.

use std::ops::Range;

use super::census::{Listed, Lists};
use crate::array::{Matrix, Real, Scalar};
use crate::error::Result;
use crate::kernels::effects::Program;
use crate::kernels::shared::Starts;
use crate::ops::copy;
use crate::ops::sort::{Sorted, bound_of, shares};
use crate::runtime::{Event, Queue};
use crate::stats::Total;

/// The rows in one factor's order.
pub(super) struct Ordered<W> {
    pub sorted: Sorted,
    /// Each one's part of its level's weight, negated for the largest factor.
    pub parts: Matrix<W>,
    /// Its levels of the other factors.
    pub others: Matrix<u32>,
}

pub(super) struct Panel<W> {
    /// The levels of the `largest` factor come first.
    pub starts: Starts,
    pub largest: usize,
    pub factors: Vec<Ordered<W>>,
    pub codes: Matrix<u32>,
    pub level_weights: Matrix<W>,
    /// The rows dropped.
    pub singletons: usize,
    pub ready: Event,
}

impl<W: Real> Panel<W> {
    /// Waits. The first `count` columns of the `lists` are factors.
    pub fn new(queue: &Queue, lists: Lists<W>, count: usize) -> Result<Self> {
        let Listed { codes, mut weights, ready } = lists.joined(queue)?;
        drop(lists);
        let (column, mut starts) =
            (|factor| codes.view().block(.., factor..=factor), Starts { first: [0; 3], count: [0; 3] });
        for factor in 0..count {
            starts.count[factor] = bound_of(queue, column(factor)?, &ready)?;
        }
        let largest = (0..count).rev().max_by_key(|&factor| starts.count[factor]).unwrap_or(0);
        let levels = starts.count.iter().map(|&count| count as usize).sum::<usize>();
        if levels > i32::MAX as usize {
            return Err(queue
                .site()
                .invalid(format!("the factors' largest codes add up to {levels}; codes should count from 0")));
        }
        let mut next = starts.count[largest];
        for factor in (0..count).filter(|&factor| factor != largest) {
            (starts.first[factor], next) = (next, next + starts.count[factor]);
        }
        let sort = |factor| Sorted::new(queue, column(factor)?, starts.count[factor], &ready);
        let sorted = (0..count).map(sort).collect::<Result<Vec<_>>>()?;
        let (singletons, ready) = drop_singletons(queue, (starts, levels), &codes, &sorted, &mut weights)?;

        let Total { sums: level_weights, ready } = Total::zeros(queue, (levels, 1), &ready)?;
        let mut panel = Self { starts, largest, factors: Vec::new(), codes, level_weights, singletons, ready };
        sorted.into_iter().try_for_each(|sorted| panel.line_up(queue, sorted, count, &weights))?;
        Ok(panel)
    }

    pub fn levels(&self, factor: usize) -> Range<usize> {
        levels_of(self.starts, factor)
    }

    /// Adds the next of `count` factors.
    fn line_up(&mut self, queue: &Queue, sorted: Sorted, count: usize, weights: &Matrix<W>) -> Result<()> {
        let (factor, rows) = (self.factors.len(), weights.nrows());
        let own = self.level_weights.view_mut().block(levels_of(self.starts, factor), ..)?;
        let ready = sorted.sum(queue, weights.view(), own, &self.ready)?;
        let mut parts = Matrix::workspace(queue, rows, 1, &[&ready])?;
        let mut others = Matrix::workspace(queue, rows, count - 1, &[&ready])?;
        let (sign, (share, groups)) = (if factor == self.largest { -W::ONE } else { W::ONE }, shares(queue, rows));
        let Self { starts, codes, level_weights, .. } = &*self;
        self.ready = Program::<W>::new(queue, &[])?
            .line_up(
                share,
                factor as i32,
                sign,
                *starts,
                codes,
                &sorted.keys(),
                &sorted.order(),
                weights,
                level_weights,
                &mut parts,
                &mut others,
            )
            .run(queue, groups, &[&ready])?;
        self.factors.push(Ordered { sorted, parts, others });
        Ok(())
    }
}

fn levels_of(Starts { first, count }: Starts, factor: usize) -> Range<usize> {
    first[factor] as usize..(first[factor] + count[factor]) as usize
}

/// Zeroes the weights of rows that are alone in a level, until there are none, and counts them.
fn drop_singletons<W: Real>(
    queue: &Queue,
    (starts, levels): (Starts, usize),
    codes: &Matrix<u32>,
    sorted: &[Sorted],
    weights: &mut Matrix<W>,
) -> Result<(usize, Event)> {
    let (program, rows, mut done) =
        (Program::<W>::new(queue, &[])?, codes.nrows(), Event::join(sorted.iter().map(|it| &it.ready))?);
    let matrix = |rows, cols| Matrix::<u32>::workspace(queue, rows, cols, &[&done]);
    let (mut ranges, mut counts) = (matrix(levels, 2)?, matrix(levels, 1)?);
    let (mut orders, mut are_dropped) = (matrix(rows, sorted.len())?, matrix(rows, 1)?);
    let ((share, groups), mut total) = (shares(queue, rows), Scalar::new(queue, 0)?);
    done = are_dropped.zero(queue, &[&ranges.zero(queue, &[&done])?])?;
    for (factor, sorted) in sorted.iter().enumerate() {
        let mut own = ranges.view_mut().block(levels_of(starts, factor), ..)?;
        done = program.find_levels(share, &sorted.keys(), &mut own).run(queue, groups, &[&done])?;
        done = copy(queue, sorted.order(), orders.view_mut().block(.., factor..=factor)?, &[&done])?;
    }
    done = program.count_level_rows(&ranges, &mut counts).run_items(queue, levels, &[&done])?;
    let mut dropped = 0;
    loop {
        let round = program.drop_singletons(starts, codes, &orders, &ranges, &mut counts, &mut are_dropped, &mut total);
        done = round.run_items(queue, levels, &[&done])?;
        if std::mem::replace(&mut dropped, total.get(queue, &[&done])?) == dropped {
            break;
        }
    }
    Ok((dropped as usize, program.clear_dropped(share, &are_dropped, weights).run(queue, groups, &[&done])?))
}

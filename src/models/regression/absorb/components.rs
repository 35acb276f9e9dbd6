//! Counting the parameters that the effects use up.

use super::panel::{Ordered, Panel};
use crate::array::{MatRef, Matrix, Real, Scalar};
use crate::error::Result;
use crate::kernels::effects::Program;
use crate::ops::sort::{gather_words, shares};
use crate::runtime::{Event, Queue};

/// Each round of joins takes every so many rows. The sparse ones leave little for the last.
const STEPS: [i32; 3] = [64, 8, 1];

pub(super) struct Counts {
    /// Those of each factor that have rows.
    pub levels: Vec<usize>,
    pub all: usize,
    /// Without the factors that are nested in a cluster. The intercept still counts.
    pub outside_clusters: usize,
}

impl<W: Real> Panel<W> {
    /// Two factors lose one parameter for each set of levels that rows connect, which is exact. Three lose those of the
    /// two pairs that have most, and may truly lose more.
    pub fn count_parameters(&self, queue: &Queue) -> Result<Counts> {
        let factors = 0..self.factors.len();
        let levels =
            factors.clone().map(|factor| self.count_roots(queue, factor, self.codes.view().nothing(), &self.ready));
        let levels = levels.collect::<Result<Vec<_>>>()?;
        let pairs = factors.clone().flat_map(|a| {
            (0..a).map(move |b| if self.levels(a).len() > self.levels(b).len() { [a, b] } else { [b, a] })
        });
        let mut pairs =
            pairs.map(|pair| Ok((self.count_components(queue, pair)?, pair))).collect::<Result<Vec<_>>>()?;
        pairs.sort_by(|a, b| b.cmp(a));
        let parameters = |among: &[usize]| {
            let shared = pairs.iter().filter(|(_, pair)| pair.iter().all(|factor| among.contains(factor))).take(2);
            (among.iter().map(|&factor| levels[factor]).sum::<usize>() - shared.map(|(count, _)| count).sum::<usize>())
                .max(1)
        };
        let mut outside = Vec::new();
        for factor in factors.clone() {
            if !self.is_nested(queue, factor)? {
                outside.push(factor);
            }
        }
        Ok(Counts { all: parameters(&factors.collect::<Vec<_>>()), outside_clusters: parameters(&outside), levels })
    }

    /// Whether some column of clusters never splits one of its levels.
    fn is_nested(&self, queue: &Queue, factor: usize) -> Result<bool> {
        let (Ordered { sorted, parts, .. }, (share, groups)) =
            (&self.factors[factor], shares(queue, self.codes.nrows()));
        for column in self.factors.len()..self.codes.ncols() {
            let (clusters, mut splits) = (self.codes.view().col(column)?, Scalar::new(queue, 0)?);
            let found = Program::<W>::new(queue, &[])?
                .find_split_levels(share, &sorted.keys(), &sorted.order(), parts, &clusters, &mut splits)
                .run(queue, groups, &[&self.ready])?;
            if splits.get(queue, &[&found])? == 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The sets of levels of the factor `joined` that the levels of the factor `by` connect.
    fn count_components(&self, queue: &Queue, [by, joined]: [usize; 2]) -> Result<usize> {
        let (Ordered { sorted, parts, others }, levels) = (&self.factors[by], self.levels(joined));
        let (others, none) = (others.view().col(joined - usize::from(joined > by))?, self.codes.view().nothing());
        let matrix = || Matrix::workspace(queue, self.level_weights.nrows(), 1, &[&self.ready]);
        let (mut parents, mut roots, program) = (matrix()?, matrix()?, Program::<W>::new(queue, &[])?);
        let mut done = gather_words(queue, none, none, parents.view_mut(), &self.ready)?;
        done = gather_words(queue, none, none, roots.view_mut(), &done)?;
        let (share, groups) = shares(queue, self.codes.nrows());
        for step in STEPS {
            done = program.join_levels(share, step, &sorted.keys(), parts, &others, &roots, &mut parents).run(
                queue,
                groups,
                &[&done],
            )?;
            let find = program.find_roots(levels.start as u32, levels.len(), &mut parents, &mut roots);
            done = find.run_items(queue, levels.len(), &[&done])?;
        }
        self.count_roots(queue, joined, roots.view(), &done)
    }

    /// Without `roots`, it counts all of the factor's levels that have rows.
    fn count_roots(&self, queue: &Queue, factor: usize, roots: MatRef<'_, u32>, ready: &Event) -> Result<usize> {
        let (levels, mut total) = (self.levels(factor), Scalar::new(queue, 0)?);
        let (share, groups) = shares(queue, levels.len());
        let counted = Program::<W>::new(queue, &[])?
            .count_roots(share, levels.start as u32, levels.len(), &self.level_weights, &roots, &mut total)
            .run(queue, groups, &[ready])?;
        Ok(total.get(queue, &[&counted])? as usize)
    }
}

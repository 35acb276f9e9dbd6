//! Rows that kernels can read.

use std::ops::Range;

use super::conversions::Conversions;
use super::labels::{MOST_CLUSTERS, MOST_FACTORS};
use crate::array::{Element, MatRef, Real};
use crate::error::Result;
use crate::kernels::shared;

#[derive(Clone, Copy)]
pub(crate) struct Rows<'a, T> {
    pub x: MatRef<'a, T>,
    pub y: MatRef<'a, T>,
    pub weights: Option<MatRef<'a, T>>,
    pub offsets: Option<MatRef<'a, T>>,
    pub clusters: [Option<MatRef<'a, u32>>; MOST_CLUSTERS],
    pub factors: [Option<MatRef<'a, u32>>; MOST_FACTORS],
    pub conversions: Conversions,
}

impl<'a, T: Real> Rows<'a, T> {
    pub fn new(x: MatRef<'a, T>, y: MatRef<'a, T>, weights: Option<MatRef<'a, T>>) -> Self {
        let (clusters, factors, conversions) = Default::default();
        Self { x, y, weights, offsets: None, clusters, factors, conversions }
    }

    pub fn len(&self) -> usize {
        self.x.nrows()
    }

    /// The weights, or a matrix with no rows.
    pub fn weights_or_none(&self) -> Result<MatRef<'a, T>> {
        self.weights.map_or(self.x.block(..0, ..), Ok)
    }

    pub fn offsets_or_none(&self) -> MatRef<'a, T> {
        self.offsets.unwrap_or(self.x.nothing())
    }

    pub fn for_kernel(self) -> Result<shared::Batch<'a, T>> {
        Ok(shared::Batch { x: self.x, y: self.y, weights: self.weights_or_none()? })
    }

    pub fn range(mut self, rows: Range<usize>) -> Result<Self> {
        fn cut<'a, 'b: 'a, E: Element>(
            mut views: impl Iterator<Item = &'a mut MatRef<'b, E>>,
            rows: &Range<usize>,
        ) -> Result<()> {
            views.try_for_each(|view| view.block(rows.clone(), ..).map(|part| *view = part))
        }
        cut([&mut self.x, &mut self.y].into_iter().chain(&mut self.weights).chain(&mut self.offsets), &rows)?;
        cut(self.clusters.iter_mut().chain(&mut self.factors).flatten(), &rows)?;
        Ok(self)
    }

    /// Parts of at most `most` rows, each with the number of its first.
    pub fn parts(self, most: usize) -> impl Iterator<Item = Result<(usize, Self)>> {
        let size = self.len().div_ceil(self.len().div_ceil(most).max(1)).max(1);
        (0..self.len()).step_by(size).map(move |first| Ok((first, self.range(first..self.len().min(first + size))?)))
    }
}

//! Covariances that do not assume independent errors of equal variance.

use std::fmt;
use std::marker::PhantomData;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::basis::{Basis, Coordinates, congruent, product};
use super::clusters::{ClusterSums, Pile};
use super::meat::{Clustered, Route, Scores, Unclustered};
use super::spread::Spread;
use crate::array::{Matrix, Real, Uplo};
use crate::blas::syrk;
use crate::error::{CallSite, Result};
use crate::kernels::inference::Program;
use crate::models::placing::upload;
use crate::ops::fold::{Combine, Fold, Term};
use crate::runtime::{Event, Queue};
use crate::stats::{Reader, Total};

/// What standard errors assume. With n rows, k parameters and a row's leverage h:
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Covariance {
    /// Independent errors, of equal variance at equal weight.
    #[default]
    Classical,
    /// White's, for independent errors of any variances.
    Hc0,
    /// That times n / (n − k).
    Hc1,
    /// Each squared residual is divided by 1 − h.
    Hc2,
    /// Each is divided by (1 − h)².
    Hc3,
    /// Errors that may be correlated within a [cluster](crate::Batch::cluster). A batch with clusters implies it.
    Clustered,
}

impl fmt::Display for Covariance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["classical", "HC0", "HC1", "HC2", "HC3", "clustered"][*self as usize])
    }
}

impl Covariance {
    pub(crate) fn needs_leverage(self) -> bool {
        matches!(self, Self::Hc2 | Self::Hc3)
    }

    /// What is computed if this is asked of `data`, which has had a pass.
    pub(crate) fn of<T: Real>(self, data: &Reader<'_, T>, is_penalised: bool, site: CallSite) -> Result<Self> {
        let extras = data.extras();
        let kind = if extras.clusters > 0 { Self::Clustered } else { self };
        let fault = match kind {
            _ if self.needs_leverage() && extras.clusters > 0 => format!("{self} is for rows without clusters"),
            _ if self.needs_leverage() && extras.factors > 0 => {
                format!("{self} needs each row's leverage, which absorbed effects hide; use HC1 or clusters")
            }
            Self::Classical => return Ok(kind),
            Self::Clustered if extras.clusters == 0 => "clustered errors need a batch with clusters".into(),
            _ if is_penalised => format!("a penalised fit has no standard errors, {kind} or otherwise"),
            _ if !data.can_rewind => kind.needs_rows(),
            _ => return Ok(kind),
        };
        Err(site.invalid(fault))
    }

    pub(crate) fn needs_rows(self) -> String {
        format!("{self} errors need a second pass over the rows, which moments and streams cannot give")
    }
}

/// A covariance, and how it was found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Robust {
    pub kind: Covariance,
    /// How many each column has.
    pub clusters: Vec<usize>,
    pub is_repaired: bool,
    pub spread: Spread,
}

impl Robust {
    /// It repairs a two-way one that is indefinite. `has_level` says whether the last coordinate is a parameter.
    pub fn new<W: Real>(
        queue: &Queue,
        (kind, clusters): (Covariance, Vec<usize>),
        spread: Spread,
        basis: &Basis,
        has_level: bool,
    ) -> Result<Self> {
        let repaired = if clusters.len() > 1 { spread.repaired::<W>(queue, basis, has_level)? } else { None };
        Ok(Self { kind, clusters, is_repaired: repaired.is_some(), spread: repaired.unwrap_or(spread) })
    }

    /// The degrees of freedom of its tests.
    pub fn df(&self, otherwise: f64) -> f64 {
        self.clusters.iter().min().map_or(otherwise, |&clusters| clusters as f64 - 1.0)
    }

    /// For a summary.
    pub fn describe(&self) -> String {
        let counts: Vec<_> = self.clusters.iter().map(usize::to_string).collect();
        let within = if counts.is_empty() { String::new() } else { format!(", in {} clusters", counts.join(" and ")) };
        let repair = if self.is_repaired { "; negative eigenvalues were set to zero" } else { "" };
        format!("Standard errors: {}{within}{repair}", self.kind)
    }
}

/// One robust covariance.
pub(crate) struct Plan<'a> {
    pub kind: Covariance,
    pub basis: &'a Basis,
    pub condition: f64,
    /// How far from 1 a leverage of 1 may be found.
    pub leverage_rounding: f64,
    /// What the sums are multiplied by, besides G / (G − 1) for G clusters.
    pub correction: f64,
    /// As a [`Spread`] has it.
    pub unit: f64,
    /// Whether the last coordinate is a parameter.
    pub has_level: bool,
}

impl Plan<'_> {
    /// Makes a pass, and waits.
    pub fn run<T: Real, W: Real, S: Scores<T, W>>(
        &self,
        queue: &Queue,
        data: &mut Reader<'_, T>,
        scores: S,
    ) -> Result<Robust> {
        let (entries, clusters) = match self.kind {
            Covariance::Clustered => {
                let sums = data.sum(queue, &Clustered(scores, PhantomData))?;
                of_clusters::<T, W>(
                    queue,
                    &[upload(queue, self.basis.root_of_centred().view())?, upload(queue, self.basis.root())?],
                    &sums,
                )?
            }
            _ => (self.by_rows(queue, data, scores)?, Vec::new()),
        };
        Robust::new::<W>(
            queue,
            (self.kind, clusters),
            Spread::new(entries * self.correction, self.unit),
            self.basis,
            self.has_level,
        )
    }

    fn by_rows<T: Real, W: Real, S: Scores<T, W>>(
        &self,
        queue: &Queue,
        data: &mut Reader<'_, T>,
        scores: S,
    ) -> Result<Array2<f64>> {
        let route = match self.kind {
            kind if kind.needs_leverage() => {
                Route::Discounted { twice: kind == Covariance::Hc3, rounding: self.leverage_rounding }
            }
            _ if Coordinates::<W>::must_whiten::<T>(self.condition) => Route::Whitened,
            _ => Route::Direct,
        };
        let task = Unclustered { scores, coordinates: Coordinates::new(queue, self.basis)?, route, data: PhantomData };
        let mut meat = data.sum(queue, &task)?;
        if let Route::Direct = route {
            meat = task.coordinates.whiten_products(queue, meat)?;
        }
        congruent(queue, task.coordinates.root.t(), meat)?.to_host(queue)
    }
}

/// The covariance from the scores' `sums`, and the number of clusters in each column. Two columns give V₁ + V₂ − V₁₂.
/// The first of the `roots` whitens the sums, and the second takes them on to the coefficients.
pub(crate) fn of_clusters<T: Real, W: Real>(
    queue: &Queue,
    roots: &[Matrix<W>; 2],
    sums: &Pile<W>,
) -> Result<(Array2<f64>, Vec<usize>)> {
    let finest = sums.merged(queue)?;
    if finest.keys.ncols() == 1 {
        return one_way::<T, W>(queue, roots, finest).map(|(entries, count)| (entries, vec![count]));
    }
    let (first, first_count) = one_way::<T, W>(queue, roots, finest.by(queue, 0..1)?)?;
    let (second, second_count) = one_way::<T, W>(queue, roots, finest.by(queue, 1..2)?)?;
    Ok((first + second - one_way::<T, W>(queue, roots, finest)?.0, vec![first_count, second_count]))
}

/// The covariance from one list of clusters, and how many of them have weight.
fn one_way<T: Real, W: Real>(
    queue: &Queue,
    [of_centred, root]: &[Matrix<W>; 2],
    ClusterSums { mut sums, ready, .. }: ClusterSums<W>,
) -> Result<(Array2<f64>, usize)> {
    let (side, listed) = (root.nrows(), sums.ncols());
    let (scores, counts) = sums.view_mut().split_at_row(side)?;
    let (whitened, found) = product(queue, of_centred.view(), scores.view(), &ready)?;
    let mut meat = Matrix::workspace(queue, side, side, &[&found])?;
    let summed = syrk(queue, Uplo::Lower, W::ONE, &whitened, W::ZERO, &mut meat, &[&found])?;
    let covariance = congruent(queue, root.t(), Total { sums: meat, ready: summed })?;

    let (mut counts, mut count) = (counts.t(), Matrix::workspace(queue, 1, 1, &[&covariance.ready])?);
    let mark = Program::<W, T>::new(queue, &[])?.mark_counts(&mut counts);
    let marked = mark.run_items(queue, listed, &[&covariance.ready])?;
    let counted: Event =
        Fold::new(Term::Value, Combine::Sum).columns(queue, counts.view(), count.view_mut(), &[&marked])?;
    let count = count.get(queue, (0, 0), &[&counted])?.into_f64();
    if count < 2.0 {
        return Err(queue.site().invalid(
            "all of the rows are in one cluster; clustered errors need at least two, and many to be reliable",
        ));
    }
    Ok((covariance.to_host(queue)? * (count / (count - 1.0)), count as usize))
}

//! Tests of several coefficients at once.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};
use statrs::distribution::{ChiSquared, ContinuousCDF, FisherSnedecor};

use super::basis::{Basis, congruent};
use super::estimate::Estimate;
use super::spread::{Spread, spectrum};
use crate::array::{Real, Scalar, Uplo};
use crate::blas::{Diag, trsm};
use crate::error::Result;
use crate::lapack::potrf;
use crate::models::placing::{download, upload};
use crate::runtime::{Event, Queue};
use crate::stats::Total;

/// A test that some linear restrictions on the coefficients all hold.
#[derive(Clone, Copy, Debug)]
pub struct WaldTest {
    pub(crate) statistic: f64,
    pub(crate) restrictions: usize,
    pub(crate) df: f64,
}

impl WaldTest {
    /// Wald's χ² over the number of restrictions.
    pub fn f_statistic(&self) -> f64 {
        self.statistic
    }

    /// Of the numerator and the denominator. Where the second is infinite, the test is by χ².
    pub fn degrees_of_freedom(&self) -> (usize, f64) {
        (self.restrictions, self.df)
    }

    /// The chance of a larger statistic if the restrictions hold.
    pub fn p_value(&self) -> f64 {
        let (count, statistic) = (self.restrictions as f64, self.statistic);
        let tail = match self.df.is_infinite() {
            _ if !statistic.is_finite() => None,
            true => ChiSquared::new(count).ok().map(|it| it.sf(statistic * count)),
            false => FisherSnedecor::new(count, self.df).ok().map(|it| it.sf(statistic)),
        };
        tail.unwrap_or(f64::NAN)
    }
}

/// `rows`·coefficients = `values`.
#[derive(Clone, Copy)]
pub(crate) struct Restrictions<'a> {
    pub rows: ArrayView2<'a, f64>,
    pub values: ArrayView1<'a, f64>,
}

impl Restrictions<'_> {
    /// `estimates` are those of the intercept and then of the features.
    pub fn test<W: Real>(
        self,
        queue: &Queue,
        basis: &Basis,
        spread: &Spread,
        estimates: &[Estimate],
    ) -> Result<WaldTest> {
        let (site, (count, cols), side) = (queue.site(), self.rows.dim(), basis.side());
        if count == 0 || !(side - 1..=side).contains(&cols) || self.values.len() != count {
            return Err(site.shape(format!(
                "the restrictions are {count}×{cols}, with {} values; each needs a value and {} columns, or {side} with \
                 the intercept first",
                self.values.len(),
                side - 1
            )));
        }
        if !self.rows.iter().chain(&self.values).all(|entry| entry.is_finite()) {
            return Err(site.invalid("the restrictions hold NaN or infinity"));
        }
        let mut rows = Array2::zeros((count, side));
        rows.slice_mut(s![.., side - cols..]).assign(&self.rows);
        let is_used = |j: usize| rows.column(j).iter().any(|&entry| entry != 0.0);
        if let Some(j) = (0..side).find(|&j| is_used(j) && estimates[j].t_statistic().is_nan()) {
            let term = if j == 0 { "the intercept".into() } else { format!("feature {}, counted from 0,", j - 1) };
            return Err(
                site.invalid(format!("{term} has no test: it is not estimable, or not fitted, or the fit is exact"))
            );
        }
        let mut gaps =
            (rows.dot(&estimates.iter().map(Estimate::value).collect::<Array1<_>>()) - self.values) / spread.unit;
        let origin = basis.origin();
        let mut standard = Array2::from_shape_fn((count, side), |(i, j)| {
            rows[(i, 0)] * origin[j] + basis.scales.get(j).map_or(0.0, |scale| rows[(i, j + 1)] * scale.slope())
        });
        for (mut row, gap) in standard.rows_mut().into_iter().zip(&mut gaps) {
            let size = row.fold(0.0, |size: f64, entry| size.max(entry.abs()));
            row /= size;
            *gap /= size;
        }
        let entries = Total { sums: upload::<W>(queue, spread.entries())?, ready: Event::default() };
        let variances = congruent(queue, upload(queue, standard.view())?.view(), entries)?.to_host(queue)?;
        let squares = standardised_squares::<W>(queue, variances.view(), gaps.view(), count)?;
        let advice =
            "the restrictions' covariance is singular: one follows from the others, or they outnumber the clusters";
        let statistic = squares.ok_or_else(|| site.invalid(advice))? / count as f64;
        Ok(WaldTest { statistic, restrictions: count, df: estimates[0].df })
    }
}

impl Spread {
    /// The F statistic for `slopes`, in standard units, that are all zero. NaN if their covariance lacks that `rank`.
    pub fn f_statistic<W: Real>(&self, queue: &Queue, basis: &Basis, slopes: &[f64], rank: usize) -> Result<f64> {
        let varying: Vec<_> = (0..basis.scales.len()).filter(|&j| basis.scales[j].gain > 0.0).collect();
        let variances = self.entries().select(Axis(0), &varying).select(Axis(1), &varying);
        let slopes = ArrayView1::from(slopes).select(Axis(0), &varying);
        let squares =
            if rank > 0 { standardised_squares::<W>(queue, variances.view(), slopes.view(), rank)? } else { None };
        Ok(squares.map_or(f64::NAN, |squares| squares / rank as f64))
    }
}

/// dᵀ·V⁺·d, if the `variances` V have that `rank`.
fn standardised_squares<W: Real>(
    queue: &Queue,
    variances: ArrayView2<'_, f64>,
    gaps: ArrayView1<'_, f64>,
    rank: usize,
) -> Result<Option<f64>> {
    let (count, roots) = (gaps.len(), variances.diag().mapv(f64::sqrt));
    let least = 16.0 * count as f64 * W::epsilon().into_f64();
    let system = Array2::from_shape_fn((count, count + 1), |(i, j)| {
        (if j < count { variances[(i, j)] / roots[j] } else { gaps[i] }) / roots[i]
    });
    if !system.iter().all(|entry| entry.is_finite()) {
        return Ok(None);
    }
    if rank < count {
        let (values, vectors) = spectrum::<W>(queue, system.slice(s![.., ..count]))?;
        let squares = (count - rank..count).map(|j| vectors.column(j).dot(&system.column(count)).powi(2) / values[j]);
        return Ok((values[count - rank] > least).then(|| squares.sum()));
    }
    let (mut system, mut info) = (upload::<W>(queue, system.view())?, Scalar::workspace(queue, &[])?);
    let (mut factor, side) = system.view_mut().split_at_col(count)?;
    let factored = potrf(queue, Uplo::Lower, &mut factor, &mut info, &[])?;
    let solved = trsm(queue, Uplo::Lower, Diag::NonUnit, W::ONE, &factor, side, &[&factored])?;
    let system = download(queue, system.view(), &solved)?;
    let is_sound = info.get(queue, &[&solved])? == 0 && system.diag().iter().all(|pivot| pivot * pivot > least);
    Ok(is_sound.then(|| system.column(count).dot(&system.column(count))))
}

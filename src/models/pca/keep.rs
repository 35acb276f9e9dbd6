//! Choosing the number of components.

use std::f64::consts::PI;

use statrs::function::gamma::ln_gamma;

use crate::error::{CallSite, Result};

/// How many components to keep.
#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Keep {
    /// As many as there are rows or features, whichever is fewer.
    #[default]
    All,
    Count(usize),
    /// The fewest that explain more than this share of the variance.
    Share(f64),
    /// The number that has the most evidence, by Minka's approximation.
    Likeliest,
}

impl Keep {
    /// The most components that this can come to.
    pub fn at_most(self, features: usize, site: CallSite) -> Result<usize> {
        match self {
            Self::Count(count) if count == 0 || count > features => Err(site
                .invalid(format!("{count} components were asked for, but {features} features give 1 to {features}"))),
            Self::Count(count) => Ok(count),
            Self::Share(share) if !(0.0 < share && share < 1.0) => {
                Err(site.invalid(format!("the share of variance to explain is {share}, but must be between 0 and 1")))
            }
            Self::Share(_) | Self::All | Self::Likeliest => Ok(features),
        }
    }

    /// Whether it is a count that is a small part of the `features`.
    pub fn is_few_of(self, features: usize) -> bool {
        matches!(self, Self::Count(count) if count <= features / 8)
    }

    /// How many it does come to, given the `shares` of all that the `rows` allow.
    pub fn count(self, shares: &[f64], (rows, features): (usize, usize), site: CallSite) -> Result<usize> {
        let possible = shares.len();
        match self {
            Self::All => Ok(possible),
            Self::Count(count) if count <= possible => Ok(count),
            Self::Count(count) => {
                Err(site.shape(format!("{count} components were asked for, but there are only {possible} rows")))
            }
            Self::Likeliest if rows < features => Err(site.shape(format!(
                "choosing the components by likelihood needs as many rows as features, not {rows} and {features}"
            ))),
            Self::Likeliest => Ok(likeliest(shares, rows as f64)),
            Self::Share(wanted) => {
                let mut explained = 0.0;
                let short = shares.iter().take_while(|&share| {
                    explained += share;
                    explained <= wanted
                });
                Ok(possible.min(short.count() + 1))
            }
        }
    }
}

/// Maximises Laplace's approximation to the evidence for probabilistic PCA (Minka, "Automatic choice of dimensionality
/// for PCA", 2000). The `variances` fall, and sum to 1.
fn likeliest(variances: &[f64], rows: f64) -> usize {
    /// Less is rounding.
    const FLOOR: f64 = 4.0 * f64::EPSILON;

    let (features, mut best) = (variances.len(), (f64::NEG_INFINITY, 1));
    // The terms that each further component only adds to.
    let (mut prior, mut log_product, mut log_gaps) = (0.0, 0.0, 0.0);
    for count in (1..features).take_while(|count| variances[count - 1] > FLOOR) {
        let ((kept, rest), last) = (variances.split_at(count), variances[count - 1]);
        let (k, left) = (count as f64, rest.len() as f64);
        prior += ln_gamma((left + 1.0) / 2.0) - (left + 1.0) / 2.0 * PI.ln() - 2.0_f64.ln();
        log_product += last.ln();
        log_gaps += rest.iter().map(|lower| (last - lower).ln()).sum::<f64>();
        log_gaps += kept[..count - 1].iter().map(|higher| (1.0 / last - 1.0 / higher).ln()).sum::<f64>();

        let noise = (rest.iter().sum::<f64>() / left).max(FLOOR);
        let angles = features as f64 * k - k * (k + 1.0) / 2.0;
        let to_noise: f64 = kept.iter().map(|variance| (1.0 / noise - 1.0 / variance).ln()).sum();
        let curvature = log_gaps + left * to_noise + angles * rows.ln();
        let fit = -rows / 2.0 * (log_product + left * noise.ln());
        let evidence = prior + fit + (angles + k) / 2.0 * (2.0 * PI).ln() - curvature / 2.0 - k / 2.0 * rows.ln();
        if evidence > best.0 {
            best = (evidence, count);
        }
    }
    best.1
}

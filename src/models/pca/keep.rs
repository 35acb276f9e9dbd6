//! Choosing the number of components.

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
            Self::Share(_) | Self::All => Ok(features),
        }
    }

    /// Whether it is a count that is a small part of the `features`.
    pub fn is_few_of(self, features: usize) -> bool {
        matches!(self, Self::Count(count) if count <= features / 8)
    }

    /// How many it does come to, given the `shares` of all that the rows allow.
    pub fn count(self, shares: &[f64], site: CallSite) -> Result<usize> {
        let possible = shares.len();
        match self {
            Self::All => Ok(possible),
            Self::Count(count) if count <= possible => Ok(count),
            Self::Count(count) => {
                Err(site.shape(format!("{count} components were asked for, but there are only {possible} rows")))
            }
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

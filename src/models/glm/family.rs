//! The distributions of a target, and the links from its mean to a linear predictor.

use std::fmt;

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal};

use crate::kernels::shared::LinkKind;

/// The distribution of a target about its mean μ.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Family {
    /// Any number. Its default link is the identity.
    Gaussian,
    /// 0 or 1, or a proportion whose weight is its number of trials. Its default link is the logit.
    Binomial,
    /// A count, or any number that is not negative. Its default link is the logarithm.
    Poisson,
    /// A positive number. Its default link is the logarithm.
    Gamma,
    /// A variance of μ to this power: from 1 to 2, for amounts that are often zero. Its default link is the logarithm,
    /// or for a power of 0 or less the identity.
    Tweedie(f64),
    /// A class, numbered from 0. The model has coefficients for each, and its link is the logit.
    Multinomial,
}

/// What takes a target's mean to its linear predictor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Link {
    /// μ itself.
    Identity,
    /// log μ.
    Log,
    /// 1 / μ.
    Inverse,
    /// log(μ / (1 − μ)).
    Logit,
    /// The normal quantile of μ.
    Probit,
    /// log(−log(1 − μ)).
    Cloglog,
}

impl Family {
    /// Of the mean, in the variance. Proportions and classes have none.
    pub(super) fn power(self) -> Option<f64> {
        match self {
            Self::Gaussian => Some(0.0),
            Self::Poisson => Some(1.0),
            Self::Gamma => Some(2.0),
            Self::Tweedie(power) => Some(power),
            Self::Binomial | Self::Multinomial => None,
        }
    }

    pub(super) fn default_link(self) -> Link {
        self.power().map_or(Link::Logit, |power| if power <= 0.0 { Link::Identity } else { Link::Log })
    }

    pub(super) fn links(self) -> &'static [Link] {
        match self {
            Self::Multinomial => &[Link::Logit],
            Self::Binomial => &[Link::Logit, Link::Probit, Link::Cloglog],
            _ => &[Link::Identity, Link::Log, Link::Inverse],
        }
    }

    /// Whether its dispersion is estimated, and not 1.
    pub(super) fn has_dispersion(self) -> bool {
        !matches!(self, Self::Binomial | Self::Multinomial | Self::Poisson)
    }

    pub(super) fn range(self) -> &'static str {
        match self.power() {
            None if self == Self::Multinomial => "a whole number from 0 on",
            None => "from 0 to 1",
            Some(power) if power >= 2.0 => "positive",
            Some(_) => "zero or positive",
        }
    }
}

impl Link {
    pub(super) fn of(self, mean: f64) -> f64 {
        match self {
            Self::Identity => mean,
            Self::Log => mean.ln(),
            Self::Inverse => mean.recip(),
            Self::Logit => (mean / (1.0 - mean)).ln(),
            Self::Probit => Normal::standard().inverse_cdf(mean.clamp(0.0, 1.0)),
            Self::Cloglog => (-(-mean).ln_1p()).ln(),
        }
    }

    /// Whether a predictor has no units, so that a change of 1 in it is a large one.
    pub(super) fn is_unitless(self) -> bool {
        !matches!(self, Self::Identity | Self::Inverse)
    }

    pub(super) fn for_kernel(self) -> LinkKind {
        [LinkKind::Identity, LinkKind::Log, LinkKind::Inverse, LinkKind::Logit, LinkKind::Probit, LinkKind::Cloglog]
            [self as usize]
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tweedie(power) => write!(f, "tweedie:{power}"),
            other => f.write_str(&format!("{other:?}").to_lowercase()),
        }
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// From the names that it displays as.
impl std::str::FromStr for Family {
    type Err = crate::Error;

    #[track_caller]
    fn from_str(name: &str) -> crate::Result<Self> {
        let power = name.strip_prefix("tweedie:").and_then(|power| power.trim().parse().ok()).map(Self::Tweedie);
        let plain = [Self::Gaussian, Self::Binomial, Self::Poisson, Self::Gamma, Self::Multinomial];
        let names = "gaussian, binomial, poisson, gamma, multinomial or tweedie:POWER";
        let fault = crate::CallSite::here("family").invalid(format!("{name:?} is not one of {names}"));
        power.or(plain.into_iter().find(|family| family.to_string().eq_ignore_ascii_case(name))).ok_or(fault)
    }
}

/// From the names that it displays as.
impl std::str::FromStr for Link {
    type Err = crate::Error;

    #[track_caller]
    fn from_str(name: &str) -> crate::Result<Self> {
        let fault = crate::CallSite::here("link")
            .invalid(format!("{name:?} is not one of identity, log, inverse, logit, probit or cloglog"));
        let mut all = Family::Gaussian.links().iter().chain(Family::Binomial.links());
        all.find(|link| link.to_string().eq_ignore_ascii_case(name)).copied().ok_or(fault)
    }
}

//! The options of a generalised linear model.

use std::fmt;
use std::sync::Arc;

use super::family::{Family, Link};
use super::penalty::Penalty;
use crate::error::{CallSite, Result};
use crate::models::inference::Covariance;

/// Options for a generalised linear model, with or without a [`Penalty`].
///
/// Without one, collinear features get the solution of least norm, as in a
/// [`LinearRegression`](crate::LinearRegression).
///
/// ```
/// use clflow::{Family, Glm, Queue};
///
/// let queue = Queue::new()?;
/// let (dose, died) = ([1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0], [0.0, 0.0, 1.0, 0.0, 1.0, 1.0]);
/// let model = Glm::new(Family::Binomial).fit(&queue, dose, died)?;
/// assert!((model.predict(&queue, [3.5])?[(0, 0)] - 0.5).abs() < 1e-5);
/// assert!(model.deviance() < model.null_deviance());
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Glm {
    pub(super) family: Family,
    pub(super) link: Link,
    pub(super) intercept: bool,
    pub(super) penalty: Option<Penalty>,
    pub(super) covariance: Covariance,
    pub(super) max_iterations: usize,
    pub(super) keeps_unconverged: bool,
    pub(super) watcher: Watcher,
}

/// How far a fit has come, for [`Glm::on_progress`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The fits that are finished: one for each penalty and fold.
    pub fits_done: usize,
    /// How many there will be.
    pub fits: usize,
    /// The steps of the one in hand.
    pub iterations: usize,
}

#[derive(Clone, Default)]
pub(super) struct Watcher(Option<Arc<dyn Fn(Progress) + Send + Sync>>);

/// The ranks of a team compare their options by this, and only one may be watching.
impl fmt::Debug for Watcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl Watcher {
    pub fn tell(&self, (fits_done, fits): (usize, usize), iterations: usize) {
        self.0.iter().for_each(|watch| watch(Progress { fits_done, fits, iterations }));
    }
}

impl Glm {
    /// With the family's default link, an intercept and no penalty.
    pub fn new(family: Family) -> Self {
        Self {
            family,
            link: family.default_link(),
            intercept: true,
            penalty: None,
            covariance: Covariance::Classical,
            max_iterations: 100,
            keeps_unconverged: false,
            watcher: Watcher::default(),
        }
    }

    /// The binomial family takes the logit, the probit and the complementary log-log, and the others the rest.
    pub fn link(self, link: Link) -> Self {
        Self { link, ..self }
    }

    /// Whether to fit an intercept.
    pub fn intercept(self, intercept: bool) -> Self {
        Self { intercept, ..self }
    }

    /// A penalised fit has no standard errors. A Gaussian one with the identity link and no offset needs only the
    /// [moments](crate::Moments), so it makes one pass, cross-validation included, and may have several targets.
    pub fn penalty(self, penalty: Penalty) -> Self {
        Self { penalty: Some(penalty), ..self }
    }

    /// Chooses the standard errors.
    pub fn covariance(self, covariance: Covariance) -> Self {
        Self { covariance, ..self }
    }

    /// The most Newton steps that each fit may take. The default is 100.
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self { max_iterations, ..self }
    }

    /// Whether a fit that is [separated](crate::Error::Separated) or does not converge gives the model that it reached,
    /// and not an error. The model [says so](super::GlmModel::has_converged).
    pub fn keep_unconverged(self, keeps_unconverged: bool) -> Self {
        Self { keeps_unconverged, ..self }
    }

    /// Calls `watch` after each step. In a team, only the first rank does.
    pub fn on_progress(self, watch: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { watcher: Watcher(Some(Arc::new(watch))), ..self }
    }

    /// The penalty, if it changes anything.
    pub(super) fn active_penalty(&self) -> Option<&Penalty> {
        self.penalty.as_ref().filter(|penalty| !penalty.is_idle())
    }

    pub(super) fn is_least_squares(&self) -> bool {
        self.family.power() == Some(0.0) && self.link == Link::Identity
    }

    pub(super) fn check(&self, site: CallSite) -> Result<()> {
        let Self { family, link, .. } = self;
        if family.power().is_some_and(|power| !power.is_finite()) {
            return Err(site.invalid(format!("the power of {family} must be finite")));
        }
        if !family.links().contains(link) {
            let links: Vec<_> = family.links().iter().map(Link::to_string).collect();
            return Err(
                site.invalid(format!("the {family} family takes the links {}, and not {link}", links.join(", ")))
            );
        }
        self.penalty.iter().try_for_each(|penalty| penalty.check(site))
    }
}

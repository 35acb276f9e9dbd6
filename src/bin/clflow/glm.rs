//! What `clflow fit` needs for generalised linear models and the lasso.

use std::time::{Duration, Instant};

use clap::ArgGroup;
use clflow::{Error, Family, Glm, GlmModel, Link, Penalty, Real};
use indicatif::{ProgressBar, ProgressStyle};

use crate::error::Failure;
use crate::fit::parse_alpha;
use crate::output::quoted;
use crate::report;
use crate::selection::Selection;

/// Those of `--lasso auto`: how many, and the last over the first.
const AUTOMATIC_ALPHAS: (usize, f64) = (100, 1e-3);
/// A fit that is over by then shows no progress.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
#[group(skip)]
#[command(group(
    ArgGroup::new("generalised")
        .args(["family", "link", "offset", "lasso"])
        .multiple(true)
        .conflicts_with_all(["ridge", "absorb", "solver", "digits"])
))]
pub struct Arguments {
    /// Fit a generalised linear model: gaussian, binomial, poisson, gamma, tweedie:POWER or multinomial
    #[arg(long, value_parser = parsed::<Family>)]
    family: Option<Family>,
    /// Its link: identity, log, inverse, logit, probit or cloglog [default: the family's usual one]
    #[arg(long, value_parser = parsed::<Link>)]
    link: Option<Link>,
    /// A column to add to the linear predictor, such as the logarithm of the exposure
    #[arg(long, value_name = "NAME")]
    pub offset: Option<String>,
    /// A lasso penalty, or several to choose from by cross-validation
    #[arg(long, value_name = "ALPHA,…|auto", value_parser = parse_alphas, allow_hyphen_values = true)]
    lasso: Option<Alphas>,
    /// The share of that penalty that is L1; the rest is ridge
    #[arg(long, value_name = "R", default_value = "1", requires = "lasso")]
    l1_ratio: f64,
    /// The folds of that cross-validation, to which the rows are dealt in turn
    #[arg(long, value_name = "K", default_value = "5", requires = "lasso")]
    folds: usize,
}

#[derive(Clone)]
enum Alphas {
    Automatic,
    Given(Vec<f64>),
}

fn parsed<V: std::str::FromStr<Err = Error>>(text: &str) -> Result<V, String> {
    text.parse().map_err(|error: Error| error.message())
}

fn parse_alphas(text: &str) -> Result<Alphas, &'static str> {
    if text == "auto" {
        Ok(Alphas::Automatic)
    } else {
        text.split(',').map(parse_alpha).collect::<Result<_, _>>().map(Alphas::Given)
    }
}

impl Arguments {
    /// None, if least squares is all that is asked for.
    pub fn options(&self) -> Option<Glm> {
        let is_asked = self.family.is_some() || self.link.is_some() || self.offset.is_some() || self.lasso.is_some();
        let options = self.link.into_iter().fold(Glm::new(self.family.unwrap_or(Family::Gaussian)), Glm::link);
        let penalty = self.lasso.as_ref().map(|alphas| match alphas {
            Alphas::Automatic => Penalty::automatic_path(AUTOMATIC_ALPHAS.0, AUTOMATIC_ALPHAS.1).folds(self.folds),
            Alphas::Given(alphas) if alphas.len() == 1 => Penalty::new(alphas[0]),
            Alphas::Given(alphas) => Penalty::path(alphas.clone()).folds(self.folds),
        });
        is_asked.then(|| {
            penalty.into_iter().fold(options, |options, penalty| options.penalty(penalty.l1_ratio(self.l1_ratio)))
        })
    }
}

/// Shows it on a terminal, while `fit` runs.
pub fn showing_progress<R>(options: Glm, fit: impl FnOnce(&Glm) -> R) -> R {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} fits, {elapsed}");
    let bar = ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let (shown, start) = (bar.clone(), Instant::now());
    let outcome = fit(&options.on_progress(move |progress| {
        if start.elapsed() > PATIENCE {
            shown.set_length(progress.fits as u64);
            shown.set_position(progress.fits_done as u64);
            shown.set_message(format!("step {}", progress.iterations));
        }
    }));
    bar.finish_and_clear();
    outcome
}

pub fn named<T: Real>(model: GlmModel<T>, selection: &Selection) -> clflow::Result<GlmModel<T>> {
    report::warn(model.is_covariance_repaired(), model.is_rank_in_doubt());
    let columns = match model.family() {
        Family::Multinomial => {
            (0..model.intercepts().len()).map(|class| format!("{}={class}", selection.targets[0])).collect()
        }
        _ => selection.targets.clone(),
    };
    let model = model.with_names(selection.features(), columns)?.with_reference_levels(selection.references());
    Ok(selection.offset.iter().fold(model, GlmModel::with_offset_name))
}

/// Names the features that an error numbers.
pub fn explained(error: Error, selection: &Selection) -> Failure {
    let Error::Separated { features, .. } = &error else { return error.into() };
    let names = selection.features();
    let listed: Vec<_> = features.iter().map(|&j| quoted(&names[j])).collect();
    let cause = if listed.is_empty() { "the intercept".into() } else { listed.join(", ") };
    Failure::Input(format!(
        "the rows are separated by {cause}, so the likelihood has no maximum; leave out those features, or the rows \
         that they fit perfectly, or add a penalty with --lasso"
    ))
}

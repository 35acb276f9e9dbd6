//! A fit, as JSON and as the library's table.

use std::collections::BTreeMap;
use std::fmt;

use clflow::ndarray::ArrayView1;
use clflow::{Estimate, GlmModel, LinearModel, Real, Summary};
use serde::Serialize;

use crate::output::{self, printable, quoted};
use crate::selection::{Input, Selection};

/// NaN is written as `null`.
#[derive(Serialize)]
pub struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<String>,
    /// Its value in each column of `--by`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    group_values: Vec<String>,
    rows: usize,
    rows_dropped: usize,
    features: Vec<String>,
    rank: usize,
    rank_in_doubt: bool,
    dependencies: Vec<Vec<String>>,
    solver: String,
    condition: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    rung: Option<String>,
    digits: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    alpha: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ridge_path: Option<RidgePath>,
    residual_df: f64,
    errors: String,
    test_df: f64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    clusters: Vec<usize>,
    covariance_repaired: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    absorbed: Option<Absorbed>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    reference_levels: BTreeMap<String, String>,
    #[serde(flatten)]
    generalised: Option<Generalised>,
    targets: Vec<Target>,
    #[serde(skip)]
    summary: Summary,
}

#[derive(Serialize)]
struct RidgePath {
    alphas: Vec<f64>,
    scores: Vec<f64>,
}

#[derive(Serialize)]
struct Absorbed {
    factors: Vec<String>,
    levels: Vec<usize>,
    parameters: usize,
    singletons: usize,
    iterations: usize,
}

#[derive(Serialize)]
struct Target {
    name: String,
    intercept: f64,
    coefficients: Vec<f64>,
    intercept_std_error: f64,
    std_errors: Vec<f64>,
    t_values: Vec<f64>,
    p_values: Vec<f64>,
    estimable: Vec<bool>,
    intercept_estimable: bool,
    exact: bool,
    r_squared: f64,
    adjusted_r_squared: f64,
    residual_sd: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    within_r_squared: Option<f64>,
    f_statistic: f64,
    f_p_value: f64,
    #[serde(flatten)]
    likelihood: Option<Likelihood>,
}

#[derive(Serialize)]
struct Generalised {
    family: String,
    link: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<Path>,
}

#[derive(Serialize)]
struct Path {
    l1_ratio: f64,
    alphas: Vec<f64>,
    /// For each α, each fold's.
    scores: Vec<Vec<f64>>,
}

#[derive(Serialize)]
struct Likelihood {
    deviance: f64,
    null_deviance: f64,
    dispersion: f64,
    aic: f64,
    iterations: usize,
    converged: bool,
}

impl Target {
    /// With none of the figures of the fit as a whole.
    fn new(name: &str, intercept: &Estimate, slopes: ArrayView1<'_, Estimate>) -> Self {
        Self {
            name: name.into(),
            intercept: intercept.value(),
            coefficients: slopes.iter().map(Estimate::value).collect(),
            intercept_std_error: intercept.std_error(),
            std_errors: slopes.iter().map(Estimate::std_error).collect(),
            t_values: slopes.iter().map(Estimate::t_statistic).collect(),
            p_values: slopes.iter().map(Estimate::p_value).collect(),
            estimable: slopes.iter().map(Estimate::is_estimable).collect(),
            intercept_estimable: intercept.is_estimable(),
            exact: false,
            r_squared: f64::NAN,
            adjusted_r_squared: f64::NAN,
            residual_sd: f64::NAN,
            within_r_squared: None,
            f_statistic: f64::NAN,
            f_p_value: f64::NAN,
            likelihood: None,
        }
    }
}

impl Report {
    pub fn new<T: Real>(
        model: &LinearModel<T>,
        selection: &Selection,
        rows_dropped: usize,
        group_values: Vec<String>,
    ) -> Self {
        let (features, slopes, intercepts) =
            (model.feature_names().unwrap_or_default(), model.coefficient_estimates(), model.intercept_estimates());
        let tests = model.f_tests();
        let target = |(k, name): (usize, &String)| {
            let test = tests[k];
            Target {
                exact: model.is_exact()[k],
                r_squared: model.r_squared()[k],
                adjusted_r_squared: model.adjusted_r_squared()[k],
                residual_sd: model.residual_sd()[k],
                within_r_squared: model.fixed_effects().map(|effects| effects.within_r_squared()[k]),
                f_statistic: test.f_statistic(),
                f_p_value: test.p_value(),
                ..Target::new(name, &intercepts[k], slopes.column(k))
            }
        };
        Self {
            group: (!group_values.is_empty()).then(|| group_values.join(", ")),
            group_values,
            rows: model.rows(),
            rows_dropped,
            features: features.to_vec(),
            rank: model.rank(),
            rank_in_doubt: model.is_rank_in_doubt(),
            dependencies: by_name(model.dependencies(), features),
            solver: model.solver().to_string(),
            condition: model.condition(),
            rung: Some(model.rung().to_string()),
            digits: model.digits(),
            alpha: model.alpha(),
            ridge_path: model
                .ridge_path()
                .map(|it| RidgePath { alphas: it.alphas().to_vec(), scores: it.scores().to_vec() }),
            residual_df: model.residual_df(),
            reference_levels: selection.references().collect(),
            errors: model.covariance().to_string().to_lowercase(),
            test_df: model.test_df(),
            clusters: model.clusters().to_vec(),
            covariance_repaired: model.is_covariance_repaired(),
            absorbed: model.fixed_effects().map(|effects| Absorbed {
                factors: selection.absorbed.clone(),
                levels: effects.levels().to_vec(),
                parameters: effects.parameters(),
                singletons: effects.singletons(),
                iterations: effects.iterations(),
            }),
            generalised: None,
            summary: with_codings(model.summary(), model.has_intercept(), selection),
            targets: model.target_names().unwrap_or_default().iter().enumerate().map(target).collect(),
        }
    }

    pub fn of_glm<T: Real>(
        model: &GlmModel<T>,
        selection: &Selection,
        rows_dropped: usize,
        group_values: Vec<String>,
    ) -> Self {
        let (features, slopes, intercepts) =
            (model.feature_names().unwrap_or_default(), model.coefficient_estimates(), model.intercept_estimates());
        let (deviance, null_deviance, dispersion, aic) =
            (model.deviance(), model.null_deviance(), model.dispersion(), model.aic());
        let target = |(k, name): (usize, &String)| Target {
            r_squared: 1.0 - deviance / null_deviance,
            likelihood: Some(Likelihood {
                deviance,
                null_deviance,
                dispersion,
                aic,
                iterations: model.iterations(),
                converged: model.has_converged(),
            }),
            ..Target::new(name, &intercepts[k], slopes.column(k))
        };
        let path = model.path().map(|path| Path {
            l1_ratio: path.l1_ratio(),
            alphas: path.alphas().to_vec(),
            scores: path.scores().rows().into_iter().map(|folds| folds.to_vec()).collect(),
        });
        let solver = match &path {
            Some(path) if path.l1_ratio > 0.0 => "active set",
            _ if model.dependencies().is_empty() => "cholesky",
            _ => "spectral",
        };
        Self {
            group: (!group_values.is_empty()).then(|| group_values.join(", ")),
            group_values,
            rows: model.rows(),
            rows_dropped,
            features: features.to_vec(),
            rank: model.rank(),
            rank_in_doubt: model.is_rank_in_doubt(),
            dependencies: by_name(model.dependencies(), features),
            solver: solver.into(),
            condition: f64::NAN,
            rung: None,
            digits: f64::NAN,
            alpha: model.path().map(|path| path.alpha()),
            ridge_path: None,
            residual_df: model.residual_df(),
            reference_levels: selection.references().collect(),
            errors: model.covariance().to_string().to_lowercase(),
            test_df: f64::INFINITY,
            clusters: model.clusters().to_vec(),
            covariance_repaired: model.is_covariance_repaired(),
            absorbed: None,
            generalised: Some(Generalised { family: model.family().to_string(), link: model.link().to_string(), path }),
            summary: with_codings(model.summary(), model.has_intercept(), selection),
            targets: model.target_names().unwrap_or_default().iter().enumerate().map(target).collect(),
        }
    }
}

/// Tells of what is doubtful in a fit.
pub fn warn(is_repaired: bool, is_rank_in_doubt: bool) {
    if is_repaired {
        output::tell(
            "warning",
            "the two-way clustered covariance is indefinite, so its negative eigenvalues were set to zero",
        );
    }
    if is_rank_in_doubt {
        let advice = "if the data is a stream, fit from a file; if it has weights, narrow their range";
        output::tell(
            "warning",
            format!("the rank is in doubt, since a direction was dropped that may be real; {advice}"),
        );
    }
}

fn by_name(sets: &[Vec<usize>], features: &[String]) -> Vec<Vec<String>> {
    sets.iter().map(|set| set.iter().map(|&j| features[j].clone()).collect()).collect()
}

fn with_codings(summary: Summary, has_intercept: bool, selection: &Selection) -> Summary {
    selection.coded().fold(summary, |summary, input| summary.with_note(&coding(input, has_intercept, selection)))
}

/// What the coefficients of a column of categories are.
fn coding(Input { column, reference, .. }: &Input, has_intercept: bool, selection: &Selection) -> String {
    let (column, is_only_one) = (quoted(column), selection.coded().filter(|it| it.reference.is_none()).count() == 1);
    let instead = "--factor compares levels with a reference, and tests that.";
    match reference {
        Some(level) => format!("Each level of {column} shows its difference from {}.", quoted(level)),
        None if has_intercept => {
            format!("Each level of {column} shows its difference from the mean of the levels. {instead}")
        }
        None if is_only_one => format!("Each level of {column} shows its own intercept."),
        None => format!("The levels of {column} mean something only in their differences. {instead}"),
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(group) = &self.group {
            writeln!(f, "Group: {}\n", printable(group))?;
        }
        self.summary.fmt(f)
    }
}

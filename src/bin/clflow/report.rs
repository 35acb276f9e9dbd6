//! A fit, as JSON and as a table in the manner of R's `summary(lm)`.

use std::collections::BTreeMap;
use std::fmt;

use clflow::{Estimate, LinearModel, Real};
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use crate::output::{printable, quoted, significant, table};
use crate::selection::{Input, Selection};

/// NaN is written as `null`.
#[derive(Serialize)]
pub struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<String>,
    rows: usize,
    rows_dropped: usize,
    features: Vec<String>,
    rank: usize,
    rank_in_doubt: bool,
    dependencies: Vec<Vec<String>>,
    solver: String,
    condition: f64,
    rung: String,
    digits: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    alpha: Option<f64>,
    residual_df: f64,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    reference_levels: BTreeMap<String, String>,
    targets: Vec<Target>,
    /// What the coefficients of each column of categories are.
    #[serde(skip)]
    codings: Vec<String>,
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
    /// The lines of the table.
    #[serde(skip)]
    terms: Vec<(String, Estimate)>,
}

impl Report {
    pub fn new<T: Real>(
        model: &LinearModel<T>,
        selection: &Selection,
        rows_dropped: usize,
        group: Option<String>,
    ) -> Self {
        let (features, slopes, intercepts) =
            (model.feature_names().unwrap_or_default(), model.coefficient_estimates(), model.intercept_estimates());
        let target = |(k, name): (usize, &String)| {
            let intercept = model.has_intercept().then(|| ("(Intercept)".to_owned(), intercepts[k]));
            Target {
                name: name.clone(),
                intercept: intercepts[k].value(),
                coefficients: slopes.column(k).iter().map(Estimate::value).collect(),
                intercept_std_error: intercepts[k].std_error(),
                std_errors: slopes.column(k).iter().map(Estimate::std_error).collect(),
                t_values: slopes.column(k).iter().map(Estimate::t_statistic).collect(),
                p_values: slopes.column(k).iter().map(Estimate::p_value).collect(),
                estimable: slopes.column(k).iter().map(Estimate::is_estimable).collect(),
                intercept_estimable: intercepts[k].is_estimable(),
                exact: model.is_exact()[k],
                r_squared: model.r_squared()[k],
                adjusted_r_squared: model.adjusted_r_squared()[k],
                residual_sd: model.residual_sd()[k],
                terms: intercept
                    .into_iter()
                    .chain(features.iter().cloned().zip(slopes.column(k).iter().copied()))
                    .collect(),
            }
        };
        Self {
            group,
            rows: model.rows(),
            rows_dropped,
            features: features.to_vec(),
            rank: model.rank(),
            rank_in_doubt: model.is_rank_in_doubt(),
            dependencies: model
                .dependencies()
                .iter()
                .map(|set| set.iter().map(|&j| features[j].clone()).collect())
                .collect(),
            solver: model.solver().to_string(),
            condition: model.condition(),
            rung: model.rung().to_string(),
            digits: model.digits(),
            alpha: model.alpha(),
            residual_df: model.residual_df(),
            reference_levels: selection.references().collect(),
            codings: selection.coded().map(|input| coding(input, model.has_intercept(), selection)).collect(),
            targets: model.target_names().unwrap_or_default().iter().enumerate().map(target).collect(),
        }
    }

    fn write_target(&self, f: &mut fmt::Formatter<'_>, target: &Target) -> fmt::Result {
        let has_tests = !target.exact && target.terms.iter().any(|(_, term)| !term.std_error().is_nan());
        let shown = |cells: [String; 6]| [&cells[..if has_tests { 5 } else { 2 }], &cells[5..]].concat();
        let rows = target.terms.iter().map(|(name, term)| {
            let stars = [0.001, 0.01, 0.05].iter().filter(|&&level| term.p_value() < level).count();
            let mark = match stars {
                0 if !term.is_estimable() => "(?)".into(),
                0 if term.p_value() < 0.1 => ".  ".into(),
                _ => format!("{:3}", "*".repeat(stars)),
            };
            let (error, t) = (significant(term.std_error(), 4), significant(term.t_statistic(), 4));
            shown([name.clone(), significant(term.value(), 6), error, t, p_value(term.p_value()), mark])
        });
        let header = shown(["", "Estimate", "Std. Error", "t value", "Pr(>|t|)", ""].map(String::from));
        writeln!(f, "Coefficients for {}:\n{}", printable(&target.name), table(header, rows, 1))?;
        if has_tests {
            writeln!(f, "---\nSignif. codes: 0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1")?;
        }
        if !target.terms.iter().all(|(_, term)| term.is_estimable()) {
            writeln!(f, "(?) Not estimable: other values fit the data as well. These are the solution of least norm.")?;
        }
        if target.exact && self.residual_df > 0.0 {
            writeln!(f, "The fit is exact: its residuals are only rounding, so there are no tests.")?;
        }
        self.codings.iter().try_for_each(|coding| writeln!(f, "{coding}"))?;
        let (df, r_squared) = ((self.residual_df * 100.0).round() / 100.0, target.r_squared);
        writeln!(f, "\nResidual standard error: {} on {df} degrees of freedom", significant(target.residual_sd, 4))?;
        writeln!(
            f,
            "Multiple R-squared: {}, Adjusted R-squared: {}",
            significant(r_squared, 4),
            significant(target.adjusted_r_squared, 4)
        )?;
        let statistic = r_squared / (1.0 - r_squared) * df / self.rank as f64;
        if let (true, Ok(distribution)) =
            (has_tests && statistic.is_finite(), FisherSnedecor::new(self.rank as f64, df))
        {
            let p = p_value(distribution.sf(statistic));
            writeln!(f, "F-statistic: {} on {} and {df} DF, p-value: {p}", significant(statistic, 4), self.rank)?;
        }
        writeln!(f)
    }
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

fn p_value(p: f64) -> String {
    if p < f64::EPSILON { "< 2e-16".into() } else { significant(p, 3) }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// Wide data has a dependency for nearly every feature.
        const SHOWN_DEPENDENCIES: usize = 10;
        if let Some(group) = &self.group {
            writeln!(f, "Group: {}\n", printable(group))?;
        }
        self.targets.iter().try_for_each(|target| self.write_target(f, target))?;
        let Self { rows, rank, solver, rung, .. } = self;
        let (features, condition) = (self.features.len(), significant(self.condition, 3));
        writeln!(f, "{rows} rows, rank {rank} of {features}, {solver} solver, condition {condition}")?;
        if let Some(alpha) = self.alpha {
            writeln!(f, "Ridge alpha: {alpha}")?;
        }
        if rank + 1 >= *rows && *rank < features {
            writeln!(f, "There are too few rows for the features, so this is the solution of least norm.")?;
        } else {
            for set in self.dependencies.iter().take(SHOWN_DEPENDENCIES) {
                writeln!(
                    f,
                    "{}: {}",
                    if set.len() == 1 { "Constant" } else { "Dependent" },
                    printable(&set.join(", "))
                )?;
            }
            if self.dependencies.len() > SHOWN_DEPENDENCIES {
                writeln!(f, "--json lists all {} dependencies.", self.dependencies.len())?;
            }
        }
        write!(f, "Precision: {rung}, {} digits expected", self.digits.floor())
    }
}

//! A fit, as JSON and as a table.

use std::fmt;

use clflow::{LinearModel, Real};
use serde::Serialize;

use crate::output::{significant, table};

/// NaN is written as `null`.
#[derive(Serialize)]
pub struct Report {
    rows: usize,
    rows_dropped: usize,
    features: Vec<String>,
    rank: usize,
    solver: String,
    condition: f64,
    targets: Vec<Target>,
    #[serde(skip)]
    has_intercept: bool,
}

#[derive(Serialize)]
struct Target {
    name: String,
    intercept: f64,
    coefficients: Vec<f64>,
    r_squared: f64,
}

impl Report {
    pub fn new<T: Real>(
        model: &LinearModel<T>,
        has_intercept: bool,
        features: Vec<String>,
        targets: Vec<String>,
        rows: usize,
        rows_dropped: usize,
    ) -> Self {
        let target = |(k, name)| Target {
            name,
            intercept: T::into_f64(model.intercepts()[k]),
            coefficients: model.coefficients().column(k).mapv(T::into_f64).to_vec(),
            r_squared: model.r_squared()[k],
        };
        let targets = targets.into_iter().enumerate().map(target).collect();
        let (rank, solver, condition) = (model.rank(), model.solver().to_string(), model.condition());
        Self { rows, rows_dropped, features, rank, solver, condition, targets, has_intercept }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for target in &self.targets {
            let intercept = self.has_intercept.then_some(("(Intercept)", &target.intercept));
            let terms = intercept.into_iter().chain(self.features.iter().map(String::as_str).zip(&target.coefficients));
            let rows = terms.map(|(name, &estimate)| vec![name.to_owned(), significant(estimate, 6)]);
            writeln!(f, "Target: {}\n\n{}\n", target.name, table(vec![String::new(), "Estimate".into()], rows, 1))?;
            writeln!(f, "R-squared: {}\n", significant(target.r_squared, 4))?;
        }
        let Self { rows, rank, solver, .. } = self;
        let (features, condition) = (self.features.len(), significant(self.condition, 3));
        write!(f, "{rows} rows, rank {rank} of {features}, {solver} solver, condition {condition}")
    }
}

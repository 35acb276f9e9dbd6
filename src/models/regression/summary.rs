//! A regression as a table.

use std::fmt;

use super::model::LinearModel;
use crate::array::Real;
use crate::models::inference::{Block, Summary, dependency_lines, p_value};
use crate::text::significant;

impl<T: Real> LinearModel<T> {
    /// The table of coefficients and tests, which is also how the model displays. Without [names](Self::with_names),
    /// the features are `x0`, `x1` and so on.
    pub fn summary(&self) -> Summary {
        let (features, targets) = self.labels.names_or_numbers(self.coefficients.dim());
        let blocks = targets.iter().enumerate().map(|(k, target)| self.block(k, target, &features)).collect();
        let (rows, rank, count, condition) =
            (self.rows(), self.rank(), features.len(), significant(self.condition(), 3));
        let mut footer =
            vec![format!("{rows} rows, rank {rank} of {count}, {} solver, condition {condition}", self.solver())];
        footer.extend(
            self.inference.sandwiched.iter().max_by_key(|it| it.robust.is_repaired).map(|it| it.robust.describe()),
        );
        footer.extend(self.effects.iter().flat_map(|effects| effects.describe(&self.labels.factors)));
        footer.extend(self.alpha().map(|alpha| format!("Ridge alpha: {alpha}")));
        if let Some(path) = self.outcome.path.as_ref().filter(|it| it.alphas.iter().any(|&alpha| alpha != it.alphas[0]))
        {
            footer.push("Generalised cross-validation scores, of which the least is best:".into());
            footer.extend(path.alphas.iter().zip(&path.scores).map(|(&alpha, &score)| {
                let mark = if self.alpha() == Some(alpha) { " (chosen)" } else { "" };
                format!("  alpha {alpha}: {}{mark}", significant(score, 6))
            }));
        }
        if rank + 1 >= rows && rank < count {
            footer.push("There are too few rows for the features, so this is the solution of least norm.".into());
        } else {
            let lone = if self.effects.is_some() { "Absorbed by the effects" } else { "Constant" };
            footer.extend(dependency_lines(self.dependencies(), &features, lone));
        }
        footer.push(format!("Precision: {}, {} digits expected", self.rung(), self.digits().floor()));
        Summary { blocks, footer }
    }

    fn block(&self, k: usize, target: &str, features: &[String]) -> Block {
        let names = ["(Intercept)".to_owned()].into_iter().chain(features.iter().cloned());
        let shows_intercept = self.has_intercept() && self.effects.is_none();
        let terms: Vec<_> = names.zip(self.terms(k)).skip(usize::from(!shows_intercept)).collect();
        let (mut block, rounded) = (Block::new(target, &terms), |df: f64| (df * 100.0).round() / 100.0);
        if !terms.iter().all(|(_, term)| term.is_estimable()) {
            let note = "(?) Not estimable: other values fit the data as well. These are the solution of least norm.";
            block.notes.push(note.into());
        }
        if self.is_exact()[k] && self.residual_df() > 0.0 {
            block.notes.push("The fit is exact: its residuals are only rounding, so there are no tests.".into());
        }
        let [deviation, plain, adjusted] =
            [self.residual_sd(), self.r_squared(), self.adjusted_r_squared()].map(|figures| significant(figures[k], 4));
        let within =
            self.effects.as_ref().map(|it| format!(", Within R-squared: {}", significant(it.within_r_squared()[k], 4)));
        block.figures = vec![
            format!("Residual standard error: {deviation} on {} degrees of freedom", rounded(self.residual_df())),
            format!("Multiple R-squared: {plain}, Adjusted R-squared: {adjusted}{}", within.unwrap_or_default()),
        ];
        let test = self.f_tests()[k];
        if block.has_tests && !test.p_value().is_nan() {
            let (statistic, p, df) =
                (significant(test.f_statistic(), 4), p_value(test.p_value()), rounded(self.test_df()));
            block.figures.push(format!("F-statistic: {statistic} on {} and {df} DF, p-value: {p}", self.rank()));
        }
        block
    }
}

impl<T: Real> fmt::Display for LinearModel<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.summary().fmt(f)
    }
}

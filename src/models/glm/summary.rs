//! A generalised linear model as a table.

use std::fmt;

use super::family::Family;
use super::model::GlmModel;
use crate::array::Real;
use crate::models::inference::{Block, Summary, dependency_lines};
use crate::text::{printable, significant};

impl<T: Real> GlmModel<T> {
    /// The table of coefficients and tests, which is also how the model displays.
    pub fn summary(&self) -> Summary {
        let (features, columns) = self.record.labels.names_or_numbers(self.coefficients().dim());
        let block = |(k, column): (usize, &String)| {
            let names = ["(Intercept)".to_owned()].into_iter().chain(features.iter().cloned());
            let terms: Vec<_> = names.zip(self.terms(k)).skip(usize::from(!self.has_intercept())).collect();
            let mut block = Block::new(column, &terms);
            if !terms.iter().all(|(_, term)| term.is_estimable()) {
                block.notes.push("(?) Not estimable: other values fit the data as well.".into());
            }
            block
        };
        let has_reference = self.family() == Family::Multinomial && self.path().is_none();
        let blocks = columns.iter().enumerate().skip(has_reference.into()).map(block).collect();

        let (family, link, rows, rank, count) = (self.family(), self.link(), self.rows(), self.rank(), features.len());
        let reference = if has_reference { format!(", relative to {}", printable(&columns[0])) } else { String::new() };
        let [deviance, null] = [self.deviance(), self.null_deviance()].map(|it| significant(it, 6));
        let mut footer = vec![format!("Family: {family}, with the {link} link{reference}")];
        match self.path() {
            Some(path) => footer.extend([
                format!("Deviance: {deviance}, Null deviance: {null}"),
                format!("{rows} rows, {rank} of {count} features kept"),
                match (significant(path.alpha(), 6), path.l1_ratio(), path.scores().ncols()) {
                    (alpha, ratio, 0) => format!("Penalty: alpha {alpha}, L1 ratio {ratio}"),
                    (alpha, ratio, folds) => format!(
                        "Penalty: alpha {alpha}, L1 ratio {ratio}, the best of {} in {folds} folds",
                        path.alphas().len()
                    ),
                },
            ]),
            None => footer.extend([
                format!("Deviance: {deviance} on {} degrees of freedom, Null deviance: {null}", self.residual_df()),
                format!("Dispersion: {}, AIC: {}", significant(self.dispersion(), 4), significant(self.aic(), 6)),
                format!("{rows} rows, rank {rank} of {count}, {} iterations", self.iterations()),
            ]),
        }
        let robust = self.errors().iter().filter(|it| it.kind != Default::default());
        footer.extend(robust.max_by_key(|it| it.is_repaired).map(|it| it.describe()));
        footer.extend(dependency_lines(self.dependencies(), &features, "Constant"));
        footer.extend((!self.has_converged()).then(|| match self.separating_features() {
            Some(set) => {
                format!("Separated by: {}", set.iter().map(|&j| printable(&features[j])).collect::<Vec<_>>().join(", "))
            }
            None => "The fit has not converged.".into(),
        }));
        Summary { blocks, footer }
    }
}

impl<T: Real> fmt::Display for GlmModel<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.summary().fmt(f)
    }
}

//! What the caller has said of a model's columns.

use serde::{Deserialize, Serialize};

use crate::error::{CallSite, Result};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Labels {
    /// Of the features, and of the targets.
    pub names: Option<(Vec<String>, Vec<String>)>,
    pub reference_levels: Vec<(String, String)>,
    /// Each absorbed factor's column, and the label of each of its codes.
    pub factors: Vec<(String, Vec<String>)>,
}

impl Labels {
    /// For a model of that many features and targets.
    pub fn set_names(
        &mut self,
        names: (Vec<String>, Vec<String>),
        wanted: (usize, usize),
        site: CallSite,
    ) -> Result<()> {
        let given = (names.0.len(), names.1.len());
        if given != wanted {
            return Err(site.shape(format!("there are names for {given:?} features and targets, not {wanted:?}")));
        }
        self.names = Some(names);
        Ok(())
    }

    pub fn names_or_numbers(&self, (features, targets): (usize, usize)) -> (Vec<String>, Vec<String>) {
        let numbered = |letter: char, count: usize| (0..count).map(|index| format!("{letter}{index}")).collect();
        let unnamed =
            || (numbered('x', features), if targets == 1 { vec!["y".into()] } else { numbered('y', targets) });
        self.names.clone().unwrap_or_else(unnamed)
    }
}

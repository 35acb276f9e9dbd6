//! Finding columns by the names that people type.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use super::Table;
use crate::error::{Failure, Result};
use crate::output::quoted;

/// A name without its case, or the spaces, underscores and full stops between its words.
pub fn folded(name: &str) -> String {
    name.nfkc().flat_map(char::to_lowercase).filter(|&c| !c.is_whitespace() && c != '_' && c != '.').collect()
}

/// A name as it is, in any case, and with any gaps.
const FORMS: [fn(&str) -> String; 3] =
    [str::to_owned, |name| name.trim().nfc().flat_map(char::to_lowercase).collect(), folded];

/// The columns that have each name, in each form.
pub(super) type Index = [HashMap<String, Vec<usize>>; 3];

impl Table {
    /// The columns called `name`, in the first form that any is.
    fn matches(&self, name: &str) -> &[usize] {
        let in_form = |form: fn(&str) -> String| {
            let mut columns = HashMap::<_, Vec<_>>::new();
            let named = self.columns.iter().enumerate().filter(|(_, column)| !column.name.is_empty());
            named.for_each(|(index, column)| columns.entry(form(&column.name)).or_default().push(index));
            columns
        };
        let index = self.index.get_or_init(|| FORMS.map(in_form));
        index.iter().zip(FORMS).find_map(|(columns, form)| columns.get(&form(name))).map_or(&[], Vec::as_slice)
    }

    pub fn has(&self, name: &str) -> bool {
        !self.matches(name).is_empty()
    }

    /// The index of the one column called `name`.
    pub fn find(&self, name: &str) -> Result<usize> {
        const SHOWN: usize = 5;

        match self.matches(name)[..] {
            [index] => Ok(index),
            [] => {
                let (wanted, mut names) = (folded(name), self.columns.iter().map(|it| &it.name).collect::<Vec<_>>());
                names.retain(|name| !name.is_empty());
                let distance = |name: &str| 1.0 - strsim::jaro_winkler(&folded(name), &wanted);
                names.sort_by_cached_key(|name| (1e6 * distance(name)) as u32);
                let nearest: Vec<String> = names.into_iter().take(SHOWN).map(|name| quoted(name)).collect();
                let (file, name, nearest) = (&self.name, quoted(name), nearest.join(", "));
                Err(Failure::Input(format!("{file} has no column called {name}; the nearest are {nearest}")))
            }
            _ => Err(Failure::Input(format!("{} has more than one column called {}", self.name, quoted(name)))),
        }
    }

    /// The index of each of `names`. No column may answer to two different ones.
    pub fn find_all(&self, names: &[String]) -> Result<Vec<usize>> {
        let found: Vec<usize> = names.iter().map(|name| self.find(name)).collect::<Result<_>>()?;
        let mut askers = vec![None; self.columns.len()];
        for (name, &index) in names.iter().zip(&found) {
            if let Some(other) = askers[index].replace(name).filter(|&other| other != name) {
                let (file, both) = (&self.name, format!("{} and {}", quoted(other), quoted(name)));
                return Err(Failure::Input(format!("{file} has only one column for both {both}")));
            }
        }
        Ok(found)
    }
}

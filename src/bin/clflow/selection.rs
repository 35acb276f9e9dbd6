//! The columns that a command uses, and the features that they make.

use std::cmp::Ordering;
use std::collections::HashMap;

use clflow::Real;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::error::{Failure, Result};
use crate::input::{Block, Kind, Table, Wanted, folded, is_amount};
use crate::output::{self, quoted};

/// A column with more is surely a name or a number, and its moments would take gigabytes.
pub const MAX_CATEGORIES: usize = 10_000;

/// A row is the features, then the targets, and then any weight and offset. Its codes are those of the clusters, and
/// then of the absorbed factors.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Selection {
    pub inputs: Vec<Input>,
    pub targets: Vec<String>,
    pub weights: Option<String>,
    pub offset: Option<String>,
    pub clusters: Vec<String>,
    pub absorbed: Vec<String>,
    /// The columns that group the rows. Until they are resolved, a name may be several with commas between.
    pub by: Vec<String>,
    /// The columns to code against a reference level, each with the level that was asked for. Until they are
    /// resolved, a name may end in `=` and that level.
    pub factors: Vec<(String, Option<String>)>,
    /// Whether the first of them stands in for the intercept, and so keeps every level.
    pub lacks_intercept: bool,
}

/// A column that makes one feature, or one for each of its categories.
#[derive(Clone, Serialize, Deserialize)]
pub struct Input {
    pub column: String,
    pub categories: Option<Vec<String>>,
    /// For a factor, the category that has no feature and is not among those.
    pub reference: Option<String>,
}

impl Input {
    fn new(column: impl Into<String>, categories: Option<Vec<String>>) -> Self {
        Self { column: column.into(), categories, reference: None }
    }

    /// Makes a factor of it. The reference is the category that is `wanted`, or else the lowest.
    fn choose_reference(&mut self, wanted: Option<&str>, keeps_all: bool) -> Result<()> {
        const SHOWN: usize = 8;

        let (column, all) = (quoted(&self.column), self.categories.get_or_insert_default());
        let find = |wanted: &str| {
            let is_equal = |level: &String| level.parse::<f64>().is_ok_and(|value| wanted.parse() == Ok(value));
            all.iter().position(|level| level == wanted).or_else(|| all.iter().position(is_equal))
        };
        let Some(place) = wanted.map_or(Some(0), find) else {
            let levels: Vec<_> = all.iter().take(SHOWN).map(|level| quoted(level)).collect();
            let (wanted, more) = (quoted(wanted.unwrap_or_default()), if all.len() > SHOWN { ", …" } else { "" });
            return Err(Failure::Input(format!("{column} has no level {wanted}; it has {}{more}", levels.join(", "))));
        };
        if all.len() < 2 && !keeps_all {
            return Err(Failure::Input(format!(
                "{column} has only one level, so there is nothing to compare; leave it out"
            )));
        }
        self.reference = (!keeps_all).then(|| all.remove(place));
        Ok(())
    }
}

/// Numbers in order, and then words.
pub fn in_level_order(a: &str, b: &str) -> Ordering {
    let number = |text: &str| text.parse().unwrap_or(f64::INFINITY);
    number(a).total_cmp(&number(b)).then(a.cmp(b))
}

/// `text` as a column of `table`, `=` and a category, unless all of it names a column.
fn column_and_category<'a>(table: &Table, text: &'a str) -> Option<(&'a str, &'a str)> {
    let mut splits = text.match_indices('=').map(|(at, _)| (&text[..at], &text[at + 1..]));
    splits.find(|(column, _)| table.has(column)).filter(|_| !table.has(text))
}

impl Selection {
    /// Spells the names as `table` does. With no `inputs` but the `categorical` ones, takes every numeric column that
    /// has no other use.
    pub fn resolved(&self, table: &Table, features: &[String], categorical: &[String]) -> Result<Self> {
        let (mut inputs, mut coded, targets) =
            (table.find_all(features)?, table.find_all(categorical)?, table.find_all(&self.targets)?);
        let find = |name: &Option<String>| name.as_deref().map(|name| table.find(name)).transpose();
        let (weights, name) = (find(&self.weights)?, |index: usize| table.columns[index].name.clone());
        let offset = find(&self.offset)?;
        let split = |text: &String| {
            if table.has(text) { vec![text.clone()] } else { text.split(',').map(Into::into).collect() }
        };
        let by = table.find_all(&self.by.iter().flat_map(split).collect::<Vec<_>>())?;
        let (clusters, absorbed) = (table.find_all(&self.clusters)?, table.find_all(&self.absorbed)?);
        let mut factors = Vec::new();
        for (text, _) in &self.factors {
            let split = column_and_category(table, text);
            let index = table.find(split.map_or(text, |(column, _)| column))?;
            if coded.contains(&index) {
                return Err(Failure::Input(format!(
                    "{} is coded twice by --factor or --categorical",
                    quoted(&name(index))
                )));
            }
            coded.push(index);
            factors.push((name(index), split.map(|(_, level)| level.trim().nfc().collect())));
        }
        if let Some(&both) = inputs.iter().chain(&coded).find(|index| targets.contains(index)) {
            return Err(Failure::Input(format!("{} is both a feature and a target", quoted(&name(both)))));
        }
        let is_used = |index: usize| {
            [weights, offset].contains(&Some(index))
                || [&targets, &by, &clusters, &absorbed].iter().any(|all| all.contains(&index))
        };
        for (index, column) in table.columns.iter().enumerate() {
            let reason = match &column.kind {
                _ if coded.contains(&index) && !inputs.contains(&index) => None,
                _ if !features.is_empty() || is_used(index) => continue,
                _ if column.name.is_empty() => Some(format!("column {}, which has no name", index + 1)),
                _ if ["Unnamed: ", "__index_level_"].iter().any(|start| column.name.starts_with(start)) => {
                    Some(format!("{}, an index", quoted(&column.name)))
                }
                Kind::Empty => Some(format!("{}, which has no values", quoted(&column.name))),
                Kind::Text(word) => {
                    let advice = match (is_amount(word), targets.is_empty()) {
                        (true, _) => "to use it, save it as plain numbers, with no sign or unit",
                        (false, true) => "--categorical would code it",
                        (false, false) => "--factor or --categorical would code it",
                    };
                    Some(format!("{}, which holds text such as {}; {advice}", quoted(&column.name), quoted(word)))
                }
                Kind::Other(what) => Some(format!("{}, which holds {what}", quoted(&column.name))),
                Kind::Numbers | Kind::Unseen => None,
            };
            reason.map_or_else(|| inputs.push(index), |reason| output::tell("note", format!("left out {reason}")));
        }
        if inputs.is_empty() {
            return Err(Failure::Input(format!("{} has no numeric column to use as a feature", table.name)));
        }
        let input = |index| Input::new(name(index), coded.contains(&index).then(Vec::new));
        let (inputs, targets) = (inputs.into_iter().map(input).collect(), targets.into_iter().map(name).collect());
        let [by, clusters, absorbed] = [by, clusters, absorbed].map(|all| all.into_iter().map(name).collect());
        Ok(Self {
            inputs,
            targets,
            weights: weights.map(name),
            offset: offset.map(name),
            clusters,
            absorbed,
            by,
            factors,
            ..*self
        })
    }

    /// The columns of `table` that make a model's `features`. One called column=category is one-hot, unless the file
    /// has it. `references` has the factors' columns and reference levels.
    pub fn for_features(table: &Table, features: &[String], references: &[(String, String)]) -> Self {
        let mut inputs: Vec<Input> = Vec::new();
        for feature in features {
            match (column_and_category(table, feature), inputs.last_mut()) {
                (Some((column, next)), Some(Input { column: last, categories: Some(all), .. })) if last == column => {
                    all.push(next.into());
                }
                (Some((column, first)), _) => {
                    let reference =
                        references.iter().find(|(factor, _)| factor == column).map(|(_, level)| level.clone());
                    inputs.push(Input { reference, ..Input::new(column, Some(vec![first.into()])) });
                }
                (None, _) => inputs.push(Input::new(feature, None)),
            }
        }
        Self { inputs, ..Self::default() }
    }

    pub fn features(&self) -> Vec<String> {
        let names = |Input { column, categories, .. }: &Input| match categories {
            Some(all) => all.iter().map(|category| format!("{column}={category}")).collect(),
            None => vec![column.clone()],
        };
        self.inputs.iter().flat_map(names).collect()
    }

    /// The factors' columns and reference levels.
    pub fn references(&self) -> impl Iterator<Item = (String, String)> {
        self.inputs.iter().filter_map(|input| Some((input.column.clone(), input.reference.clone()?)))
    }

    pub fn feature_count(&self) -> usize {
        self.inputs.iter().map(|input| input.categories.as_ref().map_or(1, Vec::len)).sum()
    }

    pub fn width(&self) -> usize {
        self.feature_count() + self.targets.len() + self.extras().count()
    }

    /// The numbers that follow the targets.
    pub fn extras(&self) -> impl Iterator<Item = &String> {
        self.weights.iter().chain(&self.offset)
    }

    pub fn coded(&self) -> impl Iterator<Item = &Input> {
        self.inputs.iter().filter(|input| input.categories.is_some())
    }

    /// The columns that have codes.
    pub fn labelled(&self) -> impl Iterator<Item = &String> {
        self.clusters.iter().chain(&self.absorbed)
    }

    /// The columns that hold numbers, and those that hold labels.
    pub fn columns(&self) -> [Vec<String>; 2] {
        let numbers = self.inputs.iter().filter(|input| input.categories.is_none()).map(|input| &input.column);
        let labels = self.coded().map(|input| &input.column).chain(self.labelled()).chain(&self.by);
        [numbers.chain(&self.targets).chain(self.extras()).cloned().collect(), labels.cloned().collect()]
    }

    pub fn wanted(&self, table: &Table, refuses_missing: bool) -> Result<Wanted> {
        let [numbers, labels] = self.columns().map(|names| table.find_all(&names));
        Ok(Wanted { numbers: numbers?, labels: labels?, refuses_missing, ..Wanted::default() })
    }

    /// Sets each coded column's categories.
    pub fn set_categories(&mut self, found: Vec<Vec<String>>) -> Result<()> {
        let coded = self.inputs.iter_mut().filter(|input| input.categories.is_some());
        for (input, mut all) in coded.zip(found) {
            all.sort_by(|a, b| in_level_order(a, b));
            all.dedup();
            if all.is_empty() {
                return Err(Failure::Input("no row has all of its values".into()));
            }
            input.categories = Some(all);
            if let Some(place) = self.factors.iter().position(|(column, _)| *column == input.column) {
                input.choose_reference(self.factors[place].1.as_deref(), place == 0 && self.lacks_intercept)?;
            }
        }
        Ok(())
    }

    /// Warns of categories that may be one, typed two ways.
    pub fn warn_of_twins(&self) {
        for Input { column, categories, reference } in &self.inputs {
            let (mut seen, words) = (
                HashMap::new(),
                reference.iter().chain(categories.iter().flatten()).filter(|it| it.parse::<f64>().is_err()),
            );
            if let Some((first, second)) = { words }.find_map(|next| Some((seen.insert(folded(next), next)?, next))) {
                let (column, first, second) = (quoted(column), quoted(first), quoted(second));
                output::tell(
                    "warning",
                    format!("{column} has both {first} and {second}, which count as two categories"),
                );
            }
        }
    }

    /// A block's rows, laid out for a model. A missing value, or an unknown category, makes NaN.
    pub fn rows<'a, T: Real>(&'a self, block: &'a Block<T>) -> Rows<'a, T> {
        let places = |input: &Input| {
            let known: HashMap<&String, usize> =
                input.categories.iter().flatten().chain(&input.reference).zip(0..).collect();
            block.texts.iter().map(|text| known.get(text).copied()).collect()
        };
        Rows { selection: self, block, places: self.coded().map(places).collect() }
    }
}

pub struct Rows<'a, T> {
    selection: &'a Selection,
    block: &'a Block<T>,
    /// For each coded column, the category of each of the block's texts.
    places: Vec<Vec<Option<usize>>>,
}

impl<T: Real> Rows<'_, T> {
    /// Appends row `index` to `out`, and says whether its categories were all known.
    pub fn append(&self, index: usize, out: &mut Vec<T>) -> bool {
        let (mut numbers, labels) = self.block.row(index);
        let (mut coded, mut is_known) = (labels.iter().zip(&self.places), true);
        for input in self.selection.inputs.iter().filter(|_| !self.places.is_empty()) {
            let Some(categories) = &input.categories else {
                out.extend(numbers.split_off_first());
                continue;
            };
            let place = coded.next().and_then(|(label, places)| label.map(|label| places[label as usize]));
            is_known &= place != Some(None);
            let hot = |k| place.flatten().map_or(T::nan(), |place| if place == k { T::ONE } else { T::ZERO });
            out.extend((0..categories.len()).map(hot));
        }
        out.extend_from_slice(numbers);
        is_known
    }
}

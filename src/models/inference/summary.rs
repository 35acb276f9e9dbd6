//! A fit as a table, in the manner of R's `summary`.

use std::fmt;

use super::estimate::Estimate;
use crate::text::{printable, significant, table};

/// A model's coefficients, tests and figures. It displays as the table that the command line prints.
#[derive(Clone, Debug)]
pub struct Summary {
    pub(crate) blocks: Vec<Block>,
    pub(crate) footer: Vec<String>,
}

/// One target's part.
#[derive(Clone, Debug)]
pub(crate) struct Block {
    title: String,
    header: Vec<String>,
    rows: Vec<Vec<String>>,
    pub notes: Vec<String>,
    pub figures: Vec<String>,
    pub has_tests: bool,
}

impl Block {
    pub fn new(target: &str, terms: &[(String, Estimate)]) -> Self {
        let has_tests = terms.iter().any(|(_, term)| !term.is_exact && !term.std_error().is_nan());
        let shown = |cells: [String; 6]| [&cells[..if has_tests { 5 } else { 2 }], &cells[5..]].concat();
        let rows = terms.iter().map(|(name, term)| {
            let stars = [0.001, 0.01, 0.05].iter().filter(|&&level| term.p_value() < level).count();
            let mark = match stars {
                0 if !term.is_estimable() => "(?)".into(),
                0 if term.p_value() < 0.1 => ".  ".into(),
                _ => format!("{:3}", "*".repeat(stars)),
            };
            let (error, t) = (significant(term.std_error(), 4), significant(term.t_statistic(), 4));
            shown([printable(name), significant(term.value(), 6), error, t, p_value(term.p_value()), mark])
        });
        let is_normal = terms.iter().all(|(_, term)| term.df.is_infinite());
        let (statistic, chance) = if is_normal { ("z value", "Pr(>|z|)") } else { ("t value", "Pr(>|t|)") };
        let header = shown(["", "Estimate", "Std. Error", statistic, chance, ""].map(String::from));
        let title = format!("Coefficients for {}:", printable(target));
        Self { title, header, rows: rows.collect(), notes: Vec::new(), figures: Vec::new(), has_tests }
    }

    fn all_notes(&self) -> impl Iterator<Item = &str> {
        let codes = "Signif. codes: 0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1";
        self.has_tests.then_some(codes).into_iter().chain(self.notes.iter().map(String::as_str))
    }
}

pub(crate) fn p_value(p: f64) -> String {
    if p < f64::EPSILON { "< 2e-16".into() } else { significant(p, 3) }
}

/// A line for each of the first few sets of features that depend on each other. `lone` is what a set of one is.
pub(crate) fn dependency_lines(sets: &[Vec<usize>], names: &[String], lone: &str) -> Vec<String> {
    /// Wide data has a dependency for nearly every feature.
    const SHOWN: usize = 10;

    let line = |set: &Vec<usize>| {
        let names: Vec<_> = set.iter().map(|&j| printable(&names[j])).collect();
        format!("{}: {}", if set.len() == 1 { lone } else { "Dependent" }, names.join(", "))
    };
    let rest = (sets.len() > SHOWN).then(|| format!("There are {} dependencies in all.", sets.len()));
    sets.iter().take(SHOWN).map(line).chain(rest).collect()
}

impl Summary {
    /// Adds a line below each table.
    #[must_use]
    pub fn with_note(mut self, note: &str) -> Self {
        self.blocks.iter_mut().for_each(|block| block.notes.push(printable(note)));
        self
    }

    /// The same as a fragment of HTML, for a notebook.
    pub fn to_html(&self) -> String {
        let escaped = |text: &str| html_escape::encode_text(text).into_owned();
        let row = |tag: &str, cells: &[String]| {
            let cells: String = cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", escaped(cell))).collect();
            format!("<tr>{cells}</tr>\n")
        };
        let paragraph = |lines: Vec<&str>| format!("<p>{}</p>\n", escaped(&lines.join("\n")).replace('\n', "<br>\n"));
        let block = |block: &Block| {
            let (header, rows) =
                (row("th", &block.header), block.rows.iter().map(|cells| row("td", cells)).collect::<String>());
            let lines = block.all_notes().chain(block.figures.iter().map(String::as_str)).collect();
            format!(
                "<table>\n<caption>{}</caption>\n{header}{rows}</table>\n{}",
                escaped(&block.title),
                paragraph(lines)
            )
        };
        self.blocks.iter().map(block).chain([paragraph(self.footer.iter().map(String::as_str).collect())]).collect()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for block in &self.blocks {
            writeln!(f, "{}\n{}", block.title, table(block.header.clone(), block.rows.clone(), 1))?;
            block
                .has_tests
                .then_some("---")
                .into_iter()
                .chain(block.all_notes())
                .try_for_each(|note| writeln!(f, "{note}"))?;
            writeln!(f)?;
            if !block.figures.is_empty() {
                writeln!(f, "{}\n", block.figures.join("\n"))?;
            }
        }
        f.write_str(&self.footer.join("\n"))
    }
}

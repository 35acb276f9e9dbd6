//! Which columns hold numbers, and with which decimal mark.

use super::{Layout, Sample};
use crate::input::cells::{Cell, Decimal, IS_AMBIGUOUS, number, text};
use crate::input::records::{Delimiter, Record};
use crate::input::{Column, Kind};
use crate::output::quoted;

/// A column is text if it has more words than this for each number. Otherwise its words are errors.
const WORDS_PER_NUMBER: usize = 20;

#[derive(Default)]
struct Tally<'a> {
    numbers: usize,
    words: usize,
    first_word: &'a [u8],
    /// The cells that only a decimal point explains, and those that only a comma does.
    points: usize,
    commas: usize,
    /// A row whose cell could be either, and whether that has a comma.
    ambiguous: Option<(&'a Record, bool)>,
    /// Whether a cell has three digits and no mark, so that 1.234 beside it looks like thousands.
    has_hundreds: bool,
}

impl<'a> Tally<'a> {
    fn add(&mut self, record: &'a Record, field: &'a [u8]) {
        match Cell::parse(field, None) {
            Cell::Missing => return,
            Cell::Word => {
                self.first_word = if self.words == 0 { field } else { self.first_word };
                return self.words += 1;
            }
            Cell::Ambiguous => drop(self.ambiguous.get_or_insert((record, field.contains(&b',')))),
            Cell::Number(value) => {
                self.points += usize::from(number(field, Decimal::Comma).is_none());
                self.commas += usize::from(number(field, Decimal::Point).is_none());
                self.has_hundreds |= value.abs() >= 100.0;
            }
        }
        self.numbers += 1;
    }

    fn is_numeric(&self) -> bool {
        self.numbers > 0 && self.words <= WORDS_PER_NUMBER * self.numbers
    }

    fn decimal(&self) -> Option<Decimal> {
        let mark = if self.commas > self.points { Decimal::Comma } else { Decimal::Point };
        (self.is_numeric() && self.points + self.commas > 0).then_some(mark)
    }
}

/// Describes the columns from the sample's `rows`, and sets the layout's decimal marks.
pub(super) fn describe<'a>(
    layout: &mut Layout,
    sample: &Sample,
    rows: &'a [Record],
    names: Option<Vec<String>>,
    given: Option<Decimal>,
) -> Result<Vec<Column>, (&'a Record, String)> {
    let names = names.unwrap_or_else(|| (0..layout.width).map(|index| index.to_string()).collect());
    let mut tallies: Vec<Tally<'_>> = names.iter().map(|_| Tally::default()).collect();
    let rows: Vec<&Record> = rows.iter().filter(|record| layout.fits(record)).collect();
    for record in &rows {
        tallies
            .iter_mut()
            .zip(record.fields().skip(layout.unnamed))
            .for_each(|(tally, field)| tally.add(record, field));
    }

    // A column that does not show its own mark has that of the others, if they agree.
    let mut shown = tallies.iter().filter_map(Tally::decimal);
    let (first, is_mixed) =
        shown.next().map_or((None, false), |first| (Some(first), shown.any(|other| other != first)));
    // Semicolons come with decimal commas as often as not.
    let is_open = is_mixed || layout.delimiter == Delimiter::Semicolon;
    for (column, tally) in tallies.iter().enumerate() {
        let known = given.or(tally.decimal()).or(first.filter(|_| !is_mixed));
        if let (None, true, Some((record, has_comma))) = (known, tally.is_numeric(), tally.ambiguous)
            && (has_comma || tally.has_hundreds)
        {
            let (cell, name) = (quoted(&text(record.get(layout.unnamed + column))), quoted(&names[column]));
            return Err((record, format!("{cell} in column {name} {IS_AMBIGUOUS}")));
        }
        layout.decimals.push(known.or((!is_open).then_some(Decimal::Point)));
    }

    let kind = |tally: &Tally<'_>| match tally.words {
        _ if tally.is_numeric() || rows.is_empty() => Kind::Numbers,
        0 if sample.is_whole => Kind::Empty,
        0 => Kind::Unseen,
        _ => Kind::Text(text(tally.first_word)),
    };
    Ok(names.into_iter().zip(&tallies).map(|(name, tally)| Column { name, kind: kind(tally) }).collect())
}

//! Which columns hold numbers, and with which decimal mark.

use super::{Layout, Sample};
use crate::input::cells::{Cell, Decimal, number, text};
use crate::input::records::{Delimiter, Record};
use crate::input::{Column, Kind};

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
    /// The cells that could be either, and whether one has a comma or ends in 0.
    ambiguous: usize,
    has_comma: bool,
    has_last_zero: bool,
    /// The greatest magnitude of any other.
    largest: Option<f64>,
}

impl<'a> Tally<'a> {
    fn add(&mut self, field: &'a [u8]) {
        match Cell::parse(field, None) {
            Cell::Missing => return,
            Cell::Word => {
                self.first_word = if self.words == 0 { field } else { self.first_word };
                return self.words += 1;
            }
            Cell::Ambiguous => {
                self.ambiguous += 1;
                self.has_comma |= field.contains(&b',');
                self.has_last_zero |= field.ends_with(b"0");
            }
            Cell::Number(value) => {
                self.points += usize::from(number(field, Decimal::Comma).is_none());
                self.commas += usize::from(number(field, Decimal::Point).is_none());
                self.largest = Some(value.abs().max(self.largest.unwrap_or(0.0)));
            }
        }
        self.numbers += 1;
    }

    fn is_numeric(&self) -> bool {
        self.numbers > 0 && self.words <= WORDS_PER_NUMBER * self.numbers
    }

    /// Whether it has cells such as 1.234, and none suggests thousands: what writes 1.200 for 1.2 would not write 85.
    fn looks_like_points(&self) -> bool {
        self.ambiguous > 0 && !self.has_comma && self.largest.is_none_or(|bare| bare < 100.0 && !self.has_last_zero)
    }

    fn decimal(&self) -> Option<Decimal> {
        let mark = if self.commas > self.points { Decimal::Comma } else { Decimal::Point };
        (self.is_numeric() && self.points + self.commas > 0).then_some(mark)
    }
}

/// Describes the columns from the sample's `rows`, and sets the layout's decimal marks.
pub(super) fn describe(
    layout: &mut Layout,
    sample: &Sample,
    rows: &[Record],
    names: Option<Vec<String>>,
    given: Option<Decimal>,
) -> Vec<Column> {
    let names = names.unwrap_or_else(|| (0..layout.width).map(|index| index.to_string()).collect());
    let mut tallies: Vec<Tally<'_>> = names.iter().map(|_| Tally::default()).collect();
    let rows: Vec<&Record> = rows.iter().filter(|record| layout.fits(record)).collect();
    for record in &rows {
        tallies.iter_mut().zip(record.fields().skip(layout.unnamed)).for_each(|(tally, field)| tally.add(field));
    }

    // A column that does not show its own mark has that of the others, if they agree.
    let mut shown = tallies.iter().filter_map(Tally::decimal);
    let (first, is_mixed) =
        shown.next().map_or((None, false), |first| (Some(first), shown.any(|other| other != first)));
    // Semicolons, tabs and pipes come with decimal commas as often as not.
    let favours_points = !is_mixed && (layout.delimiter == Delimiter::Comma || layout.delimiter.is_aligned());
    let decimal = |tally: &Tally<'_>| {
        let assumed = (favours_points && tally.looks_like_points()).then_some(Decimal::Point);
        given.or(tally.decimal()).or(first.filter(|_| !is_mixed)).or(assumed)
    };
    layout.decimals = tallies.iter().map(decimal).collect();

    let kind = |tally: &Tally<'_>| match tally.words {
        _ if tally.is_numeric() || rows.is_empty() => Kind::Numbers,
        0 if sample.is_whole => Kind::Empty,
        0 => Kind::Unseen,
        _ => Kind::Text(text(tally.first_word)),
    };
    names.into_iter().zip(&tallies).map(|(name, tally)| Column { name, kind: kind(tally) }).collect()
}

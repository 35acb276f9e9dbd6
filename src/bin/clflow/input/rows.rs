//! From records to numbers and labels.

use std::collections::HashMap;

use clflow::Real;

use super::Fault;
use super::cells::{Cell, Decimal, IS_AMBIGUOUS, number, text};
use super::layout::Layout;
use super::records::{Delimiter, Record, Splitter, count_lines};
use crate::output::quoted;

/// The columns to read, by index. One may be listed more than once.
#[derive(Clone, Default)]
pub struct Wanted {
    pub numbers: Vec<usize>,
    pub labels: Vec<usize>,
    pub refuses_missing: bool,
}

/// Some rows of the wanted columns.
#[derive(Debug, Default)]
pub struct Block<T> {
    pub rows: usize,
    /// The numbers and the labels in a row.
    widths: (usize, usize),
    /// By rows, with NaN for a missing value.
    pub numbers: Vec<T>,
    /// By rows, as indices into `texts`.
    pub labels: Vec<Option<u32>>,
    pub texts: Vec<String>,
}

impl<T: Real> Block<T> {
    pub fn row(&self, index: usize) -> (&[T], &[Option<u32>]) {
        let (numbers, labels) = self.widths;
        (&self.numbers[index * numbers..][..numbers], &self.labels[index * labels..][..labels])
    }

    pub fn is_complete(&self, index: usize) -> bool {
        let (numbers, labels) = self.row(index);
        !numbers.iter().fold(false, |has_gap, number| has_gap | number.is_nan()) && !labels.contains(&None)
    }

    pub(super) fn of(wanted: &Wanted) -> Self {
        Self { widths: (wanted.numbers.len(), wanted.labels.len()), ..Self::default() }
    }
}

/// Gives each distinct label of a block a number.
#[derive(Default)]
pub(super) struct Dictionary(HashMap<Vec<u8>, u32>);

impl Dictionary {
    pub fn code(&mut self, key: &[u8], texts: &mut Vec<String>, text: impl FnOnce() -> String) -> u32 {
        self.0.get(key).copied().unwrap_or_else(|| {
            texts.push(text());
            *self.0.entry(key.to_vec()).or_insert(texts.len() as u32 - 1)
        })
    }
}

/// `value` as a `T`, or what is wrong with it.
pub(super) fn narrowed<T: Real>(value: f64) -> Result<T, &'static str> {
    match T::from_f64(value) {
        narrow if narrow.is_finite() => Ok(narrow),
        _ if value.is_finite() => Err("is too large for f32; use --precision f64"),
        _ => Err("is not finite"),
    }
}

pub(super) const IS_MISSING: &str = "is missing, which --missing error refuses";

struct Parser {
    layout: Layout,
    names: Vec<String>,
    wanted: Wanted,
    /// For each field, its place among the numbers, if a plain row can be read in one sweep.
    places: Option<Vec<Option<usize>>>,
}

/// A function from prepared text, and the line that it starts on, to its rows.
pub(super) fn parser<T: Real>(
    layout: Layout,
    names: Vec<String>,
    wanted: Wanted,
) -> impl Fn(&[u8], usize) -> Result<Block<T>, Fault> + Send + Sync {
    let mut places = vec![None; layout.width];
    wanted.numbers.iter().enumerate().for_each(|(place, &column)| places[layout.unnamed + column] = Some(place));
    let is_plain = layout.delimiter != Delimiter::Spaces
        && wanted.labels.is_empty()
        && (1..=places.iter().flatten().count()).contains(&wanted.numbers.len())
        && wanted.numbers.iter().all(|&column| layout.decimals[column] == Some(Decimal::Point));
    let parser = Parser { layout, names, wanted, places: is_plain.then_some(places) };
    move |text, line| parser.parse(text, line)
}

impl Parser {
    fn parse<T: Real>(&self, text: &[u8], first_line: usize) -> Result<Block<T>, Fault> {
        let (mut block, mut dictionary, mut at) = (Block::of(&self.wanted), Dictionary::default(), 0);
        let (mut splitter, mut record) = (None, Record::default());
        let (mut row, width) = (vec![T::ZERO; self.wanted.numbers.len()], self.layout.width);
        block.numbers.reserve(text.len() / (4 * width) * row.len());
        loop {
            while let Some(end) = self.places.as_ref().and_then(|places| self.sweep(text, at, places, &mut row)) {
                block.numbers.extend_from_slice(&row);
                (block.rows, at) = (block.rows + 1, end);
            }
            if !splitter.get_or_insert_with(|| Splitter::new(self.layout.delimiter)).read(text, at, &mut record) {
                return Ok(block);
            }
            at = record.span.end;
            // In a file of one column, "" is how a missing value is written.
            let is_blank = record.filled() == 0 && !(width == 1 && text[record.span.start] == b'"');
            if !is_blank && (self.layout.fits(&record) || !record.is_comment()) {
                let line = || first_line + count_lines(&text[..record.span.start]);
                self.take(&record, &mut block, &mut dictionary).map_err(|problem| Fault::at(line(), problem))?;
            }
        }
    }

    /// Reads a row of plain numbers and unquoted words, as nearly all are, and gives its end. Any other is left to the
    /// splitter.
    fn sweep<T: Real>(&self, text: &[u8], mut at: usize, places: &[Option<usize>], row: &mut [T]) -> Option<usize> {
        let delimiter = self.layout.delimiter.byte();
        for (index, place) in places.iter().enumerate() {
            at += match place {
                Some(place) => {
                    let (value, length) = fast_float2::parse_partial(text.get(at..)?).ok()?;
                    row[*place] = narrowed(value).ok()?;
                    length
                }
                None => text.get(at..)?.iter().position(|&byte| [delimiter, b'\n', b'\r', b'"'].contains(&byte))?,
            };
            at += match (index + 1 == places.len(), &text[at..]) {
                (false, [next, ..]) if *next == delimiter => 1,
                (true, [b'\r', b'\n', ..]) => 2,
                (true, [b'\n' | b'\r', ..]) => 1,
                _ => return None,
            };
        }
        Some(at)
    }

    fn take<T: Real>(&self, record: &Record, block: &mut Block<T>, dictionary: &mut Dictionary) -> Result<(), String> {
        let Self { layout, wanted, .. } = self;
        if !layout.fits(record) {
            let (found, width) = (if record.len < layout.width { record.len } else { record.filled() }, layout.width);
            let place = match self.names.get(found.saturating_sub(layout.unnamed)) {
                Some(name) => format!("it ends before column {}", quoted(name)),
                None => format!("{} is past the last column", quoted(&text(record.get(width)))),
            };
            return Err(format!("there are {found} fields but there should be {width}; {place}"));
        }
        let field = |column: usize| record.get(layout.unnamed + column);
        let fault = |column: usize, problem: &str| {
            format!("{} in column {} {problem}", quoted(&text(field(column))), quoted(&self.names[column]))
        };
        for &column in &wanted.numbers {
            let value = match Cell::parse(field(column), layout.decimals[column]) {
                Cell::Number(value) => narrowed(value),
                Cell::Missing if wanted.refuses_missing => Err(IS_MISSING),
                Cell::Missing => Ok(T::nan()),
                Cell::Ambiguous => Err(IS_AMBIGUOUS),
                Cell::Word if Cell::parse(field(column), None).is_number() => {
                    Err("has another decimal mark than the rows before; see --decimal")
                }
                Cell::Word => Err("is not a number; mend it, or see --features and --categorical"),
            };
            block.numbers.push(value.map_err(|problem| fault(column, problem))?);
        }
        for &column in &wanted.labels {
            let is_missing = Cell::parse(field(column), Some(Decimal::Point)) == Cell::Missing;
            if is_missing && wanted.refuses_missing {
                return Err(fault(column, IS_MISSING));
            }
            let label = || label(field(column), layout.decimals[column]);
            block.labels.push((!is_missing).then(|| dictionary.code(field(column), &mut block.texts, label)));
        }
        block.rows += 1;
        Ok(())
    }
}

/// A label's text. 3.0 is 3, since tools write either for a column of whole numbers with gaps.
fn label(field: &[u8], decimal: Option<Decimal>) -> String {
    match field {
        [whole @ .., b'.' | b',', b'0'] if number(whole, decimal.unwrap_or(Decimal::Point)).is_some() => text(whole),
        _ => text(field),
    }
}

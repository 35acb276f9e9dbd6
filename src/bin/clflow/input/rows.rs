//! From records to numbers and labels.

use std::collections::HashMap;
use std::ops::Range;

use clflow::Real;

use super::Fault;
use super::cells::{Cell, Decimal, decode, is_amount, number, text};
use super::layout::Layout;
use super::records::{Delimiter, Record, Splitter, after_line, count_lines};
use crate::output::quoted;
use crate::spread::Spread;

/// The columns to read, by index. One may be listed more than once.
#[derive(Clone, Default)]
pub struct Wanted {
    pub numbers: Vec<usize>,
    pub labels: Vec<usize>,
    /// Those whose cells are wanted as they are.
    pub kept: Vec<usize>,
    pub refuses_missing: bool,
    /// Whether a row with nothing in it counts, as one that misses every value.
    pub keeps_blank_rows: bool,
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
    /// By rows.
    pub kept: Vec<String>,
    kept_width: usize,
    /// The last run of rows with nothing in them.
    pub blank_rows: Range<usize>,
    /// Of each column of numbers, if they are f32.
    pub spreads: Vec<Spread>,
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
        let spreads = vec![Spread::EMPTY; if size_of::<T>() < size_of::<f64>() { wanted.numbers.len() } else { 0 }];
        Self {
            widths: (wanted.numbers.len(), wanted.labels.len()),
            kept_width: wanted.kept.len(),
            spreads,
            ..Self::default()
        }
    }

    /// Adds a row's numbers.
    pub(super) fn push(&mut self, numbers: &[f64]) {
        self.numbers.extend(numbers.iter().map(|&value| T::from_f64(value)));
        self.spreads.iter_mut().zip(numbers).for_each(|(spread, &value)| spread.add(value));
        self.rows += 1;
    }

    fn push_blank(&mut self, count: usize) {
        let start = if self.blank_rows.end == self.rows { self.blank_rows.start } else { self.rows };
        self.rows += count;
        self.blank_rows = start..self.rows;
        self.numbers.resize(self.rows * self.widths.0, T::nan());
        self.labels.resize(self.rows * self.widths.1, None);
        self.kept.resize(self.rows * self.kept_width, String::new());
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

/// `value` if a `T` can hold it, or what is wrong with it.
pub(super) fn in_range<T: Real>(value: f64) -> Result<f64, &'static str> {
    match T::from_f64(value) {
        narrow if narrow.is_finite() => Ok(value),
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
    /// Whether any of them has shown no decimal mark.
    is_open: bool,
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
        && wanted.kept.is_empty()
        && (1..=places.iter().flatten().count()).contains(&wanted.numbers.len())
        && wanted.numbers.iter().all(|&column| layout.decimals[column] != Some(Decimal::Comma));
    let is_open = wanted.numbers.iter().any(|&column| layout.decimals[column].is_none());
    let parser = Parser { layout, names, wanted, places: is_plain.then_some(places), is_open };
    move |text, line| parser.parse(text, line)
}

impl Parser {
    fn parse<T: Real>(&self, text: &[u8], first_line: usize) -> Result<Block<T>, Fault> {
        let (mut block, mut dictionary, mut at) = (Block::of(&self.wanted), Dictionary::default(), 0);
        let (mut splitter, mut record) = (None, Record::default());
        let (mut row, width) = (vec![0.0; self.wanted.numbers.len()], self.layout.width);
        block.numbers.reserve(text.len() / (4 * width) * row.len());
        loop {
            while let Some(end) = self.places.as_ref().and_then(|places| self.sweep::<T>(text, at, places, &mut row)) {
                block.push(&row);
                at = end;
            }
            let has_more =
                splitter.get_or_insert_with(|| Splitter::new(self.layout.delimiter)).read(text, at, &mut record);
            // In a file of one column, a missing value is an empty line or "".
            if self.wanted.keeps_blank_rows && width == 1 {
                block.push_blank(count_lines(&text[at..if has_more { record.span.start } else { text.len() }]));
            }
            if !has_more {
                return Ok(block);
            }
            at = record.span.end;
            let is_blank = record.filled() == 0 && !(width == 1 && text[record.span.start] == b'"');
            let fault = |problem| Fault::at(first_line + count_lines(&text[..record.span.start]), problem);
            self.refuse_stray_quote(&text[record.span.clone()]).map_err(fault)?;
            if is_blank {
                block.push_blank(usize::from(self.wanted.keeps_blank_rows && record.len >= width));
            } else if self.layout.fits(&record) || !record.is_comment() {
                self.take(&record, &mut block, &mut dictionary, &mut row).map_err(fault)?;
            }
        }
    }

    /// Quotes may hold line breaks, but not lines that would be rows without them.
    fn refuse_stray_quote(&self, record: &[u8]) -> Result<(), String> {
        let Self { layout, wanted, .. } = self;
        let is_row = |line: &&[u8]| {
            let fields = line.split(|&byte| byte == layout.delimiter.byte());
            let fields: Vec<_> = fields.filter(|it| !(layout.delimiter.is_aligned() && it.is_empty())).collect();
            let is_value = |&column: &usize| Cell::parse(fields[layout.unnamed + column], None) != Cell::Word;
            fields.len() >= layout.width && wanted.numbers.iter().all(is_value)
        };
        let has_break = after_line(record).is_some_and(|end| end < record.len());
        let lines = record.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty());
        match if has_break { lines.filter(is_row).count() } else { 0 } {
            0 | 1 => Ok(()),
            rows => Err(format!("a quote opens here and takes in {rows} rows; close it, or remove it")),
        }
    }

    /// Reads a row of plain numbers and unquoted words, as nearly all are, and gives its end. Any other is left to the
    /// splitter.
    fn sweep<T: Real>(&self, text: &[u8], mut at: usize, places: &[Option<usize>], row: &mut [f64]) -> Option<usize> {
        let delimiter = self.layout.delimiter.byte();
        for (index, place) in places.iter().enumerate() {
            at += match place {
                Some(place) => {
                    let (value, length) = fast_float2::parse_partial(text.get(at..)?).ok()?;
                    row[*place] = in_range::<T>(value).ok()?;
                    let may_be_thousands = self.is_open && length > 4 && text[at + length - 4] == b'.';
                    (!may_be_thousands).then_some(length)?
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

    fn take<T: Real>(
        &self,
        record: &Record,
        block: &mut Block<T>,
        dictionary: &mut Dictionary,
        row: &mut [f64],
    ) -> Result<(), String> {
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
        for (&column, to) in wanted.numbers.iter().zip(&mut *row) {
            let value = match Cell::parse(field(column), layout.decimals[column]) {
                Cell::Number(value) => in_range::<T>(value),
                Cell::Missing if wanted.refuses_missing => Err(IS_MISSING),
                Cell::Missing => Ok(f64::NAN),
                Cell::Ambiguous => Err("could have thousands or decimals; give --decimal point or --decimal comma"),
                Cell::Word if Cell::parse(field(column), None).is_number() => {
                    Err("has another decimal mark than the rows before; see --decimal")
                }
                Cell::Word if is_amount(&text(field(column))) => Err("has a sign or a unit; save it as a plain number"),
                Cell::Word => Err("is not a number; mend it, or for a feature see --features and --categorical"),
            };
            *to = value.map_err(|problem| fault(column, problem))?;
        }
        for &column in &wanted.labels {
            let is_missing = Cell::parse(field(column), Some(Decimal::Point)) == Cell::Missing;
            if is_missing && wanted.refuses_missing {
                return Err(fault(column, IS_MISSING));
            }
            let label = || label(field(column), layout.decimals[column]);
            block.labels.push((!is_missing).then(|| dictionary.code(field(column), &mut block.texts, label)));
        }
        block.kept.extend(wanted.kept.iter().map(|&column| decode(field(column)).into_owned()));
        block.push(row);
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

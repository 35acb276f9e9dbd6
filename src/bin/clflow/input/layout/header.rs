//! Finding the header among titles and comments, or finding that there is none.

use std::collections::HashSet;

use super::{Sample, TRIAL_RECORDS};
use crate::input::cells::{Cell, text};
use crate::input::names::folded;
use crate::input::records::{Delimiter, Record};

pub(super) struct Header {
    pub names: Option<Vec<String>>,
    /// The sample's first record of data, and where the data starts in the text.
    pub first_row: usize,
    pub start: usize,
    pub width: usize,
    pub unnamed: usize,
}

/// The record at fault, if there is one, and the problem.
type Refusal = (Option<usize>, &'static str);

/// A record's fields as names. NumPy writes its header as a comment.
fn names_in(record: &Record, delimiter: Delimiter) -> Vec<String> {
    let mut names: Vec<String> = record.fields().take(record.filled()).map(text).collect();
    match names.first().and_then(|first| first.strip_prefix('#')).map(str::to_owned) {
        Some(rest) if rest.is_empty() && delimiter.is_aligned() => drop(names.remove(0)),
        Some(rest) if rest.starts_with(' ') && !rest.starts_with(" of ") => names[0] = rest.trim().into(),
        _ => {}
    }
    names
}

/// The record that has the `expected` names, and is most like a row in width. Names that are columns' numbers could be
/// anywhere in the data, so they prove nothing.
pub(super) fn naming(sample: &Sample, expected: &[String]) -> Option<usize> {
    if expected.iter().all(|name| name.parse().is_ok_and(|index: usize| index < sample.width)) {
        return None;
    }
    // One-hot features are called column=category.
    let forms = |name: &String| [folded(name), folded(name.split('=').next().unwrap_or(name))];
    let expected: Vec<[String; 2]> = expected.iter().map(forms).collect();
    let has_all = |record: &Record| {
        let names: HashSet<String> = names_in(record, sample.delimiter).iter().map(|name| folded(name)).collect();
        expected.iter().all(|forms| forms.iter().any(|form| names.contains(form)))
    };
    let mut numeric_rows = 0;
    let above = sample.records.iter().enumerate().take_while(|(_, record)| {
        let is_numeric = sample.is_full(record) && record.fields().any(|field| Cell::parse(field, None).is_number());
        numeric_rows += usize::from(is_numeric && !record.is_comment());
        numeric_rows <= MOST_NUMERIC_ROWS_ABOVE
    });
    let misfit = |record: &Record| {
        (record.filled() + 1 < sample.width || record.filled() > sample.width + 1, record.is_comment())
    };
    let named = above.filter(|(_, record)| record.fields().all(|name| name.len() <= LONGEST_NAME) && has_all(record));
    named.min_by_key(|(_, record)| misfit(record)).map(|(row, _)| row)
}

/// Under a wrong delimiter, a wide line is one field, which would be slow to normalise.
const LONGEST_NAME: usize = 16 << 10;

/// An export's details can be as wide as a narrow table, and hold numbers.
const MOST_NUMERIC_ROWS_ABOVE: usize = 20;

impl Header {
    /// `is_given` overrules the search: the first row is then the header, or data.
    pub fn find(sample: &Sample, is_given: Option<bool>, expected: &[String]) -> Result<Self, Refusal> {
        let records = &sample.records;
        let first = records.iter().position(|record| !record.is_comment());
        let named = naming(sample, expected);
        let Some(first) = first.or(named) else {
            return Err(match sample.is_whole {
                true => (None, "it is empty; it needs at least one row"),
                false => (None, "its first MiB has no whole row; a quote may be open, or see --skip"),
            });
        };
        let found = match (is_given, named) {
            (Some(false), _) => Err(first),
            (_, Some(row)) => Ok(row),
            (Some(true), None) => Ok(first),
            (None, None) => search(sample, first, expected.is_empty())?,
        };
        let (Ok(top) | Err(top)) = found;
        let is_data =
            |record: &Record| record.filled() > 1 && record.fields().all(|it| Cell::parse(it, None) != Cell::Word);
        if let Some(row) = records[..top].iter().position(is_data) {
            return Err((
                Some(row),
                "there are numbers above the table, or a ragged first row; see --skip and --header",
            ));
        }
        Ok(match found {
            Ok(row) => Self::on_row(sample, row),
            Err(first_row) => {
                let filled = records[first_row..].iter().filter(|record| sample.is_full(record)).map(Record::filled);
                let width = filled.max().unwrap_or(records[first_row].filled());
                Self { names: None, first_row, start: records[first_row].span.start, width, unnamed: 0 }
            }
        })
    }

    /// Whether rows that seem to end with a separator could as well be numbered by R, and have an empty last column.
    pub fn may_hide_row_names(&self, sample: &Sample) -> bool {
        let (above, rows) = sample.records.split_at(self.first_row);
        let is_numbered =
            |(row, number): (&Record, usize)| row.len == self.width + 1 && row.get(0) == number.to_string().as_bytes();
        let is_short = |header: &Record| self.names.is_some() && self.unnamed == 0 && header.len == self.width;
        above.last().is_some_and(is_short) && rows.len() > 1 && rows.iter().zip(1..).all(is_numbered)
    }

    fn on_row(sample: &Sample, row: usize) -> Self {
        let (record, mut names) = (&sample.records[row], names_in(&sample.records[row], sample.delimiter));
        let rows: Vec<&Record> = sample.records[row + 1..].iter().filter(|record| sample.is_full(record)).collect();
        let filled = rows.iter().map(|record| record.filled()).max().unwrap_or(0);
        // A last column may have values and no name.
        if record.len >= filled && record.len == sample.width {
            names.resize(names.len().max(filled), String::new());
        }
        // R and pandas leave the rows' names out of the header. They are distinct, and words or whole numbers.
        let firsts: HashSet<&[u8]> = rows.iter().map(|record| record.get(0)).collect();
        let is_name = |first: &&[u8]| !matches!(Cell::parse(first, None), Cell::Number(value) if value.fract() != 0.0);
        let unnamed =
            usize::from(filled == names.len() + 1 && firsts.len() == rows.len() && firsts.iter().all(is_name));
        let start = record.span.end;
        Self { width: names.len() + unnamed, names: Some(names), first_row: row + 1, start, unnamed }
    }
}

/// The header's record, or else the first of the data, going by what the rows hold.
fn search(sample: &Sample, first: usize, takes_comments: bool) -> Result<Result<usize, usize>, Refusal> {
    let records = &sample.records;
    let full: Vec<&Record> = records.iter().filter(|record| sample.is_full(record)).take(TRIAL_RECORDS).collect();
    let cell = |record: &Record, column| Cell::parse(record.get(column), None);
    // The later rows are surely data.
    let count = |column, test: fn(Cell) -> bool| {
        full[full.len() / 2..].iter().filter(|record| test(cell(record, column))).count()
    };
    let is_numeric = |&column: &usize| count(column, Cell::is_number) >= count(column, |it| it == Cell::Word).max(1);
    let numeric: Vec<usize> = (0..sample.width).filter(is_numeric).collect();
    let numbers = |record: &Record| numeric.iter().filter(|&&column| cell(record, column).is_number()).count();
    let is_data = |record: &Record| {
        sample.is_full(record)
            && numbers(record) > 0
            && numeric.iter().all(|&column| cell(record, column) != Cell::Word)
    };
    let Some(data) = records.iter().position(|record| is_data(record) && !record.is_comment()) else {
        return Ok(Ok(records
            .iter()
            .position(|record| sample.is_full(record) && !record.is_comment())
            .unwrap_or(first)));
    };

    let words = |record: &Record| {
        let names = names_in(record, sample.delimiter);
        let fits = record.len + 1 >= sample.width && names.len() <= sample.width && 2 * names.len() > sample.width - 1;
        let may_be =
            !record.is_comment() || (takes_comments && names.len() == sample.width && !sample.delimiter.is_aligned());
        let is_word = |name: &&String| Cell::parse(name.as_bytes(), None) == Cell::Word;
        (fits && may_be).then(|| (!record.is_comment(), names.iter().filter(is_word).collect::<HashSet<_>>().len()))
    };
    let best = (0..data).filter_map(|row| Some((words(&records[row])?, row))).max();
    match best.filter(|&((_, words), _)| words > 0).map(|(_, row)| row) {
        Some(row) if 2 * numbers(&records[row]) > numeric.len() && !is_monotonic(&records[row]) => {
            Err((Some(row), "this may be a header, or a row with stray text; give --header yes or --header no"))
        }
        Some(row) => Ok(Ok(row)),
        None if is_numbered(&records[data], &full) => Ok(Ok(data)),
        None => Ok(Err(data)),
    }
}

/// Whether a record's numbers rise or fall throughout, as years and wavelengths do, and are too many for that to be
/// chance.
fn is_monotonic(record: &Record) -> bool {
    let value = |field| if let Cell::Number(value) = Cell::parse(field, None) { Some(value) } else { None };
    let values: Vec<f64> = record.fields().filter_map(value).collect();
    values.len() > 4 && (values.is_sorted_by(|a, b| a < b) || values.is_sorted_by(|a, b| a > b))
}

/// Whether a record is pandas' header for unnamed columns: 0, 1, … after an index, or over columns that have fractions.
fn is_numbered(record: &Record, rows: &[&Record]) -> bool {
    let index = usize::from(record.get(0).is_empty());
    let has_fractions = |column| rows.iter().any(|row| row.get(column).iter().any(|byte| b".,".contains(byte)));
    let counts = record.fields().skip(index).zip(0..).all(|(field, number)| field == number.to_string().as_bytes());
    counts && (index == 1 || (0..record.len).all(has_fractions))
}

//! Reading numbers from a CSV file.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use clflow::Real;
use clflow::ndarray::Array2;
use csv::{ByteRecord, ReaderBuilder, Trim};

use crate::error::{Failure, Result};

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
const MISSING: [&str; 6] = ["", "NA", "NaN", "?", "null", "#N/A"];
/// How much of the file decides its delimiter, and how many rows decide which columns are numeric.
const SNIFFED_BYTES: u64 = 1 << 20;
const SAMPLED_ROWS: usize = 1000;

enum Cell {
    Number(f64),
    Missing,
    Text,
}

impl Cell {
    fn parse(bytes: &[u8]) -> Self {
        match std::str::from_utf8(bytes) {
            Ok(text) if MISSING.iter().any(|missing| missing.eq_ignore_ascii_case(text)) => Self::Missing,
            Ok(text) => text.parse().map_or(Self::Text, Self::Number),
            Err(_) => Self::Text,
        }
    }
}

pub struct Column {
    pub name: String,
    /// Whether the sampled cells hold numbers, and no fewer of them than words.
    pub is_numeric: bool,
}

/// A CSV file whose header has been read.
pub struct CsvFile {
    pub name: String,
    pub columns: Vec<Column>,
    reader: csv::Reader<Box<dyn Read>>,
    /// Rows read ahead to classify the columns.
    sample: VecDeque<ByteRecord>,
    /// 1 if each row starts with a name that the header does not list, as R writes them.
    unnamed: usize,
}

impl CsvFile {
    /// Opens `path`, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "standard input".to_owned() } else { path.display().to_string() };
        let unreadable = |error: &dyn std::error::Error| Failure::Input(format!("cannot read {name}: {error}"));
        let mut source: Box<dyn Read> = match is_stdin {
            true => Box::new(io::stdin()),
            false => Box::new(File::open(path).map_err(|error| unreadable(&error))?),
        };
        let mut start = Vec::new();
        source.by_ref().take(SNIFFED_BYTES).read_to_end(&mut start).map_err(|error| unreadable(&error))?;
        let mut reader =
            options(sniff_delimiter(&start)).from_reader(Box::new(Cursor::new(start).chain(source)) as Box<dyn Read>);

        let header = reader.byte_headers().map_err(|error| unreadable(&error))?.clone();
        if header.is_empty() {
            return Err(Failure::Input(format!("{name} is empty; it needs a header and at least one row")));
        }
        let sample: VecDeque<_> =
            reader.byte_records().take(SAMPLED_ROWS).collect::<Result<_, _>>().map_err(|error| unreadable(&error))?;
        let unnamed = usize::from(!sample.is_empty() && sample.iter().all(|row| row.len() == header.len() + 1));
        let column = |(index, name): (usize, &[u8])| {
            let cells = || sample.iter().filter_map(|row| row.get(unnamed + index)).map(Cell::parse);
            let numbers = cells().filter(|cell| matches!(cell, Cell::Number(_))).count();
            let words = cells().filter(|cell| matches!(cell, Cell::Text)).count();
            // With neither in a sample that is not the whole file, numbers may still come.
            let is_numeric = numbers >= words && (numbers > 0 || sample.len() == SAMPLED_ROWS || sample.is_empty());
            Column { name: String::from_utf8_lossy(name).into_owned(), is_numeric }
        };
        let columns = header.iter().enumerate().map(column).collect();
        Ok(Self { name, columns, reader, sample, unnamed })
    }

    /// The index of the one column called `name`.
    pub fn find(&self, name: &str) -> Result<usize> {
        let name = name.trim();
        let mut matches = (0..self.columns.len()).filter(|&index| self.columns[index].name == name);
        match (matches.next(), matches.next()) {
            (Some(index), None) => Ok(index),
            (Some(_), Some(_)) => {
                Err(Failure::Input(format!("{} has more than one column called {name:?}", self.name)))
            }
            (None, _) => {
                let names: Vec<&str> = self.columns.iter().take(30).map(|column| column.name.as_str()).collect();
                let more = if names.len() < self.columns.len() { ", …" } else { "" };
                Err(Failure::Input(format!(
                    "{} has no column called {name:?}; it has {}{more}",
                    self.name,
                    names.join(", ")
                )))
            }
        }
    }

    /// The `wanted` columns of up to `most` further rows, with NaN for a missing value, and each row's text in column
    /// `label`.
    pub fn read<T: Real>(
        &mut self,
        wanted: &[usize],
        label: Option<usize>,
        most: usize,
    ) -> Result<(Array2<T>, Vec<Option<String>>)> {
        let (mut values, mut labels, mut rows, mut record) = (Vec::new(), Vec::new(), 0, ByteRecord::new());
        while rows < most && self.next_record(&mut record)? {
            for &index in wanted {
                values.push(self.number::<T>(&record, index)?.unwrap_or(T::nan()));
            }
            labels.extend(label.map(|index| &record[self.unnamed + index]).map(|bytes| match Cell::parse(bytes) {
                Cell::Missing => None,
                _ => Some(String::from_utf8_lossy(bytes).into_owned()),
            }));
            rows += 1;
        }
        Ok((Array2::from_shape_vec((rows, wanted.len()), values).expect("every row is whole"), labels))
    }

    /// The index of each of `names`.
    pub fn find_all(&self, names: &[String]) -> Result<Vec<usize>> {
        names.iter().map(|name| self.find(name)).collect()
    }

    fn next_record(&mut self, record: &mut ByteRecord) -> Result<bool> {
        if let Some(sampled) = self.sample.pop_front() {
            *record = sampled;
        } else if !self
            .reader
            .read_byte_record(record)
            .map_err(|error| Failure::Input(format!("cannot read {}: {error}", self.name)))?
        {
            return Ok(false);
        }
        match self.unnamed + self.columns.len() {
            fields if fields == record.len() => Ok(true),
            fields => {
                Err(self.fault(record, format!("there are {} fields but there should be {fields}", record.len())))
            }
        }
    }

    /// The value in column `index`, unless it is missing.
    fn number<T: Real>(&self, record: &ByteRecord, index: usize) -> Result<Option<T>> {
        let bytes = &record[self.unnamed + index];
        let problem = match Cell::parse(bytes) {
            Cell::Missing => return Ok(None),
            Cell::Number(value) if T::from_f64(value).is_finite() => return Ok(Some(T::from_f64(value))),
            Cell::Number(value) if value.is_finite() => "is too large for f32",
            Cell::Number(_) => "is not finite",
            Cell::Text => "is not a number",
        };
        Err(self.fault(
            record,
            format!("{:?} in column {:?} {problem}", String::from_utf8_lossy(bytes), self.columns[index].name),
        ))
    }

    fn fault(&self, record: &ByteRecord, problem: String) -> Failure {
        Failure::Input(format!("{}, line {}: {problem}", self.name, record.position().map_or(0, csv::Position::line)))
    }
}

fn options(delimiter: u8) -> ReaderBuilder {
    let mut options = ReaderBuilder::new();
    options.delimiter(delimiter).flexible(true).trim(Trim::All);
    options
}

/// The delimiter that cuts the header into the most fields.
fn sniff_delimiter(start: &[u8]) -> u8 {
    let fields = |&delimiter: &u8| options(delimiter).from_reader(start).byte_headers().map_or(0, ByteRecord::len);
    DELIMITERS.into_iter().rev().max_by_key(fields).unwrap_or(b',')
}

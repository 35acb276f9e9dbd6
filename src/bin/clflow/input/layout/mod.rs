//! Working out from the start of a file how it is laid out.

mod columns;
mod header;

use std::collections::BTreeMap;

use clap::ValueEnum;

use self::header::Header;
use super::cells::{Cell, Decimal, trim};
use super::chunks::Chunks;
use super::records::{Delimiter, Record, Splitter, count_lines};
use super::{Column, Fault, MAX_COLUMNS, MAX_LINE_BYTES, Options};

/// The sample is this long, or longer if that is too few lines.
const SAMPLE_BYTES: usize = 1 << 20;
const LEAST_SAMPLED_LINES: usize = 8;
/// The records that choose the delimiter and the header, and those that classify the columns.
const TRIAL_RECORDS: usize = 200;
const SAMPLED_RECORDS: usize = 10_000;
/// Comments above the table are passed over up to this many.
const MAX_COMMENTS: usize = 100_000;

#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub delimiter: Delimiter,
    /// The fields in a row, of which the first `unnamed` have no column: R's row names.
    pub width: usize,
    pub unnamed: usize,
    /// For each column, or `None` if nothing has shown it.
    pub decimals: Vec<Option<Decimal>>,
}

/// The first records of a file under one delimiter, but for blank ones.
struct Sample {
    delimiter: Delimiter,
    records: Vec<Record>,
    /// The commonest number of fields.
    width: usize,
    /// Whether it holds the whole file.
    is_whole: bool,
}

impl Sample {
    fn new(chunks: &Chunks, delimiter: Delimiter, most: usize) -> Self {
        let mut text = chunks.text.clone();
        delimiter.prepare(&mut text);
        let end = if chunks.is_at_end { text.len() } else { delimiter.whole_records(&text).0 };
        let (mut splitter, mut record, mut records) = (Splitter::new(delimiter), Record::default(), Vec::new());
        let (mut counts, mut kept, mut comments) = (BTreeMap::new(), 0, 0);
        while kept < most && comments < MAX_COMMENTS && splitter.read(&text[..end], record.span.end, &mut record) {
            if record.filled() > 0 {
                // Trailing blanks make no field, and a comment has a say only if there is nothing else.
                let width = if delimiter.is_aligned() { record.filled() } else { record.len };
                *counts.entry(width).or_insert(0) += if record.is_comment() { 1 } else { MAX_COMMENTS };
                *(if record.is_comment() { &mut comments } else { &mut kept }) += 1;
                records.push(record.compact());
            }
        }
        let width = counts.into_iter().max_by_key(|&(_, count)| count).map_or(0, |(width, _)| width);
        Self { delimiter, records, width, is_whole: chunks.is_at_end && kept < most }
    }

    fn is_full(&self, record: &Record) -> bool {
        record.len >= self.width && record.filled() <= self.width
    }

    /// How much it looks like a table of numbers.
    fn score(&self, expected: &[String]) -> f64 {
        let full: Vec<&Record> = self.records.iter().filter(|record| self.is_full(record)).collect();
        let is_value = |field: &&[u8]| Cell::parse(field, None) != Cell::Word;
        let values: usize = full.iter().map(|record| record.fields().take(self.width).filter(is_value).count()).sum();
        let rows = self.records.iter().filter(|record| !record.is_comment() || self.is_full(record)).count();
        let is_named =
            header::naming(self, expected).is_some_and(|row| self.records[row].filled() > 1 || self.width == 1);
        let is_several_names = |record: &Record| {
            !record.is_comment()
                && !is_value(&record.get(0))
                && record.get(0).iter().any(|byte| b",;|\t".contains(byte))
        };
        match self.width {
            0 => 0.0,
            1 if !is_named && (values == 0 || self.records.iter().any(is_several_names)) => 0.0,
            width => {
                (values as f64 / width as f64 + 0.25 * full.len() as f64) / rows as f64 + f64::from(u8::from(is_named))
            }
        }
    }
}

impl Layout {
    /// Leaves `chunks` at the first row of data.
    pub fn find(
        chunks: &mut Chunks,
        options: Options,
        expected: &[String],
        notes: &mut Vec<String>,
    ) -> Result<(Self, Vec<Column>), Fault> {
        let declared = pass_preamble(chunks, options.skip)?;
        let delimiter = options.delimiter.or(declared).unwrap_or_else(|| {
            let score =
                |&delimiter: &Delimiter| (delimiter, Sample::new(chunks, delimiter, TRIAL_RECORDS).score(expected));
            // The first of equals wins, and those that the text lacks are all equal.
            let is_there = |delimiter: &&Delimiter| delimiter.may_be_in(&chunks.text);
            let first_lacking = Delimiter::value_variants().iter().find(|it| !is_there(it));
            let tried = Delimiter::value_variants().iter().filter(|it| Some(*it) == first_lacking || is_there(it));
            let best = tried.map(score).reduce(|a, b| if b.1 > a.1 { b } else { a });
            best.map_or(Delimiter::Comma, |(delimiter, _)| delimiter)
        });

        let sample = Sample::new(chunks, delimiter, SAMPLED_RECORDS);
        let line_of = |record: &Record| chunks.line + count_lines(&chunks.text[..record.span.start]);
        if let Some(wide) = sample.records.iter().find(|record| record.filled() > MAX_COLUMNS) {
            return Err(Fault::at(
                line_of(wide),
                format!("it has {} fields, and the limit is {MAX_COLUMNS}", wide.len),
            ));
        }
        let header = Header::find(&sample, options.header, expected).map_err(|(row, problem)| match row {
            Some(row) => Fault::at(line_of(&sample.records[row]), problem),
            None => Fault::new(problem),
        })?;
        let above = &sample.records[..header.first_row - usize::from(header.names.is_some())];
        if let Some(last) = above.iter().rfind(|record| !record.is_comment()) {
            notes.push(format!("passed over the text above the table, to line {}", line_of(last)));
        }
        if header.names.is_none() && options.header.is_none() {
            notes.push("found no header, so the columns are called 0, 1, …; --header yes overrules that".into());
        }

        let rows = &sample.records[header.first_row..];
        if header.may_hide_row_names(&sample) {
            let advice = "if they start with R's row names instead, put a separator before the header";
            notes.push(format!("the rows have a field more than the header, taken as a trailing separator; {advice}"));
        }
        let mut layout = Self { delimiter, width: header.width, unnamed: header.unnamed, decimals: Vec::new() };
        let columns = columns::describe(&mut layout, &sample, rows, header.names, options.decimal);
        chunks.discard(header.start);
        chunks.delimiter = delimiter;
        Ok((layout, columns))
    }

    /// Whether the record has a row's fields, and nothing in any others.
    pub fn fits(&self, record: &Record) -> bool {
        record.len == self.width || (record.len > self.width && record.filled() <= self.width)
    }
}

/// Passes over `skip` lines, and reads in the sample. Gives the delimiter, if a first line declares it as Excel's do.
fn pass_preamble(chunks: &mut Chunks, skip: usize) -> Result<Option<Delimiter>, Fault> {
    for _ in 0..skip {
        match chunks.first_line()? {
            0 => break,
            length => chunks.discard(length),
        }
    }
    let length = chunks.first_line()?;
    let declared = match chunks.text[..length].strip_prefix(b"\"").unwrap_or(&chunks.text[..length]) {
        [b's', b'e', b'p', b'=', byte, rest @ ..] if matches!(trim(rest), [] | [b'"']) => {
            Delimiter::value_variants().iter().copied().find(|delimiter| delimiter.byte() == *byte)
        }
        _ => None,
    };
    chunks.discard(declared.map_or(0, |_| length));
    chunks.fill(SAMPLE_BYTES)?;
    while !chunks.is_at_end && count_lines(&chunks.text) < LEAST_SAMPLED_LINES && chunks.text.len() <= MAX_LINE_BYTES {
        chunks.fill(2 * chunks.text.len())?;
    }
    chunks.check_lines()?;
    match chunks.text.iter().take(4096).filter(|&&byte| byte == 0).count() > chunks.text.len().min(4096) / 4 {
        true => Err(Fault::new("it is binary, or UTF-16 with no byte-order mark; save it as UTF-8")),
        false => Ok(declared),
    }
}

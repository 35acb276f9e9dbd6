//! Parquet files. Only the wanted columns are read, a few pages at a time.

use std::cell::Cell as Flag;
use std::fs::File;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use chrono::DateTime;
use clflow::Real;
use indicatif::ProgressBar;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::ColumnDescPtr;

use super::cells::{Cell, Decimal, text};
use super::rows::{Dictionary, IS_MISSING, in_range};
use super::{Block, Column, Fault, Kind, MAX_COLUMNS, Wanted};
use crate::output::quoted;

/// The signature, and the first byte of whatever follows it.
pub(super) const MAGIC: &[u8] = b"PAR1\x15";
const BLOCK_CELLS: usize = 1 << 17;

pub(super) struct Parquet {
    file: SerializedFileReader<File>,
    /// Each column's name, and its place among the leaves of the schema unless it is nested.
    columns: Vec<(String, Option<usize>)>,
}

impl From<ParquetError> for Fault {
    fn from(error: ParquetError) -> Self {
        Self::new(format!("it is damaged or cut short ({error})"))
    }
}

/// The decoders panic on some damaged pages.
fn guarded<R>(work: impl FnOnce() -> Result<R, Fault>) -> Result<R, Fault> {
    static HOOKED: Once = Once::new();
    thread_local!(static IS_GUARDED: Flag<bool> = const { Flag::new(false) });

    HOOKED.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_GUARDED.get() {
                usual(info)
            }
        }));
    });
    IS_GUARDED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_GUARDED.set(false);
    outcome.unwrap_or_else(|_| Err(Fault::new("it is damaged, or has a type that cannot be decoded")))
}

impl Parquet {
    pub fn open(file: File) -> Result<(Vec<Column>, Self), Fault> {
        guarded(|| {
            let file = SerializedFileReader::new(file)?;
            let schema = file.metadata().file_metadata().schema_descr();
            let name = |field: &parquet::schema::types::TypePtr| (text(field.name().as_bytes()), None);
            let mut columns: Vec<_> = schema.root_schema().get_fields().iter().map(name).collect();
            if columns.len() > MAX_COLUMNS {
                return Err(Fault::new(format!("it has {} columns, and the limit is {MAX_COLUMNS}", columns.len())));
            }
            for (leaf, column) in schema.columns().iter().enumerate() {
                let is_flat = column.path().parts().len() == 1 && column.max_rep_level() == 0;
                columns[schema.get_column_root_idx(leaf)].1 = is_flat.then_some(leaf);
            }
            let table = Self { file, columns };
            let column = |(name, leaf): &(String, Option<usize>)| Column {
                name: name.clone(),
                kind: leaf.map_or(Kind::Other("lists or records"), |leaf| table.kind(leaf)),
            };
            Ok((table.columns.iter().map(column).collect(), table))
        })
    }

    fn leaf(&self, leaf: usize) -> ColumnDescPtr {
        self.file.metadata().file_metadata().schema_descr().column(leaf)
    }

    fn kind(&self, leaf: usize) -> Kind {
        use ConvertedType::{DATE, DECIMAL, TIME_MICROS, TIME_MILLIS};

        let (column, groups) = (self.leaf(leaf), self.file.metadata().row_groups());
        let nulls =
            |group: &parquet::file::metadata::RowGroupMetaData| group.column(leaf).statistics()?.null_count_opt();
        let is_empty = !groups.is_empty() && groups.iter().all(|group| nulls(group) == Some(group.num_rows() as u64));
        match (column.physical_type(), column.converted_type(), column.logical_type_ref()) {
            _ if is_empty => Kind::Empty,
            (.., Some(LogicalType::Unknown)) => Kind::Empty,
            (_, DECIMAL, _) | (.., Some(LogicalType::Float16)) => Kind::Numbers,
            (Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY, ..) => Kind::Other("text; --categorical would code it"),
            (Type::INT96, ..) | (_, DATE | TIME_MILLIS | TIME_MICROS, _) | (.., Some(LogicalType::Time { .. })) => {
                TIMES
            }
            _ if nanoseconds_in_tick(&column).is_some() => TIMES,
            _ => Kind::Numbers,
        }
    }

    pub fn blocks<T: Real>(self, wanted: Wanted, bar: ProgressBar) -> impl Iterator<Item = Result<Block<T>, Fault>> {
        let used = [&wanted.numbers[..], &wanted.labels, &wanted.kept].concat();
        let mut reading = Reading { table: self, wanted, used, readers: Vec::new(), groups: 0, left: 0, row: 0 };
        std::iter::from_fn(move || {
            let share = reading.row as f64 / reading.table.file.metadata().file_metadata().num_rows().max(1) as f64;
            bar.set_position((share * bar.length().unwrap_or(0) as f64) as u64);
            guarded(|| reading.next()).transpose()
        })
    }
}

const TIMES: Kind = Kind::Other("dates or times; --categorical would code it");

/// If the column holds timestamps.
fn nanoseconds_in_tick(column: &ColumnDescPtr) -> Option<i128> {
    match (column.converted_type(), column.logical_type_ref()) {
        (ConvertedType::TIMESTAMP_MILLIS, _) => Some(1_000_000),
        (ConvertedType::TIMESTAMP_MICROS, _) => Some(1000),
        (_, Some(LogicalType::Timestamp(it))) if it.unit == TimeUnit::NANOS => Some(1),
        _ => None,
    }
}

struct Reading {
    table: Parquet,
    wanted: Wanted,
    /// The columns of numbers, of labels and to keep, and a reader for each in the row group in hand.
    used: Vec<usize>,
    readers: Vec<(ColumnDescPtr, ColumnReader)>,
    /// The row groups that have been opened, and the rows that are left in the last.
    groups: usize,
    left: usize,
    row: usize,
}

impl Reading {
    fn next<T: Real>(&mut self) -> Result<Option<Block<T>>, Fault> {
        while self.left == 0 {
            if self.groups == self.table.file.num_row_groups() {
                return Ok(None);
            }
            let group = self.table.file.get_row_group(self.groups)?;
            let open = |&column: &usize| match &self.table.columns[column] {
                &(_, Some(leaf)) => Ok((self.table.leaf(leaf), group.get_column_reader(leaf)?)),
                (name, None) => Err(Fault::new(format!("{} holds lists or records; flatten it", quoted(name)))),
            };
            self.readers = self.used.iter().map(open).collect::<Result<_, _>>()?;
            (self.groups, self.left) = (self.groups + 1, group.metadata().num_rows().max(0) as usize);
        }
        let rows = self.left.min((BLOCK_CELLS / self.used.len().max(1)).max(64));
        let cells = self.readers.iter_mut().map(|(column, reader)| fields(column, reader, rows));
        let cells = cells.collect::<Result<Vec<_>, _>>()?;
        let block = self.block(&cells, rows)?;
        (self.left, self.row) = (self.left - rows, self.row + rows);
        Ok(Some(block))
    }

    fn block<T: Real>(&self, cells: &[Vec<Field>], rows: usize) -> Result<Block<T>, Fault> {
        let (Wanted { numbers, labels, refuses_missing, .. }, mut dictionary) = (&self.wanted, Dictionary::default());
        let (mut block, mut values) = (Block::of(&self.wanted), vec![0.0; numbers.len()]);
        let (of_numbers, rest) = cells.split_at(numbers.len());
        let (of_labels, kept) = rest.split_at(labels.len());
        for row in 0..rows {
            let fault = |column: usize, cell: &Field, problem: &str| {
                let (cell, name) = (quoted(&written(cell)), quoted(&self.table.columns[column].0));
                Fault::new(format!("{cell} in column {name}, at row {} counted from 0, {problem}", self.row + row))
            };
            for ((&column, cells), to) in numbers.iter().zip(of_numbers).zip(&mut values) {
                let value = match number(&cells[row]) {
                    None => Err("is not a number; for a feature see --features and --categorical"),
                    Some(value) if !value.is_nan() => in_range::<T>(value),
                    Some(_) if *refuses_missing => Err(IS_MISSING),
                    Some(missing) => Ok(missing),
                };
                *to = value.map_err(|problem| fault(column, &cells[row], problem))?;
            }
            block.push(&values);
            for (&column, cells) in labels.iter().zip(of_labels) {
                let label = text(written(&cells[row]).as_bytes());
                if label.is_empty() && *refuses_missing {
                    return Err(fault(column, &cells[row], IS_MISSING));
                }
                let code = || dictionary.code(label.as_bytes(), &mut block.texts, || label.clone());
                block.labels.push((!label.is_empty()).then(code));
            }
            block.kept.extend(kept.iter().map(|cells| written(&cells[row])));
        }
        Ok(block)
    }
}

/// The next `rows` cells of a column.
fn fields(column: &ColumnDescPtr, reader: &mut ColumnReader, rows: usize) -> Result<Vec<Field>, Fault> {
    fn read<D: DataType>(
        reader: &mut ColumnReaderImpl<D>,
        rows: usize,
        field: impl Fn(D::T) -> parquet::errors::Result<Field>,
    ) -> Result<Vec<Field>, Fault> {
        let (mut levels, mut values) = (Vec::new(), Vec::new());
        if reader.read_records(rows, Some(&mut levels), None, &mut values)?.0 != rows {
            return Err(Fault::new("a column is cut short"));
        }
        // A column that can have no nulls has no levels.
        let mut values = values.into_iter();
        let mut next = |row| if levels.get(row) == Some(&0) { None } else { values.next() };
        Ok((0..rows).map(|row| next(row).map_or(Ok(Field::Null), &field)).collect::<Result<_, _>>()?)
    }

    let tick = nanoseconds_in_tick(column);
    let long = |value: i64| match tick {
        Some(tick) => moment(tick * i128::from(value)),
        None => Field::convert_int64(column, value),
    };
    match reader {
        ColumnReader::BoolColumnReader(it) => read(it, rows, |value| Ok(Field::Bool(value))),
        ColumnReader::Int32ColumnReader(it) => read(it, rows, |value| Ok(Field::convert_int32(column, value))),
        ColumnReader::Int64ColumnReader(it) => read(it, rows, |value| Ok(long(value))),
        ColumnReader::Int96ColumnReader(it) => read(it, rows, |value| Ok(moment(1000 * i128::from(value.to_micros())))),
        ColumnReader::FloatColumnReader(it) => read(it, rows, |value| Ok(Field::Float(value))),
        ColumnReader::DoubleColumnReader(it) => read(it, rows, |value| Ok(Field::Double(value))),
        ColumnReader::ByteArrayColumnReader(it) => read(it, rows, |value| Field::convert_byte_array(column, value)),
        ColumnReader::FixedLenByteArrayColumnReader(it) if column.logical_type_ref() == Some(&LogicalType::Uuid) => {
            let parts = |id: &[u8]| [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hexadecimal(&id[part]));
            read(it, rows, |id| Ok(Field::Str(parts(id.data()).join("-"))))
        }
        ColumnReader::FixedLenByteArrayColumnReader(it) => {
            read(it, rows, |value| Field::convert_byte_array(column, value.into()))
        }
    }
}

/// As text, from `nanoseconds` since 1970.
fn moment(nanoseconds: i128) -> Field {
    let (seconds, rest) = (nanoseconds.div_euclid(1_000_000_000) as i64, nanoseconds.rem_euclid(1_000_000_000) as u32);
    let time = DateTime::from_timestamp(seconds, rest);
    Field::Str(time.map_or_else(|| format!("{nanoseconds} ns"), |time| time.naive_utc().to_string()))
}

/// NaN if it is missing.
fn number(cell: &Field) -> Option<f64> {
    Some(match *cell {
        Field::Double(value) => value,
        Field::Float(value) => value.into(),
        Field::Float16(value) => value.into(),
        Field::Long(value) => value as f64,
        Field::Int(value) => value.into(),
        Field::Bool(value) => value.into(),
        _ => match Cell::parse(written(cell).as_bytes(), Some(Decimal::Point)) {
            Cell::Number(value) => value,
            Cell::Missing => f64::NAN,
            Cell::Word | Cell::Ambiguous => return None,
        },
    })
}

/// As pandas would write it to a CSV file, but for the ".0" of a whole number. It is empty if it is missing.
fn written(cell: &Field) -> String {
    let unless = |is_missing: bool, text: String| if is_missing { String::new() } else { text };
    match cell {
        Field::Null => String::new(),
        Field::Bool(value) => if *value { "True" } else { "False" }.into(),
        Field::Double(value) => unless(value.is_nan(), (value + 0.0).to_string()),
        Field::Float(value) => unless(value.is_nan(), (value + 0.0).to_string()),
        Field::Float16(value) => unless(value.is_nan(), value.to_string()),
        Field::Str(text) => text.clone(),
        Field::Bytes(bytes) => {
            let text = str::from_utf8(bytes.data()).ok().filter(|text| !text.contains(char::is_control));
            text.map_or_else(|| hexadecimal(bytes.data()), String::from)
        }
        other => other.to_string().trim_end_matches('.').into(),
    }
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

//! NumPy's `.npy` files, whose columns are called 0, 1, ….

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use clflow::Real;
use indicatif::ProgressBar;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::rows::{Dictionary, IS_MISSING, in_range};
use super::{Block, Column, Fault, Kind, MAX_COLUMNS, Wanted};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit.
const MAX_HEADER_BYTES: usize = 10_000;
const BLOCK_BYTES: usize = 8 << 20;

pub(super) enum Source {
    File(File),
    Stream(Box<dyn Read + Send>),
}

impl Read for Source {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::File(file) => file.read(to),
            Self::Stream(stream) => stream.read(to),
        }
    }
}

pub(super) struct Npy {
    data: Data,
    shape: (u64, usize),
    element: Element,
    next_row: u64,
}

enum Data {
    ByRows(Source),
    /// And where the first starts.
    ByColumns(File, u64),
}

#[derive(Clone, Copy)]
struct Element {
    bytes: usize,
    is_big_endian: bool,
    /// From little-endian bytes.
    value: fn(&[u8]) -> f64,
    /// Keeps every digit of a long integer.
    text: fn(&[u8]) -> String,
}

macro_rules! readers {
    ($type:ty, $widen:expr) => {{
        fn read(bytes: &[u8]) -> $type {
            <$type>::from_le_bytes(*bytes.first_chunk().expect("an element is whole"))
        }
        (|bytes| $widen(read(bytes)), |bytes| read(bytes).to_string())
    }};
    ($type:ty) => {
        readers!($type, |value| value as f64)
    };
}

type Readers = (fn(&[u8]) -> f64, fn(&[u8]) -> String);

impl Element {
    fn new(dtype: &DType) -> Option<Self> {
        let DType::Plain(name) = dtype else { return None };
        let (value, text): Readers = match (name.type_char(), name.size_field()) {
            (TypeChar::Float, 2) => readers!(half::f16, f64::from),
            (TypeChar::Float, 4) => readers!(f32, f64::from),
            (TypeChar::Float, 8) => readers!(f64, f64::from),
            (TypeChar::Int, 1) => readers!(i8),
            (TypeChar::Int, 2) => readers!(i16),
            (TypeChar::Int, 4) => readers!(i32),
            (TypeChar::Int, 8) => readers!(i64),
            (TypeChar::Uint | TypeChar::Bool, 1) => readers!(u8),
            (TypeChar::Uint, 2) => readers!(u16),
            (TypeChar::Uint, 4) => readers!(u32),
            (TypeChar::Uint, 8) => readers!(u64),
            _ => return None,
        };
        Some(Self {
            bytes: name.size_field() as usize,
            is_big_endian: name.endianness() == Endianness::Big,
            value,
            text,
        })
    }
}

fn cut_short(error: io::Error) -> Fault {
    if error.kind() == io::ErrorKind::UnexpectedEof { Fault::new("it is cut short") } else { error.into() }
}

/// Reads the header, once its size and its nesting have proved to be those of a plain array.
fn read_header(source: &mut Source) -> Result<NpyHeader, Fault> {
    let mut bytes = vec![0; 12];
    source.read_exact(&mut bytes).map_err(cut_short)?;
    let start = if bytes[6] == 1 { 10 } else { 12 };
    let length = bytes[8..start].iter().rfold(0, |length, &byte| length << 8 | usize::from(byte));
    if !(2..=MAX_HEADER_BYTES).contains(&length) {
        return Err(Fault::new(format!("its header has {length} bytes, and the limit is {MAX_HEADER_BYTES}")));
    }
    bytes.resize(start + length, 0);
    source.read_exact(&mut bytes[12..]).map_err(cut_short)?;
    if bytes[start..].iter().filter(|byte| b"{[(".contains(byte)).count() > 2 {
        return Err(Fault::new("it holds records; save a plain array of numbers"));
    }
    // The parser multiplies the sides unchecked.
    let sides = bytes[start..].split(|&byte| byte == b'(').nth(1).unwrap_or_default();
    let digits = sides.iter().filter(|byte| byte.is_ascii_digit()).count();
    if digits > 19 || sides.iter().take_while(|&&byte| byte != b')').any(u8::is_ascii_alphabetic) {
        return Err(Fault::new("its shape is not that of any array"));
    }
    NpyHeader::from_reader(&bytes[..]).map_err(|_| Fault::new("its header is damaged, or it holds Python objects"))
}

impl Npy {
    pub fn open(mut source: Source) -> Result<Self, Fault> {
        let header = read_header(&mut source)?;
        let not_real = || Fault::new(format!("it holds {}, and not real numbers", header.dtype().descr()));
        let element = Element::new(&header.dtype()).ok_or_else(not_real)?;
        let (rows, columns) = match *header.shape() {
            [rows] => (rows, 1),
            [rows, columns] if (1..=MAX_COLUMNS as u64).contains(&columns) => (rows, columns as usize),
            [_, columns] => return Err(Fault::new(format!("it has {columns} columns, not 1 to {MAX_COLUMNS}"))),
            ref shape => return Err(Fault::new(format!("it has {} dimensions, not 1 or 2", shape.len()))),
        };
        let bytes = rows.saturating_mul((columns * element.bytes) as u64);
        let (mut file, start) = match source {
            Source::File(mut file) => (file.try_clone()?, file.stream_position()?),
            stream if header.order() == Order::C => {
                return Ok(Self { data: Data::ByRows(stream), shape: (rows, columns), element, next_row: 0 });
            }
            stream => {
                let mut copy = tempfile::tempfile()?;
                io::copy(&mut stream.take(bytes), &mut copy)?;
                (copy, 0)
            }
        };
        if file.metadata()?.len() - start < bytes {
            return Err(Fault::new(format!("it is cut short of its {rows} rows")));
        }
        file.seek(SeekFrom::Start(start))?;
        let data =
            if header.order() == Order::C { Data::ByRows(Source::File(file)) } else { Data::ByColumns(file, start) };
        Ok(Self { data, shape: (rows, columns), element, next_row: 0 })
    }

    pub fn columns(&self) -> Vec<Column> {
        (0..self.shape.1).map(|index| Column { name: index.to_string(), kind: Kind::Numbers }).collect()
    }

    pub fn blocks<T: Real>(
        mut self,
        wanted: Wanted,
        bar: ProgressBar,
    ) -> impl Iterator<Item = Result<Block<T>, Fault>> {
        let (row_bytes, mut bytes) = (self.shape.1 * self.element.bytes, Vec::new());
        std::iter::from_fn(move || {
            let rows = (self.shape.0 - self.next_row).min((BLOCK_BYTES / 8 / self.shape.1).max(1) as u64) as usize;
            bytes.resize(rows * row_bytes, 0);
            let block =
                (rows > 0).then(|| self.read(&mut bytes, rows).and_then(|()| self.block(&bytes, rows, &wanted)));
            self.next_row += rows as u64;
            if !matches!(self.data, Data::ByRows(Source::Stream(_))) {
                bar.set_position(self.next_row * row_bytes as u64);
            }
            block
        })
    }

    /// Fills `bytes` with the next `rows`, in the file's order, and makes them little-endian.
    fn read(&mut self, bytes: &mut [u8], rows: usize) -> Result<(), Fault> {
        let size = self.element.bytes;
        match &mut self.data {
            Data::ByRows(source) => source.read_exact(bytes).map_err(cut_short)?,
            Data::ByColumns(file, start) => {
                for (column, part) in (0..).zip(bytes.chunks_exact_mut(rows * size)) {
                    file.seek(SeekFrom::Start(*start + (column * self.shape.0 + self.next_row) * size as u64))?;
                    file.read_exact(part).map_err(cut_short)?;
                }
            }
        }
        if self.element.is_big_endian {
            bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
        }
        Ok(())
    }

    fn block<T: Real>(&self, bytes: &[u8], rows: usize, wanted: &Wanted) -> Result<Block<T>, Fault> {
        let (down, across) = if matches!(self.data, Data::ByRows(_)) { (self.shape.1, 1) } else { (1, rows) };
        let (mut block, mut dictionary) = (Block::of(wanted), Dictionary::default());
        let mut numbers = vec![0.0; wanted.numbers.len()];
        block.numbers.reserve(rows * wanted.numbers.len());
        for row in 0..rows {
            let element = |column: usize| &bytes[(row * down + column * across) * self.element.bytes..];
            block.kept.extend(wanted.kept.iter().map(|&column| (self.element.text)(element(column))));
            let read = |column: usize| {
                let value = (self.element.value)(element(column));
                let checked = match value.is_nan() {
                    true if wanted.refuses_missing => Err(IS_MISSING),
                    true => Ok(value),
                    false => in_range::<T>(value),
                };
                let place = || format!("row {}, column {column}, counted from 0,", self.next_row + row as u64);
                checked.map_err(|problem| Fault::new(format!("{value} at {} {problem}", place())))
            };
            for (&column, to) in wanted.numbers.iter().zip(&mut numbers) {
                *to = read(column)?;
            }
            block.push(&numbers);
            for &column in &wanted.labels {
                let value = read(column)? + 0.0;
                let code = || dictionary.code(&value.to_ne_bytes(), &mut block.texts, || value.to_string());
                block.labels.push((!value.is_nan()).then(code));
            }
        }
        Ok(block)
    }
}

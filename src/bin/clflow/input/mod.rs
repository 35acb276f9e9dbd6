//! Reading tables from files as people save them.

mod bytes;
mod cells;
mod chunks;
mod layout;
mod names;
mod npy;
mod parquet;
mod records;
mod rows;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;
use std::io::Read;

use clflow::Real;

pub use self::bytes::Input;
use self::bytes::{Opened, Watched};
pub use self::cells::{Decimal, is_amount};
use self::chunks::Chunks;
use self::layout::Layout;
pub use self::names::folded;
use self::npy::Npy;
use self::parquet::Parquet;
use self::records::Delimiter;
pub use self::rows::{Block, Wanted};
use crate::error::{Failure, Result};
use crate::output;

/// Far above real use, and checked before anything of that size is made.
const MAX_COLUMNS: usize = 100_000;
const MAX_LINE_BYTES: usize = 16 << 20;

/// The flags that settle what a file leaves open.
#[derive(Clone, Copy, Default, clap::Args)]
#[command(next_help_heading = "Reading files")]
pub struct Options {
    /// What separates the fields [default: found from the file]
    #[arg(long)]
    delimiter: Option<Delimiter>,
    /// The decimal mark; the other then separates thousands [default: found from the file]
    #[arg(long, value_name = "MARK")]
    decimal: Option<Decimal>,
    /// Whether the first row names the columns; if not, they are 0, 1, … [default: found from the file]
    #[arg(long, value_name = "yes|no", hide_possible_values = true)]
    #[arg(value_parser = clap::builder::BoolishValueParser::new())]
    header: Option<bool>,
    /// Lines to pass over at the start of each file
    #[arg(long, value_name = "LINES", default_value = "0")]
    skip: usize,
}

pub struct Column {
    pub name: String,
    pub kind: Kind,
}

/// What the start of a file shows a column to hold.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Numbers,
    /// With an example.
    Text(String),
    /// What its file says that it is, if that is not numbers, with any advice.
    Other(&'static str),
    /// No value so far, in a file that goes on.
    Unseen,
    Empty,
}

/// A file whose header has been read.
pub struct Table {
    pub name: String,
    pub columns: Vec<Column>,
    /// What was assumed about it, for the user to check.
    notes: Vec<String>,
    index: OnceCell<names::Index>,
    body: Body,
    progress: Watched,
}

enum Body {
    Text(Chunks, Layout),
    Npy(Npy),
    Parquet(Parquet),
}

pub type Blocks<T> = Box<dyn Iterator<Item = Result<Block<T>>>>;

impl Table {
    /// `expected` names columns that it should have, which helps to find its header.
    pub fn open(input: &Input, options: Options, expected: &[String]) -> Result<Self> {
        let (opened, progress) = input.open()?;
        Self::new(input.name(), opened, options, expected).map(|table| Self { progress, ..table })
    }

    fn new(name: String, opened: Opened, options: Options, expected: &[String]) -> Result<Self> {
        let mut notes = Vec::new();
        let (columns, body) = match opened {
            Opened::Npy(source) => Npy::open(source).map(|npy| (npy.columns(), Body::Npy(npy))),
            Opened::Parquet(file) => Parquet::open(file).map(|(columns, table)| (columns, Body::Parquet(table))),
            Opened::Text(text) => Self::of_text(text, options, expected, &mut notes),
        }
        .map_err(|fault| fault.in_file(&name))?;
        Ok(Self { name, columns, notes, index: OnceCell::new(), body, progress: Watched::default() })
    }

    fn of_text(
        text: Box<dyn Read + Send>,
        options: Options,
        expected: &[String],
        notes: &mut Vec<String>,
    ) -> Result<(Vec<Column>, Body), Fault> {
        let mut chunks = Chunks::new(text);
        let (layout, columns) = Layout::find(&mut chunks, options, expected, notes)?;
        Ok((columns, Body::Text(chunks, layout)))
    }

    pub fn tell_notes(&self) {
        self.notes.iter().for_each(|note| output::tell("note", format!("{}: {note}", self.name)));
    }

    /// The rows in order, a block at a time. Text is parsed ahead, on all cores.
    pub fn read<T: Real>(self, wanted: Wanted) -> Blocks<T> {
        let (name, progress) = (self.name, self.progress.shown());
        let names: Vec<String> = self.columns.into_iter().map(|column| column.name).collect();
        let blocks: Box<dyn Iterator<Item = Result<Block<T>, Fault>>> = match self.body {
            Body::Text(chunks, layout) => Box::new(chunks.in_parallel(rows::parser(layout, names, wanted))),
            Body::Npy(npy) => Box::new(npy.blocks(wanted, progress.bar())),
            Body::Parquet(table) => Box::new(table.blocks(wanted, progress.bar())),
        };
        Box::new(blocks.map(move |block| block.map_err(|fault| progress.ending(fault.in_file(&name)))))
    }
}

/// What is wrong with a file, and on which line.
#[derive(Debug, PartialEq)]
struct Fault(Option<usize>, String);

impl Fault {
    fn new(problem: impl ToString) -> Self {
        Self(None, problem.to_string())
    }

    fn at(line: usize, problem: impl ToString) -> Self {
        Self(Some(line), problem.to_string())
    }

    fn in_file(self, name: &str) -> Failure {
        Failure::Input(match self {
            Self(Some(line), problem) => format!("{name}, line {line}: {problem}"),
            Self(None, problem) => format!("cannot read {name}: {problem}"),
        })
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::new(error)
    }
}

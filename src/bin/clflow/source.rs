//! Files as a source of batches.

use std::collections::HashSet;
use std::num::NonZero;

use clflow::ndarray::{ArrayView2, s};
use clflow::{Batch, BatchSource, Real};

use crate::error::{Failure, Result};
use crate::input::{self, Block, Blocks, Input, Kind, Table};
use crate::output::{self, quoted};
use crate::ranks::Ranks;
use crate::selection::{MAX_CATEGORIES, Selection};
use crate::spread::Spread;
use crate::totals::Totals;

const BATCH_BYTES: usize = 32 << 20;
/// What is kept of the rows for a plot.
const SAMPLED_ROWS: usize = 4000;
const SAMPLED_VALUES: usize = 4 << 20;

/// The rows in a batch of the usual size.
pub fn default_batch_rows<T>(columns: usize) -> usize {
    (BATCH_BYTES / (columns * size_of::<T>())).max(1)
}

/// What `fit` and `pca` take alike.
#[derive(clap::Args)]
pub struct Arguments {
    /// CSV or .npy files, perhaps gzipped, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<Input>,
    /// The columns to use [default: every numeric column that has no other use]
    #[arg(long, value_delimiter = ',', value_name = "NAME,…")]
    features: Vec<String>,
    /// Columns to use with a feature for each of their values
    #[arg(long, value_delimiter = ',', value_name = "NAME,…")]
    categorical: Vec<String>,
    /// A column of weights, none negative
    #[arg(long, value_name = "NAME")]
    weights: Option<String>,
    /// What to do with a row that misses a value
    #[arg(long, default_value = "drop")]
    missing: Missing,
    /// The rows to hold in memory at a time [default: about 32 MiB of them]
    #[arg(long, value_name = "N")]
    batch_rows: Option<NonZero<usize>>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Missing {
    Drop,
    Error,
}

/// The selected columns of several files, one after another.
pub struct Files<T> {
    pub selection: Selection,
    inputs: Vec<Input>,
    options: input::Options,
    refuses_missing: bool,
    batch_rows: Option<NonZero<usize>>,
    /// The first file, until its rows are read.
    first: Option<Table>,
    blocks: Option<Blocks<T>>,
    next_input: usize,
    /// Files that have been opened once.
    introduced: usize,
    /// Of the file in hand, the first time that it is read.
    totals: Option<(String, Totals)>,
    /// Of each column of numbers so far, if they are f32.
    spreads: Vec<Spread>,
    /// The block in hand, and its next row.
    block: (Block<T>, usize),
    /// The batch in hand, and how many this pass has given.
    batch: Vec<T>,
    batches: usize,
    /// Whether that batch is all of the data, so that the files need not be read again.
    is_whole: bool,
    /// Rows that this pass has dropped for a missing value.
    pub dropped: usize,
    pub sample: Option<Sample<T>>,
}

impl<T: Real> Files<T> {
    /// Opens this rank's share of the files, and chooses the columns. `asked` has those that only some commands take.
    pub fn open(ranks: &Ranks, (arguments, options): (&Arguments, input::Options), asked: Selection) -> Result<Self> {
        let Arguments { features, categorical, weights, .. } = arguments;
        let asked = Selection { weights: weights.clone(), ..asked };
        let factors: Vec<String> =
            asked.factors.iter().filter_map(|(text, _)| text.split('=').next()).map(Into::into).collect();
        let expected =
            [features, categorical, &factors, &asked.targets, weights.as_slice(), asked.by.as_slice()].concat();

        // Finding the categories takes a pass of its own.
        let has_categories = !(categorical.is_empty() && factors.is_empty());
        let keep = |input: Input| if has_categories { input.reopenable() } else { Ok(input) };
        let inputs: Vec<Input> = ranks.agree(ranks.share_of(&arguments.files)?.into_iter().map(keep).collect())?;
        let first = ranks.agree(inputs.first().map(|input| Table::open(input, options, &expected)).transpose())?;
        first.iter().for_each(Table::tell_notes);
        let select = |table| asked.resolved(table, features, categorical);
        let mut files = Self {
            selection: ranks.as_first_has_it(first.as_ref().filter(|_| ranks.is_first()).map(select))?,
            inputs,
            options,
            refuses_missing: arguments.missing == Missing::Error,
            batch_rows: arguments.batch_rows,
            first,
            blocks: None,
            next_input: 0,
            introduced: 0,
            totals: None,
            spreads: Vec::new(),
            block: Default::default(),
            batch: Vec::new(),
            batches: 0,
            is_whole: false,
            dropped: 0,
            sample: None,
        };
        if has_categories {
            let found = ranks.all_gather(files.find_categories())?;
            let of_all_ranks = |column: usize| found.iter().flat_map(|own| own[column].clone()).collect();
            files.selection.set_categories((0..found[0].len()).map(of_all_ranks).collect())?;
            ranks.is_first().then(|| files.selection.warn_of_twins());
        }
        Ok(files)
    }

    fn find_categories(&mut self) -> Result<Vec<Vec<String>>> {
        let mut found = vec![HashSet::new(); self.selection.coded().count()];
        while let Some(block) = self.next_block()? {
            for (_, labels) in (0..block.rows).filter(|&row| block.is_complete(row)).map(|row| block.row(row)) {
                for (seen, label) in found.iter_mut().zip(labels.iter().flatten()) {
                    let text = &block.texts[*label as usize];
                    (!seen.contains(text)).then(|| seen.insert(text.clone()));
                }
            }
            if let Some((input, _)) = self.selection.coded().zip(&found).find(|(_, seen)| seen.len() > MAX_CATEGORIES) {
                let column = quoted(&input.column);
                return Err(Failure::Input(format!("{column} has more categories than the limit, {MAX_CATEGORIES}")));
            }
        }
        self.next_input = 0;
        Ok(found.into_iter().map(Vec::from_iter).collect())
    }

    pub fn next_block(&mut self) -> Result<Option<Block<T>>> {
        loop {
            if let Some(block) = self.blocks.as_mut().and_then(Iterator::next) {
                let block = block?;
                self.totals.iter_mut().for_each(|(_, totals)| totals.add(&block));
                self.spreads.resize(block.spreads.len(), Spread::EMPTY);
                self.spreads.iter_mut().zip(&block.spreads).for_each(|(all, &own)| all.merge(own));
                return Ok(Some(block));
            }
            self.blocks = None;
            if let Some((name, _)) = self.totals.take().filter(|(_, totals)| totals.ends_with_them()) {
                output::tell("warning", format!("the last row of {name} looks like totals, but is used as data"));
            }
            let Some(input) = self.inputs.get(self.next_input) else { return self.check_spreads().map(|()| None) };
            let open = || Table::open(input, self.options, &self.selection.columns().concat());
            let table = self.first.take().map_or_else(open, Ok)?;
            self.next_input += 1;
            let wanted = self.selection.wanted(&table, self.refuses_missing)?;
            if self.next_input > self.introduced {
                // The first file's notes came before its columns were chosen.
                (self.introduced > 0).then(|| table.tell_notes());
                note_blank_columns(&table, &[&wanted.numbers[..], &wanted.labels].concat());
                (self.introduced, self.totals) = (self.next_input, Some((table.name.clone(), Totals::default())));
            }
            self.blocks = Some(table.read(wanted));
        }
    }

    fn check_spreads(&self) -> Result<()> {
        let [mut columns, _] = self.selection.columns();
        // Weights count by their size, and not by their differences.
        columns.truncate(columns.len() - usize::from(self.selection.weights.is_some()));
        columns.iter().zip(&self.spreads).find(|(_, spread)| spread.is_lost()).map_or(Ok(()), |(column, _)| {
            let advice = "use --precision f64, or subtract its offset";
            Err(Failure::Input(format!("f32 cannot tell the values of {} apart; {advice}", quoted(column))))
        })
    }

    /// Reads the next complete rows into `batch`, and says whether the files have ended.
    fn load(&mut self) -> Result<bool> {
        let width = self.selection.width();
        let room = self.batch_rows.map_or(default_batch_rows::<T>(width), usize::from).saturating_mul(width);
        self.batch.clear();
        loop {
            let ((block, row), rows) = (&mut self.block, &self.selection);
            let rows = rows.rows(block);
            while *row < block.rows {
                if !block.is_complete(*row) {
                    self.dropped += 1;
                } else if self.batch.len() == room {
                    return Ok(false);
                } else if !rows.append(*row, &mut self.batch) {
                    return Err(Failure::Input("a file has changed since its categories were read".into()));
                }
                *row += 1;
            }
            let Some(block) = self.next_block()? else { return Ok(true) };
            self.block = (block, 0);
        }
    }
}

/// Whole rows, laid out as a [`Selection`] says.
pub struct Columns<'a, T>([ArrayView2<'a, T>; 3]);

impl<'a, T: Real> Columns<'a, T> {
    pub fn new(selection: &Selection, rows: &'a [T]) -> Self {
        let (width, features) = (selection.width(), selection.feature_count());
        let all = ArrayView2::from_shape((rows.len() / width, width), rows).expect("every row is whole");
        let end = features + selection.targets.len();
        Self([0..features, features..end, end..width].map(|columns| all.slice_move(s![.., columns])))
    }

    pub fn x_and_y(&self) -> (ArrayView2<'a, T>, ArrayView2<'a, T>) {
        (self.0[0], self.0[1])
    }

    pub fn batch(&self) -> Batch<'a, T> {
        let [x, y, weights] = self.0;
        Batch::from_views(x, y, (weights.ncols() > 0).then_some(weights))
    }
}

impl<T: Real> BatchSource<T> for Files<T> {
    fn reset(&mut self) -> clflow::Result<bool> {
        if !self.is_whole {
            (self.blocks, self.next_input, self.block, self.dropped) = (None, 0, Default::default(), 0);
            // Reading ahead shows whether one batch holds everything, in which case even a stream can be gone over
            // again.
            self.is_whole = self.load().map_err(clflow::Error::from_source)?;
        }
        self.batches = 0;
        self.sample.iter_mut().for_each(|sample| *sample = Sample::default());
        Ok(self.is_whole || self.inputs.iter().all(Input::can_reopen))
    }

    fn next(&mut self) -> clflow::Result<Option<Batch<'_, T>>> {
        self.batches += 1;
        if self.batches > 1
            && (self.is_whole || self.load().map(|_| self.batch.is_empty()).map_err(clflow::Error::from_source)?)
        {
            return Ok(None);
        }
        self.sample.iter_mut().for_each(|sample| sample.add(&self.batch, self.selection.width()));
        Ok(Some(Columns::new(&self.selection, &self.batch).batch()))
    }
}

/// Evenly spaced rows of a pass of unknown length.
#[derive(Default)]
pub struct Sample<T> {
    pub rows: Vec<T>,
    seen: usize,
    /// How often it has dropped every other row.
    halvings: u32,
}

impl<T: Real> Sample<T> {
    fn add(&mut self, rows: &[T], width: usize) {
        for row in rows.chunks_exact(width) {
            if self.seen.trailing_zeros() >= self.halvings {
                self.rows.extend_from_slice(row);
            }
            self.seen += 1;
            if self.rows.len() > (SAMPLED_ROWS * width).min(SAMPLED_VALUES) {
                self.rows = self.rows.chunks_exact(width).step_by(2).flatten().copied().collect();
                self.halvings += 1;
            }
        }
    }
}

fn note_blank_columns(table: &Table, used: &[usize]) {
    for column in used.iter().map(|&index| &table.columns[index]) {
        let place = match column.kind {
            Kind::Unseen => "the first rows of ",
            Kind::Empty => "",
            Kind::Numbers | Kind::Text(_) => continue,
        };
        output::tell("note", format!("{} has no value in {place}{}", quoted(&column.name), table.name));
    }
}

pub fn note_dropped(rows: usize) {
    if rows > 0 {
        output::tell("note", format!("dropped {rows} {} for missing values", if rows == 1 { "row" } else { "rows" }));
    }
}

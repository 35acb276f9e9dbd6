//! Files as a source of batches.

use std::collections::HashSet;
use std::num::NonZero;

use clflow::{Batch, BatchSource, Real};

use crate::coding::Coding;
use crate::error::{Failure, Result};
use crate::input::{self, Block, Blocks, Input, Kind, Table};
use crate::loaded::{Loaded, Sample};
use crate::output::{self, quoted};
use crate::ranks::Ranks;
use crate::selection::{MAX_CATEGORIES, Selection};
use crate::spread::Spread;
use crate::totals::Totals;

const BATCH_BYTES: usize = 32 << 20;

/// The rows in a batch of the usual size.
pub fn default_batch_rows<T>(columns: usize) -> usize {
    (BATCH_BYTES / (columns * size_of::<T>())).max(1)
}

/// What `fit` and `pca` take alike.
#[derive(clap::Args)]
pub struct Arguments {
    /// CSV, Parquet or .npy files, perhaps gzipped, or - for standard input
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
    pub coding: Coding,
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
    batch: Loaded<T>,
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
        let by = asked.by.iter().flat_map(|text| text.split(',')).map(Into::into).collect::<Vec<_>>();
        let labelled: Vec<_> = asked.labelled().cloned().collect();
        let expected = [
            features,
            categorical,
            &factors,
            &asked.targets,
            weights.as_slice(),
            asked.offset.as_slice(),
            &asked.by,
            &by,
            &labelled,
        ]
        .concat();

        // Finding the categories takes a pass of its own, and so does agreeing on codes among ranks.
        let shares_codes = ranks.are_many() && !labelled.is_empty();
        let has_categories = !(categorical.is_empty() && factors.is_empty()) || shares_codes;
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
            batch: Loaded::default(),
            coding: Coding::default(),
            batches: 0,
            is_whole: false,
            dropped: 0,
            sample: None,
        };
        files.coding = Coding::new(files.selection.coded().count(), labelled.len());
        if has_categories {
            let found = ranks.all_gather(files.find_categories())?;
            files.coding.unite(ranks.all_gather(Ok(files.coding.labels()))?);
            let of_all_ranks = |column: usize| found.iter().flat_map(|own| own[column].clone()).collect();
            files.selection.set_categories((0..found[0].len()).map(of_all_ranks).collect())?;
            ranks.is_first().then(|| files.selection.warn_of_twins());
        }
        Ok(files)
    }

    fn find_categories(&mut self) -> Result<Vec<Vec<String>>> {
        let mut found = vec![HashSet::new(); self.selection.coded().count()];
        while let Some(block) = self.next_block()? {
            let mut codes = Vec::new();
            for row in (0..block.rows).filter(|&row| block.is_complete(row)) {
                self.coding.append(&block, row, &mut codes);
                for (seen, label) in found.iter_mut().zip(block.row(row).1.iter().flatten()) {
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
                self.coding.start(&block);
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
        // Weights and offsets count by their size, and not by their differences.
        columns.truncate(columns.len() - self.selection.extras().count());
        columns.iter().zip(&self.spreads).find(|(_, spread)| spread.is_lost()).map_or(Ok(()), |(column, _)| {
            let advice = "use --precision f64, or subtract its offset";
            Err(Failure::Input(format!("f32 cannot tell the values of {} apart; {advice}", quoted(column))))
        })
    }

    /// Reads the next complete rows into `batch`, and says whether the files have ended.
    fn load(&mut self) -> Result<bool> {
        let width = self.selection.width();
        let room = self.batch_rows.map_or(default_batch_rows::<T>(width), usize::from).saturating_mul(width);
        self.batch.numbers.clear();
        self.batch.codes.clear();
        loop {
            let ((block, row), rows) = (&mut self.block, &self.selection);
            let rows = rows.rows(block);
            while *row < block.rows {
                if !block.is_complete(*row) {
                    self.dropped += 1;
                } else if self.batch.numbers.len() == room {
                    return Ok(false);
                } else if rows.append(*row, &mut self.batch.numbers) {
                    self.coding.append(block, *row, &mut self.batch.codes);
                } else {
                    return Err(Failure::Input("a file has changed since its categories were read".into()));
                }
                *row += 1;
            }
            let Some(block) = self.next_block()? else { return Ok(true) };
            self.block = (block, 0);
        }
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
            && (self.is_whole
                || self.load().map(|_| self.batch.numbers.is_empty()).map_err(clflow::Error::from_source)?)
        {
            return Ok(None);
        }
        self.sample.iter_mut().for_each(|sample| sample.add(&self.batch, &self.selection));
        Ok(Some(self.batch.batch(&self.selection)))
    }
}

fn note_blank_columns(table: &Table, used: &[usize]) {
    for column in used.iter().map(|&index| &table.columns[index]) {
        let place = match column.kind {
            Kind::Unseen => "the first rows of ",
            Kind::Empty => "",
            Kind::Numbers | Kind::Text(_) | Kind::Other(_) => continue,
        };
        output::tell("note", format!("{} has no value in {place}{}", quoted(&column.name), table.name));
    }
}

pub fn note_dropped(rows: usize) {
    if rows > 0 {
        output::tell("note", format!("dropped {rows} {} for missing values", if rows == 1 { "row" } else { "rows" }));
    }
}

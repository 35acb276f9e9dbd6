//! CSV files as a source of batches.

use std::path::PathBuf;

use clflow::ndarray::{Array2, Axis, s};
use clflow::{Batch, BatchSource, Real};

use crate::error::{Failure, Result};
use crate::input::CsvFile;
use crate::output;

const BATCH_BYTES: usize = 64 << 20;

/// The rows in a batch of the usual size.
pub fn default_batch_rows<T>(columns: usize) -> usize {
    (BATCH_BYTES / (columns * size_of::<T>())).max(1)
}

/// The names of the columns that a fit uses.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Selection {
    pub features: Vec<String>,
    pub targets: Vec<String>,
    pub weights: Option<String>,
}

/// Rows with no missing value, and how many others there were.
pub struct Table<T> {
    x: Array2<T>,
    y: Array2<T>,
    weights: Option<Array2<T>>,
    pub dropped: usize,
}

impl Selection {
    /// The columns to use, as the first file names them. With none `named`, the features are all of the numeric columns
    /// that have no other use.
    pub fn new(
        file: &CsvFile,
        named: &[String],
        targets: &[String],
        weights: Option<&String>,
        by: Option<&String>,
    ) -> Result<Self> {
        let (mut features, targets) = (file.find_all(named)?, file.find_all(targets)?);
        let others = file.find_all(&weights.into_iter().chain(by).cloned().collect::<Vec<_>>())?;
        if let Some(&both) = features.iter().find(|index| targets.contains(index)) {
            return Err(Failure::Input(format!("{:?} is both a feature and a target", file.columns[both].name)));
        }
        let is_free = |index: &usize| named.is_empty() && !targets.contains(index) && !others.contains(index);
        for (index, column) in file.columns.iter().enumerate().filter(|(index, _)| is_free(index)) {
            if column.name.is_empty() {
                output::tell("note", format!("left out column {}, which has no name", index + 1));
            } else if !column.is_numeric {
                output::tell("note", format!("left out {:?}, which is not numeric", column.name));
            } else {
                features.push(index);
            }
        }
        if features.is_empty() {
            return Err(Failure::Input(format!("{} has no numeric column to use as a feature", file.name)));
        }
        let names = |indices: &[usize]| indices.iter().map(|&index| file.columns[index].name.clone()).collect();
        Ok(Self { features: names(&features), targets: names(&targets), weights: weights.cloned() })
    }

    fn names(&self) -> Vec<String> {
        self.features.iter().chain(&self.targets).chain(&self.weights).cloned().collect()
    }

    pub fn complete_rows<T: Real>(&self, rows: &Array2<T>) -> Table<T> {
        let complete: Vec<usize> =
            (0..rows.nrows()).filter(|&i| !rows.row(i).iter().any(|value| value.is_nan())).collect();
        let part = |from: usize, count: usize| {
            let columns = rows.slice(s![.., from..from + count]);
            if complete.len() == rows.nrows() { columns.to_owned() } else { columns.select(Axis(0), &complete) }
        };
        let (features, targets) = (self.features.len(), self.targets.len());
        let weights = self.weights.as_ref().map(|_| part(features + targets, 1));
        Table { x: part(0, features), y: part(features, targets), weights, dropped: rows.nrows() - complete.len() }
    }
}

impl<T: Real> Table<T> {
    pub fn batch(&self) -> Batch<'_, T> {
        self.weights.iter().fold(Batch::new(&self.x, &self.y), Batch::weights)
    }
}

/// Rows of numbers, and perhaps a label for each.
type Labelled<T> = (Array2<T>, Vec<Option<String>>);

/// The selected columns of several files, one after another.
pub struct Files<'a, T> {
    paths: &'a [PathBuf],
    selection: &'a Selection,
    batch_rows: usize,
    /// The file being read, and the index of the one to open next.
    open: Option<CsvFile>,
    next_path: usize,
    /// The last batch, and how many this pass has given.
    table: Option<Table<T>>,
    batches: usize,
    /// Whether that batch is all of the data, so that the files need not be read again.
    is_whole: bool,
    /// Rows that this pass has dropped for a missing value.
    pub dropped: usize,
}

impl<'a, T: Real> Files<'a, T> {
    /// `first` is the first of `paths`, already open.
    pub fn new(
        paths: &'a [PathBuf],
        first: Option<CsvFile>,
        selection: &'a Selection,
        batch_rows: Option<usize>,
    ) -> Self {
        let batch_rows = batch_rows.unwrap_or(default_batch_rows::<T>(selection.names().len()));
        Self {
            paths,
            selection,
            batch_rows,
            next_path: usize::from(first.is_some()),
            open: first,
            table: None,
            batches: 0,
            is_whole: false,
            dropped: 0,
        }
    }

    /// The next rows, with NaN for a missing value, and their text in the column `label`.
    pub fn read(&mut self, label: Option<&str>) -> Result<Option<Labelled<T>>> {
        let mut file = match (self.open.take(), self.paths.get(self.next_path)) {
            (Some(file), _) => file,
            (None, None) => return Ok(None),
            (None, Some(path)) => {
                self.next_path += 1;
                CsvFile::open(path)?
            }
        };
        let (wanted, label) = (file.find_all(&self.selection.names())?, label.map(|name| file.find(name)).transpose()?);
        let read = file.read(&wanted, label, self.batch_rows)?;
        self.open = (read.0.nrows() == self.batch_rows).then_some(file);
        Ok(Some(read))
    }

    /// Reads the next batch into `table`, and says whether there was one.
    fn load(&mut self) -> clflow::Result<bool> {
        let Some((rows, _)) = self.read(None).map_err(clflow::Error::from_source)? else { return Ok(false) };
        self.dropped += self.table.insert(self.selection.complete_rows(&rows)).dropped;
        Ok(true)
    }
}

impl<T: Real> BatchSource<T> for Files<'_, T> {
    fn reset(&mut self) -> clflow::Result<bool> {
        if !self.is_whole {
            if self.table.is_some() {
                (self.open, self.next_path, self.dropped) = (None, 0, 0);
            }
            // Reading ahead shows whether one batch holds everything, in which case even a stream can be gone over
            // again.
            self.load()?;
            self.is_whole = self.open.is_none() && self.next_path == self.paths.len();
        }
        self.batches = 0;
        Ok(self.is_whole || self.paths.iter().all(|path| path.as_os_str() != "-" && path.is_file()))
    }

    fn next(&mut self) -> clflow::Result<Option<Batch<'_, T>>> {
        self.batches += 1;
        let has_batch = self.batches == 1 || self.load()?;
        Ok(self.table.as_ref().filter(|_| has_batch).map(Table::batch))
    }
}

pub fn note_dropped(rows: usize) {
    if rows > 0 {
        output::tell("note", format!("dropped {rows} {} for missing values", if rows == 1 { "row" } else { "rows" }));
    }
}

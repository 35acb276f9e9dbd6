//! Some rows of features, targets and weights, and getting them to the device in parts that it can hold.

use std::collections::VecDeque;
use std::fmt;
use std::ops::Range;

use ndarray::{ArrayView1, ArrayView2, Axis};

use super::conversions::{Conversion, Conversions};
use super::data::{Data, Place, Table};
use crate::array::{MatRef, Matrix, Real};
use crate::error::{CallSite, Result};
use crate::kernels::shared;
use crate::ops::copy;
use crate::runtime::{Event, Queue};

/// Rows of features and targets, and perhaps their weights. Each may be on the host or the device, in any layout.
///
/// ```
/// use clflow::{Batch, LinearRegression, Queue, ndarray::array};
///
/// let (age, area) = (array![1.0_f32, 2.0, 4.0, 0.0, 9.0], array![0.0, 1.0, 1.0, 3.0, 9.0]);
/// let (price, weights) = (array![3.0, 4.0, 8.0, -2.0, 1e6], array![1.0, 2.0, 1.0, 0.5, 0.0]);
/// let batch = Batch::from_columns([&age, &area], &price).weights(&weights);
/// let model = LinearRegression::new().fit_batch(&Queue::new()?, batch)?;
/// assert!((model.coefficients()[(0, 0)] - 2.0).abs() < 1e-5);
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Batch<'a, T> {
    /// The features are these, side by side.
    x: Vec<Table<'a, T>>,
    y: Table<'a, T>,
    weights: Option<Table<'a, T>>,
    deps: Vec<Event>,
}

/// Rows that kernels can read.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a, T> {
    pub x: MatRef<'a, T>,
    pub y: MatRef<'a, T>,
    pub weights: Option<MatRef<'a, T>>,
    pub conversions: Conversions,
}

impl<'a, T: Real> Rows<'a, T> {
    pub fn new(x: MatRef<'a, T>, y: MatRef<'a, T>, weights: Option<MatRef<'a, T>>) -> Self {
        Self { x, y, weights, conversions: Conversions::default() }
    }

    pub fn len(&self) -> usize {
        self.x.nrows()
    }

    /// The weights, or a matrix with no rows.
    pub fn weights_or_none(&self) -> Result<MatRef<'a, T>> {
        self.weights.map_or(self.x.block(..0, ..), Ok)
    }

    pub fn for_kernel(self) -> Result<shared::Batch<'a, T>> {
        Ok(shared::Batch { x: self.x, y: self.y, weights: self.weights_or_none()? })
    }

    pub fn range(self, rows: Range<usize>) -> Result<Self> {
        let weights = self.weights.map(|weights| weights.block(rows.clone(), ..)).transpose()?;
        Ok(Self { x: self.x.block(rows.clone(), ..)?, y: self.y.block(rows, ..)?, weights, ..self })
    }
}

impl<'a, T: Real> Batch<'a, T> {
    /// The rows of the features `x` and the targets `y`.
    pub fn new(x: &'a impl Data<T>, y: &'a impl Data<T>) -> Self {
        Self::from_columns([x], y)
    }

    /// As [`new`](Self::new), with the features in separate arrays of one or more columns each.
    pub fn from_columns<D: Data<T> + 'a>(columns: impl IntoIterator<Item = &'a D>, y: &'a impl Data<T>) -> Self {
        Self { x: columns.into_iter().map(D::table).collect(), y: y.table(), weights: None, deps: Vec::new() }
    }

    /// As [`new`](Self::new), for host views that are made on the spot, as a [`BatchSource`](crate::BatchSource) makes
    /// them of its buffer. `y` may have no columns, and `weights` has one.
    pub fn from_views(x: ArrayView2<'a, T>, y: ArrayView2<'a, T>, weights: Option<ArrayView2<'a, T>>) -> Self {
        let table = |view| Table::Own(Place::Host(view));
        Self { x: vec![table(x)], y: table(y), weights: weights.map(table), deps: Vec::new() }
    }

    /// As [`from_views`](Self::from_views), for blocks of device arrays.
    pub fn from_device_views(x: MatRef<'a, T>, y: MatRef<'a, T>, weights: Option<MatRef<'a, T>>) -> Self {
        let table = |view| Table::Own(Place::Device(view));
        Self { x: vec![table(x)], y: table(y), weights: weights.map(table), deps: Vec::new() }
    }

    /// Features with no targets, as [`Pca`](crate::Pca) takes.
    pub fn unlabelled(x: &'a impl Data<T>) -> Self {
        Self::unlabelled_columns([x])
    }

    /// As [`unlabelled`](Self::unlabelled), with the features in separate arrays of one or more columns each.
    pub fn unlabelled_columns<D: Data<T> + 'a>(columns: impl IntoIterator<Item = &'a D>) -> Self {
        let x: Vec<_> = columns.into_iter().map(D::table).collect();
        let first = x.first().copied().unwrap_or(Table::Own(Place::Host(ArrayView1::from(&[]).insert_axis(Axis(1)))));
        Self { x, y: first.without_columns(), weights: None, deps: Vec::new() }
    }

    /// Gives each row a weight, in inverse proportion to its variance. To a fit, a row of weight zero is as if
    /// absent, and may hold anything. A negative weight is an error.
    pub fn weights(self, weights: &'a impl Data<T>) -> Self {
        Self { weights: Some(weights.table()), ..self }
    }

    /// Names the events that are still writing the batch's device arrays.
    pub fn after(mut self, deps: &[&Event]) -> Self {
        self.deps.extend(deps.iter().copied().cloned());
        self
    }

    pub(crate) fn len(&self) -> usize {
        self.y.shape().0
    }

    pub(crate) fn is_weighted(&self) -> bool {
        self.weights.is_some()
    }

    pub(super) fn is_on_device(&self) -> bool {
        self.tables().any(|table| table.access().is_some())
    }

    /// The numbers of features and of targets.
    pub(crate) fn widths(&self) -> (usize, usize) {
        (self.x.iter().map(|table| table.shape().1).sum(), self.y.shape().1)
    }

    pub(crate) fn check(&self, site: CallSite) -> Result<()> {
        let rows = self.len();
        if let Some((x_rows, _)) = self.x.iter().map(Table::shape).find(|shape| shape.0 != rows) {
            let other = if self.x[0].shape().0 == rows { "its first column" } else { "y" };
            return Err(site.shape(format!("X has {x_rows} rows but {other} has {rows}; they must be equal")));
        }
        match self.weights.as_ref().map(Table::shape) {
            Some((count, cols)) if (count, cols) != (rows, 1) => {
                Err(site.shape(format!("the weights are {count}×{cols} but must be one for each of {rows} rows")))
            }
            _ => Ok(()),
        }
    }

    /// Some of the rows of a checked batch.
    pub(super) fn range(&self, rows: Range<usize>) -> Result<Self> {
        self.map(|table| table.block(rows.clone(), 0..table.shape().1))
    }

    /// Every `step`th row.
    pub(crate) fn every(&self, step: usize, site: CallSite) -> Result<Self> {
        self.check(site)?;
        self.map(|table| Ok(table.every(step)))
    }

    fn map(&self, part: impl Fn(&Table<'a, T>) -> Result<Table<'a, T>> + Copy) -> Result<Self> {
        let x = self.x.iter().map(part).collect::<Result<_>>()?;
        Ok(Self {
            x,
            y: part(&self.y)?,
            weights: self.weights.as_ref().map(part).transpose()?,
            deps: self.deps.clone(),
        })
    }

    /// Applies the hazard policy to the device arrays.
    pub(crate) fn admit(&self, queue: &Queue) -> Result<Event> {
        let accesses: Vec<_> = self.tables().filter_map(Table::access).collect();
        queue.admit(&accesses, &[], &self.deps.iter().collect::<Vec<_>>())
    }

    fn tables(&self) -> impl Iterator<Item = &Table<'a, T>> {
        self.x.iter().chain([&self.y]).chain(&self.weights)
    }

    /// Calls `work(first_row, rows, ready)` on successive parts of at most `most_rows`, and waits for the events that
    /// it returns just enough to bound the memory in use. Data on the device is never waited for. Returns the last
    /// event.
    pub(crate) fn for_each_part(
        &self,
        queue: &Queue,
        most_rows: usize,
        mut work: impl FnMut(usize, Rows<'_, T>, &Event) -> Result<Event>,
    ) -> Result<Event> {
        const PART_BYTES: usize = 96 << 20;
        /// One part is uploaded while the one before it is used.
        const IN_FLIGHT: usize = 2;

        self.check(queue.site())?;
        let (ready, rows, width) = (self.admit(queue)?, self.len(), self.widths().0 + self.widths().1);
        let is_uploaded = self.tables().any(|table| table.needs_upload(queue));
        let copied_width = match is_uploaded || self.x.len() > 1 {
            true => width,
            false => self.tables().filter(|it| !matches!(it, Table::Own(_))).map(|table| table.shape().1).sum(),
        };
        // Wide data needs several rows for each column to outweigh the work that each part does on a Gram matrix.
        let copied_rows = PART_BYTES.checked_div(copied_width * size_of::<T>()).unwrap_or(usize::MAX).max(2 * width);
        let most_rows = most_rows.min(copied_rows);
        // Equal parts reuse each other's memory.
        let part_rows = rows.div_ceil(rows.div_ceil(most_rows).max(1)).max(1);

        let mut in_flight = VecDeque::new();
        for first in (0..rows).step_by(part_rows) {
            if is_uploaded && in_flight.len() >= IN_FLIGHT {
                in_flight.pop_front().as_ref().map_or(Ok(()), Event::wait)?;
            }
            let ready = Event::join([&ready].into_iter().chain(in_flight.back()))?;
            let range = first..rows.min(first + part_rows);
            in_flight.push_back(self.with_rows(queue, range, &ready, |rows, ready| work(first, rows, ready))?);
        }
        Ok(in_flight.pop_back().unwrap_or(ready))
    }

    /// Runs `work` on the rows in `range`, as the device sees them.
    pub(crate) fn with_rows<R>(
        &self,
        queue: &Queue,
        range: Range<usize>,
        ready: &Event,
        work: impl FnOnce(Rows<'_, T>, &Event) -> Result<R>,
    ) -> Result<R> {
        let conversions = self.conversions();
        let with_features = |y: MatRef<'_, T>, weights: Option<MatRef<'_, T>>, ready: &Event| match &self.x[..] {
            [x] => {
                x.with_rows(queue, range.clone(), ready, |x, ready| work(Rows { x, y, weights, conversions }, ready))
            }
            _ => {
                let (x, gathered) = self.gather(queue, range.clone(), ready)?;
                work(Rows { x: x.view(), y, weights, conversions }, &gathered)
            }
        };
        self.y.with_rows(queue, range.clone(), ready, |y, ready| match &self.weights {
            Some(weights) => {
                weights.with_rows(queue, range.clone(), ready, |it, ready| with_features(y, Some(it), ready))
            }
            None => with_features(y, None, ready),
        })
    }

    fn conversions(&self) -> Conversions {
        let of =
            |tables: &[Table<'a, T>]| tables.iter().map(Table::conversion).fold(Conversion::default(), Conversion::or);
        Conversions { features: of(&self.x), targets: self.y.conversion(), weights: of(self.weights.as_slice()) }
    }

    /// Separate features as one matrix.
    fn gather(&self, queue: &Queue, range: Range<usize>, ready: &Event) -> Result<(Matrix<T>, Event)> {
        let mut x = Matrix::workspace(queue, range.len(), self.widths().0, &[ready])?;
        let (mut rest, mut copied) = (x.view_mut(), ready.clone());
        for table in &self.x {
            let (to, after) = rest.split_at_col(table.shape().1)?;
            (rest, copied) =
                (after, table.with_rows(queue, range.clone(), &copied, |from, ready| copy(queue, from, to, &[ready]))?);
        }
        Ok((x, copied))
    }
}

impl<T: Real> fmt::Debug for Batch<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (features, targets) = self.widths();
        write!(f, "Batch({} rows, {features} features, {targets} targets)", self.len())
    }
}

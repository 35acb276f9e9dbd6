//! Some rows of features, targets and weights, and getting them to the device in parts that it can hold.

use std::collections::VecDeque;
use std::fmt;
use std::ops::Range;

use ndarray::{ArrayView1, ArrayView2, Axis};

use super::conversions::{Conversion, Conversions};
use super::data::{Data, Place, Table};
use super::labels::{Codes, Extras, MOST_CLUSTERS, MOST_FACTORS};
use super::rows::Rows;
use crate::array::{MatRef, Matrix, Real};
use crate::error::{CallSite, Result};
use crate::ops::copy;
use crate::runtime::{Access, Event, Queue};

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
    offsets: Option<Table<'a, T>>,
    clusters: Vec<Place<'a, u32>>,
    factors: Vec<Place<'a, u32>>,
    deps: Vec<Event>,
}

impl<'a, T: Real> Batch<'a, T> {
    fn of(x: Vec<Table<'a, T>>, y: Table<'a, T>, weights: Option<Table<'a, T>>) -> Self {
        Self { x, y, weights, offsets: None, clusters: Vec::new(), factors: Vec::new(), deps: Vec::new() }
    }

    /// The rows of the features `x` and the targets `y`.
    pub fn new(x: &'a impl Data<T>, y: &'a impl Data<T>) -> Self {
        Self::from_columns([x], y)
    }

    /// As [`new`](Self::new), with the features in separate arrays of one or more columns each.
    pub fn from_columns<D: Data<T> + 'a>(columns: impl IntoIterator<Item = &'a D>, y: &'a impl Data<T>) -> Self {
        Self::of(columns.into_iter().map(D::table).collect(), y.table(), None)
    }

    /// As [`new`](Self::new), for host views that are made on the spot, as a [`BatchSource`](crate::BatchSource) makes
    /// them of its buffer. `y` may have no columns, and `weights` has one.
    pub fn from_views(x: ArrayView2<'a, T>, y: ArrayView2<'a, T>, weights: Option<ArrayView2<'a, T>>) -> Self {
        let table = |view| Table::Own(Place::Host(view));
        Self::of(vec![table(x)], table(y), weights.map(table))
    }

    /// As [`from_views`](Self::from_views), for blocks of device arrays.
    pub fn from_device_views(x: MatRef<'a, T>, y: MatRef<'a, T>, weights: Option<MatRef<'a, T>>) -> Self {
        let table = |view| Table::Own(Place::Device(view));
        Self::of(vec![table(x)], table(y), weights.map(table))
    }

    /// Features with no targets, as [`Pca`](crate::Pca) takes.
    pub fn unlabelled(x: &'a impl Data<T>) -> Self {
        Self::unlabelled_columns([x])
    }

    /// As [`unlabelled`](Self::unlabelled), with the features in separate arrays of one or more columns each.
    pub fn unlabelled_columns<D: Data<T> + 'a>(columns: impl IntoIterator<Item = &'a D>) -> Self {
        let x: Vec<_> = columns.into_iter().map(D::table).collect();
        let first = x.first().copied().unwrap_or(Table::Own(Place::Host(ArrayView1::from(&[]).insert_axis(Axis(1)))));
        Self::of(x, first.without_columns(), None)
    }

    /// Gives each row a weight, in inverse proportion to its variance. To a fit, a row of weight zero is as if
    /// absent, and may hold anything. A negative weight is an error.
    pub fn weights(self, weights: &'a impl Data<T>) -> Self {
        Self { weights: Some(weights.table()), ..self }
    }

    /// Adds a known number to each row's linear predictor in a [`Glm`](crate::Glm), such as the logarithm of its
    /// exposure.
    pub fn offset(self, offsets: &'a impl Data<T>) -> Self {
        Self { offsets: Some(offsets.table()), ..self }
    }

    /// As [`offset`](Self::offset), for a host view that is made on the spot.
    pub fn offset_view(self, offsets: ArrayView1<'a, T>) -> Self {
        Self { offsets: Some(Table::Own(Place::Host(offsets.insert_axis(Axis(1))))), ..self }
    }

    /// Clusters the standard errors: rows with the same code may be correlated in any way. Call it twice for two-way
    /// clusters.
    pub fn cluster(mut self, codes: impl Into<Codes<'a>>) -> Self {
        self.clusters.push(codes.into().0);
        self
    }

    /// Gives each level of a factor an intercept of its own, without a column for it. Call it for each of up to three
    /// factors. The codes should count from 0, since memory grows with the largest.
    pub fn absorb(mut self, codes: impl Into<Codes<'a>>) -> Self {
        self.factors.push(codes.into().0);
        self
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
        self.accesses().next().is_some()
    }

    pub(crate) fn extras(&self) -> Extras {
        Extras { clusters: self.clusters.len(), factors: self.factors.len(), has_offset: self.offsets.is_some() }
    }

    /// For work that would otherwise ignore them.
    pub(crate) fn refuse_extras(&self, site: CallSite) -> Result<()> {
        let message =
            "this takes no clusters, absorbed factors or offset; those are for a fit that can read its rows again";
        if self.extras() == Extras::default() { Ok(()) } else { Err(site.invalid(message)) }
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
        if self.clusters.len() > MOST_CLUSTERS || self.factors.len() > MOST_FACTORS {
            let most = format!("at most {MOST_CLUSTERS} columns of clusters and {MOST_FACTORS} factors");
            return Err(site.shape(format!("there are {}, but there may be {most}", self.extras().describe())));
        }
        let numbers = [("weights", self.weights), ("offsets", self.offsets)];
        let numbers = numbers.into_iter().filter_map(|(name, table)| Some((name, table?.shape())));
        let mut columns = numbers.chain(self.codes().map(|codes| ("labels", codes.shape())));
        columns.find(|(_, shape)| *shape != (rows, 1)).map_or(Ok(()), |(name, (count, cols))| {
            Err(site.shape(format!("the {name} are {count}×{cols} but must be one for each of {rows} rows")))
        })
    }

    /// Some of the rows of a checked batch.
    pub(super) fn range(&self, rows: Range<usize>) -> Result<Self> {
        self.map(|table| table.block(rows.clone(), 0..table.shape().1), |codes| codes.block(rows.clone(), 0..1))
    }

    /// Every `step`th row.
    pub(crate) fn every(&self, step: usize, site: CallSite) -> Result<Self> {
        self.check(site)?;
        self.map(|table| Ok(table.every(step)), |codes| Ok(codes.every(step)))
    }

    fn map(
        &self,
        part: impl Fn(&Table<'a, T>) -> Result<Table<'a, T>> + Copy,
        of_codes: impl Fn(&Place<'a, u32>) -> Result<Place<'a, u32>> + Copy,
    ) -> Result<Self> {
        Ok(Self {
            x: self.x.iter().map(part).collect::<Result<_>>()?,
            y: part(&self.y)?,
            weights: self.weights.as_ref().map(part).transpose()?,
            offsets: self.offsets.as_ref().map(part).transpose()?,
            clusters: self.clusters.iter().map(of_codes).collect::<Result<_>>()?,
            factors: self.factors.iter().map(of_codes).collect::<Result<_>>()?,
            deps: self.deps.clone(),
        })
    }

    /// Applies the hazard policy to the device arrays.
    pub(crate) fn admit(&self, queue: &Queue) -> Result<Event> {
        queue.admit(&self.accesses().collect::<Vec<_>>(), &[], &self.deps.iter().collect::<Vec<_>>())
    }

    fn tables(&self) -> impl Iterator<Item = &Table<'a, T>> {
        self.x.iter().chain([&self.y]).chain(&self.weights).chain(&self.offsets)
    }

    fn codes(&self) -> impl Iterator<Item = &Place<'a, u32>> {
        self.clusters.iter().chain(&self.factors)
    }

    fn accesses(&self) -> impl Iterator<Item = Access<'a>> {
        self.tables().filter_map(Table::access).chain(self.codes().filter_map(Place::access))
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
        // Sparse rows can be too wide for that.
        let least_rows = if self.tables().any(Table::is_sparse) { 1 } else { 2 * width };
        let copied_rows = PART_BYTES.checked_div(copied_width * size_of::<T>()).unwrap_or(usize::MAX).max(least_rows);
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

    /// Runs `work` on a copy of the batch on the device, if it would otherwise be copied for each pass and there is
    /// room for it twice over, and else on the batch itself.
    pub(crate) fn while_resident<R>(&self, queue: &Queue, work: impl FnOnce(&Batch<'_, T>) -> Result<R>) -> Result<R> {
        self.check(queue.site())?;
        let bytes = self.len().saturating_mul((self.widths().0 + self.widths().1 + 2) * size_of::<T>());
        let has_room = bytes <= queue.profile().max_allocation_bytes
            && queue.check_room(bytes.saturating_mul(2), String::new).is_ok();
        let is_plain = self.tables().all(|table| matches!(table, Table::Own(_)) && !table.is_sparse());
        if !(has_room && is_plain && self.tables().any(|table| table.needs_upload(queue))) {
            return work(self);
        }
        self.with_rows(queue, 0..self.len(), &self.admit(queue)?, |rows, ready| {
            let (table, codes) = (
                |view| Table::Own(Place::Device(view)),
                |all: &[Option<_>]| all.iter().flatten().copied().map(Place::Device).collect(),
            );
            let batch = Batch::from_device_views(rows.x, rows.y, rows.weights).after(&[ready]);
            work(&Batch {
                offsets: rows.offsets.map(table),
                clusters: codes(&rows.clusters),
                factors: codes(&rows.factors),
                ..batch
            })
        })
    }

    /// Runs `work` on the rows in `range`, as the device sees them.
    pub(crate) fn with_rows<R>(
        &self,
        queue: &Queue,
        range: Range<usize>,
        ready: &Event,
        work: impl FnOnce(Rows<'_, T>, &Event) -> Result<R>,
    ) -> Result<R> {
        let mut work = Some(work);
        let columns: Vec<_> = [&self.y].into_iter().chain(&self.weights).chain(&self.offsets).collect();
        let codes: Vec<_> = self.codes().collect();
        on_device(queue, (&columns, &codes), &range, Default::default(), ready, &mut |(columns, codes), ready| {
            let (clusters, factors) = codes.split_at(self.clusters.len());
            let work = work.take().expect("the columns arrive once");
            let with_features = |x: MatRef<'_, T>, ready: &Event| {
                let rows = Rows {
                    x,
                    y: columns[0],
                    weights: self.weights.map(|_| columns[1]),
                    offsets: self.offsets.map(|_| columns[columns.len() - 1]),
                    clusters: std::array::from_fn(|index| clusters.get(index).copied()),
                    factors: std::array::from_fn(|index| factors.get(index).copied()),
                    conversions: self.conversions(),
                };
                work(rows, ready)
            };
            match &self.x[..] {
                [x] => x.with_rows(queue, range.clone(), ready, with_features),
                _ => self.gather(queue, range.clone(), ready).and_then(|(x, ready)| with_features(x.view(), &ready)),
            }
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

/// Columns of numbers and of codes, as the device sees them.
type Views<'a, T> = (Vec<MatRef<'a, T>>, Vec<MatRef<'a, u32>>);

/// Adds the `range` of each of the columns in turn to the `views`, and then runs `work`.
fn on_device<T: Real, R>(
    queue: &Queue,
    columns: (&[&Table<'_, T>], &[&Place<'_, u32>]),
    range: &Range<usize>,
    views: Views<'_, T>,
    ready: &Event,
    work: &mut dyn FnMut(Views<'_, T>, &Event) -> Result<R>,
) -> Result<R> {
    match columns {
        ([next, rest @ ..], codes) => next.with_rows(queue, range.clone(), ready, |view, ready| {
            on_device(queue, (rest, codes), range, ([&views.0[..], &[view]].concat(), views.1), ready, work)
        }),
        ([], [next, rest @ ..]) => next.block(range.clone(), 0..1)?.with_view(queue, |view| {
            on_device(queue, (&[], rest), range, (views.0, [&views.1[..], &[view]].concat()), ready, work)
        }),
        ([], []) => work(views, ready),
    }
}

impl<T: Real> fmt::Debug for Batch<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (features, targets) = self.widths();
        write!(f, "Batch({} rows, {features} features, {targets} targets)", self.len())
    }
}

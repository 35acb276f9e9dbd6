//! The pass that sums the features times the residuals, beyond the precision of the data.

use serde::{Deserialize, Serialize};

use super::equations::Equations;
use crate::array::{MatRef, Matrix, Real};
use crate::error::Result;
use crate::kernels::shared::{HELD_FEATURES, MOST_LANES};
use crate::kernels::{gradient, refine};
use crate::runtime::{Capabilities, Event, Queue};
use crate::stats::{Reader, Rows, Task};
use crate::team::{Packed, Portable};

/// The most rows that a work-item sums, since the low part of a sum drifts in its turn.
const MOST_TERMS: usize = 1024;
/// What the groups' sums may take, and the predictors of wide data.
const PARTS_BYTES: usize = 32 << 20;
/// The operations on each element for each target, in pairs.
const ELEMENT_COST: f64 = 20.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Precision {
    /// Enough to tell the loss from the data's rounding, but nothing else. Features without a slope are not read.
    Loss,
    /// Twice that of the data: f32 data gets f64 where that is fast, and otherwise pairs of f32.
    Doubled,
    /// Pairs of the wide type.
    Full,
}

/// The pass at `slopes`. Without targets, the residuals are minus the fitted values.
pub(super) struct Gradient<W> {
    scalings: Matrix<W>,
    slopes: Matrix<W>,
    has_targets: bool,
    precision: Precision,
    ready: Event,
}

/// A gradient: for each target, a pair for each feature and two more.
pub(super) struct Pairs<W> {
    pub pairs: Matrix<W>,
    pub ready: Event,
}

impl<W: Real> Gradient<W> {
    pub fn new(equations: &Equations<'_, W>, slopes: &Matrix<W>, precision: Precision, ready: &Event) -> Self {
        let (scalings, slopes) = (equations.scalings.share(), slopes.share());
        Self { scalings, slopes, has_targets: true, precision, ready: ready.clone() }
    }

    /// The pass that measures the data along `directions` of the scaled features. A direction's entries that are within
    /// `noise` times its largest count as zero.
    pub fn along(
        queue: &Queue,
        equations: &Equations<'_, W>,
        (directions, noise): (MatRef<'_, W>, W),
        precision: Precision,
        ready: &Event,
    ) -> Result<Self> {
        let mut slopes = Matrix::workspace(queue, 2 * (directions.nrows() + 1), directions.ncols(), &[ready])?;
        let converted = refine::Program::<W>::new(queue, &[])?
            .directions_to_slopes(equations.centred, noise, equations.columns(), &directions, &mut slopes)
            .run(queue, directions.ncols(), &[ready])?;
        Ok(Self { has_targets: false, ..Self::new(equations, &slopes, precision, &converted) })
    }

    /// Makes the pass. Gives the gradient, and what it says that the scaled equations leave unexplained.
    pub fn sides<T: Real>(
        &self,
        queue: &Queue,
        equations: &Equations<'_, W>,
        data: &mut Reader<'_, T>,
    ) -> Result<(Matrix<W>, Matrix<W>, Event)> {
        let Pairs { pairs, ready } = data.sum(queue, self)?;
        let (ready, (features, count)) = (Event::join([&ready, &self.ready])?, self.shape());
        let mut sides = Matrix::workspace(queue, features, count, &[&ready])?;
        let centred = refine::Program::<W>::new(queue, &[])?
            .gradient_sides(equations.centred, self.has_targets, equations.columns(), &self.slopes, &pairs, &mut sides)
            .run_items(queue, features * count, &[&ready])?;
        Ok((pairs, sides, centred))
    }

    /// The features, and the columns of slopes.
    fn shape(&self) -> (usize, usize) {
        (self.slopes.nrows() / 2 - 1, self.slopes.ncols())
    }

    /// Adds `rows` to the `gradient`, or if it `is_first` replaces it, computing in `R` or in pairs of it.
    fn add_in<T: Real, R: Real>(
        &self,
        queue: &Queue,
        is_paired: bool,
        rows: Rows<'_, T>,
        (gradient, is_first): (&mut Matrix<W>, bool),
        ready: &Event,
    ) -> Result<Event> {
        let ((features, count), (parts, summed)) = (self.shape(), self.parts::<T, R>(queue, is_paired, rows, ready)?);
        let add = refine::Program::<W, R, W>::new(queue, &[])?.add_parts(is_first, &parts, gradient);
        add.run(queue, (features + 2) * count, &[&summed])
    }

    /// Each group's sums over its share of `rows`.
    fn parts<T: Real, R: Real>(
        &self,
        queue: &Queue,
        is_paired: bool,
        rows: Rows<'_, T>,
        ready: &Event,
    ) -> Result<(Matrix<R>, Event)> {
        let ((features, count), ends) = (self.shape(), refine::Program::<W, R, W>::new(queue, &[])?);
        let Plan { lanes, padded, panels, share_rows } = Plan::new(queue.capabilities(), rows.len(), features, count);
        let mut table = Matrix::<R>::workspace(queue, padded + 1, 3 * count, &[ready])?;
        let tabulate = ends.tabulate_slopes(
            self.has_targets,
            self.precision == Precision::Loss,
            &self.scalings,
            &self.slopes,
            &mut table,
        );
        let tabulated = tabulate.run_items(queue, (padded + 1) * count, &[ready])?;

        let groups = rows.len().div_ceil(share_rows) * count;
        let mut parts = Matrix::<R>::workspace(queue, (features + 2).next_multiple_of(16), 2 * groups, &[ready])?;
        let y = if self.has_targets { rows.y } else { rows.y.without_columns() };
        let (batch, lanes) = (Rows { y, ..rows }.for_kernel()?, lanes as i32);
        let program = gradient::Program::<R, T>::new(queue, &[("PAIRED", is_paired.into())])?;
        let work = ELEMENT_COST * (rows.len() * features * count) as f64;
        let summed = if queue.capabilities().is_serial() {
            program.sum_gradient_on_cpu(share_rows, batch, &table, &mut parts).making(work).run(
                queue,
                groups,
                &[&tabulated],
            )?
        } else if panels == 1 {
            let none = table.view().without_columns();
            program.sum_gradient(share_rows, lanes, batch, &table, &none, &mut parts).making(work).run(
                queue,
                groups,
                &[&tabulated],
            )?
        } else {
            let mut predictors = Matrix::<R>::workspace(queue, rows.len(), 2 * panels * count, &[ready])?;
            let predict = program.predict_in_panels(share_rows, lanes, &rows.x, &table, &mut predictors);
            let predicted = predict.run(queue, groups * panels, &[&tabulated])?;
            let sum = program.sum_gradient(share_rows, lanes, batch, &table, &predictors, &mut parts);
            sum.making(work).run(queue, groups * panels, &[&predicted])?
        };
        Ok((parts, summed))
    }
}

impl Precision {
    /// For data of type `T`: whether the sums stay in that type and not in `W`, and whether they are pairs.
    fn arithmetic<T, W>(self, queue: &Queue) -> (bool, bool) {
        let is_short = self != Self::Full && size_of::<T>() < size_of::<W>();
        let stays_narrow = is_short && !queue.capabilities().has_fast_f64();
        (stays_narrow, stays_narrow || (!is_short && self != Self::Loss))
    }
}

/// Builds the programs of a first step of refinement.
pub(super) fn build_gradient<T: Real, W: Real>(queue: &Queue) -> Result<()> {
    let (stays_narrow, is_paired) = Precision::Doubled.arithmetic::<T, W>(queue);
    let parameters = [("PAIRED", is_paired.into())];
    match stays_narrow {
        true => gradient::Program::<T, T>::new(queue, &parameters).map(drop),
        false => gradient::Program::<W, T>::new(queue, &parameters).map(drop),
    }
}

/// The names are those of cl_kernels/models/regression/gradient.
struct Plan {
    lanes: usize,
    /// The features, in whole panels or vectors.
    padded: usize,
    panels: usize,
    share_rows: usize,
}

impl Plan {
    fn new(device: &Capabilities, rows: usize, features: usize, targets: usize) -> Self {
        if device.is_serial() {
            let share_rows = rows.div_ceil(4 * device.cores).clamp(256, 8 * MOST_TERMS);
            return Self { lanes: 1, padded: features.next_multiple_of(16), panels: 1, share_rows };
        }
        let lanes = features.div_ceil(HELD_FEATURES).next_power_of_two().min(MOST_LANES);
        let (panels, slots) = (features.div_ceil(HELD_FEATURES * lanes), device.group_size / lanes);
        // Whole rounds, whether a core holds two groups or three.
        let shares = (6 * device.cores / (panels * targets)).max(1);
        let share_rows = rows.div_ceil(shares * slots).clamp(2, MOST_TERMS) * slots;
        Self { lanes, padded: panels * HELD_FEATURES * lanes, panels, share_rows }
    }
}

impl<T: Real, W: Real> Task<T> for Gradient<W> {
    const NAME: &'static str = "a gradient";
    type Sum = Pairs<W>;

    fn most_rows(&self, queue: &Queue) -> usize {
        let (features, count) = self.shape();
        let (pairs, panels) =
            (PARTS_BYTES / (2 * size_of::<W>() * count), features.div_ceil(HELD_FEATURES * MOST_LANES));
        let in_time = queue.capabilities().launch_work::<W>() / (ELEMENT_COST * (features * count) as f64);
        let most = ((pairs / (features + 16)).max(1) * 8 * MOST_TERMS).min((in_time as usize).max(MOST_TERMS));
        if panels > 1 { most.min((pairs / panels).max(MOST_TERMS)) } else { most }
    }

    fn add(
        &self,
        queue: &Queue,
        sum: &mut Option<Pairs<W>>,
        _: usize,
        rows: Rows<'_, T>,
        ready: &Event,
    ) -> Result<Event> {
        let ready = Event::join([ready, sum.as_ref().map_or(&self.ready, |sum| &sum.ready)])?;
        let ((features, count), is_first) = (self.shape(), sum.is_none());
        let mut pairs = match sum.take() {
            Some(earlier) => earlier.pairs,
            None => Matrix::workspace(queue, 2 * (features + 2), count, &[&ready])?,
        };
        let ((stays_narrow, is_paired), to) = (self.precision.arithmetic::<T, W>(queue), (&mut pairs, is_first));
        let ready = match stays_narrow {
            true => self.add_in::<T, T>(queue, is_paired, rows, to, &ready)?,
            false => self.add_in::<T, W>(queue, is_paired, rows, to, &ready)?,
        };
        Ok(sum.insert(Pairs { pairs, ready }).ready.clone())
    }

    fn merge(queue: &Queue, Pairs { mut pairs, ready }: Pairs<W>, other: &Pairs<W>) -> Result<Pairs<W>> {
        let entries = pairs.nrows() / 2 * pairs.ncols();
        let merge = refine::Program::<W>::new(queue, &[])?.merge_gradients(&other.pairs, &mut pairs);
        let ready = merge.run_items(queue, entries, &[&ready, &other.ready])?;
        Ok(Pairs { pairs, ready })
    }
}

impl<W: Real> Portable for Gradient<W> {
    type Parcel = ([Packed; 2], bool, Precision);

    fn pack(&self, queue: &Queue) -> Result<Self::Parcel> {
        let Self { scalings, slopes, has_targets, precision, ready } = self;
        Ok(([Packed::new(queue, scalings, ready)?, Packed::new(queue, slopes, ready)?], *has_targets, *precision))
    }

    fn unpack(queue: &Queue, ([scalings, slopes], has_targets, precision): Self::Parcel) -> Result<Self> {
        let (scalings, slopes) = (scalings.matrix(queue)?, slopes.matrix(queue)?);
        Ok(Self { scalings, slopes, has_targets, precision, ready: Event::default() })
    }
}

impl<W: Real> Portable for Pairs<W> {
    type Parcel = Packed;

    fn pack(&self, queue: &Queue) -> Result<Packed> {
        Packed::new(queue, &self.pairs, &self.ready)
    }

    fn unpack(queue: &Queue, pairs: Packed) -> Result<Self> {
        Ok(Self { pairs: pairs.matrix(queue)?, ready: Event::default() })
    }
}

/// Sums the parts of the gradient of `rows` along an arbitrary direction, and merges two gradients, for checks that
/// cannot afford a fit so wide.
#[cfg(test)]
pub(crate) fn exercise<T: Real>(queue: &Queue, rows: Rows<'_, T>) -> Result<()> {
    use crate::kernels::Record;
    use crate::kernels::shared::{Columns, Scaling};

    let ones = |rows, cols| Matrix::from_ndarray(queue, ndarray::Array2::<T>::ones((cols, rows)).t());
    let features = rows.x.ncols();
    let (moments, direction) = (crate::stats::State::<T>::empty(queue, features + 1)?, ones(features, 1)?);
    let scalings = ones(Scaling::<T>::LEN, features + 1)?;
    let mut slopes = Matrix::workspace(queue, 2 * (features + 1), 1, &[])?;
    let columns = Columns { m: moments.view(), columns: scalings.view() };
    let ready = refine::Program::<T>::new(queue, &[])?
        .directions_to_slopes(true, T::ZERO, columns, &direction, &mut slopes)
        .run(queue, 1, &[])?;
    let pass = Gradient { scalings, slopes, has_targets: true, precision: Precision::Full, ready: ready.clone() };
    pass.parts::<T, T>(queue, true, rows, &ready)?.1.wait()?;
    let pairs = || ones(2 * (features + 2), 1).map(|pairs| Pairs { pairs, ready: ready.clone() });
    <Gradient<T> as Task<T>>::merge(queue, pairs()?, &pairs()?)?.ready.wait()
}

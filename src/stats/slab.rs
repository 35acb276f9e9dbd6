//! The kernels around the Gram kernel, which take the rows of one launch to their moments.

use serde::{Deserialize, Serialize};

use crate::array::{AsMatRef, Matrix, Real, Scalar, Tiles, Vector};
use crate::blas::{Gram, Summation};
use crate::error::Result;
use crate::kernels::shared::{Bounds, FINDING_COUNT, NewMoments, WeightFigures};
use crate::kernels::stats::Program;
use crate::kernels::{Record, drift, weights};
use crate::runtime::{Event, Queue};

/// The weights that a group checks.
const CHECKED_WEIGHTS: usize = 8192;

/// How moments are gathered.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Method {
    pub summation: Summation,
    /// Whether the device mends a frame that did not serve, and finds where any bad value lies. Without that it spares
    /// three launches, and records either as NaN in the first element; the caller must then sum again.
    pub audits: bool,
}

impl From<Summation> for Method {
    fn from(summation: Summation) -> Self {
        Self { summation, audits: true }
    }
}

/// Frames the columns, sums their products, and writes the centred sums to `moments`. If an audit changes the frame,
/// the device sums again; otherwise that second round's kernels return at once. The first row is number `first_row`.
pub(super) fn moments_of<T: Real, W: Real>(
    queue: &Queue,
    mut gram: Gram<'_, T, W>,
    (audits, first_row): (bool, usize),
    moments: NewMoments<'_, W>,
    ready: &Event,
) -> Result<Event> {
    let (program, batch, summation) = (Program::<W, T>::new(queue, &[])?, gram.batch, gram.summation);
    let (rows, width) = (batch.x.nrows(), batch.x.ncols() + batch.y.ncols());
    let spare_range = summation == Summation::Wide && size_of::<W>() > size_of::<T>();
    let spare_bits = spare_range || summation == Summation::Compensated;
    let bounds = bounds::<T, W>(spare_bits, spare_range);

    let matrix = |rows, cols| Matrix::<W>::workspace(queue, rows, cols, &[ready]);
    let (mut frame, mut totals) = (matrix(width, 2)?, matrix(2 * (width + 1), width + 1)?);
    let mut findings = Vector::workspace(queue, FINDING_COUNT, &[ready])?;
    let mut reframed = Scalar::workspace(queue, &[ready])?;
    let mut bad_rows = Vector::workspace(queue, if audits { width } else { 0 }, &[ready])?;
    let weight_groups = batch.weights.nrows().div_ceil(CHECKED_WEIGHTS);
    // Only plain sums drift. One buffer holds that and the weights' figures.
    let (drifts, length) = (summation == Summation::Plain, WeightFigures::<W>::LEN);
    let mut measures = matrix(length * weight_groups + if drifts { width } else { 0 }, 1)?;
    let (of_weights, mut drift) = measures.view_mut().split_at_row(length * weight_groups)?;
    let mut of_weights = of_weights.col(0)?.as_matrix((length, weight_groups), (1, length))?;

    let survey = program.survey(spare_bits, spare_range, batch, &mut frame, &mut findings, &mut reframed);
    let mut done = survey.run(queue, width, &[ready])?;
    if weight_groups > 0 {
        let program = weights::Program::<W, T>::new(queue, &[])?;
        let check = program.check_weights(drifts, &batch.weights, &mut findings, &mut of_weights);
        done = check.run(queue, weight_groups, &[&done])?;
    }
    done = gram.sum(queue, frame.view(), reframed.as_mat_ref().block(..0, ..)?, &mut totals, &done)?;
    if audits {
        done = program
            .audit(bounds, spare_range, batch, &totals, &mut frame, &mut findings, &mut bad_rows, &mut reframed)
            .run(queue, width, &[&done])?;
        done = gram.sum(queue, frame.view(), reframed.as_mat_ref(), &mut totals, &done)?;
    }
    if drifts {
        let program = drift::Program::<W, T>::new(queue, &[])?;
        let measure = program.measure_drift(gram.run(), batch, &frame, &totals, &of_weights, &mut drift);
        done = measure.run(queue, width, &[&done])?;
    }
    let (tiles, groups) = Tiles::one_each((width, width), queue.group_size());
    let rounding = W::from_f64(gram.rounding());
    program
        .centre(
            tiles,
            rounding,
            bounds,
            first_row,
            rows,
            &totals,
            &frame,
            &findings,
            &bad_rows,
            &of_weights,
            &drift,
            moments,
        )
        .run(queue, groups, &[&done])
}

/// For sums that have more bits than the data, and more range.
fn bounds<T: Real, W: Real>(spare_bits: bool, spare_range: bool) -> Bounds<W> {
    // A sum of squares below the root of the least normal number may have lost terms to underflow.
    let least = if spare_range { W::min_positive_value().into_f64() } else { T::min_positive_value().into_f64() };
    // A shift from a fair sample costs a bit or two. One that is left out can cost a dozen.
    let lost_bits = if spare_bits { 16 } else { 6 };
    Bounds { smallest: W::from_f64(least.sqrt()), least_share: W::from_f64(0.5_f64.powi(lost_bits)) }
}

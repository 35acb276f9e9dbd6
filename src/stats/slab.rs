//! The kernels around the Gram kernel, which take the rows of one launch to their moments.

use crate::array::{AsMatRef, Matrix, Real, Scalar, Tiles, Vector};
use crate::blas::{Gram, Summation};
use crate::error::Result;
use crate::kernels::shared::{FINDING_COUNT, NewMoments};
use crate::kernels::stats::Program;
use crate::runtime::{Event, Queue};

/// The weights that a group checks.
const CHECKED_WEIGHTS: usize = 8192;

/// Frames the columns, sums their products, and writes the centred sums to `moments`. If the frame did not serve, the
/// device changes it and sums again; otherwise the second round's kernels return at once. The first row is number
/// `first_row`.
pub(super) fn moments_of<T: Real, W: Real>(
    queue: &Queue,
    mut gram: Gram<'_, T, W>,
    first_row: usize,
    moments: NewMoments<'_, W>,
    ready: &Event,
) -> Result<Event> {
    let (program, batch, is_plain) =
        (Program::<W, T, W>::new(queue, &[])?, gram.batch, gram.summation == Summation::Plain);
    let (width, Limits { spare_bits, spare_range, smallest, least_share }) =
        (batch.x.ncols() + batch.y.ncols(), Limits::of::<T>(gram.summation));
    let matrix = |rows, cols| Matrix::<W>::workspace(queue, rows, cols, &[ready]);
    let (mut frame, mut totals) = (matrix(width, 2)?, matrix(2 * (width + 1), width + 1)?);
    let (mut findings, mut reframed) =
        (Vector::workspace(queue, FINDING_COUNT, &[ready])?, Scalar::workspace(queue, &[ready])?);
    let mut bad_rows = Vector::workspace(queue, width, &[ready])?;
    // Only plain sums need the weights' squares and the drift.
    let weight_groups = batch.weights.nrows().div_ceil(CHECKED_WEIGHTS);
    let counts = if is_plain { [weight_groups, width] } else { [0, 0] };
    let mut measures = matrix(counts[0] + counts[1], 1)?;
    let (mut squares, mut drift) = measures.view_mut().split_at_row(counts[0])?;

    let survey = program.survey(spare_bits, spare_range, batch, &mut frame, &mut findings, &mut reframed);
    let mut done = survey.run(queue, width, &[ready])?;
    if weight_groups > 0 {
        done =
            program.check_weights(&batch.weights, &mut findings, &mut squares).run(queue, weight_groups, &[&done])?;
    }
    done = gram.sum(queue, frame.view(), reframed.as_mat_ref().block(..0, ..)?, &mut totals, &done)?;
    done = program
        .audit(
            smallest,
            least_share,
            spare_range,
            batch,
            &totals,
            &mut frame,
            &mut findings,
            &mut bad_rows,
            &mut reframed,
        )
        .run(queue, width, &[&done])?;
    done = gram.sum(queue, frame.view(), reframed.as_mat_ref(), &mut totals, &done)?;
    if is_plain {
        let measure = program.measure_drift(gram.run(), batch, &frame, &totals, &squares, &mut drift);
        done = measure.run(queue, width, &[&done])?;
    }
    let ((tiles, groups), rounding) =
        (Tiles::one_each((width, width), queue.group_size()), W::from_f64(gram.rounding()));
    program
        .centre(tiles, rounding, first_row, batch.x.nrows(), &totals, &frame, &findings, &bad_rows, &drift, moments)
        .run(queue, groups, &[&done])
}

/// What a summation asks of the frame. The names are those of `survey` and `audit`.
struct Limits<W> {
    spare_bits: bool,
    spare_range: bool,
    smallest: W,
    least_share: W,
}

impl<W: Real> Limits<W> {
    fn of<T: Real>(summation: Summation) -> Self {
        let spare_range = summation == Summation::Wide && size_of::<W>() > size_of::<T>();
        let spare_bits = spare_range || summation == Summation::Compensated;
        // A sum of squares below the root of the least normal number may have lost terms to underflow.
        let least = if spare_range { W::min_positive_value().into_f64() } else { T::min_positive_value().into_f64() };
        // A shift from a fair sample costs a bit or two. One that is left out can cost a dozen.
        let lost_bits = if spare_bits { 16 } else { 6 };
        Self {
            spare_bits,
            spare_range,
            smallest: W::from_f64(least.sqrt()),
            least_share: W::from_f64(0.5_f64.powi(lost_bits)),
        }
    }
}

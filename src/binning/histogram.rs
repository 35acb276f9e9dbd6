//! Sums of gradients and hessians in each bin.

use super::matrix::BinnedMatrix;
use super::shares::shares;
use crate::array::{AsMatMut, AsVecRef, Matrix, Real, VecRef};
use crate::error::Result;
use crate::kernels::binning::Program;
use crate::kernels::shared::{Subset, WINDOW};
use crate::ops::fill;
use crate::runtime::{Event, Queue};

/// A sparse row is read once for each window.
const MOST_SPARSE_WINDOWS: usize = 4;
/// The rows whose magnitudes a group sums.
const MEASURED_ROWS: usize = 8192;

/// Sums the `gradients` and `hessians` of the listed `rows`, or of all, into the bins of their values.
///
/// `out` has a row for each bin, numbered as in [`Cuts::offsets`](super::Cuts::offsets), and a column for each of the
/// two sums. A missing value is in no bin. The matrix's weights play no part.
///
/// The sums are made in fixed point, so they repeat to the bit. Each term is rounded to 2⁻⁶² of the listed terms' total
/// magnitude. A column is NaN if that total is not finite, and both are if a listed row does not exist.
///
/// ```
/// use clflow::binning::{Binning, histogram};
/// use clflow::{Batch, Matrix, Queue, Vector, ndarray::array};
///
/// let queue = Queue::new()?;
/// let binned = Binning::new().bin(&queue, Batch::unlabelled(&array![5.0_f32, 7.0, 5.0, 5.0]))?;
/// let gradients = Vector::from_ndarray(&queue, &[1.0, 2.0, 4.0, 8.0])?;
/// let (hessians, rows) = (Vector::from_ndarray(&queue, &[1.0; 4])?, Vector::from_ndarray(&queue, &[0, 1, 3])?);
/// let mut sums = Matrix::zeros(&queue, 2, 2)?;
/// let summed = histogram(&queue, &binned, &gradients, &hessians, Some(rows.view()), &mut sums, &[])?;
/// assert_eq!(sums.to_ndarray(&queue, &[&summed])?, array![[9.0, 2.0], [2.0, 1.0]]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn histogram<T: Real, G: Real>(
    queue: &Queue,
    matrix: &BinnedMatrix<T>,
    gradients: impl AsVecRef<G>,
    hessians: impl AsVecRef<G>,
    rows: Option<VecRef<'_, u32>>,
    mut out: impl AsMatMut<G>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, bins) = (&queue.call("histogram"), matrix.cuts().values().len());
    let (gradients, hessians, mut out) = (gradients.as_mat_ref(), hessians.as_mat_ref(), out.as_mat_mut());
    if (gradients.nrows(), hessians.nrows()) != (matrix.rows(), matrix.rows()) {
        let (found, rows) =
            (format!("{} gradients and {} hessians", gradients.nrows(), hessians.nrows()), matrix.rows());
        return Err(queue.site().shape(format!("there are {found}, but there must be one for each of {rows} rows")));
    }
    if out.shape() != (bins, 2) {
        let (rows, cols) = out.shape();
        return Err(queue
            .site()
            .shape(format!("the output is {rows}×{cols} but must be {bins}×2, a row for each bin")));
    }
    let (list, count) = (rows.map_or(matrix.page().slice(..0), Ok)?, rows.map_or(matrix.rows(), |rows| rows.len()));
    let inputs = [gradients.access(), hessians.access(), list.0.access(), matrix.page().0.access()];
    let ready = queue.admit(&inputs, &[out.access()], deps)?;
    let program = Program::new(queue, &[])?;
    let subset = |share| Subset { share, all_rows: rows.is_none(), rows: list.0, gradients, hessians };

    let matrix_of = |rows, cols| Matrix::<G>::workspace(queue, rows, cols, &[&ready]);
    let (parts, mut units) = (count.div_ceil(MEASURED_ROWS), matrix_of(2, 2)?);
    let (mut sizes, mut sums) = (matrix_of(2, parts)?, Matrix::<u32>::workspace(queue, 4, bins, &[&ready])?);
    let cleared = fill(queue, &mut sums, 0, &[&ready])?;
    let measured = program.measure_terms(subset(MEASURED_ROWS), &mut sizes).run(queue, parts, &[&cleared])?;
    let chosen = program.choose_units(&sizes, &mut units).run(queue, 2, &[&measured])?;

    let (in_windows, share, groups) = plan(matrix, count, queue.capabilities().cores);
    let kernel = if in_windows { Program::sum_windows } else { Program::sum_directly };
    let sum = kernel(&program, subset(share), matrix.packing, &matrix.page, &matrix.offsets, &units, &mut sums);
    let summed = sum.run(queue, groups, &[&chosen])?;
    program.convert_sums(&sums, &units, &mut out).run_items(queue, 2 * bins, &[&summed])
}

/// Whether a sum over `rows` rows goes through windows, the rows that each group takes, and the number of groups.
fn plan<T: Real>(matrix: &BinnedMatrix<T>, rows: usize, cores: usize) -> (bool, usize, usize) {
    let (bins, stride) = (matrix.cuts().values().len(), matrix.stride());
    let (windows, most_groups) = (bins.div_ceil(WINDOW), 12 * cores);
    // A window must take a few terms in each bin to repay clearing it and adding it in.
    let repaying_parts = rows * stride / (4 * bins);
    if repaying_parts == 0 || windows > if matrix.is_dense() { stride } else { MOST_SPARSE_WINDOWS } {
        let (share, groups) = shares(rows, most_groups);
        return (false, share, groups);
    }
    let (share, parts) = shares(rows, most_groups.div_ceil(windows).min(repaying_parts));
    (true, share, parts * windows)
}

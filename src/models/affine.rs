//! The map that every model applies to data.

use ndarray::{Array2, ArrayView1, ArrayView2, s};

use crate::array::{MatMut, MatRef, Matrix, Real, host_array};
use crate::blas::gemm;
use crate::error::Result;
use crate::ops::fold::{Combine, Fold, Term};
use crate::ops::{copy, subtract_cols};
use crate::runtime::{Event, Queue};
use crate::stats::{Batch, Data, Rows};

/// Up to this many outputs, a pass over X for each is faster than centring a copy for one product.
const FEW_OUTPUTS: usize = 4;
/// Bounds that copy.
const CENTRED_BYTES: usize = 32 << 20;
/// Bounds the results that wait on the device for the host.
const PART_BYTES: usize = 64 << 20;

pub(super) type Take<'a, T> = &'a mut dyn FnMut(Rows<'_, T>, &Event) -> Result<Event>;

/// Checks that the `array` has as many columns as the model has `things`.
pub(super) fn check_columns(
    queue: &Queue,
    (array, given): (&str, usize),
    (wanted, things): (usize, &str),
) -> Result<()> {
    let fault = || queue.site().shape(format!("{array} has {given} columns but the model has {wanted} {things}"));
    if given == wanted { Ok(()) } else { Err(fault()) }
}

/// `offsets + (x − centre)·coefficients`. Centring first keeps the digits that a large mean would cancel.
pub(super) struct Affine<T> {
    /// `[coefficients | centre]`, over a row of the negated offsets, so that one upload carries them all.
    table: Matrix<T>,
    offsets: Vec<T>,
    /// What an error calls the columns of x.
    inputs: &'static str,
}

impl<T: Real> Affine<T> {
    pub fn new(
        queue: &Queue,
        inputs: &'static str,
        centre: &[f64],
        coefficients: ArrayView2<'_, f64>,
        offsets: ArrayView1<'_, f64>,
    ) -> Result<Self> {
        let (rows, outputs) = coefficients.dim();
        let mut table = Array2::zeros((outputs + 1, rows + 1)).reversed_axes();
        table.slice_mut(s![..rows, ..outputs]).zip_mut_with(&coefficients, |to, &from| *to = T::from_f64(from));
        table.column_mut(outputs).iter_mut().zip(centre).for_each(|(to, &from)| *to = T::from_f64(from));
        // Rounding the centre to `T` moves it, and the offsets with it.
        let moved = |k: usize| -> f64 {
            (0..rows).map(|j| (table[(j, outputs)].into_f64() - centre[j]) * coefficients[(j, k)]).sum()
        };
        let offsets: Vec<T> = (0..outputs).map(|k| T::from_f64(offsets[k] + moved(k))).collect();
        table.row_mut(rows).iter_mut().zip(&offsets).for_each(|(to, &offset)| *to = -offset);
        Ok(Self { table: Matrix::from_ndarray(queue, &table)?, offsets, inputs })
    }

    pub fn check_inputs(&self, queue: &Queue, given: usize) -> Result<()> {
        check_columns(queue, ("X", given), (self.table.nrows() - 1, self.inputs))
    }

    /// Maps data from anywhere, a part at a time, and waits for the result.
    pub fn apply_to_host(&self, queue: &Queue, x: impl Data<T>) -> Result<Array2<T>> {
        self.apply_to_batch(queue, &Batch::unlabelled(&x), Self::as_it_is)
    }

    pub fn as_it_is(rows: Rows<'_, T>, ready: &Event, take: Take<'_, T>) -> Result<Event> {
        take(rows, ready)
    }

    /// The same for a batch. `finish` gets each part with the results in place of its features, and hands on the final
    /// ones in that place.
    pub fn apply_to_batch(
        &self,
        queue: &Queue,
        batch: &Batch<'_, T>,
        finish: impl Fn(Rows<'_, T>, &Event, Take<'_, T>) -> Result<Event>,
    ) -> Result<Array2<T>> {
        let outputs = self.offsets.len();
        self.check_inputs(queue, batch.widths().0)?;
        let mut all = host_array(batch.len(), outputs, queue.site())?;
        batch.for_each_part(queue, (PART_BYTES / (outputs * size_of::<T>())).max(1), |first, rows, ready| {
            // By rows, as the result is.
            let mut part = Matrix::workspace(queue, outputs, rows.len(), &[ready])?;
            let applied = self.apply(queue, rows.x, part.view_mut().t(), ready)?;
            finish(Rows { x: part.t(), y: rows.y.without_columns(), ..rows }, &applied, &mut |results, ready| {
                all.slice_mut(s![first..first + rows.len(), ..]).assign(&results.x.to_ndarray(queue, &[ready])?);
                Ok(ready.clone())
            })
        })?;
        Ok(all)
    }

    /// [`Self::apply`] for a caller's own arrays.
    pub fn apply_checked(&self, queue: &Queue, x: MatRef<'_, T>, out: MatMut<'_, T>, deps: &[&Event]) -> Result<Event> {
        self.check_inputs(queue, x.ncols())?;
        let (rows, outputs) = (x.nrows(), self.offsets.len());
        if out.shape() != (rows, outputs) {
            let message =
                format!("the output is {} but must be {rows}×{outputs}, for X's rows and the model", out.layout());
            return Err(queue.site().shape(message));
        }
        let ready = queue.admit(&[x.access()], &[out.access()], deps)?;
        self.apply(queue, x, out, &ready)
    }

    /// The shapes must agree.
    pub fn apply(&self, queue: &Queue, x: MatRef<'_, T>, mut out: MatMut<'_, T>, ready: &Event) -> Result<Event> {
        let ((rows, inputs), outputs) = (x.shape(), self.offsets.len());
        let (coefficients, centre) = self.table.view().block(..inputs, ..)?.split_at_col(outputs)?;
        if outputs <= FEW_OUTPUTS {
            return self.offsets.iter().enumerate().try_fold(ready.clone(), |done, (k, &offset)| {
                let term = Term::CentredProduct(coefficients.block(.., k..=k)?, centre);
                let sum = Fold { offset, ..Fold::new(term, Combine::Sum) };
                sum.columns(queue, x.t(), out.view_mut().block(.., k..=k)?, &[&done])
            });
        }
        let part_rows = (CENTRED_BYTES / (inputs.max(1) * size_of::<T>())).clamp(1, rows.max(1));
        let mut centred = Matrix::workspace(queue, part_rows, inputs, &[ready])?;
        let multiplied = (0..rows).step_by(part_rows).try_fold(ready.clone(), |done, first| {
            let part = || first..rows.min(first + part_rows);
            let mut centred = centred.view_mut().block(..part().len(), ..)?;
            let copied = copy(queue, x.block(part(), ..)?, &mut centred, &[&done])?;
            let subtracted = subtract_cols(queue, centre.col(0)?, &mut centred, &[&copied])?;
            gemm(queue, T::ONE, centred, coefficients, T::ZERO, out.view_mut().block(part(), ..)?, &[&subtracted])
        })?;
        subtract_cols(queue, self.table.view().row(inputs)?.slice(..outputs)?, out, &[&multiplied])
    }
}

//! A model on the device.

use ndarray::{Array2, s};

use super::LinearModel;
use crate::array::{MatMut, MatRef, Matrix, Real};
use crate::blas::gemm;
use crate::error::Result;
use crate::ops::fold::{Combine, Fold, Term};
use crate::ops::{copy, subtract_cols};
use crate::runtime::{Event, Queue};

/// Up to this many targets, a pass over X for each is faster than centring a copy for one product.
const FEW_TARGETS: usize = 4;
/// Bounds that copy.
const CENTRED_BYTES: usize = 32 << 20;

/// `offsets + (x − centre)·coefficients`. Centring first keeps the digits that a large mean would cancel.
pub(super) struct Predictor<T> {
    /// `[coefficients | centre]`, over a row of the negated offsets, so that one upload carries them all.
    table: Matrix<T>,
    offsets: Vec<T>,
}

impl<T: Real> Predictor<T> {
    pub fn new(queue: &Queue, model: &LinearModel<T>) -> Result<Self> {
        let (features, targets) = model.coefficients.dim();
        let offsets: Vec<T> = model.record.targets.iter().map(|target| T::from_f64(target.offset)).collect();
        let mut table = Array2::zeros((targets + 1, features + 1)).reversed_axes();
        table.slice_mut(s![..features, ..targets]).assign(&model.coefficients);
        table.column_mut(targets).iter_mut().zip(&model.record.centre).for_each(|(to, &mean)| *to = T::from_f64(mean));
        table.row_mut(features).iter_mut().zip(&offsets).for_each(|(to, &offset)| *to = -offset);
        Ok(Self { table: Matrix::from_ndarray(queue, &table)?, offsets })
    }

    /// The shapes must agree.
    pub fn apply(&self, queue: &Queue, x: MatRef<'_, T>, mut out: MatMut<'_, T>, ready: &Event) -> Result<Event> {
        let ((rows, features), targets) = (x.shape(), self.offsets.len());
        let (coefficients, centre) = self.table.view().block(..features, ..)?.split_at_col(targets)?;
        if targets <= FEW_TARGETS {
            return self.offsets.iter().enumerate().try_fold(ready.clone(), |done, (k, &offset)| {
                let term = Term::CentredProduct(coefficients.block(.., k..=k)?, centre);
                let sum = Fold { offset, ..Fold::new(term, Combine::Sum) };
                sum.columns(queue, x.t(), out.view_mut().block(.., k..=k)?, &[&done])
            });
        }
        let part_rows = (CENTRED_BYTES / (features.max(1) * size_of::<T>())).clamp(1, rows.max(1));
        let mut centred = Matrix::workspace(queue, part_rows, features, &[ready])?;
        let multiplied = (0..rows).step_by(part_rows).try_fold(ready.clone(), |done, first| {
            let part = || first..rows.min(first + part_rows);
            let mut centred = centred.view_mut().block(..part().len(), ..)?;
            let copied = copy(queue, x.block(part(), ..)?, &mut centred, &[&done])?;
            let subtracted = subtract_cols(queue, centre.col(0)?, &mut centred, &[&copied])?;
            gemm(queue, T::ONE, centred, coefficients, T::ZERO, out.view_mut().block(part(), ..)?, &[&subtracted])
        })?;
        subtract_cols(queue, self.table.view().row(features)?.slice(..targets)?, out, &[&multiplied])
    }
}

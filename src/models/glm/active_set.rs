//! Launching cl_kernels/models/glm/active_set.cl.

use ndarray::{Array2, ArrayView2, Axis, aview1, s};

use crate::array::{MatRef, Matrix, Real};
use crate::error::{Error, Result};
use crate::kernels::Record;
use crate::kernels::active_set::Program;
use crate::kernels::shared::{Standing, VECTOR_COLUMNS};
use crate::models::placing::{download, upload};
use crate::runtime::{Event, Queue};

/// One group runs at about this share of a core's speed in a product.
const SPEED: f64 = 0.02;

/// How far from optimal a solution's gradient may be, relative to the sides.
pub(crate) fn tolerance<W: Real>() -> f64 {
    (8.0 * W::epsilon().into_f64()).max(1e-11)
}

/// Quadratic problems with a penalty, which share a list of λ.
pub(super) struct Problems<'a, W> {
    /// Square matrices side by side, and contiguous. Each serves an equal run of the problems.
    pub hessians: MatRef<'a, W>,
    /// For each problem, four columns: b, the weights a and c of the two penalties, and the start.
    pub vectors: Vec<Array2<f64>>,
    pub penalties: &'a [f64],
    pub is_non_negative: bool,
    /// Of the sides, for a matrix with a unit diagonal.
    pub size: f64,
}

impl<W: Real> Problems<'_, W> {
    /// A column for each problem and then each λ, and the steps of the first problem. `watch` hears how many are
    /// solved.
    pub fn solve(&self, queue: &Queue, ready: &Event, watch: impl Fn(usize)) -> Result<(Array2<f64>, usize)> {
        let ((n, cols), count, device) = (self.hessians.shape(), self.vectors.len(), queue.capabilities());
        let mut all = Array2::zeros((n, count * VECTOR_COLUMNS));
        for (mut to, from) in all.axis_chunks_iter_mut(Axis(1), VECTOR_COLUMNS).zip(&self.vectors) {
            to.slice_mut(s![.., ..from.ncols()]).assign(from);
        }
        let list: ArrayView2<'_, f64> = aview1(self.penalties).insert_axis(Axis(1));
        let (mut vectors, penalties) = (upload::<W>(queue, all.view())?, upload::<W>(queue, list)?);
        let (mut lists, mut inverses) =
            (Matrix::workspace(queue, n, count, &[ready])?, Matrix::workspace(queue, n, count * n, &[ready])?);
        let mut path = Matrix::workspace(queue, n, count * self.penalties.len(), &[ready])?;
        let mut standings = Matrix::workspace(queue, Standing::LEN, count, &[ready])?;
        let mut done = standings.zero(queue, &[ready])?;

        let (hessians, sharing) = (self.hessians.t().stack(cols / n)?.t(), (count / (cols / n)) as i32);
        let tolerance = W::from_f64(self.size * tolerance::<W>());
        let budget = W::from_f64(SPEED * device.launch_work::<W>() / device.cores.max(count) as f64);
        loop {
            done = Program::new(queue, &[])?
                .follow_paths(
                    sharing,
                    self.is_non_negative,
                    tolerance,
                    budget,
                    hessians.into(),
                    &penalties,
                    &mut vectors,
                    &mut lists,
                    &mut inverses,
                    &mut standings,
                    &mut path,
                )
                .run(queue, count, &[&done])?;
            let all = Standing::in_columns(standings.to_ndarray(queue, &[&done])?.view());
            if let Some(stuck) = all.iter().find(|it| it.is_stuck != 0) {
                let (place, steps) = (stuck.penalty, stuck.steps);
                let message =
                    format!("penalty {place}, counted from 0, was not solved in {steps} steps; it may be too small");
                return Err(Error::NotConverged { message, at: queue.site() });
            }
            let solved = all.iter().map(|it| it.penalty as usize).sum();
            watch(solved);
            if solved == path.ncols() {
                return Ok((download(queue, path.view(), &done)?, all[0].total as usize));
            }
        }
    }
}

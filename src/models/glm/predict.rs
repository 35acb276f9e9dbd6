//! Applying a generalised linear model to data.

use ndarray::{Array1, Array2};

use super::family::{Family, Link};
use super::model::GlmModel;
use crate::array::{AsMatMut, AsMatRef, MatMut, MatRef, Real};
use crate::error::Result;
use crate::kernels::glm::Program;
use crate::models::affine::Affine;
use crate::runtime::{Event, Queue};
use crate::stats::{Batch, Data, in_wide};

impl<T: Real> GlmModel<T> {
    /// The means for `x`, or each class's probability, at an offset of zero. A row with NaN gets NaN.
    #[track_caller]
    pub fn predict(&self, queue: &Queue, x: impl Data<T>) -> Result<Array2<T>> {
        self.predict_batch(queue, Batch::unlabelled(&x))
    }

    /// The same for the features of a batch, with its [offset](Batch::offset) if it has one.
    #[track_caller]
    pub fn predict_batch(&self, queue: &Queue, batch: Batch<'_, T>) -> Result<Array2<T>> {
        self.apply(&queue.call("predict"), &batch, false)
    }

    /// The same before the link is inverted: the log-odds, say.
    #[track_caller]
    pub fn linear_predictors(&self, queue: &Queue, batch: Batch<'_, T>) -> Result<Array2<T>> {
        self.apply(&queue.call("linear_predictors"), &batch, true)
    }

    /// As [`predict_batch`](Self::predict_batch), from device to device and without waiting.
    #[track_caller]
    pub fn predict_into(
        &self,
        queue: &Queue,
        x: impl AsMatRef<T>,
        offsets: Option<crate::VecRef<'_, T>>,
        mut out: impl AsMatMut<T>,
        deps: &[&Event],
    ) -> Result<Event> {
        let (queue, x, mut out) = (&queue.call("predict_into"), x.as_mat_ref(), out.as_mat_mut());
        offsets.iter().try_for_each(|it| it.as_col().expect("the list of offsets", (x.nrows(), 1), queue.site()))?;
        let offsets = offsets.map_or(x.nothing(), |it| it.as_col());
        let ready = queue.admit(&[x.access(), offsets.access()], &[out.access()], deps)?;
        let applied = self.affine(queue)?.apply_checked(queue, x, out.view_mut(), &[&ready])?;
        self.invert_link(queue, offsets, out, false, &applied)
    }

    fn apply(&self, queue: &Queue, batch: &Batch<'_, T>, is_linear: bool) -> Result<Array2<T>> {
        self.affine(queue)?.apply_to_batch(queue, batch, |rows, ready, take| {
            take(rows, &self.invert_link(queue, rows.offsets_or_none(), rows.x.written(), is_linear, ready)?)
        })
    }

    fn invert_link(
        &self,
        queue: &Queue,
        offsets: MatRef<'_, T>,
        mut out: MatMut<'_, T>,
        is_linear: bool,
        ready: &Event,
    ) -> Result<Event> {
        let (is_linear, rows) = (is_linear || self.link() == Link::Identity, out.nrows());
        if is_linear && offsets.nrows() == 0 {
            return Ok(ready.clone());
        }
        in_wide!(queue, W => {
            let program = Program::<W, T>::new(queue, &[])?;
            match self.family() == Family::Multinomial && !is_linear {
                true => program.find_probabilities(&mut out).run_items(queue, rows, &[ready]),
                false => program.find_means(self.link().for_kernel(), is_linear, &offsets, &mut out).run_items(queue, rows, &[ready]),
            }
        })
    }

    fn affine(&self, queue: &Queue) -> Result<Affine<T>> {
        let levels: Array1<f64> = self.record.columns.iter().map(|column| column.level).collect();
        Affine::new(queue, "features", &self.record.centre, self.coefficients().mapv(T::into_f64).view(), levels.view())
    }
}

//! Taking data to the components, and back.

use ndarray::{Array1, Array2};

use super::model::PcaModel;
use super::record::Record;
use crate::array::{AsMatMut, AsMatRef, Real};
use crate::error::Result;
use crate::models::affine::Affine;
use crate::runtime::{Event, Queue};
use crate::stats::Data;

impl<T: Real> PcaModel<T> {
    /// The coordinates of the rows of `x` along the components, once they have arrived. A row with NaN gets NaN.
    #[track_caller]
    pub fn transform(&self, queue: &Queue, x: impl Data<T>) -> Result<Array2<T>> {
        let queue = &queue.call("transform");
        self.forward(queue)?.apply_to_host(queue, x)
    }

    /// As [`transform`](Self::transform), from device to device and without waiting.
    #[track_caller]
    pub fn transform_into(
        &self,
        queue: &Queue,
        x: impl AsMatRef<T>,
        mut out: impl AsMatMut<T>,
        deps: &[&Event],
    ) -> Result<Event> {
        let queue = &queue.call("transform_into");
        self.forward(queue)?.apply_checked(queue, x.as_mat_ref(), out.as_mat_mut(), deps)
    }

    /// The rows that have the coordinates `z`, and nothing along the components that were left out.
    #[track_caller]
    pub fn inverse_transform(&self, queue: &Queue, z: impl Data<T>) -> Result<Array2<T>> {
        let queue = &queue.call("inverse_transform");
        self.backward(queue)?.apply_to_host(queue, z)
    }

    /// As [`inverse_transform`](Self::inverse_transform), from device to device and without waiting.
    #[track_caller]
    pub fn inverse_transform_into(
        &self,
        queue: &Queue,
        z: impl AsMatRef<T>,
        mut out: impl AsMatMut<T>,
        deps: &[&Event],
    ) -> Result<Event> {
        let queue = &queue.call("inverse_transform_into");
        self.backward(queue)?.apply_checked(queue, z.as_mat_ref(), out.as_mat_mut(), deps)
    }

    fn forward(&self, queue: &Queue) -> Result<Affine<T>> {
        let Record { components, mean, scales, steps, .. } = &self.record;
        let entry = |(j, c): (usize, usize)| if steps[c] > 0.0 { components[c][j] / steps[c] / scales[j] } else { 0.0 };
        let matrix = Array2::from_shape_fn((mean.len(), components.len()), entry);
        Affine::new(queue, "features", mean, matrix.view(), Array1::zeros(components.len()).view())
    }

    fn backward(&self, queue: &Queue) -> Result<Affine<T>> {
        let Record { components, mean, scales, steps, .. } = &self.record;
        let matrix =
            Array2::from_shape_fn((components.len(), mean.len()), |(c, j)| components[c][j] * steps[c] * scales[j]);
        Affine::new(queue, "components", &vec![0.0; components.len()], matrix.view(), mean.into())
    }
}

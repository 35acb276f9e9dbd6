//! Moving device state to another context, in this process or another.

use ndarray::Order;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::array::{AsMatRef, Element, Matrix, Vector};
use crate::error::Result;
use crate::runtime::{Event, Queue};

/// State on a device that can go through the host. The packed form is for one version of clflow, and is never saved.
pub(crate) trait Portable: Sized + Send + Sync {
    type Parcel: Serialize + DeserializeOwned;

    fn pack(&self, queue: &Queue) -> Result<Self::Parcel>;
    fn unpack(queue: &Queue, parcel: Self::Parcel) -> Result<Self>;

    /// A copy for the context of `to`.
    fn moved(&self, from: &Queue, to: &Queue) -> Result<Self> {
        Self::unpack(to, self.pack(from)?)
    }
}

/// A matrix's bytes, by columns.
#[derive(Serialize, Deserialize)]
pub(crate) struct Packed {
    shape: (usize, usize),
    bytes: Vec<u8>,
}

impl Packed {
    /// Waits for `ready`.
    pub fn new<T: Element>(queue: &Queue, array: impl AsMatRef<T>, ready: &Event) -> Result<Self> {
        let view = array.as_mat_ref();
        let elements: Vec<T> = view.t().to_ndarray(queue, &[ready])?.into_iter().collect();
        Ok(Self { shape: view.shape(), bytes: bytemuck::cast_slice(&elements).to_vec() })
    }

    pub fn matrix<T: Element>(&self, queue: &Queue) -> Result<Matrix<T>> {
        let elements = Vector::from_ndarray(queue, &bytemuck::pod_collect_to_vec::<u8, T>(&self.bytes))?;
        Matrix::from_buffer(elements, self.shape.0, self.shape.1, Order::ColumnMajor)
    }
}

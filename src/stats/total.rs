//! The simplest sum that a pass can make: a matrix.

use crate::array::{Matrix, Real};
use crate::blas::axpy;
use crate::error::Result;
use crate::runtime::{Event, Queue};
use crate::team::{Packed, Portable};

pub(crate) struct Total<W> {
    pub sums: Matrix<W>,
    pub ready: Event,
}

impl<W: Real> Total<W> {
    pub fn zeros(queue: &Queue, (rows, cols): (usize, usize), ready: &Event) -> Result<Self> {
        let mut sums = Matrix::workspace(queue, rows, cols, &[ready])?;
        sums.zero(queue, &[ready]).map(|ready| Self { sums, ready })
    }

    /// The total so far, or zeros of that `shape`. Its event covers `ready` too.
    pub fn so_far<'a>(
        queue: &Queue,
        total: &'a mut Option<Self>,
        shape: (usize, usize),
        ready: &Event,
    ) -> Result<&'a mut Self> {
        let own = match total.take() {
            Some(earlier) => Self { ready: Event::join([&earlier.ready, ready])?, ..earlier },
            None => Self::zeros(queue, shape, ready)?,
        };
        Ok(total.insert(own))
    }

    pub fn plus(mut self, queue: &Queue, other: &Self) -> Result<Self> {
        self.ready = axpy(queue, W::ONE, &other.sums, &mut self.sums, &[&self.ready, &other.ready])?;
        Ok(self)
    }

    /// Waits.
    pub fn to_host(&self, queue: &Queue) -> Result<ndarray::Array2<f64>> {
        Ok(self.sums.to_ndarray(queue, &[&self.ready])?.mapv(W::into_f64))
    }
}

impl<W: Real> Portable for Total<W> {
    type Parcel = Packed;

    fn pack(&self, queue: &Queue) -> Result<Packed> {
        Packed::new(queue, &self.sums, &self.ready)
    }

    fn unpack(queue: &Queue, sums: Packed) -> Result<Self> {
        Ok(Self { sums: sums.matrix(queue)?, ready: Event::default() })
    }
}
